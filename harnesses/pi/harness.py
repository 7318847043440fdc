"""The harness for pi. Everything else is imported only when it is needed."""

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


class Pi(OptionalHarness, HasInterface, WritesDefaults, ReportsUsage):
    name = program = title = "pi"
    scopes = ("user", "project")
    instructions_file = "AGENTS.md"
    takes_images = records_settings = True
    caution = (
        "pi never asks before it uses a tool. It runs commands and changes files with all your rights, "
        "also outside this folder, unless one of your own pi extensions stops it."
    )

    def trusts(self, folder: Path) -> bool:
        from .files import trusts

        return trusts(folder)

    def config_folder(self) -> Path:
        from .files import CONFIG_FOLDER

        return CONFIG_FOLDER.path

    def use_config_folder(self, folder: Path) -> None:
        from .files import CONFIG_FOLDER

        CONFIG_FOLDER.report(folder)

    def cache_key(self, workdir: Workdir) -> CacheKey:
        from .files import cache_key

        return cache_key(workdir)

    async def list_models(self, workdir: Workdir, also: Sequence[str]) -> Listing:
        await import_in_thread(".listing", __package__)
        from .listing import list_models

        return await list_models(workdir, also)

    async def connect(self, setup: SessionSetup, emit: Emit) -> Conversation:
        await import_in_thread(".conversation", __package__)
        from .conversation import PiConversation

        return await PiConversation(setup, emit).open()

    def command(self, setup: SessionSetup, args: Sequence[str]) -> LaunchCommand:
        from .launch import command

        return command(setup, args)

    async def handoff_command(self, setup: SessionSetup, title: str, notes: Path) -> LaunchCommand:
        from .launch import handoff_command

        return await handoff_command(setup, notes)

    def ended_on(self, notes: Path, folder: Path, since: float) -> str | None:
        return notes.read_text() if notes.exists() else None

    def record(self, resume_id: str) -> Record:
        from .record import PiRecord

        return PiRecord(resume_id)

    def record_files(self, folder: Path | None) -> list[RecordFile]:
        from .record_files import records_of

        return records_of(folder)

    def summarize(self, path: str, folder: Path | None) -> ConversationSummary | None:
        from .record import summarize

        return summarize(Path(path), folder)

    def is_open_elsewhere(self, resume_id: str, own: Conversation | None) -> bool:
        return False  # it takes no lock, and leaves no other sign

    def usage_sources(self) -> Iterable[UsageSource]:
        from .usage import usage_sources

        return usage_sources()

    def usage_reader(self) -> type[UsageReader]:
        from .usage import PiUsageReader

        return PiUsageReader

    def level_settings(self, workdir: Workdir) -> object:
        from .defaults import thinking_budgets

        return thinking_budgets(workdir)

    async def plain_start(self, workdir: Workdir, model_id: str | None = None) -> Explanation:
        from .defaults import plain_start

        return plain_start(workdir, await self.list_models(workdir, ()), model_id)

    def defaults_edit(self, folder: Path, scope: Rank, model: Model, asked: ChoiceRequest) -> FileEdit:
        from .defaults import defaults_edit

        return defaults_edit(folder, scope, model, asked)

    def editor_for(self, syntax: str) -> KeyEditor | None:
        from ...catalog.json_edit import JSON

        return JSON if syntax == "json" else None
