"""The levels of a model that a custom provider serves. Codex knows none for it, but sends any that it is given."""

from collections.abc import Mapping

from ...catalog.gateways import SENDABLE_LEVELS
from ...catalog.levels import Level

_BUILT_IN = (None, "openai")
_USUAL: tuple[Level, ...] = ("low", "medium", "high")


def custom_provider(configured: str | None) -> str:
    return "" if configured in _BUILT_IN else configured or ""


def levels_for(
    model_id: str, is_known: bool, users: Mapping[str, tuple[Level, ...]], configured_effort: str | None
) -> tuple[Level, ...] | None:
    """Returns None where Codex's own list holds. A configured effort shows that the provider accepts one."""
    if model_id in users:
        wanted = users[model_id]
    elif configured_effort and not is_known:
        wanted = (*_USUAL, configured_effort)
    else:
        return None
    return tuple(level for level in SENDABLE_LEVELS if level in wanted)
