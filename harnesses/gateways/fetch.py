"""Fetches a gateway's models. Each kind of gateway reports levels, prices and context windows in other fields."""

import asyncio
from contextlib import suppress
from typing import Any

import httpx2
from msgspec.structs import replace

from ...catalog.errors import TwodialsError
from ...catalog.gateways import Gateway, GatewayModel
from ...catalog.levels import LEVELS, known_levels
from ...catalog.lookup import could_be_id
from ...catalog.models import Price
from ..wire import WireModel
from . import ollama
from .client import GatewayClient, connected
from .prices import is_amount, price_from

FETCH_SECONDS = 20.0
MAX_MODELS = 100_000
MAX_PAGES = 1000
_MAX_OLLAMA_LOOKUPS = 200  # Ollama needs one request per model


class Reasoning(WireModel):
    supported_efforts: list[Any] | None = []  # OpenRouter's null is "all of them"
    default_effort: str | None = None


class ListedEntry(WireModel):
    """One model of /v1/models or of LiteLLM's /model_group/info, with the fields of every kind of gateway."""

    id: str = ""
    owned_by: Any = None
    reasoning: Any = None
    reasoning_options: list[dict[str, Any]] | None = None
    context_length: int | None = None
    context_window: int | None = None
    max_model_len: int | None = None
    meta: dict[str, Any] | None = None
    pricing: dict[str, Any] | None = None
    model_group: str = ""
    supported_reasoning_efforts: list[Any] | None = None
    max_input_tokens: float | None = None
    input_cost_per_token: float | None = None
    output_cost_per_token: float | None = None

    def as_model(self) -> GatewayModel:
        reported, default = self.supported_reasoning_efforts or [], None
        if isinstance(self.reasoning, dict):
            reasoning = Reasoning.read(self.reasoning, "The gateway")
            reported = LEVELS if reasoning.supported_efforts is None else reasoning.supported_efforts
            default = reasoning.default_effort
        for option in self.reasoning_options or ():
            if option.get("type") == "effort" and isinstance(option.get("values"), list):
                reported = option["values"]
        sizes = (self.context_length, self.context_window, self.max_model_len, self.max_input_tokens)
        context = next((size for size in (*sizes, (self.meta or {}).get("n_ctx")) if is_amount(size) and size), None)
        levels = known_levels(str(level).lower() for level in reported)
        model_id = self.id or self.model_group
        return GatewayModel(model_id, levels, False, default, int(context) if context else None, self._price())

    def _price(self) -> Price | None:
        if self.pricing:
            return price_from(self.pricing)
        return _litellm_price(self.model_dump(include={"input_cost_per_token", "output_cost_per_token"}))


class Deployment(WireModel):
    """One entry of LiteLLM's /model/info. Several can share a name, and then any of them may answer."""

    model_name: str
    model_info: dict[str, Any] = {}


class DeploymentList(WireModel):
    data: list[Deployment]


class ListingPage(WireModel):
    data: list[Any] | None
    has_more: bool | None = None
    last_id: str | None = None
    next: Any = None
    links: dict[str, Any] | None = None


def _litellm_price(listed: dict[str, Any]) -> Price | None:
    price = price_from(listed)
    return price if price and (price.input or price.output) else None  # LiteLLM says 0 for unknown


async def fetch_models(gateway: Gateway, seconds: float = FETCH_SECONDS) -> list[GatewayModel]:
    async with connected(gateway, seconds) as client:
        return await ModelFetcher(client).models()


class ModelFetcher:
    def __init__(self, client: GatewayClient) -> None:
        self._gateway, self._client = client.gateway, client

    async def listed(self) -> dict[str, GatewayModel]:
        """Returns the models as /v1/models alone describes them."""
        return await asyncio.to_thread(_models_of, await self._entries(f"{self._gateway.api}/models"))

    async def models(self) -> list[GatewayModel]:
        entries = await self._entries(f"{self._gateway.api}/models")
        models = await asyncio.to_thread(_models_of, entries)
        if not models:
            raise TwodialsError(f"{self._gateway.name} lists no models. Name one by its id, or add some to the gateway")
        if not any(model.levels for model in models.values()):
            with suppress(TwodialsError):
                await self._add_litellm_details(models)
            loaded = await ollama.loaded_windows(self._client)
            if loaded is not None or any(entry.owned_by == "library" for entry in entries):
                for name in list(models)[:_MAX_OLLAMA_LOOKUPS]:
                    models[name] = await ollama.described(self._client, name, loaded or {})
        return list(models.values())

    async def _add_litellm_details(self, models: dict[str, GatewayModel]) -> None:
        """A group has the levels and the window. Only its deployments have prices for caching and long prompts."""
        root = self._gateway.root
        groups = await asyncio.to_thread(_models_of, await self._entries(f"{root}/model_group/info"))
        models |= {name: model for name, model in groups.items() if name in models}
        prices: dict[str, set[Price | None]] = {}
        for deployment in DeploymentList.read(await self._client.json(f"{root}/model/info"), self._gateway.name).data:
            prices.setdefault(deployment.model_name, set()).add(_litellm_price(deployment.model_info))
        for name in prices.keys() & models.keys():
            price, *others = prices[name]
            models[name] = replace(models[name], price=None if others else price or models[name].price)

    async def _entries(self, first_url: str) -> list[ListedEntry]:
        name, url = self._gateway.name, httpx2.URL(first_url)
        raw: list[Any] = []
        visited = {url}
        while len(visited) <= MAX_PAGES:
            reply = await self._client.json(str(url))
            page = ListingPage.read({"data": reply} if isinstance(reply, list) else reply, name)
            raw += page.data or ()
            if len(raw) > MAX_MODELS:
                raise TwodialsError(f"{name} lists more than {MAX_MODELS:,} models. Name those you want by their ids")
            if isinstance(link := page.next or (page.links or {}).get("next"), str):
                next_url = url.join(link)
                if (next_url.scheme, next_url.netloc) != (url.scheme, url.netloc):
                    raise TwodialsError(f"{name} goes on with its list at another host, where its key must not go")
            elif page.has_more and page.data:
                last = page.last_id or _entries_of(page.data[-1:])[0].id
                next_url = url.copy_merge_params({"after_id": last, "after": last})  # Anthropic's name, and OpenAI's
            else:
                return await asyncio.to_thread(_entries_of, raw)
            if next_url in visited:
                break
            visited.add(url := next_url)
        raise TwodialsError(f"The pages of {name}'s list do not end")


def _entries_of(raw: list[Any]) -> list[ListedEntry]:
    """Parses a list's entries. One with a field in an unknown form is reduced to its id."""
    entries = []
    for item in raw:
        try:
            entries.append(ListedEntry.read(item, ""))
        except TwodialsError:
            model_id = item.get("id") if isinstance(item, dict) else item
            entries.append(ListedEntry.read({"id": model_id if isinstance(model_id, str) else ""}, ""))
    return entries


def _models_of(entries: list[ListedEntry]) -> dict[str, GatewayModel]:
    models = {}
    for entry in entries:
        try:
            model = entry.as_model()
        except TwodialsError:
            model = GatewayModel(entry.id)
        if could_be_id(model.id):
            models[model.id] = model
    return models
