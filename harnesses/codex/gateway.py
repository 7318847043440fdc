"""The config that points one Codex process at a gateway, with that gateway's key and no other."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...catalog.errors import TwodialsError, UsageError
from ...catalog.gateways import Gateway
from ...catalog.json_text import value_at
from ...catalog.models import Model
from ..arguments import options_in
from ..gateways.key import NO_KEY
from ..system import read_file
from . import files
from .flags import read_arguments

PROVIDER = "twodials-gateway"
_NO_KEY_VARIABLE = "TWODIALS_NO_KEY"
PLACEHOLDER_ENV: dict[str, str | None] = {_NO_KEY_VARIABLE: NO_KEY}

LEAST_WINDOW = 16_000  # its prompt takes 7,000 to 12,000 tokens
UNKNOWN_MODEL_WINDOW = 272_000  # the most that Codex allows an id that is like none of its own
USED_PERCENT, _COMPACTS_AT_PERCENT = 95, 90
_OTHER_MODEL_KEYS = ("review_model", "memories.extract_model", "memories.consolidation_model")
# The agent, or a role's file, can give a subagent any of OpenAI's models, and no setting overrules them.
_NO_SUBAGENTS = dict.fromkeys(("agents.enabled", "features.multi_agent", "features.multi_agent_v2.enabled"), False)
# Codex extracts memories from past conversations through the current provider, whichever provider they ran on.
# The first key keeps other conversations from the gateway, and the second keeps this one from other providers.
_NO_MEMORIES = dict.fromkeys(("features.memories", "memories.generate_memories"), False)
# Voice sends the provider's key to these URLs, and its WebSocket defaults to OpenAI's.
_VOICE_URL_KEYS = ("experimental_realtime_ws_base_url", "experimental_realtime_webrtc_call_base_url")
_METADATA = "responses_api_metadata"  # sent with every request, to any provider
# Each runs the conversation on another provider, or in a server that has another config.
_OTHER_ENDPOINT_OPTIONS = ("--local-provider", "--remote", "--cloud", "--env")
_OTHER_ENDPOINT_SUBCOMMANDS = ("cloud", "queue", "remote-control", "app")


def window_in_use(served: int, widest: int | None, used_percent: int = USED_PERCENT) -> tuple[int, int]:
    window = min(served, widest or UNKNOWN_MODEL_WINDOW)
    return window * used_percent // 100, window * _COMPACTS_AT_PERCENT // 100


def configured_variables() -> dict[str, str]:
    """Returns the variables of the .env file in Codex's own folder."""
    with suppress(TwodialsError):
        text = (read_file(files.home_folder() / ".env") or b"").decode(errors="replace")
        return dict(re.findall(r"""^\s*(?:export\s+)?(\w+)[ \t]*=[ \t]*["']?([^\s"']*)""", text, re.M))
    return {}


def config_for(gateway: Gateway, model: Model) -> dict[str, Any]:
    check_policy(files.read_config(files.SYSTEM_FOLDER / name) for name in ("managed_config.toml", "requirements.toml"))
    provider = {"name": gateway.name, "base_url": gateway.api, "env_key": gateway.key_env or _NO_KEY_VARIABLE}
    config: dict[str, Any] = {"model_provider": PROVIDER, f"model_providers.{PROVIDER}": provider}
    config |= dict.fromkeys(_OTHER_MODEL_KEYS, model.id) | _NO_SUBAGENTS | _NO_MEMORIES
    config |= dict.fromkeys(_VOICE_URL_KEYS, gateway.api)
    # Codex ignores provider tables and metadata in a project's config.
    for path in (files.SYSTEM_FOLDER / "config.toml", files.user_file()):
        layer = files.read_config(path)
        _refuse_provider_table(layer, path)
        if isinstance(metadata := layer.get(_METADATA), dict):  # -c can replace an entry, but cannot remove it
            config[_METADATA] = config.get(_METADATA, {}) | dict.fromkeys(metadata, "")
    config["features.unbounded_connection_retries"] = False  # else it waits for a stopped gateway for ever
    if model.context:
        config["model_context_window"] = model.context
    if gateway.key_env:  # the output of a command such as `env` goes to the model, and into Codex's record
        config[f"shell_environment_policy.set.{gateway.key_env}"] = ""
    return config


def _defines_provider(layer: Mapping[str, Any]) -> bool:
    providers = layer.get("model_providers")
    return isinstance(providers, dict) and PROVIDER in providers


def _refuse_provider_table(layer: Mapping[str, Any], path: Path) -> None:
    """Codex merges tables of the same name, so the headers, query and auth command in `layer` would apply."""
    if _defines_provider(layer):
        raise TwodialsError(
            f"{path} defines model_providers.{PROVIDER}, whose credentials Codex would send to the gateway. "
            "Rename that table"
        )


def _refuse_other_endpoints(args: Sequence[str]) -> None:
    names = [option for option in _OTHER_ENDPOINT_OPTIONS if options_in(args, option)]
    names += [name for name in read_arguments(args).subcommands if name in _OTHER_ENDPOINT_SUBCOMMANDS]
    if names:
        raise UsageError(f"{names[0]} cannot be passed to a gateway: the conversation could go to another endpoint")


def _check_profile(name: str) -> None:
    path = files.home_folder() / f"{name}.config.toml"
    layer = files.read_config(path)
    _refuse_provider_table(layer, path)
    if layer.get(_METADATA):
        raise TwodialsError(f"{path} sets {_METADATA}, which Codex would send to the gateway. Use another profile")


def refuse_other_models(args: Sequence[str]) -> None:
    """Raises an error if `args` would undo `config_for`, by naming another model, endpoint or provider table.

    An option that sets one of its keys, or the table that holds the key, is refused because the later option wins.
    """
    _refuse_other_endpoints(args)
    for profile_name in options_in(args, "-p", "--profile"):
        _check_profile(profile_name)
    if options_in(args, "--subagents"):
        raise UsageError("--subagents cannot be passed to a gateway, which is asked for no model but the chat's")
    named = [assignment.partition("=")[0].strip() for assignment in options_in(args, "-c", "--config")]
    for key in (*named, *(f"features.{feature}" for feature in options_in(args, "--enable"))):
        if any(f"{ours}.".startswith(f"{key}.") for ours in (*_OTHER_MODEL_KEYS, *_NO_SUBAGENTS)):
            raise UsageError(f"{key} cannot be set for a gateway, which is asked for no model but the chat's")
        if key in (*_NO_MEMORIES, "features.memory_tool", *_VOICE_URL_KEYS):
            raise UsageError(f"{key} cannot be set for a gateway: a conversation could go to another endpoint")


def check_policy(policies: Iterable[Mapping[str, Any]]) -> None:
    """Raises TwodialsError if a managed config or a set of requirements in `policies` overrides `config_for`."""
    for policy in policies:
        names = [key for key in ("model_provider", _METADATA, *_VOICE_URL_KEYS) if key in policy]
        names += [key for key in _NO_MEMORIES if value_at(policy, tuple(key.split("."))) is True]
        if _defines_provider(policy):
            names.append(f"model_providers.{PROVIDER}")
        if isinstance(allowed := policy.get("allowed_model_providers"), list) and PROVIDER not in allowed:
            names.append("allowed_model_providers")
        if names:
            raise TwodialsError(
                f"Codex's managed config sets {', '.join(names)}, which twodials cannot override, "
                "so no gateway starts on Codex"
            )
