"""twodials limits"""

import time
from argparse import Namespace

from ....catalog.limits import Limit, age_mark, limit_name, overage_text, percent_text, reset_text
from ....catalog.text import share_bar
from ...services.background import run_async
from ..output import print_json, print_notice, print_table
from .common import open_context

_BAR_WIDTH = 20


def run(args: Namespace) -> int:
    context = open_context(args)
    limits = context.limits
    run_async(limits.ask_all(force=True))
    now, plans = time.time(), {harness: limits.plan(harness.name) for harness in limits.harnesses}
    rows = [(harness, limit) for harness, plan in plans.items() for limit in plan.limits if not limit.has_reset(now)]
    problems = list(limits.problems.values())
    if args.json:
        found = [_as_json(harness.name, limit, bool(plans[harness].pays_overage), now) for harness, limit in rows]
        print_json({"limits": found, "problems": problems})
    elif rows:
        cells = [_as_row(harness.name, limit, now) for harness, limit in rows]
        print_table([("harness", "limit", "used", "", "resets"), *cells])
        for harness, limit in rows:
            if limit.is_reached and plans[harness].pays_overage:
                print_notice(overage_text(harness.title, limit, now))
    elif not problems:
        print_notice("No harness is logged in with a subscription, so there are no limits to show")
    for problem in problems:
        print_notice(problem)
    return 1 if problems and not rows else 0


def _as_row(harness: str, limit: Limit, now: float) -> tuple[str, ...]:
    bar = share_bar(limit.used_percent / 100, _BAR_WIDTH).ljust(_BAR_WIDTH, "·")
    return harness, limit_name(limit), percent_text(limit), bar, reset_text(limit, now) + age_mark([limit], now)


def _as_json(harness: str, limit: Limit, pays_overage: bool, now: float) -> dict[str, object]:
    return {
        "harness": harness,
        "window": limit.window,
        "model": limit.model,
        "used_percent": limit.used_percent,
        "resets_at": limit.resets_at and int(limit.resets_at),
        "window_minutes": limit.minutes,
        "seen_at": int(limit.seen_at),
        "old": limit.is_old(now),
        "overage": limit.is_reached and pays_overage,
    }
