"""The picker, the slider and what is remembered, on the demo's harnesses."""

import tomllib

import pytest

from twodials.catalog.choice import ChoiceRequest

SNAPPED = "Max is not available for this model, so the effort is set to High"


def stored_chats(ui, machine):
    ui.workspace.context.save_now()
    return tomllib.loads((machine.ours / "layout.toml").read_text())["chats"]


async def test_the_first_screen_shows_default_and_writes_nothing(demo, machine):
    async with demo() as ui:
        await ui.shows("Claude Opus 5.5", "Reasoning effort: Default (Medium)")
        await ui.matches("empty")
    assert not (machine.ours / "layout.toml").exists()


@pytest.mark.parametrize("size", [(80, 24), (60, 16), (120, 40)])
async def test_the_picker_previews_the_snap(demo, size):
    async with demo(size=size) as ui:
        await ui.pick("opus xhigh")
        await ui.press("ctrl+l", "down", "down", "down")
        await ui.sees("Extra high is not available for this model, so the effort is set to High")
        await ui.matches(f"picker-{size[0]}x{size[1]}")


@pytest.mark.parametrize(
    ("query", "name", "said"),
    [
        ("sol xhigh", "seven-levels", "Deep reasoning for hard problems"),
        ("haiku", "no-levels", "This model has no reasoning effort levels to choose from"),
        ("pro", "one-level", "This model thinks at a single effort level"),
    ],
)
async def test_the_slider_fits_the_model(demo, query, name, said):
    async with demo() as ui:
        await ui.pick(query)
        await ui.press("ctrl+t")
        await ui.sees(said)
        await ui.matches(f"slider-{name}")


async def test_the_slider_stops_only_at_the_models_levels(demo):
    async with demo() as ui:
        await ui.pick("sonnet")
        await ui.press("ctrl+t")
        stops = []
        for _ in range(6):
            stops.append(ui.screen.slider.candidate()[1].effort)
            await ui.press("right")
        assert stops == [None, "low", "medium", "high", "max", "max"]


async def test_escape_changes_nothing(demo, machine):
    async with demo() as ui:
        await ui.press("ctrl+l", "down", "right", "escape", "ctrl+t", "right", "escape")
        await ui.shows("Claude Opus 5.5", "Default (Medium)")
    assert not (machine.ours / "settings.json").exists()
    assert not (machine.ours / "layout.toml").exists()


async def test_a_snapped_level_returns_even_through_no_levels_and_a_restart(demo, machine):
    async with demo() as ui:
        await ui.pick("opus max")
        await ui.pick("opus 4.5")
        await ui.sees(SNAPPED)
        assert stored_chats(ui, machine)[0].items() >= {"effort": "high", "picked": "max"}.items()
        assert machine.settings["defaults"] == {
            "claude": {"model": "claude-opus-4-5", "effort": "high", "picked": "max"}
        }
        await ui.pick("haiku")
        await ui.sees("Max is not available for this model New chats")
    async with demo() as ui:
        await ui.pick("fable")
        await ui.sees("Max is available again, so the effort is back to Max")
        await ui.shows("Claude Fable 5.2", "Max")
    assert machine.settings["defaults"] == {"claude": {"model": "fable", "effort": "max"}}


async def test_each_chat_keeps_its_choice_and_the_last_pick_is_the_default(demo):
    async with demo() as ui:
        await ui.pick("sonnet low")
        await ui.press(["first draft"], "ctrl+n")
        await ui.shows("Claude Sonnet 4.6", "Low")
        await ui.pick("sol ultra")
        await ui.press("ctrl+n")
        await ui.shows("GPT-6 Sol", "Ultra (sent as xhigh)")
        await ui.pick("haiku", "tab")
        await ui.press("ctrl+n")
        await ui.shows("GPT-6 Sol")
    async with demo() as ui:
        await ui.press("tab")
        await ui.shows("Claude Sonnet 4.6", "Low")
        await ui.sees("first draft")
        assert [chat.choice.model for chat in ui.workspace.open_chats] == ["sonnet", "gpt-6-sol", "haiku", "gpt-6-sol"]


async def test_a_flag_starts_a_new_chat_or_changes_the_named_one(demo, machine):
    async with demo() as ui:
        await ui.pick("opus max")
        first = ui.workspace.chat.id
    async with demo(ChoiceRequest("claude-opus-4-5")) as ui:
        await ui.shows("Claude Opus 4.5", "Default (Medium)")  # the remembered Max is not applied
        assert len(ui.workspace.open_chats) == 2
    async with demo(ChoiceRequest("claude-opus-4-5"), first) as ui:
        await ui.sees(SNAPPED)  # the chat's own Max snaps
        assert len(ui.workspace.open_chats) == 2
    assert machine.settings["defaults"]["claude"] == {"model": "opus", "effort": "max"}


