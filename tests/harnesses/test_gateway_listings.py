"""Reading each kind of gateway's list, from small replies shaped as its API has them."""

import pytest

from tests.support.mock import Mock
from twodials.catalog.errors import TwodialsError
from twodials.catalog.gateways import Gateway, GatewayModel
from twodials.catalog.levels import LEVELS
from twodials.catalog.models import Price
from twodials.harnesses.gateways import fetch

KEY = "gw-secret-key"
PER_TOKEN = {"prompt": "0.000003", "completion": "0.000015", "input_cache_read": "0.0000003"}


def listing(*entries, **more):
    return {"/v1/models": {"data": list(entries), **more}}


def show(handler, seen):
    handler.reply(
        200, {"thinking": {"values": [False, "low", "high"], "default": "low"}} if seen.body["model"] == "a:20b" else {}
    )


def show_window(handler, seen):
    own = "num_ctx      65536\n" * (seen.body["model"] == "b")
    handler.reply(200, {"parameters": f'{own}stop "x"', "model_info": {"llama.context_length": 262144}})


@pytest.fixture
def gateway(machine, mock):
    machine.env["GW_KEY"] = KEY
    return Gateway("gw", mock.url + "/v1/", "claude", "GW_KEY")


@pytest.mark.parametrize(
    ("routes", "models"),
    [
        pytest.param(
            listing(
                {
                    "id": "a",
                    "context_length": 9,
                    "pricing": PER_TOKEN,
                    "reasoning": {"supported_efforts": ["max", "low", "none"], "default_effort": "low"},
                },
                {"id": "all", "reasoning": {"supported_efforts": None}},
                {"id": "toggle", "reasoning": {"mandatory": False}},
                {"id": "router", "pricing": {"prompt": "-1", "completion": "-1"}},
            ),
            [
                GatewayModel("a", ("low", "max"), False, "low", 9, Price(3, 15, 0.3)),
                GatewayModel("all", LEVELS),
                GatewayModel("toggle"),
                GatewayModel("router"),
            ],
            id="openrouter",
        ),
        pytest.param(
            listing(
                {
                    "id": "a",
                    "context_window": 9,
                    "pricing": {"input": "0.000001", "output": "0.000002"},
                    "reasoning_options": [{"type": "toggle"}, {"type": "effort", "values": ["high", "low"]}],
                }
            ),
            [GatewayModel("a", ("low", "high"), context=9, price=Price(1, 2))],
            id="vercel",
        ),
        pytest.param(
            listing({"id": "a:20b", "owned_by": "library"}, {"id": "b", "owned_by": "library"}) | {"/api/show": show},
            [GatewayModel("a:20b", ("low", "high"), default_level="low"), GatewayModel("b")],
            id="ollama",
        ),
        pytest.param(
            listing({"id": "a", "owned_by": "me"}, {"id": "b"}, {"id": "c"})
            | {"/api/ps": {"models": [{"name": "a", "context_length": 4096}]}, "/api/show": show_window},
            [GatewayModel("a", context=4096), GatewayModel("b", context=65536), GatewayModel("c")],
            id="ollama's windows",
        ),
        pytest.param(listing({"id": "a", "max_model_len": 9}), [GatewayModel("a", context=9)], id="vllm"),
        pytest.param(
            listing({"id": "a", "meta": {"n_ctx": 9, "n_ctx_train": 99}}),
            [GatewayModel("a", context=9)],
            id="llama.cpp",
        ),
        pytest.param(
            listing({"id": "a"}, has_more=True, last_id="a")
            | {"/v1/models?after_id=a&after=a": {"data": [{"id": "b"}]}},
            [GatewayModel("a"), GatewayModel("b")],
            id="paged",
        ),
        pytest.param(
            listing({"id": "a", "context_length": "big"}, {"id": "--x"}, 5, {"id": "\x1b[2J"}),
            [GatewayModel("a")],
            id="odd",
        ),
    ],
)
async def test_a_listing(mock, gateway, routes, models):
    mock.routes = routes
    assert await fetch.fetch_models(gateway) == models
    assert {seen.headers["authorization"] for seen in mock.everything} == {f"Bearer {KEY}"}


@pytest.mark.parametrize(
    ("route", "said"),
    [
        (None, "HTTP 404"),
        (lambda handler, _: handler.reply(401, {"error": f"bad key {KEY}"}), "refused the key in GW_KEY"),
        (b"<!doctype html>", "a web page"),
        ({"data": []}, "lists no models"),
        ({"nothing": 1}, "a form that twodials does not know"),
        ({"data": [{"id": "a"}], "has_more": True}, "do not end"),
        ({"data": [{"id": "a"}] * 101}, "more than 100 models"),
        (lambda handler, _: handler.server.release.wait(), "did not answer"),
    ],
)
async def test_a_fault_names_its_cause(mock, gateway, monkeypatch, route, said):
    monkeypatch.setattr(fetch, "MAX_MODELS", 100)
    mock.routes = {"/v1/models": route}
    with pytest.raises(TwodialsError, match=said) as raised:
        await fetch.fetch_models(gateway, seconds=0.5 if said == "did not answer" else 60)
    assert KEY not in str(raised.value)


async def test_the_key_follows_no_redirect_and_no_link(mock, gateway):
    with Mock() as elsewhere:
        for route in (
            lambda handler, _: handler.reply(307, {}, location=elsewhere.url),
            {"data": [], "next": elsewhere.url},
        ):
            mock.routes = {"/v1/models": route}
            with pytest.raises(TwodialsError, match="must not"):
                await fetch.fetch_models(gateway)
        assert not elsewhere.everything


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["gw", "--url", f"https://me:{KEY}@host"], "no password"),
        (["gw", "--url", "http://127.0.0.1:1", "--key-env", KEY], "not the key"),
        (["gw", "--url", "http://127.0.0.1:1", "--key-env", "ANTHROPIC_API_KEY"], "its maker's own key"),
        (["claude", "--url", "http://127.0.0.1:1"], "is not claude or codex"),
    ],
)
def test_a_bad_definition_is_refused_without_repeating_it(machine, args, said):
    done = machine.twodials("gateway", "add", *args, "--runs-on", "claude", status=2)
    assert said in done.stderr and KEY not in done.stderr
    assert not machine.ours.exists()


def test_the_chosen_models_outlast_a_gateway_that_is_down(machine, mock, gateway):
    add = ("gateway", "add", "gw", "--url", mock.url, "--runs-on", "codex", "--key-env", "GW_KEY")
    machine.twodials(*add, "--model", "a", "--levels", "High,low")
    machine.twodials(*add, status=1)
    mock.routes = listing({"id": "a", "context_length": 9}, {"id": "b"})
    machine.twodials(*add)
    assert machine.settings["gateways"]["gw"]["models"] == [
        {"id": "a", "levels": ["low", "high"], "levels_are_users": True, "context": 9}
    ]
    assert [model["id"] for model in machine.json("gateway", "models", "gw")["models"]] == ["a", "b"]
    machine.twodials("gateway", "remove", "gw")
    assert machine.json("gateway", "list") == {"gateways": []}
