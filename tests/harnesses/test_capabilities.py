"""The harness in the architecture page has only the core. It chats, and is said to lack everything else."""

import re
from functools import partial

import pytest

from tests.support.machine import ROOT
from tests.support.screen import running
from twodials.app.cli.main import main
from twodials.app.services import context
from twodials.app.storage import gateways
from twodials.catalog.choice import ChoiceRequest
from twodials.catalog.errors import UsageError


@pytest.fixture(autouse=True)
def parrot(monkeypatch):
    page, module = (ROOT / "docs/architecture.md").read_text(), {"__package__": "twodials.harnesses.parrot"}
    exec(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)[0], module)
    for user in (context, gateways):
        monkeypatch.setattr(user, "real_harnesses", lambda: [module["Parrot"]()])


async def test_it_chats_and_each_missing_feature_says_so(machine):
    async with running(partial(context.Context.real, machine.project), ChoiceRequest("parrot:polly-1", "high")) as ui:
        await ui.press(["hello"], "enter")
        await ui.sees("Trust this folder?")
        await ui.press("1")
        await ui.sees("You said: hello", "Polly 1 · High")
        assert "open in harness" not in ui.text
        for key, lack in (
            ("ctrl+o", "has no interface"),
            ("f3", "cannot explain"),
            ("f6", "cannot be kept from"),
            ("f5", "has no subagents"),
        ):
            await ui.press(key)
            await ui.sees(f"Parrot {lack}")


@pytest.mark.parametrize(
    ("command", "lack"),
    [
        ("run --dry-run", "has no interface"),
        ("explain parrot", "cannot explain"),
        ("defaults set parrot --effort high --scope user", "has no settings file"),
        ("compare Go --trust --yes", "cannot be kept from changing your files"),
    ],
)
def test_a_command_that_needs_a_capability_is_refused(capsys, command, lack):
    assert main(command.split()) == 2
    assert f"twodials: Parrot {lack}" in capsys.readouterr().err


def test_a_gateway_cannot_take_its_name():
    with pytest.raises(UsageError, match="is not parrot"):
        gateways.checked_gateway_name("Parrot")
