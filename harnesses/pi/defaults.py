"""The model and the level that pi starts with, and the edit that changes them."""

from pathlib import Path

from msgspec.structs import replace

from ...catalog.choice import ChoiceRequest
from ...catalog.edits import FileEdit, KeyChange
from ...catalog.explanation import Explanation, Rank, SettingsLayer, Source, sources_in
from ...catalog.models import Listing, Model
from ..contract import Workdir
from ..providers import start_explanation
from ..system import read_object
from . import files

_PROVIDER, _MODEL, _LEVEL, _MODEL_LEVELS = (
    "defaultProvider",
    "defaultModel",
    "defaultThinkingLevel",
    "modelThinkingLevels",
)


def layers_of(workdir: Workdir) -> list[SettingsLayer]:
    """The strongest first."""
    paths: dict[Rank, Path] = {"project": files.project_file(workdir.folder)} if files.reads_project(workdir) else {}
    paths["user"] = files.user_file()
    return [SettingsLayer(str(path), rank, read_object(path), str(path)) for rank, path in paths.items()]


def thinking_budgets(workdir: Workdir) -> dict[str, object]:
    """Returns the tokens that the user's settings give each level, on models that take a budget."""
    budgets: dict[str, object] = {}
    for layer in reversed(layers_of(workdir)):
        budgets |= own if isinstance(own := layer.settings.get("thinkingBudgets"), dict) else {}
    return budgets


def model_sources(layers: list[SettingsLayer]) -> list[Source]:
    """Each has the whole `provider/model` as its value. The two parts may come from different files."""
    provider = next((source.value for source in sources_in(layers, _PROVIDER)), "")
    return [replace(source, value=f"{provider}/{source.value}") for source in sources_in(layers, _MODEL)]


def level_sources(layers: list[SettingsLayer], model_id: str) -> list[Source]:
    return [*sources_in(layers, _MODEL_LEVELS, model_id), *sources_in(layers, _LEVEL)]


def plain_start(workdir: Workdir, listing: Listing, model_id: str | None) -> Explanation:
    layers, model = layers_of(workdir), listing.find(model_id or listing.default_model)
    sources = model_sources(layers)
    levels = level_sources(layers, model.id if model else "")
    scope = sources_in(layers, "enabledModels")[:1]  # pi starts within it, and a pattern in it can name a level
    if model and not model_id and model.id not in (source.value for source in sources[:1]):
        sources = [*(scope or [Source.default("pi's own choice among your providers", model.id)]), *sources]
    if model and scope and f"{model.id.partition('/')[2]}:" in scope[0].value:
        levels.insert(0, replace(scope[0], value=str(model.default_setting), rank="above"))
    return start_explanation(listing, model, sources, levels)


def defaults_edit(folder: Path, scope: Rank, model: Model, requested: ChoiceRequest) -> FileEdit:
    path = files.project_file(folder) if scope == "project" else files.user_file()
    changes = []
    if requested.model:
        provider, name = (None, None) if requested.model == "default" else model.id.split("/", 1)
        changes += [KeyChange((_MODEL,), name), KeyChange((_PROVIDER,), provider)]
    if requested.effort:
        level = None if requested.effort == "default" else requested.effort
        changes.append(KeyChange((_LEVEL,), level))
        # The model's own level, in either file, beats that one.
        layers = [SettingsLayer("", scope, read_object(each)) for each in (path, files.user_file())]
        if sources_in(layers, _MODEL_LEVELS, model.id):
            changes.append(KeyChange((_MODEL_LEVELS, model.id), level))
    caveat = (
        "pi ignores this file until it trusts the folder" if scope == "project" and not files.trusts(folder) else ""
    )
    return FileEdit(path, "json", tuple(changes), scope, caveat)
