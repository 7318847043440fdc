"""The interface that every harness implements: listing models and chatting. `capabilities.py` has the extras."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from ..catalog.commands import Command
from ..catalog.conversation import Answer
from ..catalog.errors import TwodialsError
from ..catalog.gateways import Gateway
from ..catalog.levels import Level
from ..catalog.models import Listing, Model
from ..catalog.modes import Mode
from .events import Emit
from .system import CacheKey, cache_key_of, find_program

if TYPE_CHECKING:
    from ..catalog.carry_over import Exchange
    from ..catalog.requests import ModelRequest


class Workdir(Struct, frozen=True):
    folder: Path
    trusted: bool = False  # the user trusted it in twodials; a harness checks its own trust record itself
    key_variables: tuple[str, ...] = ()  # the variables with gateway keys, which no harness may write to disk
    users_levels: tuple[tuple[str, tuple[Level, ...]], ...] = ()  # by HARNESS:ID, for a custom provider's models

    def levels_on(self, harness: str) -> dict[str, tuple[Level, ...]]:
        prefix = f"{harness}:"
        return {key.removeprefix(prefix): levels for key, levels in self.users_levels if key.startswith(prefix)}


class TrialScope(Struct, frozen=True):
    """The confinement of one comparison run, which saves no conversation and cannot change the user's files."""

    root: Path  # of the working tree, as the harness sees it
    copy: Path | None = None  # where that tree really is, if it is a copy that the trial may edit
    prefix: tuple[str, ...] = ()  # a command that runs the harness with the copy at `root`


class SessionSetup(Struct, frozen=True):
    """What a harness is started with."""

    workdir: Workdir
    model: Model
    effort: Level | None
    resume_id: str | None = None
    gateway: Gateway | None = None
    trial: TrialScope | None = None
    fast: bool = False  # in force, so never on a model that lacks it
    fork: bool = False  # go on in a copy of `resume_id`, which is left as it is
    mode: Mode | None = None  # the chat's. A conversation gets it through `set_mode`, and a handoff from here

    @property
    def planning(self) -> bool:
        return bool(self.mode and self.mode.plans)

    @property
    def level(self) -> str | None:
        return self.effort or self.model.default_in(self.mode)

    @property
    def level_in_mode(self) -> str | None:
        """Differs from `level` where plan mode brings another model, with a Default of its own."""
        return self.model.level_in_mode(self.effort, self.mode)

    @property
    def prefix(self) -> tuple[str, ...]:
        return self.trial.prefix if self.trial else ()


class LaunchCommand(Struct, frozen=True):
    """A command that opens the harness's own interface."""

    argv: list[str]
    env: dict[str, str | None] = {}  # changes to our own environment; None removes
    resume_id: str | None = None
    notice: str = ""


class AppliedChoice(Struct, frozen=True):
    """What the harness says that it will send."""

    model: str
    level: str | None
    fast: bool = False
    fast_refusal: str = ""  # why Fast is off, though it was asked for


class Image(Struct, frozen=True):
    path: Path
    media_type: str
    data: bytes
    mention: str  # the words of the message that name it


class Prompt(Struct, frozen=True):
    """A message, with all that goes with its text."""

    text: str  # as typed, so with a command's `/name`
    images: tuple[Image, ...] = ()
    command: Command | None = None  # one that the harness has listed
    level: str | None = None  # what the composer showed for a command that has its own model or effort


