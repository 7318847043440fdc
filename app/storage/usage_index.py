"""The usage index: a SQLite cache with a row for each recorded request. It holds no message text."""

import sqlite3
import zlib
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from ...catalog.models import Tokens
from ...catalog.request_log import LoggedRequest
from ...catalog.requests import ModelRequest
from ...catalog.usage import Period, RequestGroup, Split
from ..version import VERSION

_BUSY_SECONDS = 10
_SCHEMA = """
CREATE TABLE sources (
    number INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB UNIQUE, harness, stamp, chat, folder, unreadable, reader
);
CREATE INDEX sources_by_chat ON sources (chat);
CREATE TABLE models (harness, model, fast, PRIMARY KEY (harness, model, fast)) WITHOUT ROWID;
CREATE TABLE notes (key TEXT PRIMARY KEY, source, value) WITHOUT ROWID;
CREATE INDEX notes_by_source ON notes (source);
CREATE TABLE requests (
    id TEXT, source INTEGER, at REAL, is_copy, model, effort, fast, made_by, name, asked, level_known, from_settings,
    flex, for_switch, input, cache_read, cache_write, output, thinking, long_cache_write,
    switched, lost_cache, turn_seconds, turn_thinking, UNIQUE (id, source)
);
CREATE INDEX requests_by_source ON requests (source, at);
CREATE VIEW counted AS SELECT r.*, harness, chat, folder FROM requests r CROSS JOIN sources ON number = source
WHERE NOT EXISTS (
    SELECT 1 FROM requests o
    WHERE o.id = r.id AND o.source != r.source AND (o.is_copy, o.at, o.source) < (r.is_copy, r.at, r.source)
)
"""
_LAYOUT = zlib.crc32(f"{VERSION}{_SCHEMA}".encode()) >> 1  # a new release may read the records better
_SETTING = "model, effort, fast, made_by, name, asked, level_known, from_settings, flex, for_switch"
_SPLITS: dict[Split | None, str] = {
    "day": "date(at, 'unixepoch', 'localtime')",
    "folder": "folder",
    "chat": "chat",
}
_CHATS_REQUEST = """
SELECT json_array(c.model, c.effort) FROM sources s CROSS JOIN requests c ON c.source = s.number
WHERE s.chat = counted.chat AND c.made_by = 'chat' AND c.level_known AND c.at {} counted.at ORDER BY c.at {} LIMIT 1
"""
_CHATS_SETTING = f"""
CASE WHEN made_by IN ('subagent', 'skill')
THEN coalesce(({_CHATS_REQUEST.format("<=", "DESC")}), ({_CHATS_REQUEST.format(">", "ASC")})) END
"""


class StoredSource(NamedTuple):
    number: int
    stamp: str


class RecordedTurnFigures(NamedTuple):
    model: str
    effort: str | None
    from_settings: bool
    seconds: float
    thinking: int | None


