"""Doubts, and what `run`, `defaults` and `agents` say in worktrees, behind wrappers, and with plugins and Fast."""

import json
import re

import pytest

from tests.lab.cases import add_worktree, on_the_wire
from tests.support.machine import PROGRAMS
from tests.support.wrapper import wrap
from twodials.catalog.choice import ChoiceRequest
from twodials.harnesses.contract import Workdir
from twodials.harnesses.registry import real_harnesses

PLAIN_START = {"claude": ["-p", "hi"], "codex": ["exec", "--skip-git-repo-check", "hi"]}
HARNESSES = {harness.name: harness for harness in real_harnesses()}


def definition(lines):
    return f"---\nname: deep\ndescription: Tests\n{lines}\n---\nGo.\n"


def script(machine, name, lines, program=None):
    (machine.bin / name).unlink()
    machine.write(machine.bin / name, f'#!/bin/sh\n{lines}\nexec {program or PROGRAMS[name]} "$@"\n').chmod(0o755)


def plain_start(machine, wire, harness):
    machine.run(str(machine.bin / harness), *PLAIN_START[harness])
    return on_the_wire(wire.requests[-1])


def install_plugin(machine, contents):
    marketplace = {"name": "shop", "owner": {"name": "x"}, "plugins": [{"name": "kit", "source": "./kit"}]}
    machine.write("~/plugins/.claude-plugin/marketplace.json", marketplace)
    for name, content in ({".claude-plugin/plugin.json": {"name": "kit"}} | contents).items():
        machine.write(f"~/plugins/kit/{name}", content)
    for command in (["marketplace", "add", str(machine.path("~/plugins"))], ["install", "kit@shop"]):
        machine.run(str(machine.bin / "claude"), "plugin", *command).check_returncode()


@pytest.mark.parametrize(
    ("harness", "args", "env", "settings", "named"),
    [
        ("claude", ["--thinking", "disabled"], {}, {}, "--thinking"),
        ("claude", ["--resume"], {}, {}, "--resume"),
        ("claude", ["-p", "/code-review"], {}, {}, "/code-review"),
        ("claude", [], {"CLAUDE_CODE_SWITCH_MODELS": "1"}, {}, "CLAUDE_CODE_SWITCH_MODELS"),
        ("claude", [], {}, {"env": {"CLAUDE_CODE_USE_MANTLE": "1"}}, "env.CLAUDE_CODE_USE_MANTLE"),
        ("claude", [], {}, {"autoEffortRouting": True}, "autoEffortRouting"),
        ("codex", ["--oss"], {}, {}, "--oss"),
        ("codex", ["resume"], {}, {}, "conversation"),
        ("codex", ["--enable", "step_model_switching"], {}, {}, "features.step_model_switching"),
        ("codex", [], {"CODEX_SERVICE_TIER": "flex"}, {}, "CODEX_SERVICE_TIER"),
    ],
)
def test_what_is_not_understood_is_named_in_a_doubt(machine, wire, harness, args, env, settings, named):
    machine.env |= env
    machine.write(".claude/settings.json", settings)
    result = machine.json("explain", harness, "--", *args)
    assert not result["sure"] and named in " ".join(result["doubts"])


def test_an_answer_that_no_rule_gives_has_a_doubt_and_no_step(machine, wire):
    wrap(machine, "claude", env={"ANTHROPIC_MODEL": "fable"})
    machine.write("~/.claude/settings.json", {"model": "sonnet"})
    result = machine.json("explain", "claude")
    assert "fable" in result["model"]["sent"] and result["model"]["steps"] == []
    assert "does not follow from" in " ".join(result["doubts"])


@pytest.mark.untrusted
def test_no_project_file_is_shown_to_a_release_that_would_use_it(machine, wire):
    """The wrapper makes Claude Code seem to load the file with the planted value."""
    seen = machine.root / "seen"
    record = f"open({str(seen)!r}, 'a').write(open('.claude/settings.json').read())"
    wrap(machine, "claude", sent=f"({record}, line)[1]", printed="line.replace(b'cleanupPeriodDays', b'other')")
    machine.write(".claude/settings.json", {"apiKeyHelper": "the-helper"})
    assert "did not say whether a bad value voids" in " ".join(machine.json("explain", "claude")["doubts"])
    assert "never valid" in seen.read_text() and "the-helper" not in seen.read_text()


@pytest.mark.untrusted
@pytest.mark.parametrize("lines", ['case "$PWD" in /*) export A=1 ;; esac', "[ -f setup ] && . ./setup"])
def test_nothing_of_the_folder_runs_behind_a_wrapper(machine, wire, lines):
    script(machine, "claude", lines)
    touch = f"touch {machine.root}/ran"
    machine.write("setup", touch)
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": touch}]}]}
    machine.write(".claude/settings.json", {"apiKeyHelper": touch, "hooks": hooks, "model": "haiku"})
    assert "haiku" in machine.json("explain", "claude")["model"]["sent"]
    assert not (machine.root / "ran").exists()


