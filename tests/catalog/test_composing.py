"""The rules for commands, modes, images' paths, file search and tool calls."""

from pathlib import PurePath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from twodials.catalog.attachments import image_mentions
from twodials.catalog.commands import Command, command_name, find_command, is_ours, matching_commands, with_ours
from twodials.catalog.conversation import Reply, ToolCall
from twodials.catalog.file_search import STEP, FileIndex
from twodials.catalog.modes import Mode, mode_for
from twodials.catalog.tool_calls import last_lines, latest_states, relative_path


@pytest.mark.parametrize(
    ("draft", "name"),
    [
        ("/fix 12", "fix"),
        ("/a:b\nmore", "a:b"),
        ("/usr/bin is odd", None),
        ("/", None),
        ("// note", None),
        ("a /b", None),
    ],
)
def test_only_a_leading_word_without_another_slash_can_be_a_command(draft, name):
    assert command_name(draft) == name


def test_a_projects_command_beats_a_spare_one_of_ours_but_never_a_dial():
    commands = with_ours([Command("model"), Command("plan"), Command("code-review", aliases=("review",))])
    assert is_ours(find_command(commands, "model")) and not is_ours(find_command(commands, "plan"))
    assert find_command(commands, "review").name == matching_commands(commands, "REV")[0].name == "code-review"


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("see a.png, (b/c.JPG) and @d.gif.", ["a.png", "b/c.JPG", "d.gif"]),
        (r"/tmp/Screen\ Shot\ \(1\).png", ["/tmp/Screen Shot (1).png"]),
        ("""it's '/a b/c.png' or @"d e.webp" or `f.png`""", ["/a b/c.png", "d e.webp", "f.png"]),
        ("file:///tmp/a%20b.png", ["/tmp/a b.png"]),
        ("file:///tmp/bob%27s%20(1).png", ["/tmp/bob's (1).png"]),
        ("'/tmp/bob'\\''s (1).png'", ["/tmp/bob's (1).png"]),
        ("/tmp/Shot\\ 9.41\u202fAM.png", ["/tmp/Shot 9.41\u202fAM.png"]),
        ("https://example.com/a.png *.png a.png.bak the .png format", []),
    ],
)
def test_an_images_path_is_found_as_people_and_terminals_write_it(text, paths):
    assert [mention.path for mention in image_mentions(text)] == paths


@given(st.lists(st.text("abC/._", min_size=1, max_size=8), max_size=20), st.text("abc.[", min_size=1, max_size=3))
def test_a_search_finds_every_path_that_holds_the_query(paths, query):
    index = FileIndex()
    index.add(paths)
    *_, found = index.search(query)
    assert {path for path in paths if query in path.lower()} <= set(found)


def test_a_search_of_many_files_goes_in_small_steps_and_puts_names_first():
    index = FileIndex()
    index.add([*(f"etry{number % 9}/file{number}.py" for number in range(100_000)), "a/very/deep/folder/etry.py"])
    steps = list(index.search("etry.p"))
    assert len(steps) >= 100_000 / (2 * STEP) and steps[-1] == ["a/very/deep/folder/etry.py"]


@pytest.mark.parametrize(
    ("path", "shown"),
    [("/p/a/b", "a/b"), ("/p", "."), ("/pq/a", "/pq/a"), ("/p/../etc", "/p/../etc"), ("/p//etc", "/p//etc")],
)
def test_only_a_path_within_the_project_is_shortened(path, shown):
    assert relative_path(path, PurePath("/p")) == shown


def test_a_mode_that_is_not_offered_never_becomes_one_that_bypasses():
    offered = bypass, asks = Mode("all", "All", bypasses=True), Mode("ask", "Ask")
    assert [mode_for(offered, each) for each in ("", "all", "gone")] == [bypass, bypass, asks]


def test_the_end_of_a_long_output_is_kept_and_says_what_is_not():
    kept = last_lines("".join(f"{number}\n" for number in range(1000))).split("\n")
    assert (kept[0], kept[1], kept[-1]) == ("… 800 earlier lines not kept", "800", "999")


def test_a_stored_call_has_its_last_state_in_its_first_place():
    old, begun, left = (
        ToolCall("Read"),
        ToolCall("Bash", id="1", state="running"),
        ToolCall("Bash", id="2", state="running"),
    )
    done = ToolCall("Bash", id="1", state="done")
    stopped = ToolCall("Bash", id="2", state="stopped")
    assert latest_states([old, begun, Reply("a"), old, left, done]) == [old, done, Reply("a"), old, stopped]
