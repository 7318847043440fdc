"""The app, driven in this process by keys and read as text."""

import asyncio
import os
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec.structs import replace
from rich.cells import cell_len
from textual import events

from tests.support.machine import PATIENCE
from twodials.app.chat.workspace import Workspace
from twodials.app.services.context import Context
from twodials.app.storage.home import Home
from twodials.app.tui.app import TwodialsApp
from twodials.catalog.choice import ChoiceRequest
from twodials.catalog.conversation import Receipt, ToolCall
from twodials.harnesses.demo.harness import demo_harnesses

SNAPSHOTS = Path(__file__).parents[1] / "snapshots"
UPDATE_SNAPSHOTS = bool(os.environ.get("UPDATE_SNAPSHOTS"))


def scripted(machine, pace=0):
    """The demo's harnesses, with files that last."""
    context = Context(Home.inside(machine.ours), machine.project, demo_harnesses(pace), demo=True)
    context.lists.ensure_blocking(context.lists.harnesses)
    return context


def forget_prices(lists):
    """As on a first launch, when the models are listed and their prices have not arrived."""
    lists.pricing._prices.clear()
    for name in lists.harnesses:
        lists.correct(name, lambda old: replace(old, models=tuple(replace(each, price=None) for each in old.models)))


async def until(condition, explain=lambda: ""):
    try:
        async with asyncio.timeout(PATIENCE):
            while not condition():
                await asyncio.sleep(0.005)
    except TimeoutError:
        raise AssertionError(f"it never happened\n{explain()}") from None


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app
        self.workspace = self.app.workspace
        self.screen = self.app.chat_screen

    @property
    def text(self):
        return "\n".join(strip.text.rstrip() for strip in self.app.screen._compositor.render_strips())

    @property
    def words(self):
        """The text without frames and line breaks, to find what is wrapped."""
        return " ".join(self.text.replace("│", " ").split())

    @property
    def composer(self):
        return next(line for line in reversed(self.text.split("\n")) if "▾" in line)

    @property
    def draft(self):
        return self.screen.composer.draft

    @property
    def mode(self):
        """As the last line names it."""
        return self.text.rpartition("⇧tab ")[2].partition(" · ^")[0]

    @property
    def tool_calls(self):
        return [entry for entry in self.workspace.controller.entries if isinstance(entry, ToolCall)]

    @property
    def receipts(self):
        return [entry for entry in self.workspace.controller.entries if isinstance(entry, Receipt)]

    async def until(self, condition):
        await until(lambda: self.app.return_code or condition(), lambda: self.text)
        assert not self.app.return_code, self.app.failures

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.words for text in texts))

    async def shows(self, *texts):
        await self.until(lambda: "▾" in self.text and all(text in self.composer for text in texts))

    async def wait_until_unguarded(self):
        """A dialog that opens unprompted ignores input at first."""
        await self.until(lambda: not (self.app.screen_stack and self.app.screen.has_class("guarded")))

    async def press(self, *keys):
        await self.wait_until_unguarded()
        await self.press_immediately(*keys)

    async def press_immediately(self, *keys):
        """A key's name, or [text] to type. All are sent in one burst."""
        for key in keys:
            for name, character in [(each, each) for each in key[0]] if isinstance(key, list) else [(key, None)]:
                self.app.post_message(events.Key({" ": "space", "+": "plus"}.get(name, name), character))
        await self.pilot.pause(0)
        await self.until(lambda: self.app.keys.is_idle or not self.app.is_running)
        if self.app.is_running:
            await self.pilot.pause(0)

    async def pick(self, query, key="enter"):
        await self.press("ctrl+l", [query], key)
        await self.until(lambda: not self.screen.panel)

    async def idle(self):
        await self.until(lambda: not self.workspace.controller.busy)

    async def say(self, message):
        turns = len(self.receipts)
        await self.press([message], "enter")
        await self.until(lambda: len(self.receipts) > turns and not self.workspace.controller.busy)

    async def switch_to(self, mode):
        """Presses Shift+Tab until the mode's name is shown."""
        for _ in range(6):
            if self.mode.startswith(mode):
                return
            await self.press("shift+tab")
        raise AssertionError(f"{mode} is not offered\n{self.text}")

    async def run(self, title):
        """Through the command palette."""
        await self.press("ctrl+p", [title])
        await self.until(lambda: self.words.count(title) >= 2)
        palette = self.app.screen
        await self.press("enter")
        await self.until(lambda: palette not in self.app.screen_stack)

    def where(self, text):
        y, line = next((y, line) for y, line in enumerate(self.text.split("\n")) if text in line)
        return line.index(text) + len(text) // 2, y

    async def click(self, text, times=1):
        await self.until(lambda: text in self.text)
        await self.wait_until_unguarded()
        await self.pilot.click(offset=self.where(text), times=times)

    async def drag(self, first, last):
        """Selects from the start of one text to the end of another."""
        rows = list(enumerate(self.text.split("\n")))
        start = next((cell_len(line[: line.index(first)]), y) for y, line in rows if first in line)
        end = next((cell_len(line[: line.index(last)] + last) - 1, y) for y, line in rows if last in line)
        await self.pilot.mouse_down(offset=start)
        await self.pilot.hover(offset=end)
        await self.pilot.mouse_up(offset=end)

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.press()

    async def matches(self, name):
        path = SNAPSHOTS / f"{name}.txt"
        if UPDATE_SNAPSHOTS:
            await self.pilot.pause(0.3)
            path.write_text(self.text + "\n")
        await self.until(lambda: self.text + "\n" == path.read_text())


@asynccontextmanager
async def running(make_context, request=None, chat_id=None, size=(80, 24), listed=True):
    def prepare():
        context = make_context()
        if request:
            context.choose_blocking(request)
        return context

    context = await asyncio.to_thread(prepare)
    named = chat_id and next(chat for chat in context.layout.chats() if chat.id == chat_id)
    app = TwodialsApp(Workspace(context, request or ChoiceRequest(), named))
    async with app.run_test(size=size) as pilot:
        driver, lists = Driver(pilot), app.workspace.context.lists
        if listed:
            await driver.until(lambda: all(each.models or each.problem for each in lists.all()))
            for name in lists.harnesses:
                await lists.ensure_prices(name)
        yield driver
