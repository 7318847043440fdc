"""An unexpected error reaches the user as one line, and the log has its place but none of its text."""

import pytest

from tests.support.wrapper import wrap
from twodials.app.cli import main
from twodials.app.services import session
from twodials.app.services.context import Context
from twodials.app.storage import log
from twodials.catalog.choice import Choice, ChoiceRequest
from twodials.harnesses.demo.conversation import DemoConversation

pytestmark = pytest.mark.logs_errors
MODELS = {"claude": "claude-sonnet-4-6", "codex": "gpt-5.5"}


def fail(*_, **__):
    raise ValueError("-".join(["sk", "secret"]))


def assert_logged(machine):
    text = machine.log.read_text()
    assert "ValueError" in text and "in fail" in text and "sk-secret" not in text
    assert machine.log.stat().st_mode & 0o077 == 0


def test_a_faulty_save_is_reported_and_does_not_cost_the_next(machine):
    context = Context.real(machine.project)
    context.saver.save(context.settings._file, fail)
    context.settings.remember(Choice("claude", "sonnet"))
    (failure,) = context.saver.flush()
    assert "settings.json was not saved (ValueError)" in failure and "twodials.log" in failure
    assert machine.settings["defaults"]["claude"] == {"model": "sonnet"}
    assert_logged(machine)


def test_a_command_ends_with_one_line(machine, monkeypatch, capsys):
    monkeypatch.setattr(Context, "real", fail)
    assert main.main(["models"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line == f"twodials: Unexpected error (ValueError). The details are in {machine.log}"
    assert_logged(machine)


@pytest.mark.parametrize("method", ["apply_choice", "send"])
async def test_a_fault_in_sending_keeps_the_message(demo, machine, monkeypatch, method):
    async with demo() as ui:
        with monkeypatch.context() as patch:
            patch.setattr(DemoConversation, method, fail)
            await ui.press(["hello"], "enter")
            await ui.sees("Unexpected error (ValueError)", "Enter tries again")
        await ui.say("")
    assert_logged(machine)


async def test_a_fault_in_a_worker_leaves_the_screen_open(demo, machine, monkeypatch):
    async with demo() as ui:
        monkeypatch.setattr(ui.workspace.context.lists.harness("claude"), "list_models", fail)
        await ui.run("Refresh the model lists")
        await ui.sees("Unexpected error (ValueError)")
        await ui.say("still here")
    assert_logged(machine)


@pytest.mark.parametrize("harness", MODELS)
async def test_an_unreadable_end_of_a_turn_does_not_hang_it(app, machine, wire, monkeypatch, harness):
    monkeypatch.setattr(session, "SILENCE_SECONDS", 0.5)
    is_end = """b'"type":"result"' in line or b'"turn/completed"' in line"""
    wrap(machine, harness, printed=f"line[:-9] + b'\\n' if {is_end} else line")
    async with app(ChoiceRequest(MODELS[harness]), size=(200, 30)) as ui:
        await ui.press(["walrus"], "enter")
        await ui.sees("sent a message that twodials could not read", "so it was stopped", "Enter tries again")
    assert "JSONDecodeError" in machine.log.read_text() and "Hello" not in machine.log.read_text()


def test_an_unreadable_message_while_listing_is_reported_once(machine, wire):
    wrap(machine, "claude", printed="b'{broken\\n' + line")
    done = machine.twodials("models", "--harness", "claude")
    assert done.stderr.count("Claude Code sent a message that twodials could not read") == 1 and "sonnet" in done.stdout
    assert "JSONDecodeError" in machine.log.read_text()


def test_the_log_is_bounded(machine, monkeypatch):
    monkeypatch.setattr(log, "MAX_BYTES", 1000)
    for _ in range(100):
        log.report_error(ValueError())
    sizes = [path.stat().st_size for path in machine.ours.glob("twodials.log*")]
    assert len(sizes) == 2 and max(sizes) <= 1000


@pytest.mark.parametrize("obstacle", ["file", "loop"])
def test_a_comparison_that_cannot_be_saved_spends_nothing(machine, wire, obstacle):
    machine.ours.mkdir()
    folder = machine.ours / "comparisons"
    folder.touch() if obstacle == "file" else folder.symlink_to(folder)
    assert "comparisons" in machine.twodials("compare", "Go", "--model", "sonnet", "--yes", status=1).stderr
    assert not wire.requests
