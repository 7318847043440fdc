"""A command never spends on a substitute for a remembered choice that it cannot read."""

import pytest

DAMAGED_SETTINGS = {
    "syntax": '{"defaults": {"claude": {"model": "haiku",}}',
    "newer format": {"version": 99},
    "section type": {"defaults": ["haiku"]},
    "entry type": {"defaults": {"claude": "haiku"}},
    "unknown level": {"defaults": {"claude": {"model": "sonnet", "effort": "lwo"}}},
    "unknown harness": {"harness": "wrok"},
    "remembered gateway": {"harness": "work", "gateways": {"work": {"url": "nowhere", "runs_on": "claude"}}},
}


@pytest.mark.parametrize("damage", DAMAGED_SETTINGS)
@pytest.mark.parametrize("args", [("run", "--", "-p", "hi"), ("compare", "hi", "--yes")], ids=["run", "compare"])
def test_command_refuses_unreadable_default(machine, wire, damage, args):
    machine.write(machine.ours / "settings.json", DAMAGED_SETTINGS[damage])
    assert "Nothing was started" in machine.twodials(*args, status=1).stderr
    assert not wire.requests


def test_run_needs_model_and_effort_when_settings_are_unreadable(machine, wire):
    machine.write(machine.ours / "settings.json", DAMAGED_SETTINGS["syntax"])
    machine.twodials("run", "--model", "sonnet", "--", "-p", "hi", status=1)
    machine.twodials("run", "--model", "sonnet", "--effort", "low", "--", "-p", "hi")
    assert [request.effort for request in wire.requests] == ["low"]


def test_run_ignores_damage_outside_its_default(machine, wire):
    settings = {"harness": " Claude ", "defaults": {"claude": {"model": "sonnet"}, "codex": 7}, "favourites": [7]}
    machine.write(machine.ours / "settings.json", settings)
    assert machine.json("run", "--dry-run")["model"] == "sonnet"


def test_run_works_after_remembered_gateway_is_removed(machine, wire):
    settings = {"harness": "work", "gateways": {"work": {"url": wire.url, "runs_on": "claude"}}}
    machine.write(machine.ours / "settings.json", settings)
    machine.twodials("gateway", "remove", "work")
    assert machine.json("run", "--dry-run")["harness"] == "claude"
