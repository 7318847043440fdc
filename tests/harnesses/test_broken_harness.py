"""A harness that is missing, slow, broken, noisy, or upgraded while the app is open."""

import asyncio
import json
import signal

import pytest

from tests.support.screen import until
from tests.support.wrapper import wrap
from twodials.app.services import session
from twodials.catalog.choice import ChoiceRequest
from twodials.harnesses.process import stdio

MODELS = {"claude": "claude-opus-4-7", "codex": "gpt-5.5"}
both = pytest.mark.parametrize("harness", MODELS)
UNKNOWN = [
    {"type": "novel"},
    {"type": "assistant", "message": 7},
    {"type": "stream_event", "event": None},
    {"type": "control_response", "response": []},
    {"type": ["system"], "subtype": {}},
    {"method": "novel/thing", "params": 3},
    {"method": "turn/completed", "params": {"turn": []}},
    {"id": {"a": 1}, "result": None},
    [],
    7,
]
JUNK = (
    b"Welcome!\n\n\xff\x00\x1b[2J\n{broken\n"
    + b"[" * 5000
    + b"\n"
    + "\n".join(map(json.dumps, UNKNOWN)).encode()
    + b"\n"
)
BROKEN = {
    "import sys; sys.exit('libc is too old')": "exited with status 1: libc is too old. Check that it starts",
    "import sys; print('junk'); sys.stdin.read()": "did not answer within",
    "import json, sys\nfor line in sys.stdin: print(json.dumps({'type': 'control_response', 'response': "
    "{'request_id': json.loads(line)['request_id'], 'subtype': 'success', 'response': {}}}), flush=True)": (
        "answered in a form that twodials does not know"
    ),
}


@pytest.mark.parametrize("source", BROKEN, ids=["exits", "hangs", "unknown form"])
async def test_a_broken_harness_says_so_in_the_picker_and_never_blocks_the_other(
    app, machine, wire, monkeypatch, source
):
    machine.twodials("models", "--harness", "codex")
    machine.program("claude", source)
    monkeypatch.setattr(stdio, "REPLY_SECONDS", 3)
    async with app(listed=False) as ui:
        await ui.pick("gpt-5.5 high")
        await ui.press("ctrl+l")
        await ui.sees(BROKEN[source])
        await ui.press("escape")
        await ui.say("hello")
    assert wire.dials("hello") == ("gpt-5.5", "high")


def test_a_missing_harness_is_named_and_the_other_is_listed(machine, wire):
    (machine.bin / "claude").unlink()
    result = machine.json("models")
    assert {model["harness"] for model in result["models"]} == {"codex"}
    assert "Claude Code is not installed" in result["problems"][0]
    assert machine.json("run", "--dry-run")["harness"] == "codex"
    assert "not installed" in machine.twodials("run", "--model", "sonnet", status=1).stderr


def test_every_page_of_codexs_list_is_read(machine, wire):
    whole = machine.json("models", "--harness", "codex")
    wrap(machine, "codex", sent="""line.replace(b'"includeHidden"', b'"limit": 2, "includeHidden"')""")
    assert machine.json("models", "--harness", "codex") == whole
    assert len(whole["models"]) > 4


@both
@pytest.mark.logs_errors
async def test_junk_unknown_messages_and_a_50_mb_line_are_passed_over(app, machine, wire, harness):
    huge = (
        """(b'{"type": "x", "method": "x", "pad": "%s"}\\n' % (b"x" * 50 * 2**20) if b"Hello from" in line else b"")"""
    )
    wrap(machine, harness, printed=f"{JUNK!r} + {huge} + line")
    async with app(ChoiceRequest(MODELS[harness], "high")) as ui:
        await ui.say("hello")
        await ui.sees(f"Hello from {MODELS[harness]}.", "7 thinking")
    assert wire.dials("hello") == (MODELS[harness], "high")


async def test_a_line_without_end_stops_the_harness(app, machine, wire, monkeypatch):
    monkeypatch.setattr(stdio, "MAX_LINE_BYTES", 2**20)
    wrap(machine, "claude", printed="""b"x" * 2**21 if b"Hello " in line else line""")
    async with app(ChoiceRequest(MODELS["claude"])) as ui:
        await ui.press(["hello"], "enter")
        await ui.sees("sent a line of more than 1 MB, and was stopped", "Enter tries again")


@both
async def test_a_harness_that_hangs_in_mid_turn_is_stopped_by_escape(app, machine, wire, monkeypatch, harness):
    monkeypatch.setattr(session, "INTERRUPT_SECONDS", 0.2)
    async with app(ChoiceRequest(MODELS[harness], "high")) as ui:
        await ui.press(["SLOW"], "enter")
        await ui.sees("tick")
        machine.signal(harness, signal.SIGSTOP)
        await ui.press("escape")
        await ui.sees("did not react, so it was stopped")
        await ui.until(lambda: ui.screen.composer.text == "SLOW")
        wire.release.set()
        await ui.say("")
    assert wire.requests[-1].dials == (MODELS[harness], "high")
    await until(lambda: not machine.processes(), machine.processes)


async def test_an_upgrade_that_moves_an_alias_is_shown_before_anything_is_sent(app, machine, wire, monkeypatch):
    monkeypatch.setattr("twodials.app.tui.app._RECHECK_SECONDS", 600)  # it could notice the second upgrade first
    async with app(ChoiceRequest("opus", "high")) as ui:
        wrap(machine, "claude", env={"ANTHROPIC_DEFAULT_OPUS_MODEL": "claude-opus-4-6"})
        await ui.press("ctrl+l")
        await ui.sees("Claude Opus 4.6")
        await ui.press("escape")
        await ui.shows("Claude Opus 4.6")
        wrap(machine, "claude", env={"ANTHROPIC_DEFAULT_OPUS_MODEL": "claude-opus-4-7"})
        await ui.press(["hello"], "enter")
        await ui.shows("Claude Opus 4.7")
        await ui.until(lambda: ui.screen.composer.text == "hello" and not ui.workspace.controller.busy)
        assert not wire.requests
        await ui.say("")
    assert wire.dials("hello") == ("claude-opus-4-7", "high")


@pytest.mark.parametrize("slow_step", ["list", "prices"])
async def test_a_list_from_before_an_upgrade_does_not_undo_what_the_chat_has_learnt_since(
    app, machine, wire, monkeypatch, slow_step
):
    monkeypatch.setattr("twodials.app.tui.app._RECHECK_SECONDS", 600)
    wrap(machine, "claude", env={"ANTHROPIC_DEFAULT_OPUS_MODEL": "claude-opus-4-6"})
    async with app(ChoiceRequest("opus", "high")) as ui:
        lists, reached, released = ui.workspace.context.lists, asyncio.Event(), asyncio.Event()
        owner, method = (lists.harness("claude"), "list_models") if slow_step == "list" else (lists, "ensure_prices")
        step = getattr(owner, method)

        async def held(*arguments):
            answer = await step(*arguments)
            if "claude" in (arguments[-1], getattr(answer, "harness", "")):
                reached.set()
                await released.wait()
            return answer

        monkeypatch.setattr(owner, method, held)
        refresh = asyncio.create_task(lists.refresh("claude"))
        await reached.wait()
        wrap(machine, "claude", env={"ANTHROPIC_DEFAULT_OPUS_MODEL": "claude-opus-4-7"})
        await ui.press(["hello"])
        await ui.shows("Claude Opus 4.7")
        released.set()
        await refresh
        await ui.say("")
    assert wire.dials("hello") == ("claude-opus-4-7", "high")
