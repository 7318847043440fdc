"""pi's messages, which have one form in its events and in its records."""

import json
from typing import Any

from msgspec import Struct

from ...catalog.conversation import ToolCall, ToolState
from ...catalog.models import Tokens
from ..events import ToolUpdate


class PiBlock(Struct):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    arguments: Any = None


class PiUsage(Struct, rename="camel"):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int | None = None
    reasoning: int | None = None
    cost: dict[str, Any] = {}

    @property
    def tokens(self) -> Tokens:
        long_write = self.cache_write_1h or 0
        return Tokens(self.input, self.cache_read, self.cache_write, self.output, self.reasoning, long_write)


class PiMessage(Struct, rename="camel"):
    role: str = ""
    content: str | list[PiBlock] = ""
    provider: str = ""
    model: str = ""
    response_model: str | None = None
    thinking_level: str | None = None
    usage: PiUsage | None = None
    stop_reason: str = ""
    error_message: str | None = None
    tool_call_id: str = ""
    is_error: bool = False
    details: Any = None

    @property
    def blocks(self) -> list[PiBlock]:
        return [PiBlock("text", self.content)] if isinstance(self.content, str) else self.content

    @property
    def text(self) -> str:
        return "\n".join(block.text for block in self.blocks if block.type == "text")

    def as_result(self, call_id: str, state: ToolState) -> ToolUpdate:
        """An edit's diff comes without the lines that name the file."""
        patch = self.details.get("patch") if isinstance(self.details, dict) else None
        diff = patch[patch.find("@@") :] if isinstance(patch, str) and "@@" in patch else None
        return ToolUpdate(call_id, state, "" if diff else self.text, diff)


def tool_call(name: str, arguments: object, call_id: str) -> ToolCall:
    fields = arguments if isinstance(arguments, dict) else {}
    subject = next((fields[key] for key in ("command", "pattern", "path") if isinstance(fields.get(key), str)), None)
    return ToolCall.clipped(name, subject or (json.dumps(fields, ensure_ascii=False) if fields else ""), call_id)
