"""Renders transcript entries as rows of text."""

from pathlib import PurePath

from ..catalog.conversation import Entry, Handoff, Receipt, Reply, SystemMessage, TakenBack, ToolCall, UserMessage
from ..catalog.receipts import part_line, summary_line, warning_line
from ..catalog.text import plural, printable
from .copying import MARGIN, DrawnRow, SourceLine
from .drawing import tool_rows
from .drawing.spans import Line, Role, Span, clip, wrap
from .line_widget import to_strip
from .palette import Palette
from .replies import BLANK, ReplyRows
lazy from .markdown import MarkdownRenderer

MAX_SHOWN = 200_000  # characters of one message; the transcript's file and a copy hold all of it
_LONG_MESSAGE, _FOLDED_MESSAGE = 30, 8  # lines


def shortened(text: str) -> str:
    return text if len(text) <= MAX_SHOWN else f"{text[:MAX_SHOWN]}\n\n… and {len(text) - MAX_SHOWN:,} more characters"


class EntryPainter:
    """Renders entries for one width and one theme. Paths are shown relative to `folder`."""

    def __init__(
        self, palette: Palette, width: int, markdown: MarkdownRenderer | None, folder: PurePath | None = None
    ) -> None:
        self.key = (id(palette), width, markdown is not None)
        self._palette, self._width, self._markdown, self._folder = palette, width, markdown, folder or PurePath()
        self._live: ReplyRows | None = None

    def entry(self, entry: Entry, previous: Entry | None, is_open: bool = False) -> list[DrawnRow]:
        attached = isinstance(entry, Receipt) or (isinstance(entry, ToolCall) and isinstance(previous, ToolCall))
        rows = self._lines(entry, is_open)
        return rows if attached else [BLANK, *rows]

    def streaming(self, text: str) -> list[DrawnRow]:
        """A reply that is still arriving. What it had at the call before is not rendered again."""
        self._live = self._reply(shown := text[:MAX_SHOWN])
        rows = self._live.streaming(shown)
        return [*rows, *self.text(shortened(text)[MAX_SHOWN + 1 :], "text")] if len(text) > MAX_SHOWN else rows

    def _reply(self, text: str) -> ReplyRows:
        live, self._live = self._live, None
        if live and text.startswith(live.read):
            return live
        return ReplyRows(lambda line: self.text(line, "text"), self._markdown, self._width - 4)

    def text(self, text: str, role: Role, mark: str = "  ", every_line: bool = False) -> list[DrawnRow]:
        first = Span(mark, "accent" if every_line else role)
        later = first if every_line else Span("  ", role)
        rows: list[DrawnRow] = []
        for line in printable(text).split("\n"):
            source = SourceLine(line)
            for piece in wrap(line, self._width - 4):
                rows.append(DrawnRow(to_strip([later if rows else first, Span(piece, role)], self._palette), source))
        return rows

    def _lines(self, entry: Entry, is_open: bool) -> list[DrawnRow]:
        match entry:
            case UserMessage():
                return self._message(shortened(entry.text), is_open)
            case Reply():
                return self._reply(text := shortened(entry.text)).finished(text)[1:]
            case ToolCall():
                return self._tool(entry, is_open)
            case SystemMessage():
                return self.text(entry.text, "error" if entry.failure else "muted", "✗ " if entry.failure else "· ")
            case Handoff():
                return self.text(entry.text, "muted", "↗ ")
            case TakenBack():
                return self.text(entry.text, "warning", "↶ ")
            case Receipt():
                warning = self.text(line, "warning", "! ") if (line := warning_line(entry)) else []
                parts = [row for part in entry.parts for row in self.text(part_line(part), "warning", "├ ")]
                return warning + parts + self.text(summary_line(entry, self._width - 4), "muted", "└ ")

    def _message(self, text: str, is_open: bool) -> list[DrawnRow]:
        lines = text.split("\n")
        if is_open or len(lines) <= _LONG_MESSAGE:
            return self.text(text, "strong", "▌ ", every_line=True)
        rows = self.text("\n".join(lines[:_FOLDED_MESSAGE]), "strong", "▌ ", every_line=True)
        hidden = SourceLine(printable("\n".join(lines[_FOLDED_MESSAGE:])))  # a copy has them
        return [*rows, self._row([Span("▌ ", "accent"), _more(len(lines) - _FOLDED_MESSAGE)], hidden)]

    def _tool(self, call: ToolCall, is_open: bool) -> list[DrawnRow]:
        """Open, it shows all of a long command too."""
        whole, room = tool_rows.heading_text(call, self._folder), self._width - 4
        heading = tool_rows.heading(call, whole, room)
        rows = [self._row([Span("⚙ ", "muted"), *heading], SourceLine(printable(whole)))]
        lines, hidden = tool_rows.details(call, self._folder, is_open)
        if is_open and heading[0].text != whole:
            lines.insert(0, Span(shortened(call.subject)))
        for text, role, _ in lines:
            source = SourceLine(printable(text), is_code=True)
            pieces = (
                wrap(text, room - 2, verbatim=True)
                if is_open
                else [clip(printable(text[: room * 4]).expandtabs(4), room - 2)]
            )
            rows += [self._row([Span("  │ ", "faint"), Span(piece, role)], source, MARGIN + 2) for piece in pieces]
        if hidden and lines:  # of a diff the start is shown, and of an output the end
            more = _more(hidden, "more line" if call.diff else "earlier line")
            rows.insert(len(rows) if call.diff else 1, self._row([Span("  │ ", "faint"), more]))
        return rows

    def _row(self, line: Line, source: SourceLine | None = None, left: int = MARGIN) -> DrawnRow:
        return DrawnRow(to_strip(line, self._palette), source, left)


def _more(lines: int, noun: str = "more line") -> Span:
    return Span(f"… {plural(lines, noun)} ({tool_rows.FOLD_KEY} or click)", "muted")
