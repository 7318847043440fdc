"""Renders a reply block by block, so that each piece of a stream costs only its own share of the work."""

import re
from collections.abc import Callable
from typing import NamedTuple

from textual.strip import Strip

from ..catalog.text import printable
from .copying import DrawnRow
lazy from .markdown import MarkdownRenderer, NextItem, References

BLANK = DrawnRow(Strip([]))
_MAX_MARKDOWN = 20_000  # characters of one block
_MAX_STREAMING_MARKDOWN = 1_500  # the open block is rendered again for each piece
_MAX_STREAMING_LINE = 4_000  # and so is an unfinished line
_OPENING_FENCE = re.compile(r"(?: {0,3}|( {0,3}(?:[-+*]|\d+[.)]) +))(`{3,}+(?!.*`)|~{3,})")


class _Block(NamedTuple):
    text: str
    continues: NextItem | None  # the numbered list that the block before ended in
    rows: list[DrawnRow]  # under a blank one


class ReplyRows:
    """Cuts at the blank lines after which Markdown starts afresh. List numbers and link definitions carry across."""

    def __init__(self, plain: Callable[[str], list[DrawnRow]], markdown: MarkdownRenderer | None, width: int) -> None:
        self.read = ""  # the whole lines that have been taken in
        self._plain, self._markdown, self._width = plain, markdown, width
        self._blocks: list[_Block] = []
        self._rows: list[DrawnRow] = []  # of those
        self._next_item: NextItem | None = None
        self._references: References = {}
        self._start_block()

    def _start_block(self) -> None:
        self._lines: list[str] = []
        self._length = self._plain_lines = 0
        self._plain_rows: list[DrawnRow] = []  # of so many lines of a block that is too long for Markdown
        self._closing_fence: re.Pattern[str] | None = None

    def streaming(self, text: str) -> list[DrawnRow]:
        """`text` must start with `read`."""
        rest = self._take_lines(text)
        if self._markdown and self._length + len(rest) <= _MAX_STREAMING_MARKDOWN:
            return self._rows + self._render("".join(self._lines) + rest, self._next_item)[0]
        for line in self._lines[self._plain_lines :]:
            self._plain_rows += self._plain(line.removesuffix("\n").removesuffix("\r"))
        self._plain_lines = len(self._lines)
        hidden = max(len(rest) // _MAX_STREAMING_LINE - 1, 0) * _MAX_STREAMING_LINE
        unfinished = self._plain(f"…{rest[hidden:]}" if hidden else rest) if rest else []
        return [*self._rows, BLANK, *self._plain_rows, *unfinished]

    def finished(self, text: str) -> list[DrawnRow]:
        rest = self._take_lines(text)
        self._lines.append(rest)
        self._end_block()
        return self._rows

    def _take_lines(self, text: str) -> str:
        """Returns the unfinished last line."""
        *lines, rest = text[len(self.read) :].split("\n")
        self.read = text[: len(text) - len(rest)]
        for line in lines:
            self._end_block_before(line)
            self._lines.append(line + "\n")
            self._length += len(line) + 1
            if self._closing_fence:
                if self._closing_fence.fullmatch(line.rstrip()):
                    self._closing_fence = None
            elif opening := _OPENING_FENCE.match(line):
                bullet, fence = opening.groups("")
                self._closing_fence = re.compile(f" {{0,{len(bullet) + 3}}}{fence}+")
        self._end_block_before(rest)
        return rest

    def _end_block_before(self, line: str) -> None:
        if self._lines and not self._lines[-1].strip() and not self._closing_fence and line[:1].strip():
            self._end_block()

    def _end_block(self) -> None:
        text, continues = "".join(self._lines), self._next_item
        self._start_block()
        if self._markdown and "]:" in text and len(text) <= _MAX_MARKDOWN:
            self._define(self._markdown.definitions(text))
        rows, self._next_item = self._render(text, continues)
        self._blocks.append(_Block(text, continues, rows))
        self._rows += rows

    def _define(self, found: References) -> None:
        """Renders the earlier blocks again that use a link which has only now been defined."""
        labels = [f"[{label}]" for label in found.keys() - self._references.keys()]
        self._references = found | self._references
        for at, block in enumerate(self._blocks if labels else ()):
            if "[" in block.text and any(map(_as_labels(block.text).__contains__, labels)):
                self._blocks[at] = block._replace(rows=self._render(block.text, block.continues)[0])
        self._rows = [row for block in self._blocks for row in block.rows] if labels else self._rows

    def _render(self, text: str, continues: NextItem | None) -> tuple[list[DrawnRow], NextItem | None]:
        if self._markdown and len(text) <= _MAX_MARKDOWN:
            rows, next_item = self._markdown.render(text, self._width, self._references, continues)
            return [BLANK, *rows] if rows else [], next_item
        if not (shown := text.rstrip()):
            return [], None
        rows = self._plain(shown)
        if last := rows[-1].source:  # the blanks that end its last line are not drawn, but belong in a copy
            last.text += printable(text[len(shown) :]).partition("\n")[0]
        return [BLANK, *rows], None


def _as_labels(text: str) -> str:
    """Spells the text as Markdown spells a link's label, which ignores case and blanks."""
    return " ".join(text.split()).replace("[ ", "[").replace(" ]", "]").lower().upper()
