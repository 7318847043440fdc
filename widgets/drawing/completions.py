"""Draws the list of commands or files above the composer."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from ...catalog.text import one_line
from .frames import first_visible_row
from .spans import Line, Span, clickable, clip, justify, pad

_MAX_LABEL_COLUMN = 30


class Completion(NamedTuple):
    text: str  # what replaces the typed word
    label: str
    detail: str = ""


class Completions(NamedTuple):
    rows: Sequence[Completion] = ()
    highlighted: int = 0
    height: int = 0
    status: str = ""
    on_click: Callable[[int], None] | None = None


def completion_lines(state: Completions, width: int) -> list[Line]:
    rows, lines = state.rows, list[Line]()
    top = first_visible_row(0, state.highlighted, len(rows), state.height)
    shown = rows[top : top + state.height]
    column = min(max((len(row.label) for row in shown), default=0), _MAX_LABEL_COLUMN)
    for at, row in enumerate(shown, top):
        is_chosen, label = at == state.highlighted, one_line(row.label)
        if row.detail:
            label = pad(label, column)
        elif len(label) > width - 4:  # the end of a path says the most
            label = "…" + label[5 - width :]
        line = [Span("  ❯ " if is_chosen else "    ", "accent"), Span(label, "accent" if is_chosen else "text")]
        line.append(Span(clip(f"  {one_line(row.detail)}".rstrip(), width - 5 - column), "muted"))
        lines.append(clickable(line, state.on_click and partial(state.on_click, at)))
    if rows or state.status:
        keys = "↑↓ choose · tab complete · esc close" if rows else ""
        count = f"{state.highlighted + 1}/{len(rows)} " if len(rows) > state.height else ""
        lines.append(justify([Span(f"    {one_line(state.status) or keys}", "muted")], [Span(count, "muted")], width))
    return lines
