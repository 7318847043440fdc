"""Reads and writes a model and an effort in our files, which people may edit by hand."""

from typing import Any

import msgspec
from msgspec import Struct

from ...catalog.choice import Choice
from ...catalog.errors import TwodialsError
from ...catalog.levels import Level, parse_effort

_CHOICE_KEYS = ("harness", "model", "effort", "picked", "fast")


class StoredChoice(Struct, kw_only=True):
    harness: str | None = None
    model: str | None = None
    effort: str | None = None
    picked: str | None = None
    fast: bool | None = None

    def choice(self, where: str, problems: list[str], harness: str | None = None) -> Choice:
        """An unknown level is reported and becomes Default. An empty model means the harness's default."""

        def level(text: str | None) -> Level | None:
            try:
                return parse_effort(text) if text else None
            except TwodialsError as problem:
                problems.append(f"{where}: {problem}")
                return None

        harness = (harness or self.harness or "").strip().lower()
        return Choice(harness, (self.model or "").strip(), level(self.effort), level(self.picked), self.fast)


def read_record[Record](raw: object, kind: type[Record], where: str, problems: list[str]) -> Record | None:
    """Converts a record, whatever the case of its keys. An invalid one is reported in `problems` and gives None."""
    if isinstance(raw, dict):
        raw = {str(key).lower(): value for key, value in raw.items()}
    try:
        return msgspec.convert(raw, kind)
    except msgspec.ValidationError as error:
        problems.append(f"{where} is skipped: {error}")
        return None


def write_choice(record: dict[str, Any], choice: Choice | None, with_harness: bool = True) -> dict[str, Any]:
    """Writes the choice into the record, keeping its other keys. Returns the record."""
    values = msgspec.to_builtins(choice) if choice else {}
    if not with_harness:
        del values["harness"]
    for key in [key for key in record if key.lower() in _CHOICE_KEYS and key not in values]:
        del record[key]
    record.update(values)
    return record
