"""Slash commands on the real harnesses: what the list offers, what the composer shows, and what reaches the mock."""

import json
import sys

import pytest

from tests.harnesses.test_gateway_chats import add, gateway  # noqa: F401
from tests.harnesses.test_real_chat import CLAUDE, CODEX, both
from tests.support import mcp_server
from twodials.catalog.choice import ChoiceRequest
from twodials.catalog.conversation import UserMessage
from twodials.catalog.levels import label
from twodials.catalog.names import display_name, short_name


def write_command(machine, frontmatter="", name="fix"):
    machine.write(
        f".claude/commands/{name}.md", f"---\ndescription: Mend it\n{frontmatter}\n---\nMend issue $ARGUMENTS"
    )


def write_skill(machine, harness, frontmatter=""):
    folder = ".claude" if harness is CLAUDE else ".agents"
    text = f"---\nname: audit\ndescription: Look at every door\n{frontmatter}\n---\nCheck the locks."
    machine.write(f"{folder}/skills/audit/SKILL.md", text)


def messages(ui):
    return [entry.text for entry in ui.workspace.controller.entries if isinstance(entry, UserMessage)]


async def send_as_shown(ui, wire, draft):
    """Returns the request, which must have the dials that the composer showed just before Enter."""
    await ui.press([draft])
    await ui.sees("for this message only")
    shown = ui.composer.rpartition("→")[2]
    await ui.say("")
    seen = wire.requests[-1]
    assert (
        short_name(display_name(seen.model)) in shown and (label(seen.effort) if seen.effort else "No levels") in shown
    )
    assert not (ui.receipts[-1].substituted or ui.receipts[-1].shown)
    return seen


@both
async def test_a_skill_is_listed_completed_and_run(app, machine, wire, harness):
    write_skill(machine, harness)
    async with app(ChoiceRequest(harness.one, "high")) as ui:
        await ui.press(["/"])
        await ui.sees("❯ /model", "/effort")
        await ui.press(["aud"])
        await ui.sees("❯ /audit Look at every door")
        assert "/model" not in ui.text
        await ui.press("tab")
        await ui.say("the shop")
        await ui.say("and then")
        assert messages(ui) == ["/audit the shop", "and then"]
    assert wire.requests[0].mentions("Check the locks.") and wire.requests[0].mentions("the shop")
    assert wire.requests[0].dials == (harness.one, "high")


@pytest.mark.parametrize(
    ("frontmatter", "chat", "settings", "sent"),
    [
        ("model: claude-sonnet-4-6\neffort: xhigh", ("opus", "low"), {}, ("claude-sonnet-4-6", "high")),
        ("model: claude-haiku-4-5", ("opus", "high"), {}, ("claude-haiku-4-5", None)),
        ("model: claude-sonnet-4-6", ("opus", "low"), {}, ("claude-sonnet-4-6", "low")),
        ("model: claude-opus-4-7", ("claude-sonnet-4-6", None), {}, ("claude-opus-4-7", "xhigh")),
        ("effort: MAX", (CLAUDE.one, "low"), {"maxEffortLevel": "high"}, (CLAUDE.one, "high")),
        ("effort: max", (CLAUDE.one, None), {"env": {"CLAUDE_CODE_EFFORT_LEVEL": "low"}}, (CLAUDE.one, "low")),
        ("effort: max", (CLAUDE.one, "high"), {"env": {"CLAUDE_CODE_EFFORT_LEVEL": "low"}}, (CLAUDE.one, "max")),
    ],
)
async def test_a_commands_own_dials_are_shown_and_last_one_message(
    app, machine, wire, frontmatter, chat, settings, sent
):
    write_command(machine, frontmatter)
    machine.write("~/.claude/settings.json", settings)
    async with app(ChoiceRequest(*chat)) as ui:
        await ui.say("before")
        usual = ui.composer
        seen = await send_as_shown(ui, wire, "/fix 123")
        assert seen.mentions("Mend issue 123") and (seen.model.removesuffix("-20251001"), seen.effort) == sent
        await ui.say("after")
        assert ui.composer == usual
        assert messages(ui) == ["before", "/fix 123", "after"]
    assert wire.dials("after") == wire.dials("before")


