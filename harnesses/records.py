"""Reads the files in which harnesses record their conversations, one JSON object a line. It never writes them."""

import os
import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from operator import attrgetter
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from ..catalog.conversation import ToolCall
from ..catalog.history import RecordedDials, RecordedTurn
from ..catalog.requests import ModelRequest
from .events import ToolUpdate

TokenCount = Annotated[int, Meta(ge=0, le=10**12)]  # a row with any other number is damaged

_BUFFER_BYTES = 2**16
LAST_BYTES = 64
_CHUNK_BYTES = 2**19
_TAIL_BYTES = (2**15, 2**19, 2**23)


def seconds_of(timestamp: str) -> float:
    try:
        return datetime.fromisoformat(timestamp).timestamp()
    except ValueError, OverflowError:
        return 0


class GrowingFile:
    """Gives each line of a file once, however often it is asked."""

    def __init__(self, path: Path | str, offset: int = 0) -> None:
        self.path, self.offset = path, offset
        self.last_bytes = b""  # those just before the offset, after `lines_but`

    def new_lines(self, end: int | None = None) -> Iterator[bytes]:
        """Yields the lines added since the last call, up to the offset `end`. A half-written one waits for its rest."""
        with suppress(OSError):
            size = os.stat(self.path).st_size  # noqa: PTH116
            if size < self.offset:  # it has been rewritten, and its rows have ids by which they still count once
                self.offset = 0
            if size > self.offset:
                with open(self.path, "rb", _BUFFER_BYTES) as file:  # noqa: PTH123
                    file.seek(self.offset)
                    while (end is None or self.offset < end) and (line := file.readline()).endswith(b"\n"):
                        self.offset += len(line)
                        yield line

    def lines_but(self, skipped: re.Pattern[bytes], end: int) -> Iterator[bytes]:
        """Like `new_lines`, and twice as quick, since it copies none of the lines that the pattern matches."""
        is_skipped = skipped.match
        with suppress(OSError), open(self.path, "rb", 0) as file:  # noqa: PTH123
            length = _CHUNK_BYTES
            while file.seek(self.offset) < end and (chunk := file.read(min(length, end - self.offset))):
                start, find = 0, chunk.find
                while after := find(b"\n", start) + 1:
                    if not is_skipped(chunk, start, after):
                        yield chunk[start:after]
                    start = after
                self.offset += start
                self.last_bytes = (self.last_bytes + chunk[max(start - LAST_BYTES, 0) : start])[-LAST_BYTES:]
                if len(chunk) < length:
                    return
                length = _CHUNK_BYTES if start else length * 4


def last_lines(path: Path, length: int) -> Iterator[bytes]:
    """Yields the whole lines among the file's last so many bytes."""
    with suppress(OSError):
        lines = GrowingFile(path, start := max(path.stat().st_size - length, 0)).new_lines()
        if start:
            next(lines, None)  # it begins in the middle
        yield from lines


def tails_of(path: Path) -> Iterator[Iterator[bytes]]:
    """Yields ever more of a file's last lines, for a caller that stops once it has found what it wants."""
    with suppress(OSError):
        size = path.stat().st_size
        for length in _TAIL_BYTES:
            yield last_lines(path, length)
            if size <= length:
                return


class Record(ABC):
    """One conversation's record, with those of its subagents. Each `read` takes only what has been added."""

    def __init__(self, since: float | None) -> None:
        """With `since`, only the requests made from that time on are wanted, and no messages."""
        self.dials = self.last_run = RecordedDials()  # the first has what was set after the last request too
        self.unreadable_rows = 0
        self.title = ""  # given by the user or the harness
        self.mode_id = ""  # the last that it names
        self.mode_rows = 0  # how many have named one, by which a reader can tell that there is news
        self._since = since
        self._calls: dict[str, tuple[RecordedTurn, int]] = {}  # where each tool call is, by the harness's id
        self._turns: list[RecordedTurn] = []  # in the order of their start, on any branch
        self._dropped_ids: set[str] = set()
        self._requests: dict[str, ModelRequest] = {}
        self._new_requests: list[ModelRequest] = []

    def read(self) -> list[ModelRequest]:
        """Reads on, and returns the requests that no earlier call returned. It blocks, so call it on a thread."""
        self._read_files()
        new, self._new_requests = self._new_requests, []
        return new

    @property
    @abstractmethod
    def exists(self) -> bool:
        """Whether the last `read` found a conversation that the harness can resume."""

    @property
    def turns(self) -> list[RecordedTurn]:
        """The turns that the model would see if the conversation were resumed, and those before a compaction."""
        return self._turns

    @property
    def requests(self) -> list[ModelRequest]:
        """Every request that has been read, in the order of reading."""
        return list(self._requests.values())

    @property
    def turn_ids(self) -> set[str]:
        """The ids of all turns that have been read, also of those that were taken back."""
        return {turn.id for turn in self._turns} | self._dropped_ids

    @abstractmethod
    def _read_files(self) -> None: ...

    def _note_mode(self, mode_id: str) -> None:
        self.mode_id, self.mode_rows = mode_id, self.mode_rows + 1

    def _add_call(self, turn: RecordedTurn, call: ToolCall) -> None:
        """It has no state until its result has been read, and no id, since a transcript is never told of more."""
        self._calls[call.id] = turn, len(turn.entries)
        turn.entries.append(ToolCall(call.name, call.subject, dials=call.dials))

    def _update_call(self, update: ToolUpdate) -> None:
        turn, at = self._calls.get(update.id, (None, 0))
        if turn and at < len(turn.entries) and isinstance(call := turn.entries[at], ToolCall):
            turn.entries[at] = update.applied_to(call)

    def _add_request(self, request: ModelRequest, turn: RecordedTurn | None = None) -> None:
        """Counts a request once. One without a turn, as a subagent's is, joins the turn that was the latest then."""
        if earlier := self._requests.get(request.id):
            if request.tokens.output > earlier.tokens.output:  # a row can be written before the reply has ended
                earlier.tokens = request.tokens
        elif self._since is None or request.at >= self._since:
            self._requests[request.id] = request
            self._new_requests.append(request)
            if not turn and (index := bisect_right(self._turns, request.at, key=attrgetter("at"))):
                turn = self._turns[index - 1]
            if turn:
                turn.requests.append(request)
