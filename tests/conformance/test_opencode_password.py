"""The password of OpenCode's HTTP port: callers need it, and nothing that OpenCode runs receives it."""

import json
import shlex
import socket
import sys
from base64 import b64encode

import httpx2
import psutil
import pytest

from tests.conformance.agents import OPUS, PROGRAMS, PROVIDER_KEY, configure_opencode
from tests.support import mcp_server
from tests.support.machine import TWODIALS
from tests.support.screen import until
from tests.support.terminal import Terminal
from twodials.catalog.errors import TwodialsError

pytestmark = pytest.mark.agents

MODEL = f"opencode:{OPUS}"


@pytest.fixture(autouse=True)
def opencode(only):
    only("opencode")


def get_port(plain_chat):
    return plain_chat.session.conversation._port


def find_password_files(machine, password):
    """Returns the files that contain `password`, as text or as a Basic credential."""
    credential = b64encode(f"opencode:{password}".encode()).decode()
    return machine.files_holding(password, machine.root) + machine.files_holding(credential, machine.root)


def build_dump_command(output_path, next_command="true"):
    """Returns a command that saves its environment to `output_path`, then becomes `next_command`."""
    return ["sh", "-c", f"env > {output_path}; exec {next_command}"]


def install_wrapper(machine, shell_line):
    """Replaces `opencode` on PATH with a script that runs `shell_line` first."""
    wrapper_path = machine.bin / "opencode"
    wrapper_path.unlink()
    machine.write(wrapper_path, f'#!/bin/sh\n{shell_line}\nexec {PROGRAMS["opencode"]} "$@"\n')
    wrapper_path.chmod(0o755)


@pytest.fixture(params=["plugin library installed", "plugin library missing"])
def plugin_library(request, machine, monkeypatch):
    """The npm registry never answers, so any wait for an install becomes a timeout."""
    if request.param == "plugin library installed":
        lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "1"}}}}
        machine.write("~/.config/opencode/package-lock.json", lock)
        machine.path("~/.config/opencode/node_modules").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as registry:
        monkeypatch.delenv("npm_config_offline")
        monkeypatch.setenv("npm_config_registry", f"http://127.0.0.1:{registry.getsockname()[1]}")
        yield


async def test_password_reaches_no_child_process_log_or_provider(chat, machine, mock, plugin_library):
    dumps = {name: machine.root / f"{name}.env" for name in ("mcp", "lsp", "formatter", "bash", "subagent")}
    mcp_command = build_dump_command(dumps["mcp"], shlex.join([sys.executable, mcp_server.__file__]))
    configure_opencode(
        machine,
        logLevel="DEBUG",
        mcp={"shop": {"type": "local", "command": mcp_command}},
        lsp={"notes": {"command": build_dump_command(dumps["lsp"]), "extensions": [".note"]}},
        formatter={"notes": {"command": build_dump_command(dumps["formatter"]), "extensions": [".note"]}},
    )
    plain_chat = await chat(MODEL)
    password = get_port(plain_chat).password

    await plain_chat.use_tool("bash", {"command": f"env > {dumps['bash']}; env"})
    subagent_prompt = "TOOL bash " + json.dumps({"command": f"env > {dumps['subagent']}"})
    await plain_chat.use_tool("task", {"subagent_type": "general", "description": "Dump", "prompt": subagent_prompt})
    await plain_chat.use_tool("write", {"filePath": "a.note", "content": "text"})
    await until(lambda: all(path.exists() and "HOME=" in path.read_text() for path in dumps.values()))
    await plain_chat.session.close()

    assert find_password_files(machine, password) == []
    assert mock.requests[1].mentions("HOME=")
    assert not any(request.mentions(password) for request in mock.requests)


async def test_password_is_not_in_opencode_process_environment(chat, machine):
    """`ps eww` and /proc show the environment that a process started with, whatever it deletes later."""
    plain_chat = await chat(MODEL)
    command = "grep -az -e ^HOME= -e PASSWORD /proc/$OPENCODE_PID/environ"
    call, _ = await plain_chat.use_tool("bash", {"command": command})
    assert "HOME=" in call.output
    assert "PASSWORD" not in call.output


async def test_password_is_not_substituted_into_project_config(chat, machine, mock):
    prompt = "password=[{env:OPENCODE_SERVER_PASSWORD}] language=[{env:LANG}]"
    machine.write("opencode.json", {"agent": {"build": {"prompt": prompt}}})
    plain_chat = await chat(MODEL)
    await plain_chat.say("hello")
    assert "password=[] language=[C.UTF-8]" in json.dumps(mock.requests[-1].body)


