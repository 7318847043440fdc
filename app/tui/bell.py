"""Rings the terminal's bell for a chat that needs an answer, or that finishes out of sight."""

from collections.abc import Callable

from ..chat.workspace import Workspace


class Bell:
    def __init__(self, workspace: Workspace, ring: Callable[[], None]) -> None:
        self._workspace, self._ring = workspace, ring
        self._working: set[str] = set()
        self._ended: dict[str, int] = {}  # a turn that nobody asked for can begin and end between two looks
        self._asking: set[tuple[str, str]] = set()

    def notice_changes(self, is_watched: bool) -> None:
        """`is_watched` is whether the chat in front can be seen."""
        workspace = self._workspace
        controllers = [each for chat in workspace.open_chats if (each := workspace.controller_of(chat))]
        working = {each.chat.id for each in controllers if each.is_working}
        asking = {(each.chat.id, key) for each in controllers if each.session for key in each.session.agent_requests}
        unseen = {each.chat.id for each in controllers if not (is_watched and each.chat is workspace.chat)}
        ended = {each.chat.id: each.session.turns_ended for each in controllers if each.session}
        have_worked = self._working | {key for key, count in ended.items() if count > self._ended.get(key, 0)}
        if asking - self._asking or (have_worked - working) & unseen:
            self._ring()
        self._working, self._asking, self._ended = working, asking, ended
