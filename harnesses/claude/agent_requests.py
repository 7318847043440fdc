"""Converts Claude Code's `can_use_tool` requests into prompts for the user, and the answers into responses."""

import json
from collections.abc import Callable
from contextlib import suppress
from difflib import unified_diff
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ...catalog.conversation import AgentRequest, Answer, PermissionChoice, PermissionRequest, detail_lines
from ...catalog.errors import TwodialsError
from ...catalog.modes import Mode
from ...catalog.text import one_line
from ...catalog.tool_calls import relative_path, signed
from ..process.stdio import Message
from ..system import read_file
from ..wire import AnswerOption, WireModel, as_question
from .files import TITLE
from .modes import ACCEPT_EDITS, AUTO, MANUAL
from .permission_choices import Offers, Update, mode_update, offers_for
from .tools import DECLINED

_MAX_COMPARED_BYTES = 2**17  # comparing a larger file with its new text would hold up the screen


class ToolRequest(WireModel):
    tool_name: str
    tool_use_id: str = ""
    agent_id: str | None = None
    input: dict[str, Any]
    decision_reason: Any = None
    decision_reason_type: str | None = None
    permission_suggestions: list[Update] | None = None
    auto_mode_offered: bool = False


class ClaudeQuestion(WireModel):
    question: str
    options: list[AnswerOption] = []
    multi_select: bool = False


class QuestionsInput(WireModel):
    questions: list[ClaudeQuestion]


def agent_request_for(
    request: ToolRequest, folder: Path, start_mode: Mode
) -> tuple[AgentRequest, Callable[[Answer], Message]]:
    """Returns the prompt, and a function that builds the response. `start_mode` is that of the user's settings."""
    questions: list[ClaudeQuestion] = []
    offers: Offers = {}
    with_yes: list[Update] = []
    if request.tool_name == "AskUserQuestion":
        questions = QuestionsInput.read(request.input, TITLE).questions
        prompt = tuple(as_question(item.question, item.options, item.multi_select) for item in questions)
    elif request.tool_name == "ExitPlanMode":
        # Left to itself it goes back to the mode before, which Shift+Tab may only have passed through.
        offers, with_yes = _plan_offers(request, start_mode), [mode_update(MANUAL.id)]
        plan = str(request.input.get("plan") or "It wrote no plan file, so its plan is what it has said in the chat.")
        yes = f"Approve the plan, in {MANUAL.name} mode"
        prompt = PermissionRequest(
            f"{TITLE} has a plan", plan, yes=yes, no="Keep planning", choices=tuple(offers), markdown=True
        )
    else:
        offers, prompt = offers_for(request.permission_suggestions or [], folder), _permission(request, folder)
        has_cause = isinstance(request.decision_reason, str) and request.decision_reason_type != "other"
        causes = [one_line(request.decision_reason)] if has_cause else []
        prompt = replace(prompt, choices=tuple(offers), details=(*causes, *prompt.details))

    def respond(answer: Answer) -> Message:
        if answer is False:
            return {"behavior": "deny", "message": DECLINED}
        updated = dict(request.input)
        if isinstance(answer, list):
            pairs = zip(questions, answer, strict=True)
            updated["answers"] = {item.question: ", ".join(labels) for item, labels in pairs}
        updates = offers[answer] if isinstance(answer, PermissionChoice) else with_yes
        return {"behavior": "allow", "updatedInput": updated} | ({"updatedPermissions": updates} if updates else {})

    return prompt, respond


def _plan_offers(request: ToolRequest, start_mode: Mode) -> Offers:
    modes = [ACCEPT_EDITS, *([AUTO] if request.auto_mode_offered else []), *([start_mode] * start_mode.bypasses)]
    return {
        PermissionChoice(mode.id, f"Approve the plan, in {mode.name} mode", f"{mode.about}. No setting is saved"): [
            mode_update(mode.id)
        ]
        for mode in modes
    }


def _permission(request: ToolRequest, folder: Path) -> PermissionRequest:
    tool, arguments, reason = request.tool_name, dict(request.input), ""

    def pop_strings(*keys: str) -> list[str] | None:
        all_strings = all(isinstance(arguments.get(key), str) for key in keys)
        return [arguments.pop(key) for key in keys] if all_strings else None

    def under_path(path: str, diff: str) -> str:
        """The path is quoted if it could pose as a line of the diff."""
        quoted = json.dumps(relative_path(path, folder), ensure_ascii=False)
        return f"{quoted if quoted[1] in '+-@ ' else quoted[1:-1]}\n{diff}"

    if tool == "Bash" and (command := pop_strings("command")):
        title, body, diff, reason = "run a command", command[0], False, str(arguments.pop("description", ""))
    elif tool == "Edit" and (edit := pop_strings("file_path", "old_string", "new_string")):
        title, body, diff = "edit a file", under_path(edit[0], _diff(edit[1], edit[2])), True
    elif tool == "Write" and (write := pop_strings("file_path", "content")):
        title, changes = _write(folder / write[0], write[1])
        body, diff = under_path(write[0], changes), True
    else:
        for key in ("file_path", "notebook_path", "path"):
            if isinstance(arguments.get(key), str):
                arguments[key] = relative_path(arguments[key], folder)
        body = f"{tool}\n{json.dumps(arguments, indent=2, ensure_ascii=False)}"
        return PermissionRequest(f"{TITLE} wants to use a tool", body)
    # Whatever else the call carries, such as permission to skip the sandbox, is part of what is allowed.
    return PermissionRequest(f"{TITLE} wants to {title}", body, diff, details=detail_lines(arguments), reason=reason)


def _write(path: Path, content: str) -> tuple[str, str]:
    """Returns what writing the file does, and its diff."""
    with suppress(TwodialsError, ValueError):
        if (old := read_file(path, _MAX_COMPARED_BYTES)) is None:
            return "create a file", signed(content, "+")
        if len(content) <= _MAX_COMPARED_BYTES:
            before, after = (text.removesuffix("\n").split("\n") for text in (old.decode(), content))
            return "replace a file", "\n".join(list(unified_diff(before, after, lineterm=""))[2:])
    return "write a file, replacing any that is there", signed(content, "+")


def _diff(old: str, new: str) -> str:
    before, after = old.split("\n") if old else [], new.split("\n") if new else []
    return "\n".join(list(unified_diff(before, after, n=len(before), lineterm=""))[3:])
