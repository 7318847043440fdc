"""A gateway as a harness: its chosen models, run by Claude Code or Codex."""

import zlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from ...catalog.commands import Command
from ...catalog.errors import TwodialsError
from ...catalog.gateways import Gateway, GatewayModel
from ...catalog.levels import known_levels
from ...catalog.lookup import could_be_id
from ...catalog.models import Listing, Model
from ...catalog.names import display_name
from ...catalog.text import host_of
from ..capabilities import HasInterface, KeepsRecords, RunsGateways, RunsTrials
from ..contract import Conversation, LaunchCommand, SessionSetup, Workdir
from ..events import Emit
from ..system import CacheKey, import_in_thread
from .key import key_of

if TYPE_CHECKING:
    from ...catalog.history import ConversationSummary
    from ..record_search import RecordFile
    from ..records import Record
    from .readiness import Readiness

_MAX_PROBED = 200  # ids that the runner is asked about one by one; the rest are treated as unknown to it
_UNKNOWN_ID = "some-other-model"


def chosen_models(gateway: Gateway) -> list[GatewayModel]:
    """Returns the gateway's models from settings.json, where an entry may be a bare id."""
    try:
        records = [{"id": item} if isinstance(item, str) else item for item in gateway.stored_models]
        models = msgspec.convert(records, list[GatewayModel], strict=False)
    except msgspec.ValidationError as error:
        raise TwodialsError(f"The models of {gateway.name} in settings.json cannot be read: {error}") from None
    return list({model.id: model for model in models if could_be_id(model.id)}.values())


def small_window_notice(model: GatewayModel, runner: RunsGateways) -> str:
    """Warns of a stored window that is too small. It may be out of date, so only the one in force is refused."""
    if not model.context or model.context >= runner.least_window:
        return ""
    needs = f"{runner.title} needs at least {runner.least_window:,}"
    return f"{model.id} was last known to have a context window of {model.context:,} tokens, and {needs}"


