"""The screen that searches a gateway's models and ticks those to offer. Its result is the ticked ids."""

from collections.abc import Collection

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import HorizontalGroup
from textual.widgets import Label, Static

from ....catalog.search import SearchIndex
from ....catalog.text import one_line
from ....widgets.drawing.model_rows import column_titles, model_row
from ....widgets.drawing.spans import Line
from ....widgets.menu import SEARCH_BINDINGS, Menu, checkbox
from .dialog import Dialog
from .prompt import LineInput


class GatewayModelsScreen(Dialog[set[str]]):
    DEFAULT_CLASSES = "full-screen"
    BINDINGS = [
        Binding("tab", "tick", "tick"),
        Binding("ctrl+a", "tick_all", "tick all found", key_display="^a", priority=True),
        Binding("enter", "save", "save", priority=True),
        Binding("home", "menu('first')", priority=True),
        Binding("end", "menu('last')", priority=True),
        *SEARCH_BINDINGS,
    ]

    def __init__(self, gateway_name: str, index: SearchIndex, ticked: Collection[str]) -> None:
        super().__init__(f"Models to offer from {gateway_name}")
        self._index, self._found, self._ticked = index, index.models, set(ticked)
        self._search, self._column_titles = LineInput(placeholder="Type to search"), Label(classes="muted")
        self._menu, self._status = Menu(self._draw_row), Static(markup=False, classes="below-text")
        self._menu.can_focus = False
        self._menu.set_rows(len(self._found))

    def compose_content(self) -> ComposeResult:
        yield from (HorizontalGroup(self._search, self._column_titles), self._menu, self._status)

    def on_resize(self) -> None:
        self._column_titles.update(column_titles(self.size.width - 6).text + " ")
        self._update_status()

    def _draw_row(self, index: int, width: int) -> Line:
        model = self._found[index]
        return [checkbox(model.id in self._ticked), *model_row(model, width, False)[2:]]

    def _update_status(self) -> None:
        model_id = one_line(self._found[self._menu.highlighted or 0].id) if self._found else "No model matches"
        self._status.update(model_id)
        self._status.border_title = f" {len(self._ticked):,} of {len(self._index.models):,} ticked "

    def on_input_changed(self, event: LineInput.Changed) -> None:
        if event.value == " ":  # Space ticks while the search is empty, as in the other checklists
            with self._search.prevent(LineInput.Changed):
                self._search.value = ""
            return self.action_tick()
        self._found = self._index.search(event.value)[0]
        self._menu.set_rows(len(self._found))
        self._update_status()

    def on_option_list_option_highlighted(self) -> None:
        self._update_status()

    def on_option_list_option_selected(self) -> None:
        self.action_tick()

    async def action_menu(self, action: str) -> None:
        await self._menu.run_action(action)

    def action_tick(self) -> None:
        if self._found:
            self._set_ticked(self._ticked ^ {self._found[self._menu.highlighted or 0].id})

    def action_tick_all(self) -> None:
        found = {model.id for model in self._found}
        self._set_ticked(self._ticked - found if found <= self._ticked else self._ticked | found)

    def _set_ticked(self, ids: set[str]) -> None:
        self._ticked = ids
        self._menu.redraw()
        self._update_status()

    def action_save(self) -> None:
        if not self._ticked:
            self.action_tick()  # the user surely means the highlighted model, and not none
        self.close(self._ticked)
