"""Explains Codex's dials, from the layers that its app-server reports and the options that it refuses."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ...catalog.explanation import Explanation, Ignored, Resolution, SettingsLayer, Source, sources_in
from ...catalog.json_text import value_at
from ...catalog.levels import LEVELS
from ...catalog.lookup import correct_typo
from ...catalog.models import Listing, Model
from ...catalog.text import one_line
from . import files, launch
from .command import CodexCommand
from .fast import explain_fast
from .files import EFFORT, MODEL, TIER
from .listing import PLAN_MODE_LEVEL, CatalogEntry, CodexModel, all_rows, base_row, listing_from
from .replies import ConfigReply
from .resumed import fill_default_effort, resumed_layer
from .rewrites import apply_rewrites
from .server import AppServer
from .subagents import CodexSubagents, explain_subagent, find_roles
from .unmodelled import EFFORT_LOOKALIKES, unmodelled_doubts

_MODEL_KEYS = (MODEL, "review_model")
_POLICY = "requirements.toml [models.new_thread]"


async def explain_from(
    server: AppServer,
    command: CodexCommand,
    read_catalog: Callable[[], Awaitable[dict[str, CatalogEntry]]],
    subagent: str | None,
) -> Explanation:
    line = command.line
    config = await server.config(command.folder, layers=True)
    layers = await _layers(server, config, command)
    doubts = _unaccounted(config, layers, command)
    resumed, resuming_doubts = await asyncio.to_thread(
        resumed_layer, line, command.folder, layers, command.profile, server.version
    )
    layers = [resumed, *layers] if resumed else layers
    named = [source.value for layer in layers for key in _MODEL_KEYS for source in layer.sources_for(key)]
    if subagent:
        named += CodexSubagents(roles := find_roles(layers), layers).model_ids_in_use(roles)
    rows = asyncio.ensure_future(all_rows(server))
    listing = await listing_from(server, config, read_catalog, [*line.values("--model"), *named], asked_rows=rows)
    if resumed and not command.interactive:
        resuming_doubts += fill_default_effort(resumed, listing)
    result = _explain(command, layers, listing, rows.result())
    result.doubts += [*line.doubts, *doubts, *resuming_doubts, *unmodelled_doubts(layers, server.warnings)]
    if line.has("--strict-config") and server.warnings:
        result.doubts.append("With --strict-config, Codex may refuse to start over a key that it does not know")
    result.problems += [warning for warning in server.warnings if "role" in warning]
    if subagent and result.model.sent:
        return explain_subagent(subagent, layers, listing, result, server.warnings)
    return result


def _unaccounted(config: ConfigReply, layers: Sequence[SettingsLayer], command: CodexCommand) -> list[str]:
    """Compares Codex's own merge with ours, leaving out the layers that its app-server does not see."""
    seen = [layer for layer in layers if layer is not command.profile and layer.where != _POLICY]
    doubts = []
    for key in (MODEL, EFFORT, TIER):
        ours, theirs = (
            Resolution.first_active(sources_in(seen, key), Source.default("", "")),
            getattr(config.config, key),
        )
        if ours.sent != (theirs or "") and not {ours.sent, theirs} <= set(launch.FAST_TIERS):
            doubts.append(
                f"Codex reports {key} = {one_line(str(theirs), 100)}, which none of the sources we know gives"
            )
    if (config.config.features or {}).get("fast_mode") is False and not sources_in(seen, "features", "fast_mode"):
        doubts.append("Codex reports that Fast is forbidden, which none of the sources we know gives")
    catalogs = command.profile.sources_for("model_catalog_json") if command.profile else []
    return doubts + [f"{source.where} brings models that twodials has not seen" for source in catalogs]


async def _layers(server: AppServer, config: ConfigReply, command: CodexCommand) -> list[SettingsLayer]:
    layers: list[SettingsLayer] = []
    for layer in config.layers or ():
        name = layer.name
        if name.type == "user" and command.interactive:  # only Codex's own interface applies this
            policy = value_at(await server.request("configRequirements/read"), ("requirements", "models", "newThread"))
            if isinstance(policy, dict):
                settings = {MODEL: policy.get("model"), EFFORT: policy.get("modelReasoningEffort")}
                settings[TIER] = policy.get("serviceTier")
                command.has_new_thread_policy = True
                layers.append(SettingsLayer(_POLICY, "project", settings))
        if name.type == "user" and command.profile:
            layers.append(command.profile)
        if name.dot_codex_folder:
            path = str(Path(name.dot_codex_folder, "config.toml"))
            ignored = Ignored.UNTRUSTED if layer.disabled_reason else None
            layers.append(SettingsLayer(path, "project", layer.config, path, ignored=ignored))
        elif name.type == "sessionFlags":
            layers.append(SettingsLayer("-c", "above", layer.config, is_flag=True, separator=" "))
        else:
            rank = "user" if name.type == "user" else "below"
            where = name.file or name.type
            layers.append(SettingsLayer(where, "above" if name.managed else rank, layer.config, name.file))
    return layers


