"""Brings the usage index level with the harnesses' records, reading only what has grown."""

import os
import sqlite3
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from ....catalog.request_log import LoggedRequest
from ....harnesses.capabilities import ReportsUsage
from ....harnesses.record_search import UsageSource
from ....harnesses.system import may_have_moved_folders
from ...storage.usage_index import StoredSource, UsageIndex, remove_index
from ..context import Context

if TYPE_CHECKING:
    from ....harnesses.usage_records import UsageReader

OnProgress = Callable[[float], None]  # is given the share that has been read. It may raise, to stop the reading
_BATCH_REQUESTS = 2000  # at most so many are held in memory
_FIRST_BATCH_SOURCES = 40  # few, so that their models can be asked about while the rest is read
_HELPED_BYTES = 200 * 2**20  # with less to read, starting a second process costs more than it saves
_HELPED_SHARE = 0.95  # of the progress. The rest is for what neither process could finish alone
_HELPER_POLL_SECONDS = 0.01
_Sources = dict[bytes, tuple[ReportsUsage, UsageSource]]  # by path


def usage_harnesses(context: Context) -> list[ReportsUsage]:
    """Also those that are no longer installed. A gateway's requests are among those of the harness that runs it."""
    return [harness for harness in context.lists.harnesses.values() if isinstance(harness, ReportsUsage)]


def find_wrapped_records(context: Context) -> list[str]:
    """Returns the harnesses to ask first: a wrapper script may keep their records anywhere, and only a list says."""
    return [
        harness.name
        for harness in usage_harnesses(context)
        if not context.lists.listing(harness.name).config_folder and may_have_moved_folders(harness.program)
    ]


def with_index[Result](context: Context, work: Callable[[UsageIndex], Result]) -> Result:
    """Makes a damaged index anew. If the cache cannot be written, the work is done on an index that is not kept."""
    context.lists.all()  # a cached list says where a wrapper script keeps the harness's records
    folders = [harness.config_folder() for harness in usage_harnesses(context)]  # each account has its own index
    path = context.home.cache / f"usage-{zlib.crc32(ascii(folders).encode()):08x}.sqlite"
    for _ in range(2):
        try:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            if not path.exists():  # closing any file of an open index would drop its locks
                path.touch(0o600)
            with closing(UsageIndex(path)) as index:
                return work(index)
        except (OSError, sqlite3.DatabaseError) as error:
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                remove_index(path)
    with closing(UsageIndex(None)) as index:
        return work(index)


class _Reading:
    """One source while it is being read. It holds back what it gets until `save`, to keep the index locked briefly."""

    def __init__(self, index: UsageIndex, harness: ReportsUsage, source: UsageSource, number: int | None) -> None:
        self._index, self.harness, self.source, self._number = index, harness.name, source, number
        self.requests: dict[str, LoggedRequest] = {}
        self._notes: dict[str, bytes] = {}
        self._outdated: int | None = None
        kind, stored = harness.usage_reader(), number and index.stored_reader(number)
        self.reader: UsageReader = kind()
        self.is_done = False
        if stored:
            with suppress(msgspec.MsgspecError):
                if (reader := msgspec.json.decode(stored, type=kind)).can_go_on(source):
                    self.reader = reader
                    return
            self._outdated, self._number = number, None

    def put(self, key: str, value: bytes) -> None:
        self._notes[key] = value

    def get(self, key: str) -> bytes | None:
        return self._index.note(key)

    def save(self) -> None:
        index, reader = self._index, self.reader
        if self._outdated:
            index.remove_source(self._outdated)
        number = self._number = self._number or index.add_source(os.fsencode(self.source.path), self.harness)
        index.add_requests(number, self.requests.values())
        for key, value in self._notes.items():
            index.put_note(number, key, value)
        if self.is_done:  # without its stamp it is opened again, should this process be killed
            stamp, chat = "" if reader.needs_notes else self.source.stamp, reader.chat or f"#{number}"
            index.save_source(number, stamp, chat, reader.folder, reader.unreadable_rows, msgspec.json.encode(reader))
        self.requests, self._notes, self._outdated = {}, {}, None


