"""What a chat is made of: the transcript's entries, and the questions that an agent puts to the user."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from .names import same_model

_MAX_SUBJECT = 200_000
SUBAGENT = "Subagent"  # the name of a tool call that starts one
QUESTION = "Question"  # the name of the tool call that asks the user
UNTIL_THE_HARNESS_STOPS = "Saved nowhere, so it ends when you quit or press Ctrl+O"

# Empty if the harness does not say. A call is waiting while the user is asked about it.
ToolState = Literal["", "waiting", "running", "done", "failed", "denied", "stopped"]


class _Entry(Struct, frozen=True, omit_defaults=True, tag_field="kind"):
    """A subclass's tag is its `kind` in stored transcripts."""


class UserMessage(_Entry, frozen=True, tag="said"):
    text: str
    turn_id: str = ""  # the harness's id of the turn that it began
    had_more: bool = False  # than its text: an image, or a command that the harness ran


class Reply(_Entry, frozen=True, tag="reply"):
    text: str


class ToolCall(_Entry, frozen=True, tag="tool"):
    name: str
    subject: str = ""
    id: str = ""  # a later call with the same id replaces this one
    state: ToolState = ""
    output: str = ""  # its last lines
    diff: str = ""  # of an edit: lines that start with +, -, @@ or a space, and any other line names a file
    dials: str = ""  # a subagent's model and level

    @property
    def is_unfinished(self) -> bool:
        return self.state in ("waiting", "running")

    @classmethod
    def clipped(cls, name: str, subject: str, id: str = "") -> ToolCall:
        """A call with an id is running, until an update says otherwise."""
        return cls(name[:200], subject[:_MAX_SUBJECT], id, "running" if id else "")


class SystemMessage(_Entry, frozen=True, tag="remark"):
    """A notice from twodials about something that happened in the chat."""

    text: str
    failure: bool = False
    has_unknown_cost: bool = False  # it tells of a request that is in no receipt


INTERRUPTED = SystemMessage("Interrupted")


class Handoff(_Entry, frozen=True, tag="visit"):
    """Marks where the chat went on somewhere else: in the harness's own interface, or on another harness."""

    text: str
    model: str
    effort: str | None = None


class TakenBack(_Entry, frozen=True, tag="taken_back"):
    """Marks a turn that can still be read here, and that the model no longer sees."""

    text: str
    turn_id: str = ""  # none means the turn just above


class ReceiptPart(Struct, frozen=True, omit_defaults=True):
    """The requests of a turn that one maker sent with another model, effort or speed than the chat's own."""

    made_by: str
    name: str
    model: str
    effort: str | None
    requests: int
    model_name: str = ""
    fast: bool = False
    level_known: bool = True
    sent_as: str | None = None
    cost: float | None = None
    cost_at_most: float | None = None


class Receipt(_Entry, frozen=True, tag="receipt"):
    """Which model and effort ran a turn, and what the whole turn cost, by the harness's own account."""

    model: str  # the id that the harness was given
    asked: str  # the id that the harness was expected to send for `model`
    answered: str
    effort: str | None  # the level that ran; the one asked for, if not `level_known`
    seconds: float
    name: str = ""
    tool_calls: int = 0
    thinking_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    context_tokens: int | None = None
    complete: bool = True  # False when the turn failed or was interrupted
    fast: bool = False
    level_known: bool = True
    sent_as: str | None = None  # what the harness sends in place of `effort`
    shown: str = ""  # the effort and speed that the composer showed, if they are not what ran
    parts: tuple[ReceiptPart, ...] = ()
    cost_at_most: float | None = None  # then `cost` is the least
    cost_is_partial: bool = False  # some requests have no known price
    long_cache: bool = False

    @property
    def substituted(self) -> bool:
        return not same_model(self.asked, self.answered)


Entry = UserMessage | Reply | ToolCall | SystemMessage | Handoff | TakenBack | Receipt


class PermissionChoice(Struct, frozen=True):
    """An answer that the harness offers beside yes and no, such as yes for the rest of the chat."""

    id: str
    label: str
    effect: str  # exactly what it allows, and where that is saved
    allows: bool = True  # False for a lasting no


class PermissionRequest(Struct, frozen=True):
    """The agent asks for permission to act. `body` is the whole command, diff or plan."""

    title: str
    body: str
    diff: bool = False
    yes: str = "Allow"
    no: str = "Deny"
    details: tuple[str, ...] = ()  # whatever else is being allowed
    choices: tuple[PermissionChoice, ...] = ()
    reason: str = ""  # in the model's own words, which need not be true
    markdown: bool = False  # the body is, as a plan's


def detail_lines(fields: Mapping[str, object]) -> tuple[str, ...]:
    """Formats each non-empty field as JSON, so that a value cannot break the line and pose as another field."""
    import json

    return tuple(
        f"{key if key.isidentifier() else json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}"
        for key, value in fields.items()
        if value
    )


class Question(Struct, frozen=True):
    text: str
    options: tuple[tuple[str, str], ...] = ()  # label and description
    multi_select: bool = False
    previews: tuple[tuple[str, str], ...] = ()  # an option's label, and a sketch or code that shows what it means


AgentRequest = PermissionRequest | tuple[Question, ...]
# False also declines questions. Their answer is the labels or the free text for each.
Answer = bool | PermissionChoice | list[list[str]]


class LiveTurn(Struct, frozen=True):
    """The turn in progress, shown after the transcript's finished entries."""

    reply: str = ""
    status: str = ""
    waiting: tuple[str, ...] = ()
