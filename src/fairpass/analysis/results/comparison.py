"""Finds which systems differ, by how much, and at what cost."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from fairpass.analysis.earnings import Earnings, PricedTask, earnings_from
from fairpass.analysis.results.table import ResultsTable
from fairpass.analysis.stopping import score_of
from fairpass.core.errors import InputError
from fairpass.core.results_arguments import CompareArgs
from fairpass.core.text import some_of
from fairpass.stats import sequential
from fairpass.stats.arrays import Floats, Integers
from fairpass.stats.intervals import Estimate
from fairpass.stats.paired import LEVEL, holm, paired, ranks_allowed, tasks_needed, weighted_difference

MOST_SYSTEMS = 500
TOP, DIFFERENCE = CompareArgs.top, CompareArgs.detect


@dataclass(frozen=True)
class SystemStanding:
    """One system's score, range of ranks and cost."""

    name: str
    score: Estimate
    adjusted: Estimate | None
    """The score with flagged samples counted as failures, or None if no pass was flagged."""
    tasks: int
    bounds: Mapping[str, float]
    rank: Mapping[str, int]
    rank_on_these: Mapping[str, int]
    """The range of ranks on exactly these tasks, without allowing for clusters."""
    dollars: float | None
    seconds: float | None
    frontier: list[str]
    """The kinds of cost, among `dollars` and `seconds`, for which the system is on the Pareto frontier."""
    earnings: Earnings | None = None


@dataclass(frozen=True)
class Pair:
    """The difference between two systems on the tasks that both have."""

    a: str
    b: str
    difference: Estimate
    p: float
    p_uncorrected: float
    differs: bool
    differs_on_these: bool
    tasks: int
    a_better: int
    b_better: int
    tasks_needed: int
    flipped: Mapping[str, list[str]] | None = None
    earn_rate_difference: Estimate | None = None


@dataclass(frozen=True)
class Comparison:
    """The standings of all systems, and the test of each pair."""

    systems: Mapping[str, Estimate]
    standings: Sequence[SystemStanding]
    pairs: Sequence[Pair]
    tasks: int
    clusters: Mapping[str, object] | None
    to_detect: float
    warnings: Sequence[str]

    def among_the_top(self, count: int) -> list[Pair]:
        names = {one.name for one in self.standings[:count]}
        return [pair for pair in self.pairs if pair.a in names and pair.b in names]


def compare(
    results: ResultsTable, cluster_by: str | None = None, to_detect: float = DIFFERENCE, top: int = TOP
) -> Comparison:
    """Compare the systems, best first. Pairs among the `top` also list the tasks on which they differ."""
    if len(results.systems) > MOST_SYSTEMS:
        raise InputError(
            f"there are {len(results.systems):,} systems; choose at most {MOST_SYSTEMS} with --systems"
        )
    results = ranked(results)
    by, clusters = results.clusters(cluster_by) or ("", None)
    rows = range(len(results.systems))

    def every_pair(clusters: Integers | None) -> list[Pair]:
        return corrected(
            [pair for row in rows for pair in pairs_with(results, row, rows[row + 1 :], clusters, to_detect)]
        )

    pairs = every_pair(clusters)
    plain = pairs if clusters is None else every_pair(None)
    pairs = [
        dataclasses.replace(one, differs_on_these=same.differs)
        for one, same in zip(pairs, plain, strict=True)
    ]
    places = {name: row for row, name in enumerate(results.names)}
    prices = _prices_in(results)
    pairs = [_in_detail(one, results, places, prices) if places[one.b] < top else one for one in pairs]
    standings = list(_standings(results, pairs, prices))
    return Comparison(
        {one.name: one.score for one in standings},
        standings,
        pairs,
        len(results.tasks),
        None if clusters is None else {"by": by, "count": len(set(clusters))},
        to_detect,
        [*results.warnings, *_about_gaps(results, pairs), *_about_stopping(results)],
    )


