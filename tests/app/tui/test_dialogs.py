"""Dialogs: copying their text, closing under another screen, the mouse, the gateway form and very long lists."""

import asyncio
import sys
import threading

import pytest

from tests.support.terminal import Terminal
from twodials.app.tui.flows import why
from twodials.app.tui.screens import choice
from twodials.app.tui.screens.choice import ChoiceDialog
from twodials.app.tui.screens.gateway_models import GatewayModelsScreen
from twodials.catalog.conversation import PermissionRequest, Question
from twodials.catalog.models import Model
from twodials.catalog.search import SearchIndex
from twodials.widgets.text_view import Paragraph

COMMAND = "cd shop &&\n\tgit log --oneline  --graph " + "--decorate " * 12 + "'日本語'\n\n  echo [b]done[/b]"
PASTED_KEY = "sk-or-v1-0123456789abcdef"


async def receive(ui, request):
    """As if the agent had asked it. Returns the session."""
    await ui.say("hello")
    session = ui.workspace.controller.session
    session.agent_requests["request"] = request
    ui.workspace.on_change()
    await ui.until(lambda: not ui.screen.is_active)
    return session


def withdraw(ui, session):
    session.agent_requests.clear()
    ui.workspace.on_change()


async def only_the_chat_is_left(ui):
    await ui.until(lambda: ui.app.screen_stack == [ui.screen])


@pytest.mark.parametrize("size", [(60, 16), (140, 40)])
async def test_a_requests_command_is_copied_as_written(demo, size):
    async with demo(size=size) as ui:
        session = await receive(ui, PermissionRequest("Run it?", COMMAND))
        await ui.sees("┃ cd shop", "┆ ", "1 Allow")
        await ui.drag("┃ cd shop", "done[/b]")
        await ui.press("ctrl+c")
        assert ui.app.clipboard == COMMAND
        await ui.drag("log", "--graph")
        await ui.press("ctrl+c")
        assert ui.app.clipboard == "log --oneline  --graph"
        assert session.agent_requests
        await ui.press("ctrl+c")  # with nothing selected, it refuses
        await ui.until(lambda: not session.agent_requests)


async def test_wrapped_prose_is_copied_without_line_breaks(demo):
    async with demo(size=(60, 16)) as ui:
        await ui.press("f5")
        await ui.sees("Add effort: medium")
        await ui.drag("It sets", "effort: medium")
        await ui.press("ctrl+c")
        assert ui.app.clipboard == (
            "It sets the model sonnet but no effort, so other settings decide its level. Add effort: medium"
        )


async def test_a_waiting_dialog_closes_with_its_work_under_another_screen(demo, monkeypatch):
    release, explain_chat = asyncio.Event(), why.explain_chat

    async def slow(*arguments):
        await release.wait()
        return await explain_chat(*arguments)

    monkeypatch.setattr(why, "explain_chat", slow)
    async with demo() as ui:
        await ui.press("f3")
        await ui.sees("One moment")
        await ui.app.push_screen(ChoiceDialog("Another", ["It stays"]))
        release.set()
        await ui.sees("Model: claude-opus")
        await ui.press("escape")
        await ui.sees("It stays")
        await ui.press("escape")
        await only_the_chat_is_left(ui)


async def test_a_withdrawn_request_closes_its_dialog(demo):
    async with demo() as ui:
        session = await receive(ui, PermissionRequest("Run it?", "ls"))
        withdraw(ui, session)
        await only_the_chat_is_left(ui)


async def test_a_withdrawn_question_closes_the_prompt_for_its_answer(demo):
    async with demo() as ui:
        session = await receive(ui, (Question("Which?", (("tea", ""),)),))
        await ui.press("2", ["coff"])
        await ui.sees("coff", "enter confirm")
        withdraw(ui, session)
        await only_the_chat_is_left(ui)


async def test_allow_waits_for_the_end_of_a_long_diff_and_the_mouse_cannot_skip_it(demo):
    async with demo() as ui:
        diff = "\n".join(f"+line {number}" for number in range(50_000))
        session = await receive(ui, PermissionRequest("Edit it?", diff, diff=True))
        await ui.click("Read on")
        await ui.sees("+line 19", "49,962 more lines")
        await ui.click("read on")
        await ui.sees("49,943 more lines")
        assert session.agent_requests
        await ui.press("end")
        await ui.sees("+line 49999", "1 Allow")
        await ui.click("Allow")
        await ui.until(lambda: not session.agent_requests)


@pytest.mark.parametrize("size", [(60, 16), (20, 3), (140, 40)])
async def test_resizing_does_not_count_as_reading(demo, size):
    async with demo() as ui:
        session = await receive(ui, PermissionRequest("Run it?", "echo\n" * 60))
        await ui.pilot.resize_terminal(*size)
        await ui.pilot.resize_terminal(80, 24)
        await ui.sees("1 Read on")
        await ui.press("enter")
        assert session.agent_requests


