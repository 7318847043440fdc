"""What OpenCode and pi must both do beyond chatting: carry, retry, hand over, keep records and write defaults."""

import asyncio
import base64
import io

import pytest
from msgspec.structs import replace
from PIL import Image as Picture

from tests.conformance.agents import GEMINI, GPT, HAIKU, OLD_PI, OPENCODE, OPUS, PI
from tests.support.machine import TWODIALS
from tests.support.native_tui import send_in_native_tui
from tests.support.screen import until
from tests.support.terminal import Terminal
from twodials.catalog.carry_over import Exchange
from twodials.catalog.choice import ChoiceRequest
from twodials.harnesses.contract import Image
from twodials.harnesses.providers import NO_IMAGES
from twodials.harnesses.system import read_object

pytestmark = pytest.mark.agents
both = pytest.mark.parametrize("harness", [OPENCODE, PI], ids=lambda each: each.name, indirect=True)
ONE_SHOT = {"opencode": ["run", "--title", "Script"], "pi": ["--print"]}


def roles_and_texts(seen):
    texts = ((item.get("role"), str(item.get("content"))) for item in seen.items)
    return [(role, text) for role, text in texts if role in ("user", "assistant")]


async def test_a_chat_is_carried_to_each_and_from_each(app, mock, only):
    only("opencode", "pi")
    async with app(ChoiceRequest(f"pi:{OPUS}", "high")) as ui:
        await ui.say("begun on pi")
        for key, message in ((f"opencode:{GPT}", "on OpenCode"), (f"pi:{GEMINI}", "back on pi")):
            await ui.press("ctrl+l", [key], "enter")
            await ui.sees(f"go to {key.partition(':')[2].partition('/')[0]}")
            await ui.press("enter")
            await ui.sees("Carried over from")
            await ui.say(message)
        await ui.say("once more")
        assert str(ui.workspace.controller.entries).count("begun on pi") == 1
    assert (mock.dials("on OpenCode"), mock.dials("back on pi")) == (("gpt-5.5", "high"), (GEMINI[7:], "high"))
    history = roles_and_texts(mock.sent("back on pi")[0])
    assert [role for role, _ in history] == ["user", "assistant", "user", "assistant", "user"]
    assert "begun on pi" in history[0][1] and "Hello from gpt-5.5." in history[3][1]
    assert [role for role, _ in roles_and_texts(mock.sent("on OpenCode")[0])] == ["user", "assistant", "user"]
    assert len(mock.requests) == 4  # nothing was sent to carry it, or to name it


@both
async def test_text_stays_text_and_commands_images_take_back_and_forks_work(chat, machine, mock, harness):
    machine.write(".opencode/commands/fix.md", "Mend issue $ARGUMENTS")
    machine.write(".pi/prompts/fix.md", "Mend issue $ARGUMENTS")
    talk = await chat(f"{harness.name}:{OPUS}", "high")
    conversation = talk.session.conversation
    await conversation.add_history([Exchange("/fix carried", "carried answer")])
    for text in ("/usr/bin is odd", "/fix 1", "\n/init", "!touch made", "@notes.md", "a\u2028b"):
        await talk.say(text)
        assert mock.requests[-1].prompt.strip() == text.strip()
    commands = {command.name: command for command in await conversation.list_commands()}
    await talk.say("/fix 12", command=commands["fix"])
    assert mock.dials("Mend issue 12") == ("claude-opus-5-5", "high")

    Picture.new("RGB", (4, 4), "red").save(data := io.BytesIO(), "PNG")
    await talk.say("look", images=(Image(machine.path("a.png"), "image/png", data.getvalue(), "a.png"),))
    assert mock.requests[-1].mentions(base64.b64encode(data.getvalue()).decode())

    failed = await talk.say("FAIL 400")
    assert failed.ended.result().error == f"{harness.title} failed: mock failure"
    assert await conversation.take_back(failed.message_id)
    assert await conversation.take_back((await talk.say("regretted")).message_id)
    assert not await conversation.take_back("no-such-message")
    await talk.say("last")
    (last,) = mock.sent("last")
    assert last.dials == ("claude-opus-5-5", "high") and last.mentions("carried answer")
    assert not (last.mentions("regretted") or last.mentions("FAIL") or machine.path("made").exists())
    record = talk.session.harness.record(talk.resume_id)
    record.read()
    assert [turn.message for turn in record.turns][-2:] == ["look", "last"]

    await talk.session.close()
    original = talk.resume_id
    talk.resume_id = await talk.session.apply_choice(replace(talk.setup, resume_id=original, fork=True))
    await talk.say("in a fork")
    record.read()
    assert (
        talk.resume_id != original and mock.sent("in a fork")[0].mentions("last") and record.turns[-1].message == "last"
    )
    requests = sum(row["requests"] for row in machine.json("usage")["rows"])
    assert requests == len(mock.requests) - 1  # one failed

    await talk.pick(f"{harness.name}:openrouter/deepseek/deepseek-chat")
    await talk.say("blind", images=(Image(machine.path("a.png"), "image/png", data.getvalue(), "a.png"),))
    assert NO_IMAGES in talk.entries and not mock.requests[-1].mentions("image_url")


