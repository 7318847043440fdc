"""What each level of a model has taken this user, in time and in thinking."""

from collections.abc import Iterable

from msgspec import Struct

ENOUGH_TURNS = 3


class LevelStats(Struct, frozen=True):
    """The median time and thinking tokens of the turns at one level."""

    seconds: float
    thinking_tokens: int | None
    turns: int


def stats_by_level(turns: Iterable[tuple[str | None, float, int | None]]) -> dict[str, LevelStats]:
    """Is given each turn's level, seconds and thinking tokens. A level with too few turns is left out."""
    from statistics import median

    by_level: dict[str, list[tuple[float, int | None]]] = {}
    for level, seconds, thinking in turns:
        if level:
            by_level.setdefault(level, []).append((seconds, thinking))
    stats: dict[str, LevelStats] = {}
    for level, figures in by_level.items():
        counts = [thinking for _, thinking in figures if thinking is not None]
        if len(figures) >= ENOUGH_TURNS:
            seconds = median(seconds for seconds, _ in figures)
            stats[level] = LevelStats(seconds, round(median(counts)) if counts else None, len(figures))
    return stats
