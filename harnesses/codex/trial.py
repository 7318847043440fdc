"""Keeping a comparison's trial from changing the user's files or reading credentials, whatever the config allows."""

import os
import re
from pathlib import Path
from typing import Any

from ..contract import TrialScope
from ..system import find_program
from ..toolchains import find_private_paths, find_program_paths, get_toolchain_variables
from . import files

_PROFILE = "twodials-trial"
THREAD = {
    "permissions": _PROFILE,
    "approvalPolicy": "on-request",
    "approvalsReviewer": "user",
    "ephemeral": True,
    "experimentalRawEvents": True,  # only these tell a request's cost at once, and what the sandbox refused
}
_FEATURES_OFF = (
    *("hooks", "memories", "multi_agent", "apps", "plugins", "goals"),
    *("browser_use", "computer_use", "image_generation"),
    "shell_snapshot",  # it would restore the variables that the user's shell profile exports
)
# Commands run Codex's helper programs from the first two, and the model reads the others.
_READABLE_ENTRIES = ("packages", "tmp", "skills", "AGENTS.md")


def config_for(trial: TrialScope) -> dict[str, Any]:
    # A command that a .rules file allows runs outside the sandbox, unless the profile hides some path from it.
    access: dict[str, Any] = {":root": "read", str(files.home_folder() / "rules"): "deny"}
    # Codex parses a path with brackets as a glob, in which `?` matches a bracket. No such glob needs recursion.
    access |= {re.sub(r"[][]", "?", str(path)): "deny" for path in _find_denied_paths(trial)}
    access["glob_scan_max_depth"] = 1
    if trial.copy:
        access[str(trial.root)] = "write"
    profile = {"default_permissions": _PROFILE, f"permissions.{_PROFILE}": {"filesystem": access}}
    environment = {
        "allow_login_shell": False,
        "shell_environment_policy.include_only": [*get_toolchain_variables(os.environ), "GIT_CONFIG_GLOBAL"],
        "shell_environment_policy.set.GIT_CONFIG_GLOBAL": os.devnull,  # the user's file is denied
    }
    features = {f"features.{name}": False for name in _FEATURES_OFF}
    return features | {"agents.enabled": False, "notify": []} | profile | environment


def _find_denied_paths(trial: TrialScope) -> list[Path]:
    allowed = [files.home_folder() / name for name in _READABLE_ENTRIES]
    allowed.append(Path.home() / ".agents/skills")
    if program := find_program("codex"):  # Codex runs itself inside its sandbox
        allowed += find_program_paths(Path(program))
    return find_private_paths(os.environ, trial.root, files.home_folder(), allowed)
