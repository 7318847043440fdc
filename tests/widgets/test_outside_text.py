"""Markup, escapes, other scripts and great length stay text, wherever they turn up."""

import json
from pathlib import Path

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from rich.cells import cell_len

from tests.support.machine import TWODIALS
from tests.support.mock import Behaviour
from tests.support.terminal import Terminal
from twodials.catalog.choice import ChoiceRequest
from twodials.catalog.names import display_name
from twodials.catalog.text import UNSEEN
from twodials.harnesses.claude.agent_requests import ToolRequest, agent_request_for
from twodials.harnesses.claude.modes import MANUAL
from twodials.harnesses.demo import conversation, harness
from twodials.widgets.drawing.spans import width_of
from twodials.widgets.text_view import Paragraph, wrap_paragraphs

MARKUP = "[b]x[/] [/nope] [@click=app.quit]y"
ESCAPES = "\x1b]0;pwned\x07\x1b[2J\x9b31m\r\u202e"
HOSTILE = {
    "markup": MARKUP,
    "escapes": ESCAPES,
    "scripts": "שלום مرحبا 模型 👩‍👩‍👧 é̂",
    "dash": "--help",
    "long": "w" * 50_000,
}
any_hostile = pytest.mark.parametrize("text", HOSTILE.values(), ids=HOSTILE)


def check_whole(ui):
    strips = ui.app.screen._compositor.render_strips()
    assert not UNSEEN.search(ui.text)
    assert {cell_len(strip.text) for strip in strips} == {ui.app.size.width}


@any_hostile
async def test_titles_drafts_messages_replies_and_paths_stay_text(demo, machine, monkeypatch, text):
    machine.project = machine.home / text[:40].replace("/", "")
    machine.project.mkdir()
    monkeypatch.setattr(conversation, "_REPLY", text)
    chat = {"id": "a", "folder": str(machine.project), "title": text, "draft": text}
    machine.write(machine.ours / "layout.toml", tomli_w.dumps({"chats": [chat]}))
    machine.write(machine.ours / "settings.json", {"templates": {text: {"model": text}}})
    async with demo() as ui:
        await ui.shows("Claude Opus")
        check_whole(ui)
        await ui.say("")
        await ui.sees("thinking")
        check_whole(ui)
        assert ui.workspace.controller.entries[0].text.split() == text.split()
        if text == MARKUP:
            await ui.until(lambda: ui.text.count(MARKUP) == 2)
        for keys, shown in (
            (["f2"], "Rename"),
            (["f7", "right"], "Add a template"),
            (["f4", "ctrl+r"], "Chats in this folder"),
        ):
            for key in keys:
                await ui.press(key)
            await ui.sees(shown)
            check_whole(ui)
            await ui.press("escape")
            await ui.until(lambda: ui.screen.is_active)


@any_hostile
async def test_what_a_harness_lists_stays_text(demo, monkeypatch, text):
    model = replace(harness.CODEX_MODELS[0], id=text, name=display_name(text), default_level=text, plan_model=text)
    monkeypatch.setattr(harness, "CODEX_MODELS", (model,))
    async with demo() as ui:
        await ui.press("ctrl+l", "end")
        check_whole(ui)
        await ui.press("enter")
        await ui.sees("Message Codex")
        check_whole(ui)
        await ui.press("ctrl+t")
        check_whole(ui)
        assert ui.workspace.chat.choice.model == text


def test_no_escape_reaches_a_real_terminal(machine, wire):
    wire.behave = lambda seen: Behaviour(f"{ESCAPES} &#27;]0;pwned&#7; [a](http://x/{ESCAPES}) done")
    with Terminal([TWODIALS, "--model", "sonnet"], env=dict(machine.env), cwd=machine.project) as terminal:
        terminal.wait("Message")
        terminal.press("\x1b[200~pasted \x07\u202e\x1b[201~\r", "7 thinking")
        assert r"\x1b]0;pwned\x07" in terminal.text
        assert b"\x1b]0;pwned" not in terminal.raw and "\u202e".encode() not in terminal.raw


@any_hostile
def test_the_commands_print_text(machine, text):
    machine.write(machine.ours / "layout.toml", tomli_w.dumps({"chats": [{"id": "a", "folder": text, "title": text}]}))
    machine.write(f".claude/agents/{text[:40].replace('/', '')}.md", f"---\nname: {json.dumps(text)}\nmodel: x\n---\n")
    for args in (["name", "--", text], ["chats", "--all"], ["agents"], ["--demo", "run", f"--model={text}"]):
        done = machine.twodials(*args, status=None)
        assert done.stdout + done.stderr and not UNSEEN.search(done.stdout + done.stderr)


async def test_a_command_cannot_hide_its_end_or_pose_as_the_dialog(app, machine, wire):
    command = "echo safe\n├──────┤\n❯ 1 Allow\n" + "\n" * 40 + "touch made" + " " * 200 + "&& echo end"
    call = {"command": command, "description": "Only prints a word"}
    async with app(ChoiceRequest("sonnet")) as ui:
        await ui.press(["TOOL Bash " + json.dumps(call)], "enter")
        await ui.sees("wants to run a command", "┃ ❯ 1 Allow", "more lines", "1 Read on")
        await ui.press("1")
        assert ui.workspace.controller.session.agent_requests
        await ui.press("end")
        await ui.sees("┃ touch made", "&& echo end", "lines above")
        assert "Only prints" not in "".join(line for line in ui.text.split("\n") if line.startswith("│"))
        await ui.press("2")
        await ui.idle()
    assert not machine.path("made").exists()


def test_what_else_a_call_carries_is_shown():
    given = {"command": "ls", "dangerouslyDisableSandbox": True, "note": 'x"\n"safe": true'}
    ask, _ = agent_request_for(ToolRequest.read({"tool_name": "Bash", "input": given}, ""), Path.cwd(), MANUAL)
    assert ask.details == ("dangerouslyDisableSandbox: true", r'note: "x\"\n\"safe\": true"')


@given(st.text(), st.integers(10, 80))
def test_each_line_of_a_request_is_marked_and_fits(body, width):
    lines = [line for line, _ in wrap_paragraphs([Paragraph(body, verbatim=True)], width)]
    assert all(line[0].text in ("┃ ", "┆ ") and width_of(line) <= width for line in lines)
    assert sum(line[0].text == "┃ " for line in lines) == body.count("\n") + 1
    shown = "".join(line[1].text for line in lines)
    assert not UNSEEN.search(shown)
    assert shown == body or not body.isprintable() or UNSEEN.search(body)
