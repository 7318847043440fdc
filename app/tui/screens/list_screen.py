"""The base of Settings and Subagents: a full-screen list, with the highlighted row's details below it."""

import asyncio
from collections.abc import Awaitable, Callable

from textual.app import ComposeResult

from ....widgets.drawing.spans import Line
from ....widgets.menu import Menu
from ....widgets.text_view import Paragraph, TextView
from ...services.background import describe_error
from .choice import Paragraphs, show_message
from .dialog import Dialog


class ListScreen(Dialog[None]):
    AUTO_FOCUS = "Menu"
    DEFAULT_CLASSES = "full-screen"
    ERROR_TITLE = "Nothing was changed"

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.menu, self.details = Menu(self.draw_row, click_selects=False), TextView()
        self.details.can_focus = False
        self._editing = asyncio.Lock()

    def compose_content(self) -> ComposeResult:
        yield from (self.menu, self.details)

    async def reload(self) -> None:
        """Reads the rows and calls `menu.set_rows`. It runs after every edit."""
        raise NotImplementedError

    def draw_row(self, index: int, width: int) -> Line:
        raise NotImplementedError

    def describe_row(self, index: int) -> Paragraphs:
        raise NotImplementedError

    def action_open(self) -> None:
        """Enter, or a click on the highlighted row."""
        raise NotImplementedError

    def on_option_list_option_selected(self) -> None:
        self.action_open()

    async def reload_or_close(self) -> None:
        try:
            await self.reload()
        except Exception:
            self.close()  # the error becomes a notice on the chat screen, which this one would cover
            raise

    def on_option_list_option_highlighted(self) -> None:
        if (index := self.menu.highlighted) is not None:
            self.details.show(self.describe_row(index))
            self.details.border_title = f" {index + 1:,} of {self.menu.option_count:,} "

    def run_edit(self, edit: Callable[[], Awaitable[object]]) -> None:
        """Runs the edit after any earlier one, shows its error in a dialog, and reloads the list."""

        async def run() -> None:
            async with self._editing:
                try:
                    await edit()
                except Exception as error:
                    await show_message(self.app, self.ERROR_TITLE, [Paragraph(describe_error(error), "warning")])
                await self.reload_or_close()

        self.run_worker(run)

    def action_cancel(self) -> None:
        """Waits for an edit in progress, whose error would otherwise be lost."""

        async def close() -> None:
            async with self._editing:
                self.close()

        self.run_worker(close)
