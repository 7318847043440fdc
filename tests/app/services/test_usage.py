"""The usage index and its report, on records written here in Claude Code's form."""

import json
import shutil
import signal
import subprocess
import time
from datetime import UTC, date, datetime, timedelta
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.machine import PATIENCE, TWODIALS
from tests.support.screen import running
from twodials.app.services.context import Context
from twodials.app.services.usage import indexing
from twodials.app.services.usage.report import make_report, read_records
from twodials.app.storage.home import Home
from twodials.catalog.usage import Period, total_of
from twodials.harnesses.demo.harness import demo_harnesses
from twodials.harnesses.registry import real_harnesses

NOON = time.mktime(date.today().timetuple()) + 12 * 3600
OPUS, SONNET = "claude-opus-4-5", "claude-sonnet-4-5"  # $5 and $25, $3 and $15
_numbers = count()


def chat_id(number):
    return f"00000000-0000-4000-8000-{number:012}"


def answer(model=OPUS, effort="high", at=0.0, cwd="/work", usage=None, **more):
    tokens = {"input_tokens": 1000, "output_tokens": 100} | (usage or {})
    message = {"id": f"msg_{next(_numbers)}", "model": model, "usage": tokens, "stop_reason": "end_turn"}
    timestamp = datetime.fromtimestamp(NOON + at, UTC).isoformat()
    return {"type": "assistant", "message": message, "effort": effort, "timestamp": timestamp, "cwd": cwd} | more


def totals(rows, started=-60, extra=0):
    sums = {"inputTokens": 1000 * len(rows) + extra, "outputTokens": 100 * len(rows) + extra}
    return {"type": "cost-state", "startTime": (NOON + started) * 1000, "modelUsage": {f"{OPUS}[1m]": sums}}


def record(machine, number, rows):
    return machine.write(f"~/.claude/projects/p/{chat_id(number)}.jsonl", "".join(json.dumps(r) + "\n" for r in rows))


def summed(machine, home=None):
    context = Context(Home.inside(home or machine.ours), machine.project, real_harnesses())
    read_records(context, lambda _: None)
    total = total_of(make_report(context, Period.of_days(None, date.today()), None).groups)
    return total.input, total.output


def test_costs_follow_each_requests_own_price_and_an_unknown_one_is_never_zero(machine):
    long_prompt = {"input_tokens": 300_000, "output_tokens": 0}
    rows = [answer(SONNET, usage={"input_tokens": 150_000, "output_tokens": 0}) for _ in range(2)]
    record(machine, 1, [*rows, answer(SONNET, usage=long_prompt)])
    record(machine, 2, [answer("my-own-model", None)])
    report = machine.json("usage")
    assert [(row["model"], row["effort"], row["cost"]) for row in report["rows"]] == [
        (SONNET, "high", pytest.approx(0.3 * 3 + 0.3 * 6)),
        ("my-own-model", None, None),
    ]
    assert report["totals"]["cost"] is None and report["totals"]["cost_at_least"] == pytest.approx(2.7)
    text = machine.twodials("usage").stdout
    assert "at least $2.70" in text and "unknown" in text and f"records begin on {date.today()}" in text


def test_the_period_and_the_folder_choose_what_counts(machine):
    record(machine, 1, [answer(at=-10 * 86400, cwd="/elsewhere"), answer(at=-86400, cwd="/elsewhere")])
    record(machine, 2, [answer(cwd=str(machine.project / "src"))])
    record(machine, 3, [answer(cwd=f"{machine.project}-2")])

    def requests(*args):
        return machine.json("usage", *args)["totals"]["requests"]

    assert [requests(), requests("--since", "30D"), requests("--since=all", "--until=yesterday")] == [3, 4, 2]
    assert [requests("--here"), requests("--since", str(date.today()))] == [1, 2]
    days = [(row["day"], row["requests"]) for row in machine.json("usage", "--by", "day")["rows"]]
    assert days == [(str(date.today() - timedelta(1)), 1), (str(date.today()), 2)]
    for bad in (["--since", "soon"], ["--until", "0001-01-01"], ["--since", "today", "--until", "yesterday"]):
        assert "day" in machine.twodials("usage", *bad, status=2).stderr


