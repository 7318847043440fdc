"""A choice of model and effort, and the rules for snapping the effort and for which choice wins."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from .levels import Level, label, nearest, parse_effort
from .models import Model

RequestedEffort = Level | Literal["default"] | None  # None means that no effort was requested


class Choice(Struct, frozen=True, omit_defaults=True):
    harness: str
    model: str
    effort: Level | None = None  # the level shown
    picked: Level | None = None  # the level that the user picked, if this model lacks it and `effort` was snapped
    fast: bool | None = None  # None leaves it to the user's own config. In a chat, it outlasts a model that lacks Fast

    @property
    def key(self) -> str:
        return f"{self.harness}:{self.model}"

    @property
    def wanted(self) -> Level | None:
        return self.picked or self.effort

    @property
    def as_favourite(self) -> Choice:
        return Choice(self.harness, self.model, self.effort, fast=self.fast)


class ChoiceRequest(Struct, frozen=True):
    """What flags or a template ask for. `model` is as it was typed."""

    model: str | None = None
    effort: RequestedEffort = None
    fast: bool | None = None

    def with_fallback(self, other: ChoiceRequest) -> ChoiceRequest:
        """Returns this request with its gaps filled from `other`."""
        fast = other.fast if self.fast is None else self.fast
        return ChoiceRequest(self.model or other.model, self.effort or other.effort, fast)


def parse_requested_effort(text: str | None) -> RequestedEffort:
    return None if text is None else parse_effort(text) or "default"


def snap_choice(model: Model, wanted: Level | None, fast: bool | None = None) -> Choice:
    """Returns the choice of this model at the wanted level, or at the nearest level that it allows."""
    effort = nearest(wanted, model.levels) if wanted else None
    return Choice(model.harness, model.id, effort, None if effort == wanted else wanted, fast)


def with_fast(model: Model, choice: Choice, on: bool) -> Choice:
    """Turns Fast on or off. Off is spelt out only where the user's own config would turn it on."""
    return replace(choice, fast=True if on else False if model.fast_by_default else None)


def snap_notice(after: Choice, before: Choice | None = None) -> str | None:
    """Returns a notice if the effort was snapped to another level, or has returned to the picked one."""
    if after.picked:
        missing = f"{label(after.picked)} is not available for this model"
        return f"{missing}, so the effort is set to {label(after.effort)}" if after.effort else missing
    if before and before.picked and before.picked == after.effort:
        return f"{label(after.effort)} is available again, so the effort is back to {label(after.effort)}"
    return None


def decide_choice(
    model: Model,
    explicit: RequestedEffort,
    chat_choice: Choice | None,
    remembered: Choice | None,
    fast: bool | None = None,
) -> Choice:
    """Picks the effort and Fast: the explicit ones, else the chat's own, else the remembered ones."""
    earlier = chat_choice or remembered
    if earlier and fast is None:
        # Fast costs extra, so it neither crosses to another harness nor waits unseen in a new chat.
        may_stay_on = earlier.harness == model.harness and bool(chat_choice or model.fast_factors)
        fast = earlier.fast if may_stay_on or not earlier.fast else None
    return replace(_decide_effort(model, explicit, chat_choice, remembered), fast=fast)


def _decide_effort(
    model: Model, explicit: RequestedEffort, chat_choice: Choice | None, remembered: Choice | None
) -> Choice:
    if explicit:
        return snap_choice(model, None if explicit == "default" else explicit)
    if chat_choice:
        return snap_choice(model, chat_choice.wanted)
    if remembered:
        restored = snap_choice(model, remembered.wanted)
        if restored.effort in (remembered.wanted, remembered.effort):
            return restored
        if remembered.effort in model.levels:
            return snap_choice(model, remembered.effort)
    return snap_choice(model, None)
