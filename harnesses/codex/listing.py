"""Codex's models, with the level that its config gives each."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from pydantic.alias_generators import to_snake

from ...catalog.errors import TwodialsError
from ...catalog.levels import LEVELS, Level, known_levels
from ...catalog.models import Listing, Model
from ...catalog.names import display_name
from ...catalog.text import one_line
from ..contract import Workdir
from ..process.stdio import output_of
from ..wire import WireModel
from . import files, gateway, provider_levels
from .launch import FAST_TIERS, TITLE, program
from .modes import offered_modes
from .replies import ConfigReply, RequirementsReply
from .rewrites import SPELLINGS
from .server import LOGGED_OUT, AppServer, serving
from .unmodelled import unmodelled_doubts

MAX_PAGES = 1000
_FAST_FACTORS = (2, 2.5)  # the range in OpenAI's price list. Codex reports no factor
PLAN_MODE_LEVEL = "medium"  # unless plan_mode_reasoning_effort is set


class EffortOption(WireModel):
    reasoning_effort: str


class ServiceTier(WireModel):
    id: str


class CodexModel(WireModel):
    model: str
    display_name: str | None = None
    description: str | None = None
    hidden: bool = False
    is_default: bool = False
    default_reasoning_effort: str | None = None
    supported_reasoning_efforts: list[EffortOption] = []
    upgrade: str | None = None
    service_tiers: list[ServiceTier] = []
    default_service_tier: str | None = None


class ModelPage(WireModel):
    data: list[CodexModel]
    next_cursor: str | None = None


class CatalogEntry(WireModel):
    """The details of a model that only `codex debug models` reports."""

    slug: str
    context_window: int = gateway.UNKNOWN_MODEL_WINDOW
    max_context_window: int | None = None
    effective_context_window_percent: int = gateway.USED_PERCENT
    auto_compact_token_limit: int | None = None
    multi_agent_reasoning_effort: str | None = None
    supports_reasoning_effort_updates: bool = False
    comp_hash: str | None = None


class DebugCatalog(WireModel):
    models: list[CatalogEntry] = []


async def list_models(workdir: Workdir, also: Sequence[str]) -> Listing:
    async with serving(program(workdir), workdir.folder) as server:
        catalog = partial(catalog_of, program(workdir), workdir.folder)
        config = await server.config(workdir.folder)
        listing = await listing_from(server, config, catalog, also, workdir.levels_on("codex"))
    return replace(listing, doubts=tuple(await asyncio.to_thread(unmodelled_doubts, [], [])))


async def listing_from(
    server: AppServer,
    config: ConfigReply,
    read_catalog: Callable[[], Awaitable[dict[str, CatalogEntry]]],
    also: Sequence[str],
    users_levels: Mapping[str, tuple[Level, ...]] | None = None,
    asked_rows: Awaitable[list[CodexModel]] | None = None,
) -> Listing:
    """Builds the listing. `read_catalog` starts a second Codex, which is safe once `server` has refreshed the login."""
    catalog = asyncio.ensure_future(read_catalog())
    try:
        rows = await (asked_rows or all_rows(server))
        problem = LOGGED_OUT if await server.logged_out() else ""
        entries = await catalog
    finally:
        catalog.cancel()
    if not rows:
        problem = "Codex lists no models. Check model_catalog_url and model_catalog_json in its config.toml"
    own_default = next((row.model for row in rows if row.is_default), None)
    default = config.config.model or own_default
    provider = provider_levels.custom_provider(config.config.model_provider)
    users = users_levels if provider and users_levels else {}

    def model_of(model_id: str, row: CodexModel) -> Model:
        is_known, effort = bool(row.supported_reasoning_efforts), config.config.model_reasoning_effort
        levels = provider_levels.levels_for(model_id, is_known, users, effort) if provider else None
        model = _model(row, entries.get(row.model), config)
        if levels:
            options = [EffortOption.model_construct(reasoning_effort=level) for level in levels]
            row = row.model_copy(update={"supported_reasoning_efforts": options})
            # Codex replaces Ultra from the levels that it knows itself.
            model = replace(_model(row, entries.get(row.model), config), ultra_sends=model.ultra_sends)
        return replace(model, levels=()) if levels == () else model

    models = {row.model: model_of(row.model, row) for row in rows}
    for model_id in filter(None, (default, *users, *also)):
        if model_id not in models:
            base = base_row(model_id, rows) or CodexModel.model_construct(model=model_id)
            model = model_of(model_id, base)
            models[model_id] = replace(
                model, id=model_id, name=display_name(model_id), description="", listed=model_id in users, upgrade=None
            )
    listing = Listing("codex", TITLE, tuple(models.values()), default, own_default, server.version, problem)
    folder = str(files.home_folder())
    listing = replace(listing, modes=offered_modes(config.config.sandbox))
    listing = replace(listing, provider_id=config.config.model_provider or "openai")
    return replace(listing, config_folder=folder, provider=config.config.provider, custom_provider=provider)


async def list_for_gateway(workdir: Workdir, ids: Sequence[str]) -> Listing:
    """Lists a gateway's ids. Codex sends any level but Ultra, and always some level for an id like one of its own."""
    async with serving(program(workdir), workdir.folder) as server:
        config, rows = await server.config(workdir.folder, layers=True), await all_rows(server)
        requirements = await _fetch_requirements(server)
        entries = await catalog_of(program(workdir), workdir.folder)
    managed_configs = [layer.config for layer in config.layers or () if layer.name.managed]
    try:
        gateway.check_policy([*managed_configs, requirements])
    except TwodialsError as problem:
        return Listing("codex", TITLE, problem=str(problem))
    configured, levels = config.config.model_reasoning_effort, _allowed(LEVELS[:-1], config)
    bases = {model_id: base_row(model_id, rows) for model_id in ids}
    widest = {slug: entry.max_context_window or entry.context_window for slug, entry in entries.items()}
    models = tuple(
        Model(
            "codex",
            name,
            name,
            levels,
            own_level=base and base.default_reasoning_effort,
            context=base and widest.get(base.model),
            inherited_level=configured,
        )
        for name, base in bases.items()
    )
    return Listing(
        "codex", TITLE, models, config_folder=str(files.home_folder()), modes=offered_modes(config.config.sandbox)
    )


