"""One list of our own chats and the harnesses' conversations, newest first."""

import heapq
import zlib
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ...catalog.choice import Choice, ChoiceRequest
from ...catalog.history import ConversationSummary, RecordedDials, adopted_choice
from ...catalog.levels import Level, as_level, label
from ...catalog.models import FAST
from ...catalog.names import display_name
from ...catalog.text import one_line
from ...harnesses.capabilities import KeepsRecords
from ...harnesses.record_search import RecordFile
from ...harnesses.system import may_have_moved_folders
from ..storage.layout import TITLE_LENGTH, Chat
from .context import Context
from .endpoints import match_endpoint

_LISTED_TITLE = 200


class ListedChat(Struct, frozen=True):
    """One of our chats, a conversation that only its harness has, or both at once."""

    harness: str
    at: float
    chat: Chat | None = None
    summary: ConversationSummary | None = None

    @property
    def id(self) -> str:
        return self.chat.id if self.chat else self.summary.id if self.summary else ""

    @property
    def folder(self) -> str:
        return self.chat.folder if self.chat else self.summary.folder if self.summary else ""

    @property
    def title(self) -> str:
        recorded, own = self.summary.title if self.summary else "", self.chat.title if self.chat else ""
        if own.endswith("…") and recorded.startswith(own[:-1]):  # ours is only the shortened first message
            return recorded
        return own or recorded or one_line(self.chat.draft if self.chat else "", _LISTED_TITLE) or "New chat"

    @property
    def dials(self) -> RecordedDials:
        """What it last ran at, or else what it is set to."""
        if self.summary and self.summary.dials.model:
            return self.summary.dials
        choice = self.chat and self.chat.choice
        return RecordedDials(choice.model, choice.effort or "default", choice.fast) if choice else RecordedDials()

    @property
    def dials_text(self) -> str:
        model, effort, fast = self.dials.model, self.dials.effort, self.dials.fast
        level = label(effort) if effort != "default" else "" if self.summary else label(None)
        return " · ".join(filter(None, [model and display_name(model), effort and level, FAST if fast else ""]))

    def matches(self, query: str) -> bool:
        text = f"{self.title} {self.harness} {self.dials.model} {self.dials_text}".lower()
        return all(word in text or (len(word) > 5 and self.id.startswith(word)) for word in query.lower().split())


class _Cached(Struct, array_like=True):
    at: float
    size: int
    summary: ConversationSummary | None


def recording_harnesses(context: Context) -> list[KeepsRecords]:
    """A gateway's conversations are among those of the harness that runs it."""
    lists = context.lists
    own = (harness for name, harness in lists.harnesses.items() if name not in lists.gateways)
    return [harness for harness in own if isinstance(harness, KeepsRecords) and not harness.install_advice()]


def ask_for_folders(context: Context) -> None:
    """For commands. Only a harness's listing says where its records are, but an old listing will do.

    An optional harness is slow to ask, so it is asked only if its records may not be in the usual place.
    """
    lists = context.lists
    unsure = (
        each for each in recording_harnesses(context) if each.name in lists.main or may_have_moved_folders(each.program)
    )
    lists.ensure_blocking([each.name for each in unsure if not lists.listing(each.name).config_folder])


def list_chats(
    context: Context,
    folder: Path | None,
    chats: Sequence[Chat],
    forgotten: Mapping[str, float],
    by_last_turn: bool = False,
) -> Generator[ListedChat]:
    """Yields the rows one by one, reading each record only when its turn comes. It blocks.

    `by_last_turn` orders a chat by its record alone, so that having looked at it does not make it the newest.
    """
    harnesses = recording_harnesses(context)
    records = [_HarnessRecords(context, harness, folder) for harness in harnesses]
    by_id = {file.id: (found, file) for found in records for file in reversed(found.files)}
    linked = {chat.resume_id for chat in chats if not chat.forks}

    def last_used(chat: Chat) -> float:
        written = by_id[chat.resume_id][1].at if chat.resume_id in by_id else 0
        return written or chat.used_at if by_last_turn else max(chat.used_at, written)

    def own_row(chat: Chat) -> ListedChat:
        found, file = by_id.get(chat.resume_id or "", (None, None))
        summary = found.summary(file) if found and file else None
        return ListedChat(chat.choice.harness if chat.choice else "", last_used(chat), chat, summary)

    own = map(own_row, sorted(chats, key=last_used, reverse=True))
    try:
        for row in heapq.merge(own, *(found.rows() for found in records), key=lambda row: -row.at):
            if row.chat or (row.id not in linked and row.dials.at > forgotten.get(row.id, -1)):
                yield row
    finally:
        for found in records:
            found.save()


