"""Runs turns on one harness process, for both chats and comparison trials."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from math import inf

from msgspec.structs import replace

from ...catalog.conversation import (
    INTERRUPTED,
    AgentRequest,
    Answer,
    Entry,
    Receipt,
    Reply,
    SystemMessage,
    ToolCall,
)
from ...catalog.errors import TwodialsError
from ...catalog.levels import label
from ...catalog.limits import PlanLimits
from ...catalog.models import Tokens
from ...catalog.modes import Mode
from ...catalog.names import display_name, same_model
from ...catalog.receipts import Shown, make_receipt
from ...catalog.requests import ModelRequest
from ...harnesses import events
from ...harnesses.contract import AppliedChoice, Conversation, Harness, Prompt, SessionSetup
from ...harnesses.process.child import running_time
from ...harnesses.process.stdio import RefusedError, unreadable_notice
from ...harnesses.system import CacheKey
from ..storage.log import log_error
from .background import describe_error, spawn
from .model_lists import ModelLists
from .tool_calls import ToolCalls
from .turn import Activity, Turn

INTERRUPT_SECONDS = 3.0
SILENCE_SECONDS = 10.0  # after an unreadable message, which may have been the end of the turn or a question


class ChoiceMismatchError(TwodialsError):
    """The harness would send something other than what was shown, so nothing was sent."""

    def __init__(self, title: str, setup: SessionSetup, applied: AppliedChoice) -> None:
        def pair(name: str, level: str | None) -> str:
            return f"{name} at {label(level)}" if level else f"{name} with no effort"

        actual, shown = pair(display_name(applied.model), applied.level), pair(setup.model.name, setup.level)
        if same_model(applied.model, setup.model.sent_id) and applied.level == setup.level:
            speed = "would send this with Fast" if applied.fast else f"will not use Fast now. {applied.fast_refusal}"
            super().__init__(f"{title} {speed}. Nothing was sent")
        else:
            super().__init__(f"{title} would send {actual}, not {shown}, so nothing was sent")
        self.setup, self.applied = setup, applied


class ModeRefusedError(TwodialsError):
    def __init__(self, mode: Mode, reason: Exception) -> None:
        super().__init__(f"{mode.name} mode is not available here. {reason}")
        self.mode = mode


class Session:
    def __init__(
        self, harness: Harness, lists: ModelLists, on_entry: Callable[[Entry], None], on_change: Callable[[], None]
    ) -> None:
        self.harness = harness
        self.turn: Turn | None = None
        self.turns_ended = 0
        self.mode: Mode | None = None  # by the harness's own word
        self.on_mode: Callable[[Mode], None] = lambda _: None  # when the harness changes it
        self.agent_requests: dict[str, AgentRequest] = {}
        self.on_trial_event: Callable[[events.CostAdded | events.ToolOutput], None] = lambda _: None
        self.on_limits: Callable[[PlanLimits], None] = lambda _: None
        self._lists, self._on_entry, self._on_change = lists, on_entry, on_change
        self._tool_calls = ToolCalls(on_entry)
        self._held: list[events.Event] | None = None  # events that must wait for a message's id, or for a receipt
        self._settling: asyncio.Task[None] | None = None
        self._stopping: asyncio.Task[None] | None = None
        self._conversation: Conversation | None = None
        self._applied: SessionSetup | None = None
        self._apply_lock = asyncio.Lock()
        self._tools_used_from = inf  # a process that is older is the harness's own, such as an MCP server
        self._has_failed = False  # the last turn of this process ended in an error
        self._start_key: CacheKey | None = None  # of the config and the login that this process started with
        self._unreadable_reported = False
        self._silence_watch: asyncio.Task[None] | None = None

    @property
    def is_open(self) -> bool:
        return self._conversation is not None

    @property
    def calls_in_background(self) -> list[ToolCall]:
        return [] if self.turn else self._tool_calls.unfinished

    @property
    def has_used_tools(self) -> bool:
        """Whether the process may hold state that no record has: a shell's, an MCP server's, or a permission."""
        return self.is_open and self._tools_used_from != inf

    async def list_background_work(self) -> list[str]:
        """Describe what closing the harness would end, apart from the current turn."""
        if calls := self.calls_in_background:
            return [f"{call.name} {call.subject}" for call in calls]
        if not self._conversation:
            return []
        return await asyncio.to_thread(self._conversation.list_background_work, self._tools_used_from)

    async def would_revert_lose_state(self) -> bool:
        """Return True if taking back a message would end a command, or restart an MCP server that may hold state."""
        conversation = self._conversation
        if not (conversation and conversation.resets_tools_on_revert and self.has_used_tools):
            return False
        return bool(await asyncio.to_thread(conversation.list_background_work, 0))

    async def apply_choice(self, setup: SessionSetup) -> str:
        """Starts the harness if needed, sets both dials and verifies them. Returns the conversation's id."""
        async with self._apply_lock:
            if await self._should_restart(setup):
                await self.close()
            conversation = self._conversation or await self._connect(setup)
            await self._set_mode(setup.mode)
            try:
                applied = await conversation.apply_choice(setup)
            except Exception:
                if not self.has_used_tools:
                    await self.close()
                raise
            self._applied = setup
        if (applied.level, applied.fast) != (setup.level, setup.fast) or not same_model(
            applied.model, setup.model.sent_id
        ):
            raise ChoiceMismatchError(self.harness.title, setup, applied)
        return conversation.resume_id

    async def _connect(self, setup: SessionSetup) -> Conversation:
        self._tools_used_from = inf
        self._has_failed = False
        self._start_key = await asyncio.to_thread(self.harness.cache_key, setup.workdir)
        self._conversation = await self.harness.connect(setup, self._on_event)
        return self._conversation

    async def _should_restart(self, setup: SessionSetup) -> bool:
        """After an error, a new process picks up a new login or a fixed config. One that holds state is kept."""
        if not (self._conversation and self._has_failed) or self.turn or self.has_used_tools:
            return False
        return await asyncio.to_thread(self.harness.cache_key, setup.workdir) != self._start_key

    async def set_mode(self, mode: Mode | None) -> None:
        """Unlike a dial, it can be changed during a turn."""
        async with self._apply_lock:
            await self._set_mode(mode)

    async def _set_mode(self, mode: Mode | None) -> None:
        if self._conversation and mode and mode.id != (self.mode and self.mode.id):
            try:
                await self._conversation.set_mode(mode)
            except RefusedError as refusal:
                raise ModeRefusedError(mode, refusal) from None
            self.mode = mode

    async def run_turn(
        self, prompt: Prompt | str, on_sent: Callable[[str], None] = lambda _: None, shown: SessionSetup | None = None
    ) -> Turn:
        """Sends a message with the last applied choice, and returns the turn once it has ended.

        `on_sent` gets the message's id, or none if sending failed, before any entry of the reply.
        `shown` has the dials of a command that brings its own.
        """
        if not (self._conversation and self._applied):
            raise TwodialsError(f"{self.harness.title} stopped before the message was sent")
        turn = self.turn = Turn(shown or self._applied)
        self._held = []
        try:
            conversation, prompt = self._conversation, Prompt(prompt) if isinstance(prompt, str) else prompt
            is_plain = not (prompt.command or prompt.images)
            turn.message_id = await (conversation.send(prompt.text) if is_plain else conversation.send_prompt(prompt))
            on_sent(turn.message_id)
        except Exception as error:
            on_sent("")
            self._finish_turn(events.TurnEnded(error=describe_error(error)))
            if not isinstance(error, RefusedError):  # the harness may be running a turn that nothing would end
                await self.close()
        finally:
            self._release_events()
        self._on_change()
        await turn.ending()
        return turn

    @property
    def conversation(self) -> Conversation:
        if not self._conversation:
            raise TwodialsError(f"{self.harness.title} has stopped")
        return self._conversation

    async def interrupt(self) -> None:
        if not (self.turn and self._conversation):
            return
        turn = self.turn
        with suppress(TwodialsError, TimeoutError):
            async with asyncio.timeout(INTERRUPT_SECONDS):
                with suppress(TwodialsError):  # the turn may have just ended
                    await self._conversation.interrupt()
                await turn.ending()
        if not turn.ended.done():
            # Disconnect first, or a retry would find the conversation still locked.
            await self._disconnect()
            self._finish_turn(events.TurnEnded(error=f"{self.harness.title} did not react, so it was stopped"))

    def answer(self, request_id: str, answer: Answer) -> None:
        if (request := self.agent_requests.pop(request_id, None)) is not None and self._conversation:
            if call := self._tool_calls.entry_for_answers(request_id, request, answer):
                self._flush_reply()
                self._on_entry(call)
            self._tool_calls.stop_waiting_for(request_id)
            self._conversation.answer(request_id, answer)
            if self.turn:
                self.turn.started_at += self.turn.silent_seconds  # the user's time is not the model's
                self.turn.last_event_at = running_time()
            self._on_change()

    def stop_instead_of_answering(self, request_id: str) -> None:
        """Interrupts before it refuses, or the model would be asked once more, and go on."""

        async def stop() -> None:
            await self.interrupt()
            if self._conversation:  # a subagent in the background is still waiting
                self._tool_calls.stop_waiting_for(request_id)
                self._conversation.answer(request_id, False)

        self.agent_requests.pop(request_id, None)
        self._stopping = spawn(stop())
        self._on_change()

    async def can_stop_without_loss(self) -> bool:
        """Return True if a new process would be in the same state: it has run no tool, and has no child process."""
        conversation = self._conversation
        if not (conversation and conversation.is_restartable) or self.turn or self.has_used_tools:
            return False
        return not await asyncio.to_thread(conversation.list_background_work, 0)

    def end_turn(self) -> None:
        """Keeps the reply so far, and marks the turn as interrupted. Call it just before `close`."""
        self._applied = None
        self._finish_turn(events.TurnEnded(interrupted=True))

    async def close(self) -> None:
        self.end_turn()
        await self._disconnect()

    async def _disconnect(self) -> None:
        conversation, self._conversation = self._conversation, None
        self.agent_requests.clear()
        self._tool_calls.stop_all()
        if conversation:
            await conversation.close()

    def _release_events(self) -> None:
        held, self._held = self._held or [], None
        for event in held:
            self._on_event(event)

    def _settle(self, ending: events.TurnEnded) -> None:
        """Ends the turn once the harness's account of its requests has been read."""
        conversation, turn = self._conversation, self.turn
        if not (conversation and turn):
            return self._finish_turn(ending)
        self._flush_reply()
        self._held, seconds = [], turn.seconds

        async def settle() -> None:
            try:
                with suppress(TwodialsError):  # the harness has gone
                    requests = await conversation.requests_made()
                    turn.receipt = await self._receipt(turn, ending, requests, seconds)
            finally:
                if self.turn is turn:
                    self._finish_turn(ending)
                self._release_events()

        self._settling = spawn(settle())

    async def _receipt(
        self, turn: Turn, ending: events.TurnEnded, requests: list[ModelRequest], seconds: float
    ) -> Receipt | None:
        if ending.answered and not any(request.made_by in ("chat", "skill") for request in requests):
            requests = [*requests, ModelRequest("", ending.answered, None, Tokens(), level_known=False)]
        if not requests:
            return None
        model = turn.setup.model
        shown = Shown(model, turn.setup.level, turn.setup.fast, model.level_sent(turn.setup.effort, planning=True))
        models = await self._lists.models_for(self.harness.name, requests)
        receipt = make_receipt(requests, models, shown, seconds, turn.tool_calls)
        return replace(receipt, complete=not (ending.error or ending.interrupted))

    def _on_event(self, event: events.Event) -> None:
        if self._held is not None:
            return self._held.append(event)
        if self._silence_watch:
            self._silence_watch.cancel()
            self._silence_watch = None
        match event:
            case events.UnreadableMessage():
                self._on_unreadable(event.error)
            case events.CostAdded() | events.ToolOutput():
                self.on_trial_event(event)
            case events.Exited():
                self._settle(events.TurnEnded(error=event.reason))
                self._conversation = None
                self.agent_requests.clear()
                self._tool_calls.stop_all()
            case events.TurnEnded():
                self._settle(event)
            case events.ModeChanged():
                self.mode = event.mode
                if self._conversation:  # else it is only the one that it starts in
                    self.on_mode(event.mode)
            case events.LimitsReported():
                self.on_limits(event.plan)
            case events.RequestOpened():
                self.agent_requests[event.id] = self._tool_calls.wait_for(event)
                if self.turn:
                    self.turn.last_event_at = running_time()
            case events.RequestWithdrawn():
                self.agent_requests.pop(event.id, None)
                self._tool_calls.stop_waiting_for(event.id, is_abandoned=not self.turn)
            case events.ToolUpdate():
                self._tool_calls.update(event)
                if self.turn:
                    self.turn.last_event_at = running_time()
            case SystemMessage():
                self._flush_reply()
                self._on_entry(event)
            case _ if self._applied:
                # A subagent that finishes in the background begins a turn that nobody asked for.
                if not self.turn:
                    self.turn = Turn(self._applied)
                    self._on_entry(
                        SystemMessage(f"{self.harness.title} went on by itself, after work in the background")
                    )
                self._on_progress(self.turn, event)
        self._on_change()

    def _on_unreadable(self, error: Exception) -> None:
        if not self._unreadable_reported:  # once a turn, since a changed format would repeat it for every word
            self._unreadable_reported = True
            sentence = unreadable_notice(self.harness.title)
            self._on_entry(SystemMessage(f"{sentence}. {log_error(error, sentence)}", failure=True))
        if self.turn:
            self._silence_watch = spawn(self._stop_if_silent(self.turn))

    async def _stop_if_silent(self, turn: Turn) -> None:
        await asyncio.wait([turn.ended], timeout=SILENCE_SECONDS)
        if self.turn is turn and not self.agent_requests:
            self._silence_watch = None
            await self._disconnect()
            self._finish_turn(
                events.TurnEnded(error=f"{self.harness.title} said no more after that, so it was stopped")
            )

    def _on_progress(self, turn: Turn, event: events.Thinking | events.TextDelta | ToolCall) -> None:
        turn.last_event_at = running_time()
        if not isinstance(event, events.TextDelta) or event.opens_reply:
            self._flush_reply()
        match event:
            case events.Thinking():
                turn.activity = Activity.THINKING
            case events.TextDelta():
                turn.activity = Activity.WRITING
                turn.reply.append(event.text)
            case ToolCall():
                turn.activity = Activity.USING_A_TOOL
                turn.tool_calls += 1
                self._tool_calls.begin(event)
                self._tools_used_from = min(self._tools_used_from, time.time())

    def _flush_reply(self) -> None:
        if self.turn:
            text, self.turn.reply = "".join(self.turn.reply), []
            if text.strip():
                self._on_entry(Reply(text))

    def _finish_turn(self, ending: events.TurnEnded) -> None:
        self._flush_reply()
        turn, self.turn = self.turn, None
        if not turn:
            return
        self._tool_calls.end_turn(cut_short=ending.interrupted or bool(ending.error))
        if ending.interrupted:
            self._on_entry(INTERRUPTED)
        if turn.receipt:
            self._on_entry(turn.receipt)
        if ending.error:
            self._on_entry(SystemMessage(ending.error, failure=True))
        self._unreadable_reported = False
        self._has_failed = bool(ending.error)
        self.turns_ended += 1
        turn.ended.set_result(ending)
        self._on_change()
