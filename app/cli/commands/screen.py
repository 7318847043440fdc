"""`twodials` with no command, which opens the screen."""

from argparse import Namespace
from functools import partial
from typing import TYPE_CHECKING

from ....catalog.errors import TwodialsError
from ...tui.startup.launch import launch
from ...tui.startup.terminal_modes import TerminalModes, has_terminal
from ..output import confirm, print_notice

if TYPE_CHECKING:
    from ...chat.workspace import Workspace


def run(args: Namespace) -> int:
    # With an argument there may be a mistake to report, so nothing is painted until it has been checked.
    status, failures = launch(
        partial(_open_workspace, args), paint_first=args.fast is None and not any(vars(args).values())
    )
    for failure in failures:
        print_notice(f"twodials: {failure}")
    return status


def _open_workspace(args: Namespace, terminal: TerminalModes) -> Workspace:
    from ....catalog.choice import ChoiceRequest
    from ....catalog.preview import Note
    from ...chat.workspace import Workspace
    from .common import open_chat, open_context, request_from

    def ask(question: str) -> bool:
        with terminal.released():
            return has_terminal() and confirm(question, False)

    context, chat = (
        open_chat(args, quiet=True, may_move=ask)
        if args.chat or args.resume
        else (open_context(args, quiet=True), None)
    )
    nothing_installed = not chat and all(harness.install_advice() for harness in context.lists.harnesses.values())
    titles = [context.lists.harness(name).title for name in context.lists.main if name not in context.lists.gateways]
    if nothing_installed:
        args.demo = True
        context = open_context(args)
    request = request_from(args, context)
    if request != ChoiceRequest():
        context.choose_blocking(request, chat and chat.choice)  # a mistake is reported here, not on the screen
    if not has_terminal():
        raise TwodialsError("The screen needs a terminal. `twodials --help` lists the commands for scripts")
    workspace = Workspace(context, request, chat)
    if nothing_installed:
        workspace.notes.sticky = Note(f"Neither {' nor '.join(titles)} is installed, so this is the demo", True)
    return workspace
