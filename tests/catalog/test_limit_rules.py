import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from twodials.catalog.limits import FIVE_HOURS, OLD_SECONDS, WEEK, Limit, PlanLimits, figure_text, summaries
from twodials.catalog.models import Model

NOW = time.time()
OPUS = Model("claude", "best", "Best", resolved="claude-opus-5-5[1m]")
limits = st.builds(
    Limit,
    st.sampled_from([FIVE_HOURS, WEEK]),
    st.sampled_from([None, "Opus", "Fable"]),
    st.floats(0, 120),
    st.sampled_from([None, NOW - 1, NOW + 9000]),
    st.floats(NOW - 5000, NOW),
)


@pytest.mark.parametrize(
    ("name", "model_id", "covers"),
    [
        ("Opus", "claude-opus-5-5[1m]", True),
        ("Opus 5.5", "claude-opus-5-5", True),
        ("Opus", "claude-sonnet-5-5", False),
        ("GPT-5.3-Codex-Spark", "gpt-5.3-codex-spark", True),
        ("GPT-5.3-Codex-Spark", "gpt-5.3-codex", False),
    ],
)
def test_which_models_a_named_limit_covers(name, model_id, covers):
    assert Limit(WEEK, name, 1, None, NOW).covers(Model("any", model_id, "")) == covers


@given(st.lists(limits))
def test_a_model_has_room_unless_a_limit_of_its_own_is_reached_and_has_not_reset(some):
    blocking = [
        each for each in some if each.model != "Fable" and each.used_percent >= 100 and each.resets_at != NOW - 1
    ]
    assert PlanLimits(tuple(some)).has_room(OPUS, NOW) == (not blocking)


@given(st.lists(limits.filter(lambda limit: limit.resets_at != NOW - 1), min_size=1))
def test_the_newest_figure_wins_in_whatever_order_the_reports_come(some):
    plan = PlanLimits()
    for limit in some:
        plan = plan.updated(PlanLimits((limit,)), NOW)
    for kept in plan.limits:
        assert kept.seen_at == max(
            each.seen_at for each in some if (each.minutes, each.model) == (kept.minutes, kept.model)
        )


def test_an_old_figure_is_marked_and_one_past_its_reset_is_not_shown():
    plan = PlanLimits((limit := Limit(FIVE_HOURS, None, 99.6, NOW + 9000, NOW),))
    assert figure_text(limit, NOW) == "5-hour limit 99% used"
    assert plan.next_change(NOW) == NOW + OLD_SECONDS
    assert figure_text(limit, NOW + 7300) == "5-hour limit 99% used (as of 2h ago)"
    assert all(line.endswith("(as of 2h ago)") for line in summaries(plan, NOW + 7300))
    assert not (summaries(plan, NOW + 9000) or plan.tightest(OPUS, NOW + 9000))
