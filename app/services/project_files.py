"""The files that `@` completes: those that git knows or would add, or else those under the folder."""

import asyncio
import os
import subprocess
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ...catalog.file_search import STEP, FileIndex
from .background import spawn

_MAX_FILES = 500_000
_FRESH_SECONDS = 5.0
_GIT_SECONDS = 20
_BREATH_SECONDS = 0.001  # a key takes many turns of the event loop, so giving up a single turn would not be enough
_SKIPPED_FOLDERS = ("node_modules", "__pycache__", "venv")
# A repository's own config can name a program for git to run as it lists files.
_GIT = [
    "git",
    "-c",
    "core.fsmonitor=false",
    "ls-files",
    "-z",
    "--cached",
    "--others",
    "--exclude-standard",
    "--deduplicate",
]


def _known_to_git(folder: Path) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        listed = subprocess.run(_GIT, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_SECONDS)
        return os.fsdecode(listed.stdout)
    return ""


def _walked(folder: Path) -> Iterator[str]:
    """Goes level by level, so that the limit cuts off only the deepest files."""
    waiting = deque([""])
    while waiting:
        inside = waiting.popleft()
        with suppress(OSError), os.scandir(folder / inside) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    yield inside + entry.name
                elif not (entry.name.startswith(".") or entry.name in _SKIPPED_FOLDERS):
                    waiting.append(f"{inside}{entry.name}/")


def _split(listed: str) -> Iterator[str]:
    start = 0
    while (end := listed.find("\0", start)) >= 0:
        yield listed[start:end].removesuffix("/")  # a repository within this one is listed with a slash
        start = end + 1


def _beside(folder: Path, typed: str) -> list[str]:
    """Lists the one folder that a path outside the project leads to."""
    parent, slash, start = typed.rpartition("/")
    with suppress(OSError, RuntimeError, ValueError), os.scandir(folder / Path(parent + slash).expanduser()) as entries:
        found = (entry for entry in entries if entry.name.lower().startswith(start.lower()))
        return sorted(parent + slash + entry.name + "/" * entry.is_dir() for entry in islice(found, 200))
    return []


class ProjectFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._index: FileIndex | None = None
        self._reading: asyncio.Task[None] | None = None
        self._read_at = 0.0

    def refresh(self) -> None:
        """Reads the list again, unless it is fresh. Until that is done, the old one is searched."""
        if not self._reading or (self._reading.done() and time.monotonic() - self._read_at > _FRESH_SECONDS):
            self._reading = spawn(self._read())

    async def _read(self) -> None:
        listed, index = await asyncio.to_thread(_known_to_git, self._folder), FileIndex()
        paths = islice(_split(listed) if listed else _walked(self._folder), _MAX_FILES)

        def next_step() -> list[str]:
            return list(islice(paths, STEP))

        while step := next_step() if listed else await asyncio.to_thread(next_step):
            index.add(step)
            await asyncio.sleep(_BREATH_SECONDS)
        self._index, self._read_at = index, time.monotonic()

    async def search(self, query: str) -> list[str]:
        if query.startswith(("/", "~/", "../")):
            return await asyncio.to_thread(_beside, self._folder, query)
        found = await self._search_index(query)
        if not found and self._reading and not self._reading.done():  # the file may be new
            await asyncio.wait([self._reading])
            found = await self._search_index(query)
        return found or await asyncio.to_thread(_beside, self._folder, query)  # such as one that git ignores

    async def _search_index(self, query: str) -> list[str]:
        found: list[str] = []
        for so_far in self._index.search(query) if self._index else ():
            found = so_far
            await asyncio.sleep(_BREATH_SECONDS)
        return found
