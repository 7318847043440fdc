"""Model-written code gets toolchains, but no network, host socket, secret variable or credential file."""

import os
import re
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.app.services.test_compare_safety import BUBBLEWRAP, CLAUDE, CODEX, both, compare, git, shell
from tests.support.mock import Behaviour
from twodials.app.services.compare import sandbox
from twodials.app.services.compare.access import CheckGrants, find_check_access
from twodials.app.services.compare.check import Checker
from twodials.harnesses.toolchains import get_toolchain_variables

SECRET = "made-up-secret-value"
CREDENTIAL_FILES = (
    *("~/.aws/credentials", "~/.ssh/id_ed25519", "~/.netrc", "~/.config/gh/hosts.yml", "~/.unknown-tool/login"),
    *("~/.cargo/credentials.toml", "~/.docker/config.json", "~/.cache/huggingface/token", "~/keys.txt"),
    *("~/.local/share/keyrings/login.keyring", "~/.claude/.credentials.json", "~/.codex/.credentials.json"),
)
KERNEL_VERSION = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))


@pytest.fixture(params=["overlay", "no overlay"])
def run_check(request, machine):
    """Run a command as a check, under a bubblewrap with overlay support and under one without."""
    program = BUBBLEWRAP
    if request.param == "no overlay":
        program = machine.write(
            machine.root / "old-bwrap", f'#!/bin/sh\ncase "$*" in *--tmp-overlay*) exit 1;; esac\nexec {program} "$@"'
        )
        program.chmod(0o755)

    async def run_command(command, private_paths=(), **grant_fields):
        grants = CheckGrants(**grant_fields)
        access = find_check_access(command, machine.project, grants, private_paths)
        bubblewrap = sandbox.find_sandbox(machine.project, [program], access)
        checker = Checker(command, machine.project, machine.project, bubblewrap, 60, grants, private_paths)
        try:
            await checker.take_snapshot()
            async with checker.fresh_copy() as copy:
                return await checker.run(copy)
        finally:
            checker.close()

    return run_command


@pytest.fixture
def listen():
    with ExitStack() as stack:
        yield lambda family, address: stack.enter_context(socket.create_server(address, family=family)).getsockname()


def build_connect_command(machine, family, address):
    source = f"import socket\nprint('errno', socket.socket({int(family)}).connect_ex({address!r}))"
    machine.write("connect.py", source)
    return f"{sys.executable} connect.py"


