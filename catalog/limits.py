"""A subscription's limits: how much of each is used, which of them hold a model back, and how to say so."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from .models import Model
from .names import bare_id, display_name
from .preview import Note
from .text import format_age, one_line

FIVE_HOURS, WEEK = 300, 10080  # in minutes
NEAR_PERCENT = 80
OLD_SECONDS = 900


class Limit(Struct, frozen=True):
    minutes: int | None  # the length of its window
    model: str | None  # the harness's name for the models that it covers, unless it covers all
    used_percent: float
    resets_at: float | None
    seen_at: float  # when the harness had this figure from its server

    @property
    def window(self) -> str:
        """Its name in JSON."""
        return {FIVE_HOURS: "five_hour", WEEK: "weekly", None: "unknown"}.get(self.minutes) or f"{self.minutes}_minutes"

    @property
    def is_reached(self) -> bool:
        return self.used_percent >= 100

    @property
    def is_near(self) -> bool:
        return self.used_percent >= NEAR_PERCENT

    def has_reset(self, now: float) -> bool:
        """Then the figure says nothing of the new window."""
        return self.resets_at is not None and self.resets_at <= now

    def is_old(self, now: float) -> bool:
        return now - self.seen_at >= OLD_SECONDS

    def covers(self, model: Model) -> bool:
        """Its name is a family's, such as Opus, or one model's name or id."""
        names = (bare_id(model.sent_id), display_name(model.sent_id))
        return not self.model or any(_words(self.model) in _words(name) for name in names)


def _words(name: str) -> str:
    return " ".join(["", *re.findall(r"[a-z]+|\d+", name.lower()), ""])


class PlanLimits(Struct, frozen=True):
    """What is known of one harness's plan. With an API key there are no limits."""

    limits: tuple[Limit, ...] = ()
    pays_overage: bool | None = None  # work goes on past a limit, and is charged. None if a report does not say

    def updated(self, report: PlanLimits, now: float) -> PlanLimits:
        """A report may have only some limits, and may be older than what a turn has told."""
        known = {(limit.minutes, limit.model): limit for limit in self.limits if not limit.has_reset(now)}
        for limit in report.limits:
            before = known.get(key := (limit.minutes, limit.model))
            known[key] = before if before and before.seen_at > limit.seen_at else limit
        limits = sorted(known.values(), key=lambda limit: (limit.model or "", limit.minutes or 0))
        return PlanLimits(tuple(limits), self.pays_overage if report.pays_overage is None else report.pays_overage)

    def without_obsolete(self, whole: PlanLimits) -> PlanLimits:
        """Drops the figures that are older than this report of all limits, except those of a reached limit."""
        since = min((limit.seen_at for limit in whole.limits), default=0)
        return replace(self, limits=tuple(each for each in self.limits if each.seen_at >= since or each.is_reached))

    def after_answer(self, model: Model) -> PlanLimits:
        """A model that has answered, and not on overage, is held back by nothing."""
        stale = () if self.pays_overage else [each for each in self.limits if each.model and each.is_reached]
        return replace(self, limits=tuple(each for each in self.limits if not (each in stale and each.covers(model))))

    def tightest(self, model: Model, now: float) -> Limit | None:
        """Of several that are reached, the one that resets last."""
        covering = (limit for limit in self.limits if limit.covers(model) and not limit.has_reset(now))
        return max(covering, key=lambda limit: (min(limit.used_percent, 100), limit.resets_at or 0), default=None)

    def has_room(self, model: Model, now: float) -> bool:
        return not ((limit := self.tightest(model, now)) and limit.is_reached)

    def is_near(self, model: Model, now: float) -> bool:
        return bool((limit := self.tightest(model, now)) and limit.is_near)

    def next_change(self, now: float) -> float | None:
        """Returns when a figure will next turn old or reset, for which the screen must be redrawn."""
        times = (at for limit in self.limits for at in (limit.seen_at + OLD_SECONDS, limit.resets_at or 0))
        return min((at for at in times if at > now), default=None)


def window_name(limit: Limit) -> str:
    minutes = limit.minutes or 0
    length = next((f"{minutes // size}-{unit}" for unit, size in _UNITS if minutes and not minutes % size), "usage")
    return "weekly" if minutes == WEEK else length


