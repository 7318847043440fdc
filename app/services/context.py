"""Opens a folder's state, and chooses a model and an effort from it."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ...catalog.choice import Choice, ChoiceRequest, decide_choice
from ...catalog.errors import TwodialsError
from ...catalog.lookup import could_be_id, find_model
from ...harnesses.capabilities import HasSubagents
from ...harnesses.contract import Harness, SessionSetup, Workdir
from ...harnesses.registry import gateway_harnesses, real_harnesses
from ..storage.cache import Cache
from ..storage.gateways import Gateways
from ..storage.home import Home
from ..storage.model_levels import read_levels
from ..storage.saver import Saver
from ..storage.settings import Settings
from .limits import Limits
from .model_lists import ModelLists

if TYPE_CHECKING:
    from ..storage.endpoint_log import EndpointLog
    from ..storage.layout import Layout
    from ..storage.transcript import TranscriptFile
    from .subagent_impact import SubagentImpact


class Context:
    """The folder, the stored files and the model lists, shared by the screen and every command."""

    def __init__(self, home: Home, folder: Path, harnesses: Sequence[Harness], demo: bool = False) -> None:
        self.home, self.folder, self.demo = home, folder, demo
        self.transcripts_folder = home.data / "transcripts"
        self.subagent_impact: dict[str, SubagentImpact] = {}  # by harness, once `load_subagent_impact` has run
        self._trusted_by: set[str] = set()
        self.saver = Saver()
        self.settings = Settings(home, self.saver)
        self.cache = Cache(home)
        self.lists = ModelLists(harnesses, self.cache, Workdir(folder, self.settings.trusts(folder)))
        self.limits = Limits(self.lists, self.cache)
        self.gateways = Gateways(self.settings)
        self.reload_gateways()

    def reload_gateways(self) -> None:
        """Updates the model lists from the gateways in the settings. The demo has no real gateways."""
        self.lists.workdir = replace(self.lists.workdir, users_levels=read_levels(self.settings))
        if not self.demo and ((gateways := self.gateways.all()) or self.lists.gateways):
            self.lists.set_gateways(gateway_harnesses(gateways.values()))
            keys = sorted({gateway.key_env for gateway in gateways.values() if gateway.key_env})
            self.lists.workdir = replace(self.lists.workdir, key_variables=tuple(keys))

    @classmethod
    def real(cls, folder: Path) -> Context:
        return cls(Home.find(), folder, real_harnesses())

    @classmethod
    def for_demo(cls, folder: Path, scratch: Path) -> Context:
        from ...harnesses.demo.harness import demo_harnesses

        return cls(Home.inside(scratch), folder, demo_harnesses(history=True), demo=True)

    @cached_property
    def layout(self) -> Layout:
        from ..storage.layout import Layout

        return Layout(self.home, self.saver)

    @cached_property
    def endpoint_log(self) -> EndpointLog:
        from ..storage.endpoint_log import EndpointLog

        return EndpointLog(self.home, self.saver)

    def transcript(self, chat_id: str) -> TranscriptFile:
        from ..storage.transcript import TranscriptFile

        return TranscriptFile(self.home, self.saver, self.transcripts_folder / f"{chat_id}.jsonl")

    def load_subagent_impact(self, harness: str) -> None:
        """Reads every subagent's file, so the screen calls it on a thread."""
        from .subagent_impact import SubagentImpact

        if isinstance(implementation := self.lists.harness(harness), HasSubagents):
            self.subagent_impact[harness] = SubagentImpact(implementation.subagents(self.lists.workdir, picked=True))

    def save_now(self) -> None:
        if failures := self.saver.flush():
            raise TwodialsError(failures[0])

    def is_trusted(self, harness: str) -> bool:
        """Reads the harness's own record, which can be large, until that has once said yes."""
        if self.lists.workdir.trusted or harness in self._trusted_by or self.lists.harness(harness).trusts(self.folder):
            self._trusted_by.add(harness)
        return harness in self._trusted_by

    async def check_trust(self, harness: str) -> bool:
        """Like `is_trusted`, without blocking the event loop."""
        import asyncio

        return harness in self._trusted_by or await asyncio.to_thread(self.is_trusted, harness)

    def caution_for(self, harness: str) -> str:
        """Returns what the user must be told before a first message here, unless they have accepted it."""
        caution = self.lists.harness(harness).caution
        return "" if not caution or self.settings.was_cautioned(harness, self.folder) else caution

    async def may_chat(self, harness: str) -> bool:
        return await self.check_trust(harness) and not self.caution_for(harness)

    def trust(self) -> None:
        self.settings.trust(self.folder)
        self.lists.workdir = replace(self.lists.workdir, trusted=True)

    def setup(self, choice: Choice, resume_id: str | None = None) -> SessionSetup:
        model = self.lists.require(choice.harness, choice.model)
        return SessionSetup(self.lists.workdir, model, choice.effort, resume_id, fast=model.fast_in_force(choice.fast))

    def starting_harness(self) -> str:
        """Returns the harness picked last if it is still installed, or else the first that works."""
        last = self.settings.last_harness
        if last in self.lists.harnesses and not self.lists.harness(last).install_advice():
            return last
        if working := next((name for name in self.lists.harnesses if not self.lists.listing(name).problem), None):
            return working
        return min(self.lists.all(), key=lambda listing: not listing.models).harness

    def choose(self, request: ChoiceRequest, chat_choice: Choice | None = None) -> Choice:
        """Picks from the loaded lists. The request wins, then the chat, then our default, then the harness's."""
        if request.model:
            harness, model_id = self.lists.locate(request.model)
        elif chat_choice:
            harness, model_id = chat_choice.harness, chat_choice.model
        else:
            harness = self.starting_harness()
            model_id = self.default_model(harness)
        model = self.lists.require(harness, model_id)
        return decide_choice(model, request.effort, chat_choice, self.settings.defaults.get(harness), request.fast)

    def remember_pick(self, choice: Choice) -> Choice | None:
        """Make the model and effort of `choice` the default for new chats. Return that default if it has changed."""
        default = self.apply_default_speed(choice)
        previous_default = self.settings.defaults.get(self.settings.last_harness)
        self.settings.remember(default)
        return None if default == previous_default else default

    def apply_default_speed(self, choice: Choice) -> Choice:
        """Return `choice` at the speed that new chats have, since Fast belongs to the chat in which it was set."""
        default = self.settings.defaults.get(choice.harness) or Choice(choice.harness, "")
        listing = self.lists.listing(choice.harness)
        model = listing.find(choice.model)
        if model and model.id != default.model and listing.find(model.fast_version_of):
            choice = replace(choice, model=model.fast_version_of)
        return replace(choice, fast=default.fast)

    def default_model(self, harness: str) -> str:
        """Returns the remembered model's id, or the harness's default if this folder does not allow that one."""
        listing, remembered = self.lists.listing(harness), self.settings.defaults.get(harness)
        model_id = remembered.model if remembered else ""
        if model_id and (model := find_model(model_id, [listing])):
            return model.id
        if could_be_id(model_id) and model_id not in listing.refused:
            return model_id
        return listing.default_model or "any model"

    def choose_blocking(self, request: ChoiceRequest, chat_choice: Choice | None = None) -> Choice:
        """Like `choose`, but first loads the model lists that it needs, and no others."""
        lists = self.lists

        def needs_no_asking(harness: str, model_id: str) -> bool:
            """An optional harness lists all that it takes."""
            return harness not in lists.main or find_model(model_id, [lists.listing(harness)]) is not None

        if request.model:
            likely, model_id = lists.likely_harness(request.model)
            if likely:
                lists.ensure_blocking([likely], [] if needs_no_asking(likely, model_id) else [model_id])
            if not (likely and needs_no_asking(likely, model_id)):
                lists.ensure_blocking(lists.main)
                if not lists.locate_in_main(request.model):
                    lists.ensure_blocking(lists.harnesses)
            harness, model_id = lists.locate(request.model)
            lists.ensure_blocking([harness], [model_id])
        elif chat_choice:
            lists.ensure_blocking([chat_choice.harness], [chat_choice.model])
        else:
            listed: set[str] = set()
            while (harness := self.starting_harness()) not in listed:  # its listing can rule a harness out
                listed.add(harness)
                lists.ensure_blocking([harness], self.ids_in_use(harness))
        return self.choose(request, chat_choice)

    def ids_in_use(self, harness: str) -> list[str]:
        """Returns the model ids in the user's defaults, favourites and recents, which the harness may not list."""
        settings = self.settings
        keys = [*(choice.key for choice in (*settings.defaults.values(), *settings.favourites)), *settings.recents]
        ids = (key.partition(":")[2] for key in keys if key.startswith(f"{harness}:"))
        return list(filter(could_be_id, ids))
