"""The list of conversations, a very long one, and the launch beside many."""

import json
import re
import shutil
import time
import uuid
from contextlib import ExitStack
from functools import partial

from benchmarks.bench import SETTLE, Row, bench, medians, since_launch
from benchmarks.picking import launch_ms, launch_rows, typing_ms

_ID = re.compile(rb"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_LONG_BYTES = 100 * 10**6


def _record_one(machine, harness, message):
    options = ["-p", "--allowedTools=Read"] if harness == "claude" else ["exec", "--skip-git-repo-check"]
    machine.run(str(machine.bin / harness), *options, "--", message)
    return next(machine.home.glob(".claude/projects/*/*.jsonl" if harness == "claude" else ".codex/sessions/*/*/*/*"))


def _store_conversations(machine, count):
    """Real records, half of each harness, copied under new ids and titles."""
    for harness in ("claude", "codex"):
        record = _record_one(machine, harness, "Topic 0")
        data, own_id = record.read_bytes(), _ID.search(record.name.encode())[0]
        for number in range(1, count // 2):
            new_id = str(uuid.uuid4())
            copy = data.replace(own_id, new_id.encode()).replace(b"Topic 0", b"Topic %d" % number)
            record.with_name(record.name.replace(own_id.decode(), new_id)).write_bytes(copy)


def _store_long_conversation(machine):
    """One real turn that reads a file, repeated as a chain. Returns the conversation's id."""
    source = machine.write(
        "shop.py", "".join(f"def price_{n}(basket):\n    return basket.total * {n}\n" for n in range(300))
    )
    record = _record_one(machine, "claude", "TOOL Read " + json.dumps({"file_path": str(source)}))
    rows = [row for row in map(json.loads, record.read_text().splitlines()) if row["type"] in ("user", "assistant")]
    parent = None
    with record.open("w") as file:
        while file.tell() < _LONG_BYTES:
            turn = uuid.uuid4().hex[:8]
            for row in rows:
                line = json.dumps(
                    row | {"parentUuid": parent, "uuid": (parent := str(uuid.uuid4()))}, separators=(",", ":")
                )
                file.write(re.sub("(msg|toolu)_", rf"\1_{turn}", line) + "\n")
    return record.stem


def _forget_everything(machine):
    shutil.rmtree(machine.home / ".local/share/twodials", ignore_errors=True)
    for cached in machine.home.glob(".cache/twodials/chats-*"):
        cached.unlink()


def _list_ms(machine, cached):
    if not cached:
        _forget_everything(machine)
    with machine.terminal("twodials") as terminal:
        terminal.wait("Message")
        terminal.idle(SETTLE)
        pressed, first = time.perf_counter(), terminal.press("\x12", "Begun in")
        return {"first": first, "all": terminal.wait(lambda: "so far" not in terminal.text, pressed)}


def _open_long_ms(machine, resume_id):
    _forget_everything(machine)
    with machine.terminal("twodials", "--chat", resume_id) as terminal:
        terminal.wait("Message")
        terminal.echo("§")
        typing = since_launch(terminal)
        terminal.wait("14 thinking")
        return {"typing": typing, "history": since_launch(terminal), "rss": terminal.rss_mb()}


def run(options):
    with ExitStack() as stack:
        empty, few, many, long = (stack.enter_context(bench()) for _ in range(4))
        _store_conversations(few, 20)
        _store_conversations(many, 5000)
        jobs = {
            (name, cached): partial(_list_ms, each, cached)
            for name, each in (("few", few), ("many", many))
            for cached in (False, True)
        }
        lists = medians(options.rounds, jobs)
        commands = medians(
            options.rounds,
            {name: partial(each.ms, "twodials", "chats") for name, each in (("few", few), ("many", many))},
        )
        launch = medians(options.rounds * 2, {"empty": partial(launch_ms, empty), "many": partial(launch_ms, many)})
        resume_id = _store_long_conversation(long)
        theirs = partial(typing_ms, long, "claude", "--resume", resume_id, ready="❯")
        opening = medians(min(options.rounds, 3), {"ours": partial(_open_long_ms, long, resume_id), "theirs": theirs})
    for cached, when in ((False, "the first time"), (True, "later")):
        ours, base = lists["many", cached], lists["few", cached]
        yield Row(f"Ctrl+R with 5,000 conversations, {when}", ours["first"], "20 conversations", base["first"], 2)
        yield Row(f"All 5,000 are searchable, {when}", ours["all"])
    yield Row("`twodials chats` with 5,000, later", commands["many"], "20 conversations", commands["few"])
    yield from launch_rows("Launch with 5,000 conversations", launch["many"], launch["empty"], 1.1, 1)
    ours = opening["ours"]
    yield Row("A 100 MB conversation takes keys", ours["typing"], "`claude --resume`", opening["theirs"], 1, 0.5)
    yield Row("Its history is on the screen", ours["history"], "`claude --resume` takes keys", opening["theirs"])
    yield Row("Memory then", ours["rss"], unit="MB")
