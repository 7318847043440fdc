"""Works out the model and the level of each request in a Codex thread, since a request's own row names neither."""

from pathlib import Path

from msgspec import Struct, field

from ...catalog.json_text import value_at
from ...catalog.models import FLEX
from ...catalog.requests import ModelRequest
from .launch import FAST_TIERS
from .record_rows import Payload, RolloutRow, ThreadSettings, UsageCounts


def _subagent_name(opening: Payload) -> str:
    """One that Codex starts by itself, as for a review, has only a kind."""
    kind = value_at(opening.source, ("subagent", "other")) or value_at(opening.source, ("subagent",))
    return opening.agent_role or Path(opening.agent_path or "").name or (kind if isinstance(kind, str) else "")


class ThreadRequests(Struct, array_like=True):
    """What is known of one thread so far."""

    is_subagent: bool
    id: str = ""
    name: str = ""
    settings: ThreadSettings = field(default_factory=ThreadSettings)
    context: ThreadSettings = field(default_factory=ThreadSettings)  # of the latest turn that has one
    context_turn: str | None = None
    before_context: list[ModelRequest] = []
    last_request: ModelRequest | None = None

    def read(self, row: RolloutRow, at: float) -> list[ModelRequest]:
        """Returns the requests that this row adds, or whose account it corrects."""
        payload = row.payload
        if row.type == "session_meta" and not (self.is_subagent and self.id):
            self.id, self.name = payload.id or "", _subagent_name(payload)
        elif row.type == "turn_context":
            return self._read_context(payload)
        elif changed := payload.thread_settings:
            self.settings = ThreadSettings(changed.model, changed.reasoning_effort, changed.service_tier)
        elif row.type == "token_usage_record" and payload.usage:
            if not self.is_subagent or payload.thread_id == self.id:  # it may begin with a copy of its parent
                has_context = self.context_turn == payload.turn_id
                return [self.add(payload.response_id or f"{self.id} {at}", payload.usage, has_context, at)]
        elif row.type == "compacted":
            return self._read_compaction(payload)
        elif payload.type == "task_started":
            self.before_context, self.last_request = [], None
        return []

    def add(self, request_id: str, usage: UsageCounts, has_context: bool, at: float) -> ModelRequest:
        dials = self.context if has_context else self.settings
        request = self.last_request = ModelRequest(
            request_id,
            dials.model or self.settings.model,
            dials.reasoning_effort,
            usage.tokens,
            fast=self.settings.service_tier in FAST_TIERS,
            flex=self.settings.service_tier == FLEX,
            made_by="subagent" if self.is_subagent else "chat",
            name=self.name if self.is_subagent else "",
            at=at,
            from_settings=True,
        )
        if not has_context:
            self.before_context.append(request)
        return request

    def _read_compaction(self, payload: Payload) -> list[ModelRequest]:
        earlier = payload.resume_metadata and payload.resume_metadata.previous_turn_settings
        if self.before_context and earlier and earlier.model:  # a fork's own rows may not name it
            self.context.model = earlier.model
        compacting = [] if self.is_subagent else self.before_context or list(filter(None, [self.last_request]))
        for request in compacting:
            request.made_by = "compaction"
        return compacting

    def _read_context(self, payload: Payload) -> list[ModelRequest]:
        """Before it answers, a turn on another model may compact the chat with the model before."""
        moved = [request for request in self.before_context if self.context.model not in ("", request.model)]
        for request in moved:
            request.model, request.for_switch = self.context.model, True
        self.context = ThreadSettings(payload.model or "", payload.effort)
        self.settings = ThreadSettings(payload.model or "", payload.effort, self.settings.service_tier)
        self.context_turn, self.before_context = payload.turn_id, []
        return moved
