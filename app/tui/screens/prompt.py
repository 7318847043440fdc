"""A dialog that asks for one line of text."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from ....catalog.text import one_line, printable
from .dialog import Dialog

_MAX_LENGTH = 4000


class LineInput(Input):
    """An `Input` that spells out pasted control characters, so that the terminal never sees them."""

    BINDINGS = [("alt+b", "cursor_left_word"), ("alt+f", "cursor_right_word"), ("alt+backspace", "delete_left_word")]

    def __init__(self, value: str = "", placeholder: str = "") -> None:
        super().__init__(one_line(value), placeholder, max_length=_MAX_LENGTH, compact=True)
        self.cursor_blink = False

    def validate_value(self, value: str) -> str:
        if printable(value) == value and "\n" not in value and "\t" not in value:
            return value  # it may hold joiners and U+3000, which fail `str.isprintable`
        return one_line(value, _MAX_LENGTH)


class PromptDialog(Dialog[str]):
    BINDINGS = [Binding("enter", "confirm", "confirm", priority=True)]

    def __init__(self, title: str, value: str = "", placeholder: str = "") -> None:
        super().__init__(title)
        self._input = LineInput(value, placeholder)

    def compose_content(self) -> ComposeResult:
        yield self._input

    def action_confirm(self) -> None:
        self.close(self._input.value.strip())
