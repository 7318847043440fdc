"""Reads a model's price from a gateway's reply. Each kind names the rates, and those for long prompts, its own way."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from ...catalog.models import Price

# Each field of `Price`, as OpenRouter, Vercel and LiteLLM call it.
_NAMES = {
    "input": ("prompt", "input", "input_cost_per_token"),
    "output": ("completion", "output", "output_cost_per_token"),
    "cache_read": ("input_cache_read", "cache_read_input_token_cost"),
    "cache_write": ("input_cache_write", "cache_creation_input_token_cost"),
    "long_cache_write": ("input_cache_write_1h", "cache_creation_input_token_cost_above_1hr"),
}
_FIELDS = {name: field for field, names in _NAMES.items() for name in names}


def is_amount(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value < 1e12


def price_from(listed: Mapping[str, Any]) -> Price | None:
    """Returns None if the input or the output has no rate. A tier keeps each rate that it does not name."""
    changes: dict[int, dict[str, float]] = {0: _rates(listed)}
    for start, tier in _tiers(listed):
        if is_amount(start) and (rates := _rates(tier)):
            changes.setdefault(int(start), {}).update(rates)
    base = changes.pop(0)
    if not {"input", "output"} <= base.keys():
        return None
    price = Price(base.pop("input"), base.pop("output"))
    price = latest = replace(price, **base)
    tiers = [(start, latest := replace(latest, **changes[start])) for start in sorted(changes)]
    return replace(price, tiers=tuple(tiers))


def _tiers(listed: Mapping[str, Any]) -> Iterator[tuple[Any, Mapping[str, Any]]]:
    """Yields a number of tokens, with the rates for prompts that are longer than that."""
    for name, value in listed.items():
        if above := re.fullmatch(r"(.+)_above_(\d{1,6})k_tokens", name):  # LiteLLM
            yield int(above[2]) * 1000, {above[1]: value}
        for tier in value if isinstance(value, list) else ():
            match name, tier:
                case "tiered_pricing", {"range": [start, *_]}:  # LiteLLM
                    yield start, tier
                case "overrides", {"min_prompt_tokens": start} if not any(key.startswith("utc_") for key in tier):
                    yield start, tier  # OpenRouter, whose other overrides depend on the time of day
                case _, {"min": int(first), "cost": rate} if name.endswith("_tiers"):  # Vercel
                    yield max(first - 1, 0), {name.removesuffix("_tiers"): rate}


def _rates(listed: Mapping[str, Any]) -> dict[str, float]:
    """Converts rates per token to rates per million. Leaves out an invalid one, such as a router's -1."""
    rates = {}
    for name in listed.keys() & _FIELDS.keys():
        with suppress(TypeError, ValueError, OverflowError):
            if is_amount(rate := float(listed[name])):
                rates[_FIELDS[name]] = round(rate * 1e6, 6)
    return rates
