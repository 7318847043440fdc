"""The composer: recall, completion, pastes, the editor, Ctrl+C, our own commands, folds and the bell."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from textual import events

from tests.app.tui.test_real_terminal import start
from tests.support.terminal import SPECIAL
from twodials.app.tui.paste_parser import PasteParser
from twodials.catalog.choice import ChoiceRequest
from twodials.catalog.conversation import UserMessage

LOG = "".join(f"line {number}\r\n" for number in range(40))
PASTED = LOG.replace("\r\n", "\n")


def messages(ui):
    return [entry.text for entry in ui.workspace.controller.entries if isinstance(entry, UserMessage)]


async def drafts_after(ui, *keys):
    return [await ui.press(key) or ui.draft for key in keys]


async def test_up_recalls_this_chats_messages_then_those_of_others(demo):
    async with demo() as ui:
        await ui.say("elsewhere")
    async with demo() as ui:
        await ui.press("ctrl+n")
        await ui.say("one")
        await ui.press(["/effort low"], "enter", ["two"], "ctrl+j")
        await ui.say("lines")
        back = ["two\nlines", "/effort low", "one", "elsewhere", "elsewhere"]
        assert await drafts_after(ui, *["up"] * 5) == back
        assert await drafts_after(ui, *["down"] * 4) == ["one", "/effort low", "two\nlines", ""]
        await ui.press("up", ["!"], "up", ["?"])  # once edited, it is a draft
        assert ui.draft == "two?\nlines!"


async def test_at_completes_files_that_git_does_not_ignore_and_runs_nothing(demo, machine):
    machine.run("git", "init", "-q")
    machine.run("git", "config", "core.fsmonitor", f"touch {machine.root}/ran")
    for name in ("src/retry.py", "src/orders.py", "docs/how to.md", "build/retry.pyc", "~/notes.txt"):
        machine.write(name, "")
    machine.write(".gitignore", "build\n")
    async with demo() as ui:
        await ui.press(["see @ret"])
        await ui.sees("❯ src/retry.py")
        assert "build" not in ui.text
        await ui.press("enter", ["@sr"], "tab", ["o"], "tab", ["@how"], "tab", ["@../no"], "tab", ["me@src"])
        assert ui.draft == 'see @src/retry.py @src/orders.py @"docs/how to.md" @../notes.txt me@src'
        await ui.press([" @src/"])
        await ui.sees("❯ src/retry.py src/orders.py")
        await ui.press("escape")
        await ui.say("")
    assert not (machine.root / "ran").exists()


async def test_without_git_the_folder_is_walked_and_a_click_completes(demo, machine):
    for name in ("a/b/needle.txt", "node_modules/needle.js"):
        machine.write(name, "")
    async with demo() as ui:
        await ui.press(["@ndl"])
        await ui.sees("❯ a/b/needle.txt ↑↓ choose")
        await ui.click("a/b/needle.txt")
        await ui.until(lambda: ui.draft == "@a/b/needle.txt ")


async def test_a_long_paste_folds_and_is_sent_whole(demo):
    async with demo(size=(80, 40)) as ui:
        await ui.press(["see "])
        await ui.paste(LOG)
        await ui.press("left", "left", [" now"], "ctrl+n", "tab")
        assert ui.screen.composer.text == "see [Paste 1: 40 lines] now"
        await ui.say("")
        assert messages(ui) == [f"see {PASTED} now"]
        await ui.sees("▌ line 7 ▌ … 33 more lines")
        await ui.paste(LOG)
        assert await drafts_after(ui, "backspace", "ctrl+underscore") == ["", PASTED]
        await ui.press("end")
        await ui.paste(LOG)
        assert ui.screen.composer.text == PASTED


async def test_a_folded_paste_is_stored_whole(demo):
    async with demo() as ui:
        await ui.paste("x" * 5000)
        await ui.sees("[Paste 1: 5,000 characters]")
    async with demo() as ui:
        assert ui.draft == "x" * 5000


async def test_one_ctrl_c_clears_a_draft_and_two_quit_with_it_kept(demo):
    async with demo() as ui:
        await ui.press(["half a thought"])
        assert await drafts_after(ui, "ctrl+c", "up") == ["", "half a thought"]
        await ui.press("ctrl+c")
        assert ui.app.is_running and not ui.app._exit
        await ui.press("ctrl+c")
        await ui.until(lambda: ui.app._exit)
    async with demo() as ui:
        assert ui.draft == "half a thought"


async def test_a_cleared_draft_comes_back_after_browsing_and_after_any_quit(demo):
    async with demo() as ui:
        await ui.say("one")
        await ui.press("up", "down", ["new draft"])
        assert await drafts_after(ui, "ctrl+c", "up", "ctrl+c") == ["", "new draft", ""]
    async with demo() as ui:
        assert ui.draft == "new draft"


async def test_keys_for_the_dials_wait_for_the_first_model_list(app, wire):
    async with app(listed=False) as ui:
        await ui.press("ctrl+t", "end", "enter", "alt+comma")
        await ui.say("early")
    assert wire.dials("early")[1] == "xhigh"


async def test_a_model_command_waits_for_the_first_model_lists(app, wire):
    async with app(listed=False) as ui:
        await ui.press(["/model gpt-5.5 high"], "enter")
        await ui.say("early")
    assert wire.dials("early") == ("gpt-5.5", "high")


async def test_a_message_that_fails_comes_back_with_its_own_level(app, wire):
    async with app(ChoiceRequest("gpt-5.5", "low")) as ui:
        await ui.press("alt+up", ["FAIL 400"], "enter")
        await ui.sees("Enter tries again")
        await ui.shows("Medium, once")


@given(st.lists(st.sampled_from(["a", "\r", "\x1b", "\x1b[31m", "\x1b[O", "\x1b[200~", "\x1b[20"])), st.integers(1, 9))
def test_a_paste_is_one_event_whatever_it_holds_and_however_it_is_read(pieces, step):
    typed, parser = f"x\x1b[200~{''.join(pieces)}\x1b[201~y", PasteParser()
    parsed = [event for at in range(0, len(typed), step) for event in parser.feed(typed[at : at + step])]
    assert [each.text if isinstance(each, events.Paste) else each.key for each in parsed] == ["x", "".join(pieces), "y"]


def test_a_window_without_the_focus_takes_a_dropped_file_and_then_keys(machine):
    with start(machine, "--demo") as terminal:
        terminal.wait("Message")
        terminal.send("\x1b[O")
        terminal.press("\x14", "next message only")  # so Textual has taken over
        terminal.press("\x1b", lambda: "next message only" not in terminal.text)
        terminal.press("\x1b[O\x1b[200~dropped\x1b[201~", "│ dropped")
        terminal.press("\x1b[I and typed", "│ dropped and typed")
        terminal.press("\x1b[200~\r\x1b[31mFAILED\x1b[0m\rthe end\x1b[201~", "│ the end")
        assert "│ dropped and typed" in terminal.text


def test_a_key_opens_the_draft_in_the_editor(machine):
    source = "import sys, pathlib\nfile = pathlib.Path(sys.argv[2])\ntext = file.read_text().strip()\n"
    source += "file.write_bytes(f'\\ufeff{text} {sys.argv[1]}\\r\\nmore\\r\\n'.encode())\nsys.exit('more' in text)"
    machine.program("my editor", source)
    machine.env["EDITOR"] = "'my editor' edited"
    with start(machine, "--demo") as terminal:
        terminal.wait("Message")
        terminal.press("a draft\x1be", lambda: "│ a draft edited " in terminal.text and "│ more " in terminal.text)
        terminal.press("\x1be", "so the draft is as it was")
        assert terminal.text.count("│ more") == 1


@pytest.mark.parametrize(
    ("command", "keys", "shown"),
    [
        ("/model sonnet high", [], ("Sonnet 4.6", "High")),
        ("/model codex:gpt-5.5", [], ("GPT-5.5",)),
        ("/model fab low", ["enter"], ("Fable", "Low")),
        ("/model", [["haiku"], "enter"], ("Haiku",)),
        ("/effort Extra High", [], ("Extra high",)),
        ("/effort", ["end", "enter"], ("Max",)),
        ("/fast", [], ("Fast",)),
    ],
)
async def test_our_commands_turn_the_dials(demo, command, keys, shown):
    async with demo() as ui:
        await ui.press([command], "enter", *keys)
        await ui.shows(*shown)
        assert not (ui.draft or ui.workspace.controller.entries)


@pytest.mark.parametrize(
    ("command", "told"),
    [
        ("/effort hgih", "'hgih' is not an effort"),
        ("/fast please", "/fast takes on, off or nothing"),
        ("/quit smoking", "/quit takes no arguments"),
        ("/Effort low", "Change it to /effort"),
        ("/effort=low", "Change it to /effort"),
        ("/fixx 12", "Change it to /fix"),
        ("/nonesuch at all", "is not a command of twodials"),
    ],
)
async def test_a_mistake_keeps_the_draft_and_sends_nothing(demo, command, told):
    async with demo() as ui:
        await ui.press([command], "enter")
        await ui.sees(told)
        assert ui.draft == command and not ui.workspace.controller.entries


async def test_resume_usage_clear_and_quit_do_ours(demo):
    async with demo() as ui:
        await ui.say("about tea")
        await ui.switch_to("Accept edits")
        await ui.press(["/clear"], "enter")
        assert (ui.mode, messages(ui)) == ("Accept edits", [])
        await ui.press(["/resume tea"], "enter")
        await ui.sees("Chats in this folder", "about tea")
        await ui.press("enter")
        await ui.until(lambda: messages(ui) == ["about tea"])
        await ui.press(["/usage"], "enter")
        await ui.until(lambda: type(ui.app.screen).__name__ == "UsageScreen")
        await ui.press("escape", ["/quit"], "enter")
        await ui.until(lambda: ui.app._exit)


async def test_keys_typed_right_after_a_command_begin_the_next_draft(demo):
    async with demo() as ui:
        await ui.press(["/fix 12"], "enter", ["next"])
        await ui.until(lambda: messages(ui) == ["/fix 12"] and ui.draft == "next")


async def test_a_click_opens_one_call_and_the_key_all(demo):
    async with demo(size=(80, 40)) as ui:
        await ui.press(["run"], "enter")
        await ui.sees("wants to run")
        await ui.press("1")
        await ui.sees("… 2 earlier lines (alt+o or click)")
        for toggle in (lambda: ui.click("Bash pytest"), lambda: ui.press("alt+o")):
            await toggle()
            await ui.sees("[429] PASSED")
            await toggle()
            await ui.until(lambda: "[429]" not in ui.text)


@pytest.mark.parametrize("width", [60, 80])
async def test_a_name_that_leads_to_another_is_shortened_and_never_cut(demo, width):
    async with demo(size=(width, 24)) as ui:
        await ui.press(["/model opusplan"], "enter", ["/plan"], "enter")
        await ui.shows(" → Opus 5.5 ▾", "Default (Medium)")
        assert "…" not in ui.composer and "─ →" not in ui.composer


async def test_alt_p_goes_to_the_previous_chat(demo):
    async with demo() as ui:
        await ui.press(["one"], "ctrl+n", ["two"], "ctrl+n", "alt+p")
        assert ui.draft == "two"


async def test_the_bell_rings_for_a_question_and_for_an_end_out_of_sight(demo, monkeypatch):
    async with demo() as ui:
        rings = []
        monkeypatch.setattr(ui.app, "bell", lambda: rings.append(ui.workspace.chat))
        await ui.say("in sight")
        await ui.sees("└")
        assert not rings
        await ui.press(["run"], "enter", "ctrl+n")
        await ui.until(lambda: len(rings) == 1)
        ui.workspace.controller_of(ui.workspace.open_chats[0]).session.answer("demo", True)
        await ui.until(lambda: len(rings) == 2)
        ui.app.post_message(events.AppBlur())
        await ui.until(lambda: not ui.screen.terminal_has_focus)
        ui.workspace.send("while the window is not in front")
        ui.screen.show()
        await ui.until(lambda: len(rings) == 3)


def test_the_bell_reaches_the_terminal(machine):
    with start(machine, "--demo") as terminal:
        terminal.wait("Message")
        terminal.press("run\r", "wants to run")
        assert SPECIAL.sub(b"", terminal.raw).count(b"\a") == 1  # it also ends some escape sequences
