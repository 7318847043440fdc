"""Searches a project's paths in small steps, between which the caller lets keys through."""

import re
from collections.abc import Iterable, Iterator

STEP = 1_000  # paths
_MOST = 50
_MAX_QUERY = 200


class FileIndex:
    def __init__(self) -> None:
        self._by_length: dict[int, list[str]] = {}  # shorter paths come first, with no sort that would hold up a key
        self._folders: set[str] = set()

    def add(self, paths: Iterable[str]) -> None:
        """Adds each path, and each folder on the way to it with a slash at its end."""
        for path in paths:
            self._by_length.setdefault(len(path), []).append(path)
            while (path := path.rpartition("/")[0]) and path not in self._folders:
                self._folders.add(path)
                self._by_length.setdefault(len(path) + 1, []).append(path + "/")

    def _steps(self) -> Iterator[list[str]]:
        step: list[str] = []
        for _, paths in sorted(self._by_length.items()):
            for start in range(0, len(paths), STEP):
                step += paths[start : start + STEP]
                if len(step) >= STEP:
                    yield step
                    step = []
        yield step

    def search(self, query: str) -> Iterator[list[str]]:
        """Yields the best matches so far after each step.

        Paths and names that start with the query come first, then those that hold it, then those with its letters.
        """
        query = query[:_MAX_QUERY].lower().removeprefix("./")
        ranks: tuple[list[str], ...] = ([], [], [])
        for step in self._steps():
            for path in [path for path in step if query in path.lower()]:
                lowered = path.lower()
                name = lowered.rstrip("/").rpartition("/")[2]
                rank = ranks[0 if name.startswith(query) or lowered.startswith(query) else 1 if query in name else 2]
                if len(rank) < _MOST and not (lowered == query and query.endswith("/")):
                    rank.append(path)
            yield [path for rank in ranks for path in rank][:_MOST]
            if len(ranks[0]) == _MOST:
                return
        if any(ranks):
            return
        in_order = re.compile("".join(f"[^{letter}]*+{letter}" for letter in map(re.escape, query))).match
        found: list[str] = []
        for step in self._steps():
            found += [path for path in step if in_order(path.lower())]
            yield found[:_MOST]
            if len(found) >= _MOST:
                return
