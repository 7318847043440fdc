"""The model picker widget. It handles keys and clicks; `PickerView` holds the state and draws it."""

from collections.abc import Callable, Collection
from functools import partial

from textual import events
from textual.message import Message
from textual.timer import Timer

from ..catalog.choice import Choice
from ..catalog.levels import Level
from ..catalog.model_menu import ModelMenu, UnverifiedId
from ..catalog.models import Model
from .drawing.frames import RowIndex
from .drawing.picker_view import PickerView
from .drawing.spans import Line
from .slider import ChoicePanel, Scope

_PAGE_ROWS = 8
_INDEX_AFTER_SECONDS = 0.05  # once the list is painted, and before the first key of a search
_ASK_AFTER_SECONDS = 0.3  # of quiet, so that not every prefix of an id starts the harness


class ModelPicker(ChoicePanel):
    class IdTyped(Message):
        def __init__(self, typed: UnverifiedId) -> None:
            super().__init__()
            self.typed = typed

    class Starred(Message):
        def __init__(self, choice: Choice) -> None:
            super().__init__()
            self.choice = choice

    def __init__(self, view: PickerView) -> None:
        super().__init__()
        self.is_closing_soon = False  # Enter was pressed, so later keys are meant for the composer
        self._deferred: Scope | None = None  # an Enter that came before the list did
        self._view, view.on_search = view, self._ask_about_typed_id
        self._asking: Collection[str] = ()
        self._clicked_row = False
        self._ask_timer: Timer | None = None

    def open(self, menu: ModelMenu, asking: Collection[str]) -> None:
        self._asking, self._deferred, self.is_closing_soon, self._clicked_row = asking, None, False, False
        self._view.open(menu)
        self.redraw()
        self.set_timer(_INDEX_AFTER_SECONDS, lambda: self._view.menu.index)

    def update(self, menu: ModelMenu, asking: Collection[str]) -> None:
        self._asking = asking
        self._view.update(menu)
        if scope := self._deferred:
            self.commit(scope)
        self.redraw()

    def candidate(self) -> tuple[Model, Choice] | None:
        return self._view.candidate()

    def slide_to(self, level: Level | None) -> None:
        self._view.slid_level = level or "default"

    def switch_fast(self, on: bool) -> None:
        if self._view.offers_fast:
            self._view.switched_fast = on

    def commit(self, scope: Scope) -> None:
        row = self._view.row
        if isinstance(row, UnverifiedId):
            wait = not (self._deferred and self._view.menu.listings[row.harness].problem and not self._asking)
            if not self._deferred:
                self.post_message(self.IdTyped(row))
        else:
            wait = row is None and bool(self._view.pending_harnesses())
        self._deferred = scope if wait else None
        self.is_closing_soon = wait or self.candidate() is not None
        super().commit(scope)

    def cancel(self) -> None:
        self._deferred = None
        super().cancel()

    def key_actions(self) -> dict[str, Callable[[], object]]:
        rows = len(self._view.rows)
        moves = {"up": -1, "down": 1, "pageup": -_PAGE_ROWS, "pagedown": _PAGE_ROWS, "home": -rows, "end": rows}
        moving = {key: partial(self._view.move, by) for key, by in moves.items()}
        return super().key_actions() | self._view.query.key_actions() | moving | {"ctrl+s": self._star}

    def type_text(self, text: str) -> None:
        self._view.query.add(text)

    def on_mouse_scroll_down(self) -> None:
        self._view.move(1)
        self.redraw()

    def on_mouse_scroll_up(self) -> None:
        self._view.move(-1)
        self.redraw()

    def activate(self, target: object, event: events.Click) -> None:
        if event.chain == 2 and self._clicked_row:  # the first click's preview may have moved the rows
            return self.commit(self.scopes[0])
        self._clicked_row = isinstance(target, RowIndex)
        if isinstance(target, RowIndex):
            if target.position == self._view.highlighted:
                self.commit(self.scopes[0])
            self._view.highlight(target.position)
        super().activate(target, event)

    def draw(self, width: int, height: int) -> list[Line]:
        self._view.enter_is_for_this_chat = self.scopes[0] == "chat"
        return self._view.draw(width, height)

    def _star(self) -> None:
        if self._view.for_chat and (candidate := self.candidate()):
            self._view.highlight(self._view.highlighted)  # the new row above must not take the highlight
            self.post_message(self.Starred(candidate[1]))

    def _ask_about_typed_id(self) -> None:
        if self._ask_timer:
            self._ask_timer.stop()
        rows = self._view.rows
        if typed := next((row for row in (*rows[:2], *rows[-1:]) if isinstance(row, UnverifiedId)), None):
            self._ask_timer = self.set_timer(_ASK_AFTER_SECONDS, lambda: self.post_message(self.IdTyped(typed)))
