"""The rules for receipts, for taking in a record's turns, and for carrying a chat over."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from twodials.catalog.carry_over import carry
from twodials.catalog.choice import Choice
from twodials.catalog.conversation import Reply, TakenBack, ToolCall, UserMessage
from twodials.catalog.history import RecordedDials, RecordedTurn, adopted_choice, unseen_turns
from twodials.catalog.models import Listing, Model, Price, Tokens
from twodials.catalog.names import display_name
from twodials.catalog.preview import LastTurn, Note, switch_notes
from twodials.catalog.receipts import Shown, make_receipt, summary_line, warning_line
from twodials.catalog.requests import ModelRequest
from twodials.widgets.drawing.track import note_lines

LEVELS = ("low", "medium", "high")
PRICE = Price(4, 20, 0.4, 5, long_cache_write=8)
BIG = Model("h", "big", "Big", LEVELS, "medium", resolved="big-2", context=200_000, price=PRICE, fast_factors=(2, 2.5))
LONG = replace(BIG, id="big[1m]", resolved="big-2[1m]", context=1_000_000)
SMALL = Model("h", "small-1", "Small 1", LEVELS, "low", context=40_000, price=Price(1, 5))
LISTING = Listing("h", "H", (replace(BIG, id="default"), BIG, LONG, SMALL))

counts = st.integers(1, 100_000)
requests = st.builds(
    ModelRequest,
    id=st.just(""),
    model=st.sampled_from(["big-2", "small-1"]),
    effort=st.sampled_from([None, *LEVELS]),
    tokens=st.builds(Tokens, input=counts, output=counts),
    made_by=st.sampled_from(["chat", "skill", "subagent", "compaction"]),
)


@given(st.lists(requests, min_size=1, max_size=8))
def test_a_receipt_counts_every_request_and_is_quiet_only_if_all_ran_as_shown(made):
    made = [replace(made[0], made_by="chat"), *made[1:]]
    receipt = make_receipt(made, LISTING.models, Shown(BIG, "high"), 1)
    prices = {"big-2": PRICE, "small-1": SMALL.price}
    assert receipt.cost == pytest.approx(sum(prices[each.model].cost(each.tokens) for each in made))
    assert receipt.output_tokens == sum(each.tokens.output for each in made)
    named = {(receipt.answered, receipt.effort), *((part.model, part.effort) for part in receipt.parts)}
    assert named == {(each.model, each.effort) for each in made}
    assert (not receipt.parts and not warning_line(receipt)) == (named == {("big-2", "high")})


@pytest.mark.parametrize(
    ("made", "cost"),
    [
        ([ModelRequest("", "big-2", "high", Tokens(250_000), fast=True)], "$2.00–$2.50"),
        (
            [ModelRequest("", "big-2", "high", Tokens(250_000)), ModelRequest("", "other", None, Tokens(9))],
            "at least $1.00",
        ),
        ([ModelRequest("", "small-1", "high", Tokens(1000, cache_read=83_000))], "0 output"),
    ],
)
def test_a_cost_that_is_not_known_exactly_is_not_shown_as_if_it_were(made, cost):
    assert summary_line(make_receipt(made, LISTING.models, None, 1)).endswith(cost)


@pytest.mark.parametrize(("long_cache", "cost"), [(False, "$0.42"), (True, "$0.67")])
def test_a_switch_is_priced_at_the_cache_that_the_chat_asks_for(long_cache, cost):
    history = LastTurn(SMALL, "low", 84_000, long_cache=long_cache)
    assert cost in switch_notes(LISTING, BIG, Choice("h", "big"), None, history)[0].text


@given(st.lists(st.sampled_from(["go on", "yes", "why?"]), max_size=8), st.data(), st.booleans())
def test_a_turn_is_taken_in_exactly_once(texts, data, has_ids):
    turns = [RecordedTurn(str(at), at, [UserMessage(text, str(at)), Reply("A")]) for at, text in enumerate(texts)]
    known = data.draw(st.integers(0, len(turns)))
    entries = [UserMessage(turn.message, turn.id if has_ids else "") for turn in turns[:known]]
    assert unseen_turns(turns, entries) == turns[known:]
    assert not unseen_turns(turns, entries + [entry for turn in turns[known:] for entry in turn.entries])


@pytest.mark.parametrize(
    ("recorded", "current", "adopted"),
    [
        (RecordedDials("big-2", "medium", False), Choice("h", "big"), Choice("h", "big")),
        (RecordedDials("big-2", "high", True), Choice("h", "big[1m]"), Choice("h", "big[1m]", "high", fast=True)),
        (RecordedDials("small-1"), Choice("h", "big", "high"), Choice("h", "small-1", "high")),
        (RecordedDials(None, "default"), Choice("h", "big", "high"), Choice("h", "big")),
        (RecordedDials("big-2", "medium"), None, Choice("h", "big", "medium")),
        (RecordedDials("big-2", "max", prompt_tokens=300_000), None, Choice("h", "big[1m]", "high", "max")),
        (RecordedDials("gone", "low"), Choice("h", "big"), None),
    ],
)
def test_only_the_dials_that_changed_are_taken_on(recorded, current, adopted):
    assert adopted_choice(recorded, LISTING, current) == adopted


@given(st.lists(st.tuples(st.integers(1, 90_000), st.integers(0, 30), st.booleans()), max_size=8))
def test_the_latest_turns_that_fit_are_carried_and_none_that_was_taken_back(shapes):
    entries, in_force = [], []
    for number, (length, tool_calls, taken_back) in enumerate(shapes):
        entries += [UserMessage(f"Q{number}.", str(number)), *[ToolCall("Read", "a")] * tool_calls, Reply("é" * length)]
        entries += [TakenBack("", str(number))] if taken_back else []
        in_force += [] if taken_back else [f"Q{number}."]
    carried = carry([*entries, UserMessage("never answered")], SMALL)
    assert [each.message for each in carried.exchanges] == in_force[carried.left_out :]
    assert bool(carried.exchanges) == bool(in_force) and carried.tokens <= SMALL.context / 2
    assert all(each.answer.count("[Tool call") <= 20 for each in carried.exchanges)
    assert carry(carried.entries, SMALL).exchanges == carried.exchanges


@given(st.lists(st.tuples(st.integers(1, 30), st.booleans()), max_size=6), st.integers(1, 12))
def test_no_warning_gives_way_to_a_plain_note_or_goes_unmentioned(shapes, rows):
    notes = [Note(f"note{at}" + " word" * words, warning) for at, (words, warning) in enumerate(shapes)]
    lines = [line[0].text for line in note_lines(notes, 60, rows)]
    hidden = [note for note in notes if note.warning and not any(line.startswith(note.text[:5]) for line in lines)]
    assert len(lines) <= rows
    assert not hidden or (sum(note.warning for note in notes) > rows and lines[-1].startswith(f"{len(hidden)} more"))


@pytest.mark.parametrize(
    ("model_id", "name"),
    [("mistral.gguf", "Mistral"), ("/models/Qwen3-8B.gguf", "Qwen3 8B"), ("llama-3.1-8b.safetensors", "Llama 3.1 8B")],
)
def test_a_files_ending_is_not_the_models_name(model_id, name):
    assert display_name(model_id) == name
