"""Opens the dialog of an agent's request, and closes it if the agent withdraws the request.

A request never opens by itself over a draft, where the next Enter or digit would answer it.
"""

from collections.abc import Callable
from enum import Enum, auto

from textual.worker import Worker

from ...catalog.errors import TwodialsError
from ..chat.workspace import Workspace
lazy from ..services.session import Session

QUIET_SECONDS = 0.6  # without a key before a dialog opens by itself
QUIET_AFTER_DRAFT_SECONDS = 2.0  # since a user who has cleared the draft may be about to rewrite it


class Opening(Enum):
    """What opens a request's dialog."""

    BY_KEY = auto()
    UNPROMPTED = auto()
    AFTER_DRAFT = auto()  # unprompted, once the draft that it waited behind is gone


class RequestWatch:
    def __init__(self, workspace: Workspace, ask: Callable[[Session, str, Opening], Worker[None]]) -> None:
        """`ask` opens the dialog for a session and a request id."""
        self._workspace = workspace
        self._ask = ask
        self._has_waited_for_draft = False
        self._open: tuple[Session, str, Worker[None]] | None = None

    def notice_changes(self, quiet_seconds: float) -> bool:
        """Return True if a request waits only for a longer `quiet_seconds`, so that this must be called again soon."""
        self._close_withdrawn_request()
        session = self._workspace.controller.session
        if not (session and session.agent_requests):
            self._has_waited_for_draft = False
            return False
        if self._workspace.chat.draft:
            self._has_waited_for_draft = True
            return False
        if quiet_seconds < (QUIET_AFTER_DRAFT_SECONDS if self._has_waited_for_draft else QUIET_SECONDS):
            return True
        self.open_request(Opening.AFTER_DRAFT if self._has_waited_for_draft else Opening.UNPROMPTED)
        return False

    def open_request(self, opening: Opening) -> None:
        session = self._workspace.controller.session
        if not (session and session.agent_requests):
            raise TwodialsError("No request is waiting in this chat")
        request_id = next(iter(session.agent_requests))
        self._open = session, request_id, self._ask(session, request_id, opening)

    def _close_withdrawn_request(self) -> None:
        if not self._open:
            return
        session, request_id, worker = self._open
        if request_id not in session.agent_requests:
            worker.cancel()
            self._open = None
