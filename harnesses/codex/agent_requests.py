"""Converts Codex's requests into prompts for the user, and the answers into responses."""

import json
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ...catalog.conversation import (
    UNTIL_THE_HARNESS_STOPS,
    AgentRequest,
    Answer,
    PermissionChoice,
    PermissionRequest,
    detail_lines,
)
from ...catalog.errors import TwodialsError
from ...catalog.json_text import value_at
from ...catalog.tool_calls import relative_path
from ..process.stdio import Message
from ..system import shown_path
from ..wire import AnswerOption, WireModel, as_question
from .files import home_folder
from .launch import TITLE
from .tools import file_changes

Respond = Callable[[Answer], Message]


class CodexQuestion(WireModel):
    id: str
    question: str
    options: list[AnswerOption] | None = None


class RequestParams(WireModel):
    item_id: str = ""
    command: str | None = None
    cwd: str | None = None
    reason: str | None = None
    available_decisions: list[Any] | None = None
    grant_root: str | None = None
    network_approval_context: Any = None
    additional_permissions: Any = None
    permissions: Any = None
    questions: list[CodexQuestion] = []
    server_name: str = ""
    message: str = ""
    requested_schema: dict[str, Any] | None = None


def agent_request_for(
    method: str, raw: object, edits: Mapping[str, object], folder: Path
) -> tuple[AgentRequest, Respond]:
    """Returns the prompt, and a function that builds the response. Raises TwodialsError if we cannot show it all."""
    params = RequestParams.read(raw, TITLE)

    def permission(action: str, body: str, diff: bool = False, **details: object) -> PermissionRequest:
        title, reason = f"{TITLE} wants to {action}", params.reason or ""
        return PermissionRequest(title, body, diff, details=detail_lines(details), reason=reason)

    def deciding(prompt: PermissionRequest, offered: list[Any], what: str) -> tuple[AgentRequest, Respond]:
        offers = {choice: decision for decision in offered if (choice := _choice(decision, what))}

        def respond(answer: Answer) -> Message:
            plain = "accept" if answer is True else "decline"
            return {"decision": offers[answer] if isinstance(answer, PermissionChoice) else plain}

        return replace(prompt, choices=tuple(offers)), respond

    match method:
        case "item/commandExecution/requestApproval" if params.command or params.network_approval_context:
            access = {"network": params.network_approval_context, "permissions": params.additional_permissions}
            elsewhere = params.cwd and params.cwd != str(folder) and relative_path(params.cwd, folder)
            prompt = permission("run a command", params.command or "", False, folder=elsewhere, **access)
            what = "this host" if params.network_approval_context else "this very command"
            return deciding(prompt, params.available_decisions or [], what)
        case "item/fileChange/requestApproval" if params.item_id in edits:
            prompt = permission("change files", _diff(edits[params.item_id], folder), True, writable=params.grant_root)
            return deciding(
                prompt,
                ["acceptForSession"],
                f"writing under {root}" if (root := params.grant_root) else "every change to these files",
            )
        case "item/permissions/requestApproval":
            prompt = permission("have more access for this turn", json.dumps(params.permissions, indent=2))
            return replace(prompt, choices=(_for_this_chat("this access"),)), lambda answer: {
                "permissions": params.permissions if answer else {},
                "scope": "session" if isinstance(answer, PermissionChoice) else "turn",
            }
        case "mcpServer/elicitation/request" if (schema := params.requested_schema) and not schema.get("properties"):
            return _mcp_request(params, raw)
        case "item/tool/requestUserInput":
            questions = tuple(as_question(item.question, item.options or []) for item in params.questions)
            return questions, lambda answer: _answers(params.questions, answer)
    raise TwodialsError(f"{TITLE} asked for something that only its own interface shows (Ctrl+O)")


def _mcp_request(params: RequestParams, raw: object) -> tuple[AgentRequest, Respond]:
    """Codex asks this way itself before a server's tool runs. Whatever else a server asks is shown whole."""
    is_call = value_at(raw, ("_meta", "codex_approval_kind")) == "mcp_tool_call"
    shown = value_at(raw, ("_meta", "tool_params")) if is_call else raw
    saved = f"Saved in the config file that defines the server, such as {shown_path(home_folder() / 'config.toml')}"
    always = PermissionChoice("always", "Always allow", f"Allows every call of this tool. {saved}")
    offered = value_at(raw, ("_meta", "persist")) if is_call else None
    choices = [each for each in (_for_this_chat("every call of this tool"), always) if each.id in str(offered)]
    body = f"{params.message}\n{json.dumps(shown, indent=2, ensure_ascii=False)}"
    details = detail_lines({"server": params.server_name})

    def respond(answer: Answer) -> Message:
        lasting = {"_meta": {"persist": answer.id}} if isinstance(answer, PermissionChoice) else {}
        return {"action": "accept", "content": {}, **lasting} if answer else {"action": "decline"}

    return PermissionRequest(
        f"{TITLE} wants to use an MCP server", body, details=details, choices=tuple(choices)
    ), respond


def _for_this_chat(what: str) -> PermissionChoice:
    return PermissionChoice("session", "Allow for the rest of this chat", f"Allows {what}. {UNTIL_THE_HARNESS_STOPS}")


def _choice(decision: object, what: str) -> PermissionChoice | None:
    """Words a decision other than yes and no. One that cannot be put into words is not offered."""
    saved = f"in every project. Saved in {shown_path(home_folder() / 'rules/default.rules')}"
    match decision:
        case "acceptForSession":
            return _for_this_chat(what)
        case {"acceptWithExecpolicyAmendment": {"execpolicy_amendment": [_, *_] as words}}:
            effect = f"Allows every command that starts with `{shlex.join(map(str, words))}`, outside the sandbox"
            return PermissionChoice("rule", "Always allow, in every project", f"{effect} and {saved}")
        case {"applyNetworkPolicyAmendment": {"network_policy_amendment": {"host": host, "action": action}}}:
            verb = "allow" if action == "allow" else "deny"
            effect = f"{'Allows' if action == 'allow' else 'Denies'} connections to {host}, {saved}"
            return PermissionChoice(verb, f"Always {verb} this host", effect, allows=action == "allow")
    return None


def _diff(item: object, folder: Path) -> str:
    def heading(kind: str, *paths: str | None) -> str:
        quoted = (json.dumps(relative_path(path, folder), ensure_ascii=False) for path in paths if path)
        return f"{kind} {' to '.join(quoted)}"

    return "\n\n".join(f"{heading(kind, path, moved)}\n{diff}" for path, kind, moved, diff in file_changes(item))


def _answers(questions: list[CodexQuestion], answer: Answer) -> Message:
    answers = answer if isinstance(answer, list) else []
    return {"answers": {question.id: {"answers": labels} for question, labels in zip(questions, answers, strict=False)}}
