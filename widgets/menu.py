"""An `OptionList` with `❯` on the highlighted row. Rows are drawn only when in view, so 10,000 open at once."""

from collections.abc import Callable
from functools import partial

from rich.segment import Segment
from rich.style import Style as RichStyle
from textual import events
from textual.binding import Binding
from textual.css.styles import RulesMap
from textual.strip import Strip
from textual.style import Style
from textual.visual import RenderOptions, Visual
from textual.widgets import OptionList

from .drawing.spans import Line, Span, fit_width
from .palette import palette_of

_MOVES = {"up": "cursor_up", "down": "cursor_down", "pageup": "page_up", "pagedown": "page_down"}
# For a screen whose search field has the focus. Its `action_menu` passes each on to the menu.
SEARCH_BINDINGS = [Binding(key, f"menu('{action}')", priority=True) for key, action in _MOVES.items()]


class _LazyRow(Visual):
    def __init__(self, draw: Callable[[int, RichStyle], Strip]) -> None:
        self._draw = draw

    def render_strips(self, width: int, height: int | None, style: Style, options: RenderOptions) -> list[Strip]:
        return [self._draw(width, style.rich_style)]

    def get_optimal_width(self, rules: RulesMap, container_width: int) -> int:
        return container_width

    def get_height(self, rules: RulesMap, width: int) -> int:
        return 1


class Menu(OptionList):
    def __init__(self, draw_row: Callable[[int, int], Line], click_selects: bool = True) -> None:
        """`draw_row` takes an index and a width. Without `click_selects`, the first click only highlights a row."""
        super().__init__()
        self._draw_row, self._click_selects = draw_row, click_selects

    def set_rows(self, count: int, highlighted: int = 0) -> None:
        self.set_options(_LazyRow(partial(self._render_row, index)) for index in range(count))
        self.highlighted = highlighted
        self.refresh()

    def redraw(self) -> None:
        if self.options:  # replacing a prompt empties the list's cache of drawn rows
            self.replace_option_prompt_at_index(0, self.options[0].prompt)

    def _render_row(self, index: int, width: int, base: RichStyle) -> Strip:
        palette, pointer = palette_of(self.app), Span("❯ " if index == self.highlighted else "  ", "accent")
        return Strip(
            Segment(text, base if role == "text" else palette[role] + base.background_style)
            for text, role, _ in fit_width([pointer, *self._draw_row(index, width - 2)], width)
        )

    def action_cursor_up(self) -> None:
        """Stops at the ends. Wrapping around could turn a refusal into consent."""
        self.highlighted = (self.highlighted or 0) - 1

    def action_cursor_down(self) -> None:
        self.highlighted = (self.highlighted or 0) + 1

    def on_click(self, event: events.Click) -> None:
        clicked = event.style.meta.get("option", self.highlighted)
        if not self._click_selects and clicked != self.highlighted:
            self.highlighted = clicked
            event.prevent_default()


def checkbox(ticked: bool) -> Span:
    """`SelectionList` shows a tick by colour alone, which NO_COLOR would lose."""
    return Span("[x] ", "accent") if ticked else Span("[ ] ", "muted")
