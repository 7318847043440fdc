"""A chat with OpenCode over the Agent Client Protocol."""

import asyncio
import base64
import time
from collections.abc import AsyncIterator, Coroutine, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from msgspec.structs import replace

from ...catalog.carry_over import Exchange
from ...catalog.commands import Command
from ...catalog.conversation import Answer, SystemMessage
from ...catalog.errors import TwodialsError
from ...catalog.json_text import value_at
from ...catalog.models import Model
from ...catalog.modes import Mode
from ...catalog.requests import ModelRequest
from ...catalog.text import one_line
from ...catalog.tool_calls import subagent_dials
from .. import events
from ..contract import AppliedChoice, Conversation, Prompt, SessionSetup
from ..process.stdio import ExitedError, Message, RefusedError
from ..providers import NO_IMAGES, readable_error
from . import carried, launch
from .files import TITLE
from .models import DEFAULT_VARIANT, OpenCodeModel
from .modes import mode_named
from .permissions import OpenPermissions
from .record import COMPACTED, OpenCodeRecord
from .server import AcpProcess, retrying_if_locked
from .tools import finished_state, plain_diff, subject_of, tool_call

_COMPACT = "compact"
_TITLE_LENGTH = 80
# OpenCode drops a message that begins with a slash and names no command. It looks at this part too, but never sends it.
_NOT_A_COMMAND = {"type": "text", "text": "\u200b", "annotations": {"audience": ["user"]}}
_NO_TEXT = {"type": "text", "text": "", "ignored": True}  # /undo cannot get past a message that has no part
_STOPPED_SHORT = {
    "max_tokens": "The reply reached the model's limit for output",
    "refusal": "The model refused to go on",
}


def _model_of(agent: Message) -> str:
    return "{providerID}/{modelID}".format(**agent["model"]) if agent.get("model") else ""


