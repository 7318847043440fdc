"""Reads Claude Code's record of one conversation: its turns, and every request of the chat and its subagents."""

from codecs import BOM_UTF8
from contextlib import suppress
from pathlib import Path

import msgspec

from ...catalog.conversation import Reply, SystemMessage, UserMessage
from ...catalog.history import RecordedDials, RecordedTurn
from ...catalog.json_text import value_at
from ...catalog.levels import as_level
from ...catalog.names import same_model
from ...catalog.requests import ModelRequest
from ...catalog.text import one_line
from ..events import ToolUpdate
from ..records import GrowingFile, Record, seconds_of
from .files import TITLE
from .modes import MANUAL, PLAN
from .record_files import record_path, subagent_files
from .record_rows import SYNTHETIC, Block, Row, decode_row, dials_set_by, has_more_than_text, request_of, typed_text
from .tools import INTERRUPTED, dials_in, tool_call, tool_result

_NO_ANSWER = "No response requested."  # what Claude Code puts after a message that got none
_COPIES_OF_THE_WIRE = (b'{"type":"api-request-blob"', b'{"type":"api-request-shape"')
COMPACTED = SystemMessage(f"{TITLE} compacted the chat")
_COMPACTED_ELSEWHERE = SystemMessage(f"{COMPACTED.text}. The chat's total leaves that cost out", has_unknown_cost=True)


def _is_local(turn: RecordedTurn) -> bool:
    """A command that no model saw, such as /model, is no turn."""
    return not turn.requests and len(turn.entries) == 1 and turn.finished


