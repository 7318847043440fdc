"""Reads Codex's record of one conversation: its turns, and every request of the chat and its subagents."""

from codecs import BOM_UTF8
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from ...catalog.conversation import Entry, Reply, SystemMessage, UserMessage
from ...catalog.history import RecordedDials, RecordedTurn
from ...catalog.json_text import value_at
from ...catalog.levels import as_level
from ..records import GrowingFile, Record, seconds_of
from .launch import FAST_TIERS, TITLE
from .modes import PLAN_ID, sandbox_mode
from .record_files import base_path, record_path, rollouts_from
from .record_rows import Payload, RolloutRow, ThreadSettings, decode_row
from .thread_requests import ThreadRequests
from .tools import script_of, tool_call, tool_result
from .unreported_calls import UnreportedCalls

COMPACTED = SystemMessage(f"{TITLE} compacted the chat")
_HEAD_BYTES = 400  # in which a row gives its type, and a rollout its conversation's id
_SKIPPED = (b'"type":"response_item"', b'"type":"world_state"', b'"type":"token_count"')


def _entry_for(item: dict[str, Any]) -> Entry | None:
    """Returns the entry of an item that is no tool call."""
    content = item.get("content")
    blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    text = "\n".join(str(block["text"]) for block in blocks if "text" in block) or str(item.get("text") or "")
    match item.get("type"):
        case "UserMessage":
            has_image = any("image" in str(block.get("type")) for block in blocks)
            return UserMessage(text or "[image]", had_more=has_image)
        case "AgentMessage" | "Plan":
            return Reply(text) if text.strip() else None
        case "ContextCompaction":
            return COMPACTED
    return (
        UserMessage(f"!{script_of(item.get('command'))}", had_more=True) if item.get("source") == "user_shell" else None
    )


def _mode_id(payload: Payload) -> str:
    """Reads a turn's context or a change of settings. The latter has only what the sandbox allows, not its name."""
    settings = payload.thread_settings or payload
    if value_at(settings.collaboration_mode, ("mode",)) == PLAN_ID:
        return PLAN_ID
    sandbox = value_at(payload.sandbox_policy, ("type",))
    if not sandbox and value_at(settings.permission_profile, ("type",)) == "disabled":
        sandbox = "danger-full-access"
    elif not sandbox:
        entries = value_at(settings.permission_profile, ("file_system", "entries"))
        writes = isinstance(entries, list) and any(value_at(entry, ("access",)) == "write" for entry in entries)
        sandbox = "workspace-write" if writes else "read-only"
    return sandbox_mode(value_at(settings.active_permission_profile, ("id",)), sandbox).id


