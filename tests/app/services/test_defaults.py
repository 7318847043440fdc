"""After each kind of write, the real harness started plainly sends that choice."""

import json

import pytest

from twodials.catalog.choice import ChoiceRequest


def plain_start(machine, wire, harness):
    machine.run(
        str(machine.bin / harness), *(["-p"] if harness == "claude" else ["exec", "--skip-git-repo-check"]), "hi"
    )
    return wire.requests[-1].dials


@pytest.mark.parametrize(
    ("harness", "scope", "model"),
    [
        *(("claude", scope, "sonnet") for scope in ("user", "project", "local")),
        ("claude", "user", "claude-opus-4-7"),
        ("codex", "user", "gpt-6-astra"),
        ("codex", "project", "gpt-5.5"),
    ],
)
def test_a_default_takes_and_is_undone(machine, wire, harness, scope, model):
    before = plain_start(machine, wire, harness)
    done = machine.twodials(
        "defaults", "set", harness, "--model", model, "--effort", "High", "--scope", scope, stdin="y\n"
    )
    assert "Done" in done.stdout and done.stdout.startswith("--- ")
    sent_model, sent_effort = plain_start(machine, wire, harness)
    assert model in sent_model and sent_effort == "high"
    shown = machine.json("defaults", "show")["defaults"][harness]
    assert (shown["twodials"], shown["harness"]["effort"]) == ({"model": model, "effort": "high"}, "high")
    machine.twodials("defaults", "undo")
    assert plain_start(machine, wire, harness) == before
    assert machine.settings["defaults"] == {}
    assert "nothing to undo" in machine.twodials("defaults", "undo", status=1).stderr


def test_default_removes_the_keys(machine, wire):
    claude = machine.write("~/.claude/settings.json", {"theme": "dark"})
    config = machine.path("~/.codex/config.toml").read_text()
    for harness, model in (("claude", "sonnet"), ("codex", "gpt-5.5")):
        machine.twodials("defaults", "set", harness, "--model", model, "--effort", "low", "--yes")
        machine.twodials("defaults", "set", harness, "--effort", "default", "--yes")
        machine.twodials("defaults", "set", harness, "--model", "default", "--yes")
    assert json.loads(claude.read_text()) == {"theme": "dark"}
    assert machine.path("~/.codex/config.toml").read_text() == config


@pytest.mark.parametrize(
    ("args", "status", "said"),
    [
        (["--effort", "max", "--yes"], 1, "twodials run --effort max"),
        (["--effort", "low"], 1, "Add --yes"),
        (["--effort", "low", "--dry-run"], 0, '"effortLevel": "low"'),
        (["--model", "sonet", "--yes"], 2, "Did you mean 'sonnet'"),
        (["--effort", "max", "--scope", "twodials"], 0, "Max"),
    ],
)
def test_the_harnesses_file_is_not_written(machine, wire, args, status, said):
    done = machine.twodials("defaults", "set", "claude", *args, status=status)
    assert said in done.stdout + done.stderr
    assert not machine.path("~/.claude/settings.json").exists()


def test_what_still_overrides_is_said_before_and_success_is_not_claimed(machine, wire):
    machine.write(".claude/settings.json", {"effortLevel": "low"})
    done = machine.twodials("defaults", "set", "claude", "--effort", "high", "--yes", status=1)
    assert "effortLevel = low will still override it" in done.stderr
    assert "did not take" in done.stdout


async def test_the_screen_makes_the_choice_the_harnesses_own(app, machine, wire):
    async with app(ChoiceRequest("claude-sonnet-4-6", "low")) as ui:
        await ui.run("Make this the harness's own default")
        await ui.press("1")
        await ui.sees("Write this?", '"model": "claude-sonnet-4-6"')
        assert not machine.path("~/.claude/settings.json").exists()
        await ui.press("enter")
        await ui.sees("Done: a plain start")
    assert plain_start(machine, wire, "claude") == ("claude-sonnet-4-6", "low")
