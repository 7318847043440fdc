"""Permission modes and plan mode on the real harnesses."""

import json
import re
import sys

import pytest

from tests.app.tui.test_real_terminal import leave_harness, start
from tests.harnesses.test_gateway_chats import add, gateway  # noqa: F401
from tests.harnesses.test_real_chat import CLAUDE, CODEX, both
from tests.support import mcp_server
from tests.support.mock import Behaviour, usual
from tests.support.native_tui import send_in_native_tui
from twodials.catalog.choice import Choice, ChoiceRequest
from twodials.catalog.levels import label
from twodials.catalog.names import display_name, short_name

EDITING = {"claude": "Accept edits", "codex": "Workspace"}

# Codex's sandbox puts a .git in each folder that it may write to, and one in /tmp would mislead other tests.
KEEPS_OUT_OF_TMP = "[sandbox_workspace_write]\nexclude_slash_tmp = true\n"


def writing(machine, harness, name):
    if harness is CLAUDE:
        return "Write", {"file_path": str(machine.path(name)), "content": "new\n"}
    return "exec_command", {
        "cmd": f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {name}\n+new\n*** End Patch\nEOF"
    }


def script(wire, calls):
    """The model makes these calls, one after another."""
    calls = iter(calls)
    wire.behave = lambda seen: Behaviour("Done.", input_tokens=100, tool=next(calls, None))


def is_planning(seen):
    if seen.is_anthropic:
        return re.findall(r"Plan mode (?:is|still) active|Exited Plan Mode", json.dumps(seen.items))[-1:] not in (
            [],
            ["Exited Plan Mode"],
        )
    return re.findall(r"# Plan Mode|# Collaboration Mode: Default", json.dumps(seen.items))[-1:] == ["# Plan Mode"]


async def cycle(ui):
    names = [ui.mode]
    while await ui.press("shift+tab") or ui.mode != names[0]:
        names.append(ui.mode)
    return names


@both
async def test_ten_edits_ask_nothing_in_the_mode_that_accepts_them(app, machine, wire, harness):
    machine.codex_config('sandbox_mode = "read-only"', KEEPS_OUT_OF_TMP)
    config = machine.path("~/.codex/config.toml").read_text()
    async with app(ChoiceRequest(harness.other if harness is CLAUDE else "gpt-5.5")) as ui:
        await ui.say("hello")
        await ui.switch_to(EDITING[harness.name])
        script(wire, [writing(machine, harness, f"{number}.txt") for number in range(10)])
        await ui.say("ten edits")
        assert [(call.state, call.diff) for call in ui.tool_calls] == [("done", "+new")] * 10
        await ui.press("ctrl+n")  # the mode is the chat's
        await ui.pick(harness.other if harness is CLAUDE else "gpt-5.5")
        script(wire, [writing(machine, harness, "asked.txt")])
        await ui.press(["one more"], "enter")
        await ui.sees(f"{harness.title} wants to")
    assert len(list(machine.project.glob("*.txt"))) == 10
    assert machine.path("~/.codex/config.toml").read_text() == config
    assert not machine.path("~/.claude/settings.json").exists()


@both
async def test_plan_mode_reaches_the_wire_and_outlasts_a_restart(app, wire, harness):
    async with app(ChoiceRequest(harness.one, "high")) as ui:
        first = ui.mode
        await ui.say("before")
        await ui.switch_to("Plan")
        await ui.say("planning")
    async with app() as ui:
        assert ui.mode.startswith("Plan")
        await ui.say("again")
        await ui.switch_to(first)
        await ui.say("after")
    assert [is_planning(seen) for seen in wire.requests] == [False, True, True, False]
    assert {seen.dials for seen in wire.requests} == {(harness.one, "high")}


@both
async def test_bypass_is_offered_only_if_the_users_own_settings_start_in_it(app, machine, wire, harness):
    machine.env["IS_SANDBOX"] = "1"  # or Claude Code refuses that mode to root
    bypass = {"permissions": {"defaultMode": "bypassPermissions"}}
    machine.write(".claude/settings.json", bypass)
    async with app(ChoiceRequest(harness.one)) as ui:
        usual_modes = ["Manual", "Accept edits", "Plan", "Auto"], ["Workspace", "Plan (Workspace)", "Read only"]
        assert await cycle(ui) == usual_modes[harness is CODEX]
    machine.path(".claude/settings.json").unlink()
    machine.write("~/.claude/settings.json", bypass)
    machine.codex_config('sandbox_mode = "danger-full-access"')
    outside = machine.home / "outside"
    async with app(ChoiceRequest(harness.one)) as ui:
        await ui.say("hello")
        assert (await cycle(ui))[0] == ("Bypass permissions" if harness is CLAUDE else "Full access")
        command = f"touch {outside}"
        script(wire, [("Bash", {"command": command}) if harness is CLAUDE else ("exec_command", {"cmd": command})])
        await ui.say("after a whole round")
    assert outside.exists()


