"""The cursor moves and deletes by grapheme cluster. In each case, `|` is the cursor."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.widgets.test_readline_keys import ComposerApp, apply_keys
from twodials.widgets.composer import Composer
from twodials.widgets.drawing.search_field import SearchField
from twodials.widgets.text_boundaries import find_grapheme_end, find_grapheme_start

FLAG = "🇩🇪"
SKIN_TONE = "👍🏽"
FAMILY = "👨\u200d👩\u200d👧"
HEART = "❤\ufe0f"
CLUSTERS = [FLAG, SKIN_TONE, FAMILY, HEART, "e\u0301", "\u1112\u1161\u11ab", "क्षि"]
CASES = [
    *((f"a{cluster}|b", "backspace", "a|b") for cluster in CLUSTERS),
    (f"{FLAG}{FLAG}|{FLAG}", "backspace", f"{FLAG}|{FLAG}"),
    (f"a|{FLAG}b", "delete", "a|b"),
    (f"a|{SKIN_TONE}b", "ctrl+d", "a|b"),
    (f"a{FAMILY}|", "left", f"a|{FAMILY}"),
    (f"a{FAMILY}|", "ctrl+b", f"a|{FAMILY}"),
    (f"|{FAMILY}a", "right", f"{FAMILY}|a"),
    (f"|{FAMILY}a", "ctrl+f", f"{FAMILY}|a"),
    (f"a{FAMILY}|", "shift+left backspace", "a|"),
    (f"{FLAG}\n|a", "left", f"{FLAG}|\na"),
    (f"a|\n{FLAG}", "delete", f"a|{FLAG}"),
    (f"|{FLAG}", "backspace", f"|{FLAG}"),
    (f"{FLAG}|", "delete", f"{FLAG}|"),
    (f"{FLAG}\na|", "left right up", f"|{FLAG}\na"),
    (f"a|\n{FLAG}", "down", f"a\n|{FLAG}"),
    (f"a {HEART}|", "alt+backspace", "a |"),
    (f"|{HEART}\u200d🔥 a", "alt+f", f"{HEART}\u200d🔥| a"),
]


@pytest.mark.parametrize(("before", "keys", "expected"), CASES)
async def test_key_preserves_grapheme_cluster(before, keys, expected):
    assert await apply_keys(before, keys) == expected


async def test_click_inside_cluster_moves_cursor_to_cluster_start():
    async with ComposerApp().run_test() as pilot:
        composer = pilot.app.query_one(Composer)
        composer.load_text(f"a{FLAG}b")
        await pilot.click(composer, offset=(composer.gutter.left + 2, composer.gutter.top))
        assert composer.cursor_location == (0, 1)


@given(st.lists(st.sampled_from([*CLUSTERS, "a", FLAG * 200]), max_size=6).map("".join))
def test_boundaries_match_segmentation_of_whole_line(line):
    for cluster in list(unicodedata.iter_graphemes(line))[::7]:
        assert find_grapheme_start(line, cluster.end) == cluster.start
        assert find_grapheme_end(line, cluster.start) == cluster.end


@pytest.mark.parametrize("find_index", [find_grapheme_start, find_grapheme_end])
@pytest.mark.parametrize("unit", ["a", FLAG, "\u0301"])
def test_segmented_length_is_independent_of_line_length(monkeypatch, find_index, unit):
    iter_graphemes = unicodedata.iter_graphemes
    segmented_lengths = []

    def record_length(text, start, end):
        segmented_lengths.append(end - start)
        return iter_graphemes(text, start, end)

    monkeypatch.setattr(unicodedata, "iter_graphemes", record_length)
    find_index(unit * 1_000_000, 500_000)
    assert 0 < sum(segmented_lengths) < 1_000


@pytest.mark.parametrize(("query", "expected"), [("", ""), *((f"a{cluster}", "a") for cluster in CLUSTERS)])
def test_search_backspace_deletes_grapheme_cluster(query, expected):
    field = SearchField("", lambda: None)
    field.text = query
    field.key_actions()["backspace"]()
    assert field.text == expected
