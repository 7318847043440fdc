"""Opens, forks, carries over and forgets a window's chats."""

import asyncio
import time
from collections.abc import Sequence

from ...catalog.carry_over import carry, left_out_notice
from ...catalog.choice import Choice
from ...catalog.conversation import Entry, Handoff
from ...catalog.text import one_line
from ...catalog.tool_calls import latest_states
from ..services.conversation_list import ListedChat, chat_for, harness_for
from ..services.endpoints import describe_endpoint
from ..storage.editor_files import EditorFiles
from ..storage.layout import TITLE_LENGTH, Chat
from .workspace import Workspace


async def chat_of(workspace: Workspace, row: ListedChat) -> Chat:
    """Returns the row's chat, making one if only its harness has the conversation."""
    context = workspace.context
    if row.chat:
        return row.chat
    stored = await asyncio.to_thread(context.layout.chats)  # another window may have opened it since this one began
    known = {chat.id: chat for chat in (*stored, *workspace.chats)}
    here = (chat for chat in known.values() if chat.folder == str(context.folder) and not chat.forks)
    if chat := next((chat for chat in here if chat.resume_id == row.id), None):
        return chat
    await context.lists.ensure(row.harness)
    await context.lists.ensure(harness_for(context, row), [row.dials.model] if row.dials.model else [])
    return chat_for(context, row, list(known))


def open_fork(workspace: Workspace, original: Chat) -> None:
    """Opens a chat that goes on in a copy of the original's conversation. Its history comes from the record."""
    title = f"{one_line(original.label, TITLE_LENGTH - 7)} (fork)"
    fork = Chat(original.folder, title=title, choice=original.choice, mode=original.mode, resume_id=original.resume_id)
    fork.started, fork.forks, fork.dials_at, fork.this_chat_only = True, True, time.time(), original.this_chat_only
    fork.endpoint = original.endpoint
    fork.is_endpoint_unknown = original.is_endpoint_unknown
    workspace.select(fork)


def fork_current_chat(workspace: Workspace) -> None:
    """The fork takes the transcript, the draft and any level that was set for the next message."""
    original, controller, once = workspace.chat, workspace.controller, workspace.dials.once
    controller.stop()
    open_fork(workspace, original)
    workspace.controller.add(*latest_states(controller.entries))
    fork, workspace.controller.once = workspace.chat, once
    fork.draft, fork.last_carried_id, original.draft = original.draft, original.last_carried_id, ""
    workspace.context.layout.save(original)
    workspace.save()


def carry_over(workspace: Workspace, choice: Choice, remember: bool, entries: Sequence[Entry]) -> None:
    """Opens a new chat with these entries and the draft. Its harness gets them with the first message."""
    lists, old = workspace.context.lists, workspace.chat
    model, source = lists.require(choice.harness, choice.model), lists.listing(workspace.dials.harness).title
    carried = carry(latest_states(entries), model)
    workspace.move_to_new_chat(choice, remember)
    if carried.exchanges:
        workspace.chat.title, workspace.chat.carries = old.title, True
        workspace.chat.endpoint = describe_endpoint(lists.listing(choice.harness))
        notice = ", and ".join(filter(None, [f"Carried over from {source}", left_out_notice(carried)]))
        workspace.controller.add(*carried.entries, Handoff(notice, model.id, model.level_in_force(choice.effort)))
        workspace.save()


def set_endpoint(workspace: Workspace, choice: Choice) -> None:
    """Continue the active chat's conversation with `choice`, whose endpoint the user has chosen by name."""
    context = workspace.context
    chat = workspace.chat
    if chat.is_endpoint_unknown and chat.resume_id and not chat.forks:
        context.endpoint_log.record_conversation(chat.resume_id, choice.harness)
    chat.choice = choice
    chat.dials_at = time.time()
    chat.endpoint = describe_endpoint(context.lists.listing(choice.harness))
    chat.is_endpoint_unknown = False
    workspace.controller.record.obstacle = None
    workspace.save()
    workspace.on_change()


async def forget(workspace: Workspace, row: ListedChat) -> None:
    """Deletes our chat and its transcript, and hides its conversation until that is used again."""
    context = workspace.context
    if chat := row.chat:
        controller = workspace.controller_of(chat)
        workspace.remove(chat)
        if controller:
            await controller.close()
            context.layout.remove(chat.id)  # again, since closing can save it
        await asyncio.to_thread(context.saver.flush)
        await asyncio.to_thread(context.transcript(chat.id).delete)
        await asyncio.to_thread(EditorFiles(context.home, chat.id).delete_all)
    if resume_id := (None if chat.forks else chat.resume_id) if chat else row.id:
        context.layout.forget(resume_id)
        if chat and chat.choice and not chat.is_endpoint_unknown:  # it may predate endpoints.jsonl
            context.endpoint_log.record_conversation(resume_id, chat.choice.harness)
    await asyncio.to_thread(context.saver.flush)
