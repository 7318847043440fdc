"""OpenCode's own traps."""

import asyncio
import json
import sqlite3
from collections import Counter
from contextlib import closing

import httpx2
import psutil
import pytest

from tests.conformance.agents import GEMINI, GPT, HAIKU, OPUS, PROVIDER_KEY, SOL, configure_opencode
from tests.support.machine import TWODIALS
from tests.support.screen import until
from tests.support.terminal import Terminal
from twodials.app.services.context import Context
from twodials.app.services.session import ChoiceMismatchError
from twodials.app.services.usage.report import level_medians
from twodials.catalog.carry_over import carry
from twodials.catalog.choice import Choice, ChoiceRequest
from twodials.catalog.conversation import SUBAGENT, ToolCall, UserMessage
from twodials.catalog.errors import TwodialsError
from twodials.catalog.levels import label
from twodials.catalog.modes import find_mode

pytestmark = pytest.mark.agents


@pytest.fixture(autouse=True)
def opencode(only):
    only("opencode")


def listed(machine):
    return {model["id"]: model for model in machine.json("models", "--harness", "opencode")["models"]}


def stored_sessions(machine):
    with closing(sqlite3.connect(machine.path("~/.local/share/opencode/opencode.db"))) as database:
        return database.execute("SELECT count(*) FROM session").fetchone()[0]


def test_the_list_is_whole_and_leaves_no_session_no_lock_and_no_change(machine, mock):
    machine.write("~/.config/opencode/plugins/x.js", f'import fs from "fs"; fs.writeFileSync("{machine.root}/ran", "")')
    machine.write("opencode.jsonc", '{"agent": {"build": {"prompt": "{file:./prompt.txt}", "model": "' + SOL + '"}},}')
    machine.write("prompt.txt", "Be brief")
    machine.write(".opencode/agents/build.md", "---\nvariant: max\n---\n")
    machine.write("~/opencode.json", "beyond the repository, so never read")
    machine.run("git", "init")
    project = {path: path.is_file() and path.read_bytes() for path in machine.project.rglob("*")}
    models = listed(machine)
    assert {path: path.is_file() and path.read_bytes() for path in machine.project.rglob("*")} == project
    assert len(models) > 400 and not any("embedding" in model_id for model_id in models)
    assert {key: models[GPT][key] for key in ("name", "levels", "context", "price", "resolved")} == {
        "name": "GPT-5.5",
        "levels": ["low", "medium", "high", "xhigh"],
        "context": 922_000,
        "price": {"input": 5, "output": 30},
        "resolved": "gpt-5.5",
    }
    assert [models[each]["default_level"] for each in (OPUS, SOL, GPT, GEMINI)] == [None, "max", "medium", "high"]
    left = [path for pattern in ("*.db", "*.lock", "ran", "twodials-list-*") for path in machine.root.rglob(pattern)]
    assert not [path for path in left if machine.ours not in path.parents] and not mock.everything


async def test_the_port_is_local_and_locked_and_an_unused_session_is_deleted(chat, machine):
    configure_opencode(machine, server={"hostname": "0.0.0.0", "mdns": True})
    talk = await chat(f"opencode:{OPUS}")
    (process,) = (psutil.Process(pid) for pid, line in machine.processes().items() if " acp " in line)
    (address,) = (each.laddr for each in process.net_connections() if each.status == psutil.CONN_LISTEN)
    reply = httpx2.get(f"http://127.0.0.1:{address.port}/config", trust_env=False)
    assert (address.ip, reply.status_code) == ("127.0.0.1", 401) and PROVIDER_KEY not in reply.text
    password = talk.session.conversation._port.password
    assert len(password) > 40 and not any(password in line for line in machine.processes().values())
    assert stored_sessions(machine) == 1
    await talk.session.close()
    assert stored_sessions(machine) == 0


async def test_a_config_that_changes_what_a_level_sends_changes_what_is_shown(chat, machine, mock):
    providers = json.loads(machine.path("~/.config/opencode/opencode.json").read_text())["provider"]
    providers["openai"]["models"] = {"gpt-5.5": {"variants": {"low": {"reasoningEffort": "xhigh"}}}}
    providers["anthropic"]["models"] = {"claude-opus-5-5": {"options": {"effort": "max"}}}
    configure_opencode(machine, provider=providers, agent={"build": {"options": {"reasoningEffort": "high"}}})
    machine.write("~/.local/state/opencode/model.json", {"variant": {GEMINI: "low", "openai/gpt-5.4": "none"}})
    machine.write(".opencode/commands/quick.md", f"---\nmodel: {GEMINI}\n---\nBe quick")
    talk = await chat(f"opencode:{GPT}")
    (quick,) = (command for command in await talk.session.conversation.list_commands() if command.name == "quick")
    await talk.say("/quick", command=quick, level="medium")
    assert (quick.model, mock.dials("Be quick")) == (GEMINI, ("gemini-3.1-pro-preview", "medium"))
    assert talk.setup.model.levels == ("medium", "high", "xhigh")
    expected = {GPT: "high", SOL: "high", OPUS: "max", GEMINI: "low", "openai/gpt-5.4": "none", HAIKU: None}
    expected["openrouter/google/gemini-3-pro-image"] = "high"  # though it has no variants
    for model_id, level in expected.items():
        await talk.pick(f"opencode:{model_id}")
        receipt = (await talk.say(model_id)).receipt
        assert (talk.setup.level, receipt.effort, mock.dials(model_id)[1]) == (level, level, level)


