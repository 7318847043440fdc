"""The subagent audit."""

import json

import pytest

from tests.lab.cases import wait_for_subagent
from tests.lab.loading import compare_loading
from tests.lab.mixes import agent_files
from twodials.catalog.choice import ChoiceRequest

ROLE = 'name = "r"\ndescription = "d"\ndeveloper_instructions = "go"\n'


def agent(lines, name="x", description="Reviews"):
    return f"---\nname: {name}\ndescription: {description}\n{lines}---\nGo.\n"


def findings(machine, *args):
    return [(each["code"], each["line"]) for row in machine.json("agents", *args)["agents"] for each in row["findings"]]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (agent("model: sonnet\neffort: low\n", description="Use when: reviewing"), []),
        ("# Agents\n\nOur agents.\n", []),
        (agent("", description="one\ntwo"), [("never-loads", 4)]),
        ("\n" + agent(""), [("never-loads", 1)]),
        (agent("").replace("\n", "\r"), [("never-loads", 1)]),
        (agent("model: sonnet\n"), [("no-effort", 4)]),
        (agent("effort: ultra\n"), [("missing-level", 4)]),
        (agent("effort: inherit\n"), [("unknown-level", 4)]),
        (agent("model: Claude Sonnet 4.5\n"), [("wrong-model", 4)]),
        (agent("model: sonet\n"), [("wrong-model", 4)]),
        (agent("effortLevel: high\n"), [("misspelt-key", 4)]),
        (agent("model: sonnet\n", description="a --- b"), [("lost-fields", 3)]),
        (agent("autoCompactWindow: 200k\n"), [("compact-window", 4)]),
        (agent("tools: read, grep\n"), [("unknown-tools", 4)]),
    ],
)
def test_check_works_with_no_harness(machine, text, found):
    machine.write("collection/x.md", text)
    assert findings(machine, "collection") == found
    done = machine.twodials("agents", "collection", "--check", status=int(bool(found)))
    assert ("Not checked" in done.stdout) == text.lstrip().startswith("---")


def test_duplicates_and_overriding_variables_are_found(machine):
    machine.env["CLAUDE_CODE_EFFORT_LEVEL"] = "low"
    machine.write(".claude/agents/x.md", agent("effort: high\n"))
    machine.write("~/.claude/agents/x.md", agent(""))
    assert findings(machine) == [("overridden", 4), ("duplicate-name", 2)]


def test_each_of_many_long_files_is_listed_once_and_in_order(machine):
    names = [f"n{at:02}" for at in range(30)]
    for name in names:
        machine.write(f"collection/{name}.md", agent("", name) + "x" * (2**22 if name == "n11" else 40_000))
    rows = machine.json("agents", "collection")["agents"]
    assert [(row["name"], row["loads"]) for row in rows] == [(name, name != "n11") for name in names]
    assert "larger than 4 MB" in rows[11]["findings"][0]["message"]


def test_loads_agrees_with_the_real_list(machine, wire):
    assert len(compare_loading(machine, agent_files(1000, seed=11))) <= 5


def test_the_real_list_leaves_out_a_file_whose_lines_end_in_cr(machine, wire):
    ends = {"agent1z": "\n", "agent2z": "\r\n", "agent3z": "\r"}
    assert compare_loading(machine, {name: agent("", name).replace("\n", end) for name, end in ends.items()}) == {}


def test_each_row_has_its_dials_and_their_sources(machine, wire):
    machine.write(".claude/agents/a.md", agent("", "a"))
    machine.write(".claude/agents/b.md", agent("model: claude-sonnet-4-6\neffort: xhigh\n", "b"))
    machine.write(".claude/agents/c.md", agent("model: claude-haiku-4-5\n", "c"))
    machine.write(".codex/agents/r.toml", ROLE + 'model = "gpt-5.5"\nmodel_reasoning_effort = "max"\n')
    a, b, c, role = (row for row in machine.json("agents")["agents"] if row["kind"] != "built-in")
    assert (a["effort"], a["effort_source"], a["follows"], a["findings"]) == ("medium", "the chat", True, [])
    assert (b["model"], b["effort"], b["follows"], b["findings"][0]["code"]) == (
        "claude-sonnet-4-6",
        "high",
        False,
        "missing-level",
    )
    assert (c["effort"], c["findings"]) == (None, [])
    assert "Codex refuses to start it" in json.dumps(role["findings"])
    assert "4 subagents of your own (1 at the chat's level)" in machine.twodials("agents").stdout
    assert (
        "2 subagents will not follow this pick: b, c" in machine.json("preview", "fable", "--effort", "low")["notices"]
    )


