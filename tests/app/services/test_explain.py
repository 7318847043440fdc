"""`twodials explain` against what the real harnesses send. `make measure` runs every case."""

import json

import pytest

from tests.lab.cases import NOTHING, run_case, stored_cases, told
from tests.lab.mixes import mixes
from twodials.catalog.choice import ChoiceRequest

QUICK = [case for case in (*stored_cases()[::12], *mixes(10, seed=7)) if case.can_run]


@pytest.mark.real
@pytest.mark.parametrize("case", QUICK, ids=lambda case: case.id)
def test_the_explanation_matches_the_wire(case):
    sent, explanation = run_case(case)
    may_be_unknown = (case.subagent and sent == NOTHING) or case.earlier or not case.ordinary
    assert told(explanation) == sent or (may_be_unknown and not explanation["sure"])


@pytest.mark.real
@pytest.mark.parametrize(
    "case", [case for case in stored_cases() if case.id.startswith("setup/")], ids=lambda case: case.id
)
def test_an_ordinary_set_up_is_right_and_sure(case):
    sent, explanation = run_case(case)
    assert (told(explanation), explanation["doubts"]) == (sent, [])
    assert sent != NOTHING


@pytest.mark.real
@pytest.mark.parametrize(
    "case_id",
    [
        "plan/lowers-the-level",
        "setup/plan-mode/own-default-level-from-haiku",
        "gateway-ultra",
        "effort-persistent-gpt-6.1-sol",
    ],
)
def test_a_level_that_is_sent_as_another_is_shown_so_everywhere(case_id):
    sent, explanation = run_case(next(case for case in stored_cases() if case.id == case_id), with_chat=True)
    assert (told(explanation), explanation["chat"]) == (sent, "right")


@pytest.mark.real
@pytest.mark.parametrize("also_allowed", [[], ["sonnet"]])
def test_a_skills_alias_that_an_allowlist_may_refuse_is_not_sure(also_allowed):
    case = next(case for case in stored_cases() if case.id == "skill/alias-under-an-allowlist-of-versions")
    case.files["project/.claude/settings.json"] = json.dumps({"availableModels": also_allowed})
    sent, explanation = run_case(case)
    assert "sonnet" not in sent[0]
    assert any("not allowed" in doubt for doubt in explanation["doubts"])


@pytest.mark.real
@pytest.mark.parametrize(
    "case", [case for case in stored_cases() if case.id.startswith("overrides/of-")], ids=lambda case: case.id
)
def test_an_override_is_shown_only_where_it_is_sent(case):
    sent, explanation = run_case(case, with_chat=True)
    assert (told(explanation), explanation["sure"], explanation["chat"]) == (sent, True, "right")


@pytest.mark.real
def test_a_planning_models_default_that_a_saved_level_hides_is_not_sure():
    case = next(case for case in stored_cases() if case.id == "setup/plan-mode/own-default-level-from-haiku")
    case.files["project/.claude/settings.json"] = '{"modelSettings": {"claude-opus-5": {"effortLevel": "low"}}}'
    _, explanation = run_case(case, with_chat=True)
    assert (explanation["sure"], explanation["chat"]) == (False, "right")


def test_it_names_the_winner_the_losers_and_the_steps(machine, wire):
    machine.env["CLAUDE_CODE_EFFORT_LEVEL"] = "low"
    user = machine.write(
        "~/.claude/settings.json", {"model": "haiku", "env": {"CLAUDE_CODE_EFFORT_LEVEL": "max", "K": "hush"}}
    )
    project = machine.write(
        ".claude/settings.json", {"model": "opusplan", "maxEffortLevel": "high", "fallbackModel": ["haiku"]}
    )
    result = machine.json("explain", "claude", "--", "--effort", "medium")
    assert (result["model"]["source"], result["model"]["overridden"]) == (
        f"{project}: model",
        [f"{user}: model = haiku"],
    )
    assert result["effort"]["source"] == f"{user}: env.CLAUDE_CODE_EFFORT_LEVEL"
    assert result["effort"]["overridden"] == [
        "the variable CLAUDE_CODE_EFFORT_LEVEL = low (overridden)",
        "--effort = medium",
    ]
    assert result["effort"]["steps"] == [f"max → high: capped by {project}: maxEffortLevel"]
    assert result["sure"]
    text = machine.twodials("explain", "claude").stdout
    assert "In plan mode it sends claude-opus" in text and "falls back to haiku" in text
    assert "hush" not in text


