"""What `codex resume` and `codex exec resume` take from the conversation's own record."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...catalog.explanation import SettingsLayer, sources_in
from ...catalog.models import Listing
from ..arguments import CommandLine
from ..releases import release_of
from .conversations import summarize
from .files import EFFORT, MODEL, TIER
from .flags import is_interactive
from .record import CodexRecord
from .record_files import all_records

_MAX_RECORDS = 200  # that are searched for the last one of this folder
# `exec resume` takes the config's model and effort up to the first release, and the conversation's from the second.
_LAST_RELEASE_USING_CONFIG = (0, 173, 0)
_FIRST_RELEASE_USING_CONVERSATION = (0, 182, 0)
_OVERRIDING_KEYS = (MODEL, EFFORT, "model_provider")  # any one, in -c or a profile, discards both recorded values


def _opens_conversation(line: CommandLine) -> bool:
    return bool({"resume", "fork"} & set(line.subcommands))


def find_resumed_id(line: CommandLine, directory: Path) -> str:
    if not _opens_conversation(line):
        return ""
    if line.has("--last"):
        return _latest(line, directory)
    return next(iter(line.words), "")


def resumed_layer(
    line: CommandLine, folder: Path, layers: Sequence[SettingsLayer], profile: SettingsLayer | None, version: str
) -> tuple[SettingsLayer | None, list[str]]:
    """Returns what the conversation sets above all of `layers`, and any doubts."""
    if not _opens_conversation(line):
        return None, []
    flagged = {key for key in (MODEL, EFFORT, TIER) for source in sources_in(layers, key) if source.kind == "flag"}
    if line.has("--model"):
        flagged.add(MODEL)
    if is_interactive(line) and len(flagged) == 3:
        return None, []
    resume_id = find_resumed_id(line, folder)
    if "fork" in line.subcommands or not (kept := _last_settings(resume_id)):
        return None, ["twodials cannot tell what the conversation that is opened keeps of its model, effort and tier"]
    where = f"the conversation {resume_id}"
    if not is_interactive(line):
        overrides = [layer for layer in layers if layer.is_flag or layer is profile]
        is_overridden = line.has("--model") or any(sources_in(overrides, key) for key in _OVERRIDING_KEYS)
        settings, doubts = _select_exec_settings(kept, layers, is_overridden, version)
        return SettingsLayer(where, "above", settings), doubts
    doubts = []
    if flagged & {MODEL, EFFORT} or line.has("--profile"):
        kept = {TIER: kept.get(TIER)}
        if not {MODEL, EFFORT} <= flagged:
            doubts.append("Beside these arguments, the conversation may or may not keep its own model and effort")
    elif not kept.get(EFFORT) and sources_in(layers, EFFORT):
        doubts.append("The conversation has no effort of its own, and may or may not take the config's")
    if TIER in flagged:
        kept.pop(TIER, None)
    elif kept.get(TIER) or sources_in(layers, TIER):
        doubts.append("Codex's own interface may take the tier from the conversation or from the config")
    return SettingsLayer(where, "above", kept), doubts


def _select_exec_settings(
    recorded: dict[str, Any], layers: Sequence[SettingsLayer], is_overridden: bool, version: str
) -> tuple[dict[str, Any], list[str]]:
    """Return the `recorded` settings that `exec resume` restores in Codex `version`, and any uncertainties."""
    settings = {TIER: recorded.get(TIER) or "default"}  # restored even against -c
    release = release_of(version)
    if is_overridden or () < release <= _LAST_RELEASE_USING_CONFIG:
        return settings, []
    uncertainties: list[str] = []
    if release < _FIRST_RELEASE_USING_CONVERSATION:
        uncertainties.append(f"Codex {version} may take the model and effort from the conversation or from the config")
    managed_layers = [layer for layer in layers if layer.rank == "above"]
    if any(sources_in(managed_layers, key) for key in _OVERRIDING_KEYS):
        uncertainties.append("Whether the managed config overrides a resumed conversation has not been measured")
    return recorded | settings, uncertainties


def fill_default_effort(resumed: SettingsLayer, listing: Listing) -> list[str]:
    """Set the effort of `resumed` to its model's default if it has none: `exec resume` then ignores the config's.

    Return any uncertainties.
    """
    model = listing.find(resumed.settings.get(MODEL))
    if not model or resumed.settings.get(EFFORT):
        return []
    if not model.own_level:
        return [f"The conversation has no effort of its own, and Codex reports no default level for {model.id}"]
    resumed.settings[EFFORT] = model.own_level
    return []


def _latest(line: CommandLine, folder: Path) -> str:
    """Returns the last chat of the folder. Codex's own interface passes over those of `exec`, unless told not to."""
    with_exec = not is_interactive(line) or line.has("--include-non-interactive")
    summaries = (
        summarize(Path(file.path), None if line.has("--all") else folder) for file in all_records()[:_MAX_RECORDS]
    )
    return next((summary.id for summary in summaries if summary and (with_exec or summary.interactive)), "")


def _last_settings(resume_id: str) -> dict[str, Any]:
    (record := CodexRecord(resume_id)).read()
    settings = record.settings
    return (
        {MODEL: settings.model, EFFORT: settings.reasoning_effort, TIER: settings.service_tier}
        if settings.model
        else {}
    )
