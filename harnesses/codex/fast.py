"""Explains which service tier Codex sends. It reads back any tier, but sends only some."""

from collections.abc import Sequence

from ...catalog.explanation import Explanation, Resolution, SettingsLayer, Source, sources_in
from .files import TIER
from .launch import FAST_TIERS
from .listing import CodexModel

_ALWAYS_SENT = "flex"  # though no model lists it


def explain_fast(
    result: Explanation, layers: Sequence[SettingsLayer], row: CodexModel | None, interactive: bool
) -> None:
    """Fills in `result.fast`. `row` is the listed model that Codex takes the chosen one for."""
    unset = Source.default("Codex's own default", "default")
    if interactive and row and row.default_service_tier:
        unset = Source.default("the default of Codex's own interface for this model", row.default_service_tier)
    fast = result.fast = Resolution.first_active(sources_in(layers, TIER), unset)
    if fast.sent in FAST_TIERS:
        fast.change_to(FAST_TIERS[0], "its name on the wire")
    if fast.sent == "default":
        fast.sent = None
    switch = next((source for source in sources_in(layers, "features", "fast_mode") if not source.ignored), None)
    if fast.sent and fast.sent != _ALWAYS_SENT:
        if switch and switch.value == "false":
            fast.change_to(None, f"{switch.where} turns Fast off")
        elif not row or all(tier.id != fast.sent for tier in row.service_tiers):
            fast.change_to(None, "the model does not list that tier")
        elif fast.sent not in FAST_TIERS:
            result.doubts.append(f"Whether Codex sends the tier {fast.sent} has not been measured")
