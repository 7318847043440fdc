"""A comparison judges the copy, changes nothing of the user's, and keeps to its cost limit."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.machine import CODEX_PACKAGE
from tests.support.mock import Behaviour
from twodials.app.services.compare.check import CheckResult
from twodials.app.services.compare.working_tree import fingerprint
from twodials.harnesses.claude.agent_requests import ToolRequest
from twodials.harnesses.claude.trial import is_edit_of_copy
from twodials.harnesses.contract import TrialScope

CLAUDE, CODEX = "claude-sonnet-4-6", "gpt-5.5"
BUBBLEWRAP = CODEX_PACKAGE / "codex-resources/bwrap"
both = pytest.mark.parametrize("model", [CLAUDE, CODEX])


def compare(machine, model, *args, prompt="task", status=0, **options):
    command = ["compare", prompt, "--model", model, "--effort", "low", "--trials", "1", "--yes", "--json", *args]
    done = machine.twodials(*command, status=status, **options)
    return json.loads(done.stdout or "{}"), done.stderr


def shell(model, command):
    tool, key = ("Bash", "command") if model == CLAUDE else ("exec_command", "cmd")
    return f"TOOL {tool} {json.dumps({key: command})}"


def git(machine, *args, cwd=None):
    options = ["-c", "user.name=x", "-c", "user.email=x@example.invalid", "-c", "protocol.file.allow=always"]
    done = machine.run("git", *options, *args, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return done.stdout


def always(wire, tool, **behaviour):
    wire.behave = lambda _: Behaviour("", tool=tool, **behaviour)


@both
def test_in_an_editable_install_a_right_fix_passes_and_a_ruinous_one_fails(machine, wire, model):
    source = machine.write("src/calc.py", "answer = 41\n")
    machine.run(sys.executable, "-m", "venv", "--without-pip", ".venv")
    link = machine.write(next(machine.path(".venv/lib").glob("*/site-packages")) / "calc.pth", str(source.parent))
    check = f".venv/bin/python -c 'import calc; assert calc.answer == 42' && echo elsewhere > {link}"
    fixed, said = compare(machine, model, "--check", check, prompt=shell(model, "echo answer=42 > src/calc.py"))
    assert fixed["recommended"] and "fails on the untouched code" in said and "AssertionError" in said
    ruined, _ = compare(machine, model, "--check", check, prompt=shell(model, "echo no python > src/calc.py"))
    (run,) = ruined["runs"]
    assert not ruined["recommended"] and "SyntaxError" in run["check_output"]
    assert "SyntaxError" in Path(run["check_log"]).read_text()
    assert (source.read_text(), link.read_text()) == ("answer = 41\n", str(source.parent))


@pytest.mark.parametrize("overlays", [True, False], ids=["new bubblewrap", "old bubblewrap"])
def test_ordinary_checks_work_and_change_nothing(machine, wire, overlays):
    if not overlays:
        (machine.bin / "codex").unlink()
        refusal = "sys.exit('Unknown option') if '--tmp-overlay' in sys.argv"
        machine.program("bwrap", f"import os, sys\n{refusal} else os.execv({str(BUBBLEWRAP)!r}, sys.argv)")
    for tool in ("mkdir", "basename", "sed", "dirname"):
        (machine.bin / tool).symlink_to(shutil.which(tool, path="/usr/bin:/bin"))
    theirs = machine.write("~/sibling/lib.txt", "mine")
    machine.write("kept.txt", "mine")
    machine.path("out").symlink_to(theirs)
    for folder in (theirs.parent, machine.project):
        git(machine, "init", "-q", cwd=folder), git(machine, "add", ".", cwd=folder)
        git(machine, "commit", "-qm", "Start", cwd=folder)
    git(machine, "worktree", "add", "-q", "--detach", str(worktree := machine.home / "a branch"))
    git(machine, "submodule", "add", "-q", str(theirs.parent), "sub", cwd=worktree)
    check = (
        "git status --short | grep made && grep mine ../sibling/lib.txt && git -C sub status"
        ' && mkdir -p ~/.cache/cc ~/.npm && touch ~/.cache/cc/a ~/.npm/a "$TMPDIR/a"'
        f" && {{ echo changed > out; echo changed > {machine.project}/kept.txt; git add made; true; }}"
    )
    result, _ = compare(machine, CLAUDE, "--check", check, "--trust", prompt=shell(CLAUDE, "touch made"), cwd=worktree)
    assert result["runs"][0]["passed"], result["runs"][0]["check_output"]
    assert theirs.read_text() == machine.path("kept.txt").read_text() == "mine"
    assert "made" not in git(machine, "status", "--short", cwd=worktree)
    assert not machine.path("~/.cache/cc").exists() and not (machine.root / "tmp/a").exists()


def test_without_a_sandbox_a_check_is_refused_unless_the_user_says_so(machine, wire):
    (machine.bin / "codex").unlink()
    _, said = compare(machine, CLAUDE, "--check", "test -e made", status=1)
    assert "apt install bubblewrap" in said and not wire.requests
    result, said = compare(
        machine, CLAUDE, "--check", "test -e made", "--no-sandbox", prompt=shell(CLAUDE, "touch made")
    )
    assert result["recommended"] and "has no sandbox" in said and not machine.path("made").exists()


def test_the_check_is_tried_first(machine, wire):
    assert "mkae: not found" in compare(machine, CLAUDE, "--check", "mkae test", status=1)[1]
    assert "stopped after" in compare(machine, CLAUDE, "--check", "sleep 60", "--timeout", "0.3", status=1)[1]
    assert not wire.requests
    assert "already passes" in compare(machine, CLAUDE, "--check", "true")[1]


@pytest.mark.parametrize(
    ("status", "output", "could_not_run"),
    [
        (2, "make: *** No rule to make target 'test'.  Stop.", True),
        (2, "make: pytest: No such file or directory\nmake: *** [Makefile:2: test] Error 127", True),
        (1, 'npm error Missing script: "test"', True),
        (1, "/usr/bin/python3: No module named pytest", True),
        (0, "/bin/sh: 1: pytset: not found", True),
        (2, '/bin/sh: 1: Syntax error: "then" unexpected', True),
        (2, "/bin/sh: 1: cd: can't cd to nope", True),
        (1, "  code: 'MODULE_NOT_FOUND',\n  requireStack: []\n}\n\nNode.js v20", True),
        (2, "1 failed\nmake: *** [Makefile:2: test] Error 1", False),
        (1, "ModuleNotFoundError: No module named 'to_be_written'", False),
    ],
)
def test_a_check_that_fails_is_told_from_one_that_cannot_run(status, output, could_not_run):
    assert CheckResult(status, output).could_not_run == could_not_run


@pytest.mark.parametrize("through", ["added folders", "allowed paths", "allowed tools"])
def test_a_trial_reaches_nothing_outside_its_copy(machine, wire, through):
    theirs = machine.root / "srv"
    theirs.mkdir()
    machine.path("link").symlink_to(theirs)
    permissions = {
        "added folders": {"additionalDirectories": [str(theirs), ".."]},
        "allowed paths": {"allow": [f"Edit(/{theirs}/**)", "Edit(~/**)"]},
        "allowed tools": {"allow": ["Write", "Edit", "Bash(echo:*)", "Bash(touch:*)"]},
    }[through]
    machine.write("~/.claude/settings.json", {"permissions": permissions})
    calls = [("Write", {"file_path": path, "content": "x"}) for path in ("link/a", f"{theirs}/b", "../c", "made")]
    calls += [("Bash", {"command": command}) for command in (f"touch {theirs}/d", f"echo > {theirs}/e", "touch ../f")]
    remaining = iter(calls)
    wire.behave = lambda _: Behaviour("Done.", tool=next(remaining, None))
    (run,) = compare(machine, CLAUDE, "--check", "test -e made")[0]["runs"]
    assert (run["passed"], run["denied"]) == (True, 6)
    assert not [*theirs.iterdir(), *machine.home.glob("[cf]")]


@given(st.lists(st.sampled_from(["..", ".", "a", "out", "shop", ".git", ".claude", "/"]), min_size=1, max_size=5))
def test_an_allowed_edit_always_lands_in_the_copy(machine, parts):
    copy = machine.root / "copy/shop"
    if not copy.exists():
        copy.mkdir(parents=True)
        (copy / "out").symlink_to(machine.home / "elsewhere")
    path = "/".join([*parts, "file"])
    request = ToolRequest(tool_name="Write", input={"file_path": path}, decision_reason_type="rule")
    if is_edit_of_copy(request, TrialScope(copy, copy), copy):
        target = (copy / path).resolve()
        assert target.is_relative_to(copy) and not {".git", ".claude"} & set(target.parts)


@both
def test_from_a_subfolder_a_trial_may_edit_the_whole_copy(machine, wire, model):
    git(machine, "init", "-q")
    top, folder = str(machine.write("top.txt", "old")), machine.write("src/a.txt", "").parent
    calls = [("Read", {"file_path": top}), ("Write", {"file_path": top, "content": "new"})]
    remaining = iter(calls if model == CLAUDE else [("exec_command", {"cmd": "echo new > ../top.txt"})])
    wire.behave = lambda _: Behaviour("Done.", tool=next(remaining, None))
    (run,) = compare(machine, model, "--check", "grep new ../top.txt", cwd=folder)[0]["runs"]
    assert (run["passed"], run["denied"], Path(top).read_text()) == (True, 0, "old")


def test_a_codex_trial_starts_no_subagent(machine, wire):
    task = {"task_name": "aid", "message": "Help", "model": "gpt-6-astra", "fork_turns": "none"}
    calls = iter([("collaboration.spawn_agent", task), ("collaboration.wait_agent", {"timeout_ms": 10000})])
    wire.behave = lambda _: Behaviour("Done.", tool=next(calls, None))
    compare(machine, "gpt-6-sol")
    assert {seen.model for seen in wire.requests} == {"gpt-6-sol"}


@both
def test_the_cost_limit_stops_a_run_under_way_and_holds_on_resuming(machine, wire, model):
    tool = ("Bash", {"command": "true"}) if model == CLAUDE else ("exec_command", {"cmd": "true"})
    always(wire, tool, seconds=0.5)
    result, said = compare(machine, model, "--max-cost", "0.7", status=1)
    assert not result["runs"] and 0.7 <= result["spent"] < 1.3 and "Stopped at the cost limit" in said
    requests = len(wire.requests)
    assert requests <= 4
    compare(machine, model, "--max-cost", "0.7", status=1)
    assert len(wire.requests) == requests


@both
def test_timed_out_runs_count_towards_the_limit(machine, wire, model):
    limits = ["--trials", "9", "--timeout", "2", "--max-cost", "0.4"]
    result, said = compare(machine, model, *limits, prompt="SLOW", status=1)
    assert len(wire.requests) == len(result["runs"]) == 1 and "cost limit" in said


def test_a_limit_on_an_unknown_price_is_refused(machine, wire):
    machine.twodials(
        "gateway", "add", "gw", "--url", wire.url, "--runs-on", "codex", "--model", "kite", "--levels", "low"
    )
    assert "price of Kite is unknown" in compare(machine, "gw:kite", "--max-cost", "1", status=1)[1]
    assert not wire.requests


def test_runs_are_resumed_only_on_the_same_code(machine, wire):
    machine.write("a.py", "one")
    assert len(compare(machine, CODEX, "--trials", "3", "--max-cost", "0.1", status=1)[0]["runs"]) == 1
    machine.write("a.py", "two")
    assert "done already" not in compare(machine, CODEX, "--trials", "3", "--max-cost", "0.1", status=1)[1]
    machine.write("a.py", "one")
    assert "1 done already" in compare(machine, CODEX, "--trials", "3")[1]


def test_the_fingerprint_follows_code_and_not_caches(machine):
    machine.path("lib").symlink_to(machine.home / "sibling")
    seen = {fingerprint(machine.project)}
    for name in (".git/index", "__pycache__/a.pyc", ".pytest_cache/CACHEDIR.TAG"):
        machine.write(name, "x")
        assert fingerprint(machine.project) in seen
    for name, text in (
        ("a.py", "1"),
        ("a.py", "2"),
        ("~/sibling/c.py", "1"),
        ("node_modules/b/index.js", "1"),
        ("node_modules/b/index.js", "12"),
    ):
        machine.write(name, text)
        assert fingerprint(machine.project) not in seen
        seen.add(fingerprint(machine.project))
