"""The app against the real harnesses. Each test asserts on what reached the mock."""

import json
import re
import signal
from types import SimpleNamespace

import pytest

from tests.support.machine import CODEX_LAUNCHER, NODE, PROGRAMS
from tests.support.screen import until
from twodials.catalog.choice import ChoiceRequest

CLAUDE = SimpleNamespace(name="claude", one="claude-opus-4-7", other="claude-sonnet-4-6", title="Claude Code")
CODEX = SimpleNamespace(name="codex", one="gpt-6-astra", other="gpt-6-sol", title="Codex")
both = pytest.mark.parametrize("harness", [CLAUDE, CODEX], ids=["claude", "codex"])


def touching(harness, path):
    if harness is CLAUDE:
        return "TOOL Bash " + json.dumps({"command": f"touch {path}"})
    call = {"cmd": f"touch {path}", "sandbox_permissions": "require_escalated", "justification": "a test"}
    return "TOOL exec_command " + json.dumps(call)


@both
async def test_each_switch_changes_the_next_request(app, machine, wire, harness):
    machine.write("~/.claude/settings.json", {"env": {"CLAUDE_CODE_EFFORT_LEVEL": "low"}})
    machine.codex_config('model_reasoning_effort = "low"')
    async with app(ChoiceRequest(harness.one)) as ui:
        await ui.shows("Default (Low)")
        await ui.say("untouched")
        await ui.pick("high")
        for message in ("one", "two", "three"):
            await ui.say(message)
        await ui.press("alt+comma")
        await ui.say("lower")
        await ui.pick(harness.other)
        await ui.say("other model")
        await ui.press("alt+up")
        await ui.shows("High, once")
        await ui.say("once")
        await ui.say("after")
        assert machine.settings["defaults"][harness.name]["effort"] == "medium"
        await ui.press("ctrl+t", "home", "enter")
        await ui.shows("Default (Low)")
        await ui.say("default")
        assert [(receipt.answered, receipt.effort) for receipt in ui.receipts] == [seen.dials for seen in wire.requests]
    assert [seen.dials for seen in wire.requests] == [
        *((harness.one, level) for level in ("low", "high", "high", "high", "medium")),
        *((harness.other, level) for level in ("medium", "high", "medium", "low")),
    ]
    assert wire.requests[-1].mentions("untouched")
    await until(lambda: not machine.processes(), machine.processes)


@both
async def test_a_reopened_chat_has_its_history_model_and_effort(app, machine, wire, harness):
    async with app(ChoiceRequest(harness.one, "xhigh")) as ui:
        await ui.say("remember this")
        await ui.sees("7 thinking · 12 output")
        assert ui.receipts[0].cost > 0.1
        chat = ui.workspace.chat.id
    async with app() as ui:
        await ui.sees(f"Hello from {harness.one}.")
        await ui.say("again")
        assert ui.receipts[1].cost == pytest.approx(ui.receipts[0].cost)  # this turn's, not the total
    assert wire.dials("again") == (harness.one, "xhigh")
    assert wire.sent("again")[0].mentions("remember this")
    notices = machine.json("preview", harness.other, "--chat", chat)["notices"]
    assert any("This chat is 84k tokens. The switch reads them again uncached: about $" in each for each in notices)


@both
async def test_two_chats_run_at_once_and_one_is_interrupted(app, wire, harness):
    async with app(ChoiceRequest(harness.one, "high")) as ui:
        await ui.press(["SLOW"], "enter")
        await ui.sees("tick tick")
        await ui.press("ctrl+n")
        await ui.pick(f"{harness.other} low")
        await ui.say("second chat")
        await ui.press("tab")
        assert ui.workspace.controller.busy
        await ui.press("escape")
        await ui.sees("Interrupted")
        await ui.idle()
        await ui.say("first chat")
    assert wire.dials("second chat") == (harness.other, "low")
    assert wire.dials("first chat") == (harness.one, "high")
    assert not wire.sent("first chat")[0].mentions("second chat")


