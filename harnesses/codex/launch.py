"""The command lines that start Codex with a model and an effort."""

import json
import os
from collections.abc import Mapping, Sequence

from ...catalog.errors import UsageError
from ..arguments import choice_conflict, options_in, refuse_choice_options
from ..contract import LaunchCommand, SessionSetup, Workdir
from . import files, gateway, trial

TITLE = "Codex"
OLDEST_RELEASE = "0.156.0"  # the first with --no-daemon; each request has had a row in the record since 0.153
FAST_TIERS = ("priority", "fast")  # on the wire, and its other name in a config

Value = str | bool | Sequence["Value"] | Mapping[str, "Value"]


def override(key: str, value: Value) -> list[str]:
    return ["-c", f"{key}={_inline_toml(value)}"]


def _inline_toml(value: Value) -> str:
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{_inline_toml(key)}={_inline_toml(inner)}" for key, inner in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def program(workdir: Workdir) -> list[str]:
    """Returns the start of a `codex` command. Trust given in twodials is passed for this run only, and never saved."""
    trusted = {str(folder): {"trust_level": "trusted"} for folder in files.trust_folders(workdir.folder)}
    return ["codex", *(override("projects", trusted) if workdir.trusted else [])]


def base_command(setup: SessionSetup) -> LaunchCommand:
    """Returns the `codex` command with every option except the model and the effort."""
    config = gateway.config_for(setup.gateway, setup.model) if setup.gateway else {}
    if any(map(os.environ.get, setup.workdir.key_variables)):
        # Codex would copy the environment to a file that others can read, and that stays after a kill.
        config["features.shell_snapshot"] = False
    if setup.trial:
        config |= trial.config_for(setup.trial)
    options = [word for key, value in config.items() for word in override(key, value)]
    return LaunchCommand([*program(setup.workdir), *options], gateway.PLACEHOLDER_ENV if setup.gateway else {})


def service_tier(setup: SessionSetup) -> str:
    """The standard tier is named too, or Codex's own interface would turn Fast on for some models."""
    return FAST_TIERS[0] if setup.fast else setup.model.usual_tier or "default"


def choice_options(setup: SessionSetup) -> list[str]:
    """Returns the model and effort options. Even Default is named: a resumed thread or a policy would bring another."""
    options = [f"--model={setup.model.id}"]
    if setup.level:
        options += override(files.EFFORT, setup.level)
    options += override(files.TIER, service_tier(setup))
    if setup.model.upgrade:  # else Codex opens with a prompt whose Enter changes the model and rewrites config.toml
        options += override("notice.model_migrations", {setup.model.id: setup.model.upgrade})
    return options


def command(setup: SessionSetup, args: Sequence[str]) -> LaunchCommand:
    refuse_choice_options(args, "-m", "--model")
    assignments = options_in(args, "-c", "--config")
    for assignment in assignments:
        if (key := assignment.partition("=")[0].strip()) in (files.MODEL, files.EFFORT):
            raise choice_conflict(f"-c {key}")
    if setup.gateway and ("--oss" in args or any("model_provider" in assignment for assignment in assignments)):
        raise UsageError("Another provider cannot be named for a gateway: its key would go to the wrong server")
    if setup.gateway:
        gateway.refuse_conflicting_arguments(args)
    base = base_command(setup)
    return LaunchCommand([*base.argv, *choice_options(setup), *args], base.env)


def handoff_command(setup: SessionSetup, resume_id: str, options: Sequence[str]) -> LaunchCommand:
    # Without the daemon, since that would keep the thread open after the handoff and lock us out of it.
    base = base_command(setup)
    argv = [*base.argv, "--no-daemon", *choice_options(setup), *options, "resume", "--", resume_id]
    return LaunchCommand(argv, base.env, resume_id)
