"""Keeping a comparison's trial from changing the user's files or reading credentials, whatever the settings allow."""

import asyncio
import os
import re
from pathlib import Path
from typing import Any

from ...catalog.errors import TwodialsError
from ..contract import TrialScope
from ..toolchains import find_private_paths
from ..wire import WireModel
from .agent_requests import ToolRequest
from .control import ControlClient
from .files import TITLE, config_folder

_READ_TOOLS = ("Read", "Grep", "Glob", "WebFetch", "WebSearch")
_EDIT_TOOLS = ("Edit", "Write", "NotebookEdit")
# The first has tool results that are too long for a message, and the others are instructions.
_READABLE_ENTRIES = ("projects", "CLAUDE.md", "rules")
# No subagents, which would run at other levels, and nothing that schedules work or reaches another session.
ARGUMENTS = [
    f"--tools={','.join((*_READ_TOOLS, *_EDIT_TOOLS, 'Bash'))}",
    "--permission-mode=default",
    "--strict-mcp-config",
    "--no-session-persistence",
]
SETTINGS: dict[str, Any] = {
    "sandbox": {"autoAllowBashIfSandboxed": False},
    "disableAllHooks": True,
    "autoMemoryEnabled": False,
}


class _Rule(WireModel):
    behavior: str
    rule: str
    source: str = ""


class _Permissions(WireModel):
    rules: list[_Rule]
    workspace_directories: list[Any]
    managed_only: bool = False


class _PermissionsReply(WireModel):
    state: _Permissions


async def restrict(control: ControlClient, trial: TrialScope) -> None:
    """Leaves three things permitted: reading, commands that Claude Code knows to be read-only, and editing the copy.

    A rule that asks beats one that allows. The rules in force come from Claude Code, so no source of them is missed.
    """
    permissions = _PermissionsReply.read(await control.request("list_permission_rules"), TITLE).state
    allowed = [rule for rule in permissions.rules if rule.behavior == "allow"]
    risky = [rule for rule in allowed if rule.rule.partition("(")[0] not in _READ_TOOLS]
    if permissions.managed_only and (forced := next((rule for rule in risky if rule.source == "policySettings"), None)):
        raise TwodialsError(
            f"{TITLE}'s managed settings allow {forced.rule} and no other rule, so a trial cannot be confined"
        )
    ask_rules = [*_EDIT_TOOLS, *(rule.rule for rule in risky)]
    if any(rule.rule.startswith(tuple(f"{tool}(" for tool in _EDIT_TOOLS)) for rule in risky):
        ask_rules.append("Bash")  # a redirection obeys a rule that allows a path, and ignores one that asks
    deny_rules = await asyncio.to_thread(_build_deny_rules, trial)
    await control.apply({"permissions": {"ask": ask_rules, "deny": deny_rules, "allow": [f"Read(/{trial.root}/**)"]}})
    # This mode lets commands such as `mv` work in the folder, but in each additional directory too.
    if trial.copy and not permissions.workspace_directories:
        await control.request("set_permission_mode", mode="acceptEdits")


def _build_deny_rules(trial: TrialScope) -> list[str]:
    """Return the rules that deny credential files, which a user's `Read` rule would otherwise allow."""
    allowed = [config_folder() / name for name in _READABLE_ENTRIES]
    paths = find_private_paths(os.environ, trial.root, config_folder(), allowed)
    # A rule is a gitignore pattern. `?` matches each character that is special in a pattern or in a rule.
    return [f"Read(/{re.sub(r'[][*()\\]', '?', str(path))})" for path in paths]


def is_edit_of_copy(request: ToolRequest, trial: TrialScope, folder: Path) -> bool:
    """Returns whether the trial may make this edit. Claude Code's own safety checks, as of its settings, still hold."""
    path = request.input.get("notebook_path" if request.tool_name == "NotebookEdit" else "file_path")
    if not (trial.copy and request.tool_name in _EDIT_TOOLS):
        return False
    if request.decision_reason_type not in (None, "rule", "workingDir"):
        return False
    if not isinstance(path, str) or path != path.strip() or path.startswith("~") or ".." in Path(path).parts:
        return False
    seen = folder / path
    if not seen.is_relative_to(trial.root):
        return False
    inside = seen.relative_to(trial.root)
    target = (trial.copy / inside).resolve()
    roots = [root for root in (trial.copy, trial.root) if target.is_relative_to(root)]
    return bool(roots) and not {".claude", ".git"} & {part.lower() for part in target.relative_to(roots[0]).parts}
