"""The demo's week of scripted requests, and its plan limits."""

import time
from collections.abc import Iterator
from pathlib import Path
from random import Random

from msgspec.structs import replace

from ...catalog.limits import FIVE_HOURS, WEEK, Limit, PlanLimits
from ...catalog.models import Tokens
from ...catalog.request_log import ChatLog, LoggedRequest
from ...catalog.requests import ModelRequest
from ..record_search import UsageSource
from ..usage_records import SharedNotes, UsageReader

_DAY = 86400
_DEPTH = {"low": 1, "medium": 2, "high": 4, "xhigh": 7, "max": 12}
# By conversation: its harness, its folder (none for the current one), and each day's age, model and level.
_WORK: dict[str, tuple[str, str, list[tuple[int, str, str]]]] = {
    "demo-checkout": (
        "claude",
        "",
        [
            *((6, "claude-opus-5-5", "medium"), (5, "claude-opus-5-5", "low"), (4, "claude-opus-5-5", "high")),
            *((2, "claude-opus-5-5", "xhigh"), (0, "claude-opus-5-5", "medium"), (0, "claude-opus-5-5", "high")),
        ],
    ),
    "demo-migration": ("claude", "~/billing", [(3, "claude-sonnet-4-6", "low"), (1, "claude-fable-5-2", "high")]),
    "demo-flaky-test": ("codex", "", [(4, "gpt-6-sol", "medium"), (1, "gpt-6-sol", "xhigh")]),
    "demo-release": ("codex", "~/docs-site", [(3, "gpt-5.5", "medium")]),
}
_LIMITS = {
    "claude": [(FIVE_HOURS, None, 42), (WEEK, None, 17), (WEEK, "Fable", 86)],
    "codex": [(FIVE_HOURS, None, 8), (WEEK, None, 31)],
}


def scripted_sources(harness: str) -> list[UsageSource]:
    return [UsageSource(chat, {}, "scripted") for chat, (owner, _, _) in _WORK.items() if owner == harness]


class DemoUsageReader(UsageReader):
    def read(self, source: UsageSource, notes: SharedNotes) -> Iterator[LoggedRequest]:
        _, folder, days = _WORK[source.path]
        self.chat, self.folder = source.path, str(Path(folder).expanduser() if folder else Path.cwd())
        dice, log, now, at = Random(source.path), ChatLog(), time.time(), 0.0
        for age, model, level in days:
            at, size = max(at, now - age * _DAY - 1800), 0
            for turn in range(dice.randint(6, 9)):
                thinking, added = _DEPTH[level] * dice.randint(300, 500), dice.randint(9, 16) * 1000
                log.begin_turn(at)
                at += 4 + thinking / 60
                added += 0 if size else 60_000
                tokens, size = Tokens(40, size, added, thinking + 700, thinking), size + added
                request = ModelRequest(f"{self.chat} {at}", model, level, tokens, at=at)
                request.fast = level == "xhigh" and turn < 2
                logged = log.add(request)
                yield log.end_turn(at) or logged
                if model.startswith("claude-opus") and turn % 3 == 1:
                    plan = ModelRequest(f"plan {at}", "claude-fable-5-2", "high", Tokens(40, 0, 30_000, 4_500, 3_200))
                    yield LoggedRequest(replace(plan, made_by="subagent", name="planner", at=at))


def scripted_limits(harness: str, has_plan: bool) -> PlanLimits:
    now = time.time()
    resets_at = {FIVE_HOURS: now + 9000, WEEK: now + 3.3 * _DAY}
    limits = (Limit(window, model, used, resets_at[window], now) for window, model, used in _LIMITS[harness])
    return PlanLimits(tuple(limits) if has_plan else ())
