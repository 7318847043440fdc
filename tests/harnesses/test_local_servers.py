"""A real Ollama and a real llama.cpp on loopback, with a model that says Hello. Run by `make test-local`."""

import os
import socket
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import pytest

from tests.support.machine import ROOT
from tests.support.screen import until
from tests.support.tiny_model import write_tiny_model
from twodials.catalog.choice import ChoiceRequest

pytestmark = pytest.mark.local
SERVERS = Path(os.environ.get("TWODIALS_TEST_SERVERS", ROOT / ".venv-local/0.24.0-9222"))
OLLAMA, LLAMA_SERVER = SERVERS / "ollama/bin/ollama", SERVERS / "llama.cpp/bin/llama-server"
PRINT = {"claude": ("-p", "hi"), "codex": ("exec", "--skip-git-repo-check", "hi")}
MODELFILE = '''FROM ./tiny.gguf
TEMPLATE """{{ if .Tools }}{{ range .Tools }}{{ . }}{{ end }}{{ end }}{{ range .Messages }}{{ .Role }}: {{ .Content }}
{{ range .ToolCalls }}<tool_call>{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}</tool_call>
{{ end }}{{ end }}assistant:"""
PARAMETER num_thread 1
'''


class Server:
    def __init__(self, machine):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.machine, self.url, self.log = machine, f"http://127.0.0.1:{self.port}", machine.root / "server.log"
        self.weights = write_tiny_model(machine.home / "tiny.gguf")
        self.env = dict(machine.env)

    def is_up(self):
        try:
            return httpx2.get(f"{self.url}/v1/models").is_success
        except httpx2.TransportError:
            return False

    @asynccontextmanager
    async def running(self, *command):
        with self.log.open("w") as log, subprocess.Popen(command, env=self.env, stdout=log, stderr=log) as process:
            try:
                await until(self.is_up, self.log.read_text)
                yield
            finally:
                process.terminate()


class Ollama(Server):
    advice = "OLLAMA_CONTEXT_LENGTH"

    @asynccontextmanager
    async def serving(self, window):
        self.env |= {"OLLAMA_HOST": self.url, "OLLAMA_NO_CLOUD": "1", "OLLAMA_CONTEXT_LENGTH": str(window)}
        async with self.running(OLLAMA, "serve"):
            create = [OLLAMA, "create", "tiny", "-f", self.machine.write("~/Modelfile", MODELFILE)]
            subprocess.run(create, env=self.env, check=True, capture_output=True)
            yield
            assert "truncating input" not in self.log.read_text()


class LlamaCpp(Server):
    advice = "llama-server with -c"

    def serving(self, window):
        options = f"--alias tiny --host 127.0.0.1 --port {self.port} -c {window} -np 1 -t 1 --jinja"
        return self.running(LLAMA_SERVER, "-m", self.weights, *options.split())


@pytest.mark.parametrize("runner", PRINT)
@pytest.mark.parametrize("kind", [Ollama, LlamaCpp])
async def test_a_small_window_is_refused_and_a_raised_one_is_used(app, machine, wire, kind, runner):
    server, run = kind(machine), ("run", "--model", "local:tiny", "--", *PRINT[runner])
    async with server.serving(4096):
        add = ("gateway", "add", "local", "--url", server.url, "--runs-on", runner, "--model", "tiny")
        assert "does not list" not in machine.twodials(*add).stderr
        refusal = machine.twodials(*run, status=1).stderr
        assert "4,096 tokens" in refusal and server.advice in refusal
        machine.twodials(*add)
        assert machine.settings["gateways"]["local"]["models"] == [{"id": "tiny", "context": 4096}]
    assert "local is not answering" in machine.twodials(*run, status=1).stderr
    async with server.serving(65536), app(ChoiceRequest("local:tiny")) as ui:
        await ui.say("hi")
        await ui.sees("now has a context window of 65,536 tokens", "Hello")
        assert ui.receipts[-1].context_tokens > 4096
    assert not wire.requests


async def test_a_window_that_another_program_loaded_is_not_believed(machine, wire):
    server = Ollama(machine)
    async with server.serving(4096):
        loading = {"model": "tiny", "options": {"num_ctx": 65536}}
        httpx2.post(f"{server.url}/api/generate", json=loading, timeout=60).raise_for_status()
        machine.twodials("gateway", "add", "local", "--url", server.url, "--runs-on", "claude")
        assert machine.settings["gateways"]["local"]["models"] == [{"id": "tiny:latest", "context": 65536}]
        assert "4,096 tokens" in machine.twodials("run", "--model", "local:tiny", "--", "-p", "hi", status=1).stderr
