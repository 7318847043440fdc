"""A gateway's limits on the real harnesses: its window, its one model, and its stopping."""

import json
import re
import socket
import time

import pytest

from tests.support.mock import Behaviour, Mock, usual
from twodials.catalog.choice import ChoiceRequest
from twodials.catalog.gateways import Gateway
from twodials.harnesses.gateways.reach import is_reachable

PRINT = {"claude": ("-p", "hi"), "codex": ("exec", "--skip-git-repo-check", "hi")}
PATHS = {"claude": "/v1/messages?beta=true", "codex": "/v1/responses"}
both = pytest.mark.parametrize("runner", PRINT)


@pytest.fixture
def gateway(machine, wire):
    del machine.env["CLAUDE_CODE_MAX_RETRIES"]
    with Mock() as mock:
        mock.behave = lambda _: Behaviour("Done.", input_tokens=9000)
        yield mock
    assert not wire.requests


def add(machine, gateway, runner, **windows):
    models = [{"id": name, "context": window} for name, window in (windows or {"kite": None}).items()]
    record = {"url": gateway.url, "runs_on": runner, "models": models}
    machine.write(machine.ours / "settings.json", {"version": 1, "gateways": {"gw": record}})


def run(machine, runner, *args, model="kite", status=0):
    return machine.twodials("run", "--model", f"gw:{model}", "--", *(args or PRINT[runner]), status=status)


def shown_windows(machine):
    return {model["id"]: model["context"] for model in machine.json("models", "--harness", "gw")["models"]}


def codex_window(machine):
    record = max(machine.home.glob(".codex/sessions/*/*/*/*.jsonl"), key=lambda path: path.stat().st_mtime_ns)
    return int(re.findall(r'"model_context_window":(\d+)', record.read_text())[-1])


def serve_as_llama_cpp(gateway, window):
    gateway.routes["/props"] = {"default_generation_settings": {"n_ctx": window}}


def test_the_window_shown_is_the_one_that_codex_works_with(machine, gateway):
    add(machine, gateway, "codex", **{"kite": 32768, "huge": 10**6, "openai/gpt-6-sol": 10**6})
    for model, shown in shown_windows(machine).items():
        run(machine, "codex", model=model)
        assert codex_window(machine) == shown


def test_the_window_shown_is_the_one_that_claude_code_works_with(machine, gateway):
    windows = {"kite": 65536, "huge": 2 * 10**6, "anthropic/claude-sonnet-4.6": 10**6, "claude-opus-4-7": 300_000}
    add(machine, gateway, "claude", **windows)
    for model, shown in shown_windows(machine).items():
        (size,) = re.findall(r"Tokens:\S* \S+ / (\S+)", run(machine, "claude", "-p", "/context", model=model).stdout)
        assert float(size[:-1]) * {"k": 1e3, "m": 1e6}[size[-1]] == pytest.approx(shown, rel=0.01)


@pytest.mark.parametrize(("runner", "model"), [("claude", "kite"), ("claude", "claude-opus-4-7"), ("codex", "kite")])
@pytest.mark.parametrize(("used", "compacts"), [(13_000, False), (30_000, True)])
async def test_a_small_window_is_compacted_in_time_and_no_sooner(app, machine, gateway, runner, model, used, compacts):
    add(machine, gateway, runner, **{model: 32768})
    gateway.behave = lambda _: Behaviour("Done.", input_tokens=used)
    async with app(ChoiceRequest(f"gw:{model}")) as ui:
        await ui.say("first")
        await ui.say("second")
    assert (len(gateway.requests) > 2) == compacts
    assert all(seen.body.get("max_tokens", 0) <= 4096 for seen in gateway.requests)


