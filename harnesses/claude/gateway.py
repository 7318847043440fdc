"""The settings that point one Claude Code process at a gateway, with that gateway's key and no other."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...catalog.errors import TwodialsError, UsageError
from ...catalog.gateways import MAX_WINDOW, Gateway
from ...catalog.models import Model
from ..arguments import options_in
from ..gateways.key import NO_KEY
from . import files

_CREDENTIAL_VARIABLES = (
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
    *("CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY", "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE"),
    *("CLAUDE_CODE_EXTRA_METADATA", "CLAUDE_CODE_CONTAINER_ID", "CLAUDE_CODE_REMOTE_SESSION_ID"),
)
_ENDPOINT_VARIABLES = (
    "ANTHROPIC_UNIX_SOCKET",
    *(f"CLAUDE_CODE_USE_{provider}" for provider in ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS")),
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD",
)
_BLANKED = (*_CREDENTIAL_VARIABLES, *_ENDPOINT_VARIABLES)
DIRECT = dict.fromkeys(_BLANKED, "") | {"CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP": "1"}

# A host application (Claude Desktop, a cloud runner) exports these, and its terminals inherit them. With some of them
# Claude Code ignores the apiKeyHelper or the base URL in --settings. Releases add more, so whole prefixes are matched.
_HOST_VARIABLES = re.compile(
    r"CLAUDE_CODE_(ENTRYPOINT|REMOTE(_\w+)?|HOST_\w+|SDK_HAS_\w+|PROVIDER_\w+|USE_GATEWAY\w*|\w+_FILE_DESCRIPTOR)"
)
# Managed settings that add a credential or require a login. A policy helper can output such settings at any time.
_CREDENTIAL_POLICY_KEYS = (
    *("apiKeyHelper", "inferenceIdpOidc", "policyHelper", "policyHelpers", "allowedProviders"),
    *("forceLoginMethod", "forceLoginOrgUUID", "forceLoginGatewayUrl"),
)
# Each copies the conversation to a server, or runs it in a process that has another environment.
_OTHER_ENDPOINT_OPTIONS = (
    *("--cloud", "--remote", "--environment", "--teleport", "--remote-control", "--rc", "--sdk-url"),
    *("--desktop", "--background", "--bg", "--managed-settings"),
)

LEAST_WINDOW = 32_000  # its prompt takes 12,000 tokens or more, and must stay below the point of compaction
_COMPACTION_MARGIN = 13_000  # it compacts this far below the window, less the room for a reply
_MOST_REPLY_ROOM = 20_000
_SMALL_WINDOW = 128_000  # below it, that much room would leave too little for the chat
_WINDOW = "CLAUDE_CODE_MAX_CONTEXT_TOKENS"  # for an id that Claude Code does not know
_COMPACT_WINDOW = "CLAUDE_CODE_AUTO_COMPACT_WINDOW"  # lowers the window of one that it knows, to 100,000 at the least
_HARD_LIMIT = "CLAUDE_CODE_BLOCKING_LIMIT_OVERRIDE"  # below that, only this makes it compact
_HARD_MARGIN = 3_000  # the one that it keeps by itself
_REPLY_LIMIT = "CLAUDE_CODE_MAX_OUTPUT_TOKENS"
_EXTRA_BODY = "CLAUDE_CODE_EXTRA_BODY"
WIDEST_WINDOW = {_WINDOW: str(MAX_WINDOW), _COMPACT_WINDOW: ""}  # for asking how much it can use of each id
_ONE_MODEL = {
    "CLAUDE_CODE_SUBAGENT_MODEL_FORCE": "1",
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
    "CLAUDE_CODE_DISABLE_ADVISOR_TOOL": "1",
}


def configured_variables(folder: Path | None = None) -> dict[str, str]:
    """Returns the `env` blocks of the user's settings and, with a folder, of every other file that applies there."""
    paths = [*files.managed_files(), *files.folder_files(folder)] if folder else []
    blocks = [files.read_settings(path).get("env") for path in reversed([*paths, files.user_file()])]
    if folder:
        blocks.insert(0, files.read_state().env)
    return {name: str(value) for block in blocks if isinstance(block, dict) for name, value in block.items()}


def _reply_limit(window: int) -> int | None:
    return window // 8 if window < _SMALL_WINDOW else None


def window_in_use(served: int, widest: int | None) -> tuple[int, int]:
    window = min(served, widest or served)
    return window, max(window - (_reply_limit(served) or _MOST_REPLY_ROOM) - _COMPACTION_MARGIN, 0)


