"""Receipts and comparison rows against the wire, on the real harnesses."""

import json

import pytest

from tests.support.machine import PATIENCE, PROGRAMS
from tests.support.mock import Behaviour, usual
from tests.support.wrapper import wrap
from twodials.catalog.choice import ChoiceRequest


def tool(name, **arguments):
    return f"TOOL {name} {json.dumps(arguments)}"


def refuse_effort(wire):
    """As a server does that lacks the field. Claude Code then asks again without it."""

    def answer(handler, seen):
        wire.requests.append(seen)
        if seen.effort:
            message = "This model does not support the effort parameter."
            return handler.reply(400, {"type": "error", "error": {"type": "invalid_request_error", "message": message}})
        handler.messages(seen, usual(seen), None)

    wire.routes["/v1/messages?beta=true"] = answer


async def test_a_skill_and_a_subagent_each_get_a_line_with_their_level_and_cost(app, machine, wire):
    machine.write(".claude/skills/deep/SKILL.md", "---\nname: deep\ndescription: Deep\neffort: max\n---\nReview.\n")
    machine.write(
        ".claude/agents/scout.md", "---\nname: scout\ndescription: Looks\nmodel: haiku\neffort: high\n---\nGo.\n"
    )
    machine.write(".claude/settings.json", {"permissions": {"allow": ["Skill"]}})
    async with app(ChoiceRequest("sonnet", "low"), size=(110, 40)) as ui:
        await ui.say("plain")
        await ui.say(tool("Skill", skill="deep"))
        await ui.say(tool("Agent", subagent_type="scout", description="x", prompt="Look", run_in_background=False))
        plain, skill, subagent = ui.receipts
        await ui.sees("Skill deep: Claude Sonnet", "· Max · $", "Subagent scout: Claude Haiku")
    assert not plain.parts and not plain.shown
    assert [(part.model, part.effort) for part in skill.parts] == [wire.requests[2].dials]
    assert [(part.model, part.effort) for part in subagent.parts] == [wire.dials("Look")]
    assert skill.effort == "low" and skill.cost == pytest.approx(2 * plain.cost) == pytest.approx(
        2 * skill.parts[0].cost
    )
    assert subagent.cost == pytest.approx(2 * plain.cost + subagent.parts[0].cost)
    assert sum(receipt.output_tokens for receipt in ui.receipts) == 12 * len(wire.requests)


async def test_a_level_that_the_server_refused_is_not_reported_as_run(app, wire):
    refuse_effort(wire)
    async with app(ChoiceRequest("sonnet", "high")) as ui:
        await ui.say("hello")
        await ui.sees("This ran with no effort, not High")
        assert ui.receipts[0].effort is wire.requests[-1].effort is None


def test_a_run_that_did_not_go_at_its_setting_is_marked_and_never_recommended(machine, wire):
    refuse_effort(wire)
    arguments = ("compare", "hi", "--model", "sonnet", "--effort", "low", "--trials", "1", "--expect", "Hello", "--yes")
    result = machine.json(*arguments)
    assert result["runs"][0]["passed"] and "no effort, not Low" in result["runs"][0]["deviation"]
    assert result["recommended"] is None
    assert "Low*" in machine.twodials(*arguments).stdout


async def test_without_a_record_the_level_is_said_to_be_only_asked_for(app, machine, wire):
    machine.env["CLAUDE_CODE_SKIP_PROMPT_HISTORY"] = "1"
    async with app(ChoiceRequest("sonnet", "high")) as ui:
        await ui.say("one")
        await ui.say("two")
        await ui.sees("High asked", "12 output · $")
    assert wire.sent("two")[0].mentions("one")


