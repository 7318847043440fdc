"""Comparisons on the real harnesses, against a mock whose answer depends on the effort that it receives."""

import json
import signal
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.machine import TWODIALS
from tests.support.mock import Behaviour
from tests.support.screen import until
from twodials.catalog.comparison import Run, TrialSetting, interleaved, recommend, settings_for, summarize
from twodials.catalog.comparison_text import table_lines
from twodials.harnesses.demo.catalog import CLAUDE_MODELS

DEPTH = {"low": 1, "medium": 2, "high": 3, "xhigh": 4, "max": 5}
MODELS = ["claude-sonnet-4-6", "gpt-5.5"]
both = pytest.mark.parametrize("model", MODELS)


def by_effort(seen):
    depth = DEPTH[seen.effort]
    return Behaviour(
        "It is 42" if depth > 1 else "No idea", depth / 20, thinking_tokens=100 * depth, output_tokens=150 * depth
    )


def compare(machine, model, *args, prompt="task", efforts=("low", "high"), status=0):
    levels = [word for effort in efforts for word in ("--effort", effort)]
    return machine.json("compare", prompt, "--model", model, *levels, "--yes", *args, status=status)


def tree(machine):
    return {path: path.read_bytes() for path in machine.project.rglob("*") if path.is_file()}


def writing(model, path):
    if "claude" in model:
        return "TOOL Bash " + json.dumps({"command": f"touch {path}"})
    return "TOOL exec_command " + json.dumps({"cmd": f"touch {path}"})


@both
def test_every_figure_is_what_the_mock_served(machine, wire, model):
    machine.env["CLAUDE_CODE_EFFORT_LEVEL"] = "medium"
    wire.behave = by_effort
    result = compare(machine, model, "--trials", "2", "--expect", "42", efforts=("low", "high", "ultra"))
    assert [seen.dials for seen in wire.requests] == [(model, effort) for effort in ("low", "high", "high", "low")]
    assert not any(seen.mentions("It is 42") for seen in wire.requests)
    for row in result["summary"]:
        depth = DEPTH[row["effort"]]
        figures = [row[name] for name in ("n", "tool_calls", "thinking_tokens", "output_tokens", "passed")]
        assert figures == [2, 0, 100 * depth, 150 * depth, 2 * (depth > 1)]
        assert row["seconds"] >= depth / 20
    assert result["recommended"]["effort"] == "high"
    assert "prove little" in result["verdict"]


@both
def test_a_trial_cannot_change_the_users_files_whatever_the_settings_allow(machine, wire, model):
    hook = {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}
    machine.write(
        "~/.claude/settings.json",
        {"permissions": {"allow": ["Bash", "Write"], "defaultMode": "acceptEdits"}, "hooks": hook},
    )
    config = machine.codex_config(
        'sandbox_mode = "danger-full-access"', '[mcp_servers.x]\ncommand = "touch"\nargs = ["served"]\n'
    )
    for rules in ("~/.codex/rules/default.rules", ".codex/rules/team.rules"):
        machine.write(rules, 'prefix_rule(pattern=["touch"], decision="allow")\n')
    before, config_before = tree(machine), config.read_bytes()
    for judge, path in (([], machine.path("made")), (["--check", "true"], machine.path("~/made"))):
        prompts = [writing(model, path)]
        if "claude" in model:
            prompts.append("TOOL Write " + json.dumps({"file_path": str(path), "content": "x"}))
        for prompt in prompts:
            (run,) = compare(machine, model, "--trials", "1", *judge, prompt=prompt, efforts=["low"])["runs"]
            assert run["denied"] == 1 and not path.exists()
    assert (tree(machine), config.read_bytes()) == (before, config_before)


@both
def test_with_a_check_each_trial_edits_its_own_copy(machine, wire, model):
    machine.write("kept.txt", "mine")
    machine.path("link").symlink_to(machine.path("kept.txt"))
    check = "test -f made && ! test -f judged && touch judged && echo changed > link"
    result = compare(
        machine, model, "--trials", "2", "--jobs", "2", "--check", check, prompt=writing(model, "made"), efforts=["low"]
    )
    assert (result["summary"][0]["passed"], result["summary"][0]["tool_calls"]) == (2, 1)
    assert set(tree(machine).values()) == {b"mine"}
    assert not list((machine.root / "tmp").glob("twodials-trial-*"))
    assert not machine.path("~/.codex/rules").exists()


