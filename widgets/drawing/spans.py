"""Styled text as lines of spans, never read as markup. This folder is used before Textual loads."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size

from ...catalog.text import printable

Role = Literal["text", "muted", "strong", "accent", "frame", "faint", "warning", "error", "good", "chosen", "cursor"]
_REVERSED = ("chosen", "cursor")  # roles in which a space is visible


class Span(NamedTuple):
    text: str  # one line, already made plain
    role: Role = "text"
    target: object = None  # passed to `LineWidget.activate` on a click


Line = list[Span]


def width_of(line: Iterable[Span]) -> int:
    return sum(cell_len(span.text) for span in line)


def clip(text: str, width: int) -> str:
    if cell_len(text) <= width:
        return text
    return set_cell_size(text, width - 1) + "…" if width > 0 else ""


def pad(text: str, width: int) -> str:
    return set_cell_size(clip(text, width), width)


def fit_width(line: Iterable[Span], width: int) -> Line:
    """Clips or pads the line to exactly that width."""
    fitted: Line = []
    for span in line:
        if (size := cell_len(span.text)) > width:
            span = span._replace(text=clip(span.text, width))
            size = cell_len(span.text)
        fitted.append(span)
        width -= size
    return [*fitted, Span(" " * width)]


def merge_spans(line: Iterable[Span]) -> list[tuple[str, Role]]:
    """Joins neighbours that look the same. Each span costs time to paint, and some 25 bytes to send."""
    joined: list[tuple[str, Role]] = []
    for text, role, _ in line:
        before, last_role = joined[-1] if joined else ("", None)
        if last_role and (
            role == last_role or (text.isspace() and role not in _REVERSED and last_role not in _REVERSED)
        ):
            joined[-1] = before + text, last_role
        elif text:
            joined.append((text, role))
    return joined


def clickable(line: Iterable[Span], target: object) -> Line:
    """Gives every span of the line the same click target."""
    return [Span(span.text, span.role, target) for span in line]


def justify(left: Line, right: Line, width: int, filler: str = " ", role: Role = "text") -> Line:
    """Puts one part at each end of the width. The left part is clipped if they do not fit."""
    room = max(width - width_of(right), 0)
    gap = room - width_of(left)
    return [*left, Span(filler * gap, role), *right] if gap >= 0 else [*fit_width(left, room), *right]


def wrap(text: str, width: int, verbatim: bool = False) -> list[str]:
    """Escapes and wraps outside text. `verbatim` keeps every space and breaks anywhere, not between words."""
    width = max(width, 2)
    lines: list[str] = []
    for source in printable(text).expandtabs(4).split("\n"):
        if cell_len(source) <= width:
            lines.append(source)
        elif verbatim:
            lines += chop_cells(source, width)
        else:
            lines += _wrap_words(source, width)
    return lines


def _wrap_words(source: str, width: int) -> list[str]:
    lines, line, used = [], [], 0
    for word in source.split(" "):
        size = cell_len(word)
        if line and used + size > width:
            lines.append(" ".join(line))
            line, used = [], 0
        if size > width:
            *whole, word = chop_cells(word, width)
            lines += whole
            size = cell_len(word)
        line.append(word)
        used += size + 1
    return [*lines, " ".join(line)]
