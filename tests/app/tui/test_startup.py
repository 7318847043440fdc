"""The screen before Textual has loaded: it shows what the app will, and loses no key."""

import asyncio
import os
import re
import signal
import tempfile
from functools import partial

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.support.machine import PATIENCE, TWODIALS, Machine
from tests.support.screen import running, scripted, until
from tests.support.terminal import COLS, ROWS, Terminal
from twodials.app.chat.workspace import Workspace
from twodials.app.tui.actions import ACTIONS
from twodials.app.tui.startup.early_keys import previewable
from twodials.app.tui.startup.early_screen import draw_composer_only
from twodials.app.tui.startup.first_frame import FirstFrame
from twodials.catalog.text import UNSEEN
from twodials.widgets.drawing.spans import fit_width, width_of

# The import reads the gate, a FIFO, so it goes on only once a test has written to that.
_HOLD_IMPORT = """
import os, sys
class Gate:
    def find_spec(name, path=None, target=None):
        if name == os.environ["HELD"] and os.path.exists(gate := os.path.join(os.environ["PYTHONPATH"], "gate")):
            open(gate + ".loaded", "w").write(" ".join(sys.modules))
            if word := open(gate).read():
                raise ImportError(word)
def note_the_takeover(event, args):
    if event == "open" and str(args[0]).endswith(".tcss"):
        open(os.path.join(os.environ["PYTHONPATH"], "gate.taking-over"), "w").close()
sys.meta_path.insert(0, Gate)
sys.addaudithook(note_the_takeover)
"""
_LAST_ROW = re.compile(rb"\x1b\[1;1H.*?(\n.*?){%d}" % (ROWS - 1))


class Held(Terminal):
    """The installed command, stopped where it would load a module."""

    def __init__(self, machine, *args, module="textual"):
        self.gate = machine.write(machine.root / "held/sitecustomize.py", _HOLD_IMPORT).with_name("gate")
        os.mkfifo(self.gate)
        env = {**machine.env, "PYTHONPATH": str(self.gate.parent), "HELD": module}
        super().__init__([TWODIALS, *args], env=env, cwd=machine.project)
        self.wait("f1 help" if module == "textual" else "Message…")

    def release(self, failure=""):
        self.gate.write_text(failure)
        self.gate.unlink()

    def take_over(self):
        """Until Textual has painted the last row. Returns each text that the screen had meanwhile."""
        texts, start = set(), len(self.raw)
        self.release()
        self.wait(lambda: texts.add(self.text) or _LAST_ROW.search(self.raw, start))
        return texts

    @property
    def looks(self):
        """The colours of each cell, with reverse video worked out. A blank has only a background."""
        cells = (self.screen.buffer[y][x] for y in range(ROWS - 1) for x in range(COLS))
        turned = (cell._replace(fg=cell.bg, bg=cell.fg, reverse=False) if cell.reverse else cell for cell in cells)
        return [cell if cell.data.strip() else cell.bg for cell in turned]


def text_of(lines, width):
    return "\n".join("".join(span.text for span in fit_width(line, width)).rstrip() for line in lines)


@settings(max_examples=40, phases=[Phase.generate])  # each step of shrinking would wait out its patience
@given(
    size=st.tuples(st.integers(50, 130), st.integers(14, 50)),
    draft=st.sampled_from(["", "a draft ", "two\nlines", "\n".join("abcdefghijkl"), "[b]\x1b[31m 日本"]),
    text=st.text("ab [é日", max_size=8),
    query=st.none() | st.sampled_from(["", "son", "opus  max", "nothing like it", "claude:my-model-1"]),
    favourites=st.booleans(),
)
def test_the_first_frame_is_what_the_app_shows_after_the_same_keys(size, draft, text, query, favourites):
    async def compare(machine):
        if favourites:
            pairs = [{"harness": "codex", "model": "gpt-5.5", "effort": "low"}, {"model": "no harness"}]
            machine.write(machine.ours / "settings.json", {"version": 1, "favourites": pairs})
        async with running(partial(scripted, machine), size=size) as ui:
            ui.workspace.chat.draft = draft
            ui.workspace.context.load_subagent_impact(
                ui.workspace.dials.harness
            )  # or the app would learn of them meanwhile
            ui.screen.show()
            typed = text if query is None else f"{text}\x0c{query}"
            foreseen = text_of(FirstFrame(ui.workspace).draw(typed, *size), size[0])
            assert ui.workspace.chat.draft == draft
            await ui.press([text], *() if query is None else ("ctrl+l", [query]))
            await until(lambda: ui.text == foreseen, lambda: f"{ui.text}\n{foreseen}")
            assert not UNSEEN.search(foreseen)

    with tempfile.TemporaryDirectory() as root:
        asyncio.run(compare(Machine(root)))


@pytest.mark.parametrize(
    ("typed", "shown"),
    [("hi", "hi"), ("hi\x7fo", "hi"), ("a\x0cson\rb", "a\x0cson"), ("\x0ca\x0cb", "\x0ca"), ("\x1b1text", "")],
)
def test_keys_are_shown_only_as_far_as_their_meaning_is_sure(typed, shown):
    assert previewable(typed) == shown
    assert next(action.key for action in ACTIONS if action.name == "pick") == "ctrl+l"


