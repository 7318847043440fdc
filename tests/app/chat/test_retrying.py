"""A retry after an error reaches the model once."""

import json
import signal

import pytest

from tests.support.mock import Behaviour
from tests.support.screen import forget_prices
from twodials.app.chat.controller import CONTINUE_PROMPT
from twodials.catalog.choice import ChoiceRequest

MODELS = {"claude": "claude-sonnet-4-6", "codex": "gpt-5.5"}
both = pytest.mark.parametrize("harness", MODELS)


def times_seen(wire, text):
    return json.dumps(wire.requests[-1].items).count(text)


def refuse_next(wire):
    def refuse(handler, seen):
        wire.routes.clear()
        # Each harness would try the other status again by itself.
        handler.reply(429 if seen.is_anthropic else 400, {"type": "error", "error": {"message": "Not now"}})

    wire.routes |= {"/v1/messages?beta=true": refuse, "/v1/responses": refuse}


@both
async def test_a_refused_message_is_taken_back_each_time(app, wire, harness):
    async with app(ChoiceRequest(MODELS[harness], "high")) as ui:
        await ui.say("otter")
        await ui.press(["walrus"])
        for _ in range(2):
            refuse_next(wire)
            await ui.press("enter")
            await ui.until(lambda: not wire.routes and ui.screen.composer.text == "walrus")
            await ui.idle()
        await ui.say("")
    assert (times_seen(wire, "otter"), times_seen(wire, "walrus")) == (1, 1)
    assert wire.requests[-1].dials == (MODELS[harness], "high")


@both
async def test_a_message_to_a_killed_harness_is_taken_back_after_a_restart(app, machine, wire, harness):
    async with app(ChoiceRequest(MODELS[harness])) as ui:
        await ui.say("otter")
        await ui.press(["SLOW walrus"], "enter")
        await ui.sees("tick")
        machine.signal(harness, signal.SIGKILL)
        await ui.sees("Enter tries again")
    wire.release.set()
    async with app() as ui:
        await ui.say("")
    assert (times_seen(wire, "otter"), times_seen(wire, "walrus")) == (1, 1)


@both
async def test_a_turn_that_has_used_tools_is_kept_and_continued(app, machine, wire, harness):
    notes = machine.write("notes.txt", "a line of mine")
    tools = {"claude": ("Read", {"file_path": str(notes)}), "codex": ("exec_command", {"cmd": f"cat {notes}"})}

    def read_then_fail(seen):
        refuse_next(wire)
        wire.behave = lambda _: Behaviour("Done.")
        return Behaviour("", tool=tools[harness])

    wire.behave = read_then_fail
    async with app(ChoiceRequest(MODELS[harness])) as ui:
        await ui.press(["walrus"], "enter")
        await ui.sees("The work done so far is kept", CONTINUE_PROMPT)
        await ui.say("")
    assert times_seen(wire, "walrus") == 1 and wire.requests[-1].mentions("a line of mine")


async def test_the_next_model_up_is_found_before_the_prices_have_arrived(app, wire):
    async with app(ChoiceRequest("sonnet", "high")) as ui:
        await ui.say("hello")
        forget_prices(ui.workspace.context.lists)
        await ui.press("ctrl+g", "2")
        await ui.sees("Switch to Claude Opus", "The next model up by price")
