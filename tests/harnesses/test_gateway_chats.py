"""The real harnesses on a gateway: what arrives, with whose key, and where."""

import json

import pytest

from tests.support import machine as machines
from tests.support.mock import Mock
from twodials.catalog.choice import ChoiceRequest

KEY = "gw-secret-key"
LOGIN = "sk-ant-oat01-the-users-own-login"
PRINT = {"claude": ("-p", "hi"), "codex": ("exec", "--skip-git-repo-check", "hi")}
both = pytest.mark.parametrize("runner", PRINT)


@pytest.fixture
def gateway(machine, wire):
    """`wire` stands for the makers' own servers, which must hear nothing."""
    machine.env["GW_KEY"] = KEY
    priced = {"pricing": {"prompt": "0.00001", "completion": "0"}}
    thinker = {"id": "z-ai/glm-5", "reasoning": {"supported_efforts": ["max", "high", "minimal"]}, **priced}
    with Mock() as mock:
        mock.routes = {"/v1/models": {"data": [thinker, {"id": "qwen3-8b"}, {"id": "sonnet"}, {"id": "unchosen"}]}}
        yield mock
    assert not wire.requests


def add(machine, gateway, runner, key=("--key-env", "GW_KEY")):
    models = [word for each in ("z-ai/glm-5", "qwen3-8b", "sonnet") for word in ("--model", each)]
    machine.twodials("gateway", "add", "gw", "--url", gateway.url, "--runs-on", runner, *key, *models)


def headers(mock):
    return json.dumps([seen.headers for seen in mock.everything])


@both
async def test_a_chat_sends_the_level_and_none_for_a_model_without(app, machine, gateway, runner):
    machine.codex_config('model_reasoning_effort = "low"')
    machine.write("~/.claude/settings.json", {"effortLevel": "low"})
    add(machine, gateway, runner)
    levels = {model["id"]: model["levels"] for model in machine.json("models", "--harness", "gw")["models"]}
    assert levels == {"z-ai/glm-5": ["minimal"] * (runner == "codex") + ["high", "max"], "qwen3-8b": [], "sonnet": []}
    async with app(ChoiceRequest("gw:qwen3-8b")) as ui:
        await ui.say("first")
        await ui.pick("glm max")
        await ui.say("second")
        assert ui.receipts[-1].cost == pytest.approx(0.84)
        await ui.pick("gw:sonnet")
        await ui.sees("Max is not available for this model")
        await ui.say("third")
        await ui.pick("glm default")
        await ui.say("fourth")
    assert [seen.dials for seen in gateway.requests] == [
        ("qwen3-8b", None),
        ("z-ai/glm-5", "max"),
        ("sonnet", None),
        ("z-ai/glm-5", None),
    ]
    assert machine.settings["defaults"] == {"gw": {"model": "z-ai/glm-5"}}
    assert machine.json("explain", "gw")["model"]["sent"] == "z-ai/glm-5"
    assert not machine.files_holding(KEY, machine.ours)


@both
@pytest.mark.parametrize("keyed", [True, False], ids=["keyed", "keyless"])
def test_the_gateway_gets_its_own_key_and_no_other(machine, wire, gateway, runner, keyed):
    login = {"accessToken": LOGIN, "refreshToken": "r", "expiresAt": 9999999999999, "scopes": ["user:inference"]}
    machine.write("~/.claude/.credentials.json", {"claudeAiOauth": login})
    own = {"ANTHROPIC_BASE_URL": wire.url, "ANTHROPIC_AUTH_TOKEN": LOGIN, "ANTHROPIC_CUSTOM_HEADERS": f"x-own: {LOGIN}"}
    files = [
        machine.write(path, {"env": own, "apiKeyHelper": f"echo {LOGIN}"})
        for path in ("~/.claude/settings.json", ".claude/settings.json")
    ]
    files.append(machine.path("~/.codex/config.toml"))
    before = [path.read_bytes() for path in files]
    machine.env |= {"OPENAI_API_KEY": machines.OPENAI_KEY, "CODEX_API_KEY": machines.OPENAI_KEY}
    add(machine, gateway, runner, ("--key-env", "GW_KEY") * keyed)
    command = ("run", "--model", "gw:z-ai/glm-5", "--effort", "high")
    assert KEY not in machine.twodials(*command, "--dry-run").stdout
    machine.twodials(*command, "--", *PRINT[runner])
    assert gateway.dials("hi") == ("z-ai/glm-5", "high")
    assert gateway.requests[0].headers["authorization"] == f"Bearer {KEY if keyed else 'twodials-no-key'}"
    assert not any(secret in headers(gateway) for secret in (LOGIN, machines.KEY, machines.OPENAI_KEY))
    assert KEY not in headers(wire)
    assert [path.read_bytes() for path in files] == before


@both
def test_the_key_does_not_follow_a_redirect_of_the_chat(machine, gateway, runner):
    add(machine, gateway, runner)
    with Mock() as elsewhere:
        for path in ("/v1/messages", "/v1/responses"):
            gateway.routes[path] = lambda handler, seen: handler.reply(307, {}, location=elsewhere.url + seen.path)
        machine.twodials("run", "--model", "gw:qwen3-8b", "--", *PRINT[runner], status=None)
        assert any(KEY in json.dumps(seen.headers) for seen in gateway.everything if seen.items)
        assert KEY not in headers(elsewhere)


