"""The model picker as a screen of its own, to choose for a template, a favourite, a default or a subagent."""

from collections.abc import Callable

from textual.app import ComposeResult

from ....catalog.choice import Choice
from ....catalog.model_menu import ModelMenu
from ....catalog.preview import Note, choice_notes
from ....widgets.drawing.picker_view import PickerView
from ....widgets.picker import ModelPicker
from ...services.model_lists import ModelLists
from .dialog import Dialog


class PickerScreen(Dialog[Choice]):
    def __init__(
        self,
        title: str,
        lists: ModelLists,
        current: Choice | None,
        harness: str | None = None,
        max_notes: int | None = None,
        about: str = "",
        annotate: Callable[[ModelMenu], ModelMenu] = lambda menu: menu,
    ) -> None:
        """Lists one harness's models, or without `harness` those of all."""
        super().__init__(title)

        def preview(choice: Choice) -> list[Note]:
            model = lists.require(choice.harness, choice.model)
            notes = choice_notes(lists.listing(choice.harness), model, choice)
            notes = [note for note in notes if note.warning or note in notes[:max_notes]]
            return [*notes, Note(about, True)] if about else notes

        self._lists, self._harness, self._current, self._annotate = lists, harness, current, annotate
        self._picker = ModelPicker(PickerView(preview, title, for_chat=False, offers_fast=max_notes is None))

    def _model_menu(self) -> ModelMenu:
        listings = [self._lists.listing(self._harness)] if self._harness else self._lists.all()
        return self._annotate(ModelMenu(listings, self._lists.likely_harness, self._current))

    def compose(self) -> ComposeResult:
        yield self._picker  # it draws its own frame

    def on_mount(self) -> None:
        self._picker.open(self._model_menu(), self._lists.refreshing)
        self.set_focus(self._picker)

    def on_model_picker_id_typed(self, message: ModelPicker.IdTyped) -> None:
        async def ask() -> None:
            await self._lists.ensure(message.typed.harness, [message.typed.id])
            self._picker.update(self._model_menu(), self._lists.refreshing)

        self.run_worker(ask)

    def on_choice_panel_picked(self, message: ModelPicker.Picked) -> None:
        self.close(message.choice)

    def on_choice_panel_cancelled(self) -> None:
        self.close()
