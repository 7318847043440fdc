"""`twodials usage` on 1 GB of real records, beside ccusage's native binary. Installing that needs npm."""

import random
import subprocess
import time
from functools import partial

from benchmarks.bench import SETTLE, Row, bench, echo_times, medians, p95
from tests.support.history import History, with_new_ids
from tests.support.machine import ROOT, TWODIALS
from tests.support.terminal import tree_rss_mb

_CCUSAGE = "20.0.24"
_GIGABYTE = 10**9


def _ccusage():
    folder = ROOT / ".harnesses" / f"ccusage-{_CCUSAGE}"
    if not folder.exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", folder, f"ccusage@{_CCUSAGE}"], check=True)
    (binary,) = folder.glob("node_modules/@ccusage/*/bin/ccusage")
    binary.chmod(0o755)
    return [binary, "daily", "--offline", "--json"]


def _cost_of(machine, argv):
    """GNU time gives the peak of the largest process, free of this one's memory."""
    began = time.perf_counter()
    done = machine.run("/usr/bin/time", "--format=%M", *argv)
    assert done.returncode == 0, done
    return {"ms": (time.perf_counter() - began) * 1000, "MB": int(done.stderr.split()[-1]) / 1024}


def _ours(machine, delete=""):
    for path in (machine.home / ".cache/twodials").glob(delete) if delete else ():
        path.unlink()
    return _cost_of(machine, [TWODIALS, "usage", "--json"])


def _first_peak(machine):
    """Two processes share a long read, so their sum is sampled, in a run that is not timed."""
    for path in (machine.home / ".cache/twodials").glob("usage-*"):
        path.unlink()
    argv, peak = [TWODIALS, "usage", "--json"], 0
    with subprocess.Popen(argv, env=dict(machine.env), cwd=machine.project, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, tree_rss_mb(process.pid))
            time.sleep(0.005)
    return {"MB": peak}


def _after_a_turn(history):
    history.say("claude", "One more", "sonnet", resume=history.ids["claude"][0])
    return _ours(history.machine)


def _screen(machine):
    """The slider begins the first read, which goes on while the user types."""
    for path in (machine.home / ".cache/twodials").glob("usage-*"):
        path.unlink()
    with machine.terminal("twodials") as terminal:
        terminal.wait("Message")
        terminal.idle(SETTLE)
        terminal.press("\x14", "next message only")
        terminal.press("\x1b", lambda: "next message only" not in terminal.text)
        typing = p95(echo_times(terminal, 20, pause=0.03))
        terminal.idle(SETTLE)
        return {"typing": typing, "open": terminal.press("\x1b[19~", "at API prices")}


def run(options):
    with bench() as large, bench() as small, bench() as huge:
        history = History(large, large.mock, random.randrange(10**6))
        for _ in range(25):
            history.step("claude")
            history.step("codex")
        records = {path: path.read_bytes() for path in history.records}
        copies = _GIGABYTE // sum(map(len, records.values()))
        history.copy_records(small.home, copies // 10)
        history.copy_records(large.home, copies)
        rollout = max((path for path in records if ".codex" in path.parts), key=lambda path: len(records[path]))
        with huge.write(huge.home / rollout.relative_to(large.home), "").open("wb") as file:
            file.writelines(with_new_ids(records[rollout], copy) for copy in range(_GIGABYTE // len(records[rollout])))
        jobs = {
            "theirs": partial(_cost_of, large, _ccusage()),
            "empty": partial(_ours, large, "*.*"),
            "first": partial(_ours, large, "usage-*"),
            "peak": partial(_first_peak, large),
            "later": partial(_ours, large),
            "turn": partial(_after_a_turn, history),
            "tenth": partial(_ours, small, "usage-*"),
            "huge": partial(_first_peak, huge),
        }
        cost = medians(options.rounds, jobs)
        large.twodials("models")
        screen = medians(max(options.rounds // 3, 1), {"": partial(_screen, large)})[""]
    theirs, first, peak = cost["theirs"], cost["first"], cost["peak"]["MB"]
    yield Row("`usage` on 1 GB, the first run", first["ms"], "ccusage", theirs["ms"], 2.5, 1)
    yield Row("The same with no prices or model lists cached", cost["empty"]["ms"], "ccusage", theirs["ms"], 2.5, 1)
    yield Row("Later runs", cost["later"]["ms"], "ccusage", theirs["ms"], 0.5, 0.25)
    yield Row("After one more turn", cost["turn"]["ms"], "ccusage", theirs["ms"], 0.5, 0.25)
    yield Row("Peak memory", peak, "ccusage", theirs["MB"], 1, 0.5, "MB")
    yield Row("The first run on 1 GB", first["ms"], "100 MB", cost["tenth"]["ms"], 12)
    yield Row("Peak memory for one file of 1 GB", cost["huge"]["MB"], "many files", peak, 1, unit="MB")
    yield Row("A key during the first read, 95th percentile", screen["typing"])
    yield Row("The Usage screen, once indexed", screen["open"])
