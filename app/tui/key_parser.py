"""Splits terminal input into characters and escape sequences, by ECMA-48's grammar.

Textual's parser looks for known sequences instead. It retypes one that is unknown, slow or over 32 characters as text.
"""

import re
import time
from collections.abc import Iterator

from textual import constants, events
from textual._xterm_parser import XTermParser
from textual.message import Message

from .key_codes import decode_key
from .startup.early_keys import INCOMPLETE_SEQUENCE

_SEQUENCE_TIMEOUT_SECONDS = 2.0
_TOKEN = re.compile(
    r"""
      [^\x1b]
    | \x1b\x1b[\[O][A-D]                                # Alt with an arrow key, in rxvt and on macOS
    | \x1b\[ (?: \[[A-E] | \d+\$ | M[^\x1b]{3} )        # the Linux console's F1 to F5; rxvt's Shift; an X10 mouse event
    | \x1b\[ [ -?]*+ [@-~]?                             # CSI; any other character aborts it
    | \x1bO [\d;]*+ [@-~]?                              # SS3
    | \x1b[\]P_^X] [^\x07\x1b]*+ (?: \x07 | \x1b\\ )?   # OSC, DCS, APC, PM and SOS
    | \x1b [^\x1b]?                                     # Alt with a key, or Escape
    """,
    re.VERBOSE | re.ASCII,
)
_INTRODUCER = re.compile(r"\x1b[\[\]OP_^X]")
# The reports that Textual enables: focus, mouse, supported modes and window size.
_REPORT = re.compile(r"\x1b\[(?:[IO]|<\d+;-?\d+;-?\d+[Mm]|\?\d+;\d\$y|48(?:;\d+(?::[\d:]*)?){4}t)", re.ASCII)
_MAX_REPORT_LENGTH = 32  # Textual's limit


class KeyParser(XTermParser):
    """Only complete reports reach the base class."""

    def __init__(self, debug: bool = False) -> None:
        super().__init__(debug)
        self._pending = ""  # the start of a sequence
        self._deadline = 0.0

    def feed(self, data: str) -> Iterator[Message]:
        """An empty `data` is the end of the input."""
        if not data:
            yield from self._flush()
            return
        buffer = self._pending + data
        self._pending = ""
        for token in _TOKEN.finditer(buffer):
            if INCOMPLETE_SEQUENCE.match(buffer, token.start()):
                self._pending = buffer[token.start() :]
                self._deadline = time.monotonic() + self._get_timeout()
                return
            yield from self._decode(token[0])

    def tick(self) -> Iterator[Message]:
        if self._pending and time.monotonic() >= self._deadline:
            yield from self._flush()

    def _get_timeout(self) -> float:
        """The timeout is short while the pending input can be a whole key: Escape, or Alt with a character."""
        if len(self._pending) <= 2 and self._pending != "\x1b[":
            return constants.ESCAPE_DELAY
        return _SEQUENCE_TIMEOUT_SECONDS

    def _flush(self) -> Iterator[Message]:
        pending = self._pending
        self._pending = ""
        if not pending.strip("\x1b"):
            yield from (events.Key("escape", escape) for escape in pending)

    def _decode(self, token: str) -> Iterator[Message]:
        if len(token) <= _MAX_REPORT_LENGTH and _REPORT.fullmatch(token):
            yield from super().feed(token)
            if not (self.terminal_size and self.terminal_pixel_size):  # a `Size` without area is false
                self.terminal_pixel_size = None  # Textual would divide by zero at the next mouse event
        elif not _INTRODUCER.fullmatch(token):
            yield from decode_key(token)
