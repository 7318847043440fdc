"""Drives a harness's native TUI after Ctrl+O."""

import re

# Output after twodials has left the alternate screen, up to the input line of Claude Code, Codex, OpenCode or pi.
_INPUT_IS_READY = re.compile(r"\x1b\[\?1049l.*(?:❯|Ask Codex|ctrl\+p|%/)".encode(), re.S)


def open_native_tui(terminal):
    offset = len(terminal.raw)
    terminal.send("\x0f")
    terminal.wait(lambda: _INPUT_IS_READY.search(terminal.raw, offset))


def submit_message(terminal, message, expected):
    """Paste `message`, and press Enter until `expected` holds: a harness that is still starting ignores Enter."""

    def is_done():
        return expected() if callable(expected) else expected in terminal.text

    def press_enter_unless_done():
        if not is_done():
            terminal.send("\r")
            terminal.idle(0.5)
        return is_done()

    terminal.press(f"\x1b[200~{message}\x1b[201~", message[-12:])
    terminal.wait(press_enter_unless_done)


def send_in_native_tui(terminal, message, expected):
    open_native_tui(terminal)
    submit_message(terminal, message, expected)