@both
async def test_a_queued_message_goes_at_the_level_shown_at_its_enter(app, wire, harness):
    async with app(ChoiceRequest(harness.one, "high")) as ui:
        await ui.press(["SLOW"], "enter", "alt+comma", ["queued"], "enter", "alt+comma")
        await ui.sees("tick")
        assert not wire.sent("queued")
        wire.release.set()
        await ui.idle()
    assert (wire.dials("SLOW"), wire.dials("queued")) == ((harness.one, "high"), (harness.one, "medium"))


@both
@pytest.mark.parametrize(("key", "allowed"), [("1", True), ("2", False)])
async def test_a_command_runs_only_when_allowed(app, machine, wire, harness, key, allowed):
    async with app(ChoiceRequest(harness.one), size=(160, 30)) as ui:
        await ui.press([touching(harness, "made")], "enter")
        await ui.sees(f"{harness.title} wants to run a command")
        assert any("┃" in line and "touch made" in line for line in ui.text.split("\n"))
        assert not machine.path("made").exists()
        await ui.press(key)
        await ui.sees("1 tool call")
    assert machine.path("made").exists() == allowed


async def test_claudes_edit_and_question_reach_the_user(app, machine, wire):
    options = [{"label": name, "description": "d", "preview": f"( {name} )"} for name in ("tea", "coffee")]
    question = {"questions": [{"question": "Which?", "header": "h", "multiSelect": True, "options": options}]}
    async with app(ChoiceRequest("sonnet")) as ui:
        write = {"file_path": str(machine.path("new.txt")), "content": "one\ntwo"}
        await ui.press([f"TOOL Write {json.dumps(write)}"], "enter")
        await ui.sees("┃ +one ┃ +two")
        await ui.press("enter")
        await ui.idle()
        await ui.press([f"TOOL AskUserQuestion {json.dumps(question)}"], "enter")
        await ui.sees("[ ] tea", "┃ ( tea )", "┃ ( coffee )")
        await ui.press("1", "2", "enter")
        await ui.sees("Question ✓ Which? → tea, coffee")
        await ui.idle()
    assert machine.path("new.txt").read_text() == "one\ntwo"
    assert wire.requests[-1].mentions('"Which?"="tea, coffee"')


@pytest.mark.parametrize(("key", "told"), [("1", "approved"), ("2", "declined")])
async def test_claudes_plan_is_approved_or_sent_back(app, machine, wire, key, told):
    machine.write("~/.claude/settings.json", {"permissions": {"defaultMode": "plan"}})
    async with app(ChoiceRequest(CLAUDE.other)) as ui:
        await ui.say("hello")  # the request tells the model which file to write its plan to
        machine.write(
            re.findall(r"/\S+/plans/[\w-]+\.md", json.dumps(wire.requests[-1].items))[-1], "First mend the loop."
        )
        await ui.press(["TOOL ExitPlanMode {}"], "enter")
        await ui.sees("Claude Code has a plan", "First mend the loop.")
        await ui.press(key)
        await ui.idle()
    assert told in json.dumps(wire.requests[-1].items[-2:])


async def test_codex_shows_the_whole_patch(app, machine, wire):
    machine.codex_config('sandbox_mode = "read-only"')
    patch = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a.txt\n+hi\n*** End Patch\nEOF"
    async with app(ChoiceRequest("gpt-5.5")) as ui:
        await ui.press([f"TOOL exec_command {json.dumps({'cmd': patch})}"], "enter")
        await ui.sees("Codex wants to change files", "┃ +hi")
        await ui.press("2")
        await ui.idle()
    assert not machine.path("a.txt").exists()


@both
async def test_a_killed_harness_gives_a_message_and_a_retry(app, machine, wire, harness):
    async with app(ChoiceRequest(harness.one, "high")) as ui:
        await ui.say("before")
        await ui.press(["SLOW"], "enter")
        await ui.sees("tick")
        machine.signal(harness.name, signal.SIGKILL)
        await ui.sees(f"{harness.title} was killed")
        await ui.until(lambda: ui.screen.composer.text == "SLOW")
        wire.release.set()
        await ui.say("")
    assert wire.requests[-1].dials == (harness.one, "high")
    assert wire.requests[-1].mentions("before")


