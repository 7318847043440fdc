"""The effort slider's track, and the figures and notes below it."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ...catalog.level_stats import LevelStats
from ...catalog.levels import LEVELS, MEANINGS, NO_LEVELS, ONE_LEVEL, Level, label
from ...catalog.models import FAST, Model
from ...catalog.preview import Note
from ...catalog.text import format_duration, format_tokens, plural
from .frames import KeyPress
from .spans import Line, Role, Span, clip, width_of, wrap

TITLE = "Reasoning effort"
SLIDER_ROWS = 3
FAST_KEY = "ctrl+f"
_BARS = "▁▂▃▄▅▆█"


class SliderStop(NamedTuple):
    level: Level | None


def gauge(level: str | None) -> str:
    return _BARS[: LEVELS.index(level) + 1] if level in LEVELS else ""


def stops_of(model: Model) -> list[Level | None]:
    return [None, *model.levels] if len(model.levels) > 1 else []


def _meaning(model: Model, effort: Level | None) -> str:
    level = model.level_in_force(effort)
    meaning = MEANINGS[level] if level in LEVELS else ""
    return meaning if effort else ": ".join(filter(None, [model.effort_label(None), meaning]))


def _labels(model: Model, effort: Level | None, width: int) -> tuple[Line, dict[Level | None, int]]:
    """Returns the stops' names as one line, and the middle of each."""
    stops = stops_of(model)
    spare = width - sum(len(label(stop)) for stop in stops)
    side = " " if spare >= 2 * len(stops) else ""
    gap = " " * max(min((spare - 2 * len(side) * len(stops)) // (len(stops) - 1), 7), 1 - len(side))
    line: Line = []
    middles: dict[Level | None, int] = {}
    for stop in stops:
        name = f"{side}{label(stop)}{side}"
        line += [Span(gap if line else "", "text", SliderStop(stop))]
        middles[stop] = width_of(line) + len(name) // 2
        line += [Span(name, "chosen" if stop == effort else "text", SliderStop(stop))]
    return line, middles


def _stop_mark(is_chosen: bool, is_passed: bool) -> str:
    return "◉" if is_chosen else "━" if is_passed else "○"


def _track(model: Model, effort: Level | None, middles: Mapping[Level | None, int]) -> Line:
    """It is filled up to the level in force. Default is not a point on the scale, so no line leads to it."""
    level = model.level_in_force(effort)
    filled = model.levels[: model.levels.index(level) + 1] if level in model.levels else ()
    line: Line = []
    for at, (stop, middle) in enumerate(middles.items()):
        role: Role = "accent" if stop in filled or stop == effort else "faint"
        link = " " if at < 2 else "━" if stop in filled else "─"
        length, before = middle - width_of(line), SliderStop(list(middles)[max(at - 1, 0)])
        line += [Span(link * (length // 2), role, before), Span(link * (length - length // 2), role, SliderStop(stop))]
        line += [Span(_stop_mark(stop == effort, stop in filled), role, SliderStop(stop))]
    return line


def slider_lines(model: Model, effort: Level | None, width: int) -> list[Line]:
    """Always `SLIDER_ROWS` lines, so that nothing jumps as the model changes."""
    if not model.levels:
        return [[Span(NO_LEVELS, "muted")], [], []]
    if len(model.levels) == 1:
        level = model.levels[0]
        return [[Span(ONE_LEVEL)], [Span(f"{label(level)}: {MEANINGS[level]}", "muted")], []]
    labels, middles = _labels(model, effort, width)
    meaning = _meaning(model, effort)
    start = max(min(middles.get(effort, 0) - len(meaning) // 2, width - len(meaning)), 0)
    return [_track(model, effort, middles), labels, [Span(" " * start + meaning, "muted")]]


def figure_lines(model: Model, figures: Mapping[str, LevelStats], width: int) -> list[Line]:
    """The user's own medians, under each level. The column of Default holds the labels."""
    if not figures or not stops_of(model):
        return []
    middles = _labels(model, None, width)[1]
    rows: dict[str, Callable[[LevelStats], str]] = {
        "time": lambda own: format_duration(own.seconds).replace(" ", ""),
        "thinking": lambda own: "" if own.thinking_tokens is None else format_tokens(own.thinking_tokens),
        "turns": lambda own: str(own.turns),
    }
    lines: list[Line] = []
    for name, cell in rows.items():
        text = name
        for level in model.levels:
            if level in figures:
                figure = cell(figures[level])
                text = (text + " ").ljust(middles[level] - len(figure) // 2) + figure
        lines.append([Span(text, "muted")])
    return [[Span("Your own medians on this model", "muted")], *lines]


def fast_switch(model: Model, fast: bool | None) -> Line:
    """For the edge of a panel. A model without Fast has no switch."""
    if not model.fast_factors:
        return []
    on, key = model.fast_in_force(fast), KeyPress(FAST_KEY)
    return [Span(" ^f ", "accent", key), Span(f"{FAST}: {'on' if on else 'off'} ", "warning" if on else "muted", key)]


def note_lines(notes: Sequence[Note], width: int, rows: int | None = None) -> list[Line]:
    """Wraps the notes. To fit `rows`, it shortens and then drops plain notes before it shortens any warning."""
    wrapped = [(note, wrap(note.text, width)) for note in notes]
    excess = 0 if rows is None else sum(len(lines) for _, lines in wrapped) - rows
    for warning, least in ((False, 1), (False, 0), (True, 1)):
        for note, lines in reversed(wrapped):
            if note.warning == warning and (cut := min(excess, len(lines) - least)) > 0:
                del lines[-cut:]
                excess -= cut
                if lines:
                    lines[-1] = clip(lines[-1] + " " * width, width - 1).removesuffix("…").rstrip() + "…"
    drawn: list[Line] = [
        [Span(line, "warning" if note.warning else "muted")] for note, lines in wrapped for line in lines
    ]
    if excess > 0 and rows:
        drawn[rows - 1 :] = [[Span(f"{excess + 1} more warnings. Make the window taller to read them", "warning")]]
    elif drawn and (dropped := sum(not lines for _, lines in wrapped)):
        marker = [Span(f" (+{plural(dropped, 'note')})", "muted")]
        drawn[-1] += marker if width_of([*drawn[-1], *marker]) <= width else []
    return drawn[:rows]
