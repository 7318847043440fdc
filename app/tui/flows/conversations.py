"""Picking up a conversation, carrying one to another harness, and going on when one cannot be written to."""

import asyncio
from collections.abc import Sequence
from typing import Any

from textual.app import App

from ....catalog.carry_over import carry, carry_notes
from ....catalog.choice import Choice
from ....catalog.conversation import Entry
from ....harnesses.capabilities import KeepsRecords, require
from ....widgets.text_view import Paragraph
from ...chat import opening
from ...chat.record_sync import Obstacle
from ...chat.workspace import OpenInAnotherWindowError, Workspace
from ...services.conversation_list import ListedChat, find_conversation
from ..model_lists import refresh_lists
from ..screens.chats import ChatsScreen
from ..screens.choice import choose, confirm, wait_for
from .endpoint import prompt_for_endpoint

_FORK = "Go on in a fork"
_ABOUT_FORK = "A fork is a copy with all that has been said so far. The original stays as it is."


async def pick_up(app: App[Any], workspace: Workspace, row: ListedChat | None = None, query: str = "") -> None:
    """Opens the row, or the one that the user chooses from the list."""
    if not (row := row or await ChatsScreen(workspace, query).ask(app)):
        return
    chat = await opening.chat_of(workspace, row)
    try:
        workspace.select(chat, replace_empty=True)
    except OpenInAnotherWindowError as error:
        if not chat.started:
            raise
        if await confirm(app, "Open in another window", [f"{error}.", _ABOUT_FORK], _FORK):
            opening.open_fork(workspace, chat)
    refresh_lists(app, workspace, [workspace.dials.harness])


async def offer_conversation(app: App[Any], workspace: Workspace, resume_id: str) -> None:
    """For when the user has left the harness's own interface in another conversation than the chat's."""
    row = await asyncio.to_thread(find_conversation, workspace.context, resume_id, workspace.context.folder)
    if row:
        body = [
            f"You left {workspace.context.lists.listing(row.harness).title} in another conversation, “{row.title}”."
        ]
        if await confirm(app, "Another conversation", body, "Open it here", "Stay in this chat", is_unprompted=True):
            await pick_up(app, workspace, row)


def _carry_preview(workspace: Workspace, choice: Choice, entries: Sequence[Entry]) -> list[Paragraph]:
    """Is empty if there is nothing to carry. It does not wait, or a key meant for its dialog would reach the draft."""
    lists = workspace.context.lists
    model, listing = lists.require(choice.harness, choice.model), lists.listing(choice.harness)
    carried = carry(entries, model)
    notes = carry_notes(carried, model, choice, listing) if carried.exchanges else []
    return [Paragraph(f"{note.text}.", "warning" if note.warning else "text") for note in notes]


async def offer_new_chat(
    app: App[Any],
    workspace: Workspace,
    choice: Choice,
    remember: bool,
    entries: Sequence[Entry] | None = None,
    reason: str | None = None,
    then: str = "",
) -> bool:
    """Offers to go on in a new chat, and returns whether the user did.

    `entries` are carried in place of the whole chat. `reason` is for a choice that does not leave the harness.
    """
    lists, chat = workspace.context.lists, workspace.chat
    if chat.resume_id and not (workspace.controller.record.has_read or workspace.controller.busy):
        await wait_for(app, "Reading the conversation…", workspace.controller.catch_up())
    entries = list(workspace.controller.entries) if entries is None else entries
    there, name = lists.listing(choice.harness).title, lists.require(choice.harness, choice.model).full_name
    preview = _carry_preview(workspace, choice, entries)
    draft = ", with my draft" if chat.draft else ""
    options = [f"Carry it over to a new chat on {there}{draft}"] if preview else []
    options += [f"Start an empty chat on {there}{draft}", "Stay here"]
    reason = reason or f"{name} runs on {there}, so it needs a new chat."
    body = [Paragraph(f"{reason} This one stays as it is."), *preview, *([Paragraph(then)] if then else [])]
    answer = await choose(
        app, "Another harness" if workspace.dials.leaves_harness(choice) else "A new chat", body, options
    )
    if answer is None or answer == len(options) - 1 or workspace.chat is not chat:
        return False
    opening.carry_over(workspace, choice, remember, entries if preview and answer == 0 else [])
    return True


async def get_past_obstacle(app: App[Any], workspace: Workspace) -> bool:
    """Asks what to do about a conversation that cannot be written to. Returns whether the draft can go now."""
    controller, choice = workspace.controller, workspace.chat.choice
    if not (choice and controller.record.obstacle):
        return False
    if controller.record.obstacle in (Obstacle.UNKNOWN_ENDPOINT, Obstacle.CHANGED_ENDPOINT):
        return await prompt_for_endpoint(app, workspace, choice)
    problem = f"{workspace.context.lists.listing(choice.harness).title} {controller.record.obstacle}"
    if controller.record.obstacle is Obstacle.OPEN_ELSEWHERE:
        delay = require(workspace.context.lists.harness(choice.harness), KeepsRecords).letting_go
        body = [f"{problem}, and two at once would lose each other's turns. {delay}".rstrip(), _ABOUT_FORK]
        if forking := await confirm(
            app, "Open somewhere else", body, _FORK, "Wait until it is free", is_unprompted=True
        ):
            opening.fork_current_chat(workspace)
        return forking
    entries = list(controller.entries)
    preview = _carry_preview(workspace, choice, entries)
    why = "It may belong to another account, or have been deleted. This chat keeps its link to it."
    options = ["Carry it over to a new chat"] if preview else []
    options += ["Start an empty chat", "Leave it for now"]
    body = [f"{problem}. {why}", *preview]
    # It opens on the last option, since the others can send text to another account than the chat's.
    answer = await choose(app, "Conversation not found", body, options, start=len(options) - 1, is_unprompted=True)
    if answer is None or answer == len(options) - 1:
        return False
    opening.carry_over(workspace, choice, False, entries if preview and answer == 0 else [])
    return True
