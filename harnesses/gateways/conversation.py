"""A chat on a gateway: the harness's own conversation, kept in step with the gateway's window and watched over."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from math import inf
from typing import Self

from msgspec.structs import asdict, replace

from ...catalog.carry_over import Exchange
from ...catalog.commands import Command
from ...catalog.conversation import Answer, SystemMessage, ToolCall
from ...catalog.errors import TwodialsError
from ...catalog.gateways import GatewayModel
from ...catalog.models import Model
from ...catalog.modes import Mode
from ...catalog.requests import ModelRequest
from ..contract import AppliedChoice, Conversation, Prompt, SessionSetup
from ..events import Emit, Event, Exited, ModeChanged, Thinking, ToolUpdate, TurnEnded
from .key import key_of
from .reach import stopped_message
from .readiness import Readiness

WATCH_SECONDS = 1.0
_MISSES = 3  # in a row, so that a quick restart of the gateway does not cost the turn


class GatewayConversation(Conversation):
    is_restartable = True

    def __init__(
        self,
        setup: SessionSetup,
        emit: Emit,
        connect: Callable[[SessionSetup, Emit], Awaitable[Conversation]],
        readiness: Readiness,
        stored: Callable[[str], GatewayModel],
    ) -> None:
        self._setup, self._emit, self._connect, self._readiness, self._stored = setup, emit, connect, readiness, stored
        self._key = key_of(readiness.gateway)
        self._watch: asyncio.Task[None] | None = None
        self._in_turn = self._gateway_stopped = self._just_checked = False
        self._announced: set[tuple[str, int]] = set()
        self._mode: Mode | None = None
        self._first_tool_call_at = inf

    async def open(self) -> Self:
        await self._check(self._setup.model)
        self._just_checked = True
        await self._start()
        return self

    async def _check(self, model: Model) -> None:
        self._window = await self._readiness.require(self._stored(model.id))
        self._setup = replace(self._setup, model=replace(model, context=self._window.tokens))

    async def _start(self) -> None:
        self._inner = await self._connect(self._setup, self._on_event)
        self.resume_id, self.process_id = self._inner.resume_id, self._inner.process_id
        self.resets_tools_on_revert = self._inner.resets_tools_on_revert

    async def _restart(self) -> None:
        if work := await asyncio.to_thread(self._inner.list_background_work, self._first_tool_call_at):
            raise TwodialsError(
                f"This model needs a restart of the harness, which would end background work ({work[0]}). "
                "Stop that work first, or pick the previous model"
            )
        mode = self._mode
        await self._inner.close()
        await self._start()
        if mode and mode != self._mode:
            await self.set_mode(mode)
            self._emit(ModeChanged(mode))

    async def apply_choice(self, setup: SessionSetup) -> AppliedChoice:
        model, before, just_checked, self._just_checked = setup.model, self._setup.model, self._just_checked, False
        if model.id != before.id or (self._window.is_server_setting and not just_checked):
            await self._check(model)
        self._setup = replace(
            self._setup, model=replace(model, context=self._window.tokens), effort=setup.effort, mode=setup.mode
        )
        has_new_window = model.id == before.id and self._window.tokens != before.context  # the server was restarted
        if has_new_window or not self._inner.can_switch_to(self._setup):
            await self._restart()
        return await self._inner.apply_choice(self._setup)

    async def set_mode(self, mode: Mode) -> None:
        await self._inner.set_mode(mode)
        self._mode = mode

    async def list_commands(self) -> list[Command]:
        """Every request goes to the chat's model, whichever a command names."""
        return [replace(command, model="") for command in await self._inner.list_commands()]

    async def send(self, text: str) -> str:
        return await self.send_prompt(Prompt(text))

    async def send_prompt(self, prompt: Prompt) -> str:
        self._announce_window()
        self._in_turn, self._gateway_stopped = True, False
        self._setup = replace(self._setup, resume_id=self.resume_id, fork=False)  # a restart goes on from here
        return await self._inner.send_prompt(prompt)

    async def add_history(self, exchanges: Sequence[Exchange]) -> str:
        return await self._inner.add_history(exchanges)

    async def requests_made(self) -> list[ModelRequest]:
        return await self._inner.requests_made()

    def _announce_window(self) -> None:
        """Says once if the window in force is not the stored one, which the picker shows."""
        stored, tokens = self._stored(self._setup.model.id), self._window.tokens
        if tokens and stored.context not in (None, tokens) and (stored.id, tokens) not in self._announced:
            self._announced.add((stored.id, tokens))
            self._emit(
                SystemMessage(f"{stored.id} now has a context window of {tokens:,} tokens, not {stored.context:,}")
            )

    def list_background_work(self, started_since: float) -> list[str]:
        return self._inner.list_background_work(started_since)

    async def interrupt(self) -> None:
        await self._inner.interrupt()

    async def take_back(self, message_id: str) -> bool:
        return await self._inner.take_back(message_id)

    def answer(self, request_id: str, answer: Answer) -> None:
        self._inner.answer(request_id, answer)

    async def close(self) -> None:
        self._end_watch()
        await self._inner.close()

    def _on_event(self, event: Event) -> None:
        if isinstance(event, ToolCall):
            self._first_tool_call_at = min(self._first_tool_call_at, time.time())
        if isinstance(event, TurnEnded | Exited):
            self._end_watch()
        elif isinstance(event, ModeChanged):
            self._mode = event.mode
        elif isinstance(event, SystemMessage):  # such as that the harness is trying again
            self._watch = self._watch or (asyncio.create_task(self._end_turn_if_stopped()) if self._in_turn else None)
        else:
            self._in_turn |= isinstance(event, Thinking)  # a background subagent can begin a turn
        if isinstance(event, TurnEnded) and self._gateway_stopped and (event.interrupted or event.error):
            event = replace(event, error=stopped_message(self._readiness.gateway), interrupted=False)
        self._emit(self._without_key(event))

    async def _end_turn_if_stopped(self) -> None:
        """Runs to the end of the turn, since a harness reports only its first retry."""
        misses = 0
        while (misses := 0 if await self._readiness.is_running() else misses + 1) < _MISSES:
            await asyncio.sleep(WATCH_SECONDS)
        self._gateway_stopped = True
        with suppress(TwodialsError):  # the turn has just ended
            await self._inner.interrupt()

    def _end_watch(self) -> None:
        if self._watch:
            self._watch.cancel()
        self._watch, self._in_turn = None, False

    def _without_key(self, event: Event) -> Event:
        """A gateway's error or a tool's output may repeat the key, and both are stored."""
        if not (self._key and isinstance(event, TurnEnded | SystemMessage | Exited | ToolCall | ToolUpdate)):
            return event
        texts = {name: value for name, value in asdict(event).items() if isinstance(value, str)}
        names = texts.keys() & {"error", "text", "reason", "subject", "output", "diff"}
        return replace(event, **{name: texts[name].replace(self._key, "…") for name in names})
