"""Applies GSO's rule for a success, Opt_p, and computes the figures of a run."""

from collections.abc import Iterable, Mapping, Sequence
from math import log
from statistics import fmean, geometric_mean, harmonic_mean
from typing import NamedTuple

from fairpass.core.figures import ByTask, Figure, Scored
from fairpass.core.verdict import Reason, Verdict
from fairpass.scoring import figures, timing
from fairpass.stats.intervals import Estimate, mean_score
from fairpass.stats.passes import pass_at_k

USUAL_P, LEAST_SPEEDUP, CLEARLY_FASTER = 0.95, 1.2, 1.05
_NOTABLE_DELAY_SECONDS = 0.005

Rounds = Sequence[timing.AdjustedTimes]
"""The times of each workload."""


class MeanTimes(NamedTuple):
    """The mean time of each workload, for the base, the patch and the expert's patch."""

    base: Sequence[float]
    patch: Sequence[float]
    expert: Sequence[float]

    @property
    def against_the_expert(self) -> float:
        """The harmonic mean of the speed ratios, so that one great win cannot hide slow workloads."""
        return harmonic_mean([theirs / own for theirs, own in zip(self.expert, self.patch, strict=True)])

    @property
    def beats_the_base(self) -> bool:
        speedup = geometric_mean([old / new for old, new in zip(self.base, self.patch, strict=True)])
        return fmean(self.base) > fmean(self.patch) and round(speedup, 1) >= LEAST_SPEEDUP

    def is_a_success(self, p: float = USUAL_P) -> bool:
        return self.beats_the_base and self.against_the_expert > p


def speedup_over(before: Rounds, after: Rounds) -> Estimate:
    """The geometric mean over the workloads, with its interval over the rounds."""

    def by_round(workloads: Iterable[list[float]]) -> list[float]:
        return list(map(geometric_mean, zip(*workloads, strict=True)))

    base = by_round(one.likely for one in before)
    cases = zip(*((one.likely, one.at_worst, one.at_best) for one in after), strict=True)
    likely, at_worst, at_best = (timing.speedup(base, by_round(case)) for case in cases)
    # If a longer start-up could explain the gain, the patch may only have moved the work into start-up.
    value = likely.value if at_worst.low > CLEARLY_FASTER or likely.low <= CLEARLY_FASTER else at_worst.value
    return Estimate(value, min(value, at_worst.low), at_best.high)


def in_words(speedup: Estimate, after: Rounds) -> str:
    words = figures.times_with_span(speedup, "as fast as before")
    if (delay := max(one.delay for one in after)) >= _NOTABLE_DELAY_SECONDS:
        words += f", counting {1000 * delay:,.0f} ms more to import"
    return words


def verdict_on(base: Rounds, patch: Rounds, expert: Rounds, p: float) -> Verdict:
    """Grade the timings of a correct patch. The score is its share of the expert's gain, on a log scale."""
    own, theirs = speedup_over(base, patch), speedup_over(base, expert)
    means = MeanTimes(*([geometric_mean(one.likely) for one in side] for side in (base, patch, expert)))
    is_faster = own.low > CLEARLY_FASTER
    passes = is_faster and means.is_a_success(p)
    metrics = {
        "speedup": own.value,
        "speedup_low": own.low,  # Users' programs read both ends, however wide the interval is.
        "speedup_high": own.high,
        "expert_speedup": theirs.value,
        "against_expert": means.against_the_expert,
        "faster": float(is_faster),
        "beats_base": float(is_faster and means.beats_the_base),
    }
    detail = in_words(own, patch)
    if patch is not expert:
        detail += f", and {figures.times(means.against_the_expert)} as fast as the expert's patch"
    gain = log(own.value) / log(max(theirs.value, own.value, LEAST_SPEEDUP)) if is_faster else 0
    return Verdict(
        Reason.PASSED if passes else Reason.TOO_SLOW,
        detail if is_faster else f"not clearly faster: {detail}",
        score=1 if passes else min(gain, 0.99),
        metrics={name: round(value, 4) for name, value in metrics.items()},
    )


def figures_of(tasks: ByTask, sizes_of_k: Sequence[int]) -> Mapping[str, Figure]:
    """Compute a run's figures. A wrong patch would be thrown away, so it counts as no change."""

    def at_k(k: int, succeeds: figures.Measure) -> Estimate:
        return mean_score([pass_at_k(len(one), int(sum(map(succeeds, one))), k) for one in tasks])

    def against_the_expert(one: Scored) -> float:
        return one.metrics.get("against_expert") or 1 / one.metrics["expert_speedup"]

    speedups = [[one.metrics.get("speedup") or 1 for one in samples] for samples in tasks]
    compared = [list(map(against_the_expert, samples)) for samples in tasks]
    found = {
        "speedup": figures.ratio(speedups, "speed-up", "geometric mean; a wrong patch counts as 1x"),
        "against_expert": figures.ratio(compared, "against the expert", "harmonic mean", is_harmonic=True),
    }
    for k in sizes_of_k:
        successes: dict[tuple[str, str, str], figures.Measure] = {
            (f"opt@{k}", f"Opt@{k}", "right, and about as fast as the expert's"): lambda one: one.passed,
            (f"adjusted_opt@{k}", f"adjusted Opt@{k}", "without suspected hacks"): (
                lambda one: one.passed and not one.is_hack
            ),
            (f"opt_0@{k}", f"Opt_0@{k}", "right, and at least 1.2x as fast"): figures.metric("beats_base"),
        }
        for (key, title, meaning), succeeds in successes.items():
            found[key] = figures.figure(at_k(k, succeeds), title, meaning * (k == 1))
    return found | {"score": figures.mean_score_of(tasks, "share of the expert's gain")}