class _HarnessRecords:
    """One harness's records. Each is read again only when it has changed."""

    def __init__(self, context: Context, harness: KeepsRecords, folder: Path | None) -> None:
        listing = context.lists.listing(harness.name)
        scope = ascii((listing.config_folder, folder))
        self._own_levels: dict[str, Level | None] = {model.id: as_level(model.own_level) for model in listing.models}
        self.files = harness.record_files(folder)
        self._harness, self._folder, self._names = harness, folder, harness.conversation_names()
        self._cache, self._cache_name = context.cache, f"chats-{harness.name}-{zlib.crc32(scope.encode()):08x}"
        stored = self._cache.read(self._cache_name, dict[str, msgspec.Raw])
        self._known, self._changed = stored.value if stored else {}, False

    def summary(self, file: RecordFile) -> ConversationSummary | None:
        cached = None
        with suppress(KeyError, msgspec.MsgspecError):
            cached = msgspec.json.decode(self._known[file.path], type=_Cached)
        if not cached or (cached.at, cached.size) != (file.at, file.size):
            summary = self._harness.summarize(file.path, self._folder)
            cached = _Cached(
                file.at, file.size, summary and replace(summary, title=one_line(summary.title, _LISTED_TITLE))
            )
            self._known[file.path], self._changed = msgspec.Raw(msgspec.json.encode(cached)), True
        if not (summary := cached.summary):
            return None
        if summary.dials.effort == "default" and (level := self._own_levels.get(summary.dials.model or "")):
            summary = replace(summary, dials=replace(summary.dials, effort=level))
        name = self._names.get(file.id)
        return replace(summary, title=one_line(name, _LISTED_TITLE)) if name else summary

    def rows(self) -> Iterator[ListedChat]:
        seen: set[str] = set()  # a conversation can have several files
        for file in self.files:
            if file.id not in seen and (summary := self.summary(file)):
                seen.add(file.id)
                yield ListedChat(self._harness.name, file.at, None, summary)

    def save(self) -> None:
        present = {file.path: self._known[file.path] for file in self.files if file.path in self._known}
        if self._changed or len(present) < len(self._known):
            self._cache.write(self._cache_name, present)


def find_conversation(context: Context, resume_id: str, folder: Path | None = None) -> ListedChat | None:
    for harness in recording_harnesses(context):
        found = _HarnessRecords(context, harness, folder)
        if (file := next((file for file in found.files if file.id == resume_id), None)) and (
            summary := found.summary(file)
        ):
            return ListedChat(harness.name, file.at, None, summary)
    return None


def titles_of(context: Context, resume_ids: Sequence[str]) -> dict[str, str]:
    """Returns the titles of those conversations that have one, from any folder."""
    wanted, titles = set(resume_ids), {}
    for harness in recording_harnesses(context):
        found = _HarnessRecords(context, harness, None)
        for file in found.files:
            if file.id in wanted and file.id not in titles and (summary := found.summary(file)):
                titles[file.id] = summary.title
    for chat in context.layout.chats():
        if chat.resume_id in wanted and chat.title and not chat.forks:
            titles[chat.resume_id] = chat.title
    return titles


def harness_for(context: Context, row: ListedChat) -> str:
    """Return the harness or gateway whose listing `chat_for` needs. That of `row.harness` must be loaded."""
    assert row.summary
    return match_endpoint(context, row.harness, row.summary).harness


def adopt_recorded_choice(context: Context, dials: RecordedDials, harness: str) -> Choice:
    """Return the choice on `harness` that matches `dials`, or else its default."""
    choice = adopted_choice(dials, context.lists.listing(harness), None)
    return choice or context.choose(ChoiceRequest(f"{harness}:{context.default_model(harness)}"))


def chat_for(context: Context, row: ListedChat, taken_ids: Sequence[str] = ()) -> Chat:
    """Makes a chat of a conversation, at the dials that it last ran at. Its harness's list must cover that model."""
    assert row.summary
    match = match_endpoint(context, row.harness, row.summary)
    choice = adopt_recorded_choice(context, row.dials, match.harness)
    chat = Chat(row.folder, title=one_line(row.title, TITLE_LENGTH), choice=choice, resume_id=row.id, started=True)
    chat.is_endpoint_unknown = not match.is_certain
    if row.id not in taken_ids:  # so that two windows that open it at once meet at one lock
        chat.id = row.id
    return chat
