"""A chat with Codex through its app-server."""

import asyncio
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from ...catalog.carry_over import Exchange
from ...catalog.commands import Command, arguments_of
from ...catalog.conversation import Answer, SystemMessage
from ...catalog.errors import TwodialsError
from ...catalog.json_text import value_at
from ...catalog.models import Tokens
from ...catalog.modes import Mode
from ...catalog.requests import ModelRequest
from ...catalog.text import one_line
from .. import events
from ..contract import AppliedChoice, Conversation, Prompt, SessionSetup
from ..process.stdio import REPLY_SECONDS, Message, RefusedError
from ..wire import WireModel
from . import launch
from .agent_requests import Respond, agent_request_for
from .commands import COMPACT, commands_of
from .launch import TITLE
from .limits import limits_in
from .record import COMPACTED, CodexRecord
from .record_rows import UsageCounts
from .server import LOGGED_OUT, AppServer
from .thread import open_thread, read_thread
from .tool_stream import CodexToolStream

_READ_METHODS = (
    *("turn/started", "turn/completed", "item/started", "item/completed", "item/agentMessage/delta"),
    *("thread/tokenUsage/updated", "model/rerouted", "error", "serverRequest/resolved"),
    "item/commandExecution/outputDelta",
)


class TurnError(WireModel):
    message: str = ""
    codex_error_info: Any = None

    def __str__(self) -> str:
        """Returns the readable message. For an HTTP error, Codex gives the raw JSON body."""
        with suppress(ValueError, LookupError, TypeError):
            return one_line(str(json.loads(self.message)["error"]["message"]), 500)
        return one_line(self.message, 500)


class CodexTurn(WireModel):
    id: str
    status: str = ""
    error: TurnError | None = None


class TurnReply(WireModel):
    turn: CodexTurn


class ThreadItem(WireModel):
    type: str
    id: str = ""
    text: str = ""


class TokenCounts(WireModel):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_input_tokens: int = 0
    output_tokens: int = 0
    reasoning_output_tokens: int = 0
    total_tokens: int = 0

    @property
    def tokens(self) -> Tokens:
        return msgspec.convert(self, UsageCounts, from_attributes=True).tokens


class TokenUsage(WireModel):
    last: TokenCounts
    total: TokenCounts


class Notification(WireModel):
    thread_id: str | None = None
    turn_id: str | None = None
    turn: CodexTurn | None = None
    item: ThreadItem | None = None
    item_id: str = ""
    delta: str = ""
    token_usage: TokenUsage | None = None
    to_model: str | None = None
    error: TurnError | None = None
    will_retry: bool = False
    request_id: int | str | None = None


