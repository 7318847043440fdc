"""Tool calls, permission choices, subagents and images on the real harnesses."""

import base64
import io
import json
import random
import struct
import sys
import zlib

import pytest
from PIL import Image as Picture

from tests.harnesses.test_gateway_chats import KEY, add, gateway  # noqa: F401
from tests.harnesses.test_modes import KEEPS_OUT_OF_TMP, script, writing
from tests.harnesses.test_real_chat import CLAUDE, CODEX, both
from tests.support import mcp_server
from tests.support.mock import Behaviour
from tests.support.screen import running as running_app
from twodials.app.services.context import Context
from twodials.app.services.images import find_images
from twodials.catalog.choice import ChoiceRequest
from twodials.catalog.conversation import ToolCall
from twodials.harnesses.registry import real_harnesses


@pytest.fixture(autouse=True)
def _sandbox(machine, wire):
    machine.codex_config("", KEEPS_OUT_OF_TMP)


def running(harness, command, asks=False):
    if harness is CLAUDE:
        return "Bash", {"command": command, "description": "To see if it works"}
    escalated = {"sandbox_permissions": "require_escalated", "justification": "To see if it works"}
    return "exec_command", {"cmd": command} | (escalated if asks else {})


def recorded_calls(ui, harness):
    record = next(each for each in real_harnesses() if each.name == harness.name).record(ui.workspace.chat.resume_id)
    record.read()
    return [entry for turn in record.turns for entry in turn.entries if isinstance(entry, ToolCall)]


def png(side=1):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    noise = random.Random(1)
    pixels = zlib.compress(b"".join(b"\0" + noise.randbytes(side * 3) for _ in range(side)), 1)
    header = struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def images_in(seen):
    blocks = [block for item in seen.items if isinstance(item.get("content"), list) for block in item["content"]]
    encoded = [each.get("image_url") or each["source"]["data"] for each in blocks if "image" in each["type"]]
    return [base64.b64decode(each.rpartition(",")[2]) for each in encoded]


@both
async def test_each_call_shows_its_state_and_the_end_of_its_output(app, machine, wire, harness):
    machine.write("log.txt", "".join(f"line {number}\n" for number in range(1, 21)))
    commands = [("cat log.txt", False), ("cat missing.txt", False), ("touch denied", True)]
    script(wire, [running(harness, *each) for each in commands])
    name = "Bash" if harness is CLAUDE else "Shell"
    async with app(ChoiceRequest(harness.one), size=(80, 50)) as ui:
        await ui.press(["go"], "enter")
        await ui.sees("The model's reason: To see if it works")
        await ui.press("2")
        await ui.idle()
        await ui.sees(
            f"{name} cat log.txt ✓ … 17 earlier lines (alt+o or click) line 18 line 19 line 20", "touch denied ⊘ denied"
        )
        await ui.sees("cat missing.txt ✗ failed", "No such file")
        states = [(call.subject, call.state, call.output) for call in ui.tool_calls]
        assert [(call.subject, call.state, call.output) for call in recorded_calls(ui, harness)][:2] == states[:2]
    async with app(size=(80, 50)) as ui:
        assert [(call.subject, call.state, call.output) for call in ui.tool_calls] == states
        await ui.press("alt+o")
        await ui.sees("✓ line 1 line 2 line 3")


@both
async def test_ctrl_c_at_a_request_stops_the_turn_before_the_model_is_asked_again(app, machine, wire, harness):
    script(wire, [running(harness, "touch unwanted", asks=True)])
    async with app(ChoiceRequest(harness.one)) as ui:
        await ui.press(["go"], "enter")
        await ui.sees("touch unwanted ? waits for you", "^c stop")
        await ui.press("ctrl+c")
        await ui.sees("touch unwanted ■ stopped", "Interrupted")
        await ui.idle()
        assert len(wire.requests) == 1
        await ui.say("Do it another way")
    assert not machine.path("unwanted").exists()