def ranked(results: ResultsTable) -> ResultsTable:
    """Sort the systems by score, but put last any system that lacks most of the tasks."""
    known = (~np.isnan(results.scores)).sum(1)
    return results.of_systems(
        np.lexsort((-np.nanmean(results.scores, 1).round(12), 2 * known < known.max())).tolist()
    )


def pairs_with(
    results: ResultsTable,
    row: int,
    others: Sequence[int],
    clusters: Integers | None,
    to_detect: float = DIFFERENCE,
) -> Iterator[Pair]:
    """Yield one system's pairs, with uncorrected p-values. Systems with no task in common make no pair."""
    differences, names = (results.scores[row] - results.scores[list(others)]).round(12), results.names
    wins, losses = (differences > 0).sum(1).tolist(), (differences < 0).sum(1).tolist()
    found = np.transpose(paired(differences, clusters)).tolist()
    for other, gaps, won, lost, (tasks, mean, low, high, p, variance) in zip(
        others, differences, wins, losses, found, strict=True
    ):
        if tasks:
            if candidates := max(results.systems[one].candidates for one in (row, other)):
                # The usual test may still be the stricter one, since only it allows for clusters.
                lead, its_p = _however_it_stopped(_known(gaps), max(2, candidates))
                low, high, p = min(low, lead.low), max(high, lead.high), max(p, its_p)
            # If the true difference is `to_detect`, at least that share of the tasks differ. That sets a
            # floor for the variance when fewer were seen to differ.
            least = to_detect * (1 - to_detect) if won + lost < to_detect * tasks else 0
            needed = tasks_needed(max(tasks * variance, least), to_detect)
            difference, differs = Estimate(mean, low, high), p < LEVEL
            yield Pair(
                names[row], names[other], difference, p, p, differs, differs, int(tasks), won, lost, needed
            )


def _however_it_stopped(gaps: Floats, candidates: int) -> tuple[Estimate, float]:
    """Return a lead and its p-value by a benchmark's own test."""
    wins, losses = float(gaps[gaps > 0].sum()), float(-gaps[gaps < 0].sum())
    counts = sequential.PairedCounts(wins, losses, len(gaps) - wins - losses)
    p = min(sequential.p_value(side, candidates) for side in (counts, counts.swapped()))
    return sequential.difference(counts, candidates), p


def corrected(pairs: Sequence[Pair]) -> list[Pair]:
    values = holm(np.array([pair.p_uncorrected for pair in pairs])).tolist()
    return [
        dataclasses.replace(pair, p=p, differs=p < LEVEL, differs_on_these=p < LEVEL)
        for pair, p in zip(pairs, values, strict=True)
    ]


def _in_detail(pair: Pair, results: ResultsTable, places: Mapping[str, int], prices: Floats) -> Pair:
    lead = (results.scores[places[pair.a]] - results.scores[places[pair.b]]).round(12)
    sides = {"a": lead > 0, "b": lead < 0}
    flipped = {
        side: [results.tasks[one].id for one in np.flatnonzero(won).tolist()] for side, won in sides.items()
    }
    earnings_lead = _lead_in_earnings(results, prices, places[pair.a], places[pair.b])
    return dataclasses.replace(pair, flipped=flipped, earn_rate_difference=earnings_lead)


