"""Plan limits, with both real harnesses logged in as subscribers."""

import asyncio
import json
import re
import time

import pytest

from tests.support.screen import forget_prices
from tests.support.subscription import PlanServer
from twodials.catalog.choice import ChoiceRequest
from twodials.catalog.limits import OLD_SECONDS

pytestmark = pytest.mark.real
BOTH = pytest.mark.parametrize(("harness", "model"), [("claude", "sonnet"), ("codex", "gpt-6-sol")])


@pytest.fixture
def plan(machine):
    with PlanServer() as plan:
        plan.sign_in(machine)
        yield plan


@pytest.mark.untrusted
def test_the_command_gives_every_limit_without_a_model_request_or_the_folders_code(machine, plan):
    hook = {"hooks": [{"type": "command", "command": f"touch {machine.root}/ran"}]}
    machine.write(".claude/settings.json", {"hooks": {"SessionStart": [hook]}})
    report = machine.json("limits")
    keys = ("harness", "window", "model", "used_percent", "resets_at")
    soon, later = plan.resets.values()
    assert [tuple(limit[key] for key in keys) for limit in report["limits"]] == [
        ("claude", "five_hour", None, 42, soon),
        ("claude", "weekly", None, 17, later),
        ("claude", "weekly", "Opus", 30, later),
        ("codex", "five_hour", None, 8, soon),
        ("codex", "weekly", None, 31, later),
        ("codex", "weekly", "GPT-5.5", 12, later),
    ]
    assert not (report["problems"] or plan.requests or (machine.root / "ran").exists())
    assert not machine.files_holding("oat01", machine.ours)


def test_an_answer_that_claude_code_repeats_from_its_own_cache_is_marked_old(machine, plan):
    machine.json("limits")
    state = json.loads(machine.path("~/.claude.json").read_text())
    state["cachedUsageUtilization"]["fetchedAtMs"] -= (OLD_SECONDS + 60) * 1000
    machine.write("~/.claude.json", state)
    plan.routes["/api/oauth/usage"] = lambda handler, _: handler.reply(500, {})
    for cached in machine.ours.glob("cache/limits-*"):
        cached.unlink()
    assert {(each["harness"], each["old"]) for each in machine.json("limits")["limits"]} == {
        ("claude", True),
        ("codex", False),
    }


def test_a_key_of_the_projects_or_another_provider_means_no_limits(machine, plan):
    assert machine.json("limits")["limits"]
    machine.write(".claude/settings.local.json", {"apiKeyHelper": "printenv KEY"})
    machine.codex_config('model_provider = "own"', f'[model_providers.own]\nname = "own"\nbase_url = "{plan.url}"\n')
    assert machine.json("limits") == {"limits": [], "problems": []}


async def test_users_with_an_api_key_see_none_of_it(machine, wire, app):
    assert machine.json("limits") == {"limits": [], "problems": []}
    async with app() as screen:
        await screen.say("Hello")
        await screen.press("ctrl+l")
        await screen.sees("Claude Code")
        assert "limit" not in screen.words and "used" not in screen.words


@BOTH
async def test_each_turn_updates_the_figure_and_a_near_limit_warns(plan, app, harness, model):
    async with app(ChoiceRequest(model)) as screen:
        await screen.sees("5-hour limit 42% used" if harness == "claude" else "weekly limit 31% used")
        await screen.press("ctrl+l")
        await screen.sees("5h 42% resets", "week 17%, Opus 30% resets")
        await screen.press("escape")
        plan.used[harness]["5h"], asked = 91, plan.times_asked
        await screen.say("Hello")
        await screen.sees("5-hour limit 91% used", "5-hour limit is 91% used, and resets")
        assert plan.times_asked == asked