class UsageIndex:
    """Rows and the reader's place are written together, and a row written twice counts once.

    So a kill loses only work, and several windows can read the same records at once.
    """

    def __init__(self, path: Path | None) -> None:
        """Without a path, it lasts only until it is closed."""
        self.is_kept = path is not None
        self._db = sqlite3.connect(path or "", timeout=_BUSY_SECONDS, isolation_level=None)
        try:
            self._db.execute("PRAGMA journal_mode = WAL")
            self._db.execute("PRAGMA synchronous = NORMAL")
            self._db.execute("PRAGMA cache_size = -12000")  # in kilobytes
            self._db.execute("PRAGMA wal_autocheckpoint = 8000")  # in pages. A first read rewrites many of them often
            if self._layout() != _LAYOUT:
                self._create()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def _layout(self) -> int:
        return self._db.execute("PRAGMA user_version").fetchone()[0]

    def _create(self) -> None:
        with self.writing():
            if self._layout() != _LAYOUT:  # unless another window has just made it
                old = "SELECT type, name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite%'"
                drops = [f'DROP {kind} "{name}"' for kind, name in self._db.execute(old)]
                for statement in (*drops, *_SCHEMA.split(";"), f"PRAGMA user_version = {_LAYOUT}"):
                    self._db.execute(statement)

    @contextmanager
    def writing(self) -> Generator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    # Sources

    def sources(self) -> dict[bytes, StoredSource]:
        rows = self._db.execute("SELECT path, number, stamp FROM sources")
        return {path: StoredSource(number, stamp) for path, number, stamp in rows}

    def add_source(self, path: bytes, harness: str) -> int:
        if (added := self._db.execute(_ADD_SOURCE, (path, harness))).rowcount:
            return added.lastrowid or 0
        return self._db.execute("SELECT number FROM sources WHERE path = ?", (path,)).fetchone()[0]

    def stored_reader(self, number: int) -> bytes | None:
        row = self._db.execute("SELECT reader FROM sources WHERE number = ?", (number,)).fetchone()
        return row and row[0]

    def save_source(self, number: int, stamp: str, chat: str, folder: str, unreadable: int, reader: bytes) -> None:
        update = "UPDATE sources SET stamp = ?, chat = ?, folder = ?, unreadable = ?, reader = ? WHERE number = ?"
        self._db.execute(update, (stamp, chat, folder, unreadable, reader, number))

    def remove_source(self, number: int) -> None:
        for table, column in (("requests", "source"), ("notes", "source"), ("sources", "number")):
            self._db.execute(f"DELETE FROM {table} WHERE {column} = ?", (number,))

    def add_requests(self, source: int, requests: Iterable[LoggedRequest]) -> None:
        self._db.executemany(_ADD_REQUEST, (_row_of(source, logged) for logged in requests))

    def add_models(self, models: Iterable[tuple[str, str, bool]]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO models VALUES (?, ?, ?)", models)

    def put_note(self, source: int, key: str, value: bytes) -> None:
        self._db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)", (key, source, value))

    def note(self, key: str) -> bytes | None:
        row = self._db.execute("SELECT value FROM notes WHERE key = ?", (key,)).fetchone()
        return row and row[0]

    # Questions

    def models(self) -> list[tuple[str, str, bool]]:
        """Returns each harness and model that has been seen, and whether it ran with Fast."""
        return self._db.execute("SELECT harness, model, max(fast) FROM models GROUP BY 1, 2").fetchall()

    def first_request_at(self) -> float | None:
        return self._db.execute("SELECT min(at) FROM requests WHERE at > 0").fetchone()[0]

    def unreadable_rows(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT harness, sum(unreadable) FROM sources WHERE unreadable GROUP BY 1"))

    def folders(self, harness: str) -> list[str]:
        query = "SELECT DISTINCT folder FROM sources WHERE harness = ? AND folder != ''"
        return [folder for (folder,) in self._db.execute(query, (harness,))]

    def groups(
        self,
        period: Period,
        split: Split | None,
        folder: str | None,
        price_steps: Sequence[int],
        unknown_in: Sequence[tuple[str, str]] = (),
    ) -> Iterator[RequestGroup]:
        """Sums the requests that are alike. No group has prompts on both sides of a step at which a price rises.

        `unknown_in` has pairs of a harness and a folder, whose recorded levels count as unknown.
        """
        pairs = "SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(:unknown_in)"
        known = f"level_known AND (harness, folder) NOT IN ({pairs})" if unknown_in else "level_known"
        setting = _SETTING.replace("level_known", known)
        prompt = "input + cache_read + cache_write"
        step = " + ".join(f"({prompt} > {int(tokens)})" for tokens in price_steps) or "NULL"
        query = f"""
            SELECT harness, {_SPLITS.get(split, "''")} AS part, {_CHATS_SETTING} AS chats, sum({prompt} > 0),
                max({prompt}), sum(switched), sum(lost_cache), sum(min(lost_cache, long_cache_write)),
                sum(input), sum(cache_read), sum(cache_write), sum(output), sum(thinking), sum(long_cache_write),
                {setting}
            FROM counted WHERE at >= :start AND at < :end
                AND (:folder IS NULL OR folder = :folder OR substr(folder, 1, length(:inside)) = :inside)
            GROUP BY harness, part, chats, {setting}, {step}
        """
        inside = folder and folder.rstrip("/") + "/"
        values = {"start": period.start, "end": period.end, "folder": folder, "inside": inside}
        values["unknown_in"] = msgspec.json.encode(unknown_in).decode()
        return map(_group_of, self._db.execute(query, values))

    def turns(self, harness: str, models: Sequence[str]) -> list[RecordedTurnFigures]:
        """Returns the whole turns that one of these models ran alone, without Fast."""
        query = f"""
            SELECT model, effort, from_settings, turn_seconds, turn_thinking FROM counted
            WHERE turn_seconds IS NOT NULL AND NOT fast AND made_by = 'chat' AND harness = ?
                AND model IN ({", ".join("?" * len(models))})
        """
        return list(map(RecordedTurnFigures._make, self._db.execute(query, (harness, *models))))


_ADD_SOURCE = "INSERT OR IGNORE INTO sources (path, harness, stamp) VALUES (?, ?, '')"
_ADD_REQUEST = f"INSERT OR REPLACE INTO requests VALUES ({', '.join('?' * 24)})"


def _row_of(source: int, logged: LoggedRequest) -> tuple[object, ...]:
    """SQLite's module takes several times longer over a bool than over a number, hence the `+`."""
    request, tokens = logged.request, logged.request.tokens
    # fmt: off
    return (
        request.id, source, request.at, +logged.is_copy, request.model, request.effort, +request.fast, request.made_by,
        request.name, request.asked, +request.level_known, +request.from_settings, +request.flex, +request.for_switch,
        tokens.input, tokens.cache_read, tokens.cache_write, tokens.output, tokens.thinking, tokens.long_cache_write,
        +logged.switched, logged.lost_cache, logged.turn_seconds, logged.turn_thinking,
    )
    # fmt: on


def _group_of(row: tuple) -> RequestGroup:
    harness, part, chats, count, longest, switches, lost, lost_long = row[:8]
    model, effort, fast, made_by, name, asked, level_known, from_settings, flex, for_switch = row[14:]
    request = ModelRequest("", model, effort, Tokens(*row[8:14]), bool(fast), made_by, name, asked)
    request.level_known, request.from_settings = bool(level_known), bool(from_settings)
    request.flex, request.for_switch = bool(flex), bool(for_switch)
    chats_request = None
    if chats:
        chats_model, chats_effort = msgspec.json.decode(chats)
        chats_request = ModelRequest("", chats_model, chats_effort, Tokens(), from_settings=request.from_settings)
    lost_cache = Tokens(cache_write=lost, long_cache_write=lost_long)
    return RequestGroup(harness, part or "", request, count, longest, switches, lost_cache, chats_request)


def remove_index(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        with suppress(OSError):
            Path(f"{path}{suffix}").unlink()
