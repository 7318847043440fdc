"""A model as a row: its name and id, then as many of levels, context and price as there is room for."""

from functools import lru_cache

from rich.cells import cell_len

from ...catalog.model_menu import AT_LIMIT
from ...catalog.models import Model
from ...catalog.text import format_tokens, one_line
from .spans import Line, Span, clip, pad

_MARK_WIDTH = 4
_LEAST_DETAIL = 8


def _figures(levels: str, context: str, price: str, width: int) -> str:
    return f" {levels:10}" + (f"{context:>5}" if width >= 60 else "") + (f" {price:>11}" if width >= 70 else "")


def column_titles(width: int) -> Span:
    titles = _figures("effort", "", "$/1M in/out", width)
    return Span(titles.replace(" " * 9, "  context", 1) if width >= 60 else titles, "muted")


def _level_range(model: Model) -> str:
    ends = (*model.levels[:1], *model.levels[-1:])
    return "–".join(dict.fromkeys(ends)).replace("minimal–", "min–").replace("medium–", "med–") or "none"


def _shortened(text: str, width: int) -> str:
    """Ids of one model differ at their ends: the provider, the date."""
    if len(text) <= width:
        return text
    return text[: width // 2] + "…" + text[len(text) - (width - width // 2 - 1) :]


@lru_cache(maxsize=256)  # a move in the list changes two rows
def model_row(model: Model, width: int, highlighted: bool, mark: str = " ", ids: str = "", tag: str = "") -> Line:
    """The id tells apart rows that share a name. `ids` takes its place, and so does `tag` where both do not fit."""
    context = format_tokens(model.context) if model.context else ""
    figures = _figures(_level_range(model), context, str(model.price or ""), width)
    room = width - _MARK_WIDTH - len(_figures("", "", "", width))
    name, column, ids = model.full_name, min(max(room * 9 // 20, 19), 36, room), ids or one_line(model.id, 300)
    if model.provider and (cell_len(name) >= column or len(ids) > room - column):  # it matters more than the id's end
        column = min(max(column, cell_len(name) + 1), room - _LEAST_DETAIL - 2)
        ids = one_line(model.provider, 40) + (f"/…{ids[-8:]}" if ids[-8:].isdecimal() else "")  # a dated twin
        name = clip(name, column - 1)
    elif cell_len(name) >= column:  # a long name takes the id's column too, and the line below the slider has the id
        column, ids = room - (len(tag) + 1 if tag and cell_len(name + tag) + 2 < room else 0), ""
    stands_out = tag.startswith(("★", AT_LIMIT))
    tag = tag if stands_out or len(ids + tag) + 2 <= room - column else ""
    for_ids = room - column - (cell_len(tag) + 2 if tag[1:] else len(tag))
    ids = _shortened(ids, for_ids) if for_ids >= min(len(ids), _LEAST_DETAIL) else ""
    role, left = "text" if highlighted else "muted", room - column - cell_len(ids)
    return [
        Span("❯ " if highlighted else "  ", "accent"),
        Span(mark + " ", "good"),
        Span(pad(name, column), "accent" if highlighted else "text"),
        Span(ids, role),
        Span(
            pad((f"{tag} " if len(tag) < left else tag).rjust(left) if len(tag) <= left else "", left),
            "warning" if stands_out else "muted",
        ),
        Span(figures, role),
    ]
