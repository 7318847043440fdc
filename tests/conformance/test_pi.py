"""pi's own traps."""

import asyncio
import json

import pytest
from msgspec.structs import replace

from tests.conformance.agents import GPT, HAIKU, OPUS, SONNET
from twodials.app.services.session import ChoiceMismatchError
from twodials.catalog.choice import ChoiceRequest
from twodials.catalog.conversation import SystemMessage

pytestmark = pytest.mark.agents
ASKING = """export default (pi) => {
  pi.on("tool_call", async (call, ctx) =>
    (await ctx.ui.confirm("Run it?", call.input.command)) ? undefined : { block: true });
  pi.registerCommand("pick", {
    handler: async (_, ctx) => ctx.ui.notify(await ctx.ui.select("Which?", ["tea", "ale"])),
  });
};"""


@pytest.fixture(autouse=True)
def pi(only):
    only("pi")


def listed(machine):
    return {model["id"]: model for model in machine.json("models", "--harness", "pi")["models"]}


def test_only_levels_that_arrive_are_listed_and_listing_leaves_nothing(machine, mock):
    machine.env |= {"TOGETHER_API_KEY": "made-up"}
    login = {"type": "oauth", "access": "old", "refresh": "once", "expires": 1}
    logins = machine.write("~/.pi/agent/auth.json", {"openai-codex": login})
    before = logins.read_bytes()
    models = listed(machine)
    assert models[SONNET]["levels"] == ["low", "medium", "high", "max"]  # Minimal is sent as low, and Extra high as max
    assert models[GPT]["levels"] == ["low", "medium", "high", "xhigh"]
    assert "high" in models["openai-codex/gpt-6-sol"]["levels"]
    assert models["together/zai-org/GLM-5.3-Flash"]["levels"] == []  # each only turns thinking on
    assert (models[GPT]["default_level"], models[GPT]["price"]) == ("medium", {"input": 5, "output": 30})
    assert not mock.everything and logins.read_bytes() == before
    assert not [*machine.home.rglob("*.jsonl"), *machine.home.rglob("*.lock")]


async def test_default_is_pis_own_and_no_pick_changes_it(chat, machine, mock):
    levels = {SONNET: "minimal", GPT: "off", HAIKU: "off"}
    own = machine.write("~/.pi/agent/settings.json", {"defaultThinkingLevel": "low", "modelThinkingLevels": levels})
    machine.write(
        ".pi/settings.json", {"defaultThinkingLevel": "max", "defaultProvider": "openai", "defaultModel": "gpt-5.4"}
    )
    before = own.read_bytes()
    talk = await chat(f"pi:{OPUS}", "high")
    assert talk.context.lists.listing("pi").default_model == "openai/gpt-5.4"
    for model_id, level in {SONNET: "low", GPT: "none", HAIKU: None, OPUS: "max", "openai/gpt-5.4": "xhigh"}.items():
        await talk.pick(f"pi:{model_id}")
        receipt = (await talk.say(model_id)).receipt
        assert (talk.setup.level, receipt.effort, mock.dials(model_id)[1]) == (level, level, level)
    assert own.read_bytes() == before
    await talk.pick(f"pi:{GPT}")
    stale = replace(talk.setup, effort="max", model=replace(talk.setup.model, levels=("max",)))
    with pytest.raises(ChoiceMismatchError, match="at Extra high, not"):  # though pi says that setting it succeeded
        await talk.session.apply_choice(stale)


@pytest.mark.untrusted
def test_a_projects_settings_count_only_once_pi_trusts_it(machine):
    machine.write(".pi/settings.json", {"defaultThinkingLevel": "high"})
    assert listed(machine)[GPT]["default_level"] == "medium"
    machine.write("~/.pi/agent/trust.json", {str(machine.home): True})
    assert listed(machine)[GPT]["default_level"] == "high"
    machine.write("~/.pi/agent/settings.json", {"enabledModels": [f"{GPT}:low"]})
    plain = machine.json("defaults", "show")["defaults"]["pi"]["harness"]
    assert (plain["model"], plain["effort"]) == ("gpt-5.5", "low") and str(plain["sources"]).count("enabledModels") == 2


@pytest.mark.untrusted
async def test_the_user_is_told_once_in_each_folder_that_it_never_asks(app, machine, mock):
    machine.write("~/.pi/agent/trust.json", {str(machine.home): True})
    assert "pi never asks" in machine.twodials("run", "--dry-run", "--model", f"pi:{OPUS}").stderr
    async with app(ChoiceRequest(f"pi:{OPUS}")) as ui:
        await ui.press(['TOOL bash {"command": "touch made"}'], "enter")
        await ui.sees("Use pi in this folder?", "pi never asks before it uses a tool")
        await ui.press("enter")
        await ui.sees("Nothing was sent")
        assert not mock.requests
        await ui.press("enter")
        await ui.sees("Use pi in this folder?")
        await ui.press("1")
        await ui.sees("1 tool call")
    assert machine.path("made").exists()
    async with app(ChoiceRequest(f"pi:{OPUS}")) as ui:
        await ui.say("unasked")


