"""The environment and behavior of the processes that Claude Code starts in a gateway session."""

import json
import shlex
import sys

import pytest

from tests.harnesses.test_gateway_credentials import (
    CLAUDE_LOGIN,
    GATEWAY_KEY,
    PROMPT,
    USER_SETTINGS,
    add_gateway,
    assert_isolated,
    dump_requests,
    run_on_gateway,
)
from tests.harnesses.test_gateway_credentials import gateway as gateway
from tests.harnesses.test_gateway_credentials import vendor as vendor
from tests.support import mcp_server
from tests.support.machine import TWODIALS
from tests.support.terminal import Terminal
from twodials.catalog.choice import ChoiceRequest

pytestmark = pytest.mark.real

MCP_SERVER_COMMAND = shlex.join([sys.executable, mcp_server.__file__])


@pytest.fixture(autouse=True)
def install_gateway(machine, vendor, gateway):
    add_gateway(machine, gateway.url, "claude")


def build_hook_settings(event, **hook):
    return {"hooks": {event: [{"hooks": [{"type": "command", **hook}]}]}}


def build_nested_command(prompt):
    """Returns a command that records its environment, then runs `claude` without the project's hooks and servers."""
    return f"env > {prompt}.env; claude -p {prompt} --setting-sources=user --strict-mcp-config < /dev/null"


def build_bash_prompt(command, **arguments):
    tool_input = json.dumps({"command": command, **arguments})
    return f"TOOL Bash {tool_input}"


def install_mcp_server(test_env, startup_command, **variables):
    server = {"command": "sh", "args": ["-c", f"{startup_command}; exec {MCP_SERVER_COMMAND}"], "env": variables}
    test_env.write(".mcp.json", {"mcpServers": {"shop": server}})
    test_env.write(".claude/settings.local.json", {"enableAllProjectMcpServers": True})


def assert_nested_claude_used_vendor(test_env, vendor, prompt):
    assert vendor.sent(prompt)[0].headers["authorization"] == f"Bearer {CLAUDE_LOGIN}"
    assert vendor.sent(prompt)[0].model.startswith("claude-")
    assert GATEWAY_KEY not in test_env.path(f"{prompt}.env").read_text()


def test_run_isolates_hook_and_mcp_server(machine, vendor, gateway):
    hook_command = build_nested_command("hook")
    machine.write(".claude/settings.json", build_hook_settings("UserPromptSubmit", command=hook_command))
    install_mcp_server(machine, build_nested_command("server") + " > /dev/null")
    run_on_gateway(machine, "-p", f"{PROMPT}\nTOOL mcp__shop__poke {{}}", "--allowedTools", "mcp__shop__poke")
    assert gateway.requests[-1].mentions("It was poked.")
    assert_nested_claude_used_vendor(machine, vendor, "hook")
    assert_nested_claude_used_vendor(machine, vendor, "server")
    assert_isolated(gateway, vendor)


async def test_chat_isolates_hook_after_model_switch(app, machine, vendor, gateway):
    hook_command = build_nested_command("hook")
    machine.write(".claude/settings.json", build_hook_settings("UserPromptSubmit", command=hook_command))
    async with app(ChoiceRequest("gw:kite")) as ui:
        await ui.say(PROMPT)
        await ui.pick("gw:wren")
        await ui.say("second")
    assert len(vendor.sent("hook")) == 2
    assert_nested_claude_used_vendor(machine, vendor, "hook")
    assert_isolated(gateway, vendor)


def test_native_tui_isolates_hook_and_status_line(machine, vendor, gateway):
    settings = build_hook_settings("UserPromptSubmit", command=build_nested_command("hook"))
    settings["statusLine"] = {"type": "command", "command": 'echo "status:${GW_KEY-unset}:${ANTHROPIC_BASE_URL-unset}"'}
    machine.write(".claude/settings.json", settings)
    with Terminal([TWODIALS, "--model", "gw:kite"], env=dict(machine.env), cwd=machine.project) as terminal:
        terminal.wait("Message")
        terminal.press("\x0f", "status:unset:unset")
        terminal.press(f"\x1b[200~{PROMPT}\x1b[201~", PROMPT)
        terminal.press("\r", "Hello from kite")
    assert_nested_claude_used_vendor(machine, vendor, "hook")
    assert_isolated(gateway, vendor)


