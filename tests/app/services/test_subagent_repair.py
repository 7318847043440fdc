"""`agents --fix` and the Subagents screen audit the repaired text before they offer it."""

import pytest

from tests.app.services.test_agents import ROLE, agent
from tests.support.machine import TWODIALS
from tests.support.terminal import Terminal
from twodials.catalog.choice import ChoiceRequest
from twodials.catalog.models import Listing, Model
from twodials.catalog.subagents import model_id_finding

AGENT_PATH = ".claude/agents/x.md"
ROLE_PATH = ".codex/agents/r.toml"
INACTIVE_AGENT = "\n" + agent("model: sonnet\neffort: high\n")
INVALID_MODEL_AGENT = "\n" + agent("model: Sonnet 9.9\neffort: high\n")
INACTIVE_ROLE = ROLE + 'effort = "high"\n'


def run_fix(machine, *args):
    return machine.json("agents", *args, "--fix", "--yes")


def get_faults(report):
    return "\n".join(fault for row in report["agents"] for fault in row["repair_faults"])


def get_notices(report):
    return [notice for repair in report["repairs"] for notice in repair["notices"]]


FAULTY_REPAIRS = {
    "display-name": (AGENT_PATH, INVALID_MODEL_AGENT, "Sonnet 9.9 is a display name"),
    "typo": (AGENT_PATH, "\n" + agent("model: sonet\n"), "sonet looks like a typo"),
    "unknown-model": (AGENT_PATH, "\n" + agent("model: gpt-5\n"), "does not know the model gpt-5"),
    "unknown-level": (AGENT_PATH, "\n" + agent("effort: extreme\n"), "extreme is not a level"),
    "unknown-tools": (AGENT_PATH, "\n" + agent("tools: read\n"), "no real tool never starts"),
    "no-description": (AGENT_PATH, "\n" + agent("model: sonnet\n", description=""), "it has no description"),
    "renamed-model-key": (AGENT_PATH, agent("modelName: sonet\n"), "sonet looks like a typo"),
    "unknown-version": (AGENT_PATH, agent("model: Claude Opus 9.9\n"), "does not know the model claude-opus-9-9"),
    "built-in-name": (AGENT_PATH, "\n" + agent("", "Explore"), "a subagent built into claude"),
    "command": (".claude/commands/c.md", agent("model: Claude Opus 9.9\n"), "does not know the model"),
    "role-unknown-model": (ROLE_PATH, ROLE + 'Model = "gpt-9"\n', "Codex does not know the model gpt-9"),
    "role-unknown-level": (ROLE_PATH, ROLE + 'Model = "gpt-5.5"\nmodel_reasoning_effort = "top"\n', "top is not a"),
    "role-unknown-key": (ROLE_PATH, INACTIVE_ROLE + "colour = 1\n", "unknown field `colour`"),
    "role-value-type": (ROLE_PATH, INACTIVE_ROLE + "sandbox_mode = 1\n", "Codex rejects it"),
    "role-no-instructions": (ROLE_PATH, 'name = "r"\ndescription = "d"\neffort = "high"\n', "developer_instructions"),
    "role-built-in-name": (ROLE_PATH, INACTIVE_ROLE.replace('"r"', '"worker"'), "a subagent built into codex"),
}


@pytest.mark.parametrize(("path", "text", "expected_fault"), FAULTY_REPAIRS.values(), ids=FAULTY_REPAIRS)
def test_fix_withholds_repair_with_faulty_result(machine, wire, path, text, expected_fault):
    file = machine.write(path, text)
    report = run_fix(machine)
    assert file.read_text() == text
    assert expected_fault in get_faults(report)
    assert report["repairs"] == []
    assert "repairable" not in report["totals"]


def test_fix_withholds_activation_of_model_outside_allowlist(machine, wire):
    machine.write("~/.claude/settings.json", {"availableModels": ["haiku"]})
    file = machine.write(AGENT_PATH, INACTIVE_AGENT)
    assert "do not allow sonnet" in get_faults(run_fix(machine))
    assert file.read_text() == INACTIVE_AGENT


