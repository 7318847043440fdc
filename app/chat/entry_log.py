"""A chat's entries, kept in step with its transcript file."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from ...catalog.conversation import Entry, SystemMessage, ToolCall
from ..storage.transcript import TranscriptFile

if TYPE_CHECKING:
    from ..services.session import Session

_SAVE_REPLY_SECONDS = 0.5


class EntryLog:
    def __init__(self, file: TranscriptFile) -> None:
        self.entries = file.read()
        self.entries += file.recover(self.entries)
        self.replacements = 0  # how often a tool call has been replaced by its later state
        self._file, self._stored = file, len(self.entries)
        self._call_places: dict[str, int] = {}
        self.entries += [SystemMessage(problem, failure=True) for problem in file.problems]

    def add(self, *entries: Entry) -> None:
        self.entries += entries
        self._file.append(*entries)
        self._stored += len(entries)

    def add_or_replace(self, entry: Entry) -> None:
        """For a session's entries, among which a tool call comes again whenever it changes."""
        if not (isinstance(entry, ToolCall) and entry.id):
            return self.add(entry)
        at = self._call_places.setdefault(entry.id, len(self.entries))
        if at == len(self.entries):
            return self.add(entry)
        before, self.entries[at] = self.entries[at], entry
        self.replacements += 1
        if entry.state != "running" or replace(before, output=entry.output) != entry:  # not for each line it prints
            self._file.append(entry)

    async def save_reply_as_it_grows(self, session: Session) -> None:
        import asyncio

        saved = None
        while session.turn:
            current = (session.turn.reply_so_far, self._stored)
            if current != saved:
                saved = current
                self._file.set_unfinished(*current)
            await asyncio.wait([session.turn.ended], timeout=_SAVE_REPLY_SECONDS)
        self.drop_unfinished_reply()

    def drop_unfinished_reply(self) -> None:
        self._file.set_unfinished(None)