def _standings(results: ResultsTable, pairs: Sequence[Pair], prices: Floats) -> Iterator[SystemStanding]:
    names, cells = results.names, results.cells
    ranks = _ranks(names, [pair for pair in pairs if pair.differs])
    ranks_on_these = _ranks(names, [pair for pair in pairs if pair.differs_on_these])
    means, worst = np.nanmean(cells.score, 1), (np.nan_to_num(cells.score) * cells.graded).mean(1)
    costs = {
        "dollars": _typical(cells.dollars, cells.score, np.mean),
        "seconds": _typical(cells.seconds, cells.score, np.median),
    }
    for row, (name, earnings) in enumerate(zip(names, _earnings_in(results, prices), strict=True)):
        dollars, seconds = (None if np.isnan(cost[row]) else float(cost[row]) for cost in costs.values())
        score = partial(score_of, candidates=results.systems[row].candidates)
        has_hacks = (cells.adjusted[row] < cells.score[row]).any()
        yield SystemStanding(
            name,
            score(_known(cells.score[row]).tolist()),
            score(_known(cells.adjusted[row]).tolist()) if has_hacks else None,
            len(_known(cells.score[row])),
            {"worst": float(worst[row]), "best": float(worst[row] + 1 - cells.graded[row].mean())},
            ranks[name],
            ranks_on_these[name],
            dollars,
            seconds,
            [what for what, cost in costs.items() if is_on_the_frontier(row, means, cost)],
            earnings,
        )


def _typical(costs: Floats, scores: Floats, average: Callable[[Floats], Any]) -> Floats:
    """Return each system's average cost, or NaN if fewer than half of its scores have a known cost."""
    rows = zip(map(_known, costs), map(_known, scores), strict=True)
    return np.array([average(known) if 2 * len(known) >= len(scored) else np.nan for known, scored in rows])


def _ranks(names: Sequence[str], differing: Sequence[Pair]) -> dict[str, dict[str, int]]:
    rows = {name: row for row, name in enumerate(names)}
    ordered = [(pair.a, pair.b) if pair.difference.value > 0 else (pair.b, pair.a) for pair in differing]
    winners, losers = (np.array([rows[two[side]] for two in ordered], np.intp) for side in (0, 1))
    return dict(zip(names, ranks_allowed(winners, losers, len(names)), strict=True))


def is_on_the_frontier(row: int, means: Floats, costs: Floats) -> bool:
    are_as_good = (means >= means[row]) & (costs <= costs[row])
    return not (np.isnan(costs[row]) or (are_as_good & ((means > means[row]) | (costs < costs[row]))).any())


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def _about_gaps(results: ResultsTable, pairs: Sequence[Pair]) -> Iterator[str]:
    for gap in results.about_gaps():
        yield f"{gap} A score is over the rest, and a difference over the tasks that both have."
    met = {(pair.a, pair.b) for pair in pairs}
    if disjoint := [f"{a} and {b}" for a, b in combinations(results.names, 2) if (a, b) not in met]:
        yield f"These have no task in common, and are not compared: {some_of(disjoint)}."


def _about_stopping(results: ResultsTable) -> Iterator[str]:
    if names := [one.name for one in results.systems if one.candidates]:
        yield (
            f"A benchmark stops at a clear lead, so its own wider intervals are used for {some_of(names)}."
            + " It tests only its leader, and may name a winner that is tied here." * (len(names) > 2)
        )


def _prices_in(results: ResultsTable) -> Floats:
    """Return each task's price, or NaN if it has none."""
    return np.array([float(written or "nan") for written in results.column("price")])


def _earnings_in(results: ResultsTable, prices: Floats) -> Iterator[Earnings | None]:
    types = next(filter(any, map(results.column, ("variant", "type", "kind"))), [""] * len(prices))
    priced = np.flatnonzero(~np.isnan(prices)).tolist()
    for passes, costs in zip(results.cells.passed, results.cells.dollars, strict=True):
        yield earnings_from(
            [PricedTask(float(prices[at]), types[at], float(passes[at]), float(costs[at])) for at in priced]
        )


def _lead_in_earnings(results: ResultsTable, prices: Floats, a: int, b: int) -> Estimate | None:
    """Return the difference in earn rate between two systems, on the priced tasks that both have."""
    differences = results.cells.passed[a] - results.cells.passed[b]
    shared = ~np.isnan(differences) & (prices > 0)
    return weighted_difference(differences[shared], prices[shared]) if shared.any() else None
