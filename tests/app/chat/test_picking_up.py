"""The list of conversations, and what follows from opening one, in the demo."""

from functools import partial

import pytest

from tests.support.screen import running
from twodials.app.services.context import Context


@pytest.fixture
def demo(machine):
    def context():
        made = Context.for_demo(machine.project, machine.ours)
        made.lists.ensure_blocking(made.lists.harnesses)
        return made

    return partial(running, context)


async def test_the_list_is_newest_first_and_can_be_searched(demo):
    async with demo() as ui:
        await ui.press("ctrl+r")
        await ui.sees("4 chats")
        await ui.matches("chats")
        await ui.press(["codex medium"])
        await ui.sees("1 of 4 chats", "❯ Draft the release notes")
        await ui.press("enter")
        await ui.shows("GPT-5.5", "Medium")
        await ui.sees("Here is a draft.")


async def test_a_conversation_that_is_open_elsewhere_offers_a_fork(demo):
    async with demo() as ui:
        await ui.click("Find the flaky test")
        await ui.sees("open in another process")
        await ui.press(["hello"], "enter")
        await ui.sees("Go on in a fork")
        await ui.press("escape")
        await ui.until(lambda: ui.screen.composer.text == "hello" and ui.screen.is_active)
        await ui.press("enter")
        await ui.sees("Go on in a fork")
        await ui.press("enter")
        await ui.until(lambda: len(ui.receipts) == 2)
        original, fork = ui.workspace.open_chats
        assert original.id == original.resume_id and not {fork.id, fork.resume_id} & {original.id}
        assert fork.title.endswith("(fork)") and "another process" not in ui.words


@pytest.mark.parametrize(("keys", "level"), [([], "High"), (["alt+down"], "Medium")])
async def test_a_visit_brings_back_its_turn_and_its_dial(demo, keys, level):
    async with demo() as ui:
        await ui.press(*keys, ["hello"], "ctrl+o")
        await ui.sees("own interface, with", "▌ Go on", f"· {level} ·")
        await ui.shows(level)
        assert ui.draft == "hello"


async def test_a_chat_that_another_window_has_offers_a_fork_and_cannot_be_forgotten(demo):
    async with demo() as first, demo() as second:
        await first.click("Why does checkout")
        await first.until(lambda: first.receipts and not first.workspace.context.saver.flush())
        await second.press("ctrl+r", ["checkout"])
        await second.sees("1 of 4")
        await second.press("delete", "1")
        await second.sees("It was not forgotten")
        await second.press("escape", "enter")
        await second.sees("is open in another twodials window")
        await second.press("enter")
        await second.until(lambda: len(second.receipts) == 2)
        assert second.workspace.chat.forks and second.workspace.chat.id != first.workspace.chat.id


async def test_a_retry_on_another_harness_leaves_the_wrong_answer_behind(demo):
    async with demo() as ui:
        await ui.click("Why does checkout")
        await ui.until(lambda: ui.receipts)
        await ui.press("alt+r", ["sol high"], "enter")
        await ui.sees("2 messages")
        await ui.press("enter")
        await ui.until(lambda: ui.workspace.dials.harness == "codex" and ui.receipts)
        texts = [getattr(entry, "text", "") for entry in ui.workspace.controller.entries]
        assert texts.count("Fix it without a new dependency") == 1 and "idempotency" not in str(texts)


async def test_the_slider_grows_for_a_note_that_comes_with_a_slide(demo):
    async with demo() as ui:
        await ui.say("hello")
        await ui.press("ctrl+t")
        await ui.until(lambda: ui.workspace.context.subagent_impact)
        await ui.press("right", "right", "right", "ctrl+f")
        await ui.sees("Fast is on", "uncached", "Effort: Default (Medium) → High", "will not follow")
