"""Conversations as a harness has recorded them, and how their turns and dials become a chat's."""

from collections.abc import Sequence
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from .choice import Choice, RequestedEffort, snap_choice, with_fast
from .conversation import INTERRUPTED, Entry, Receipt, Reply, SystemMessage, TakenBack, ToolCall, UserMessage
from .levels import as_level
from .models import Listing, Model
from .modes import Mode
from .names import same_model, split_long_context
from .receipts import Shown, make_receipt
from .requests import ModelRequest


class RecordedTurn(Struct, eq=False):
    """A message and all that followed from it."""

    id: str
    at: float
    entries: list[Entry] = []
    requests: list[ModelRequest] = []
    ended_at: float = 0
    finished: bool = False
    interrupted: bool = False

    @property
    def message(self) -> str | None:
        return next((entry.text for entry in self.entries if isinstance(entry, UserMessage)), None)


class RecordedDials(Struct, frozen=True, omit_defaults=True):
    """What a conversation last ran at, or was last set to. None means that the record does not say."""

    model: str | None = None
    effort: RequestedEffort = None
    fast: bool | None = None
    at: float = 0  # when the record last said so
    prompt_tokens: int = 0
    other_setting: str | None = None  # the harness's word for the effort, if that is none of the seven levels

    def with_setting(self, setting: str | None) -> RecordedDials:
        level = as_level(setting)
        return replace(self, effort=level or "default", other_setting=None if level else setting)

    def changed_by(self, later: RecordedDials) -> RecordedDials:
        fast = self.fast if later.fast is None else later.fast
        return RecordedDials(later.model or self.model, later.effort or self.effort, fast, later.at, self.prompt_tokens)


class ConversationSummary(Struct, frozen=True, omit_defaults=True):
    """What a list shows of a recorded conversation."""

    id: str
    folder: str
    title: str
    dials: RecordedDials
    interactive: bool = True  # False if a script made it
    provider_id: str = ""  # the provider that it began on, if the harness records that


def unseen_turns(turns: Sequence[RecordedTurn], entries: Sequence[Entry], also_known: str = "") -> list[RecordedTurn]:
    """Returns the turns after the last one that the transcript has."""
    messages = [entry for entry in entries if isinstance(entry, UserMessage)]
    known = ({message.turn_id for message in messages} | {also_known}) - {""}
    seen = next((index + 1 for index in reversed(range(len(turns))) if turns[index].id in known), 0)
    if not seen:  # a transcript from before messages had ids is matched by its texts
        texts = [(turn.message or "").strip() for turn in turns]
        for text in (message.text.strip() for message in messages if not message.turn_id):
            seen = next((index + 1 for index in range(seen, len(texts)) if texts[index] == text), seen)
    # What follows a known turn without a new message is part of that turn.
    first = next((index for index in range(seen, len(turns)) if turns[index].message is not None), len(turns))
    return list(turns[first:])


def abandoned_turns(turns: Sequence[RecordedTurn], entries: Sequence[Entry], recorded: set[str]) -> list[str]:
    """Returns the ids of the transcript's turns that the record has, but on a branch that was left."""
    settled = {turn.id for turn in turns} | {entry.turn_id for entry in entries if isinstance(entry, TakenBack)}
    answered = [turn[0] for turn in split_turns(entries) if was_answered(turn) and not has_failed_without_tools(turn)]
    ids = (message.turn_id for message in answered if isinstance(message, UserMessage))
    return [turn_id for turn_id in ids if turn_id in recorded and turn_id not in settled]


def was_answered(turn: Sequence[Entry]) -> bool:
    return any(isinstance(entry, Reply | ToolCall) for entry in turn)


def has_failed_without_tools(turn: Sequence[Entry]) -> bool:
    """twodials reverts such a turn, so that sending its message again does not duplicate it."""
    if any(isinstance(entry, ToolCall) or (isinstance(entry, Receipt) and entry.complete) for entry in turn):
        return False
    after_reply = takewhile(lambda entry: not isinstance(entry, Reply), reversed(turn))
    return any(isinstance(entry, SystemMessage) and entry.failure for entry in after_reply)


def split_turns(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Splits a transcript before each of the user's messages."""
    turns: list[list[Entry]] = []
    for entry in entries:
        if isinstance(entry, UserMessage) or not turns:
            turns.append([])
        turns[-1].append(entry)
    return turns


def entries_of(turn: RecordedTurn, models: Sequence[Model]) -> list[Entry]:
    entries = [*turn.entries, *([INTERRUPTED] if turn.interrupted else [])]
    if not turn.requests:
        return entries
    seconds, tool_calls = max(turn.ended_at - turn.at, 0), sum(isinstance(entry, ToolCall) for entry in turn.entries)
    receipt = make_receipt(turn.requests, models, None, seconds, tool_calls)
    return [*entries, replace(receipt, complete=turn.finished and not turn.interrupted)]


def recorded_model(dials: RecordedDials, listing: Listing) -> Model | None:
    """Finds the model of a record. A request names no alias, and does not say that it had the long context."""
    model_id = dials.model or ""
    named, long = listing.find(model_id), split_long_context(model_id)[1]
    if named and named.listed:
        return named
    # `default` and an alias for two models could come to mean another.
    same = [model for model in listing.models if same_model(model.sent_id, model_id) and model.id != "default"]
    same = [model for model in same if not model.plan_model or model.name == same[0].name]
    fitting = [model for model in same if (model.context or dials.prompt_tokens) >= dials.prompt_tokens]
    return next((model for model in fitting or same if not long or split_long_context(model.sent_id)[1]), named)


def adopted_choice(
    dials: RecordedDials, listing: Listing, current: Choice | None, shown: Model | None = None, mode: Mode | None = None
) -> Choice | None:
    """Returns the choice that goes on at a record's dials. What has not changed stays as it was picked.

    `shown` is the current choice's model as the composer last showed it.
    """
    before = current and listing.find(current.model)
    is_other_provider = "/" in (dials.model or "") and listing.find(dials.model) not in (None, before)
    if (
        before
        and not is_other_provider
        and (not dials.model or dials.model == before.id or Shown(before, None).expects(dials.model))
    ):
        model = before
    elif not (model := recorded_model(dials, listing)):
        return None
    choice = snap_choice(model, current and current.wanted, current and current.fast)
    effort = None if dials.effort == "default" else dials.effort
    levels_shown = {each.level_in_mode(choice.effort, mode) for each in (model, shown or model)}
    if not current or (dials.effort and model.levels and levels_shown != {effort or model.own_level}):
        choice = snap_choice(model, effort, choice.fast)
    if dials.fast is not None and model.fast_factors and dials.fast != model.fast_in_force(choice.fast):
        choice = with_fast(model, choice, dials.fast)
    return choice
