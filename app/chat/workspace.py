"""A window's chats, and which of them is in front. The screen displays this state and calls it."""

import time
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from ...catalog.choice import Choice, ChoiceRequest
from ...catalog.commands import Command
from ...catalog.errors import TwodialsError
from ...catalog.models import Model
from ...catalog.preview import Note
from ..services.context import Context
from ..storage.chat_locks import ChatLocks
from ..storage.layout import Chat
from .commands import CommandLists
from .controller import ChatController
from .dials import ChatDials
from .edited_draft import recover_edited_draft
from .notes import Notes
from .outgoing import Outgoing


class OpenInAnotherWindowError(TwodialsError):
    def __init__(self, chat: Chat) -> None:
        super().__init__(f"“{chat.label}” is open in another twodials window")


class Workspace:
    def __init__(self, context: Context, request: ChoiceRequest | None = None, chat: Chat | None = None) -> None:
        """The model lists that `request` needs must already be loaded. `chat` is the one to open, stored or not."""
        self.context = context
        self.on_change: Callable[[], None] = lambda: None
        self.notes = Notes(self._changed)
        self._layout_stamp = context.layout.stamp  # to detect later writes by other windows
        self.chats = context.layout.chats(context.folder)
        self.commands = CommandLists(context)
        self._locks = ChatLocks(context.home)
        self._controllers: dict[str, ChatController] = {}
        context.lists.on_change = self._lists_changed
        context.limits.on_change = self._changed
        self._start(request or ChoiceRequest(), chat)
        if problems := dict.fromkeys(context.settings.problems + context.layout.problems):
            self.notes.sticky = Note("\n".join(problems), True)

    def _start(self, request: ChoiceRequest, named: Chat | None) -> None:
        has_request = request != ChoiceRequest()
        last = named or max([] if has_request else self.open_chats, key=lambda chat: chat.used_at, default=None)
        locked = last and self._lock_chat(last)
        if named and not locked:
            offer = ". Start twodials and press Ctrl+R there to go on in a fork of it" if named.started else ""
            raise TwodialsError(f"{OpenInAnotherWindowError(named)}{offer}")
        self._bring_to_front(locked or self._create_chat(), is_new=not locked)
        if last and not locked:
            self.notes.sticky = Note(f"{OpenInAnotherWindowError(last)}, so this is a new chat")
        if has_request:
            choice = self.context.choose(request, None if self.controller.is_untouched else self.chat.choice)
            if self.dials.leaves_harness(choice):
                raise TwodialsError("That chat has begun on another harness. Leave out --chat to start a new one")
            self.dials.start_with(choice)
        elif named:
            self.save()

    @property
    def open_chats(self) -> list[Chat]:
        return [chat for chat in self.chats if not chat.closed]

    @property
    def controller(self) -> ChatController:
        return self._controllers[self.chat.id]

    @property
    def controllers(self) -> list[ChatController]:
        """Those of the chats that have been in front."""
        return list(self._controllers.values())

    def controller_of(self, chat: Chat) -> ChatController | None:
        return self._controllers.get(chat.id)

    def save(self) -> None:
        self.context.layout.save_as_used(self.chat)

    def save_draft(self) -> None:
        self.chat.used_at = time.time()
        self.context.layout.save_draft(self.chat)

    def new_chat(self, choice: Choice | None = None) -> None:
        self.context.settings.reload()
        self._bring_to_front(self._create_chat(), is_new=True)
        if choice:
            self.dials.start_with(choice)
        self.save()

    def select(self, chat: Chat, replace_empty: bool = False) -> None:
        """Brings the chat to the front, reopening it if it is closed. With `replace_empty`, an unused tab gives way."""
        if not (locked := self._lock_chat(chat)):
            raise OpenInAnotherWindowError(chat)
        before, is_unused = self.chat, self._is_unused
        self.notes.sticky = None
        self._bring_to_front(locked)
        if replace_empty and is_unused and before is not locked:
            self._drop(before)
        self.save()

    def _lock_chat(self, chat: Chat) -> Chat | None:
        """Locks the chat and reloads it if another window has saved since. None if another window has it open."""
        known = next((other for other in self.chats if other.id == chat.id), None)
        if known and self._locks.holds(chat.id):
            return known
        if not self._locks.take(chat.id):
            return None
        if known:
            chat = known
        else:  # a harness's conversation, or a chat that another window has made
            self.chats.append(chat)
        if self.context.layout.stamp != self._layout_stamp:
            stored = self.context.layout.chats(self.context.folder)
            self.chats[self.chats.index(chat)] = chat = next((saved for saved in stored if saved.id == chat.id), chat)
        self._controllers.pop(chat.id, None)
        return chat

    def rename(self, title: str) -> None:
        self.chat.title = title.strip()
        self.save()
        self.on_change()

    def cycle_chats(self, by: int) -> None:
        """Selects the next (1) or previous (-1) chat, skipping those that are open in other windows."""
        chats = self.open_chats
        index = chats.index(self.chat)
        others = (chats[index + 1 :] + chats[:index])[::by]
        if others:
            self.select(next((chat for chat in others if self._locks.is_free(chat.id)), others[0]))

    def start_over(self, title: str = "") -> None:
        """Closes the chat, and opens an empty one with the same model, effort and mode."""
        if self.controller.busy:
            raise TwodialsError("A reply is on its way. Wait for it, or press Escape")
        old = self.chat
        self.close_chat(open_new=True)
        self.chat.title, self.chat.mode = title, old.mode
        if old.choice:
            choice = old.choice if old.choice.fast is False else self.context.apply_default_speed(old.choice)
            self.dials.start_with(choice, old.this_chat_only)
        if old.started:
            self.notes.show("This is a new chat. Ctrl+R brings back the one before")

    def close_chat(self, open_new: bool = False) -> None:
        chat, controller, chats = self.chat, self.controller, self.open_chats
        index = chats.index(chat)
        controller.stop()
        chat.closed = True
        self.save()
        if self._is_unused:
            self._drop(chat)
        neighbours = [] if open_new else [*chats[index + 1 :], *reversed(chats[:index])]
        if free := next((other for other in neighbours if self._locks.is_free(other.id)), None):
            self.select(free)
        else:
            self.new_chat()
        controller.after_stopping(partial(self._release, chat))

    @property
    def _is_unused(self) -> bool:
        return self.controller.is_untouched and not (self.chat.draft or self.chat.title or self.controller.entries)

    def _drop(self, chat: Chat) -> None:
        self.chats = [other for other in self.chats if other.id != chat.id]
        self.context.layout.remove(chat.id)

    def remove(self, chat: Chat) -> None:
        """Takes the chat out of this window and out of the layout."""
        if not self._locks.take(chat.id):
            raise OpenInAnotherWindowError(chat)
        if chat is self.chat:
            self.close_chat()
        self._controllers.pop(chat.id, None)
        self._drop(chat)
        self.on_change()

    async def _release(self, chat: Chat) -> None:
        """Unlocks a closed chat once it is fully saved. Called after its harness has exited."""
        import asyncio

        if not await asyncio.to_thread(self.context.saver.flush) and chat.closed:
            self._locks.release(chat.id)

    async def shut_down(self) -> list[str]:
        """Ends every harness. Returns what could not be saved."""
        import asyncio

        self.on_change = lambda: None
        await asyncio.gather(*(controller.close() for controller in self._controllers.values()))
        failures = await asyncio.to_thread(self.context.saver.flush)
        self._locks.release_all()
        return failures

    def _create_chat(self) -> Chat:
        chat = Chat(str(self.context.folder))
        self._locks.take(chat.id)
        self.chats.append(chat)
        return chat

    def _bring_to_front(self, chat: Chat, is_new: bool = False) -> None:
        if self._controllers:
            self.controller.stop_if_unused()
        self.chat, chat.closed, self.notes.current = chat, False, []
        recovery_notes: list[Note] = []
        if chat.id not in self._controllers:
            recovery_notes = [] if is_new else self._recover_edited_draft(chat)
            self._controllers[chat.id] = ChatController(self.context, chat, self._changed, is_untouched=is_new)
            self.controller.on_mismatch = lambda mismatch: self.dials.correct_listing(mismatch)
        self.dials = ChatDials(self.context, self.controller, self.notes, self._changed, is_new)
        self.dials.fit_to_lists(announce=True)
        self.notes.current += recovery_notes
        self.on_change()

    def _recover_edited_draft(self, chat: Chat) -> list[Note]:
        try:
            if recover_edited_draft(self.context, chat):
                return [Note("The draft has the text that your editor saved")]
        except TwodialsError as error:
            return [Note(str(error), True)]
        return []

    def move_to_new_chat(self, choice: Choice, remember: bool) -> None:
        """Opens a new chat with this choice, and moves the draft to it."""
        old, draft = self.chat, self.chat.draft
        self.new_chat()
        self.chat.draft, self.chat.choice, old.draft = draft, old.choice, ""
        self.dials.commit(choice, remember)
        self.context.layout.save(old)

    @property
    def drafted_command(self) -> Command | None:
        return self.command_in(self.chat.draft)

    def command_in(self, text: str) -> Command | None:
        model = self.dials.model or Model(self.dials.harness, "", "")  # ours need none
        command = self.commands.named_by(text, model, self.controller.entries)
        if command and command.subagent and self.dials.model:
            return self.commands.as_run_by_subagent(command, self.dials.setup())
        is_as_set = command and command.keeps_level and self.dials.model and command.effort == self.dials.setup().level
        return replace(command, effort="") if command and is_as_set else command

    def send(self, text: str | None = None, command: Command | None = None) -> None:
        """Sends the draft. Given `text`, sends that instead and keeps the draft. Without `command` it stays text."""
        setup = self.dials.setup()
        shown = self.commands.setup_for(command, setup) if command else setup
        self.controller.submit(self.chat.draft if text is None else text, Outgoing(setup, shown, command))
        if text is None:
            self.chat.draft = ""
        self.controller.is_untouched = False
        self.notes.current, self.notes.sticky = [], None
        self.save()
        self.on_change()

    def _lists_changed(self) -> None:
        self.dials.fit_to_lists()
        self.on_change()

    def _changed(self) -> None:
        """For those that keep a callback, since the screen sets `on_change` later."""
        self.on_change()
