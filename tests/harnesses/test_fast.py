"""Fast on the real harnesses: it is on the wire exactly when the composer says so."""

import pytest

from tests.app.tui.test_real_terminal import start
from tests.support.native_tui import send_in_native_tui
from twodials.catalog.choice import ChoiceRequest

MODELS = {"claude": "fable", "codex": "gpt-6-sol"}  # Codex's own interface turns Fast on by itself for this one
both = pytest.mark.parametrize("harness", MODELS)


def configure_fast(machine):
    machine.write("~/.claude/settings.json", {"fastMode": True})
    machine.codex_config('service_tier = "fast"')


@both
async def test_the_command_the_picker_and_a_favourite_each_reach_the_wire_and_the_receipt(app, wire, harness):
    async with app(ChoiceRequest(MODELS[harness], "high"), size=(110, 30)) as ui:
        await ui.say("off")
        assert "Fast" not in ui.composer
        await ui.press(["/fast"], "enter", "ctrl+s")
        await ui.shows("Fast")
        await ui.say("key")
        await ui.press("alt+comma")
        await ui.say("still")
        await ui.press("ctrl+l", "ctrl+f", "enter")
        await ui.say("picker")
        await ui.press("alt+1")
        await ui.say("favourite")
        assert [receipt.fast for receipt in ui.receipts] == [seen.fast for seen in wire.requests]
        assert not any(receipt.shown or receipt.parts for receipt in ui.receipts)
        standard, fast = ui.receipts[:2]
        assert fast.cost == pytest.approx(2 * standard.cost)
    async with app() as ui:
        await ui.shows("Fast")
        await ui.say("after a restart")
    assert [seen.fast for seen in wire.requests] == [False, True, True, False, True, True]


@both
async def test_the_users_own_config_is_shown_and_can_be_turned_off(app, machine, wire, harness):
    configure_fast(machine)
    async with app(ChoiceRequest(MODELS[harness])) as ui:
        await ui.shows("Fast")
        await ui.say("config")
        await ui.press(["/fast"], "enter")
        await ui.say("off")
    assert [seen.fast for seen in wire.requests] == [True, False]


@both
async def test_a_compaction_with_fast_has_it_on_the_receipt(app, wire, harness):
    async with app(ChoiceRequest(MODELS[harness], "high", fast=True)) as ui:
        await ui.say("one")
        await ui.say("/compact")
        assert wire.requests[-1].fast and ui.receipts[-1].fast and not ui.receipts[-1].shown
        assert "uncached" not in str(ui.workspace.dials.preview(ui.workspace.chat.choice))


async def test_a_model_without_fast_says_so_and_it_returns_with_the_next_that_has_it(app, wire):
    async with app(ChoiceRequest("fable", fast=True)) as ui:
        await ui.pick("sonnet")
        await ui.sees("Fast is not available for this model")
        await ui.say("without")
        assert "Fast" not in ui.composer
        await ui.pick("fable")
        await ui.sees("Fast is on: quicker answers at 2× the price")
        await ui.say("with")
    assert [seen.fast for seen in wire.requests] == [False, True]


async def test_it_reaches_a_model_that_the_chat_did_not_start_with(app, wire):
    async with app(ChoiceRequest("sonnet")) as ui:
        await ui.say("first")
        await ui.press("ctrl+l", ["fable"], "ctrl+f", "enter")
        await ui.shows("Fast")
        await ui.say("second")
    assert wire.sent("second")[0].fast and ui.receipts[1].fast


def test_a_saved_fast_that_could_move_the_model_is_not_sure(machine, wire):
    machine.write("~/.claude/settings.json", {"fastMode": True, "model": "opus"})
    assert not machine.json("explain", "claude")["sure"]
    assert "Done" not in machine.twodials("defaults", "set", "claude", "--effort", "high", "--yes").stdout


@both
@pytest.mark.parametrize(
    ("configured", "flags", "fast"),
    [(False, [], False), (False, ["--fast"], True), (True, [], True), (True, ["--no-fast"], False)],
)
def test_run_and_ctrl_o_send_what_is_shown(machine, wire, harness, configured, flags, fast):
    if configured:
        configure_fast(machine)
    prompt = ["-p", "run"] if harness == "claude" else ["exec", "--skip-git-repo-check", "run"]
    assert ("· Fast" in machine.twodials("run", "--model", MODELS[harness], *flags, "--", *prompt).stderr) == fast
    assert machine.json("preview", MODELS[harness], *flags)["fast"] == fast
    with start(machine, "--model", MODELS[harness], *flags) as terminal:
        terminal.wait("Reasoning effort")
        assert ("Fast" in next(line for line in terminal.text.split("\n") if "▾" in line)) == fast
        send_in_native_tui(
            terminal, "there", lambda: any(seen.body.get("tools") or harness == "codex" for seen in wire.sent("there"))
        )
    assert wire.sent("run")[0].fast == fast == any(seen.fast for seen in wire.sent("there"))


def test_a_comparison_never_runs_fast(machine, wire):
    configure_fast(machine)
    result = machine.json(
        "compare", "hi", "--model", "fable", "--model", "gpt-5.5", "--effort", "low", "--trials", "1", "--yes"
    )
    assert len(wire.requests) == 2 and not any(seen.fast for seen in wire.requests)
    assert not any(run["deviation"] for run in result["runs"])


async def test_it_neither_waits_unseen_in_a_new_chat_nor_crosses_to_another_harness(app, wire):
    async with app(ChoiceRequest("fable", fast=True)) as ui:
        await ui.pick("sonnet")
        await ui.press("ctrl+n")
        await ui.pick("fable")
        await ui.say("a new chat")
        await ui.press("ctrl+n", ["/fast"], "enter")
        await ui.shows("Fast")
        await ui.pick("gpt-5.5")
        await ui.say("another harness")
    assert [seen.fast for seen in wire.requests] == [False, False]
