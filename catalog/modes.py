"""A chat's mode: what the agent may do without asking, and whether it only plans."""

from collections.abc import Sequence

from msgspec import Struct


class Mode(Struct, frozen=True, omit_defaults=True):
    id: str  # what the harness is given, and what a chat stores
    name: str
    about: str = ""  # a sentence that says what it allows
    plans: bool = False
    bypasses: bool = False  # it asks about nothing, so a harness offers it only if the user's settings start in it

    @property
    def announcement(self) -> str:
        return f"{self.name} mode. {self.about}".removesuffix(". ")


def find_mode(modes: Sequence[Mode], mode_id: str) -> Mode | None:
    return next((mode for mode in modes if mode.id == mode_id), None)


def mode_for(offered: Sequence[Mode], mode_id: str) -> Mode | None:
    """No id means the mode of the user's settings. One that is not offered gives way to a mode that still asks."""
    others = (mode for mode in offered if not (mode_id and mode.bypasses))
    return find_mode(offered, mode_id) or next(others, None)


def starting_at(start: Mode, cycle: Sequence[Mode]) -> tuple[Mode, ...]:
    modes = list(dict.fromkeys(cycle))
    at = modes.index(start)
    return (*modes[at:], *modes[:at])


def next_mode(modes: Sequence[Mode], current: Mode) -> Mode:
    """Returns the mode after the current one, or the first if the current one is not offered."""
    ids = [mode.id for mode in modes]
    return modes[(ids.index(current.id) + 1) % len(modes) if current.id in ids else 0]
