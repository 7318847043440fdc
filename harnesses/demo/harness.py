"""Scripted harnesses, which need no program and no account."""

import os
import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ...catalog.choice import ChoiceRequest
from ...catalog.commands import Command
from ...catalog.edits import FileEdit
from ...catalog.errors import TwodialsError
from ...catalog.explanation import Explanation, Rank
from ...catalog.levels import as_level, step_level
from ...catalog.models import Listing, Model
from ..capabilities import Explains, HasSubagents, ReportsLimits, ReportsUsage, RunsTrials, SubagentSet, WritesDefaults
from ..contract import Conversation, Harness, LaunchCommand, SessionSetup, Workdir
from ..events import Emit
from ..system import CacheKey
from .catalog import CLAUDE_MODELS, CODEX_MODELS, COMMANDS, MODES

if TYPE_CHECKING:
    from ...catalog.history import ConversationSummary
    from ...catalog.limits import PlanLimits
    from ..record_search import RecordFile, UsageSource
    from ..records import Record
    from ..usage_records import UsageReader
    from .records import DemoHistory


def _conversation_id(setup: SessionSetup) -> str:
    return (not setup.fork and setup.resume_id) or f"demo-{os.urandom(4).hex()}"


class Demo(WritesDefaults, Explains, HasSubagents, RunsTrials, ReportsUsage, ReportsLimits):
    program = "echo"
    instructions_file = "CLAUDE.md or AGENTS.md"
    subagents_folder = "demo/agents"
    scopes = ("user", "project", "local")
    takes_images = True

    def __init__(self, name: str, title: str, models: tuple[Model, ...], pace: float, history: bool) -> None:
        self.name, self.title = name, title
        self._models, self._pace, self._has_history = models, pace, history

    def install_advice(self) -> str | None:
        return None

    def trusts(self, folder: Path) -> bool:
        return True  # nothing of the folder's is run

    def cache_key(self, workdir: Workdir) -> CacheKey:
        return CacheKey("demo", "")

    async def list_models(self, workdir: Workdir, also: Sequence[str]) -> Listing:
        known = {model.id for model in self._models}
        refused = {model_id: f"The demo has no model {model_id}" for model_id in also if model_id not in known}
        return Listing(
            self.name,
            self.title,
            self._models,
            self._models[0].id,
            refused=refused,
            list_prices=False,
            provider="the demo",
            modes=MODES,
        )

    async def list_commands(self, workdir: Workdir) -> list[Command]:
        return list(COMMANDS)

    def command(self, setup: SessionSetup, args: Sequence[str]) -> LaunchCommand:
        options = [f"--model={setup.model.id}"]
        if setup.effort:
            options.append(f"--effort={setup.effort}")
        return LaunchCommand(["echo", *options, *args], notice="The demo has no harness to start, so it runs echo")

    async def handoff_command(self, setup: SessionSetup, title: str, notes: Path) -> LaunchCommand:
        """Plays a visit in which the user turns the effort up and sends one message."""
        resume_id, model = _conversation_id(setup), setup.model
        level = step_level(setup.level, model.levels, up=True) or as_level(setup.level)
        answer = "This turn is scripted, as if it had been taken in the harness's own interface after /effort."
        self._history.record(resume_id).add_turn("Go on", answer, model.sent_id, level, time.time())
        return LaunchCommand([], resume_id=resume_id)

    @cached_property
    def _history(self) -> DemoHistory:
        from .records import DemoHistory

        return DemoHistory(self.name, self._has_history)

    def record(self, resume_id: str) -> Record:
        return self._history.record(resume_id)

    def record_files(self, folder: Path | None) -> list[RecordFile]:
        return self._history.files(folder)

    def config_folder(self) -> None:
        return None

    def usage_sources(self) -> list[UsageSource]:
        from .usage import scripted_sources

        return scripted_sources(self.name) if self._has_history else []

    def usage_reader(self) -> type[UsageReader]:
        from .usage import DemoUsageReader

        return DemoUsageReader

    async def ask_limits(self, workdir: Workdir) -> PlanLimits:
        from .usage import scripted_limits

        return scripted_limits(self.name, self._has_history)

    def summarize(self, path: str, folder: Path | None) -> ConversationSummary:
        return self._history.summarize(path)

    def is_open_elsewhere(self, resume_id: str, own: Conversation | None) -> bool:
        from .records import OPEN_ELSEWHERE

        return resume_id == OPEN_ELSEWHERE

    async def connect(self, setup: SessionSetup, emit: Emit) -> Conversation:
        from .conversation import DemoConversation

        return DemoConversation(setup, emit, self._pace, _conversation_id(setup))

    async def explain(self, workdir: Workdir, args: Sequence[str], subagent: str | None = None) -> Explanation:
        from .settings import scripted_explanation

        return scripted_explanation(self._models, args)

    def defaults_edit(self, folder: Path, scope: Rank, model: Model, asked: ChoiceRequest) -> FileEdit:
        raise TwodialsError("The demo has no harness files to write")

    def editor_for(self, syntax: str) -> None:
        return None

    def subagents(self, workdir: Workdir, paths: Sequence[Path] = (), picked: bool = False) -> SubagentSet:
        from .settings import scripted_subagents

        return scripted_subagents(self.name)


def demo_harnesses(pace: float = 1, history: bool = False) -> list[Harness]:
    """`pace` scales every pause of the script. `history` gives the harnesses earlier conversations."""
    return [
        Demo("claude", "Claude Code (demo)", CLAUDE_MODELS, pace, history),
        Demo("codex", "Codex (demo)", CODEX_MODELS, pace, history),
    ]
