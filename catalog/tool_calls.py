"""What is kept and shown of a tool call: the end of its output, its diff, and paths relative to the project."""

import re
from collections.abc import Iterable
from pathlib import PurePath

from msgspec.structs import replace

from .conversation import Entry, ToolCall
from .levels import label
from .names import display_name
from .text import plural

_MAX_LINES = 200
_MAX_OUTPUT = 20_000  # characters
_MAX_DIFF_LINES = 2_000
_MAX_DIFF = 100_000


def last_lines(output: str) -> str:
    """Returns the end of a call's output, under a line that says how much is left out."""
    output = output.rstrip().lstrip("\r\n")
    kept = "\n".join(output[-_MAX_OUTPUT:].split("\n")[-_MAX_LINES:])
    earlier = output.count("\n", 0, len(output) - len(kept))
    return f"… {plural(earlier, 'earlier line')} not kept\n{kept}" if earlier else kept


def lines_printed(kept: str) -> int:
    """Returns how many lines the output had, of which `last_lines` kept this."""
    note = re.match(r"… ([\d,]{1,15}) earlier lines? not kept\n", kept)
    return kept.count("\n") + (int(note[1].replace(",", "") or 0) if note else bool(kept))


def first_lines(diff: str) -> str:
    diff = diff.rstrip("\n")
    kept = "\n".join(diff[:_MAX_DIFF].split("\n")[:_MAX_DIFF_LINES])
    later = diff.count("\n", len(kept))
    return f"{kept}\n… {plural(later, 'later line')} not kept" if later else kept


def signed(content: str, sign: str) -> str:
    """Returns a whole file as added or removed lines."""
    return "\n".join(sign + line for line in content.removesuffix("\n").split("\n")) if content else ""


def relative_path(path: str, folder: PurePath) -> str:
    """Returns a path within the folder without the folder. Any other stays whole, so that it stands out."""
    inside = path.removeprefix(f"{folder}/")
    return "." if path == str(folder) else path if ".." in inside.split("/") or inside.startswith("/") else inside


def answers_text(answers: Iterable[tuple[object, object]]) -> str:
    """Words pairs of an agent's question and the user's answer."""
    return "\n".join(f"{question}\n→ {answer}" for question, answer in answers)


def subagent_dials(model_id: str, level: str | None) -> str:
    return f"{display_name(model_id)} · {label(level) if level else 'no effort'}"


def latest_states(entries: Iterable[Entry]) -> list[Entry]:
    """Puts each call's last state where the call began. One that was left running has stopped with its harness."""
    merged: dict[object, Entry] = {}
    for number, entry in enumerate(entries):
        merged[entry.id if isinstance(entry, ToolCall) and entry.id else number] = entry
    return [
        replace(entry, state="stopped") if isinstance(entry, ToolCall) and entry.is_unfinished else entry
        for entry in merged.values()
    ]