def _window_variables(window: int | None, own: Mapping[str, str]) -> dict[str, str]:
    """Names every variable for every model, since one that is left out keeps its value over a switch."""
    reply = window and _reply_limit(window)
    hard_limit = window and reply and window - reply - _HARD_MARGIN
    values = {_WINDOW: window, _COMPACT_WINDOW: window, _REPLY_LIMIT: reply, _HARD_LIMIT: hard_limit}
    variables = {name: str(value or own.get(name, "")) for name, value in values.items()}
    for name in (_COMPACT_WINDOW, _REPLY_LIMIT):  # the user's own limit holds if it is lower
        if own.get(name, "").isdecimal() and 0 < int(own[name]) < (values[name] or 0):
            variables[name] = own[name]
    return variables


def _model_variables(model_id: str) -> dict[str, str]:
    """Points background work and subagents at this model, since the gateway may lack their usual ones."""
    names = [f"ANTHROPIC_DEFAULT_{family.upper()}_MODEL" for family in files.FAMILIES]
    names += ["ANTHROPIC_SMALL_FAST_MODEL", "CLAUDE_CODE_SUBAGENT_MODEL"]
    # A skill or a hook can name any model by its full id. Only this has the last word on every request.
    # It replaces the user's value, which was written for another endpoint and may hold a credential.
    body = {_EXTRA_BODY: json.dumps({"model": model_id})}
    return dict.fromkeys(names, model_id) | _ONE_MODEL | body


def settings_for(gateway: Gateway, model: Model) -> dict[str, Any]:
    """Returns the value for --settings, which beats every `env` block but a managed one. It never holds the key."""
    check_policy(files.read_settings(path) for path in files.managed_files())
    # The helper's key is sent twice. A redirect drops Authorization but keeps x-api-key, so that one is overwritten.
    address = {"ANTHROPIC_BASE_URL": gateway.root, "ANTHROPIC_CUSTOM_HEADERS": "x-api-key: "}
    key = f"${{{gateway.key_env}:-{NO_KEY}}}" if gateway.key_env else NO_KEY
    own = {**os.environ, **configured_variables()}
    host_variables = {name: "" for name in sorted(own) if _HOST_VARIABLES.fullmatch(name)}
    env = DIRECT | host_variables | address | _model_variables(model.id) | _window_variables(model.context, own)
    return {
        "apiKeyHelper": f'printf %s "{key}"',
        "customHeadersHelper": "",
        "disableRemoteControl": True,
        "env": env,
        "fallbackModel": [],
        "hooks": _build_shell_hooks(gateway),
    }


def _build_shell_hooks(gateway: Gateway) -> dict[str, Any]:
    """Returns hooks that remove `gateway`'s key and URL from the environment of the model's shell commands.

    The output of `env` goes to the model and into the session log. A nested `claude` or an Anthropic SDK would inherit
    the URL without --settings, and so send the user's own credentials to the gateway.
    """
    names = ["ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS", *_model_variables("")]
    if gateway.key_env:
        names.append(gateway.key_env)
    hook = {"type": "command", "command": f'echo "unset {" ".join(names)}" >> "$CLAUDE_ENV_FILE"'}
    return {"SessionStart": [{"hooks": [hook]}]}


def refuse_other_models(args: Sequence[str]) -> None:
    """Raises UsageError if `args` would send a request to another model, on the gateway or on another endpoint."""
    for option in ("--fallback-model", "--advisor"):
        if options_in(args, option):
            raise UsageError(f"{option} cannot be passed to a gateway, which is asked for no model but the chat's")
    for option in _OTHER_ENDPOINT_OPTIONS:
        if options_in(args, option):
            raise UsageError(f"{option} cannot be passed to a gateway: the conversation could go to another endpoint")


def _find_policy_conflicts(policy: Mapping[str, Any]) -> list[str]:
    """Returns the names of the settings and variables in `policy` that override those of `settings_for`."""
    names = [key for key in _CREDENTIAL_POLICY_KEYS if key in policy]
    if policy.get("customHeadersHelper"):
        names.append("customHeadersHelper")
    if isinstance(env := policy.get("env"), dict):
        names += [name for name in (*_BLANKED, _EXTRA_BODY) if env.get(name)]
        names += [name for name in env if _HOST_VARIABLES.fullmatch(name) and env[name] and name not in _BLANKED]
        names += [name for name in ("ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS") if name in env]  # even if empty
    return names


def check_policy(policies: Iterable[Mapping[str, Any]]) -> None:
    for policy in policies:
        if names := _find_policy_conflicts(policy):
            raise TwodialsError(
                f"Claude Code's managed settings set {', '.join(names)}, which twodials cannot override. "
                "A credential could leak, so no gateway starts on Claude Code"
            )
