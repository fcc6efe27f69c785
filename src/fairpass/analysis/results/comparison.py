"""Which systems differ, by how much, and at what cost."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from fairpass.analysis.results.table import Results, estimate_of
from fairpass.core.errors import InputError
from fairpass.core.text import some_of
from fairpass.stats.arrays import Floats, Integers
from fairpass.stats.intervals import Estimate, mean_score
from fairpass.stats.paired import LEVEL, holm, paired, tasks_needed

MOST_SYSTEMS = 500
TOP, DIFFERENCE = 10, 0.03


@dataclass(frozen=True)
class Standing:
    name: str
    score: Estimate
    adjusted: Estimate | None
    """None if nothing was flagged."""
    tasks: int
    bounds: Mapping[str, float]
    rank: Mapping[str, int]
    dollars: float | None
    seconds: float | None
    frontier: list[str]
    """Of `dollars` and `seconds`, those that no system needs less of to score as well."""


@dataclass(frozen=True)
class Pair:
    a: str
    b: str
    difference: Estimate
    p: float
    p_uncorrected: float
    differs: bool
    tasks: int
    a_better: int
    b_better: int
    tasks_needed: int
    flipped: Mapping[str, list[str]] | None = None


@dataclass(frozen=True)
class Comparison:
    systems: Mapping[str, Estimate]
    standings: Sequence[Standing]
    pairs: Sequence[Pair]
    tasks: int
    clusters: Mapping[str, object] | None
    to_detect: float
    warnings: Sequence[str]

    def among_the_top(self, count: int) -> list[Pair]:
        names = {one.name for one in self.standings[:count]}
        return [pair for pair in self.pairs if pair.a in names and pair.b in names]


def compare(
    results: Results, cluster_by: str | None = None, to_detect: float = DIFFERENCE, top: int = TOP
) -> Comparison:
    """The systems come best first. Pairs among the `top` list the tasks that flipped."""
    if len(results.systems) > MOST_SYSTEMS:
        raise InputError(
            f"there are {len(results.systems):,} systems; choose at most {MOST_SYSTEMS} with --systems"
        )
    results = ranked(results)
    by, clusters = results.clusters(cluster_by) or ("", None)
    rows = range(len(results.systems))
    pairs = corrected(
        [pair for row in rows for pair in pairs_with(results, row, rows[row + 1 :], clusters, to_detect)]
    )
    places = {name: row for row, name in enumerate(results.names)}
    pairs = [_with_flips(one, results, places) if places[one.b] < top else one for one in pairs]
    standings = list(_standings(results, pairs))
    return Comparison(
        {one.name: one.score for one in standings},
        standings,
        pairs,
        len(results.tasks),
        None if clusters is None else {"by": by, "count": len(set(clusters))},
        to_detect,
        [*results.warnings, *_about_gaps(results, pairs)],
    )


def ranked(results: Results) -> Results:
    return results.of_systems(np.argsort(-np.nanmean(results.scores, 1).round(12), kind="stable").tolist())


def pairs_with(
    results: Results,
    row: int,
    others: Sequence[int],
    clusters: Integers | None,
    to_detect: float = DIFFERENCE,
) -> Iterator[Pair]:
    """Each on the tasks that both have, and not yet corrected. Two with none in common make no pair."""
    differences, names = (results.scores[row] - results.scores[list(others)]).round(12), results.names
    wins, losses = (differences > 0).sum(1).tolist(), (differences < 0).sum(1).tolist()
    found = np.transpose(paired(differences, clusters)).tolist()
    for other, won, lost, (tasks, mean, low, high, p, variance) in zip(
        others, wins, losses, found, strict=True
    ):
        if tasks:
            needed, difference = tasks_needed(tasks * variance, to_detect), Estimate(mean, low, high)
            yield Pair(names[row], names[other], difference, p, p, p < LEVEL, int(tasks), won, lost, needed)


def corrected(pairs: Sequence[Pair]) -> list[Pair]:
    values = holm(np.array([pair.p_uncorrected for pair in pairs])).tolist()
    return [dataclasses.replace(pair, p=p, differs=p < LEVEL) for pair, p in zip(pairs, values, strict=True)]


def _with_flips(pair: Pair, results: Results, places: Mapping[str, int]) -> Pair:
    lead = (results.scores[places[pair.a]] - results.scores[places[pair.b]]).round(12)
    sides = {"a": lead > 0, "b": lead < 0}
    flipped = {
        side: [results.tasks[one].id for one in np.flatnonzero(won).tolist()] for side, won in sides.items()
    }
    return dataclasses.replace(pair, flipped=flipped)


def _standings(results: Results, pairs: Sequence[Pair]) -> Iterator[Standing]:
    names, cells = results.names, results.cells
    ahead, behind = dict.fromkeys(names, 0), dict.fromkeys(names, 0)
    for pair in (pair for pair in pairs if pair.differs):
        better, worse = (pair.a, pair.b) if pair.difference.value > 0 else (pair.b, pair.a)
        ahead[worse] += 1
        behind[better] += 1
    means, worst = np.nanmean(cells.score, 1), (np.nan_to_num(cells.score) * cells.graded).mean(1)
    costs = {
        "dollars": np.array([np.mean(one) if len(one) else np.nan for one in map(_known, cells.dollars)]),
        "seconds": np.array([np.median(one) if len(one) else np.nan for one in map(_known, cells.seconds)]),
    }
    for row, name in enumerate(names):
        dollars, seconds = (None if np.isnan(cost[row]) else float(cost[row]) for cost in costs.values())
        yield Standing(
            name,
            mean_score(_known(cells.score[row]).tolist()),
            estimate_of(cells.adjusted[row]) if (cells.adjusted[row] < cells.score[row]).any() else None,
            len(_known(cells.score[row])),
            {"worst": float(worst[row]), "best": float(worst[row] + 1 - cells.graded[row].mean())},
            {"best": 1 + ahead[name], "worst": len(names) - behind[name]},
            dollars,
            seconds,
            [what for what, cost in costs.items() if _is_on_the_frontier(row, means, cost)],
        )


def _is_on_the_frontier(row: int, means: Floats, costs: Floats) -> bool:
    are_as_good = (means >= means[row]) & (costs <= costs[row])
    return not (np.isnan(costs[row]) or (are_as_good & ((means > means[row]) | (costs < costs[row]))).any())


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def _about_gaps(results: Results, pairs: Sequence[Pair]) -> Iterator[str]:
    for gap in results.about_gaps():
        yield f"{gap} A score is over the rest, and a difference over the tasks that both have."
    met = {(pair.a, pair.b) for pair in pairs}
    if strangers := [f"{a} and {b}" for a, b in combinations(results.names, 2) if (a, b) not in met]:
        if not pairs:
            raise InputError(
                f"no task has a result from two of {some_of(results.names)}, so nothing can be paired"
            )
        yield f"These have no task in common, and are not compared: {some_of(strangers)}."
