"""The command palette: every action by group, with its key, narrowed as the user types. Its result is an action."""

from textual.app import ComposeResult
from textual.binding import Binding

from ....widgets.drawing.spans import Line, Span, pad
from ....widgets.menu import SEARCH_BINDINGS, Menu
from ..actions import GROUPS, Action, key_label
from .dialog import Dialog
from .prompt import LineInput

_KEY_WIDTH, _GROUP_WIDTH = 11, 18
_ROWS = [(group, action) for group, actions in GROUPS.items() for action in actions if action.key != "ctrl+p"]


def _found(query: str) -> list[tuple[str, Action]]:
    """Those that have every word. A title that begins with the query comes first."""
    words = query.lower().split()
    rows = [row for row in _ROWS if all(word in f"{row[1].title} {key_label(row[1].key)}".lower() for word in words)]
    return sorted(rows, key=lambda row: not row[1].title.lower().startswith(" ".join(words)))


class PaletteScreen(Dialog[str]):
    BINDINGS = [Binding("enter", "run", "run", priority=True), Binding("ctrl+p", "cancel"), *SEARCH_BINDINGS]

    def __init__(self) -> None:
        super().__init__("Commands")
        self._rows, self._search = _ROWS, LineInput(placeholder="Type to search")
        self._menu = Menu(self._draw_row)
        self._menu.can_focus = False
        self._menu.add_class("below-text").set_rows(len(_ROWS))

    def compose_content(self) -> ComposeResult:
        yield from (self._search, self._menu)

    def _draw_row(self, index: int, width: int) -> Line:
        group, action = self._rows[index]
        begins_group = not index or self._rows[index - 1][0] != group
        heading = pad(group if begins_group else "", _GROUP_WIDTH) if width > 90 else ""
        return [Span(heading, "strong"), Span(pad(key_label(action.key), _KEY_WIDTH), "accent"), Span(action.title)]

    def on_input_changed(self, event: LineInput.Changed) -> None:
        self._rows = _found(event.value)
        self._menu.set_rows(len(self._rows))
        self._menu.border_title = "" if self._rows else " No command matches "

    async def action_menu(self, action: str) -> None:
        await self._menu.run_action(action)

    def on_option_list_option_selected(self) -> None:
        self.action_run()

    def action_run(self) -> None:
        if self._rows:
            self.close(self._rows[self._menu.highlighted or 0][1].name)