class GatewayHarness(HasInterface, RunsTrials, KeepsRecords):
    def __init__(self, gateway: Gateway, runner: RunsGateways) -> None:
        self.name = self.title = gateway.name
        self.program, self.instructions_file = runner.program, runner.instructions_file
        self.oldest_release, self.letting_go = runner.oldest_release, runner.letting_go
        self.takes_images = runner.takes_images
        self.gateway, self._runner = gateway, runner
        self._digest: int | None = None

    @property
    def interface_title(self) -> str:
        return self._runner.title

    def install_advice(self) -> str | None:
        advice = self._runner.install_advice()
        return advice and f"{self.name} runs on {self._runner.title}. {advice}"

    def trusts(self, folder: Path) -> bool:
        return self._runner.trusts(folder)

    def config_folder(self) -> Path | None:
        return self._runner.config_folder()

    def use_config_folder(self, folder: Path) -> None:
        self._runner.use_config_folder(folder)

    def cache_key(self, workdir: Workdir) -> CacheKey:
        self._digest = self._digest or zlib.crc32(msgspec.json.encode(self.gateway))
        runner_key = self._runner.cache_key(workdir)
        return CacheKey(runner_key.scope, f"{runner_key.state} {self._digest} {self._key_problem()}")

    def _key_problem(self) -> str:
        try:
            key_of(self.gateway)
        except TwodialsError as problem:
            return str(problem)
        return ""

    async def list_models(self, workdir: Workdir, also: Sequence[str]) -> Listing:
        """Lists the models chosen in our settings, without a request to the gateway."""
        import asyncio

        chosen = await asyncio.to_thread(chosen_models, self.gateway)
        asked = [model.id for model in chosen[:_MAX_PROBED]]
        runs = await self._runner.list_for_gateway(workdir, [*asked, _UNKNOWN_ID])
        return await asyncio.to_thread(self._listing, chosen, runs, also)

    async def list_commands(self, workdir: Workdir) -> list[Command]:
        """Every request goes to the chat's model, whichever a command names."""
        return [replace(command, model="") for command in await self._runner.list_commands(workdir)]

    def _listing(self, chosen: list[GatewayModel], runner_listing: Listing, also: Sequence[str]) -> Listing:
        by_id = {model.id: model for model in runner_listing.models}
        models = tuple(
            self._model(stored, as_run)
            for index, stored in enumerate(chosen)
            if (as_run := by_id.get(stored.id if index < _MAX_PROBED else _UNKNOWN_ID))
        )
        offered = {model.id for model in models}
        not_chosen = f"is not among the models chosen for {self.name} in Settings › Gateway"
        refused = {
            model_id: runner_listing.problem or runner_listing.refused.get(model_id, f"{model_id} {not_chosen}")
            for model_id in also
            if model_id not in offered
        }
        no_models = f"{self.name} offers no model here. Choose some in Settings › Gateway" if not models else ""
        problem = runner_listing.problem or self._key_problem() or no_models
        default = models[0].id if models else None
        listing = Listing(self.name, self.title, models, default, problem=problem, refused=refused, list_prices=False)
        listing = replace(listing, modes=runner_listing.modes)
        return replace(listing, config_folder=runner_listing.config_folder, provider=host_of(self.gateway.url))

    def _model(self, stored: GatewayModel, runner_model: Model) -> Model:
        levels = known_levels({level.lower() for level in stored.levels} & set(runner_model.levels))
        default = stored.default_level if stored.default_level in levels else runner_model.own_level
        context, compacts_at = None, None
        if stored.context:
            context, compacts_at = self._runner.window_in_use(stored.context, runner_model.context)
        return Model(
            self.name,
            stored.id,
            display_name(stored.id),
            levels,
            default_level=default,
            context=context,
            compacts_at=compacts_at,
            window_warning=small_window_notice(stored, self._runner),
            price=stored.price,
            inherited_level=None if default else runner_model.inherited_level,
        )

    @cached_property
    def _chosen(self) -> dict[str, GatewayModel]:
        return {model.id: model for model in chosen_models(self.gateway)}

    def _stored(self, model_id: str) -> GatewayModel:
        return self._chosen.get(model_id) or GatewayModel(model_id)

    def _routed(self, setup: SessionSetup, window: int | None) -> SessionSetup:
        """The runner is given the gateway's whole window, where a listing has the part that the runner will use."""
        key_of(self.gateway)  # raises if the key is missing or unusable
        return replace(setup, gateway=self.gateway, model=replace(setup.model, context=window))

    async def _readiness(self, setup: SessionSetup) -> Readiness:
        await import_in_thread(".readiness", __package__)
        from .readiness import Readiness

        key_of(self.gateway)
        return Readiness(self.gateway, self._runner, setup.workdir.folder)

    async def _checked(self, setup: SessionSetup) -> SessionSetup:
        window = await (await self._readiness(setup)).require(self._stored(setup.model.id))
        return self._routed(setup, window.tokens)

    def command(self, setup: SessionSetup, args: Sequence[str]) -> LaunchCommand:
        stored = self._stored(setup.model.id)
        launch = self._runner.command(self._routed(setup, stored.context), args)
        return replace(launch, notice=launch.notice or small_window_notice(stored, self._runner))

    def checked_command(self, setup: SessionSetup, args: Sequence[str]) -> LaunchCommand:
        import asyncio

        self.command(setup, args)  # a mistake in the arguments is reported first
        return self._runner.command(asyncio.run(self._checked(setup)), args)

    async def handoff_command(self, setup: SessionSetup, title: str, notes: Path) -> LaunchCommand:
        return await self._runner.handoff_command(await self._checked(setup), title, notes)

    def record(self, resume_id: str) -> Record:
        return self._runner.record(resume_id)

    def record_files(self, folder: Path | None) -> list[RecordFile]:
        return self._runner.record_files(folder)

    def summarize(self, path: str, folder: Path | None) -> ConversationSummary | None:
        return self._runner.summarize(path, folder)

    def is_open_elsewhere(self, resume_id: str, own: Conversation | None) -> bool:
        return self._runner.is_open_elsewhere(resume_id, own)

    def ended_on(self, notes: Path, folder: Path, since: float) -> str | None:
        return self._runner.ended_on(notes, folder, since)

    async def connect(self, setup: SessionSetup, emit: Emit) -> Conversation:
        await import_in_thread(".conversation", __package__)
        from .conversation import GatewayConversation

        readiness, routed = await self._readiness(setup), self._routed(setup, None)
        return await GatewayConversation(routed, emit, self._runner.connect, readiness, self._stored).open()