@BOTH
async def test_a_refused_message_is_kept_and_goes_once_to_the_harness_that_the_user_chooses(plan, app, harness, model):
    async with app(ChoiceRequest(model)) as screen:
        await screen.say("First")
        plan.used[harness]["5h"] = 100
        await screen.press(["Second"], "enter")
        await screen.sees(
            "5-hour limit is reached. It resets at", time.strftime("%H:%M", time.localtime(plan.resets["5h"]))
        )
        await screen.sees("1 Stay on", "% used · $", "Another model…")
        assert screen.words.count("per 1M") <= 2
        assert len(screen.receipts) == 1  # a refused request costs nothing
        assert (screen.workspace.chat.draft, screen.workspace.chat.choice.model) == ("Second", model)
        await screen.press("2")
        await screen.sees("Carry it over")
        await screen.press("enter")
        await screen.until(lambda: screen.workspace.dials.harness != harness)
        assert len(plan.sent("Second")) == 1
        await screen.say("")
        last = plan.sent("Second")[-1]
        assert last.is_anthropic == (harness == "codex") and last.mentions("First")
        assert json.dumps(last.items).count("Second") == 1


async def test_a_models_own_limit_offers_the_other_models_of_its_harness(plan, app):
    async with app(ChoiceRequest("opus")) as screen:
        plan.used["claude"]["Opus"] = 100
        await screen.press(["Hello"], "enter")
        await screen.sees("Opus weekly limit is reached", "Claude Sonnet")
        assert not re.search(r"\d Claude Opus \d", screen.words)
        await screen.press(screen.words.partition(" Claude Sonnet")[0][-1])
        await screen.shows("Sonnet")
        await screen.say("")
        assert "sonnet" in plan.requests[-1].model and json.dumps(plan.requests[-1].items).count("Hello") == 1
        await screen.press("alt+comma", "ctrl+l")
        await screen.until(lambda: re.search(r"Claude Opus \S+ opus +at limit", screen.words))
        assert "claude" not in screen.workspace.context.settings.defaults


async def test_the_start_of_paid_overage_is_a_warning(machine, plan, app):
    async with app(ChoiceRequest("sonnet")) as screen:
        plan.used["claude"]["5h"], plan.overage = 100, True
        await screen.say("Hello")
        await screen.sees("past its 5-hour limit: messages are paid overage until")
        await screen.until(
            lambda: any("true" in path.read_text() for path in machine.ours.glob("cache/limits-claude*"))
        )
    assert machine.json("limits")["limits"][0]["overage"]


async def test_a_hit_asks_the_other_harness_afresh_and_the_picker_takes_what_a_command_has_seen(machine, plan, app):
    async with app(ChoiceRequest("sonnet")) as screen:
        await screen.until(lambda: screen.workspace.context.limits.plan("codex").limits)
        plan.used["codex"]["5h"] = 55
        await asyncio.to_thread(machine.json, "limits")
        await screen.press("ctrl+l")
        await screen.sees("5h 55%")
        plan.used["codex"]["5h"] = plan.used["claude"]["5h"] = 100
        await screen.press("escape", ["Hello"], "enter")
        await screen.sees("No other model has room", "limit is reached")


def test_a_limit_that_the_plan_no_longer_has_goes(machine, plan):
    assert "GPT-5.5" in [limit["model"] for limit in machine.json("limits")["limits"]]
    del plan.used["codex"]["GPT-5.5"]
    assert [limit["model"] for limit in machine.json("limits")["limits"] if limit["harness"] == "codex"] == [None, None]


async def test_the_usage_command_shows_every_limit(plan, app):
    async with app(size=(120, 30)) as screen:
        await screen.press(["/usage"], "enter")
        await screen.sees("Findings", "Claude Code used: 5-hour 42%", "Opus weekly 30%", "Codex used: 5-hour 8%")


async def test_a_cheap_model_at_its_limit_is_offered_one_near_its_price(plan, app):
    async with app(ChoiceRequest("haiku")) as screen:
        forget_prices(screen.workspace.context.lists)
        plan.used["claude"]["5h"] = 100
        await screen.press(["Hello"], "enter")
        await screen.sees("1 Stay on", "-Luna")
