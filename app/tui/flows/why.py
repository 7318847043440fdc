"""Explains where the chat's model and effort come from, makes them the harness's own default, and undoes that."""

import asyncio
from typing import Any

from textual.app import App

from ....catalog.choice import ChoiceRequest
from ....catalog.errors import TwodialsError
from ....catalog.explanation import Rank
from ....harnesses.capabilities import WritesDefaults
from ....widgets.text_view import Paragraph, diff_paragraphs
from ...chat.workspace import Workspace
from ...services import file_edits
from ...services.defaults import apply_plan, plan_default
from ...services.explain import explain_chat, explanation_lines, shorten_paths
from ..model_lists import refresh_lists
from ..screens.choice import MenuItem, choose, confirm, show_message, wait_for

_SCOPES: dict[Rank, MenuItem] = {
    "user": MenuItem("For me, everywhere", "the user file"),
    "project": MenuItem("For this project", "its shared file"),
    "local": MenuItem("For me, in this project", "its local file"),
}


async def explain(app: App[Any], workspace: Workspace) -> None:
    context = workspace.context
    setup = workspace.dials.setup()
    title = context.lists.listing(workspace.dials.harness).title
    assert workspace.chat.choice
    explanation = await wait_for(app, f"Asking {title}…", explain_chat(context, workspace.chat.choice))
    body = [Paragraph(text, kind) for text, kind in explanation_lines(explanation, context.folder)]
    writable = isinstance(context.lists.harness(workspace.dials.harness), WritesDefaults)
    options = ["Close", "Make this the harness's own default…"] if writable else []
    if await choose(app, f"Why {setup.model.at(setup.effort, setup.fast)}?", body, options) == 1:
        await make_default(app, workspace)


async def make_default(app: App[Any], workspace: Workspace) -> None:
    context, choice = workspace.context, workspace.chat.choice
    model = workspace.dials.setup().model
    harness = context.lists.harness(model.harness)
    title = harness.title
    if not (choice and isinstance(harness, WritesDefaults)):
        raise TwodialsError(
            f"{title} has no default of its own to write. Settings › Defaults has its default for new chats"
        )
    dials = model.at(choice.effort, choice.fast)
    at = await choose(
        app, f"{title}'s own default", [f"Have it start with {dials}:"], [_SCOPES[scope] for scope in harness.scopes]
    )
    if at is None:
        return
    asked = ChoiceRequest(model.id, choice.effort or "default", choice.fast if model.fast_factors else None)
    plan = await wait_for(app, f"Asking {title}…", plan_default(context, model, asked, harness.scopes[at]))
    diff = shorten_paths(plan.diff, context.folder)
    body = diff_paragraphs(diff) if diff else [Paragraph("The file needs no change")]
    body += [Paragraph(shorten_paths(warning, context.folder), "warning") for warning in plan.warnings]
    if not await confirm(app, "Write this?", body, "Write it"):
        return
    _, outcome = await apply_plan(context, plan)
    refresh_lists(app, workspace, [choice.harness])
    body = [shorten_paths(outcome, context.folder), "“Undo” in the palette takes it back"]
    await show_message(app, f"{title}'s own default", body)


async def undo(app: App[Any], workspace: Workspace) -> None:
    context = workspace.context
    step = await asyncio.to_thread(file_edits.last_step, context)
    files = [shorten_paths(path, context.folder) for path in step.paths] or ["The default for new chats"]
    if await confirm(app, "Undo the last change?", files, "Undo it"):
        done = await asyncio.to_thread(file_edits.undo, context, step)
        refresh_lists(app, workspace, context.lists.harnesses)
        workspace.notes.show(shorten_paths(". ".join(done), context.folder))
