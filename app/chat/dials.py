"""The model, effort, speed and mode of the chat in front: what the composer shows, and the ways to change it."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ...catalog.choice import Choice, ChoiceRequest, snap_choice, with_fast
from ...catalog.errors import TwodialsError
from ...catalog.levels import NO_LEVELS, Level, label, step_level
from ...catalog.models import FAST, Model
from ...catalog.modes import Mode
from ...catalog.names import short_name
from ...catalog.preview import Note, choice_notes
from ...harnesses.contract import SessionSetup
from ..services.context import Context
from ..services.listing_correction import corrected_listing
from ..services.switch_preview import preview
from .controller import ChatController
from .notes import Notes

if TYPE_CHECKING:
    from ..services.session import ChoiceMismatchError

_FAST_MODELS_NAMED = 3


class ChatDials:
    def __init__(
        self, context: Context, controller: ChatController, notes: Notes, on_change: Callable[[], None], is_new: bool
    ) -> None:
        """A chat that `is_new` follows the defaults until its first pick or message."""
        self._context, self._controller, self._chat = context, controller, controller.chat
        self._notes, self._on_change, self._is_new = notes, on_change, is_new

    @property
    def once(self) -> Level | None:
        """The level for the next message only."""
        return self._controller.once

    @property
    def harness(self) -> str:
        return self._chat.choice.harness if self._chat.choice else self._context.starting_harness()

    @property
    def model(self) -> Model | None:
        return self._context.lists.model(self._chat.choice)

    def ids_in_use(self, harness: str) -> list[str]:
        choice, ids = self._chat.choice, self._context.ids_in_use(harness)
        return [choice.model, *ids] if choice and choice.harness == harness else ids

    def leaves_harness(self, choice: Choice) -> bool:
        return self._controller.harness_is_fixed and choice.harness != self.harness

    def preview(self, choice: Choice) -> list[Note]:
        chat, controller = self._chat, self._controller
        return preview(self._context, choice, chat.choice, controller.entries, controller.harness_is_fixed, chat.mode)

    @property
    def remembers_picks(self) -> bool:
        return not self._context.settings.this_chat_only

    def commit(self, choice: Choice, remember: bool | None = None) -> None:
        """Makes this the chat's choice and, with `remember`, the default for new chats. None asks the settings."""
        self._apply(choice, self.remembers_picks if remember is None else remember, this_chat_only=remember is False)

    def start_with(self, choice: Choice, this_chat_only: bool = False) -> None:
        """Gives the chat its first choice, as from a flag or a template. It does not become the default."""
        self._apply(choice, False, this_chat_only)

    def adjust(self, choice: Choice) -> None:
        """Turns one dial. A pick that was for this chat only stays so, or its model would become the default too."""
        self.commit(choice, False if self._chat.this_chat_only else None)

    def _apply(self, choice: Choice, remember: bool, this_chat_only: bool) -> None:
        if self.leaves_harness(choice):
            raise TwodialsError("The first message fixed this chat's harness")
        if choice.harness != self.harness:
            self._chat.resume_id = None
            self._controller.stop_if_unused()
        self._controller.is_untouched = False
        self._chat.dials_at, self._chat.this_chat_only = time.time(), this_chat_only
        self._set_choice(choice)
        self._notes.sticky = None
        self._context.settings.note_recent(choice)
        if remember and (default := self._context.remember_pick(choice)):
            model = self._context.lists.require(default.harness, default.model)
            self._notes.current.append(Note(f"New chats now start with {model.at(default.effort, default.fast)}"))
        if self._controller.session and self._controller.session.is_open:
            self._controller.start_early()
        self._on_change()

    def step_effort(self, up: bool, once: bool = False) -> None:
        setup = self.setup()
        model = setup.model
        start = (
            setup if once or not self._chat.choice else replace(setup, effort=self._chat.choice.effort)
        ).level_in_mode
        level = step_level(start, model.levels, up)
        if not level:
            at_limit = f"{label(start)} is this model's {'highest' if up else 'lowest'} level"
            self._notes.show(at_limit if model.levels else NO_LEVELS)
        elif once:
            self.set_once(level)
        else:
            self.adjust(snap_choice(model, level, self._chat.choice and self._chat.choice.fast))

    @property
    def is_fast(self) -> bool:
        return (setup := self.setup()).fast or bool(setup.model.fast_version_of)

    def toggle_fast(self) -> None:
        """Fast belongs to its chat, so this never changes the default for new chats."""
        setup, choice, once = self.setup(), self._chat.choice, self.once
        if choice and setup.model.fast_factors:
            self._apply(with_fast(setup.model, choice, not setup.fast), False, self._chat.this_chat_only)
        elif choice and (twin := self._context.lists.listing(choice.harness).fast_twin_of(setup.model)):
            self._apply(snap_choice(twin, choice.wanted), False, self._chat.this_chat_only)
        else:
            listed = self._context.lists.listing(self.harness).models
            names = list(dict.fromkeys(short_name(each.name) for each in listed if each.fast_factors and each.listed))
            others = f". These have it: {', '.join(names[:_FAST_MODELS_NAMED])}" if names else ""
            raise TwodialsError(f"{FAST} is not available for this model{others}")
        self._controller.once = once

    def switch_mode(self, mode: Mode | None = None) -> None:
        """Without a mode, goes on to the next."""
        mode = mode or self._controller.mode.next
        self._controller.switch_mode(mode)
        self._controller.is_untouched = False
        self._context.layout.save_as_used(self._chat)
        self._notes.show(mode.announcement, mode.bypasses)

    def set_once(self, level: str | None) -> None:
        self._controller.once = None
        if level and level != (setup := self.setup()).level_in_mode:
            self._controller.once = next((offered for offered in setup.model.levels if offered == level), None)
        self._notes.current = []
        self._on_change()

    def setup(self) -> SessionSetup:
        """What the composer shows, which is what the next message is sent with."""
        if not self._chat.choice:
            listing = self._context.lists.listing(self.harness)
            raise TwodialsError(listing.problem or f"{listing.title} has not listed its models yet")
        setup = self._context.setup(self._chat.choice, self._chat.resume_id)
        return replace(setup, effort=self.once or setup.effort, mode=self._controller.mode.shown)

    def shown_choice(self) -> Choice:
        """What the composer shows, as a choice to keep in a favourite or a template."""
        setup = self.setup()
        return with_fast(setup.model, snap_choice(setup.model, setup.effort), setup.fast)

    def _set_choice(self, choice: Choice, save: bool = True) -> None:
        before, self._chat.choice, self._controller.once = self._chat.choice, choice, None
        lists = self._context.lists
        listing, model = lists.listing(choice.harness), lists.require(choice.harness, choice.model)
        self._notes.current = choice_notes(listing, model, choice, before)
        if save:
            self._context.layout.save_as_used(self._chat)

    def fit_to_lists(self, announce: bool = False) -> None:
        """Fits the chat's choice to the model lists, which a cap, an allowlist or an upgrade can change."""
        context, current = self._context, self._chat.choice
        follows_defaults = (self._is_new and self._controller.is_untouched) or not current
        refusal = (
            ""
            if follows_defaults or not current
            else context.lists.listing(current.harness).refused.get(current.model, "")
        )
        try:
            if current and refusal:
                current = replace(current, model=context.lists.listing(current.harness).default_model or current.model)
            choice = context.choose(ChoiceRequest(), None if follows_defaults else current)
        except TwodialsError:
            return  # not listed yet
        if choice != self._chat.choice or announce:
            self._set_choice(
                choice, save=choice != self._chat.choice and (not follows_defaults or bool(self._chat.used_at))
            )
        model = context.lists.require(choice.harness, choice.model)
        if refusal:
            self._notes.current.insert(0, Note(f"{refusal}, so the model is set to {model.name}", True))
        if self.once not in model.levels:
            self._controller.once = None

    def correct_listing(self, mismatch: ChoiceMismatchError) -> None:
        """Has the composer show what the harness says that it would send."""
        model, applied = mismatch.setup.model, mismatch.applied
        if mismatch.setup.fast and not applied.fast and self._chat.choice and self._chat.choice.key == model.key:
            without = with_fast(model, self._chat.choice, False)
            if self._context.settings.defaults.get(model.harness) == self._chat.choice:
                self._context.settings.remember(without)
            self._set_choice(without)
            self._notes.show(f"{FAST} is off now. {applied.fast_refusal}", True)
        self._context.lists.correct(model.harness, lambda listing: corrected_listing(listing, mismatch.setup, applied))
