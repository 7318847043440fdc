"""A chat with Claude Code over stdio."""

import asyncio
import re
import time
from base64 import b64encode
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self
from uuid import uuid4

import msgspec
from msgspec.structs import replace

from ...catalog.carry_over import Exchange
from ...catalog.commands import Command, arguments_of
from ...catalog.conversation import Answer, SystemMessage
from ...catalog.errors import TwodialsError
from ...catalog.json_text import value_at
from ...catalog.models import Tokens
from ...catalog.modes import Mode
from ...catalog.names import same_model
from ...catalog.requests import ModelRequest
from ...catalog.text import one_line
from .. import events
from ..contract import AppliedChoice, Conversation, Prompt, SessionSetup
from ..process.stdio import REPLY_SECONDS, Message, RefusedError
from ..system import import_in_thread
from . import gateway, launch, trial
from .agent_requests import ToolRequest, agent_request_for
from .control import LOGGED_OUT, STDIO, ControlClient
from .files import EFFORT_VARIABLE, TITLE
from .limits import limits_in
from .modes import MANUAL, mode_named
from .record import COMPACTED, ClaudeRecord
from .record_rows import SYNTHETIC, UsageRow
from .rewrites import id_on_wire, level_on_wire
from .stream_messages import AssistantMessage, FastState, StreamEvent, TurnResult
from .tool_stream import ClaudeToolStream
from .tools import tool_call
from .turn_usage import complete_requests

if TYPE_CHECKING:
    from .commands import LiveCommands

_SCHEDULING_TOOLS = ("CronCreate", "ScheduleWakeup")  # what they schedule runs only while the process does


