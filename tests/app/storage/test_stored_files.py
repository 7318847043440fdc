"""Our own files: as earlier releases stored them, as people edit them, and damaged."""

import json
import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.machine import ROOT
from tests.support.screen import scripted
from twodials.app.chat.workspace import Workspace
from twodials.app.services.context import Context
from twodials.app.storage.journal import Journal
from twodials.app.storage.versioned_file import MAX_BYTES
from twodials.catalog.choice import Choice, ChoiceRequest
from twodials.catalog.comparison import Run
from twodials.catalog.gateways import GatewayModel
from twodials.catalog.models import Price
from twodials.harnesses.gateways.harness import chosen_models

# A released sample never changes. A new format gets a folder beside it.
SAMPLES = ROOT / "tests/data/format-1"
FOLDER, CHAT = "/projects/shop", "0a1b2c3d"
READ_AT_START = ["settings.json", "layout.toml", f"transcripts/{CHAT}.jsonl"]


@pytest.fixture
def ours(machine):
    shutil.copytree(SAMPLES, machine.ours)
    for name in (*READ_AT_START, "undo.json"):
        path = machine.ours / name
        path.write_text(path.read_text().replace(FOLDER, str(machine.project)))
    return machine.ours


async def opens_whole(ui):
    await ui.shows("Claude Sonnet 4.6", "High")
    await ui.sees("Fix the retry loop", "Why does it retry a 400?", "⚙ Read shop/retry.py", "It retries every error.")
    await ui.sees("4.2s · 1 tool call · 960 thinking", "✗ Claude Code was killed", "↗ Continued")
    assert ui.workspace.context.settings.favourites == [Choice("codex", "gpt-5.5", "xhigh")]
    assert ui.screen.composer.text == "typed during a turn\n\nAnd the\ntimeout?"
    assert ui.workspace.chat.choice == Choice("claude", "sonnet", "high", "xhigh")
    assert ui.app.theme == "nord" and not ui.workspace.notes.sticky


async def test_format_1_opens_whole(demo, ours):
    async with demo(size=(100, 30)) as ui:
        await opens_whole(ui)
        assert [chat.choice for chat in ui.workspace.chats if chat.closed] == [Choice("codex", "gpt-5.5")]
        assert ui.workspace.chat.resume_id == "304928a7-1a56-4ece-93f7-4f84151cad64"


async def test_what_0_2_added_to_format_1_opens_whole(demo, machine):
    shutil.copytree(SAMPLES.with_name("format-1-from-0.2"), machine.ours)
    for name in ("settings.json", "layout.toml"):
        (machine.ours / name).write_text((machine.ours / name).read_text().replace(FOLDER, str(machine.project)))
    async with demo(size=(100, 40)) as ui:
        await ui.shows("Claude Opus 5.5", "High", "Fast")
        await ui.press("alt+o")
        await ui.sees("/review retry.py", "+ raise", "Skill review", "Taken back", "This reply was", "Cut off")
        context, chat = ui.workspace.context, ui.workspace.chat
        assert (chat.draft, chat.mode, ui.words.count("Edit retry.py")) == ("And the timeout?", "acceptEdits", 1)
        assert chat.this_chat_only
        assert context.settings.this_chat_only and context.settings.was_cautioned("pi", machine.project)
        assert context.lists.workdir.levels_on("codex") == {"kite-2": ("low", "high")}
        assert list(context.layout.forgotten()) == ["demo-release"] and ui.app.theme == "twodials-light"


def test_keys_and_files_added_in_0_3_are_read(machine):
    shutil.copytree(SAMPLES.with_name("format-1-from-0.3"), machine.ours)
    context = Context.real(machine.project)
    (chat,) = context.layout.chats()
    assert chat.draft == "A long draft"
    assert chat.waiting == ["A queued message"]
    assert chat.undelivered_message == "Not delivered"
    assert chat.endpoint == "Anthropic (config in ~/.claude)"
    assert chat.is_endpoint_unknown
    assert context.endpoint_log.find_harness("0b1c2d3e-4f5a-4b6c-9d7e-8f9a0b1c2d3e") == "work"
    assert context.endpoint_log.find_launch_harnesses(FOLDER, "qwen3:8b") == {"local"}


