"""A dialog with text to read and numbered options, and the functions that open its common forms."""

import asyncio
import time
from collections.abc import Collection, Coroutine, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding

from ....catalog.errors import TwodialsError
from ....catalog.text import one_line
from ....widgets.drawing.frames import KeyHint
from ....widgets.drawing.spans import Line, Span
from ....widgets.menu import Menu, checkbox
from ....widgets.text_view import Paragraph, TextView
from .dialog import Dialog

Paragraphs = Sequence[Paragraph | str]
_MAX_LABEL_COLUMN = 30
_ANSWER_CHARACTERS = frozenset("123456789 ")
_REPEAT_SECONDS = 0.6  # presses closer together than this may be a key that is held down


class MenuItem(NamedTuple):
    label: str
    detail: str = ""


class ChoiceDialog(Dialog[list[int]]):
    """Its result is the indexes of the chosen options. Without options it only shows the text."""

    BINDINGS = [
        Binding("enter", "confirm", priority=True),
        Binding("space", "tick"),
        Binding("pageup", "scroll_body(-1)", priority=True),
        Binding("pagedown", "scroll_body(1)", priority=True),
        Binding("home", "scroll_body(-1e9)", priority=True),
        Binding("end", "scroll_body(1e9)", priority=True),
        *(Binding(str(index + 1), f"choose({index})") for index in range(9)),
    ]

    def __init__(
        self,
        title: str,
        body: Paragraphs = (),
        options: Sequence[MenuItem | str] = (),
        start: int = 0,
        ticked: Collection[int] | None = None,
        read_first: Collection[int] = (),
    ) -> None:
        """With `ticked`, several can be chosen. Those in `read_first` wait until the body's end was in view."""
        super().__init__(title)
        self._items = [MenuItem(each) if isinstance(each, str) else each for each in options]
        self._label_column = min(max([0, *(len(each.label) for each in self._items if each.detail)]), _MAX_LABEL_COLUMN)
        self._ticked = None if ticked is None else set(ticked)
        self._guarded, self._unread, self._read_on_at = read_first, bool(read_first), 0.0
        self.body, self._menu = TextView(body), Menu(self._draw_option)
        self._menu.set_rows(len(options), start)
        self.body.display, self.body.can_focus, self._menu.display = bool(body), not options, bool(options)
        self._menu.set_class(bool(body), "below-text")

    def compose_content(self) -> ComposeResult:
        self.on_resize()  # before the first layout, in which the whole body would otherwise count as in view
        yield from (self.body, self._menu)

    def on_mount(self) -> None:
        self.set_focus(self._menu if self._items else self.body)
        self.watch(self.body, "scroll_y", self._body_moved, init=False)
        self.screen_layout_refresh_signal.subscribe(self, lambda _: self._body_moved())

    def on_resize(self) -> None:
        """The options get up to half of the height, and the body the rest."""
        room = max(self.app.size.height - 2, 2)
        for_options = min(len(self._items), room // 2) + 1 if self._items else 0
        self.body.styles.max_height = max(room - for_options, 1)
        self._menu.styles.max_height = for_options if self.body.display else room

    def _body_moved(self) -> None:
        below, above = self.body.rows_below, self.body.scroll_offset.y
        hidden = f" ↓ {below:,} more lines " if below else f" ↑ {above:,} lines above "
        self._menu.border_title = hidden if below or above else ""
        if self._unread and not below:
            self._unread = False
            self._menu.redraw()
        self.update_hints()

    def key_hints(self) -> list[KeyHint]:
        hints = [KeyHint("↑↓", "choose"), KeyHint("enter", "confirm", "enter")] if self._items else []
        if self._ticked is not None:
            hints.insert(1, KeyHint("space", "tick", "space"))
        if self.body.max_scroll_y and not self._items:
            hints.append(KeyHint("↑↓", "scroll"))
        if self.body.display and self.body.rows_below:
            hints.append(KeyHint("pgdn", "read on", "pagedown"))
        return hints

    def _draw_option(self, index: int, width: int) -> Line:
        item = self._items[index]
        label = "Read on" if index == 0 and self._unread and self.body.rows_below else one_line(item.label)
        return [
            Span(f"{index + 1} " if index < 9 else "  ", "muted"),
            Span("") if self._ticked is None else checkbox(index in self._ticked),
            Span(label.ljust(self._label_column)),
            Span(f"  {one_line(item.detail)}".rstrip(), "muted"),
        ]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "scroll_body" or self.body.max_scroll_y > 0  # otherwise the paging keys are the menu's

    def action_scroll_body(self, pages: float) -> None:
        self._read_on_at = 0.0
        self.body.scroll_to(y=self.body.scroll_y + pages * self.body.size.height, animate=False)

    def on_option_list_option_selected(self, event: Menu.OptionSelected) -> None:
        self.action_choose(event.option_index)

    def action_choose(self, index: int) -> None:
        if index < len(self._items):
            self._menu.highlighted = index
            if self._ticked is None:
                self.action_confirm()
            else:
                self.action_tick()

    def action_tick(self) -> None:
        if self._ticked is not None:
            self._ticked ^= {self._menu.highlighted or 0}
            self._menu.redraw()

    def action_confirm(self) -> None:
        index = self._menu.highlighted
        if index is None:
            self.close()
        elif index in self._guarded and not self._menu.content_region.overlaps(self.frame.content_region):
            return  # the terminal is too small to display the options
        elif index in self._guarded and (self._unread or time.monotonic() - self._read_on_at < _REPEAT_SECONDS):
            self.action_scroll_body(1)
            self._read_on_at = time.monotonic()  # the presses that page to the end must not also consent
        else:
            self.close([index] if self._ticked is None else sorted(self._ticked))


@runtime_checkable
class HasDraft(Protocol):
    """The screen over whose composer a dialog opens."""

    def insert_into_draft(self, event: events.Key | events.Paste) -> None: ...


class InterruptingDialog(ChoiceDialog):
    """Can open while the user is writing. Text is no answer to it: that closes it, and goes to the draft."""

    has_yielded_to_draft = False
    _pending_keys: tuple[events.Key, ...] = ()  # digits and spaces that answered nothing. Text may follow them

    def intercept_input(self, event: events.InputEvent | events.Paste) -> bool:
        if isinstance(event, events.Paste):
            self._yield_to_draft(event)
            return True
        if not (isinstance(event, events.Key) and event.is_printable and "+" not in event.key):
            return super().intercept_input(event)
        if event.character not in _ANSWER_CHARACTERS:
            self._yield_to_draft(event)
            return True
        if super().intercept_input(event):
            self._pending_keys += (event,)
            return True
        if self._ticked is None:  # in a multiple choice, both tick an option
            self._pending_keys += (event,)
        return False

    def _yield_to_draft(self, event: events.Key | events.Paste) -> None:
        if isinstance(screen := self.app.screen_stack[0], HasDraft):
            for text_event in (*self._pending_keys, event):
                screen.insert_into_draft(text_event)
        self._pending_keys = ()
        self.has_yielded_to_draft = True
        self.close()


class RequestDialog(InterruptingDialog):
    """For an agent's request."""

    has_interrupted = False
    can_interrupt = False  # a request from the background belongs to no turn
    enter_only_indexes: Collection[int] = ()  # of the options that their digit highlights and does not choose

    def key_hints(self) -> list[KeyHint]:
        return [*super().key_hints(), *([KeyHint("^c", "stop, to say why", "ctrl+c")] if self.can_interrupt else [])]

    def interrupt(self) -> None:
        self.has_interrupted = self.can_interrupt
        self.close()

    def action_choose(self, index: int) -> None:
        if index in self.enter_only_indexes:
            self._menu.highlighted = index
        else:
            super().action_choose(index)


async def choose(
    app: App[Any],
    title: str,
    body: Paragraphs,
    options: Sequence[MenuItem | str],
    start: int = 0,
    is_unprompted: bool = False,
) -> int | None:
    """Returns the index of the chosen option, or None after Escape."""
    dialog_type = InterruptingDialog if is_unprompted else ChoiceDialog
    chosen = await dialog_type(title, body, options, start).ask(app, is_unprompted)
    return chosen[0] if chosen else None


async def confirm(
    app: App[Any],
    title: str,
    body: Paragraphs,
    yes: str,
    no: str = "Cancel",
    default: bool = True,
    is_unprompted: bool = False,
) -> bool:
    """With `default=False` it opens on the refusal, so that an Enter typed ahead does no harm."""
    return await choose(app, title, body, [yes, no], 0 if default else 1, is_unprompted) == 0


async def show_message(app: App[Any], title: str, body: Paragraphs) -> None:
    await ChoiceDialog(title, body).ask(app)


async def wait_for[Outcome](app: App[Any], dialog: ChoiceDialog | str, work: Coroutine[Any, Any, Outcome]) -> Outcome:
    """Shows the dialog until the work is done. Escape cancels the work and raises Problem."""
    dialog = ChoiceDialog("One moment", [dialog]) if isinstance(dialog, str) else dialog
    task = asyncio.create_task(work)

    def on_closed(_: object) -> None:
        task.cancel()

    try:
        await app.push_screen(dialog, on_closed)
        await asyncio.wait([task])
    finally:
        task.cancel()
        dialog.close()
    if task.cancelled():
        raise TwodialsError("Stopped")
    return task.result()
