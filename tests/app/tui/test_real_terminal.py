"""The installed command in a terminal, and Ctrl+O into the harnesses' own interfaces."""

import signal

import pytest

from tests.support.machine import TWODIALS
from tests.support.native_tui import open_native_tui, send_in_native_tui
from tests.support.terminal import Terminal

MODELS = {"claude": "claude-sonnet-4-6", "codex": "gpt-5.5"}


def start(machine, *args):
    return Terminal([TWODIALS, *args], env=dict(machine.env), cwd=machine.project)


def leave_harness(terminal, machine, wire, harness):
    """Ctrl+C clears or interrupts before it quits, so it is pressed until we are back."""
    for _ in range(100):
        if not any(f"/{harness} " in command and "--model" in command for command in machine.processes().values()):
            break
        terminal.send("\x04" if "Ctrl-D" in terminal.text else "\x03")
        terminal.idle(0.4)
    terminal.wait(lambda: "▾" in terminal.text or "╭─ Another conversation" in terminal.text)


@pytest.mark.parametrize("harness", MODELS)
def test_one_conversation_goes_through_both_interfaces(machine, wire, harness):
    model = MODELS[harness]
    config = machine.path("~/.codex/config.toml").read_text()
    with start(machine, "--model", model, "--effort", "high") as terminal:
        terminal.wait("Message")
        send_in_native_tui(terminal, "über there", f"Hello from {model}")
        leave_harness(terminal, machine, wire, harness)
        terminal.wait("own interface, with")
        terminal.press("\x1b,", "Medium")
        terminal.press("in the app\r", "· Medium · ")
        terminal.press("\x1b,", "Low")
        send_in_native_tui(terminal, "there again", lambda: wire.sent("there again") and "▾" not in terminal.text)
        leave_harness(terminal, machine, wire, harness)
        terminal.send("\x11")
        assert terminal.exit_status() == 0
        assert terminal.is_restored
    for message, level in (("über there", "high"), ("in the app", "medium"), ("there again", "low")):
        assert (model, level) in [seen.dials for seen in wire.sent(message)]
    assert any(seen.mentions("über there") and seen.mentions("in the app") for seen in wire.sent("there again"))
    assert "model_reasoning_effort" not in machine.path("~/.codex/config.toml").read_text().replace(config, "")


@pytest.mark.parametrize("harness", MODELS)
def test_handoff_leaves_draft_in_composer_and_out_of_arguments(machine, wire, harness):
    draft = "the staging password is made-up-4711"
    with start(machine, "--model", MODELS[harness]) as terminal:
        terminal.wait("Message")
        terminal.press(draft, draft)
        open_native_tui(terminal)
        assert "made-up-4711" not in str(machine.processes())
        leave_harness(terminal, machine, wire, harness)
        terminal.wait(f"│ {draft}")
    assert not wire.requests


def test_with_no_harness_the_demo_opens_and_keys_typed_during_start_up_count(machine):
    with start(machine) as terminal:
        terminal.send("early")
        terminal.wait("so this is the demo")
        terminal.press("\x0csonnet high\r\x1b.\x13 bird", "early bird")
        terminal.wait("alt+1 Sonnet 4.6 Max")
        assert "DEMO" in terminal.text
    assert not machine.ours.exists()


def test_a_kill_loses_no_commit(machine, wire):
    with start(machine) as terminal:
        terminal.wait("Message")
        terminal.send("\x0csonnet high\r")
        terminal.wait(lambda: (machine.ours / "layout.toml").exists() and (machine.ours / "settings.json").exists())
    with start(machine) as terminal:
        terminal.wait("Reasoning effort: High")
        assert "Claude Sonnet" in terminal.text


@pytest.mark.parametrize("how", ["\x03", "\x11", signal.SIGTERM])
def test_the_terminal_is_restored(machine, how):
    machine.env |= {"NO_COLOR": "1", "TERM": "xterm"}
    with start(machine, "--demo") as terminal:
        terminal.wait("Default (Medium)")
        terminal.send(how) if isinstance(how, str) else terminal.process.send_signal(how)
        assert terminal.exit_status() == 0
        assert terminal.is_restored
