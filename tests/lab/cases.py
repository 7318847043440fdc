"""A case is settings and arguments. It is run twice: on the real harness, and through `twodials explain`."""

import json
import shlex
import shutil
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.machine import KEY, OPENAI_KEY, PROGRAMS, SEALED, Machine
from tests.support.mock import Behaviour, Mock, usual
from twodials.catalog.names import bare_id

_CODEX_LOGIN = {"auth_mode": "apikey", "OPENAI_API_KEY": OPENAI_KEY}
PROBE = "PROBE"
NOTHING = (None, None, None)
_REPOSITORY = {"project/.git/HEAD": "ref: refs/heads/main\n"}
_ON_THE_MOCK = ['openai_base_url="{url}/v1"', 'chatgpt_base_url="{url}/v1"', "analytics.enabled=false"]
_ON_THE_MOCK += ["check_for_update_on_startup=false", "features.plugins=false", "features.apps=false"]


@dataclass
class Case:
    """Paths start with home/, project/, etc/ or, for a wrapper script, bin/. A linked worktree is at branch/.

    {root}, {home}, {project}, {url} and {program} are filled in.
    """

    id: str
    harness: str
    env: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    args: list = field(default_factory=list)
    subagent: str | None = None
    cwd: str = "project"
    prompt: str = PROBE
    earlier: list = field(default_factory=list)  # the arguments of runs that come first, to be resumed
    ordinary: bool = True  # False if twodials cannot know the answer, and has only to say so

    @property
    def can_run(self):
        return SEALED or not any(name.startswith("etc/") for name in self.files)


def stored_cases():
    return [Case(**json.loads(line)) for line in Path(__file__).with_name("cases.jsonl").read_text().splitlines()]


