"""The audit of subagents, beside `claude plugin validate`."""

from contextlib import ExitStack
from functools import partial

from benchmarks.bench import SETTLE, Row, bench, medians
from benchmarks.stores import store_agents

_FOLDER = ".claude/agents"
_USUAL, _LARGE = 30, 10_413


def _screen_ms(machine, files):
    with machine.terminal("twodials") as terminal:
        terminal.wait("Message")
        terminal.idle(SETTLE)
        return terminal.press("\x1b[15~", f"{files:,} subagents")


def run(options):
    with ExitStack() as stack:
        machines = {files: stack.enter_context(bench()) for files in (_USUAL, _LARGE, 10 * _LARGE)}
        jobs = {}
        for files, machine in machines.items():
            store_agents(machine, _FOLDER, files)
            jobs["ours", files] = partial(machine.ms, "twodials", "agents")
            if files <= _LARGE:
                jobs["theirs", files] = partial(machine.ms, "claude", "plugin", "validate", _FOLDER, ok=(0, 1))
                jobs["screen", files] = partial(_screen_ms, machine, files)
        ms = medians(max(options.rounds // 2, 1), jobs)
    for files, must in ((_USUAL, None), (_LARGE, 1 / 3)):
        yield Row(
            f"`agents`, {files:,} files", ms["ours", files], "`claude plugin validate`", ms["theirs", files], must
        )
        yield Row(f"The Subagents screen, {files:,} files", ms["screen", files])
    yield Row(f"`agents`, {10 * _LARGE:,} files", ms["ours", 10 * _LARGE], f"{_LARGE:,} files", ms["ours", _LARGE], 12)