async def test_calls_that_codex_makes_no_item_for_are_shown_once_as_failed(app, machine, wire):
    machine.codex_config('sandbox_mode = "read-only"')
    patch = "apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: gone.txt\n@@\n-two\n+2\n*** End Patch\nEOF"
    script(wire, [running(CODEX, command) for command in ("touch blocked", patch, "exit 3", "true")])
    async with app(ChoiceRequest("gpt-5.5"), size=(80, 40)) as ui:
        await ui.say("go")
        await ui.sees("touch blocked ✗ failed", "4 tool calls")
        # Codex 0.182 makes an item for this command, with its own reason in place of the output.
        assert "Read-only file system" in ui.words or "Command denied by sandbox" in ui.words
        expected = [("touch blocked", "failed"), ("gone.txt", "failed"), ("exit 3", "failed"), ("true", "done")]
        for calls in (ui.tool_calls, recorded_calls(ui, CODEX)):
            assert sorted((call.subject, call.state) for call in calls) == sorted(expected)
    async with app() as ui:
        await ui.say("again")
        assert len(ui.tool_calls) == 4


async def test_a_codex_script_that_fails_or_is_blocked_is_shown_and_leaves_no_call_running(app, machine, wire):
    machine.codex_config('sandbox_mode = "read-only"')
    run = 'text((await tools.exec_command({{cmd: "{}"}})).output)'.format
    both_ask = '[1, 2].map(n => tools.exec_command({cmd: "touch " + n, sandbox_permissions: "require_escalated"}))'
    scripts = [run("touch blocked"), "throw new Error('oops')", "text(1)", run("echo sandbox")]
    script(wire, [("exec", source) for source in (*scripts, f"await Promise.all({both_ask})")])
    async with app(ChoiceRequest("gpt-6-sol"), size=(80, 50)) as ui:
        await ui.press(["go"], "enter")
        await ui.until(lambda: [call.state for call in ui.tool_calls].count("waiting") == 2)
        await ui.sees("wants to run")
        await ui.press("2")
        await ui.sees("Error: oops", "⊘ denied", "■ stopped", "5 tool calls")
        for calls in (ui.tool_calls, recorded_calls(ui, CODEX)):
            # Codex 0.182 makes an item for the blocked command, and older releases only for its script.
            failed_subjects = {call.subject for call in calls if call.state == "failed"}
            assert failed_subjects in ({"touch blocked", scripts[1]}, set(scripts[:2]))


@pytest.mark.parametrize(
    ("keys", "yes"),
    [
        (["escape"], "Stop it"),
        (["ctrl+c"], "Quit, and stop it"),
        ([["/clear"], "enter"], "Stop it, and start a new chat"),
    ],
)
async def test_work_in_the_background_is_not_ended_without_a_question(app, machine, wire, keys, yes):
    machine.write("~/.claude/settings.json", {"permissions": {"allow": ["Bash"]}})
    script(wire, [("Bash", {"command": "sleep 654", "run_in_background": True})])
    async with app(ChoiceRequest(CLAUDE.one)) as ui:
        await ui.say("go")
        await ui.until(lambda: "sleep 654" in machine.processes().values())
        await ui.press(*keys)
        await ui.sees("Still at work", f"1 {yes}")
        assert "sleep 654" in machine.processes().values()
        await ui.press("1")
        if yes != "Quit, and stop it":
            await ui.until(lambda: "sleep 654" not in machine.processes().values())