def test_findings_give_what_switches_skills_and_stand_ins_cost(machine):
    cached = {"input_tokens": 0, "cache_read_input_tokens": 100_000}
    rewritten = {"input_tokens": 0, "cache_creation_input_tokens": 100_000}
    record(machine, 1, [answer(usage=cached), answer(SONNET, at=10, usage=rewritten)])
    record(machine, 2, [answer(usage=cached), answer(SONNET, at=900, usage=rewritten)])  # its cache had expired
    record(machine, 3, [answer(effort="low"), answer(effort="max", at=999, attributionSkill="deep")])
    record(machine, 4, [answer(SONNET, requestedModel=OPUS)])
    found = {each["kind"]: each for each in machine.json("usage")["findings"]}
    assert {kind: each["cost"] for kind, each in found.items()} == pytest.approx(
        {"switching": 0.1 * (3.75 - 0.3), "skill": 0.0075, "stand_in": 0.0045}
    )
    assert found["skill"]["message"] == "$0.0075: skill deep ran at Max in chats at Low (1 request)"


@pytest.mark.parametrize("compaction_tokens", [0, 7])
def test_fork_totals_before_copied_rows_are_counted_once(machine, compaction_tokens):
    rows = [answer(), answer(at=1)]
    record(machine, 1, [*rows, totals(rows)])
    fork_totals = totals(rows, extra=compaction_tokens)
    record(machine, 2, [fork_totals])
    assert summed(machine) == (2000, 200)
    copies = [row | {"requestSessionId": chat_id(1)} for row in rows]
    fork_row = answer(at=5)
    record(machine, 2, [fork_totals, *copies, fork_row, totals([*rows, fork_row], extra=compaction_tokens)])
    assert summed(machine) == (3000 + compaction_tokens, 300 + compaction_tokens)


def test_a_fork_counts_its_copies_only_once_the_original_is_gone(machine):
    rows = [answer(), answer(at=1)]
    copies = [row | {"requestSessionId": chat_id(2)} for row in rows]
    record(machine, 1, [*copies, own := answer(at=5), totals([*rows, own], extra=7)])
    original = record(machine, 2, [*rows, totals(rows, extra=7)])
    assert summed(machine) == (3007, 307)
    original.unlink()
    assert summed(machine) == (3000, 300)


def test_a_branch_starts_its_own_totals_and_a_killed_process_never_adds_any(machine):
    rows = [answer(), answer(at=1)]
    record(machine, 1, [*rows, totals(rows[:1])])
    record(machine, 2, [*(row | {"forkedFrom": {}} for row in rows), own := answer(at=9), totals([own], 5, extra=7)])
    assert summed(machine) == (3007, 307)


@settings(max_examples=15)
@given(st.lists(st.integers(0, 2500), max_size=4), st.booleans())
def test_a_record_gives_the_same_however_it_grows_or_is_rewritten(machine, cuts, rewritten):
    rows = [answer(at=number) for number in range(4)]
    early = rows[1] | {"message": rows[1]["message"] | {"usage": {"input_tokens": 1000, "output_tokens": 1}}}
    path = record(machine, 1, [rows[0], early, rows[1], totals(rows[:2], extra=5), *rows[2:], totals(rows, extra=9)])
    data = path.read_bytes()
    with TemporaryDirectory() as home:
        for cut in sorted(cuts):
            path.write_bytes(data[:cut].replace(b"00", b"11") if rewritten else data[:cut])
            summed(machine, Path(home))
        path.write_bytes(data + b"\n")
        assert summed(machine, Path(home)) == (4009, 409)


