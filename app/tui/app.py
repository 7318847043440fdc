"""The Textual app: start-up, the keyboard, the theme, errors, and the actions that open other screens."""

import asyncio
import gc
import os
import signal
from contextlib import ExitStack, suppress
from typing import Protocol, cast, runtime_checkable

from textual import events
from textual.app import App, SuspendNotSupported
from textual.binding import Binding
from textual.driver import Driver
from textual.geometry import Size
from textual.worker import Worker, WorkerFailed

from ...catalog.errors import TwodialsError
from ...harnesses.contract import LaunchCommand
from ...widgets.transcript import Transcript
from ..chat.workspace import Workspace
from ..services.background import describe_error, report_loop_errors
from ..storage.colours import save_colours
from . import themes, view
from .handover import driver_without_clear, parse_keys, theme_colours
from .key_queue import KeyQueue
from .model_lists import refresh_limits, refresh_lists
from .screens.chat import ChatScreen
from .startup.early_screen import EarlyScreen
from .startup.layout_size import clamp_layout_size
from .startup.terminal_modes import TerminalModes
lazy from ..services.conversation_list import ListedChat

_FIRST_KEYS_SECONDS = 0.05  # for those typed during start-up
_RECHECK_SECONDS = 1.0  # before a cached list is asked for again
_HEAD_START_SECONDS = 0.3  # for a first list, which the other harnesses would slow down as they start


@runtime_checkable
class InterceptsInput(Protocol):
    """A screen that sees input before Textual's bindings and widgets do, and returns True to consume it."""

    def intercept_input(self, event: events.InputEvent | events.Paste) -> bool: ...


