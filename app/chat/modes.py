"""One chat's mode: the one that the user picked, or that its harness has moved to since."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ...catalog.errors import TwodialsError
from ...catalog.modes import Mode, mode_for, next_mode
from ..services.context import Context
from ..storage.layout import Chat

if TYPE_CHECKING:
    from ..services.session import Session


class ChatMode:
    def __init__(self, context: Context, chat: Chat, session: Callable[[], Session | None]) -> None:
        self._context, self._chat, self._session = context, chat, session
        self._refused: set[Mode] = set()

    @property
    def offered(self) -> tuple[Mode, ...]:
        choice = self._chat.choice
        return self._context.lists.listing(choice.harness).modes if choice else ()

    @property
    def _reported(self) -> Mode | None:
        session, choice = self._session(), self._chat.choice
        return (
            session.mode if session and session.is_open and choice and session.harness.name == choice.harness else None
        )

    @property
    def shown(self) -> Mode | None:
        reported = self._reported
        if reported and self._chat.mode in ("", reported.id):
            return reported
        return mode_for(self.offered, self._chat.mode)

    @property
    def to_set(self) -> Mode | None:
        """None leaves a starting harness in its own mode, which it knows better than its listing does."""
        return self.shown if self._chat.mode or self._reported else None

    @property
    def next(self) -> Mode:
        modes = [mode for mode in self.offered if mode not in self._refused]
        if not (modes and (shown := self.shown)):
            raise TwodialsError("There is no mode to switch to here")
        return next_mode(modes, shown)

    def keep(self, mode: Mode | None) -> None:
        if mode and mode.id != self._chat.mode:
            self._chat.mode = mode.id
            self._context.layout.save(self._chat)

    def adopt(self, recorded_id: str) -> None:
        """Takes on the mode that the conversation was left in somewhere else, if that is offered here."""
        self.keep(mode_for(self.offered, recorded_id))

    def note_refusal(self, mode: Mode) -> None:
        self._refused.add(mode)
        self.keep(self._reported)
