"""The harness for Codex. Slow modules are imported only when they are needed."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ...catalog.choice import ChoiceRequest
from ...catalog.commands import Command
from ...catalog.models import Listing, Model
from ...catalog.names import bare_id
from ..capabilities import (
    Explains,
    HasSubagents,
    ReportsLimits,
    ReportsUsage,
    RunsGateways,
    SubagentSet,
    WritesDefaults,
)
from ..contract import Conversation, LaunchCommand, SessionSetup, Workdir
from ..events import Emit
from ..system import CacheKey, import_in_thread
from . import files, gateway, launch

if TYPE_CHECKING:
    from ...catalog.edits import FileEdit, KeyEditor
    from ...catalog.explanation import Explanation, Rank
    from ...catalog.history import ConversationSummary
    from ...catalog.limits import PlanLimits
    from ..record_search import RecordFile, UsageSource
    from ..records import Record
    from ..usage_records import UsageReader


class Codex(WritesDefaults, Explains, HasSubagents, RunsGateways, ReportsUsage, ReportsLimits):
    name = program = "codex"
    title = launch.TITLE
    oldest_release = launch.OLDEST_RELEASE
    letting_go = "Codex lets go of one about a minute after you have left it."
    scopes = ("user", "project")
    instructions_file = "AGENTS.md"
    subagents_folder = ".codex/agents"
    gateway_protocol = "OpenAI Responses API"
    key_variables = ("CODEX_ACCESS_TOKEN", "CODEX_API_KEY", "OPENAI_API_KEY")
    records_settings = True
    gateway_provider_id = gateway.PROVIDER
    least_window = gateway.LEAST_WINDOW
    takes_images = True

    def recognizes(self, model_id: str) -> bool:
        return bool(re.match(r"gpt-|o\d|codex-", bare_id(model_id)))

    def trusts(self, folder: Path) -> bool:
        return files.trusts(folder)

    def config_folder(self) -> Path:
        return files.home_folder()

    def bundled_bubblewrap(self) -> Path | None:
        return files.bundled_bubblewrap()

    def use_config_folder(self, folder: Path) -> None:
        files.CONFIG_FOLDER.report(folder)

    def cache_key(self, workdir: Workdir) -> CacheKey:
        return files.cache_key(workdir, self.key_variables)

    async def list_models(self, workdir: Workdir, also: Sequence[str]) -> Listing:
        await import_in_thread(".listing", __package__)
        from .listing import list_models

        return await list_models(workdir, also)

    async def list_for_gateway(self, workdir: Workdir, ids: Sequence[str]) -> Listing:
        await import_in_thread(".listing", __package__)
        from .listing import list_for_gateway

        return await list_for_gateway(workdir, ids)

    async def list_commands(self, workdir: Workdir) -> list[Command]:
        await import_in_thread(".commands", __package__)
        from .commands import commands_without_chat

        return await commands_without_chat(workdir)

    def window_in_use(self, served: int, widest: int | None) -> tuple[int, int]:
        return gateway.window_in_use(served, widest)

    def configured_variables(self, folder: Path) -> dict[str, str]:
        return gateway.configured_variables()

    def command(self, setup: SessionSetup, args: Sequence[str]) -> LaunchCommand:
        return launch.command(setup, args)

    def find_resumed_id(self, args: Sequence[str], directory: Path) -> str | None:
        from .flags import read_arguments
        from .resumed import find_resumed_id

        return find_resumed_id(read_arguments(args), directory) or None

    async def handoff_command(self, setup: SessionSetup, title: str, notes: Path) -> LaunchCommand:
        await import_in_thread(".thread", __package__)
        from .thread import saved_thread

        thread_id, options = await saved_thread(setup, title)
        return launch.handoff_command(setup, thread_id, options)

    def record(self, resume_id: str) -> Record:
        from .record import CodexRecord

        return CodexRecord(resume_id)

    def record_files(self, folder: Path | None) -> list[RecordFile]:
        from .record_files import all_records

        return all_records()

    async def ask_limits(self, workdir: Workdir) -> PlanLimits:
        await import_in_thread(".limits", __package__)
        from .limits import ask_limits

        return await ask_limits(workdir)

    def usage_sources(self) -> Iterable[UsageSource]:
        from .record_files import usage_sources

        return usage_sources()

    def usage_reader(self) -> type[UsageReader]:
        from .usage import CodexUsageReader

        return CodexUsageReader

    def summarize(self, path: str, folder: Path | None) -> ConversationSummary | None:
        from .conversations import summarize

        return summarize(Path(path), folder)

    def conversation_names(self) -> dict[str, str]:
        from .conversations import given_names

        return given_names()

    def is_open_elsewhere(self, resume_id: str, own: Conversation | None) -> bool:
        from .conversations import is_open

        return not own and is_open(resume_id)  # while we have it, no other Codex can

    def ended_on(self, notes: Path, folder: Path, since: float) -> str | None:
        from .conversations import last_written

        return last_written(folder, since)

    async def connect(self, setup: SessionSetup, emit: Emit) -> Conversation:
        await import_in_thread(".conversation", __package__)
        from .conversation import CodexConversation

        return await CodexConversation(setup, emit).open()

    async def explain(self, workdir: Workdir, args: Sequence[str], subagent: str | None = None) -> Explanation:
        await import_in_thread(".explain", __package__)
        from .explain import explain

        return await explain(workdir, args, subagent)

    def may_move_dials(self, args: Sequence[str]) -> bool:
        from .flags import moving_arguments

        return bool(moving_arguments(args))

    def defaults_edit(self, folder: Path, scope: Rank, model: Model, asked: ChoiceRequest) -> FileEdit:
        from .defaults import defaults_edit

        return defaults_edit(folder, scope, model, asked)

    def editor_for(self, syntax: str) -> KeyEditor | None:
        from ...catalog.toml_edit import TOML

        return TOML if syntax == "toml" else None

    def subagents(self, workdir: Workdir, paths: Sequence[Path] = (), picked: bool = False) -> SubagentSet:
        from .subagents import CodexSubagents

        return CodexSubagents.read(workdir, paths)
