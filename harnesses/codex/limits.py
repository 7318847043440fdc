"""Codex's word on a subscription's limits: when it is asked, and during a turn."""

import time

from ...catalog.limits import Limit, PlanLimits
from ..contract import Workdir
from ..process.stdio import RefusedError
from ..wire import WireModel
from .launch import TITLE, program
from .provider_levels import custom_provider
from .server import serving

_EVERY_MODEL = "codex"  # the id of the limits that cover every model


class _Window(WireModel):
    used_percent: float
    window_duration_mins: int | None = None
    resets_at: float | None = None


class _Credits(WireModel):
    has_credits: bool = False


class _Bucket(WireModel):
    limit_id: str | None = None
    limit_name: str | None = None
    normal_model_slug: str | None = None
    primary: _Window | None = None
    secondary: _Window | None = None
    credits: _Credits | None = None

    def limits(self) -> list[Limit]:
        model = None if self.limit_id in (None, _EVERY_MODEL) else self.limit_name or self.normal_model_slug
        if model is None and self.limit_id not in (None, _EVERY_MODEL):
            return []  # a turn's report may name no model. The next full one does
        windows = filter(None, (self.primary, self.secondary))
        return [
            Limit(each.window_duration_mins, model, each.used_percent, each.resets_at, time.time()) for each in windows
        ]


class _Report(WireModel):
    rate_limits: _Bucket
    rate_limits_by_limit_id: dict[str, _Bucket] | None = None


def limits_in(message: object) -> PlanLimits:
    """Reads the reply to `account/rateLimits/read`, or an update. Past a limit, Codex spends any credits."""
    report = _Report.read(message, TITLE)
    buckets = {report.rate_limits.limit_id or _EVERY_MODEL: report.rate_limits} | (report.rate_limits_by_limit_id or {})
    credits = report.rate_limits.credits
    return PlanLimits(
        tuple(each for bucket in buckets.values() for each in bucket.limits()), credits and credits.has_credits
    )


async def ask_limits(workdir: Workdir) -> PlanLimits:
    async with serving(program(workdir), workdir.folder) as server:
        if custom_provider((await server.config(workdir.folder)).config.model_provider):
            return PlanLimits()  # the login's plan does not pay for its requests
        try:
            return limits_in(await server.request("account/rateLimits/read", excludeResetCreditDetails=True))
        except RefusedError as refusal:
            if "authentication required" in str(refusal):  # an API key, or no login
                return PlanLimits()
            raise
