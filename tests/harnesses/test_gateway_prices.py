"""What a request costs, from each kind of gateway's own form of a price."""

import pytest

from twodials.catalog.gateways import Gateway
from twodials.catalog.models import Price, Tokens
from twodials.harnesses.gateways.fetch import fetch_models
from twodials.harnesses.gateways.prices import price_from

SHORT, LONG = Price(2, 10, 0.2), Price(4, 15, 0.2)
LITELLM = {"input_cost_per_token": 2e-6, "output_cost_per_token": 1e-5}
CACHING = LITELLM | {"cache_read_input_token_cost": 2e-7}


def vercel_tiers(short, long):
    return [{"cost": short, "min": 0, "max": 200001}, {"cost": long, "min": 200001}]


@pytest.mark.parametrize(
    "listed",
    [
        {"input": "0.000002", "output": "0.00001", "input_cache_read": "0.0000002"}
        | {"input_tiers": vercel_tiers("0.000002", "0.000004"), "output_tiers": vercel_tiers("0.00001", "0.000015")},
        {"prompt": "0.000002", "completion": "0.00001", "input_cache_read": "0.0000002"}
        | {"overrides": [{"min_prompt_tokens": 200000, "prompt": "0.000004", "completion": "0.000015"}]},
        CACHING
        | {"input_cost_per_token_above_200k_tokens": 4e-6, "output_cost_per_token_above_200k_tokens": 1.5e-5}
        | {"input_cost_per_token_above_200k_tokens_priority": 1, "input_cost_per_token_above_128k_tokens": None},
        CACHING
        | {"tiered_pricing": [{"range": [2e5, 1e6], "input_cost_per_token": 4e-6, "output_cost_per_token": 1.5e-5}]},
    ],
    ids=["vercel", "openrouter", "litellm", "litellm's ranges"],
)
def test_a_long_prompt_has_its_own_price(listed):
    price = price_from(listed)
    assert price == Price(2, 10, 0.2, tiers=((200_000, LONG),))
    assert price.cost(Tokens(200_000)) == SHORT.cost(Tokens(200_000))
    assert price.cost(Tokens(1, 200_000, output=5)) == LONG.cost(Tokens(1, 200_000, output=5))


@pytest.mark.parametrize(
    "odd", [5, [5], [{"min": "x", "cost": 1}], [{"min": 9, "cost": "-1"}], [{"min_prompt_tokens": []}]]
)
def test_a_tier_in_an_unknown_form_is_passed_over(odd):
    assert price_from(CACHING | {"input_tiers": odd, "overrides": odd, "tiered_pricing": odd}) == SHORT


async def test_litellm_gives_cache_prices_only_for_deployments(mock):
    writes = {"cache_creation_input_token_cost": 2.5e-6, "cache_creation_input_token_cost_above_1hr": 4e-6}
    deployments = [("one", CACHING | writes), ("mixed", CACHING), ("mixed", CACHING | {"input_cost_per_token": 1e-6})]
    mock.routes = {
        "/v1/models": {"data": [{"id": name} for name in ("one", "mixed", "hidden")]},
        "/model_group/info": {"data": [{"model_group": name, **LITELLM} for name in ("one", "mixed", "hidden")]},
        "/model/info": {"data": [{"model_name": name, "model_info": info} for name, info in deployments]},
    }
    one, mixed, hidden = (model.price for model in await fetch_models(Gateway("gw", mock.url, "claude")))
    assert one == Price(2, 10, 0.2, 2.5, long_cache_write=4)
    assert mixed is None
    assert hidden.cost(Tokens(1000)) and hidden.cost(Tokens(1000, cache_read=83_000)) is None
