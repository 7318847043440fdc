"""The cache of model lists, prices and colours. A deleted or damaged file is only a cache miss."""

import time
from contextlib import suppress

import msgspec
from msgspec import Struct

from ...catalog.errors import TwodialsError
from ...harnesses.system import read_file
from ..version import VERSION
from .atomic_write import update_file
from .home import Home
from .versioned_file import FORMAT, MAX_BYTES


class Cached[Value](Struct):
    version: int
    release: str  # names and other derived values change with our code
    state: str
    at: float
    value: Value

    @property
    def age(self) -> float:
        return abs(time.time() - self.at)


class Cache:
    def __init__(self, home: Home) -> None:
        self._home = home

    def read[Value](self, name: str, kind: type[Value]) -> Cached[Value] | None:
        try:
            data = read_file(self._home.cache / f"{name}.json", MAX_BYTES)
            cached = msgspec.json.decode(data or b"", type=Cached[kind])  # pyright: ignore[reportInvalidTypeForm]
        except TwodialsError, ValueError, msgspec.MsgspecError, RecursionError:
            return None
        return cached if (cached.version, cached.release) == (FORMAT, VERSION) else None

    def write(self, name: str, value: object, state: str = "", at: float | None = None) -> None:
        with suppress(TwodialsError, UnicodeError):
            data = msgspec.json.encode(Cached(FORMAT, VERSION, state, at or time.time(), value))
            update_file(self._home, self._home.cache / f"{name}.json", lambda _: data, MAX_BYTES)