def test_typing_and_the_list_need_no_textual_and_every_key_counts_once(machine, wire):
    machine.twodials("models")
    with Held(machine) as terminal:
        terminal.press("über", "│ über")
        terminal.press("\x0csonnet low", "❯   Claude Sonnet")
        terminal.send("\r alles!\x7f\r")
        assert not machine.path(machine.ours / "settings.json").exists()
        loaded = terminal.gate.with_suffix(".loaded")
        terminal.wait(lambda: loaded.exists() and loaded.read_text())
        assert not {"asyncio", "pydantic", "rich.console"} & set(loaded.read_text().split())
        terminal.release()
        terminal.wait("Hello from")
    model, level = wire.dials("über alles")
    assert model.startswith("claude-sonnet") and level == "low"


@pytest.mark.parametrize("typed", ["", "a draft", "a draft\x0cson"])
@pytest.mark.parametrize("setting", [{}, {"COLORTERM": "truecolor"}, {"NO_COLOR": "1"}])
def test_nothing_on_the_screen_changes_as_textual_takes_over(machine, wire, typed, setting):
    machine.env |= setting
    machine.twodials("models")
    with Held(machine) as first:
        assert first.take_over() == {first.text}
        first.wait(lambda: list((machine.ours / "cache").glob("colours-*.json")))
    with Held(machine) as terminal:
        terminal.press(typed, lambda: typed[-3:] + "▏" * ("\x0c" in typed) in terminal.text and "╯" in terminal.text)
        terminal.wait(lambda: not terminal.pump(0.05))
        text, looks = terminal.text, terminal.looks
        assert terminal.take_over() == {text}
        assert terminal.looks == looks
        assert terminal.raw.count(b"\x1b[?1049h") == 1


def test_the_composer_takes_typing_before_our_own_files_are_read(machine):
    with Held(machine, module="msgspec") as terminal:
        terminal.press("early", "│ early")
        terminal.release()
        terminal.press(" bird\x7f\x7f", "│ early bi ")


def test_colours_from_the_cache_cannot_carry_other_escapes(machine, wire):
    with Terminal([TWODIALS], env=dict(machine.env), cwd=machine.project) as terminal:
        terminal.wait(lambda: list((machine.ours / "cache").glob("colours-*.json")))
    (path,) = (machine.ours / "cache").glob("colours-*.json")
    path.write_text(path.read_text().replace('"text":"', '"text":"m\\u001b]0;title\\u0007'))
    with Held(machine) as terminal:
        assert b"title" not in terminal.raw


@pytest.mark.parametrize("how", ["\x03", "\x11", signal.SIGTERM])
def test_quitting_during_the_opening_keeps_the_draft_and_restores_the_terminal(machine, wire, how):
    machine.twodials("models")
    with Held(machine) as terminal:
        terminal.press("half a thought", "half a thought")
        terminal.send(how * 2) if isinstance(how, str) else terminal.process.send_signal(how)  # one Ctrl+C would clear
        terminal.release()
        assert terminal.exit_status() == 0
        assert terminal.is_restored
    assert "half a thought" in (machine.ours / "layout.toml").read_text()


@pytest.mark.parametrize(
    ("before", "after"),
    [(b"word " * 300 + b"caf\xc3", b"\xa9!"), (b"\x1b[200~" + b"line\r" * 2000 + b"ca", b"f\xc3\xa9\x1b[201~!")],
    ids=["character", "paste"],
)
def test_what_spans_the_takeover_arrives_whole(machine, before, after):
    with Held(machine, "--demo") as terminal:
        assert b"\x1b[?2004h" in terminal.raw
        os.write(terminal.fd, before)
        terminal.release()
        terminal.wait(terminal.gate.with_suffix(".taking-over").exists)
        os.write(terminal.fd, after)
        terminal.wait("[Paste 1: 2,001 lines]!" if b"line" in before else "café!")
        assert "What the composer shows" in terminal.text  # so nothing was sent


@given(st.integers(1, 40), st.integers(1, 16), st.sampled_from(["", "a draft", "\x0c", "a\x0cnone such"]))
def test_a_frame_can_be_drawn_at_any_size(machine, width, height, typed):
    for draw in (draw_composer_only, FirstFrame(Workspace(scripted(machine))).draw):
        lines = draw(typed, width, height)
        assert len(lines) >= height and all(width_of(fit_width(line, width)) == width for line in lines)


@pytest.mark.logs_errors
def test_the_terminal_is_restored_when_textual_cannot_load(machine):
    with Held(machine, "--demo") as terminal:
        terminal.release(failure="a broken install")
        assert terminal.exit_status() == 1
        assert terminal.is_restored
        assert b"a broken install" in terminal.raw.rpartition(b"\x1b[?1049l")[2]


def test_closing_the_window_during_the_opening_ends_the_process(machine):
    with Held(machine, "--demo") as terminal:
        terminal.hang_up()
        assert terminal.process.wait(PATIENCE) == -signal.SIGHUP