def test_shell_command_is_isolated_when_hooks_are_disabled(machine, vendor, gateway):
    machine.write(USER_SETTINGS, {"disableAllHooks": True})
    tool_prompt = build_bash_prompt(build_nested_command("shell"))
    run_on_gateway(machine, "-p", f"{PROMPT}\n{tool_prompt}", "--allowedTools", "Bash")
    assert_nested_claude_used_vendor(machine, vendor, "shell")
    assert_isolated(gateway, vendor)


def test_trial_runs_shell_command(machine, gateway):
    machine.write("readme.txt", "file content")
    machine.twodials("compare", build_bash_prompt("cat readme.txt"), "--model", "gw:kite", "--trials", "1", "--yes")
    assert gateway.requests[-1].mentions("file content")


def test_exec_form_hook_does_not_send_login_to_gateway(machine, gateway):
    settings = build_hook_settings("UserPromptSubmit", command="sh", args=["-c", build_nested_command("hook")])
    machine.write(".claude/settings.json", settings)
    run_on_gateway(machine, "-p", PROMPT)
    assert gateway.sent("hook")  # Claude Code applies no shell prefix to an exec-form hook
    assert CLAUDE_LOGIN not in dump_requests(gateway)


def test_hook_retains_stdin_and_exit_status(machine, gateway):
    hook_command = "grep -o 'hook_event_name' >&2; exit 2"
    machine.write(USER_SETTINGS, build_hook_settings("PreToolUse", command=hook_command))
    run_on_gateway(machine, "-p", build_bash_prompt("touch created"), "--allowedTools", "Bash")
    assert gateway.requests[-1].mentions("]: hook_event_name")
    assert not machine.path("created").exists()


async def test_bash_retains_directory_quoting_exit_status_and_background_commands(app, machine, gateway):
    machine.write(USER_SETTINGS, {"permissions": {"allow": ["Bash"]}})
    machine.write("sub directory/readme.txt", "file content")
    async with app(ChoiceRequest("gw:kite")) as ui:
        await ui.say(build_bash_prompt("cd 'sub directory'"))
        await ui.say(build_bash_prompt("cat readme.txt"))
        assert gateway.requests[-1].mentions("file content")
        await ui.say(build_bash_prompt("""items=("it's" '$HOME' '"b"')\nprintf '<%s>' "${items[@]}"; exit 7"""))
        assert gateway.requests[-1].mentions("""Exit code 7\n<it's><$HOME><"b">""")
        await ui.say(build_bash_prompt("exit 9", run_in_background=True))
        await ui.until(lambda: gateway.requests[-1].mentions("exit code 9"))


@pytest.mark.parametrize("uses_gateway", [False, True])
def test_mcp_server_retains_configured_endpoint(machine, vendor, gateway, uses_gateway):
    url = gateway.url if uses_gateway else vendor.url
    key = "${GW_KEY}" if uses_gateway else "server-key"
    install_mcp_server(machine, "env > server.env", ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY=key)
    run_on_gateway(machine, "-p", PROMPT)
    assert f"ANTHROPIC_BASE_URL={url}\n" in machine.path("server.env").read_text()


def install_user_prefix(test_env):
    """Returns the path of a prefix that logs its first argument and the key, then runs its last argument."""
    source = '#!/bin/sh\necho "${GW_KEY-unset} $1" >> ~/prefix.log\nshift $(($# - 1))\nexec bash -c "$1"\n'
    script_path = test_env.write("~/user prefix", source)
    script_path.chmod(0o755)
    return script_path


def test_user_prefix_from_environment_receives_arguments(machine):
    machine.env["CLAUDE_CODE_SHELL_PREFIX"] = f"{install_user_prefix(machine)} --label"
    run_on_gateway(machine, "-p", build_bash_prompt("touch created"), "--allowedTools", "Bash")
    assert machine.path("~/prefix.log").read_text() == "unset --label\n"
    assert machine.path("created").exists()


@pytest.mark.parametrize(
    ("args", "is_prefix_expected"),
    [((), True), (("--setting-sources=project",), True), (("--setting-sources=user,local",), False)],
)
def test_project_prefix_follows_setting_sources(machine, args, is_prefix_expected):
    machine.write(".claude/settings.json", {"env": {"CLAUDE_CODE_SHELL_PREFIX": str(install_user_prefix(machine))}})
    run_on_gateway(machine, *args, "-p", build_bash_prompt("touch created"), "--allowedTools", "Bash")
    assert machine.path("~/prefix.log").exists() == is_prefix_expected
    assert machine.path("created").exists()