class OpenCodeConversation(Conversation):
    is_restartable = True

    def __init__(self, setup: SessionSetup, emit: events.Emit) -> None:
        self.resume_id = ""
        self._setup, self._emit = setup, emit
        self._process = AcpProcess(setup.workdir.folder)
        self._port = self._process.port
        self._record: OpenCodeRecord | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._options: dict[str, Message] = {}  # by category
        self._models: dict[str, Message] = {}  # as the running OpenCode has them, with its plugins' changes
        self._agents: dict[str, Message] = {}
        self._tools: dict[str, str] = {}  # the name of each running call
        self._subagent_calls: dict[str, str] = {}  # by the subagent's session
        self._busy_subagents: set[str] = set()
        self._permissions = OpenPermissions(self._process, emit, self._spawn)
        self._message_id: asyncio.Future[str] | None = None
        self._streaming = ""
        self._answered: str | None = None
        self._sent_at = 0.0
        self._is_unused = self._needs_title = self._in_turn = self._is_interrupted = self._is_retrying = False

    @classmethod
    async def open(cls, setup: SessionSetup, emit: events.Emit) -> Self:
        return await retrying_if_locked(lambda: cls(setup, emit)._start())

    async def _start(self) -> Self:
        self._process.on_message = self._receive
        self._process.on_unreadable = lambda error: self._emit(events.UnreadableMessage(error))
        try:
            await launch.require_release()
            await self._process.open()
            await self._open_session()
            providers = (await self._port.request("GET", "/config/providers"))["providers"]
            self._models = {
                f"{each['id']}/{name}": model for each in providers for name, model in each["models"].items()
            }
            self._agents = {agent["name"]: agent for agent in await self._port.request("GET", "/agent")}
            stream = self._port.events()
            await anext(stream, None)
            self._spawn(self._follow(stream))
        except BaseException:
            await self.close()
            raise
        self._record = OpenCodeRecord(self.resume_id, time.time())
        self._process.on_exit = self._on_exit
        self._emit(events.ModeChanged(mode_named(self._value("mode") or "build")))
        return self

    async def _open_session(self) -> None:
        setup, place = self._setup, {"cwd": str(self._setup.workdir.folder), "mcpServers": []}
        session = None
        if setup.resume_id:
            with suppress(RefusedError):  # one that was never used has been deleted
                session = await self._port.request("GET", f"/session/{setup.resume_id}")
        if not session:
            reply = await self._process.request("session/new", **place)
        else:
            if not Path(session["directory"]).exists():  # the project has moved, and its tools would run nowhere
                await carried.import_session(session, setup.workdir.folder)
            method = "session/fork" if setup.fork else "session/resume"
            reply = await self._process.request(method, sessionId=setup.resume_id, **place)
        self.resume_id = str(reply.get("sessionId") or setup.resume_id)
        self._is_unused, self._needs_title = self.resume_id != setup.resume_id, not session
        self._note_options(reply)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    def _note_options(self, reply: Message) -> None:
        self._options = {option.get("category"): option for option in reply.get("configOptions", ())}

    def _value(self, category: str) -> str | None:
        return self._options.get(category, {}).get("currentValue")

    async def _set(self, category: str, value: str) -> None:
        if (option := self._options.get(category)) and option.get("currentValue") != value:
            params = {"sessionId": self.resume_id, "configId": option["id"], "value": value}
            self._note_options(await self._process.request("session/set_config_option", **params))

    async def apply_choice(self, setup: SessionSetup) -> AppliedChoice:
        self._setup = setup
        await self._set("model", setup.model.id)
        with suppress(RefusedError):  # a plugin has taken the variant away, which the answer then shows
            await self._set("thought_level", launch.variant_of(setup))  # a switch has just set the model's first
        model = self._live_model(self._value("model") or "", self._value("mode") or "")
        return AppliedChoice(model.sent_id, model.level_of(self._value("thought_level") or DEFAULT_VARIANT))

    def _live_model(self, model_id: str, agent: str) -> Model:
        """An option's value is only the name of a variant, whose contents decide what is sent."""
        agent_options = self._agents.get(agent, {}).get("options") or {}
        return OpenCodeModel.read(self._models.get(model_id), TITLE).as_model(agent_options, None)

    async def set_mode(self, mode: Mode) -> None:
        await self._set("mode", mode.id)

    async def list_commands(self) -> list[Command]:
        commands = list(map(self._command, await self._port.request("GET", "/command")))
        return commands if any(command.name == _COMPACT for command in commands) else [*commands, self._compaction()]

    def _command(self, listed: Message) -> Command:
        agent = self._agents.get(listed.get("agent") or "", {})
        agents_model = _model_of(agent)
        is_apart = agent.get("options") or (agents_model and (listed.get("subtask") or agent["mode"] == "subagent"))
        doubt = f"it runs on the agent {one_line(agent['name'], 40)}, which has settings of its own" if is_apart else ""
        model_id = listed.get("model") or agents_model
        command = Command(listed["name"], listed.get("description") or "", model=model_id, doubt=doubt)
        if not (agents_model and model_id == agents_model and model_id in self._models):
            return command
        if variant := agent.get("variant"):  # it counts only beside the agent's own model
            return replace(command, effort=self._live_model(model_id, agent["name"]).level_of(variant) or "")
        return replace(command, drops_level=bool(is_apart))

    def _compaction(self) -> Command:
        """It is sent with no variant, by an agent of its own."""
        agent, chats_agent = (self._agents.get(name or "", {}) for name in ("compaction", self._value("mode")))
        is_apart = agent.get("options") != chats_agent.get("options")
        doubt = "it runs on the agent compaction, which has other options than this chat's" if is_apart else ""
        about = "Summarize the chat so far, to free its context"
        return Command(_COMPACT, about, model=_model_of(agent), doubt=doubt, drops_level=True)

    async def keep(self, title: str) -> None:
        """Marks the session as used. Without a title, OpenCode would send the first message to another model too."""
        self._is_unused = False
        if self._needs_title:
            self._needs_title = False
            await self._port.request("PATCH", f"/session/{self.resume_id}", {"title": one_line(title, _TITLE_LENGTH)})

    async def save_choice(self) -> None:
        """OpenCode's own interface takes both dials from a session's last message. One without text costs nothing."""
        path, fields = f"/session/{self.resume_id}/message", self.message_fields([_NO_TEXT])
        sent = (each["info"] for each in reversed(await self._port.request("GET", path)))
        last = next((info for info in sent if info["role"] == "user"), {})
        had = {"variant": DEFAULT_VARIANT} | (last.get("model") or {}), last.get("agent")
        if had != (fields["model"] | {"variant": fields["variant"]}, fields["agent"]):  # or /undo would take it first
            await self._port.request("POST", path, fields | {"noReply": True})

    def message_fields(self, parts: Sequence[Message]) -> Message:
        provider, name = self._setup.model.id.split("/", 1)
        model = {"providerID": provider, "modelID": name}
        return {"parts": parts, "model": model, "variant": launch.variant_of(self._setup), "agent": self._value("mode")}

    async def send(self, text: str) -> str:
        return await self.send_prompt(Prompt(text))

    async def send_prompt(self, prompt: Prompt) -> str:
        await self.keep(prompt.text)
        if prompt.command and (own := prompt.command.model) in self._models:  # or it gets the chat's variant, or none
            await self._set("model", own)
            await self._set("thought_level", self._live_model(own, "").setting_for(prompt.level) or DEFAULT_VARIANT)
        parts: list[Message] = [{"type": "text", "text": prompt.text}]
        if prompt.text.lstrip("\ufeff \t\r\n").lstrip().startswith("/") and not prompt.command:
            parts.insert(0, _NOT_A_COMMAND)
        if prompt.images and not value_at(self._models, (self._value("model") or "", "capabilities", "input", "image")):
            self._emit(NO_IMAGES)
        for image in prompt.images:
            parts.append({"type": "image", "mimeType": image.media_type, "data": base64.b64encode(image.data).decode()})
        self._in_turn, self._is_interrupted, self._is_retrying, self._sent_at = True, False, False, time.time()
        self._answered = None
        self._message_id = asyncio.get_running_loop().create_future()
        self._process.set_working(True)
        self._spawn(self._run_turn(parts))
        return await self._message_id

    async def _run_turn(self, parts: list[Message]) -> None:
        error = ""
        try:
            reply = await self._process.request("session/prompt", True, sessionId=self.resume_id, prompt=parts)
            if notice := _STOPPED_SHORT.get(str(reply.get("stopReason"))):
                self._emit(SystemMessage(notice, failure=True))
        except ExitedError:
            return  # `_on_exit` tells of it
        except TwodialsError as problem:
            error = str(problem)
        self._in_turn = False
        self._process.set_working(False)
        self._note_message("")
        self._permissions.withdraw_all()
        self._emit(events.TurnEnded(self._answered, "" if self._is_interrupted else error, self._is_interrupted))

    def _note_message(self, message_id: str) -> None:
        if self._message_id and not self._message_id.done():
            self._message_id.set_result(message_id)

    async def requests_made(self) -> list[ModelRequest]:
        return await asyncio.to_thread(self._record.read) if self._record else []

    async def take_back(self, message_id: str) -> bool:
        """OpenCode's own undo would also revert the files. An answer that was paid for stays, empty, to be counted."""
        path = f"/session/{self.resume_id}/message"
        messages = await self._port.request("GET", path)
        ids = [message["info"]["id"] for message in messages]
        if message_id not in ids:
            return False
        kept: set[str] = set()
        for message in reversed(messages[ids.index(message_id) :]):
            info = message["info"]
            if value_at(info, ("tokens", "output")) and info.get("summary") is not True:
                kept |= {info["id"], info["parentID"]}
            parts = [f"/part/{part['id']}" for part in message["parts"] if part["type"] != "step-finish"]
            for part in parts if info["id"] in kept else [""]:
                await self._port.request("DELETE", f"{path}/{info['id']}{part}")
        return True

    async def add_history(self, exchanges: Sequence[Exchange]) -> str:
        await self.keep(exchanges[0].message if exchanges else "Carried over")
        session = await self._port.request("GET", f"/session/{self.resume_id}")
        return await carried.import_history(
            session, self._setup.workdir.folder, self.message_fields([])["model"], exchanges
        )

    def list_background_work(self, started_since: float) -> list[str]:
        work = self._process.list_child_processes(started_since)
        if self._busy_subagents:
            work.append("A subagent")
        return work

    async def interrupt(self) -> None:
        self._is_interrupted = True
        while self._in_turn:  # it overlooks one that comes just before the turn's first request
            self._process.post(method="session/cancel", params={"sessionId": self.resume_id})
            await asyncio.wait(self._tasks, timeout=0.3, return_when=asyncio.FIRST_COMPLETED)
            if not self._is_interrupted:
                break

    def answer(self, request_id: str, answer: Answer) -> None:
        self._permissions.answer(request_id, answer)

    async def close(self) -> None:
        self._in_turn = False
        self._note_message("")
        for task in self._tasks:
            task.cancel()
        try:
            if self._is_unused:  # OpenCode stores a session as it opens, and would list it for ever
                self._is_unused = False
                with suppress(TwodialsError, TimeoutError):
                    await asyncio.wait_for(self._port.request("DELETE", f"/session/{self.resume_id}"), 2)
        finally:
            await self._process.close()

    def _on_exit(self, reason: str) -> None:
        self._in_turn = False
        self._note_message("")
        self._emit(events.Exited(reason))
        self._spawn(self._port.close())

    def _receive(self, message: Message) -> None:
        params = message.get("params") or {}
        if message["method"] == "session/request_permission":
            self._spawn(self._permissions.on_protocol_request(message["id"], params["toolCall"]["toolCallId"]))
        elif "id" in message:
            self._process.post(id=message["id"], error={"code": -32601, "message": "Method not found"})
        elif message["method"] == "session/update" and self._in_turn and params["sessionId"] == self.resume_id:
            self._on_update(params["update"])

    def _on_update(self, update: Message) -> None:
        match update["sessionUpdate"]:
            case "agent_thought_chunk":
                self._emit(events.Thinking())
            case "agent_message_chunk" if text := update["content"].get("text"):
                self._emit(events.TextDelta(text, opens_reply=update.get("messageId") != self._streaming))
                self._streaming = update.get("messageId", "")
            case "tool_call":
                self._tools[update["toolCallId"]] = update["title"]
                self._emit(tool_call(update["title"], update.get("rawInput"), update["toolCallId"]))
            case "tool_call_update":
                self._emit(self._tool_update(update))

    def _tool_update(self, update: Message) -> events.ToolUpdate:
        call_id, result = update["toolCallId"], update.get("rawOutput") or {}
        details, state = result.get("metadata") or {}, None
        if update.get("status") == "completed":
            state = "stopped" if self._is_interrupted else finished_state(details, update.get("title"))
        elif update.get("status") == "failed":
            state = (
                "denied"
                if call_id in self._permissions.denied_calls
                else "stopped"
                if self._is_interrupted
                else "failed"
            )
        texts = [each["content"].get("text", "") for each in update.get("content", ()) if each["type"] == "content"]
        subject = subject_of(self._tools.get(call_id, ""), update.get("rawInput")) or None
        output = "\n".join(texts) if texts and state != "denied" else None
        return events.ToolUpdate(call_id, state, output, plain_diff(details.get("diff")), subject)

    async def _follow(self, stream: AsyncIterator[Message]) -> None:
        async for event in stream:
            try:
                self._on_port_event(event["type"], event.get("properties") or {})
            except Exception as error:  # whatever went wrong, the events after it must still be read
                self._emit(events.UnreadableMessage(error))

    def _on_port_event(self, kind: str, event: Message) -> None:
        """Handles what the protocol leaves out."""
        is_own = event.get("sessionID") == self.resume_id
        match kind:
            case "permission.asked" if not is_own:
                self._permissions.ask(event)
            case "permission.replied":
                self._permissions.withdraw(event["requestID"])
            case "message.updated" if is_own and event["info"]["role"] == "user":
                if event["info"]["time"]["created"] >= int(self._sent_at * 1000):  # older ones are updated too
                    self._note_message(event["info"]["id"])
            case "message.part.updated" if is_own and event["part"].get("tool") == "task":
                if child := value_at(event, ("part", "state", "metadata", "sessionId")):
                    self._subagent_calls[str(child)] = event["part"]["callID"]
            case "message.updated" if event["info"]["role"] == "assistant":
                self._on_answer(event["info"])
            case "session.status" if is_own and event["status"]["type"] == "retry" and not self._is_retrying:
                self._is_retrying = True
                reason = readable_error(str(event["status"].get("message")))
                self._emit(SystemMessage(f"The request failed ({reason}), and {TITLE} is trying again"))
            case "session.status" if not is_own and event["status"]["type"] == "idle":
                self._busy_subagents.discard(event["sessionID"])
            case "session.status" if not is_own:
                self._busy_subagents.add(event["sessionID"])
            case "session.compacted" if is_own:
                self._emit(COMPACTED)

    def _on_answer(self, info: Message) -> None:
        model_id = f"{info['providerID']}/{info['modelID']}"
        if call_id := self._subagent_calls.get(info["sessionID"]):
            level = self._live_model(model_id, info["agent"]).level_of(info.get("variant") or DEFAULT_VARIANT)
            self._emit(events.ToolUpdate(call_id, dials=subagent_dials(model_id, level)))
        elif info["sessionID"] == self.resume_id and info.get("finish") and not info.get("summary"):
            self._answered = model_id
