"""The bars around the transcript: tabs, notices, dials and key hints."""

from collections.abc import Callable

from textual import events
from textual.message import Message

from .drawing.bars import ChatTab, ChatTabs
from .drawing.spans import Line
from .line_widget import LineWidget


class Bar[BarState](LineWidget):
    """Draws its state with the given function, and repaints only when the state changes."""

    def __init__(self, draw: Callable[[BarState, int], list[Line]], id: str | None = None) -> None:
        super().__init__(id)
        self._draw = draw
        self._state: BarState | None = None

    def show(self, state: BarState) -> None:
        if state != self._state:
            self._state = state
            if len(self.draw(*self.size)) == self.size.height:
                self.redraw()
            else:
                self.redraw_and_resize()

    def draw(self, width: int, height: int) -> list[Line]:
        return [] if self._state is None else self._draw(self._state, width)


class TabBar(Bar[ChatTabs]):
    class Selected(Message):
        def __init__(self, chat_id: str, double_click: bool) -> None:
            super().__init__()
            self.chat_id, self.double_click = chat_id, double_click

    def activate(self, target: object, event: events.Click) -> None:
        if isinstance(target, ChatTab):
            self.post_message(self.Selected(target.id, event.chain == 2))
        super().activate(target, event)
