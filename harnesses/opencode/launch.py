"""The command lines that start OpenCode with a model and an effort."""

import json
from collections.abc import Sequence
from pathlib import Path

from ...catalog.errors import UsageError
from ..arguments import options_in, refuse_choice_options
from ..contract import LaunchCommand, SessionSetup
from ..releases import require_safe_release
from . import files
from .files import TITLE
from .project_copy import link_entries

# The oldest that has been measured. Listing and the port are safe only through variables that an older one may ignore.
OLDEST_RELEASE = "1.18.33"
_OTHER_COMMANDS = (
    "acp agent attach auth db debug export github import mcp models plugin pr providers serve session stats web"
)


async def require_release() -> None:
    await require_safe_release(TITLE, "opencode", OLDEST_RELEASE)


def variant_of(setup: SessionSetup) -> str:
    return setup.model.setting_for(setup.level) or "default"


def command(setup: SessionSetup, args: Sequence[str]) -> LaunchCommand:
    refuse_choice_options(args, "-m", "--model", "--variant")
    for agent in options_in(args, "--agent"):
        if not setup.effort and agent in dict(setup.model.agent_levels):
            raise UsageError(f"The agent {agent} has an effort of its own. Give --effort, or run it without twodials")
    first = next((arg for arg in args if arg not in ("--pure", "--print-logs")), "")
    if first == "run":
        if options_in(args, "--command"):
            raise UsageError(
                f"An {TITLE} command can name a model of its own, which would overrule this one. "
                "Send it from a chat, which shows its dials, or run it without twodials"
            )
        (rest := list(args)).remove(first)
        return LaunchCommand(["opencode", "run", f"--model={setup.model.id}", f"--variant={variant_of(setup)}", *rest])
    if first in _OTHER_COMMANDS.split():
        raise UsageError(f"`opencode {first}` takes no model and no effort. Run it without twodials")
    if options_in(args, "-s", "--session", "-c", "--continue"):
        raise UsageError(
            f"{TITLE} resumes a conversation with the model and effort that it had. To change them, open it with "
            "`twodials --chat ID` and press Ctrl+O"
        )
    notice = f"{TITLE} has no option for the effort, so it gets a scratch copy of model.json that holds it"
    return LaunchCommand(["opencode", f"--model={setup.model.id}", *args], notice=notice)


def runnable_command(setup: SessionSetup, args: Sequence[str]) -> LaunchCommand:
    from ..process.scratch import ScratchFolder

    launch = command(setup, args)
    if launch.argv[1] == "run":
        return launch
    scratch = ScratchFolder("twodials-state-")
    scratch.keep_past_exec()
    return LaunchCommand(launch.argv, state_with_level(scratch.path, setup))


def state_with_level(scratch: Path, setup: SessionSetup) -> dict[str, str | None]:
    """Makes a state folder that links to all of the user's own, but for the file in which the interface saves levels.

    So the interface starts at the chat's level, and the user's saved levels stay as they are.
    """
    home, saved = scratch / "state", files.saved_choices_file()
    (home / "opencode").mkdir(parents=True)
    choices = files.saved_choices()
    levels = choices["variant"] if isinstance(choices.get("variant"), dict) else {}
    choices["variant"] = levels | {setup.model.id: variant_of(setup)}
    (home / "opencode" / saved.name).write_text(json.dumps(choices))
    link_entries(saved.parent, home / "opencode")
    link_entries(files.state_home(), home)
    return {"XDG_STATE_HOME": str(home)}