async def test_a_held_enter_reads_to_the_end_but_does_not_allow(demo, monkeypatch):
    monkeypatch.setattr(choice, "_REPEAT_SECONDS", 1000)
    async with demo() as ui:
        session = await receive(ui, PermissionRequest("Run it?", "echo\n" * 60))
        await ui.press(*["enter"] * 12)
        await ui.sees("1 Allow")
        assert session.agent_requests
        monkeypatch.setattr(choice, "_REPEAT_SECONDS", 0)
        await ui.press("enter")
        await ui.until(lambda: not session.agent_requests)


async def test_typing_at_the_top_of_the_gateway_form_goes_into_the_name(app):
    async with app(listed=False) as ui:
        await ui.press("f7", "enter", ["work"], "tab", ["http://localhost:1"])
        await ui.sees("Name work", "URL http://localhost:1")


async def test_the_highlight_does_not_wrap_from_a_refusal_to_consent(demo):
    async with demo() as ui:
        await ui.app.push_screen(ChoiceDialog("Sure?", [Paragraph("Really")], ["Yes", "No"], start=1))
        await ui.press("down")
        await ui.sees("❯ 2 No")


async def test_a_click_highlights_a_setting_and_the_next_opens_it(demo):
    async with demo() as ui:
        await ui.press("f7")
        await ui.click("Defaults")
        await ui.click("Codex (demo)")
        await ui.sees("❯ Codex (demo)", "Its own default is GPT-6 Sol")
        await ui.click("Codex (demo)")
        await ui.sees("Reasoning effort", "enter pick")


async def test_settings_are_read_off_the_event_loop(demo, monkeypatch):
    threads = []
    async with demo() as ui:
        context = ui.workspace.context
        monkeypatch.setattr(context.settings, "reload", lambda: threads.append(threading.current_thread()))
        await ui.press("f7")
        await ui.sees("Add a gateway")
        await ui.press("escape")
        await only_the_chat_is_left(ui)
        await ui.run("New chat from a template")
        await ui.sees("There are no templates")
    assert len(threads) == 2 and threading.main_thread() not in threads


async def test_ten_thousand_models_are_searched_and_ticked(demo):
    index, results = SearchIndex([Model("gw", f"maker/model-{n}", f"[b]Model {n}") for n in range(10_000)]), []
    async with demo() as ui:
        await ui.app.push_screen(GatewayModelsScreen("gw", index, []), results.append)
        await ui.press("end", [" "])
        await ui.sees("❯ [x] [b]Model 9999", "1 of 10,000 ticked")
        await ui.press("ctrl+a")
        await ui.sees("10,000 of 10,000 ticked")
        await ui.press("ctrl+a", ["model-4242"], "tab", "enter")
        await ui.until(lambda: results == [{"maker/model-4242"}])


async def test_a_preset_fills_the_gateway_form(app):
    async with app(listed=False, size=(60, 16)) as ui:
        await ui.press("f7", "enter", "enter", "down", "enter")
        await ui.sees("Name openrouter", "URL https://openrouter.ai/api", "Key variable OPENROUTER_API_KEY", "Save")
        await ui.press("escape")
        await ui.sees("+ Add a gateway")
        assert not ui.workspace.context.gateways.all()


async def test_the_gateway_form_shows_errors_in_place_and_keeps_no_key_on_screen(app):
    async with app(listed=False) as ui:
        await ui.press("f7", "enter", "tab", ["claude"], "tab", [f"https://me:{PASTED_KEY}@host"], "tab")
        await ui.paste(PASTED_KEY)
        await ui.sees("Give the name of the variable")
        await ui.press([PASTED_KEY], "enter")
        await ui.sees("is not claude or codex", "with no password, key or query", "and not the key", "Add a gateway")
        assert "sk-or" not in ui.text
        assert not ui.workspace.context.gateways.all()


async def test_the_same_form_changes_a_gateway_and_keeps_its_models(app, machine, mock):
    machine.twodials("gateway", "add", "team", "--url", mock.url, "--runs-on", "codex", "--model", "glm")
    async with app(listed=False) as ui:
        await ui.press("f7", "down", "enter", "tab", ["Team"], "tab", [mock.url], "enter")
        await ui.sees("There is a gateway named team already")
        await ui.press("escape", "up", "enter", "5")
        await ui.sees("Change team", mock.url, "Codex (OpenAI")
        await ui.press("tab", ["TEAM_KEY"])
        await ui.click("Save")
        await ui.sees("Its key is read from TEAM_KEY", "1 model")
    saved = {"url": mock.url, "runs_on": "codex", "key_env": "TEAM_KEY", "models": [{"id": "glm"}]}
    assert machine.settings["gateways"] == {"team": saved}


