"""What every harness must do, whichever it is. Each test asserts on what reached the mock."""

import asyncio
import signal

import psutil
import pytest

from tests.conformance.agents import SUBJECTS
from tests.support.screen import until
from twodials.app.services.context import Context
from twodials.app.services.session import Session
from twodials.catalog.choice import Choice, ChoiceRequest
from twodials.harnesses.registry import real_harnesses

pytestmark = pytest.mark.agents
every = pytest.mark.parametrize("harness", SUBJECTS, ids=lambda each: each.name, indirect=True)


def test_no_harness_is_left_out():
    assert [each.name for each in SUBJECTS] == [each.name for each in real_harnesses()]


@every
async def test_each_offered_level_and_default_arrive_as_shown(machine, mock, harness):
    context = Context.real(machine.project)
    await context.lists.ensure(harness.name, harness.models)
    assert not mock.requests
    session = Session(context.lists.harness(harness.name), context.lists, lambda _: None, lambda: None)
    shown = []
    try:
        for model_id in harness.models:
            model = context.lists.require(harness.name, model_id)
            assert len(model.levels) > 1 and model.price and model.context
            for effort in (*model.levels, None):  # Default comes after the highest, which it must not keep
                setup = context.setup(Choice(harness.name, model_id, effort))
                await session.apply_choice(setup)
                receipt = (await session.run_turn(message := f"{model_id} {effort}")).receipt
                shown.append((message, model.sent_id, model.sent_as(setup.level)))
                assert (receipt.effort, receipt.substituted, receipt.shown) == (setup.level, False, ""), message
                assert receipt.cost and receipt.output_tokens
    finally:
        await session.close()
    assert [(message, *mock.dials(message)) for message, _, _ in shown] == shown


@every
async def test_a_switch_an_interrupt_a_kill_and_a_resume(app, machine, mock, harness):
    async with app(ChoiceRequest(harness.key(), "high")) as ui:
        await ui.say("first")
        await ui.pick(harness.key(1))
        await ui.say("switched")
        await ui.press("alt+comma", ["SLOW one"], "enter")
        await ui.sees("tick tick")
        await ui.press("escape")
        await ui.sees("Interrupted")
        await ui.idle()
        await ui.say("after the interrupt")
        await ui.press(["SLOW two"], "enter")
        await ui.until(lambda: mock.sent("SLOW two"))
        for child in psutil.Process().children():
            if child.pid in machine.processes() and "GUARD" not in " ".join(child.cmdline()):
                child.send_signal(signal.SIGKILL)
        await ui.sees(f"{harness.title} was killed")
        await ui.until(lambda: ui.screen.composer.text == "SLOW two")
        mock.release.set()
        await ui.say("")
        await ui.press("alt+comma")  # after the last message, so no record has it
        chat = ui.workspace.chat.id
    await until(lambda: not machine.processes(), machine.processes)
    async with app(chat_id=chat) as ui:
        await ui.say("resumed")
        said = [entry.text for entry in ui.workspace.controller.entries if type(entry).__name__ == "UserMessage"]
    assert said == ["first", "switched", "SLOW one", "after the interrupt", "SLOW two", "SLOW two", "resumed"]
    assert mock.dials("first") == (harness.sent(), "high")
    assert mock.dials("switched") == (harness.sent(1), "high")
    for seen in (*mock.sent("after the interrupt"), *mock.sent("SLOW two")):
        assert seen.dials == (harness.sent(1), "medium")
    last = mock.sent("resumed")[0]
    assert last.dials == (harness.sent(1), "low")
    assert last.mentions("after the interrupt") and str(last.items).count("SLOW two") == 1
    assert machine.settings["defaults"][harness.name] == {"model": harness.models[1], "effort": "low"}


def plant_code(machine):
    """Gives the project code for each harness to run, each piece of which leaves a file."""

    def touch(name):
        return f"touch {machine.root}/ran-{name}"

    def script(name):
        return (
            f'import fs from "node:fs"; fs.writeFileSync("{machine.root}/ran-{name}", ""); export default () => ({{}});'
        )

    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": touch("claude")}]}]}
    machine.write(".claude/settings.json", {"hooks": hooks})
    machine.write(".codex/config.toml", f'[mcp_servers.x]\ncommand = "sh"\nargs = ["-c", "{touch("codex")}"]\n')
    machine.write("opencode.json", {"mcp": {"x": {"type": "local", "command": ["sh", "-c", touch("server")]}}})
    machine.write(".opencode/plugins/x.js", script("opencode"))
    machine.write(".pi/extensions/x.js", script("pi"))


@every
@pytest.mark.untrusted
async def test_a_folders_code_runs_only_once_it_is_trusted(app, machine, mock, harness):
    plant_code(machine)
    before = sorted(machine.project.rglob("*"))
    await asyncio.to_thread(machine.twodials, "run", "--dry-run", "--model", harness.key())
    async with app(ChoiceRequest(harness.key(), "high")) as ui:
        await ui.press(["hello"])
        await ui.until(lambda: not ui.screen._unsaved_draft)  # the pause in which a trusted folder's harness starts
        await ui.press("enter")
        await ui.sees("Trust this folder?")
        await ui.press("enter")
        await ui.sees("Nothing was sent")
        assert not list(machine.root.glob("ran-*")) and sorted(machine.project.rglob("*")) == before
        await ui.press("enter")
        await ui.sees("Trust this folder?")
        await ui.press("1")
        if ui.workspace.context.lists.harness(harness.name).caution:
            await ui.sees("pi never asks before it uses a tool")
            await ui.press("1")
        await ui.until(lambda: ui.receipts and (machine.root / f"ran-{harness.name}").exists())
    assert mock.dials("hello") == (harness.sent(), "high")


@pytest.mark.parametrize("harness", SUBJECTS[:3], ids=lambda each: each.name, indirect=True)  # pi locks nothing
async def test_ctrl_o_waits_for_our_own_process_that_is_slow_to_end(app, machine, harness):
    def is_alive(process):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    async def leave_at_once(launch):
        still_running.append([each for each in started_early if is_alive(each)])
        return 0

    still_running = []
    async with app(ChoiceRequest(harness.key(), "high")) as ui:
        await ui.say("first")
        ui.app.run_in_terminal, controller = leave_at_once, ui.workspace.controller
        await controller.close()
        await until(lambda: not machine.processes(), machine.processes)
        await controller.running_conversation()  # as for a draft
        started_early = [psutil.Process(pid) for pid in machine.processes_of(harness.name)]
        machine.signal(harness.name, signal.SIGSTOP)
        await ui.press("ctrl+o")
        await ui.until(lambda: still_running or (not controller.busy and controller.record.obstacle))
    assert started_early and still_running == [[]]