_UNITS = (("day", 1440), ("hour", 60), ("minute", 1))


def limit_name(limit: Limit) -> str:
    return f"{one_line(limit.model, 30)} {window_name(limit)}" if limit.model else window_name(limit)


def percent_text(limit: Limit) -> str:
    """Rounded down, so that 100% means that nothing is left."""
    return f"{int(limit.used_percent)}%"


def reset_time(limit: Limit, now: float, short: bool = False) -> str:
    if limit.resets_at is None:
        return ""
    at, days = datetime.fromtimestamp(limit.resets_at), (limit.resets_at - now) / 86400
    if at.date() == datetime.fromtimestamp(now).date() or 0 < days < 0.5:
        return f"{at:%H:%M}"
    day = f"{at:%a}" if 0 < days < 6 else f"{at.day} {at:%b}"
    return day if short else f"{day} {at:%H:%M}"


def reset_text(limit: Limit, now: float) -> str:
    """Such as `17:40, in 2h 05m`."""
    if limit.resets_at is None:
        return ""
    hours, minutes = divmod(max(int(limit.resets_at - now + 59) // 60, 0), 60)
    wait = f"{hours // 24}d {hours % 24}h" if hours >= 24 else f"{hours}h {minutes:02}m" if hours else f"{minutes}m"
    return f"{reset_time(limit, now)}, in {wait}"


def age_mark(limits: Iterable[Limit], now: float) -> str:
    old = [limit.seen_at for limit in limits if limit.is_old(now)]
    return f" (as of {format_age(now - min(old))})" if old else ""


def figure_text(limit: Limit, now: float) -> str:
    return f"{limit_name(limit)} limit {percent_text(limit)} used{age_mark([limit], now)}"


def reached_text(title: str, limit: Limit | None, now: float) -> str:
    if not limit:
        return f"{title}'s usage limit is reached"
    when = f". It resets {'at' if reset_time(limit, now)[2] == ':' else 'on'} " if limit.resets_at else ""
    return f"{title}'s {limit_name(limit)} limit is reached{when}{reset_text(limit, now)}"


def overage_text(title: str, limit: Limit, now: float) -> str:
    until = f" until {reset_time(limit, now)}" if limit.resets_at else ""
    which = "messages to that model" if limit.model else "messages"
    return f"{title} is past its {limit_name(limit)} limit: {which} are paid overage{until}"


def limit_notes(title: str, plan: PlanLimits, model: Model, now: float) -> list[Note]:
    """Returns a warning if the model is near a limit, at one, or past one at extra cost."""
    if not ((limit := plan.tightest(model, now)) and limit.is_near):
        return []
    if not limit.is_reached:
        resets = f", and resets {reset_time(limit, now)}" if limit.resets_at else ""
        text = f"{title}'s {limit_name(limit)} limit is {percent_text(limit)} used{resets}"
    elif plan.pays_overage:
        text = overage_text(title, limit, now)
    else:
        text = reached_text(title, limit, now)
    return [Note(text + age_mark([limit], now), True)]


def summaries(plan: PlanLimits, now: float) -> list[str]:
    """Returns ways to give all limits in one line, the fullest first."""
    limits = [limit for limit in plan.limits if not limit.has_reset(now)]
    if not limits:
        return []
    tightest, mark = max(limits, key=lambda limit: limit.used_percent), age_mark(limits, now)
    full, short, least = _summary(limits, now, False), _summary(limits, now, True), _summary([tightest], now, True)
    least += " · …" if len(limits) > 1 else ""
    bare = _summary([replace(limit, resets_at=None) for limit in limits], now, True)
    return [
        line + mark for line in (f"used: {full}", f"used: {short}", short, f"used: {bare}", f"used: {least}", least)
    ]


def _summary(limits: Sequence[Limit], now: float, short: bool) -> str:
    def figure(limit: Limit) -> str:
        name = limit_name(limit)
        if short:
            name = one_line(limit.model, 20) if limit.model else name.replace("-hour", "h").replace("weekly", "week")
        return f"{name} {percent_text(limit)}"

    return " · ".join(
        ", ".join(map(figure, together)) + (f" resets {when}" if when else "")
        for when, together in groupby(limits, lambda limit: reset_time(limit, now, short))
    )
