"""Every screen, from the smallest terminal to the largest, and in few colours."""

import pytest
from rich.color import ColorSystem

from tests.support.machine import TWODIALS
from tests.support.terminal import Terminal

SIZES = [(60, 16), (240, 70), (80, 24)]
SCREENS = {
    "picker": (["ctrl+l"], ["❯", "Reasoning effort", "Medium", "enter pick", "esc"]),
    "slider": (["ctrl+t"], ["Default", "Minimal", "Ultra", "enter pick", "esc"]),
    "help": (["f1"], ["In the composer", "esc"]),
    "why": (["f3"], ["Model: gpt-6-sol", "Close", "esc"]),
    "subagents": (["f5"], ["5 subagents", "reviewer", "esc"]),
    "settings": (["f7"], ["Gateway", "Defaults", "Add a gateway", "esc"]),
    "rename": (["f2"], ["Rename this chat", "esc"]),
    "compare": ([["a prompt"], "f6"], ["to compare", "Minimal", "esc"]),
    "permission": ([["edit"], "enter"], ["wants to edit a file", "raise", "Allow", "Deny", "esc"]),
}


@pytest.mark.parametrize(("keys", "needed"), SCREENS.values(), ids=SCREENS)
async def test_a_screen_stays_whole_as_the_terminal_is_resized(demo, keys, needed):
    async with demo() as ui:
        await ui.pick("sol")
        await ui.press(*keys)
        await ui.sees(*needed)
        for width, height in SIZES:
            await ui.pilot.resize_terminal(20, 5)  # too small to use, and no reason to fail
            await ui.pilot.resize_terminal(width, height)
            await ui.until(lambda height=height: len(ui.text.split("\n")) == height)
            await ui.sees(*needed)
        await ui.press("escape")
        await ui.until(lambda: ui.screen.is_active and not ui.screen.panel)
        await ui.shows("GPT-6 Sol", "Medium")


async def test_the_composer_keeps_both_dials_at_the_smallest_size(demo):
    async with demo(size=SIZES[0]) as ui:
        await ui.pick("opusplan xhigh")
        await ui.shows("Claude Opus in plan", "High")
        await ui.sees("Extra high is not available for this model, so the effort is set to High")


async def test_the_slider_is_filled_up_to_the_level_and_its_meaning_stays_on_the_screen(demo):
    async with demo(size=(50, 24)) as ui:
        await ui.press("ctrl+l", ["opus max"])
        await ui.sees("━◉", "The most reasoning the model allows per turn")
        await ui.press("left", "left")
        await ui.sees("━◉─", "Reasons longer")


async def test_a_long_draft_leaves_the_dials_on_a_low_screen(demo):
    async with demo() as ui:
        ui.workspace.notes.show("a long notice " * 40)
        await ui.press(*[["line"], "ctrl+j"] * 12, ["last"])
        await ui.pilot.resize_terminal(60, 14)
        await ui.sees("a long notice", "last", "Default (Medium)", "f1 help")


@pytest.mark.parametrize("theme", ["textual-dark", "textual-light"])
@pytest.mark.parametrize("colours", [ColorSystem.TRUECOLOR, ColorSystem.STANDARD])
async def test_no_word_has_the_colour_of_its_background(demo, theme, colours):
    async with demo() as ui:
        ui.app.theme = theme
        await ui.say("hello")
        await ui.press("ctrl+l", ["sonnet xhigh"])
        await ui.sees("is not available")
        for strip in ui.app.screen._compositor.render_strips():
            for text, style, _ in strip:
                if any(map(str.isalnum, text)):
                    ink, paper = (each.downgrade(colours).get_truecolor() for each in (style.color, style.bgcolor))
                    assert abs(sum(ink) - sum(paper)) > 150, text


def test_without_colour_the_choice_is_still_marked(machine):
    machine.env["NO_COLOR"] = "1"
    with Terminal([TWODIALS, "--demo"], env=dict(machine.env), cwd=machine.project) as terminal:
        terminal.wait("Default (Medium)")
        terminal.press("\x0csonnet high", "Reasons longer")
        cells = [cell for row in terminal.screen.buffer.values() for cell in row.values()]
        assert {cell.fg for cell in cells} == {cell.bg for cell in cells} == {"default"}
        assert "High" in "".join(cell.data for cell in cells if cell.reverse) and "❯" in terminal.text