def test_fix_activates_subagent_on_configured_custom_model(machine, wire):
    machine.write("~/.claude/settings.json", {"model": "company-large"})
    text = agent("model: company-large\neffort: high\n")
    file = machine.write(AGENT_PATH, "\n" + text)
    run_fix(machine)
    assert file.read_text() == text


def test_fix_replaces_short_display_name_of_listed_model(machine, wire):
    file = machine.write(AGENT_PATH, "\n" + agent("model: Sonnet 5.6\neffort: high\n"))
    run_fix(machine)
    assert file.read_text() == agent("model: claude-sonnet-5-6\neffort: high\n")


def test_ambiguous_short_display_name_has_no_repair():
    model_ids = ("us.anthropic.claude-sonnet-5-6", "eu.anthropic.claude-sonnet-5-6")
    models = tuple(Model("claude", model_id, "Claude Sonnet 5.6") for model_id in model_ids)
    finding = model_id_finding("Sonnet 5.6", Listing("claude", "Claude Code", models), 1)
    assert finding.repair == ()


def test_fix_activates_role_with_valid_additional_keys(machine, wire):
    file = machine.write(ROLE_PATH, ROLE + 'Model = "GPT-6.1 Terra"\nsandbox_mode = "read-only"\n')
    report = run_fix(machine)
    assert 'model = "gpt-6.1-terra"' in file.read_text()
    assert "Activates r, on gpt-6.1-terra at Medium" in get_notices(report)
    assert machine.json("explain", "codex", "--subagent", "r")["model"]["sent"] == "gpt-6.1-terra"


def test_fix_activates_role_declared_in_config(machine, wire):
    machine.codex_config("", '[agents.helper]\ndescription = "d"\nconfig_file = "helper.toml"\n')
    file = machine.write("~/.codex/helper.toml", 'effort = "high"\n')
    run_fix(machine)
    assert file.read_text() == 'model_reasoning_effort = "high"\n'


@pytest.mark.parametrize(
    ("inactive_path", "active_path", "args"),
    [
        (AGENT_PATH, "~/.claude/agents/x.md", []),
        ("~/.claude/agents/x.md", AGENT_PATH, []),
        (AGENT_PATH, ".claude/agents/y.md", []),
        (AGENT_PATH, "~/.claude/agents/x.md", [AGENT_PATH]),
        ("other/.claude/agents/x.md", "~/.claude/agents/x.md", ["other"]),
        ("plugin/agents/x.md", "plugin/agents/y.md", ["plugin/agents/x.md"]),
        ("collection/x.md", "collection/y.md", ["collection"]),
    ],
)
def test_fix_withholds_activation_of_duplicate_name(machine, inactive_path, active_path, args):
    file = machine.write(inactive_path, INACTIVE_AGENT)
    active_file = machine.write(active_path, agent(""))
    assert get_faults(run_fix(machine, *args)) == f"The name x is also that of {active_file}"
    assert file.read_text() == INACTIVE_AGENT


def test_fix_withholds_role_that_would_shadow_user_role(machine, wire):
    file = machine.write(ROLE_PATH, INACTIVE_ROLE)
    user_file = machine.write("~/.codex/agents/r.toml", ROLE)
    assert get_faults(run_fix(machine)) == f"The name r is also that of {user_file}"
    assert file.read_text() == INACTIVE_ROLE


def test_fix_withholds_two_activations_with_same_name(machine):
    files = [machine.write(path, INACTIVE_AGENT) for path in (AGENT_PATH, ".claude/agents/y.md")]
    run_fix(machine)
    assert [file.read_text() for file in files] == [INACTIVE_AGENT, INACTIVE_AGENT]


def test_fix_activates_subagent_whose_duplicate_stays_inactive(machine):
    valid_file = machine.write(AGENT_PATH, INACTIVE_AGENT)
    invalid_file = machine.write(".claude/agents/y.md", INVALID_MODEL_AGENT)
    run_fix(machine)
    assert valid_file.read_text() == INACTIVE_AGENT.lstrip()
    assert invalid_file.read_text() == INVALID_MODEL_AGENT


