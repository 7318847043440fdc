"""The messages that Claude Code streams during a turn, as far as twodials reads them."""

from typing import Any

from ...catalog.text import one_line
from ..wire import WireModel
from .turn_usage import ModelTotals

_FAST_REFUSALS = {
    "cooldown": "Its rate limit was reached, so it is paused for a while",
    "extra_usage_disabled": "It needs usage credits, which this account has turned off",
    "disabled_by_env": "CLAUDE_CODE_DISABLE_FAST_MODE is set",
}


class ContentBlock(WireModel):
    """A content block, or a delta of one."""

    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: dict[str, Any] = {}


class AssistantMessage(WireModel):
    model: str
    content: list[ContentBlock] = []
    usage: dict[str, Any] | None = None


class StreamEvent(WireModel):
    type: str
    content_block: ContentBlock | None = None
    delta: ContentBlock | None = None
    message: AssistantMessage | None = None
    usage: dict[str, Any] | None = None


class FastState(WireModel):
    fast_mode_state: str = "off"
    fast_mode_disabled_reason: str | None = None

    @property
    def refusal(self) -> str:
        reason = self.fast_mode_disabled_reason or self.fast_mode_state
        return _FAST_REFUSALS.get(reason, f"Its reason is {one_line(reason, 60)}")


class TurnResult(FastState):
    is_error: bool = False
    result: str = ""
    num_turns: int | None = None
    errors: list[str] = []
    api_error: str | None = None
    terminal_reason: str = ""
    model_usage_since_last_result: dict[str, ModelTotals] = {}
