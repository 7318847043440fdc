"""A chat's unsent text in a file of its own: while it is newer than layout.toml, or too long to be stored there."""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from ...catalog.errors import TwodialsError
from ...harnesses.system import read_file
from .atomic_write import update_file
from .home import Home
from .saver import RejectedChangeError
from .versioned_file import MAX_BYTES

MAX_DRAFT_BYTES = 10 * 2**20  # more than any model's context holds
DRAFT_LIMIT_TEXT = f"a draft holds at most {MAX_DRAFT_BYTES // 2**20} MB"


def exceeds_draft_limit(*texts: str) -> bool:
    return sum(len(text.encode(errors="replace")) for text in texts) > MAX_DRAFT_BYTES


class StoredDraft(Struct):
    version: int
    used_at: float  # unless the chat has `has_draft_file`, this must be later than its own in layout.toml
    draft: str
    waiting: list[str] | None = None  # None leaves this and the next field as layout.toml has them
    undelivered_message: str = ""


def _decode(data: bytes | None) -> StoredDraft | None:
    with suppress(ValueError, msgspec.MsgspecError):
        return msgspec.json.decode(data or b"", type=StoredDraft)
    return None


class Drafts:
    def __init__(self, home: Home) -> None:
        self._home, self.folder = home, home.data / "drafts"

    def _path(self, chat_id: str) -> Path:
        return self.folder / f"{chat_id}.json"

    def list_chat_ids(self) -> set[str]:
        return {path.stem for path in self.folder.glob("*.json")}

    def read(self, chat_id: str) -> StoredDraft | None:
        with suppress(TwodialsError):
            return _decode(read_file(self._path(chat_id), MAX_BYTES))
        return None

    def write(self, chat_id: str, stored: StoredDraft) -> None:
        data = msgspec.json.encode(stored)
        try:
            update_file(self._home, self._path(chat_id), lambda _: data, MAX_BYTES)
        except TwodialsError as error:
            raise RejectedChangeError(str(error)) from None

    def remove_outdated(self, chat_id: str, used_at: float) -> None:
        """Delete the chat's file, unless it is newer than the `used_at` that layout.toml now has."""
        stored = self.read(chat_id)
        if stored and stored.used_at <= used_at:
            with suppress(OSError):
                self._path(chat_id).unlink()
