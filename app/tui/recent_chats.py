"""This folder's chats and conversations as the screen lists them, in full or the latest few."""

import asyncio
import time
from collections.abc import Generator
from contextlib import closing
from itertools import islice

from ...catalog.names import display_name, short_name
from ...catalog.text import format_age
from ...widgets.drawing.chat_rows import ChatRow
from ..chat.workspace import Workspace
from ..services.conversation_list import ListedChat, list_chats

_LATEST = 4


def listed_chats(workspace: Workspace) -> Generator[ListedChat]:
    """Blocks, so run it on a thread. A chat with nothing in it is left out."""
    context = workspace.context
    own = {chat.id: chat for chat in (*context.layout.chats(context.folder), *workspace.chats)}
    chats = [chat for chat in own.values() if chat.started or chat.title or chat.draft.strip()]
    yield from list_chats(context, context.folder, chats, context.layout.forgotten())


def row_view(workspace: Workspace, row: ListedChat, now: float) -> ChatRow:
    listing = workspace.context.lists.listing(row.harness)
    harness, dials = listing.title.removesuffix(" (demo)"), row.dials_text
    if model := listing.find(row.dials.model):  # the harness's own spelling, as in the picker
        dials = dials.replace(display_name(model.id), model.name, 1)
    is_open = bool(row.chat and not row.chat.closed)
    return ChatRow(row.title, format_age(now - row.at), harness, short_name(dials), is_open, row)


async def latest_chats(workspace: Workspace) -> list[ChatRow]:
    """Returns the latest few that are not among the tabs."""

    def read() -> list[ListedChat]:
        with closing(listed_chats(workspace)) as rows:
            return list(islice((row for row in rows if not row.chat or row.chat.closed), _LATEST))

    return [row_view(workspace, row, time.time()) for row in await asyncio.to_thread(read)]
