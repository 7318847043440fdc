"""Asks where a chat's history may go, when its endpoint is unknown or has changed. No endpoint is preselected."""

import asyncio
from typing import Any

from textual.app import App

from ....catalog.choice import Choice
from ....catalog.history import RecordedDials
from ...chat import opening
from ...chat.workspace import Workspace
from ...services.context import Context
from ...services.conversation_list import adopt_recorded_choice, find_conversation
from ...services.endpoints import describe_endpoint, get_runner_name, list_gateway_names
from ..screens.choice import MenuItem, choose, wait_for


async def prompt_for_endpoint(app: App[Any], workspace: Workspace, current: Choice) -> bool:
    """Return True if the user has chosen an endpoint for the active chat, whose choice is `current`."""
    context = workspace.context
    chat = workspace.chat
    if chat.is_endpoint_unknown:
        choices = await wait_for(app, "Listing the endpoints…", _list_choices(context, current, chat.resume_id or ""))
        reason = "twodials cannot tell where this conversation ran."
    else:
        choices = [current]
        endpoint = describe_endpoint(context.lists.listing(current.harness))
        reason = f"This chat's endpoint was {chat.endpoint}. It is now {endpoint}."
    body = [reason, "The one that you choose receives the whole history."]
    options = [MenuItem("Send nothing"), *(_build_option(context, choice) for choice in choices)]
    answer = await choose(app, "Where should it continue?", body, options, is_unprompted=True)
    if not answer or workspace.chat is not chat:
        return False
    opening.set_endpoint(workspace, choices[answer - 1])
    return True


async def _list_choices(context: Context, current: Choice, resume_id: str) -> list[Choice]:
    """Return a choice on each endpoint that can resume the conversation, at its recorded model where possible."""
    row = await asyncio.to_thread(find_conversation, context, resume_id, context.folder)
    dials = row.dials if row else RecordedDials()
    runner_name = get_runner_name(context, current.harness)
    choices: list[Choice] = []
    for name in (runner_name, *list_gateway_names(context, runner_name)):
        if name == current.harness:
            choices.append(current)
            continue
        await context.lists.ensure(name, [dials.model] if dials.model else [])
        if context.lists.listing(name).models:
            choices.append(adopt_recorded_choice(context, dials, name))
    return choices


def _build_option(context: Context, choice: Choice) -> MenuItem:
    listing = context.lists.listing(choice.harness)
    return MenuItem(f"{listing.title} ({listing.provider})", context.lists.describe(choice))