@pytest.mark.parametrize("model", ["haiku", "opusplan", "claude-haiku-4-5"])
@pytest.mark.parametrize("setting", ["usual", "other planners", "a saved level", "picked before"])
async def test_a_model_that_plan_mode_replaces_mid_chat_is_shown_as_sent(app, machine, wire, model, setting):
    env = {"ANTHROPIC_DEFAULT_SONNET_MODEL": "claude-sonnet-4-6", "ANTHROPIC_DEFAULT_OPUS_MODEL": "claude-opus-4-7"}
    settings = {} if setting == "usual" else {"env": env}
    if setting == "a saved level":
        planner = env["ANTHROPIC_DEFAULT_OPUS_MODEL" if model == "opusplan" else "ANTHROPIC_DEFAULT_SONNET_MODEL"]
        settings["modelSettings"] = {planner: {"effortLevel": "low"}}
    machine.write("~/.claude/settings.json", settings)
    async with app(ChoiceRequest(model, "low" if setting == "picked before" else None)) as ui:
        await ui.say("hello")
        await ui.press("ctrl+t", "home", "enter", "escape")
        for mode in ("Plan", "Manual"):
            await ui.switch_to(mode)
            shown = ui.composer
            await ui.say(mode)
            sent, level = wire.dials(mode)
            assert "…" not in shown and (label(level) if level else "No levels") in shown
            assert short_name(display_name(sent)) in shown.rpartition("→")[2] or (mode, model) == ("Manual", "opusplan")
            assert not (ui.receipts[-1].substituted or ui.receipts[-1].shown)


async def test_in_plan_mode_the_preview_is_about_the_model_that_would_answer(app, wire):
    async with app(ChoiceRequest("sonnet", "high")) as ui:
        await ui.say("hello")

        def previewed(model):
            return " ".join(note.text for note in ui.workspace.dials.preview(Choice("claude", model, "high")))

        assert "the price of Claude Sonnet" in previewed("haiku") and "uncached" in previewed("haiku")
        await ui.switch_to("Plan")
        assert "plan mode, which uses Claude Sonnet" in previewed("haiku")
        assert "price" not in previewed("haiku") and "reads them again" in previewed("opusplan")
        await ui.pick("opusplan high")
        await ui.say("plan")
        assert "uncached" not in previewed("opus") and "uncached" in previewed("sonnet")


async def test_codexs_plan_level_is_what_default_means_there(app, machine, wire):
    machine.codex_config('model_reasoning_effort = "low"\nplan_mode_reasoning_effort = "xhigh"')
    wire.behave = lambda seen: Behaviour("<proposed_plan>\n# Mend it\n\n- **first** the loop\n</proposed_plan>")
    async with app(ChoiceRequest(CODEX.one)) as ui:
        await ui.press(["/plan"], "enter")
        await ui.shows("Default (Extra high)")
        await ui.say("default")
        await ui.sees("Mend it • first the loop", "Shift+Tab to a mode that may edit")
        await ui.press(["/effort high"], "enter")
        await ui.say("picked")
        await ui.press(["/effort default"], "enter")
        await ui.switch_to("Workspace")
        await ui.shows("Default (Low)")
        await ui.say("after")
    assert [(seen.effort, is_planning(seen)) for seen in wire.requests] == [
        ("xhigh", True),
        ("high", True),
        ("low", False),
    ]


async def test_codex_gets_the_users_own_sandbox_back_after_a_round(app, machine, wire):
    (extra := machine.home / "extra").mkdir()
    machine.codex_config("", f'[sandbox_workspace_write]\nwritable_roots = ["{extra}"]\nexclude_slash_tmp = true\n')
    async with app(ChoiceRequest(CODEX.one)) as ui:
        await ui.switch_to("Read only")
        await ui.say("hello")
        await ui.switch_to("Workspace")
        await ui.say(f"TOOL exec_command {json.dumps({'cmd': f'touch {extra}/in {machine.home}/out'})}")
    assert (extra / "in").exists() and not (machine.home / "out").exists()