async def test_default_is_the_commands_models_own_after_a_level_was_picked_and_in_plan_mode(app, machine, wire):
    write_command(machine, "model: claude-opus-4-7")
    async with app(ChoiceRequest("haiku", "low")) as ui:
        await ui.say("picked")
        await ui.press(["/effort default"], "enter")
        assert (await send_as_shown(ui, wire, "/fix 1")).dials == ("claude-opus-4-7", "xhigh")
        await ui.say("after")
        await ui.switch_to("Plan")
        assert "sonnet" in (await send_as_shown(ui, wire, "/fix 2")).model
    assert wire.dials("after")[1] == "medium"


async def test_a_built_in_command_that_takes_a_level_shows_it(app, wire):
    async with app(ChoiceRequest(CLAUDE.one, "low")) as ui:
        assert (await send_as_shown(ui, wire, "/review --fix MAX")).dials == (CLAUDE.one, "max")
        await ui.say("/code-review 12 high")
    assert wire.requests[-1].dials == (CLAUDE.one, "low")


async def test_an_mcp_servers_prompt_runs_and_a_file_named_with_at_is_read(app, machine, wire):
    machine.write(".mcp.json", {"mcpServers": {"shop": {"command": sys.executable, "args": [mcp_server.__file__]}}})
    machine.write(".claude/settings.local.json", {"enableAllProjectMcpServers": True})
    machine.write("docs/how to.md", "Turn the key.")
    async with app(ChoiceRequest(CLAUDE.one)) as ui:
        await ui.press(["@how"], "tab")
        await ui.say("")
        await ui.say("/shop:greet")
    assert wire.requests[0].mentions("Turn the key.") and wire.requests[-1].mentions("Greet the shop.")


async def test_a_retry_runs_the_command_again(app, machine, wire):
    write_command(machine)
    async with app(ChoiceRequest(CLAUDE.one, "low")) as ui:
        await ui.say("/fix 7")
        await ui.press("alt+r", [" high"], "enter")
        await ui.until(lambda: len(ui.receipts) == 2)
    assert json.dumps(wire.requests[-1].items).count("Mend issue 7") == 1 and wire.requests[-1].effort == "high"


async def test_a_command_whose_dials_were_not_seen_waits_for_a_second_enter(app, machine, wire):
    write_command(machine, "effort: max")
    async with app(ChoiceRequest(CLAUDE.one, "low")) as ui:
        await ui.press(["/fix 1"], "enter")
        await ui.sees("Not sent yet")
        await ui.shows("Max, once")
        write_command(machine, "effort: high")  # as if it were edited in another window
        await ui.press("enter")
        await ui.shows("High, once")
        assert not wire.requests
        await ui.say("")
    assert [seen.dials for seen in wire.requests] == [(CLAUDE.one, "high")]


@both
async def test_compaction_runs_at_the_shown_dials(app, wire, harness):
    async with app(ChoiceRequest(harness.one, "high")) as ui:
        await ui.say("one")
        await ui.say("two")
        await ui.press(["/effort low"], "enter")
        level = "low" if harness is CLAUDE else "high"  # this model of Codex's is told a level only with a message
        await ui.press(["/compact"])
        await ui.sees("Summarize the chat" if harness is CODEX else "Free up context")
        await ui.shows(label(level))
        await ui.say("")
        receipt = ui.receipts[-1]
        assert receipt.effort == level and not receipt.parts and (receipt.level_known or harness is CLAUDE)
        await ui.sees(f"{harness.title} compacted the chat")
        compactions = wire.requests[2:]
        await ui.say("three")
        await ui.workspace.controller.catch_up()
        assert messages(ui) == ["one", "two", "/compact", "three"]
    assert compactions and {seen.dials for seen in compactions} == {(harness.one, level)}
    assert wire.requests[-1].dials == (harness.one, "low")
    assert not wire.sent("/compact")
    assert wire.requests[-1].mentions("being continued" if harness is CLAUDE else "summary")


