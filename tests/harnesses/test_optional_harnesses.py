"""The rules for OpenCode and pi that need neither program. `tests/conformance` runs the real ones."""

import asyncio
import sys
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.screen import running
from twodials.app.services.context import Context
from twodials.app.storage.home import Home
from twodials.catalog.choice import ChoiceRequest
from twodials.catalog.edits import KeyChange
from twodials.catalog.errors import UsageError
from twodials.catalog.json_edit import JSONC
from twodials.catalog.levels import LEVELS
from twodials.catalog.models import Model
from twodials.catalog.names import display_name
from twodials.harnesses.capabilities import OptionalHarness
from twodials.harnesses.demo.harness import demo_harnesses
from twodials.harnesses.providers import effort_in, provider_listing, with_levels
from twodials.harnesses.registry import real_harnesses

IDS = [
    *("google/gemini-9", "anthropic/claude-sonnet-4-6", "openai/gpt-5.5", "vercel/openai/gpt-5.5"),
    *("zai/glm-4.6", "other/glm-4.6", *(f"router/model-{number}" for number in range(994))),
]


class Many(OptionalHarness):
    name, title, program = "many", "Many", "cat"
    is_slow = False

    async def list_models(self, workdir, also):
        if self.is_slow:
            await asyncio.Event().wait()
        models = [
            Model(self.name, each, display_name(each), ("low", "high"), provider=each.split("/")[0]) for each in IDS
        ]
        return provider_listing(self.name, self.title, models, ["router/model-7"], also)

    async def connect(self, setup, emit):
        raise AssertionError


def with_many(machine, is_slow=False):
    many = Many()
    many.is_slow = is_slow
    context = Context(Home.inside(machine.ours), machine.project, [many, *demo_harnesses(0)], demo=True)
    context.lists.ensure_blocking(context.lists.main)
    return context


@given(
    st.dictionaries(
        st.sampled_from([*LEVELS, "off"]), st.sampled_from([*LEVELS, "none", None, 0, 1024, 8192]), min_size=1
    )
)
def test_each_offered_level_sends_itself_or_a_budget_of_its_own(sends):
    model = with_levels(Model("h", "p/m", "M"), sends, default := next(iter(sends)))
    on_wire = {setting: f"{sent} tokens" if isinstance(sent, int) else sent for setting, sent in sends.items()}
    assert all(sends[level] == level or isinstance(sends[level], int) for level in model.levels)
    assert len({sends[level] for level in model.levels}) == len(model.levels)
    for level in model.levels:
        assert on_wire[model.setting_for(level)] == model.sent_as(level)
    assert on_wire[model.setting_for(model.default_level)] == model.sent_as(model.default_level) == on_wire[default]


@pytest.mark.parametrize(
    ("request_body", "sent"),
    [
        ({"output_config": {"effort": "low"}, "messages": [{"output_config": {"effort": "max"}}]}, "max"),
        ({"config": {"thinkingConfig": {"thinkingLevel": "HIGH"}}}, "high"),
        ({"thinking": {"budgetTokens": 16000}, "effort": "low"}, "low"),
        ({"max_tokens": 99, "reasoning": {"max_tokens": 8}}, 8),
        ({"max_tokens": 99, "thinking": {"type": "enabled"}}, None),
    ],
)
def test_the_effort_is_found_in_any_providers_request(request_body, sent):
    assert effort_in(request_body)[1] == sent


def test_an_id_that_another_harness_or_a_gateway_takes_stays_with_it(machine, wire):
    gateway = {"url": wire.url, "runs_on": "codex", "models": ["zai/glm-4.6"]}
    machine.write(machine.ours / "settings.json", {"version": 1, "gateways": {"local": gateway}})
    context = Context(Home.find(), machine.project, [Many(), *real_harnesses()])
    context.lists.ensure_blocking(["many"])
    meanings = {
        "gpt-5.5": "codex:gpt-5.5",
        "openai/gpt-5.5": "codex:openai/gpt-5.5",
        "claude-sonnet-4-6": "claude:claude-sonnet-4-6",
        "zai/glm-4.6": "local:zai/glm-4.6",
        "google/gemini-9": "many:google/gemini-9",
        "gemini-9": "many:google/gemini-9",
        "Many:gpt-5.5": "many:openai/gpt-5.5",
    }
    assert {typed: context.choose_blocking(ChoiceRequest(typed)).key for typed in meanings} == meanings


