"""The composer edits text as readline does. In each case, `|` is the cursor."""

import pytest
from textual.app import App

from twodials.widgets.composer import Composer

WRAPPED = "word " * 20
CASES = [
    ("a|bc", "ctrl+f", "ab|c"),
    ("ab|c", "ctrl+b", "a|bc"),
    ("a|bc", "ctrl+d", "a|c"),
    (f"one\n  {WRAPPED}|", "ctrl+a", f"one\n|  {WRAPPED}"),
    ("|  one", "ctrl+a", "|  one"),
    (f"|{WRAPPED}\ntwo", "ctrl+e", f"{WRAPPED}|\ntwo"),
    (f"one\n{WRAPPED}|end", "ctrl+u", "one\n|end"),
    ("one\n|two", "ctrl+u", "one|two"),
    (f"a|{WRAPPED}\ntwo", "ctrl+k", "a|\ntwo"),
    ("one|\ntwo", "ctrl+k", "one|two"),
    ("see src/app.py |", "ctrl+w", "see |"),
    ("see src/app.py|", "alt+backspace", "see src/app.|"),
    ("one snake_case, |", "alt+b", "one snake_|case, "),
    ("one|, two three", "alt+f", "one, two| three"),
    ("one|,\ntwo three", "alt+d", "one| three"),
    ("one हिन्दी|", "alt+b", "one |हिन्दी"),
    ("|one", "alt+backspace", "|one"),
    ("one|", "alt+d", "one|"),
]

YANK_CASES = [
    ("one two|", "ctrl+w ctrl+a ctrl+y", "two|one "),
    ("one |two", "ctrl+u ctrl+e ctrl+y", "twoone |"),
    ("one |two", "ctrl+k ctrl+y ctrl+y", "one twotwo|"),
    ("one two three|", "ctrl+w alt+backspace ctrl+y", "one two three|"),
    ("|one\ntwo", "ctrl+k ctrl+k alt+d ctrl+y", "one\ntwo|"),
    ("one |two", "ctrl+k ctrl+u ctrl+y", "one two|"),
    ("one two|", "ctrl+w left right ctrl+w ctrl+y", "one |"),
    ("|one two", "alt+d delete alt+d ctrl+y", "two|"),
    ("|one", "ctrl+k ctrl+underscore ctrl+k ctrl+y", "one|"),
    ("one two|", "ctrl+w backspace ctrl+y", "onetwo|"),
    ("one two|", "ctrl+w ctrl+a ctrl+u ctrl+y", "two|one "),
    ("one|", "shift+left ctrl+w ctrl+a ctrl+y", "e|on"),
    ("one two|", "ctrl+w shift+left ctrl+y", "onetwo|"),
    ("one|", "shift+left ctrl+y right", "one|"),
    ("one two|", "ctrl+w ctrl+y ctrl+underscore", "one |"),
]


class ComposerApp(App):
    def compose(self):
        yield Composer()


async def apply_keys(before, keys):
    """Returns the composer's text after the space-separated `keys`, with `|` at the cursor as in `before`."""
    async with ComposerApp().run_test(size=(40, 10)) as pilot:
        composer = pilot.app.query_one(Composer)
        composer.load_text(before.replace("|", ""))
        composer.move_cursor(composer.document.get_location_from_index(before.index("|")))
        await pilot.press(*keys.split())
        composer.insert("|")
        return composer.text


@pytest.mark.parametrize(("before", "key", "expected"), CASES, ids=[key for _, key, _ in CASES])
async def test_readline_key_edits_draft(before, key, expected):
    assert await apply_keys(before, key) == expected


async def test_ctrl_w_deletes_whole_paste_label(demo):
    async with demo() as ui:
        await ui.press(["see "])
        await ui.paste("line\n" * 40)
        await ui.press("ctrl+w")
        assert ui.draft == "see "


@pytest.mark.parametrize(("before", "keys", "expected"), YANK_CASES)
async def test_ctrl_y_inserts_killed_text(before, keys, expected):
    assert await apply_keys(before, keys) == expected


@pytest.mark.parametrize("kill_keys", [["ctrl+w"], ["ctrl+u"], ["ctrl+a", "ctrl+k"], ["left", "left", "ctrl+k"]])
async def test_ctrl_y_restores_folded_paste(demo, kill_keys):
    pasted_text = "line\n" * 40
    async with demo() as ui:
        await ui.paste(pasted_text)
        await ui.press(*kill_keys, ["see "], "ctrl+y")
        assert ui.screen.composer.text == "see [Paste 1: 40 lines]"
        assert ui.draft == f"see {pasted_text}"


async def test_refused_yank_inserts_nothing(demo):
    pasted_text = "line\n" * 40
    async with demo() as ui:
        ui.screen.composer.refuse_yank = lambda text: text == pasted_text
        await ui.paste(pasted_text)
        await ui.press("ctrl+u", "ctrl+y")
        assert ui.draft == ""
