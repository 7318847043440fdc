"""Only a deliberate key ends the work that a harness runs in the background."""

import json

import pytest

from tests.app.chat.test_retrying import refuse_next
from tests.support.mock import Behaviour
from twodials.catalog.choice import ChoiceRequest

MODELS = {"claude": "sonnet", "codex": "gpt-5.5"}
BACKGROUND_CALLS = {
    "claude": ("Bash", {"command": "sleep 600", "run_in_background": True}),
    "codex": ("exec_command", {"cmd": "sleep 600", "yield_time_ms": 250}),
}
FOREGROUND_CALLS = {"claude": ("Bash", {"command": "true"}), "codex": ("exec_command", {"cmd": "true"})}
both = pytest.mark.parametrize("harness", MODELS)


@pytest.fixture(autouse=True)
def allow_commands(machine, wire):
    machine.write("~/.claude/settings.json", {"permissions": {"allow": ["Bash"]}})
    machine.codex_config('sandbox_mode = "danger-full-access"')


def format_tool_call(name, arguments):
    return f"TOOL {name} {json.dumps(arguments)}"


def is_job_running(machine):
    return "sleep 600" in machine.processes().values()


@both
async def test_api_error_keeps_background_command_running(app, machine, wire, harness):
    async with app(ChoiceRequest(MODELS[harness])) as ui:
        await ui.say(format_tool_call(*BACKGROUND_CALLS[harness]))
        refuse_next(wire)
        await ui.press(["walrus"], "enter")
        await ui.sees("Enter tries again")
        await ui.say("")
        assert is_job_running(machine)
    assert json.dumps(wire.requests[-1].items).count("walrus") == 1


async def test_config_fixed_after_error_applies_to_next_message(app, machine, wire):
    async with app(ChoiceRequest("gpt-5.5")) as ui:
        await ui.say("hello")
        refuse_next(wire)
        await ui.press(["walrus"], "enter")
        await ui.sees("Enter tries again")
        machine.write("~/.codex/auth.json", {"auth_mode": "apikey", "OPENAI_API_KEY": "sk-made-up-new-key"})
        await ui.say("")
    assert wire.requests[-1].headers["authorization"] == "Bearer sk-made-up-new-key"


@both
async def test_quit_asks_about_command_started_by_failed_turn(app, machine, wire, harness):
    def start_job_then_fail(request):
        refuse_next(wire)
        return Behaviour("", tool=BACKGROUND_CALLS[harness])

    wire.behave = start_job_then_fail
    async with app(ChoiceRequest(MODELS[harness])) as ui:
        await ui.press(["Start it"], "enter")
        await ui.sees("The work done so far is kept")
        await ui.press("ctrl+q")
        await ui.sees("Still at work", "sleep")
        await ui.press("enter")
        await ui.until(lambda: ui.screen.is_active)
        assert is_job_running(machine)


async def test_second_ctrl_q_confirms_quit_for_work_in_another_chat(app, wire):
    async with app(ChoiceRequest("sonnet")) as ui:
        await ui.say(format_tool_call(*BACKGROUND_CALLS["claude"]))
        await ui.press("ctrl+n", "ctrl+l", "ctrl+q")
        await ui.sees("Still at work", "sleep 600")
        await ui.press("ctrl+q")
        await ui.until(lambda: ui.app.return_code == 0)


@both
async def test_quit_does_not_ask_after_finished_command(app, wire, harness):
    async with app(ChoiceRequest(MODELS[harness])) as ui:
        await ui.say(format_tool_call(*FOREGROUND_CALLS[harness]))
        await ui.press("ctrl+q")
        await ui.until(lambda: ui.app.return_code == 0)


async def test_retry_on_codex_asks_before_ending_background_command(app, machine, wire):
    async with app(ChoiceRequest("gpt-5.5")) as ui:
        await ui.say(format_tool_call(*BACKGROUND_CALLS["codex"]))
        refuse_next(wire)
        await ui.press(["walrus"], "enter")
        await ui.sees("Enter tries again")
        await ui.say("")
        await ui.press("alt+r")
        await ui.sees("Sends “walrus” again")
        await ui.press("enter")
        await ui.sees("Still at work in the background")
        assert is_job_running(machine)
        await ui.press("1")
        await ui.until(lambda: len(wire.sent("walrus")) == 2)
    assert json.dumps(wire.requests[-1].items).count("walrus") == 1
