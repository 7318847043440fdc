"""What a harness may be able to do beyond listing and chatting. It has a capability by inheriting its class."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from ..catalog.choice import ChoiceRequest
from ..catalog.errors import UsageError
from ..catalog.models import Listing, Model
from .contract import AppliedChoice, Conversation, Harness, LaunchCommand, SessionSetup, Workdir

if TYPE_CHECKING:
    from ..catalog.edits import FileEdit, KeyEditor
    from ..catalog.explanation import Explanation, Rank
    from ..catalog.history import ConversationSummary
    from ..catalog.limits import PlanLimits
    from ..catalog.subagents import Finding, Subagent, SubagentFormat
    from .record_search import RecordFile, UsageSource
    from .records import Record
    from .usage_records import UsageReader


class OptionalHarness(Harness, ABC):
    """A harness with many providers, whose model ids are `provider/model`.

    It is offered only where it is installed. It ranks after every other harness and gateway, so that installing it
    changes the meaning of no id or name.
    """


class Capability(Harness, ABC):
    missing_message: str  # the error for a harness without it, which follows the harness's title


def require[Wanted: Capability](harness: Harness, capability: type[Wanted]) -> Wanted:
    """Returns the harness typed as having the capability, or raises an error that says what it lacks."""
    if not isinstance(harness, capability):
        raise UsageError(f"{harness.title} {capability.missing_message}")
    return harness


class HasInterface(Capability):
    """Has an interactive interface of its own, which Ctrl+O and `twodials run` open."""

    missing_message = "has no interface of its own to open"

    @property
    def interface_title(self) -> str:
        """Whose interface it is."""
        return self.title

    def runs_unasked(self, folder: Path) -> bool:
        """Returns whether its interface would run code of this folder without asking for trust."""
        return False

    @abstractmethod
    def command(self, setup: SessionSetup, args: Sequence[str]) -> LaunchCommand:
        """Returns the command that starts it with this model and effort, and the user's own arguments."""

    def checked_command(self, setup: SessionSetup, args: Sequence[str]) -> LaunchCommand:
        """Like `command`, for one that is about to be run. It may take time to check what the launch depends on."""
        return self.command(setup, args)

    @abstractmethod
    async def handoff_command(self, setup: SessionSetup, title: str, notes: Path) -> LaunchCommand:
        """Returns the command that opens a chat in that interface. It must hold no message text, `title` included.

        `notes` is a scratch file in which the interface may leave word for `KeepsRecords.ended_on`.
        """


class KeepsRecords(Capability):
    """Records its conversations in files of its own, which twodials reads and never writes."""

    missing_message = "keeps no conversations that twodials can read"
    letting_go = ""  # a sentence, if it keeps a conversation open after the user has left it

    @abstractmethod
    def record(self, resume_id: str) -> Record:
        """Returns a reader of that conversation, which has read nothing yet. The conversation need not exist."""

    @abstractmethod
    def record_files(self, folder: Path | None) -> list[RecordFile]:
        """Returns at least the records of this folder, or of all, the last written first. It opens none of them."""

    @abstractmethod
    def summarize(self, path: str, folder: Path | None) -> ConversationSummary | None:
        """Reads just enough of a record for a list. Returns None if it is no conversation of that folder, or of any."""

    def conversation_names(self) -> dict[str, str]:
        """Returns the titles that it keeps outside the records, by id."""
        return {}

    @abstractmethod
    def is_open_elsewhere(self, resume_id: str, own: Conversation | None) -> bool:
        """Returns whether a process other than that of `own` has the conversation open."""

    def ended_on(self, notes: Path, folder: Path, since: float) -> str | None:
        """Returns the conversation that its own interface was left in, where that can be known."""
        return None


class ReportsUsage(KeepsRecords):
    """Its records have each request's tokens, for `twodials usage`, the Usage screen and the slider's medians."""

    missing_message = "keeps no record of its usage that twodials can read"
    records_settings = False  # and not what was sent, so that its model list is needed to read them

    @abstractmethod
    def config_folder(self) -> Path | None:
        """Returns the folder under which its records are."""

    @abstractmethod
    def usage_sources(self) -> Iterable[UsageSource]:
        """Lists the records of every folder. It opens none of them."""

    @abstractmethod
    def usage_reader(self) -> type[UsageReader]: ...

    def level_settings(self, workdir: Workdir) -> object:
        """Returns the folder's settings that redefine what a recorded level sends, to compare with another's."""
        return None


class ReportsLimits(Capability):
    """Can tell a subscriber's plan limits. Its conversations emit `LimitsReported`, and set `TurnEnded.hit_limit`."""

    missing_message = "has no plan limits that twodials can read"

    @abstractmethod
    async def ask_limits(self, workdir: Workdir) -> PlanLimits:
        """Makes no model request, and runs none of the folder's code. Without a subscription there are no limits."""


class Explains(HasInterface):
    """Can say where its model and effort come from, for `twodials explain` and "Why this?"."""

    missing_message = "cannot explain where its model and effort come from"

    @abstractmethod
    async def explain(self, workdir: Workdir, args: Sequence[str], subagent: str | None = None) -> Explanation:
        """Works out what it would send with these arguments, and why. Runs none of the folder's code."""

    def may_move_dials(self, args: Sequence[str]) -> bool:
        """Returns whether the user's own arguments to `run` need explaining. It must load nothing slow."""
        return bool(args)