def test_a_model_of_several_providers_must_be_named_in_full(machine):
    with pytest.raises(UsageError, match=r"Write one of: many:zai/glm-4\.6, many:other/glm-4\.6"):
        with_many(machine).choose_blocking(ChoiceRequest("glm-4.6"))


async def test_the_picker_shows_a_few_until_the_user_searches(machine):
    async with running(partial(with_many, machine), size=(100, 50)) as ui:
        await ui.press("ctrl+l")
        await ui.sees("Many 5 of 1,000 · type to search them all Model 7 router/model-7")
        assert "model-993" not in ui.text
        await ui.press(["model 993"], "enter")
        await ui.shows("Model 993")
        await ui.pick("sonnet")
        assert ui.workspace.chat.choice.key == "many:anthropic/claude-sonnet-4-6"
        await ui.pick("sol")
        await ui.pick("sonnet 4.6")
        assert ui.workspace.chat.choice.harness == "claude"


async def test_a_slow_one_holds_up_nothing(machine):
    async with running(partial(with_many, machine, True), ChoiceRequest("Claude Sonnet 4.6"), listed=False) as ui:
        await ui.pick("gpt-5.5 high")
        await ui.say("hello")
        await ui.press("ctrl+l")
        await ui.sees("Asking Many for its models")


def test_one_that_is_not_installed_takes_no_row_and_loads_nothing(machine, wire):
    assert machine.json("models")["problems"] == []
    assert list(machine.json("defaults", "show")["defaults"]) == ["claude", "codex"]
    for words in (("run", "--model", "pi:openai/gpt-5.5"), ("models", "--harness", "pi"), ("explain", "pi")):
        assert "pi is not installed" in machine.twodials(*words, status=1).stderr
    code = "import sys; from twodials.app.cli.main import main; main(['models']); print(*sys.modules)"
    loaded = machine.run(sys.executable, "-c", code).stdout.split()
    assert [name.rpartition(".")[2] for name in loaded if ".pi." in name or ".opencode." in name] == ["harness"] * 2


@pytest.mark.parametrize("name", ["pi", "opencode"])
def test_a_stored_gateway_keeps_its_name_and_an_old_release_is_never_started(machine, wire, name):
    machine.program(
        name, f"import sys; print('0.74.2'); sys.argv[1:] == ['--version'] or open('{machine.root}/ran', 'w')"
    )
    assert "0.74.2 is too old to be used safely" in machine.twodials("models", "--harness", name, status=1).stderr
    add = ("gateway", "add", name, "--url", wire.url, "--runs-on", "codex", "--model", "own")
    assert "is not claude or codex or opencode or pi" in machine.twodials(*add, status=2).stderr
    gateway = {"url": wire.url, "runs_on": "codex", "models": ["glm-4.6"]}
    machine.write(machine.ours / "settings.json", {"version": 1, "gateways": {name: gateway}})
    assert machine.json("run", "--model", f"{name}:glm-4.6", "--dry-run")["argv"][0] == "codex"
    machine.twodials(*add)
    assert machine.json("run", "--model", "own", "--dry-run")["harness"] == name
    assert not (machine.root / "ran").exists()


@given(
    st.lists(st.sampled_from(['"model": "a"', '"url": "http://x/*,}"', '"agent": {/*in*/}', '"n": [1,]']), unique=True),
    st.lists(st.sampled_from(["", " ", "\n  ", "/* a, } */", '// "model": 1\r\n']), min_size=10, max_size=10),
    st.booleans(),
    st.sampled_from([("model",), ("agent", "build", "variant")]),
    st.sampled_from(["new", None]),
)
def test_an_edit_of_json_with_comments_keeps_them_and_every_other_value(members, gaps, trailing_comma, key, value):
    inside = ",".join(gaps[at] + member + gaps[at + 4] for at, member in enumerate(members))
    text = f"{gaps[8]}{{{inside}{',' * bool(trailing_comma and members)}{gaps[9]}}}"
    edited = JSONC.put(text, KeyChange(key, value))
    assert JSONC.get(edited, key) == value
    assert all(JSONC.get(edited, (name,)) == JSONC.get(text, (name,)) for name in ("url", "n"))
    assert all(edited.count(comment) == text.count(comment) for comment in ("/* a, } */", '// "model": 1', "/*in*/"))


@pytest.mark.parametrize("command", ["usage", "chats"])
def test_reading_the_records_does_not_start_one(machine, wire, command):
    for name in ("opencode", "pi"):
        machine.write(machine.bin / name, f"#!/bin/sh\ntouch {machine.root}/started\n").chmod(0o755)
    machine.twodials(command)
    assert not (machine.root / "started").exists()