async def _fetch_requirements(server: AppServer) -> dict[str, Any]:
    """Returns the merged requirements from files, MDM and the workspace, with the keys of requirements.toml."""
    reply = await server.request("configRequirements/read")
    fields = RequirementsReply.read(reply, TITLE).requirements or {}
    requirements = {to_snake(key): value for key, value in fields.items() if value is not None}  # unset fields are null
    requirements["features"] = requirements.pop("feature_requirements", {})
    return requirements


def _allowed(levels: Sequence[Level], config: ConfigReply) -> tuple[Level, ...]:
    """Returns the levels that may be picked. A level in the managed config is a policy, and excludes all others."""
    origin = config.origins.get(files.EFFORT)
    is_managed = origin and origin.name.managed
    return known_levels(set(levels) & {config.config.model_reasoning_effort} if is_managed else levels)


async def all_rows(server: AppServer) -> list[CodexModel]:
    rows: list[CodexModel] = []
    cursor = None
    for _ in range(MAX_PAGES):
        page = ModelPage.read(await server.request("model/list", includeHidden=True, cursor=cursor), TITLE)
        rows += page.data
        if not (cursor := page.next_cursor):
            return rows
    raise TwodialsError(f"Codex's list of models does not end after {MAX_PAGES} pages")


def base_row(model_id: str, rows: Sequence[CodexModel]) -> CodexModel | None:
    """Returns the known model that Codex treats this id as: the one that it starts with, after at most one prefix."""
    spellings = (model_id, model_id.partition("/")[2])
    bases = [row for row in rows if any(spelling.startswith(row.model) for spelling in spellings)]
    return max(bases, key=lambda row: len(row.model), default=None)


async def catalog_of(
    codex: Sequence[str], folder: Path, env: Mapping[str, str] | None = None
) -> dict[str, CatalogEntry]:
    """Runs `codex debug models`. Returns nothing on failure: the command may change, and the list works without it."""
    try:
        catalog = DebugCatalog.read(await output_of([*codex, "debug", "models"], folder, env), TITLE)
    except TwodialsError:
        return {}
    return {entry.slug: entry for entry in catalog.models}


def _model(row: CodexModel, entry: CatalogEntry | None, config: ConfigReply) -> Model:
    values, known = config.config, entry or CatalogEntry.model_construct(slug=row.model)
    supported = [effort.reasoning_effort for effort in row.supported_reasoning_efforts]
    levels = known_levels(supported)
    own_level = row.default_reasoning_effort if row.supported_reasoning_efforts else None
    below_ultra = [level for level in levels if level != "ultra"]
    levels = _allowed(levels, config)
    wanted, widest = (
        values.model_context_window or known.context_window,
        known.max_context_window or known.context_window,
    )
    usable, compacts_at = (
        gateway.window_in_use(wanted, widest, known.effective_context_window_percent)
        if entry or not row.description
        else (None, None)
    )
    allows_fast = (values.features or {}).get("fast_mode") is not False
    has_fast = allows_fast and any(tier.id in FAST_TIERS for tier in row.service_tiers)
    return Model(
        "codex",
        row.model,
        one_line(row.display_name or "", 200) or display_name(row.model),
        levels=levels,
        fallback_level=supported[(len(supported) - 1) // 2] if supported else None,
        default_level=values.model_reasoning_effort or own_level,
        own_level=own_level,
        description=one_line(row.description or "", 200),
        context=usable,
        compacts_at=values.model_auto_compact_token_limit or known.auto_compact_token_limit or compacts_at,
        listed=not row.hidden,
        ultra_sends=known.multi_agent_reasoning_effort or (below_ultra[-1] if below_ultra else "medium"),
        off_scale_levels=tuple(level for level in supported if level not in LEVELS),
        level_spellings=tuple(SPELLINGS.items()),
        plan_level=(values.plan_mode_reasoning_effort or PLAN_MODE_LEVEL) if levels else None,
        history_format=known.comp_hash,
        effort_keeps_cache=known.supports_reasoning_effort_updates,
        upgrade=row.upgrade,
        fast_factors=_FAST_FACTORS if has_fast else (),
        fast_by_default=values.service_tier in FAST_TIERS,
        usual_tier=None if values.service_tier in FAST_TIERS else values.service_tier,
    )
