"""What every benchmark shares: a scratch machine beside the real harnesses, interleaved rounds, and a result's row."""

import json
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass

from tests.support.machine import TWODIALS, Machine
from tests.support.mock import Mock
from tests.support.terminal import Terminal
from twodials.harnesses.claude.control import STDIO

SETTLE = 2.5  # seconds after which each program has finished what it does behind its first frame


@dataclass
class Row:
    """`must` and `goal` are limits on ours / theirs."""

    measure: str
    ours: float
    beside: str = ""
    theirs: float | None = None
    must: float | None = None
    goal: float | None = None
    unit: str = "ms"

    @property
    def ratio(self):
        return self.theirs and self.ours / self.theirs

    @property
    def fails(self):
        return bool(self.must and self.ratio > self.must)

    def __str__(self):
        def amount(value):
            return f"{value:,.{1 if value < 100 else 0}f} {self.unit}"

        def limit(value):
            return f"{value:.2f}× {'✓' if self.ratio <= value else '✗'}" if value else ""

        beside = [f"{self.beside}: {amount(self.theirs)}", f"{self.ratio:.2f}×"] if self.theirs else ["", ""]
        return "| " + " | ".join([self.measure, amount(self.ours), *beside, limit(self.must), limit(self.goal)]) + " |"


HEADER = "| Measure | twodials | Beside | Ratio | Must reach | Goal |\n|---|--:|---|--:|---|---|"


class Bench(Machine):
    """Our files are in the platform's usual folders, as for a user, and the lists are cached."""

    def __init__(self, root, mock):
        super().__init__(root)
        self.mock = mock
        self.install_harnesses(mock)
        del self.env["TWODIALS_HOME"]
        self.twodials("models")

    def terminal(self, *argv):
        program = TWODIALS if argv[0] == "twodials" else str(self.bin / argv[0])
        return Terminal([program, *argv[1:]], env=self.env, cwd=self.project)

    def ms(self, *argv, stdin="", ok=(0,)):
        """How long a command takes."""
        program = TWODIALS if argv[0] == "twodials" else str(self.bin / argv[0])
        began = time.perf_counter()
        done = subprocess.run(
            [program, *argv[1:]], env=self.env, cwd=self.project, input=stdin.encode(), capture_output=True
        )
        assert done.returncode in ok, done
        return (time.perf_counter() - began) * 1000

    def bare_call_ms(self, subtype):
        """Claude Code started, asked one thing over stdio, and ended."""
        request = {"type": "control_request", "request_id": "1", "request": {"subtype": subtype}}
        return self.ms("claude", *STDIO, "--safe-mode", "--no-session-persistence", stdin=json.dumps(request) + "\n")


@contextmanager
def bench():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as root, Mock() as mock:
        yield Bench(root, mock)


def medians(rounds, jobs):
    """Each job in turn, once to warm up and then for so many rounds. A job gives a number, or several by name."""
    _, *counted = ({name: job() for name, job in jobs.items()} for _ in range(rounds + 1))

    def median(results):
        if isinstance(results[0], dict):
            return {key: median([each[key] for each in results]) for key in results[0]}
        return statistics.median(results)

    return median(counted)


def since_launch(terminal):
    return (terminal.read_at - terminal.started) * 1000


def echo_times(terminal, count, pause=0.1):
    return [terminal.idle(pause) or terminal.echo("§") for _ in range(count)]


def p95(times):
    return statistics.quantiles(times, n=20, method="inclusive")[-1]
