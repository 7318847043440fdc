import pytest
from hypothesis import given
from hypothesis import strategies as st

from twodials.catalog.errors import UsageError
from twodials.catalog.lookup import locate
from twodials.catalog.models import Listing, Model
from twodials.catalog.names import display_name
from twodials.catalog.search import SearchIndex
from twodials.harnesses.demo.catalog import CLAUDE_MODELS, CODEX_MODELS

OTHERS = tuple(Model("gw", each, display_name(each)) for each in ("mistral-medium-3", "qwen3-max", "gpt-oss:120b"))
LISTINGS = [Listing("claude", "", CLAUDE_MODELS), Listing("codex", "", CODEX_MODELS), Listing("gw", "", OTHERS)]
INDEX = SearchIndex([*CLAUDE_MODELS, *CODEX_MODELS, *OTHERS])


@pytest.mark.parametrize(
    ("query", "best", "level"),
    [
        ("sonnet high", "sonnet", "high"),
        ("SOL Extra High", "gpt-6-sol", "xhigh"),
        ("sol hi", "gpt-6-sol", "high"),
        ("sonnet default", "sonnet", "default"),
        ("sonet", "sonnet", None),
        ("snonet", "sonnet", None),
        ("hailu max", "haiku", "max"),
        ("4.5 opus", "claude-opus-4-5", None),
        ("gpt55", "gpt-5.5", None),
        ("cs46", "sonnet", None),
        ("codex", "gpt-6-sol", None),
        ("mistral medium", "mistral-medium-3", None),
        ("qwen3 max", "qwen3-max", None),
    ],
)
def test_the_best_match_and_the_level(query, best, level):
    found, asked = INDEX.search(query)
    assert (found[0].id, asked) == (best, level)


def test_another_version_is_not_a_typo():
    assert INDEX.search("opus 4.9")[0] == []


@given(st.sampled_from(INDEX.models))
def test_every_model_is_first_for_its_own_id(model):
    assert INDEX.search(model.id)[0][0] is model


@given(st.text() | st.text("[]\\^$.*(a-| "))
def test_any_query_gives_each_model_at_most_once(query):
    found, _ = INDEX.search(query)
    assert len({model.key for model in found}) == len(found)


def owner_of(model_id):
    return "claude" if model_id.startswith("claude-") else None


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("Sonnet", ("claude", "sonnet")),
        ("GPT-6 Sol", ("codex", "gpt-6-sol")),
        ("gpt-oss:120b", ("gw", "gpt-oss:120b")),
        ("claude-opus-4-7", ("claude", "claude-opus-4-7")),
        ("codex:My-Model", ("codex", "My-Model")),
        ("claude:sonet", ("claude", "sonet")),
    ],
)
def test_a_typed_model_is_located(typed, found):
    assert locate(typed, LISTINGS, owner_of) == found


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("sonet", "Did you mean 'sonnet'"),
        ("claude-sonet-4-5", "'claude-sonnet-4-5'"),
        ("claude:--help", "not a model id"),
    ],
)
def test_a_near_miss_is_refused_with_a_suggestion(typed, said):
    with pytest.raises(UsageError, match=said):
        locate(typed, LISTINGS, owner_of)


def test_a_harnesss_name_is_not_found_inside_another_word():
    models = [Model(harness, "anthropic/claude-sonnet-4-6", "Sonnet 4.6") for harness in ("opencode", "pi")]
    assert SearchIndex(models).search("pi sonnet low") == (models[1:], "low")
    assert SearchIndex(models).search("thropi")[0] == models
