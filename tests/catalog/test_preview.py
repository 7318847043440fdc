import pytest
from msgspec.structs import replace

from twodials.catalog.choice import snap_choice
from twodials.catalog.models import Listing, Model, Price
from twodials.catalog.preview import LastTurn, switch_notes
from twodials.catalog.text import format_cost_range
from twodials.catalog.wrong_answer import next_model_up, one_level_up

BIG = Model(
    "h", "big", "Big", ("low", "medium", "high", "ultra"), "medium", context=1_000_000, price=Price(4, 20, 0.4, 5)
)
SMALL = Model("h", "small", "Small", ("low", "high"), "high", context=200_000, compacts_at=167_000, price=Price(2, 10))
LISTING = Listing("h", "Harness", (BIG, SMALL))


def notes(model, effort, history=None):
    return [
        note.text
        for note in switch_notes(LISTING, model, snap_choice(model, effort), (BIG, snap_choice(BIG, "high")), history)
    ]


def test_an_empty_chat_hears_nothing_of_the_cache():
    assert notes(SMALL, "low") == ["Effort: High → Low", "0.5× the price of Big"]


def test_a_switch_of_model_is_priced():
    assert "This chat is 84k tokens. The switch reads them again uncached: about $0.17 at API prices" in notes(
        SMALL, "high", LastTurn(BIG, "high", 84_000)
    )


def test_a_long_prompt_is_priced_at_its_tier_and_as_a_cache_write():
    tiered = replace(BIG, id="other", price=Price(1, 5, 0.1, 1.25, ((100_000, Price(2, 10, 0.2, 2.5)),)))
    assert "about $1.00" in notes(tiered, "high", LastTurn(BIG, "high", 400_000))[0]


@pytest.mark.parametrize(
    ("model", "history", "said"),
    [
        (SMALL, LastTurn(BIG, "high", 400_000), "will not fit in 200k tokens"),
        (SMALL, LastTurn(BIG, "high", 180_000), "will be compacted: this model does so at 167k"),
        (SMALL, LastTurn(BIG, "high", 90_000, exact=False), "may not fit"),
        (SMALL, LastTurn(BIG, "high", 90_000, exact=False), "at least 90k tokens"),
        (SMALL, LastTurn(BIG, "high", None, exact=False), "may read this chat again"),
        (BIG, LastTurn(BIG, "low", 90_000), "The switch may read them again"),
        (
            replace(SMALL, history_format="a"),
            LastTurn(replace(BIG, history_format="b"), "high", 9),
            "extra request to Big",
        ),
    ],
)
def test_what_happens_to_the_history(model, history, said):
    assert said in " ".join(notes(model, "high", history))


def test_the_cache_is_not_mentioned_where_it_is_kept():
    assert notes(BIG, "high", LastTurn(BIG, "high", 84_000)) == []
    assert notes(replace(BIG, effort_keeps_cache=True), "low", LastTurn(BIG, "high", 84_000)) == ["Effort: High → Low"]


def test_ultra_and_plan_mode_say_what_is_really_sent():
    model = replace(BIG, ultra_sends="xhigh", plan_level="medium")
    assert notes(model, "ultra")[0].startswith("Ultra is sent as xhigh")
    assert notes(model, "high") == ["Plan mode in Harness's own interface uses Medium"]
    assert notes(model, "medium") == ["Effort: High → Medium"]


def test_a_wrong_answer_moves_exactly_one_dial():
    assert one_level_up(SMALL, snap_choice(SMALL, "low")) == snap_choice(SMALL, "high")
    assert one_level_up(SMALL, snap_choice(SMALL, None)) is None
    assert next_model_up(LISTING, SMALL, snap_choice(SMALL, None)) == snap_choice(
        BIG, "high"
    )  # Default there would be Medium
    assert next_model_up(LISTING, BIG, snap_choice(BIG, "high")) is None


def test_a_range_that_starts_below_the_least_shown_cost_gives_only_its_top():
    assert format_cost_range(0.00008, 0.0001) == "at most $0.0001"
    assert format_cost_range(0.34, 0.42) == "$0.34–$0.42"
