"""Reads pi's record of a conversation: a tree of entries, in which the last one written is where it goes on."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ...catalog.conversation import Reply, SystemMessage, UserMessage
from ...catalog.history import ConversationSummary, RecordedDials, RecordedTurn
from ...catalog.names import same_model
from ...catalog.requests import Maker, ModelRequest
from ..records import GrowingFile, Record, seconds_of, tails_of
from .messages import PiMessage, PiUsage, tool_call
from .record_files import record_path

COMPACTED = SystemMessage("pi compacted the chat")
_MAX_OPENING_ROWS = 200
_SKILL = re.compile(r'<skill name="([^"]*)".*</skill>\s*', re.S)


class PiEntry(Struct, rename="camel"):
    type: str
    id: str = ""
    parent_id: str | None = None
    timestamp: str = ""
    cwd: str = ""
    name: str | None = None
    message: PiMessage | None = None
    provider: str = ""
    model: str = ""
    model_id: str = ""
    thinking_level: str | None = None
    usage: PiUsage | None = None


decode_entry = msgspec.json.Decoder(PiEntry).decode


def header_of(path: Path) -> PiEntry | None:
    with suppress(ValueError, RecursionError):
        if (header := decode_entry(next(GrowingFile(path).new_lines(), b""))).type == "session":
            return header
    return None


def request_in(entry: PiEntry, current_model: str) -> ModelRequest | None:
    """Returns the request that an entry accounts for. A summary's entry names neither its model nor its level."""
    message = entry.message if entry.message and entry.message.role == "assistant" else None
    usage, named = message.usage if message else entry.usage, message or entry
    if not (usage and usage.tokens.prompt):
        return None
    asked = f"{named.provider}/{named.model}" if named.model else current_model
    answered = message and message.response_model
    is_stand_in = answered and not same_model(answered, asked)  # pi prices it as the model that was asked
    maker: Maker = "chat" if message else "background" if entry.type == "usage" else "compaction"
    level = message.thinking_level if message else None
    return ModelRequest(
        f"{entry.id} {entry.timestamp}",  # an id has only eight digits, and a fork repeats both
        answered if answered and is_stand_in else asked,
        level,
        usage.tokens,
        made_by=maker,
        asked=asked,
        at=seconds_of(entry.timestamp),
        level_known=level is not None,
        from_settings=level is not None,
        cost=None if is_stand_in else usage.cost.get("total") or None,  # 0 also stands for unknown
    )


class PiRecord(Record):
    def __init__(self, resume_id: str, since: float | None = None, path: Path | None = None) -> None:
        super().__init__(since)
        self._resume_id = resume_id
        self._file = path and GrowingFile(path)
        self._parents: dict[str, str | None] = {}
        self._turn_of: dict[str | None, RecordedTurn | None] = {}
        self._last_id: str | None = None

    @property
    def exists(self) -> bool:
        return bool(self._file and Path(self._file.path).exists())

    @property
    def turns(self) -> list[RecordedTurn]:
        branch: set[str] = set()
        at = self._last_id
        while at and at not in branch:
            branch.add(at)
            at = self._parents.get(at)
        return [turn for turn in self._turns if turn.id in branch]

    def _read_files(self) -> None:
        if not self._file and (path := record_path(self._resume_id)):
            self._file = GrowingFile(path)
        for line in self._file.new_lines() if self._file else ():
            self.read_line(line)

    def read_line(self, line: bytes) -> None:
        try:
            entry = decode_entry(line)
        except ValueError, RecursionError:
            self.unreadable_rows += bool(line.strip())
            return
        if entry.type == "session" or entry.id in self._parents:
            return
        # An entry that cannot be read must not cut off those before it.
        parent = entry.parent_id if entry.parent_id in self._parents or not entry.parent_id else self._last_id
        self._parents[entry.id], self._last_id = parent, entry.id
        at, turn = seconds_of(entry.timestamp), self._turn_of.get(parent)
        if entry.message and entry.message.role == "user":
            turn = RecordedTurn(entry.id, at)
            self._turns.append(turn)
        self._turn_of[entry.id] = turn
        if entry.type == "session_info":
            self.title = entry.name or ""
        elif entry.type == "model_change":
            self.dials = replace(self.dials, model=f"{entry.provider}/{entry.model_id}", at=at)
        elif entry.type == "thinking_level_change":
            self.dials = replace(self.dials.with_setting(entry.thinking_level), at=at)
        if request := request_in(entry, self.dials.model or ""):
            self._add_request(request, turn)
            if request.made_by == "chat" and request.level_known:
                dials = RecordedDials(request.asked, at=at, prompt_tokens=request.tokens.prompt)
                self.dials = self.last_run = dials.with_setting(request.effort)
        if turn and self._since is None:
            self._add_to_turn(turn, entry, at)

    def _add_to_turn(self, turn: RecordedTurn, entry: PiEntry, at: float) -> None:
        message = entry.message
        if entry.type == "compaction":
            turn.entries.append(COMPACTED)
        elif message and message.role == "user":
            text = _SKILL.sub(r"/skill:\1 ", message.text, 1).rstrip() if _SKILL.match(message.text) else message.text
            has_more = text != message.text or any(block.type != "text" for block in message.blocks)
            turn.entries.append(UserMessage(text, turn.id, has_more))
        elif message and message.role == "toolResult":
            self._update_call(message.as_result(message.tool_call_id, "failed" if message.is_error else "done"))
        elif message and message.role == "assistant":
            for block in message.blocks:
                if block.type == "toolCall":
                    self._add_call(turn, tool_call(block.name, block.arguments, block.id))
                elif block.type == "text" and block.text.strip():
                    turn.entries.append(Reply(block.text))
            turn.ended_at, turn.interrupted = at, message.stop_reason == "aborted"
            turn.finished = message.stop_reason not in ("toolUse", "error")


def summarize(path: Path, folder: Path | None) -> ConversationSummary | None:
    """Reads the record's opening and its end. Returns None if nobody has said anything in it."""
    header = header_of(path)
    if not header or (folder and header.cwd != str(folder)):
        return None
    opening = ending = PiRecord(header.id)
    for line in islice(GrowingFile(path).new_lines(), _MAX_OPENING_ROWS):
        opening.read_line(line)
        if opening.turns:
            break
    else:
        return None
    for lines in tails_of(path):
        ending = PiRecord(header.id)
        for line in lines:
            ending.read_line(line)
        if ending.last_run.model:
            break
    title = ending.title or opening.title or opening.turns[0].message or ""
    return ConversationSummary(
        header.id, header.cwd, title, ending.last_run if ending.last_run.model else opening.dials
    )
