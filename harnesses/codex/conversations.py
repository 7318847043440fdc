"""Codex's own conversations: what a list shows of each, which are open, and where its interface ended."""

import json
import os
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path

from ...catalog.history import ConversationSummary
from ..locks import try_lock
from ..records import GrowingFile, tails_of
from . import files
from .record import CodexRecord, opening_of, segments_of
from .record_files import all_records

_MAX_OPENING_ROWS = 500


def summarize(path: Path, folder: Path | None) -> ConversationSummary | None:
    """Reads the record's opening and its end. Returns None for a subagent's, or if nobody has said anything in it."""
    about = opening_of(path)
    if not (about and about.id) or isinstance(about.source, dict) or (folder and about.cwd != str(folder)):
        return None
    record = CodexRecord(about.id)
    for line in (
        line
        for segment, end in segments_of(path)
        for line in islice(GrowingFile(segment).new_lines(end), _MAX_OPENING_ROWS)
    ):
        record.read_line(line)
        if record.turns and record.turns[-1].message:
            break
    else:
        return None
    title, dials = record.turns[-1].message or "", record.dials
    for lines in tails_of(path):
        record = CodexRecord(about.id)
        for line in lines:
            record.read_line(line)
        dials = record.last_run if record.last_run.model else record.dials if record.dials.model else dials
        if record.last_run.model:
            break
    is_interactive = about.source != "exec"
    return ConversationSummary(about.id, about.cwd or "", title, dials, is_interactive, about.model_provider or "")


def given_names() -> dict[str, str]:
    """Returns the names that conversations have been given. Codex keeps them apart from the records."""
    names = {}
    for line in GrowingFile(files.home_folder() / "session_index.jsonl").new_lines():
        with suppress(ValueError, LookupError, TypeError):
            row = json.loads(line)
            names[str(row["id"])] = str(row["thread_name"])
    return names


def is_open(resume_id: str) -> bool:
    """A Codex holds a lock on each thread that it has loaded."""
    try:
        descriptor = os.open(files.home_folder() / "thread-writer-locks" / f"{Path(resume_id).name}.lock", os.O_RDONLY)
    except OSError, ValueError:
        return False
    try:
        return not try_lock(descriptor)
    finally:
        os.close(descriptor)


def last_written(folder: Path, since: float) -> str | None:
    """Returns the folder's conversation that was written last, apart from those of scripts and of other processes."""
    for file in takewhile(lambda file: file.at >= since, all_records()):
        summary = summarize(Path(file.path), folder)
        if summary and summary.interactive and not is_open(summary.id):
            return summary.id
    return None
