"""Hands the usage index the requests in OpenCode's database, a session at a time."""

from collections.abc import Iterator

from ...catalog.request_log import ChatLog, LoggedRequest
from ..record_search import UsageSource
from ..usage_records import SharedNotes, UsageReader
from .database import query
from .record import decode_message


def usage_sources() -> list[UsageSource]:
    rows = query("SELECT id, time_updated, tokens_input + tokens_cache_read + tokens_output FROM session")
    return [UsageSource(session_id, {}, f"{updated} {tokens}") for session_id, updated, tokens in rows]


class OpenCodeUsageReader(UsageReader):
    """Its rows change in place, so a session that has changed is read again whole."""

    def read(self, source: UsageSource, notes: SharedNotes) -> Iterator[LoggedRequest]:
        log, self.unreadable_rows = ChatLog(), 0
        rows = query(
            "SELECT parent_id, directory, session.time_created, data FROM session "
            "JOIN message ON session_id = session.id WHERE session.id = ? ORDER BY message.time_created, message.id",
            source.path,
        )
        for parent, self.folder, began, data in rows:
            self.chat = parent or source.path
            try:
                message = decode_message(data)
            except ValueError, RecursionError:
                self.unreadable_rows += 1
                continue
            is_copy = message.at < began / 1000  # from the session that this one is a fork of
            if message.role == "user":
                log.begin_turn(message.at)
            elif not (message.ended_at and (request := message.request(by_subagent=bool(parent)))):
                continue
            elif request.made_by == "chat":
                logged = log.add(request, is_copy)
                yield (message.ends_turn and not message.error and log.end_turn(message.ended_at)) or logged
            else:
                log.compacted()
                yield LoggedRequest(request, is_copy)