def test_fix_activates_same_name_in_separate_projects(machine):
    files = [machine.write(f"projects/{name}/{AGENT_PATH}", INACTIVE_AGENT) for name in ("a", "b")]
    run_fix(machine, "projects")
    assert [file.read_text() for file in files] == [INACTIVE_AGENT.lstrip()] * 2


def test_fix_withholds_two_role_activations_with_same_name(machine, wire):
    files = [machine.write(path, INACTIVE_ROLE) for path in (ROLE_PATH, "~/.codex/agents/r.toml")]
    run_fix(machine)
    assert [file.read_text() for file in files] == [INACTIVE_ROLE, INACTIVE_ROLE]


def test_fix_activates_same_role_name_in_separate_projects(machine, wire):
    for name in ("a", "b"):
        machine.write(f"projects/{name}/{ROLE_PATH}", INACTIVE_ROLE)
    assert len(run_fix(machine, "projects")["repairs"]) == 2


def test_fix_edits_symlinked_file_once(machine):
    file = machine.write(AGENT_PATH, agent("model: sonnet\n"))
    machine.path(".claude/agents/link.md").symlink_to(file)
    assert len(run_fix(machine)["repairs"]) == 1
    assert file.read_text() == agent("model: sonnet\neffort: medium\n")


def test_fix_applies_independent_repair_beside_withheld_repair(machine):
    file = machine.write(AGENT_PATH, agent("modelName: sonet\nautoCompactWindow: 200k\n"))
    assert "sonet looks like a typo" in get_faults(run_fix(machine))
    assert file.read_text() == agent("modelName: sonet\nautoCompactWindow: 200000\n")


def test_fix_reports_unchecked_model_without_harness(machine):
    machine.write(AGENT_PATH, INACTIVE_AGENT)
    assert "Not checked: whether Claude Code has the model sonnet" in get_notices(run_fix(machine))


LEVEL_CHANGES = {
    "added": (AGENT_PATH, agent("model: claude-opus-4-7\n"), "medium", "Lowers the effort from Extra high to Medium"),
    "raised": (AGENT_PATH, agent("model: sonnet\n"), "high", "Raises the effort from Medium to High"),
    "snapped": (
        AGENT_PATH,
        agent("model: claude-sonnet-4-6\neffort: xhigh\n"),
        "medium",
        "Lowers the effort from Extra high to High, to fit the model",
    ),
    "snapped-option": (
        AGENT_PATH,
        agent("model: claude-sonnet-4-6\n"),
        "xhigh",
        "Lowers the effort from Extra high to High, to fit the model",
    ),
    "raised-and-snapped": (
        ROLE_PATH,
        ROLE + 'model = "gpt-5.5"\n',
        "max",
        "Raises the effort from Low to Extra high, as the model lacks Max",
    ),
    "renamed": (AGENT_PATH, agent("effortLevel: low\n"), "medium", "Lowers the effort from Medium to Low"),
    "removed": (
        AGENT_PATH,
        agent("model: claude-haiku-4-5\neffort: high\n"),
        "medium",
        "Removes the effort, as the model has no levels",
    ),
    "role-renamed-and-snapped": (
        ROLE_PATH,
        ROLE + 'model = "gpt-5.5"\neffort = "max"\n',
        "medium",
        "Lowers the effort from Max to Extra high, to fit the model",
    ),
}


@pytest.mark.parametrize(("path", "text", "effort", "expected_notice"), LEVEL_CHANGES.values(), ids=LEVEL_CHANGES)
def test_fix_reports_level_change(machine, wire, path, text, effort, expected_notice):
    machine.write(path, text)
    notices = get_notices(run_fix(machine, "--effort", effort))
    assert [notice for notice in notices if "the effort" in notice] == [expected_notice]


def test_fix_reports_no_previous_level_for_file_that_never_loaded(machine, wire):
    machine.write(AGENT_PATH, "\n" + agent("model: claude-opus-4-7\n"))
    assert get_notices(run_fix(machine)) == ["Activates x, on claude-opus-4-7 at Medium"]


