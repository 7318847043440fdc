"""A subscriber's single-use refresh token is neither lost nor spent twice."""

import signal
import subprocess
import threading

import pytest

from tests.support.machine import TWODIALS
from tests.support.screen import until
from tests.support.subscription import LOGIN_FILES, LoginServer
from tests.support.terminal import Terminal

pytestmark = pytest.mark.real
SLOW_SECONDS = 6.5  # longer than either harness waits by itself once its input has ended


@pytest.fixture
def server(machine):
    with LoginServer() as server:
        server.sign_in(machine)
        yield server


@pytest.mark.parametrize("how", ["\x11", signal.SIGKILL], ids=["quit", "kill"])
async def test_a_slow_refresh_is_finished_after_twodials_has_ended(machine, server, how):
    with Terminal([TWODIALS], env=dict(machine.env), cwd=machine.project) as terminal:
        terminal.wait(lambda: all(server.spent.values()))
        terminal.send(how) if isinstance(how, str) else terminal.process.send_signal(how)
        terminal.exit_status()  # with no answer yet, so the user has not waited for one
    threading.Timer(SLOW_SECONDS, server.may_answer.set).start()
    await until(lambda: not machine.processes(), machine.processes)
    assert all("renewed" in machine.path(name).read_text() for name in LOGIN_FILES.values())
    assert not list((machine.root / "tmp").glob("twodials-*"))


async def test_commands_that_run_at_once_spend_each_token_once(machine, server):
    commands = [["models"], ["explain", "codex"], ["explain", "claude"], ["models", "--harness", "codex", "--refresh"]]
    running = [subprocess.Popen([TWODIALS, *each], stdout=subprocess.DEVNULL) for each in commands]
    await until(lambda: all(server.spent.values()))
    threading.Timer(2, server.may_answer.set).start()  # time for the others to make the mistake
    assert [process.wait() for process in running] == [0] * len(commands)
    assert server.spent == {"claude": ["first"], "codex": ["first"]}
