"""Claude Code's answers about its settings."""

from typing import Any

from ..wire import WireModel

ON_A_PLAN = "On a plan, Fast draws on usage credits, and Claude Code drops it if the account has them turned off"


class AppliedSettings(WireModel):
    model: str
    effort: str | int | None = None

    @property
    def level(self) -> str | None:
        """The effort as a level. Claude Code also accepts a number, and then sends no effort."""
        return self.effort if isinstance(self.effort, str) else None


class SettingsSource(WireModel):
    source: str
    settings: dict[str, Any] = {}


class SettingsError(WireModel):
    file: str = ""
    path: str = ""
    message: str = ""


class ListedCommand(WireModel):
    name: str


class StartReply(WireModel):
    """What an explanation needs of the answer to initialize."""

    commands: list[ListedCommand] = []
    account: dict[str, Any] = {}
    fast_mode_state: str | None = None
    fast_mode_disabled_reason: str | None = None


class SettingsReply(WireModel):
    """Contains `env` blocks in plain text, so never show or store it."""

    applied: AppliedSettings
    effective: dict[str, Any] = {}
    sources: list[SettingsSource] = []
    errors: list[SettingsError] = []