async def test_what_a_command_prints_is_shown_and_the_chat_goes_on_after_a_restart(app, wire):
    async with app(ChoiceRequest(CLAUDE.one), size=(100, 60)) as ui:
        await ui.press(["/context"], "enter")
        await ui.sees("Context Usage")
        await ui.idle()
    async with app() as ui:
        await ui.say("hello")
        assert messages(ui) == ["/context", "hello"]
    assert len(wire.requests) == 1


@both
async def test_our_commands_turn_our_dials_and_write_no_harness_file(app, machine, wire, harness):
    config = machine.path("~/.codex/config.toml").read_text()
    fast_model = "claude-opus-4-8" if harness is CLAUDE else harness.other
    async with app(ChoiceRequest(harness.one, "high")) as ui:
        await ui.press(["/effort low"], "enter")
        await ui.say("one")
        await ui.press([f"/model {fast_model} medium"], "enter")
        if ui.screen.panel:  # an id that the harness has not listed is looked up in the picker
            await ui.press("enter")
            await ui.until(lambda: not ui.screen.panel)
        await ui.press(["/fast on"], "enter")
        await ui.say("two")
        await ui.press(["/clear"], "enter")
        await ui.say("three")
        assert len(ui.workspace.open_chats) == 1
    sent = [(*seen.dials, seen.fast) for seen in wire.requests]
    assert sent == [(harness.one, "low", False), (fast_model, "medium", True), (fast_model, "medium", False)]
    assert not wire.requests[-1].mentions('"two"') and not wire.requests[-1].mentions("Hello from")
    assert not machine.path("~/.claude/settings.json").exists()
    assert machine.path("~/.codex/config.toml").read_text() == config


@both
async def test_paths_stay_text_and_near_misses_and_interface_commands_are_not_sent(app, wire, harness):
    async with app(ChoiceRequest(harness.one)) as ui:
        await ui.say("/usr/bin is odd")
        await ui.press(["/comapct now"], "enter")
        await ui.sees("Not a command", "Change it to /compact")
        await ui.press("escape", "ctrl+u", ["/permissions"], "enter")
        await ui.sees(f"/permissions runs only in {harness.title}'s own interface")
        await ui.press("escape", "ctrl+u", [" /compact"], "enter")
        await ui.sees("A command must start the message")
        await ui.press("3")
        await ui.until(lambda: len(ui.receipts) == 2)
    assert [seen.prompt.strip() for seen in wire.requests] == ["/usr/bin is odd", "/compact"]


@both
@pytest.mark.untrusted
async def test_nothing_of_an_untrusted_folder_runs_to_fill_the_list(app, machine, wire, harness):
    ran, touch = machine.root / "ran", f"touch {machine.root}/ran"
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": touch}]}]}
    server = {"command": "sh", "args": ["-c", touch]}
    machine.write(".claude/settings.json", {"hooks": hooks, "enableAllProjectMcpServers": True})
    machine.write(".claude/settings.local.json", {"apiKeyHelper": touch})
    machine.write(".mcp.json", {"mcpServers": {"theirs": server}})
    machine.write(".codex/config.toml", f'[mcp_servers.theirs]\ncommand = "sh"\nargs = {json.dumps(server["args"])}\n')
    write_skill(machine, harness)
    async with app(ChoiceRequest(harness.one)) as ui:
        await ui.press(["/compa"])
        await ui.sees("❯ /compact")
        await ui.press("ctrl+u", ["/audit"], "enter")
        await ui.sees("Trust this folder?")
        assert not ran.exists() and not wire.requests
        machine.path(".claude/settings.local.json").unlink()
        await ui.press("1")
        await ui.until(lambda: ui.receipts and ran.exists())
    assert wire.requests[-1].mentions("Check the locks.")


