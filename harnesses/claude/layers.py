"""Claude Code's settings as layers, highest priority first, and its rules for reading levels from them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from ...catalog.explanation import Ignored, Rank, SettingsLayer, Source, sources_in
from ...catalog.names import ALIAS_NAMES, bare_id, same_model
from ...catalog.text import one_line
from . import files

if TYPE_CHECKING:
    from .settings_reply import SettingsReply

FILE_LEVELS = ("low", "medium", "high", "xhigh")  # a settings file cannot hold max
LEVELS = (*FILE_LEVELS, "max")
_FIRST_TO_IGNORE_USER_LEVEL = (5, 2)


class ClaudeLayer(SettingsLayer, kw_only=True):
    source: str = ""  # Claude Code's name for it

    def keys_for(self, model_id: str, aliases: Sequence[str]) -> list[str]:
        """Returns the keys of modelSettings that apply to a model, ids before aliases."""
        saved = self.settings.get("modelSettings")
        keys = list(saved) if isinstance(saved, dict) else []
        by_id = sorted((key for key in keys if same_model(key, model_id)), key=lambda key: key != bare_id(model_id))
        return by_id + [key for key in keys if bare_id(key) in aliases and key not in by_id]

    def model_sources(self, model_id: str, aliases: Sequence[str], name: str) -> list[Source]:
        """Returns the sources of one per-model setting, such as effortLevel."""
        keys = self.keys_for(model_id, aliases)
        return [source for key in keys for source in self.sources_for("modelSettings", key, name)]

    def effort_sources(self, model_id: str, aliases: Sequence[str]) -> list[Source]:
        """Returns the levels that this layer sets for a model: its own first, then the top-level one."""
        ignored = Ignored.BY_THIS_MODEL if self.source == "userSettings" and ignores_user_level(model_id) else None
        found = self.model_sources(model_id, aliases, "effortLevel") + self.sources_for("effortLevel", ignored=ignored)
        return [item if item.value in FILE_LEVELS else replace(item, ignored=Ignored.NOT_FOR_A_FILE) for item in found]


class Pin(Struct):
    """Dials that something other than the settings fixes: a skill, the main agent or a resumed conversation."""

    model: Source | None = None
    effort: Source | None = None
    doubts: list[str] = []


def _layer(source: str, path: Path, rank: Rank) -> ClaudeLayer:
    return ClaudeLayer(str(path), rank, files.read_settings(path), str(path), source=source)


def managed_layers() -> list[ClaudeLayer]:
    return [_layer("policySettings", path, "above") for path in files.managed_files()]


def read_layers(folder: Path, flag_settings: dict[str, Any] | None = None) -> list[ClaudeLayer]:
    return [
        *managed_layers(),
        ClaudeLayer("--settings", "above", flag_settings or {}, is_flag=True, source="flagSettings"),
        *(
            _layer("localSettings", path, "local")
            if "local" in path.name
            else _layer("projectSettings", path, "project")
            for path in files.folder_files(folder)
        ),
        _layer("userSettings", files.user_file(), "user"),
    ]


def loaded_layers(layers: Sequence[ClaudeLayer], settings: SettingsReply) -> list[ClaudeLayer]:
    """Returns the layers that Claude Code says it has loaded."""
    loaded = {source.source: source.settings for source in settings.sources}
    kept = [layer for layer in layers if layer.source in loaded]
    # Two local files are one source to Claude Code, which still loads when only one of them is invalid.
    if sum(1 for layer in layers if layer.source == "localSettings" and layer.settings) > 1:
        faulty = {error.file for error in settings.errors}
        kept = [layer for layer in kept if layer.source != "localSettings" or layer.path not in faulty]
    if "policySettings" in loaded and not any(layer.settings for layer in layers if layer.source == "policySettings"):
        kept.insert(
            0, ClaudeLayer("your organisation's policy", "above", loaded["policySettings"], source="policySettings")
        )
    return kept


def has_saved_level(layers: Sequence[ClaudeLayer], model_id: str, alias: str) -> bool:
    """Returns whether a settings file gives the model a level that Claude Code uses."""
    return any(not source.ignored for layer in layers for source in layer.effort_sources(model_id, [alias]))


class Variables:
    """The environment as Claude Code sees it. A file's `env` block beats the shell, and ranks as a variable."""

    def __init__(self, layers: Sequence[ClaudeLayer]) -> None:
        path = str(files.state_file())
        state = ClaudeLayer(path, "user", {"env": files.read_state().env}, path)
        self.layers, self._with_env = layers, [*layers, state]

    def sources(self, name: str, rank: Rank = "above") -> list[Source]:
        found = sources_in(self._with_env, "env", name)
        if name in os.environ:
            found.append(Source("variable", f"the variable {name}", one_line(os.environ[name], 300), key=name))
        first = [replace(source, rank=rank, ignored=None if source.value else Ignored.EMPTY) for source in found[:1]]
        return first + [replace(source, rank=rank, ignored=Ignored.OVERRIDDEN) for source in found[1:]]

    @property
    def names(self) -> list[str]:
        blocks = [block for layer in self._with_env if isinstance(block := layer.settings.get("env"), dict)]
        return sorted({*os.environ, *(name for block in blocks for name in block)})

    def winner(self, name: str) -> Source | None:
        return next((source for source in self.sources(name) if not source.ignored), None)

    def is_on(self, name: str) -> Source | None:
        winner = self.winner(name)
        return winner if winner and winner.value.lower() in ("1", "true", "yes", "on") else None


