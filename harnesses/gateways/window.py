"""The context window that a gateway serves a model with now. A server that the user runs can change it at any start."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from urllib.parse import urlencode

import httpx2
from msgspec import Struct

from ...catalog.errors import TwodialsError
from ...catalog.gateways import PRESETS, Gateway, GatewayModel, find_listed
from ...catalog.json_text import value_at
from . import ollama
from .client import GatewayClient, connected
from .fetch import ModelFetcher

ASK_SECONDS = 3.0
LOAD_SECONDS = 300.0  # as long as Ollama itself waits for a model to load
_HOSTED = {preset.url for preset in PRESETS if preset.url.startswith("https:")}  # their lists are long and steady


class ServedWindow(Struct, frozen=True):
    tokens: int | None
    how_to_raise: str = "Raise it on the server. If the figure is wrong, set the model's window in Settings › Gateway"
    is_server_setting: bool = False  # so it can change between two messages, and no stored figure can raise it


async def served_window(gateway: Gateway, stored: GatewayModel) -> ServedWindow:
    """Asks the gateway, and falls back on the stored window. The user's own wins, unless the server has less."""
    served = ServedWindow(stored.context)
    if gateway.root not in _HOSTED:
        with suppress(TwodialsError):
            async with connected(gateway, LOAD_SECONDS) as client:
                served = await _ask(client, stored.id) or served
    users = stored.context if stored.context_is_users else None
    if users and not (served.is_server_setting and served.tokens and served.tokens <= users):
        return ServedWindow(users, "You set that window. Change it in Settings › Gateway", served.is_server_setting)
    return served


async def _ask(client: GatewayClient, model_id: str) -> ServedWindow | None:
    loaded, properties, listed = await asyncio.gather(
        _if_answered(ollama.loaded_windows(client)),
        _if_answered(client.json(f"{client.gateway.root}/props?{urlencode({'model': model_id})}")),
        _if_answered(ModelFetcher(client).listed()),
    )
    if loaded is not None:
        advice = "Start Ollama with OLLAMA_CONTEXT_LENGTH=65536 or more, or raise num_ctx if its Modelfile sets that"
        return ServedWindow(await ollama.window_in_force(client, model_id), advice, True)
    if isinstance(tokens := value_at(properties, ("default_generation_settings", "n_ctx")), int) and tokens > 0:
        advice = "Start llama-server with -c 65536 or more. With -np, its slots share that"
        return ServedWindow(tokens, advice, True)
    model = find_listed(model_id, listed or {})
    return ServedWindow(model.context) if model and model.context else None


async def _if_answered[Reply](request: Awaitable[Reply]) -> Reply | None:
    """Each kind of server has only some of these addresses."""
    with suppress(TwodialsError, TimeoutError, httpx2.HTTPError):
        return await asyncio.wait_for(request, ASK_SECONDS)
    return None
