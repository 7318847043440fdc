"""A chat's transcript file, plus a second file for the reply that is still streaming."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from ...catalog.conversation import Entry, Receipt, Reply, SystemMessage
from ...catalog.errors import TwodialsError
from ...catalog.tool_calls import latest_states
from ...harnesses.system import read_file
from .atomic_write import update_file
from .home import Home
from .journal import MAX_BYTES, Journal
from .saver import Saver
from .versioned_file import FORMAT, Mutation

CUT_OFF = "Cut off: twodials ended before this reply did"


class _Unfinished(Struct):
    version: int
    entries: int  # how many the transcript had when this was written
    reply: str


class TranscriptFile(Journal):
    """The unfinished reply has a small file of its own, since the transcript is only ever added to."""

    def __init__(self, home: Home, saver: Saver, path: Path) -> None:
        super().__init__(home, saver, path, Entry)
        self._unfinished_path = path.with_suffix(".unfinished")
        self._unfinished: bytes | None = None

    def read(self) -> list[Entry]:
        """A tool call has a line for its start and another for its end."""
        return latest_states(super().read())

    def recover(self, entries: list[Entry]) -> list[Entry]:
        """Appends a reply that a kill cut off, and returns the new entries. The caller must hold the chat's lock."""
        try:
            unfinished = msgspec.json.decode(read_file(self._unfinished_path, MAX_BYTES) or b"", type=_Unfinished)
        except TwodialsError, ValueError, msgspec.MsgspecError:
            return []
        later = entries[unfinished.entries :]
        added: list[Entry] = []
        if unfinished.reply.strip() and not later:
            added.append(Reply(unfinished.reply))
        if not (later and isinstance(later[-1], Receipt | SystemMessage)):  # else the turn had just ended
            added.append(SystemMessage(CUT_OFF, failure=True))
        for entry in added:
            self.append(entry)
        self.set_unfinished(None)
        return added

    def delete(self) -> None:
        for path in (self.path, self._unfinished_path):
            update_file(self._home, path, lambda _: None, MAX_BYTES)

    def set_unfinished(self, reply: str | None, entries: int = 0) -> None:
        """Saves the reply so far. None means that the turn has ended, and removes the file."""

        def set_content(_: object) -> None:
            text = reply and reply.encode(errors="replace").decode()
            self._unfinished = None if text is None else msgspec.json.encode(_Unfinished(FORMAT, entries, text))

        self._saver.save(self, set_content, replaces="unfinished")

    def update(self, changes: Iterable[Mutation]) -> None:
        """The transcript goes first, so that at any moment one of the two files has the reply."""
        super().update(changes)
        with suppress(TwodialsError):  # a failure here would make the saver append the new lines twice
            update_file(self._home, self._unfinished_path, lambda _: self._unfinished, MAX_BYTES)
