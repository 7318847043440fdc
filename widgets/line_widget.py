"""The base of widgets that draw their own lines of spans, which is the quickest thing for Textual to paint."""

from collections.abc import Callable, Sequence
from typing import Any

from rich.cells import cell_len
from rich.segment import Segment
from textual import events
from textual.app import App
from textual.geometry import Region, Size
from textual.reactive import Reactive
from textual.strip import Strip
from textual.widget import Widget

from .drawing.spans import Line, Span, merge_spans
from .palette import Palette, palette_of


def to_strip(line: Sequence[Span], palette: Palette) -> Strip:
    return Strip([Segment(text, palette[role]) for text, role in merge_spans(line)])


def terminal_strip(line: Line, width: int, app: App[Any]) -> Strip:
    """The line at full width, after the app's colour filters (such as NO_COLOR)."""
    palette = palette_of(app)
    strip = to_strip(line, palette).adjust_cell_length(width, palette["text"])
    for line_filter in app.get_line_filters():
        strip = strip.apply_filter(line_filter, app.screen.styles.background)
    return strip


class LineWidget(Widget):
    """A subclass says what to draw, and calls `redraw` when that may have changed."""

    ALLOW_SELECT = False
    virtual_size = Reactive(Size(0, 0), repaint=False)  # nothing scrolls, so a new size needs no second layout

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self._lines: list[Line] = []
        self._drawn_for: Size | None = None
        self._painted: dict[int, tuple[Line, Strip]] = {}
        self._painted_for = 0, ""

    def draw(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def activate(self, target: object, event: events.Click) -> None:
        """A span was clicked. Its target is a function to call, or the name of one of the screen's actions."""
        if isinstance(target, str):
            self.call_later(self.screen.run_action, target)
        elif isinstance(target, Callable):
            target()

    def redraw(self) -> None:
        """Repaint only the lines that differ."""
        size = self.size
        if size != self._drawn_for or not self.display:
            self._drawn_for = None
            self.refresh()
            return
        before, self._lines = self._lines, self.draw(*size)
        changed = [y for y in range(size.height) if before[y : y + 1] != self._lines[y : y + 1]]
        if changed:
            self.refresh(*(Region(0, y, size.width, 1) for y in changed))

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.draw(width, viewport.height))

    def redraw_and_resize(self) -> None:
        """Use this when the number of lines may have changed."""
        self.redraw()
        self.refresh(layout=True)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Overridden instead of `render_line`, to skip Textual's work on borders and padding."""
        size, app = self.size, self.app
        if size != self._drawn_for:
            self._lines, self._drawn_for = self.draw(*size), size
        if self._painted_for != (size.width, app.theme):
            self._painted, self._painted_for = {}, (size.width, app.theme)
        for y in crop.line_range:
            line = self._lines[y] if y < len(self._lines) else []
            if y not in self._painted or self._painted[y][0] != line:
                self._painted[y] = line, terminal_strip(line, size.width, app)
        return [self._painted[y][1].crop(*crop.column_span) for y in crop.line_range]

    def target_at(self, x: int, y: int) -> object:
        for span in self._lines[y] if 0 <= y < len(self._lines) else ():
            x -= cell_len(span.text)
            if x < 0:
                return span.target
        return None

    def on_click(self, event: events.Click) -> None:
        if (target := self.target_at(event.x, event.y)) is not None:
            event.stop()
            self.activate(target, event)
