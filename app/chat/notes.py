"""The lines above the composer that tell the user what has just happened."""

from collections.abc import Callable

from ...catalog.preview import Note


class Notes:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self.current: list[Note] = []
        self.sticky: Note | None = None  # stays until the first pick or message
        self._on_change = on_change

    def show(self, text: str, warning: bool = False) -> None:
        self.current = [Note(text, warning)]
        self._on_change()
