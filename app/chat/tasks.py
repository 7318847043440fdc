"""Tracks one chat's asyncio tasks, and shuts them down before its session."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from ..services.background import spawn
from ..services.session import Session

Task = asyncio.Task[None]


class ChatTasks:
    def __init__(self) -> None:
        self.one_at_a_time = asyncio.Lock()  # for starting the harness, and for reading its record
        self._running: set[Task] = set()
        self._shutdown: Task | None = None

    def spawn(self, work: Coroutine[Any, Any, None]) -> Task:
        task = spawn(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    async def wait(self, task: Task | None) -> None:
        """Cancelling the wait leaves the task running, and the reverse."""
        if task:
            await asyncio.wait([task])

    def is_current(self, task: Task | None) -> bool:
        return task is asyncio.current_task()

    def end(self, session: Session | None) -> None:
        """Cancels every task. The session closes in the background, once they have stopped."""
        tasks = list(self._running)
        for task in tasks:
            task.cancel()
        if session or tasks:
            self._shutdown = spawn(_close_after([*tasks, *filter(None, [self._shutdown])], session))

    async def ended(self) -> None:
        if self._shutdown:
            await asyncio.wait([self._shutdown])


async def _close_after(tasks: list[Task], session: Session | None) -> None:
    await asyncio.gather(*tasks, return_exceptions=True)
    if session:
        await session.close()
