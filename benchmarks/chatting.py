"""Sending a message, beside the harnesses' own interfaces, typing in a long chat, streaming and completing."""

import statistics
import time
from functools import partial

import psutil

from benchmarks.bench import SETTLE, Row, bench, echo_times, medians, p95
from benchmarks.picking import CLAUDE, CODEX, launch_ms, launch_rows
from benchmarks.stores import store_chats
from tests.support.mock import Behaviour

_HARNESSES = {"Claude Code": (CLAUDE, "claude-sonnet-4-6"), "Codex": (CODEX, "gpt-6-sol")}
_ALLOWANCE_MS = 20


def _enter_ms(machine, command, ready):
    """For the first message, which takes a second or two to type, and for the later ones."""
    mock, times = machine.mock, []
    mock.behave = lambda seen: Behaviour(f"Answered {seen.prompt.strip()[-6:]}.", input_tokens=100)
    with machine.terminal(*command) as terminal:
        terminal.wait(ready)
        terminal.idle(SETTLE)
        for _ in range(6):
            message = f"{time.perf_counter_ns() % 10**6:06}"
            for key in message:
                terminal.send(key)
                terminal.idle(0.25)
            pressed = time.perf_counter()
            terminal.press("\r", f"Answered {message}")
            times.append((mock.sent(message)[0].at - pressed) * 1000)
            terminal.idle(0.5)
    return {"first": times[0], "later": statistics.median(times[1:])}


def _key_ms(machine, replies, streaming):
    store_chats(machine, 1, replies)
    with machine.terminal("twodials") as terminal:
        terminal.wait("Message")
        terminal.idle(SETTLE)
        if streaming:
            terminal.press("SLOW\r", "tick tick")
        return statistics.median(echo_times(terminal, 30, 0.07))


def _launch_ms(machine, replies):
    store_chats(machine, 1, replies)
    return launch_ms(machine)


def _streaming_cpu_ms(machine, kilobytes):
    """Our own process's CPU time for one code block, which arrives at a steady 20 kB a second."""
    line = "    total = sum(order.price * order.count for order in orders if order.is_paid)\n"
    lines = kilobytes * 1000 // len(line) - 1  # the screen shows no more than 200 kB of a reply
    machine.mock.behave = lambda seen: Behaviour(
        f"```python\n{line * lines}```\n\nThat is all.", pace=len(line) / 20_000
    )
    with machine.terminal("twodials", "--model", "gpt-6-sol") as terminal:
        terminal.wait("Message")
        terminal.send("code")
        terminal.idle(SETTLE)
        process = psutil.Process(terminal.process.pid)
        before = sum(process.cpu_times()[:2])
        terminal.press("\r", lambda: "That is all." in terminal.text and "└" in terminal.text)
        return (sum(process.cpu_times()[:2]) - before) * 1000


def _completion_key_ms(machine, typed):
    """The slowest keys while the files are listed and searched, beside the same keys without an @."""
    with machine.terminal("twodials", "--model", "gpt-6-sol") as terminal:
        terminal.wait("Message")
        terminal.send("see ")
        terminal.idle(SETTLE)
        times, shown = [], "see "
        for key in typed:
            shown += key
            times.append(terminal.press(key, f"│ {shown}"))
            terminal.idle(0.05)
        if typed.startswith("@"):
            terminal.wait("❯ pkg")
        return p95(times)


def _composer_rows():
    with bench() as machine:
        cpu = medians(2, {size: partial(_streaming_cpu_ms, machine, size) for size in (20, 200)})
        machine.run("git", "init", "-q")
        for number in range(100_000):
            machine.write(f"pkg{number % 500}/module_{number}.py", "")
        machine.run("git", "add", ".")
        keys = medians(
            3, {start: partial(_completion_key_ms, machine, f"{start}pkg499mdule_99999.py") for start in "@#"}
        )
    yield Row("CPU for a streamed code block of 200 kB", cpu[200], "one of 20 kB", cpu[20], 12, 10)
    must = 1 + _ALLOWANCE_MS / keys["#"]
    yield Row("A key after @ among 100,000 files, p95", keys["@"], "without the @", keys["#"], must)


def run(options):
    yield from _composer_rows()
    for title, (program, model) in _HARNESSES.items():
        with bench() as machine:
            jobs = {
                "ours": partial(_enter_ms, machine, ["twodials", "--model", model], "Message"),
                "theirs": partial(_enter_ms, machine, [*program.command, "--model", model], program.ready),
            }
            ours, theirs = medians(max(options.rounds // 2, 1), jobs).values()
        yield Row("Enter until the request arrives, first message", ours["first"], title, theirs["first"])
        yield Row(
            "The same, later messages", ours["later"], title, theirs["later"], 1 + _ALLOWANCE_MS / theirs["later"], 1
        )
    with bench() as machine:
        sizes = (0, 200, 2000)
        keys = medians(2, {size: partial(_key_ms, machine, size, streaming=size > 0) for size in sizes})
        launches = medians(options.rounds * 2, {size: partial(_launch_ms, machine, size) for size in sizes})
    for size in sizes[1:]:
        must = max(1.5, _ALLOWANCE_MS / keys[0])
        yield Row(f"A key, with {size:,} long replies and one streaming", keys[size], "an empty chat", keys[0], must)
        yield from launch_rows(f"Launch into a chat of {size:,} long replies", launches[size], launches[0], 2)