async def test_a_chat_is_renamed_closed_and_reopened(demo):
    async with demo() as ui:
        await ui.pick("sonnet high")
        await ui.press("f2", ["[b]Retry[/b]"], "enter", "ctrl+n")
        await ui.pick("haiku")
        await ui.click("[b]Retry[/b]")
        await ui.shows("Claude Sonnet")
        await ui.press("f4")
        await ui.shows("Claude Haiku")
    async with demo() as ui:
        assert "Retry" not in ui.text
        await ui.press("ctrl+r", "enter")
        await ui.shows("Claude Sonnet 4.6", "High")
        await ui.sees("[b]Retry[/b]")


async def test_a_favourite_is_one_key_away(demo):
    async with demo() as ui:
        await ui.press("ctrl+l", ["sol high"], "ctrl+s", "escape")
    async with demo() as ui:
        await ui.press("alt+1")
        await ui.shows("GPT-6 Sol", "High")
        await ui.press("ctrl+s", "alt+1")
        await ui.sees("There is no favourite 1")


async def test_alt_keys_step_from_the_level_in_force(demo):
    async with demo() as ui:
        await ui.pick("sonnet")
        await ui.press("alt+full_stop", "alt+full_stop", "alt+full_stop")
        await ui.sees("Max is this model's highest level")
        await ui.press("alt+comma")
        await ui.shows("High")


async def test_the_mouse_picks_clicks_and_drags(demo):
    async with demo() as ui:
        await ui.click("Claude Opus 5.5")
        await ui.click("Claude Fable")
        await ui.click("Low")
        await ui.click("enter pick")
        await ui.shows("Claude Fable 5.2", "Low")
        await ui.click("Reasoning effort")
        await ui.sees("Quick answers")
        await ui.pilot.mouse_down(offset=ui.where("Medium"))
        await ui.pilot.hover(offset=(78, ui.where("Medium")[1] + 1))
        await ui.pilot.mouse_up(offset=(78, ui.where("Medium")[1] + 1))
        await ui.press("enter")
        await ui.shows("Max")


async def test_a_template_is_saved_from_the_screen_and_beats_the_default(demo, machine):
    async with demo() as ui:
        await ui.pick("sonnet low")
        await ui.run("Save this model and effort as a template")
        await ui.press(["quick"], "enter")
        await ui.pick("sol max")
        await ui.run("New chat from a template")
        await ui.sees("1 quick")
        await ui.press("enter")
        await ui.shows("Claude Sonnet 4.6", "Low")
    assert machine.settings["templates"] == {
        "quick": {"harness": "claude", "model": "sonnet", "effort": "low", "fast": False}
    }


async def test_keys_in_one_burst_keep_their_order(demo):
    async with demo() as ui:
        await ui.press(["ab"], "backspace", ["c"], "ctrl+l", ["sonnet high"], "enter", ["d"], "ctrl+j", ["e"])
        await ui.shows("Claude Sonnet 4.6", "High")
        assert ui.screen.composer.text == "acd\ne"


async def test_the_theme_is_remembered_and_every_theme_draws(demo):
    async with demo() as ui:
        await ui.say("hello")
        for theme in [*ui.app.available_themes, "textual-light"]:
            ui.app.theme = theme
            await ui.press("ctrl+t")
            await ui.sees("The loop retries")
    async with demo() as ui:
        assert ui.app.theme == "textual-light"


async def test_help(demo):
    async with demo() as ui:
        await ui.press("f1")
        await ui.matches("help")


async def test_the_composer_shows_its_cursor_only_while_it_has_the_keys(demo):
    def backgrounds():
        row = next(strip for strip in ui.screen._compositor.render_strips() if "a draft" in strip.text)
        return len({segment.style.bgcolor for segment in row if segment.text})

    async with demo() as ui:
        await ui.press(["a draft"])
        for key, expected in (("end", 2), ("ctrl+l", 1), ("escape", 2)):
            await ui.press(key)
            await ui.until(lambda expected=expected: backgrounds() == expected)


@pytest.mark.parametrize("keys", [["alt+comma"], [["/fast"], "enter"], [["/effort high"], "enter"]])
async def test_one_dial_of_a_pick_for_this_chat_only_sets_no_default_even_after_a_restart(demo, keys):
    async with demo() as ui:
        await ui.pick("sonnet low")
        await ui.pick("opus max", "tab")
    async with demo() as ui:
        before = ui.workspace.chat.choice
        await ui.press(*keys)
        await ui.until(lambda: ui.workspace.chat.choice != before)
        await ui.press("ctrl+n")
        await ui.shows("Sonnet", "Low")


async def test_a_step_after_a_flag_is_remembered(demo):
    async with demo(ChoiceRequest("sonnet", "high")) as ui:
        await ui.press("alt+comma", "ctrl+n")
        await ui.shows("Sonnet", "Medium")
