"""Launch, the model list and memory, beside the harnesses' own pickers."""

import os
import shutil
import statistics
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.bench import SETTLE, Row, bench, echo_times, medians, since_launch
from benchmarks.stores import store_settings
from tests.support.terminal import COLS

_IDLE_SECONDS = 5
_BARE_APP = """
from textual.app import App
from textual.widgets import TextArea
class Bare(App):
    def compose(self):
        yield TextArea(placeholder="Message")
Bare().run()
"""


@dataclass
class Program:
    command: list
    ready: str  # text that shows the composer is drawn
    picker: list  # keys and the text that they bring up, in order
    row: str  # text in the row that starts highlighted
    picker_ready: str = ""  # to wait for first, where the picker is refused during start-up
    refusal: str = "\0"  # what it says then; the keys are sent again


TWODIALS = Program(["twodials"], "Message", [("\x0c", "Claude Haiku")], "❯")
CLAUDE = Program(["claude"], "❯", [("\x1bp", "Select model")], "Default (recommended)")
CODEX = Program(
    ["codex", "--no-daemon"],  # its background server would run an updater
    "Ask Codex",
    [("/m", "and reasoning effort"), ("\r", "Select Model and Effort")],
    "(current)",
    " · ~/shop",
    "Model selection is disabled until startup completes",
)


def typing_ms(machine, *command, ready="Message"):
    with machine.terminal(*command) as terminal:
        terminal.wait(ready)
        terminal.echo("§")
        return since_launch(terminal)


def whole_app_ms(machine):
    """Ctrl+T waits for Textual, as every key does but text and Ctrl+L."""
    with machine.terminal("twodials") as terminal:
        terminal.wait("Message")
        terminal.press("\x14", "next message only")
        return since_launch(terminal)


def launch_ms(machine):
    return {"typing": typing_ms(machine, "twodials"), "whole": whole_app_ms(machine)}


def launch_rows(measure, times, empty, *bars):
    yield Row(f"{measure}, until typing is echoed", times["typing"], "an empty launch", empty["typing"], *bars)
    yield Row("The same, until every key works", times["whole"], "an empty launch", empty["whole"], *bars)


def _moves(terminal, row):
    terminal.wait(row)
    terminal.idle(0.5)
    y = next(y for y, line in enumerate(terminal.text.split("\n")) if row in line)

    def cells():
        return [terminal.screen.buffer[y][x] for x in range(COLS)]

    for keys in ["\x1b[B", "\x1b[A"] * 4:
        yield terminal.press(keys, lambda before=cells(): cells() != before)  # noqa: B008
        terminal.idle(0.15)


def _settled(machine, program):
    result = {}
    with machine.terminal(*program.command) as terminal:
        terminal.wait(program.ready)
        terminal.idle(SETTLE)
        result["echo"] = statistics.median(echo_times(terminal, 5, 0.2))
        terminal.press("\x15", lambda: "§" not in terminal.text)
        for keys, text in program.picker:
            terminal.idle(0.3)
            result["open"] = terminal.press(keys, text)
        result["move"] = statistics.median(_moves(terminal, program.row))
        result["rss"] = terminal.rss_mb()
    return result


def _launches(machine, program):
    return {"typing": typing_ms(machine, *program.command, ready=program.ready), "picker": _picker_ms(machine, program)}


def _uncached_ms(machine):
    shutil.rmtree(machine.path("~/.cache/twodials"), ignore_errors=True)
    return _picker_ms(machine, TWODIALS)


def _picker_ms(machine, program):
    with machine.terminal(*program.command) as terminal:
        terminal.wait(program.picker_ready or program.ready)
        while program.picker[-1][1] not in terminal.text:
            refusals = terminal.text.count(program.refusal)
            for keys, text in program.picker:
                terminal.press(
                    keys,
                    lambda text=text, n=refusals: text in terminal.text or terminal.text.count(program.refusal) > n,
                )
        return since_launch(terminal)


def _idle_cpu_ms(machine, program):
    def used():
        ticks = Path(f"/proc/{terminal.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return sum(map(int, ticks)) * 1000 / os.sysconf("SC_CLK_TCK")

    with machine.terminal(*program.command) as terminal:
        terminal.wait(program.ready)
        terminal.idle(2 * SETTLE)
        before = used()
        terminal.idle(_IDLE_SECONDS)
        return (used() - before) / _IDLE_SECONDS


def _favourite_ms(machine):
    store_settings(machine, favourites=[{"harness": "codex", "model": "gpt-5.5", "effort": "xhigh"}])
    with machine.terminal("twodials", "--model", "sonnet") as terminal:
        terminal.wait("Message")
        terminal.press("\x1b1", "Reasoning effort: Extra high")
        return since_launch(terminal)


def run(options):
    programs = {"ours": TWODIALS, "claude": CLAUDE, "codex": CODEX}
    with ExitStack() as stack:
        machines = {name: stack.enter_context(bench()) for name in programs}
        jobs = {name: partial(_settled, machines[name], program) for name, program in programs.items()}
        settled = medians(options.rounds, jobs)
        jobs = {name: partial(_launches, machines[name], program) for name, program in programs.items()}
        machines["ours"].program("bare", _BARE_APP)
        jobs["bare"] = partial(typing_ms, machines["ours"], "bare")
        jobs["whole"] = partial(whole_app_ms, machines["ours"])
        jobs["favourite"] = partial(_favourite_ms, stack.enter_context(bench()))
        launches = medians(options.rounds * 4, jobs)
        ours, claude, codex = (settled[name] | launches[name] for name in programs)
        (uncached,) = medians(options.rounds, {"": partial(_uncached_ms, stack.enter_context(bench()))}).values()
        idle = {name: _idle_cpu_ms(machines[name], programs[name]) for name in ("ours", "claude")}

    def beside_peers(measure, key, must, goal, unit="ms"):
        yield Row(measure, ours[key], "Claude Code", claude[key], must, goal, unit)
        yield Row("", ours[key], "Codex", codex[key], 0.85 if key == "picker" else None, None, unit)

    yield from beside_peers("Launch until typing is echoed", "typing", 0.33, 0.2)
    yield from beside_peers("Launch until the model list is on screen", "picker", 0.6, 0.33)
    yield Row("The same with an empty cache", uncached, "Claude Code", claude["picker"], 2.5, 1)
    yield Row("Launch until every key works", launches["whole"], "Claude Code", claude["typing"])
    yield Row("", launches["whole"], "a bare Textual app", launches["bare"], 1.2, 1)
    yield Row("Launch until a favourite is set, with one key", launches["favourite"])
    yield from beside_peers("A key in the composer", "echo", None, None)
    yield from beside_peers("Ctrl+L until the list is painted", "open", 1.25, 0.5)
    yield from beside_peers("Moving in the list", "move", 1.5, 0.5)
    yield from beside_peers("Memory, settled, with the list open", "rss", 0.45, 0.3, "MB")
    yield Row("CPU time in an idle second", idle["ours"], "Claude Code", idle["claude"])