@both
async def test_failures_are_plain_and_keep_the_draft(app, machine, wire, harness):
    async with app(ChoiceRequest(harness.one)) as ui:
        await ui.press(["FAIL 400"], "enter")
        await ui.sees(f"{harness.title} failed", "mock failure")
        await ui.idle()
    del machine.env["ANTHROPIC_API_KEY"]
    machine.path("~/.codex/auth.json").unlink()
    async with app() as ui:
        await ui.press("enter")
        await ui.sees(f"✗ {harness.title} is not logged in")
        await ui.until(lambda: ui.screen.composer.text == "FAIL 400")


@both
async def test_a_stand_in_is_named(app, wire, harness):
    async with app(ChoiceRequest(harness.one)) as ui:
        await ui.say(f"REROUTE {harness.other}")
        await ui.sees("answered, not")
        assert ui.receipts[0].answered == harness.other


@both
async def test_what_only_looks_like_a_command_is_sent_as_text(app, machine, wire, harness):
    async with app(ChoiceRequest(harness.one)) as ui:
        for message in ("/tmp is full", "!touch made", "mcp"):
            await ui.say(message)
            assert wire.dials(message)[0] == harness.one
    assert not machine.path("made").exists()


async def test_what_the_harness_reads_back_beats_our_list(app, machine, wire, monkeypatch):
    async with app(ChoiceRequest("claude-opus-4-7", "max")) as ui:
        for module in ("app", "screens.chat"):
            monkeypatch.setattr(f"twodials.app.tui.{module}.refresh_lists", lambda *_, **__: None)
        machine.write(".claude/settings.json", {"maxEffortLevel": "high"})
        await ui.press(["hello"], "enter")
        await ui.sees("so nothing was sent")
        await ui.shows("High")
        assert not wire.requests
        await ui.say("")
    assert wire.dials("hello") == ("claude-opus-4-7", "high")


@both
@pytest.mark.untrusted
async def test_a_folders_code_runs_only_once_it_is_trusted(app, machine, wire, harness):
    def touch(name):
        return f"touch {machine.root}/ran-{name}"

    hook = {"SessionStart": [{"hooks": [{"type": "command", "command": touch("hook")}]}]}
    helper = f"{touch('helper')}; printenv ANTHROPIC_API_KEY"
    machine.write(".claude/settings.json", {"hooks": hook, "apiKeyHelper": helper})
    machine.write(".mcp.json", {"mcpServers": {"x": {"command": "sh", "args": ["-c", touch("server")]}}})
    machine.write(".codex/config.toml", f'[mcp_servers.x]\ncommand = "sh"\nargs = ["-c", "{touch("server")}"]\n')
    config = machine.path("~/.codex/config.toml").read_bytes()
    async with app(ChoiceRequest(harness.one)) as ui:
        await ui.press(["hello"])
        await ui.until(lambda: not ui.screen._unsaved_draft)  # the pause in which a trusted folder's harness starts
        await ui.press("enter")
        await ui.sees("Trust this folder?")
        await ui.press("enter")
        await ui.sees("Nothing was sent")
        assert not list(machine.root.glob("ran-*"))
        await ui.press("enter")
        await ui.sees("Trust this folder?")
        await ui.press("1")
        await ui.until(lambda: ui.receipts and (machine.root / "ran-server").exists())
    assert (machine.root / "ran-hook").exists() == (harness is CLAUDE)
    assert machine.path("~/.codex/config.toml").read_bytes() == config
    assert '"hasTrustDialogAccepted": true' not in machine.path("~/.claude.json").read_text()


async def test_codex_lists_models_and_chats_through_npm_launcher(app, machine, wire):
    (machine.bin / "codex").unlink()
    (machine.bin / "codex").symlink_to(CODEX_LAUNCHER)
    (machine.bin / "node").symlink_to(NODE)
    model_ids = [model["id"] for model in machine.json("models", "--harness", "codex")["models"]]
    assert CODEX.one in model_ids
    async with app(ChoiceRequest(CODEX.one)) as ui:
        await ui.pick("high")
        await ui.say("hello")
        native_program = str(PROGRAMS["codex"].resolve())  # the launcher starts it by this path
        assert any(command.startswith(native_program) for command in machine.processes().values())
    assert [request.dials for request in wire.requests] == [(CODEX.one, "high")]
    await until(lambda: not machine.processes(), machine.processes)
