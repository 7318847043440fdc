"""Claude Code settings that silently do nothing, each with its fix."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...catalog.errors import TwodialsError
from ...catalog.explanation import Explanation, Ignored
from ...catalog.names import ALIAS_NAMES, bare_id
from ...catalog.text import one_line
from ..system import read_file
from . import files
from .defaults import WAYS_TO_MAX
from .layers import ClaudeLayer

if TYPE_CHECKING:
    from .settings_reply import SettingsError


def unreadable(layers: Sequence[ClaudeLayer]) -> list[tuple[ClaudeLayer, str]]:
    found: list[tuple[ClaudeLayer, str]] = []
    for layer in layers:
        try:
            if layer.path and not layer.settings:
                files.parse_settings(read_file(layer.path) or b"")
        except (ValueError, TwodialsError) as error:
            effect = "keeps Claude Code from starting" if layer.source == "policySettings" else "is ignored whole"
            problem = f"{layer.where} {effect}: {error}. It must be JSON, with no comment or trailing comma"
            found.append((layer, problem))
    return found


def add_bad_values(
    result: Explanation, errors: Sequence[SettingsError], layers: Sequence[ClaudeLayer], loaded: Sequence[ClaudeLayer]
) -> None:
    rejected = {layer.where for layer in layers if layer.settings} - {layer.where for layer in loaded}
    for error in errors:
        if error.path:  # the others are syntax errors, which `unreadable` reports with their line numbers
            effect = "is ignored whole, because of" if error.file in rejected else "has a value that is ignored,"
            why = one_line(error.message, 200)
            result.problems.append(f"{error.file} {effect} {error.path}: {why}. Fix or remove that key")
            if error.file in rejected:
                result.ignored_files[error.file] = result.problems[-1]


def ignored_values(explanation: Explanation, model_id: str) -> list[str]:
    problems = []
    for source in explanation.effort.overridden:
        if source.ignored is Ignored.BY_THIS_MODEL:
            fix = f"`twodials defaults set claude --effort {source.value}` saves it for {model_id}"
        elif source.ignored in (Ignored.NOT_FOR_A_FILE, Ignored.NOT_A_LEVEL):
            fix = WAYS_TO_MAX if source.value == "max" else "Use low, medium, high or xhigh"
        else:
            continue
        problems.append(f"{source}. {fix}")
    chosen = explanation.model.source
    if chosen and explanation.model.sent == "default":
        problems.append(f"{chosen} is sent as if it were an id. Remove it to get the default")
    return problems


def outdated_levels(layers: Sequence[ClaudeLayer], model_id: str, chosen: str) -> list[str]:
    """Reports levels that were saved for the model that an alias meant before an upgrade."""
    current = bare_id(model_id)
    family = current.rstrip("0123456789-")
    if chosen not in ALIAS_NAMES or any(layer.keys_for(model_id, [chosen]) for layer in layers):
        return []
    return [
        f"{source} no longer applies: {chosen} now means {current}. "
        f"`twodials defaults set claude --effort {source.value}` saves it for that model"
        for layer in layers
        if isinstance(saved := layer.settings.get("modelSettings"), dict)
        for key in saved
        if bare_id(key).rstrip("0123456789-") == family
        for source in layer.sources_for("modelSettings", key, "effortLevel")
    ]