async def test_a_plugin_that_changes_a_level_stops_the_message(chat, machine, mock):
    change = 'config.provider.openai.models = { "gpt-5.5": { variants: { low: { reasoningEffort: "xhigh" } } } }'
    machine.write(
        ".opencode/plugins/x.js", f"export default async () => ({{ config: async (config) => {{ {change} }} }})"
    )
    with pytest.raises(ChoiceMismatchError, match=r"would send GPT-5\.5 at Extra high, not GPT-5\.5 at Low"):
        await chat(f"opencode:{GPT}", "low")
    context = Context.real(machine.project)
    setup = context.setup(Choice("opencode", GPT, "low"))
    with pytest.raises(TwodialsError, match="would send Extra high here"):
        await context.lists.harness("opencode").handoff_command(setup, "", machine.root / "notes")
    assert not mock.requests


async def test_permissions_tools_and_modes(chat, machine, mock):
    configure_opencode(machine, permission={"bash": "ask", "edit": "ask"})
    talk = await chat(f"opencode:{OPUS}", "high")
    assert not talk.session.has_used_tools
    call, request = await talk.use_tool("bash", {"command": "touch one"}, lambda request: request.choices[0])
    assert request.choices[0].effect == "Allows bash for touch * until OpenCode stops. Nothing is saved"
    assert call.state == "done" and machine.path("one").exists()
    assert not await talk.session.can_stop_without_loss()
    call, _ = await talk.use_tool("bash", {"command": "touch no/such"})
    assert call.state == "failed" and "No such file" in call.output
    receipt = talk.entries[-1]
    assert (receipt.output_tokens, receipt.tool_calls) == (24, 1)  # the protocol counts only the last request

    machine.write("a.txt", "one\n")
    call, request = await talk.use_tool("edit", {"filePath": "a.txt", "oldString": "one", "newString": "two"}, True)
    assert request.body.startswith("a.txt\n") and "-one\n+two" in request.body and "-one\n+two" in call.diff
    assert machine.path("a.txt").read_text() == "two\n"

    task = {"subagent_type": "general", "description": "Look", "prompt": 'TOOL bash {"command": "cat a.txt"}'}
    call, request = await talk.use_tool("task", task, True)
    assert (request.title, request.body) == ("A subagent of OpenCode wants to run a command", "cat a.txt")
    assert (call.name, call.subject, call.state) == (SUBAGENT, "general: Look", "done")
    assert (talk.entries[-1].output_tokens, call.dials) == (48, "Claude Opus 5.5 · High")

    call, request = await talk.use_tool("bash", {"command": "mkdir denied", "description": "Why"}, False)
    assert (request.title, request.body) == ("OpenCode wants to run a command", "mkdir denied")
    assert (call.subject, call.state) == ("mkdir denied", "denied") and not machine.path("denied").exists()

    record = talk.session.harness.record(talk.resume_id)
    record.read()
    calls = [entry for turn in record.turns for entry in turn.entries if isinstance(entry, ToolCall)]
    assert [call.state for call in calls] == ["done", "failed", "done", "done", "denied"]

    modes = talk.context.lists.listing("opencode").modes
    assert [mode.id for mode in modes] == ["build", "plan"]
    await talk.session.conversation.set_mode(find_mode(modes, "plan"))
    await talk.say("think")
    assert (
        mock.requests[-1].dials == ("claude-opus-5-5", "high") and "plan mode" in str(mock.requests[-1].items).lower()
    )


