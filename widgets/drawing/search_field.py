"""The picker's search field. It has no movable cursor, since the arrow keys belong to the list and the slider."""

import re
from collections.abc import Callable

from ...catalog.lookup import MAX_ID
from ...catalog.text import printable
from ..text_boundaries import find_grapheme_start
from .spans import Line, Span


class SearchField:
    def __init__(self, placeholder: str, on_change: Callable[[], None]) -> None:
        self.text = ""
        self._placeholder, self._on_change = placeholder, on_change

    def key_actions(self) -> dict[str, Callable[[], object]]:
        return {
            "backspace": lambda: self._set(self.text[: find_grapheme_start(self.text, len(self.text))]),
            "ctrl+w": self._delete_word,
            "alt+backspace": self._delete_word,
            "ctrl+u": lambda: self._set(""),
        }

    def add(self, text: str) -> None:
        self._set(self.text + printable(re.sub(r"\s+", " ", text[:MAX_ID])))

    def _delete_word(self) -> None:
        text = self.text.rstrip()
        self._set(text[: text.rfind(" ") + 1])

    def _set(self, text: str) -> None:
        self.text = text[:MAX_ID]
        self._on_change()

    def line(self, width: int) -> Line:
        if not self.text:
            return [Span(self._placeholder, "muted")]
        return [Span(self.text[-max(width - 1, 1) :], "strong"), Span("▏", "accent")]
