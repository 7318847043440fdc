"""A chat as a row: its title, then as many of its age, harness and dials as there is room for."""

from collections.abc import Sequence
from typing import NamedTuple

from ...catalog.text import one_line
from .spans import Line, Span, clickable, clip, pad

_MAX_WIDTH = 140


class ChatRow(NamedTuple):
    title: str
    age: str
    harness: str
    dials: str
    is_open: bool = False
    target: object = None


def _fitted(text: str, width: int) -> str:
    """The model's name gives way to the effort and to Fast."""
    name, dot, rest = text.partition(" · ")
    return clip(name, max(width - len(dot + rest), 6)) + dot + rest


def chat_row(row: ChatRow, width: int) -> Line:
    width = min(width, _MAX_WIDTH)
    columns = [(row.age, 8), *([(row.harness, 12)] if width >= 68 else []), (row.dials, 32 if width >= 90 else 24)]
    figures = "".join(f" {pad(_fitted(one_line(text), size), size)}" for text, size in columns)
    title = pad(one_line(row.title), max(width - len(figures) - 3, 1))
    return [Span("● " if row.is_open else "  ", "accent"), Span(title + " "), Span(figures, "muted")]


def latest_lines(rows: Sequence[ChatRow], width: int) -> list[Line]:
    """For the empty screen. A click on a row opens it."""
    if not rows:
        return []
    heading = [Span("    ctrl+r    ", "accent"), Span("pick up a conversation, or click one:")]
    return [[], heading, *(clickable([Span("  "), *chat_row(row, min(width - 4, 100))], row.target) for row in rows)]
