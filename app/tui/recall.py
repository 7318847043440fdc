"""Brings earlier messages back into the composer with Up and Down."""

from ...catalog.conversation import Entry, UserMessage
from ...widgets.composer import Composer
from ..chat.workspace import Workspace

_OTHER_CHATS = 10


def _messages(entries: list[Entry]) -> list[str]:
    return [entry.text for entry in reversed(entries) if isinstance(entry, UserMessage)]


class Recall:
    """Goes back through this chat's messages, then those of the folder's latest other chats."""

    def __init__(self, workspace: Workspace, composer: Composer) -> None:
        self._workspace, self._composer = workspace, composer
        self._unsent: dict[str, list[tuple[int, str]]] = {}  # by chat, each with the length of its transcript then
        self._has_read_others = False
        self._messages: list[str] = []  # the newest first
        self._at = -1
        self._shown: tuple[str, str] | None = None  # the chat, and the text as it was recalled

    def note(self, text: str) -> None:
        """Keeps what will be in no transcript: a command of ours, or a draft that was cleared."""
        known = len(self._workspace.controller.entries)
        self._unsent.setdefault(self._workspace.chat.id, []).append((known, text))

    async def _of_other_chats(self) -> list[str]:
        import asyncio

        workspace = self._workspace
        others = [chat for chat in workspace.chats if chat is not workspace.chat and chat.started]
        latest = sorted(others, key=lambda chat: chat.used_at, reverse=True)[:_OTHER_CHATS]

        def read() -> list[str]:
            workspace.context.saver.flush()
            return [text for chat in latest for text in _messages(workspace.context.transcript(chat.id).read())]

        return await asyncio.to_thread(read)

    @property
    def _is_recalling(self) -> bool:
        composer = self._composer
        return self._shown == (self._workspace.chat.id, composer.text) and composer.cursor_at_end_of_text

    def takes_key(self, key: str) -> bool:
        """A draft is never replaced: once there is one, or a recalled message is edited, the keys move the cursor."""
        return key in ("up", "down") and (self._is_recalling or (key == "up" and not self._composer.text))

    async def step(self, back: bool) -> None:
        if not self._is_recalling:
            self._messages, self._at, self._has_read_others = self._of_this_chat(), -1, False
        if back and self._at + 1 == len(self._messages) and not self._has_read_others:
            others = await self._of_other_chats()
            self._messages, self._has_read_others = list(dict.fromkeys(self._messages + others)), True
        self._at = max(min(self._at + (1 if back else -1), len(self._messages) - 1), -1)
        self._composer.show(self._messages[self._at] if self._at >= 0 else "", reset_undo=False)
        self._shown = (self._workspace.chat.id, self._composer.text) if self._at >= 0 else None

    def _of_this_chat(self) -> list[str]:
        chat, entries = self._workspace.chat, self._workspace.controller.entries
        sent = [(at + 1, entry.text) for at, entry in enumerate(entries) if isinstance(entry, UserMessage)]
        in_order = sorted([*sent, *self._unsent.get(chat.id, [])], key=lambda each: each[0])
        return list(dict.fromkeys(reversed([*(text for _, text in in_order), *chat.waiting])))
