"""The harness for OpenCode. Everything else is imported only when it is needed."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ...catalog.choice import ChoiceRequest
from ...catalog.models import Listing, Model
from ..capabilities import HasInterface, OptionalHarness, ReportsUsage, WritesDefaults
from ..contract import Conversation, LaunchCommand, SessionSetup, Workdir
from ..events import Emit
from ..system import CacheKey, import_in_thread

if TYPE_CHECKING:
    from ...catalog.edits import FileEdit, KeyEditor
    from ...catalog.explanation import Explanation, Rank
    from ...catalog.history import ConversationSummary
    from ..record_search import RecordFile, UsageSource
    from ..records import Record
    from ..usage_records import UsageReader


class OpenCode(OptionalHarness, HasInterface, WritesDefaults, ReportsUsage):
    name = program = "opencode"
    title = "OpenCode"
    scopes = ("user", "project")
    instructions_file = "AGENTS.md"
    takes_images = records_settings = True

    def config_folder(self) -> Path:
        from .files import data_folder

        return data_folder()

    def use_config_folder(self, folder: Path) -> None:
        from .files import DATA_HOME

        DATA_HOME.report(folder.parent)

    def cache_key(self, workdir: Workdir) -> CacheKey:
        from .files import cache_key

        return cache_key(workdir)

    async def list_models(self, workdir: Workdir, also: Sequence[str]) -> Listing:
        await import_in_thread(".listing", __package__)
        from .listing import list_models

        return await list_models(workdir, also)

    async def connect(self, setup: SessionSetup, emit: Emit) -> Conversation:
        await import_in_thread(".conversation", __package__)
        from .conversation import OpenCodeConversation

        return await OpenCodeConversation.open(setup, emit)

    def runs_unasked(self, folder: Path) -> bool:
        from .files import has_project_config

        return has_project_config(folder)

    def command(self, setup: SessionSetup, args: Sequence[str]) -> LaunchCommand:
        from .launch import command

        return command(setup, args)

    def checked_command(self, setup: SessionSetup, args: Sequence[str]) -> LaunchCommand:
        from .launch import runnable_command

        return runnable_command(setup, args)

    async def handoff_command(self, setup: SessionSetup, title: str, notes: Path) -> LaunchCommand:
        await import_in_thread(".handoff", __package__)
        from .handoff import handoff_command

        return await handoff_command(setup, title, notes.parent)

    def record(self, resume_id: str) -> Record:
        from .record import OpenCodeRecord

        return OpenCodeRecord(resume_id)

    def record_files(self, folder: Path | None) -> list[RecordFile]:
        from .database import sessions_of

        return sessions_of(folder)

    def summarize(self, path: str, folder: Path | None) -> ConversationSummary | None:
        from .record import summarize

        return summarize(path, folder)

    def is_open_elsewhere(self, resume_id: str, own: Conversation | None) -> bool:
        return False  # several processes may share a conversation, and each reads it anew for every request

    def usage_sources(self) -> Iterable[UsageSource]:
        from .usage import usage_sources

        return usage_sources()

    def usage_reader(self) -> type[UsageReader]:
        from .usage import OpenCodeUsageReader

        return OpenCodeUsageReader

    def level_settings(self, workdir: Workdir) -> object:
        from .files import files_that_define_levels

        return files_that_define_levels(workdir.folder) if workdir.trusted else []

    async def plain_start(self, workdir: Workdir, model_id: str | None = None) -> Explanation:
        await import_in_thread(".listing", __package__)
        from .listing import plain_start

        return await plain_start(workdir, model_id)

    def defaults_edit(self, folder: Path, scope: Rank, model: Model, asked: ChoiceRequest) -> FileEdit:
        from .defaults import defaults_edit

        return defaults_edit(folder, scope, model, asked)

    def further_edits(self, scope: Rank, model: Model, asked: ChoiceRequest) -> list[FileEdit]:
        from .defaults import saved_level_edits

        return saved_level_edits(scope, model, asked)

    def editor_for(self, syntax: str) -> KeyEditor | None:
        from ...catalog.json_edit import JSONC

        return JSONC if syntax == "jsonc" else None