@pytest.mark.parametrize(("model_id", "is_supported"), [("gpt-6.3-astra", True), ("gpt-5.5", False)])
def test_audit_accepts_off_scale_level_only_where_codex_does(machine, wire, model_id, is_supported):
    if model_id not in [model["id"] for model in machine.json("models", "--harness", "codex")["models"]]:
        pytest.skip(f"this release of Codex does not list {model_id}")
    machine.write("~/.codex/agents/r.toml", ROLE + f'model = "{model_id}"\nmodel_reasoning_effort = "persistent"\n')
    wire.behave = wait_for_subagent
    call = {"task_name": "t", "message": "hi", "fork_turns": "none", "agent_type": "r"}
    prompt = f"TOOL collaboration.spawn_agent {json.dumps(call)}"
    machine.run(str(machine.bin / "codex"), "exec", "--skip-git-repo-check", prompt)
    assert any("x-openai-subagent" in request.headers for request in wire.requests) == is_supported
    assert (findings(machine) == []) == is_supported


def test_fix_changes_no_other_byte_and_the_real_subagent_sends_it(machine, wire):
    before = {
        ".claude/agents/x.md": "\ufeff" + agent("model: claude-sonnet-4-6  # steady\n").replace("\n", "\r\n"),
        ".claude/agents/y.md": "\n" + agent("model: Claude Opus 4.7\nautoCompactWindow: 200k\n", "y"),
        ".claude/agents/z.md": agent("model: opus\neffortLevel: 'low' # cheap\n", "z"),
        ".codex/agents/r.toml": ROLE + 'model = "gpt-5.5"\n',
    }
    for path, text in before.items():
        machine.write(path, text)
    machine.twodials("agents", "--fix", "--effort", "xhigh", "--yes", "--check")
    assert [machine.path(path).read_bytes().decode() for path in before] == [
        "\ufeff" + agent("model: claude-sonnet-4-6  # steady\neffort: high\n").replace("\n", "\r\n"),
        agent("model: claude-opus-4-7\neffort: xhigh\nautoCompactWindow: 200000\n", "y"),
        agent("model: opus\neffort: 'low' # cheap\n", "z"),
        ROLE + 'model = "gpt-5.5"\nmodel_reasoning_effort = "xhigh"\n',
    ]
    call = {"description": "d", "prompt": "PROBE", "subagent_type": "y", "run_in_background": False}
    machine.run(str(machine.bin / "claude"), "-p", "--effort", "low", f"TOOL Agent {json.dumps(call)}")
    assert wire.dials("PROBE") == ("claude-opus-4-7", "xhigh")
    machine.twodials("defaults", "undo")
    assert {path: machine.path(path).read_bytes().decode() for path in before} == before


async def test_the_screen_sets_a_subagents_dials_with_the_picker(app, machine, wire):
    path = machine.write(".claude/agents/x.md", agent("model: haiku\n"))
    async with app(ChoiceRequest("opus")) as ui:
        await ui.press("ctrl+l", ["fable"])
        await ui.sees("1 subagent will not follow this pick: x")
        await ui.press("escape", "f5")
        await ui.sees("line 4: It sets the model haiku but no effort")
        await ui.press("enter", ["sonnet high"], "enter")
        await ui.sees("┃ +effort: high")
        await ui.press("enter")
        await ui.sees("high (file)", "0 findings")
    assert path.read_text() == agent("model: sonnet\neffort: high\n")


async def test_the_demos_subagents(demo):
    async with demo() as ui:
        await ui.press("f5")
        await ui.sees("5 subagents")
        await ui.matches("subagents")


@pytest.mark.real
@pytest.mark.parametrize(("allowed", "is_sure"), [("sonnet", True), ("claude-sonnet-4-6", False)])
def test_the_audit_says_when_an_allowlist_may_refuse_a_skills_alias(machine, wire, allowed, is_sure):
    machine.write("~/.claude/settings.json", {"availableModels": ["haiku", allowed]})
    machine.write(".claude/commands/deep.md", "---\ndescription: Tests\nmodel: sonnet\neffort: low\n---\nGo.\n")
    (row,) = [row for row in machine.json("agents")["agents"] if row["name"] == "/deep"]
    assert (not row["doubts"]) == is_sure
    assert ("/deep: Not sure" not in machine.twodials("agents").stdout) == is_sure
