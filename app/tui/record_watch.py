"""The window's regular look at its chats.

It keeps the one in front level with its harness's record, finds the conversations that an empty one offers, and has
the harnesses of idle ones stopped.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from ...harnesses.system import import_in_thread
from ...widgets.drawing.chat_rows import ChatRow
from ..chat.idle_chats import IdleChats
from ..chat.workspace import Workspace

_LOOK_SECONDS = 2.0  # between looks at the record, which cost a few `stat` calls while it is unchanged


class RecordWatch:
    def __init__(self, workspace: Workspace, on_change: Callable[[], None]) -> None:
        self.latest: list[ChatRow] = []
        self._workspace, self._on_change = workspace, on_change
        self._idle_chats = IdleChats(workspace)
        self._seen: object = None
        self._look_now = asyncio.Event()

    @property
    def _state(self) -> object:
        workspace = self._workspace
        folders = [listing.config_folder for listing in workspace.context.lists.all()]
        return workspace.chat.id, len(workspace.chats), folders

    def notice_changes(self) -> None:
        """Looks at once if another chat has come to the front, or a harness has said where its records are."""
        if self._seen is not None and self._seen != self._state:
            self._look_now.set()

    async def follow(self) -> None:
        workspace = self._workspace
        while True:
            self._look_now.clear()
            is_new, self._seen = self._seen != self._state, self._state
            controller = workspace.controller
            if workspace.chat.resume_id and not controller.busy:
                await import_in_thread("..chat.record_sync", __package__)
                await controller.catch_up()
            elif is_new and not controller.entries:
                await import_in_thread(".recent_chats", __package__)
                from .recent_chats import latest_chats

                self.latest = await latest_chats(workspace)
                self._on_change()
            await self._idle_chats.stop_harnesses()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._look_now.wait(), _LOOK_SECONDS)
