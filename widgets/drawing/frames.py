"""Draws a panel's border, with key hints in its bottom edge."""

from collections.abc import Sequence
from typing import NamedTuple

from .spans import Line, Role, Span, clip, fit_width, justify, width_of

MARGIN = 4  # the frame and a space, on each side


class RowIndex(NamedTuple):
    position: int


class KeyPress(NamedTuple):
    """A click target that acts as this key."""

    key: str


class KeyHint(NamedTuple):
    key: str
    description: str
    target: object = None
    role: Role = "muted"  # of the description


CANCEL = KeyHint("esc", "", KeyPress("escape"))


def scope_hints(enter_is_for_this_chat: bool) -> list[KeyHint]:
    enter, tab = ("this chat", "new chats too") if enter_is_for_this_chat else ("pick", "this chat only")
    return [KeyHint("enter", enter, KeyPress("enter")), KeyHint("tab", tab, KeyPress("tab"))]


def hint_spans(hints: Sequence[KeyHint], width: int) -> Line:
    """Draws as many hints as fit. The last one, Escape or Help, is always kept."""
    shown = list(hints)
    while True:
        line: Line = []
        for hint in shown:
            if line:
                line.append(Span(" · ", "faint"))
            line.append(Span(hint.key, "accent", hint.target))
            line.append(Span(f" {hint.description}".rstrip(), hint.role, hint.target))
        if width_of(line) <= width or len(shown) <= 1:
            return line
        del shown[-2]


def rule(title: str, width: int, ends: str = "├┤", right: Sequence[Span] = ()) -> Line:
    words = [Span(f" {clip(title, width - 6)} ", "strong")] if title else []
    return justify([Span(ends[0] + "─", "frame"), *words], [*right, Span("─" + ends[1], "frame")], width, "─", "frame")


def boxed(lines: Sequence[Line], width: int) -> list[Line]:
    return [[Span("│ ", "frame"), *fit_width(line, width - MARGIN), Span(" │", "frame")] for line in lines]


def framed(
    title: str, inside: Sequence[Line], hints: Sequence[KeyHint], width: int, right: Sequence[Span] = ()
) -> list[Line]:
    keys = [Span("╰─ ", "frame"), *hint_spans(hints, width - 6), Span(" ")]
    return [rule(title, width, "╭╮", right), *inside, justify(keys, [Span("╯", "frame")], width, "─", "frame")]


def first_visible_row(top: int, at: int, rows: int, height: int) -> int:
    """The nearest first row that keeps row `at` in view."""
    return max(min(max(min(top, at), at - height + 1), rows - height), 0)
