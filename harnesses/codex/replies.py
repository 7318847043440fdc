"""What Codex's app-server answers about its login and its config."""

from typing import Any

from ...catalog.json_text import value_at
from ...catalog.modes import Mode
from ...catalog.text import host_of
from ..wire import WireModel
from .modes import sandbox_mode


class AccountReply(WireModel):
    account: dict[str, Any] | None = None
    requires_openai_auth: bool = True


class RequirementsReply(WireModel):
    requirements: dict[str, Any] | None = None


class LayerName(WireModel):
    type: str
    file: str | None = None
    dot_codex_folder: str | None = None

    @property
    def managed(self) -> bool:
        """Whether this is a managed layer. Those beat `-c`, so they are a policy."""
        return self.type.startswith("legacyManaged")


class ConfigOrigin(WireModel):
    name: LayerName


class ConfigLayer(ConfigOrigin):
    config: dict[str, Any] = {}
    disabled_reason: str | None = None


class ConfigValues(WireModel):
    model: str | None = None
    model_reasoning_effort: str | None = None
    plan_mode_reasoning_effort: str | None = None
    service_tier: str | None = None
    model_provider: str | None = None
    model_providers: dict[str, Any] | None = None
    openai_base_url: str | None = None
    features: dict[str, Any] | None = None
    mcp_servers: dict[str, Any] = {}
    model_context_window: int | None = None
    model_auto_compact_token_limit: int | None = None
    sandbox_mode: str | None = None
    sandbox_workspace_write: dict[str, Any] | None = None
    default_permissions: str | None = None

    @property
    def sandbox(self) -> Mode:
        return sandbox_mode(self.default_permissions, self.sandbox_mode)

    @property
    def workspace_options(self) -> dict[str, Any] | None:
        return None if self.default_permissions else self.sandbox_workspace_write

    @property
    def provider(self) -> str:
        if self.model_provider in (None, "openai"):
            return host_of(self.openai_base_url) or "OpenAI"
        return host_of(value_at(self.model_providers, (self.model_provider, "base_url"))) or self.model_provider


class ConfigReply(WireModel):
    """Its layers can contain API keys in plain text, so never show or store them."""

    config: ConfigValues
    origins: dict[str, ConfigOrigin] = {}
    layers: list[ConfigLayer] | None = None
