"""The part of the chat screen that is about the draft: typing it, completing it, and sending it."""

from collections.abc import Awaitable, Callable, Generator
from contextlib import contextmanager

from textual import events
from textual.worker import Worker

from ...catalog.commands import OWN_COMMANDS, Command, command_name, find_command
from ...widgets.app_sized_screen import AppSizedScreen
from ...widgets.bars import Bar
from ...widgets.composer import Composer
from ...widgets.drawing.completions import completion_lines
from ..chat.workspace import Workspace
from ..services.background import describe_error
from ..storage.drafts import DRAFT_LIMIT_TEXT, exceeds_draft_limit
from ..storage.layout import Chat
from .completer import Completer
from .image_notes import ImageNotes
from .key_queue import KeyQueue
from .recall import Recall
from .timers import Timers

FRAME_SECONDS = 0.05  # between paints of a streaming reply
_PAUSE_SECONDS = 0.3  # from a key until the draft is saved and the harness starts
_DIAL_COMMANDS, _CLOSING_COMMANDS = ("model", "effort", "fast", "plan"), ("clear", "new")


class ComposingScreen(AppSizedScreen[None], inherit_bindings=False):
    def __init__(self, workspace: Workspace, keys: KeyQueue) -> None:
        super().__init__()
        self.workspace, self.keys = workspace, keys
        self._synced = (workspace.chat.id, "")  # the chat and the draft that the composer was last known to hold
        self._unsaved_draft, self.terminal_has_focus = False, True
        self._cleared: tuple[Chat, str] | None = None  # by Ctrl+C, with nothing typed since
        self._flows: dict[object, Worker[None]] = {}
        self._key_holders: list[Worker[None]] = []  # flows for which later keys wait, and which Escape ends
        self._images = ImageNotes(workspace)

    def show(self) -> None:
        """Redraws the screen from the workspace."""
        raise NotImplementedError

    def _make_composer(self) -> None:
        self.composer, self.completions = Composer(), Bar(completion_lines, "completions")
        self.composer.takes_key, self._delayed = self._takes_key, Timers(self)
        self._completer = Completer(self.workspace, self.composer, self.completions, lambda: self.workspace.on_change())
        self.composer.refuse_yank = self.refuse_oversized_paste
        self._recall = Recall(self.workspace, self.composer)

    # Running actions

    @contextmanager
    def attempt(self) -> Generator[None]:
        """Wraps an action: turns its error into a notice, and repaints at once when it ends."""
        self._read_draft()
        try:
            yield
        except Exception as error:
            self.workspace.notes.show(describe_error(error), warning=True)
        if self.is_attached:
            self.show()

    def run_flow[*Arguments](
        self, flow: Callable[[*Arguments], Awaitable[object]], *arguments: *Arguments
    ) -> Worker[None]:
        """Runs an action that waits for a dialog or a harness, unless the same one is still running."""

        async def run() -> None:
            with self.attempt():
                try:
                    await flow(*arguments)
                except BaseException:
                    if worker in self._key_holders:  # a held message was meant for the chat that did not open
                        self.keys.discard_key("enter")
                    raise

        worker = self._flows.get(flow)
        if not worker or worker.is_finished or worker.is_cancelled:
            self.save_draft()
            worker = self._flows[flow] = self.run_worker(run)
        return worker

    def run_flow_before_keys[*Arguments](
        self, flow: Callable[[*Arguments], Awaitable[object]], *arguments: *Arguments
    ) -> None:
        """Run a flow that may change the active chat or its model. Later keys wait, or would go to the previous one."""
        self._key_holders = [*self._running_key_holders, self.run_flow(flow, *arguments)]

    def on_worker_state_changed(self) -> None:
        self.keys.wake()

    @property
    def _running_key_holders(self) -> list[Worker[None]]:
        return [worker for worker in self._key_holders if not (worker.is_finished or worker.is_cancelled)]

    @property
    def _holds_keys(self) -> bool:
        return bool(self._running_key_holders) and self.is_active

    def with_model(self, action: Callable[[], None]) -> None:
        """Runs an action on the dials. At a first launch it waits for the model list, and so do later keys."""
        workspace = self.workspace

        async def once_listed() -> None:
            await workspace.context.lists.ensure(workspace.dials.harness)
            action()

        if workspace.chat.choice:
            with self.attempt():
                action()
        else:
            self.run_flow_before_keys(once_listed)

    # The draft

    def _show_draft(self) -> None:
        chat = self.workspace.chat
        if self._synced != (chat.id, chat.draft):
            self.composer.show(chat.draft, reset_undo=self._synced[0] != chat.id)
            self._synced = chat.id, chat.draft
            self._completer.close()
            if chat.draft:
                self._delayed.start(_PAUSE_SECONDS, self._check_images)

    def _read_draft(self) -> None:
        chat = self.workspace.chat
        if self._synced == (chat.id, chat.draft) and (draft := self.composer.draft) != chat.draft:
            if self._cleared:  # its note no longer holds
                self.workspace.notes.current = []
                self.workspace.on_change()
            has_command = chat.draft.startswith("/") or draft.startswith("/")
            chat.draft, self._unsaved_draft, self._cleared = draft, True, None
            self._synced = chat.id, chat.draft
            wait = _PAUSE_SECONDS if chat.draft else FRAME_SECONDS  # an emptied draft is saved sooner
            for call in (self.save_draft, self._follow_draft):
                if call not in self._delayed.pending or not chat.draft:  # further keys do not delay it
                    self._delayed.start(wait, call)
            session = self.workspace.controller.session
            # A command can have its own model and effort, and a waiting request opens once the draft is empty.
            if has_command or (session and session.agent_requests):
                self.workspace.on_change()

    def insert_into_draft(self, event: events.Key | events.Paste) -> None:
        if isinstance(event, events.Paste):
            self.composer.on_paste(event)
        else:
            self.composer.insert(event.character or "")
        self._read_draft()

    def refuse_oversized_paste(self, text: str) -> bool:
        """Return True, with a notice, if pasting `text` would take the draft past its limit."""
        if not exceeds_draft_limit(self.composer.draft, text):
            return False
        self.workspace.notes.show(f"Nothing was pasted: {DRAFT_LIMIT_TEXT}. Name the file with @ instead", True)
        return True

    def on_text_area_changed(self) -> None:
        self._read_draft()
        self._completer.follow()

    on_text_area_selection_changed = on_text_area_changed

    def save_draft(self) -> None:
        self._read_draft()
        if self._unsaved_draft:
            self._unsaved_draft = False
            self.workspace.save_draft()

    def save_last_draft(self) -> None:
        """On quitting, a draft that Ctrl+C has just cleared is kept too, since Up would no longer bring it back."""
        self.save_draft()
        if self._cleared and not (chat := self._cleared[0]).draft and not chat.closed:
            chat.draft = self._cleared[1]
            self.workspace.context.layout.save(chat)

    def _follow_draft(self) -> None:
        self.workspace.controller.follow_draft()
        self._check_images()

    def _check_images(self) -> None:
        async def check() -> None:
            if await self._images.check():
                self.workspace.on_change()

        self.run_worker(check, group="images", exclusive=True)

    def _takes_key(self, key: str) -> bool:
        async def recall() -> None:
            self._read_draft()
            if key == "up" and not self.workspace.chat.draft and self.workspace.controller.can_withdraw:
                self.workspace.controller.withdraw_last()
                return self.show()
            await self._recall.step(back=key == "up")
            self._read_draft()
            self._completer.close()  # or its list would take the next Up

        return self._completer.takes_key(key) or (self._recall.takes_key(key) and self.composer.call_later(recall))

    async def action_complete_or_switch_chat(self) -> None:
        if not await self._completer.complete():
            await self.run_action("switch_chat(1)")

    def action_interrupt(self) -> None:
        with self.attempt():
            if self._completer.is_open:
                self._completer.close()
            elif self._holds_keys:
                for worker in self._running_key_holders:
                    worker.cancel()
            elif self.workspace.controller.calls_in_background and not self.workspace.controller.busy:
                from .flows.chats import stop_background_work

                self.run_flow(stop_background_work, self.app, self.workspace)
            else:
                self.workspace.controller.interrupt()

    def action_copy_or_stop(self) -> None:
        with self.attempt():
            chat = self.workspace.chat
            if selected := self.get_selected_text() or self.composer.unfolded(self.composer.selected_text):
                self.app.copy_to_clipboard(selected)
                self.clear_selection()
                self.workspace.notes.show("Copied")
            elif self.workspace.controller.busy:
                self.workspace.controller.interrupt()
            elif draft := chat.draft:
                self._recall.note(draft)
                self.composer.clear()
                self._read_draft()
                self._cleared = chat, draft
                self.workspace.notes.show("Draft cleared: ↑ brings it back. Ctrl+C again quits, and keeps it")
            else:
                self.call_later(self.run_action, "app.quit")

    # Sending

    async def on_composer_submitted(self) -> None:
        await self.action_send()

    async def action_send(self) -> None:
        with self.attempt():
            workspace, draft = self.workspace, self.workspace.chat.draft
            if not draft.strip():
                return
            self._completer.close()
            command = find_command(OWN_COMMANDS, command_name(draft))
            if command and not self._must_wait(command):
                await self._run_own_command(command)
            elif command_name(draft.lstrip()):
                self.run_flow_before_keys(self._send_command)  # or later keys would join its draft
            # Later keys wait for this handler, while the event loop goes on.
            elif workspace.dials.model and await workspace.context.may_chat(workspace.dials.harness):
                workspace.send()
            else:
                from .flows.sending import send_when_ready

                self.run_flow(send_when_ready, self.app, workspace, self.save_draft)

    async def _send_command(self) -> None:
        from .flows.commands import send_command

        if command := find_command(OWN_COMMANDS, command_name(self.workspace.chat.draft)):
            await self._run_once_ready(command)
        else:
            await send_command(self.app, self.workspace, self.save_draft, self._run_once_ready)

    def _must_wait(self, command: Command) -> bool:
        if command.name in _CLOSING_COMMANDS:
            session = self.workspace.controller.session
            return bool(session and (session.has_used_tools or session.calls_in_background))
        return command.name in _DIAL_COMMANDS and bool(self._not_yet_listed)

    @property
    def _not_yet_listed(self) -> list[str]:
        lists = self.workspace.context.lists
        needed = dict.fromkeys([self.workspace.dials.harness, *lists.main])
        return [name for name in needed if not ((listing := lists.listing(name)).models or listing.problem)]

    async def _run_once_ready(self, command: Command) -> None:
        from .flows.chats import may_stop_background_work

        for name in self._not_yet_listed if command.name in _DIAL_COMMANDS else ():
            await self.workspace.context.lists.ensure(name)
        yes = "Stop it, and start a new chat"
        if command.name not in _CLOSING_COMMANDS or await may_stop_background_work(self.app, self.workspace, yes):
            await self._run_own_command(command)

    async def _run_own_command(self, command: Command) -> None:
        from .flows.own_commands import run_own_command

        draft = self.workspace.chat.draft
        action = run_own_command(self.workspace, command)
        self._recall.note(draft)
        self.show()
        if action:
            await self.run_action(action)

    def on_screen_suspend(self) -> None:
        self.keys.wake()
