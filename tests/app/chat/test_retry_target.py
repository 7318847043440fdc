"""Alt+R sends the last message again, whatever became of it, and never an earlier one."""

import json
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.app.chat.test_retrying import MODELS, both, refuse_next
from tests.support.mock import Behaviour, usual
from twodials.catalog.choice import ChoiceRequest
from twodials.catalog.conversation import Reply, SystemMessage, TakenBack, ToolCall, UserMessage
from twodials.catalog.errors import TwodialsError
from twodials.catalog.last_message import find_last_message
from twodials.harnesses.claude.conversation import ClaudeConversation

TURN_ENTRIES = [Reply("Done"), ToolCall("Bash"), SystemMessage("Interrupted"), SystemMessage("No", True), TakenBack("")]


async def retry_last_message(ui, quoted_text):
    receipt_count = sum(receipt.complete for receipt in ui.receipts)
    await ui.press("alt+r")
    await ui.sees(f"Sends “{quoted_text}” again")
    await ui.press("enter")
    await ui.until(lambda: sum(receipt.complete for receipt in ui.receipts) > receipt_count)


def assert_only_second_message_was_resent(wire):
    history = json.dumps(wire.requests[-1].items)
    assert wire.requests[-1].prompt.strip() == "Now summarize it"
    assert len(wire.sent("Apply the migration")) == 1
    assert history.count("Apply the migration") == 1
    assert history.count("Now summarize it") == 1


@both
async def test_retry_resends_message_interrupted_before_any_output(app, wire, harness):
    async with app(ChoiceRequest(MODELS[harness])) as ui:
        await ui.say("Apply the migration")
        wire.behave = lambda _: Behaviour("Late.", seconds=600)
        await ui.press(["Now summarize it"], "enter")
        await ui.until(lambda: wire.sent("Now summarize it"))
        await ui.press("escape")
        await ui.idle()
        wire.behave = usual
        await retry_last_message(ui, "Now summarize it")
    assert_only_second_message_was_resent(wire)


@both
async def test_retry_resends_failed_message_and_keeps_rest_of_draft(app, wire, harness):
    async with app(ChoiceRequest(MODELS[harness])) as ui:
        await ui.say("Apply the migration")
        refuse_next(wire)
        await ui.press(["Now summarize it"], "enter")
        await ui.sees("Enter tries again")
        await ui.press("ctrl+j", "ctrl+j", ["half a thought"])
        await retry_last_message(ui, "Now summarize it")
        assert ui.draft == "half a thought"
    assert_only_second_message_was_resent(wire)


async def test_retry_resends_undelivered_message_after_restart(app, wire):
    async with app(ChoiceRequest("sonnet")) as ui:
        await ui.say("Apply the migration")
        with patch.object(ClaudeConversation, "apply_choice", side_effect=TwodialsError("Not now")):
            await ui.press(["Now summarize it"], "enter")
            await ui.sees("Enter tries again")
    async with app() as ui:
        await retry_last_message(ui, "Now summarize it")
        assert not ui.draft
    assert_only_second_message_was_resent(wire)


async def test_failed_first_message_is_retried_on_another_harness(app, wire):
    async with app(ChoiceRequest("sonnet")) as ui:
        refuse_next(wire)
        await ui.press(["walrus"], "enter")
        await ui.sees("Enter tries again")
        await ui.press("alt+r")
        await ui.sees("Sends “walrus” again")
        await ui.press(["gpt-5.5"], "enter")
        await ui.until(lambda: ui.receipts)
    assert wire.requests[-1].model == "gpt-5.5"


async def test_wrong_answer_flow_refuses_failed_last_message(demo):
    async with demo() as ui:
        await ui.say("hello")
        await ui.press(["fail"], "enter")
        await ui.sees("Enter tries again")
        await ui.press("ctrl+g")
        await ui.sees("The last message has no answer")


@given(st.lists(st.lists(st.sampled_from(TURN_ENTRIES), max_size=4), min_size=1, max_size=5))
def test_last_message_is_found_for_any_turn_outcomes(turns):
    entries = [entry for index, turn in enumerate(turns) for entry in (UserMessage(str(index), str(index)), *turn)]
    last = find_last_message(entries, "")
    assert last.message.text == str(len(turns) - 1)
    assert [*last.earlier_entries, last.message, *turns[-1]] == entries


@pytest.mark.parametrize(
    ("last_entry", "expected_text"),
    [
        (SystemMessage("Compacted"), "Apply the migration"),
        (SystemMessage("Interrupted"), "/compact"),
        (SystemMessage("Failed", failure=True), "/compact"),
    ],
)
def test_only_completed_command_without_answer_is_skipped(last_entry, expected_text):
    entries = [UserMessage("Apply the migration"), Reply("Done"), UserMessage("/compact", had_more=True), last_entry]
    assert find_last_message(entries, "").message.text == expected_text