@pytest.mark.parametrize(("key", "mode"), [("1", "Manual"), ("2", "Plan"), ("3", "Accept edits")])
async def test_the_answer_to_a_plan_decides_the_mode(app, machine, wire, key, mode):
    async with app(ChoiceRequest("opusplan")) as ui:
        await ui.say("hello")
        await ui.switch_to("Plan")
        await ui.say("plan it")
        path = re.findall(r"/\S+/plans/[\w-]+\.md", json.dumps(wire.requests[-1].items))[-1]
        machine.write(path, "# Steps\n\n1. Mend **the loop**\n\n1. Test `it`")
        await ui.press(["TOOL ExitPlanMode {}"], "enter")
        await ui.sees("Steps 1 Mend the loop 2 Test it")
        await ui.press(key)
        await ui.idle()
        await ui.until(lambda: ui.mode == mode and ("→ Opus" in ui.composer) == (mode == "Plan"))
        await ui.say("go on")
    assert ("opus" in wire.dials("go on")[0]) == is_planning(wire.requests[-1]) == (mode == "Plan")


async def test_a_mode_that_the_harness_refuses_is_passed_over_from_then_on(app, wire):
    async with app(ChoiceRequest("claude-haiku-4-5")) as ui:
        await ui.say("hello")
        await ui.switch_to("Plan")
        await ui.press("shift+tab")
        await ui.sees("Auto mode is not available here")
        await ui.switch_to("Manual")
        assert await cycle(ui) == ["Manual", "Accept edits", "Plan"]


@pytest.mark.parametrize("harness", [CLAUDE, CODEX], ids=["claude", "codex"])
async def test_on_a_gateway_the_mode_outlasts_a_switch_of_model(app, machine, gateway, harness):  # noqa: F811
    add(machine, gateway, harness.name)
    async with app(ChoiceRequest("gw:z-ai/glm-5", "max")) as ui:
        await ui.switch_to("Plan")
        await ui.say("one")
        await ui.pick("qwen3-8b")
        await ui.say("two")
        assert ui.mode.startswith("Plan")
    sent = [(*seen.dials, is_planning(seen)) for seen in gateway.requests]
    assert sent == [("z-ai/glm-5", "max", True), ("qwen3-8b", None, True)]


async def test_claude_takes_a_mode_during_a_turn(app, machine, wire):
    wire.behave = lambda seen: (seen.prompt and wire.release.wait(), usual(seen))[1]
    async with app(ChoiceRequest(CLAUDE.other)) as ui:
        await ui.press([f"TOOL Write {json.dumps(writing(machine, CLAUDE, 'a.txt')[1])}"], "enter")
        await ui.until(lambda: wire.requests)
        await ui.switch_to("Accept edits")
        await ui.until(lambda: ui.workspace.controller.session.mode.name == "Accept edits")
        wire.release.set()
        await ui.idle()
    assert machine.path("a.txt").exists()


@both
@pytest.mark.parametrize("has_begun", [False, True])
def test_the_mode_goes_along_under_ctrl_o_and_comes_back(machine, wire, harness, has_begun):
    with start(machine, "--model", harness.other, "--effort", "high") as terminal:
        terminal.wait("⇧tab")
        if has_begun:
            terminal.press("hello\r", "└")
        terminal.press("/plan\r", "⇧tab Plan")
        send_in_native_tui(
            terminal, "over there", lambda: wire.sent("over there") and "plan mode" in terminal.text.lower()
        )
        terminal.idle(1)
        terminal.press("\x1b[Z", lambda: "plan mode" not in terminal.text.lower().rpartition("hello from")[2])
        terminal.press("left it", "left it")
        terminal.idle(0.3)  # or Enter counts as part of a paste
        terminal.press("\r", lambda: wire.sent("left it"))
        terminal.idle(1)
        leave_harness(terminal, machine, wire, harness.name)
        terminal.wait(lambda: re.search("⇧tab (Workspace|Auto|Manual) ", terminal.text))  # whichever follows Plan there
    there = next(seen for seen in wire.sent("over there") if seen.model == harness.other)
    assert is_planning(there) and there.effort == "high"