def skill_alias_doubt(model: Source, layers: Sequence[ClaudeLayer]) -> str | None:
    """Under an allowlist a chat's alias moves to an allowed version, but a skill's is refused, and unreported."""
    alias = bare_id(model.value)
    lists = [allowed for layer in layers if isinstance(allowed := layer.settings.get("availableModels"), list)]
    of_its_family = {str(name).lower() for allowed in lists for name in allowed if alias in str(name).lower()}
    # A version that is listed narrows the alias, even if that is listed too.
    if alias in ALIAS_NAMES and ((lists and of_its_family != {alias}) or sources_in(layers, "deniedModels")):
        return f"If the newest {alias} is not allowed here, {model} is ignored"
    return None


def ignores_user_level(model_id: str) -> bool:
    """Returns whether the model ignores the top-level effortLevel of the user's file, as Claude 5.2 and later do."""
    return claude_version(model_id) >= _FIRST_TO_IGNORE_USER_LEVEL


def claude_version(model_id: str) -> tuple[int, ...]:
    """Returns (4, 6) for claude-opus-4-6, and nothing for another maker's model."""
    maker, *words = bare_id(model_id).split("-")
    return tuple(int(word) for word in words if word.isdecimal()) if maker == "claude" else ()


def level_named(text: str) -> str | None:
    """Parses a level as Claude Code does for the flag, the variables and a subagent's file."""
    level = {"med": "medium"}.get(text.strip().lower(), text.strip().lower())
    return level if level in LEVELS else None


def variable_level(source: Source) -> Source:
    """Reads the effort variable, where `auto`, `unset` and a number all mean that no effort is sent."""
    if source.ignored or source.value.lower() in ("auto", "unset") or source.value.isdecimal():
        return source
    return as_level_source(source, level_named(source.value))


def as_level_source(source: Source, level: str | None) -> Source:
    """Returns the source with the level that Claude Code reads from it, or marked as ignored if it reads none."""
    return replace(source, value=level) if level else replace(source, ignored=Ignored.NOT_A_LEVEL)


def clamped(level: str | None, allowed: Sequence[str]) -> str | None:
    """Returns the highest allowed level at or below this one. Claude Code always goes down, unlike our snapping."""
    if level not in LEVELS:
        return None
    return next((lower for lower in reversed(LEVELS[: LEVELS.index(level) + 1]) if lower in allowed), None)
