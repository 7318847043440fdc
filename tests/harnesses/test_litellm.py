"""A real LiteLLM proxy on loopback, in front of the mock. Run by `make test-litellm`."""

import json
import socket
import subprocess

import httpx2
import pytest

from tests.support.machine import KEY, OPENAI_KEY, ROOT, Machine
from tests.support.mock import Mock
from tests.support.screen import until
from twodials.catalog.choice import ChoiceRequest

pytestmark = pytest.mark.litellm
PROXY_KEY = "sk-made-up-proxy-key"
UPSTREAM = {"claude": "claude-opus-4-7", "codex": "gpt-5.5"}


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    host = Machine(tmp_path_factory.mktemp("litellm"))
    with Mock() as upstream, socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
        free.close()
        routes = {
            "team-claude": {"model": f"anthropic/{UPSTREAM['claude']}", "api_base": upstream.url},
            "team-codex": {"model": f"openai/{UPSTREAM['codex']}", "api_base": f"{upstream.url}/v1"},
            "unchosen": {"model": "openai/gpt-4o", "api_base": f"{upstream.url}/v1"},
        }
        config = {
            "model_list": [
                {"model_name": name, "litellm_params": {**to, "api_key": "up"}} for name, to in routes.items()
            ],
            "general_settings": {"master_key": PROXY_KEY},
            "litellm_settings": {"telemetry": False},
        }
        offline = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "BLOG_POSTS", "POLICY_TEMPLATES", "AUTOROUTER_PRESETS")
        env = host.env | {f"LITELLM_LOCAL_{name}": "True" for name in offline} | {"DISABLE_ADMIN_UI": "True"}
        command = [ROOT / ".venv-litellm/bin/litellm", "--config", host.write("config.yaml", config)]
        command += ["--host", "127.0.0.1", "--port", str(port), "--telemetry", "False"]
        with (
            (host.root / "log").open("w") as log,
            subprocess.Popen(command, env=env, cwd=host.project, stdout=log, stderr=log) as process,
        ):
            yield f"http://127.0.0.1:{port}", upstream, host.root / "log"
            process.terminate()


def is_up(url):
    try:
        return httpx2.get(f"{url}/health/liveliness").is_success
    except httpx2.TransportError:
        return False


@pytest.mark.parametrize("runner", UPSTREAM)
async def test_a_model_is_listed_chosen_and_arrives_with_its_effort(app, machine, wire, proxy, runner):
    url, upstream, log = proxy
    await until(lambda: is_up(url), log.read_text)
    add = ("gateway", "add", "team", "--url", url, "--runs-on", runner, "--key-env", "TEAM_KEY")
    machine.env["TEAM_KEY"] = "sk-wrong"
    assert "HTTP 40" in machine.twodials(*add, status=1).stderr
    machine.env["TEAM_KEY"] = PROXY_KEY
    machine.twodials(*add, "--model", f"team-{runner}")
    assert len(machine.json("gateway", "models", "team")["models"]) == 3
    (model,) = machine.json("models", "--harness", "team")["models"]
    assert {"low", "xhigh"} <= set(model["levels"]) and model["price"] and model["context"]
    (stored,) = machine.settings["gateways"]["team"]["models"]
    assert 0 < stored["price"]["cache_read"] < stored["price"]["input"]
    assert stored["price"]["long_cache_write" if runner == "claude" else "tiers"]
    async with app(ChoiceRequest(f"team:team-{runner}", "low")) as ui:
        await ui.say(f"first on {runner}")
        await ui.pick("xhigh")
        await ui.say(f"second on {runner}")
        assert not any(receipt.substituted for receipt in ui.receipts)
    assert upstream.dials(f"first on {runner}") == (UPSTREAM[runner], "low")
    assert upstream.dials(f"second on {runner}") == (UPSTREAM[runner], "xhigh")
    heard = json.dumps([seen.headers for seen in upstream.everything])
    assert not wire.requests and KEY not in heard and OPENAI_KEY not in heard
