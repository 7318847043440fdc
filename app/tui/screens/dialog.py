"""The base of every screen that opens over the chat: a titled frame with key hints, Escape, and Ctrl+C to copy."""

from typing import Any, Protocol, runtime_checkable

from textual import events, on
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.events import Mount
from textual.screen import ModalScreen
from textual.style import Style

from ....catalog.text import one_line
from ....widgets.app_sized_screen import AppSizedScreen
from ....widgets.drawing.frames import KeyHint, hint_spans
from ....widgets.palette import palette_of
from .input_guard import InputGuard

_UNGUARDED_KEYS = ("ctrl+c", "ctrl+q", "ctrl+z")  # these stop or suspend, and approve nothing


@runtime_checkable
class MakesRoom(Protocol):
    """The screen over whose lower end a dialog opens."""

    @property
    def rows_to_cover(self) -> int: ...

    def make_room(self, rows: int) -> None: ...


class Dialog[Outcome](ModalScreen[Outcome | None], AppSizedScreen[Outcome | None]):
    """A subclass yields its widgets from `compose_content`. Its bindings that have a description become hints."""

    BINDINGS = [Binding("escape", "cancel"), Binding("ctrl+c", "copy_or_cancel", priority=True)]

    work_description = ""  # of paid work that this dialog waits for, and that quitting would end

    def __init__(self, title: str) -> None:
        super().__init__()
        self._is_closed = False
        self._input_guard: InputGuard | None = None
        self.frame = Vertical(id="frame")
        self.frame.border_title, self.frame.auto_links = Content(one_line(title)), False

    def compose(self) -> ComposeResult:
        with self.frame:
            yield from self.compose_content()

    def compose_content(self) -> ComposeResult:
        raise NotImplementedError

    async def ask(self, app: App[Any], is_unprompted: bool = False) -> Outcome | None:
        """Open the dialog and return its result, which is None after Escape. Cancelling the wait closes it.

        Pass `is_unprompted` if the user's last key did not ask for this dialog. It then ignores input at first.
        """
        if is_unprompted:
            self._input_guard = InputGuard()
            self.add_class("guarded")
        try:
            return await app.push_screen_wait(self)
        finally:
            self.close()

    @property
    def is_guarded(self) -> bool:
        return self.has_class("guarded")

    def intercept_input(self, event: events.InputEvent | events.Paste) -> bool:
        """Return True if `event` must not be delivered to this dialog."""
        if isinstance(event, events.Key) and event.key in _UNGUARDED_KEYS:
            return False
        return self._input_guard is not None and self._input_guard.reject_input(event.time)

    @on(Mount)
    def _start_input_guard(self) -> None:
        def start(guard: InputGuard) -> None:
            guard.start()
            self._end_guarded_style(guard)

        if self._input_guard:
            self.call_after_refresh(start, self._input_guard)

    def _end_guarded_style(self, guard: InputGuard) -> None:
        if remaining_seconds := guard.remaining_seconds:
            self.set_timer(remaining_seconds, lambda: self._end_guarded_style(guard))
            return
        self.remove_class("guarded")
        self.update_hints()

    def close(self, result: Outcome | None = None) -> None:
        """Use this in place of `dismiss`, which would remove whichever screen is on top."""
        if self._is_closed or self not in self.app.screen_stack or not self.app.is_running:
            return
        self._is_closed = True
        if self.is_active and self.is_mounted:
            self.dismiss(result)
            return
        self.frame.display = False  # `on_screen_resume` removes it, once nothing covers it

    def on_screen_resume(self) -> None:
        if self._is_closed and self.is_active:
            self.dismiss(None)

    def action_cancel(self) -> None:
        self.close()

    def action_copy_or_cancel(self) -> None:
        if selected := self.get_selected_text() or getattr(self.focused, "selected_text", ""):
            self.app.copy_to_clipboard(selected)
            self.clear_selection()
        else:
            self.interrupt()

    def interrupt(self) -> None:
        """What Ctrl+C does when nothing is selected."""
        self.action_cancel()

    def key_hints(self) -> list[KeyHint]:
        """A hint's target is the key that a click on it presses."""
        return [
            KeyHint(each.key_display or each.key, each.description, each.key)
            for each in self.BINDINGS
            if isinstance(each, Binding) and each.description and self.check_action(each.action, ())
        ]

    def update_hints(self) -> None:
        if self.is_guarded:  # no key works yet
            return
        palette, subtitle = palette_of(self.app), Content()
        for text, role, key in hint_spans([*self.key_hints(), KeyHint("esc", "", "escape")], self.size.width - 6):
            click = Style.from_meta({"@click": f"app.simulate_key({key!r})"} if key else {})
            subtitle += Content.styled(text, Style.from_rich_style(palette[role]) + click)
        self.frame.border_subtitle = subtitle

    def on_resize(self) -> None:
        self.update_hints()

    @on(Mount)
    def _take_the_composers_place(self) -> None:
        """The chat moves up to make room."""
        if isinstance(below := self.app.screen_stack[0], MakesRoom):
            self.frame.styles.min_height = below.rows_to_cover
            self.screen_layout_refresh_signal.subscribe(self, lambda _: below.make_room(self.frame.outer_size.height))
