"""Saving a template, and starting a chat from one."""

import asyncio
from collections.abc import Callable
from typing import Any

from textual.app import App

from ....catalog.errors import TwodialsError
from ....catalog.models import FAST
from ...chat.workspace import Workspace
from ...storage.settings import Settings
from ..screens.choice import MenuItem, choose, confirm
from ..screens.prompt import PromptDialog


def template_items(settings: Settings) -> list[MenuItem]:
    def describe(name: str) -> str:
        try:
            request = settings.template(name)
        except TwodialsError:
            return "cannot be read"
        return " · ".join(filter(None, (request.model, request.effort, FAST if request.fast else "")))

    return [MenuItem(name, describe(name)) for name in settings.template_names]


async def save(app: App[Any], workspace: Workspace) -> None:
    setup = workspace.dials.setup()
    name = await PromptDialog(f"Save {setup.model.at(setup.effort, setup.fast)} as", placeholder="a name").ask(app)
    if not name:
        return
    taken = name.lower() in map(str.lower, workspace.context.settings.template_names)
    if not taken or await confirm(app, f"There is a template “{name}”", [], "Replace it"):
        workspace.context.settings.save_template(name, workspace.dials.shown_choice())
        workspace.notes.show(f"Saved the template “{name}”. Start with it from the palette, or with --template")


async def start(app: App[Any], workspace: Workspace, save_draft: Callable[[], None]) -> None:
    context = workspace.context
    await asyncio.to_thread(context.settings.reload)
    if not (options := template_items(context.settings)):
        raise TwodialsError("There are no templates yet. The palette saves this model and effort as one")
    at = await choose(app, "New chat from a template", [], options)
    if at is None:
        return
    request = context.settings.template(options[at].label)
    if request.model:
        harness, model_id = context.lists.locate(request.model)
        await context.lists.ensure(harness, [model_id])
    save_draft()
    workspace.new_chat(context.choose(request))
