"""Draws the composer's box and draft during start-up, before the real composer exists."""

from ...catalog.text import mask_controls
from .frames import MARGIN, boxed, rule
from .spans import Line, Span, wrap

_SHOWN_END = 2000  # characters, more than the composer has room for


def placeholder(harness: str = "") -> str:
    return f"Message {harness}".rstrip() + "…"


def composer_rows(height: int) -> int:
    """The composer's greatest height, with its top edge. A long draft must not push the dials off a low screen."""
    return max(min(height - 10, 9), 2)


def draft_lines(draft: str, width: int, height: int, harness: str = "", focused: bool = True) -> list[Line]:
    if draft:
        wrapped = wrap(mask_controls(draft[-_SHOWN_END:]), width - MARGIN - 1)
        lines = [[Span(line)] for line in wrapped[1 - composer_rows(height) :]]
        lines[-1].append(Span(" ", "cursor" if focused else "text"))
    else:
        words = placeholder(harness)
        lines = [[Span(words[0], "cursor" if focused else "muted"), Span(words[1:], "muted")]]
    return [rule("", width, "╭╮"), *boxed(lines, width)]