@pytest.mark.parametrize("chat_level", ["xhigh", "max"])
def test_fix_reports_lowering_of_inherited_codex_level(machine, wire, chat_level):
    machine.codex_config(f'model_reasoning_effort = "{chat_level}"')
    machine.write(ROLE_PATH, ROLE + 'model = "gpt-5.5"\n')
    assert any(notice.startswith("Lowers the effort") for notice in get_notices(run_fix(machine)))


def test_fix_omits_notice_for_unchanged_level(machine, wire):
    machine.write(AGENT_PATH, agent("model: sonnet\n"))
    assert get_notices(run_fix(machine)) == []


def test_dry_run_prints_final_diff_and_notices_without_writing(machine, wire):
    text = "\n" + agent("model: Claude Sonnet 4.6\neffort: xhigh\n")
    file = machine.write(AGENT_PATH, text)
    output = machine.twodials("agents", "--fix", "--dry-run").stdout
    assert "+model: claude-sonnet-4-6\n+effort: high\n" in output
    assert "x.md: Lowers the effort from Extra high to High" in output
    assert file.read_text() == text


def test_dry_run_ends_with_diff_and_notices(machine, wire):
    machine.write(AGENT_PATH, agent("model: claude-opus-4-7\n"))
    output = machine.twodials("agents", "--fix", "--dry-run").stdout
    assert output.index("1 repairable") < output.index("+effort: medium")
    assert output.endswith("x.md: Lowers the effort from Extra high to Medium\n")


def test_dry_run_json_reports_repair_as_unwritten(machine):
    machine.write(AGENT_PATH, INACTIVE_AGENT)
    (repair,) = machine.json("agents", "--fix", "--dry-run")["repairs"]
    assert repair["written"] is False


def test_listing_does_not_offer_faulty_repair(machine):
    machine.write(AGENT_PATH, INVALID_MODEL_AGENT)
    output = machine.twodials("agents").stdout
    assert "x.md: Repair withheld, as its result has a fault: Sonnet 9.9 is a display name" in output
    assert "repairable" not in output


def test_fix_refuses_file_changed_during_confirmation(machine):
    file = machine.write(AGENT_PATH, INACTIVE_AGENT)
    with Terminal([TWODIALS, "agents", "--fix"], env=dict(machine.env), cwd=machine.project) as terminal:
        terminal.wait("[y/N]")
        file.write_text(INVALID_MODEL_AGENT)
        terminal.send("y\r")
        assert terminal.exit_status() == 1
    assert file.read_text() == INVALID_MODEL_AGENT


async def test_screen_repairs_valid_file_and_withholds_faulty_repair(app, machine, wire):
    invalid_file = machine.write(AGENT_PATH, INVALID_MODEL_AGENT)
    valid_file = machine.write(".claude/agents/y.md", agent("model: claude-opus-4-7\n", "y"))
    async with app(ChoiceRequest("opus")) as ui:
        await ui.press("f5")
        await ui.sees("1 repairable")
        await ui.press("f")
        await ui.sees("Change 1 file?", "y.md: Lowers the effort", "x.md: Repair withheld")
        await ui.press("enter")
        await ui.sees("medium (file)")
    assert invalid_file.read_text() == INVALID_MODEL_AGENT
    assert valid_file.read_text() == agent("model: claude-opus-4-7\neffort: medium\n", "y")


async def test_screen_audits_file_changed_after_listing(app, machine, wire):
    file = machine.write(AGENT_PATH, INACTIVE_AGENT)
    async with app(ChoiceRequest("opus")) as ui:
        await ui.press("f5")
        await ui.sees("1 repairable")
        file.write_text(INVALID_MODEL_AGENT)
        await ui.press("f")
        await ui.sees("Nothing was changed", "Sonnet 9.9 is a display name")
    assert file.read_text() == INVALID_MODEL_AGENT


async def test_screen_warns_when_explicit_edit_activates_duplicate_name(app, machine, wire):
    machine.write(ROLE_PATH, ROLE + "model = 5\n")
    machine.write("~/.codex/agents/r.toml", ROLE)
    async with app(ChoiceRequest("opus")) as ui:
        await ui.press("f5")
        await ui.sees("never loads")
        await ui.press("i")
        await ui.sees("Change 1 file?", "The name r is also that of")
