"""Reads every request of a Claude Code conversation and its subagents, for the usage index."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from math import inf

import msgspec
from msgspec import Struct, field

from ...catalog.names import same_model
from ...catalog.request_log import ChatLog, LoggedRequest
from ...catalog.requests import ModelRequest
from ..record_search import UsageSource
from ..records import seconds_of
from ..usage_records import SharedNotes, UsageReader, file_name
from .record_rows import SYNTHETIC, MessageHead, RowHead, request_of
from .running_totals import RecordedTotal, RunningTotals

# Nearly all of a record's bytes are in rows that say nothing of usage, and that can be told by how they begin.
_SKIPPED = re.compile(
    rb'\{"type":"(?!cost-state|api-request"|queue-operation","operation":"enq|user|assistant|system)'
    rb'|\{"parentUuid":[^,]*,"isSidechain":\w+,(?:"\w+":"[^"]*",)*'
    rb'(?:"attachment":|"type":"progress"|"type":"user","message":\{"role":"user","content":\[\{"tool_use_id")'
    rb"|\s*$"
)
_UNFINISHED = (None, "tool_use", "pause_turn")


class _Compaction(Struct, gc=False):
    trigger: str = ""


class _UsageRow(RowHead, gc=False):
    message: MessageHead | None = None
    session_id: str = ""
    request_session_id: str = ""  # of the conversation that made the request, if a fork has copied it
    forked_from: msgspec.Raw = msgspec.Raw()
    source_tool_assistant_uuid: str | None = field(default=None, name="sourceToolAssistantUUID")
    compact_metadata: _Compaction | None = None
    start_time: float = 0  # in milliseconds
    model_usage: dict[str, RecordedTotal] | None = None


_decode = msgspec.json.Decoder(_UsageRow).decode


class ClaudeUsageReader(UsageReader):
    log: ChatLog = field(default_factory=ChatLog)
    totals: RunningTotals = field(default_factory=RunningTotals)
    began_at: float = 0  # the time of the record's first row
    fast_request: str = ""  # the latest that asked for Fast
    subagents_last: dict[str, ModelRequest] = {}  # by file
    has_messages: bool = False

    def read(self, source: UsageSource, notes: SharedNotes) -> Iterator[LoggedRequest]:
        self.chat = file_name(source.path).removesuffix(".jsonl")
        for path, size in source.sizes.items():  # first, since the chat's totals include theirs
            if path != source.path:
                yield from self._read_subagent(path, size)
        for row in self._rows(source.path, source.sizes.get(source.path, 0)):
            if row.model_usage is not None:
                # From 2.1.361 a fork's first totals precede the rows that it copies, and so seem to have no parent.
                # They are cumulative, so the next totals include them.
                if self.has_messages:
                    self.totals.report(row.start_time / 1000, row.model_usage)
            elif row.timestamp:
                self.has_messages |= row.type in ("user", "assistant", "system")
                at = seconds_of(row.timestamp)
                self.began_at = self.began_at or at
                if self.totals.reported:
                    yield from self.totals.settle(at, notes)
                if logged := self._read_row(row, at):
                    yield logged
        yield from self.totals.settle(inf, notes)

    @property
    def needs_notes(self) -> bool:
        return self.totals.waits_for_parent

    def finish(self, notes: SharedNotes) -> Iterator[LoggedRequest]:
        return self.totals.settle_with_parent(notes)

    def _rows(self, path: str, size: int) -> Iterator[_UsageRow]:
        for line in self.new_lines(path, size, _SKIPPED):
            if line.startswith(b'{"type":"api-request"') and b'"speed"' not in line:
                continue
            try:
                row = _decode(line.removeprefix(BOM_UTF8))
            except (ValueError, msgspec.MsgspecError, RecursionError) as error:
                # A row of a kind that is not read here may have any shape.
                self.unreadable_rows += not isinstance(error, msgspec.ValidationError) or b'"usage"' in line
                continue
            if row.asks_for_fast:
                self.fast_request = row.id
            else:
                yield row

    def _request(self, row: _UsageRow, from_subagent: bool) -> ModelRequest | None:
        message = row.message
        if row.type != "assistant" or not (message and message.usage) or message.model in ("", SYNTHETIC):
            return None
        return request_of(row, message, from_subagent, row.request_ref == self.fast_request)

    def _read_subagent(self, path: str, size: int) -> Iterator[LoggedRequest]:
        name = file_name(path)
        for row in self._rows(path, size):
            if request := self._request(row, from_subagent=True):
                last, self.subagents_last[name] = self.subagents_last.get(name), request
                earlier = last if last and last.id == request.id else None
                if request.tokens.prompt and not (earlier and earlier.tokens == request.tokens):
                    self.totals.count_later(request, earlier)
                    yield LoggedRequest(request, self._is_marked_as_copy(row) or row.session_id not in ("", self.chat))

    def _is_marked_as_copy(self, row: _UsageRow) -> bool:
        return bool(row.forked_from) or row.request_session_id not in ("", self.chat)

    def _read_row(self, row: _UsageRow, at: float) -> LoggedRequest | None:
        # A fork that a script made begins with a row of its own, which is later than all that it has copied.
        is_copy = at < self.began_at or self._is_marked_as_copy(row)
        self.folder = self.folder or row.cwd
        if row.type == "user":
            if not (row.is_meta or row.is_sidechain or row.is_compact_summary or row.source_tool_assistant_uuid):
                self.log.begin_turn(at)
        elif row.subtype == "compact_boundary":
            self.log.compacted()
            is_auto = row.compact_metadata is not None and row.compact_metadata.trigger == "auto"
            self.totals.note_compaction(row.uuid, at, is_copy, is_auto)
        elif request := self._request(row, row.is_sidechain):
            return self._add_request(request, is_copy, row.message and row.message.stop_reason)
        return None

    def _add_request(self, request: ModelRequest, is_copy: bool, stop_reason: str | None) -> LoggedRequest | None:
        last = self.log.last
        if request.tokens.prompt and not is_copy:
            self.totals.note_ending(request, stop_reason is not None)
        if last and last.request.id == request.id:  # it has a row for each part of its reply
            logged = last
            if request.tokens.output > last.request.tokens.output:  # a row can be written before the reply has ended
                self.totals.count(request, is_copy, last.request)
                last.request.tokens = request.tokens
        elif not request.tokens.prompt or (last and request.at < last.request.at and not is_copy):
            self.totals.note_repeat(request, is_copy)  # a compaction keeps the last rows, without their usage
            return None
        elif request.made_by == "subagent":
            self.totals.count(request, is_copy)
            return LoggedRequest(request, is_copy)
        else:
            if last and not same_model(last.request.model, request.model):
                self.totals.note_switch()
            self.totals.count(request, is_copy)
            logged = self.log.add(request, is_copy)
        return logged if stop_reason in _UNFINISHED else self.log.end_turn(request.at) or logged
