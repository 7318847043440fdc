"""Runs one chat: its transcript, its queue of messages and its harness session."""

import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ...catalog.conversation import Entry, Handoff, Receipt, Reply, SystemMessage, TakenBack, ToolCall, UserMessage
from ...catalog.errors import TwodialsError
from ...catalog.last_message import LastMessage, Outcome
from ...catalog.levels import Level
from ...catalog.modes import Mode
from ...catalog.text import one_line
from ...harnesses.contract import Conversation, SessionSetup
from ..services.context import Context
from ..services.endpoints import describe_endpoint
from ..storage.layout import TITLE_LENGTH, Chat
from .entry_log import EntryLog
from .modes import ChatMode
from .outgoing import Outgoing
from .record import ChatRecord

if TYPE_CHECKING:
    from ...harnesses.events import TurnEnded
    from ..services.session import ChoiceMismatchError, Session
    from .tasks import ChatTasks, Task

CONTINUE_PROMPT = "Continue from where you stopped."
_RECORD_LAG_SECONDS = 3.0  # how long a harness may still write to its record after we stop waiting for it


class ChatController:
    def __init__(self, context: Context, chat: Chat, on_change: Callable[[], None], is_untouched: bool) -> None:
        self.chat = chat
        self.is_untouched = is_untouched  # a new chat, with no pick and no message yet
        self.session: Session | None = None
        self.once: Level | None = None  # the level for the next message only
        self._last_once: Level | None = None  # which comes back with its message
        self.on_mismatch: Callable[[ChoiceMismatchError], None] = lambda _: None
        self.mode = ChatMode(context, chat, lambda: self.session)
        self.met_obstacle = False  # a message has just come back for an obstacle
        self.met_limit = False  # a message has just come back for a limit of the plan
        self._context, self._on_change = context, on_change
        self.log = EntryLog(context.transcript(chat.id))
        self.entries, self.add = self.log.entries, self.log.add
        self.record = ChatRecord(context, chat, self.log, self.mode, lambda: self.session, on_change)
        self._outgoing: list[Outgoing] = []  # for each queued message
        self._being_sent: Outgoing | None = None  # the last that has begun to be sent
        self._sending: Task | None = None
        self._reply_saver: Task | None = None
        self._handed_off = self._started_for_draft = False
        self._return_to_draft()  # messages still queued when the app last stopped

    @cached_property
    def _tasks(self) -> ChatTasks:
        """Imported lazily, so that the first frame can show the chat without loading asyncio."""
        from .tasks import ChatTasks

        return ChatTasks()

    @property
    def busy(self) -> bool:
        return self._handed_off or self.is_working

    @property
    def is_working(self) -> bool:
        return bool(self._sending or (self.session and self.session.turn))

    @property
    def calls_in_background(self) -> list[ToolCall]:
        return self.session.calls_in_background if self.session else []

    async def list_background_work(self) -> list[str]:
        return await self.session.list_background_work() if self.session else []

    @property
    def queued(self) -> list[tuple[str, Outgoing]]:
        return list(zip(self.chat.waiting, self._outgoing, strict=False))

    @property
    def harness_is_fixed(self) -> bool:
        return self.chat.started or self.chat.carries or self.busy

    def begin(self, message: str, resume_id: str | None) -> None:
        """Marks the chat as started, once a message has reached the harness."""
        chat = self.chat
        self.link_conversation(resume_id)
        chat.started, chat.dials_at = True, time.time()
        chat.forks = chat.carries = False
        self.mode.keep(self.mode.shown)
        chat.title = chat.title or one_line(message, TITLE_LENGTH)
        self._context.layout.save(chat)

    def link_conversation(self, resume_id: str | None) -> None:
        """Make `resume_id` the chat's conversation, and record the endpoint that it runs on."""
        chat = self.chat
        if chat.choice:
            chat.endpoint = describe_endpoint(self._context.lists.listing(chat.choice.harness)) or chat.endpoint
            if resume_id and (resume_id != chat.resume_id or not chat.started):
                self._context.endpoint_log.record_conversation(resume_id, chat.choice.harness)
        chat.resume_id = resume_id

    async def catch_up(self, heading: Entry | None = None, once: Level | None = None) -> list[Entry]:
        async with self._tasks.one_at_a_time:
            return await self.record.read(self._tasks, heading, once)

    async def take_back(self, last: LastMessage, setup: SessionSetup) -> bool:
        """Remove `last` and its answer from the model's context, and return False if the harness cannot."""
        if last.outcome in (Outcome.UNDELIVERED, Outcome.REVERTED):
            return True
        if self.chat.started and not await self._revert_in_harness(last, setup):
            return last.outcome is not Outcome.ANSWERED  # the harness has dropped it already, or never kept it
        notice = "Taken back: the model no longer sees that answer. Files that it edited stay edited"
        if last.outcome is not Outcome.ANSWERED:
            notice = "Taken back: the model no longer sees that message"
        self.add(TakenBack(notice, last.message.turn_id))
        return True

    async def _revert_in_harness(self, last: LastMessage, setup: SessionSetup) -> bool:
        entry_count = len(self.entries)
        session, _ = await self._apply_choice(setup)
        if any(isinstance(entry, UserMessage) for entry in self.entries[entry_count:]):
            raise TwodialsError("The conversation has gone on somewhere else, so nothing was taken back")
        turn_id = last.message.turn_id
        if not turn_id and last.outcome is Outcome.ANSWERED:  # the text of any other could match an earlier turn
            turn_id = self.record.turn_id_of(last.message.text)
        return bool(turn_id) and await session.conversation.take_back(turn_id)

    def remove_from_draft(self, text: str) -> None:
        """Remove `text` from the start of the draft, where `_return_to_draft` has put it."""
        draft = self.chat.draft
        for prefix in (text, f" {text}", CONTINUE_PROMPT):
            if draft == prefix or draft.startswith(f"{prefix}\n\n"):
                self.chat.draft = draft.removeprefix(prefix).removeprefix("\n\n")
                return

    def submit(self, text: str, outgoing: Outgoing) -> None:
        if self._handed_off:
            raise TwodialsError("This chat is opening in the harness's own interface")
        self.chat.waiting.append(text)
        self._outgoing.append(outgoing)
        self._last_once, self.once = self.once, None
        self._started_for_draft = self.met_limit = False
        self._sending = self._sending or self._tasks.spawn(self._send_waiting())

    @property
    def can_withdraw(self) -> bool:
        return bool(self._outgoing) and self._outgoing[-1] is not self._being_sent

    def withdraw_last(self) -> None:
        """Moves the last queued message into the draft, which must be empty."""
        self._outgoing.pop()
        self.chat.draft, self.once, self._last_once = self.chat.waiting.pop(), self.once or self._last_once, None
        self._context.layout.save(self.chat)
        self._on_change()

    def follow_draft(self) -> None:
        """Starts the harness while the user types. If that fails, later keys do not retry it."""
        if not self.chat.draft:
            self.stop_if_unused()
        elif not (self._started_for_draft or (self.session and self.session.is_open)):
            self._started_for_draft = True
            self.start_early()

    def start_early(self) -> Task | None:
        """Starts the harness and applies the chat's choice now, so that the next message need not wait."""

        async def start(harness: str) -> None:
            with suppress(TwodialsError):  # its gateway has been removed
                if await self._context.check_trust(harness) and not self.busy:
                    await self._apply_current_choice()

        if self.chat.choice and not (self.busy or self.chat.forks):  # an unused fork would stay in the harness's list
            return self._tasks.spawn(start(self.chat.choice.harness))
        return None

    async def running_conversation(self) -> Conversation | None:
        """Starts the harness if it may be started, and waits for it."""
        if not (self.session and self.session.is_open):
            await self._tasks.wait(self.start_early())
        return self.session.conversation if self.session and self.session.is_open else None

    def switch_mode(self, mode: Mode) -> None:
        """It takes effect at once, also during a turn."""

        async def apply(session: Session) -> None:
            from ..services.session import ModeRefusedError

            try:
                await session.set_mode(self.mode.shown)
            except ModeRefusedError as refusal:
                self.mode.note_refusal(refusal.mode)
                self.add(SystemMessage(str(refusal), failure=True))
            self._on_change()

        self.mode.keep(mode)
        if self.session:
            self._tasks.spawn(apply(self.session))

    def stop_if_unused(self) -> None:
        """Stops a harness that was started early, if no message was ever sent."""
        if not (self.chat.started or self.busy):
            self.stop()

    def interrupt(self) -> None:
        if self.session and self.session.turn:
            self._tasks.spawn(self.session.interrupt())
        elif self._sending:
            self._sending.cancel()
            self._sending = None
            self._return_to_draft()

    def stop(self) -> None:
        """Cancels all of the chat's work. The harness exits in the background."""
        if self.session and self.session.turn:
            self.session.end_turn()
            self.log.drop_unfinished_reply()
        self._tasks.end(self.session)
        self.session = self._sending = None
        self._started_for_draft = False
        self._return_to_draft()

    def after_stopping(self, work: Callable[[], Awaitable[None]]) -> None:
        async def wait_then_work() -> None:
            await self._tasks.ended()
            await work()

        self._tasks.spawn(wait_then_work())

    async def close(self) -> None:
        self.stop()
        await self._tasks.ended()

    @asynccontextmanager
    async def handed_off(self, setup: SessionSetup) -> AsyncGenerator[None]:
        """Closes our session and refuses messages while the harness's own interface has the conversation."""
        self._handed_off = True
        try:
            if self.chat.failed_message_id:
                await self._apply_current_choice()
            if self.chat.carries:
                session, resume_id = await self._apply_choice(setup)
                await self._carry_in(session, setup)
                self.begin("", resume_id)
            await self.close()
            await self.catch_up()
            self._raise_for_obstacle(setup)
            yield
        finally:
            self._handed_off = False

    def _raise_for_obstacle(self, setup: SessionSetup) -> None:
        from .record_sync import ObstacleError

        if self.record.obstacle:
            raise ObstacleError(self._context.lists.listing(setup.model.harness).title, self.record.obstacle)

    async def _carry_in(self, session: Session, setup: SessionSetup) -> None:
        import asyncio

        from ...catalog.carry_over import carry

        carried = await asyncio.to_thread(carry, self.entries, setup.model)
        try:
            self.chat.last_carried_id = await session.conversation.add_history(carried.exchanges)
        except BaseException:
            await session.close()  # the next try must not find half of it there
            raise

    async def _apply_choice(self, setup: SessionSetup) -> tuple[Session, str]:
        chat, choice, record_lag = self.chat, self.chat.choice, _RECORD_LAG_SECONDS
        try:
            async with self._tasks.one_at_a_time:
                await self.record.read(self._tasks)
                self._raise_for_obstacle(setup)
                applied = await self._start_and_apply(setup)
                record_lag = 0
                return applied
        finally:
            # A pick made meanwhile must stay newer than the dials that the harness has just recorded for us.
            if chat.choice != choice:
                chat.dials_at = time.time() + record_lag
                self._context.layout.save(chat)

    async def _start_and_apply(self, setup: SessionSetup) -> tuple[Session, str]:
        from ..services.session import ChoiceMismatchError, ModeRefusedError, Session

        harness = self._context.lists.harness(setup.model.harness)
        if not self._context.is_trusted(harness.name):
            raise TwodialsError("This folder is not trusted, so no chat starts in it")
        await self._tasks.ended()  # a conversation has one writer at a time
        session = self.session
        if not session or session.harness is not harness:  # another harness, or a gateway that has been changed
            old_session = session
            session = self.session = Session(
                harness, self._context.lists, self.log.add_or_replace, self._session_changed
            )
            session.on_limits, session.on_mode = partial(self._context.limits.report, harness.name), self.mode.keep
            if old_session:
                await old_session.close()
        setup = replace(setup, resume_id=self.chat.resume_id, fork=self.chat.forks, mode=self.mode.to_set)
        try:
            resume_id = await session.apply_choice(setup)
        except ModeRefusedError as refusal:
            self.mode.note_refusal(refusal.mode)
            if not self._sending:  # which reports it
                self.add(SystemMessage(str(refusal), failure=True))
            raise
        except ChoiceMismatchError as mismatch:
            self.on_mismatch(mismatch)
            raise
        await self._take_back_failed_message(session)
        return session, resume_id

    async def _take_back_failed_message(self, session: Session) -> None:
        """Removes a failed message from the harness's history, where a retry would duplicate it.

        It stays if that would end work. Such a harness does not repeat it when it is sent again.
        """
        if message_id := self.chat.failed_message_id:
            if not await session.would_revert_lose_state():
                await session.conversation.take_back(message_id)
            self.chat.failed_message_id = None
            self._context.layout.save(self.chat)

    def _session_changed(self) -> None:
        already_saving = self._reply_saver and not self._reply_saver.done()
        if self.session and self.session.turn and not already_saving:
            self._reply_saver = self._tasks.spawn(self.log.save_reply_as_it_grows(self.session))
        self._on_change()

    async def _apply_current_choice(self) -> None:
        with suppress(TwodialsError):  # the next message will hit the same error and report it
            if self.chat.choice:
                await self._apply_choice(self._context.setup(self.chat.choice))

    async def _send_waiting(self) -> None:
        try:
            while self.chat.waiting and await self._send_next():
                pass
        finally:
            if self._tasks.is_current(self._sending):
                self._sending = None
            self._on_change()
        if self.session and self.session.is_open:
            self.start_early()  # reverts a one-message level, and applies a switch made during the turn

    async def _send_next(self) -> bool:
        """Sends the first queued message and waits for its turn to end. Returns whether to keep sending."""
        while self.session and self.session.turn:
            await self.session.turn.ending()
        if not self.chat.waiting:  # it has been withdrawn meanwhile
            return False
        try:
            text, outgoing = self.chat.waiting[0], self._outgoing[0]
            self._being_sent = outgoing
            self.chat.undelivered_message = text  # until `on_sent`, so also after an error, an interrupt or a kill
            self._context.layout.save(self.chat)
            harness = self._context.lists.harness(outgoing.setup.model.harness)
            prompt, notices = await outgoing.prompt(text, harness)
            session, resume_id = await self._apply_choice(outgoing.setup)
            if not session.is_open:
                raise TwodialsError(f"{session.harness.title} stopped before the message was sent")
            if carries := self.chat.carries:
                await self._carry_in(session, outgoing.setup)
        except Exception as error:
            from ..services.background import describe_error

            self.met_obstacle = bool(self.record.obstacle)  # the screen then asks what to do
            if not self.record.obstacle:
                self.add(SystemMessage(describe_error(error), failure=True))
            self._return_to_draft()
            return False
        known = len(self.entries)

        def on_sent(turn_id: str) -> None:
            del self._outgoing[0], self.chat.waiting[0]
            self.chat.undelivered_message = ""
            self.begin(text, resume_id)
            self.add(UserMessage(text, turn_id, had_more=bool(outgoing.command)), *notices)

        turn = await session.run_turn(prompt, on_sent, outgoing.shown if outgoing.command else None)
        ending, self.chat.dials_at = turn.ended.result(), time.time()
        since = self.entries[known:] if carries else self.entries
        if ending.error and not any(isinstance(entry, Reply | ToolCall | Receipt | Handoff) for entry in since):
            # Nothing ties the chat to this conversation yet.
            self.chat.started, self.chat.resume_id, self.chat.carries = False, None, carries
        self._context.layout.save(self.chat)
        self._tasks.spawn(self._update_limits(turn.setup, ending))
        if ending.error and turn.tool_calls:
            # Taking the turn back would make the model forget work that it has really done.
            self._return_to_draft(CONTINUE_PROMPT)
        elif ending.error:
            self.chat.failed_message_id = turn.message_id if self.chat.started else None
            self._return_to_draft(text)
            with suppress(TwodialsError):  # the harness has died, so its next start does this
                await self._take_back_failed_message(session)
        elif ending.interrupted:
            self._return_to_draft()
        if not self.chat.started:  # the next message begins a new conversation
            await session.close()
        return not ending.interrupted or bool(self.chat.waiting)

    async def _update_limits(self, setup: SessionSetup, ending: TurnEnded) -> None:
        limits, known = self._context.limits, len(self.entries)
        await limits.after_turn(setup.model, answered=bool(ending.answered and not ending.error))
        if ending.hit_limit:
            await limits.prepare_other_models()
            choice = self.chat.choice
            self.met_limit = len(self.entries) == known and choice is not None and choice.key == setup.model.key
            self._on_change()

    def _return_to_draft(self, *failed: str) -> None:
        """Moves the failed and the still queued messages back into the draft."""
        chat = self.chat
        if returned := [*failed, *chat.waiting]:
            if len(returned) == 1 and not chat.draft:
                self.once = self.once or self._last_once
            chat.draft = "\n\n".join(filter(None, [*returned, chat.draft]))
            if chat.draft.startswith("/") and chat.draft != returned[0]:
                chat.draft = f" {chat.draft}"  # or the later messages would be the command's arguments
            chat.waiting, self._outgoing = [], []
            self._context.layout.save(chat)
            self._on_change()