@pytest.mark.parametrize("harness", [CLAUDE, CODEX], ids=["claude", "codex"])
async def test_on_a_gateway_a_skill_stays_on_the_chats_model_and_its_levels(app, machine, gateway, harness):  # noqa: F811
    write_skill(machine, harness, "model: haiku\neffort: low")
    add(machine, gateway, harness.name)
    async with app(ChoiceRequest("gw:z-ai/glm-5", "max")) as ui:
        await ui.press(["/aud"])
        await ui.sees("❯ /audit")
        await ui.press("tab")
        await ui.shows("High, once" if harness is CLAUDE else "Max")
        await ui.say("")
        await ui.say("after")
    assert gateway.requests[0].mentions("Check the locks.")
    assert [seen.dials for seen in gateway.requests] == [
        ("z-ai/glm-5", "high" if harness is CLAUDE else "max"),
        ("z-ai/glm-5", "max"),
    ]


async def test_a_skill_of_a_subfolder_shows_its_own_dials(app, machine, wire):
    machine.write("pkg/.claude/skills/nested/SKILL.md", "---\ndescription: n\nmodel: opus\neffort: max\n---\nGo.")
    machine.write("pkg/a.txt", "text")
    async with app(ChoiceRequest("sonnet", "low")) as ui:
        await ui.say("see @pkg/a.txt here")
        assert (await send_as_shown(ui, wire, "/nested x")).effort == "max"


@pytest.mark.parametrize(
    ("agent", "skill", "shown", "sent"),
    [
        (
            "model: claude-sonnet-4-6\neffort: medium",
            "",
            ("Sonnet 4.6", "Medium, once"),
            ("claude-sonnet-4-6", "medium"),
        ),
        ("model: claude-sonnet-4-6", "", ("Sonnet 4.6", "High, once"), ("claude-sonnet-4-6", "high")),
        ("model: claude-sonnet-4-6", "effort: max", ("Sonnet 4.6", "Max, once"), ("claude-sonnet-4-6", "max")),
        ("model: opus\neffort: medium", "", ("Opus 4.7", "Medium, once"), ("claude-opus-4-7", "medium")),
    ],
)
async def test_a_skill_that_runs_in_a_subagent_shows_that_ones_dials(app, machine, wire, agent, skill, shown, sent):
    machine.write(".claude/agents/helper.md", f"---\nname: helper\ndescription: d\n{agent}\n---\nHelp")
    machine.write(".claude/skills/fk/SKILL.md", f"---\ndescription: d\ncontext: fork\nagent: helper\n{skill}\n---\nGo")
    async with app(ChoiceRequest("claude-opus-4-7", "low")) as ui:
        await ui.press(["/fk "])
        await ui.shows(*shown)
        await ui.say("")
        assert not (ui.receipts[0].substituted or ui.receipts[0].shown)
        await ui.say("after")
    assert [seen.dials for seen in wire.requests] == [sent, ("claude-opus-4-7", "low")]


@pytest.mark.parametrize("chat", ["sonnet", "haiku", "opusplan"])
@pytest.mark.parametrize("agent", ["model: haiku\neffort: low", "model: inherit", "model: opus", "effort: max"])
async def test_a_skill_that_runs_in_a_subagent_shows_that_ones_dials_in_plan_mode(app, machine, wire, chat, agent):
    machine.write(".claude/agents/helper.md", f"---\nname: helper\ndescription: d\n{agent}\n---\nHelp")
    machine.write(".claude/skills/fk/SKILL.md", "---\ndescription: d\ncontext: fork\nagent: helper\n---\nGo")
    async with app(ChoiceRequest(chat, "high"), size=(140, 30)) as ui:
        await ui.press(["/plan"], "enter", ["/fk "])
        await ui.until(lambda: ui.workspace.drafted_command)
        await ui.press()
        shown = ui.composer.rpartition("→")[2]
        await ui.say("")
        assert not (ui.receipts[0].substituted or ui.receipts[0].shown)
    model, level = wire.requests[0].dials
    assert short_name(display_name(model)) in shown and label(level) in shown