async def test_a_switch_brings_the_other_models_window(app, machine, gateway):
    add(machine, gateway, "claude", small=65536, large=400_000, unknown=None)
    gateway.behave = lambda _: Behaviour("Done.", input_tokens=60_000)
    async with app(ChoiceRequest("gw:small")) as ui:
        for model in ("small", "large", "unknown", "small"):
            await ui.pick(f"gw:{model}")
            await ui.say(f"to {model}")
    models = [seen.model for seen in gateway.requests]
    assert models[:3] == ["small", "large", "unknown"] and models[3:].count("small") == len(models[3:]) > 1
    assert [seen.body["max_tokens"] > 8192 for seen in gateway.requests[:3]] == [False, True, True]


@both
def test_the_preview_warns_of_a_window_that_would_be_refused(machine, gateway, runner):
    add(machine, gateway, runner, small=4096, large=65536)
    assert any("4,096 tokens" in notice for notice in machine.json("preview", "gw:small")["notices"])
    assert not any("window" in notice for notice in machine.json("preview", "gw:large")["notices"])


@both
async def test_the_window_in_force_decides_and_not_the_stored_one(app, machine, gateway, runner):
    add(machine, gateway, runner, kite=4096)
    assert "4,096 tokens" in run(machine, runner, status=1).stderr
    serve_as_llama_cpp(gateway, 65536)
    async with app(ChoiceRequest("gw:kite")) as ui:
        await ui.say("first")
        serve_as_llama_cpp(gateway, 8192)
        await ui.press(["second"], "enter")
        await ui.sees("8,192 tokens", "llama-server with -c")
        assert not gateway.sent("second")
        serve_as_llama_cpp(gateway, 40_000)
        await ui.say("")
        serve_as_llama_cpp(gateway, 80_000)
        await ui.say("third")
    (third,) = gateway.sent("third")
    assert third.mentions("first") and third.mentions("second")
    assert third.body["max_tokens"] == 10_000 if runner == "claude" else codex_window(machine) == 76_000


def test_a_users_window_beats_the_listing_but_not_the_servers_setting(machine, gateway):
    gateway.routes["/v1/models"] = {"data": [{"id": "kite", "context_length": 8192}]}
    command = ("gateway", "add", "gw", "--url", gateway.url, "--runs-on", "codex")
    assert "needs at least" in machine.twodials(*command).stderr
    machine.twodials(*command, "--context", "lots", status=2)
    machine.twodials(*command, "--context", "100k")
    machine.twodials(*command)
    run(machine, "codex")
    assert codex_window(machine) == 95_000
    serve_as_llama_cpp(gateway, 4096)
    assert "4,096 tokens" in run(machine, "codex", status=1).stderr
    machine.twodials(*command, "--context", "auto")
    assert machine.settings["gateways"]["gw"]["models"] == [{"id": "kite", "context": 8192}]


async def test_settings_sets_a_window(app, machine, gateway):
    add(machine, gateway, "claude")
    async with app() as ui:
        await ui.press("f7", "enter")
        await ui.click("Set a model's context window")
        await ui.sees("not known")
        await ui.press("enter", ["64k"], "enter")
        await ui.until(lambda: ui.workspace.context.lists.listing("gw").models[0].context == 64_000)


def test_claude_code_asks_for_no_other_model(machine, gateway):
    other = "claude-opus-4-8"
    env = {"CLAUDE_CODE_ENABLE_EXPERIMENTAL_ADVISOR_TOOL": "1"}
    hooks = {"Stop": [{"hooks": [{"type": "prompt", "prompt": "Is it done?", "model": other}]}]}
    machine.write("~/.claude/settings.json", {"advisorModel": other, "env": env, "hooks": hooks})
    machine.write(".claude/skills/deep/SKILL.md", f"---\nname: deep\ndescription: d\nmodel: {other}\n---\nReview.\n")
    add(machine, gateway, "claude", **{"claude-sonnet-4-6": None})
    run(machine, "claude", "-p", "/deep", model="claude-sonnet-4-6")
    assert len(gateway.requests) > 1
    assert {seen.model for seen in gateway.requests} == {"claude-sonnet-4-6"}
    assert not [tool for seen in gateway.requests for tool in seen.body.get("tools", ()) if "model" in tool]


