"""Delivers keys to widgets in the order in which they were typed, even when the focus moves between them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from textual import events
from textual.app import App
from textual.message_pump import MessagePump
from textual.widgets import TextArea

KeyOrPaste = events.Key | events.Paste
_MAX_POLLS = 200
_CANCEL_KEYS = ("escape", "ctrl+c", "ctrl+q")


class KeyQueue:
    """Textual hands each key to whatever has the focus at that instant, and runs bindings later.

    So keys that come in a burst, as those typed during start-up do, would overtake the key that moves the focus.
    Here a key that is not plain text waits for those before it to take effect, and those after it wait for it.
    """

    def __init__(self, app: App[Any], deliver: Callable[[KeyOrPaste], Awaitable[None]]) -> None:
        self.last_key_at = 0.0
        self.is_paused: Callable[[], bool] = lambda: False  # call `wake` when it may have changed
        self._app, self._deliver = app, deliver
        self._waiting: list[KeyOrPaste] = []
        self._woken = asyncio.Event()
        self._text_in_flight = False
        self.is_idle = True

    def put(self, event: KeyOrPaste) -> None:
        self.last_key_at, self.is_idle = event.time, False
        self._waiting.append(event)
        self.wake()

    def discard_key(self, key: str) -> None:
        """Remove each press of `key` that has not been delivered yet."""
        self._waiting = [event for event in self._waiting if not (isinstance(event, events.Key) and event.key == key)]

    def wake(self) -> None:
        self._woken.set()

    async def replay(self, keys: Iterable[KeyOrPaste]) -> None:
        """Delivers these keys ahead of the queued ones, and returns once they have taken effect."""
        for event in keys:
            await self._deliver_in_order(event)
        await self._drain()

    async def feed(self) -> None:
        while True:
            await self._woken.wait()
            self._woken.clear()
            while event := self._next():
                await self._deliver_in_order(event)
            self.is_idle = not self._waiting

    async def _deliver_in_order(self, event: KeyOrPaste) -> None:
        if self._app.screen_stack and not self._app.screen.is_mounted:  # a flow has just opened a dialog
            await self._drain()
        typed = isinstance(event, events.Key) and event.is_printable and "+" not in event.key
        is_text = typed and isinstance(self._app.focused, TextArea)  # elsewhere a digit can be an answer
        if self._text_in_flight and not is_text:
            await self._drain()
        try:
            await self._deliver(event)
        except Exception as error:  # from an action that the key ran. Later keys must still be delivered
            asyncio.get_running_loop().call_exception_handler({"message": "An action failed", "exception": error})
        if not is_text:
            await self._drain()
        self._text_in_flight = is_text

    def _next(self) -> KeyOrPaste | None:
        paused = bool(self._waiting) and self.is_paused()
        for at, event in enumerate(self._waiting):
            if not paused or (isinstance(event, events.Key) and event.key in _CANCEL_KEYS):
                return self._waiting.pop(at)
        return None

    async def _drain(self) -> None:
        """Follow the key from the focused widget up to the app, then wait for a screen that it may have opened."""
        if not self._app.screen_stack:
            return
        screen = self._app.screen
        start = self._app.focused or screen
        # Twice for the first, since what it posts about the key joins its own queue.
        for node in (start, *start.ancestors_with_self):
            await _wait_for_queue(node)
        while self._app.screen_stack and self._app.screen is not screen:
            screen = self._app.screen
            for node in (self._app, screen, self._app):
                await _wait_for_queue(node)


async def _wait_for_queue(node: MessagePump) -> None:
    reached = asyncio.get_running_loop().create_future()
    # A lambda, since Textual inspects what it is given, and that is slow for a built-in.
    if node.call_later(lambda: reached.set_result(None)):
        for _ in range(_MAX_POLLS):  # a dialog that closes meanwhile never gets there
            await asyncio.wait([reached], timeout=0.01)
            if reached.done() or not node.is_attached:
                return
