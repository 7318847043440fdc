"""Follows the tool calls of a running Codex to their ends, those of subagents and background commands too."""

import asyncio
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ...catalog.errors import TwodialsError
from ...catalog.json_text import value_at
from ...catalog.tool_calls import subagent_dials
from ..events import Emit, ToolUpdate
from ..records import GrowingFile
from .server import AppServer
from .thread import read_thread
from .tools import subagent_thread, tool_call, tool_result, turn_state
from .unreported_calls import UnreportedCalls

_LIVE_OUTPUT = 2_000  # characters, more than is shown of a call that is still running


class CodexToolStream:
    def __init__(self, emit: Emit, server: AppServer) -> None:
        self._emit, self._server = emit, server
        self._outputs: dict[str, str] = {}  # of the calls that are running
        # Codex 0.182 reports a call as declined by the user also when it ends with its request unanswered.
        self.unanswered_call_ids: set[str] = set()
        self._subagents: set[str] = set()
        self._lookups: set[asyncio.Task[None]] = set()
        self._unreported = UnreportedCalls()
        self._rollout: GrowingFile | None = None

    @property
    def latest_running_call(self) -> str:
        return next(reversed(self._outputs), "")

    def follow_rollout(self, path: str | None) -> None:
        """Only what is written from now on is read."""
        if path and not (self._rollout and self._rollout.path == path):
            self._rollout = GrowingFile(path)
            with suppress(OSError):  # a new thread has no file yet
                self._rollout.offset = Path(path).stat().st_size

    def look_for_unreported(self) -> None:
        for line in self._rollout.new_lines() if self._rollout else ():
            for event in self._unreported.read_line(line) or ():
                self._emit(event)

    def on_item(self, item: object, completed: bool) -> None:
        self._unreported.note_item(str(value_at(item, ("id",))))
        if not completed:
            self.look_for_unreported()
        call, thread = tool_call(item), subagent_thread(item)
        if call and thread and thread not in self._subagents:
            self._subagents.add(thread)
            self._emit(call)
            if not call.dials:
                self._lookups.add(lookup := asyncio.create_task(self._find_dials(thread)))
                lookup.add_done_callback(self._lookups.discard)
        elif call and not thread and not completed:
            self._outputs[call.id] = ""
            self._emit(call)
        elif completed:
            self._outputs.pop(str(value_at(item, ("id",))), None)
            update = tool_result(item)
            if update.state == "denied" and update.id in self.unanswered_call_ids:
                update = replace(update, state="stopped")
            self._emit(update)

    def on_output(self, call_id: str, delta: str) -> None:
        if call_id in self._outputs:
            output = self._outputs[call_id] = (self._outputs[call_id] + delta)[-_LIVE_OUTPUT:]
            self._emit(ToolUpdate(call_id, output=output))

    def on_other_turn(self, thread: str, status: str) -> None:
        """A subagent's turn has begun or ended. It may be given more to do after its first."""
        if thread in self._subagents:
            self._emit(ToolUpdate(thread, "running" if status == "inProgress" else turn_state(status)))

    def close(self) -> None:
        for lookup in self._lookups:
            lookup.cancel()

    async def _find_dials(self, thread_id: str) -> None:
        """Older releases do not name them in the item."""
        with suppress(TwodialsError):
            if (thread := await read_thread(self._server, thread_id)).model:
                self._emit(ToolUpdate(thread_id, dials=subagent_dials(str(thread.model), thread.reasoning_effort)))
