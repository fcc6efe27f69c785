"""Computes a kind's figures as means over tasks, each with its interval."""

from collections.abc import Callable, Sequence
from statistics import fmean

from fairpass.core.figures import ByTask, Figure, Scored
from fairpass.core.text import without_exponents
from fairpass.stats.intervals import Estimate, mean_score

TIMES = "{:.3g}x"

_FEWEST_RATIOS = 3
"""Two ratios say almost nothing of their spread."""
_WIDEST_FACTOR = 10

Measure = Callable[[Scored], float]


def figure(estimate: Estimate, title: str, meaning: str = "", form: str = "{:.1%}") -> Figure:
    return Figure(estimate.value, estimate.low, estimate.high, title, meaning, form)


def times(ratio: float) -> str:
    return without_exponents(TIMES.format(ratio))


def is_too_wide(ratio: Estimate) -> bool:
    """Return whether a ratio's interval leaves even its order of magnitude open, on both sides."""
    return min(ratio.value / ratio.low, ratio.high / ratio.value) > _WIDEST_FACTOR


def times_with_span(ratio: Estimate, words: str) -> str:
    span = f"{times(ratio.low)} to {times(ratio.high)}"
    return (
        f"{times(ratio.value)} {words} ({'too few rounds for an interval' if is_too_wide(ratio) else span})"
    )


def metrics_of(name: str, ratio: Estimate) -> dict[str, float]:
    """Return a verdict's metrics for a ratio, with its interval unless that is too wide to mean anything."""
    ends = {} if is_too_wide(ratio) else {f"{name}_low": ratio.low, f"{name}_high": ratio.high}
    return {name: ratio.value, **ends}


def share(tasks: ByTask, of: Measure, title: str, meaning: str = "") -> Figure:
    return figure(mean_score([fmean(map(of, samples)) for samples in tasks]), title, meaning)


def mean_score_of(tasks: ByTask, meaning: str) -> Figure:
    return share(tasks, lambda sample: sample.score, "mean score", meaning)


def metric(name: str, otherwise: float = 0) -> Measure:
    return lambda sample: sample.metrics.get(name, otherwise)


def ratio(
    tasks: Sequence[Sequence[float]], title: str, meaning: str, is_harmonic: bool = False, form: str = TIMES
) -> Figure:
    """Return the geometric or the harmonic mean of ratios, which must all be above 0.

    Where an interval over the tasks would mean nothing, the figure has none, and says why.
    """
    from fairpass.stats import ratios  # Its library is slow to import.

    mean = ratios.harmonic_mean if is_harmonic else ratios.geometric_mean
    whole = mean([mean(samples).value for samples in tasks])
    if len(tasks) >= _FEWEST_RATIOS and whole.low < whole.high and not is_too_wide(whole):
        return figure(whole, title, meaning, form)
    if len(tasks) > 1:
        why = "every task gave the same" if whole.low == whole.high else "too few tasks for an interval"
        meaning = f"{meaning}; {why}".removeprefix("; ")
    return Figure(whole.value, None, None, title, meaning, form)
