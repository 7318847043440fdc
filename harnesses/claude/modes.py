"""Claude Code's permission modes."""

from ...catalog.modes import Mode, find_mode, starting_at
from ...catalog.text import one_line

MANUAL = Mode("default", "Manual", "Asks before edits and commands that your settings do not allow")
ACCEPT_EDITS = Mode(
    "acceptEdits",
    "Accept edits",
    "Edits, creates, moves and deletes the project's files without asking, also with commands such as rm",
)
PLAN = Mode("plan", "Plan", "Reads and plans, and changes nothing until you approve the plan", plans=True)
AUTO = Mode("auto", "Auto", "Claude Code's own safety check allows or denies each action")
_ONLY_BY_SETTINGS = (
    Mode("dontAsk", "Don't ask", "Denies whatever your settings do not allow"),
    Mode("bypassPermissions", "Bypass permissions", "Does everything without asking", bypasses=True),
)


def mode_named(mode_id: str) -> Mode:
    known = find_mode((MANUAL, ACCEPT_EDITS, PLAN, AUTO, *_ONLY_BY_SETTINGS), mode_id)
    return known or Mode(mode_id, one_line(mode_id, 30))


def offered_modes(start_id: str, has_auto: bool) -> tuple[Mode, ...]:
    """Returns the modes in the order of Claude Code's own Shift+Tab, from the one that a chat starts in."""
    start = mode_named(start_id)
    return starting_at(start, [MANUAL, ACCEPT_EDITS, PLAN, *[AUTO] * has_auto, start])
