"""What scripts rely on: output, exit statuses, pipes and completion."""

import json
import subprocess
import sys

import pytest

from tests.support.machine import TWODIALS
from tests.support.screen import until
from tests.support.terminal import Terminal
from twodials.app.chat.workspace import Workspace
from twodials.app.services.context import Context
from twodials.app.version import VERSION
from twodials.catalog.choice import ChoiceRequest
from twodials.catalog.conversation import Receipt


def test_version(machine):
    assert machine.twodials("--version").stdout == f"twodials {VERSION}\n"


def test_name_reads_arguments_and_standard_input(machine):
    done = machine.twodials("name", "opus[1m]", "-", stdin="\ufeffgpt-5.5\r\n\r\n  claude-haiku-4-5\t\n")
    assert done.stdout == "Claude Opus (1M context)\nGPT-5.5\nClaude Haiku 4.5\n"
    assert machine.json("name", "o3") == {"names": [{"id": "o3", "name": "o3"}]}


def test_models_searches_as_the_picker_does(machine):
    found = machine.json("--demo", "models", "sonet", "--harness", "CLAUDE")["models"]
    assert found[0].items() >= {"harness": "claude", "id": "sonnet", "name": "Claude Sonnet 4.6"}.items()
    assert found[0]["levels"] == ["low", "medium", "high", "max"]
    assert machine.twodials("--demo", "models", "zzzz", status=1).stdout == ""


def test_preview_snaps(machine):
    result = machine.json("--demo", "preview", "claude-opus-4-5", "--effort", "Extra High")
    assert (result["harness"], result["name"], result["effort"]) == ("claude", "Claude Opus 4.5", "high")
    assert result["notices"][0] == "Extra high is not available for this model, so the effort is set to High"


def test_preview_of_a_chat_prices_its_tokens_and_changes_nothing(machine, wire):
    context, request = Context.real(machine.project), ChoiceRequest("claude-opus-4-7", "xhigh")
    context.choose_blocking(request)
    workspace = Workspace(context, request)
    workspace.controller.add(Receipt(*["claude-opus-4-7"] * 3, "xhigh", 1, context_tokens=84_000))
    workspace.context.save_now()
    before = machine.json("chats")
    result = machine.json("preview", "claude-sonnet-4-6", "--chat", before["chats"][0]["id"])
    assert result["effort"] == "high"
    assert "This chat is 84k tokens. The switch reads them again uncached: about $0.32" in " ".join(result["notices"])
    assert machine.json("chats") == before


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("nonsense", 2, "invalid choice"),
        ("--demo run --effort hihg", 2, "is not an effort"),
        ("--demo run --model sonet", 2, "Did you mean 'sonnet'?"),
        ("--demo run --model=", 2, "The model is empty"),
        ("--demo run --template none", 2, "There is no template"),
        ("--demo explain gemini", 2, "There are: claude, codex"),
        ("--demo compare x --trials 0", 2, "1 to 100"),
        ("--demo compare x --timeout nan", 2, "above 0"),
        ("preview sonnet --chat none", 2, "There is no chat"),
        ("agents nowhere", 2, "There is no"),
        ("gateway remove none", 2, "There is no gateway"),
        ("defaults undo", 1, "nothing to undo"),
        ("models", 1, "not installed"),
        ("", 1, "The screen needs a terminal"),
    ],
)
def test_a_mistake_gets_a_message_and_no_result(machine, line, status, said):
    done = machine.twodials(*line.split(), status=status)
    assert said in done.stderr and not done.stdout


def test_a_closed_pipe_ends_a_command_quietly(machine):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([TWODIALS, "name", "-"], **pipes) as process:
        process.stdout.close()
        process.stdin.write(b"gpt-5.5\n" * 1000)
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_ctrl_c_at_a_question_ends_a_command_quietly(machine):
    with Terminal([TWODIALS, "--demo", "compare", "x"], env=dict(machine.env), cwd=machine.project) as terminal:
        terminal.press("", "Go ahead?")
        terminal.send("\x03")
        assert terminal.exit_status() == 130 and "Traceback" not in terminal.text


async def test_a_window_that_is_closed_in_mid_turn_keeps_its_draft_and_leaves_no_process(machine, wire):
    with Terminal([TWODIALS], env=dict(machine.env), cwd=machine.project) as terminal:
        terminal.wait("Message")
        terminal.press("SLOW\r", "tick")
        terminal.press("last words", "last words")
        terminal.hang_up()
        await until(lambda: not machine.processes(), machine.processes)
    assert "last words" in (machine.ours / "layout.toml").read_text()


def test_output_that_cannot_hold_a_character_still_gets_the_rest(machine):
    machine.env["PYTHONIOENCODING"] = "ascii"
    assert "Claude Sonnet 4.6" in machine.twodials("--demo", "preview", "sonnet").stdout
    assert json.loads(machine.twodials("name", "模型", "--json").stdout)["names"][0]["id"] == "模型"


def completions(machine, line):
    words = line.split(" ")
    script = f"""
        PATH={sys.prefix}/bin:$PATH; eval "$(twodials completion bash)"
        COMP_LINE='{line}' COMP_POINT={len(line)} COMP_CWORD={len(words) - 1}
        function=$(complete -p twodials); function=${{function##*-F }}
        ${{function%% *}} twodials; printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    return machine.run("bash", "-c", script).stdout.split()


def test_bash_completes_commands_models_and_their_own_levels(machine, wire):
    machine.twodials("models")
    assert completions(machine, "twodials ex") == ["explain"]
    assert completions(machine, "twodials explain co") == ["codex"]
    assert "sonnet" in completions(machine, "twodials run --model son")
    levels = completions(machine, "twodials run --model gpt-5.5 --effort ")
    assert levels == ["default", "low", "medium", "high", "xhigh"]
