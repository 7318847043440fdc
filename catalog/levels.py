"""The seven-step effort scale. Throughout, an effort of None is Default."""

from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from .errors import UsageError
from .text import one_line

Level = Literal["minimal", "low", "medium", "high", "xhigh", "max", "ultra"]
LEVELS: tuple[Level, ...] = get_args(Level)

MEANINGS: dict[Level, str] = {
    "minimal": "Answers almost at once, with barely any reasoning",
    "low": "Quick answers with light reasoning",
    "medium": "Balances speed and depth",
    "high": "Reasons longer before answering",
    "xhigh": "Deep reasoning for hard problems",
    "max": "The most reasoning the model allows per turn",
    "ultra": "The longest reasoning, for the hardest tasks",
}
NO_LEVELS = "This model has no reasoning effort levels to choose from"
ONE_LEVEL = "This model thinks at a single effort level"

_LABELS: dict[str, str] = {level: level.capitalize() for level in LEVELS} | {"xhigh": "Extra high"}
SPELLINGS: dict[str, Level | None] = {level: level for level in LEVELS}
SPELLINGS |= {"extrahigh": "xhigh", "default": None}


def label(level: str | None) -> str:
    """Returns a level's display name. A level outside the seven, which a harness's config may set, is unchanged."""
    return "Default" if level is None else _LABELS.get(level) or one_line(level, 30)


def parse_effort(text: str) -> Level | None:
    """Parses a level's id or label, ignoring case. Returns None for Default."""
    word = "".join(text.lower().replace("-", " ").replace("_", " ").split())
    if word not in SPELLINGS:
        raise UsageError(f"{text!r} is not an effort. Use one of: default, {', '.join(LEVELS)}")
    return SPELLINGS[word]


def known_levels(reported: Iterable[object]) -> tuple[Level, ...]:
    """Returns the reported levels that are among the seven, lowest first."""
    reported = list(reported)
    return tuple(level for level in LEVELS if level in reported)


def as_level(reported: object) -> Level | None:
    return next(iter(known_levels([reported])), None)


def nearest(level: Level, allowed: Sequence[Level]) -> Level | None:
    """Returns the allowed level closest on the scale. A tie goes to the lower one."""
    index = LEVELS.index(level)
    return min(allowed, key=lambda other: (abs(LEVELS.index(other) - index), LEVELS.index(other)), default=None)


def step_level(level: str | None, allowed: Sequence[Level], up: bool) -> Level | None:
    """Returns the next allowed level up or down, or None at the end. An unknown level steps to the lowest."""
    if level not in LEVELS:
        return allowed[0] if allowed else None
    index = LEVELS.index(level)
    beyond = LEVELS[index + 1 :] if up else LEVELS[:index][::-1]
    return next((other for other in beyond if other in allowed), None)
