"""Codex's items as tool calls. Its stream and its records have the same items, in other letter cases."""

import json
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...catalog.conversation import SUBAGENT, ToolCall, ToolState
from ...catalog.json_text import value_at
from ...catalog.tool_calls import signed, subagent_dials
from ..events import ToolUpdate

_NAMES = {
    "commandexecution": "Shell",
    "filechange": "Edit",
    "websearch": "Search",
    "imageview": "View image",
    "imagegeneration": "Make image",
    "sleep": "Wait",
}
_STATES: dict[object, ToolState] = {"failed": "failed", "declined": "denied", "interrupted": "stopped"}
_SHELLS = ("bash", "sh", "zsh")


def _field(item: object, name: str) -> Any:
    """Reads a key that the records spell in snake case, and the stream in camel case."""
    first, *rest = name.split("_")
    found = value_at(item, (name,))
    return value_at(item, (first + "".join(map(str.title, rest)),)) if found is None else found


def _kind(item: object, key: str = "type") -> str:
    return str(value_at(item, (key,))).lower().replace("_", "")


def script_of(command: object) -> str:
    """Returns a command without the shell that Codex wraps it in."""
    with suppress(ValueError):
        words = list(map(str, command)) if isinstance(command, list) else shlex.split(str(command))
        if len(words) == 3 and Path(words[0]).name in _SHELLS and words[1] in ("-c", "-lc"):
            return words[2]
    return shlex.join(map(str, command)) if isinstance(command, list) else str(command)


def file_changes(item: object) -> list[tuple[str, str, str | None, str]]:
    """Returns each changed file's path, the kind of change, where it moves to, and its diff."""
    changes = value_at(item, ("changes",))
    if isinstance(changes, dict):  # as a record has them
        rows = [(path, each, _field(each, "unified_diff") or _field(each, "content")) for path, each in changes.items()]
    else:
        listed = changes if isinstance(changes, list) else []
        rows = [(_field(each, "path"), _field(each, "kind"), _field(each, "diff")) for each in listed]
    found: list[tuple[str, str, str | None, str]] = []
    for path, change, text in rows:
        kind, diff = str(_field(change, "type") or "update"), str(text or "")
        sign = {"add": "+", "delete": "-"}.get(kind)  # such a file comes as its bare content
        found.append((str(path), kind, _field(change, "move_path"), signed(diff, sign) if sign else diff.rstrip("\n")))
    return found


def subagent_thread(item: object) -> str | None:
    """Returns the thread of the subagent that the item starts. Messages to one and waits for one are not shown."""
    if _kind(item) == "subagentactivity" and _kind(item, "kind") == "started":
        return str(_field(item, "agent_thread_id"))
    if _kind(item) == "collabagenttoolcall" and _kind(item, "tool") == "spawnagent":
        return next(map(str, _field(item, "receiver_thread_ids") or ()), None)
    return None


def tool_call(item: object) -> ToolCall | None:
    """Returns the call that an item begins. A subagent's has the id of its thread."""
    kind, call_id = _kind(item), str(_field(item, "id"))
    if thread := subagent_thread(item):
        subject = Path(str(_field(item, "agent_path") or "")).name or str(_field(item, "prompt") or "")
        model, call = _field(item, "model"), ToolCall.clipped(SUBAGENT, subject, thread)
        dials = subagent_dials(str(model), _field(item, "reasoning_effort")) if model else None
        return ToolUpdate(thread, dials=dials).applied_to(call)
    if kind in ("mcptoolcall", "dynamictoolcall"):
        name = " ".join(str(part) for key in ("server", "tool") if (part := _field(item, key)))
        arguments = _field(item, "arguments")
        return ToolCall.clipped(name, json.dumps(arguments, ensure_ascii=False) if arguments else "", call_id)
    return ToolCall.clipped(_NAMES[kind], _subject(item), call_id) if kind in _NAMES else None


def _subject(item: object) -> str:
    if command := _field(item, "command"):
        return script_of(command)
    paths = (f"{path} (deleted)" if kind == "delete" else path for path, kind, *_ in file_changes(item))
    return str(_field(item, "query") or _field(item, "path") or ", ".join(paths))


def tool_result(item: object) -> ToolUpdate:
    """Returns what a completed item adds to its call. A subagent's own end comes later."""
    if _kind(item) == "subagentactivity":
        ending: dict[str, ToolState] = {"completed": "done", "interrupted": "stopped"}
        return ToolUpdate(str(_field(item, "agent_thread_id")), ending.get(_kind(item, "kind")))
    state, changes = _STATES.get(_kind(item, "status"), "done"), file_changes(item)
    blocks = value_at(item, ("result", "content")) or _field(item, "content_items")
    texts = [_field(block, "text") for block in blocks] if isinstance(blocks, list) else []
    texts += [_field(item, "aggregated_output"), value_at(item, ("error", "message"))]
    if state == "failed" and str(texts[-1]).startswith("user rejected"):  # an MCP call has no status for that
        state = "denied"
    if state == "failed" and (code := _field(item, "exit_code")):
        texts.append(f"Exit code {code}")
    output = "\n".join(str(text).rstrip() for text in texts if text)
    diffs = [diff if len(changes) == 1 else f"{path}\n{diff}" for path, _, _, diff in changes]
    subject = _subject(item) if _kind(item) == "websearch" else None  # it is not known at the start
    return ToolUpdate(str(_field(item, "id")), state, output, "\n".join(diffs), subject)


def turn_state(status: str) -> ToolState:
    """Returns the state of a subagent whose turn has ended with this status."""
    return _STATES.get(status, "done")
