"""Claude Code's own conversations: what a list shows of each, which are open, and where its interface ended."""

import json
import os
import shlex
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from ...catalog.errors import TwodialsError
from ...catalog.history import ConversationSummary
from ..records import GrowingFile, tails_of
from ..system import read_file
from . import files
from .record import ClaudeRecord
from .record_files import folder_name

_MAX_OPENING_ROWS = 500


def summarize(path: Path, folder: Path | None) -> ConversationSummary | None:
    """Reads the record's opening and its end. Returns None if nobody has said anything in it."""
    opening = ClaudeRecord(path.stem, path=path)
    for line in islice(GrowingFile(path).new_lines(), _MAX_OPENING_ROWS):
        opening.read_row(line)
        if opening.last_run.model and any(turn.requests for turn in opening.turns):
            break
    # Folders such as a-b and a/b share one place. A conversation that began elsewhere was moved here.
    is_namesake = folder and opening.folder != str(folder) and folder_name(opening.folder) == folder_name(str(folder))
    if not opening.turns or is_namesake:
        return None
    ending = opening
    for lines in tails_of(path):
        ending = ClaudeRecord(path.stem, path=path)
        for line in lines:
            ending.read_row(line)
        if ending.last_run.model:
            break
    title = ending.title or opening.title or opening.turns[0].message or ""
    dials, interactive = (
        ending.last_run if ending.last_run.model else opening.last_run,
        not opening.entrypoint.startswith("sdk"),
    )
    return ConversationSummary(path.stem, str(folder or opening.folder), title, dials, interactive)


def is_open_elsewhere(resume_id: str, own_process: int | None) -> bool:
    """Each running Claude Code has a file that names its conversation. The file outlives a kill."""
    for path in (files.config_folder() / "sessions").glob("*.json"):
        with suppress(TwodialsError, ValueError, LookupError, TypeError):
            session = json.loads(read_file(path) or b"")
            if session["sessionId"] == resume_id and session["pid"] != own_process and _is_running(session):
                return True
    return False


def _is_running(session: dict[str, Any]) -> bool:
    pid = int(session["pid"])
    if Path("/proc/self/stat").exists():
        try:
            state, *fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()
        except OSError:
            return False
        return state != "Z" and session.get("procStart", fields[18]) == fields[18]  # or the id has been used again
    with suppress(OSError):
        os.kill(max(pid, 1), 0)
        return True
    return False


def ending_hook(notes: Path) -> dict[str, Any]:
    """Returns a hook that notes each conversation as Claude Code leaves it. The user's own hooks still run."""
    command = f"{{ cat; echo; }} >> {shlex.quote(str(notes))}"
    return {"SessionEnd": [{"hooks": [{"type": "command", "command": command}]}]}


def last_noted(notes: Path) -> str | None:
    for line in reversed(list(GrowingFile(notes).new_lines())):
        with suppress(ValueError, LookupError, TypeError):
            return str(json.loads(line)["session_id"])
    return None