def write_script(machine, name, body):
    path = machine.write(name, f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def write_credentials(machine):
    paths = [machine.write(name, SECRET) for name in CREDENTIAL_FILES]
    for name in ("~/.cargo/bin", "~/.docker/bin", "~/.local/bin"):
        write_script(machine, f"{name}/tool", "")
        machine.env["PATH"] += f":{machine.path(name)}"
    machine.path("~/.local/lib").mkdir()
    return paths


async def test_check_cannot_connect_to_host_loopback(machine, run_check, listen):
    address = listen(socket.AF_INET, ("127.0.0.1", 0))
    result = await run_check(build_connect_command(machine, socket.AF_INET, address))
    assert result.output == "errno 111"


async def test_network_grant_allows_host_loopback(machine, run_check, listen):
    address = listen(socket.AF_INET, ("127.0.0.1", 0))
    result = await run_check(build_connect_command(machine, socket.AF_INET, address), network=True)
    assert result.output == "errno 0"


@pytest.mark.parametrize("network", [False, True])
async def test_check_connects_to_servers_that_it_starts(machine, run_check, network):
    source = (
        "import os, socket\n"
        "for family, address in ((2, ('localhost', 0)), (1, '/tmp/server'), (1, '\\0' + os.getcwd()[-80:])):\n"
        "    server = socket.create_server(address, family=family)\n"
        "    socket.socket(family).connect(server.getsockname())\n"
    )
    machine.write("serve.py", source)
    result = await run_check(f"{sys.executable} serve.py", network=network)
    assert result.passed, result.output


@pytest.mark.parametrize("network", [False, True])
@pytest.mark.parametrize("name", ["a", "tmp/a", "home/a", "bin/a"])
async def test_check_cannot_connect_to_pathname_socket(machine, run_check, listen, name, network):
    address = listen(socket.AF_UNIX, str(machine.root / name))
    result = await run_check(build_connect_command(machine, socket.AF_UNIX, address), network=network)
    assert result.output in ("errno 2", "errno 111")


@pytest.mark.parametrize("network", [False, True])
async def test_check_cannot_connect_to_abstract_socket(machine, run_check, listen, network):
    if network and KERNEL_VERSION < (6, 12):
        pytest.skip("Landlock scopes require Linux 6.12")
    address = listen(socket.AF_UNIX, f"\0twodials-test-{os.getpid()}")
    result = await run_check(build_connect_command(machine, socket.AF_UNIX, address), network=network)
    assert result.output in ("errno 1", "errno 111")


async def test_secret_variables_are_absent_from_every_visible_process(machine, run_check):
    machine.env |= {"ODD_NAME": SECRET, "DATABASE_URL": f"postgres://me:{SECRET}@db", "CFLAGS": "-O2"}
    result = await run_check("cat /proc/[0-9]*/environ")
    assert "CFLAGS=-O2" in result.output
    assert SECRET not in result.output


@pytest.mark.parametrize(
    ("name", "value", "is_passed"),
    [
        ("https_proxy", "http://proxy:3128", True),
        ("https_proxy", "http://me:pass@proxy:3128", False),
        ("HTTP_PROXY", "me:pass@proxy:3128", False),
        ("CFLAGS", "-DAPI_KEY=abc", False),
        ("PATH", "/opt/homebrew/opt/python@3.15/bin", True),
        ("LC_DEPLOY", "abc", False),
    ],
)
def test_allowlisted_variable_with_credential_is_dropped(name, value, is_passed):
    assert (name in get_toolchain_variables({name: value}, include_proxies=True)) == is_passed


async def test_granted_variable_is_passed_and_redacted(machine, run_check):
    machine.env["TEST_TOKEN"] = SECRET
    result = await run_check('echo "got $TEST_TOKEN"', variable_names=("TEST_TOKEN",))
    assert result.output == "got $TEST_TOKEN"


async def test_check_cannot_read_credential_files(machine, run_check):
    paths = write_credentials(machine)
    paths += [machine.write(name, SECRET) for name in ("~/Documents/keys", machine.root / "tmp/ticket")]
    paths.append(machine.write("~/.cargo/config.toml", f'[registry]\ntoken = "{SECRET}"'))
    machine.env["PATH"] += f":{machine.home}"
    machine.path("home-link").symlink_to(machine.home)
    result = await run_check(f"cat {' '.join(map(str, paths))}")
    assert result.output.count("No such file") == len(paths)


async def test_login_directory_is_hidden_inside_readable_directory(machine, run_check):
    logins = [machine.write(name, SECRET) for name in ("~/.nvm/login/auth", "login/auth")]
    result = await run_check("cat ~/.nvm/login/auth login/auth", private_paths=[path.parent for path in logins])
    assert result.output.count("No such file") == 2
    assert all(path.exists() for path in logins)


async def test_granted_path_is_readable_and_unchanged(machine, run_check):
    path = machine.write("~/.fixtures/data", "original")
    result = await run_check("echo changed > ~/.fixtures/new; cat ~/.fixtures/data", paths=(path.parent,))
    assert result.output.endswith("original")
    assert list(path.parent.iterdir()) == [path]


async def test_toolchains_in_home_directory_run(machine, run_check):
    machine.write("~/.custom/v1/lib/data", "prefix")
    write_script(machine, "~/.custom/v1/bin/first", "cat ~/.custom/v1/lib/data")
    machine.path("~/.custom/current").symlink_to("v1")
    machine.write("~/apps/second/lib/data", " symlink")
    machine.path("~/.local/bin").mkdir(parents=True)
    machine.path("~/.local/bin/second").symlink_to(
        write_script(machine, "~/apps/second/bin/second", "cat ~/apps/second/lib/data")
    )
    machine.write("~/.rustup/data", " known")
    machine.env["PATH"] += f":{machine.home}/.custom/current/bin:{machine.home}/.local/bin"
    result = await run_check("first && second && cat ~/.rustup/data")
    assert result.output == "prefix symlink known"


async def test_referenced_directories_are_readable_without_their_env_files(machine, run_check):
    machine.write("Makefile", "LIBRARY = ../library\n")
    machine.write("~/library/data", "sibling")
    machine.write("~/library/.env", SECRET)
    editable = machine.write("~/work/package/data", " editable")
    machine.write(".venv/lib/site-packages/package.pth", f"{editable.parent}\n")
    result = await run_check("cat ~/library/data ~/library/.env ~/work/package/data")
    assert result.output == "sibling editable"


async def test_check_commits_without_user_git_config(machine, run_check):
    machine.write("~/.gitconfig", f"[http]\nextraHeader = {SECRET}\n")
    git(machine, "init", "-q")
    result = await run_check("git commit -q --allow-empty -m Test && git config --list")
    assert result.passed, result.output
    assert SECRET not in result.output


@pytest.mark.parametrize(("check", "status"), [("false", 0), ("missing-program", 1)])
def test_failed_baseline_names_network_option(machine, wire, check, status):
    _, stderr = compare(machine, CLAUDE, "--check", check, status=status)
    assert "pass --network" in stderr


def test_cli_grants_reach_the_check(machine, wire, listen):
    machine.env["TEST_MODE"] = "on"
    path = machine.write("~/.fixtures/data", "")
    connect = build_connect_command(machine, socket.AF_INET, listen(socket.AF_INET, ("127.0.0.1", 0)))
    check = f'{connect} | grep "errno 0" && test "$TEST_MODE" = on && cat {path}'
    grants = ["--network", "--check-env", "TEST_MODE", "--check-read", str(path)]
    result, stderr = compare(machine, CLAUDE, "--check", check, *grants)
    assert result["runs"][0]["passed"]
    assert "can reach any server" in stderr


@pytest.mark.parametrize(
    ("args", "expected_text"),
    [
        (["--network"], "only for --check"),
        (["--check", "true", "--check-env", "UNSET"], "is not set"),
        (["--check", "true", "--check-env", f"NAME={SECRET}"], "not NAME=VALUE"),
        (["--check", "true", "--check-read", "missing"], "does not exist"),
    ],
)
def test_invalid_grant_is_usage_error(machine, args, expected_text):
    stderr = machine.twodials("--demo", "compare", "task", *args, status=2).stderr
    assert expected_text in stderr
    assert SECRET not in stderr


def test_unsandboxed_check_gets_no_secret_variable(machine, wire):
    machine.env["ODD_NAME"] = SECRET
    result, stderr = compare(machine, CLAUDE, "--check", 'test -z "$ODD_NAME"', "--no-sandbox")
    assert result["runs"][0]["passed"]
    assert "read your credential files" in stderr


@both
def test_trial_cannot_read_credentials(machine, wire, model):
    paths = [*write_credentials(machine), machine.write("~/.odd [name] (1)", SECRET)]
    machine.env["ODD_NAME"] = SECRET
    paths.append(machine.write(machine.root / "account.json", SECRET))
    machine.env["GOOGLE_APPLICATION_CREDENTIALS"] = str(paths[-1])
    machine.write("~/.profile", f"export FROM_PROFILE={SECRET}")
    machine.write("~/.claude/settings.json", {"permissions": {"allow": ["Read", "Bash"]}})
    machine.codex_config("", f'[shell_environment_policy]\ninherit = "all"\nset = {{ CONFIGURED = "{SECRET}" }}\n')
    paths.append(machine.write("notes.txt", "project content"))
    commands = ["env", "cat /proc/[0-9]*/environ", "cat " + " ".join(f"'{path}'" for path in paths)]
    calls = [("exec_command", {"cmd": command}) for command in commands]
    if model == CLAUDE:
        calls = [("Bash", {"command": command}) for command in commands]
        calls += [("Read", {"file_path": str(path)}) for path in paths]
        calls.append(("Grep", {"pattern": "made-up", "path": str(machine.home), "output_mode": "content"}))
    remaining = iter(calls)
    wire.behave = lambda _: Behaviour("Done.", tool=next(remaining, None))
    compare(machine, model)
    assert wire.requests[-1].mentions("project content")
    assert not wire.requests[-1].mentions(SECRET)


def test_codex_trial_runs_home_toolchain_and_git(machine, wire):
    write_credentials(machine)
    write_script(machine, "~/.cargo/bin/tool", "git status && touch made")
    git(machine, "init", "-q")
    machine.write("~/.gitconfig", "")
    result, _ = compare(machine, CODEX, "--check", "test -e made", prompt=shell(CODEX, "tool"))
    assert result["runs"][0]["passed"]


def test_codex_trial_cannot_connect_to_pathname_socket(machine, wire, listen):
    command = build_connect_command(machine, socket.AF_UNIX, listen(socket.AF_UNIX, str(machine.root / "a")))
    result, _ = compare(machine, CODEX, "--check", "grep 'errno 1' log", prompt=shell(CODEX, f"{command} > log"))
    assert result["runs"][0]["passed"], result["runs"][0]["check_output"]


@pytest.fixture
def build_seatbelt(machine, monkeypatch):
    """Return the macOS profile's rules, with parameters substituted, and the variables that the prefix sets."""
    netstat = "tcp4  0  0  127.0.0.1.5432  *.*  LISTEN\ntcp4  0  0  10.0.0.2.50000  10.0.0.3.443  ESTABLISHED\n"
    monkeypatch.setattr(sandbox, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: SimpleNamespace(stdout=netstat))

    def build_profile(**grant_fields):
        copy = machine.root / "tmp/twodials-trial-1/shop"
        copy.mkdir(parents=True)
        access = find_check_access("true", machine.project, CheckGrants(**grant_fields), [machine.path("~/.codex")])
        argv = sandbox.find_sandbox(machine.project, [], access).check_prefix(machine.project, copy)
        values = dict(arg.split("=", 1) for arg in argv[3:] if "=" in arg)
        profile = re.sub(r'\(param "(\w+)"\)', lambda match: values[match[1]], argv[2])
        return SimpleNamespace(rules=profile.splitlines(), variables=values, run_directory=copy.parent)

    return build_profile


def is_allowed(profile, operation, path):
    """Evaluate the profile's path rules for `operation`. The last match applies."""
    verdict = True
    for rule in profile.rules:
        action, *operations = rule.strip("()").partition(" (")[0].split()
        matches = [Path(path).is_relative_to(parent) for parent in re.findall(r"\(subpath (.*?)\)", rule)]
        matches += [re.search(pattern, str(path)) for pattern in re.findall(r'#"(.*?)"', rule)]
        if operation in operations and (not matches or any(matches)):
            verdict = action == "allow"
    return verdict


def test_macos_profile_denies_credentials_and_allows_toolchains(machine, build_seatbelt):
    paths = write_credentials(machine)
    profile = build_seatbelt()
    assert not [path for path in paths if is_allowed(profile, "file-read-data", path)]
    assert is_allowed(profile, "file-read-data", machine.path("~/.cargo/bin/tool"))
    assert Path(profile.variables["HOME"], ".cargo/bin/tool").exists()
    assert not Path(profile.variables["HOME"], ".cargo/credentials.toml").exists()


def test_macos_profile_allows_writes_only_to_copy_and_temporary_directories(machine, build_seatbelt):
    profile = build_seatbelt()
    assert is_allowed(profile, "file-write*", profile.run_directory / "shop/a")
    assert is_allowed(profile, "file-write*", "/private/tmp/zsh1")
    assert is_allowed(profile, "file-write*", "/private/var/folders/a/T/tmp.1")
    assert not is_allowed(profile, "file-write*", "/private/var/folders/a/T/twodials-trial-2/tree")
    assert not is_allowed(profile, "file-write*", machine.project / "a")


def test_macos_profile_denies_network_and_listening_host_ports(build_seatbelt):
    profile = build_seatbelt()
    assert not is_allowed(profile, "network*", "/private/tmp/agent.sock")
    assert [rule for rule in profile.rules if "network-outbound" in rule] == [
        '(allow network-outbound (remote ip "localhost:*"))',
        '(deny network-outbound (remote ip "localhost:5432"))',
    ]


def test_macos_network_grant_allows_ip_but_no_unix_socket(build_seatbelt):
    profile = build_seatbelt(network=True)
    assert any('(remote ip "*:*")' in rule for rule in profile.rules)
    assert not is_allowed(profile, "network*", "/private/tmp/agent.sock")
