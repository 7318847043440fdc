"""The chat screen, on the demo's scripted replies."""

from functools import partial

import pytest

from tests.support.screen import running, scripted
from twodials.catalog.conversation import Reply, UserMessage


async def test_a_reply_has_markdown_a_tool_line_and_a_receipt(demo):
    async with demo() as ui:
        await ui.say("Why does it retry?")
        await ui.sees("⚙ Read shop/retry.py", "The loop retries every error", "└ Claude Opus 5.5 · Medium ·")
        await ui.sees("1 tool call · 540 thinking · 630 output · $0.43")


async def test_another_model_answering_is_said_plainly(demo):
    async with demo() as ui:
        await ui.say("fallback")
        await ui.sees("Claude Sonnet 4.5 answered, not Claude Opus 5.5")


async def test_the_preview_counts_the_chat(demo):
    async with demo() as ui:
        await ui.say("hello")
        await ui.press("ctrl+l", ["sonnet"])
        await ui.sees("This chat is 84k tokens. The switch reads them again uncached: about $0.32", "0.75× the price")


async def test_another_harness_offers_a_new_chat_with_the_draft(demo):
    async with demo() as ui:
        await ui.say("hello")
        await ui.press(["and then"])
        await ui.pick("sol high")
        await ui.press("escape")
        await ui.shows("Claude Opus")
        await ui.pick("sol high")
        await ui.press("enter")
        await ui.shows("GPT-6 Sol", "High")
        assert [(chat.choice.model, chat.draft) for chat in ui.workspace.chats] == [
            ("opus", ""),
            ("gpt-6-sol", "and then"),
        ]


async def test_up_takes_a_queued_message_back_to_be_corrected(machine):
    async with running(partial(scripted, machine, pace=1000)) as ui:
        await ui.press(["one"], "enter", ["two"], "enter", ["fix teh"], "enter")
        await ui.sees("Queued: fix teh", "↑ to edit")
        await ui.press("up", "backspace", "backspace", ["he"], "enter")
        await ui.until(lambda: ui.workspace.chat.waiting == ["two", "fix the"])


async def test_a_message_typed_during_a_turn_waits_and_escape_gives_it_back(machine):
    async with running(partial(scripted, machine, pace=1000)) as ui:
        await ui.press(["one"], "enter")
        await ui.sees("Thinking… 0s")
        await ui.press(["two"], "enter")
        await ui.sees("┆ Queued: two")
        await ui.pick("sonnet low")
        await ui.sees("┆ Queued for Claude Opus 5.5 · Default (Medium): two")
        await ui.press("escape")
        await ui.sees("Interrupted")
        await ui.until(lambda: ui.screen.composer.text == "two")


@pytest.mark.parametrize(
    ("message", "shown", "keys", "reply"),
    [
        ("edit", "+ if not worth_retrying(response):", ["enter"], "You said yes"),
        ("plan", "Keep planning", ["escape"], "You said no"),
        ("question", "How long may a retry wait?", ["2"], "You said Minutes"),
        ("question", "Something else", ["3", ["an hour"], "enter"], "You said an hour"),
    ],
)
async def test_what_the_agent_asks_is_put_to_the_user(demo, message, shown, keys, reply):
    async with demo() as ui:
        await ui.press([message], "enter")
        await ui.sees(shown)
        await ui.press(*keys)
        await ui.sees(reply)


async def test_a_failure_keeps_the_draft_and_the_harness_free(demo):
    async with demo() as ui:
        await ui.press(["fail"], "enter")
        await ui.sees("The demo failed", "Enter tries again")
        await ui.idle()
        await ui.pick("sol")
        await ui.shows("GPT-6 Sol")
        assert ui.screen.composer.text == "fail"


@pytest.mark.parametrize(("cause", "dials"), [("2", ("opus", "low")), ("3", ("sonnet", "medium"))])
async def test_a_wrong_answer_moves_one_dial_and_sends_again(demo, cause, dials):
    async with demo() as ui:
        await ui.pick("sonnet low")
        await ui.say("why?")
        await ui.press("ctrl+g", cause)
        await ui.sees("This chat is 84k tokens")
        await ui.press("enter")
        await ui.until(lambda: len(ui.receipts) == 2)
        assert (ui.receipts[1].model, ui.receipts[1].effort) == dials
        assert [entry.text for entry in ui.workspace.controller.entries if isinstance(entry, UserMessage)] == [
            "why?",
            "why?",
        ]


async def test_a_lack_of_context_moves_no_dial(demo):
    async with demo() as ui:
        await ui.say("why?")
        before = ui.workspace.chat.choice
        await ui.press("ctrl+g", "1")
        await ui.sees("Does a rule in CLAUDE.md", "neither moved")
        assert ui.workspace.chat.choice == before


async def test_a_reply_is_selected_and_copied(demo):
    async with demo() as ui:
        await ui.say("hello")
        await ui.sees("The loop retries every error", "^g wrong answer")
        y = ui.where("The loop")[1]
        await ui.pilot.mouse_down(offset=(6, y))
        await ui.pilot.hover(offset=(17, y))
        await ui.pilot.mouse_up(offset=(17, y))
        await ui.press("ctrl+c")
        assert ui.app.clipboard.startswith("loop retrie")
        assert len(ui.app.clipboard) <= 12


async def test_a_long_history_opens_at_its_end_and_scrolls_to_its_start(demo):
    async with demo() as ui:
        await ui.say("the very first")
        for number in range(12):
            ui.workspace.controller.add(Reply(f"reply {number}\n\n" + "words " * 60))
    async with demo() as ui:
        await ui.sees("reply 11")
        await ui.press(*["pageup"] * 9)
        await ui.sees("▌ the very first", "more below")
        await ui.press(*["pagedown"] * 9)
        await ui.sees("reply 11")
