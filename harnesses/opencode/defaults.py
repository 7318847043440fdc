"""The model and the level that OpenCode's own interface starts with, and the edits that change them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ...catalog.choice import ChoiceRequest
from ...catalog.edits import FileEdit, KeyChange
from ...catalog.explanation import Rank, SettingsLayer, Source, sources_in
from ...catalog.json_text import value_at, without_comments
from ...catalog.models import Model
from ..system import git_root, read_object
from . import files
from .models import DEFAULT_VARIANT

_SCHEMA = "https://opencode.ai/config.json"


def _layers(paths: Sequence[Path], rank: Rank) -> list[SettingsLayer]:
    return [SettingsLayer(str(path), rank, read_object(path, without_comments), str(path)) for path in paths]


def _saved_layer() -> SettingsLayer:
    path = str(files.saved_choices_file())
    return SettingsLayer(path, "above", files.saved_choices(), path)


def _agent_name(config: dict[str, Any]) -> str:
    return str(config.get("default_agent") or "build")


def with_project_dials(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Adds the dials of a project that OpenCode may not read for us, taken from its files as plain data."""
    layers = [*_layers(files.project_files(folder), "project"), SettingsLayer("", "user", config)]

    def strongest(*key: str) -> dict[str, str]:
        return {source.key: source.value for source in sources_in(layers, *key)[:1]}

    config = config | strongest("model") | strongest("default_agent")
    name, agents = _agent_name(config), config.get("agent") or {}
    agent = agents.get(name, {}) | strongest("agent", name, "model") | strongest("agent", name, "variant")
    return config | {"agent": agents | {name: agent}}


class StartSettings:
    """The merged config, as OpenCode printed it, with what its interface has saved."""

    def __init__(self, config: dict[str, Any]) -> None:
        self.config, self.agent_name, self._saved = config, _agent_name(config), _saved_layer()
        agent = value_at(config, ("agent", self.agent_name))
        self.agent: dict[str, Any] = agent if isinstance(agent, dict) else {}

    @property
    def preferred_ids(self) -> list[str | None]:
        """The model that it starts with comes first."""
        lists = (self._saved.settings.get(key) for key in ("recent", "favorite"))
        saved = (each for items in lists if isinstance(items, list) for each in items if isinstance(each, dict))
        named = [self.agent.get("model"), self.config.get("model")]
        return [*named, *(f"{each.get('providerID')}/{each.get('modelID')}" for each in saved)]

    def variant_for(self, model_id: str) -> str | None:
        saved = value_at(self._saved.settings, ("variant", model_id))
        own = self.agent.get("variant") if self.agent.get("model") == model_id else None
        return saved if isinstance(saved, str) and saved != DEFAULT_VARIANT else own

    def sources(self, folder: Path, model_id: str) -> tuple[list[Source], list[Source]]:
        """Returns where the model and its level are set."""
        layers = [
            *_layers(files.project_files(folder), "project"),
            *_layers(files.user_files(), "user"),
        ]
        models = [*sources_in(layers, "agent", self.agent_name, "model"), *sources_in(layers, "model")]
        start = next(filter(None, self.preferred_ids[:2]), None)
        if start and models and re.search(r"\{(env|file):", models[0].value):  # which OpenCode has filled in
            models[0] = replace(models[0], value=start)
        if start and start not in (source.value for source in models[:1]):
            models.insert(0, Source("variable", "an agent's file or an OPENCODE_CONFIG variable", start))
        levels = [each for each in self._saved.sources_for("variant", model_id) if each.value != DEFAULT_VARIANT]
        if self.agent.get("model") == model_id:
            levels += sources_in(layers, "agent", self.agent_name, "variant")
        return models, levels


def defaults_edit(folder: Path, scope: Rank, model: Model, requested: ChoiceRequest) -> FileEdit:
    user, project = _layers(files.user_files(), "user"), _layers(files.project_files(folder), "project")
    layers, own = ([*project, *user], project) if scope == "project" else (user, user)
    fresh = (git_root(folder) or folder) / "opencode.json" if scope == "project" else files.user_files()[1]
    existing = [Path(layer.where) for layer in own if Path(layer.where).exists()]
    with_dials = [Path(layer.where) for layer in own if {"model", "agent"} & layer.settings.keys()]
    path = [*with_dials, *existing, fresh][0]
    agent = ("agent", next((source.value for source in sources_in(layers, "default_agent")), "build"))
    model_id = None if requested.model == "default" else model.id
    level = None if requested.effort == "default" else requested.effort
    changes = [KeyChange(("model",), model_id)] if requested.model else []
    if requested.effort:
        changes.append(KeyChange((*agent, "variant"), level))
    # An agent's level counts only beside its own model, which in turn beats the plain one.
    if level or (requested.model and sources_in(layers, *agent, "model")):
        changes.append(KeyChange((*agent, "model"), model.id if level else model_id))
    if not path.exists() and any(change.value for change in changes):  # or OpenCode would rewrite the file to add it
        changes.insert(0, KeyChange(("$schema",), _SCHEMA))
    is_plain_model_beaten = level and not sources_in(project, *agent, "model")
    beats = tuple(sources_in(project, "model")) if is_plain_model_beaten else ()
    return FileEdit(path, "jsonc", tuple(changes), scope, beats=beats)


def saved_level_edits(scope: Rank, model: Model, requested: ChoiceRequest) -> list[FileEdit]:
    """The level that the interface has saved for a model beats every config. A project's default leaves it alone."""
    if scope != "user" or not (requested.effort and _saved_layer().sources_for("variant", model.id)):
        return []
    change = KeyChange(("variant", model.id), None if requested.effort == "default" else requested.effort)
    return [FileEdit(files.saved_choices_file(), "jsonc", (change,), scope)]
