"""Settings that change a request after Claude Code has reported what it will send."""

import os
from contextlib import suppress

from ...catalog.json_text import parse_object, value_at
from ...catalog.names import LONG_CONTEXT, bare_id, split_long_context
from .layers import claude_version
from .settings_reply import SettingsReply

EXTRA_BODY = "CLAUDE_CODE_EXTRA_BODY"
# The only one of twelve measured models that stops at high with thinking off. Claude Code reports no sign of it,
# so the tests try the newest model of each family.
_NEEDS_THINKING_ABOVE_HIGH = "claude-opus-5"
_FIRST_WITH_NO_DATE = (4, 6)


def variable(settings: SettingsReply, name: str) -> str:
    """Returns a variable as Claude Code sees it: a settings file's `env` block beats the shell."""
    value = value_at(settings.effective, ("env", name))
    return os.environ.get(name, "") if value is None else str(value)


def _extra_body_value(settings: SettingsReply, *key: str) -> str | None:
    with suppress(ValueError):
        value = value_at(parse_object(variable(settings, EXTRA_BODY)), key)
        return value if isinstance(value, str) else None
    return None


def overridden_id(settings: SettingsReply, model_id: str) -> str:
    """Applies modelOverrides, which Claude Code reports only for an alias."""
    base_id, long = split_long_context(model_id)
    override = value_at(settings.effective, ("modelOverrides", base_id.lower()))
    if not (override and isinstance(override, str) and _is_full_id(base_id.lower())):
        return model_id
    return override + (LONG_CONTEXT if long else "")


def _is_full_id(model_id: str) -> bool:
    """Only the full id works as a key, and before Claude 4.6 that ends in a date."""
    version = claude_version(model_id)
    return bool(version) and (model_id != bare_id(model_id)) == (version < _FIRST_WITH_NO_DATE)


def model_on_wire(settings: SettingsReply, model_id: str) -> str:
    return _extra_body_value(settings, "model") or model_id


def id_on_wire(settings: SettingsReply, model_id: str, ignores_override: bool) -> str:
    """Applies every setting that rewrites an id."""
    return model_on_wire(settings, model_id if ignores_override else overridden_id(settings, model_id))


def level_on_wire(settings: SettingsReply, model_id: str, level: str | None) -> tuple[str | None, str]:
    """Returns the level that is really sent, and the reason if it differs from `level`."""
    if forced := _extra_body_value(settings, "output_config", "effort"):
        return forced, f"{EXTRA_BODY} rewrites the request"
    budget = variable(settings, "MAX_THINKING_TOKENS")
    thinking_off = budget == "0" if budget else settings.effective.get("alwaysThinkingEnabled") is False
    if thinking_off and level in ("xhigh", "max") and bare_id(model_id) == _NEEDS_THINKING_ABOVE_HIGH:
        return "high", "thinking is off, and this model then stops at high"
    return level, ""
