"""The chat's messages. Entries are rendered only as they scroll into view, from the end backwards."""

import asyncio
from collections.abc import Sequence
from importlib import import_module
from pathlib import PurePath

from msgspec.structs import astuple
from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.selection import Selection
from textual.strip import Strip
from textual.widget import Widget

from ..catalog.conversation import Entry, LiveTurn, Reply, ToolCall, UserMessage
from .copying import DrawnRow, highlight_selection, selected_text
from .drawing.bars import centred
from .drawing.chat_rows import ChatRow, latest_lines
from .drawing.spans import Line, Span, fit_width
from .entries import EntryPainter, shortened
from .line_widget import to_strip
from .palette import palette_of
from .replies import BLANK
lazy from .markdown import MarkdownRenderer

# Lines are numbered from here in both directions, so that a selection stays put as older ones are added.
_FIRST_NUMBER = 1 << 28
_WHEEL_LINES = 3


class Transcript(Widget):
    class Clicked(Message):
        """A row of the empty screen was clicked."""

        def __init__(self, target: object) -> None:
            super().__init__()
            self.target = target

    def __init__(self, welcome: Sequence[Line], folder: PurePath) -> None:
        super().__init__()
        self.auto_links = False
        self._welcome, self._folder = welcome, folder
        self._offered: Sequence[ChatRow] = ()
        self._empty_screen: list[Line] = []
        self._entries: Sequence[Entry] = ()
        self._tail = LiveTurn()
        self._markdown: type[MarkdownRenderer] | None = None
        self._loading = False
        self._painter: EntryPainter | None = None
        self._lines: list[DrawnRow] = []  # of entries[_first:_end]
        self._painted: list[tuple[Entry, int]] = []  # each of those as it was painted, with its number of lines
        self._replacements = 0
        self._all_open = False
        self._toggled: set[int] = set()  # the entries that a click has set apart from the others
        self._tail_lines: list[DrawnRow] = []
        self._first = self._end = 0
        self._origin = _FIRST_NUMBER
        self._pinned_top: int | None = None  # None while the view follows the end
        self._view: list[Strip] = []
        self._view_top = self._from_the_end = 0

    def show(self, entries: Sequence[Entry], tail: LiveTurn, replacements: int = 0) -> None:
        """`entries` is the same list each time for one chat. It only grows, but for the `replacements` of an entry."""
        shown, self._replacements = (self._tail, self._end, self._replacements), replacements
        if entries is self._entries and shown == (tail, len(entries), replacements):
            return
        if entries is not self._entries:
            self._entries, self._painter, self._from_the_end = entries, None, 0
            self._toggled.clear()
        elif replacements != shown[2]:
            self._repaint([at for at, (entry, _) in enumerate(self._painted, self._first) if entry is not entries[at]])
        if tail.waiting and not self._tail.waiting:
            self._pinned_top = None
        self._tail = tail
        if not self._loading and (tail.status or any(isinstance(entry, Reply) for entry in entries)):
            self._loading = True
            self.call_after_refresh(self.run_worker, self._load_markdown)
        self._update(new_tail=True)

    def offer(self, chats: Sequence[ChatRow]) -> None:
        """Sets the conversations that are offered while there are no entries."""
        if chats != self._offered and (chats or self._offered):
            self._offered = chats
            self._update()

    def on_click(self, event: events.Click) -> None:
        line = self._empty_screen[event.y] if event.y < len(self._empty_screen) else []
        if line and line[0].target:
            self.post_message(self.Clicked(line[0].target))
        elif (
            event.chain == 1
            and not self.text_selection
            and (at := self._foldable_at(self._view_top + event.y)) is not None
        ):
            self._toggled ^= {at}
            self._pinned_top = self._view_top  # so that the clicked line stays where it is
            self._repaint([at])
            self._update()

    def toggle_folds(self) -> None:
        """Opens or folds every tool call and long message."""
        self._all_open, self._painter = not self._all_open, None
        self._toggled.clear()
        self._update()

    def _foldable_at(self, number: int) -> int | None:
        end = self._origin
        for at, (entry, lines) in enumerate(self._painted, self._first):
            if number < (end := end + lines):
                return at if isinstance(entry, ToolCall | UserMessage) else None
        return None

    def _repaint(self, places: Sequence[int]) -> None:
        if not self._painter:
            return
        for at in places:
            start, old = (
                sum(lines for _, lines in self._painted[: at - self._first]),
                self._painted[at - self._first][1],
            )
            self._lines[start : start + old] = rows = self._entry_lines(self._painter, at)
            self._painted[at - self._first] = self._entries[at], len(rows)
            if self._pinned_top is not None and self._origin + start + old <= self._pinned_top:
                self._pinned_top += len(rows) - old

    def scroll_lines(self, by: int) -> None:
        if self._painter:
            self._pinned_top = self._view_top + by
            self._update()

    def on_mouse_scroll_up(self) -> None:
        self.scroll_lines(-_WHEEL_LINES)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_lines(_WHEEL_LINES)

    async def _load_markdown(self) -> None:
        self._markdown = (await asyncio.to_thread(import_module, ".markdown", __package__)).MarkdownRenderer
        self._update()

    def _update(self, new_tail: bool = False) -> None:
        before, top_before = self._view, self._view_top
        self._lay_out(new_tail)
        changed = [
            y for y, line in enumerate(self._view) if top_before != self._view_top or before[y : y + 1] != [line]
        ]
        if changed:
            self.refresh(*(Region(0, y, self.size.width, 1) for y in changed))

    def _painter_key(self) -> tuple[int, int, bool]:
        return id(palette_of(self.app)), self.size.width, self._markdown is not None

    def _lay_out(self, new_tail: bool = False) -> None:
        (width, height), entries, palette = self.size, self._entries, palette_of(self.app)
        if not height:
            self._view, self._painter = [], None
            return
        back = None
        if not self._painter or self._painter.key != self._painter_key():
            markdown = self._markdown and self._markdown(palette, self.app.current_theme.dark)
            self._painter, new_tail = EntryPainter(palette, width, markdown, self._folder), True
            self._lines, self._painted, self._first, self._end = [], [], len(entries), len(entries)
            self._origin, back = _FIRST_NUMBER, self._from_the_end  # keep the distance from the end
        painter = self._painter
        for at in range(self._end, len(entries)):
            self._lines += (rows := self._entry_lines(painter, at))
            self._painted.append((entries[at], len(rows)))
        self._end = len(entries)
        if new_tail:
            self._tail_lines = self._paint_tail(painter)
        last_top = self._origin + len(self._lines) + len(self._tail_lines) + 1 - height
        if back is not None:
            self._pinned_top = last_top - back
        top = last_top if self._pinned_top is None else min(self._pinned_top, last_top)
        while top < self._origin and self._first:
            self._first -= 1
            self._lines[:0] = older = self._entry_lines(painter, self._first)
            self._painted.insert(0, (entries[self._first], len(older)))
            self._origin -= len(older)
        self._view_top = top = max(top, self._origin)
        self._pinned_top, self._from_the_end = top if top < last_top else None, max(last_top - top, 0)
        self._view = [(self._line(number) or BLANK).strip for number in range(top, top + height)]
        self._empty_screen = []
        if not (entries or self._tail_lines):
            self._empty_screen = centred([*self._welcome, *latest_lines(self._offered, width)], height)
            self._view = [to_strip(fit_width(line, width), palette) for line in self._empty_screen]
        elif self._pinned_top is not None:
            self._view[-1] = to_strip([Span("  ↓ more below (page down)", "accent")], palette)

    def _entry_lines(self, painter: EntryPainter, at: int) -> list[DrawnRow]:
        is_open = self._all_open != (at in self._toggled)
        return painter.entry(self._entries[at], self._entries[at - 1] if at else None, is_open)

    def _paint_tail(self, painter: EntryPainter) -> list[DrawnRow]:
        reply, status, waiting = astuple(self._tail)
        lines = painter.streaming(reply) if reply else []
        if status:
            lines += [BLANK, *painter.text(status, "muted", "● ")]
        for message in waiting:
            lines += [BLANK, *painter.text(shortened(message), "muted", "┆ ", every_line=True)]
        return lines

    def _line(self, number: int) -> DrawnRow | None:
        at = number - self._origin
        if at < len(self._lines):
            return self._lines[at]
        at -= len(self._lines)
        return self._tail_lines[at] if at < len(self._tail_lines) else None

    def render_line(self, y: int) -> Strip:
        if len(self._view) != self.size.height or not self._painter or self._painter.key != self._painter_key():
            self._lay_out()
        number, base = self._view_top + y, palette_of(self.app)["text"]
        line = self._view[y] if y < len(self._view) else Strip([])
        return highlight_selection(line, self.text_selection, number).adjust_cell_length(self.size.width, base)

    def get_selection(self, selection: Selection) -> tuple[str, str] | None:
        return selected_text(self._lines + self._tail_lines, self._origin, selection), "\n"
