"""A chat with pi through its RPC mode."""

import asyncio
import base64
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from ...catalog.carry_over import Exchange
from ...catalog.commands import Command
from ...catalog.conversation import AgentRequest, Answer, PermissionRequest, Question, SystemMessage
from ...catalog.errors import TwodialsError
from ...catalog.requests import ModelRequest
from ...catalog.text import one_line
from .. import events
from ..contract import AppliedChoice, Conversation, Prompt, SessionSetup
from ..process.scratch import ScratchFolder
from ..process.stdio import ExitedError, Message
from ..providers import NO_IMAGES, readable_error
from ..wire import WireModel
from . import carried, launch
from .files import TITLE
from .messages import PiMessage, tool_call
from .record import COMPACTED, PiRecord
from .rpc import PiProcess

_TAKE_BACK = "twodials-take-back"
_COMPACT = Command("compact", "Summarize the chat so far, to free its context", "[instructions]")


class PiState(WireModel):
    model: dict[str, Any] = {}
    thinking_level: str
    session_file: str | None = None
    is_streaming: bool = False

    @property
    def model_id(self) -> str:
        return f"{self.model.get('provider')}/{self.model.get('id')}"

    @property
    def dials(self) -> tuple[str, str]:
        return self.model_id, self.thinking_level


class ExtensionDialog(WireModel):
    """What one of the user's extensions asks or says. pi itself asks nothing."""

    id: str
    method: str
    title: str = ""
    message: str | None = None
    options: list[str] = []
    notify_type: str | None = None
    timeout: float | None = None

    @property
    def request(self) -> AgentRequest:
        if self.method == "confirm":
            return PermissionRequest(f"A pi extension asks: {self.title}", self.message or "", yes="Yes", no="No")
        return (Question(self.title, tuple((option, "") for option in self.options)),)

    def response(self, answer: Answer) -> Message:
        if self.method == "confirm":
            return {"confirmed": answer is True}
        return {"value": answer[0][0]} if isinstance(answer, list) and answer and answer[0] else {"cancelled": True}


