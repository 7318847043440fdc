"""What a conversation reports while it runs. `ToolCall` and `SystemMessage` go into the transcript."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from ..catalog.conversation import AgentRequest, SystemMessage, ToolCall, ToolState
from ..catalog.limits import PlanLimits
from ..catalog.modes import Mode
from ..catalog.tool_calls import first_lines, last_lines


class Thinking(Struct, frozen=True):
    """The model is working, and has no text to show yet."""


class TextDelta(Struct, frozen=True):
    text: str
    opens_reply: bool = False  # the first piece of a new message


class ToolUpdate(Struct, frozen=True):
    """News of the `ToolCall` that had this id. None leaves a part as it was."""

    id: str
    state: ToolState | None = None
    output: str | None = None  # all of it so far
    diff: str | None = None
    subject: str | None = None
    dials: str | None = None

    def applied_to(self, call: ToolCall) -> ToolCall:
        """Returns the call as it now is, with long text cut."""
        return replace(
            call,
            subject=ToolCall.clipped("", self.subject or call.subject).subject,
            state=self.state or call.state,
            output=call.output if self.output is None else last_lines(self.output),
            diff=call.diff if self.diff is None else first_lines(self.diff),
            dials=self.dials or call.dials,
        )


class RequestOpened(Struct, frozen=True):
    """The agent waits for `Conversation.answer`."""

    id: str
    request: AgentRequest
    call_id: str = ""  # of the `ToolCall` that waits for it
    by_subagent: bool = False  # then that call is the subagent's own


class RequestWithdrawn(Struct, frozen=True):
    id: str


class CostAdded(Struct, frozen=True):
    """An increase in a trial's cost, calculated from the model's price."""

    cost: float


class ToolOutput(Struct, frozen=True):
    """The output of a tool call in a trial."""

    text: str


class UnreadableMessage(Struct, frozen=True):
    """The harness sent a message that could not be understood."""

    error: Exception


class ModeChanged(Struct, frozen=True):
    """The conversation's mode, at its start and whenever the harness changes it, as when a plan is approved."""

    mode: Mode


class LimitsReported(Struct, frozen=True):
    """Some or all of a subscription's limits, as a request has found them."""

    plan: PlanLimits


class TurnEnded(Struct, frozen=True):
    answered: str | None = None  # the id of the model that replied, for a receipt if `requests_made` has none
    error: str = ""
    interrupted: bool = False
    hit_limit: bool = False  # the error is that a limit of the plan is reached


class Exited(Struct, frozen=True):
    reason: str  # why the harness's process ended by itself


_Content = Thinking | TextDelta | ToolCall | ToolUpdate | SystemMessage
_TrialOnly = CostAdded | ToolOutput
_State = ModeChanged | LimitsReported
Event = _Content | RequestOpened | RequestWithdrawn | _TrialOnly | _State | UnreadableMessage | TurnEnded | Exited
Emit = Callable[[Event], None]
