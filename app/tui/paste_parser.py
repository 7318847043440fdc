"""Reads a bracketed paste as one event. Textual reads whatever follows an escape in one as keys, Enter included."""

from collections.abc import Iterator

from textual import events
from textual._xterm_parser import BRACKETED_PASTE_END as END
from textual._xterm_parser import BRACKETED_PASTE_START as START
from textual.message import Message

from .key_parser import KeyParser


class PasteParser(KeyParser):
    def __init__(self, debug: bool = False) -> None:
        super().__init__(debug)
        self._pasted: list[str] | None = None
        self._recent = ""  # since a read can end within a marker

    def feed(self, data: str) -> Iterator[Message]:
        if not data:  # the end of the input
            yield from super().feed(data)
        while data:
            marker, seen = START if self._pasted is None else END, self._recent + data
            end = found + len(marker) - len(self._recent) if (found := seen.find(marker)) >= 0 else len(data)
            self._recent = "" if found >= 0 else seen[1 - len(marker) :]
            part, data = data[:end], data[end:]
            if self._pasted is None:
                yield from super().feed(part)
                self._pasted = [] if found >= 0 else None
                continue
            self._pasted.append(part)
            if found >= 0:
                text, self._pasted = "".join(self._pasted).removesuffix(END), None
                yield events.Paste(text.replace("\0", ""))
