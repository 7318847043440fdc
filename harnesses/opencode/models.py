"""OpenCode's account of a model, and what each of its variants puts in a request."""

import re
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from ...catalog.json_text import value_at
from ...catalog.models import Model, Price
from ...catalog.names import display_name
from ..providers import KeyPath, Sent, effort_in, with_levels
from ..wire import WireModel

DEFAULT_VARIANT = "default"
Options = dict[str, Any]
_EFFORT_KEYS: dict[str, KeyPath] = {  # by the provider's library, for a model without variants
    "openai|azure|copilot": ("reasoningEffort",),
    "openrouter|llmgateway": ("reasoning", "effort"),
    "google(-vertex)?$": ("thinkingConfig", "thinkingLevel"),
    "anthropic": ("effort",),
}


class OpenCodeCost(WireModel):
    input: float = 0
    output: float = 0
    cache: dict[str, float] = {}
    tier: dict[str, Any] = {}
    tiers: list[OpenCodeCost] = []

    @property
    def price(self) -> Price:
        tiers = sorted(((int(tier.tier.get("size", 0)), tier.price) for tier in self.tiers), key=lambda tier: tier[0])
        return Price(self.input, self.output, self.cache.get("read") or None, self.cache.get("write"), tuple(tiers))


class OpenCodeModel(WireModel):
    id: str
    providerID: str
    api: dict[str, Any]
    cost: OpenCodeCost = OpenCodeCost()
    limit: dict[str, float] = {}
    capabilities: dict[str, Any] = {}
    release_date: str = ""
    options: Options = {}
    variants: dict[str, Options] = {}

    @property
    def full_id(self) -> str:
        return f"{self.providerID}/{self.id}"

    @property
    def _is_fast_version(self) -> bool:
        asks_for_fast = self.options.get("speed") == "fast" or self.options.get("serviceTier") == "priority"
        return asks_for_fast and self.id != self.api.get("id")

    def as_model(self, agent_options: Options, default_variant: str | None) -> Model:
        """A variant is laid over the agent's options, those over the model's, and those over OpenCode's own."""
        model = Model(
            "opencode",
            self.full_id,
            display_name(self.id),
            resolved=str(self.api.get("id") or self.id),
            context=int(self.limit.get("input") or self.limit.get("context") or 0) or None,
            price=self.cost.price if self.cost.input > 0 else None,  # 0 also stands for unknown
            also_answers_as=(self.full_id,),  # its records have no other
            provider=self.providerID,
            fast_version_of=f"{self.providerID}/{self.api.get('id')}" if self._is_fast_version else None,
        )
        unasked = self._sent_unasked(agent_options)
        sends = {DEFAULT_VARIANT: unasked} | {
            name: effort_in(each)[1] or unasked for name, each in self.variants.items()
        }
        model = with_levels(model, sends, default_variant if default_variant in self.variants else DEFAULT_VARIANT)
        return replace(model, own_level=model.level_of(DEFAULT_VARIANT))

    def with_agent_levels(self, model: Model, options: Mapping[str, Options]) -> Model:
        """Adds the level that each of these agents sends when no variant is set, where it is not the usual one."""
        levels = ((name, self.as_model(each, None).own_level) for name, each in options.items())
        return replace(model, agent_levels=tuple(pair for pair in levels if pair[1] != model.own_level))

    def _sent_unasked(self, agent_options: Options) -> Sent:
        """Each provider reads the effort under a key of its own, which is the one that the model's variants use."""
        paths = [path for options in self.variants.values() if (path := effort_in(options)[0])]
        paths = paths or [
            path for library, path in _EFFORT_KEYS.items() if re.search(library, str(self.api.get("npm")))
        ]
        layers = (agent_options, self.options, self._built_in_options())
        values = (value_at(options, tuple(map(str, path))) for options in layers for path in dict.fromkeys(paths))
        return next((value for value in values if isinstance(value, str | int)), None)

    def _built_in_options(self) -> Options:
        """What OpenCode adds by itself. It reports this nowhere, so the tests hold it to the wire."""
        name, library = str(self.api.get("id")).lower(), str(self.api.get("npm"))
        is_older_gemini = re.search(r"gemini-(?:(?:flash|pro)-)?[12](?:[.-]|$)", name)
        if "gpt-5" in name and not re.search("gpt-5-(chat|pro)", name):
            return {"reasoningEffort": "medium"}
        if library in ("@ai-sdk/google", "@ai-sdk/google-vertex") and not is_older_gemini:
            return {"thinkingConfig": {"thinkingLevel": "high"}} if self.capabilities.get("reasoning") else {}
        if re.search("openrouter|llmgateway", library) and "gemini" in name and not is_older_gemini:
            return {"reasoning": {"effort": "high"}}
        if library.endswith("/anthropic") and re.search("kimi|moonshot", f"{self.providerID} {name}"):
            return {"effort": "high"}
        return {}
