"""Finds the variables, keys and scripts that could move one of Codex's dials in a way that we do not model."""

import os
from collections.abc import Sequence

from ...catalog.explanation import SettingsLayer, sounds_like_a_dial, unknown_setting
from ..system import wrapper_of
from .files import EFFORT, MODEL, TIER
from .flags import moving_arguments

EFFORT_LOOKALIKES = ("reasoning_effort", "effort", "model_effort", "reasoningEffort", "effortLevel")
_MODELLED_KEYS = {MODEL, EFFORT, TIER, "review_model", "plan_mode_reasoning_effort", "model_catalog_json"}
# Their names sound like a dial, but they move none.
_HARMLESS_KEYS = {
    *("model_provider", "model_providers", "model_context_window", "model_auto_compact_token_limit"),
    *("model_reasoning_summary", "model_verbosity", "model_instructions_file", "model_max_output_tokens"),
    *("hide_agent_reasoning", "show_raw_agent_reasoning", *EFFORT_LOOKALIKES),
}
_KNOWN_INNER_KEYS = {
    "features": {"fast_mode", "reasoning_effort_override", "remote_models", "concurrent_reasoning_summaries"},
    "notice": {"model_migrations", "hide_rate_limit_model_nudge"},
    "agents": {"default_subagent_model", "default_subagent_reasoning_effort"},
}
_IGNORED_VARIABLES = ("CODEX_MODEL", "CODEX_REASONING_EFFORT")  # often tried, and never read


def _is_dial_variable(name: str) -> bool:
    return name.startswith("CODEX_") and sounds_like_a_dial(name) and name not in _IGNORED_VARIABLES


def unmodelled_doubts(layers: Sequence[SettingsLayer], warnings: Sequence[str]) -> list[str]:
    """`warnings` are Codex's own, which name the keys that it ignores."""
    places = [f"the variable {name}" for name, value in os.environ.items() if value and _is_dial_variable(name)]
    for layer in layers:
        keys: list[tuple[str, ...]] = [(key,) for key in layer.settings.keys() - _MODELLED_KEYS - _HARMLESS_KEYS]
        for name, known in _KNOWN_INNER_KEYS.items():
            if isinstance(table := layer.settings.get(name), dict):
                keys += [(name, key) for key in table.keys() - known if not isinstance(table[key], dict)]
        places += [
            source.where
            for key in sorted(keys)
            if sounds_like_a_dial(key[-1]) and not any(f"`{'.'.join(key)}` is ignored" in text for text in warnings)
            for source in layer.sources_for(*key)
            if not source.ignored
        ]
    wrapper = wrapper_of("codex")
    return [*map(unknown_setting, places), *(wrapper.doubts(_unseen_arguments, _is_dial_variable) if wrapper else ())]


def _unseen_arguments(args: Sequence[str]) -> list[str]:
    """The app-server reports a wrapper's -c among its layers, but none of the other arguments."""
    return [name for name in moving_arguments(args) if name not in ("--config", "--enable", "--disable")]
