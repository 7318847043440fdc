"""However twodials ends, nothing of it goes on, and the user's text is kept."""

import json
import signal
import subprocess

import psutil
import pytest

from tests.support.machine import PATIENCE, TWODIALS
from tests.support.native_tui import send_in_native_tui
from tests.support.screen import until
from tests.support.terminal import Terminal
from twodials.app.storage.transcript import CUT_OFF
from twodials.catalog.conversation import Reply, SystemMessage, UserMessage

MODELS = {"claude": "claude-sonnet-4-6", "codex": "gpt-5.5"}
LONG_COMMAND = {
    "claude": "TOOL Bash " + json.dumps({"command": "true; sleep 654; true"}),  # older releases refuse a leading sleep
    "codex": "TOOL exec_command " + json.dumps({"cmd": "sleep 654; true", "yield_time_ms": 30000}),
}
both = pytest.mark.parametrize("harness", MODELS)


def start(machine, *args):
    return Terminal([TWODIALS, *args], env=dict(machine.env), cwd=machine.project)


def is_sleeping(machine):
    return "sleep 654" in machine.processes().values()


def allow_commands(machine):
    machine.write("~/.claude/settings.json", {"permissions": {"allow": ["Bash"], "defaultMode": "default"}})
    machine.codex_config('sandbox_mode = "danger-full-access"')


def are_stopped(machine):
    """For twodials and for each harness that has a chat."""
    ours = [psutil.Process(pid) for pid, line in machine.processes().items() if "--model" in line]
    return [process.status() == psutil.STATUS_STOPPED for process in ours]


def stored(machine, name):
    return "".join(path.read_text() for path in machine.ours.glob(name))


@both
async def test_a_kill_ends_the_harness_and_the_command_that_it_runs(machine, wire, harness):
    allow_commands(machine)
    with start(machine, "--model", MODELS[harness]) as terminal:
        terminal.wait("Message")
        terminal.press(LONG_COMMAND[harness] + "\r", lambda: is_sleeping(machine))
        terminal.process.kill()
        await until(lambda: not machine.processes(), machine.processes)
    assert len(wire.requests) == 1


@both
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
async def test_the_harnesss_own_interface_ends_with_us(machine, wire, harness, how):
    allow_commands(machine)
    machine.write("~/.claude/settings.json", {"permissions": {"allow": ["Bash"]}})  # no prompt about the default mode
    # Under a shell that stays, since the system would hang up on the harness if we led the terminal's session.
    shell = ["sh", "-c", f"{TWODIALS} --model {MODELS[harness]}; cat"]
    with Terminal(shell, env=dict(machine.env), cwd=machine.project) as terminal:
        terminal.wait("Message")
        send_in_native_tui(terminal, LONG_COMMAND[harness], lambda: is_sleeping(machine))
        terminal.idle(1)  # the guard hears of new processes four times a second
        psutil.Process(terminal.process.pid).children()[0].send_signal(how)
        terminal.wait(lambda: sorted(machine.processes().values()) == ["cat", " ".join(shell)])


@both
def test_closing_the_window_in_the_harnesss_own_interface_ends_us_too(machine, wire, harness):
    with Terminal([TWODIALS, "--model", MODELS[harness]], env=dict(machine.env), cwd=machine.project) as terminal:
        terminal.wait("Message")
        send_in_native_tui(terminal, "hello", "Hello from")
        terminal.hang_up()
        assert terminal.process.wait(PATIENCE) == 0


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGHUP, signal.SIGINT])
@pytest.mark.parametrize("option", [[], ["--no-sandbox"]], ids=["sandbox", "none"])
async def test_no_check_or_copy_outlives_a_comparison(machine, wire, how, option):
    check = "if test -e made; then sleep 654 & wait; fi"
    prompt = "TOOL Write " + json.dumps({"file_path": "made", "content": "x"})
    command = ["compare", prompt, "--model", "sonnet", "--effort", "low", "--check", check, "--yes", *option]
    with subprocess.Popen([TWODIALS, *command], stdout=subprocess.DEVNULL) as process:
        await until(lambda: is_sleeping(machine))
        process.send_signal(how)
    await until(lambda: not machine.processes(), machine.processes)
    assert not list((machine.root / "tmp").glob("twodials-*"))


