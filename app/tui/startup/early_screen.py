"""Paints the terminal directly until Textual has loaded, which takes most of a launch."""

import os
import shutil
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress

from ....widgets.drawing.draft import draft_lines
from ....widgets.drawing.frames import rule
from ....widgets.drawing.spans import Line, fit_width, merge_spans
from .early_keys import PICK, EarlyKeys
from .layout_size import clamp_layout_size

ENTER_SCREEN = "\x1b[?1049h"
# The kitty keyboard protocol's "disambiguate escape codes" (1) and "report alternate keys" (4), which shortcuts need.
# Textual's flags would also encode text as key events. With these, an input method's text arrives as plain UTF-8.
PUSH_KEYBOARD_FLAGS = "\x1b[>5u"
POP_KEYBOARD_FLAGS = "\x1b[<u"
_ENTER = ENTER_SCREEN + "\x1b[?25l\x1b[?2004h"  # with no cursor, and pastes marked so that their lines are not sent
_LEAVE = "\x1b[?2004l\x1b[?1049l\x1b[?25h"

Draw = Callable[[str, int, int], list[Line]]  # from the previewable keys, the width and the height


def draw_composer_only(typed: str, width: int, height: int) -> list[Line]:
    """The first stage, drawn before any stored file is read."""
    below = [*draft_lines(typed.partition(PICK)[0], width, height), rule("", width, "╰╯"), []]
    return [[]] * (height - len(below)) + below


class EarlyScreen:
    """Paints a frame, and again for each key. It acts on none, and keeps them all for the app."""

    def __init__(self) -> None:
        self.has_screen = False
        self.has_keyboard_flags = False  # they are pushed; the driver updates this after the takeover
        self._draw: Draw = lambda *_: []
        self._colours: Mapping[str, str] = {}
        self._painted: list[str] = []
        self._painting = threading.Lock()
        self.keys = EarlyKeys(self._paint)

    def show(self, draw: Draw, colours: Mapping[str, str]) -> None:
        self._draw, self._colours = draw, colours
        self._paint()
        self.keys.start()

    def close(self) -> None:
        """Leaves the alternate screen, if Textual never took it over."""
        self.keys.stop()
        if self.has_keyboard_flags:
            self.has_keyboard_flags = False
            _write(POP_KEYBOARD_FLAGS)
        if self.has_screen:
            self.has_screen = False
            _write(_LEAVE)

    def _paint(self) -> None:
        with self._painting:
            terminal_size = shutil.get_terminal_size()
            width, height = clamp_layout_size(*terminal_size)
            lines = self._draw(self.keys.shown, width, height)[:height]
            rows = [self._row(y, fit_width(line, min(width, terminal_size.columns))) for y, line in enumerate(lines)]
            before, self._painted = self._painted, rows
            first = "" if self.has_screen else self._enter_screen()
            _write(first + "".join(row for row in self._painted if row not in before))

    def _enter_screen(self) -> str:
        """Returns the sequences to write. Without the keyboard flags, Shift+Enter would arrive as Enter, and send."""
        self.has_screen = True
        if os.environ.get("TEXTUAL_DISABLE_KITTY_KEY") == "1":
            return _ENTER
        self.has_keyboard_flags = True
        return _ENTER + PUSH_KEYBOARD_FLAGS

    def _row(self, y: int, line: Line) -> str:
        spans = "".join(f"\x1b[0;{self._colours.get(role, '')}m{text}" for text, role in merge_spans(line))
        return f"\x1b[{y + 1}H{spans}\x1b[0m"


def _write(text: str) -> None:
    """Writes to stderr, as Textual does."""
    with suppress(OSError):
        sys.stderr.write(text)
        sys.stderr.flush()
