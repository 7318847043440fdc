"""Maps a selection of wrapped, decorated rows back to the original text, for copying."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from rich.cells import cell_len
from rich.style import Style
from textual.selection import Selection
from textual.strip import Strip

MARGIN = 2  # characters at the left of every row, which hold its mark
QUOTE_BAR = "▌ "
_TAB_SIZE = 4
_WORD = re.compile(r"(\s*)(\S+)")
_SPACE = re.compile(r"\s*")


@dataclass(eq=False, slots=True)
class SourceLine:
    """A line of the original text. Compared by identity: the rows that it wraps into share one instance."""

    text: str
    is_code: bool = False


class DrawnRow(NamedTuple):
    strip: Strip
    source: SourceLine | None = None  # a table or a rule has none, and is copied as it is drawn
    left: int = MARGIN  # characters of ours before the text: margin, bullet, padding


def highlight_selection(strip: Strip, selection: Selection | None, number: int) -> Strip:
    """Reverses the selected part of a row, and tags the row with its number so that the mouse can select in it."""
    if selection and (span := selection.get_span(number)):
        start, end = (cell_len(strip.text[:at]) if at >= 0 else strip.cell_length for at in span)
        selected = strip.crop(start, end).apply_style(Style(reverse=True))
        strip = Strip.join([strip.crop(0, start), selected, strip.crop(end)])
    return strip.apply_offsets(0, number)


def selected_text(rows: Iterable[DrawnRow], first_number: int, selection: Selection) -> str:
    lines: list[str] = []
    for source, group in groupby(enumerate(rows, first_number), key=lambda each: each[1].source):
        spans = [(row, selection.get_span(number)) for number, row in group]
        if source is None:
            lines += [_cut(row.strip.text, span).rstrip() for row, span in spans if span]
        elif any(span for _, span in spans):
            bullet = "" if source.is_code else _bullet(*spans[0])
            lines.append(bullet + _selected_part(source.text, spans))
    return "\n".join(lines)


def _cut(drawn: str, span: tuple[int, int]) -> str:
    start, end = span
    return drawn[max(start, MARGIN) : None if end < 0 else end]


def _bullet(row: DrawnRow, span: tuple[int, int] | None) -> str:
    """A list item's bullet or number, if it was selected, indented only as far as the item is nested."""
    bullet = _cut(row.strip.text[: row.left], span).replace(QUOTE_BAR, "") if span else ""
    return bullet.removeprefix(" ") if bullet.strip() else ""


def _selected_part(text: str, spans: Sequence[tuple[DrawnRow, tuple[int, int] | None]]) -> str:
    """Takes a single slice of the text, which restores the spaces that wrapping removed between rows."""
    selected: list[int] = []  # indexes into the text
    for (row, span), places in zip(spans, _source_indexes(text, [row for row, _ in spans]), strict=True):
        if span:
            start, end = span
            selected += places[max(start - row.left, 0) : None if end < 0 else max(end - row.left, 0)]
    # At either end of the line, take what the screen cannot show too: blanks, and the rest of a clipped command.
    (first, first_span), (last, last_span) = spans[0], spans[-1]
    from_start = first_span is not None and first_span[0] <= first.left
    to_end = last_span is not None and (last_span[1] < 0 or last_span[1] >= _text_end(last))
    if not selected:
        return text if from_start and to_end else ""
    return text[0 if from_start else selected[0] : None if to_end else selected[-1] + 1]


def _text_end(row: DrawnRow) -> int:
    return max(len(row.strip.text.rstrip()), row.left)


def _source_indexes(text: str, rows: Iterable[DrawnRow]) -> Iterator[list[int]]:
    """For each row, where in the text each of its characters is. Drawing changes only blanks, so words are matched."""
    indexes = _indexes_with_tabs_expanded(text)
    expanded, at = text.expandtabs(_TAB_SIZE), 0
    for row in rows:
        places: list[int] = []
        for gap, word in _WORD.findall(row.strip.text[row.left :].rstrip()):
            blanks = _SPACE.match(expanded, at)
            start = blanks.end() if blanks else at
            places += [max(place, at) for place in range(start - len(gap), start + len(word))]
            at = start + len(word)
        yield [indexes[place] for place in places if place < len(indexes)]


def _indexes_with_tabs_expanded(text: str) -> list[int]:
    """Each character's index, and a tab's once for every space that it becomes."""
    indexes: list[int] = []
    column = 0
    for index, character in enumerate(text):
        size = _TAB_SIZE - column % _TAB_SIZE if character == "\t" else 1
        indexes += [index] * size
        column = 0 if character == "\n" else column + size
    return indexes
