"""Finds the files in which a harness has recorded its conversations."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from operator import attrgetter
from pathlib import Path

from msgspec import Struct


class RecordFile(Struct, frozen=True, gc=False):
    id: str  # of the conversation
    path: str
    at: float  # when it was last written
    size: int


class UsageSource(Struct, gc=False):
    """The files of one conversation, or of one part of it."""

    path: str  # of its first file, which names the source
    sizes: dict[str, int]  # by path
    stamp: str  # changes whenever one of its files does


def usage_source(path: str, others: Iterable[str] = ()) -> UsageSource | None:
    """Returns None if the first file has just been deleted."""
    sizes, stamps = {}, []
    for each in (path, *others):
        with suppress(OSError):
            status = os.stat(each)  # noqa: PTH116
            sizes[each] = status.st_size
            stamps.append(f"{status.st_size} {status.st_mtime_ns}")
    return UsageSource(path, sizes, " ".join(stamps)) if path in sizes else None


def files_named(folder: str, prefix: str, suffixes: tuple[str, ...]) -> Iterator[str]:
    """Yields the paths of such files at any depth. A missing folder has none."""
    for parent, _, names in os.walk(folder):
        yield from (parent + os.sep + name for name in names if name.startswith(prefix) and name.endswith(suffixes))


def find_record(folder: Path, pattern: str, resume_id: str) -> Path | None:
    """Returns the last file by name that matches the pattern, in which `{}` stands for the conversation's id."""
    if not re.fullmatch(r"[\da-f-]+", resume_id):  # a stored id must not act as a pattern
        return None
    return max(folder.glob(pattern.format(resume_id)), default=None)


def records_under(folders: Iterable[Path], name: re.Pattern[str]) -> list[RecordFile]:
    """Returns the records in these folders, the last written first. The pattern's first group is the id."""
    found = []
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                try:
                    if (named := name.fullmatch(entry.name)) and entry.is_file():
                        status = entry.stat()
                        found.append(RecordFile(named[1], entry.path, status.st_mtime, status.st_size))
                except OSError:  # it has just been deleted
                    continue
    return sorted(found, key=attrgetter("at"), reverse=True)
