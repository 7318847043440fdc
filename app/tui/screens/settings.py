"""The Settings screen, with a tab each for gateways, templates, favourites and defaults."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Tab, Tabs

from ....catalog.choice import Choice
from ....catalog.text import one_line, plural
from ....widgets.drawing.spans import Line, Span, pad
from ....widgets.text_view import Paragraph
from ...chat.workspace import Workspace
from ...storage.settings import PICK_SCOPES
from ..flows import gateways
from ..flows.templates import template_items
from ..flows.why import make_default
from .choice import Paragraphs, confirm
from .list_screen import ListScreen
from .picker import PickerScreen
from .prompt import PromptDialog


class SettingsRow(NamedTuple):
    name: str
    value: str
    about: str
    edit: Callable[[], Awaitable[object]]
    remove: Callable[[], object] | None = None


class SettingsScreen(ListScreen):
    ERROR_TITLE = "Settings"
    BINDINGS = [
        Binding("left,shift+tab", "switch_tab(-1)", priority=True),
        Binding("right", "switch_tab(1)", "section", key_display="←→", priority=True),
        Binding("tab", "switch_tab(1)"),
        Binding("enter", "open", "open"),
        Binding("delete", "remove", "remove"),
    ]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Settings")
        self._workspace, self._settings, self._lists = workspace, workspace.context.settings, workspace.context.lists
        self._sections = {
            "Gateway": self._gateways,
            "Templates": self._templates,
            "Favourites": self._favourites,
            "Defaults": self._defaults,
        }
        self._section, self._rows = "Gateway", list(self._gateways())
        self._tabs = Tabs(*(Tab(name, id=name) for name in self._sections))
        self._tabs.can_focus = False

    def compose_content(self) -> ComposeResult:
        yield from (self._tabs, self.menu, self.details)

    async def on_mount(self) -> None:
        await asyncio.to_thread(self._settings.reload)  # keys wait for it, and the event loop does not
        await self.reload()

    async def reload(self) -> None:
        self._rows = list(self._sections[self._section]())
        self.menu.set_rows(len(self._rows), self.menu.highlighted or 0)

    def draw_row(self, index: int, width: int) -> Line:
        name, value = one_line(self._rows[index].name), one_line(self._rows[index].value)
        return [Span(pad(name, 20) + "  "), Span(value, "muted")] if value else [Span(name)]

    def describe_row(self, index: int) -> Paragraphs:
        return [Paragraph(self._rows[index].about, "muted")]

    async def action_switch_tab(self, by: int) -> None:
        names = list(self._sections)
        self._tabs.active = names[(names.index(self._section) + by) % len(names)]
        await self.on_tabs_tab_activated()  # now, since the next key may come before the message does

    async def on_tabs_tab_activated(self) -> None:
        if self._tabs.active != self._section:
            self._section, self.menu.highlighted = self._tabs.active, 0
            await self.reload()

    def action_open(self) -> None:
        self.run_edit(self._rows[self.menu.highlighted or 0].edit)

    def action_remove(self) -> None:
        setting = self._rows[self.menu.highlighted or 0]

        async def remove() -> None:
            if setting.remove and await confirm(self.app, f"Remove {setting.name}?", [], "Remove"):
                setting.remove()

        self.run_edit(remove)

    def _gateways(self) -> Iterator[SettingsRow]:
        context = self._workspace.context
        for name, gateway in context.gateways.all().items():
            key = f"Its key is read from {gateway.key_env}" if gateway.key_env else "It takes no key"
            yield SettingsRow(
                name,
                f"{plural(len(gateway.stored_models), 'model')} · on {self._lists.listing(gateway.runs_on).title}",
                f"{gateway.url}\n{key}",
                partial(gateways.manage, self.app, self._workspace, gateway),
                partial(gateways.remove, context, name),
            )
        about = "OpenRouter, LiteLLM, Ollama or any other. It supplies the models; a harness runs the chat"
        yield SettingsRow("+ Add a gateway", "", about, partial(gateways.add, self.app, self._workspace))
        for listing in self._lists.all():
            if listing.custom_provider:
                about = f"The provider in {listing.title}'s own config. Set the levels that its models accept"
                edit = partial(gateways.set_provider_levels, self.app, self._workspace, listing.harness)
                yield SettingsRow(listing.custom_provider, f"{listing.title}'s custom provider", about, edit)

    def _templates(self) -> Iterator[SettingsRow]:
        async def edit(name: str | None) -> None:
            if name := name or await PromptDialog("The template's name").ask(self.app):
                picker = PickerScreen(f"Template {one_line(name, 40)}", self._lists, self._workspace.chat.choice)
                if choice := await picker.ask(self.app):
                    self._settings.save_template(name, choice)

        about = "A named model and effort. Start a chat from one in the palette, or with --template"
        for name, value in template_items(self._settings):
            yield SettingsRow(name, value, about, partial(edit, name), partial(self._settings.remove_template, name))
        yield SettingsRow("+ Add a template", "", about, partial(edit, None))

    def _favourites(self) -> Iterator[SettingsRow]:
        toggle = self._settings.toggle_favourite

        async def edit(old: Choice | None) -> None:
            new = await PickerScreen("Favourite", self._lists, old or self._workspace.chat.choice).ask(self.app)
            if new and Choice(new.harness, new.model, new.effort) not in self._settings.favourites:
                if old:
                    toggle(old)
                toggle(new)

        about = "A model and an effort that one key picks"
        for number, each in enumerate(self._settings.favourites, 1):
            yield SettingsRow(
                f"alt+{number}", self._lists.describe(each), about, partial(edit, each), partial(toggle, each)
            )
        yield SettingsRow("+ Add a favourite", "", about, partial(edit, None))

    def _defaults(self) -> Iterator[SettingsRow]:
        settings = self._settings

        async def edit(harness: str) -> None:
            picker = PickerScreen("Default for new chats", self._lists, settings.defaults.get(harness), harness)
            if choice := await picker.ask(self.app):
                settings.remember(choice)

        for listing in self._lists.all():
            name, about = listing.harness, f"The default for new chats on {listing.title}."
            if own := listing.find(listing.default_model):
                about += f"\nIts own default is {own.at(None)}."
            value = self._lists.describe(settings.defaults[name]) if name in settings.defaults else "its own default"
            yield SettingsRow(
                listing.title, f"new chats: {value}", about, partial(edit, name), partial(settings.forget, name)
            )

        async def swap_scopes() -> None:
            settings.set_this_chat_only(not settings.this_chat_only)

        now, other = PICK_SCOPES[settings.this_chat_only], PICK_SCOPES[not settings.this_chat_only]
        about = f"Enter switches to “{other}”.\nIn the picker, Tab always does what Enter does not."
        yield SettingsRow(f"{now} (Enter switches)", "", about, swap_scopes)
        about = "Writes the harness's own file, after a diff, so that it starts with this chat's model and effort"
        write_default = partial(make_default, self.app, self._workspace)
        yield SettingsRow("Make this chat's choice the harness's own default", "", about, write_default)
