"""Words the lasting permissions that Claude Code suggests beside a request."""

from pathlib import Path
from typing import Any

from ...catalog.conversation import UNTIL_THE_HARNESS_STOPS, PermissionChoice
from ...catalog.json_text import value_at
from ...catalog.tool_calls import relative_path
from ..system import shown_path
from . import files
from .modes import mode_named

Update = dict[str, Any]  # a `PermissionUpdate` of the protocol
Offers = dict[PermissionChoice, list[Update]]


def mode_update(mode_id: str) -> Update:
    return {"type": "setMode", "mode": mode_id, "destination": "session"}


def _rule(tool: object, content: object) -> str:
    if tool == "Bash" and content:
        return f"every command that matches `{content}`"
    return f"{tool}({content})" if content else f"every use of {tool}"


def _allows(update: Update, folder: Path) -> str | None:
    """Returns what an update allows. One that cannot be put into words is not offered."""
    match update:
        case {"type": "addRules", "behavior": "allow", "rules": [_, *_] as rules}:
            pairs = [(value_at(rule, ("toolName",)), value_at(rule, ("ruleContent",))) for rule in rules]
            return " and ".join(_rule(tool, content) for tool, content in pairs)
        case {"type": "addDirectories", "directories": [_, *_] as folders}:
            return f"work in {' and '.join(relative_path(str(each), folder) for each in folders)} as in the project"
    return None


def _shown(path: Path, folder: Path) -> str:
    return relative_path(str(path), folder) if path.is_relative_to(folder) else shown_path(path)


def offers_for(suggestions: list[Update], folder: Path) -> Offers:
    """Makes one choice of the suggestions that are saved in one place."""
    places = {
        "localSettings": ("Always allow in this project", files.private_file(folder)),
        "projectSettings": ("Always allow, for everyone in this project", files.project_file(folder)),
        "userSettings": ("Always allow, in every project", files.user_file()),
        "session": ("Allow for the rest of this chat", None),
    }
    offers: Offers = {}
    for destination, (label, path) in places.items():
        here = [update for update in suggestions if update.get("destination") == destination]
        updates = [update for update in here if _allows(update, folder) and update.get("directories") != [str(folder)]]
        saved = f"Saved in {_shown(path, folder)}" if path else UNTIL_THE_HARNESS_STOPS
        allowed = " and ".join(str(_allows(update, folder)) for update in updates)
        sentences = [f"Allows {allowed}", saved] if updates else []
        switch = next((update for update in here if update.get("type") == "setMode" and not path), None)
        if switch and not (mode := mode_named(str(switch.get("mode")))).bypasses:
            updates.append(switch)
            label += f", in {mode.name} mode"
            sentences += [f"Switches this chat to {mode.name} mode, and saves no setting", mode.about]
        if updates:
            offers[PermissionChoice(destination, label, ". ".join(filter(None, sentences)))] = updates
    return offers