async def test_a_subagents_request_names_it(app, wire):
    task = {"subagent_type": "general-purpose", "description": "tidy up", "run_in_background": False}
    task["prompt"] = 'TOOL Bash {"command": "touch made"}'
    async with app(ChoiceRequest(CLAUDE.one)) as ui:
        await ui.press([f"TOOL Agent {json.dumps(task)}"], "enter")
        await ui.sees("Asked by the subagent general-purpose: tidy up", "? waits for you")


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "WEBP"])
def test_an_image_that_is_cut_short_is_not_attached(machine, kind):
    Picture.linear_gradient("L").save(whole := io.BytesIO(), kind)
    machine.write("whole.png", whole.getvalue())
    machine.write("half.png", whole.getvalue()[: whole.tell() // 2])
    found = find_images("whole.png half.png", machine.project, real_harnesses()[0])
    assert (found.attached, found.left_out) == ("whole.png", ["half.png (the file is incomplete)"])


@both
async def test_an_edit_is_asked_and_shown_as_a_diff_with_a_relative_path(app, machine, wire, harness):
    machine.codex_config('sandbox_mode = "read-only"')
    path = str(machine.write("src/a.txt", "one\ntwo\nthree\n"))
    patch = "apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: src/a.txt\n@@\n-two\n+2\n*** End Patch\nEOF"
    edit = [("Read", {"file_path": path}), ("Edit", {"file_path": path, "old_string": "two", "new_string": "2"})]
    script(wire, edit if harness is CLAUDE else [("exec_command", {"cmd": patch})])
    async with app(ChoiceRequest(CLAUDE.one if harness is CLAUDE else "gpt-5.5")) as ui:
        await ui.press(["go"], "enter")
        await ui.sees("src/a.txt", "┃ -two ┃ +2")
        assert str(machine.root) not in ui.text
        await ui.press("1")
        await ui.sees("Edit src/a.txt +1 -1 ✓ -two +2")
        await ui.idle()
        assert recorded_calls(ui, harness)[-1].diff == ui.tool_calls[-1].diff


@both
async def test_a_rule_is_saved_where_its_choice_says(app, machine, wire, harness):
    call = running(harness, "git init made", asks=True)
    script(wire, [call, call])
    async with app(ChoiceRequest(harness.one)) as ui:
        await ui.press(["go"], "enter")
        saved = ".claude/settings.local.json" if harness is CLAUDE else "~/.codex/rules/default.rules"
        await ui.sees(
            "3 Always allow",
            "matches `git init" if harness is CLAUDE else "starts with `git init made`",
            f"Saved in {saved}",
        )
        await ui.press("3")
        await ui.sees("2 tool calls")
        assert [call.state for call in ui.tool_calls] == ["done", "done"]
    assert "init" in machine.path(saved).read_text()


async def test_in_a_worktree_claudes_rule_is_saved_where_its_choice_says(machine, wire):
    machine.program("lint", "")
    for command in (
        "init -q",
        "-c user.name=a -c user.email=a@b commit -q --allow-empty -m a",
        "worktree add -q ../tree",
    ):
        machine.run("git", *command.split())
    script(wire, [running(CLAUDE, "lint src")])
    async with running_app(lambda: Context.real(machine.home / "tree"), ChoiceRequest(CLAUDE.one)) as ui:
        await ui.press(["go"], "enter")
        await ui.sees("Saved in ~/shop/.claude/settings.local.json")
        await ui.press("3")
        await ui.sees("1 tool call")
    assert "lint" in machine.path(".claude/settings.local.json").read_text()


@both
async def test_for_the_rest_of_this_chat_asks_no_more_and_saves_nothing(app, machine, wire, harness):
    machine.codex_config('sandbox_mode = "read-only"')
    script(
        wire, [writing(machine, harness, "a.txt"), writing(machine, harness, "b.txt" if harness is CLAUDE else "a.txt")]
    )
    async with app(ChoiceRequest(CLAUDE.one if harness is CLAUDE else "gpt-5.5")) as ui:
        await ui.press(["go"], "enter")
        await ui.sees("3 Allow for the rest of this chat", "saves no setting" if harness is CLAUDE else "Saved nowhere")
        await ui.press("3")
        await ui.sees("2 tool calls")
        assert ui.mode == ("Accept edits" if harness is CLAUDE else "Read only")
    assert not machine.path(".claude").exists() and not machine.path("~/.codex/rules").exists()


@pytest.mark.parametrize("key", ["2", "3", "4"])
async def test_codex_offers_its_choices_for_an_mcp_tool(app, machine, wire, key):
    config = machine.codex_config(
        "", f'[mcp_servers.shop]\ncommand = "{sys.executable}"\nargs = ["{mcp_server.__file__}"]\n'
    )
    async with app(ChoiceRequest("gpt-5.5")) as ui:
        await ui.say("hello")
        script(wire, [("mcp__shop.poke", {"where": "here"})] * (1 if key == "2" else 2))
        await ui.press(["go"], "enter")
        await ui.sees('"where": "here"', "3 Allow for the rest of this chat 4 Always allow")
        assert ui.tool_calls[-1].state == "waiting"
        await ui.press(key)
        await ui.sees('shop poke {"where": "here"} ' + ("⊘ denied" if key == "2" else "✓ It was poked."))
        await ui.idle()
    assert ("poke" in config.read_text()) == (key == "4")


async def test_a_call_that_a_rule_denies_is_shown_as_denied(app, machine, wire):
    machine.write("~/.claude/settings.json", {"permissions": {"deny": ["Bash(touch *)"]}})
    script(wire, [running(CLAUDE, "touch a")])
    async with app(ChoiceRequest(CLAUDE.one)) as ui:
        await ui.say("go")
        assert [call.state for call in (*ui.tool_calls, *recorded_calls(ui, CLAUDE))] == ["denied"] * 2


@both
async def test_an_interrupted_call_is_shown_as_stopped(app, machine, wire, harness):
    machine.write("~/.claude/settings.json", {"permissions": {"allow": ["Bash"]}})
    script(wire, [running(harness, "touch begun; sleep 50")])
    async with app(ChoiceRequest(harness.one)) as ui:
        await ui.press(["go"], "enter")
        await ui.sees("sleep 50 … running")
        await ui.until(machine.path("begun").exists)
        await ui.press("escape")
        await ui.sees("sleep 50 ■ stopped", "Interrupted")


@pytest.mark.parametrize("kind", ["foreground", "background", "codex"])
async def test_a_subagent_is_one_line_with_its_model_and_level(app, machine, wire, kind):
    machine.write(
        ".claude/agents/scout.md", f"---\nname: scout\ndescription: d\nmodel: {CLAUDE.other}\neffort: low\n---\nx"
    )
    harness, line = CLAUDE, "Subagent scout: look around · Claude Sonnet 4.6 · Low ✓"
    task = {"subagent_type": "scout", "description": "look around", "prompt": "hi"}
    calls = iter([("Agent", task | {"run_in_background": kind == "background"})])
    if kind == "codex":
        harness, line = CODEX, "Subagent scout · GPT-6 Sol · Low ✓"
        task = {
            "task_name": "scout",
            "message": "hi",
            "fork_turns": "none",
            "model": CODEX.other,
            "reasoning_effort": "low",
        }
        calls = iter([("collaboration.spawn_agent", task), ("collaboration.wait_agent", {"timeout_ms": 10000})])
    wire.behave = lambda seen: Behaviour("Done.", tool=next(calls, None) if seen.model == harness.one else None)
    async with app(ChoiceRequest(harness.one, "high")) as ui:
        await ui.say("go")
        await ui.sees(line)
        assert len(ui.tool_calls) == 1
        assert kind == "codex" or recorded_calls(ui, harness)[0].dials == ui.tool_calls[0].dials
    assert (harness.other, "low") in [seen.dials for seen in wire.requests]


@both
async def test_an_image_is_attached_by_its_path_or_the_user_is_told(app, machine, wire, harness):
    machine.write("shots/a.png", png(2))
    dropped = str(machine.write("~/Screen Shot.PNG", png(3))).replace(" ", "\\ ")
    machine.write("fake.jpg", "text")
    async with app(ChoiceRequest(harness.one)) as ui:
        await ui.press([f"Compare @shots/a.png with {dropped}, not gone.png or fake.jpg"])
        told = "Not attached: gone.png (there is no such file), fake.jpg (it is not a PNG"
        await ui.sees("Attaches a.png, Screen Shot.PNG", told)
        await ui.say("")
        await ui.sees("Attached 2 images", told)
        assert images_in(wire.requests[-1]) == [png(2), png(3)]
        for _ in range(2):
            await ui.press(["shots/a.png"])
            await ui.sees("Attaches a.png")
            await ui.say("")


@both
async def test_a_large_image_arrives_within_the_apis_limit(app, machine, wire, harness):
    machine.write("big.png", png(1800))
    async with app(ChoiceRequest(harness.one)) as ui:
        await ui.say("big.png")
    (image,) = images_in(wire.requests[-1])
    assert harness is CODEX or len(image) < 5 * 2**20 * 3 / 4


@both
async def test_on_a_gateway_an_image_arrives_and_no_output_keeps_the_key(app, machine, gateway, harness):  # noqa: F811
    machine.write("a.png", png(2))
    machine.write("keys.txt", f"key={KEY}")
    add(machine, gateway, harness.name)
    script(gateway, [running(harness, "cat keys.txt")])
    async with app(ChoiceRequest("gw:z-ai/glm-5")) as ui:
        await ui.say("see a.png")
        await ui.sees("cat keys.txt ✓", "key=…")
    assert images_in(gateway.requests[0]) == [png(2)]
    assert not any(KEY in path.read_text() for path in (machine.ours / "transcripts").iterdir())
