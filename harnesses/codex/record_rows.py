"""The rows of Codex's records, as far as twodials reads them. The format is private, so all is optional."""

from typing import Any

import msgspec
from msgspec import Struct

from ...catalog.models import Tokens
from ..records import TokenCount


class UsageCounts(Struct, gc=False):
    input_tokens: TokenCount = 0  # with the cached ones
    cached_input_tokens: TokenCount = 0
    cache_write_input_tokens: TokenCount = 0
    output_tokens: TokenCount = 0
    reasoning_output_tokens: TokenCount = 0

    @property
    def tokens(self) -> Tokens:
        cached, written = self.cached_input_tokens, self.cache_write_input_tokens
        fresh = max(self.input_tokens - cached - written, 0)
        return Tokens(fresh, cached, written, self.output_tokens, self.reasoning_output_tokens)


class ThreadSettings(Struct):
    model: str = ""
    reasoning_effort: str | None = None
    service_tier: str | None = None


class _SettingsWithMode(ThreadSettings):
    permission_profile: Any = None
    collaboration_mode: Any = None
    active_permission_profile: Any = None


class _HistoryBase(Struct):
    thread_id: str
    end_byte_offset: int


class _EarlierTurn(Struct):
    model: str = ""


class _ResumeNotes(Struct):
    previous_turn_settings: _EarlierTurn | None = None


class _OldCounts(Struct):
    total_token_usage: UsageCounts
    last_token_usage: UsageCounts


class Payload(Struct):
    type: str = ""
    id: str | None = None
    session_id: str | None = None  # of the conversation, also in a subagent's rollout
    cli_version: str = ""
    model_provider: str | None = None
    thread_id: str | None = None
    turn_id: str | None = None
    cwd: str | None = None
    source: Any = None
    model: str | None = None
    effort: str | None = None
    response_id: str | None = None
    usage: UsageCounts | None = None
    thread_settings: _SettingsWithMode | None = None
    item: dict[str, Any] | None = None
    collaboration_mode: Any = None
    active_permission_profile: Any = None
    permission_profile: Any = None
    sandbox_policy: Any = None
    message: Any = None
    num_turns: int = 0
    history_base: _HistoryBase | None = None
    resume_metadata: _ResumeNotes | None = None
    info: _OldCounts | None = None
    agent_role: str | None = None
    agent_path: str | None = None


class RolloutRow(Struct):
    type: str
    payload: Payload
    timestamp: str = ""


decode_row = msgspec.json.Decoder(RolloutRow).decode
