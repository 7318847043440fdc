"""Unsent text survives a closed terminal, and no chat's text keeps another's from being saved."""

import signal
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.app.tui.test_real_terminal import start
from twodials.app.storage import drafts, layout
from twodials.app.storage.drafts import MAX_DRAFT_BYTES
from twodials.app.storage.home import Home
from twodials.app.storage.layout import Chat, Layout
from twodials.app.storage.saver import Saver

LONG_TEXT = "x" * 40_000


def install_editor(machine, text_expression, last_statement=""):
    source = f"import pathlib, signal, sys\npathlib.Path(sys.argv[1]).write_text({text_expression})\n{last_statement}\n"
    machine.env["VISUAL"] = f"{sys.executable} {machine.write(machine.root / 'editor.py', source)}"


def read_chats(home):
    return {chat.id: chat for chat in Layout(home, Saver()).chats()}


@pytest.mark.parametrize("ending", ["hangup", "kill"])
def test_text_saved_in_editor_returns_to_draft_after_abrupt_exit(machine, wire, ending):
    install_editor(machine, "'an hour of writing'", "print('saved', flush=True); signal.pause()")
    with start(machine, "--model", "sonnet") as terminal:
        terminal.wait("Message")
        terminal.press("a first thought\x1be", "saved")
        if ending == "hangup":
            terminal.hang_up()
        else:
            terminal.process.send_signal(signal.SIGKILL)
        terminal.process.wait()
    with start(machine) as terminal:
        terminal.wait("│ an hour of writing")
        assert "a first thought" not in terminal.text
        terminal.send("\x11")
        assert terminal.exit_status() == 0
    assert not list((machine.ours / "editor").iterdir())


@pytest.mark.parametrize(
    ("text_expression", "last_statement"),
    [("'an hour of writing'", "sys.exit(1)"), (f"'an hour of writing' + 'x' * {MAX_DRAFT_BYTES}", "")],
    ids=["editor fails", "text too long"],
)
def test_rejected_editor_text_is_kept_in_named_file(machine, wire, text_expression, last_statement):
    install_editor(machine, text_expression, last_statement)
    with start(machine, "--model", "sonnet") as terminal:
        terminal.wait("Message")
        terminal.press("a first thought\x1be", "as it was")
        terminal.wait("│ a first thought")
    (path,) = (machine.ours / "editor").iterdir()
    assert path.suffix == ".txt"
    assert path.read_text().startswith("an hour of writing")


async def test_paste_past_draft_limit_is_refused(demo):
    async with demo() as ui:
        await ui.press(["keep this"])
        await ui.paste("x" * MAX_DRAFT_BYTES)
        await ui.sees("Nothing was pasted: a draft holds at most 10 MB")
        assert ui.draft == "keep this"


def test_failed_save_of_one_chat_does_not_block_another(machine, monkeypatch):
    monkeypatch.setattr(drafts, "MAX_BYTES", len(LONG_TEXT))
    home = Home.inside(machine.ours)
    saver = Saver()
    store = Layout(home, saver)
    store.save(Chat("/project", "long", draft=LONG_TEXT))
    store.save(Chat("/project", "short", draft="second draft"))
    (failure,) = saver.flush()
    assert "long.json" in failure
    assert read_chats(home)["short"].draft == "second draft"


@pytest.mark.parametrize("is_layout_long", [False, True])
@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.sampled_from(["type", "queue", "send"]), st.sampled_from(["", "short", LONG_TEXT]), st.booleans()),
        max_size=6,
    )
)
def test_last_saved_unsent_text_is_read_back(tmp_path_factory, monkeypatch, is_layout_long, steps):
    monkeypatch.setattr(layout, "_QUICK_BYTES", 0 if is_layout_long else 2**15)
    home = Home.inside(tmp_path_factory.mktemp("home"))
    saver = Saver()
    store = Layout(home, saver)
    chat = Chat("/project")
    store.save_as_used(chat)
    for action, text, should_flush in steps:
        if action == "type":
            chat.draft = text
            chat.used_at += 1
            store.save_draft(chat)
        else:
            chat.waiting = [text] if action == "queue" else []
            store.save(chat)
        if should_flush:
            saver.flush()
    assert not saver.flush()
    stored = read_chats(home)[chat.id]
    assert stored.draft == chat.draft
    assert stored.waiting == chat.waiting
    assert store.path.stat().st_size < len(LONG_TEXT)