def test_format_1_keeps_its_templates_trust_and_gateways(machine, ours):
    context = Context.real(machine.project)
    assert context.settings.template("review") == ChoiceRequest("claude:opus", "max")
    assert context.settings.recents == ["claude:sonnet", "codex:gpt-6-sol"] and context.lists.workdir.trusted
    gateway = context.gateways.named("work")
    assert (gateway.url, gateway.runs_on, gateway.key_env) == ("http://127.0.0.1:4000", "codex", "WORK_KEY")
    glm = GatewayModel("zai/glm-4.6", ("low", "high"), True, "low", 200_000, Price(0.6, 2.2, 0.11))
    assert chosen_models(gateway) == [GatewayModel("bare-id"), glm]


def test_format_1_undoes_a_write_and_reads_a_comparison(machine, ours):
    theirs = machine.write(".claude/settings.json", {"model": "sonnet"})
    machine.twodials("defaults", "undo")
    assert json.loads(theirs.read_text()) == {"model": "opus"} and "claude" not in machine.settings["defaults"]
    context = scripted(machine)
    (path,) = (ours / "comparisons").iterdir()
    runs = Journal(context.home, context.saver, path, Run).read()
    assert [(run.effort, run.passed, run.check_log) for run in runs] == [("low", False, None)]


async def test_files_as_people_save_and_type_them_open_alike(demo, ours):
    typed = {'"high"': '"High"', '"xhigh"': '"Extra high"', '"claude"': '"Claude"', '"favourites"': '"Favorites"'}
    for name in READ_AT_START:
        text = (ours / name).read_text()
        for clean, slip in typed.items() if "transcripts" not in name else ():
            text = text.replace(clean, slip)
        (ours / name).write_bytes(("\ufeff\n" + text.replace("  ", "\t") + "\n\n").replace("\n", "\r\n").encode())
    async with demo(size=(100, 30)) as ui:
        await opens_whole(ui)


async def test_an_unknown_level_or_model_costs_only_itself_and_unknown_keys_stay(demo, machine):
    defaults = {"claude": {"model": "sonnet", "effort": "hihg", "why": "cheap"}, "codex": {"model": "gone"}}
    machine.write(machine.ours / "settings.json", {"version": 1, "defaults": defaults, "mine": [1.5]})
    async with demo() as ui:
        await ui.sees("defaults.claude: 'hihg' is not an effort")
        await ui.shows("Claude Sonnet 4.6", "Default")
        await ui.pick("sonnet low")
        await ui.until(lambda: "gone" in ui.workspace.context.lists.listing("codex").refused)
        assert ui.workspace.context.default_model("codex") == "gpt-6-sol"
    assert machine.settings["mine"] == [1.5]
    assert machine.settings["defaults"]["claude"] == {"model": "sonnet", "effort": "low", "why": "cheap"}


async def test_a_chat_whose_model_is_gone_says_so_and_keeps_its_history(demo, ours):
    layout = ours / "layout.toml"
    layout.write_text(layout.read_text().replace('"sonnet"', '"retired"'))
    async with demo(size=(100, 30)) as ui:
        await ui.sees("no model retired, so the model is set to Claude Opus 5.5", "It retries every error.")


DAMAGE = {
    "settings.json": [('"harness"', "harness", "line 7"), ('"version": 1', '"version": 2', "from a newer twodials")],
    "layout.toml": [
        ("started = true", "started = ", "line 12"),
        ("version = 1", "version = 2", "from a newer twodials"),
    ],
    READ_AT_START[2]: [('{"version": 1}', "", "line 1 must be"), ('"version": 1', '"version": 2', "from a newer")],
}


