"""A request to a model, as the harness that made it accounts for it."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from .models import Model, Tokens
from .names import same_model

Maker = Literal["chat", "skill", "subagent", "compaction", "background"]


class ModelRequest(Struct, gc=False, array_like=True):
    id: str
    model: str  # the one that answered
    effort: str | None  # None if none was sent
    tokens: Tokens
    fast: bool = False
    made_by: Maker = "chat"
    name: str = ""  # of the skill or the subagent. With `from_settings`, it may name the chat's own agent
    asked: str = ""  # the model that was asked for, if the record has it apart
    at: float = 0
    level_known: bool = True
    from_settings: bool = False  # `effort` and `fast` are settings, which `as_sent` turns into what was sent
    flex: bool = False
    long_cache: bool = False  # it asked for the cache that lasts an hour
    cost: float | None = None  # the harness's own figure
    for_switch: bool = False  # it compacted the chat because the model had been changed


def model_for(sent_id: str, models: Iterable[Model]) -> Model | None:
    """Returns the provider's model with this very id, or else the first model that is sent as it."""
    models = list(models)
    if "/" in sent_id and (exact := next((model for model in models if model.id == sent_id), None)):
        return exact
    return next((model for model in models if same_model(model.sent_id, sent_id)), None)


def as_sent(request: ModelRequest, models: Sequence[Model]) -> ModelRequest:
    """Replaces settings with what they send: no effort is the model's own level, and Fast needs a model that has it."""
    if not request.from_settings:
        return request
    model, agent = model_for(request.asked or request.model, models), request.name
    request = request if request.made_by in ("skill", "subagent") else replace(request, name="")
    if not model or not (model.levels or model.context):  # the harness has not described it
        return replace(request, level_known=request.effort is not None and not request.for_switch, from_settings=False)
    own_level = dict(model.agent_levels).get(agent, model.own_level)
    effort, fast = model.level_of(request.effort or own_level), model.fast_in_force(request.fast)
    if request.for_switch and model.levels and request.effort not in model.levels:
        effort = model.fallback_level  # a switch compacts with the old model at the new level, if it has that
        return replace(request, effort=effort, fast=fast, level_known=effort is not None, from_settings=False)
    return replace(request, effort=effort, fast=fast, from_settings=False)


def cost_range(request: ModelRequest, models: Sequence[Model]) -> tuple[float, float] | None:
    """Returns the least and the most that the request cost. They differ where Fast's price is known only roughly."""
    if request.cost is not None:
        return request.cost, request.cost
    model = model_for(request.model, (model for model in models if model.price))
    if request.flex or not (model and model.price) or (cost := model.price.cost(request.tokens)) is None:
        return None
    if not request.fast:
        return cost, cost
    return (cost * model.fast_factors[0], cost * model.fast_factors[1]) if model.fast_factors else None
