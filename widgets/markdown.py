"""Renders a block of Markdown as rows. It is slow to import, so the transcript imports it on a thread."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple, cast

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, ListItem, Markdown, Paragraph, TableElement
from rich.segment import Segment
from rich.style import Style
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text
from rich.theme import Theme
from textual.strip import Strip

from ..catalog.text import printable
from .copying import MARGIN, DrawnRow, SourceLine
from .palette import Palette

# With HTML on, Rich would drop a tag and whatever it holds.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
_MIN_COLUMN = 8  # in cells, with the gap beside it

References = dict[str, Any]  # link definitions, by their labels


class NextItem(NamedTuple):
    """How a numbered list would go on."""

    delimiter: str
    number: int


def _number_lists(tokens: list[Token], continues: NextItem | None) -> NextItem | None:
    """Lets an opening list go on from the block before. Returns how the one that ends this block would go on."""
    next_item = continues
    for token in tokens:
        if token.type == "ordered_list_open" and not token.level:
            is_same = token is tokens[0] and next_item and next_item.delimiter == token.markup
            token.attrs["start"] = start = (
                next_item.number if next_item and is_same else int(token.attrs.get("start", 1))
            )
            next_item = NextItem(token.markup, start)
        elif next_item and token.type == "list_item_open" and token.level == 1:
            next_item = next_item._replace(number=next_item.number + 1)
        elif not token.level and token.type != "ordered_list_close":
            next_item = None
    return next_item if tokens else None


def _plain_links(inline: list[Token]) -> Iterator[Token]:
    """Makes an image a link, since Rich would move it out of its sentence, and a bare address no more than text."""
    for token in inline:
        if token.type == "image":
            yield Token("link_open", "a", 1, attrs={"href": token.attrs["src"]})
            yield from (Token("text", "", 0, content=token.content or "image"), Token("link_close", "a", -1))
        elif token.markup != "autolink":
            yield token


def _rewrite_inlines(tokens: list[Token]) -> None:
    """Simplifies the links, and makes `<br>` a line break in a table's cell, which has no other."""
    for before, token in pairwise(tokens):
        token.children = token.children and list(_plain_links(token.children))
        for part in token.children or ():
            if before.type == "td_open" and part.type == "text":
                part.content = re.sub(r"<br ?/?>", "\n", part.content)


def _wrapped(
    console: Console, options: ConsoleOptions, line: Text, source: SourceLine, indent: str = ""
) -> Iterator[Segment]:
    """Each row's text follows an empty control segment, which carries the original through Rich's lists and quotes."""
    tag = Segment("", None, cast(Any, source))
    for row in console.render_lines(line, options.update(width=options.max_width - len(indent)), pad=False):
        yield from (Segment(indent), tag, *row, Segment.line())


def _prose(console: Console, options: ConsoleOptions, text: Text) -> Iterator[Segment]:
    for line in text.split(allow_blank=True) if "\n" in text else [text]:
        yield from _wrapped(console, options, line, SourceLine(printable(line.plain)))


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        return _prose(console, options, self.text)


class _Paragraph(Paragraph):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        return _prose(console, options, self.text)


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = self.text.plain.removesuffix("\n")
        shown = code.rstrip()
        syntax = Syntax("", self.lexer_name, theme=self.theme, word_wrap=True, background_color="default")
        lines = syntax.highlight(shown.expandtabs(syntax.tab_size) + "\n").split()
        # Blank lines at the end are not drawn, so they stay with the last line that is.
        for line, written in zip(lines, code.split("\n", shown.count("\n")), strict=False):
            yield from _wrapped(console, options.update(justify="left"), line, SourceLine(written, is_code=True), "  ")


class _Item(ListItem):
    def render_number(self, console: Console, options: ConsoleOptions, number: int, last_number: int) -> RenderResult:
        """Rich leaves room for one number too many, which would indent a ninth item that is a block of its own."""
        return super().render_number(console, options, number, last_number - 1)


class _Table(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        """Rich would cut a long word short, and drop the columns that have no room."""
        headings = self.header.row.cells if self.header and self.header.row else []
        if self.body and len(headings) * _MIN_COLUMN > options.max_width:
            for row in self.body.rows:
                for heading, cell in zip(headings, row.cells, strict=False):
                    name = (f"{heading.content.plain}: ", "markdown.table.header")
                    yield from _prose(console, options, Text.assemble(name, cell.content))
                yield Segment.line()
            return
        for table in super().__rich_console__(console, options):
            for column in cast(Table, table).columns:
                column.overflow = "fold"
            yield table


class _ReplyMarkdown(Markdown):
    elements = Markdown.elements | {
        "heading_open": _Heading,
        "paragraph_open": _Paragraph,
        "list_item_open": _Item,
        "table_open": _Table,
        "fence": _Code,
        "code_block": _Code,
    }


def _without_blank_start(rows: list[DrawnRow]) -> list[DrawnRow]:
    """Blank lines that open a code block are not drawn, so they stay with the first line that is."""
    start = next((at for at, row in enumerate(rows) if row.strip.text.strip()), len(rows))
    if start < len(rows) and (first := rows[start].source) and first.is_code:
        hidden = dict.fromkeys(row.source for row in rows[: start + 1])
        first.text = "\n".join(line.text for line in hidden if line and line.is_code)
    return rows[start:]


class MarkdownRenderer:
    def __init__(self, palette: Palette, dark: bool) -> None:
        def foreground(style: Style) -> Style:
            return Style(color=style.color, dim=style.dim)

        self._base = palette["text"]
        self._code_theme = "github-dark" if dark else "default"
        styles = {f"markdown.h{depth}": Style(bold=True, underline=depth == 1) for depth in range(1, 7)}
        styles |= {
            f"markdown.{name}": foreground(palette["accent"]) for name in ("code", "link", "link_url", "table.header")
        }
        quiet = ("block_quote", "hr", "item.bullet", "item.number", "table.border")
        styles |= {f"markdown.{name}": foreground(palette["muted"]) for name in quiet}
        self._console = Console(theme=Theme(styles), color_system="truecolor", force_terminal=True)

    def definitions(self, text: str) -> References:
        found: References = {}
        _PARSER.parse(printable(text), {"references": found})
        return found

    def render(
        self, text: str, width: int, references: References, continues: NextItem | None
    ) -> tuple[list[DrawnRow], NextItem | None]:
        """Each row starts with the margin, which `width` does not include."""
        # A link is written out, since one that hid its address could lead anywhere.
        markdown = _ReplyMarkdown("", code_theme=self._code_theme, hyperlinks=False)
        markdown.parsed = _PARSER.parse(printable(text), {"references": dict(references)})
        _rewrite_inlines(markdown.parsed)
        next_item = _number_lists(markdown.parsed, continues)
        lines = self._console.render_lines(markdown, self._console.options.update(width=width, height=None), pad=False)
        return _without_blank_start([self._row(line) for line in lines]), next_item

    def _row(self, line: list[Segment]) -> DrawnRow:
        segments = [Segment(" " * MARGIN, self._base)]
        source, left = None, MARGIN
        for segment in line:
            if isinstance(segment.control, SourceLine):
                source, left = segment.control, sum(len(before.text) for before in segments)
            elif segment.text:
                segments.append(self._on_background(segment))
        return DrawnRow(Strip(segments), source, left)

    def _on_background(self, segment: Segment) -> Segment:
        """Escapes the text again, because an entity such as &#x202e; has only now become a character."""
        return Segment(printable(segment.text), self._base + segment.style + self._base.background_style)
