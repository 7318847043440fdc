"""A change to a harness's own file, as keys and values."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from .explanation import Rank, Source

Key = tuple[str, ...]
Value = str | bool | int | None  # None is a key that is absent


class KeyChange(Struct, frozen=True):
    key: Key
    value: Value = None
    renames: Key | None = None  # an existing key that is renamed to `key`, keeping its value


class FileEdit(Struct, frozen=True):
    path: Path
    syntax: str  # names the editor, and is stored with the undo
    changes: tuple[KeyChange, ...]
    rank: Rank = "user"
    caveat: str = ""
    beats: tuple[Source, ...] = ()  # those of a stronger file that lose all the same, since their key is weaker


class KeyEditor(Struct, frozen=True):
    """Reads or changes one key of a text, leaving every other byte alone. Both raise ValueError for invalid text."""

    get: Callable[[str, Key], object]
    put: Callable[[str, KeyChange], str]


def line_end_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
