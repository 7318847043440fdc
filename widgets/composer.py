"""The text box in which a message is written."""

import re
from collections.abc import Callable
from typing import cast

from rich.text import Text
from textual import events
from textual.message import Message
from textual.widgets import TextArea
from textual.widgets.text_area import Document, Edit, EditResult, Location

from ..catalog.text import mask_controls, plural
from .drawing.spans import Line
from .palette import palette_of
from .text_boundaries import Boundary, align_to_grapheme, find_boundary, find_grapheme_end, find_grapheme_start

_NEW_LINE_KEYS = ("ctrl+j", "shift+enter", "alt+enter")
_LONG_LINES, _LONG_CHARACTERS = 10, 1_000  # a paste beyond either is folded
_FOLD = re.compile(r"\[Paste \d+: [\d,]+ \w+\]")


class Composer(TextArea):
    """Its `text` has a short label for each long paste, and its `draft` has the paste itself."""

    BINDINGS = [
        ("ctrl+underscore", "undo"),  # as in Claude Code, since Ctrl+Z suspends
        # As in readline. TextArea's own actions stop at a soft wrap, and have other word boundaries.
        ("ctrl+b", "cursor_left"),
        ("ctrl+f", "cursor_right"),
        ("ctrl+a", "move_to('line_start')"),
        ("ctrl+e", "move_to('line_end')"),
        ("alt+b", "move_to('word_start')"),
        ("alt+f", "move_to('word_end')"),
        ("ctrl+u", "delete_to('line_start')"),
        ("ctrl+k", "delete_to('line_end')"),
        ("ctrl+w", "delete_to('previous_whitespace')"),
        ("alt+backspace", "delete_to('word_start')"),
        ("alt+d", "delete_to('word_end')"),
        ("ctrl+y", "yank"),
    ]

    class Submitted(Message):
        pass

    def __init__(self) -> None:
        super().__init__(highlight_cursor_line=False)
        self.cursor_blink = False  # an idle app then paints nothing
        self._meters: object = None
        self.takes_key: Callable[[str], bool] = lambda _: False  # lets a list above the composer have a key first
        self._pastes: dict[str, str] = {}  # by their labels
        self.refuse_yank: Callable[[str], bool] = lambda _: False  # receives the unfolded text
        self._killed_text = ""  # with its pastes folded; a label stays valid, since `_pastes` never drops one
        self._is_after_kill = False  # no other edit or cursor movement has followed the last kill

    @property
    def draft(self) -> str:
        return self.unfolded(self.text)

    def unfolded(self, text: str) -> str:
        return _FOLD.sub(lambda label: self._pastes.get(label[0], label[0]), text) if self._pastes else text

    def show(self, draft: str, reset_undo: bool) -> None:
        """Pass `reset_undo` on changing chats, so that Undo cannot bring back the other chat's draft."""
        if draft != self.draft or reset_undo:
            for label, pasted in reversed(self._pastes.items()):
                draft = draft.replace(pasted, label)
            self.load_text(draft)
            self.move_cursor(self.document.end)

    def show_meters(self, line: Line) -> None:
        """Puts them in the top edge."""
        if self._meters != (shown := (line, palette := palette_of(self.app))):
            self._meters = shown
            self.border_title = Text.assemble(*((span.text, palette[span.role]) for span in line))

    @property
    def before_cursor(self) -> str:
        row, column = self.cursor_location
        return self.document[row][:column]

    def replace_before_cursor(self, length: int, text: str) -> None:
        row, column = self.cursor_location
        self.replace(text, (row, column - length), (row, column), maintain_selection_offset=False)

    def on_paste(self, event: events.Paste) -> None:
        event.prevent_default()
        event.stop()
        text = re.sub(r"\r\n?", "\n", event.text)
        lines = text.rstrip("\n").count("\n") + 1
        known = next((label for label, pasted in self._pastes.items() if pasted == text), None)
        if known and self.before_cursor.endswith(known):  # pasting it again unfolds it
            return self.replace_before_cursor(len(known), text)
        if lines > _LONG_LINES or len(text) > _LONG_CHARACTERS:
            size = plural(lines, "line") if lines > 1 else plural(len(text), "character")
            label = known or f"[Paste {len(self._pastes) + 1}: {size}]"
            self._pastes[label], text = text, label
        self.replace(text, *self.selection, maintain_selection_offset=False)

    def edit(self, edit: Edit) -> EditResult:
        """A label is changed whole or not at all, since a damaged one would be sent in place of its paste."""
        self._is_after_kill = False
        if self._pastes:
            is_insertion, end = edit.top == edit.bottom, self._label_around(edit.bottom)[1]
            edit.from_location, edit.to_location = end if is_insertion else self._label_around(edit.top)[0], end
        return super().edit(edit)

    def _label_around(self, place: Location) -> tuple[Location, Location]:
        row, column = place
        for label in _FOLD.finditer(self.document[row] if row < self.document.line_count else ""):
            if label.start() < column < label.end() and label[0] in self._pastes:
                return (row, label.start()), (row, label.end())
        return place, place

    def get_cursor_left_location(self) -> Location:
        """TextArea uses this for both Left and Backspace, and would step by one code point."""
        row, column = self.cursor_location
        if column == 0:
            return super().get_cursor_left_location()
        return row, find_grapheme_start(self.document[row], column)

    def get_cursor_right_location(self) -> Location:
        """TextArea uses this for both Right and Delete, and would step by one code point."""
        row, column = self.cursor_location
        if column == len(self.document[row]):
            return super().get_cursor_right_location()
        return row, find_grapheme_end(self.document[row], column)

    def get_cursor_up_location(self) -> Location:
        return self._align_location(super().get_cursor_up_location())

    def get_cursor_down_location(self) -> Location:
        return self._align_location(super().get_cursor_down_location())

    def get_target_document_location(self, event: events.MouseEvent) -> Location:
        return self._align_location(super().get_target_document_location(event))

    def _align_location(self, location: Location, *, forward: bool = False) -> Location:
        row, column = location
        return row, align_to_grapheme(self.document[row], column, forward=forward)

    def action_move_to(self, boundary: Boundary) -> None:
        self.move_cursor(self._locate_boundary(boundary))

    def action_delete_to(self, boundary: Boundary) -> None:
        """Kills the selection, or else up to `boundary`. At a line's boundary, kills the line break."""
        if not self.selection.is_empty:
            self._kill_to(self.selection.start)
        elif (target := self._locate_boundary(boundary)) != self.cursor_location:
            self._kill_to(target)
        elif boundary == "line_start":
            self._kill_to(self.get_cursor_left_location())
        elif boundary == "line_end":
            self._kill_to(self.get_cursor_right_location())

    def _kill_to(self, target: Location) -> None:
        """Deletes from the cursor to `target`, and stores the text. Consecutive kills accumulate, as in readline."""
        if target == self.cursor_location:
            return
        is_backward = target < self.cursor_location
        previous_text = self._killed_text if self._is_after_kill else ""
        result = self.delete(self.cursor_location, target, maintain_selection_offset=False)
        if is_backward:
            self._killed_text = result.replaced_text + previous_text
        else:
            self._killed_text = previous_text + result.replaced_text
        self._is_after_kill = True

    def action_yank(self) -> None:
        if self._killed_text and not self.refuse_yank(self.unfolded(self._killed_text)):
            self.replace(self._killed_text, *self.selection, maintain_selection_offset=False)

    def undo(self) -> None:
        """Ends a sequence of kills, since an undo bypasses `edit` and may leave the cursor unmoved."""
        self._is_after_kill = False
        super().undo()

    def watch_selection(self) -> None:
        self._is_after_kill = False

    def _locate_boundary(self, boundary: Boundary) -> Location:
        document = cast(Document, self.document)
        cursor_index = document.get_index_from_location(self.cursor_location)
        target_index = find_boundary(self.text, cursor_index, boundary)
        target = document.get_location_from_index(target_index)
        return self._align_location(target, forward=target_index > cursor_index)

    def watch_has_focus(self, _has_focus: bool) -> None:
        """Skips Textual's restyling, which would delay the picker. Only the cursor depends on the focus."""
        self.notify_style_update()  # or its cached line would keep the cursor as it was

    def on_resize(self) -> None:
        self.call_later(self.scroll_cursor_visible)  # once the text has been wrapped again

    def on_key(self, event: events.Key) -> None:
        if self.takes_key(event.key):
            pass
        elif event.key == "enter":
            self.post_message(self.Submitted())
        elif event.key in _NEW_LINE_KEYS:
            self.replace("\n", *self.selection, maintain_selection_offset=False)
        elif not (event.key.startswith("alt+") and event.is_printable):
            return
        event.stop()
        event.prevent_default()

    def get_line(self, line_index: int) -> Text:
        """A pasted escape stays in the draft, but the terminal must not see it."""
        line = Text(mask_controls(self.document[line_index]), end="", no_wrap=True)
        if self._pastes:
            line.highlight_words(self._pastes, "bold underline")
        return line
