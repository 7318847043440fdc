"""What the real harnesses offer, and that it is what they send."""

import asyncio
import json

import pytest

from twodials.app.services.context import Context
from twodials.app.services.session import Session
from twodials.catalog.choice import snap_choice
from twodials.catalog.names import split_long_context

PRINT = {"claude": ("-p", "hi"), "codex": ("exec", "--skip-git-repo-check", "hi")}


def by_id(machine, *args):
    return {model["id"]: model for model in machine.json("models", *args)["models"]}


@pytest.mark.parametrize("harness", ["claude", "codex"])
async def test_every_listed_model_at_every_level_arrives_as_shown(machine, wire, harness):
    context = Context.real(machine.project)
    await context.lists.refresh(harness, ["claude-sonnet-4-6", "claude-haiku-4-5"] * (harness == "claude"))
    models = context.lists.listing(harness).models
    assert len(models) >= 9
    assert not wire.requests
    for model in models:
        session = Session(context.lists.harness(harness), context.lists, lambda _: None, lambda: None)
        try:
            for effort in (None, *model.levels, None):
                setup = context.setup(snap_choice(model, effort))
                await session.apply_choice(setup)
                assert not (await session.run_turn("hi")).ended.result().error
                shown = model.ultra_sends if effort == "ultra" else setup.level
                assert wire.requests[-1].dials == (split_long_context(model.sent_id)[0], shown), (model.id, effort)
        finally:
            await session.close()


def test_the_lists_have_names_levels_and_prices(machine, wire):
    models = by_id(machine)
    version = models["opus"]["resolved"].removeprefix("claude-opus-").replace("-", ".")
    assert models["opus"]["name"] == models["best"]["name"] == f"Claude Opus {version}"
    assert models["opus[1m]"]["name"] == f"Claude Opus {version} (1M context)"
    assert models["opusplan"]["name"] == "Claude Opus in plan mode, Sonnet otherwise"
    assert models["gpt-6-sol"]["name"] == "GPT-6-Sol"  # Codex's own spelling, not our rule's
    assert models["gpt-5.5"]["levels"] == ["low", "medium", "high", "xhigh"]
    assert all(model["context"] and model["price"] for model in models.values())
    assert "codex-auto-review" not in models


@pytest.mark.parametrize(
    ("model", "effort", "sent"),
    [
        ("claude-sonnet-4-6", "max", ("claude-sonnet-4-6", "max")),
        ("claude-opus-4-5", "max", ("claude-opus-4-5", "high")),
        ("claude-haiku-4-5", "max", ("claude-haiku-4-5", None)),
        ("gpt-5.5", "ultra", ("gpt-5.5", "xhigh")),
        ("gpt-6-astra", "minimal", ("gpt-6-astra", "low")),
    ],
)
def test_run_becomes_the_harness_and_beats_the_variable(machine, wire, model, effort, sent):
    machine.env["CLAUDE_CODE_EFFORT_LEVEL"] = "low"
    machine.write(".claude/settings.json", {"env": {"CLAUDE_CODE_EFFORT_LEVEL": "medium"}})
    done = machine.twodials(
        "run", "--model", model, "--effort", effort, "--", *PRINT["claude" if "claude" in model else "codex"]
    )
    assert wire.requests[-1].dials == sent
    assert ("overrides CLAUDE_CODE_EFFORT_LEVEL=medium" in done.stderr) == ("claude" in model and bool(sent[1]))


def test_default_is_what_the_harnesses_own_settings_give(machine, wire):
    machine.write("~/.claude/settings.json", {"model": "claude-opus-4-7", "effortLevel": "low"})
    machine.codex_config('model_reasoning_effort = "none"')
    assert "Claude Opus 4.7 · Reasoning effort: Default (Low)" in machine.twodials("run", "--", "-p", "hi").stderr
    assert wire.requests[-1].dials == ("claude-opus-4-7", "low")
    assert "Default (none)" in machine.twodials("run", "--model", "gpt-6-sol", "--", *PRINT["codex"]).stderr
    assert wire.requests[-1].dials == ("gpt-6-sol", "none")


@pytest.mark.untrusted
def test_an_untrusted_project_shapes_the_list_and_runs_nothing(machine, wire):
    assert "max" in by_id(machine, "--harness", "claude")["sonnet"]["levels"]
    touch = f"touch {machine.root}/ran"
    machine.write(".mcp.json", {"mcpServers": {"x": {"command": "sh", "args": ["-c", touch]}}})
    machine.write(".codex/config.toml", f'[mcp_servers.x]\ncommand = "sh"\nargs = ["-c", "{touch}"]\n')
    machine.write("json.py", f"open('{machine.root}/ran', 'w')")
    settings = {
        "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": touch}]}]},
        "apiKeyHelper": touch,
        "enableAllProjectMcpServers": True,
        "maxEffortLevel": "high",
        "availableModels": ["sonnet", "claude-sonnet-4-6", "haiku"],
        "env": {"ANTHROPIC_DEFAULT_SONNET_MODEL": "claude-sonnet-4-6", "SECRET_TOKEN": "hush-hush"},
    }
    machine.write(".claude/settings.json", settings)
    models = by_id(machine)
    assert (models["sonnet"]["name"], models["sonnet"]["levels"]) == ("Claude Sonnet 4.6", ["low", "medium", "high"])
    assert not {"opus", "fable", "opus[1m]"} & models.keys()
    assert "do not allow" in machine.twodials("preview", "claude-opus-4-7", status=1).stderr
    assert not (machine.root / "ran").exists()
    assert not wire.requests
    assert not machine.files_holding("hush-hush", machine.ours)


def test_a_logged_out_harness_says_so(machine, wire):
    del machine.env["ANTHROPIC_API_KEY"]
    machine.path("~/.codex/auth.json").unlink()
    assert machine.json("models")["problems"] == [
        "Claude Code is not logged in. Run `claude auth login`",
        "Codex is not logged in. Run `codex login`",
    ]


async def test_a_typed_id_gets_its_own_levels_and_stays_among_the_recent(app, machine, wire):
    async with app(listed=False) as ui:  # typed before any list has arrived
        await ui.pick("claude-sonnet-4-6 xhigh")
        await ui.sees("Extra high is not available for this model, so the effort is set to High")
        await ui.pick("opus")
    await asyncio.to_thread(lambda: [path.unlink() for path in (machine.ours / "cache").iterdir()])
    async with app() as ui:
        await ui.press("ctrl+l", "home", "down")
        await ui.sees("❯ Claude Sonnet 4.6")
    assert "claude-sonnet-4-6" in json.dumps(machine.settings["recents"])
