"""Where Codex keeps the records of its conversations, which it calls rollouts."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..record_search import RecordFile, UsageSource, files_named, find_record, records_under, usage_source
from . import files

_RECORD_NAME = re.compile(r"rollout-[\dT-]{19}-([\da-f]{8}-[\da-f-]{27})(?:_[\da-f-]+)?\.jsonl")


def all_records() -> list[RecordFile]:
    """Returns the rollouts of every folder, and of subagents too. The last written comes first."""
    return records_under(files.home_folder().glob("sessions/*/*/*"), _RECORD_NAME)


def usage_sources() -> Iterator[UsageSource]:
    for folder in ("sessions", "archived_sessions"):
        paths = files_named(str(files.home_folder() / folder), "rollout-", (".jsonl", ".jsonl.zst"))
        yield from filter(None, map(usage_source, paths))


def record_path(resume_id: str) -> Path | None:
    """After a message is taken back, the record goes on in a new file, whose name has a later time and a second id."""
    return find_record(files.home_folder(), "sessions/*/*/*/rollout-*-{}*.jsonl*", resume_id)


def base_path(rollout_id: str) -> Path | None:
    """Returns the file that another continues: the one whose name ends in this id."""
    patterns = (f"{folder}/rollout-*{{}}.jsonl" for folder in ("sessions/*/*/*", "archived_sessions"))
    return next(filter(None, (find_record(files.home_folder(), pattern, rollout_id) for pattern in patterns)), None)


def rollouts_from(day: Path) -> list[str]:
    """Returns the rollouts of that day's folder and of all later ones, oldest first."""
    sessions = day.parents[2]
    found: list[str] = []
    for folder in (folder for folder in sessions.glob("*/*/*") if folder >= day):
        with suppress(OSError):
            found += [f"{folder}{os.sep}{name}" for name in os.listdir(folder) if name.endswith(".jsonl")]  # noqa: PTH208
    return sorted(found)