class EditsFiles(Capability):
    missing_message = "has no files that twodials can edit"

    @abstractmethod
    def editor_for(self, syntax: str) -> KeyEditor | None:
        """Returns the editor for a `FileEdit.syntax`, or None if this harness does not use that syntax."""


class WritesDefaults(EditsFiles):
    """Can save defaults for `twodials defaults set`, which reads the result back through `plain_start`."""

    missing_message = "has no settings file that twodials can write, so its scope is twodials"
    scopes: tuple[Rank, ...]  # the settings files that it has

    @abstractmethod
    def defaults_edit(self, folder: Path, scope: Rank, model: Model, asked: ChoiceRequest) -> FileEdit:
        """Returns the edit that makes this choice the default. Only requested keys change; `default` removes one."""

    def further_edits(self, scope: Rank, model: Model, asked: ChoiceRequest) -> list[FileEdit]:
        """Returns the edits of other files, without which `defaults_edit` would not take effect."""
        return []

    async def plain_start(self, workdir: Workdir, model_id: str | None = None) -> Explanation:
        """Says what it sends if started on its own, or with only this model. One that lacks `Explains` overrides it."""
        return await require(self, Explains).explain(workdir, [f"--model={model_id}"] if model_id else [])


class SubagentSet(Protocol):
    """A harness's subagents, and its rules for them."""

    agents: list[Subagent]
    file_format: SubagentFormat

    def model_ids_in_use(self, agents: Sequence[Subagent]) -> list[str]:
        """Returns the ids that a listing must cover before `explain_run` can be sure."""
        ...

    def review(self, agent: Subagent, listing: Listing) -> None:
        """Adds the findings that depend on more than the subagent's own file."""
        ...

    def check_model_id(self, model_id: str, listing: Listing, line: int) -> Finding | None:
        """Returns what is wrong with the id that a subagent's file names, if anything."""
        ...

    def is_model_recognized(self, model: Model) -> bool:
        """Return whether the harness knows the unlisted `model`. It accepts any other id too, and sends it as is."""
        ...

    def parse_agent(self, agent: Subagent, content: bytes) -> Subagent | None:
        """Parse `content` as if it were the file of `agent`. Return None if it defines no subagent."""
        ...

    async def fetch_load_errors(self, workdir: Workdir, contents: Sequence[bytes]) -> dict[int, str]:
        """Return the harness's errors for `contents`, by index. It may reject a file that `parse_agent` accepts."""
        ...

    def explain_run(
        self, agent: Subagent, chat: AppliedChoice, listing: Listing, outside_plan_mode: str | None = None
    ) -> tuple[Explanation, Model | None]:
        """Explains the subagent's model and effort under that chat. Also returns its model, if the listing has it.

        `outside_plan_mode` is the chat's model before plan mode switched it.
        """
        ...


class HasSubagents(EditsFiles):
    """Has subagent definitions, for `twodials agents` and the Subagents screen."""

    missing_message = "has no subagents that twodials can read"
    subagents_folder: str  # in a project

    @abstractmethod
    def subagents(self, workdir: Workdir, paths: Sequence[Path] = (), picked: bool = False) -> SubagentSet:
        """Reads the subagents that apply here, or those under `paths`. `picked`: twodials sets the chat's level."""


class RunsTrials(Capability):
    """Can run `twodials compare`: its `connect` obeys `setup.trial`, whatever the user's settings allow."""

    missing_message = "cannot be kept from changing your files, so it cannot be compared"

    def config_folder(self) -> Path | None:
        """Returns the folder with the user's login, which a copy of the project must not hide."""
        return None

    def bundled_bubblewrap(self) -> Path | None:
        """Returns the path of the sandbox program that it ships, if any."""
        return None


class RunsGateways(HasInterface, RunsTrials, KeepsRecords):
    """Can run a gateway's models: `connect` and its commands obey `setup.gateway`, and send only that gateway's key."""

    missing_message = "cannot run a gateway's models"
    gateway_protocol: str  # the API that a gateway must speak
    key_variables: tuple[str, ...]  # variables that it sends to its own vendor, so none may hold a gateway's key
    least_window: int  # in tokens: room for its own prompt and a reply
    gateway_provider_id = ""  # the `ConversationSummary.provider_id` of a conversation on any gateway

    @abstractmethod
    def find_resumed_id(self, args: Sequence[str], directory: Path) -> str | None:
        """Return the id of the conversation that the user's `args` resume or fork, if that can be determined."""

    def build_conversation_id_args(self, args: Sequence[str], conversation_id: str) -> list[str]:
        """Return the options that give `conversation_id` to the new conversation that `args` start, if it has any."""
        return []

    @abstractmethod
    def window_in_use(self, served: int, widest: int | None) -> tuple[int, int]:
        """Returns how much of a gateway's window it works with, and where it compacts.

        `widest` is the `context` that `list_for_gateway` gave the model: the most that it would use.
        """

    @abstractmethod
    def configured_variables(self, folder: Path) -> dict[str, str]:
        """Returns the variables that its own settings add to its environment, which may name a proxy."""

    @abstractmethod
    async def list_for_gateway(self, workdir: Workdir, ids: Sequence[str]) -> Listing:
        """Lists the ids that it sends unchanged, each with the levels that it can send and its default level."""