class CodexConversation(Conversation):
    is_restartable = True
    resets_tools_on_revert = True  # thread/revert reloads the thread

    def __init__(self, setup: SessionSetup, emit: events.Emit) -> None:
        self.resume_id = ""
        self._setup, self._emit = setup, emit
        self._record: CodexRecord | None = None
        self._server = AppServer()
        self._confirmed: AppliedChoice | None = None  # what Codex last confirmed; valid until the next turn
        self._agent_requests: dict[str, tuple[object, Respond, str]] = {}
        self._tools = CodexToolStream(emit, self._server)
        self._edits: dict[str, object] = {}  # the items that a request to change files refers to
        self._turn_started: asyncio.Future[str] | None = None  # of a turn that only compacts
        self._turn_id: str | None = None
        self._streaming_item = ""
        self._answered: str | None = None
        self._requests: dict[int, TokenCounts] = {}  # by the thread's running total
        self._total_tokens = 0
        self._other_turns: dict[str | None, str] = {}  # the state of each subagent's last turn
        self._retrying = False
        self._last_prompt: Prompt | None = None
        self._is_prompt_in_history = False  # a turn can fail before that, as in a compaction
        self._failed_turn_id: str | None = None  # the last turn, if it failed before any answer and is still in history
        self._first_attempt_ids: dict[str, str] = {}  # for each turn that has repeated a failed one, that one's id

    async def open(self) -> Self:
        self._server.on_message = self._receive
        self._server.on_unreadable = lambda error: self._emit(events.UnreadableMessage(error))
        try:
            command = self._command = launch.base_command(self._setup)
            await self._server.open(command.argv, self._setup.workdir.folder, command.env, self._setup.prefix)
            if await self._server.logged_out():
                raise TwodialsError(LOGGED_OUT)
            self._thread = await open_thread(self._server, self._setup)
            self.resume_id = self._thread.id
            self._emit(events.ModeChanged(self._thread.mode))
            if not self._setup.trial:
                self._record = CodexRecord(self.resume_id, time.time())
        except BaseException:
            await self.close()
            raise
        self._server.on_exit = lambda reason: self._emit(events.Exited(reason))
        return self

    def can_switch_to(self, setup: SessionSetup) -> bool:
        return launch.base_command(setup) == self._command

    async def apply_choice(self, setup: SessionSetup) -> AppliedChoice:
        self._setup = replace(self._setup, model=setup.model, effort=setup.effort, fast=setup.fast, mode=setup.mode)
        if self._confirmed != AppliedChoice(setup.model.id, setup.level, setup.fast):
            params = self._thread.choice_params(self._setup)
            await self._server.request("thread/settings/update", threadId=self.resume_id, **params)
            thread = await read_thread(self._server, self.resume_id)
            self._tools.follow_rollout(thread.path)
            # Codex reads back any tier, sent or not. Whether the model has Fast is known from its listing.
            self._confirmed = AppliedChoice(thread.model or setup.model.id, thread.reasoning_effort, setup.fast)
        assert self._confirmed
        return self._confirmed

    async def set_mode(self, mode: Mode) -> None:
        self._confirmed, self._setup = None, replace(self._setup, mode=mode)  # Default depends on the mode
        await self._thread.set_mode(mode, self._setup)
        if self._turn_id:
            self._emit(SystemMessage(f"{TITLE} goes into {mode.name} mode with the next message"))

    async def list_commands(self) -> list[Command]:
        return await commands_of(self._server, self._setup.workdir.folder)

    async def requests_made(self) -> list[ModelRequest]:
        streamed, self._requests, answered, setup = self._requests, {}, self._answered, self._setup
        requests = await asyncio.to_thread(self._record.read) if self._record else []
        if not (self._record and self._record.exists):  # as in a trial. Its rows would have the confirmed settings
            requests = [
                ModelRequest(str(total), setup.model.id, setup.level, counts.tokens, setup.fast, from_settings=True)
                for total, counts in streamed.items()
            ]
        for request in requests:
            if request.made_by == "chat" and answered and answered != request.model:  # rerouted, which no row says
                request.asked, request.model = request.model, answered
        return requests

    async def send(self, text: str) -> str:
        return await self.send_prompt(Prompt(text))

    async def send_prompt(self, prompt: Prompt) -> str:
        self._confirmed, text = None, prompt.text
        if prompt.command and prompt.command.name == COMPACT.name:
            self._last_prompt = None
            return await self._compact(prompt)
        inputs: list[Message] = [{"type": "localImage", "path": str(image.path)} for image in prompt.images]
        if skill := prompt.command:
            text = f"${skill.name} {arguments_of(text)}".rstrip()
            inputs.append({"type": "skill", "name": skill.name, "path": skill.path})
        inputs.append({"type": "text", "text": text})
        repeated_turn_id = self._failed_turn_id if prompt == self._last_prompt else None
        self._last_prompt = prompt
        self._is_prompt_in_history = bool(repeated_turn_id)
        # With no input, Codex answers the message that its history ends with, so the model sees that once.
        params = {"input": [] if repeated_turn_id else inputs, **self._thread.choice_params(self._setup)}
        self._server.set_working(True)
        reply = await self._server.request("turn/start", threadId=self.resume_id, **params)
        turn_id = TurnReply.read(reply, TITLE).turn.id
        if repeated_turn_id:
            self._first_attempt_ids[turn_id] = self._first_attempt_ids.get(repeated_turn_id, repeated_turn_id)
        return turn_id

    async def _compact(self, prompt: Prompt) -> str:
        """Only the notice of the turn's start has its id."""
        if prompt.level != self._setup.level:  # so that its record, which has only the settings, names that level too
            await self._server.request("thread/settings/update", threadId=self.resume_id, effort=prompt.level)
        self._server.set_working(True)
        started = self._turn_started = asyncio.get_running_loop().create_future()
        await self._server.request("thread/compact/start", threadId=self.resume_id)
        try:
            return await asyncio.wait_for(started, REPLY_SECONDS)
        except TimeoutError:
            raise TwodialsError(f"{TITLE} did not begin to compact the chat") from None

    async def take_back(self, message_id: str) -> bool:
        turn_id = self._first_attempt_ids.get(message_id, message_id)
        try:
            await self._server.request("thread/revert", threadId=self.resume_id, beforeTurnId=turn_id)
        except RefusedError:  # the thread has no such turn
            return False
        self._confirmed = None
        self._failed_turn_id = None
        return True

    async def add_history(self, exchanges: Sequence[Exchange]) -> str:
        items = [
            {"type": "message", "role": role, "content": [{"type": kind, "text": text}]}
            for exchange in exchanges
            for role, kind, text in (
                ("user", "input_text", exchange.message),
                ("assistant", "output_text", exchange.answer),
            )
        ]
        await self._server.request("thread/inject_items", threadId=self.resume_id, items=items)
        return ""  # these are no turns of its record

    def list_background_work(self, started_since: float) -> list[str]:
        work = self._server.list_child_processes(started_since)
        if "inProgress" in list(self._other_turns.values()):
            work.append("A subagent")
        return work

    async def interrupt(self) -> None:
        # An empty id stops a turn that is still starting.
        await self._server.request("turn/interrupt", threadId=self.resume_id, turnId=self._turn_id or "")

    def answer(self, request_id: str, answer: Answer) -> None:
        if request_id in self._agent_requests:
            rpc_id, respond, call_id = self._agent_requests.pop(request_id)
            self._tools.unanswered_call_ids.discard(call_id)
            self._server.send({"id": rpc_id, "result": respond(answer)})

    async def close(self) -> None:
        self._tools.close()
        await self._server.close()

    def _receive(self, message: Message) -> None:
        method = str(message["method"])
        if "id" in message:
            return self._on_request(message["id"], method, message.get("params"))
        if method.startswith("rawResponse"):
            return self._on_raw_event(method, message["params"])
        if method == "account/rateLimits/updated" and not self._server.has_api_key:
            return self._emit(events.LimitsReported(limits_in(message.get("params"))))
        if method not in _READ_METHODS:
            return
        event = Notification.read(message.get("params"), TITLE)
        if event.item and event.item.type == "fileChange":  # a subagent's too, since its approvals come to us
            self._edits[event.item.id] = message["params"]["item"]
        if event.thread_id != self.resume_id and event.turn:
            self._other_turns[event.thread_id] = event.turn.status
            self._tools.on_other_turn(event.thread_id or "", event.turn.status)
        elif event.thread_id == self.resume_id and event.item and (self._turn_id or method == "item/completed"):
            self._tools.on_item(message["params"]["item"], completed=method == "item/completed")
        elif method.endswith("outputDelta"):
            self._tools.on_output(event.item_id, event.delta)
        if method == "serverRequest/resolved" and self._agent_requests.pop(str(event.request_id), None):
            self._emit(events.RequestWithdrawn(str(event.request_id)))
        elif event.thread_id == self.resume_id and (self._turn_id or method.startswith("turn/")):
            # Outside a turn come only notices of work that one left running, and no turn would ever end them.
            self._on_notification(method, event)

    def _on_raw_event(self, method: str, params: Message) -> None:
        """Handles raw response events, which only a trial subscribes to."""
        if method == "rawResponse/completed" and params.get("usage") and (price := self._setup.model.price):
            self._emit(events.CostAdded(price.cost_at_most(TokenCounts.read(params["usage"], TITLE).tokens)))
        elif method == "rawResponseItem/completed" and params["item"]["type"].endswith("call_output"):
            self._emit(events.ToolOutput(str(params["item"].get("output"))))

    def _on_notification(self, method: str, event: Notification) -> None:
        match method:
            case "turn/started" if event.turn:
                self._turn_id, self._answered, self._retrying = event.turn.id, None, False
                self._requests.clear()
                if self._turn_started and not self._turn_started.done():
                    self._turn_started.set_result(event.turn.id)
                self._emit(events.Thinking())
            case "item/started" if event.item and event.item.type == "reasoning":
                self._emit(events.Thinking())
            case "item/agentMessage/delta":
                self._emit(events.TextDelta(event.delta, opens_reply=event.item_id != self._streaming_item))
                self._streaming_item, self._answered = event.item_id, self._answered or self._setup.model.id
            case "item/completed" if event.item and event.item.type == "userMessage":
                self._is_prompt_in_history = True
            case "item/completed" if event.item and event.item.type == "contextCompaction":
                self._emit(COMPACTED)
            case "item/completed" if event.item and event.item.type in ("agentMessage", "plan"):
                if event.item.id != self._streaming_item:
                    self._emit(events.TextDelta(event.item.text, opens_reply=True))
                if event.item.type == "plan":
                    self._emit(SystemMessage("To have it carried out, Shift+Tab to a mode that may edit, and say so"))
            case "thread/tokenUsage/updated" if event.token_usage and event.turn_id == self._turn_id:
                # A refused or interrupted request repeats the count before it.
                if (total := event.token_usage.total.total_tokens) != self._total_tokens:
                    self._requests[total], self._total_tokens = event.token_usage.last, total
                    self._answered = self._answered or self._setup.model.id
            case "model/rerouted":
                self._answered = event.to_model
            case "error" if event.will_retry and not self._retrying:
                self._retrying = True
                self._emit(SystemMessage(f"The request failed ({event.error}), and {TITLE} is trying again"))
            case "turn/completed" if event.turn:
                self._server.set_working(False)
                self._tools.look_for_unreported()
                self._turn_id = None
                self._edits.clear()
                if self._turn_started:  # it made a request, but none that answered
                    self._turn_started = self._answered = None
                failure = f"{TITLE} failed: {event.turn.error or 'it gave no reason'}"
                status, error = event.turn.status, event.turn.error
                hit_limit = error is not None and error.codex_error_info == "usageLimitExceeded"
                failure = failure if status == "failed" else ""
                is_repeatable = failure and self._is_prompt_in_history and not self._answered
                self._failed_turn_id = event.turn.id if is_repeatable else None
                self._emit(events.TurnEnded(self._answered, failure, status == "interrupted", hit_limit))

    def _on_request(self, request_id: object, method: str, params: object) -> None:
        try:
            prompt, respond = agent_request_for(method, params, self._edits, self._setup.workdir.folder)
        except TwodialsError as problem:
            self._server.send({"id": request_id, "error": {"code": -32601, "message": "twodials cannot show this"}})
            return self._emit(SystemMessage(str(problem)))
        by_subagent = value_at(params, ("threadId",)) != self.resume_id
        named = value_at(params, ("threadId" if by_subagent else "itemId",))  # an MCP tool's request names none
        call_id = str(named or self._tools.latest_running_call)
        self._agent_requests[str(request_id)] = request_id, respond, call_id
        self._tools.unanswered_call_ids.add(call_id)
        self._emit(events.RequestOpened(str(request_id), prompt, call_id, by_subagent))
