"""A selection in the transcript copies the text as it was written, whatever the screen did to fit it."""

from textwrap import indent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from textual.geometry import Offset
from textual.selection import SELECT_ALL, Selection

from twodials.catalog.conversation import Reply, SystemMessage, ToolCall, UserMessage
from twodials.catalog.text import printable
from twodials.widgets.copying import selected_text
from twodials.widgets.entries import EntryPainter
from twodials.widgets.markdown import MarkdownRenderer
from twodials.widgets.palette import palette_of

COMMAND = "git log --oneline  --graph --decorate --since='two weeks ago' -- shop/retry.py shop/orders.py"
CODE = f"  build:  \n\t{COMMAND}\n\n\t\techo '日本語 のテキスト'\t# wide\n   \n{'x' * 150}\ndone  "
WIDTHS = [20, 37, 80, 200]


@pytest.fixture
async def painter(demo):
    async with demo() as ui:
        palette = palette_of(ui.app)
    markdown = MarkdownRenderer(palette, dark=True)
    return lambda width: EntryPainter(palette, width, markdown)


def copied(rows, first=None, last=None):
    """From where `first` begins on the screen to where `last` ends."""
    drawn = list(enumerate(row.strip.text for row in rows))
    start = first and next(Offset(text.index(first), y) for y, text in drawn if first in text)
    end = last and next(Offset(text.rindex(last) + len(last), y) for y, text in reversed(drawn) if last in text)
    return selected_text(rows, 0, Selection(start, end))


def rows_of(painter, entry):
    return painter.entry(entry, None)[1:]


def prefixed(text, prefix):
    return indent(text, prefix, lambda line: True)


def test_a_code_block_is_copied_as_written_wherever_it_stands(painter):
    fenced = f"```sh\n{CODE}\n```"
    for width in WIDTHS:
        for text in (fenced, prefixed(CODE, "    "), prefixed(fenced, "> "), "-\n" + prefixed(fenced, "  ")):
            assert copied(rows_of(painter(width), Reply(text))) == CODE
        nested = Reply("1. Run\n   - this\n\n" + prefixed(fenced, "     "))
        assert copied(rows_of(painter(width), nested)) == f"1 Run\n   • this\n{CODE}"


@pytest.mark.parametrize("before", ["- ```sh\n  ls\n  ```", "10. ```\n    ls\n    ```", "```ls``` lists"])
def test_an_earlier_fence_does_not_cut_a_code_block_at_its_blank_lines(painter, before):
    code = "one\n\n\n*two*\n\tthree"
    assert copied(rows_of(painter(40), Reply(f"{before}\n\n```\n{code}\n```")), "one") == code


def test_a_block_drawn_as_plain_text_is_copied_as_written(painter):
    for width in WIDTHS:
        too_big, streaming = "```\n" + f"{CODE}\n" * 80 + "```", "```\n" + f"{CODE}\n" * 8 + CODE
        assert copied(rows_of(painter(width), Reply(too_big))) == too_big
        assert copied(painter(width).streaming(streaming)[1:]) == streaming


def test_wrapped_prose_gains_no_line_breaks_or_indentation(painter):
    cases = {
        Reply(f"Run `{COMMAND}` now."): f"Run {COMMAND} now.",
        Reply(f"# Run `{COMMAND}`"): f"Run {COMMAND}",
        Reply(f"- `{COMMAND}`\\\n  then\n- stop"): f"• {COMMAND}\nthen\n• stop",
        Reply(f"> `{COMMAND}`"): COMMAND,
        Reply("same\n\nsame"): "same\n\nsame",
        UserMessage(CODE): CODE,
        SystemMessage(f"Try {COMMAND}", failure=True): f"Try {COMMAND}",
    }
    for width in WIDTHS:
        for entry, expected in cases.items():
            assert copied(rows_of(painter(width), entry)) == expected


def test_a_selection_may_begin_and_end_in_mid_line(painter):
    for width in WIDTHS:
        for entry in (Reply(f"```\n{CODE}\n```"), UserMessage(CODE)):
            rows = rows_of(painter(width), entry)
            assert copied(rows, "log", "語") == CODE[CODE.index("log") : CODE.index("語") + 1]
            assert copied(rows, "ト", "#") == "ト'\t#"
    assert copied(rows_of(painter(80), Reply("```\n\t\t  one two\n```")), "      one", "one") == "\t  one"


def test_a_clipped_command_is_copied_whole_only_when_selected_to_its_end(painter):
    script = f"cd shop &&\n\t{COMMAND}\nls"
    rows = rows_of(painter(40), ToolCall("Bash", script))
    assert copied(rows, "cd", "…") == script
    assert copied(rows) == f"Bash {script}"
    assert copied(rows, "shop", "git") == "shop &&\n\tgit"


def test_control_characters_stay_spelled_out(painter):
    text = "echo \x1b[2J\rrm \u202e"
    for entry in (
        UserMessage(text),
        Reply(f"```\n{text}\n```"),
        Reply("echo \x1b[2J\rrm &#x202e;"),
        ToolCall("Bash", text),
    ):
        assert copied(rows_of(painter(20), entry), "echo") == r"echo \x1b[2J\rrm \u202e"


def test_a_table_is_copied_as_it_is_drawn(painter):
    assert "one  two" in copied(rows_of(painter(40), Reply("| a | b |\n|-|-|\n| one | two |")))


def test_any_code_at_any_width_is_copied_as_written(painter):
    pieces = st.sampled_from(
        [" ", " " * 30, "\t", "\n", "\n\n", "word", "x" * 40, "日本", "e\u0301", "👩‍💻", "\x1b", "\xa0", "'", "- ", "#"]
    )

    @settings(max_examples=100)
    @given(st.lists(pieces).map("".join).filter(str.strip), st.integers(12, 100), st.sampled_from(["", "python"]))
    def check(code, width, language):
        fenced = f"```{language}\n{code}\n```"
        for entry in (Reply(fenced), Reply("-\n" + prefixed(fenced, "  ")), UserMessage(code)):
            assert selected_text(rows_of(painter(width), entry), 0, SELECT_ALL) == printable(code)

    check()


async def test_dragging_across_entries_and_pressing_ctrl_c(demo):
    async with demo(size=(50, 30)) as ui:
        await ui.say(f"Why {COMMAND}")
        await ui.sees("⚙ Read shop/retry.py")
        await ui.until(lambda: "**" not in ui.text)
        ui.screen.transcript.scroll_lines(-100)
        await ui.sees("▌ Why git")
        await ui.pilot.mouse_down(offset=(6, ui.where("▌ Why git")[1]))
        end = 45, ui.where("⚙ Read")[1]
        await ui.pilot.hover(offset=end)
        await ui.pilot.mouse_up(offset=end)
        await ui.press("ctrl+c")
        assert ui.app.clipboard == f"{COMMAND}\n\nRead shop/retry.py"


@pytest.mark.parametrize("times", [2, 3])
async def test_a_double_or_triple_click_selects_everything(demo, times):
    async with demo(size=(50, 50)) as ui:
        ui.screen.transcript.text_select_all()
        assert not ui.screen.get_selected_text()
        await ui.say(COMMAND)
        await ui.click("Read shop/retry.py", times)
        await ui.press("ctrl+c")
        assert COMMAND in ui.app.clipboard