@pytest.mark.parametrize(
    ("path", "content", "said"),
    [
        (
            "~/.claude/settings.json",
            '{\n  // mine\n  "model": "sonnet"\n}',
            "is ignored whole: Expecting property name",
        ),
        ("~/.claude/settings.json", {"model": "sonnet", "cleanupPeriodDays": "x"}, "ignored whole, because of cleanup"),
        (
            ".claude/settings.json",
            {"model": "sonnet", "includeCoAuthoredBy": "no"},
            "ignored whole, because of includeCo",
        ),
        ("~/.claude/settings.json", {"effortLevel": "high"}, "ignored by this model"),
        (".claude/settings.json", {"effortLevel": "max"}, "twodials run --effort max"),
        (
            "~/.claude/settings.json",
            {"modelSettings": {"claude-opus-4-8": {"effortLevel": "low"}}},
            "no longer applies",
        ),
        ("~/.claude/settings.json", {"model": "default"}, "sent as if it were an id"),
        ("~/.codex/config.toml", 'model_reasoning_effort = "hgih"', "is sent as it is. Use high"),
        ("~/.codex/config.toml", '[tui]\nmodel = "gpt-5.5"', "stands below [tui]"),
        ("~/.codex/config.toml", '[profiles.deep]\nmodel = "gpt-5.5"', "old-style profile"),
        ("~/.codex/config.toml", 'reasoning_effort = "high"', "Rename it to model_reasoning_effort"),
    ],
)
def test_a_setting_that_does_nothing_is_named_with_its_fix(machine, wire, path, content, said):
    machine.write(path, content)
    result = machine.json("explain", "claude" if "claude" in path else "codex")
    assert said in " ".join(result["problems"])
    assert "sonnet" not in result["model"]["sent"]


def test_claude_config_dir_replaces_the_users_folder(machine, wire):
    machine.write("~/.claude/settings.json", {"model": "haiku"})
    elsewhere = machine.write("~/work/settings.json", {"model": "claude-sonnet-4-6"})
    machine.env["CLAUDE_CONFIG_DIR"] = str(elsewhere.parent)
    model = machine.json("explain", "claude")["model"]
    assert (model["sent"], model["source"], model["overridden"]) == ("claude-sonnet-4-6", f"{elsewhere}: model", [])


@pytest.mark.untrusted
def test_explaining_and_auditing_run_nothing_of_the_folders(machine, wire):
    touch = f"touch {machine.root}/ran"
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": touch}]}]}
    commands = {"apiKeyHelper": touch, "awsAuthRefresh": touch, "otelHeadersHelper": touch, "hooks": hooks}
    settings = machine.write(".claude/settings.json", commands | {"model": "claude-opus-4-7"})
    machine.write(".claude/agents/x.md", "---\nname: x\ndescription: d\nmodel: haiku\n---\n")
    assert machine.json("explain", "claude", "--", "--settings", str(settings))["model"]["sent"] == "claude-opus-4-7"
    assert machine.json("agents")["agents"][0]["loads"]
    assert not (machine.root / "ran").exists()
    assert not wire.requests


@pytest.mark.parametrize("model", ["claude-opus-4-7", "gpt-5.5"])
async def test_why_this_explains_the_chat(app, machine, wire, model):
    machine.env["CLAUDE_CODE_EFFORT_LEVEL"] = "low"
    machine.codex_config('model_reasoning_effort = "low"')
    async with app(ChoiceRequest(model, "high")) as ui:
        await ui.press("f3")
        await ui.sees(f"Model: {model}", "Effort: high Set by this chat = high Overrides", "= low")


def test_exec_resume_without_recorded_effort_matches_request(machine, wire):
    codex = str(machine.bin / "codex")
    machine.run(codex, "exec", "--skip-git-repo-check", "-m", "gpt-6-sol", "first")
    machine.codex_config('model_reasoning_effort = "xhigh"')
    args = ["exec", "resume", "--last", "--skip-git-repo-check", "second"]
    explanation = machine.json("explain", "codex", "--", *args)
    machine.run(codex, *args)
    assert told(explanation)[:2] == wire.requests[-1].dials
