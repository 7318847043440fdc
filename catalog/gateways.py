"""A gateway as the user defines it. It supplies the models, and a harness runs the chat."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from .errors import UsageError
from .levels import LEVELS, Level, known_levels, parse_effort
from .models import Price

SENDABLE_LEVELS = LEVELS[:-1]  # no harness sends Ultra as it is
MAX_WINDOW = 100_000_000


class GatewayModel(Struct, frozen=True, omit_defaults=True):
    id: str
    levels: tuple[str, ...] = ()
    levels_are_users: bool = False  # the user set them in Settings, so a new listing does not replace them
    default_level: str | None = None
    context: int | None = None
    price: Price | None = None
    context_is_users: bool = False

    def updated_by(self, listed: GatewayModel) -> GatewayModel:
        levels = self.levels if self.levels_are_users else listed.levels
        context = self.context if self.context_is_users else listed.context
        return replace(self, levels=levels, default_level=listed.default_level, context=context, price=listed.price)

    def with_users_levels(self, levels: tuple[str, ...] | None) -> GatewayModel:
        """Sets the levels. None leaves them to the gateway's listing again."""
        return replace(self, levels=levels or (), levels_are_users=levels is not None)

    def with_users_context(self, tokens: int | None) -> GatewayModel:
        """Sets the window. None leaves it to the gateway's listing again."""
        return replace(self, context=tokens, context_is_users=tokens is not None)


def find_listed[Listed](model_id: str, listed: Mapping[str, Listed]) -> Listed | None:
    """Finds a model in a gateway's reply. Ollama lists `tiny` as `tiny:latest`, and accepts both."""
    return listed.get(model_id) or listed.get(f"{model_id}:latest")


class Gateway(Struct, frozen=True):
    name: str
    url: str
    runs_on: str  # the name of a harness
    key_env: str | None = None
    stored_models: list[Any] = []  # read only when they are needed, since there can be thousands

    @property
    def root(self) -> str:
        """The URL without /v1."""
        return self.url.rstrip("/").removesuffix("/v1")

    @property
    def api(self) -> str:
        """The versioned base URL, to which /models is appended."""
        return self.root if re.search(r"/v\d+$", self.root) else f"{self.root}/v1"


class Preset(Struct, frozen=True):
    name: str
    title: str
    url: str
    key_env: str | None = None


PRESETS = (
    Preset("openrouter", "OpenRouter", "https://openrouter.ai/api", "OPENROUTER_API_KEY"),
    Preset("vercel", "Vercel AI Gateway", "https://ai-gateway.vercel.sh", "AI_GATEWAY_API_KEY"),
    Preset("litellm", "LiteLLM", "http://localhost:4000", "LITELLM_API_KEY"),
    Preset("ollama", "Ollama", "http://localhost:11434"),
    Preset("vllm", "vLLM", "http://localhost:8000"),
    Preset("llama-cpp", "llama.cpp", "http://localhost:8080"),
)


def checked_name(name: str, taken: Collection[str]) -> str:
    name = name.strip().lower()
    if not re.fullmatch(r"[a-z\d][a-z\d_.-]{0,39}", name) or name in taken:
        raise UsageError(
            f"A gateway's name is up to 40 letters, digits, dots and dashes, and is not {' or '.join(taken)}"
        )
    return name


def checked_url(url: str) -> str:
    """Validates a gateway's URL. The error does not quote it, since it may contain a key."""
    url = url.strip()
    host, port, path = r"(?:[\w.-]+|\[[\da-f:]+\])", r"(?::(\d{1,5}))?", r"(?:/[\w./~%+=:,-]*)?"
    found = re.fullmatch(f"https?://{host}{port}{path}", url, re.I | re.A)
    if not found or int(found[1] or 0) > 65535:
        raise UsageError("A gateway's URL is http(s)://HOST[:PORT][/PATH], with no password, key or query in it")
    return url


def parse_window(text: str) -> int | None:
    """Parses a number of tokens such as 65536, 200k or 1M. Returns None for `auto`."""
    word = text.strip().lower().replace(",", "").replace("_", "")
    if word == "auto":
        return None
    found = re.fullmatch(r"(\d{1,9})([km]?)", word, re.A)
    if not found or not 0 < (tokens := int(found[1]) * {"": 1, "k": 1000, "m": 10**6}[found[2]]) <= MAX_WINDOW:
        raise UsageError("A context window is a number of tokens, such as 65536 or 200k, or auto")
    return tokens


def parse_levels(text: str) -> tuple[Level, ...] | None:
    """Parses a list such as `low,high`, or `none`. Returns None for `auto`."""
    word = text.strip().lower()
    if word in ("auto", "none"):
        return None if word == "auto" else ()
    return known_levels(parse_effort(level) for level in word.split(","))


def checked_key_env(name: str | None, reserved: Collection[str]) -> str | None:
    """Validates the name of a key's variable. The error does not quote a bad name, which may be the key itself."""
    name = (name or "").strip().removeprefix("$")
    if name and not re.fullmatch(r"[A-Z_][A-Z\d_]{0,63}|[a-z_]{1,63}\d?", name):
        raise UsageError(
            "Give the name of the variable that holds the key, such as OPENROUTER_API_KEY, and not the key"
        )
    if name in reserved:
        raise UsageError(f"{name} is for its maker's own key. Put the gateway's key in a variable of its own")
    return name or None
