"""layout.toml: the chats of every folder."""

import os
import re
import time
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from math import inf
from pathlib import Path

from msgspec import Struct, field

from ...catalog.choice import Choice
from ...catalog.errors import TwodialsError
from .drafts import Drafts, StoredDraft
from .home import Home
from .saver import Saver
from .stored_choice import StoredChoice, read_record, write_choice
from .versioned_file import FORMAT, Mutation, Table, VersionedFile, section

TITLE_LENGTH = 40
_QUICK_BYTES = 2**15  # about 150 chats. A longer file is not rewritten for each pause in typing
_MAX_INLINE_CHARACTERS = 2**15  # of one chat's unsent text, so that no chat can fill the file that all share
_UNSENT_FIELDS = ("draft", "waiting", "undelivered_message")


class Chat(Struct, eq=False):
    folder: str
    id: str = field(default_factory=lambda: os.urandom(4).hex())
    title: str = ""
    draft: str = ""
    waiting: list[str] = []  # messages typed during a turn
    undelivered_message: str = ""  # the last one submitted, if the harness never had it. Alt+R retries it
    choice: Choice | None = None  # None until a harness has answered
    this_chat_only: bool = False  # its last pick was not to become the default for new chats
    mode: str = ""  # its id; none until the first message or Shift+Tab
    resume_id: str | None = None
    endpoint: str = ""  # which has its history, or was chosen to get it. See `describe_endpoint`
    is_endpoint_unknown: bool = False  # of a conversation that was picked up. The user must choose one
    failed_message_id: str | None = None  # the harness's id of a message to take back before the next is sent
    started: bool = False  # the first message fixes the harness
    closed: bool = False
    used_at: float = 0.0
    dials_at: float = 0.0  # dials that the harness's record has from a later time were set elsewhere
    forks: bool = False  # the next message goes to a copy of the conversation
    carries: bool = False  # the transcript came from another conversation, and the harness does not have it yet
    last_carried_id: str = ""  # the record's turns up to this one are in the transcript already

    @property
    def label(self) -> str:
        return self.title or "New chat"


class _Record(StoredChoice, kw_only=True):
    """A chat as layout.toml holds it, with the choice's fields inline."""

    id: str
    folder: str
    title: str = ""
    draft: str = ""
    waiting: list[str] = []
    undelivered_message: str = ""
    has_draft_file: bool = False  # the three fields above are too long for layout.toml
    this_chat_only: bool = False
    mode: str = ""
    resume_id: str | None = None
    endpoint: str = ""
    is_endpoint_unknown: bool = False
    failed_message_id: str | None = None
    started: bool = False
    closed: bool = False
    used_at: float = 0.0
    dials_at: float = 0.0
    forks: bool = False
    carries: bool = False
    last_carried_id: str = ""


_PLAIN_FIELDS = [name for name in Chat.__struct_fields__ if name != "choice"]


def _valid_utf8(text: str) -> str:
    """Escapes bytes that are not UTF-8, which a path or a paste can hold and TOML cannot."""
    return text.encode(errors="backslashreplace").decode()


def _dump(table: Table) -> bytes:
    import tomli_w

    return tomli_w.dumps(table).encode()


class _ChatWrite(Struct):
    """A change to one chat: to its draft file, to layout.toml, or to both."""

    chat_id: str
    draft_file: StoredDraft | None = None
    mutation: Mutation | None = None
    outdates_drafts_until: float | None = None  # a draft file up to this `used_at` is deleted afterwards

    def __call__(self, table: Table) -> None:
        if self.mutation:
            self.mutation(table)


def _build_draft_file(chat: Chat) -> StoredDraft:
    waiting = [_valid_utf8(text) for text in chat.waiting]
    return StoredDraft(FORMAT, chat.used_at, _valid_utf8(chat.draft), waiting, _valid_utf8(chat.undelivered_message))


def _apply_draft_file(chat: Chat, stored: StoredDraft) -> None:
    chat.draft = stored.draft
    chat.used_at = max(chat.used_at, stored.used_at)
    if stored.waiting is not None:
        chat.waiting = stored.waiting
        chat.undelivered_message = stored.undelivered_message


