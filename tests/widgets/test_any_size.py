"""No terminal size crashes a screen: at launch, on a resize, or during a turn."""

import fcntl
import random
import struct
import termios
from functools import partial
from itertools import product

import pytest
from textual import events

from tests.support.machine import TWODIALS
from tests.support.screen import running, scripted
from tests.support.terminal import Terminal
from twodials.app.tui.screens.gateway_form import GatewayForm
from twodials.app.tui.screens.gateway_models import GatewayModelsScreen
from twodials.catalog.models import Model
from twodials.catalog.search import SearchIndex
from twodials.widgets.markdown import MarkdownRenderer
from twodials.widgets.palette import palette_of

# The keys that open each screen, and the name of its class.
SCREENS = {
    "draft": ([["日本語 draft"], "ctrl+j", ["more"]], "ChatScreen"),
    "completions": ([["/"]], "ChatScreen"),
    "picker": (["ctrl+l"], "ChatScreen"),
    "slider": (["ctrl+t"], "ChatScreen"),
    "help": (["f1"], "HelpScreen"),
    "rename": (["f2"], "PromptDialog"),
    "explain": (["f3"], "ChoiceDialog"),
    "subagents": (["f5"], "SubagentsScreen"),
    "compare": ([["a prompt"], "f6"], "ChoiceDialog"),
    "settings": (["f7"], "SettingsScreen"),
    "usage": (["f8"], "UsageScreen"),
    "palette": (["ctrl+p"], "PaletteScreen"),
    "chats": (["ctrl+r"], "ChatsScreen"),
    "retry": (["alt+r"], "PickerScreen"),
    "permission": ([["edit"], "enter"], "RequestDialog"),
    "plan": ([["/plan tidy"], "enter"], "RequestDialog"),
}
BOUNDARY_SIZES = [(0, 0), (1, 1), (7, 30), (80, 2), (300, 80)]
MARKDOWN_BLOCKS = ["日本語 text", "```py\n\tcode 日本\n```", "| a | 日本 |\n|-|-|\n| 1 | 2 |", "# Title", "---"]


def generate_sizes(seed):
    generator = random.Random(seed)
    sizes = [*BOUNDARY_SIZES, *((generator.randrange(60), generator.randrange(16)) for _ in range(3))]
    generator.shuffle(sizes)
    return sizes


async def resize(ui, size):
    """Resizes the terminal, and renders the screen once it has been laid out."""
    await ui.pilot.resize_terminal(*size)
    await ui.until(lambda: ui.app.screen.outer_size == ui.app.size)
    assert len(ui.text.split("\n")) == ui.app.size.height


@pytest.mark.parametrize("name", SCREENS)
async def test_screen_opens_and_resizes_at_any_size(demo, name):
    keys, class_name = SCREENS[name]
    sizes = generate_sizes(name)
    async with demo(size=min(sizes, key=sum)) as ui:
        await ui.say("hello")
        await ui.press(*keys)
        await ui.until(lambda: type(ui.app.screen).__name__ == class_name)
        for size in sizes:
            await resize(ui, size)
            assert ui.app.focused is not None
            await ui.press("down")


@pytest.mark.parametrize(
    "create_screen",
    [GatewayForm, partial(GatewayModelsScreen, "work", SearchIndex([Model("work", "coder", "Coder")]), [])],
    ids=["form", "models"],
)
async def test_gateway_screen_opens_and_resizes_at_any_size(demo, create_screen):
    async with demo(size=(1, 1)) as ui:
        await ui.app.push_screen(create_screen())
        await ui.press("down")
        for size in generate_sizes("gateway"):
            await resize(ui, size)


@pytest.mark.parametrize("name", ["draft", "help"])
async def test_stale_resize_event_is_ignored(demo, name):
    async with demo() as ui:
        await ui.press(*SCREENS[name][0])
        ui.app.screen.post_message(events.Resize.from_dimensions((70, 20), None))
        await ui.press()
        assert ui.app.screen.outer_size == (80, 24)


async def test_turn_survives_resizing(machine):
    async with running(partial(scripted, machine, pace=1)) as ui:
        await ui.press(["subagent skill"], "enter")
        for size in generate_sizes("turn"):
            await resize(ui, size)
        await ui.until(lambda: ui.receipts)


async def test_nested_markdown_renders_at_any_width(demo):
    generator = random.Random(0)
    async with demo() as ui:
        renderer = MarkdownRenderer(palette_of(ui.app), dark=True)
    for block, width in product(MARKDOWN_BLOCKS, range(1, 30)):
        for marker in generator.choices(["> ", "- ", "10. "], k=generator.randrange(7)):
            indent = marker if marker == "> " else " " * len(marker)
            block = marker + block.replace("\n", f"\n{indent}")
        renderer.render(block, width, {}, None)


@pytest.mark.parametrize(("columns", "rows"), [(0, 0), (1, 1), (65535, 3), (3, 65535)])
def test_command_launches_at_extreme_size(machine, columns, rows):
    command = ["sh", "-c", 'read line; exec "$0" --demo', TWODIALS]
    with Terminal(command, env=dict(machine.env), cwd=machine.project) as terminal:
        fcntl.ioctl(terminal.fd, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        terminal.press("\n", lambda: b"\x1b[?1049h" in terminal.raw)
        terminal.send("hello\x0c\x11")
        assert terminal.exit_status() == 0
