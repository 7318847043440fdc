"""Lets Textual take over the terminal from the early screen without a flicker or a lost key."""

import re
import sys
from encodings.utf_8 import IncrementalDecoder
from functools import partial
from typing import Any

from textual import events
from textual.app import App
from textual.driver import Driver
from textual.strip import Strip

from ...widgets.drawing.spans import Span
from ...widgets.line_widget import terminal_strip
from ...widgets.palette import palette_of
from ..storage.colours import Colours
from .key_queue import KeyOrPaste
from .paste_parser import PasteParser
from .startup.early_screen import ENTER_SCREEN, POP_KEYBOARD_FLAGS, PUSH_KEYBOARD_FLAGS, EarlyScreen
from .startup.terminal_modes import has_terminal

_TEXTUAL_PUSH = re.compile(r"\x1b\[>\d+u")


def driver_without_clear(driver: Any, early_screen: EarlyScreen) -> type[Driver]:
    """Entering the alternate screen a second time would blank it until Textual's first paint."""
    # A driver cannot be given another parser or decoder. Its strict decoder would end the app on invalid UTF-8.
    driver_globals = vars(sys.modules[driver.__module__])
    driver_globals["XTermParser"] = PasteParser
    driver_globals["getincrementaldecoder"] = lambda _: partial(IncrementalDecoder, "replace")

    class TakeoverDriver(driver):
        def write(self, data: str) -> None:
            if early_screen.has_screen and data == ENTER_SCREEN:
                early_screen.has_screen = False
            elif _TEXTUAL_PUSH.fullmatch(data):
                if not early_screen.has_keyboard_flags:  # a second push would outlast the one pop
                    super().write(PUSH_KEYBOARD_FLAGS)
                early_screen.has_keyboard_flags = True
            elif data == POP_KEYBOARD_FLAGS:
                if early_screen.has_keyboard_flags:
                    super().write(data)
                early_screen.has_keyboard_flags = False
            else:
                super().write(data)

        def resume_application_mode(self) -> None:
            """A window that closes sends SIGCONT too. Textual would start a thread that spins, and blocks the exit."""
            if has_terminal() and self._app.is_running:
                super().resume_application_mode()
            else:
                self._app.exit()

    return TakeoverDriver


def parse_keys(typed: str) -> list[KeyOrPaste]:
    parser = PasteParser()
    parsed = [*parser.feed(typed), *parser.feed("")] if typed else []  # the empty feed flushes a lone Escape
    return [event for event in parsed if isinstance(event, events.Key | events.Paste)]


def theme_colours(app: App[Any]) -> Colours:
    """The SGR parameters of each colour role, which the next launch's first frame reuses."""

    def parameters(strip: Strip) -> str:
        return strip.render(app.console).partition("[")[2].partition("m")[0]

    return {role: parameters(terminal_strip([Span(" ", role)], 1, app)) for role in palette_of(app)}
