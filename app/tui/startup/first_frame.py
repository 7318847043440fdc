"""Draws the chat screen before Textual has loaded, with the same functions as the widgets use."""

from functools import cached_property, partial

from ....widgets.drawing.bars import Notices, centred, dials_bar, key_bar, notice_bar, tab_bar
from ....widgets.drawing.draft import draft_lines
from ....widgets.drawing.picker_view import PickerView
from ....widgets.drawing.spans import Line
from ...chat.workspace import Workspace
from .. import view
from .early_keys import PICK


class FirstFrame:
    """Only previews the keys, which take effect when the real screen gets them. It draws no transcript."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    @cached_property
    def _picker(self) -> PickerView:
        picker = PickerView(partial(view.preview, self._workspace))
        picker.enter_is_for_this_chat = not self._workspace.dials.remembers_picks
        picker.open(view.model_menu(self._workspace))
        return picker

    def draw(self, typed: str, width: int, height: int) -> list[Line]:
        """Each call's `typed` must extend that of the call before."""
        workspace, dials = self._workspace, view.dials(self._workspace)
        text, picking, query = typed.partition(PICK)
        layout = view.ChatLayout[list[Line]](
            tabs=tab_bar(view.tabs(workspace), width),
            transcript=[],
            picker=[],
            slider=[],
            notices=notice_bar(Notices([] if picking else view.notes(workspace), height), width),
            completions=[],
            composer=draft_lines(workspace.chat.draft + text, width, height, dials.harness, focused=not picking),
            dials=dials_bar(dials, width),
            hints=key_bar([] if picking else view.hints(workspace), width),
        )
        room = max(height - sum(map(len, layout)), 0)
        if picking:
            for key in query[len(self._picker.query.text) :]:
                self._picker.query.add(key)
            rows = min(room, view.PICKER_ROWS)
            layout.picker.extend(self._picker.draw(width, rows)[:rows])
            room -= rows
        layout.transcript.extend(
            centred([] if workspace.controller.entries or workspace.chat.started else view.WELCOME, room)
        )
        return [line for part in layout for line in part]
