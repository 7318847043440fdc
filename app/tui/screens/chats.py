"""The searchable list of this folder's chats and of the harnesses' own conversations. Its result is the row to open."""

import asyncio
import time
from itertools import islice

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from ....catalog.text import one_line, plural
from ....widgets.drawing.chat_rows import chat_row
from ....widgets.drawing.spans import Line
from ....widgets.menu import SEARCH_BINDINGS, Menu
from ...chat.opening import forget
from ...chat.workspace import Workspace
from ...services.background import describe_error
from ...services.conversation_list import ListedChat
from ..recent_chats import listed_chats, row_view
from .choice import confirm, show_message
from .dialog import Dialog
from .prompt import LineInput

_FIRST_BATCH = 20
_PAINT_SECONDS = 0.05  # so that reading on does not hold up the first rows


class ChatsScreen(Dialog[ListedChat]):
    DEFAULT_CLASSES = "full-screen"
    BINDINGS = [
        Binding("enter", "open", "open", priority=True),
        Binding("delete", "forget", "forget", priority=True),
        *SEARCH_BINDINGS,
    ]

    def __init__(self, workspace: Workspace, query: str = "") -> None:
        super().__init__("Chats in this folder")
        self._workspace = workspace
        self._rows: list[ListedChat] = []
        self._found: list[ListedChat] = []
        self._is_complete = self._enter_is_waiting = False
        self._search = LineInput(query, placeholder="Type to search titles, harnesses and models")
        self._menu, self._status = Menu(self._draw_row), Static(markup=False, classes="below-text muted")
        self._menu.can_focus = False

    def compose_content(self) -> ComposeResult:
        yield from (self._search, self._menu, self._status)

    def on_mount(self) -> None:
        self.run_worker(self._load)

    async def _load(self) -> None:
        rows, count = listed_chats(self._workspace), _FIRST_BATCH
        while batch := await asyncio.to_thread(lambda count=count: list(islice(rows, count))):
            self._rows += batch
            self._show(self._found + [row for row in batch if row.matches(self._search.value)])
            await asyncio.sleep(_PAINT_SECONDS if count == _FIRST_BATCH else 0)
            count *= 4  # each batch rebuilds the list
        self._is_complete = True
        self._show(self._found)

    def _show(self, found: list[ListedChat], from_top: bool = False) -> None:
        highlighted = self._menu.highlighted
        if from_top or not self._found:  # the chat in front is the one least likely to be wanted
            highlighted = int(len(found) > 1 and found[0].chat is self._workspace.chat)
        self._found = found
        self._menu.set_rows(len(found), highlighted or 0)
        self._update_status()
        if self._enter_is_waiting:
            self.action_open()

    def _draw_row(self, index: int, width: int) -> Line:
        return chat_row(row_view(self._workspace, self._found[index], time.time()), width)

    def _update_status(self) -> None:
        count = f"{len(self._found):,} of " if self._search.value.strip() else ""
        self._status.border_title = (
            f" {count}{plural(len(self._rows), 'chat')}{'' if self._is_complete else ' so far'} "
        )
        if row := self._highlighted:
            title = self._workspace.context.lists.listing(row.harness).title
            place = f"Begun in {title}" if not row.chat else "Closed" if row.chat.closed else "● Open in a tab"
            self._status.update(f"{one_line(row.title)}\n{place} · {one_line(row.id)}")
        else:
            nothing = "No chat matches" if self._rows else "There are no chats here yet"
            self._status.update(nothing if self._is_complete else "Reading…")

    @property
    def _highlighted(self) -> ListedChat | None:
        return self._found[self._menu.highlighted or 0] if self._found else None

    def on_input_changed(self, event: LineInput.Changed) -> None:
        self._show([row for row in self._rows if row.matches(event.value)], from_top=True)

    def on_option_list_option_highlighted(self) -> None:
        self._update_status()

    def on_option_list_option_selected(self) -> None:
        self.action_open()

    async def action_menu(self, action: str) -> None:
        await self._menu.run_action(action)

    def action_open(self) -> None:
        self._enter_is_waiting = not (self._found or self._is_complete)
        if self._highlighted:
            self.close(self._highlighted)

    def action_forget(self) -> None:
        if row := self._highlighted:
            self.run_worker(self._forget(row))

    async def _forget(self, row: ListedChat) -> None:
        kept = "The harness's own record stays, and the chat is listed again if it is used there."
        body = [row.title, "", f"twodials deletes its transcript and draft. {kept}" if row.chat else kept]
        if await confirm(self.app, "Forget this chat?", body, "Forget it", default=False):
            try:
                await forget(self._workspace, row)
            except Exception as error:
                return await show_message(self.app, "It was not forgotten", [describe_error(error)])
            self._rows = [other for other in self._rows if other is not row]
            self._show([other for other in self._found if other is not row])
