"""The chat screen. It shows the workspace, and turns keys into calls on it."""

import time
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.reactive import Reactive
from textual.widget import Widget
from textual.worker import Worker

from ....catalog.choice import Choice, snap_choice
from ....catalog.errors import TwodialsError
from ....widgets.bars import Bar, TabBar
from ....widgets.drawing.bars import Notices, dials_bar, key_bar, notice_bar, tab_bar
from ....widgets.drawing.draft import composer_rows, placeholder
from ....widgets.drawing.picker_view import PickerView
from ....widgets.picker import ModelPicker
from ....widgets.slider import ChoicePanel, EffortSlider
from ....widgets.transcript import Transcript
from ...chat.workspace import Workspace
from ...storage.settings import MAX_FAVOURITES, PICK_SCOPES
from .. import view
from ..actions import ACTIONS, ALLOWED_WHILE_PICKING
from ..bell import Bell
from ..composing import FRAME_SECONDS, ComposingScreen
from ..key_queue import KeyQueue
from ..meters import limit_summaries, meters
from ..model_lists import refresh_limits, refresh_lists
from ..record_watch import RecordWatch
from ..request_watch import QUIET_SECONDS, Opening, RequestWatch
lazy from ...services.session import Session

_LONGEST_WAIT = 60  # between looks at a figure's age, since a timer does not run while the computer sleeps


