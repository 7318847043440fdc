"""Puts the real OpenCode and pi on a scratch machine, and says what the conformance suite needs of each harness."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from tests.support.machine import NODE, NPM_ARCHITECTURE, ROOT

AGENTS = Path(os.environ.get("TWODIALS_TEST_AGENTS", ROOT / ".harnesses/opencode-1.19.6-pi-1.12.0"))
PROGRAMS = {
    "node": NODE,
    "opencode": AGENTS / f"node_modules/opencode-linux-{NPM_ARCHITECTURE}/bin/opencode",
    "pi": AGENTS / "node_modules/.bin/pi",
}
OLD_PI = AGENTS / "old/node_modules/.bin/pi"
PROVIDER_KEY = "made-up-provider-key"
OPUS, SONNET, HAIKU = (f"anthropic/claude-{name}" for name in ("opus-5-5", "sonnet-4-6", "haiku-4-5"))
GPT, SOL, GEMINI = "openai/gpt-5.5", "openai/gpt-6-sol", "google/gemini-3.1-pro-preview"
_PATHS = {"anthropic": "/v1", "openai": "/v1", "google": "/v1beta", "openrouter": "/v1"}


@dataclass
class Subject:
    name: str
    title: str
    models: tuple[str, ...]  # the first two have low and high

    def key(self, index=0):
        return f"{self.name}:{self.models[index]}"

    def sent(self, index=0):
        return self.models[index].rpartition("/")[2]


OPENCODE = Subject(
    "opencode", "OpenCode", (OPUS, GPT, SOL, GEMINI, HAIKU, "google/gemini-2.5-pro", f"openrouter/{GEMINI}")
)
PI = Subject("pi", "pi", (OPUS, GPT, SOL, GEMINI, HAIKU, SONNET, "google/gemini-2.5-pro", f"openrouter/{GEMINI}"))
SUBJECTS = [
    Subject("claude", "Claude Code", ("claude-opus-4-7", "claude-sonnet-4-6")),
    Subject("codex", "Codex", ("gpt-6-sol", "gpt-5.5")),
    OPENCODE,
    PI,
]


def install(machine, mock, name):
    for program in ("node", name):
        assert PROGRAMS[program].exists(), f"{PROGRAMS[program]} is missing: `make test-agents` installs it"
        (machine.bin / program).unlink(missing_ok=True)
        (machine.bin / program).symlink_to(PROGRAMS[program])
    if name == "pi":
        machine.env |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
        urls = {provider: mock.url + path * (provider != "anthropic") for provider, path in _PATHS.items()}
        providers = {provider: {"baseUrl": url, "apiKey": PROVIDER_KEY} for provider, url in urls.items()}
        machine.write("~/.pi/agent/models.json", {"providers": providers})
        return
    machine.env |= {"OPENCODE_DISABLE_AUTOUPDATE": "1", "OPENCODE_DISABLE_MODELS_FETCH": "1"}
    machine.env["npm_config_offline"] = "true"
    machine.write("~/.local/state/opencode/kv.json", {"animations_enabled": False})  # its spinner takes a whole core
    options = {provider: {"baseURL": mock.url + path, "apiKey": PROVIDER_KEY} for provider, path in _PATHS.items()}
    providers = {provider: {"options": each} for provider, each in options.items()}
    config = {"$schema": "https://opencode.ai/config.json", "model": OPUS, "enabled_providers": list(_PATHS)}
    machine.write("~/.config/opencode/opencode.json", config | {"provider": providers})


def configure_opencode(machine, **keys):
    path = machine.path("~/.config/opencode/opencode.json")
    machine.write(path, json.loads(path.read_text()) | keys)


def accept(machine):
    """As if the user had trusted the project, and had read pi's caution."""
    settings = {"version": 1, "trusted": [str(machine.project)], "cautioned": [f"pi:{machine.project}"]}
    machine.write(machine.ours / "settings.json", settings)
