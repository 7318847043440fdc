"""The effort slider, and the base class that it shares with the model picker."""

from collections.abc import Callable, Mapping
from typing import Literal

from textual import events
from textual.message import Message

from ..catalog.choice import Choice, snap_choice, with_fast
from ..catalog.level_stats import LevelStats
from ..catalog.levels import LEVELS, Level
from ..catalog.models import Model
from ..catalog.preview import Note
from .drawing.frames import CANCEL, MARGIN, KeyHint, KeyPress, boxed, framed, scope_hints
from .drawing.spans import Line
from .drawing.track import (
    FAST_KEY,
    SLIDER_ROWS,
    TITLE,
    SliderStop,
    fast_switch,
    figure_lines,
    note_lines,
    slider_lines,
    stops_of,
)
from .line_widget import LineWidget

Scope = Literal["default", "chat", "message"]  # what a pick applies to
_FIXED_LINES = 2 + SLIDER_ROWS  # with its two edges


class ChoicePanel(LineWidget, can_focus=True):
    """A framed panel that previews a model and an effort. Nothing changes until it posts `Picked`."""

    class Cancelled(Message):
        pass

    class Picked(Message):
        def __init__(self, choice: Choice, scope: Scope) -> None:
            super().__init__()
            self.choice = choice
            self.scope: Scope = scope

    def __init__(self) -> None:
        super().__init__()
        self.scopes: tuple[Scope, Scope] = ("default", "chat")  # of Enter and of Tab
        self._dragging_on: int | None = None

    def candidate(self) -> tuple[Model, Choice] | None:
        raise NotImplementedError

    def slide_to(self, level: Level | None) -> None:
        raise NotImplementedError

    def switch_fast(self, on: bool) -> None:
        raise NotImplementedError

    def toggle_fast(self) -> None:
        if (candidate := self.candidate()) and candidate[0].fast_factors:
            self.switch_fast(not candidate[0].fast_in_force(candidate[1].fast))

    def key_actions(self) -> dict[str, Callable[[], object]]:
        down, up = (lambda: self.slide(-1)), (lambda: self.slide(1))
        commits = {"enter": lambda: self.commit(self.scopes[0]), "tab": lambda: self.commit(self.scopes[1])}
        slides = {"left": down, "alt+comma": down, "right": up, "alt+full_stop": up}
        return {"escape": self.cancel, "ctrl+c": self.cancel, FAST_KEY: self.toggle_fast, **commits, **slides}

    def watch_has_focus(self, _has_focus: bool) -> None:
        """Skips Textual's restyling, since no style of a panel depends on the focus."""

    def type_text(self, text: str) -> None:
        """Receives pastes, and the printable keys that have no action."""

    def on_key(self, event: events.Key) -> None:
        # Not through bindings, which reach a widget only after a trip to the app and back.
        if action := self.key_actions().get(event.key):
            action()
        elif event.is_printable and event.character and not event.key.startswith("alt+"):
            self.type_text(event.character)
        else:
            return
        event.stop()
        event.prevent_default()
        self.redraw()

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        self.type_text(event.text)
        self.redraw()

    def cancel(self) -> None:
        self.post_message(self.Cancelled())

    def slide(self, by: int) -> None:
        if (candidate := self.candidate()) and (stops := stops_of(candidate[0])):
            at = stops.index(candidate[1].effort)
            if (to := max(min(at + by, len(stops) - 1), 0)) != at:
                self.slide_to(stops[to])

    def commit(self, scope: Scope) -> None:
        if candidate := self.candidate():
            self.post_message(self.Picked(candidate[1], scope))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if isinstance(self.target_at(event.x, event.y), SliderStop):
            self._dragging_on = event.y
            self.capture_mouse()
            self.on_mouse_move(event)

    def on_mouse_move(self, event: events.MouseEvent) -> None:
        if self._dragging_on is not None:
            # Past either end, the pointer holds the last stop.
            for x in (*range(min(event.x, self.size.width), -1, -1), MARGIN // 2):
                if isinstance(stop := self.target_at(x, self._dragging_on), SliderStop):
                    self.slide_to(stop.level)
                    return self.redraw()

    def on_mouse_up(self) -> None:
        self._dragging_on = None
        self.release_mouse()

    def activate(self, target: object, event: events.Click) -> None:
        if isinstance(target, SliderStop) and event.chain == 2:
            self.commit(self.scopes[0])
        super().activate(self.key_actions()[target.key] if isinstance(target, KeyPress) else target, event)
        self.redraw()


class EffortSlider(ChoicePanel):
    def __init__(self, preview: Callable[[Choice], list[Note]]) -> None:
        super().__init__()
        self._preview = preview
        self._shown: tuple[Model, Choice] | None = None
        self._figures: Mapping[str, LevelStats] = {}

    def open(self, model: Model, choice: Choice) -> None:
        self._shown, self._figures = (model, choice), {}
        self.redraw_and_resize()

    def show_figures(self, figures: Mapping[str, LevelStats]) -> None:
        self._figures = figures
        self.redraw_and_resize()

    def update_model(self, model: Model) -> None:
        """Call this when the model's levels may have changed while the slider is open."""
        if self._shown and self._shown[0] != model:
            self.open(model, snap_choice(model, self._shown[1].wanted, self._shown[1].fast))

    def candidate(self) -> tuple[Model, Choice] | None:
        return self._shown

    def slide_to(self, level: Level | None) -> None:
        if self._shown:
            self._show(snap_choice(self._shown[0], level, self._shown[1].fast))

    def switch_fast(self, on: bool) -> None:
        if self._shown:
            self._show(with_fast(*self._shown, on))

    def _show(self, choice: Choice) -> None:
        self._shown = self._shown and (self._shown[0], choice)
        if self.get_content_height(self.size, self.screen.size, self.size.width) != self.size.height:
            self.redraw_and_resize()

    def key_actions(self) -> dict[str, Callable[[], object]]:
        ends = {"home": lambda: self.slide(-len(LEVELS)), "end": lambda: self.slide(len(LEVELS))}
        return super().key_actions() | ends | {"shift+tab": lambda: self.commit("message")}

    def draw(self, width: int, height: int) -> list[Line]:
        if not self._shown:
            return []
        (model, choice), inner = self._shown, width - MARGIN
        room = max(height - _FIXED_LINES, 0)
        notes = note_lines(self._preview(choice), inner, room)
        figures = figure_lines(model, self._figures, inner)
        inside = [
            *slider_lines(model, choice.effort, inner),
            *(figures if len(figures + notes) <= room else []),
            *notes,
        ]
        inside += [[]] * (1 - len(notes))  # room for the usual note, so that the track stays under the pointer
        hints = [
            KeyHint("←→", ""),
            *scope_hints(self.scopes[0] == "chat"),
            KeyHint("shift+tab", "next message only", KeyPress("shift+tab")),
            CANCEL,
        ]
        return framed(TITLE, boxed(inside[: height - 2], width), hints, width, fast_switch(model, choice.fast))