class CodexRecord(Record):
    def __init__(self, resume_id: str, since: float | None = None) -> None:
        super().__init__(since)
        self._id = resume_id
        self._main: GrowingFile | None = None
        self._thread = ThreadRequests(is_subagent=False)
        self._subagents: list[tuple[GrowingFile, ThreadRequests]] = []
        self._seen_files: set[str] = set()
        self._unreported = UnreportedCalls()
        self._latest_day: Path | None = None  # files are looked for from this folder on

    @property
    def exists(self) -> bool:
        return bool(self._main and (Path(self._main.path).exists() or record_path(self._id)))

    @property
    def settings(self) -> ThreadSettings:
        """The conversation's last settings, in Codex's own words."""
        return self._thread.settings

    def _read_files(self) -> None:
        if not (self._main and Path(self._main.path).suffix == ".jsonl") and (path := record_path(self._id)):
            self._open_main(path)
        if not (self._main and self._latest_day):
            return
        for name in rollouts_from(self._latest_day):
            if name not in self._seen_files:
                self._latest_day = Path(name).parent
                self._look_at(name)
        self._read_thread(self._main, self._thread)
        for file, thread in self._subagents:
            self._read_thread(file, thread)

    def _look_at(self, name: str) -> None:
        """Sorts a new file: this conversation's own sequel, one of its subagents, or another's."""
        if self._id in name:
            self._seen_files.add(name)
            if self._main and name > str(self._main.path):
                self._open_main(Path(name))
            return
        with suppress(OSError), open(name, "rb", 0) as file:  # noqa: PTH123
            if len(head := file.read(_HEAD_BYTES)) == _HEAD_BYTES:
                self._seen_files.add(name)
                if f'"session_id":"{self._id}"'.encode() in head:
                    self._subagents.append((GrowingFile(name), ThreadRequests(is_subagent=True)))

    def _open_main(self, path: Path) -> None:
        """Starts again from the beginning. A fork's or a sequel's file begins at some place in another."""
        if self._main:
            self._read_thread(self._main, self._thread)
        self._dropped_ids = self.turn_ids
        self._turns, self._thread, self._main = [], ThreadRequests(is_subagent=False), GrowingFile(path)
        if self._since is None:
            self._requests.clear()
            self._subagents = [
                (GrowingFile(file.path), ThreadRequests(is_subagent=True)) for file, _ in self._subagents
            ]
        if path.suffix != ".jsonl":  # compressed, until Codex next opens it
            self.unreadable_rows += 1
            return
        *earlier, _ = segments = segments_of(path)
        self._latest_day = self._latest_day or min(
            own.parent for own, _ in segments if self._id in own.name and own.parent.name.isdigit()
        )
        for base, end in earlier:
            self._read_thread(GrowingFile(base), self._thread, end)

    def _read_thread(self, file: GrowingFile, thread: ThreadRequests, end: int | None = None) -> None:
        for line in file.new_lines(end) if str(file.path).endswith(".jsonl") else ():
            self.read_line(line, thread)

    def read_line(self, line: bytes, thread: ThreadRequests | None = None) -> None:
        head = line[:150]
        is_shown = self._since is None and self._turns and not (thread and thread.is_subagent)
        if is_shown and (unreported := self._unreported.read_line(line)):
            self._add_call(self._turns[-1], unreported[0])
            self._update_call(unreported[1])
        if any(kind in head for kind in _SKIPPED) or line.isspace():
            return
        try:
            row = decode_row(line.removeprefix(BOM_UTF8))
        except msgspec.ValidationError:  # a row of a kind that is not read here may have any shape
            self.unreadable_rows += b"item_completed" in head or b"token_usage_record" in head
        except ValueError, msgspec.MsgspecError, RecursionError:
            self.unreadable_rows += 1
        else:
            self._read_row(row, thread or self._thread)

    def _read_row(self, row: RolloutRow, thread: ThreadRequests) -> None:
        payload, at = row.payload, seconds_of(row.timestamp)
        for request in thread.read(row, at):
            self._add_request(request, self._turns[-1] if self._turns and not thread.is_subagent else None)
            if request.made_by == "chat" and not thread.before_context and row.type == "token_usage_record":
                effort = as_level(request.effort) or "default"
                self.last_run = RecordedDials(request.model, effort, request.fast, at, request.tokens.prompt)
        if thread.is_subagent or self._since is not None:
            return
        if row.type == "turn_context" or payload.thread_settings:
            model, effort, tier = msgspec.structs.astuple(thread.settings)
            self._note_mode(_mode_id(payload))
            self.dials = RecordedDials(model or None, as_level(effort) or "default", tier in FAST_TIERS, at)
        elif row.type == "event_msg":
            self._read_event(payload, at)

    def _read_event(self, event: Payload, at: float) -> None:
        if event.type == "task_started":
            self._turns.append(RecordedTurn(event.turn_id or "", at))
        if not self._turns:
            return
        turn, entry = self._turns[-1], None
        match event.type:
            case "item_completed" if event.item:
                if not (entry := _entry_for(event.item)):
                    if call := tool_call(event.item):
                        self._add_call(turn, call)
                        self._unreported.note_item(call.id)
                    self._update_call(tool_result(event.item))
            case "user_message" | "agent_message" if isinstance(event.message, str):  # before paginated records
                entry = UserMessage(event.message) if event.type == "user_message" else Reply(event.message)
            case "task_complete" | "turn_aborted":
                turn.ended_at, turn.finished, turn.interrupted = at, True, event.type == "turn_aborted"
                if turn.entries == [COMPACTED]:  # the record does not have the command
                    turn.entries.insert(0, UserMessage("/compact", turn.id, had_more=True))
            case "thread_rolled_back" if event.num_turns > 0:
                self._dropped_ids = self.turn_ids
                del self._turns[-event.num_turns :]
        if isinstance(entry, UserMessage):
            entry = UserMessage(
                entry.text.removeprefix(" "), turn.id, entry.had_more
            )  # a space keeps a leading ! from running
        if entry:
            turn.entries.append(entry)


def opening_of(path: Path) -> Payload | None:
    """Returns the first row of a rollout, which says whose it is."""
    with suppress(ValueError, msgspec.MsgspecError, RecursionError):
        return decode_row(next(GrowingFile(path).new_lines(), b"").removeprefix(BOM_UTF8)).payload
    return None


def segments_of(path: Path) -> list[tuple[Path, int | None]]:
    """Returns the files that hold a conversation, oldest first, each with the offset at which it stops counting."""
    segments: dict[Path, int | None] = {path: None}
    while (opening := opening_of(path)) and (base := opening.history_base):
        if not (earlier := base_path(base.thread_id)) or earlier in segments:
            break
        segments[path := earlier] = base.end_byte_offset
    return list(reversed(segments.items()))
