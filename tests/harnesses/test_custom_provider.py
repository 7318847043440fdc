"""The levels of models that the provider in Codex's own config serves."""

import pytest

EXEC = ("exec", "--skip-git-repo-check")


@pytest.fixture
def configure(machine, wire):
    provider = f'[model_providers.acme]\nname = "Acme"\nbase_url = "{wire.url}/v1"\n'
    return lambda more="": machine.codex_config(f'model = "kite-2"\nmodel_provider = "acme"\n{more}', provider)


def sent(machine, wire, model, effort):
    machine.twodials("run", "--model", f"codex:{model}", "--effort", effort, "--", *EXEC, "hi")
    return wire.requests[-1].dials


def test_a_configured_effort_shows_that_the_model_has_levels(machine, wire, configure):
    configure()
    assert sent(machine, wire, "kite-2", "low") == ("kite-2", None)
    configure('model_reasoning_effort = "xhigh"')
    for picked, level in {"low": "low", "max": "xhigh", "default": "xhigh"}.items():
        assert sent(machine, wire, "kite-2", picked) == ("kite-2", level)


def test_the_command_sets_and_forgets_levels(machine, wire, configure):
    assert "no custom provider" in machine.twodials("gateway", "levels", "codex:wren", "low", status=2).stderr
    configure()
    assert machine.json("gateway", "levels", "codex:wren", "max,minimal,ultra")["levels"] == ["minimal", "max"]
    assert "wren" in [model["id"] for model in machine.json("models", "--harness", "codex")["models"]]
    assert sent(machine, wire, "wren", "max") == ("wren", "max")
    machine.codex_config("")
    assert sent(machine, wire, "wren", "max") == ("wren", None)
    machine.twodials("gateway", "levels", "codex:wren", "auto")
    assert machine.settings["levels"] == {}


def test_the_command_sets_a_gateways_levels_too(machine, wire):
    machine.twodials("gateway", "add", "gw", "--url", wire.url, "--runs-on", "codex", "--model", "a", "--model", "b")
    assert machine.json("gateway", "levels", "gw:b", "low,high")["levels"] == ["low", "high"]
    assert [model["levels"] for model in machine.json("models", "--harness", "gw")["models"]] == [[], ["low", "high"]]


async def test_settings_sets_levels(app, machine, wire, configure):
    configure()
    async with app() as ui:
        await ui.press("f7")
        await ui.sees("acme Codex's custom provider")
        await ui.press("down", "enter", "enter", "2", "4", "enter", "escape")
        await ui.until(lambda: ui.workspace.context.lists.listing("codex").find("kite-2").levels == ("low", "high"))
        await ui.pick("kite high")
        await ui.say("hello")
    assert wire.dials("hello") == ("kite-2", "high")
