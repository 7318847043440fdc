"""What a long day costs: many idle chats, a long transcript, and a long list of chats."""

from functools import partial

import psutil

from benchmarks.bench import SETTLE, Row, bench, medians
from benchmarks.stores import store_chats

_KEYS = 12


def _idle_mb(machine, chats):
    store_chats(machine, 1)
    with machine.terminal("twodials") as terminal:
        terminal.wait("Message")
        for number in range(chats):
            terminal.press("\x0e", "What the composer shows")
            terminal.press(f"Chat {number}\r", "wrong answer")
        terminal.idle(3 * SETTLE)
        return terminal.rss_mb()


def _bytes_for_a_message(machine, entries):
    """twodials' own writes, to files and to the screen."""
    store_chats(machine, 1, entries // 3)
    with machine.terminal("twodials") as terminal:
        terminal.wait("Message")
        terminal.idle(SETTLE)
        process = psutil.Process(terminal.process.pid)
        before = process.io_counters().write_chars
        terminal.press("Once more\r", "Hello from")
        terminal.idle(SETTLE)
        return (process.io_counters().write_chars - before) / 1000


def _cpu_for_a_draft(machine, chats):
    """Each key is followed by a pause in which the draft is saved."""
    store_chats(machine, chats)
    with machine.terminal("twodials") as terminal:
        terminal.wait("Message")
        terminal.echo("§")
        terminal.idle(2 * SETTLE)
        process = psutil.Process(terminal.process.pid)
        before = sum(process.cpu_times()[:2])
        for _ in range(_KEYS):
            terminal.echo("§")
            terminal.idle(0.6)
        return (sum(process.cpu_times()[:2]) - before) * 1000 / _KEYS


def run(options):
    few_rounds = max(options.rounds // 3, 1)

    def pair(job, *sizes, rounds=few_rounds):
        with bench() as machine:
            return medians(rounds, {size: partial(job, machine, size) for size in sizes}).values()

    many, one = pair(_idle_mb, 10, 1)
    yield Row("Memory with ten idle chats", many, "one chat", one, 1.5, 1.1, "MB")
    long, short = pair(_bytes_for_a_message, 5000, 500, rounds=options.rounds)
    yield Row("Written for a message in a chat of 5,000 entries", long, "500 entries", short, 1.2, 1, "kB")
    many, few = pair(_cpu_for_a_draft, 5000, 500)
    yield Row("CPU for a key and its saved draft, with 5,000 chats", many, "500 chats", few, 2, 1)