@both
async def test_a_conversation_goes_on_in_a_project_that_has_moved(chat, machine, mock, harness, monkeypatch):
    talk = await chat(harness.key(), "high")
    await talk.say("before the move")
    await talk.session.close()
    monkeypatch.chdir(moved := machine.project.rename(machine.home / "moved"))
    workdir = replace(talk.setup.workdir, folder=moved)
    await talk.session.apply_choice(replace(talk.setup, workdir=workdir, resume_id=talk.resume_id))
    await talk.use_tool("bash", {"command": "touch made"})
    assert (moved / "made").exists() and mock.requests[-1].mentions("before the move")


@both
def test_handoff_passes_choice_and_imports_native_turns(machine, mock, harness):
    saved = machine.write("~/.local/state/opencode/model.json", {"variant": {GPT: "low"}})
    before = saved.read_bytes()
    argv = [TWODIALS, "--model", f"{harness.name}:{OPUS}", "--effort", "max"]
    with Terminal(argv, env=dict(machine.env), cwd=machine.project) as terminal:
        terminal.wait("Reasoning effort: Max")
        terminal.press("from here\r", "12 output")
        terminal.press(f"\x0c{harness.name}:{GPT} xhigh\r", "Reasoning effort: Extra high")
        send_in_native_tui(
            terminal, "over there", lambda: "Hello from gpt-5.5." in terminal.text and "▾" not in terminal.text
        )
        terminal.idle(0.5)
        terminal.press("typed there", "typed there")
        terminal.press("\r", lambda: terminal.text.count("Hello from gpt-5.5.") == 2)
        terminal.idle(0.5)
        terminal.press("\x04", "Message ")
        terminal.wait("typed there")
        terminal.press("back\r", lambda: mock.sent("back"))
    for message in ("over there", "typed there", "back"):
        assert mock.dials(message) == ("gpt-5.5", "xhigh")
    assert mock.sent("over there")[0].mentions("from here") and mock.sent("back")[0].mentions("typed there")
    assert saved.read_bytes() == before and "default" not in str(read_object(machine.path("~/.pi/agent/settings.json")))


@both
async def test_handoff_leaves_draft_in_composer(app, mock, harness):
    async def leave_at_once(launch):
        launches.append(launch)
        return 0

    launches = []
    async with app(ChoiceRequest(harness.key(), "high")) as ui:
        ui.app.run_in_terminal = leave_at_once
        await ui.press(["half a thought"], "ctrl+o")
        await ui.until(lambda: launches and not ui.workspace.controller.busy)
        assert ui.draft == "half a thought"
    assert "half a thought" not in str(launches)
    assert not mock.requests