class ChatScreen(ComposingScreen, inherit_bindings=False):
    AUTO_FOCUS = "Composer"
    BLANK = True  # its widgets cover it
    BINDINGS = [
        *(Binding(action.key, action.name, priority=True) for action in ACTIONS if action.key),
        *(Binding(f"alt+{number}", f"favourite({number})", priority=True) for number in range(1, MAX_FAVOURITES + 1)),
    ]

    focused = Reactive[Widget | None](None, repaint=False)  # the two widgets concerned repaint themselves

    def __init__(self, workspace: Workspace, keys: KeyQueue) -> None:
        super().__init__(workspace, keys)
        self.records = RecordWatch(workspace, self._changed)
        self.panel: ChoicePanel | None = None
        self._shown_at = 0.0
        self._offered: list[object] = []
        self._requests, self._bell = RequestWatch(workspace, self._ask), Bell(workspace, lambda: self.app.bell())

    def compose(self) -> ComposeResult:
        preview = partial(view.preview, self.workspace)
        self.tabs, self.transcript = TabBar(tab_bar), Transcript(view.WELCOME, self.workspace.context.folder)
        self.picker, self.slider = ModelPicker(PickerView(preview)), EffortSlider(preview)
        self.notices, self.dials, self.key_bar = Bar(notice_bar, "notices"), Bar(dials_bar), Bar(key_bar)
        self._make_composer()
        yield from view.ChatLayout[Widget](
            tabs=self.tabs,
            transcript=self.transcript,
            picker=self.picker,
            slider=self.slider,
            notices=self.notices,
            completions=self.completions,
            composer=self.composer,
            dials=self.dials,
            hints=self.key_bar,
        )

    def on_mount(self) -> None:
        self.workspace.on_change = self._changed
        self.keys.is_paused = lambda: (self.panel is self.picker and self.picker.is_closing_soon) or self._holds_keys
        self.on_resize()
        self.show()

    def on_resize(self) -> None:
        self.composer.styles.max_height = composer_rows(self.size.height)
        self._changed()

    @property
    def rows_to_cover(self) -> int:
        """A dialog hides all of the composer, so that no piece of it is left showing."""
        return sum(
            each.outer_size.height for each in (self.notices, self.completions, self.composer, self.dials, self.key_bar)
        )

    def make_room(self, rows: int) -> None:
        """Keeps the end of the chat in view above a dialog of that height."""
        hidden = max(min(rows - self.rows_to_cover, self.size.height - self.rows_to_cover - 2), 0)
        self.transcript.styles.margin = (0, 0, hidden if rows < self.size.height else 0, 0)

    def on_screen_resume(self) -> None:
        self.make_room(0)

    # Showing

    def _changed(self) -> None:
        if self.show not in self._delayed.pending:
            pause = FRAME_SECONDS if any(controller.busy for controller in self.workspace.controllers) else 0
            self._delayed.start(self._shown_at + pause - time.monotonic(), self.show)

    def show(self) -> None:
        workspace, self._shown_at = self.workspace, time.monotonic()
        chat, controller = workspace.chat, workspace.controller
        self._show_draft()
        dials = view.dials(workspace)
        self.composer.placeholder = placeholder(dials.harness)
        self.dials.show(dials)
        self.tabs.show(view.tabs(workspace))
        self.records.notice_changes()
        self.transcript.offer([] if chat.started else self.records.latest)
        self.transcript.show(controller.entries, view.live_turn(self.workspace), controller.log.replacements)
        notes = [] if self.panel else view.notes(workspace) + self._images.notes
        self.notices.show(Notices(notes, self.app.size.height))
        self.key_bar.show([] if self.panel else view.hints(workspace))
        self._update_panel()
        self._update_limits()
        if controller.busy:
            self._delayed.start(1, self._changed)  # the elapsed time
        self._update_request()
        self._bell.notice_changes(is_watched=self.is_active and self.terminal_has_focus)
        if controller.met_obstacle and not controller.busy:
            from ..flows.sending import send_past_obstacle

            controller.met_obstacle = False
            self.run_flow(send_past_obstacle, self.app, workspace, self.save_draft)

    def _update_panel(self) -> None:
        lists = self.workspace.context.lists
        if self.panel is self.slider and self.workspace.dials.model:
            self.slider.update_model(self.workspace.dials.model)
        elif self.panel is self.picker and self._offered != (offered := self._on_offer()):
            self._offered = offered
            self.picker.update(view.model_menu(self.workspace), lists.refreshing)
            self.keys.wake()

    def _on_offer(self) -> list[object]:
        """All that the picker shows, to see whether it has changed."""
        lists, settings = self.workspace.context.lists, self.workspace.context.settings
        return [*lists.all(), settings.favourites, set(lists.refreshing), limit_summaries(self.workspace)]

    @property
    def _quiet_seconds(self) -> float:
        """The time since the last key, or 0 while a panel or a dialog is open."""
        if self.panel or not self.is_active:
            return 0
        return time.monotonic() - self.keys.last_key_at

    def _update_limits(self) -> None:
        workspace, now = self.workspace, time.time()
        self.composer.show_meters(meters(workspace, self.size.width - 8))
        if change := workspace.context.limits.plan(workspace.dials.harness).next_change(now):
            self._delayed.start(min(change - now, _LONGEST_WAIT), self._update_limit_notes)
        if workspace.controller.met_limit and self._quiet_seconds < QUIET_SECONDS:
            self._delayed.start(QUIET_SECONDS / 3, self._update_limits)
        elif workspace.controller.met_limit:
            from ..flows.limits import offer_other_models

            workspace.controller.met_limit = False
            self.run_flow(offer_other_models, self.app, workspace, self.apply_choice)

    def _update_limit_notes(self) -> None:
        """Only redraws. Nothing is asked while the user is idle."""
        self._changed()

    def _update_request(self) -> None:
        if self._requests.notice_changes(self._quiet_seconds):
            self._delayed.start(QUIET_SECONDS / 3, self._update_request)

    def _ask(self, session: Session, request_id: str, opening: Opening) -> Worker[None]:
        from ..flows.questions import answer_request

        return self.run_flow(answer_request, self.app, session, request_id, opening)

    # Actions

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not self.panel or action in ALLOWED_WHILE_PICKING

    async def run_from_palette(self, action: str) -> None:
        self._open_panel(None)
        await self.run_action(action)

    def action_answer_request(self) -> None:
        with self.attempt():
            self._requests.open_request(Opening.BY_KEY)

    def action_refresh_lists(self) -> None:
        refresh_lists(self.app, self.workspace, self.workspace.context.lists.harnesses, force=True)
        self.workspace.notes.show("Asking each harness for its models again")

    def action_switch_mode(self) -> None:
        self.with_model(self.workspace.dials.switch_mode)

    def action_toggle_folds(self) -> None:
        self.transcript.toggle_folds()

    def action_scroll(self, pages: int) -> None:
        self.transcript.scroll_lines(pages * max(self.transcript.size.height - 2, 1))

    # The dials

    def _open_panel(self, panel: ChoicePanel | None) -> None:
        if panel is self.panel:
            return
        self.panel = panel
        if panel:
            panel.scopes = ("default", "chat") if self.workspace.dials.remembers_picks else ("chat", "default")
        self._completer.close()
        self.picker.display, self.slider.display = panel is self.picker, panel is self.slider
        self.set_focus(panel or self.composer, scroll_visible=False)
        self.keys.wake()
        self.show()

    def action_pick(self, query: str = "") -> None:
        if self.panel is self.picker:
            return self._open_panel(None)
        lists = self.workspace.context.lists
        self._offered = self._on_offer()
        self.picker.open(view.model_menu(self.workspace), lists.refreshing)
        if query:
            self.picker.type_text(query)
        self._open_panel(self.picker)
        self._delayed.start(FRAME_SECONDS, self._check_lists)

    def _check_lists(self) -> None:
        """A harness may have been upgraded, or its settings edited, since it was asked."""
        from ..flows.picking import load_subagent_notes

        if not self.workspace.chat.choice and self.workspace.context.lists.refreshing:
            return self._delayed.start(FRAME_SECONDS, self._check_lists)  # the first list goes first
        refresh_lists(self.app, self.workspace, self.workspace.context.lists.harnesses)
        refresh_limits(self.app, self.workspace)
        if self.panel:
            self.run_flow(load_subagent_notes, self.workspace, self.panel)

    def action_slide(self) -> None:
        from ..flows.picking import load_figures

        def open_slider() -> None:
            model, choice = self.workspace.dials.setup().model, self.workspace.chat.choice
            self.slider.open(model, choice or snap_choice(model, None))
            self._open_panel(self.slider)
            self._delayed.start(FRAME_SECONDS, self._check_lists)
            self.run_flow(load_figures, self.workspace, self.slider)

        if self.panel is self.slider:
            return self._open_panel(None)
        self.with_model(open_slider)

    def on_descendant_focus(self) -> None:
        if self.panel and self.focused is self.composer:  # a click on the composer
            self._open_panel(None)

    def on_choice_panel_cancelled(self) -> None:
        self._open_panel(None)

    def on_choice_panel_picked(self, picked: ChoicePanel.Picked) -> None:
        with self.attempt():
            try:
                if picked.scope == "message":
                    self.workspace.dials.set_once(
                        self.workspace.dials.setup().model.level_in_force(picked.choice.effort)
                    )
                else:
                    self.apply_choice(picked.choice, remember=picked.scope == "default")
            finally:
                self._open_panel(None)

    def apply_choice(self, choice: Choice, remember: bool | None = None) -> None:
        remember = self.workspace.dials.remembers_picks if remember is None else remember
        if self.workspace.dials.leaves_harness(choice):
            from ..flows.conversations import offer_new_chat

            self.run_flow_before_keys(offer_new_chat, self.app, self.workspace, choice, remember)
        else:
            self.workspace.dials.commit(choice, remember)

    def on_model_picker_id_typed(self, message: ModelPicker.IdTyped) -> None:
        refresh_lists(self.app, self.workspace, [message.typed.harness], also=[message.typed.id])

    def on_model_picker_starred(self, message: ModelPicker.Starred) -> None:
        self.action_star(message.choice)

    def action_star(self, choice: Choice | None = None) -> None:
        with self.attempt():
            settings = self.workspace.context.settings
            choice = choice or self.workspace.dials.shown_choice()
            try:
                added = settings.toggle_favourite(choice)
            except TwodialsError:
                self._open_panel(None)  # which would hide the reason
                raise
            self.workspace.notes.show(
                f"Added to your favourites. Alt+{len(settings.favourites)} picks it"
                if added
                else "Removed from your favourites"
            )

    def action_favourite(self, number: int) -> None:
        with self.attempt():
            self._open_panel(None)
            context = self.workspace.context
            if number > len(context.settings.favourites):
                raise TwodialsError(f"There is no favourite {number}. Ctrl+S makes this model and effort one")
            favourite = context.settings.favourites[number - 1]
            if model := context.lists.find_typed(favourite):
                self.apply_choice(snap_choice(model, favourite.effort, favourite.fast))
            else:
                from ..flows.picking import apply_once_listed

                self.run_flow_before_keys(apply_once_listed, context.lists, favourite, self.apply_choice)

    def action_toggle_chat_only(self) -> None:
        settings = self.workspace.context.settings
        settings.set_this_chat_only(not settings.this_chat_only)
        self.workspace.notes.show(PICK_SCOPES[settings.this_chat_only])

    def action_toggle_fast(self) -> None:
        self.with_model(self.workspace.dials.toggle_fast)

    def action_step(self, up: bool, once: bool = False) -> None:
        self.with_model(lambda: self.workspace.dials.step_effort(up, once))

    # The chats

    def action_new_chat(self) -> None:
        with self.attempt():
            self.save_draft()
            self.workspace.new_chat()

    def action_switch_chat(self, by: int) -> None:
        with self.attempt():
            self.save_draft()
            self.workspace.cycle_chats(by)
            refresh_lists(self.app, self.workspace, [self.workspace.dials.harness])

    def on_tab_bar_selected(self, message: TabBar.Selected) -> None:
        self._open_panel(None)
        if message.double_click:
            self.call_later(self.run_action, "app.rename_chat")
        elif message.chat_id != self.workspace.chat.id:
            with self.attempt():
                self.save_draft()
                self.workspace.select(next(chat for chat in self.workspace.chats if chat.id == message.chat_id))
                refresh_lists(self.app, self.workspace, [self.workspace.dials.harness])
