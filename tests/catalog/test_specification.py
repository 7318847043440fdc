"""The specification's names, levels and notices, with its exact strings."""

import csv
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from twodials.catalog.choice import Choice, decide_choice, snap_choice, snap_notice
from twodials.catalog.errors import UsageError
from twodials.catalog.levels import LEVELS, MEANINGS, label, parse_effort, step_level
from twodials.catalog.models import Model
from twodials.catalog.names import LONG_CONTEXT_MARK, display_name

levels = st.sampled_from(LEVELS)
efforts = st.none() | levels
models = st.sets(levels).map(lambda some: model(*(level for level in LEVELS if level in some)))


def model(*allowed):
    return Model("h", "m", "M", allowed)


@pytest.mark.parametrize(
    ("model_id", "name"),
    [
        ("claude-opus-5-5", "Claude Opus 5.5"),
        ("claude-sonnet-4-20250514", "Claude Sonnet 4"),
        ("gpt-5.5", "GPT-5.5"),
        ("anthropic/claude-haiku-4-5", "Claude Haiku 4.5"),
        ("claude-opus-5-5[1m]", "Claude Opus 5.5 (1M context)"),
        ("default", "Default"),
        ("opus", "Claude Opus"),
        ("sonnet", "Claude Sonnet"),
        ("haiku", "Claude Haiku"),
        ("fable", "Claude Fable"),
        ("opusplan", "Claude Opus in plan mode, Sonnet otherwise"),
        ("best", "The most capable Claude model"),
        ("gemma-4-31b-claude-4.6-distill", "Gemma 4 31B Claude 4.6 Distill"),
    ],
)
def test_an_id_becomes_a_name(model_id, name):
    assert display_name(model_id) == name


@pytest.mark.parametrize("family", ["GLM", "DeepSeek", "xAI", "Qwen", "Llama", "Mistral", "Gemini", "Grok", "OSS"])
def test_well_known_families_keep_their_spelling(family):
    assert display_name(f"vendor/{family.lower()}-next") == f"{family} Next"


def test_an_alias_is_named_after_a_claude_model_and_no_other():
    assert display_name("opus", "us.anthropic.claude-opus-5-6") == "Claude Opus 5.6"
    assert display_name("opus", "glm-5") == "Claude Opus"
    assert display_name("opusplan", "claude-sonnet-5-6") == "Claude Opus in plan mode, Sonnet otherwise"


def test_real_shapes_of_ids():
    lines = (Path(__file__).parents[1] / "data/names.tsv").read_text().splitlines()
    rows = list(csv.DictReader((line for line in lines if not line.startswith("#")), delimiter="\t"))
    assert len(rows) > 150
    named = {row["id"]: display_name(row["id"]).removesuffix(LONG_CONTEXT_MARK) for row in rows}
    assert named == {row["id"]: row["expected"] for row in rows}


@given(st.text() | st.text("claudegpt-./:@[1m]o3 _\x1b"))
def test_any_id_has_a_name_that_is_safe_to_print(model_id):
    name = display_name(model_id)
    assert name.strip()
    assert not set(name) & set("\x1b\n\r\x07\u202e")


def test_the_scale_has_seven_levels_with_their_meanings():
    assert [(label(level), MEANINGS[level]) for level in LEVELS] == [
        ("Minimal", "Answers almost at once, with barely any reasoning"),
        ("Low", "Quick answers with light reasoning"),
        ("Medium", "Balances speed and depth"),
        ("High", "Reasons longer before answering"),
        ("Extra high", "Deep reasoning for hard problems"),
        ("Max", "The most reasoning the model allows per turn"),
        ("Ultra", "The longest reasoning, for the hardest tasks"),
    ]


@given(efforts)
def test_an_effort_is_read_from_its_id_or_label_in_any_case(effort):
    assert parse_effort(label(effort).upper()) == parse_effort(effort or "default") == effort


def test_an_unknown_effort_lists_the_known_ones():
    with pytest.raises(UsageError, match="default, minimal, low"):
        parse_effort("hgih")


def test_the_snapping_notices():
    assert snap_notice(snap_choice(model("low", "high"), "max")) == (
        "Max is not available for this model, so the effort is set to High"
    )
    assert snap_notice(snap_choice(model(), "max")) == "Max is not available for this model"
    assert snap_notice(snap_choice(model("max"), "max")) is None


@given(models, levels)
def test_a_snap_goes_to_the_nearest_level_and_a_tie_goes_down(target, wanted):
    at = LEVELS.index(wanted)
    outwards = [index for gap in range(7) for index in (at - gap, at + gap) if 0 <= index < 7]
    assert snap_choice(target, wanted).effort == next(
        (LEVELS[index] for index in outwards if LEVELS[index] in target.levels), None
    )


@given(efforts, st.lists(models))
def test_the_level_picked_survives_any_detour(wanted, detour):
    choice = snap_choice(model(*LEVELS), wanted)
    for each in [*detour, model(*LEVELS)]:
        choice = decide_choice(each, None, choice, None)
        assert choice.effort is None or choice.effort in each.levels
    assert choice == Choice("h", "m", wanted)


@given(levels, efforts, efforts)
def test_explicit_beats_the_chats_own_which_beats_the_remembered(explicit, own, remembered):
    target, chat, default = model(*LEVELS), Choice("h", "m", own), Choice("h", "m", remembered)
    assert decide_choice(target, explicit, chat, default).effort == explicit
    assert decide_choice(target, "default", chat, default).effort is None
    assert decide_choice(target, None, chat, default).effort == own
    assert decide_choice(target, None, None, default).effort == remembered


@given(models, levels)
def test_a_remembered_effort_applies_only_where_the_model_allows_it(target, remembered):
    expected = remembered if remembered in target.levels else None
    assert decide_choice(target, None, None, Choice("h", "other", remembered)) == Choice("h", "m", expected)


@given(models, levels, st.booleans())
def test_a_step_skips_no_level_that_the_model_has(target, start, up):
    beyond = [level for level in target.levels if level != start and (LEVELS.index(level) > LEVELS.index(start)) == up]
    assert step_level(start, target.levels, up) == (beyond[0 if up else -1] if beyond else None)
