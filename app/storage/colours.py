"""Caches the theme's colours as this terminal's escape codes, for the first frame."""

import os
import zlib
from typing import Annotated

from msgspec import Meta

from .cache import Cache

_COLOUR_VARIABLES = ("TERM", "COLORTERM", "NO_COLOR", "TEXTUAL_COLOR_SYSTEM", "TEXTUAL_THEME", "TEXTUAL_FILTERS")

Colours = dict[str, Annotated[str, Meta(pattern=r"^[0-9;]*\Z")]]  # by role, the parameters of an SGR sequence


def load_colours(cache: Cache) -> Colours:
    cached = cache.read(_cache_name(), Colours)
    return cached.value if cached else {}


def save_colours(cache: Cache, colours: Colours) -> None:
    """Only Textual can work out a theme's colours, so the next launch uses those of this one."""
    if colours != load_colours(cache):
        cache.write(_cache_name(), colours)


def _cache_name() -> str:
    return f"colours-{zlib.crc32(ascii([*map(os.environ.get, _COLOUR_VARIABLES)]).encode()):08x}"
