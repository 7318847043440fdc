"""The commands that twodials runs itself. None of them reaches a harness, or writes one's files."""

from ....catalog.choice import decide_choice, parse_requested_effort, snap_choice
from ....catalog.commands import Command, arguments_of
from ....catalog.errors import TwodialsError
from ....catalog.levels import NO_LEVELS
from ....catalog.lookup import find_model, split_harness
from ....catalog.models import FAST
from ....catalog.search import split_level
from ...chat.workspace import Workspace
from ...storage.layout import TITLE_LENGTH
from .. import view

_ACTIONS = {
    "model": "pick",
    "effort": "slide",
    "fast": "toggle_fast",
    "resume": "app.pick_up",
    "usage": "app.usage",
    "cost": "app.usage",
    "limits": "app.usage",
    "rename": "app.rename_chat",
    "help": "app.help",
    "quit": "app.quit",
    "exit": "app.quit",
}
_SWITCH = {"on": True, "off": False}


def run_own_command(workspace: Workspace, command: Command) -> str | None:
    """Runs the draft, and returns the screen's action that is left to do. After a mistake, the draft stays."""
    chat, draft = workspace.chat, workspace.chat.draft
    chat.draft = ""
    try:
        return _run(workspace, command, arguments_of(draft))
    except TwodialsError:
        chat.draft = draft
        raise
    finally:
        if chat in workspace.chats:
            workspace.context.layout.save(chat)


def _run(workspace: Workspace, command: Command, arguments: str) -> str | None:
    match command.name, arguments:
        case "clear" | "new", _ if "\n" in arguments or len(arguments) > TITLE_LENGTH:
            raise TwodialsError(f"/{command.name} starts a new chat, and takes at most a short title for it")
        case "clear" | "new", _:
            workspace.start_over(arguments)
        case "plan", _:
            return _plan(workspace, arguments)
        case name, "":
            return _ACTIONS[name]
        case "model", _:
            return _set_model(workspace, arguments)
        case "effort", _:
            _set_effort(workspace, arguments)
        case "fast", _ if arguments.lower() not in _SWITCH:
            raise TwodialsError("/fast takes on, off or nothing")
        case "fast", _ if _SWITCH[arguments.lower()] != workspace.dials.is_fast:
            workspace.dials.toggle_fast()
        case "fast", _:
            workspace.notes.show(f"{FAST} is {arguments.lower()} already")
        case "resume", _:
            return f"app.pick_up(None, {arguments!r})"
        case "rename", _:
            workspace.rename(arguments)
        case _:
            raise TwodialsError(f"/{command.name} takes no arguments. Nothing was sent")
    return None


def _set_model(workspace: Workspace, arguments: str) -> str | None:
    """A model of this harness that is named exactly is picked at once. Anything else is a search in the picker."""
    lists, current = workspace.context.lists, workspace.chat.choice
    typed, level = ("default", None) if arguments.lower() == "default" else split_level(arguments)
    harness, model_id = split_harness(typed, lists.harnesses)
    listings = [lists.listing(harness)] if harness else lists.all()
    model = find_model(model_id, [lists.listing(harness or workspace.dials.harness)]) or find_model(model_id, listings)
    if not model or workspace.dials.leaves_harness(snap_choice(model, None)):
        return f"pick({' '.join(arguments.split())!r})"
    workspace.dials.commit(decide_choice(model, level, current, None))
    return None


def _set_effort(workspace: Workspace, arguments: str) -> None:
    level = parse_requested_effort("default" if arguments.lower() == "auto" else arguments)  # Claude Code's word
    model, current = workspace.dials.setup().model, workspace.chat.choice
    if not model.levels:
        raise TwodialsError(NO_LEVELS)
    workspace.dials.adjust(snap_choice(model, None if level == "default" else level, current and current.fast))


def _plan(workspace: Workspace, message: str) -> str | None:
    """A message after it is sent, unless plan mode moves a dial: that must be seen first."""
    if not (mode := next((mode for mode in workspace.controller.mode.offered if mode.plans), None)):
        raise TwodialsError("This harness has no plan mode")
    before = view.dials(workspace)
    workspace.dials.switch_mode(mode)
    workspace.chat.draft = message
    if message and view.dials(workspace) == before:
        return "send"
    if message:
        workspace.notes.show("Not sent yet, since plan mode has other dials. Enter sends your message", True)
    return None
