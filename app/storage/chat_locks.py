"""Locks that keep a chat to one window, since two would overwrite each other's drafts."""

import os
from contextlib import suppress
from pathlib import Path

from ...harnesses.locks import try_lock
from .home import Home


class ChatLocks:
    """The system drops a lock when its process dies, so a killed window holds no chat."""

    def __init__(self, home: Home) -> None:
        self._folder = home.locks
        self._held: dict[str, int | None] = {}

    def _path(self, chat_id: str) -> Path:
        return self._folder / f"chat-{chat_id}.lock"

    def holds(self, chat_id: str) -> bool:
        return chat_id in self._held

    def is_free(self, chat_id: str) -> bool:
        """Returns whether this window holds the lock or could take it."""
        if self.holds(chat_id):
            return True
        free = self.take(chat_id)
        self.release(chat_id)
        return free

    def take(self, chat_id: str) -> bool:
        path = self._path(chat_id)
        while chat_id not in self._held:
            try:
                self._folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                self._folder.mkdir(exist_ok=True, mode=0o700)
                descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
            except OSError:
                self._held[chat_id] = None  # saving will fail here too, so nothing can be overwritten
                break
            if not try_lock(descriptor):
                os.close(descriptor)
                return False
            if os.fstat(descriptor).st_nlink:
                self._held[chat_id] = descriptor
            else:  # its last holder removed it just after we opened it
                os.close(descriptor)
        return True

    def release(self, chat_id: str) -> None:
        if (descriptor := self._held.pop(chat_id, None)) is not None:
            with suppress(OSError):
                self._path(chat_id).unlink()
            os.close(descriptor)

    def release_all(self) -> None:
        for chat_id in list(self._held):
            self.release(chat_id)
