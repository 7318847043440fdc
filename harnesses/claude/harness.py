"""The harness for Claude Code. Slow modules are imported only when they are needed."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ...catalog.choice import ChoiceRequest
from ...catalog.commands import Command
from ...catalog.models import Listing, Model
from ...catalog.names import ALIAS_NAMES, bare_id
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
from .record_files import records_in, usage_sources

if TYPE_CHECKING:
    from ...catalog.edits import FileEdit, KeyEditor
    from ...catalog.explanation import Explanation, Rank
    from ...catalog.history import ConversationSummary
    from ...catalog.limits import PlanLimits
    from ..record_search import RecordFile, UsageSource
    from ..records import Record
    from ..usage_records import UsageReader


class ClaudeCode(WritesDefaults, Explains, HasSubagents, RunsGateways, ReportsUsage, ReportsLimits):
    name = program = "claude"
    title = files.TITLE
    oldest_release = files.OLDEST_RELEASE
    scopes = ("user", "project", "local")
    instructions_file = "CLAUDE.md"
    subagents_folder = ".claude/agents"
    gateway_protocol = "Anthropic Messages API"
    key_variables = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
    least_window = gateway.LEAST_WINDOW
    takes_images = True

    def recognizes(self, model_id: str) -> bool:
        bare = bare_id(model_id)
        return bare in ALIAS_NAMES or bare.startswith("claude-") or model_id.startswith("arn:aws")

    def trusts(self, folder: Path) -> bool:
        return files.trusts(folder)

    def config_folder(self) -> Path:
        return files.config_folder()

    def use_config_folder(self, folder: Path) -> None:
        files.CONFIG_FOLDER.report(folder)

    def cache_key(self, workdir: Workdir) -> CacheKey:
        return files.cache_key(workdir.folder, self.key_variables)

    async def list_models(self, workdir: Workdir, also: Sequence[str]) -> Listing:
        import asyncio

        await import_in_thread(".probe", __package__)
        from .probe import probing

        async with probing(workdir.folder) as probe:
            about, _ = await asyncio.gather(probe.initialize(), import_in_thread(".listing", __package__))
            from .listing import list_models
            from .main_agent import follow_main_agent
            from .unmodelled import doubts_in

            await follow_main_agent(probe, workdir.folder)
            listing = await list_models(probe, about, also, files.folder_files(workdir.folder))
        return replace(listing, doubts=tuple(await asyncio.to_thread(doubts_in, workdir.folder)))

    async def list_for_gateway(self, workdir: Workdir, ids: Sequence[str]) -> Listing:
        await import_in_thread(".listing", __package__)
        from .listing import list_for_gateway

        return await list_for_gateway(workdir.folder, ids)

    async def list_commands(self, workdir: Workdir) -> list[Command]:
        await import_in_thread(".commands", __package__)
        from .commands import commands_without_chat

        return await commands_without_chat(workdir.folder)

    def window_in_use(self, served: int, widest: int | None) -> tuple[int, int]:
        return gateway.window_in_use(served, widest)

    def configured_variables(self, folder: Path) -> dict[str, str]:
        return gateway.configured_variables(folder)

    def command(self, setup: SessionSetup, args: Sequence[str]) -> LaunchCommand:
        return launch.command(setup, args)

    def find_resumed_id(self, args: Sequence[str], directory: Path) -> str | None:
        from .flags import read_arguments
        from .resumed import find_resumed_path

        path = find_resumed_path(directory, read_arguments(args))
        return path.stem if path else None

    def build_conversation_id_args(self, args: Sequence[str], conversation_id: str) -> list[str]:
        from .flags import read_arguments

        line = read_arguments(args)
        if line.unknown or line.has("--continue", "--resume", "--session-id", "--no-session-persistence"):
            return []
        return [f"--session-id={conversation_id}"]

    async def handoff_command(self, setup: SessionSetup, title: str, notes: Path) -> LaunchCommand:
        import asyncio

        await import_in_thread(".conversations", __package__)
        from .conversations import ending_hook

        return await asyncio.to_thread(launch.handoff_command, setup, ending_hook(notes))

    def record(self, resume_id: str) -> Record:
        from .record import ClaudeRecord

        return ClaudeRecord(resume_id)

    def record_files(self, folder: Path | None) -> list[RecordFile]:
        return records_in(folder)

    async def ask_limits(self, workdir: Workdir) -> PlanLimits:
        await import_in_thread(".limits", __package__)
        from .limits import ask_limits

        return await ask_limits(workdir.folder)

    def usage_sources(self) -> Iterable[UsageSource]:
        return usage_sources()

    def usage_reader(self) -> type[UsageReader]:
        from .usage import ClaudeUsageReader

        return ClaudeUsageReader

    def summarize(self, path: str, folder: Path | None) -> ConversationSummary | None:
        from .conversations import summarize

        return summarize(Path(path), folder)

    def is_open_elsewhere(self, resume_id: str, own: Conversation | None) -> bool:
        from .conversations import is_open_elsewhere

        return is_open_elsewhere(resume_id, own and own.process_id)

    def ended_on(self, notes: Path, folder: Path, since: float) -> str | None:
        from .conversations import last_noted

        return last_noted(notes)

    async def connect(self, setup: SessionSetup, emit: Emit) -> Conversation:
        await import_in_thread(".conversation", __package__)
        from .conversation import ClaudeConversation

        return await ClaudeConversation(setup, emit).open()

    async def explain(self, workdir: Workdir, args: Sequence[str], subagent: str | None = None) -> Explanation:
        await import_in_thread(".explain", __package__)
        from .explain import explain

        return await explain(workdir.folder, args, subagent)

    def may_move_dials(self, args: Sequence[str]) -> bool:
        from .flags import moving_arguments

        return bool(moving_arguments(args))

    def defaults_edit(self, folder: Path, scope: Rank, model: Model, asked: ChoiceRequest) -> FileEdit:
        from .defaults import defaults_edit

        return defaults_edit(folder, scope, model, asked)

    def editor_for(self, syntax: str) -> KeyEditor | None:
        if syntax == "frontmatter":
            from .frontmatter import FRONTMATTER

            return FRONTMATTER
        from ...catalog.json_edit import JSON

        return JSON if syntax == "json" else None

    def subagents(self, workdir: Workdir, paths: Sequence[Path] = (), picked: bool = False) -> SubagentSet:
        from .subagent_rules import ClaudeSubagents

        return ClaudeSubagents.read(workdir.folder, paths, picked)