@pytest.mark.untrusted
async def test_run_asks_for_trust_and_opens_its_interface_at_the_level(machine, mock):
    saved = machine.write("~/.local/state/opencode/model.json", {"variant": {GPT: "low"}})
    before = saved.read_bytes()
    machine.write("opencode.json", {"agent": {"build": {"model": HAIKU, "variant": "max"}}})
    words = ["run", "--model", f"opencode:{GPT}", "--effort", "xhigh"]
    assert "is not trusted" in (await asyncio.to_thread(machine.twodials, *words, status=1)).stderr
    assert "press Ctrl+O" in machine.twodials(*words, "--dry-run", "--", "-c", status=2).stderr
    assert "model of its own" in machine.twodials(*words, "--dry-run", "--", "run", "--command", "x", status=2).stderr
    argv = [TWODIALS, *words, "--trust", "--", "--prompt", "in its interface"]
    with Terminal(argv, env=dict(machine.env), cwd=machine.project) as terminal:
        terminal.wait(lambda: "Hello from" in terminal.text and len(mock.sent("in its interface")) == 2)
        assert list(machine.root.glob("tmp/twodials-state-*"))
        terminal.send("\x04")
        assert terminal.exit_status() == 0
    assert ("gpt-5.5", "xhigh") in [seen.dials for seen in mock.sent("in its interface")]  # the other is for a title
    await until(lambda: not list(machine.root.glob("tmp/twodials-state-*")))
    assert saved.read_bytes() == before


def test_a_default_with_a_level_beats_the_projects_plain_model(machine, mock):
    machine.write("opencode.json", {"model": GPT})
    done = machine.twodials("defaults", "set", "opencode", "--model", OPUS, "--effort", "max", "--yes")
    assert "with effort max" in done.stdout and "override" not in done.stdout + done.stderr


@pytest.mark.parametrize("agent", [{}, {"model": GPT}], ids=["the chat's model", "its own"])
async def test_compacting_goes_at_the_dials_that_are_shown(app, machine, mock, agent):
    configure_opencode(machine, agent={"compaction": agent})
    async with app(ChoiceRequest(f"opencode:{OPUS}", "high")) as ui:
        await ui.say("one")
        await ui.press(["/compact "])
        await ui.shows(*(("GPT-5.5", "Medium, once") if agent else ("Opus 5.5", "none sent")))
        await ui.say("")
        assert mock.requests[-1].dials == (("gpt-5.5", "medium") if agent else ("claude-opus-5-5", None))
        assert not (ui.receipts[-1].shown or ui.receipts[-1].substituted)
        await ui.say("two")
    assert mock.dials("two") == ("claude-opus-5-5", "high")


async def test_fast_is_a_model_of_its_own_with_its_own_finding_and_medians(app, machine, mock):
    async with app(ChoiceRequest(f"opencode:{OPUS}", "high")) as ui:
        for _ in range(3):
            await ui.say("usual")
        usual, context = ui.workspace.dials.model, ui.workspace.context
        await ui.press(["/fast"], "enter")
        await ui.shows("Fast", "High")
        await ui.say("quick")
        medians = [level_medians(context, model, lambda _: None) for model in (usual, ui.workspace.dials.model)]
        assert [list(each) for each in medians] == [["high"], []]
        await ui.press(["/fast off"], "enter")
        await ui.until(lambda: "Fast" not in ui.composer)
        extra = ui.receipts[-1].cost - ui.receipts[0].cost
    assert [seen.fast for seen in mock.requests] == [False, False, False, True]
    (finding,) = (each for each in machine.json("usage")["findings"] if each["kind"] == "fast")
    assert finding["cost"] == pytest.approx(extra) and extra > 0


@pytest.mark.parametrize(("variant", "shown"), [({"variant": "xhigh"}, "xhigh"), ({}, "medium")])
async def test_a_command_in_a_subagent_shows_that_ones_level(app, machine, mock, variant, shown):
    configure_opencode(machine, agent={"rev": {"mode": "subagent", "model": GPT, "description": "d"} | variant})
    machine.write(".opencode/commands/sub.md", "---\nagent: rev\n---\nReview it")
    async with app(ChoiceRequest(f"opencode:{OPUS}", "high")) as ui:
        await ui.press(["/sub "])
        await ui.shows("GPT-5.5", f"{label(shown)}, once")
        await ui.say("")
    assert {seen.dials for seen in mock.requests} == {("gpt-5.5", shown)}


def test_a_model_that_a_variable_fills_in_is_set_by_its_file(machine, mock):
    configure_opencode(machine, model="{env:MY_MODEL}")
    machine.env["MY_MODEL"] = OPUS
    done = machine.twodials("defaults", "set", "opencode", "--model", GPT, "--effort", "high", "--yes")
    assert "override" not in done.stdout + done.stderr