def run_case(case, with_chat=False):
    """What was sent, and the explanation. `with_chat` adds its "chat": a verdict on a chat of ours in that set-up."""
    assert case.can_run, "only where /etc is a throw-away"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, Mock() as mock:
        machine = Machine(scratch)
        root = machine.root
        names = {"{home}": machine.home, "{project}": root / "project", "{root}": root, "{url}": mock.url}
        names["{program}"] = PROGRAMS[case.harness]

        def fill(text):
            for name, value in names.items():
                text = text.replace(name, str(value))
            return text

        if f"bin/{case.harness}" not in case.files:
            (machine.bin / case.harness).symlink_to(PROGRAMS[case.harness])
        machine.env |= {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": mock.url, "CODEX_API_KEY": OPENAI_KEY}
        machine.env |= {name: fill(value) for name, value in case.env.items()}
        if case.cwd.startswith("branch"):
            add_worktree(machine, root / "project", root / "branch")
        machine.project = root / case.cwd
        for folder in (machine.project, machine.home / ".codex"):
            folder.mkdir(parents=True, exist_ok=True)
        try:
            for name, text in (_REPOSITORY | case.files).items():
                path = machine.write(Path("/" if name.startswith("etc/") else root, name), fill(text))
                if name.startswith("bin/"):
                    path.chmod(0o755)
            tail = ["-p"] if case.harness == "claude" else [word for each in _ON_THE_MOCK for word in ("-c", each)]
            for earlier in case.earlier:
                machine.run(str(machine.bin / case.harness), *map(fill, [*earlier, *tail]), "--", "Hello")
            mock.requests.clear()
            args = [fill(arg) for arg in (*case.args, *tail, "--", _prompt(case))]
            subagent = [f"--subagent={case.subagent}"] if case.subagent else []
            done = machine.twodials("explain", case.harness, *subagent, "--json", "--", *args, status=None)
            assert done.stdout, f"{case.id}: {done.stderr}"
            explanation = json.loads(done.stdout)
            sent = _sent(case, machine, mock, args)
            return sent, explanation | (
                {"chat": _chat_verdict(case, machine, mock, list(map(fill, tail)))} if with_chat else {}
            )
        finally:
            for name in {name.split("/")[1] for name in case.files if name.startswith("etc/")}:
                shutil.rmtree(Path("/etc", name))


def add_worktree(machine, main, linked):
    main.mkdir(exist_ok=True)
    git = ("git", "-c", "user.name=x", "-c", "user.email=x@example.invalid", "-c", "init.defaultBranch=main")
    for command in (["init"], ["commit", "--allow-empty", "-m", "Start"], ["worktree", "add", str(linked)]):
        machine.run(*git, *command, cwd=main).check_returncode()


def _prompt(case):
    if case.subagent and case.harness == "claude":
        call = {"description": "probe", "prompt": PROBE, "subagent_type": case.subagent, "run_in_background": False}
        return "TOOL Agent " + json.dumps(call)
    if case.subagent:
        call = {"task_name": "t", "message": "hi", "fork_turns": "none", "agent_type": case.subagent}
        return "TOOL collaboration.spawn_agent " + json.dumps(call)
    return case.prompt


def _sent(case, machine, mock, args):
    if case.subagent and case.harness == "codex":
        mock.behave = wait_for_subagent
    machine.run(str(machine.bin / case.harness), *args)
    if case.harness == "claude":
        requests = mock.sent(PROBE) if case.subagent else [seen for seen in mock.requests if seen.mentions(PROBE)]
    else:
        requests = [seen for seen in mock.requests if not case.subagent or "x-openai-subagent" in seen.headers]
        requests = [seen for seen in requests if not case.earlier or seen.mentions(PROBE)]  # not a compaction
    return on_the_wire(requests[0]) if requests else NOTHING


def _chat_verdict(case, machine, mock, options):
    """Holds the composer and the receipt against the wire. The case's arguments play no part."""
    if case.harness == "codex":
        (machine.bin / "codex").rename(machine.bin / "codex-itself")
        script = f'#!/bin/sh\nexec {machine.bin}/codex-itself {shlex.join(options)} "$@"\n'
        machine.write(machine.bin / "codex", script).chmod(0o755)
        machine.write(Path(machine.env.get("CODEX_HOME") or machine.home / ".codex", "auth.json"), _CODEX_LOGIN)
    mock.requests.clear()
    done = machine.run(sys.executable, str(Path(__file__).with_name("chat.py")), case.harness, _prompt(case))
    assert done.stdout, f"{case.id}: {done.stderr}"
    result = json.loads(done.stdout)
    wire = [(bare_id(seen.model), seen.effort and str(seen.effort), seen.fast) for seen in mock.requests]
    if not wire:
        return "nothing sent"
    ran = {(bare_id(model), level, fast) for model, level, fast, known in result["ran"] if known}
    is_answered = "invoke-with-response-stream" not in mock.requests[0].path  # the mock lacks Bedrock's stream format
    # A request that the record leaves out is known only by its model, and the receipt says so.
    level_unknown = {bare_id(model) for model, _, _, known in result["ran"] if not known}
    expected = {request for request in wire if is_answered and (request in ran or request[0] not in level_unknown)}
    if ran != expected or (is_answered and (not ran or level_unknown - {model for model, *_ in wire})):
        return f"WRONG RECEIPT: {result['ran']}, sent {wire}"
    model, level, fast = result["shown"]
    if (bare_id(model), level, fast) == wire[0]:
        return "right"
    return f"WRONG COMPOSER: {result['shown']}, sent {wire[0]}" if result["sure"] else "right receipt, unsure composer"


def on_the_wire(seen):
    return *seen.dials, seen.body.get("speed") or seen.body.get("service_tier")


def wait_for_subagent(seen):
    outputs = [item for item in seen.items if item.get("type") == "function_call_output"]
    if len(outputs) == 1 and "task_name" in str(outputs[0]) and "x-openai-subagent" not in seen.headers:
        return Behaviour("", tool=("collaboration.wait_agent", {"timeout_ms": 10000}))
    return usual(seen)


def told(explanation):
    return explanation["model"]["sent"], explanation["effort"]["sent"], explanation["fast"]["sent"]
