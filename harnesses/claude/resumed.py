"""What --continue and --resume bring back: the conversation's last model, but neither its effort nor Fast."""

import re
from pathlib import Path

from ...catalog.explanation import Ignored, Source
from ...catalog.text import one_line
from ..arguments import CommandLine
from ..records import last_lines
from .conversations import summarize
from .files import FAMILIES
from .flags import Flags
from .layers import Pin, Variables
from .record import ClaudeRecord
from .record_files import record_path, records_in

_MODEL_VARIABLES = ("ANTHROPIC_MODEL", *(f"ANTHROPIC_DEFAULT_{family.upper()}_MODEL" for family in FAMILIES))
_TAIL_BYTES = 4 * 2**20
_MAX_RECORDS = 50  # that are searched for one of the right kind
_OTHER_PINS = re.compile(rb'"attributionSkill"|"type":"agent-setting"|"permissionMode":"plan"|<command-name>/model<')


def find_resumed_path(directory: Path, line: CommandLine) -> Path | None:
    if line.has("--continue"):
        return _latest(directory, with_scripted=line.has("--print"))
    resume_id = line.last("--resume")
    return record_path(resume_id) if resume_id else None


def resumed_pin(folder: Path, flags: Flags, variables: Variables) -> Pin:
    option = "--continue" if flags.line.has("--continue") else "--resume"
    path = find_resumed_path(folder, flags.line)
    if not path:
        return Pin(doubts=[f"twodials cannot tell which conversation {option} opens, and that brings its own model"])
    tail = list(last_lines(path, _TAIL_BYTES))
    pin = Pin()
    ignored = Ignored.BESIDE_A_VARIABLE if any(map(variables.winner, _MODEL_VARIABLES)) else None
    if model := _last_model(path, tail):
        pin.model = Source("chat", f"the conversation {path.stem}", one_line(model, 300), ignored=ignored)
    if not flags.model and (not (model or ignored) or any(map(_OTHER_PINS.search, tail))):
        pin.doubts.append(f"The record of the conversation that {option} opens leaves its model in doubt")
    return pin


def _latest(folder: Path, with_scripted: bool) -> Path | None:
    """Claude Code's own interface passes over the conversations that began with -p or over stdio."""
    for file in records_in(folder)[:_MAX_RECORDS]:
        if (summary := summarize(Path(file.path), folder)) and (with_scripted or summary.interactive):
            return Path(file.path)
    return None


def _last_model(path: Path, tail: list[bytes]) -> str | None:
    record = ClaudeRecord(path.stem, path=path)
    for line in tail:
        record.read_row(line)
    last = next((request for request in reversed(record.requests) if request.made_by != "subagent"), None)
    # If another model than the one asked for has answered, either may come back.
    return last.model if last and last.model == (last.asked or last.model).removesuffix("[1m]") else None
