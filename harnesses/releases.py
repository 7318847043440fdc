"""Refuses a harness's release that is too old to report what it sends, or to be safe."""

import re
import sys
from pathlib import Path

from ..catalog.errors import TwodialsError
from .system import CacheKey, cache_key_of

_safe: set[CacheKey] = set()


class TooOldError(TwodialsError):
    """The installed release is older than the oldest that twodials supports."""


def release_of(version: str) -> tuple[int, ...]:
    """Returns the first dotted number in the text. A build from source may have none, or call itself 0.0.0."""
    found = re.search(r"\d+(\.\d+)+", version)
    release = tuple(map(int, found[0].split("."))) if found else ()
    return release if any(release) else ()


def require_release(title: str, version: str, oldest: str, why: str = "to report what it sends") -> None:
    if () < (release := release_of(version)) < release_of(oldest):
        raise TooOldError(
            f"{title} {'.'.join(map(str, release))} is too old {why}, so twodials sends nothing through it. "
            f"Upgrade it to {oldest} or later"
        )


async def ask_version(program: str) -> str:
    """Returns what the program prints for --version, or nothing if that fails."""
    from .process.stdio import text_output_of

    return await text_output_of([program, "--version"], Path(sys.prefix))


async def require_safe_release(title: str, program: str, oldest: str) -> None:
    """For a harness whose old releases do harm merely by starting. It is asked once for each installed file."""
    from .process.stdio import printed_by

    if (key := cache_key_of(program)) not in _safe:
        version = await printed_by(title, [program, "--version"], Path(sys.prefix), with_errors=True)
        require_release(title, version.strip().rpartition("\n")[2], oldest, "to be used safely")
        _safe.add(key)
