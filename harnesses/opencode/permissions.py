"""OpenCode's permission requests. The protocol drops a subagent's, which would wait for ever, so the port has those."""

from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...catalog.conversation import Answer, PermissionChoice, PermissionRequest, detail_lines
from ...catalog.errors import TwodialsError
from ...catalog.json_text import value_at
from ...catalog.text import one_line
from ...catalog.tool_calls import relative_path
from ..events import Emit, RequestOpened, RequestWithdrawn
from ..process.stdio import Message
from .files import TITLE
from .server import AcpProcess
from .tools import plain_diff

_CANCELLED = {"outcome": {"outcome": "cancelled"}}
_WANTS = {
    "bash": "run a command",
    "edit": "change files",
    "read": "read a file",
    "external_directory": "reach outside this folder",
    "webfetch": "fetch a web page",
    "task": "start a subagent",
    "doom_loop": "repeat a tool call once more",
}


def _shown_request(asked: Message, by_subagent: bool, folder: Path) -> PermissionRequest:
    kind, details = str(asked.get("permission")), dict(asked.get("metadata") or {})
    patterns, lasting = (list(map(str, asked.get(key) or ())) for key in ("patterns", "always"))
    reason = str(details.pop("description", None) or "")
    diff = plain_diff(details.get("diff")) if kind == "edit" else None
    diff = diff and "\n".join(relative_path(line, folder) for line in diff.split("\n"))
    body = diff or (details.pop("command", None) if kind == "bash" else None) or "\n".join(patterns)
    scope = f"every use of {kind}" if lasting == ["*"] else f"{kind} for {', '.join(lasting)}"
    effect = f"Allows {scope} until {TITLE} stops. Nothing is saved"
    asker = f"A subagent of {TITLE}" if by_subagent else TITLE
    return PermissionRequest(
        f"{asker} wants to {_WANTS.get(kind) or f'use {one_line(kind, 60)}'}",
        str(body),
        diff=bool(diff),
        details=() if diff else detail_lines(details),
        choices=(PermissionChoice("always", "Allow for the rest of this chat", effect),) if lasting else (),
        reason=reason,
    )


class OpenPermissions:
    def __init__(self, process: AcpProcess, emit: Emit, spawn: Callable[[Coroutine[Any, Any, None]], None]) -> None:
        self.denied_calls: set[object] = set()
        self._process, self._emit, self._spawn = process, emit, spawn
        self._open: dict[str, tuple[Message, object]] = {}  # each with the protocol's id, unless it is a subagent's

    async def on_protocol_request(self, rpc_id: object, call_id: str) -> None:
        """Looks the request up on the port, since the protocol does not say what "always" would allow."""
        pending = []
        with suppress(TwodialsError):
            pending = await self._process.port.request("GET", "/permission")
        for asked in pending:
            if call_id in (asked["id"], value_at(asked, ("tool", "callID"))) and asked["id"] not in self._open:
                return self.ask(asked, rpc_id)
        self._process.post(id=rpc_id, result=_CANCELLED)  # an earlier answer has settled it

    def ask(self, asked: Message, rpc_id: object = None) -> None:
        self._open[asked["id"]] = asked, rpc_id
        call_id = str(value_at(asked, ("tool", "callID")))
        self._emit(RequestOpened(asked["id"], _shown_request(asked, rpc_id is None, self._process.folder), call_id))

    def answer(self, request_id: str, answer: Answer) -> None:
        if request_id not in self._open:
            return
        asked, rpc_id = self._open.pop(request_id)
        reply = answer.id if isinstance(answer, PermissionChoice) else "once" if answer is True else "reject"
        if reply == "reject":
            self.denied_calls.add(value_at(asked, ("tool", "callID")))
        if rpc_id is None:
            self._spawn(self._answer_on_port(request_id, reply))
        else:
            self._process.post(id=rpc_id, result={"outcome": {"outcome": "selected", "optionId": reply}})

    async def _answer_on_port(self, request_id: str, reply: str) -> None:
        with suppress(TwodialsError):  # the subagent has just been stopped
            await self._process.port.request("POST", f"/permission/{request_id}/reply", {"reply": reply})

    def withdraw(self, request_id: str) -> None:
        if request_id in self._open:
            if (rpc_id := self._open.pop(request_id)[1]) is not None:
                self._process.post(id=rpc_id, result=_CANCELLED)
            self._emit(RequestWithdrawn(request_id))

    def withdraw_all(self) -> None:
        for request_id in list(self._open):
            self.withdraw(request_id)