def _explain(
    command: CodexCommand, layers: list[SettingsLayer], listing: Listing, rows: Sequence[CodexModel]
) -> Explanation:
    flags = [Source("flag", "-m", value) for value in command.line.values("--model")[-1:]]
    reviewing = sources_in(layers, "review_model") if "review" in command.line.subcommands else []
    fallback = Source.default("Codex's own default", listing.own_default or "")
    result = Explanation(Resolution.first_active([*reviewing, *flags, *sources_in(layers, MODEL)], fallback))
    model = listing.find(str(result.model.sent))
    if not model:
        return Explanation.nothing_sent(f"{result.model.source} names no model, so Codex starts no chat")
    unset = Source.default("the model's own default", model.own_level)
    result.effort = Resolution.first_active(sources_in(layers, EFFORT), unset)
    if result.effort.source is unset:
        result.effort.sent = model.own_level
    result.problems = _ineffective_settings(layers, result, model, listing)
    if reviewing:
        if result.effort.sent not in model.levels:
            result.effort.change_to(model.own_level, "a review replaces a level that its model lacks")
            result.doubts.append("Which level a review takes instead was measured on one model only")
        elif not sources_in(layers, EFFORT):
            result.doubts.append("A review may take the chat model's default level")
    apply_rewrites(result.effort, model)
    explain_fast(result, layers, base_row(model.id, rows), command.interactive)
    result.named_files = [command.profile.where] if command.profile else []
    if command.interactive:
        plan_default = Source.default("Codex's own default", PLAN_MODE_LEVEL)
        planning = Resolution.first_active(sources_in(layers, "plan_mode_reasoning_effort"), plan_default)
        if planning.source and model.levels:
            result.notes.append(f"Plan mode sends {planning.sent}, from {planning.source.where}")
        if command.has_new_thread_policy and (flags or len(result.model.active_sources) > 2):
            result.doubts.append("How [models.new_thread] ranks beside flags and projects has not been measured")
    return result


def _ineffective_settings(
    layers: Sequence[SettingsLayer], result: Explanation, model: Model, listing: Listing
) -> list[str]:
    """Reports the settings that silently do nothing, or the wrong thing."""
    problems: list[str] = []
    level, source = str(result.effort.sent), result.effort.source
    if result.effort.sent and level not in (*LEVELS, "none", "persistent"):
        meant = get_close_matches(level.lower(), LEVELS, 1, 0.5) or model.levels or LEVELS
        problems.append(f"{source} is not a level, and is sent as it is. Use {', '.join(meant)}")
    elif model.levels and level in LEVELS and level not in model.levels:
        problems.append(f"{source} is sent, but {model.name} lists only {', '.join(model.levels)}. Use one of those")
    if not model.listed and not model.levels:
        lower_case = (other.id for other in listing.models if other.listed and other.id == model.id.lower())
        if meant := correct_typo(model.id, [listing]) or next(lower_case, None):
            problems.append(f"{result.model.source} looks like a typo, and is sent as it is. Use {meant}")
    for layer in layers:
        if layer.ignored and (layer.sources_for(MODEL) or layer.sources_for(EFFORT)):
            problems.append(f"{layer.where} is ignored until Codex trusts the folder. Start `codex` here and say yes")
        problems += [
            f"{lookalike} is not a key that Codex reads. Rename it to {EFFORT}"
            for key in EFFORT_LOOKALIKES
            for lookalike in layer.sources_for(key)
        ]
        for name in _tables(layer.settings.get("profiles")):
            fix = f"Move its keys to {files.home_folder() / f'{name}.config.toml'}"
            problems.append(f"{layer.where}: [profiles.{name}] is an old-style profile, which does nothing. {fix}")
        problems += [
            f"{layer.where}: {key} stands below [{header}], where it does nothing. Move it above the first table"
            for header, table in _nested_tables(layer.settings)
            for key in (MODEL, EFFORT)
            if isinstance(table.get(key), str)
        ]
    return problems


def _tables(value: object) -> dict[str, dict[str, Any]]:
    return {name: inner for name, inner in value.items() if isinstance(inner, dict)} if isinstance(value, dict) else {}


def _nested_tables(config: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """Returns the tables of the first two levels, except profiles, where these keys belong."""
    outer = {name: table for name, table in _tables(config).items() if name != "profiles"}
    inner = [
        (f"{name}.{sub if sub.isidentifier() else json.dumps(sub)}", table)
        for name in outer
        for sub, table in _tables(outer[name]).items()
    ]
    return [*outer.items(), *inner]
