"""One turn of a session while it runs: its reply so far, its times, and how it ended."""

import asyncio
from enum import StrEnum

from ...catalog.conversation import Receipt
from ...harnesses import events
from ...harnesses.contract import SessionSetup
from ...harnesses.process.child import running_time


class Activity(StrEnum):
    """What a turn is doing, as the screen names it."""

    WAITING = "Waiting"
    THINKING = "Thinking"
    WRITING = "Writing"
    USING_A_TOOL = "Working"


class Turn:
    def __init__(self, setup: SessionSetup) -> None:
        self.setup = setup
        self.started_at = self.last_event_at = running_time()
        self.activity = Activity.WAITING
        self.message_id: str | None = None
        self.tool_calls = 0
        self.reply: list[str] = []
        self.receipt: Receipt | None = None
        self.ended: asyncio.Future[events.TurnEnded] = asyncio.get_running_loop().create_future()

    @property
    def reply_so_far(self) -> str:
        """Keeps the pieces joined, or a long reply would be joined from all of them again for each frame."""
        self.reply[:] = ["".join(self.reply)]
        return self.reply[0]

    @property
    def seconds(self) -> float:
        return running_time() - self.started_at

    @property
    def silent_seconds(self) -> float:
        return running_time() - self.last_event_at

    async def ending(self) -> events.TurnEnded:
        """Waits for the turn to end. Cancelling the wait does not cancel the turn."""
        return await asyncio.shield(self.ended)
