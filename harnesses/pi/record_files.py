"""Where pi keeps its conversations: a folder for each project, or the one folder that a setting names."""

import os
import re
from pathlib import Path

from ..record_search import RecordFile, records_under
from ..system import read_object
from . import files

_NAME = re.compile(r"[\dTZ-]+_([\w.-]+)\.jsonl")


def record_folders(folder: Path | None) -> list[Path]:
    """With no project, those of all projects. pi reads a project's `sessionDir` even if it does not trust it."""
    root, here = files.CONFIG_FOLDER.path / "sessions", folder or Path()
    settings = (read_object(path).get("sessionDir") for path in (files.project_file(here), files.user_file()))
    named = [name for name in (os.environ.get("PI_CODING_AGENT_SESSION_DIR"), *settings) if name and type(name) is str]
    usual = [root / f"--{re.sub(r'[/:]', '-', str(folder).removeprefix('/'))}--"] if folder else root.glob("*")
    return [*usual, *(here / os.path.expanduser(name) for name in named[:1])]  # noqa: PTH111 (Path's can raise)


def records_of(folder: Path | None) -> list[RecordFile]:
    return records_under(record_folders(folder), _NAME)


def record_path(resume_id: str, folder: Path | None = None) -> Path | None:
    name = re.compile(rf"[\dTZ-]+_({re.escape(resume_id)})\.jsonl")
    found = records_under(record_folders(folder), name) or records_under(record_folders(None), name)
    return Path(found[0].path) if found else None