class ClaudeRecord(Record):
    def __init__(self, resume_id: str, since: float | None = None, path: Path | None = None) -> None:
        super().__init__(since)
        self.folder = self.entrypoint = ""  # where and how the conversation began
        self.last_user_row = ""  # typed by the user or not
        self._id, self._main = resume_id, path and GrowingFile(path)
        self._subagents: dict[str, GrowingFile] = {}
        self._fast_requests: set[str] = set()
        self._turn_of_row: dict[str, RecordedTurn] = {}
        self._parents: dict[RecordedTurn, RecordedTurn | None] = {}
        self._leaf: RecordedTurn | None = None
        self._last_command = ""
        self._has_custom_title = False
        if since is not None and self._find():
            for file in filter(None, (self._main, *self._subagent_files())):
                with suppress(OSError):
                    file.offset = Path(file.path).stat().st_size

    @property
    def exists(self) -> bool:
        """A kill in the first turn can leave a record with no message, which cannot be resumed."""
        return bool(self._turns and self._main and Path(self._main.path).exists())

    @property
    def turns(self) -> list[RecordedTurn]:
        branch, turn = [], self._leaf
        while turn:
            if not _is_local(turn):
                branch.append(turn)
            turn = self._parents[turn]
        return branch[::-1]

    @property
    def turn_ids(self) -> set[str]:
        return {turn.id for turn in self._turns if not _is_local(turn)}

    def _find(self) -> GrowingFile | None:
        """Claude Code moves a record when the conversation goes on in another folder."""
        if not (self._main and Path(self._main.path).exists()) and (path := record_path(self._id)):
            self._main = GrowingFile(path, self._main.offset if self._main else 0)
        return self._main

    def _subagent_files(self) -> list[GrowingFile]:
        for path in map(Path, subagent_files(str(self._main.path)) if self._main else ()):
            self._subagents.setdefault(path.name, GrowingFile(path))
        return list(self._subagents.values())

    def _read_files(self) -> None:
        for file in filter(None, (self._find(), *self._subagent_files())):
            for line in file.new_lines():
                self.read_row(line, from_subagent=file is not self._main)

    def read_row(self, line: bytes, from_subagent: bool = False) -> None:
        if line.startswith(_COPIES_OF_THE_WIRE) or line.isspace():
            return
        try:
            row = decode_row(line.removeprefix(BOM_UTF8))
        except ValueError, msgspec.MsgspecError, RecursionError:
            # A row of a kind that is not read here may have any shape.
            is_other_kind = line.startswith(b'{"type":"') and not line.startswith((b'{"type":"user', b'{"type":"assi'))
            self.unreadable_rows += not is_other_kind
            return
        from_subagent = from_subagent or row.is_sidechain
        if row.asks_for_fast:
            self._fast_requests.add(row.id)
        turn = None if from_subagent or self._since is not None else self._place(row)
        if row.type == "assistant" and row.message and row.message.model not in ("", SYNTHETIC):
            request = request_of(row, row.message, from_subagent, row.request_ref in self._fast_requests)
            self._add_request(request, turn)
            if request.made_by == "chat":
                self._note_dials(request)

    def _note_dials(self, request: ModelRequest) -> None:
        asked, named = request.asked or request.model, self.dials.model
        model = named if named and same_model(named, asked) else asked  # a request does not record `[1m]`
        self.dials = self.last_run = RecordedDials(
            model, as_level(request.effort) or "default", request.fast, request.at, request.tokens.prompt
        )

    def _place(self, row: Row) -> RecordedTurn | None:
        """Adds the row to its turn, or begins a turn with it. Rows form a tree, of which the last leaf counts."""
        if row.custom_title or (row.ai_title and not self._has_custom_title):
            self.title, self._has_custom_title = row.custom_title or row.ai_title, bool(row.custom_title)
        if row.type == "last-prompt" and row.explicit:  # a message was taken back
            self._leaf = self._turn_of_row.get(row.leaf_uuid or "")
        if row.type == "user" and row.message and not any(block.type == "tool_result" for block in row.message.blocks):
            self.last_user_row = row.uuid
        if row.permission_mode:
            self._note_mode(row.permission_mode)
        elif row.attachment and row.attachment.type == "plan_mode_exit" and self.mode_id == PLAN.id:
            self._note_mode(MANUAL.id)  # it does not say for which
        if not row.uuid or row.uuid in self._turn_of_row:
            return self._turn_of_row.get(row.uuid)
        self.folder, self.entrypoint = self.folder or row.cwd, self.entrypoint or row.entrypoint
        parent = row.parent_uuid or row.logical_parent_uuid
        # A parent can be missing because its row is damaged, which must not cost the turns before it.
        turn = self._turn_of_row.get(parent, self._leaf) if parent else None
        text, at = typed_text(row), seconds_of(row.timestamp)
        if text and not text.startswith(INTERRUPTED):
            earlier, turn = turn, RecordedTurn(row.uuid, at, [UserMessage(text, row.uuid, has_more_than_text(row))])
            if earlier and text.partition(" ")[0] == "/compact" and earlier.entries[-1] is _COMPACTED_ELSEWHERE:
                turn.entries.append(earlier.entries.pop())  # the command's row comes after its effect
            if earlier:
                earlier.finished = earlier.finished or bool(earlier.requests)
            self._parents[turn], self._last_command = earlier, text
            self._turns.append(turn)
        elif turn:
            self._continue(turn, row, text, at)
        if turn:
            self._turn_of_row[row.uuid] = self._leaf = turn
        return turn

    def _read_result(self, block: Block, details: object) -> None:
        content = msgspec.json.decode(block.content or b"null")
        self._update_call(tool_result(block.tool_use_id, content, bool(block.is_error), details))
        if self._main and (agent_id := value_at(details, ("agentId",))):
            self._update_call(ToolUpdate(block.tool_use_id, dials=dials_in(Path(self._main.path), str(agent_id))))

    def _continue(self, turn: RecordedTurn, row: Row, typed: str | None, at: float) -> None:
        message = row.message
        if typed:
            turn.finished = turn.interrupted = True
        elif row.subtype == "compact_boundary":
            turn.entries.append(_COMPACTED_ELSEWHERE)
        elif row.attachment and row.attachment.type == "queued_command" and isinstance(row.attachment.prompt, str):
            if not row.attachment.prompt.startswith("<"):  # typed while the model was at work
                turn.entries.append(UserMessage(row.attachment.prompt))
        elif message and row.type == "assistant":
            turn.ended_at, turn.finished = at, message.stop_reason not in (None, "tool_use")
            for block in message.blocks:
                if row.is_api_error_message:
                    turn.entries.append(SystemMessage(one_line(block.text, 500), failure=True))
                elif block.type == "text" and block.text.strip() and block.text != _NO_ANSWER:
                    turn.entries.append(Reply(block.text))
                elif block.type.endswith("tool_use"):
                    self._add_call(turn, tool_call(block.name, block.input, block.id))
        elif message and (results := [block for block in message.blocks if block.tool_use_id]):
            for block in results:
                self._read_result(block, msgspec.json.decode(row.tool_use_result or b"null"))
        else:
            output = message.content if message else bytes(row.content)[1:1000].decode(errors="replace")
            if isinstance(output, str) and output.startswith("<local-command-std"):
                turn.finished = True
                if changed := dials_set_by(self._last_command, output, at):
                    self.dials = self.dials.changed_by(changed)
