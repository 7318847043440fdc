"""Claude Code's tool calls and their results, which have the same shape in its stream and in its records."""

import re
from pathlib import Path

import msgspec

from ...catalog.conversation import QUESTION, SUBAGENT, ToolCall
from ...catalog.json_text import value_at
from ...catalog.text import plural
from ...catalog.tool_calls import answers_text, signed, subagent_dials
from ..events import ToolUpdate
from ..records import GrowingFile
from .record_rows import SYNTHETIC, decode_row

INTERRUPTED = "[Request interrupted by user"
DECLINED = "The user declined this."
_SUBAGENT_TOOLS = ("Agent", "Task")
_NAMES = {"EnterPlanMode": "Enter plan mode", "ExitPlanMode": "Plan", "AskUserQuestion": QUESTION}
_REJECTED = re.compile(r"The user doesn't want to|Permission (to use|for this)|" + re.escape(DECLINED))
_WRAPPERS = re.compile(r"</?(?:tool_use_error|persisted-output)>|<system-reminder>.*?</system-reminder>", re.S)


def tool_call(name: str, arguments: object, call_id: str) -> ToolCall:
    """The subject is the argument that best describes the call."""
    fields = arguments if isinstance(arguments, dict) else {}
    if name in _SUBAGENT_TOOLS:
        subject = ": ".join(str(fields[key]) for key in ("subagent_type", "description") if fields.get(key))
        return ToolCall.clipped(SUBAGENT, subject, call_id)
    preferred = ("command", "file_path", "notebook_path", "pattern", "url", "query", "description", *fields)
    subject = next((fields[key] for key in preferred if isinstance(fields.get(key), str)), "")
    return ToolCall.clipped(_NAMES.get(name, name), "" if name in _NAMES else subject, call_id)


def tool_result(call_id: str, content: object, is_error: bool, details: object, denied: bool = False) -> ToolUpdate:
    """`content` is what the model is given, and `details` is what Claude Code keeps for its own interface."""
    blocks = content if isinstance(content, list) else [{"text": content or ""}]
    text = _WRAPPERS.sub("", "\n".join(str(value_at(block, ("text",)) or "") for block in blocks))
    if is_error and text.startswith(INTERRUPTED):
        return ToolUpdate(call_id, "stopped")
    if is_error and (denied or _REJECTED.match(text)):
        return ToolUpdate(call_id, "denied", "" if text == DECLINED else text)
    if is_error or not isinstance(details, dict):
        return ToolUpdate(call_id, "failed" if is_error else "done", text)
    if details.get("isAsync") or details.get("backgroundTaskId"):  # a notification will tell of its end
        return ToolUpdate(call_id)
    if "structuredPatch" in details:
        return ToolUpdate(call_id, "done", diff=_diff_of(details))
    if isinstance(lines := value_at(details, ("file", "numLines")), int):  # a file's text may hold a secret
        return ToolUpdate(call_id, "done", plural(lines, "line"))
    if isinstance(answers := details.get("answers"), dict):
        return ToolUpdate(call_id, "done", answers_text(answers.items()))
    if "plan" in details:
        return ToolUpdate(call_id, "done", str(details["plan"] or ""))
    if "agentId" in details:  # the text for the model also has instructions on how to go on with the subagent
        return tool_result(call_id, details.get("content"), False, None)
    return ToolUpdate(call_id, "done", text)


def _diff_of(details: dict[str, object]) -> str:
    hunks = details["structuredPatch"]
    if not (hunks and isinstance(hunks, list)):
        return signed(str(details.get("content") or ""), "+") if details.get("type") == "create" else ""
    return "\n".join(
        f"@@ -{hunk.get('oldStart')} +{hunk.get('newStart')} @@\n" + "\n".join(map(str, hunk.get("lines") or ()))
        for hunk in hunks
        if isinstance(hunk, dict)
    )


def dials_in(record: Path, agent_id: str) -> str | None:
    """Returns the model and the level of a subagent's first request. Only its record has the level."""
    for line in GrowingFile(record.with_suffix("") / "subagents" / f"agent-{agent_id}.jsonl").new_lines():
        if b'"assistant"' in line:
            try:
                row = decode_row(line)
            except ValueError, msgspec.MsgspecError, RecursionError:
                continue
            if row.type == "assistant" and row.message and row.message.model not in ("", SYNTHETIC):
                return subagent_dials(row.message.model, row.effort if isinstance(row.effort, str) else None)
    return None