class PiConversation(Conversation):
    def __init__(self, setup: SessionSetup, emit: events.Emit) -> None:
        self.resume_id = ""
        self._setup, self._emit = setup, emit
        self._process = PiProcess()
        self._record: PiRecord | None = None
        self._dialogs: dict[str, ExtensionDialog] = {}
        self._prompting: asyncio.Task[None] | None = None
        self._under_way = asyncio.Event()  # `send` need wait no longer
        self._has_message = self._in_turn = self._opens_reply = self._is_interrupted = self._was_refused = False
        self._last_reply: PiMessage | None = None
        self._session_file: str | None = None
        self._before_command: PiState | None = None  # since an extension's can change the session and the dials

    async def open(self) -> Self:
        await launch.require_release()
        options, self.resume_id = await asyncio.to_thread(launch.session_options, self._setup)
        await self._start(options)
        return self

    async def _start(self, session_options: Sequence[str]) -> None:
        process = self._process = PiProcess()
        process.on_message = self._receive
        process.on_unreadable = lambda error: self._emit(events.UnreadableMessage(error))
        argv = [*launch.program(self._setup), "--mode", "rpc", "--extension", str(launch.CHAT_EXTENSION)]
        try:
            await process.start([*argv, *session_options], self._setup.workdir.folder)
            path = self._session_file = (await self._state()).session_file
        except BaseException:
            await self.close()
            raise
        self._record = PiRecord(self.resume_id, time.time(), Path(path) if path else None)
        process.on_exit = self._on_exit

    async def _state(self) -> PiState:
        return PiState.read(await self._process.request("get_state"), TITLE)

    async def apply_choice(self, setup: SessionSetup) -> AppliedChoice:
        self._setup, model, state = setup, setup.model, await self._state()
        if state.session_file != self._session_file:
            state = await self._return_to_own_session()
        elif (before := self._before_command) and before.dials != state.dials:
            set_to = one_line(f"{state.model_id} at {state.thinking_level}")
            self._emit(SystemMessage(f"That command set {set_to}. The next message goes at the composer's dials"))
        setting, self._before_command = model.setting_for(setup.level), None
        if state.dials != (model.id, setting):
            if state.model_id != model.id:
                provider, name = model.id.split("/", 1)
                await self._process.request("set_model", provider=provider, modelId=name)
            await self._process.request("set_thinking_level", level=setting)  # which succeeds whatever it makes of it
            state = await self._state()
        sent_id = model.sent_id if state.model_id == model.id else str(state.model.get("id"))
        return AppliedChoice(sent_id, model.level_of(state.thinking_level))

    async def _return_to_own_session(self) -> PiState:
        await self._process.close()
        setup = replace(self._setup, resume_id=self.resume_id, fork=False)
        await self._start((await asyncio.to_thread(launch.session_options, setup))[0])
        notice = "An extension went to another conversation. This chat stays in its own, and Ctrl+R lists the other"
        self._emit(SystemMessage(f"{notice} if anything was said there"))
        return await self._state()

    async def list_commands(self) -> list[Command]:
        listed = (await self._process.request("get_commands")).get("commands", ())
        doubts = {"extension": "it belongs to an extension, which can choose its own model and effort"}
        commands = [
            Command(str(each["name"]), str(each.get("description") or ""), doubt=doubts.get(each.get("source"), ""))
            for each in listed
            if each["name"] not in (_TAKE_BACK, _COMPACT.name)
        ]
        return [*commands, _COMPACT]

    async def send(self, text: str) -> str:
        return await self.send_prompt(Prompt(text))

    async def send_prompt(self, prompt: Prompt) -> str:
        self._under_way.clear()
        self._in_turn, self._has_message, self._is_interrupted, self._last_reply = True, False, False, None
        self._process.set_working(True)
        self._prompting = asyncio.create_task(self._prompt(prompt))
        await self._under_way.wait()
        return next(reversed(await self._message_ids()), "") if self._has_message else ""

    async def _prompt(self, prompt: Prompt) -> None:
        """pi answers only once an extension's command has ended, and that may first ask the user something."""
        try:
            if prompt.command and prompt.command.name == _COMPACT.name:
                self._under_way.set()
                instructions = "".join(prompt.text.split(None, 1)[1:])
                await self._process.request(
                    "compact", True, **({"customInstructions": instructions} if instructions else {})
                )
                return self._end_turn()
            if prompt.images and "image" not in (await self._state()).model.get("input", ()):
                self._emit(NO_IMAGES)
            images = [
                {"type": "image", "mimeType": image.media_type, "data": base64.b64encode(image.data).decode()}
                for image in prompt.images
            ]
            self._before_command = await self._state() if prompt.command else None
            text = prompt.text.lstrip() if prompt.command else launch.as_text(prompt.text)
            reply = await self._process.request("prompt", True, message=text, images=images)
            if reply.get("disposition") == "handled" and not (await self._state()).is_streaming:
                self._end_turn()
        except ExitedError:
            pass  # `_on_exit` has told of it
        except TwodialsError as problem:
            self._end_turn(str(problem))

    async def _message_ids(self) -> list[str]:
        return [str(each["entryId"]) for each in (await self._process.request("get_fork_messages")).get("messages", ())]

    async def requests_made(self) -> list[ModelRequest]:
        return await asyncio.to_thread(self._record.read) if self._record else []

    def list_background_work(self, started_since: float) -> list[str]:
        return self._process.list_child_processes(started_since)

    async def take_back(self, message_id: str) -> bool:
        request = self._process.request
        if message_id not in await self._message_ids() or not launch.has_command(
            await request("get_commands"), _TAKE_BACK
        ):
            return False
        await request("prompt", message=f"/{_TAKE_BACK} {message_id}")
        later = (await request("get_entries", since=message_id)).get("entries", ())
        await self.apply_choice(self._setup)  # that point of the conversation may have had other dials
        return any(entry.get("customType") == "twodials-taken-back" for entry in later[-1:])

    async def add_history(self, exchanges: Sequence[Exchange]) -> str:
        """pi takes a history only as it starts, so it is started again."""
        await self._process.close()
        with closing(ScratchFolder("twodials-carry-")) as scratch:
            path = scratch.path / "carried.jsonl"
            last_id = await asyncio.to_thread(carried.write_session, path, self._setup.workdir.folder, exchanges)
            await self._start(["--fork", str(path), "--session-id", self.resume_id])
        await self.apply_choice(self._setup)
        return last_id

    async def interrupt(self) -> None:
        self._is_interrupted = True
        for dialog_id in list(self._dialogs):
            self.answer(dialog_id, False)
            self._emit(events.RequestWithdrawn(dialog_id))
        await self._process.request("abort")

    def answer(self, request_id: str, answer: Answer) -> None:
        if dialog := self._dialogs.pop(request_id, None):
            self._was_refused = answer is not True
            self._process.send({"type": "extension_ui_response", "id": request_id, **dialog.response(answer)})

    async def close(self) -> None:
        self._under_way.set()
        await self._process.close()

    def _on_exit(self, reason: str) -> None:
        self._under_way.set()
        self._emit(events.Exited(reason))

    def _end_turn(self, error: str = "") -> None:
        if self._in_turn:
            self._in_turn = False
            self._process.set_working(False)
            self._under_way.set()
            reply = self._last_reply
            answered = f"{reply.provider}/{reply.model}" if reply and reply.text else None
            self._emit(events.TurnEnded(answered, "" if self._is_interrupted else error, self._is_interrupted))

    def _receive(self, event: Message) -> None:
        match event.get("type"):
            case "agent_start":  # also of a turn that an extension begins
                self._in_turn = True
                self._process.set_working(True)
                self._emit(events.Thinking())
            case "message_update":
                self._on_delta(event["assistantMessageEvent"])
            case "message_end":
                self._on_message(msgspec.convert(event["message"], PiMessage))
            case "tool_execution_start":
                self._emit(tool_call(event["toolName"], event.get("args"), event["toolCallId"]))
            case "tool_execution_update":
                output = msgspec.convert(event.get("partialResult") or {}, PiMessage).text
                self._emit(events.ToolUpdate(event["toolCallId"], output=output))
            case "tool_execution_end":
                result = msgspec.convert(event.get("result") or {}, PiMessage)
                state = "done" if not event.get("isError") else "stopped" if self._is_interrupted else "failed"
                if state == "failed" and self._was_refused and "durationMs" not in event:  # so it never ran
                    state = "denied"
                self._emit(result.as_result(event["toolCallId"], state))
            case "compaction_end" if event.get("result"):
                self._emit(COMPACTED)
            case "auto_retry_start" if event.get("attempt") == 1:
                reason = readable_error(str(event.get("errorMessage")))
                self._emit(SystemMessage(f"The request failed ({reason}), and {TITLE} is trying again"))
            case "extension_error":
                name = Path(str(event.get("extensionPath"))).name
                self._emit(SystemMessage(one_line(f"The extension {name} failed: {event.get('error')}", 500), True))
            case "extension_ui_request":
                self._on_dialog(ExtensionDialog.read(event, TITLE))
            case "agent_settled":
                self._is_interrupted = bool(event.get("aborted"))
                reply = self._last_reply
                reason = reply and reply.stop_reason == "error" and (reply.error_message or "it gave no reason")
                self._end_turn(f"{TITLE} failed: {readable_error(reason)}" if reason else "")
                self._is_interrupted = False

    def _on_delta(self, delta: Message) -> None:
        match delta.get("type"):
            case "thinking_start":
                self._emit(events.Thinking())
            case "text_start":
                self._opens_reply = True
            case "text_delta":
                self._emit(events.TextDelta(delta["delta"], self._opens_reply))
                self._opens_reply = False

    def _on_message(self, message: PiMessage) -> None:
        if message.role == "assistant":
            self._last_reply = message
        elif message.role == "user":
            self._has_message = True
            self._under_way.set()

    def _on_dialog(self, dialog: ExtensionDialog) -> None:
        if dialog.method == "notify" and dialog.message and (self._in_turn or dialog.notify_type == "error"):
            self._emit(SystemMessage(one_line(dialog.message, 2000), dialog.notify_type == "error"))
        elif dialog.method in ("confirm", "select", "input", "editor"):
            self._dialogs[dialog.id] = dialog
            self._emit(events.RequestOpened(dialog.id, dialog.request))
            self._under_way.set()
            if dialog.timeout:  # pi then goes on without a word
                withdrawn = events.RequestWithdrawn(dialog.id)
                asyncio.get_running_loop().call_later(dialog.timeout / 1000, self._emit, withdrawn)
