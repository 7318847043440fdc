"""Asks pi for its models, and for what each level of each would put in a request."""

import asyncio
import json
import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ...catalog.errors import TwodialsError
from ...catalog.explanation import SettingsLayer
from ...catalog.lookup import could_be_id
from ...catalog.models import Listing, Model, Price
from ...catalog.names import bare_id, display_name
from ...catalog.text import one_line
from ..contract import Workdir
from ..process.scratch import ScratchFolder
from ..providers import effort_in, provider_listing, with_levels
from ..system import read_object
from ..wire import WireModel
from . import defaults, files, launch
from .files import TITLE
from .rpc import PiProcess

_EXTENSION = Path(__file__).with_name("describe_models.js")
_UNASKED_LEVEL = "medium"
_NO_MODELS = "pi has no provider to use. Start `pi` and type /login, or set a provider's API key"


class PiCost(WireModel):
    input: float = 0
    output: float = 0
    cache_read: float | None = None
    cache_write: float | None = None
    input_tokens_above: int = 0
    tiers: list[PiCost] = []

    @property
    def price(self) -> Price:
        tiers = sorted(((tier.input_tokens_above, tier.price) for tier in self.tiers), key=lambda tier: tier[0])
        return Price(self.input, self.output, self.cache_read, self.cache_write, tuple(tiers))


class PiModel(WireModel):
    provider: str
    id: str
    cost: PiCost = PiCost()
    context_window: int | None = None
    requests: dict[str, Any]  # by setting
    clamped: dict[str, str]  # what pi makes of each setting on this model

    @property
    def full_id(self) -> str:
        return f"{self.provider}/{self.id}"

    @property
    def version(self) -> float:
        """pi has no release dates, so this stands in for one."""
        found = re.search(r"(?<![\d.])(\d)(?:[.-](\d))?(?![\db])", bare_id(self.id))
        return float(f"{found[1]}.{found[2] or 0}") if found else 0


class PiModels(WireModel):
    folder: str
    start: str | None = None
    scoped: list[tuple[str, str | None]] = []  # those of enabledModels, each with the level that it names
    models: list[PiModel]
    error: str | None = None  # as for a broken models.json, which pi then skips with its addresses and keys


async def list_models(workdir: Workdir, also: Sequence[str]) -> Listing:
    await launch.require_release()
    described = await _describe_models(defaults.thinking_budgets(workdir))
    files.CONFIG_FOLDER.report(Path(described.folder))
    return await asyncio.to_thread(_listing, described, defaults.layers_of(workdir), also)


async def _describe_models(budgets: dict[str, object]) -> PiModels:
    """The user's extensions load, since they can add providers. In an empty folder, they find no project to run."""
    with closing(ScratchFolder("twodials-list-")) as scratch:
        process, path = PiProcess(), scratch.path / "models.json"
        argv = ["pi", "--mode", "rpc", "--no-session", "--no-approve", "--no-mcp", "--extension", str(_EXTENSION)]
        try:
            await process.start(argv, scratch.path, {"PI_OFFLINE": "1"})
            # Were the extension missing, its command would be sent to a model as text.
            if not launch.has_command(await process.request("get_commands"), "twodials-describe-models"):
                raise TwodialsError(f"{TITLE} did not load the extension that lists its models")
            argument = json.dumps({"path": str(path), "thinkingBudgets": budgets})
            await process.request("prompt", message=f"/twodials-describe-models {argument}")
        finally:
            await process.close()
        return await asyncio.to_thread(lambda: PiModels.read(read_object(path), TITLE))


def _listing(described: PiModels, layers: list[SettingsLayer], also: Sequence[str]) -> Listing:
    scoped = dict(described.scoped)
    newest_first = sorted(described.models, key=lambda model: (-model.version, len(model.id)))
    models = [_model(model, layers, scoped.get(model.full_id)) for model in newest_first if could_be_id(model.full_id)]
    configured = [source.value for source in defaults.model_sources(layers)[:1] if source.value in scoped or not scoped]
    listing = provider_listing("pi", TITLE, models, [*configured, described.start, *scoped], also)
    doubts = (f"{TITLE} skips some of its settings: {one_line(described.error, 200)}",) if described.error else ()
    return replace(listing, config_folder=described.folder, problem="" if models else _NO_MODELS, doubts=doubts)


def _model(described: PiModel, layers: list[SettingsLayer], scoped_level: str | None) -> Model:
    sources = defaults.level_sources(layers, described.full_id)
    setting = scoped_level or (sources[0].value if sources else _UNASKED_LEVEL)
    model = Model(
        "pi",
        described.full_id,
        display_name(described.id),
        resolved=described.id,
        context=described.context_window,
        price=described.cost.price if described.cost.input > 0 else None,  # 0 also stands for unknown
        provider=described.provider,
    )
    sends = {name: effort_in(request)[1] for name, request in described.requests.items()}
    return with_levels(model, sends, described.clamped.get(setting) or described.clamped["off"])
