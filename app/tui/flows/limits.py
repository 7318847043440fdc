"""Offers the models that still have room, once a message has been refused for a limit. It never switches by itself."""

import time
from collections.abc import Callable
from math import inf
from typing import Any

from textual.app import App

from ....catalog.choice import Choice, decide_choice
from ....catalog.levels import label
from ....catalog.limits import percent_text, reached_text
from ....catalog.models import FAST, Model
from ....catalog.names import bare_id
from ...chat.workspace import Workspace
from ..screens.choice import MenuItem, choose

_OF_THE_SAME_HARNESS = 3


def choices_with_room(workspace: Workspace, now: float) -> list[tuple[Model, Choice]]:
    """Returns a few other models of the chat's harness, then each other one's usual model and its nearest in price."""
    context, current = workspace.context, workspace.chat.choice
    found: list[tuple[Model, Choice]] = []

    def price_gap(model: Model) -> float:
        own = workspace.dials.model and workspace.dials.model.price
        return abs(model.price.output - own.output) if own and model.price else inf

    for listing in sorted(context.lists.all(), key=lambda listing: listing.harness != workspace.dials.harness):
        plan, is_own = context.limits.plan(listing.harness), listing.harness == workspace.dials.harness
        models = [model for model in listing.models if model.listed and plan.has_room(model, now)]
        if listing.harness not in context.lists.main and not context.ids_in_use(listing.harness):
            continue  # one that was never picked may only have a free model, at a provider that the user never chose
        if listing.problem or (is_own and (not workspace.dials.model or plan.has_room(workspace.dials.model, now))):
            continue  # without knowing which limit it was, no other model of the harness is known to have room
        if is_own:
            distinct = {bare_id(model.sent_id): model for model in reversed(models) if model.id != "default"}
            models = [model for model in models if model in distinct.values()][:_OF_THE_SAME_HARNESS]
            found += [(model, decide_choice(model, None, current, None)) for model in models]
        elif models:
            usual = listing.find(context.default_model(listing.harness))
            roomy = [each for each in models if not plan.is_near(each, now)] or models
            nearest = min(roomy, key=lambda model: (price_gap(model), model is not usual, model.id == "default"))
            offers = [usual] if usual and not plan.is_near(usual, now) else []
            offers += [] if offers and price_gap(offers[0]) <= price_gap(nearest) else [nearest]
            found += [(model, decide_choice(model, None, current, None)) for model in offers]
    return found


async def offer_other_models(app: App[Any], workspace: Workspace, apply_choice: Callable[[Choice, bool], None]) -> None:
    context, chat, model, now = workspace.context, workspace.chat, workspace.dials.model, time.time()
    if not (model and (choices := choices_with_room(workspace, now))):
        return workspace.notes.show("No other model has room")
    limit = context.limits.plan(model.harness).tightest(model, now)
    reached = reached_text(context.lists.listing(model.harness).title, limit, now)
    about = "The other models have room: each shows how much of its tightest limit is used."
    body = [f"{reached}.", f"{about} Your draft is kept, and goes only when you send it."]
    options = [MenuItem(f"Stay on {model.full_name}")]
    for other, choice in choices:
        tightest = context.limits.plan(other.harness).tightest(other, now)
        where = context.lists.listing(other.harness).title if other.harness != model.harness else ""
        level, fast = other.level_in_force(choice.effort), other.fast_in_force(choice.fast)
        price = other.price and f"${other.price} per 1M" + (f" without {FAST}" if fast else "")
        details = [where, tightest and f"{percent_text(tightest)} used", price]
        dials = " · ".join(filter(None, [other.full_name, level and label(level), FAST if fast else ""]))
        options.append(MenuItem(dials, " · ".join(filter(None, details))))
    answer = await choose(app, "Limit reached", body, [*options, "Another model…"], is_unprompted=True)
    if answer == len(options):
        await app.screen.run_action("pick")
    elif answer and workspace.chat is chat:
        apply_choice(choices[answer - 1][1], False)  # a limit passes, so the default for new chats stays
