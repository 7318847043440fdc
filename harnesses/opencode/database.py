"""Reads the SQLite database in which OpenCode keeps every conversation. It never writes it."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from ..record_search import RecordFile
from . import files


def database_path() -> Path:
    """A build that is not an official release has a database of its own."""
    usual = files.data_folder() / (os.environ.get("OPENCODE_DB") or "opencode.db")
    return usual if usual.exists() else max(usual.parent.glob("opencode-*.db"), default=usual)


def query(sql: str, *values: object) -> list[Any]:
    """Returns no rows if there is no database, or if it has another form."""
    with (
        suppress(sqlite3.Error, UnicodeError),
        closing(sqlite3.connect(f"{database_path().as_uri()}?mode=ro", uri=True)) as database,
    ):
        return database.execute(sql, values).fetchall()
    return []


def sessions_of(folder: Path | None) -> list[RecordFile]:
    """A session's id stands in for a path. A subagent's session, and one that is archived, are left out."""
    rows = query(
        "SELECT id, time_updated, tokens_output FROM session WHERE parent_id IS NULL AND time_archived IS NULL "
        "AND (?1 IS NULL OR directory = ?1) ORDER BY time_updated DESC",
        folder and str(folder),
    )
    return [RecordFile(session_id, session_id, updated / 1000, size) for session_id, updated, size in rows]
