"""Reads every request of one Codex rollout, for the usage index."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator

import msgspec
from msgspec import field

from ...catalog.request_log import ChatLog, LoggedRequest
from ...catalog.requests import ModelRequest
from ..record_search import UsageSource
from ..records import seconds_of
from ..releases import release_of
from ..usage_records import SharedNotes, UsageReader
from .record_rows import Payload, RolloutRow, decode_row
from .thread_requests import ThreadRequests

# Nearly all of a rollout's bytes are in rows that say nothing of usage, and that can be told by how they begin.
_SKIPPED = re.compile(
    rb'\{"timestamp":"[^"]*",(?:"ordinal":\d+,)?"type":"(?:response_item|world_state'
    rb'|event_msg","payload":\{"type":"(?!thread_settings_applied|task_started|task_complete|token_count))'
    rb"|\s*$"
)
_FIRST_WITH_REQUEST_ROWS = (0, 153)


class CodexUsageReader(UsageReader):
    thread: ThreadRequests = field(default_factory=lambda: ThreadRequests(is_subagent=False))
    log: ChatLog = field(default_factory=ChatLog)
    has_only_counts: bool = False  # an old release wrote it, which had no row for each request

    def read(self, source: UsageSource, notes: SharedNotes) -> Iterator[LoggedRequest]:
        if not source.path.endswith(".jsonl"):  # compressed
            self.unreadable_rows = 1
            return
        for line in self.new_lines(source.path, source.sizes[source.path], _SKIPPED):
            if not self.has_only_counts and b'"type":"token_count"' in line[:150]:
                continue
            try:
                row = decode_row(line.removeprefix(BOM_UTF8))
            except (ValueError, msgspec.MsgspecError, RecursionError) as error:
                # A row of a kind that is not read here may have any shape.
                self.unreadable_rows += not isinstance(error, msgspec.ValidationError) or b'"token_usage_rec' in line
            else:
                yield from self._read_row(row)

    def _read_row(self, row: RolloutRow) -> Iterator[LoggedRequest]:
        payload, at = row.payload, seconds_of(row.timestamp)
        if row.type == "session_meta" and not self.chat:
            self._open(payload)
        for request in self.thread.read(row, at):
            if row.type == "token_usage_record":
                self.has_only_counts = False
                yield self._logged(request)
            else:
                yield LoggedRequest(request)
        if payload.type == "task_started":
            self.log.begin_turn(at)
        elif payload.type == "task_complete" and (logged := self.log.end_turn(at)):
            yield logged
        elif row.type == "compacted":
            self.log.compacted()
        elif payload.info and self.has_only_counts:
            yield from self._read_old_count(payload, at)

    def _open(self, opening: Payload) -> None:
        self.chat, self.folder = opening.session_id or opening.id or "", opening.cwd or ""
        self.thread.is_subagent = isinstance(opening.source, dict)
        self.has_only_counts = () < release_of(opening.cli_version) < _FIRST_WITH_REQUEST_ROWS

    def _logged(self, request: ModelRequest) -> LoggedRequest:
        is_chats_own = not (self.thread.is_subagent or self.thread.before_context)
        return self.log.add(request) if is_chats_own else LoggedRequest(request)

    def _read_old_count(self, event: Payload, at: float) -> Iterator[LoggedRequest]:
        """Such a row can come twice, and a fork repeats it at a new time. The thread's running total tells it again."""
        assert event.info
        usage, last = event.info.last_token_usage, self.thread.last_request
        request_id = str(msgspec.structs.astuple(event.info.total_token_usage))
        if usage.input_tokens and not (last and last.id == request_id):
            yield self._logged(self.thread.add(request_id, usage, True, at))