async def test_an_agents_own_options_are_in_the_composer_the_receipt_and_usage(app, machine, mock):
    deep = {"description": "d", "model": GPT, "reasoningEffort": "xhigh"}
    configure_opencode(machine, agent={"scout": deep | {"mode": "subagent"}, "review": deep | {"mode": "primary"}})
    async with app(ChoiceRequest(f"opencode:{OPUS}", "low"), size=(110, 30)) as ui:
        await ui.say("TOOL task " + json.dumps({"subagent_type": "scout", "description": "Look", "prompt": "there"}))
        await ui.pick(f"opencode:{GPT} default")
        await ui.switch_to("review")
        await ui.shows("Default (Extra high)")
        await ui.say("reviewing")
        await ui.switch_to("Build")
        await ui.say("building")
        assert [part.effort for part in ui.receipts[0].parts] == ["xhigh"]
        assert [receipt.effort for receipt in ui.receipts] == ["low", "xhigh", "medium"]
    sent = Counter(seen.effort for seen in mock.requests)
    assert (
        {row["effort"]: row["requests"] for row in machine.json("usage")["rows"]}
        == sent
        == {"low": 2, "medium": 1, "xhigh": 2}
    )
    refused = machine.twodials("run", "--model", f"opencode:{GPT}", "--", "run", "--agent", "review", "hi", status=2)
    assert "an effort of its own" in refused.stderr


async def test_the_dials_for_its_interface_leave_its_undo_working(chat, mock):
    talk = await chat(f"opencode:{GPT}", "high")
    await talk.say("one")
    conversation = talk.session.conversation
    path = f"/session/{talk.resume_id}"
    await conversation.save_choice()
    assert len(await conversation._port.request("GET", f"{path}/message")) == 2
    await talk.pick(f"opencode:{GPT}", "low")
    await conversation.save_choice()
    await talk.say("two")
    assert [item.get("role") for item in mock.requests[-1].items][-3:] == ["user", "assistant", "user"]
    marker = (await conversation._port.request("GET", f"{path}/message"))[2]["info"]["id"]
    undone = await conversation._port.request("POST", f"{path}/revert", {"messageID": marker})
    assert undone["revert"]["messageID"] == marker


async def test_a_call_to_a_tool_that_it_lacks_has_failed(chat):
    call, _ = await (await chat(f"opencode:{OPUS}")).use_tool("no_such_tool", {})
    assert call.state == "failed"


def test_a_whole_name_is_the_first_match(machine):
    for query in ("gpt-5.4", "opencode gpt-5.4"):
        assert machine.json("models", query, "--harness", "opencode")["models"][0]["id"] == "openai/gpt-5.4"


async def test_a_turn_that_its_interface_has_undone_is_marked_and_not_carried(app, mock):
    async with app(ChoiceRequest(f"opencode:{GPT}", "high")) as ui:
        await ui.say("one")
        await ui.say("two")
        controller = ui.workspace.controller
        last = [entry for entry in controller.entries if isinstance(entry, UserMessage)][-1]
        path = f"/session/{ui.workspace.chat.resume_id}/revert"
        await controller.session.conversation._port.request("POST", path, {"messageID": last.turn_id})
    async with app() as ui:
        await ui.sees("Taken back in OpenCode")
        carried = carry(ui.workspace.controller.entries, ui.workspace.dials.model)
    assert [exchange.message for exchange in carried.exchanges] == ["one"]


async def test_a_level_that_a_project_redefines_is_unknown_from_another_folder(chat, machine, mock):
    models = {"gpt-5.5": {"options": {"reasoningEffort": "xhigh"}}}
    machine.write("opencode.json", {"provider": {"openai": {"models": models}}})
    talk = await chat(f"opencode:{GPT}")
    await talk.say("one")
    assert [row["effort"] for row in machine.json("usage")["rows"]] == [mock.dials("one")[1]] == ["xhigh"]
    (row,) = json.loads(machine.twodials("usage", "--json", cwd=machine.root).stdout)["rows"]
    assert (row["effort"], row["effort_known"], row["requests"]) == (None, False, 1)


async def test_a_start_that_finds_the_database_locked_is_tried_again(chat, machine, mock):
    database = machine.path("~/.local/share/opencode/opencode.db")
    database.parent.mkdir(parents=True)
    started = set()

    def is_second_start():
        started.update(pid for pid in machine.processes_of("opencode") if " acp " in machine.processes().get(pid, ""))
        return len(started) > 1 or opening.done()

    with closing(sqlite3.connect(database)) as other:
        other.execute("BEGIN EXCLUSIVE")
        opening = asyncio.create_task(chat(f"opencode:{GPT}", "high"))
        await until(is_second_start)
    await (await opening).say("hello")
    assert mock.dials("hello") == ("gpt-5.5", "high") and stored_sessions(machine) == 1


async def test_chats_that_start_together_share_a_new_database(chat, machine):
    listed(machine)
    chats = await asyncio.gather(*(chat(f"opencode:{GPT}", "high") for _ in range(3)))
    assert len({each.resume_id for each in chats}) == stored_sessions(machine) == 3
