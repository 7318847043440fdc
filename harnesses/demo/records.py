"""The demo's scripted conversations, as if they had been held in the harnesses' own interfaces."""

import time
from pathlib import Path

from ...catalog.conversation import Reply, ToolCall, UserMessage
from ...catalog.history import ConversationSummary, RecordedDials, RecordedTurn
from ...catalog.levels import Level
from ...catalog.models import Tokens
from ...catalog.requests import ModelRequest
from ..record_search import RecordFile
from ..records import Record

OPEN_ELSEWHERE = "demo-flaky-test"
_DAMAGED = "demo-migration"
_HOUR = 3600
# By harness: the id, its age, its dials, and each message with its answer.
_SCRIPTS: dict[str, list[tuple[str, float, str, Level, list[tuple[str, str]]]]] = {
    "claude": [
        (
            "demo-checkout",
            0.4 * _HOUR,
            "claude-opus-5-5",
            "high",
            [
                ("Why does checkout charge twice?", "The retry loop sends the payment again after a timeout."),
                ("Fix it without a new dependency", "Each payment now has an idempotency key, so a retry is safe."),
            ],
        ),
        (_DAMAGED, 26 * _HOUR, "claude-sonnet-4-6", "low", [("Write the migration for gift cards", "It is written.")]),
    ],
    "codex": [
        (OPEN_ELSEWHERE, 3 * _HOUR, "gpt-6-sol", "xhigh", [("Find the flaky test", "It depends on the time zone.")]),
        ("demo-release", 80 * _HOUR, "gpt-5.5", "medium", [("Draft the release notes", "Here is a draft.")]),
    ],
}


class DemoRecord(Record):
    def __init__(self) -> None:
        super().__init__(None)

    @property
    def exists(self) -> bool:
        return True

    def _read_files(self) -> None:
        """It has none."""

    def add_turn(self, message: str, answer: str, model: str, level: Level | None, at: float) -> None:
        turn_id = f"turn {len(self._turns)} {at}"
        entries = [UserMessage(message, turn_id), ToolCall("Read", "shop/retry.py"), Reply(answer)]
        request = ModelRequest(turn_id, model, level, Tokens(900, 21_000, 3_000, 1_400, 1_100), at=at)
        self._turns.append(RecordedTurn(turn_id, at - 9, entries, [request], at, finished=True))
        self.dials = self.last_run = RecordedDials(model, level or "default", None, at)


class DemoHistory:
    def __init__(self, harness: str, scripted: bool) -> None:
        self._records: dict[str, DemoRecord] = {}
        self._folder = ""
        for resume_id, age, model, level, turns in _SCRIPTS[harness] if scripted else ():
            for message, answer in turns:
                self.record(resume_id).add_turn(message, answer, model, level, time.time() - age)
            self.record(resume_id).unreadable_rows = 2 if resume_id == _DAMAGED else 0
        self._listed = list(self._records)

    def record(self, resume_id: str) -> DemoRecord:
        return self._records.setdefault(resume_id, DemoRecord())

    def files(self, folder: Path | None) -> list[RecordFile]:
        self._folder = str(folder or Path.cwd())
        return [
            RecordFile(name, name, self._records[name].dials.at, len(self._records[name].turns))
            for name in self._listed
        ]

    def summarize(self, name: str) -> ConversationSummary:
        record = self._records[name]
        return ConversationSummary(name, self._folder, record.turns[0].message or "", record.dials)