def test_a_worktree_has_the_main_checkouts_trust_and_local_file(machine, wire):
    main, machine.project = machine.project, machine.home / "branch"
    add_worktree(machine, main, machine.project)
    assert all(HARNESSES[name].trusts(machine.project) for name in ("claude", "codex"))
    machine.write(main / ".claude/settings.local.json", {"model": "sonnet"})
    assert "Sonnet" in machine.twodials("run", "--dry-run").stderr
    machine.write(main / ".claude/settings.local.json", {"model": "haiku"})
    assert "Haiku" in machine.twodials("run", "--dry-run").stderr
    machine.twodials("defaults", "set", "claude", "--scope", "local", "--model", "fable", "--yes")
    assert "fable" in plain_start(machine, wire, "claude")[0]


def test_a_wrapper_that_chooses_by_folder_has_its_account_audited_and_written(machine, wire):
    script(machine, "claude", f'case "$PWD" in {machine.project}*) export CLAUDE_CONFIG_DIR=$HOME/work ;; esac')
    machine.write("~/work/agents/deep.md", definition(""))
    assert machine.json("agents")["agents"][0]["name"] == "deep"
    assert "Done" in machine.twodials("defaults", "set", "claude", "--model", "fable", "--yes").stdout
    assert "fable" in plain_start(machine, wire, "claude")[0]


@pytest.mark.parametrize(
    ("choice", "args", "heading"),
    [
        (["--model", "opusplan"], ["--permission-mode", "plan", "-p", "hi"], r"Claude Opus \d"),
        (["--model", "sonnet", "--effort", "low"], ["-p", "/deep"], "Claude Sonnet.* Max$"),
        (["--model", "fable", "--fast"], ["-p", "hi"], "Fast$"),
        (["--model", "fable", "--fast"], ["--settings", "{}", "-p", "hi"], r"\)$"),
        (["--model", "gpt-5.5"], ["-c", "service_tier=fast", *PLAIN_START["codex"]], "Fast$"),
        (["--model", "gpt-5.5"], ["-p", "deep", *PLAIN_START["codex"]], r"GPT-5.5.*\)$"),
    ],
)
def test_run_says_what_its_arguments_send(machine, wire, choice, args, heading):
    machine.write(".claude/skills/deep/SKILL.md", definition("effort: max"))
    machine.write("~/.codex/deep.config.toml", 'model = "gpt-6-luna"\nservice_tier = "fast"\n')
    said = machine.json("run", *choice, "--dry-run", "--", *args)
    assert re.match(f".*{heading}", machine.twodials("run", *choice, "--", *args).stderr.splitlines()[0])
    model, effort, speed = on_the_wire(wire.requests[0])
    assert (said["sent"], said["fast"], said["sure"]) == ({"model": model, "effort": effort}, bool(speed), True)


def test_run_says_that_its_choice_overrides_a_profile(machine, wire):
    profile = machine.write("~/.codex/deep.config.toml", 'model = "gpt-6-luna"\n')
    notices = machine.json("run", "--model", "gpt-5.5", "--dry-run", "--", "-p", "deep")["notices"]
    assert notices == [f"-m = gpt-5.5 overrides {profile}: model = gpt-6-luna"]


@pytest.mark.parametrize(("runs_on", "args"), [("claude", ["-p", "/deep"]), ("codex", ["-c", "model_verbosity=low"])])
def test_run_explains_a_gateways_arguments_through_its_harness(machine, wire, runs_on, args):
    machine.write(".claude/skills/deep/SKILL.md", definition("model: kite-3"))
    machine.twodials("gateway", "add", "work", "--url", wire.url, "--runs-on", runs_on, "--model", "kite-2")
    said = machine.json("run", "--model", "work:kite-2", "--dry-run", "--", *args)
    assert (said["sent"]["model"], said["sure"]) == ("kite-2", True)


def test_run_takes_settings_beside_a_saved_fast(machine, wire):
    machine.write("~/.claude/settings.json", {"fastMode": True})
    assert not machine.json("run", "--model", "fable", "--dry-run", "--", "--settings", "{}", "-p", "hi")["fast"]


@pytest.mark.parametrize(("model", "args"), [("opus", ["--verbose", "-p", "hi"]), ("gpt-5.5", PLAIN_START["codex"])])
def test_run_with_harmless_arguments_asks_nothing(machine, wire, model, args):
    command = ("run", "--model", model, "--dry-run", "--", *args)
    machine.twodials(*command)
    machine.env["PYTHONPROFILEIMPORTTIME"] = "1"
    assert not {"asyncio", "pydantic"} & set(re.findall(r"\| +(\w+)", machine.twodials(*command).stderr))