async def test_an_extension_can_ask_and_its_command_runs_only_as_one(chat, machine, mock):
    machine.write("~/.pi/agent/extensions/asking.js", ASKING)
    talk = await chat(f"pi:{OPUS}")
    call, request = await talk.use_tool("bash", {"command": "touch made"}, False)
    assert (request.title, request.body) == ("A pi extension asks: Run it?", "touch made")
    assert call.state == "denied" and not machine.path("made").exists()
    machine.write("a.txt", "one\n")
    call, _ = await talk.use_tool("edit", {"path": "a.txt", "edits": [{"oldText": "one", "newText": "two"}]}, True)
    assert call.state == "done" and "-one\n+two" in call.diff
    await talk.say("/pick")
    assert mock.sent("/pick")

    commands = {command.name: command for command in await talk.session.conversation.list_commands()}
    assert "twodials-take-back" not in commands
    sent = len(mock.requests)
    await talk.answering(talk.say("/pick", command=commands["pick"]), [["ale"]])
    assert SystemMessage("ale") in talk.entries and len(mock.requests) == sent


async def test_an_extensions_provider_is_listed_and_never_called(machine, mock):
    model = {"id": "own", "name": "Own", "reasoning": True, "input": ["text"], "contextWindow": 9000, "maxTokens": 99}
    model["cost"] = {"input": 1, "output": 2, "cacheRead": 0, "cacheWrite": 0}
    provider = json.dumps({"baseUrl": mock.url, "apiKey": "x", "api": "own-api", "models": [model]})
    register = f'pi.registerProvider("mine", {{ ...{provider}, streamSimple: () => fetch("{mock.url}") }})'
    machine.write("~/.pi/agent/extensions/own.js", f"export default (pi) => {register};")
    assert listed(machine)["mine/own"]["levels"] == [] and not mock.everything


async def test_a_template_a_favourite_and_the_remembered_default(app, machine, mock):
    choice = {"harness": "pi", "model": SONNET, "effort": "xhigh"}
    stored = {"templates": {"deep": choice}, "favourites": [choice | {"model": GPT}]}
    machine.write(machine.ours / "settings.json", machine.settings | stored)
    machine.twodials("run", "--template", "deep", "--", "--print", "from a template")
    async with app() as ui:
        await ui.press("alt+1")
        await ui.shows("GPT-5.5", "Extra high")
    machine.twodials("run", "--", "--print", "remembered")
    assert mock.dials("from a template") == ("claude-sonnet-4-6", "high")
    assert mock.dials("remembered") == ("gpt-5.5", "xhigh")


def test_a_models_file_that_pi_skips_is_named(machine, mock):
    machine.env |= {"ANTHROPIC_API_KEY": "made-up"}
    machine.write("~/.pi/agent/models.json", '{"providers": ')
    assert "models.json" in machine.twodials("run", "--model", f"pi:{SONNET}", "--dry-run").stderr


async def test_a_stand_in_has_its_own_price_and_the_level_that_was_sent(chat, machine, mock):
    talk = await chat(f"pi:{OPUS}", "high")
    receipt = (await talk.say("REROUTE claude-haiku-4-5")).receipt
    report = await asyncio.to_thread(machine.json, "usage")
    ((row,), (finding,)) = report["rows"], report["findings"]
    assert (row["model"], row["effort"]) == ("claude-haiku-4-5", mock.requests[-1].effort)
    assert row["cost"] == pytest.approx(receipt.cost) and "explain" not in finding["action"]


async def test_an_extensions_command_moves_neither_the_chat_nor_its_dials_unsaid(app, machine, mock):
    extension = """export default (pi) => {
      pi.registerCommand("away", { handler: async (_, ctx) => { await ctx.newSession({}); } });
      pi.registerCommand("deep", { handler: async () => pi.setThinkingLevel("xhigh") });
    };"""
    machine.write("~/.pi/agent/extensions/moving.js", extension)
    async with app(ChoiceRequest(f"pi:{GPT}", "low"), size=(100, 40)) as ui:
        await ui.say("before")
        for command, told in (("/away", "went to another conversation"), ("/deep", f"set {GPT} at xhigh")):
            await ui.press([command], "enter")
            await ui.sees(told)
            await ui.idle()
        await ui.say("after")
        assert ui.receipts[-1].level_known
    assert mock.dials("after") == ("gpt-5.5", "low") and mock.requests[-1].mentions("before")


async def test_a_conversation_that_was_left_with_thinking_off_says_what_replaces_that(app, machine, mock):
    async with app(ChoiceRequest(f"pi:{GPT}", "low")) as ui:
        await ui.say("one")
        resume_id = ui.workspace.chat.resume_id
    machine.run(str(machine.bin / "pi"), "--session", resume_id, "--thinking", "off", "-p", "two")
    async with app() as ui:
        await ui.sees("the effort “off” in pi, which is not offered here", "goes on with GPT-5.5 · Default (Medium)")
