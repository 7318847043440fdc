"""Collects the keys that are typed before Textual reads the keyboard."""

import os
import re
import select
import threading
from codecs import getincrementaldecoder
from collections.abc import Callable
from contextlib import suppress

PICK = "\N{FORM FEED}"  # Ctrl+L
_MAX_PREVIEWED_KEYS = 200  # Textual paints nothing until it has been through them all
_PASTE_BEGINS, _PASTE_ENDS = "\x1b[200~", "\x1b[201~"
_REMAINDER_SECONDS = 1.0
_ESCAPE_SECONDS = 0.1  # after which a lone ESC is the Escape key
# Matches from an ESC to the end of the input, if more input could complete the sequence.
INCOMPLETE_SEQUENCE = re.compile(
    r"\x1b(?:\x1b[\[O]?|\[(?:\[|M[^\x1b]{0,2}|(?!\d+\$)[ -?]*+)|O[\d;]*+|[\]P_^X][^\x07\x1b]*+\x1b?)?\Z", re.ASCII
)
# Ctrl+L under the kitty keyboard protocol: the key L or a non-ASCII key in its position, with Ctrl and any lock keys.
_KITTY_PICK = re.compile(r"\A([^\x1b]*)\x1b\[(?:108(?:::\d+)?|(?:[2-9]\d\d|\d{4,5})::108);(?:5|69|133|197)u")


def _normalize_pick(user_input: str) -> str:
    """Replaces the first escape sequence with `PICK` if it is Ctrl+L. A later one is not previewed."""
    if match := _KITTY_PICK.match(user_input):
        return match[1] + PICK + user_input[match.end() :]
    return user_input


def previewable(typed: str) -> str:
    """The leading keys that are text or open the picker. Any other key could change what later ones mean."""
    end = next((at for at, key in enumerate(typed) if not (key.isprintable() or at == typed.find(PICK))), None)
    return typed[:end]


class EarlyKeys:
    """Reads stdin on a thread, since the main one is busy loading."""

    def __init__(self, on_keys: Callable[[], None]) -> None:
        self._on_keys = on_keys
        self._pieces: list[str] = []
        self._first = ""
        self._reader: tuple[threading.Thread, int] | None = None  # and the pipe whose closing stops it

    @property
    def shown(self) -> str:
        return previewable(_normalize_pick(self._first))

    @property
    def rest(self) -> str:
        return _normalize_pick("".join(self._pieces)).removeprefix(self.shown)

    def start(self) -> None:
        if not self._reader:
            stopped, stop = os.pipe()
            self._reader = threading.Thread(target=self._read, args=[stopped], name="early-keys"), stop
            self._reader[0].start()

    def stop(self) -> None:
        if self._reader:
            (thread, stop), self._reader = self._reader, None
            os.close(stop)
            thread.join()

    def _read(self, stopped: int) -> None:
        decoder, recent, in_a_paste = getincrementaldecoder("utf-8")("replace"), "", False
        sequence = ""  # the incomplete escape sequence at the end of the input
        is_incomplete = False
        with suppress(OSError):  # the window was closed
            while _has_input(stopped, is_incomplete) and (data := os.read(0, 65536)):
                self._pieces.append(piece := decoder.decode(data))
                self._first = (self._first + piece)[:_MAX_PREVIEWED_KEYS]
                recent = recent[-len(_PASTE_ENDS) :] + piece
                if _PASTE_BEGINS in recent or _PASTE_ENDS in recent:
                    in_a_paste = recent.rfind(_PASTE_BEGINS) > recent.rfind(_PASTE_ENDS)
                match = INCOMPLETE_SEQUENCE.search(sequence + piece)
                sequence = match[0] if match and not in_a_paste else ""
                is_incomplete = bool(sequence or in_a_paste or decoder.getstate()[0])
                self._on_keys()
                if 0 < len(sequence) <= 2 and not select.select([0], [], [], _ESCAPE_SECONDS)[0]:
                    break  # it was a whole key; leave later input to Textual, or the two would parse as one sequence
        os.close(stopped)


def _has_input(stopped: int, is_incomplete: bool) -> bool:
    """Once `stopped`, still waits for the end of a character, sequence or paste: Textual cannot read half of one."""
    if 0 in select.select([0, stopped], [], [])[0]:
        return True
    return is_incomplete and bool(select.select([0], [], [], _REMAINDER_SECONDS)[0])
