"""The harness of a chat that is idle behind another is stopped, unless something would be lost with it."""

import json
import sys

import pytest

from tests.support import mcp_server
from twodials.catalog.choice import ChoiceRequest


def tool(name, **arguments):
    return f"TOOL {name} {json.dumps(arguments)}"


async def leave_and_wait_for_a_later_chat_to_stop(ui):
    """Returns the controller of the chat that was left first, which has by then been looked at too."""
    first = ui.workspace.controller
    await ui.press("ctrl+n")
    await ui.say("Another")
    second = ui.workspace.controller
    await ui.press("ctrl+n")
    await ui.until(lambda: not second.session)
    return first


@pytest.mark.parametrize("model", ["sonnet", "gpt-6-sol"])
async def test_an_idle_chat_loses_its_harness_and_goes_on_with_its_history_and_dials(app, wire, model):
    async with app(ChoiceRequest(model, "high")) as ui:
        await ui.say("First")
        chat = ui.workspace.chat
        assert not (await leave_and_wait_for_a_later_chat_to_stop(ui)).session
        ui.workspace.select(chat)
        await ui.shows("High")
        await ui.say("Second")
        assert wire.dials("Second") == wire.dials("First") and wire.sent("Second")[0].mentions("First")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("sonnet", tool("Bash", command="sleep 600", run_in_background=True)),
        ("sonnet", tool("CronCreate", cron="7 7 1 1 *", prompt="Check the build")),
        ("gpt-5.5", tool("exec_command", cmd="sleep 600", yield_time_ms=250)),
    ],
    ids=["claude command", "claude schedule", "codex command"],
)
async def test_work_in_the_background_keeps_its_harness(app, machine, wire, model, message):
    machine.write("~/.claude/settings.json", {"permissions": {"allow": ["Bash", "CronCreate"]}})
    machine.codex_config('sandbox_mode = "danger-full-access"')
    async with app(ChoiceRequest(model)) as ui:
        await ui.say(message)
        first = await leave_and_wait_for_a_later_chat_to_stop(ui)
        assert first.session.is_open
        assert "Cron" in message or any("sleep 600" in command for command in machine.processes().values())


async def test_harness_with_shell_state_is_not_stopped(app, machine, wire):
    machine.write("~/.claude/settings.json", {"permissions": {"allow": ["Bash"]}})
    machine.write("src/main.py", "")
    async with app(ChoiceRequest("sonnet")) as ui:
        await ui.say(tool("Bash", command="cd src"))
        first = await leave_and_wait_for_a_later_chat_to_stop(ui)
        assert first.session.is_open


async def test_harness_with_mcp_server_is_not_stopped(app, machine, wire):
    machine.codex_config("", f'[mcp_servers.shop]\ncommand = "{sys.executable}"\nargs = ["{mcp_server.__file__}"]\n')
    async with app(ChoiceRequest("gpt-5.5")) as ui:
        await ui.say("hello")
        assert not await ui.workspace.controller.session.can_stop_without_loss()
