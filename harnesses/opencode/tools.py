"""OpenCode's tool calls, as twodials shows them."""

import json
from typing import Any

from ...catalog.conversation import SUBAGENT, ToolCall, ToolState

_SUBJECT_KEYS = ("command", "pattern", "filePath", "url", "query", "name", "description")


def subject_of(tool: str, arguments: object) -> str:
    fields = {key: value for key, value in arguments.items() if key != "cwd"} if isinstance(arguments, dict) else {}
    if tool == "task":
        return ": ".join(str(fields[key]) for key in ("subagent_type", "description") if key in fields)
    subject = next((fields[key] for key in _SUBJECT_KEYS if isinstance(fields.get(key), str)), None)
    return subject or (json.dumps(fields, ensure_ascii=False) if fields else "")


def tool_call(tool: str, arguments: object, call_id: str = "") -> ToolCall:
    return ToolCall.clipped(SUBAGENT if tool == "task" else tool, subject_of(tool, arguments), call_id)


def finished_state(details: dict[str, Any], title: object) -> ToolState:
    """OpenCode calls a command completed whatever its exit status, and a call to a tool that it lacks too."""
    return "failed" if details.get("exit") or title == "Invalid Tool" else "done"


def plain_diff(diff: object) -> str | None:
    """Leaves one line to name each file."""
    if not isinstance(diff, str):
        return None
    files = f"\n{diff}".split("\nIndex: ")[1:]
    return "\n".join(each.partition("\n")[0] + each[each.find("\n@@") :].rstrip("\n") for each in files) or diff
