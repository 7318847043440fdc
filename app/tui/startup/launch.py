"""Opens the screen in stages. Each stage is imported only once the one before it has been painted."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module

from .terminal_modes import TerminalModes, has_terminal
lazy from ...chat.workspace import Workspace


def launch(open_workspace: Callable[[TerminalModes], Workspace], paint_first: bool) -> tuple[int, list[str]]:
    """Returns the exit status and the errors to print. With `paint_first`, the composer shows before the workspace."""
    with ExitStack() as cleanup:
        terminal = TerminalModes()
        terminal.disable_echo()
        cleanup.callback(terminal.restore)
        thread_errors: list[BaseException | None] = []
        threading.excepthook = lambda failure: thread_errors.append(failure.exc_value)  # it would print on the screen
        from .early_screen import EarlyScreen, draw_composer_only

        early_screen = EarlyScreen()
        cleanup.callback(early_screen.close)
        sys.setswitchinterval(0.001)  # a key's paint waits for any thread that holds the interpreter
        paints_early = has_terminal()
        if paints_early and paint_first:
            terminal.defer_signals()
            early_screen.show(draw_composer_only, colours={})

        workspace = open_workspace(terminal)
        if paints_early:
            from ...storage.colours import load_colours
            from .first_frame import FirstFrame

            terminal.defer_signals()
            early_screen.show(FirstFrame(workspace).draw, load_colours(workspace.context.cache))

        lists, harness = workspace.context.lists, workspace.dials.harness
        if harness in lists.harnesses and not (lists.listing(harness).models or lists.listing(harness).problem):
            lists.ask_early(harness, workspace.dials.ids_in_use(harness))  # it starts while Textual loads

        _raise_frame_rate()
        from ..app import TwodialsApp

        app = TwodialsApp(workspace, terminal, early_screen)
        app.run()
    from ...storage.log import report_error

    if not has_terminal():  # its window was closed, which fails every write to it and leaves nobody to tell
        return 0, []
    failures = app.failures + [report_error(error) for error in thread_errors if error]
    return app.return_code or (1 if failures else 0), failures


def _raise_frame_rate() -> None:
    """A key's paint waits for Textual's next frame, and Textual reads its rate once, on import."""
    if "TEXTUAL_FPS" not in os.environ:
        os.environ["TEXTUAL_FPS"] = "500"  # it paints only what has changed, so this costs nothing when idle
        import_module("textual.constants")
        del os.environ["TEXTUAL_FPS"]  # a harness would inherit it
