"""A JSON or TOML file of ours, which carries a format version."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ...catalog.errors import TwodialsError
from ...harnesses.system import read_file
from .atomic_write import update_file
from .home import Home

FORMAT = 1
MAX_BYTES = 64 * 2**20

Table = dict[str, Any]
Mutation = Callable[[Any], object]


def check_version(path: Path, version: object) -> None:
    try:
        number = float(str(version))
    except ValueError:
        raise TwodialsError(f'{path}: "version" must be a number') from None
    if number > FORMAT:
        raise TwodialsError(f"{path} is from a newer twodials (format {version}). Upgrade to use it")


def section(path: Path, table: Table, key: str, kind: type) -> Any:
    """Returns the list or table under `key`, creating it if absent. Raises rather than replace another type."""
    if table.get(key) is None:
        table[key] = kind()
    if not isinstance(table[key], kind):
        raise TwodialsError(f'{path}: "{key}" must be {"a list" if kind is list else "a table of names and values"}')
    return table[key]


class VersionedFile:
    def __init__(
        self,
        home: Home,
        path: Path,
        parse: Callable[[bytes], object],
        dump: Callable[[Table], bytes],
        users_own: bool = False,
    ) -> None:
        self._users_own = users_own
        self.home, self.path, self._parse, self._dump = home, path, parse, dump

    def read(self) -> Table:
        return self._decode(read_file(self.path, MAX_BYTES))

    def update(self, changes: Iterable[Mutation]) -> None:
        def rewrite(old: bytes | None) -> bytes:
            table = self._decode(old)
            for change in changes:
                change(table)
            try:
                return self._dump({"version": FORMAT} | table)
            except (ValueError, RecursionError) as error:  # a number too large for a float, or too deep nesting
                raise TwodialsError(
                    f"{self.path} was not saved, since it would not keep all it holds: {error}"
                ) from None

        update_file(self.home, self.path, rewrite, MAX_BYTES, users_own=self._users_own)

    def _decode(self, data: bytes | None) -> Table:
        if not (data or b"").removeprefix(BOM_UTF8).strip():
            return {}
        try:
            table = self._parse(data or b"")
        except (ValueError, RecursionError) as error:
            reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
            raise TwodialsError(f"{self.path} cannot be read: {reason}. It is left alone until that is fixed") from None
        if not isinstance(table, dict):
            raise TwodialsError(f"{self.path} must hold a JSON object. It is left alone until that is fixed")
        check_version(self.path, table.get("version", FORMAT))
        return table
