"""The list of themes. Each shows while it is highlighted, and Escape brings back the one before."""

from textual.app import App

from ....widgets.menu import Menu
from .choice import ChoiceDialog


def _order(name: str) -> tuple[bool, str]:
    return not name.startswith("twodials"), name


class ThemeDialog(ChoiceDialog):
    def __init__(self, app: App[None]) -> None:
        self._names, self._before = sorted(app.available_themes, key=_order), app.theme
        super().__init__("Theme", options=self._names, start=self._names.index(app.theme))

    def on_option_list_option_highlighted(self, event: Menu.OptionHighlighted) -> None:
        self.app.theme = self._names[event.option_index]

    def action_confirm(self) -> None:
        """A digit closes the dialog before its row is reported as highlighted."""
        self.app.theme = self._names[self._menu.highlighted or 0]
        super().action_confirm()

    def action_cancel(self) -> None:
        self.app.theme = self._before
        super().action_cancel()