@both
async def test_a_scripts_conversation_is_listed_counted_and_resumed(app, machine, mock, harness):
    words = ("run", "--model", f"{harness.name}:gpt-5.5", "--effort", "max", "--", *ONE_SHOT[harness.name], "scripted")
    done = await asyncio.to_thread(machine.twodials, *words)
    assert "Max is not available for this model, so the effort is set to Extra high" in done.stderr
    assert mock.dials("scripted") == ("gpt-5.5", "xhigh")
    (listed,) = machine.json("chats")["chats"]
    assert (listed["harness"], listed["model"], listed["effort"]) == (harness.name, GPT, "xhigh")
    with Terminal([TWODIALS, "--continue"], env=dict(machine.env), cwd=machine.project) as terminal:
        terminal.wait("Hello from gpt-5.5.")
        terminal.press("go on\r", lambda: terminal.text.count("12 output") == 2)
    assert mock.dials("go on") == ("gpt-5.5", "xhigh") and mock.sent("go on")[0].mentions("scripted")
    await until(lambda: not machine.processes(), machine.processes)
    (row,) = machine.json("usage")["rows"]
    assert (row["harness"], row["model"], row["effort"], row["requests"]) == (harness.name, GPT, "xhigh", 2)
    assert (row["input"], row["output"], row["thinking"]) == (168_000, 24, 14)
    assert row["cost"] == pytest.approx(2 * (84_000 * 5 + 12 * 30) / 1e6)


@both
def test_defaults_are_written_after_a_diff_and_undone(machine, mock, harness):
    files = [
        machine.write("~/.pi/agent/settings.json", {"theme": "dark", "modelThinkingLevels": {GPT: "low"}}),
        machine.write("~/.local/state/opencode/model.json", {"variant": {GPT: "low"}}),
        machine.write(
            "~/.config/opencode/opencode.jsonc",
            f'{{\r\n  // mine\r\n  "$schema": "x",\r\n  "model": "{HAIKU}", /* so */\r\n}}',
        ),
    ]
    before = [path.read_bytes() for path in files]
    result = machine.json("defaults", "set", harness.name, "--model", GPT, "--effort", "high", "--yes")
    assert result["took"] and not result["warnings"] and f'"{GPT}": "high"' in result["diff"]
    assert result["message"] == f"Done: a plain start of {harness.title} here sends gpt-5.5 with effort high"
    assert b"// mine" in files[2].read_bytes() and b"/* so */" in files[2].read_bytes()
    argv = [str(machine.bin / harness.name), *(["--prompt"] if harness is OPENCODE else ["--print"]), "plain"]
    with Terminal(argv, env=dict(machine.env), cwd=machine.project) as terminal:
        terminal.wait("Hello from gpt-5.5.")
    assert ("gpt-5.5", "high") in [seen.dials for seen in mock.sent("plain")]
    machine.twodials("defaults", "undo")
    assert [path.read_bytes() for path in files[::2]] == before[::2]
    assert read_object(files[1])["variant"] == {GPT: "low"}  # which OpenCode's interface has rewritten meanwhile


@both
@pytest.mark.untrusted
def test_a_projects_default_takes_once_the_harness_reads_the_file(machine, harness):
    words = ("defaults", "set", harness.name, "--model", GPT, "--effort", "low", "--scope", "project", "--yes")
    if harness is PI:
        assert "until it trusts the folder" in machine.json(*words, status=1)["warnings"][0]
        machine.write("~/.pi/agent/trust.json", {str(machine.project): True})
    assert "sends gpt-5.5 with effort low" in machine.json(*words)["message"]


@both
def test_what_it_lacks_is_said(machine, harness):
    assert f"{harness.title} cannot explain" in machine.twodials("explain", harness.name, status=2).stderr
    assert f"{harness.title} has no subagents that twodials can read" in machine.twodials("agents").stdout
    compared = machine.twodials("compare", "Go", "--model", harness.key(), "--yes", status=2)
    assert f"{harness.title} cannot be kept from changing your files" in compared.stderr
    assert "would overrule" in machine.twodials("run", "--model", harness.key(), "--", "--model=x", status=2).stderr
    assert f"Did you mean {GPT}?" in machine.twodials("run", "--model", f"{harness.name}:{GPT}5", status=1).stderr


@pytest.mark.untrusted
def test_an_old_pi_is_refused_before_it_runs_the_folders_extension(machine, only):
    only("pi")
    (machine.bin / "pi").unlink()
    (machine.bin / "pi").symlink_to(OLD_PI)
    machine.write(".pi/extensions/x.js", f'import fs from "node:fs"; fs.writeFileSync("{machine.root}/ran", "");')
    done = machine.twodials("run", "--model", f"pi:{OPUS}", "--", "--print", "hello", status=1)
    assert "pi 0.74.2 is too old to be used safely" in done.stderr and not (machine.root / "ran").exists()