class Layout:
    def __init__(self, home: Home, saver: Saver) -> None:
        self.path = home.data / "layout.toml"
        self.problems: list[str] = []
        self._file = VersionedFile(home, self.path, lambda data: tomllib.loads(data.decode("utf-8-sig")), _dump)
        self._saver, self._drafts = saver, Drafts(home)
        self._stored_ids: set[str] = set()

    def update(self, changes: Iterable[Mutation]) -> None:
        """For the saver. A draft file is written before the record that refers to it, and deleted after."""
        changes = list(changes)
        chat_writes = [change for change in changes if isinstance(change, _ChatWrite)]
        last_writes = {write.chat_id: write for write in chat_writes}
        for write in chat_writes:
            if write.draft_file:
                self._drafts.write(write.chat_id, write.draft_file)
        if any(not isinstance(change, _ChatWrite) or change.mutation for change in changes):
            self._file.update(changes)
        for write in last_writes.values():
            if write.outdates_drafts_until is not None:
                self._drafts.remove_outdated(write.chat_id, write.outdates_drafts_until)

    def chats(self, folder: Path | None = None) -> list[Chat]:
        """The stored chats of one folder, or of all."""
        self.problems = []
        try:
            records = section(self.path, self._file.read(), "chats", list)
        except TwodialsError as problem:
            self.problems.append(str(problem))
            return []
        folder_name = folder and _valid_utf8(str(folder))
        draft_ids = self._drafts.list_chat_ids()
        chats = (self._read_chat(raw, number, folder_name, draft_ids) for number, raw in enumerate(records, 1))
        by_id = {chat.id: chat for chat in chats if chat}
        self._stored_ids |= by_id.keys()
        return list(by_id.values())

    def _read_chat(self, raw: object, number: int, folder: str | None, draft_ids: set[str]) -> Chat | None:
        if folder and isinstance(raw, dict) and raw.get("folder", folder) != folder:
            return None
        where = f"{self.path}: chat {number}"
        record = read_record(raw, _Record, where, self.problems)
        if not record or folder not in (None, record.folder):
            return None
        if not re.fullmatch(r"[\w-]{1,64}", record.id):  # it names the transcript's file
            self.problems.append(f"{where} is skipped: its id may hold only letters, digits and dashes")
            return None
        choice = record.choice(where, self.problems)
        fields = {name: getattr(record, name) for name in _PLAIN_FIELDS}
        chat = Chat(choice=choice if choice.harness and choice.model else None, **fields)
        stored = self._drafts.read(chat.id) if chat.id in draft_ids else None
        if stored and (record.has_draft_file or stored.used_at > chat.used_at):
            _apply_draft_file(chat, stored)
        return chat

    @property
    def stamp(self) -> list[tuple[int, int]]:
        """A value that changes whenever a chat or a draft is written."""
        stamps = []
        for path in (self.path, self._drafts.folder):
            with suppress(OSError):
                stamps.append(((status := path.stat()).st_ino, status.st_mtime_ns))
        return stamps

    def save_draft(self, chat: Chat) -> None:
        """For a chat of which nothing else has changed."""
        with suppress(OSError):
            if chat.id in self._stored_ids and self.path.stat().st_size > _QUICK_BYTES:
                write = _ChatWrite(chat.id, _build_draft_file(chat))
                return self._saver.save(self, write, replaces=(chat.id, "draft"))
        self.save(chat)

    def save_as_used(self, chat: Chat) -> None:
        chat.used_at = time.time()
        self.save(chat)

    def save(self, chat: Chat) -> None:
        fields, choice = {name: getattr(chat, name) for name in _PLAIN_FIELDS}, chat.choice
        fields["waiting"] = [_valid_utf8(text) for text in chat.waiting]
        unsent_length = sum(map(len, [chat.draft, chat.undelivered_message, *chat.waiting]))
        fields["has_draft_file"] = unsent_length > _MAX_INLINE_CHARACTERS

        def write_record(table: Table) -> None:
            records = section(self.path, table, "chats", list)
            record = next((stored for stored in records if _has_id(stored, fields["id"])), None)
            if record is None:
                records.append(record := {})
            for name, value in fields.items():
                if value:
                    record[name] = _valid_utf8(value) if isinstance(value, str) else value
                else:
                    record.pop(name, None)
            write_choice(record, choice)

        write = _ChatWrite(chat.id, mutation=write_record)
        if fields["has_draft_file"]:
            fields |= dict.fromkeys(_UNSENT_FIELDS)
            write.draft_file = _build_draft_file(chat)
        else:
            write.outdates_drafts_until = chat.used_at
        self._stored_ids.add(chat.id)
        self._saver.save(self, write, replaces=chat.id)

    def forgotten(self) -> dict[str, float]:
        """Returns the ids of the harnesses' conversations that the user has taken off the list, each with its time."""
        try:
            table = section(self.path, self._file.read(), "forgotten", dict)
        except TwodialsError:
            return {}
        return {key: at for key, at in table.items() if isinstance(at, int | float)}

    def forget(self, resume_id: str) -> None:
        at = time.time()
        self._saver.save(self, lambda table: section(self.path, table, "forgotten", dict).update({resume_id: at}))

    def remove(self, chat_id: str) -> None:
        def drop(table: Table) -> None:
            table["chats"] = [chat for chat in section(self.path, table, "chats", list) if not _has_id(chat, chat_id)]

        self._stored_ids.discard(chat_id)
        self._saver.save(self, _ChatWrite(chat_id, mutation=drop, outdates_drafts_until=inf), replaces=chat_id)


def _has_id(record: object, chat_id: str) -> bool:
    return isinstance(record, dict) and record.get("id") == chat_id
