"""How a harness hands the usage index its recorded requests: a source at a time, from where the last read stopped."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Protocol

from msgspec import Struct

from ..catalog.request_log import LoggedRequest
from .record_search import UsageSource
from .records import LAST_BYTES, GrowingFile


class SharedNotes(Protocol):
    """What the reader of one source leaves for the readers of others. It must hold no message text."""

    def put(self, key: str, value: bytes) -> None: ...

    def get(self, key: str) -> bytes | None: ...


class FilePlace(Struct, array_like=True):
    offset: int = 0
    checksum: int = 0  # of the bytes just before the offset


def file_name(path: str) -> str:
    """As text that can be stored, whatever bytes the name has."""
    return ascii(path.rpartition(os.sep)[2])[1:-1]


def _place(path: str, offset: int) -> FilePlace:
    with suppress(OSError), open(path, "rb", 0) as file:  # noqa: PTH123
        file.seek(start := max(offset - LAST_BYTES, 0))
        return FilePlace(offset, zlib.crc32(file.read(offset - start)))
    return FilePlace(offset)


class UsageReader(Struct, kw_only=True, array_like=True):
    """Reads one source. The index stores its fields between reads, so none may hold message text."""

    chat: str = ""  # the conversation's id
    folder: str = ""
    unreadable_rows: int = 0
    places: dict[str, FilePlace] = {}  # by file name

    def read(self, source: UsageSource, notes: SharedNotes) -> Iterator[LoggedRequest]:
        """Yields the requests that the source has gained. One that comes again replaces its earlier account."""
        raise NotImplementedError

    @property
    def needs_notes(self) -> bool:
        """Whether `finish` has to be called, once every source has been read."""
        return False

    def finish(self, notes: SharedNotes) -> Iterator[LoggedRequest]:
        return iter(())

    def can_go_on(self, source: UsageSource) -> bool:
        """Returns False if a file has been rewritten or removed since the last read."""
        paths = {file_name(path): path for path in source.sizes}
        return all(
            name in paths and place.offset <= source.sizes[paths[name]] and place == _place(paths[name], place.offset)
            for name, place in self.places.items()
        )

    def new_lines(self, path: str, size: int, skipped: re.Pattern[bytes]) -> Iterator[bytes]:
        """Stops at the size that the source gave, so that its files are read as they were at one moment."""
        file = GrowingFile(path, self.places.get(file_name(path), FilePlace()).offset)
        if file.offset < size:
            yield from file.lines_but(skipped, size)
            place = FilePlace(file.offset, zlib.crc32(file.last_bytes))
            self.places[file_name(path)] = place if len(file.last_bytes) == LAST_BYTES else _place(path, file.offset)