class Conversation(ABC):
    """A running chat. It reports events through the `emit` given to `connect`. A failed call raises `TwodialsError`."""

    resume_id: str  # the id that reopens it, as `SessionSetup.resume_id`
    is_restartable = False  # until it has run a tool, resuming it in a new process restores all of its state
    resets_tools_on_revert = False  # `take_back` ends its background commands and restarts its MCP servers
    process_id: int | None = None  # by the harness's own word, if it gives that

    @abstractmethod
    async def apply_choice(self, setup: SessionSetup) -> AppliedChoice:
        """Sets the model, the effort and Fast for the next turn. Returns what the harness says that it will send."""

    @abstractmethod
    async def send(self, text: str) -> str:
        """Begins a turn, which must end with a `TurnEnded` event. Returns the message's id. The text stays text."""

    @abstractmethod
    async def interrupt(self) -> None:
        """Stops the turn, which then ends as interrupted."""

    @abstractmethod
    async def close(self) -> None:
        """Ends the harness's process."""

    async def send_prompt(self, prompt: Prompt) -> str:
        """Like `send`, for a command or for images. Override it if the harness lists any, or has `takes_images`."""
        return await self.send(prompt.text)

    async def list_commands(self) -> list[Command]:
        """Returns the commands and skills that `send_prompt` can run now. With none, the harness's own list is used."""
        return []

    async def set_mode(self, mode: Mode) -> None:
        """Switches to one of the listing's `modes`, also during a turn. Only for a harness that lists some."""
        raise TwodialsError("This harness has no modes")

    def list_background_work(self, started_since: float) -> list[str]:
        """Describe what `close` would end between turns: tasks, schedules and processes. It runs on a thread.

        A process counts if it started at `started_since` or later. An older one, such as an MCP server, does not.
        """
        return []

    def can_switch_to(self, setup: SessionSetup) -> bool:
        """For a gateway's chat: returns False if that model needs something that can be set only at a start."""
        return True

    async def requests_made(self) -> list[ModelRequest]:
        """Returns the harness's own account of the requests since the last call. It is called as each turn ends."""
        return []

    async def take_back(self, message_id: str) -> bool:
        """Removes a message and all that followed it from the history. Returns whether it did."""
        return False

    async def add_history(self, exchanges: Sequence[Exchange]) -> str:
        """Begins a new conversation with these turns, as text and without a request. Returns the last one's id."""
        raise TwodialsError("This harness cannot be given an earlier conversation")

    def answer(self, request_id: str, answer: Answer) -> None:  # noqa: B027
        """Passes on the user's answer. Only for a harness that emits `RequestOpened`."""


class Harness(ABC):
    """A coding agent that twodials can drive. Its module loads at every start, so it must import nothing slow."""

    name: str  # in commands and stored files
    title: str  # on the screen
    program: str  # on PATH
    oldest_release = ""  # that reports all that it sends
    instructions_file = "its instructions"  # the file in which a project gives it standing rules
    caution = ""  # a sentence that the user must accept in each folder, before a first message there
    takes_images = False  # if not, the user is told that an image was not attached

    @abstractmethod
    async def list_models(self, workdir: Workdir, also: Sequence[str]) -> Listing:
        """Lists its models, and each id in `also` as a model or as refused. Runs none of the folder's code."""

    @abstractmethod
    async def connect(self, setup: SessionSetup, emit: Emit) -> Conversation:
        """Starts or resumes a chat. It may run the folder's code, so it is called only for a trusted folder."""

    async def list_commands(self, workdir: Workdir) -> list[Command]:
        """Lists the commands and skills that are known without a conversation. Runs none of the folder's code."""
        return []

    def install_advice(self) -> str | None:
        """Returns how to install the harness, or None if it is installed."""
        if find_program(self.program):
            return None
        return f"{self.title} is not installed. Install it so that `{self.program}` is on your PATH"

    async def require_supported_release(self) -> None:
        """Raises `TooOldError` if the installed release is older than `oldest_release`."""
        if self.oldest_release:
            from .releases import ask_version, require_release

            require_release(self.title, await ask_version(self.program), self.oldest_release)

    def cache_key(self, workdir: Workdir) -> CacheKey:
        """Returns a key that changes whenever a cached listing may be out of date."""
        return cache_key_of(self.program)

    def use_config_folder(self, folder: Path) -> None:  # noqa: B027
        """Receives the `config_folder` of a cached listing, before `cache_key` is asked again."""

    def recognizes(self, model_id: str) -> bool:
        """Returns whether an unlisted id clearly belongs to this harness."""
        return False

    def trusts(self, folder: Path) -> bool:
        """Returns whether the harness's own record trusts the folder. If not, twodials asks the user."""
        return False
