"""Finds the tool calls for which Codex makes no item: a command that its sandbox stopped, or a patch that did not fit.

Newer models call their tools from a script, whose own failure has no item either.
Only the model's own call and its output, which the rollout has, tell of them.
"""

import json
import re
from contextlib import suppress

import msgspec
from msgspec import Struct

from ...catalog.conversation import ToolCall
from ...catalog.json_text import value_at
from ..events import ToolUpdate

_CALL_ROW = re.compile(rb'"type":"response_item","payload":\{"type":"(?:function|custom_tool)_call(_output)?"')
_EXITED = re.compile(r"Process exited with code ([1-9]\d*)\n.*?^Output:\n(.*)", re.S | re.M)
_PATCH_FAILED = re.compile(r"apply_patch verification failed|patch rejected(?! by user)")
_COMMAND_ROW = re.compile(rb'"type":"item_completed".*?"item":\{"type":"CommandExecution"')
# The words by which Codex itself takes a failed command for one that its sandbox stopped.
_BLOCKED = re.compile(r"operation not permitted|permission denied|read-only file system|seccomp|sandbox|landlock", re.I)
_SCRIPT = "Script"
_PATCHED_FILE = re.compile(r"^\*\*\* \w+ File: (.+)", re.M)


class _Payload(Struct):
    call_id: str
    name: str = ""
    arguments: str = ""
    input: str = ""
    output: object = None


class _Row(Struct):
    payload: _Payload


def _failure(output: str) -> str:
    if exited := _EXITED.search(output):
        return f"{exited[2].rstrip()}\nExit code {exited[1]}"
    return output if _PATCH_FAILED.match(output) else ""


class UnreportedCalls:
    def __init__(self) -> None:
        self._begun: dict[str, ToolCall] = {}
        self._reported: set[str] = set()
        self._commands_due = 0  # those that the latest script names, less those that have had an item since

    def note_item(self, item_id: str) -> None:
        self._reported.add(item_id)

    def read_line(self, line: bytes) -> tuple[ToolCall, ToolUpdate] | None:
        """Returns a call and its end, if the line is the output of one that has failed without an item."""
        if not (row := _CALL_ROW.search(line, 0, 200)):
            self._commands_due -= bool(_COMMAND_ROW.search(line, 0, 300))
            return None
        with suppress(ValueError, msgspec.MsgspecError, RecursionError):
            payload = msgspec.json.decode(line, type=_Row).payload
            if not row[1]:
                self._begin(payload)
            elif (call := self._begun.pop(payload.call_id, None)) and call.id not in self._reported:
                failure = (
                    self._script_failure(payload.output) if call.name == _SCRIPT else _failure(str(payload.output))
                )
                return (call, ToolUpdate(call.id, "failed", failure)) if failure else None
        return None

    def _script_failure(self, output: object) -> str:
        blocks = output if isinstance(output, list) else [{"text": output}]
        status, _, printed = "".join(str(value_at(each, ("text",)) or "") for each in blocks).partition("\nOutput:\n")
        has_failed = status.startswith("Script failed") and "rejected by user" not in printed
        was_blocked = status.startswith("Script completed") and self._commands_due > 0 and _BLOCKED.search(printed)
        return printed if has_failed or was_blocked else ""

    def _begin(self, call: _Payload) -> None:
        if call.name == "exec":
            self._begun[call.call_id] = ToolCall.clipped(_SCRIPT, call.input, call.call_id)
            self._commands_due = call.input.count("tools.exec_command(")
        elif call.name in ("exec_command", "apply_patch"):
            text = call.input or str(value_at(json.loads(call.arguments), ("cmd",)))
            files = _PATCHED_FILE.findall(text) if call.input or text.startswith("apply_patch") else []
            name, subject = ("Edit", ", ".join(files)) if files else ("Shell", text)
            self._begun[call.call_id] = ToolCall.clipped(name, subject, call.call_id)
