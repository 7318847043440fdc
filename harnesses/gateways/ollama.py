"""Ollama's own API. Its window is a setting of the server, and it cuts a longer prompt without a word."""

import re
from contextlib import suppress
from typing import Any

from ...catalog.errors import TwodialsError
from ...catalog.gateways import GatewayModel, find_listed
from ...catalog.levels import as_level, known_levels
from ..wire import WireModel
from .client import GatewayClient


class LoadedModel(WireModel):
    name: str = ""
    model: str = ""
    context_length: int | None = None


class LoadedModels(WireModel):
    """/api/ps"""

    models: list[LoadedModel]


class OllamaDetails(WireModel):
    """/api/show"""

    thinking: dict[str, Any] | None = None
    parameters: str = ""


async def loaded_windows(client: GatewayClient) -> dict[str, int | None] | None:
    """Returns the window of each model that is in memory, or None if the server is not Ollama."""
    with suppress(TwodialsError):
        reply = LoadedModels.read(await client.json(f"{client.gateway.root}/api/ps"), client.gateway.name)
        return {loaded.name or loaded.model: loaded.context_length for loaded in reply.models}
    return None


async def described(client: GatewayClient, model_id: str, loaded: dict[str, int | None]) -> GatewayModel:
    """Returns the model's levels, and its window if it is loaded or has a `num_ctx` of its own."""
    details = OllamaDetails.model_construct()
    with suppress(TwodialsError):
        reply = await client.json(f"{client.gateway.root}/api/show", {"model": model_id})
        details = OllamaDetails.read(reply, client.gateway.name)
    thinking, own = details.thinking or {}, re.search(r"^num_ctx\s+(\d{1,9})\s*$", details.parameters, re.M)
    values = thinking.get("values")  # names, among true and false
    levels = known_levels(values if isinstance(values, list) else ())
    window = find_listed(model_id, loaded) or (int(own[1]) if own else None)
    return GatewayModel(model_id, levels, default_level=as_level(thinking.get("default")), context=window)


async def window_in_force(client: GatewayClient, model_id: str) -> int | None:
    """Loads the model as a chat would, since the server tells its default window in no other way.

    A model that is in memory already may have another program's window. A request without a prompt generates nothing.
    """
    with suppress(TwodialsError):
        await client.json(f"{client.gateway.root}/api/generate", {"model": model_id, "stream": False})
    loaded = await loaded_windows(client) or {}
    return find_listed(model_id, loaded) or (await described(client, model_id, loaded)).context
