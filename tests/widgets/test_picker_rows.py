"""Which rows the picker has, and which of them are in view."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from twodials.widgets.drawing.list_window import rows_in_view


@given(st.lists(st.integers(2, 30), min_size=1, max_size=5), st.integers(1, 30), st.data())
def test_the_highlight_is_in_view_and_so_is_each_group_while_there_is_room(sizes, height, data):
    headings, count = [sum(sizes[:at]) for at in range(len(sizes))], sum(sizes)
    highlighted = data.draw(st.sampled_from([at for at in range(count) if at not in headings]))
    shown, top = rows_in_view(headings, count, highlighted, data.draw(st.integers(0, count)), height)
    assert highlighted in shown and len(shown) == min(height, count)
    assert rows_in_view(headings, count, highlighted, top, height) == (shown, top)
    assert height < 2 or max(at for at in headings if at < highlighted) in shown
    if height >= 2 * len(sizes):
        assert all(at in shown and shown[shown.index(at) + 1] not in headings for at in headings)


async def test_at_80x24_each_model_has_one_row_and_every_harness_is_in_view(app, machine, wire):
    favourites = [{"harness": "claude", "model": name, "effort": "high"} for name in ("opus", "sonnet", "best")]
    machine.write(machine.ours / "settings.json", json.dumps({"favourites": favourites, "recents": ["claude:opus"]}))
    async with app() as ui:
        await ui.press("ctrl+l")
        await ui.sees("Claude Code", "Codex", "GPT-", "★ alt+1,3", "★ alt+2 High")
        name = ui.workspace.dials.model.name
        assert [" default " in row for row in ui.text.split("\n") if f" {name}  " in row] == [False, True]
        await ui.press("home")
        await ui.sees("opus, best, opus[1m]", "★ alt+1 High ★ alt+3 High")
        await ui.press(["best"], "enter")
        await ui.until(lambda: ui.workspace.chat.choice.model == "best")
        await ui.press("ctrl+l", "alt+2")
        await ui.shows("Sonnet", "High")
    assert {"default", "opus", "best", "opus[1m]"} <= {each["id"] for each in machine.json("models")["models"]}


def test_a_list_that_cannot_be_refreshed_says_how_old_it_is(machine, wire):
    machine.twodials("models")
    (cached,) = machine.ours.glob("cache/codex-*.json")
    stored = json.loads(cached.read_text())
    machine.write(cached, stored | {"at": stored["at"] - 3 * 86400})
    machine.codex_config("this is not TOML")
    assert "Its list is from 3d ago" in machine.twodials("models", "--harness", "codex").stderr


@pytest.mark.parametrize("typed", ["GPT-5.5", "codex:GPT-5.5"])
async def test_a_name_as_it_is_shown_picks_the_listed_model(app, wire, typed):
    async with app() as ui:
        await ui.pick(f"{typed} high")
        await ui.say("hi")
    assert wire.requests[0].dials == ("gpt-5.5", "high")


async def test_a_double_click_picks_its_row_though_the_preview_moves_the_rows(app, wire):
    async with app() as ui:
        await ui.press("ctrl+l")
        await ui.sees("GPT-")
        name = re.search(r"GPT-\S+", ui.text)[0]
        await ui.click(name, times=2)
        await ui.shows(name)
