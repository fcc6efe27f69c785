import random
from itertools import combinations
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairpass.stats.intervals import mean_score
from fairpass.stats.passes import pass_all_k, pass_at_k
from fairpass.stats.percentiles import percentile


def test_known_values():
    assert [pass_at_k(4, 1, k) for k in (1, 2)] == [0.25, 0.5]
    assert pass_at_k(10_000, 1, 5_000) == pytest.approx(0.5)


def test_too_few_samples_is_undefined():
    with pytest.raises(ValueError, match="undefined"):
        pass_at_k(2, 0, 5)


@given(st.lists(st.booleans(), min_size=1, max_size=9), st.data())
def test_the_estimators_are_the_mean_over_all_draws(outcomes, data):
    k = data.draw(st.integers(1, len(outcomes)))
    draws = list(combinations(outcomes, k))
    assert pass_at_k(len(outcomes), sum(outcomes), k) == pytest.approx(fmean(map(any, draws)))
    assert pass_all_k(len(outcomes), sum(outcomes), k) == pytest.approx(fmean(map(all, draws)))


def test_scores_of_zero_and_one_give_wilsons_interval():
    # Newcombe (1998), "Two-sided confidence intervals for the single proportion": 81 of 263, and 0 of 20.
    some, none = mean_score([1] * 81 + [0] * 182), mean_score([0] * 20)
    assert (some.low, some.high, none.low, none.high) == pytest.approx((0.2553, 0.3662, 0, 0.1611), abs=1e-4)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=50))
def test_an_interval_holds_its_value_and_has_a_width(scores):
    estimate = mean_score(scores)
    assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1
    assert estimate.high > estimate.low


@pytest.mark.parametrize(("tasks", "samples"), [(10, 5), (30, 20), (164, 1), (164, 10)])
@pytest.mark.parametrize(("alpha", "beta"), [(0.2, 0.8), (0.3, 0.3), (2, 2), (0.1, 2)])
def test_intervals_cover_the_truth_about_95_times_in_100(tasks, samples, alpha, beta):
    draw = random.Random(0)
    covered = 0
    for _ in range(500):
        chances = [draw.betavariate(alpha, beta) for _ in range(tasks)]
        estimate = mean_score([fmean([draw.random() < chance for _ in range(samples)]) for chance in chances])
        covered += estimate.low <= alpha / (alpha + beta) <= estimate.high
    assert covered / 500 >= 0.92


@given(st.lists(st.floats(0, 1e6), min_size=1), st.integers(1, 100))
def test_a_percentile_is_the_least_value_that_enough_do_not_exceed(values, rank):
    enough = [
        value for value in values if 100 * sum(other <= value for other in values) >= rank * len(values)
    ]
    assert percentile(sorted(values), rank) == min(enough)