@pytest.mark.parametrize("has_begun", [False, True])
@pytest.mark.parametrize(
    ("configured", "presses", "shown", "sandbox"),
    [
        ("danger-full-access", 2, "Read only", "read-only"),
        ("danger-full-access", 3, "Workspace", "workspace-write"),
        ("read-only", 1, "Workspace", "workspace-write"),
        ("read-only", 0, "Read only", "read-only"),
        ("danger-full-access", 0, "Full access", "danger-full-access"),
    ],
)
def test_codexs_sandbox_goes_along_under_ctrl_o(machine, wire, configured, presses, shown, sandbox, has_begun):
    config = machine.codex_config(f'sandbox_mode = "{configured}"', KEEPS_OUT_OF_TMP)
    before = config.read_text()
    with start(machine, "--model", CODEX.other) as terminal:
        terminal.wait("⇧tab")
        if has_begun:
            terminal.press("hello\r", "└")
        terminal.press("\x1b[Z" * presses, f"⇧tab {shown} ")
        send_in_native_tui(terminal, "over there", lambda: wire.sent("over there"))
        leave_harness(terminal, machine, wire, "codex")
        terminal.wait("own interface, with")
        # A visit with no turn leaves only a row of settings. The key does nothing until the first has been read.
        terminal.wait(lambda: "Ask Codex" in terminal.text or terminal.send("\x0f") or terminal.idle(1))
        leave_harness(terminal, machine, wire, "codex")
        terminal.press("back here\r", lambda: wire.sent("back here"))
        assert f"⇧tab {shown} " in terminal.text
    there = next(seen for seen in wire.sent("over there") if seen.model == CODEX.other)
    for seen in (there, wire.sent("back here")[-1]):
        assert re.findall(r"`sandbox_mode` is `([\w-]+)`", json.dumps(seen.items))[-1] == sandbox
    assert config.read_text().startswith(before.partition("[")[0]) and config.read_text().count("sandbox_mode") == 1


def test_ctrl_o_can_write_to_a_codex_chat_that_has_an_mcp_server(machine, wire):
    machine.codex_config("", f'[mcp_servers.shop]\ncommand = "{sys.executable}"\nargs = ["{mcp_server.__file__}"]\n')
    with start(machine, "--model", "gpt-5.5") as terminal:
        terminal.wait("⇧tab")
        terminal.press("hello\r", "└")
        send_in_native_tui(terminal, "over there", lambda: wire.sent("over there"))
        leave_harness(terminal, machine, wire, "codex")
    assert any("mcp__shop" in json.dumps(seen.body) for seen in wire.sent("over there"))


@pytest.mark.parametrize("leaves_before_quitting", [False, True])
async def test_plan_modes_own_level_does_not_become_the_chats_after_a_restart(app, wire, leaves_before_quitting):
    async with app(ChoiceRequest("gpt-6-astra", "default")) as ui:
        await ui.say("one")
        await ui.switch_to("Plan")
        await ui.say("two")
        if leaves_before_quitting:
            await ui.switch_to("Read only")
            await ui.until(lambda: not ui.workspace.controller.session.mode.plans)
        else:
            await ui.workspace.controller.start_early()
    async with app() as ui:
        await ui.workspace.controller.catch_up()
        await ui.switch_to("Read only")
        await ui.say("three")
        assert ui.workspace.chat.choice.effort is None
    assert [seen.effort for seen in wire.requests] == ["low", "medium", "low"]


async def test_a_message_after_plan_is_sent_unless_a_dial_moves(app, wire):
    async with app(ChoiceRequest("sonnet")) as ui:
        await ui.say("/plan one")
        await ui.press(["/model haiku"], "enter")
        await ui.switch_to("Manual")
        await ui.press(["/plan two"], "enter")
        await ui.sees("Not sent yet")
        assert ui.draft == "two"
    assert len(wire.requests) == 1 and is_planning(wire.sent("one")[0])


async def test_codexs_question_and_its_answer_stay_in_the_transcript(app, wire):
    options = [{"label": name, "description": "d"} for name in ("tea", "coffee")]
    questions = [{"id": "a", "header": "h", "question": "Which drink?", "options": options}]
    tools = iter([("request_user_input", {"questions": questions})])
    wire.behave = lambda seen: Behaviour("Done.", tool=next(tools, None))
    async with app(ChoiceRequest("gpt-5.5", "high")) as ui:
        await ui.press(["/plan ask me"], "enter")
        await ui.sees("Something else")
        await ui.press("2")
        await ui.sees("Question ✓ Which drink? → coffee", "Done.")
