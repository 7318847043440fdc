"""The command lines that start Claude Code with a model and an effort."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ...catalog.errors import UsageError
from ..arguments import options_in, refuse_choice_options
from ..contract import LaunchCommand, SessionSetup
from . import files, gateway
from .record_files import record_path

FAST_KEY = "fastMode"


def base_command(
    setup: SessionSetup,
    user_passes_settings: bool = False,
    hooks: Mapping[str, object] | None = None,
    setting_sources: str | None = None,
) -> LaunchCommand:
    """Returns the part that every command shares. Default passes no level, so Claude Code's own settings decide."""
    argv = ["claude", f"--model={setup.model.id}"]
    settings: dict[str, Any] = {}
    if setup.gateway:
        user_prefix = gateway.find_user_prefix(setup.workdir.folder, setting_sources)
        settings = gateway.settings_for(setup.gateway, setup.model, user_prefix)
    if setup.effort or setup.gateway:
        if setup.level:
            argv.append(f"--effort={setup.level}")
        # The variable beats the flag, and a settings file's `env` block beats the shell. Only --settings beats both.
        settings["env"] = settings.get("env", {}) | effort_variable(setup.level)
    if setup.fast or setup.model.fast_by_default or setup.gateway:
        settings[FAST_KEY] = setup.fast
    if setup.trial:
        from . import trial

        argv += trial.ARGUMENTS
        settings |= trial.SETTINGS
    if hooks:
        settings["hooks"] = dict(hooks)
    if settings and not user_passes_settings:
        argv += ["--settings", json.dumps(settings)]
    return LaunchCommand(argv, dict.fromkeys(settings.get("env", ())))


def effort_variable(level: str | None) -> dict[str, str]:
    """Blanks the variable so that the level applies, or says `unset`: else an unknown id would be sent at high."""
    return {files.EFFORT_VARIABLE: "" if level else "unset"}


def command(setup: SessionSetup, args: Sequence[str]) -> LaunchCommand:
    refuse_choice_options(args, "--model", "--effort")
    user_passes_settings = bool(options_in(args, "--settings"))  # Claude Code keeps only one of two
    if setup.gateway and (user_passes_settings or "--bare" in args):
        raise UsageError("--settings and --bare cannot be passed to a gateway: they would change where its key goes")
    if setup.gateway:
        gateway.refuse_conflicting_arguments(args)
    if user_passes_settings and setup.effort:
        for path in (*files.folder_files(setup.workdir.folder), files.user_file()):
            env = files.read_settings(path).get("env")
            if isinstance(env, dict) and env.get(files.EFFORT_VARIABLE):
                raise UsageError(f"{path} sets {files.EFFORT_VARIABLE}, which cannot be overridden beside --settings")
    source_options = options_in(args, "--setting-sources")
    setting_sources = source_options[-1] if source_options else None
    base = base_command(setup, user_passes_settings, setting_sources=setting_sources)
    leaves_fast = user_passes_settings and (setup.fast or setup.model.fast_by_default)
    notice = f'twodials cannot set Fast beside --settings. Put "{FAST_KEY}" in it' if leaves_fast else ""
    return LaunchCommand([*base.argv, *args], base.env, notice=notice)


def resume_options(setup: SessionSetup) -> tuple[str, list[str]]:
    """Returns the conversation's id, and the options that resume, fork or start it."""
    from uuid import uuid4

    new_id = str(uuid4())
    if not (setup.resume_id and _can_resume(setup.resume_id)):
        return new_id, [f"--session-id={new_id}"]
    if setup.fork:
        return new_id, [f"--resume={setup.resume_id}", "--fork-session", f"--session-id={new_id}"]
    return setup.resume_id, [f"--resume={setup.resume_id}"]


def _can_resume(resume_id: str) -> bool:
    """Returns whether the record has a message. A kill in the first turn can leave none, and resuming then fails."""
    with suppress(OSError):
        if path := record_path(resume_id):
            with path.open("rb") as lines:
                return any(map(re.compile(rb'"type": ?"user"').search, lines))
    return False


def handoff_command(setup: SessionSetup, hooks: Mapping[str, object]) -> LaunchCommand:
    base = base_command(setup, hooks=hooks)
    resume_id, options = resume_options(setup)
    argv = [*base.argv, *options]
    if setup.mode:  # even the usual one, since its interface starts in another than a chat over stdio
        argv.append(f"--permission-mode={setup.mode.id}")
    return LaunchCommand(argv, base.env, resume_id)
