"""A conversation's history goes to another endpoint only after the user has chosen that one by name."""

import shutil

import pytest

from tests.support.mock import Mock
from tests.support.screen import until
from twodials.app.chat import opening
from twodials.catalog.choice import ChoiceRequest

MODELS = {"claude": "claude-sonnet-4-6", "codex": "gpt-5.5"}  # each is the harness's own, and the gateway's too
ONE_SHOT_ARGS = {"claude": ("-p",), "codex": ("exec", "--skip-git-repo-check")}
RESUME_ARGS = {"claude": ("-p", "--continue"), "codex": ("exec", "--skip-git-repo-check", "resume", "--last")}
SECRET = "Confidential walrus"
both = pytest.mark.parametrize("runner", MODELS)


@pytest.fixture
def gateway(machine, wire):
    with Mock() as mock:
        yield mock


def write_gateways(machine, runner, urls, **other_keys):
    gateways = {name: {"url": url, "runs_on": runner, "models": [MODELS[runner]]} for name, url in urls.items()}
    machine.write(machine.ours / "settings.json", {"gateways": gateways, **other_keys})


def run_conversation(machine, runner, harness):
    machine.twodials("run", "--model", f"{harness}:{MODELS[runner]}", "--", *ONE_SHOT_ARGS[runner], SECRET)


async def resume_conversation(ui):
    await ui.click(SECRET)
    await ui.sees("Hello from")


async def send_until_dialog(ui, title):
    await ui.press(["Go on"], "enter")
    await ui.sees(title)


async def dismiss_with_enter(ui):
    await ui.press("enter")
    await ui.until(lambda: ui.screen.is_active)
    await ui.idle()


@both
async def test_conversation_started_by_run_resumes_on_its_gateway(app, machine, wire, gateway, runner):
    write_gateways(machine, runner, {"other": wire.url, "work": gateway.url})
    run_conversation(machine, runner, "work")
    async with app() as ui:
        await resume_conversation(ui)
        await ui.say("Go on")
    assert gateway.sent("Go on")[0].mentions(SECRET)
    assert not wire.requests


@both
async def test_conversation_started_by_run_resumes_on_its_harness(app, machine, wire, gateway, runner):
    write_gateways(machine, runner, {"work": gateway.url})
    run_conversation(machine, runner, runner)
    async with app() as ui:
        await resume_conversation(ui)
        await ui.say("Go on")
    assert wire.sent("Go on")[0].mentions(SECRET)
    assert not gateway.requests


@both
async def test_unrecorded_endpoint_is_chosen_by_user(app, machine, wire, gateway, runner):
    write_gateways(machine, runner, {"work": gateway.url})
    run_conversation(machine, runner, "work")
    (machine.ours / "endpoints.jsonl").unlink()
    async with app() as ui:
        await resume_conversation(ui)
        await send_until_dialog(ui, "Where should it continue?")
        await dismiss_with_enter(ui)
    async with app() as ui:
        await ui.press("enter")
        await ui.sees("Where should it continue?", "3 work")
        await ui.press("3")
        await ui.until(lambda: gateway.sent("Go on"))
    assert gateway.sent("Go on")[0].mentions(SECRET)
    assert not wire.requests


@both
async def test_conversation_of_removed_gateway_is_not_sent_to_vendor(app, machine, wire, gateway, runner):
    write_gateways(machine, runner, {"work": gateway.url})
    run_conversation(machine, runner, "work")
    write_gateways(machine, runner, {})
    async with app() as ui:
        await resume_conversation(ui)
        await ui.press("ctrl+o")
        await ui.sees("Where should it continue?")
        await dismiss_with_enter(ui)
    assert not wire.requests


@both
def test_run_refuses_to_resume_gateway_conversation_on_remembered_model(machine, wire, gateway, runner):
    write_gateways(machine, runner, {"work": gateway.url}, harness=runner)
    run_conversation(machine, runner, "work")
    result = machine.twodials("run", "--", *RESUME_ARGS[runner], "Go on", status=1)
    assert "That conversation ran on work" in result.stderr
    assert not wire.requests


async def test_changed_base_url_needs_confirmation(app, machine, wire, gateway):
    async with app(ChoiceRequest("sonnet")) as ui:
        await ui.say(SECRET)
    machine.env["ANTHROPIC_BASE_URL"] = gateway.url
    async with app() as ui:
        await send_until_dialog(ui, "Where should it continue?")
        await dismiss_with_enter(ui)
        assert not gateway.requests
        await ui.press("enter")
        await ui.sees("Where should it continue?")
        await ui.press("2")
        await ui.until(lambda: gateway.sent("Go on"))


def switch_claude_account(machine):
    directory = machine.home / "other-account"
    directory.mkdir()
    shutil.copy(machine.path("~/.claude.json"), directory)
    machine.env["CLAUDE_CONFIG_DIR"] = str(directory)


async def test_other_account_does_not_preselect_history_transfer(app, machine, wire):
    async with app(ChoiceRequest("sonnet")) as ui:
        await ui.say(SECRET)
    switch_claude_account(machine)
    async with app() as ui:
        await send_until_dialog(ui, "Conversation not found")
        await dismiss_with_enter(ui)
        assert len(ui.workspace.chats) == 1
    assert len(wire.requests) == 1


async def test_pending_history_transfer_does_not_follow_account_change(app, machine, wire):
    async with app(ChoiceRequest("gpt-5.5")) as ui:
        await ui.say(SECRET)
        await ui.pick("sonnet")
        await ui.sees("Carry it over")
        await ui.press("enter")
        await ui.sees("Carried over from")
    switch_claude_account(machine)
    async with app() as ui:
        await send_until_dialog(ui, "Where should it continue?")
        await dismiss_with_enter(ui)
    assert not [request for request in wire.requests if request.is_anthropic]


async def test_message_typed_while_conversation_opens_goes_to_it(app, machine, wire, gateway, monkeypatch):
    async def open_after_keys_arrive(workspace, row):
        await until(lambda: not ui.app.keys.is_idle)
        return await original_chat_of(workspace, row)

    original_chat_of = opening.chat_of
    write_gateways(machine, "codex", {"work": gateway.url})
    run_conversation(machine, "codex", "work")
    async with app() as ui:
        await ui.press("ctrl+r")
        await ui.sees(SECRET, "1 chat")
        monkeypatch.setattr(opening, "chat_of", open_after_keys_arrive)
        await ui.press("enter", ["Go on"], "enter")
        await ui.until(lambda: gateway.sent("Go on"))
    assert not wire.requests