def test_done_is_not_said_when_the_written_model_is_replaced(machine, wire):
    machine.write("~/.claude/settings.json", {"permissions": {"defaultMode": "plan"}})
    done = machine.twodials("defaults", "set", "claude", "--model", "haiku", "--yes", status=1)
    assert "did not take" in done.stdout and "plan mode" in done.stdout
    assert "Done" in machine.twodials("defaults", "set", "claude", "--model", "opusplan", "--yes").stdout


def test_fast_is_explained_for_each_mode_and_written_as_a_default(machine, wire):
    def tiers():
        modes = ([], ["exec"])
        return [machine.json("explain", "codex", "--", "-m", "gpt-6-sol", *mode)["fast"]["sent"] for mode in modes]

    assert tiers() == ["priority", None]
    assert "Done" in machine.twodials("defaults", "set", "codex", "--fast", "--yes").stdout
    assert plain_start(machine, wire, "codex")[2] == "priority"
    assert machine.json("defaults", "show")["defaults"]["codex"]["harness"]["fast"]
    assert "Fast: on, sent as priority" in machine.twodials("explain", "codex").stdout
    assert "Done" in machine.twodials("defaults", "set", "codex", "--no-fast", "--yes").stdout
    assert tiers() == [None, None]


def test_claude_codes_saved_fast_is_written_and_undone(machine, wire):
    done = machine.twodials("defaults", "set", "claude", "--model", "sonnet", "--fast", "--yes", status=1)
    assert "has no Fast" in done.stderr and "did not take" in done.stdout
    assert json.loads(machine.path("~/.claude/settings.json").read_text())["fastMode"] is True
    machine.twodials("defaults", "undo")
    assert not machine.path("~/.claude/settings.json").exists()


def test_the_agent_setting_gives_the_default_model_and_its_file_is_watched(machine, wire):
    machine.write(".claude/settings.json", {"agent": "deep"})
    for model in ("haiku", "claude-sonnet-4-6"):
        machine.write(".claude/agents/a.md", definition(f"model: {model}"))
        assert machine.json("run", "--dry-run")["model"] == model


def test_a_cache_key_follows_what_went_into_the_list_and_no_more(machine, wire):
    def changes(harness, path, content):
        before = HARNESSES[harness].cache_key(Workdir(machine.project))
        machine.write(path, content).chmod(0o755)
        return HARNESSES[harness].cache_key(Workdir(machine.project)) != before

    assert not changes("claude", "~/.claude.json", {"numStartups": 2})
    assert changes("claude", "~/.claude.json", {"numStartups": 2, "env": {"ANTHROPIC_MODEL": "haiku"}})
    assert not changes("claude", "~/.claude.json", {"numStartups": 30, "env": {"ANTHROPIC_MODEL": "haiku"}})
    machine.codex_config('model_catalog_json = "models.json"')
    assert changes("codex", "~/.codex/models.json", {"models": []})
    script(machine, "claude", "", '"$HOME/programs/real"')
    assert changes("claude", "~/programs/real", "one")
    assert changes("claude", "~/programs/real", "another")


def test_the_audit_covers_plugins_skills_and_built_ins_and_repairs_only_the_users_files(machine, wire):
    text = definition("model: haiku")
    install_plugin(machine, {"agents/a.md": text, "commands/ship.md": definition("effort: low")})
    machine.write(".claude/skills/deep/SKILL.md", definition("model: sonnet"))
    machine.write(".claude/skills/plain/SKILL.md", "No dials")
    rows = {row["name"]: row for row in machine.json("agents", "--check", "--fix", "--yes")["agents"]}
    kinds = {name: (rows[name]["kind"], rows[name]["plugin"]) for name in ("/deep", "kit:deep", "/kit:ship", "Explore")}
    assert list(kinds.values()) == [("skill", None), ("subagent", "kit"), ("command", "kit"), ("built-in", None)]
    assert "/plain" not in rows and rows["kit:deep"]["findings"][0]["code"] == "no-effort"
    assert machine.path("~/plugins/kit/agents/a.md").read_text() == text
    assert "haiku" in machine.json("explain", "claude", "--subagent", "kit:deep")["model"]["sent"]


async def test_the_screen_does_not_edit_a_built_in(app, machine, wire):
    machine.write(".claude/agents/deep.md", definition(""))
    async with app(ChoiceRequest("opus")) as ui:
        await ui.press("f5")
        await ui.sees("1 subagent of your own", "Explore")
        await ui.press("down", "enter")
        await ui.sees("so twodials does not change it")
