"""Scrollable, selectable text for dialogs. Unlike `Static`, it marks wrapped lines and paints only those in view."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.selection import Selection
from textual.strip import Strip

from ..catalog.conversation import Reply
from ..catalog.text import printable
from .copying import DrawnRow, SourceLine, highlight_selection, selected_text
from .drawing.spans import Line, Role, Span, wrap
from .drawing.tool_rows import diff_role
from .entries import EntryPainter
from .line_widget import to_strip
from .palette import palette_of

_TERM = re.compile(r"  \S.{0,12}?  +")  # as in `  Set by  …`, whose text wraps beside it


class Paragraph(NamedTuple):
    text: str
    role: Role = "text"
    verbatim: bool = False  # drawn behind a bar, so that it cannot pose as part of the dialog
    markdown: bool = False


def diff_paragraphs(diff: str) -> list[Paragraph]:
    return [Paragraph(line, diff_role(line), verbatim=True) for line in diff.rstrip("\n").split("\n")]


def wrap_paragraphs(paragraphs: Sequence[Paragraph | str], width: int) -> Iterator[tuple[Line, SourceLine]]:
    """Each row is a margin and some text. In verbatim text `┃` starts a real line and `┆` continues a wrapped one."""
    for paragraph in paragraphs:
        text, role, verbatim, _ = Paragraph(paragraph) if isinstance(paragraph, str) else paragraph
        for line in (text if verbatim else printable(text)).split("\n"):
            source = SourceLine(printable(line), is_code=True)
            term = found[0] if not verbatim and (found := _TERM.match(line)) else ""
            for at, piece in enumerate(wrap(line[len(term) :], width - (2 if verbatim else len(term)), verbatim)):
                margin = ("┆ " if at else "┃ ") if verbatim else " " * len(term) if at else ""
                yield [Span(margin, "muted"), Span(piece if at else term + piece, role)], source


class TextView(ScrollView):
    def __init__(self, paragraphs: Sequence[Paragraph | str] = ()) -> None:
        super().__init__()
        self._paragraphs = paragraphs
        self._rows: list[tuple[Line, SourceLine] | DrawnRow] = []
        self._wrapped_to = 0

    def show(self, paragraphs: Sequence[Paragraph | str]) -> None:
        self._paragraphs = paragraphs
        if self._wrapped_to:
            self._wrap(self._wrapped_to)
        self.scroll_to(y=0, animate=False)
        self.refresh(layout=True)

    @property
    def rows_below(self) -> int:
        """How many rows are still below the view. Never 0 before the text has been laid out."""
        return max(len(self._rows) - self.scroll_offset.y - self.size.height, 0) if self.size.height else 1

    def _wrap(self, width: int) -> None:
        self._wrapped_to = width
        self._rows = []
        for paragraph in self._paragraphs:
            if isinstance(paragraph, Paragraph) and paragraph.markdown:
                self._rows += self._markdown_rows(paragraph.text, width)
            else:
                self._rows += wrap_paragraphs([paragraph], width - 1)  # the last column is the scrollbar's
        self.virtual_size = Size(width - 1, len(self._rows))

    def _markdown_rows(self, text: str, width: int) -> list[DrawnRow]:
        from .markdown import MarkdownRenderer

        palette = palette_of(self.app)
        painter = EntryPainter(palette, width, MarkdownRenderer(palette, self.app.current_theme.dark))
        return painter.entry(Reply(text), None)[1:]

    def _drawn(self, row: tuple[Line, SourceLine] | DrawnRow) -> DrawnRow:
        if isinstance(row, DrawnRow):
            return row
        line, source = row
        return DrawnRow(to_strip(line, palette_of(self.app)), source, len(line[0].text))

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        if self._wrapped_to != width:
            self._wrap(width)
        return len(self._rows)

    def render_line(self, y: int) -> Strip:
        number, palette = self.scroll_offset.y + y, palette_of(self.app)
        strip = self._drawn(self._rows[number]).strip if number < len(self._rows) else Strip([])
        strip = highlight_selection(strip, self.text_selection, number)
        return strip.adjust_cell_length(self.size.width, palette["text"])

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        return selected_text(map(self._drawn, self._rows), 0, selection), "\n"
