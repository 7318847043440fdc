"""Adding, changing, testing and removing gateways, from Settings › Gateway."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from textual.app import App

from ....catalog.errors import TwodialsError, UsageError
from ....catalog.gateways import SENDABLE_LEVELS, Gateway, GatewayModel, parse_window
from ....catalog.levels import Level, label
from ....catalog.lookup import could_be_id
from ....catalog.search import SearchIndex
from ....catalog.text import plural
from ....harnesses.gateways.harness import chosen_models
from ....harnesses.system import import_in_thread
from ...chat.workspace import Workspace
from ...services.context import Context
from ...services.gateway_models import as_model, merge_listing
from ...storage.model_levels import save_levels
from ..model_lists import refresh_lists
from ..screens.choice import ChoiceDialog, MenuItem, choose, show_message, wait_for
from ..screens.gateway_form import GatewayForm
from ..screens.gateway_models import GatewayModelsScreen
from ..screens.prompt import PromptDialog

_Models = list[GatewayModel] | None  # None leaves the chosen models as they are


async def add(app: App[Any], workspace: Workspace) -> None:
    if workspace.context.demo:
        raise TwodialsError("The demo connects to nothing, so it has no gateways")
    if gateway := await GatewayForm(taken_names=workspace.context.gateways.all()).ask(app):
        _save(app, workspace, gateway)
        if (models := await _choose_models(app, gateway)) is not None:
            _save(app, workspace, gateway, models)


async def manage(app: App[Any], workspace: Workspace, gateway: Gateway) -> None:
    steps = {
        "Choose its models": _choose_models,
        "Add a model by its id": _add_by_id,
        "Set a model's levels": _set_levels,
        "Test the connection": _test_connection,
        "Change its URL, key or harness": None,
        "Set a model's context window": _set_window,
    }
    if (at := await choose(app, gateway.name, [], list(steps))) is None:
        return
    if step := list(steps.values())[at]:
        if (models := await step(app, gateway)) is not None:
            _save(app, workspace, gateway, models)
    elif changed := await GatewayForm(gateway).ask(app):
        _save(app, workspace, changed)


def remove(context: Context, name: str) -> None:
    context.gateways.remove(name)
    context.reload_gateways()


def _save(app: App[Any], workspace: Workspace, gateway: Gateway, models: _Models = None) -> None:
    workspace.context.gateways.save(gateway, models)
    workspace.context.reload_gateways()
    refresh_lists(app, workspace, [gateway.name])


async def _fetch(app: App[Any], gateway: Gateway) -> list[GatewayModel]:
    async def fetch() -> list[GatewayModel]:
        await import_in_thread("....harnesses.gateways.fetch", __package__)
        from ....harnesses.gateways.fetch import fetch_models

        return await fetch_models(gateway)

    return await wait_for(app, f"Asking {gateway.url} for its models…", fetch())


async def _test_connection(app: App[Any], gateway: Gateway) -> None:
    listed = await _fetch(app, gateway)
    summary = f"It lists {plural(len(listed), 'model')}, {sum(bool(each.levels) for each in listed):,} with levels."
    caveat = "Some gateways list without a key, and check it only in a chat."
    await show_message(app, f"{gateway.name} answers", [summary, caveat])


async def _choose_models(app: App[Any], gateway: Gateway) -> _Models:
    known = merge_listing(chosen_models(gateway), await _fetch(app, gateway))
    index = await asyncio.to_thread(lambda: SearchIndex([as_model(gateway, model) for model in known.values()]))
    ticked = await GatewayModelsScreen(gateway.name, index, [model.id for model in chosen_models(gateway)]).ask(app)
    return None if ticked is None else [model for model in known.values() if model.id in ticked]


async def _ask_id(app: App[Any]) -> str | None:
    typed = ""
    while (typed := await PromptDialog("The model's id", typed).ask(app)) is not None and not could_be_id(typed):
        await show_message(app, "The model's id", ["An id has no spaces, and does not begin with a dash"])
    return typed


async def _add_by_id(app: App[Any], gateway: Gateway) -> _Models:
    if not (typed := await _ask_id(app)):
        return None
    models = chosen_models(gateway)
    return models if any(model.id == typed for model in models) else [*models, GatewayModel(typed)]


async def _which(app: App[Any], models: list[GatewayModel], describe: Callable[[GatewayModel], str]) -> int | None:
    if not models:
        raise TwodialsError("Choose its models first")
    return await choose(app, "Which model?", [], [MenuItem(model.id, describe(model)) for model in models])


async def _set_levels(app: App[Any], gateway: Gateway) -> _Models:
    models = chosen_models(gateway)
    if (at := await _which(app, models, lambda model: ", ".join(model.levels) or "no levels")) is None:
        return None
    if (levels := await _tick_levels(app, models[at].id, models[at].levels)) is None:
        return None
    models[at] = models[at].with_users_levels(levels)
    return models


async def _tick_levels(app: App[Any], model_id: str, levels: Sequence[str]) -> tuple[Level, ...] | None:
    body = ["Tick the levels that the model accepts. Any that its harness cannot send are not offered."]
    ticked = [index for index, level in enumerate(SENDABLE_LEVELS) if level in levels]
    dialog = ChoiceDialog(f"Levels of {model_id}", body, [label(level) for level in SENDABLE_LEVELS], ticked=ticked)
    chosen = await dialog.ask(app)
    return None if chosen is None else tuple(SENDABLE_LEVELS[index] for index in chosen)


async def _set_window(app: App[Any], gateway: Gateway) -> _Models:
    models = chosen_models(gateway)
    at = await _which(app, models, lambda model: f"{model.context:,} tokens" if model.context else "not known")
    if at is None:
        return None
    title, typed = "Its context window in tokens, or auto", ""
    while (typed := await PromptDialog(title, typed).ask(app)) is not None:
        try:
            models[at] = models[at].with_users_context(parse_window(typed))
        except UsageError as problem:
            await show_message(app, title, [str(problem)])
            continue
        if not models[at].context:
            with suppress(TwodialsError):  # it stays unknown until the gateway next answers
                models[at] = merge_listing([models[at]], await _fetch(app, gateway))[models[at].id]
        return models
    return None


async def set_provider_levels(app: App[Any], workspace: Workspace, harness: str) -> None:
    """Sets the levels of a model from the harness's custom provider, which also puts it in the picker."""
    context = workspace.context
    listing, users = context.lists.listing(harness), context.lists.workdir.levels_on(harness)
    ids = dict.fromkeys([listing.default_model, *users, *workspace.dials.ids_in_use(harness)])
    models = [model for model_id in ids if (model := listing.find(model_id))]
    items = [MenuItem(model.id, ", ".join(model.levels) or "no levels") for model in models]
    if (at := await choose(app, "Which model?", [], [*items, MenuItem("Another, by its id")])) is None:
        return
    if not (model_id := models[at].id if at < len(models) else await _ask_id(app)):
        return
    known = listing.find(model_id)
    if (levels := await _tick_levels(app, model_id, known.levels if known else ())) is not None:
        save_levels(context.settings, f"{harness}:{model_id}", levels)
        context.reload_gateways()
        refresh_lists(app, workspace, [harness])
