import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from fairpass.stats.paired import holm, paired, tasks_needed
from fairpass.stats.shifts import beyond_the_controls

LIKE_SWE_BENCH = [231, 75, 44, 34, 32, 22, 22, 19, 10, 8, 2, 1]


def coverage(sizes, spread, samples):
    chance, clusters = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    ease = chance.normal(0, 2, (4000, len(clusters)))
    lead = 0.3 + chance.normal(0, spread, (4000, len(sizes)))[:, clusters]
    a, b = expit(ease + lead), expit(ease - lead)
    found = paired((chance.binomial(samples, a) - chance.binomial(samples, b)) / samples, clusters)
    truth = (a - b).mean()
    return ((found.low <= truth) & (truth <= found.high)).mean()


@given(st.integers(0, 60), st.integers(0, 60), st.integers(1, 200))
def test_passes_get_mcnemars_exact_test(wins, losses, alike):
    found = paired(np.array([[1.0] * wins + [-1] * losses + [0] * alike + [np.nan]]))
    assert found.p[0] == pytest.approx(mcnemar([[alike, wins], [losses, 0]]).pvalue)
    assert found.low[0] <= found.mean[0] == (wins - losses) / (wins + losses + alike) <= found.high[0]
    assert found.low[0] < found.high[0]


def test_fractions_get_the_paired_t_test():
    a, b = np.random.default_rng(0).random((2, 20, 40))
    found, theirs = paired(a - b), stats.ttest_rel(a, b, axis=1)
    assert found.p == pytest.approx(theirs.pvalue)
    assert np.array([found.low, found.high]) == pytest.approx(np.array(theirs.confidence_interval()))


def test_a_few_equal_differences_prove_nothing():
    found = paired(np.array([[0.3, 0.3, 0.3], [0.3, 0.31, 0.3], [0.3, np.nan, np.nan]]))
    assert found.p.tolist() == [0.25, 0.25, 1]


def test_clusters_of_one_size_get_the_cluster_robust_error():
    chance, clusters = np.random.default_rng(0), np.arange(300) % 10
    differences = chance.normal(0, 0.2, 10)[clusters] + chance.normal(0, 0.1, 300)
    theirs = sm.OLS(differences, np.ones(300)).fit(
        cov_type="cluster", cov_kwds={"groups": clusters}, use_t=True
    )
    found = paired(differences[None], clusters)
    assert np.sqrt(found.variance) == pytest.approx(theirs.bse)
    assert [found.low[0], found.high[0]] == pytest.approx(theirs.conf_int()[0], abs=0.002)


@pytest.mark.parametrize(
    ("sizes", "spread", "samples"),
    [
        ([1] * 50, 0, 1),
        ([1] * 500, 0, 1),
        ([1] * 164, 0, 10),
        ([40] * 12, 0, 1),
        ([40] * 12, 0.5, 1),
        (LIKE_SWE_BENCH, 0, 1),
        (LIKE_SWE_BENCH, 0.5, 1),
    ],
)
def test_intervals_cover_the_true_difference_93_to_97_times_in_100(sizes, spread, samples):
    assert 0.93 <= coverage(sizes, spread, samples) <= 0.97


def test_they_fall_a_little_short_where_a_slight_effect_hides_in_one_huge_cluster():
    assert 0.91 <= coverage(LIKE_SWE_BENCH, 0.2, 1) <= 0.97


def test_the_correction_is_holms():
    p = np.random.default_rng(0).random(40).round(2) ** 4
    assert holm(p) == pytest.approx(multipletests(p, method="holm")[1])


def test_the_tasks_needed_are_those_of_millers_example():
    assert tasks_needed(1 / 9, 0.03) == 969


def test_a_shift_has_welchs_interval_and_the_larger_of_two_p_values():
    chance, is_after = np.random.default_rng(0), np.arange(120) >= 50
    controls = chance.random(120)
    own = 0.7 * controls + chance.normal(0, 0.2, 120) - 0.1 * is_after
    found, gaps = beyond_the_controls(own, controls, is_after), own - controls
    welch = stats.ttest_ind(gaps[is_after], gaps[~is_after], equal_var=False)
    design = sm.add_constant(np.column_stack([is_after, controls, controls**2]))
    matched = sm.OLS(own, design).fit(cov_type="HC3", use_t=True)
    assert (found.change.low, found.change.high) == pytest.approx(tuple(welch.confidence_interval()))
    assert found.p == pytest.approx(max(welch.pvalue, matched.pvalues[1]))
