"""Reads OpenCode's record of a conversation: its messages, their parts, and the sessions of its subagents."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from ...catalog.conversation import Entry, Reply, SystemMessage, ToolCall, ToolState, UserMessage
from ...catalog.history import ConversationSummary, RecordedDials, RecordedTurn
from ...catalog.models import Tokens
from ...catalog.requests import Maker, ModelRequest
from ..events import ToolUpdate
from ..records import Record
from .database import query
from .models import DEFAULT_VARIANT
from .tools import finished_state, plain_diff, tool_call

COMPACTED = SystemMessage("OpenCode compacted the chat")
_FAMILY = (
    "WITH RECURSIVE family(id) AS (SELECT ?1 UNION SELECT session.id FROM session, family WHERE parent_id = family.id) "
)


class _Tokens(Struct):
    input: int = 0
    output: int = 0  # without the reasoning
    reasoning: int = 0
    cache: dict[str, int] = {}


class _Model(Struct):
    provider: str = field(default="", name="providerID")
    name: str = field(default="", name="modelID")
    variant: str | None = None

    @property
    def dials(self) -> RecordedDials:
        variant = None if self.variant == DEFAULT_VARIANT else self.variant
        return RecordedDials(f"{self.provider}/{self.name}").with_setting(variant)


class OpenCodeMessage(_Model):
    role: str = ""
    agent: str = ""
    model: _Model | None = None  # a user's message has its dials here
    time: dict[str, float] = {}
    tokens: _Tokens = field(default_factory=_Tokens)
    cost: float = 0
    finish: str | None = None
    summary: Any = None  # True on the answer that compacts the chat
    error: dict[str, Any] | None = None

    @property
    def at(self) -> float:
        return self.time.get("created", 0) / 1000

    @property
    def ended_at(self) -> float:
        return self.time.get("completed", 0) / 1000

    @property
    def ends_turn(self) -> bool:
        return bool(self.ended_at) and self.finish != "tool-calls"

    def request(self, by_subagent: bool) -> ModelRequest | None:
        own, cache = self.tokens, self.tokens.cache
        tokens = Tokens(
            own.input, cache.get("read", 0), cache.get("write", 0), own.output + own.reasoning, own.reasoning or None
        )
        if self.role != "assistant" or not tokens.prompt:
            return None
        maker: Maker = "compaction" if self.summary is True else "subagent" if by_subagent else "chat"
        return ModelRequest(
            f"{self.time.get('created')} {self.time.get('completed')} {tokens.prompt}",  # a fork gives it a new id
            f"{self.provider}/{self.name}",
            None if self.variant == DEFAULT_VARIANT else self.variant,
            tokens,
            made_by=maker,
            name=self.agent,
            at=self.at,
            from_settings=True,
            cost=self.cost or None,  # 0 also stands for unknown
        )


class _Part(Struct):
    type: str
    text: str = ""
    synthetic: bool = False
    ignored: bool = False
    tool: str = ""
    state: dict[str, Any] = {}


decode_message = msgspec.json.Decoder(OpenCodeMessage).decode


def _entries(message_id: str, role: str, parts: list[_Part]) -> Iterator[Entry]:
    typed = [part.text for part in parts if part.type == "text" and not (part.synthetic or part.ignored)]
    if role == "user":
        if typed:
            yield UserMessage("\n".join(typed), message_id, any(part.type != "text" for part in parts))
        return
    for part in parts:
        if part.type == "tool":
            yield _recorded_call(part)
        elif part.type == "text" and part.text.strip():
            yield Reply(part.text)


def _recorded_call(part: _Part) -> ToolCall:
    details = part.state.get("metadata") or {}
    failed = "denied" if str(part.state.get("error")).startswith("The user rejected") else "failed"
    states: dict[object, ToolState] = {"completed": finished_state(details, part.state.get("title")), "error": failed}
    output = str(part.state.get("output") or part.state.get("error") or "")
    update = ToolUpdate("", states.get(part.state.get("status")), output, plain_diff(details.get("diff")))
    return update.applied_to(tool_call(part.tool, part.state.get("input")))


def _parts_by_message(session_id: str) -> dict[str, list[_Part]]:
    parts: dict[str, list[_Part]] = {}
    for message_id, data in query("SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id", session_id):
        with suppress(ValueError, RecursionError):
            parts.setdefault(message_id, []).append(msgspec.json.decode(data, type=_Part))
    return parts


class OpenCodeRecord(Record):
    """Rows change and go, so the turns are made anew whenever the session has changed."""

    def __init__(self, resume_id: str, since: float | None = None) -> None:
        super().__init__(since)
        self._resume_id = resume_id
        self._state: list[Any] = []

    @property
    def exists(self) -> bool:
        return bool(self._state)

    def _read_files(self) -> None:
        state = query(
            "SELECT title, json_extract(revert, '$.messageID'), (SELECT count(*) || ' ' || max(time_updated) "
            "FROM message WHERE session_id = ?1) FROM session WHERE id = ?1",
            self._resume_id,
        )
        if state != self._state or self._since:
            self._state = state
            self._dropped_ids |= {turn.id for turn in self._turns}
            self._turns, self.unreadable_rows, self.mode_rows = [], 0, 0
            if state:
                self.title, undone_from, _ = state[0]
                self._read_messages(undone_from)

    def _read_messages(self, undone_from: str | None) -> None:
        rows = query(
            f"{_FAMILY} SELECT id, session_id, data FROM message WHERE session_id IN family AND time_created >= ?2 "
            "ORDER BY time_created, id",
            self._resume_id,
            int((self._since or 0) * 1000),
        )
        parts = {} if self._since else _parts_by_message(self._resume_id)
        is_taken_back = False  # then the messages have no content left
        for message_id, session_id, data in rows:
            if message_id == undone_from:  # by /undo, and deleted at the next message
                self._dropped_ids |= {each for each, *_ in rows if each >= message_id}
                break
            try:
                message = decode_message(data)
            except ValueError, RecursionError:
                self.unreadable_rows += 1
                continue
            request = message.request(by_subagent=session_id != self._resume_id) if message.ended_at else None
            if session_id == self._resume_id and message.role == "user":
                is_taken_back = not (self._since or parts.get(message_id))
            if is_taken_back:
                continue
            if session_id == self._resume_id:
                self._add_message(message_id, message, parts.get(message_id, []))
            if request and self._since:
                self._add_request(request)
            elif request and self._turns:
                self._turns[-1].requests.append(request)

    def _add_message(self, message_id: str, message: OpenCodeMessage, parts: list[_Part]) -> None:
        entries: list[Entry] = (
            [COMPACTED] if message.summary is True else list(_entries(message_id, message.role, parts))
        )
        if message.model and entries:
            self._turns.append(RecordedTurn(message_id, message.at, entries))
            self._note_mode(message.agent)
            self.dials = self.last_run = msgspec.structs.replace(message.model.dials, at=message.at)
        elif message.role == "assistant" and self._turns:
            turn = self._turns[-1]
            turn.entries += entries
            turn.ended_at, turn.finished = message.ended_at, message.ends_turn and not message.error
            turn.interrupted = (message.error or {}).get("name") == "MessageAbortedError"


def summarize(session_id: str, folder: Path | None) -> ConversationSummary | None:
    """Returns None if no model has been asked in it."""
    rows = query(
        "SELECT directory, title, (SELECT data FROM message WHERE session_id = ?1 AND json_valid(data) AND "
        "json_extract(data, '$.role') = 'assistant' ORDER BY time_created DESC LIMIT 1) FROM session WHERE id = ?1",
        session_id,
    )
    for directory, title, data in rows:
        if data and (not folder or directory == str(folder)):
            with suppress(ValueError, RecursionError):
                last = decode_message(data)
                return ConversationSummary(
                    session_id, directory, title, msgspec.structs.replace(last.dials, at=last.at)
                )
    return None
