"""The rows of Claude Code's records, as far as twodials reads them. The format is private, so all is optional."""

import re
from typing import Any

import msgspec
from msgspec import Raw, Struct

from ...catalog.history import RecordedDials
from ...catalog.levels import as_level
from ...catalog.models import Tokens
from ...catalog.requests import ModelRequest
from ..records import TokenCount, seconds_of

SYNTHETIC = "<synthetic>"  # the model of a message that Claude Code wrote itself
_COMMAND = re.compile(r"<command-name>(.*?)</command-name>(?:.*?<command-args>(.*)</command-args>)?", re.S)
_NOT_TYPED = re.compile(r"\s*<(local-command-|bash-std|task-notification|system-reminder|ide_)")


class _OutputDetails(Struct, gc=False):
    thinking_tokens: TokenCount | None = None


class _CacheWrites(Struct, gc=False):
    ephemeral_1h_input_tokens: TokenCount | None = None


class UsageRow(Struct, gc=False):
    """The `usage` of the Messages API."""

    input_tokens: TokenCount | None = None
    cache_read_input_tokens: TokenCount | None = None
    cache_creation_input_tokens: TokenCount | None = None
    output_tokens: TokenCount | None = None
    output_tokens_details: _OutputDetails | None = None
    cache_creation: _CacheWrites | None = None
    speed: str | None = None

    @property
    def tokens(self) -> Tokens:
        return Tokens(
            self.input_tokens or 0,
            self.cache_read_input_tokens or 0,
            self.cache_creation_input_tokens or 0,
            self.output_tokens or 0,
            self.output_tokens_details and self.output_tokens_details.thinking_tokens,
            (self.cache_creation and self.cache_creation.ephemeral_1h_input_tokens) or 0,
        )


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    name: str = ""
    input: Any = None
    id: str = ""
    tool_use_id: str = ""
    content: Raw = Raw()
    is_error: bool | None = None


class MessageHead(Struct, gc=False):
    id: str = ""
    model: str = ""
    usage: UsageRow | None = None
    stop_reason: str | None = None


class MessageRow(MessageHead, gc=False):
    content: str | list[Block] = ""

    @property
    def blocks(self) -> list[Block]:
        return [Block("text", self.content)] if isinstance(self.content, str) else self.content


class _Parameters(Struct, gc=False):
    speed: str | None = None


class _Attachment(Struct, gc=False):
    type: str = ""
    prompt: Any = None


class RowHead(Struct, rename="camel", gc=False):
    """A row without its text."""

    type: str = ""
    subtype: str = ""
    uuid: str = ""
    timestamp: str = ""
    cwd: str = ""
    is_meta: bool = False
    is_sidechain: bool = False
    is_compact_summary: bool = False
    effort: str | int | None = None
    requested_model: str | None = None
    prompt_cache_requested: str | None = None
    attribution_skill: str | None = None
    attribution_agent: str | None = None
    request_ref: str | None = None
    id: str = ""
    params: _Parameters | None = None

    @property
    def asks_for_fast(self) -> bool:
        return self.type == "api-request" and self.params is not None and self.params.speed == "fast"


class Row(RowHead, gc=False):
    parent_uuid: str | None = None
    logical_parent_uuid: str | None = None  # across a compaction
    leaf_uuid: str | None = None
    explicit: bool = False
    entrypoint: str = ""
    is_api_error_message: bool = False
    message: MessageRow | None = None
    content: Raw = Raw()
    attachment: _Attachment | None = None
    custom_title: str = ""
    ai_title: str = ""
    permission_mode: str | None = None
    tool_use_result: Raw = Raw()


decode_row = msgspec.json.Decoder(Row).decode


def request_of(row: RowHead, message: MessageHead, from_subagent: bool, asked_for_fast: bool) -> ModelRequest:
    usage = message.usage or UsageRow()
    tokens = usage.tokens
    return ModelRequest(
        message.id or row.uuid,
        message.model,
        row.effort if isinstance(row.effort, str) else None,
        tokens,
        fast=usage.speed == "fast" or asked_for_fast,
        made_by="subagent" if from_subagent else "skill" if row.attribution_skill else "chat",
        name=(from_subagent and row.attribution_agent) or row.attribution_skill or "",
        asked=row.requested_model or "",
        at=seconds_of(row.timestamp),
        long_cache=row.prompt_cache_requested == "1h" or bool(tokens.long_cache_write),
    )


def typed_text(row: Row) -> str | None:
    """Returns what the user typed, if the row is a message of theirs. A command comes back as `/name arguments`."""
    if row.type != "user" or not row.message or row.is_meta or row.is_compact_summary:
        return None
    blocks = row.message.blocks
    if any(block.type == "tool_result" for block in blocks):
        return None
    text = "\n".join(block.text for block in blocks if block.type == "text" and not _NOT_TYPED.match(block.text))
    text = text or " ".join(f"[{block.type}]" for block in blocks if block.type != "text")
    if text.startswith("<command-") and (command := _COMMAND.search(text)):
        return f"{command[1]} {command[2] or ''}".strip()
    if text.startswith("<bash-input>"):
        return "!" + text.removeprefix("<bash-input>").removesuffix("</bash-input>")
    return text.removeprefix(" ") if text.strip() else None  # the space that kept a leading slash from running


def has_more_than_text(row: Row) -> bool:
    blocks = row.message.blocks if row.message else []
    return any(block.type != "text" or block.text.startswith(("<command-", "<bash-input>")) for block in blocks)


def dials_set_by(command: str, output: str, at: float) -> RecordedDials | None:
    """Reads what /model, /effort or /fast changed. Claude Code records that only as its message to the user."""
    name, _, argument = command.partition(" ")
    output = re.sub(r"\x1b\[[\d;]*m|`", "", output)
    if name == "/fast" and (state := re.search(r"Fast mode (ON|OFF)", output)):
        model = re.search(r"[Mm]odel set to ([A-Z]\w+ [\d.]*\d)", output)
        return RecordedDials(model and _id_of(model[1]), None, state[1] == "ON", at)
    if name == "/effort" and (level := re.search(r"(?:Set effort level|Effort level set) to (\w+)", output)):
        return RecordedDials(None, as_level(level[1]) or ("default" if level[1] == "auto" else None), None, at)
    if name == "/model" and (
        model := re.search(r"(?:Set model to|Kept model as) (.+?)(?: and | with | for |<|$)", output)
    ):
        level = re.search(r"with (\w+) effort", output)
        return RecordedDials(argument or _id_of(model[1]), level and as_level(level[1]), None, at)
    return None


def _id_of(name: str) -> str:
    """Turns a name such as `Opus 4.8 (1M context)` into its id. A model that has no name is given by its id."""
    if not (named := re.match(r"([A-Z][a-z]+) (\d[\d.]*)", name)):
        return "default" if name.startswith("Default") else name.split()[0]
    return f"claude-{named[1].lower()}-{named[2].replace('.', '-')}" + ("[1m]" if "1M" in name else "")