class TwodialsApp(App[None]):
    TITLE = "twodials"
    CSS_PATH = "twodials.tcss"
    ESCAPE_TO_MINIMIZE = ENABLE_COMMAND_PALETTE = False
    BINDINGS = [
        Binding("ctrl+z", "suspend_process", show=False, priority=True),
        Binding("ctrl+q", "quit_or_confirm", show=False, priority=True),
    ]

    def __init__(
        self, workspace: Workspace, terminal: TerminalModes | None = None, early_screen: EarlyScreen | None = None
    ) -> None:
        self._early_screen = early_screen or EarlyScreen()
        # Otherwise Textual answers NO_COLOR with shades of grey on a background of its own.
        super().__init__(ansi_color="NO_COLOR" in os.environ or None)
        self.animation_level = "none"
        self.workspace = workspace
        self.failures: list[str] = []  # to print once the screen has closed
        self.keys = KeyQueue(self, self._deliver_input)
        self.chat_screen = ChatScreen(workspace, self.keys)
        self.is_handed_over = False  # another program has the terminal
        self._held_paint = ExitStack()
        self._quit_flow: Worker[None] | None = None
        self._terminal = terminal or TerminalModes()
        for theme in (themes.DARK, themes.LIGHT):
            self.register_theme(theme)
        chosen = workspace.context.settings.theme
        self.theme = chosen if chosen in self.available_themes else themes.DARK.name

    def get_driver_class(self) -> type[Driver]:
        return driver_without_clear(super().get_driver_class(), self._early_screen)

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return {"picker-rows": str(view.PICKER_ROWS)}

    def get_default_screen(self) -> ChatScreen:
        return self.chat_screen

    @property
    def size(self) -> Size:
        return Size(*clamp_layout_size(*super().size))

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Resize):
            event = events.Resize.from_dimensions(clamp_layout_size(*event.size), event.pixel_size)
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.keys.put(event)
            self.chat_screen.terminal_has_focus |= isinstance(event, events.Key)
        elif isinstance(event, events.AppFocus | events.AppBlur):
            # Textual would take the focus from the composer, and then drop a file that is dragged onto the window.
            self.chat_screen.terminal_has_focus = isinstance(event, events.AppFocus)
        elif isinstance(event, events.MouseDown | events.MouseUp) and not event.is_forwarded:
            await self._deliver_input(event)
        else:
            await super().on_event(event)

    async def _deliver_input(self, event: events.InputEvent | events.Paste) -> None:
        screen = self.screen if self.screen_stack else None
        if isinstance(event, events.Paste) and self.chat_screen.refuse_oversized_paste(event.text):
            return
        if isinstance(screen, InterceptsInput) and screen.intercept_input(event):
            return
        await super().on_event(event)

    def on_load(self) -> None:
        """Just before Textual starts to read the keyboard."""
        early = self._early_screen.keys
        early.stop()
        self._shown_keys = parse_keys(early.shown)
        for event in parse_keys(early.rest):
            self.keys.put(event)
        if self._shown_keys:  # otherwise the previewed text would vanish, and come back key by key
            self._held_paint.enter_context(self.batch_update())

    def on_ready(self) -> None:
        loop, workspace = asyncio.get_running_loop(), self.workspace

        def report_failed_save(problem: str) -> None:
            loop.call_soon_threadsafe(workspace.notes.show, problem, True)

        workspace.context.saver.on_problem = report_failed_save
        report_loop_errors(self._show_error)
        for signal_number in (signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(signal_number, self.exit)
        self.theme_changed_signal.subscribe(self, lambda _: self._theme_changed())
        self.run_worker(self._deliver_keys)

    async def _deliver_keys(self) -> None:
        if self._shown_keys:
            with self._held_paint:
                await self.keys.replay(self._shown_keys)
            self.chat_screen.refresh()
        if self._terminal.exit_requested:
            return self.exit()
        self.run_worker(self._finish_startup)
        await self.keys.feed()

    async def _finish_startup(self) -> None:
        """Does the start-up work that the first frame does not need."""
        gc.freeze()
        gc.enable()
        await asyncio.sleep(_FIRST_KEYS_SECONDS if self.workspace.dials.model else 0)
        lists = self.workspace.context.lists
        self.run_worker(self.chat_screen.records.follow)
        cached = [name for name in lists.harnesses if lists.is_current(name, self.workspace.dials.ids_in_use(name))]
        refresh_lists(self, self.workspace, first := lists.asked_early, force=True)
        if first:
            await lists.wait_for_early_answers(_HEAD_START_SECONDS)
            await asyncio.sleep(_FIRST_KEYS_SECONDS)  # for its paint
        refresh_lists(
            self, self.workspace, [name for name in lists.harnesses if name not in cached + first], force=True
        )
        await asyncio.sleep(_RECHECK_SECONDS / 4)
        await self._save_colours()
        await asyncio.sleep(_RECHECK_SECONDS * 3 / 4)
        # A gateway's list comes from our own settings, so it cannot have changed unseen.
        # An optional harness takes seconds of CPU to ask, so it is asked again only for a chat that is on it.
        in_use = {*lists.main, self.workspace.dials.harness} - set(lists.gateways)
        refresh_lists(self, self.workspace, [name for name in cached if name in in_use], force=True)
        refresh_limits(self, self.workspace)

    async def _save_colours(self) -> None:
        if self.screen_stack:  # it is empty once the app is closing
            await asyncio.to_thread(save_colours, self.workspace.context.cache, theme_colours(self))

    def _theme_changed(self) -> None:
        self.run_worker(self._save_colours)
        if self.theme != (self.workspace.context.settings.theme or themes.DARK.name):
            self.workspace.context.settings.set_theme(self.theme)
        for widget in self.chat_screen.children:
            widget.refresh()

    async def on_unmount(self) -> None:
        self.chat_screen.save_last_draft()
        self.failures += await self.workspace.shut_down()

    async def run_in_terminal(self, launch: LaunchCommand) -> int:
        """Hands the terminal to a harness until it exits. Other chats go on in the background."""
        from ...harnesses.process.child import Child

        folder = self.workspace.context.folder
        if not launch.argv:  # the demo only plays the visit
            return 0
        try:
            with self.batch_update(), self.suspend(), self._terminal.released():
                try:
                    self.is_handed_over = True
                    return await Child(launch.argv, folder, launch.env, streams=None).run_to_end()
                except (OSError, ValueError) as error:  # raised through `suspend`, it would leave the app suspended
                    reason = error
                finally:
                    self.is_handed_over = False
        except SuspendNotSupported:
            raise TwodialsError("This terminal cannot be handed to another program") from None
        raise TwodialsError(f"{launch.argv[0]} could not be started: {reason}")

    def bell(self) -> None:
        """Textual writes nothing while it is suspended."""
        if not self.is_handed_over:
            return super().bell()
        with suppress(OSError):
            os.write(1, b"\a")

    def action_suspend_process(self) -> None:
        """Textual's own would leave the draft unsaved and the agents at work."""
        from ...harnesses.process.child import suspend

        self.chat_screen.save_draft()
        self.workspace.context.saver.flush()
        with suppress(SuspendNotSupported), self.suspend(), self._terminal.released():
            suspend()

    # Screens and flows. Each is imported when it is first used, so that it adds nothing to the launch.

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not self.chat_screen.is_active or self.chat_screen.check_action(action, parameters)

    def action_help(self) -> None:
        from .screens.help import HelpScreen

        self.push_screen(HelpScreen())

    def action_command_palette(self) -> None:
        from .screens.palette import PaletteScreen

        async def run(action: str | None) -> None:
            if action:
                await self.chat_screen.run_from_palette(action)

        self.push_screen(PaletteScreen(), run)

    def action_change_theme(self) -> None:
        from .screens.themes import ThemeDialog

        self.push_screen(ThemeDialog(self))

    def action_settings(self) -> None:
        from .screens.settings import SettingsScreen

        self.push_screen(SettingsScreen(self.workspace))

    def action_usage(self) -> None:
        from .screens.usage import UsageScreen

        self.push_screen(UsageScreen(self.workspace))

    def action_subagents(self) -> None:
        from .screens.subagents import SubagentsScreen

        self.push_screen(SubagentsScreen(self.workspace))

    def action_explain(self) -> None:
        from .flows.why import explain

        self.chat_screen.run_flow(explain, self, self.workspace)

    def action_make_default(self) -> None:
        from .flows.why import make_default

        self.chat_screen.run_flow(make_default, self, self.workspace)

    def action_undo_write(self) -> None:
        from .flows.why import undo

        self.chat_screen.run_flow(undo, self, self.workspace)

    def action_wrong_answer(self) -> None:
        from .flows.wrong_answer import diagnose

        self.chat_screen.run_flow_before_keys(diagnose, self, self.workspace)

    def action_compare(self) -> None:
        from .flows.compare import compare_levels

        self.chat_screen.run_flow(compare_levels, self, self.workspace, self.chat_screen.apply_choice)

    def action_save_template(self) -> None:
        from .flows.templates import save

        self.chat_screen.run_flow(save, self, self.workspace)

    def action_use_template(self) -> None:
        from .flows.templates import start

        self.chat_screen.run_flow_before_keys(start, self, self.workspace, self.chat_screen.save_draft)

    def action_open_in_harness(self) -> None:
        from .flows.sending import open_in_harness

        self.chat_screen.run_flow(
            open_in_harness, self, self.workspace, self.chat_screen.save_draft, self.run_in_terminal
        )

    def action_edit_draft(self) -> None:
        from .flows.editor import edit_draft

        self.chat_screen.run_flow(edit_draft, self.workspace, self.run_in_terminal)

    async def action_quit(self) -> None:
        """Ask first if quitting would end work."""
        from .flows.chats import confirm_quit

        self._quit_flow = self.chat_screen.run_flow(confirm_quit, self, self.workspace)

    async def action_quit_or_confirm(self) -> None:
        """For Ctrl+Q, whose second press answers the question that the first has raised."""
        if self._quit_flow and not self._quit_flow.is_finished:
            self.exit()
        else:
            await self.action_quit()

    def action_rename_chat(self) -> None:
        from .flows.chats import rename

        self.chat_screen.run_flow(rename, self, self.workspace)

    def action_close_chat(self) -> None:
        from .flows.chats import close

        self.chat_screen.run_flow(close, self, self.workspace)

    def action_pick_up(self, row: ListedChat | None = None, query: str = "") -> None:
        from .flows.conversations import pick_up

        self.chat_screen.run_flow_before_keys(pick_up, self, self.workspace, row, query)

    def action_retry(self) -> None:
        from .flows.retry import pick_and_retry

        self.chat_screen.run_flow_before_keys(pick_and_retry, self, self.workspace)

    def on_transcript_clicked(self, message: Transcript.Clicked) -> None:
        self.action_pick_up(cast("ListedChat", message.target))

    def action_copy_reply(self) -> None:
        from .flows.chats import copy_reply

        self.chat_screen.run_flow(copy_reply, self, self.workspace)

    # Errors

    def _show_error(self, line: str) -> None:
        if self.is_running:
            self.workspace.notes.show(line, warning=True)
        else:
            self.failures.append(line)

    def _handle_exception(self, error: Exception) -> None:
        """Replaces Textual's crash report, which prints local variables. One could hold a key or an `env` block."""
        if isinstance(error, WorkerFailed):  # the screen itself is sound, so it stays open
            return self._show_error(describe_error(error.error))
        self.failures.append(describe_error(error))
        self.exit(return_code=1)
        self.panic()
