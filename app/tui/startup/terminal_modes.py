"""Sets the terminal's input modes and signal handlers during start-up, and restores them afterwards."""

import signal
import sys
import termios
from collections.abc import Generator
from contextlib import contextmanager, suppress
from typing import Any


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty() and sys.stderr.isatty()


class TerminalModes:
    def __init__(self) -> None:
        self.exit_requested = False
        self._original: list[Any] | None = None

    def disable_echo(self, ctrl_c_too: bool = False) -> None:
        """Otherwise the system would echo and edit the keys typed while we load, and turn Enter into a line break."""
        with suppress(termios.error):
            self._original = self._original or termios.tcgetattr(0)
            modes = termios.tcgetattr(0)
            modes[0] &= ~(termios.ICRNL | termios.IXON)
            modes[3] &= ~(termios.ECHO | termios.ICANON | termios.IEXTEN | (termios.ISIG if ctrl_c_too else 0))
            termios.tcsetattr(0, termios.TCSANOW, modes)

    def defer_signals(self) -> None:
        """Leaves SIGTERM and Ctrl+C for the app to handle, so that it can restore the screen before it exits."""
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "exit_requested", True))
        self.disable_echo(ctrl_c_too=True)

    def restore(self) -> None:
        if self._original:
            with suppress(termios.error):
                termios.tcsetattr(0, termios.TCSANOW, self._original)

    @contextmanager
    def released(self) -> Generator[None]:
        """Lets a child process have Ctrl+C and Ctrl+Z. A no-op handler is used, as SIG_IGN would be inherited."""
        self.restore()
        handlers = {
            signal.SIGINT: signal.signal(signal.SIGINT, lambda *_: None),
            signal.SIGTSTP: signal.signal(signal.SIGTSTP, signal.SIG_DFL),
        }
        try:
            yield
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
