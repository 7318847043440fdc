"""Input methods, keyboard layouts and the kitty keyboard protocol's flags, in the running app."""

import os
import re
import signal

import pytest

from tests.app.tui.test_real_terminal import start
from tests.app.tui.test_startup import Held
from twodials.app.tui.handover import parse_keys

TEXT = "修复\u3000👩\u200d💻 می\u200cروم é"
RUSSIAN_CTRL_L = "\x1b[1076::108;5u"
RUSSIAN_CTRL_Q = "\x1b[1081::113;5u"
ENTER, PUSH, POP, LEAVE = b"?1049h", b">5u", b"<u", b"?1049l"


def get_mode_changes(terminal):
    """Returns each switch of the alternate screen and of the keyboard flags, in order."""
    return re.findall(rb"\x1b\[(\?1049[hl]|[<>=][\d;]*u)", bytes(terminal.raw))


def wait_for_textual(terminal):
    terminal.wait("Message")
    terminal.press("\x1b[116;5u", "next message only")
    terminal.press("\x1b[27u", lambda: "next message only" not in terminal.text)


async def send_input(ui, user_input):
    for event in parse_keys(user_input):
        ui.app.post_message(event)
    await ui.press()


async def test_composer_keeps_joiners_and_unicode_spaces(demo):
    async with demo() as ui:
        await send_input(ui, TEXT)
        assert ui.draft == TEXT


async def test_dialog_input_keeps_joiners_and_unicode_spaces(demo):
    async with demo() as ui:
        await ui.press("f2")
        await ui.sees("Rename this chat")
        await send_input(ui, f"\x15{TEXT}")
        assert ui.app.focused.value == TEXT


async def test_dialog_input_has_alt_word_keys(demo):
    async with demo() as ui:
        await ui.press("f2")
        await ui.sees("Rename this chat")
        await send_input(ui, "\x15one two three\x1b\x7f\x1bbX")
        assert ui.app.focused.value == "one Xtwo "


async def test_picker_search_takes_ime_commit_and_alt_backspace(demo):
    async with demo() as ui:
        await send_input(ui, f"{RUSSIAN_CTRL_L}\x1b[0;1;35831:20462:22797:38169:35823u\u3000word\x1b[127;3u!")
        await ui.sees("请修复错误 !")


def test_invalid_utf8_is_replaced(machine):
    with start(machine, "--demo") as terminal:
        wait_for_textual(terminal)
        os.write(terminal.fd, b"a\xff\xc3b caf\xc3")
        terminal.wait("a\ufffd\ufffdb caf")
        os.write(terminal.fd, b"\xa9")
        terminal.wait("café")


def test_shift_enter_during_launch_inserts_newline(machine):
    with Held(machine, "--demo") as terminal:
        assert get_mode_changes(terminal) == [ENTER, PUSH]
        terminal.send("one\x1b[13;2utwo")
        terminal.release()
        terminal.wait("│ two")
        assert "│ one" in terminal.text


@pytest.mark.parametrize("sequence", ["\x1b[108;5u", "\x1b[108::112;133u", RUSSIAN_CTRL_L])
def test_kitty_ctrl_l_is_previewed_during_launch(machine, sequence):
    with Held(machine, "--demo") as terminal:
        terminal.press(f"draft{sequence}sonnet high", "│ sonnet high▏")
        terminal.release()
        terminal.press("\r!", "│ draft!")
        terminal.wait("Reasoning effort: High")


def test_escape_sequence_split_across_takeover_is_decoded(machine):
    with Held(machine, "--demo") as terminal:
        terminal.press("one\x1b[13", "│ one")
        terminal.release()
        terminal.wait(terminal.gate.with_suffix(".taking-over").exists)
        terminal.press(";2utwo", "│ two")


def test_keyboard_flags_are_popped_on_exit(machine):
    with start(machine, "--demo") as terminal:
        wait_for_textual(terminal)
        terminal.send(RUSSIAN_CTRL_Q)
        assert terminal.exit_status() == 0
        assert get_mode_changes(terminal) == [ENTER, PUSH, POP, LEAVE]


@pytest.mark.logs_errors
def test_keyboard_flags_are_popped_when_textual_fails_to_load(machine):
    with Held(machine, "--demo") as terminal:
        terminal.release("a broken install")
        terminal.exit_status()
        assert get_mode_changes(terminal) == [ENTER, PUSH, POP, LEAVE]


def test_keyboard_flags_are_popped_while_another_program_has_the_terminal(machine):
    machine.env["EDITOR"] = "true"
    with start(machine, "--demo") as terminal:
        wait_for_textual(terminal)
        terminal.press("\x1b[101;3u", lambda: get_mode_changes(terminal).count(PUSH) == 2)
        assert get_mode_changes(terminal) == [ENTER, PUSH, POP, LEAVE, ENTER, PUSH]


def test_keyboard_flags_are_popped_on_suspend(machine):
    with start(machine, "--demo") as terminal:
        wait_for_textual(terminal)
        terminal.press("\x1b[122;5u", lambda: LEAVE in get_mode_changes(terminal))
        assert get_mode_changes(terminal)[:4] == [ENTER, PUSH, POP, LEAVE]


def test_sigcont_does_not_push_keyboard_flags_twice(machine):
    with start(machine, "--demo") as terminal:
        wait_for_textual(terminal)
        terminal.process.send_signal(signal.SIGCONT)
        terminal.wait(lambda: terminal.raw.count(b"\x1b[?2048$p") == 2)
        assert get_mode_changes(terminal).count(PUSH) == 1


def test_textual_variable_disables_keyboard_flags(machine):
    machine.env["TEXTUAL_DISABLE_KITTY_KEY"] = "1"
    with start(machine, "--demo") as terminal:
        wait_for_textual(terminal)
        assert get_mode_changes(terminal) == [ENTER]
