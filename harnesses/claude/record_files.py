"""Where Claude Code keeps the records of its conversations."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..record_search import RecordFile, UsageSource, files_named, find_record, records_under, usage_source
from . import files

_MAX_NAME = 200  # a longer name is cut, and gets a hash of Claude Code's own
_RECORD_NAME = re.compile(r"([\da-f]{8}-[\da-f-]{27})\.jsonl")


def record_path(resume_id: str) -> Path | None:
    return find_record(files.config_folder(), "projects/*/{}.jsonl", resume_id)


def records_in(folder: Path | None) -> list[RecordFile]:
    """Returns the records of the conversations that began in a folder, or in any. The last written comes first."""
    return records_under(_project_folders(folder), _RECORD_NAME)


def subagent_files(record: str) -> Iterator[str]:
    return files_named(f"{record.removesuffix('.jsonl')}{os.sep}subagents", "agent-", (".jsonl",))


def usage_sources() -> Iterator[UsageSource]:
    """A conversation and its subagents are one source, since its running totals cover them all."""
    for folder in map(str, _project_folders(None)):
        with suppress(OSError):
            names = set(os.listdir(folder))  # noqa: PTH208
            for name in sorted(name for name in names if name.endswith(".jsonl")):
                path, has_folder = folder + os.sep + name, name.removesuffix(".jsonl") in names
                if source := usage_source(path, sorted(subagent_files(path)) if has_folder else ()):
                    yield source


def folder_name(folder: str) -> str:
    """JavaScript counts a character beyond the basic plane as two."""
    return re.sub("[^a-zA-Z0-9]", lambda found: "--" if found[0] > "\uffff" else "-", folder)


def _project_folders(folder: Path | None) -> list[Path]:
    projects = files.config_folder() / "projects"
    if not folder:
        return list(projects.glob("*"))
    name = folder_name(str(folder))
    return [projects / name] if len(name) <= _MAX_NAME else list(projects.glob(f"{name[:_MAX_NAME]}-*"))