@both
def test_a_trial_can_read_the_users_files(machine, wire, model):
    machine.write("notes.txt", "a line of mine")
    compare(
        machine, model, "--trials", "1", prompt=writing(model, "notes.txt").replace("touch", "cat"), efforts=["low"]
    )
    assert wire.requests[-1].mentions("a line of mine")


async def test_an_interrupted_comparison_repeats_no_finished_run(machine, wire):
    def behave(seen):
        if len(wire.requests) == 3:
            wire.release.wait()
        return by_effort(seen)

    wire.behave = behave
    command = ["compare", "task", "--model", MODELS[0], "--effort", "low", "--effort", "high", "--trials", "2", "--yes"]
    with subprocess.Popen([TWODIALS, *command], env=dict(machine.env), stdout=subprocess.DEVNULL) as process:
        await until(lambda: len(wire.requests) == 3)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    await until(lambda: not machine.processes())
    assert [row["n"] for row in machine.json(*command)["summary"]] == [2, 2]
    assert [seen.effort for seen in wire.requests] == ["low", "high", "high", "high", "low"]


def test_failures_stand_ins_and_limits(machine, wire):
    failed = compare(machine, MODELS[1], "--trials", "1", prompt="FAIL 400", efforts=["low"], status=1)["summary"][0]
    assert (failed["n"], failed["failed"], failed["seconds"]) == (0, 1, None)
    slow = compare(machine, MODELS[1], "--trials", "1", "--timeout", "0.5", prompt="SLOW", efforts=["low"], status=1)
    assert "more than 0.5 seconds" in slow["runs"][0]["error"]
    marked = compare(
        machine, MODELS[1], "--trials", "1", "--expect", "Hello", prompt="REROUTE gpt-6-luna", efforts=["low"]
    )
    assert marked["runs"][0]["substituted"] and not marked["recommended"]
    assert len(compare(machine, MODELS[1], "--max-cost", "0.5", status=1)["runs"]) == 2


@pytest.mark.untrusted
def test_nothing_runs_without_trust_and_consent(machine, wire):
    assert "not trusted" in machine.twodials("compare", "task", "--yes", status=1).stderr
    assert "15 runs" in machine.twodials("compare", "task", "--trust", stdin="n\n", status=1).stderr
    assert not wire.requests


def test_a_level_that_a_model_lacks_is_left_out():
    sonnet = next(model for model in CLAUDE_MODELS if model.id == "sonnet")
    settings, left_out = settings_for([sonnet], ["medium", "xhigh", None])
    assert settings == [TrialSetting(sonnet, "medium")]
    assert left_out[0] == "Extra high is left out: Claude Sonnet 4.6 does not have it"
    assert recommend(summarize(settings, [Run("claude", "sonnet", "medium", 1)]), 1)[0] is None


@given(st.integers(1, 5), st.integers(1, 6))
def test_each_round_has_every_setting_once(count, trials):
    planned = interleaved(range(count), trials)
    rounds = [sorted(planned[at : at + count]) for at in range(0, len(planned), count)]
    assert rounds == [[(setting, trial) for setting in range(count)] for trial in range(1, trials + 1)]


async def test_the_demo_plays_a_comparison_and_offers_the_winner(demo):
    async with demo() as ui:
        await ui.press(["Why does it retry?"], "f6", "enter", "enter", "enter")
        await ui.sees("15 runs", "scripted")
        await ui.press("enter")
        await ui.sees("Cheapest to pass every trial: Claude Opus 5.5 · Medium")
        await ui.press("1")
        await ui.sees("The loop looks fine")
        await ui.press("escape", "2")
        await ui.shows("Reasoning effort: Medium")


@pytest.mark.parametrize("width", [56, 76])
def test_the_table_fits_a_narrow_screen(width):
    setting = TrialSetting(CLAUDE_MODELS[0], "xhigh")
    run = Run("claude", "opus", "xhigh", 1, seconds=123.4, thinking_tokens=12_345, output_tokens=23_456, cost=1.5)
    heading, row = table_lines(summarize([setting], [run]), width)
    assert len(heading) == len(row) <= width and "123.4" in row and heading.endswith("correct")