def test_subagents_ask_only_for_the_gateways_model(machine, gateway):
    machine.write(".claude/agents/x.md", "---\nname: x\ndescription: d\nmodel: claude-opus-4-8\n---\nGo.\n")
    add(machine, gateway, "claude")
    call = {"description": "d", "prompt": "PROBE", "subagent_type": "x", "run_in_background": False}
    machine.twodials("run", "--model", "gw:qwen3-8b", "--", "-p", f"TOOL Agent {json.dumps(call)}")
    assert gateway.sent("PROBE")
    assert {seen.dials for seen in gateway.requests} == {("qwen3-8b", None)}


def test_what_cannot_start_or_be_cleared_is_said_first(machine, gateway):
    machine.codex_config('model_reasoning_effort = "low"')
    add(machine, gateway, "codex")
    assert (
        "cannot clear its configured effort, and sends Low"
        in machine.twodials("run", "--model", "gw:qwen3-8b", "--dry-run").stderr
    )
    assert "not among the models chosen" in machine.twodials("run", "--model", "gw:unchosen", status=1).stderr
    assert (
        "its scope is twodials"
        in machine.twodials("defaults", "set", "gw", "--model", "sonnet", "--scope", "user", status=2).stderr
    )
    del machine.env["GW_KEY"]
    assert "GW_KEY, which is not set" in machine.twodials("run", "--model", "gw:qwen3-8b", status=1).stderr
    assert not gateway.requests


def test_a_managed_base_url_refuses_the_start(machine, wire, gateway, monkeypatch):
    from twodials.app.services.context import Context
    from twodials.catalog.errors import TwodialsError
    from twodials.harnesses.claude import files

    add(machine, gateway, "claude")
    context = Context.real(machine.project)
    setup = context.setup(context.choose_blocking(ChoiceRequest("gw:qwen3-8b")))
    policy = machine.write("~/etc/managed-settings.json", {"env": {"ANTHROPIC_BASE_URL": wire.url}})
    monkeypatch.setattr(files, "managed_folder", lambda: policy.parent)
    with pytest.raises(TwodialsError, match="managed settings set ANTHROPIC_BASE_URL"):
        context.lists.harness("gw").command(setup, [])


async def test_settings_adds_a_gateway_and_only_the_ticked_models_reach_the_picker(app, machine, gateway):
    async with app() as ui:
        await ui.press("f7", "enter", "tab", ["team"], "tab", [gateway.url], "tab", ["GW_KEY"])
        await ui.press("tab", "enter", "down", "enter", "tab", "enter")
        await ui.sees("0 of 4 ticked")
        await ui.press(["qwen"], "tab", "enter")
        await ui.sees("1 model · on Codex")
        await ui.press("enter", "3", "enter", "2", "4", "enter", "escape")
        await ui.until(
            lambda: [model.levels for model in ui.workspace.context.lists.listing("team").models] == [("low", "high")]
        )
        await ui.press("ctrl+l", ["team"])
        await ui.sees("team ❯ Qwen3 8B")
        assert "GLM" not in ui.text
        await ui.press([" high"], "enter")
        await ui.say("hello")
    assert gateway.dials("hello") == ("qwen3-8b", "high")


async def test_settings_edits_templates_favourites_and_defaults(demo, machine):
    async with demo() as ui:
        await ui.press("f7", "right", "enter", ["deep"], "enter", ["fable max"], "enter")
        await ui.sees("deep claude:fable · max")
        await ui.press("right", "enter", ["sol low"], "enter")
        await ui.sees("alt+1 GPT-6 Sol · Low")
        await ui.press("delete", "enter", "right", "enter", ["sonnet high"], "enter")
        await ui.sees("Claude Sonnet 4.6 · High")
        await ui.matches("settings")
    assert machine.settings["favourites"] == []
    assert machine.settings["defaults"] == {"claude": {"model": "sonnet", "effort": "high"}}


@pytest.mark.parametrize(
    ("runner", "model"), [("claude", "gw:qwen3-8b"), ("codex", "gw:qwen3-8b"), ("codex", "gpt-5.5")]
)
async def test_the_key_is_written_to_no_file(app, machine, wire, gateway, runner, model):
    machine.write("~/.claude/settings.json", {"permissions": {"allow": ["Bash"]}})
    command = "env" if "gw" in model else "printenv LANG"
    call = ("Bash", {"command": command}) if runner == "claude" else ("exec_command", {"cmd": command})
    machine.write("~/.codex/config.toml", machine.codex_config("").read_text().replace(wire.url, gateway.url))
    add(machine, gateway, runner)
    async with app(ChoiceRequest(model)) as ui:
        await ui.say(f"TOOL {call[0]} {json.dumps(call[1])}")
        assert gateway.requests[-1].mentions("UTF-8") and not gateway.requests[-1].mentions(KEY)
        assert not machine.files_holding(KEY, machine.home)
