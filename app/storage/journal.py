"""An append-only file: a header line with the format version, then one JSON record per line."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from ...catalog.errors import TwodialsError
from ...harnesses.system import read_file
from .atomic_write import append_lines, update_file
from .home import Home
from .saver import Saver
from .versioned_file import FORMAT, Mutation, check_version

MAX_BYTES = 512 * 2**20


def _encode(record: object) -> bytes:
    # The standard encoder takes a lone surrogate, which a harness can send, and msgspec's does not.
    return json.dumps(msgspec.to_builtins(record), ensure_ascii=False).encode(errors="replace") + b"\n"


class Journal:
    def __init__(self, home: Home, saver: Saver, path: Path, record_type: Any) -> None:
        self.path = path
        self.problems: list[str] = []
        self._home, self._saver, self._record_type = home, saver, record_type

    def read(self) -> list[Any]:
        """Returns the records. A damaged line is skipped and reported in `problems`, and stays in the file."""
        self.problems = []
        try:
            body = self._body(read_file(self.path, MAX_BYTES))
        except TwodialsError as problem:
            self.problems.append(str(problem))
            return []
        decode = msgspec.json.Decoder(self._record_type).decode
        records = []
        for number, line in enumerate(body.split(b"\n"), 2):
            try:
                if line.strip():
                    records.append(decode(line))
            except ValueError, msgspec.MsgspecError, RecursionError:
                self.problems[:] = [f"{self.path}: line {number} cannot be read, and is skipped"]
        return records

    def append(self, *records: object) -> None:
        """The records are encoded on the saving thread, since an opened conversation can bring thousands."""
        self._saver.save(self, lambda lines: lines.extend(map(_encode, records)))

    def create(self) -> None:
        self._add_lines([])

    def update(self, changes: Iterable[Mutation]) -> None:
        lines: list[bytes] = []
        for change in changes:
            change(lines)
        if lines:
            self._add_lines(lines)

    def _add_lines(self, lines: list[bytes]) -> None:
        def has_header(start: bytes) -> bool:
            self._body(start)  # refuses a damaged or newer file
            return bool(start.removeprefix(BOM_UTF8).strip())

        def begin(old: bytes | None) -> bytes:
            return old if old and has_header(old) else json.dumps({"version": FORMAT}).encode() + b"\n"

        data = b"".join(lines)
        if not append_lines(self._home, self.path, data, has_header, MAX_BYTES):
            update_file(self._home, self.path, lambda old: begin(old).rstrip(b"\n") + b"\n" + data, MAX_BYTES)

    def _body(self, data: bytes | None) -> bytes:
        """Checks the header line, and returns what follows it."""
        header, _, body = (data or b"").removeprefix(BOM_UTF8).lstrip().partition(b"\n")
        if header:
            try:
                check_version(self.path, json.loads(header)["version"])
            except ValueError, LookupError, TypeError, RecursionError:
                raise TwodialsError(
                    f'{self.path}: line 1 must be {{"version": {FORMAT}}}. The file is left alone'
                ) from None
        return body
