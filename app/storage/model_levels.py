"""The levels that the user gave to models of a harness's custom provider, under `levels` in settings.json."""

from collections.abc import Sequence

from ...catalog.levels import Level, known_levels
from ...catalog.lookup import could_be_id
from .settings import Settings
from .versioned_file import Table


def read_levels(settings: Settings) -> tuple[tuple[str, tuple[Level, ...]], ...]:
    """Returns each HARNESS:ID with its levels."""
    found = []
    for key, levels in settings.read("levels", dict).items():
        if isinstance(levels, list) and could_be_id(key.partition(":")[2]):
            found.append((key, known_levels(str(level).lower() for level in levels)))
        else:
            settings.problems.append(f'{settings.path}: levels.{key} is skipped: write "HARNESS:ID": ["low", …]')
    return tuple(found)


def save_levels(settings: Settings, key: str, levels: Sequence[Level] | None) -> None:
    """None forgets them."""

    def put(table: Table) -> None:
        if levels is None:
            table.pop(key, None)
        else:
            table[key] = list(levels)

    settings.change("levels", dict, put)