@pytest.mark.parametrize(("name", "good", "bad", "said"), [(name, *each) for name in DAMAGE for each in DAMAGE[name]])
async def test_a_damaged_or_newer_file_is_named_and_never_overwritten(demo, ours, name, good, bad, said):
    damaged = (ours / name).read_text().replace(good, bad, 1)
    (ours / name).write_text(damaged)
    async with demo(size=(240, 30)) as ui:
        await ui.sees(name, said)
        await ui.pick("fable low")
        await ui.say("it goes on")
    assert (ours / name).read_text() == damaged
    assert any(name in failure for failure in ui.app.failures)


async def test_a_damaged_line_of_a_transcript_costs_only_itself_and_stays(demo, ours):
    transcript = ours / READ_AT_START[2]
    damaged = transcript.read_text().replace('"kind": "tool"', '"kind": "to') + '{"kind": "sa'
    transcript.write_text(damaged)
    async with demo(size=(240, 30)) as ui:
        await ui.sees("cannot be read, and is skipped", "It retries every error.")
        await ui.say("it goes on")
    assert transcript.read_text().startswith(damaged + "\n")


@pytest.mark.parametrize("empty", ["", " \n", "\ufeff"])
async def test_an_emptied_file_is_a_new_one(demo, machine, empty):
    for name in ("settings.json", "layout.toml", "cache/claude-demo.json"):
        machine.write(machine.ours / name, empty)
    async with demo() as ui:
        assert not ui.workspace.notes.sticky
        await ui.pick("sonnet low")
    assert not ui.app.failures and machine.settings["version"] == 1


@pytest.mark.parametrize(("name", "command"), [("settings.json", "gateway list"), ("layout.toml", "chats")])
def test_a_file_past_a_limit_is_refused(machine, name, command):
    path = machine.write(machine.ours / name, ("a = " if "toml" in name else "") + "[" * 100_000)
    assert "nested too deeply" in machine.twodials(*command.split(), status=None).stderr
    os.truncate(path, MAX_BYTES + 1)
    assert "larger than 64 MB" in machine.twodials(*command.split(), status=None).stderr
    path.unlink()
    os.mkfifo(path)
    assert "not a regular file" in machine.twodials(*command.split(), status=None).stderr


def test_a_value_that_cannot_be_written_back_stops_the_save(machine):
    path = machine.write(machine.ours / "settings.json", '{"mine": 1e999}')
    context = scripted(machine)
    context.settings.remember(Choice("claude", "opus"))
    assert "was not saved" in context.saver.flush()[0] and path.read_text() == '{"mine": 1e999}'


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.sampled_from(["", "high", "-", "a:b"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["model", "id", "url", ""]), inner),
    max_leaves=3,
)


def places_in(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        yield from places_in(inner) if isinstance(inner, dict | list) else ()


@settings(max_examples=300)
@given(st.data())
def test_any_value_anywhere_in_the_settings_gives_a_result_or_a_message(machine, data):
    table = json.loads((SAMPLES / "settings.json").read_text())
    holder, key = data.draw(st.sampled_from(list(places_in(table))))
    holder[key] = data.draw(ANY_JSON)
    path = machine.write(machine.ours / "settings.json", table)
    context = scripted(machine)
    workspace = Workspace(context)
    context.gateways.all()
    workspace.dials.commit(Choice("claude", "fable", "low"))
    if failures := context.saver.flush():
        assert str(path) in failures[0] and machine.settings["defaults"] == table["defaults"]
    else:
        assert scripted(machine).settings.defaults["claude"] == Choice("claude", "fable", "low")
    (machine.ours / "layout.toml").unlink()


async def test_a_model_typed_in_another_case_is_the_listed_one(app, machine, wire):
    typed = {"harness": "codex", "model": "GPT-5.5", "effort": "high"}
    favourites = [typed | {"model": "GPT-6-SOL"}]
    machine.write(machine.ours / "settings.json", {"defaults": {"codex": typed}, "favourites": favourites} | typed)
    async with app() as ui:
        await ui.say("by default")
        await ui.press("alt+1")
        await ui.say("by favourite")
    assert (wire.dials("by default"), wire.sent("by favourite")[-1].dials) == (
        ("gpt-5.5", "high"),
        ("gpt-6-sol", "high"),
    )