class _Batch:
    def __init__(self, index: UsageIndex, on_saved: Callable[[], None]) -> None:
        self._index, self._on_saved = index, on_saved
        self._readings: list[_Reading] = []
        self._held, self._most_sources = 0, _FIRST_BATCH_SOURCES

    def take(self, reading: _Reading, requests: Iterator[LoggedRequest]) -> None:
        reading.is_done = False
        while not reading.is_done:
            some = list(islice(requests, _BATCH_REQUESTS))
            reading.requests |= {logged.request.id: logged for logged in some}
            reading.is_done = len(some) < _BATCH_REQUESTS
            self._readings.append(reading)
            self._held += len(some)
            if self._held >= _BATCH_REQUESTS or len(self._readings) >= self._most_sources:
                self.save()

    def save(self) -> None:
        if self._readings:
            with self._index.writing():
                held = ((each.harness, logged.request) for each in self._readings for logged in each.requests.values())
                self._index.add_models({(harness, request.model, request.fast) for harness, request in held})
                for reading in self._readings:
                    reading.save()
            self._readings, self._held, self._most_sources = [], 0, _BATCH_REQUESTS // 4
            self._on_saved()


class _Changed(NamedTuple):
    harness: ReportsUsage
    source: UsageSource
    number: int | None  # in the index, if it has been read before

    @property
    def size(self) -> int:
        return sum(self.source.sizes.values())

    @property
    def is_for_helper(self) -> bool:
        """It gets a little under half, since it starts later."""
        return zlib.crc32(os.fsencode(self.source.path)) % 16 < 7


def update_index(index: UsageIndex, context: Context, on_progress: OnProgress) -> None:
    """It blocks, so the screen calls it on a thread."""
    sources, stored = _all_sources(usage_harnesses(context)), index.sources()
    if gone := stored.keys() - sources.keys():
        with index.writing():
            for path in gone:
                index.remove_source(stored[path].number)
    changed = _changed(sources, stored)
    if index.is_kept and (os.cpu_count() or 1) > 1 and sum(each.size for each in changed) > _HELPED_BYTES:
        _read_with_helper(index, changed, context.folder, on_progress)
        changed = _changed(sources, index.sources())  # with any that the helper did not get to
        on_progress = partial(_report_last_part, on_progress)
    waiting, batch = _read(index, changed, on_progress)
    for reading in waiting:
        batch.take(reading, reading.reader.finish(reading))
    batch.save()


def read_helpers_half(index: UsageIndex, harnesses: Sequence[ReportsUsage], on_progress: OnProgress) -> None:
    changed = _changed(_all_sources(harnesses), index.sources())
    _read(index, [each for each in changed if each.is_for_helper], on_progress)


def _all_sources(harnesses: Sequence[ReportsUsage]) -> _Sources:
    """The harnesses take turns, so that the first batch has models of each."""
    return {
        os.fsencode(source.path): (harness, source)
        for sources in zip_longest(*(harness.usage_sources() for harness in harnesses))
        for harness, source in zip(harnesses, sources, strict=True)
        if source
    }


def _changed(sources: _Sources, stored: Mapping[bytes, StoredSource]) -> list[_Changed]:
    return [
        _Changed(harness, source, known.number if known else None)
        for path, (harness, source) in sources.items()
        if not ((known := stored.get(path)) and known.stamp == source.stamp)
    ]


def _read(index: UsageIndex, changed: Sequence[_Changed], on_progress: OnProgress) -> tuple[list[_Reading], _Batch]:
    """Returns the readings that can be finished only once every source has been read."""
    total, done = sum(each.size for each in changed) or 1, 0
    batch, waiting = _Batch(index, lambda: on_progress(done / total)), list[_Reading]()
    for each in changed:
        reading = _Reading(index, *each)
        batch.take(reading, reading.reader.read(each.source, reading))
        done += each.size
        if reading.reader.needs_notes:
            waiting.append(reading)
    batch.save()
    return waiting, batch


def _read_with_helper(index: UsageIndex, changed: Sequence[_Changed], folder: Path, on_progress: OnProgress) -> None:
    from subprocess import DEVNULL, Popen, TimeoutExpired

    # -P keeps the working folder off the module path.
    argv = [sys.executable, "-P", "-m", f"{__package__}.helper", str(os.getpid())]
    with Popen(argv, cwd=folder, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL) as helper:
        try:
            own = [each for each in changed if not each.is_for_helper]
            _read(index, own, lambda share: on_progress(share * _HELPED_SHARE))
            while helper.returncode is None:
                on_progress(_HELPED_SHARE)
                with suppress(TimeoutExpired):
                    helper.wait(_HELPER_POLL_SECONDS)
        finally:
            helper.kill()


def _report_last_part(on_progress: OnProgress, share: float) -> None:
    on_progress(_HELPED_SHARE + share * (1 - _HELPED_SHARE))
