"""Stops the harness of each chat that is idle behind another, since it takes far more memory than the chat."""

import time

from .controller import ChatController
from .workspace import Workspace

_IDLE_SECONDS = 1.5  # so that looking at another chat for a moment restarts nothing
_LOOK_AGAIN_SECONDS = 30  # at one that holds state


class IdleChats:
    """A stopped chat goes on as a reopened one does: its harness starts again as the user types."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._due: dict[ChatController, float] = {}

    def _is_idle(self, controller: ChatController) -> bool:
        is_running = controller.session is not None and controller.session.is_open
        return is_running and not controller.busy and controller.chat is not self._workspace.chat

    async def stop_harnesses(self) -> None:
        now, idle = time.monotonic(), filter(self._is_idle, self._workspace.controllers)
        self._due = {controller: self._due.get(controller, now + _IDLE_SECONDS) for controller in idle}
        for controller in [controller for controller, due in self._due.items() if due <= now]:
            self._due[controller], known = now + _LOOK_AGAIN_SECONDS, len(controller.entries)
            may_stop = controller.session and await controller.session.can_stop_without_loss()
            if may_stop and self._is_idle(controller) and len(controller.entries) == known:
                controller.stop()