def test_codex_asks_for_no_other_model(machine, gateway):
    machine.codex_config('review_model = "gpt-5.5"', "[features.multi_agent_v2]\nenabled = true\n")
    add(machine, gateway, "codex")
    run(machine, "codex", "exec", "--skip-git-repo-check", "review", "Look at it")
    task = json.dumps({"message": "Help", "task_name": "aid", "fork_turns": "none", "model": "gpt-6-astra"})
    gateway.behave = usual
    for namespace in ("multi_agent_v1", "collaboration"):
        run(machine, "codex", "exec", "--skip-git-repo-check", f"TOOL {namespace}.spawn_agent {task}")
    assert {seen.model for seen in gateway.requests} == {"kite"}
    assert not any("spawn_agent" in json.dumps(seen.body.get("tools")) for seen in gateway.requests)


@pytest.mark.parametrize(
    ("runner", "args"),
    [
        ("claude", "--fallback-model sonnet"),
        ("claude", "--advisor=opus"),
        ("codex", "-c review_model=o3"),
        ("codex", "-c memories={extract_model='o3'}"),
        ("codex", "--enable multi_agent_v2"),
    ],
)
def test_an_argument_that_brings_another_model_is_refused(machine, gateway, runner, args):
    add(machine, gateway, runner)
    assert "no model but the chat's" in run(machine, runner, *args.split(), status=2).stderr


@both
async def test_a_busy_gateway_is_retried_and_a_stopped_one_fails_in_seconds(app, machine, gateway, runner):
    machine.write("~/.claude/settings.json", {"fallbackModel": ["claude-sonnet-4-6"]})
    add(machine, gateway, runner)
    refused = []

    def busy(handler, seen):
        refused.append(seen.model)
        if len(refused) == (3 if runner == "claude" else 6):
            gateway.routes.clear()
        handler.reply(529 if runner == "claude" else 500, {"error": {"type": "overloaded_error", "message": "Busy"}})

    gateway.routes[PATHS[runner]] = busy
    async with app(ChoiceRequest("gw:kite")) as ui:
        await ui.say("first")
        assert {*refused, gateway.dials("first")[0]} == {"kite"}
        gateway.shutdown()
        gateway.socket.close()
        stopped_at = time.monotonic()
        await ui.press(["second"], "enter")
        await ui.sees("gw is not answering at")
        await ui.idle()
        assert time.monotonic() - stopped_at < 15
        assert ui.workspace.chat.draft == "second"
    assert "gw is not answering at" in run(machine, runner, status=1).stderr


@both
def test_a_trial_ends_when_the_gateway_stops_in_the_middle_of_a_reply(machine, gateway, runner):
    def stop(handler, seen):
        handler.begin(200, "text/event-stream")
        gateway.shutdown()
        gateway.socket.close()

    add(machine, gateway, runner)
    gateway.routes[PATHS[runner]] = stop
    started_at = time.monotonic()
    done = machine.twodials("compare", "hi", "--model", "gw:kite", "--trials", "1", "--yes", "--json", status=None)
    assert "gw is not answering at" in done.stdout + done.stderr
    assert time.monotonic() - started_at < 25


@pytest.mark.parametrize(
    ("status", "exempt", "reachable"), [(404, "", True), (429, "", True), (502, "", False), (404, "127.0.0.1", False)]
)
async def test_a_proxy_is_asked_for_a_gateway_that_cannot_be_reached_directly(mock, status, exempt, reachable):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        gateway = Gateway("gw", f"http://127.0.0.1:{unused.getsockname()[1]}", "claude")
        mock.routes[f"{gateway.api}/models"] = lambda handler, _: handler.reply(status, {})
        assert await is_reachable(gateway, {"HTTPS_PROXY": mock.url, "no_proxy": exempt}) == reachable
