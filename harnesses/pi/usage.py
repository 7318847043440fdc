"""Hands the usage index the requests in pi's records."""

import re
from collections.abc import Iterator

from msgspec import field

from ...catalog.request_log import ChatLog, LoggedRequest
from ..record_search import UsageSource, usage_source
from ..records import seconds_of
from ..usage_records import SharedNotes, UsageReader
from .record import decode_entry, request_in
from .record_files import records_of

_TOOL_RESULT = re.compile(rb'\{"type":"message",[^{]*\{"role":"toolResult"')


def usage_sources() -> list[UsageSource]:
    return [source for file in records_of(None) if (source := usage_source(file.path))]


class PiUsageReader(UsageReader):
    log: ChatLog = field(default_factory=ChatLog)
    began: float = 0
    model: str = ""

    def read(self, source: UsageSource, notes: SharedNotes) -> Iterator[LoggedRequest]:
        for line in self.new_lines(source.path, source.sizes[source.path], _TOOL_RESULT):
            try:
                entry = decode_entry(line)
            except ValueError, RecursionError:
                self.unreadable_rows += bool(line.strip())
                continue
            at, message = seconds_of(entry.timestamp), entry.message
            is_copy = at < self.began  # from the session that this one is a fork of
            if entry.type == "session":
                self.chat, self.folder, self.began = entry.id, entry.cwd, at
            elif entry.type == "model_change":
                self.model = f"{entry.provider}/{entry.model_id}"
            elif entry.type == "compaction":
                self.log.compacted()
            elif message and message.role == "user":
                self.log.begin_turn(at)
            if (request := request_in(entry, self.model)) and message:
                logged = self.log.add(request, is_copy)
                yield (message.stop_reason == "stop" and self.log.end_turn(at)) or logged
            elif request:
                yield LoggedRequest(request, is_copy)