def test_damaged_rows_are_counted_and_the_rest_is_read(machine):
    huge, bad_text = answer(usage={"output_tokens": 10**30}), json.dumps(answer()).replace("work", "\\ud800")
    path = record(machine, 1, [answer("\x1b[2J[b]x", at=-1), huge, answer(usage={"input_tokens": "many"})])
    rest = b"{cut\n\xff\xfe\n\n" + f"{bad_text}\n{json.dumps(answer(at=1))}\r\n".encode()
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes() + rest)
    done = machine.twodials("usage")
    assert "2 requests" in done.stdout and "\x1b" not in done.stdout
    assert "5 rows of Claude Code's records" in done.stderr


def test_a_damaged_or_unwritable_index_changes_nothing(machine):
    record(machine, 1, [answer()])
    expected = machine.json("usage")
    (index,) = machine.ours.glob("cache/usage-*.sqlite")
    whole = index.read_bytes()
    for damaged in (b"not a database" * 100, whole[:5000], whole[:4096] + b"\xff" * (len(whole) - 4096)):
        index.write_bytes(damaged)
        assert machine.json("usage") == expected
    index.unlink()
    index.mkdir()
    assert machine.json("usage") == expected


def test_kills_and_several_windows_count_each_request_once(machine):
    for number in range(300):
        record(machine, number, [*(rows := [answer(at=at) for at in range(60)]), totals(rows, extra=1)])

    def start():
        return subprocess.Popen([TWODIALS, "usage", "--json"], stdout=subprocess.PIPE)

    with start() as killed:
        deadline = time.monotonic() + PATIENCE
        while not any(path.stat().st_size > 200_000 for path in machine.ours.glob("cache/usage-*wal")):
            assert time.monotonic() < deadline
        killed.send_signal(signal.SIGKILL)
    outputs = [window.communicate()[0] for window in [start() for _ in range(3)]]
    assert [json.loads(output)["totals"]["output"] for output in outputs] == [300 * 6001] * 3


@pytest.mark.parametrize("helper_works", [True, False])
def test_a_long_read_is_shared_with_a_second_process_and_counts_the_same(machine, monkeypatch, helper_works):
    for number in range(0, 60, 2):  # in many pairs, one process reads the fork and the other its parent
        copied, own = [answer(at=number)], [answer(at=number + 100)]
        record(machine, number, [*copied, totals(copied, extra=1)])
        begin = {"type": "system", "timestamp": own[0]["timestamp"]}
        record(machine, number + 11_111, [begin, *copied, *own, totals(copied + own, extra=3)])
    monkeypatch.setattr(indexing, "_HELPED_BYTES", 0)
    monkeypatch.setattr(indexing.os, "cpu_count", lambda: 2)
    if not helper_works:
        monkeypatch.setattr(indexing.sys, "executable", shutil.which("false"))
    read_here, reading = set(), indexing._Reading
    monkeypatch.setattr(indexing, "_Reading", lambda *given: read_here.add(given[2].path) or reading(*given))
    assert summed(machine) == (30 * 2003, 30 * 203)
    assert (len(read_here) < 60) == helper_works


async def test_the_screen_shows_the_demos_week_by_each_view_and_leads_on_to_the_audit(machine):
    async with running(
        lambda: Context(Home.inside(machine.ours), machine.project, demo_harnesses(0, True), True)
    ) as screen:
        await screen.press("f8")
        await screen.sees("104 requests", "Opus 5.5 · Medium 16", "$10.41 ━━━━━━", "records begin on")
        await screen.press("right", "right")
        await screen.sees("~/billing")
        await screen.press("f")
        await screen.sees("79 requests", "folders: this folder")
        await screen.press("right")
        await screen.sees("Why does checkout charge")
        await screen.press("right", "right")
        await screen.sees(
            "subagent planner ran at High in chats at Low to Extra high", "extra price of Fast", "switching"
        )
        await screen.press("enter")
        await screen.sees("─ Subagents ─")
