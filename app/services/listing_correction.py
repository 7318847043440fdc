"""Corrects a model list when the harness, asked just before a message, says that it would send something else."""

from msgspec.structs import replace

from ...catalog.levels import LEVELS
from ...catalog.models import Listing
from ...catalog.names import display_name, same_model
from ...harnesses.contract import AppliedChoice, SessionSetup


def corrected_listing(listing: Listing, setup: SessionSetup, applied: AppliedChoice) -> Listing:
    model = setup.model
    if not same_model(applied.model, model.sent_id):
        model = replace(model, resolved=applied.model, name=display_name(applied.model), real_name="", price=None)
    if applied.level != setup.level:
        if setup.effort is None or applied.level not in LEVELS:
            model = replace(model, default_level=applied.level)
        if setup.effort:  # a cap, or something that pins the level
            applied_index = LEVELS.index(applied.level) if applied.level in LEVELS else -1
            capped = applied_index < LEVELS.index(setup.effort)
            kept = LEVELS[: applied_index + 1] if capped else LEVELS[applied_index : applied_index + 1]
            model = replace(model, levels=tuple(level for level in kept if level in (*model.levels, applied.level)))
    return replace(listing, models=tuple(model if listed.id == model.id else listed for listed in listing.models))
