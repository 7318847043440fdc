"""Finds the variables, keys and scripts that could move one of Claude Code's dials in a way that we do not model."""

import re
from collections.abc import Sequence
from pathlib import Path

from ...catalog.explanation import SettingsLayer, sounds_like_a_dial, unknown_setting
from ..system import wrapper_of
from .flags import moving_arguments
from .layers import Variables, read_layers

# These are what a probe gets of a project's settings, so none may name a command or an address.
MODELLED_KEYS = {
    *("model", "effortLevel", "maxEffortLevel", "modelSettings", "modelOverrides", "fallbackModel", "ultracode"),
    *("availableModels", "enforceAvailableModels", "deniedModels", "alwaysThinkingEnabled"),
    *("fastMode", "fastModePerSessionOptIn"),
}
MODELLED_VARIABLES = re.compile(
    r"ANTHROPIC_(DEFAULT_((OPUS|SONNET|HAIKU|FABLE)_)?|SMALL_FAST_|CUSTOM_)?MODEL"
    r"(_OPTION|_NAME|_DESCRIPTION|_SUPPORTED_CAPABILITIES)*"
    r"|CLAUDE_CODE_(EFFORT_LEVEL|SUBAGENT_(MODEL|MODEL_FORCE|EFFORT)|USE_(BEDROCK|VERTEX|FOUNDRY)|EXTRA_BODY"
    r"|MAX_CONTEXT_TOKENS|AUTO_COMPACT_WINDOW"
    r"|DISABLE_(LEGACY_MODEL_REMAP|1M_CONTEXT|THINKING|FAST_MODE))|MAX_THINKING_TOKENS"
)
# Their names sound like a dial, but they are about the display or about other requests than the chat's.
_HARMLESS_KEYS = {"showThinkingSummaries", "advisorModel", "teammateDefaultModel"}
_HARMLESS_VARIABLES = re.compile(
    r"CLAUDE_EFFORT|ANTHROPIC_SMALL_FAST_MODEL_AWS_REGION|CLAUDE_CODE_(SCROLL_SPEED|DISABLE_ADAPTIVE_THINKING"
    r"|(AUTO_MODE|BG_CLASSIFIER|WEB_SEARCH)_MODEL|THINKING_DISPLAY_UPDATES|ENABLE_GATEWAY_MODEL_DISCOVERY"
    r"|NO_MODEL_FALLBACK)"
)
# These do not sound like a dial, but bring in another provider or other settings.
_INDIRECT_KEYS = {"policyHelper"}
_INDIRECT_VARIABLES = re.compile(
    r"CLAUDE_CODE_(USE_(MANTLE|GATEWAY|ANTHROPIC_\w+|COWORK_PLUGINS)|PROVIDER_\w+|\w*SETTINGS_PATH|PLAN_MODE_REQUIRED"
    r"|PLUGIN_(DIRS|SEED_DIR|CACHE_DIR)|DISABLE_EXPLORE_\w+)"
)
_PER_MODEL_KEYS = ("effortLevel", "maxEffortLevel")


def is_dial_variable(name: str) -> bool:
    if MODELLED_VARIABLES.fullmatch(name) or _INDIRECT_VARIABLES.fullmatch(name):
        return True
    is_ours = name.startswith(("ANTHROPIC_", "CLAUDE_"))
    return is_ours and sounds_like_a_dial(name) and not _HARMLESS_VARIABLES.fullmatch(name)


def is_dial_key(key: str) -> bool:
    return key in MODELLED_KEYS or key in _INDIRECT_KEYS or (sounds_like_a_dial(key) and key not in _HARMLESS_KEYS)


def unmodelled_doubts(layers: Sequence[SettingsLayer], variables: Variables) -> list[str]:
    names = [name for name in variables.names if is_dial_variable(name) and not MODELLED_VARIABLES.fullmatch(name)]
    sources = [source for name in names if (source := variables.winner(name))]
    for layer in layers:
        keys: list[tuple[str, ...]] = [
            (key,) for key in layer.settings if is_dial_key(key) and key not in MODELLED_KEYS
        ]
        if isinstance(saved := layer.settings.get("modelSettings"), dict):
            inner = [(model, key) for model, table in saved.items() if isinstance(table, dict) for key in table]
            keys += [("modelSettings", *key) for key in inner if key[1] not in _PER_MODEL_KEYS and is_dial_key(key[1])]
        sources += [source for key in keys for source in layer.sources_for(*key)]
    wrapper = wrapper_of("claude")
    from_wrapper = wrapper.doubts(moving_arguments, is_dial_variable) if wrapper else []
    return [*(unknown_setting(source.where) for source in sources), *from_wrapper]


def doubts_in(folder: Path) -> list[str]:
    """Returns the doubts that hold for any start in this folder."""
    layers = read_layers(folder)
    return unmodelled_doubts(layers, Variables(layers))
