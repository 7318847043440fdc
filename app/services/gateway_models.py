"""Combines a gateway's listing with the models that the user has chosen."""

from collections.abc import Sequence

from ...catalog.gateways import Gateway, GatewayModel, find_listed
from ...catalog.levels import known_levels
from ...catalog.models import Model
from ...catalog.names import display_name


def merge_listing(chosen: Sequence[GatewayModel], listed: Sequence[GatewayModel]) -> dict[str, GatewayModel]:
    """Returns all models by id, the chosen ones first even if unlisted. What the user set is kept."""
    by_id = {model.id: model for model in listed}
    known = {model.id: model for model in chosen}
    for model_id, model in known.items():
        if found := find_listed(model_id, by_id):
            known[model_id] = model.updated_by(found)
    return known | {model_id: model for model_id, model in by_id.items() if model_id not in known}


def as_model(gateway: Gateway, model: GatewayModel) -> Model:
    """Converts a gateway's model for display, with its levels as listed and not yet limited by the harness."""
    name, levels = display_name(model.id), known_levels(model.levels)
    return Model(gateway.name, model.id, name, levels, context=model.context, price=model.price)
