"""Claude Code's word on a subscription's limits: when it is asked, and during a turn."""

import asyncio
import time
from pathlib import Path

from ...catalog.errors import TwodialsError
from ...catalog.json_text import value_at
from ...catalog.limits import FIVE_HOURS, WEEK, Limit, PlanLimits
from ..records import seconds_of
from ..wire import WireModel
from . import files
from .files import TITLE
from .probe import probing

_WINDOWS = {"five_hour": FIVE_HOURS, "seven_day": WEEK}
_MODEL_WINDOWS = {"seven_day_opus": "Opus", "seven_day_sonnet": "Sonnet", "seven_day_overage_included": "Fable"}
_KEY_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")


class _Window(WireModel):
    utilization: float | None = None
    percent: float | None = None
    resets_at: float | str | None = None
    kind: str = ""
    scope: object = None

    def as_limit(self, minutes: int, model: str | None, seen_at: float, full: float = 100) -> list[Limit]:
        used = self.percent if self.utilization is None else self.utilization
        resets_at = seconds_of(self.resets_at) if isinstance(self.resets_at, str) else self.resets_at
        return [] if used is None else [Limit(minutes, model, round(used * 100 / full, 2), resets_at or None, seen_at)]


class _RateLimits(WireModel):
    five_hour: _Window | None = None
    seven_day: _Window | None = None
    seven_day_opus: _Window | None = None
    seven_day_sonnet: _Window | None = None
    limits: list[_Window] | None = None
    extra_usage: object = None


class _UsageReply(WireModel):
    rate_limits_available: bool = False
    rate_limits: _RateLimits | None = None


class _TurnLimits(WireModel):
    status: str = ""
    rate_limit_type: str = ""
    resets_at: float | None = None
    is_using_overage: bool = False
    unified_windows: dict[str, _Window] = {}


def _project_has_a_key(folder: Path) -> bool:
    """A key beats the login, and the probe is never given one of the project's."""
    return any(
        settings.get("apiKeyHelper") or any(value_at(settings, ("env", name)) for name in _KEY_VARIABLES)
        for settings in map(files.read_settings, files.folder_files(folder))
    )


async def ask_limits(folder: Path) -> PlanLimits:
    if _project_has_a_key(folder):
        return PlanLimits()
    async with probing(folder) as probe:
        reply = _UsageReply.read(await probe.request("get_usage", skip_behaviors=True), TITLE)
    if not reply.rate_limits_available:
        return PlanLimits()
    if not (rates := reply.rate_limits):
        raise TwodialsError(
            f"{TITLE} could not get its limits. It may be offline, or have CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC set"
        )
    # When its server fails, it repeats an earlier answer. Only its state file has that answer's age.
    fetched = value_at((await asyncio.to_thread(files.read_state)).cached_usage_utilization, ("fetchedAtMs",))
    seen_at, limits = fetched / 1000 if isinstance(fetched, int | float) else time.time(), list[Limit]()
    for name in (*_WINDOWS, *_MODEL_WINDOWS):
        if window := getattr(rates, name, None):
            limits += window.as_limit(_WINDOWS.get(name, WEEK), _MODEL_WINDOWS.get(name), seen_at)
    for window in rates.limits or ():
        if window.kind == "weekly_scoped" and (model := value_at(window.scope, ("model", "display_name"))):
            limits += window.as_limit(WEEK, str(model), seen_at)
    is_enabled = value_at(rates.extra_usage, ("is_enabled",))
    return PlanLimits(tuple(limits), is_enabled if isinstance(is_enabled, bool) else None)


def limits_in(info: object) -> PlanLimits:
    """Reads a `rate_limit_event`. It gives shares from 0 to 1, and a model's own limit only once that is reached."""
    event, now = _TurnLimits.read(info, TITLE), time.time()
    limits = {
        name: window.as_limit(_WINDOWS[name], None, now, full=1)
        for name, window in event.unified_windows.items()
        if name in _WINDOWS
    }
    name, is_reached = event.rate_limit_type, event.status == "rejected"
    if is_reached and (name in _WINDOWS or name in _MODEL_WINDOWS):
        limits[name] = [Limit(_WINDOWS.get(name, WEEK), _MODEL_WINDOWS.get(name), 100, event.resets_at, now)]
    found = tuple(limit for each in limits.values() for limit in each)
    return PlanLimits(found, event.is_using_overage if is_reached else None)
