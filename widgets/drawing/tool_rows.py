"""Draws a tool call: a line with its state, over its output and its diff, folded or open."""

import re
from pathlib import PurePath

from ...catalog.conversation import QUESTION, SUBAGENT, ToolCall
from ...catalog.text import one_line
from ...catalog.tool_calls import lines_printed, relative_path
from .spans import Line, Role, Span, clip, width_of

FOLD_KEY = "alt+o"
_FOLDED_OUTPUT = 3  # lines
_FOLDED_DIFF = 6
_STATES = {
    "waiting": Span(" ? waits for you", "warning"),
    "running": Span(" … running", "accent"),
    "done": Span(" ✓", "good"),
    "failed": Span(" ✗ failed", "error"),
    "denied": Span(" ⊘ denied", "warning"),
    "stopped": Span(" ■ stopped", "warning"),
}
_DIFF_ROLES: dict[str, Role] = {"+": "good", "-": "error", "@": "muted"}
_COLOUR_CODE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")


def diff_role(line: str) -> Role:
    return _DIFF_ROLES.get(line[:1], "text")


def heading_text(call: ToolCall, folder: PurePath) -> str:
    is_command = call.name.lower() in ("bash", "shell")
    subject = (
        call.subject if is_command else ", ".join(relative_path(each, folder) for each in call.subject.split(", "))
    )
    return f"{call.name} {subject}" if subject else call.name


def heading(call: ToolCall, text: str, width: int) -> Line:
    """The subject gives way to the state, and to a subagent's dials."""
    after = [Span(f" · {one_line(call.dials, 60)}", "muted")] if call.dials else []
    if call.diff and call.state == "done":
        lines = f"\n{call.diff}"
        added, removed = lines.count("\n+"), lines.count("\n-")
        after += [Span(f" +{added}", "good"), Span(f" -{removed}", "error")]
    after += [_STATES[call.state]] if call.state else []
    return [Span(clip(one_line(text), max(width - width_of(after), 8)), "muted"), *after]


def details(call: ToolCall, folder: PurePath, is_open: bool) -> tuple[list[Span], int]:
    """Returns the lines to show under the heading, and how many more there are."""
    diff = [Span(relative_path(line, folder), diff_role(line)) for line in call.diff.split("\n")] if call.diff else []
    # A progress bar writes over its own line, so only what follows the last carriage return was to be seen.
    printed = _COLOUR_CODE.sub("", call.output).split("\n") if call.output else []
    output = [Span(line.rstrip("\r").rpartition("\r")[2], "muted") for line in printed]
    if is_open or call.name == QUESTION:
        return diff + output, 0
    if call.name == SUBAGENT or call.state == "denied":
        return [], len(diff + output)
    first_change = next((at for at, line in enumerate(diff) if line.role in ("good", "error")), 0)
    shown = diff[first_change:][:_FOLDED_DIFF] + output[-_FOLDED_OUTPUT:]
    return shown, len(diff) + lines_printed(call.output) - len(shown)