class ClaudeConversation(Conversation):
    is_restartable = True

    def __init__(self, setup: SessionSetup, emit: events.Emit) -> None:
        self._setup, self._emit = setup, emit
        self._overrides_effort = setup.effort is not None or setup.gateway is not None
        # The model, Fast and, if we set it, the level that the process has now.
        self._dials: object = setup.model.id, setup.fast, (setup.level,) if self._overrides_effort else None
        self._mode = self._start_mode = MANUAL
        self._is_setting_mode = False
        self._client = ControlClient()
        self._started_at = time.time()
        self._commands: LiveCommands | None = None
        self._record: ClaudeRecord | None = None
        self._responders: dict[str, Callable[[Answer], Message]] = {}
        self._has_schedule = False
        self._streamed = self._compacted = self._has_background_tasks = self._has_used_fast = False
        self._answered: str | None = None
        self._result: tuple[TurnResult, str | None] | None = None  # of the last turn, and which model answered it
        self._streamed_usage: dict[str, Any] = {}  # of the latest request
        self._request_cost = 0.0
        self._limit_info: object = None
        self._history_saved: asyncio.Queue[None] | None = None  # while a history is being added

    async def open(self) -> Self:
        setup = self._setup
        self.resume_id, resume_options = await asyncio.to_thread(launch.resume_options, setup)
        self._tools = ClaudeToolStream(self._emit, self.resume_id)
        command = launch.base_command(setup)
        argv = [
            *command.argv,
            *STDIO,
            "--include-partial-messages",
            "--permission-prompt-tool",
            "stdio",
            *resume_options,
        ]
        self._client.on_message = self._receive
        self._client.on_unreadable = lambda error: self._emit(events.UnreadableMessage(error))
        try:
            await self._client.start(argv, setup.workdir.folder, command.env, prefix=setup.prefix)
            about = await self._client.initialize()
            self.process_id = pid if isinstance(pid := value_at(about, ("pid",)), int) else None
            self._mode = self._start_mode = mode_named(str(value_at(about, ("current_permission_mode",)) or MANUAL.id))
            self._emit(events.ModeChanged(self._mode))
            if setup.trial:
                await trial.restrict(self._client, setup.trial)
            else:
                self._record = await asyncio.to_thread(ClaudeRecord, self.resume_id, time.time())
        except BaseException:
            await self.close()
            raise
        self._client.on_exit = lambda reason: self._emit(events.Exited(reason))
        return self

    async def apply_choice(self, setup: SessionSetup) -> AppliedChoice:
        model, before = setup.model, self._setup
        self._setup = replace(before, model=model, effort=setup.effort, fast=setup.fast)
        # Where it does not report plan mode's level, sending the shown one by name makes that sure.
        self._overrides_effort |= setup.effort is not None or (self._mode.plans and model.plan_default_is_unknown)
        level = model.level_in_force(setup.effort, self._mode.plans)
        if self._dials != (dials := (model.id, setup.fast, (level,) if self._overrides_effort else None)):
            settings: Message = {"model": model.id, launch.FAST_KEY: setup.fast}
            # Once a level was set, clearing it gives the built-in one. Default is the user's, so it is sent by name.
            if self._overrides_effort:
                env = launch.effort_variable(level)
                if before.gateway:
                    user_prefix = gateway.find_user_prefix(before.workdir.folder)
                    env |= gateway.settings_for(before.gateway, model, user_prefix)["env"]
                settings |= {"effortLevel": level, "env": env}
            await self._client.apply(settings)
            self._dials = dials
        applied = await self._read_back()
        if self._overrides_effort and level != setup.level:  # it reads back as if there were no plan mode
            applied = replace(applied, level=setup.level)
        self._has_used_fast |= setup.fast
        if not self._has_used_fast:  # over stdio it is on only when asked for
            return applied
        state = FastState.read(await self._client.initialize(), TITLE)
        return replace(applied, fast=state.fast_mode_state == "on", fast_refusal=state.refusal)

    async def _read_back(self) -> AppliedChoice:
        reply = await self._client.settings()
        level, _ = level_on_wire(reply, reply.applied.model, reply.applied.level)
        return AppliedChoice(id_on_wire(reply, reply.applied.model, self._setup.model.ignores_override), level)

    async def requests_made(self) -> list[ModelRequest]:
        (result, answered), self._result = self._result or (TurnResult.model_construct(), self._answered), None
        compacted, self._compacted, self._answered = self._compacted, False, None
        recorded = await asyncio.to_thread(self._record.read) if self._record else []
        totals, priced = result.model_usage_since_last_result, not self._setup.gateway  # it would guess a gateway's
        unknown = ModelRequest(str(uuid4()), "", None, Tokens(), level_known=False, at=time.time())
        unknown.made_by = "compaction" if compacted else "background"
        if recorded or not answered:
            # Rows of a subagent that is still at work may only be late.
            unrecorded = None if self._has_background_tasks and not compacted else unknown
            requests = complete_requests(recorded, totals, unrecorded, priced)
            for request in requests:
                if request.made_by == "compaction" and same_model(request.model, self._setup.model.sent_id):
                    request.fast = result.fast_mode_state == "on"
            return requests
        requests = complete_requests([], totals, unknown, priced)
        own = [request for request in requests if same_model(request.model, answered)] or requests[:1]
        for request in own:  # there is no record, as in a trial
            request.made_by, request.model, request.fast = "chat", answered, result.fast_mode_state == "on"
            # A trial has no skill or subagent, and a level that the server has refused is no longer reported.
            if self._setup.trial and same_model((applied := await self._read_back()).model, answered):
                request.effort, request.level_known = applied.level, True
        return requests

    async def set_mode(self, mode: Mode) -> None:
        self._is_setting_mode = True
        try:
            await self._client.request("set_permission_mode", mode=mode.id)
            self._mode = mode
        finally:
            self._is_setting_mode = False

    async def list_commands(self) -> list[Command]:
        await import_in_thread(".commands", __package__)
        from .commands import LiveCommands

        self._commands = self._commands or LiveCommands(self._client, self._setup.workdir.folder, self._started_at)
        return await self._commands.list()

    async def send(self, text: str) -> str:
        return await self.send_prompt(Prompt(text))

    async def send_prompt(self, prompt: Prompt) -> str:
        if command := prompt.command:
            self._dials = None  # a command such as /config can move them, so they are set again afterwards
            if command.has_own_dials and self._overrides_effort:
                await self._set_level_for(command, prompt.level)
        message_id, self._tools.is_interrupted = str(uuid4()), False
        self._client.set_working(True)
        self._client.send(
            {"type": "user", "uuid": message_id, "message": {"role": "user", "content": _content(prompt)}}
        )
        return message_id

    async def _set_level_for(self, command: Command, level: str | None) -> None:
        """The level that we have set would stand in for the Default of the command's model.

        Only the variable beats the command's own level, which a gateway's model may lack.
        """
        env = {EFFORT_VARIABLE: level} if level and command.effort not in ("", level) else launch.effort_variable(level)
        await self._client.apply({"effortLevel": level, "env": env})

    async def take_back(self, message_id: str) -> bool:
        with suppress(RefusedError):
            reply = await self._client.request("rewind_conversation", target_message_uuid=message_id)
            if value_at(reply, ("reason",)) == "stale_target":  # a subagent's report has come in since
                await asyncio.to_thread((record := ClaudeRecord(self.resume_id)).read)
                seen = {"last_seen_user_message_uuid": record.last_user_row}
                reply = await self._client.request("rewind_conversation", target_message_uuid=message_id, **seen)
            return value_at(reply, ("rewound",)) is True
        return False

    async def add_history(self, exchanges: Sequence[Exchange]) -> str:
        saved = self._history_saved = asyncio.Queue[None]()

        async def add_message(text: str) -> str:
            """Without `client_composed`, an old command would run and an old @file be read."""
            message_id, message = str(uuid4()), {"role": "user", "content": text}
            self._client.send(
                {"type": "user", "uuid": message_id, "message": message, "shouldQuery": False, "client_composed": True}
            )
            await asyncio.wait_for(saved.get(), REPLY_SECONDS)  # or the answer would overtake it
            return message_id

        try:
            last_id = ""
            self._client.set_working(True)
            for exchange in exchanges:
                last_id = await add_message(exchange.message)
                answer = {"role": "assistant", "content": [{"type": "text", "text": exchange.answer}]}
                self._client.send({"type": "assistant", "message": answer})
            await self.take_back(await add_message("."))  # the last answer is saved only once a message follows it
            self._client.set_working(False)
        except TimeoutError:
            raise TwodialsError(f"{TITLE} did not take the earlier conversation") from None
        finally:
            self._history_saved = None
        return last_id

    def list_background_work(self, started_since: float) -> list[str]:
        work = self._client.list_child_processes(started_since)
        if self._has_background_tasks:
            work.append("A background task")
        if self._has_schedule:
            work.append("A scheduled prompt")
        return work

    async def interrupt(self) -> None:
        self._tools.is_interrupted = True
        await self._client.request("interrupt")

    def answer(self, request_id: str, answer: Answer) -> None:
        if respond := self._responders.pop(request_id, None):
            self._client.respond(request_id, subtype="success", response=respond(answer))

    async def close(self) -> None:
        self._tools.close()
        await self._client.close()

    def _receive(self, message: Message) -> None:
        # What Claude Code repeats of an added history is no more the chat's news than a subagent's work is.
        is_aside = message.get("parent_tool_use_id") is not None or self._history_saved is not None
        match message.get("type"):
            case "stream_event" if not is_aside:
                self._on_stream(StreamEvent.read(message.get("event"), TITLE))
            case "assistant" if not is_aside:
                self._on_assistant_message(AssistantMessage.read(message.get("message"), TITLE))
            case "user" if self._setup.trial and isinstance(blocks := message["message"]["content"], list):
                for block in blocks:
                    if block.get("is_error"):
                        self._emit(events.ToolOutput(str(block.get("content"))))
            case "user" if not is_aside:
                self._tools.on_results(message)
            case "result" if self._history_saved:
                self._history_saved.put_nowait(None)
            case "result":
                self._on_result(message)
            case "rate_limit_event":
                self._limit_info = message.get("rate_limit_info")
            case "system":
                self._tools.on_system(message)
                self._on_system(message)
            case "control_request":
                self._on_request(str(message.get("request_id")), message.get("request"))
            case "control_cancel_request":
                self._responders.pop(request_id := str(message.get("request_id")), None)
                self._emit(events.RequestWithdrawn(request_id))

    def _on_stream(self, event: StreamEvent) -> None:
        if event.message:
            self._client.set_working(True)  # also in a turn that a background subagent began
            self._streamed_usage, self._request_cost = {}, 0.0
            self._emit_cost(event.message.usage)
        elif event.content_block:
            self._streamed = False
            if event.content_block.type.endswith("thinking"):
                self._emit(events.Thinking())
        elif event.delta and event.delta.type == "text_delta":
            self._emit(events.TextDelta(event.delta.text, opens_reply=not self._streamed))
            self._streamed = True
        elif event.usage:
            self._emit_cost(event.usage)

    def _emit_cost(self, usage: dict[str, Any] | None) -> None:
        """Emits a trial's added cost. A request's input tokens are reported as it begins, and its output as it ends."""
        if usage and self._setup.trial and (price := self._setup.model.price):
            self._streamed_usage |= {key: value for key, value in usage.items() if value is not None}
            tokens = msgspec.convert(self._streamed_usage, UsageRow).tokens
            before, self._request_cost = self._request_cost, price.cost_at_most(tokens)
            self._emit(events.CostAdded(self._request_cost - before))

    def _on_assistant_message(self, body: AssistantMessage) -> None:
        if body.model == SYNTHETIC:
            return
        self._answered = body.model
        for block in body.content:
            if block.type == "text" and not self._streamed:
                self._emit(events.TextDelta(block.text, opens_reply=True))
            elif block.type.endswith("tool_use"):
                self._has_schedule |= block.name in _SCHEDULING_TOOLS
                self._emit(tool_call(block.name, block.input, block.id))
        self._streamed = False

    def _on_result(self, message: Message) -> None:
        self._client.set_working(False)
        answered, self._answered = self._answered, None
        try:
            result = TurnResult.read(message, TITLE)
        except TwodialsError as problem:
            return self._emit(events.TurnEnded(answered, error=str(problem)))
        self._result = result, answered
        interrupted = result.terminal_reason.startswith("aborted")
        error = ""
        if result.is_error and not interrupted:
            reason = one_line(" ".join(result.errors) or result.result, 500) or "it gave no reason"
            logged_out = result.api_error == "no_credential" or reason.startswith("Not logged in")  # older releases
            error = LOGGED_OUT if logged_out else f"{TITLE} failed: {reason}"
        elif result.num_turns == 0 and result.result.strip():  # what a command such as /context printed
            self._emit(events.TextDelta(re.sub(r"\x1b\[[\d;]*m", "", result.result), opens_reply=True))
        hit_limit = result.api_error == "usage_limit_reached"
        if self._limit_info and (answered or hit_limit):  # it reports only a change, so the last report holds now too
            self._emit(events.LimitsReported(limits_in(self._limit_info)))
        self._emit(events.TurnEnded(answered, error, interrupted, hit_limit))

    def _on_system(self, message: Message) -> None:
        match message.get("subtype"):
            case "status" if message.get("status") == "requesting":
                self._emit(events.Thinking())
            case "status" | "init" if "permissionMode" in message and not self._is_setting_mode:
                if (mode := mode_named(str(message["permissionMode"]))) != self._mode:
                    self._mode = mode
                    self._emit(events.ModeChanged(mode))
            case "informational" if message.get("level") == "warning":
                self._emit(SystemMessage(one_line(str(message.get("content")))))
            case "background_tasks_changed":
                self._has_background_tasks = any(
                    not value_at(task, ("ambient",)) for task in message.get("tasks") or ()
                )
            case "compact_boundary":
                self._compacted = True
                self._emit(COMPACTED)
            case "api_retry" if message.get("attempt") == 1:
                why = one_line(str(message.get("error_status") or message.get("error") or "no answer"), 100)
                self._emit(SystemMessage(f"The request failed ({why}), and {TITLE} is trying again"))

    def _on_request(self, request_id: str, request: object) -> None:
        folder = self._setup.workdir.folder
        try:
            tool = ToolRequest.read(request, TITLE)
            prompt, self._responders[request_id] = agent_request_for(tool, folder, self._start_mode)
        except TwodialsError:
            self._client.respond(request_id, subtype="error", error="twodials cannot show this request")
            return self._emit(SystemMessage(f"{TITLE} asked for something that only its own interface shows (Ctrl+O)"))
        if self._setup.trial and trial.is_edit_of_copy(tool, self._setup.trial, folder):
            self.answer(request_id, True)
        else:
            subagent_call = self._tools.subagent_calls.get(tool.agent_id or "")
            self._emit(events.RequestOpened(request_id, prompt, subagent_call or tool.tool_use_id, bool(subagent_call)))


def _content(prompt: Prompt) -> str | list[Message]:
    text = " " + prompt.text if prompt.text.startswith("/") and not prompt.command else prompt.text  # or it would run
    if prompt.command and prompt.command.spelling not in ("", prompt.command.name):
        text = f"/{prompt.command.spelling} {arguments_of(text)}".rstrip()
    blocks: list[Message] = []
    for image in prompt.images:
        text = text.replace(image.mention, image.mention.removeprefix("@"))  # or it would be attached twice
        source = {"type": "base64", "media_type": image.media_type, "data": b64encode(image.data).decode()}
        blocks.append({"type": "image", "source": source})
    return [*blocks, {"type": "text", "text": text}] if blocks else text