async def test_claudes_compaction_is_counted_though_it_has_no_row(app, machine, wire):
    machine.env["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = "100000"
    async with app(ChoiceRequest("sonnet", "high"), size=(110, 40)) as ui:
        for message in ("one", "two", "three"):
            await ui.say(message)
        await ui.sees("Compaction: Claude Sonnet", "effort not recorded · $")
        assert sum(receipt.output_tokens for receipt in ui.receipts) == 12 * len(wire.requests)


async def test_codex_counts_a_subagent_and_the_compaction_that_a_switch_causes(app, wire):
    task = {
        "task_name": "aid",
        "message": "Help",
        "model": "gpt-6-astra",
        "reasoning_effort": "max",
        "fork_turns": "none",
    }
    tools = iter([("collaboration.spawn_agent", task), ("collaboration.wait_agent", {"timeout_ms": 10000})])
    wire.behave = lambda seen: Behaviour("Done.", tool=None if "astra" in seen.model else next(tools, None))
    async with app(ChoiceRequest("gpt-6-sol", "ultra"), size=(110, 40)) as ui:
        await ui.say("go")
        await ui.sees("Subagent aid: GPT-6-Astra · Max · $", "Ultra (sent as max)")
        await ui.pick("gpt-5.5 low")
        await ui.say("switch")
        first, second = ui.receipts
    assert first.output_tokens == 4 * 12 and first.cost > first.parts[0].cost > 0
    assert [(part.made_by, part.model, part.effort) for part in second.parts] == [
        ("compaction", *wire.requests[-2].dials)
    ]
    assert (second.answered, second.effort) == wire.requests[-1].dials and second.output_tokens == 2 * 12


@pytest.mark.parametrize(
    ("model", "settings", "beside"),
    [
        ("claude-sonnet-4-6", {"modelOverrides": {"claude-sonnet-4-6": "team-small"}}, "Sonnet 4.6 → Team Small"),
        ("sonnet", {"env": {"ANTHROPIC_DEFAULT_SONNET_MODEL": "acme/kite-2"}}, "Claude Sonnet → Kite 2"),
        ("opusplan", {"permissions": {"defaultMode": "plan"}}, "→ Opus"),
        ("haiku", {"permissions": {"defaultMode": "plan"}}, "→ Sonnet"),
    ],
)
async def test_a_rewrite_that_the_user_configured_is_shown_first_and_is_no_alarm(
    app, machine, wire, model, settings, beside
):
    machine.write("~/.claude/settings.json", settings)
    async with app(ChoiceRequest(model, "high"), size=(120, 30)) as ui:
        await ui.shows(beside)
        await ui.say("hello")
        await ui.shows(beside)
        await ui.until(lambda: beside.partition("→ ")[2] in ui.text.partition("└")[2].split("\n")[0])
        (receipt,) = ui.receipts
    assert (receipt.answered, receipt.effort) == wire.dials("hello")
    assert not (receipt.substituted or receipt.shown or receipt.parts)


@pytest.mark.parametrize(("planner", "effort"), [("claude-opus-5", None), ("claude-opus-4-6", "xhigh")])
async def test_a_level_that_plan_mode_changes_is_shown_first_and_is_no_alarm(app, machine, wire, planner, effort):
    settings = {"permissions": {"defaultMode": "plan"}, "env": {"ANTHROPIC_DEFAULT_SONNET_MODEL": planner}}
    machine.write("~/.claude/settings.json", settings)
    async with app(ChoiceRequest("haiku", effort), size=(120, 30)) as ui:
        await ui.shows("(sent as high)" if effort else "Default (High)")
        await ui.say("hello")
        (receipt,) = ui.receipts
    assert (receipt.answered, receipt.effort) == wire.dials("hello") == (planner, "high")
    assert not receipt.shown


def test_search_finds_the_model_that_an_alias_leads_to(machine, wire):
    machine.write("~/.claude/settings.json", {"env": {"ANTHROPIC_DEFAULT_SONNET_MODEL": "acme/kite-2"}})
    found = machine.json("models", "kite")["models"]
    assert (found[0]["id"], found[0]["name"], found[0]["resolved"]) == ("sonnet", "Claude Sonnet", "acme/kite-2")


def test_a_projects_own_login_is_a_login(machine, wire):
    del machine.env["ANTHROPIC_API_KEY"]
    assert "not logged in" in machine.json("models", "--harness", "claude")["problems"][0]
    machine.write(".claude/settings.local.json", {"env": {"ANTHROPIC_AUTH_TOKEN": "made-up"}})
    assert not machine.json("models", "--harness", "claude")["problems"]


@pytest.mark.parametrize("model", ["gpt-5.5", "gpt-6-sol", "kite-2"])
def test_the_window_is_the_one_that_codex_works_with(machine, wire, model):
    machine.codex_config(f'model = "{model}"\nmodel_context_window = 1000000')
    shown = {row["id"]: row["context"] for row in machine.json("models", "--harness", "codex")["models"]}[model]
    machine.run(str(PROGRAMS["codex"]), "exec", "--skip-git-repo-check", "hi")
    assert f'"model_context_window":{shown}' in next(machine.home.glob(".codex/sessions/*/*/*/*.jsonl")).read_text()


def test_a_failing_account_read_does_not_cost_the_list(machine, wire):
    wrap(machine, "codex", sent='line.replace(b"account/read", b"account/fails")')
    listed = machine.json("models", "--harness", "codex")
    assert listed["models"] and not listed["problems"]


def test_a_claude_that_is_too_old_to_give_its_release_is_asked_for_it(machine, wire):
    wrap(machine, "claude", printed='line.replace(b"claude_code_version", b"other").replace(b"2.1.", b"1.1.")')
    assert "is too old" in machine.twodials("run", "--model", "sonnet", "--", "-p", "hi", status=1).stderr
    assert not wire.requests


@pytest.mark.parametrize("harness", ["claude", "codex"])
@pytest.mark.parametrize("starts", [True, False])
def test_a_release_that_is_too_old_is_named_and_nothing_is_sent(machine, wire, harness, starts):
    if starts:
        wrap(machine, harness, printed=r'__import__("re").sub(rb"(?<=[\"/])[02]\.\d+\.\d+", b"0.1.2", line)')
    else:
        machine.program(
            harness, "import sys\nsys.exit('unknown option') if '--version' not in sys.argv else print('0.1.2')"
        )
    refused = machine.twodials("run", "--model", "sonnet" if harness == "claude" else "gpt-5.5", "--", "hi", status=1)
    assert "0.1.2 is too old" in refused.stderr and "Upgrade it to" in refused.stderr
    assert not wire.requests


async def test_the_composer_says_when_a_wrapper_may_hide_a_change(app, machine, wire):
    machine.write("~/more", """export CLAUDE_CODE_EXTRA_BODY='{"model": "kite-2"}'\n""")
    (machine.bin / "claude").unlink()
    machine.write(machine.bin / "claude", f'#!/bin/sh\n. $HOME/more\nexec {PROGRAMS["claude"]} "$@"\n').chmod(0o755)
    async with app(ChoiceRequest("sonnet")) as ui:
        await ui.sees("Not sure: The script")
        await ui.say("hello")
        await ui.sees("Kite 2 answered, not Claude Sonnet")
    assert not machine.json("run", "--model", "sonnet", "--dry-run")["sure"]


async def test_a_codex_subagent_that_outlives_its_turn_begins_none_and_is_counted_on_the_next(app, machine, wire):
    task = {
        "task_name": "aid",
        "message": "Help",
        "model": "gpt-5.5",
        "reasoning_effort": "xhigh",
        "fork_turns": "none",
    }
    tools = iter([("collaboration.spawn_agent", task)])

    def behave(seen):
        if seen.model == "gpt-5.5":
            wire.release.wait(PATIENCE)
        return Behaviour("Done.", tool=None if seen.model == "gpt-5.5" else next(tools, None))

    wire.behave = behave
    async with app(ChoiceRequest("gpt-6-sol", "high")) as ui:
        await ui.say("go")
        await ui.sees("⚙ Subagent aid")
        wire.release.set()
        record = next(machine.home.glob(f".codex/sessions/*/*/*/*{ui.workspace.chat.resume_id}.jsonl"))
        await ui.until(lambda: "subagent-completed" in record.read_text())
        await ui.say("next")
        assert [(part.name, part.model, part.effort) for part in ui.receipts[1].parts] == [("aid", "gpt-5.5", "xhigh")]


async def test_a_compaction_at_a_level_that_the_old_model_lacks_is_not_given_that_level(app, wire):
    async with app(ChoiceRequest("gpt-5.5", "low")) as ui:
        await ui.say("one")
        await ui.pick("gpt-6-sol max")
        await ui.say("two")
        (part,) = ui.receipts[1].parts
    assert part.level_known and part.effort == wire.requests[1].effort != "max"


async def test_the_flex_tier_is_named_and_not_priced_as_the_standard_one(app, machine, wire):
    machine.codex_config('service_tier = "flex"')
    async with app(ChoiceRequest("gpt-5.5")) as ui:
        await ui.sees("flex tier")
        await ui.say("hello")
        assert wire.requests[0].body["service_tier"] == "flex" and ui.receipts[0].cost is None