def test_a_copy_whose_guard_was_killed_too_is_removed_by_the_next_comparison(machine, wire):
    left = machine.write(machine.root / "tmp/twodials-trial-old/tree/a.txt", "a").parent
    left.chmod(0o500)
    machine.twodials("compare", "Go", "--model", "sonnet", "--check", "true", stdin="n\n", status=1)
    assert not left.parent.exists()


async def test_a_kill_keeps_steady_typing_and_the_reply_so_far(app, machine, wire):
    with start(machine, "--model", MODELS["claude"]) as terminal:
        terminal.wait("Message")
        terminal.press("SLOW\r", lambda: "tick tick" in stored(machine, "transcripts/*.unfinished"))
        terminal.wait(lambda: terminal.send("a") or 'draft = "aaa' in stored(machine, "layout.toml"))  # with no pause
        terminal.process.kill()
    for _ in range(2):
        async with app() as ui:
            said, reply, mark = ui.workspace.controller.entries
            assert (said.text, mark) == ("SLOW", SystemMessage(CUT_OFF, failure=True))
            assert isinstance(reply, Reply) and reply.text.startswith("tick tick")
            assert ui.workspace.chat.draft.startswith("aaa")
    assert not stored(machine, "transcripts/*.unfinished")


async def test_quitting_in_a_turn_keeps_the_reply_once(app, machine, wire):
    with start(machine, "--model", MODELS["codex"]) as terminal:
        terminal.wait("Message")
        terminal.press("SLOW\r", lambda: "tick" in stored(machine, "transcripts/*.unfinished"))
        terminal.press("\x11", "Still at work")
        terminal.send("\x11")
        assert terminal.exit_status() == 0
    async with app() as ui:
        assert [type(entry) for entry in ui.workspace.controller.entries] == [UserMessage, Reply, SystemMessage]


def test_ctrl_z_suspends_the_app_and_its_agent_and_keeps_the_draft(machine, wire):
    with Terminal(["bash", "--norc"], env=dict(machine.env), cwd=machine.project) as terminal:
        terminal.press(f"{TWODIALS} --model {MODELS['claude']}\r", "Message")
        terminal.press("SLOW\r", "tick")
        terminal.press("half a thought\x1a", "Stopped")
        assert are_stopped(machine) == [True, True] and "half a thought" in stored(machine, "layout.toml")
        terminal.press("fg\r", lambda: are_stopped(machine) == [False, False] and "Stopped" not in terminal.text)
        terminal.press(", and more", "half a thought, and more")
        terminal.press("\x1a", lambda: are_stopped(machine) == [True, True])
        terminal.press("kill %1\r", lambda: list(machine.processes().values()) == ["bash --norc"])


def test_ctrl_z_pauses_the_runs_of_a_comparison(machine, wire):
    with Terminal(["bash", "--norc"], env=dict(machine.env), cwd=machine.project) as terminal:
        command = f"{TWODIALS} compare SLOW --model {MODELS['claude']} --effort low --trials 1 --yes"
        terminal.press(f"{command}\r", lambda: wire.requests)
        terminal.press("\x1a", lambda: are_stopped(machine) == [True, True])
        wire.release.set()
        terminal.press("fg\r", "1/1")


async def test_windows_that_start_together_take_different_chats_and_a_closed_one_is_freed(demo):
    async with demo() as ui:
        await ui.say("old")
    async with demo() as one, demo() as two:
        old = one.workspace.chat
        assert old.title == "old" and two.workspace.chat.id != old.id
        await one.press(["typed in one"], "f4")
        await one.until(lambda: not (one.workspace.context.home.locks / f"chat-{old.id}.lock").exists())
        await two.press("tab")
        await two.sees("typed in one")