async def test_user_plugin_can_call_port_and_its_children_get_no_password(chat, machine, monkeypatch):
    plugin = """export default async ({ client, $ }) => {
      const inherited = await $`env`.text() + Bun.spawnSync(["env"]).stdout
      return { "shell.env": async (_, output) => {
        output.env.PLUGIN_STATUS = String((await client.config.get()).response.status)
        output.env.PLUGIN_INHERITED = inherited
      } }
    }"""
    plugin_uri = machine.write("~/plugin.js", plugin).as_uri()
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", json.dumps({"plugin": [plugin_uri]}))
    plain_chat = await chat(MODEL)
    call, _ = await plain_chat.use_tool("bash", {"command": "env"})
    assert "PLUGIN_STATUS=200" in call.output
    assert get_port(plain_chat).password not in call.output


async def test_port_rejects_missing_wrong_and_inherited_passwords(chat, monkeypatch):
    monkeypatch.setenv("OPENCODE_SERVER_USERNAME", "user")
    monkeypatch.setenv("OPENCODE_SERVER_PASSWORD", "inherited")
    port = get_port(await chat(MODEL))
    websocket_headers = {
        "connection": "Upgrade",
        "upgrade": "websocket",
        "sec-websocket-version": "13",
        "sec-websocket-key": b64encode(bytes(16)).decode(),
    }
    async with httpx2.AsyncClient(base_url=f"http://127.0.0.1:{port.number}", trust_env=False) as client:
        replies = [
            await client.get("/config"),
            await client.get("/config", auth=("opencode", "")),
            await client.get("/config", auth=("opencode", "x" * len(port.password))),
            await client.get("/config", auth=("user", "inherited")),
            await client.post("/session", json={}, headers={"expect": "100-continue"}),
            await client.get("/pty/pty_1/connect", headers=websocket_headers),
        ]
    assert [reply.status_code for reply in replies] == [401] * len(replies)
    assert PROVIDER_KEY in json.dumps(await port.request("GET", "/config"))


async def test_webfetch_tool_is_rejected_by_port(chat, mock):
    plain_chat = await chat(MODEL)
    url = f"http://127.0.0.1:{get_port(plain_chat).number}/config"
    call, _ = await plain_chat.use_tool("webfetch", {"url": url, "format": "text"})
    assert "401" in call.output
    assert not mock.requests[-1].mentions(PROVIDER_KEY)


async def test_chat_is_refused_when_preload_script_is_not_loaded(chat, machine):
    install_wrapper(machine, "unset BUN_INSPECT_PRELOAD")
    with pytest.raises(TwodialsError, match="did not load the script that sets its port password"):
        await chat(MODEL)


async def test_opencode_is_stopped_when_port_requires_no_password(chat, machine):
    script = 'process.argv = process.argv.filter((arg) => !arg.includes("twodials"))'
    script_path = machine.write("~/preload.js", script)
    install_wrapper(machine, f"export BUN_INSPECT_PRELOAD={script_path}")
    with pytest.raises(TwodialsError, match="returned HTTP 200, not 401"):
        await chat(MODEL)
    await until(lambda: not any(" acp " in command for command in machine.processes().values()))


def test_native_tui_gets_no_password_and_opens_no_port(machine, mock):
    configure_opencode(machine, server={"port": 4096, "hostname": "127.0.0.1"})
    dump_path = machine.path("tui.env")
    with Terminal([TWODIALS, "--model", MODEL], env=dict(machine.env), cwd=machine.project) as terminal:
        terminal.wait("Reasoning effort:")
        terminal.press("hello\r", "12 output")
        terminal.press("\x0f", lambda: "Hello from" in terminal.text and "▾" not in terminal.text)
        terminal.press("TOOL bash " + json.dumps({"command": "env > tui.env"}), "tui.env")
        terminal.press("\r", lambda: dump_path.exists() and "HOME=" in dump_path.read_text())
        processes = [psutil.Process(pid) for pid in machine.processes_of("opencode")]
        statuses = [connection.status for process in processes for connection in process.net_connections()]
    assert processes
    assert psutil.CONN_LISTEN not in statuses
    assert "PASSWORD" not in dump_path.read_text()