@pytest.mark.logs_errors
async def test_an_unexpected_error_in_a_flow_is_one_logged_line(demo, machine, monkeypatch):
    monkeypatch.setattr(why, "explain_chat", lambda *_: 1 / 0)
    async with demo() as ui:
        await ui.press("f3")
        await ui.sees("Unexpected error (ZeroDivisionError)")
        await ui.say("it goes on")
    assert "ZeroDivisionError" in machine.log.read_text()


@pytest.mark.logs_errors
async def test_a_list_that_cannot_be_read_closes_and_says_why(demo, monkeypatch):
    monkeypatch.setattr("twodials.app.tui.screens.subagents.audit", lambda *_, **__: 1 / 0)
    async with demo() as ui:
        await ui.press("f5")
        await ui.sees("Unexpected error (ZeroDivisionError)")
        await only_the_chat_is_left(ui)


@pytest.mark.logs_errors
async def test_a_screen_that_fails_to_open_leaves_the_keyboard_working(demo, monkeypatch):
    monkeypatch.setattr("twodials.app.tui.screens.help.HelpScreen", lambda: 1 / 0)
    async with demo() as ui:
        await ui.press("f1")
        await ui.sees("Unexpected error (ZeroDivisionError)")
        await ui.say("it goes on")


@pytest.mark.logs_errors
def test_a_crash_prints_one_line_and_no_variables(machine):
    script = (
        "import sys; from twodials.app.cli.main import main; from twodials.widgets.composer import Composer\n"
        "Composer.on_paste = lambda self, event, key='sec' + 'ret': 1 / 0\n"
        "sys.exit(main(['--demo']))"
    )
    with Terminal([sys.executable, "-c", script], env=dict(machine.env), cwd=machine.project) as terminal:
        terminal.wait("f1 help")
        terminal.wait(lambda: b"\x1b[?1004h" in terminal.raw)
        terminal.send("\x1b[200~pasted\x1b[201~")
        assert terminal.exit_status() == 1
        assert terminal.is_restored
        assert b"Unexpected error (ZeroDivisionError)" in terminal.raw and b"secret" not in terminal.raw


async def test_a_dialog_takes_the_composers_place_and_the_chats_end_stays_in_view(demo):
    async with demo(size=(140, 24)) as ui:
        for _ in range(4):
            await ui.say("hello")
        await ui.press("ctrl+g")
        await ui.sees("It did not try")
        await ui.until(lambda: ui.screen.transcript.region.bottom == ui.app.screen.frame.region.y)
        assert ui.app.screen.frame.region.bottom_right == (140, 24)
        await ui.press("escape")
        await ui.until(lambda: ui.screen.transcript.region.bottom == ui.screen.notices.region.y)


async def test_the_palette_keeps_its_order_and_a_theme_stays_only_if_it_is_chosen(demo, machine):
    async with demo() as ui:
        await ui.press("ctrl+p")
        await ui.sees("❯ ctrl+l Pick a model ctrl+t Set the reasoning effort")
        await ui.press("escape")
        for key, theme in (("escape", "twodials-dark"), ("enter", "twodials-light")):
            await ui.run("Change the theme")
            await ui.sees("twodials-light")
            await ui.press("down")
            await ui.until(lambda: ui.app.theme == "twodials-light")
            await ui.press(key)
            await ui.until(lambda theme=theme: ui.app.theme == theme and ui.screen.is_active)
    assert machine.settings["theme"] == "twodials-light"
    async with demo() as ui:
        await ui.run("Change the theme")
        await ui.sees("1 twodials-dark")
        await ui.press("1")
        await ui.until(lambda: ui.app.theme == "twodials-dark" and ui.screen.is_active)


async def test_picks_can_be_for_their_own_chat_as_a_rule(demo, machine):
    async with demo() as ui:
        await ui.run("Switch whether a pick")
        await ui.pick("sonnet high")
        await ui.press("alt+comma")
        await ui.shows("Sonnet", "Medium")
    assert "defaults" not in machine.settings
    async with demo() as ui:
        await ui.press("ctrl+l")
        await ui.sees("enter this chat · tab new chats too")
        await ui.press(["haiku"], "tab")
        await ui.shows("Haiku")
    assert machine.settings["defaults"]["claude"]["model"] == "haiku"


@pytest.mark.parametrize("pasted", [False, True])
async def test_text_typed_at_a_request_goes_to_the_draft_and_answers_nothing(demo, pasted):
    async with demo() as ui:
        session = await receive(ui, PermissionRequest("Run it?", "git push"))
        await (ui.paste("no, wait 1 min") if pasted else ui.press(["no, wait 1 min"]))
        await ui.sees("The request is waiting")
        assert session.agent_requests and ui.screen.composer.text == "no, wait 1 min"
        await ui.press("ctrl+u")
        await ui.sees("Run it?")
