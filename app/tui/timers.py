"""One-shot timers for a screen, at most one for each function."""

import asyncio
from collections.abc import Callable
from contextvars import copy_context

from textual.message_pump import MessagePump


class Timers:
    def __init__(self, owner: MessagePump) -> None:
        self.pending: dict[Callable[[], object], asyncio.TimerHandle] = {}
        self._owner = owner
        self._variables = copy_context()  # Textual needs these, and a harness's exit is reported without them

    def start(self, seconds: float, call: Callable[[], object]) -> None:
        """Replaces any earlier timer for the same function."""

        def fire() -> None:
            self.pending.pop(call, None)
            call()

        if call in self.pending:
            self.pending[call].cancel()
        loop = asyncio.get_running_loop()
        self.pending[call] = loop.call_later(seconds, self._owner.call_later, fire, context=self._variables)
