"""Follows the tool calls of a running Claude Code to their ends, those of subagents and background commands too."""

import asyncio
from itertools import count

from ...catalog.conversation import ToolState
from ...catalog.json_text import value_at
from ..events import Emit, ToolUpdate
from ..process.stdio import Message
from .record_files import record_path
from .tools import dials_in, tool_result

_ENDINGS: dict[object, ToolState] = {"completed": "done", "failed": "failed"}
_LOOK_SECONDS = 0.2
_LOOKS_AFTER_THE_END = 10  # a record is written a little after the stream


class ClaudeToolStream:
    def __init__(self, emit: Emit, resume_id: str) -> None:
        self._emit, self._resume_id = emit, resume_id
        self.is_interrupted = False
        self.subagent_calls: dict[str, str] = {}  # by the subagent's id
        self._denied: set[object] = set()
        self._at_work: set[str] = set()  # the calls of subagents
        self._lookups: set[asyncio.Task[None]] = set()

    def on_results(self, message: Message) -> None:
        blocks = value_at(message, ("message", "content"))
        for block in blocks if isinstance(blocks, list) else ():
            if call_id := value_at(block, ("tool_use_id",)):
                details, is_error = message.get("tool_use_result"), bool(block.get("is_error"))
                update = tool_result(str(call_id), block.get("content"), is_error, details, call_id in self._denied)
                # It words a call that an interrupt has stopped as one that was refused.
                self._emit(ToolUpdate(update.id, "stopped") if is_error and self.is_interrupted else update)

    def on_system(self, message: Message) -> None:
        call_id = str(message.get("tool_use_id"))
        match message.get("subtype"):
            case "permission_denied":  # by a rule or a mode, with no question
                self._denied.add(call_id)
            case "task_started" if message.get("task_type") == "local_agent":
                self._at_work.add(call_id)
                self.subagent_calls[str(message.get("task_id"))] = call_id
                self._lookups.add(lookup := asyncio.create_task(self._find_dials(call_id, str(message.get("task_id")))))
                lookup.add_done_callback(self._lookups.discard)
            case "task_notification":
                self._at_work.discard(call_id)
                state = _ENDINGS.get(message.get("status"), "stopped")
                self._emit(ToolUpdate(call_id, state, str(message.get("summary") or "")))

    def close(self) -> None:
        for lookup in self._lookups:
            lookup.cancel()

    async def _find_dials(self, call_id: str, agent_id: str) -> None:
        def look() -> str | None:
            main = record_path(self._resume_id)
            return main and dials_in(main, agent_id)

        late_looks = count()
        while call_id in self._at_work or next(late_looks) < _LOOKS_AFTER_THE_END:
            await asyncio.sleep(_LOOK_SECONDS)
            if dials := await asyncio.to_thread(look):
                return self._emit(ToolUpdate(call_id, dials=dials))
