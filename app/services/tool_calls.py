"""Keeps the state of a session's tool calls, and reports each call again whenever it changes."""

import os
from collections.abc import Callable

from msgspec.structs import replace

from ...catalog.conversation import QUESTION, SUBAGENT, AgentRequest, Answer, PermissionRequest, ToolCall, ToolState
from ...catalog.text import one_line
from ...catalog.tool_calls import answers_text
from ...harnesses.events import RequestOpened, ToolUpdate


class ToolCalls:
    def __init__(self, report: Callable[[ToolCall], None]) -> None:
        self._report = report
        self._calls: dict[str, ToolCall] = {}  # by the harness's ids, which may repeat within a chat as ours may not
        self._of_this_turn: list[str] = []
        self._waiting: dict[str, str] = {}  # the call that each open request is about

    @property
    def unfinished(self) -> list[ToolCall]:
        return [call for call in self._calls.values() if call.is_unfinished]

    def begin(self, call: ToolCall) -> None:
        if harness_id := call.id:
            call = self._calls[harness_id] = replace(call, id=os.urandom(6).hex())
            self._of_this_turn.append(harness_id)
        self._report(call)

    def update(self, update: ToolUpdate) -> None:
        if (before := self._calls.get(update.id)) and (call := update.applied_to(before)) != before:
            self._calls[update.id] = call
            self._report(call)

    def wait_for(self, opened: RequestOpened) -> AgentRequest:
        """Returns the request, with the name of the subagent that makes it."""
        self._waiting[opened.id], request, call = opened.call_id, opened.request, self._calls.get(opened.call_id)
        self._change_state(opened.call_id, "running", "waiting")
        if opened.by_subagent and call and isinstance(request, PermissionRequest):
            return replace(request, details=(f"Asked by the subagent {one_line(call.subject, 100)}", *request.details))
        return request

    def entry_for_answers(self, request_id: str, request: AgentRequest, answer: Answer) -> ToolCall | None:
        """Returns an entry for answered questions that no call shows. Free text is left out: it may be a secret."""
        if isinstance(request, tuple) and isinstance(answer, list) and self._waiting.get(request_id) not in self._calls:
            pairs = zip(request, answer, strict=False)
            shown = ((each.text, ", ".join(labels) if each.options else "(typed)") for each, labels in pairs)
            return ToolCall(QUESTION, state="done", output=answers_text(shown))
        return None

    def stop_waiting_for(self, request_id: str, is_abandoned: bool = False) -> None:
        """Codex never ends a call whose request it takes back after the turn."""
        call = self._calls.get(harness_id := self._waiting.pop(request_id, ""))
        has_ended = is_abandoned and call and call.name != SUBAGENT
        self._change_state(harness_id, "waiting", "stopped" if has_ended else "running")

    def _change_state(self, harness_id: str, before: ToolState, after: ToolState) -> None:
        if (call := self._calls.get(harness_id)) and call.state == before:
            self.update(ToolUpdate(harness_id, after))

    def end_turn(self, cut_short: bool) -> None:
        """After a whole turn, a call that is still running is at work in the background."""
        self._stop(self._of_this_turn if cut_short else [])
        self._of_this_turn = []
        self._calls = {key: call for key, call in self._calls.items() if call.is_unfinished or call.name == SUBAGENT}

    def stop_all(self) -> None:
        self._stop(list(self._calls))

    def _stop(self, harness_ids: list[str]) -> None:
        for harness_id in harness_ids:
            if self._calls[harness_id].is_unfinished:
                self.update(ToolUpdate(harness_id, "stopped"))
