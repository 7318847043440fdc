"""A key that was meant for the draft never approves, spends or changes a default."""

import pytest
from textual import events

from twodials.app.tui.screens import input_guard
from twodials.catalog.choice import ChoiceRequest
from twodials.catalog.conversation import PermissionChoice, PermissionRequest, Question

ALWAYS = PermissionChoice("always", "Always allow", "Saves a rule")
PERMISSION = PermissionRequest("The demo wants to push", "git push", choices=(ALWAYS,))


@pytest.fixture
def long_input_guard(monkeypatch, short_input_guard):
    monkeypatch.setattr(input_guard, "GUARD_SECONDS", 600)


async def open_request(ui, request=PERMISSION, draft=""):
    """Return the list to which the answers to `request` are appended."""
    await ui.say("hello")
    await ui.press([draft])
    session = ui.workspace.controller.session
    answers = []
    session.conversation.answer = lambda _, answer: answers.append(answer)
    session.agent_requests["request"] = request
    ui.workspace.on_change()
    return answers


async def test_request_waits_behind_draft_until_its_key_is_pressed(demo, monkeypatch):
    monkeypatch.setattr("twodials.app.tui.request_watch.QUIET_SECONDS", 0)
    async with demo() as ui:
        answers = await open_request(ui, draft="set the retry count to ")
        await ui.sees("The demo wants to push. The request is waiting")
        await ui.press(["3"])
        assert ui.screen.is_active
        await ui.press("alt+a")
        await ui.sees("git push")
        await ui.press("1")
        await ui.until(lambda: answers)
        assert answers == [True]
        assert ui.draft == "set the retry count to 3"


@pytest.mark.parametrize(
    ("keys", "expected_draft", "expected_answers"),
    [([["3 retries"]], "3 retries", []), (["3", "enter"], "", [ALWAYS]), (["1"], "", [True])],
    ids=["next draft", "lasting rule", "approval"],
)
async def test_lasting_option_needs_enter_after_cleared_draft(demo, keys, expected_draft, expected_answers):
    async with demo() as ui:
        answers = await open_request(ui, draft="half a thought")
        await ui.sees("The request is waiting")
        await ui.press("ctrl+u")
        await ui.sees("git push")
        await ui.press(*keys)
        await ui.until(lambda: ui.screen.is_active)
        await ui.until(lambda: answers == expected_answers)
        assert ui.draft == expected_draft


async def test_request_is_not_approved_while_options_do_not_fit(demo):
    async with demo() as ui:
        answers = await open_request(ui)
        await ui.sees("git push")
        await ui.pilot.resize_terminal(20, 4)
        await ui.until(lambda: "Allow" not in ui.text)
        await ui.press("enter")
        assert not answers


@pytest.mark.untrusted
async def test_text_typed_at_trust_dialog_goes_to_draft(app, wire):
    async with app(ChoiceRequest("sonnet")) as ui:
        await ui.press(["Fix it."], "enter")
        await ui.sees("Trust this folder?")
        await ui.press([" See line 1"])
        await ui.until(lambda: ui.draft == "Fix it. See line 1")
        assert not ui.workspace.context.is_trusted("claude")


@pytest.mark.parametrize("key", ["enter", "1", "3", "escape"])
async def test_unprompted_request_ignores_early_key(demo, long_input_guard, key):
    async with demo() as ui:
        answers = await open_request(ui)
        await ui.sees("git push")
        await ui.press_immediately(key)
        assert "git push" in ui.text
        assert not answers


async def test_unprompted_request_ignores_early_click(demo, long_input_guard):
    async with demo() as ui:
        answers = await open_request(ui)
        await ui.sees("git push")
        x, y = ui.where("1 Allow")
        for event_type in (events.MouseDown, events.MouseUp):
            ui.app.post_message(event_type(None, x, y, 0, 0, 1, False, False, False))
        await ui.pilot.pause()
        assert "git push" in ui.text
        assert not answers


async def test_unprompted_free_text_question_ignores_early_enter(demo, long_input_guard):
    async with demo() as ui:
        answers = await open_request(ui, (Question("Which branch?"),))
        await ui.sees("Which branch?")
        await ui.press_immediately("enter")
        assert "Which branch?" in ui.text
        assert not answers


async def test_early_digits_reach_draft_when_text_follows(demo, long_input_guard):
    async with demo() as ui:
        answers = await open_request(ui)
        await ui.sees("git push")
        await ui.press_immediately(["31 retries"])
        await ui.until(lambda: ui.draft == "31 retries")
        assert not answers


def test_input_guard_outlasts_held_key():
    guard = input_guard.InputGuard()
    guard.start()
    start_time = input_guard.time.monotonic()
    interval = input_guard.GUARD_SECONDS / 4
    press_times = [start_time - interval + index * interval for index in range(20)]
    assert all(guard.reject_input(press_time) for press_time in press_times)
    assert not guard.reject_input(press_times[-1] + 2 * input_guard.GUARD_SECONDS)


async def test_ctrl_f_moves_cursor_and_leaves_fast_off(demo):
    async with demo(ChoiceRequest("fable")) as ui:
        await ui.press(["ac"], "ctrl+a", "ctrl+f", ["b"])
        assert ui.draft == "abc"
        assert "Fast" not in ui.composer


@pytest.mark.parametrize(
    "keys",
    [
        [["/fast"], "enter", "alt+comma"],
        ["ctrl+l", "ctrl+f", "enter"],
        ["ctrl+t", "ctrl+f", "enter"],
        [["/fast"], "enter", "ctrl+s", "alt+1"],
    ],
    ids=["command", "picker", "slider", "favourite"],
)
@pytest.mark.parametrize("new_chat_keys", [["ctrl+n"], [["/clear"], "enter"]], ids=["new", "clear"])
async def test_fast_stays_in_its_chat(demo, machine, keys, new_chat_keys):
    async with demo(ChoiceRequest("fable")) as ui:
        await ui.press(*keys)
        await ui.shows("Fast")
        chat = ui.workspace.chat
        await ui.press(*new_chat_keys)
        await ui.until(lambda: ui.workspace.chat is not chat)
        await ui.shows("Fable")
        assert not ui.workspace.dials.is_fast
    assert "fast" not in machine.settings["defaults"]["claude"]


async def test_pick_keeps_fast_that_user_saved_as_default(demo, machine):
    machine.write(machine.ours / "settings.json", {"defaults": {"claude": {"model": "fable", "fast": True}}})
    async with demo() as ui:
        await ui.press(["/fast off"], "enter", "alt+comma")
        await ui.sees("New chats now start with")
    assert machine.settings["defaults"]["claude"]["fast"] is True


async def test_only_pick_that_changes_default_reports_it(demo):
    async with demo() as ui:
        await ui.pick("sonnet high")
        await ui.sees("New chats now start with Claude Sonnet 4.6 · High")
        await ui.pick("haiku", "tab")
        await ui.shows("Haiku")
        assert "New chats now" not in ui.words
        await ui.pick("sonnet high")
        await ui.shows("Sonnet")
        assert "New chats now" not in ui.words
