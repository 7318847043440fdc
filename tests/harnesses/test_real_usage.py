"""`twodials usage` against what the real harnesses sent."""

import shutil
from collections import Counter, defaultdict

import pytest

from tests.support.history import DELEGATE, History
from tests.support.screen import until
from twodials.catalog.choice import ChoiceRequest


def assert_agrees(report, ledger):
    """Every model has exactly the wire's tokens, and no level has more than it used."""
    counted, sent = defaultdict(Counter), defaultdict(Counter)
    for row in report["rows"]:
        tokens = Counter({name: row[name] for name in ("input", "output", "thinking")})
        counted[row["harness"], row["model"]] += tokens
        if row["effort_known"]:
            assert tokens <= ledger[row["harness"], row["model"], row["effort"]], row
    for (harness, model, _), tokens in ledger.items():
        sent[harness, model] += tokens
    assert counted == sent


def test_a_mixed_history_is_counted_exactly_and_the_same_when_read_as_it_grows(machine, wire):
    history = History(machine, wire, seed=5)
    for step in range(10):
        history.step("claude")
        history.step("codex")
        if step % 3 == 0:
            assert_agrees(machine.json("usage"), history.ledger)
    grown = machine.json("usage")
    assert_agrees(grown, history.ledger)
    shutil.rmtree(machine.ours / "cache")
    assert machine.json("usage")["totals"] == grown["totals"]
    kept = b"".join(path.read_bytes() for path in (machine.ours / "cache").glob("usage-*"))
    assert kept and not any(text in kept for text in (b"checkout retry", b"Hello from", b"basket"))


def test_a_forks_compaction_counts_without_its_parents_requests_or_subagent(machine, wire):
    history = History(machine, wire, seed=1)
    parent = history.say("claude", DELEGATE, "opus", "low")
    history.say("claude", "/compact", "sonnet", resume=parent)
    fork = history.say(
        "claude", "/compact", "opus", resume=history.say("claude", "On", "opus", "low", parent), fork=True
    )
    history.say("claude", "Later", "opus", "high", resume=parent)
    report = machine.json("usage", "--by", "chat")
    assert_agrees(machine.json("usage"), history.ledger)
    assert [(row["model"][:11], row["effort_known"]) for row in report["rows"] if row["chat"] == fork] == [
        ("claude-opus", False)
    ]
    (finding,) = (each for each in report["findings"] if each["kind"] == "subagent")
    assert (finding["name"], finding["effort"], finding["chat_levels"]) == ("reviewer", "max", ["low"])
    assert finding["cost"] > 0 and "twodials agents" in finding["action"]


async def test_the_rest_of_an_interrupted_reply_has_that_replys_level(machine, wire, app):
    async with app(ChoiceRequest("opus", "low")) as screen:
        await screen.say("whole")
        await screen.pick("opus high")
        await screen.press(["SLOW"], "enter")
        await screen.sees("tick tick")
        await screen.press("escape")
        await screen.sees("Interrupted")
        await screen.idle()
    await until(lambda: not machine.processes())
    assert {(row["effort"], row["requests"]) for row in machine.json("usage")["rows"]} == {("low", 1), ("high", 1)}


def test_codex_compacts_for_a_switch_with_the_old_model_also_in_a_fork(machine, wire):
    history = History(machine, wire, seed=2)
    first = history.say("codex", "One", "gpt-6-sol", "low")
    history.say("codex", "Two", "gpt-5.5", resume=first, fork=True)
    report = machine.json("usage")
    assert_agrees(report, history.ledger)
    assert all(row["effort_known"] for row in report["rows"])
    assert [(each["kind"], each["compactions"]) for each in report["findings"]] == [("switching", 1)]


@pytest.mark.parametrize(("harness", "model"), [("claude", "opus"), ("codex", "gpt-5.5")])
async def test_the_slider_has_medians_on_the_first_launch_and_counts_the_last_turn(machine, wire, app, harness, model):
    history = History(machine, wire, seed=3)
    for _ in range(3):
        history.say(harness, "Why?", model, "high")
    async with app() as screen:
        await screen.pick(f"{harness}:{model} high")
        await screen.press("ctrl+t")
        await screen.sees("Your own medians", "turns 3")
        await screen.press("escape")
        await screen.say("And now?")
        await screen.sees(f"chat ${screen.receipts[0].cost:.2f}"[:9], "context", "% full")
        await screen.press("ctrl+t")
        await screen.sees("turns 4")
