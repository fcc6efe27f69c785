"""Works out where the marks of each chart go. The page's template draws them."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from fairpass.analysis.results.comparison import SystemStanding
from fairpass.analysis.results.slices import Slice
from fairpass.analysis.summary import Summary
from fairpass.core.text import counted
from fairpass.report import figures
from fairpass.report.earnings import money
from fairpass.stats.arrays import Floats
from fairpass.stats.intervals import Estimate, mean_score

WIDTH, HEIGHT = 520, 260
LEFT, RIGHT, TOP, BOTTOM = 42, 494, 12, 218
_MOST_TICKS, _STEPS_OF_SPENDING = 7, 24
_FRONTIER, _OTHERS = "nothing does as well for less", "others"

Scale = Callable[[float], float]


class Mark(NamedTuple):
    """A point and its interval, in the chart's pixels."""

    x: float
    y: float
    low: float
    high: float
    title: str
    label: str


class Series(NamedTuple):
    """The marks that share a colour, and perhaps a line."""

    name: str
    marks: Sequence[Mark]
    is_joined: bool


class Chart(NamedTuple):
    """A chart that is ready to draw. `across` is the title of its x axis."""

    about: str
    """The sentence that tells a reader what it shows."""
    across: str
    x_ticks: Sequence[tuple[float, str]]
    y_ticks: Sequence[tuple[float, str]]
    series: Sequence[Series]


class Point(NamedTuple):
    """A score at a value of x, before it is scaled to pixels."""

    at: float
    score: Estimate
    title: str
    label: str = ""


class Costed(Protocol):
    """A system with a score, and with an attribute for each kind of cost."""

    @property
    def name(self) -> str: ...
    @property
    def score(self) -> Estimate: ...
    @property
    def frontier(self) -> Sequence[str]: ...


def pass_at_k(summary: Summary) -> Chart | None:
    curves = {"any of k passes": summary.pass_at_k, "all k pass": summary.pass_all_k}
    if summary.hacks.get("flagged_passes"):
        curves["any passes unflagged"] = summary.adjusted_pass_at_k
    if len(sizes := list(summary.pass_at_k)) < 2:
        return None
    points = {
        name: [Point(k, score, f"k = {k}") for k, score in curve.items()] for name, curve in curves.items()
    }
    ticks = {k: str(k) for k in sizes if sizes[-1] <= 10 or k in (1, 2, 5, 10, 20, 50, 100, 200)}
    about = "The chance that any of k tries solves a task, and that all k of them do."
    return _chart(about, "k, the samples of each task", ticks, _scale(1, sizes[-1], sizes[-1] > 10), points)


def progress(moments: Sequence[tuple[float, Estimate]]) -> Chart | None:
    """Chart the score over time. A score holds until the next checkpoint, so the line is a staircase."""
    points = []
    for (_, before), (seconds, score) in zip([*moments[:1], *moments], moments, strict=False):
        points += [Point(seconds, before, f"before {figures.duration(seconds)}")] * (before != score)
        points.append(Point(seconds, score, f"after {figures.duration(seconds)}"))
    if not points:
        return None
    about = "The score that the work would have got, had it been stopped after so much time."
    return _chart(about, "time at work", *_axis_for([0, points[-1].at], "seconds"), {"mean score": points})


def over_time(slices: Sequence[Slice], names: Sequence[str]) -> Chart | None:
    if sum(bool(one.tasks) for one in slices) < 2:
        return None
    points = {
        name: [
            Point(place, score, f"{one.name}, {counted(one.tasks, 'task')}")
            for place, one in enumerate(slices)
            if (score := one.scores[row])
        ]
        for row, name in enumerate(names)
    }
    ticks = dict(list(enumerate(one.name for one in slices))[:: math.ceil(len(slices) / _MOST_TICKS)])
    about = "The score on the tasks of each period" + f", for the best {len(names)}" * (len(names) > 1)
    about += ". A fall after a model's training ended can mean that it saw the older tasks."
    return _chart(about, "the task's date", ticks, _scale(0, len(slices) - 1), points)


def against_cost(standings: Sequence[Costed], what: str) -> Chart | None:
    """Chart each system's score against its cost, labelled with its number in the ranking."""
    written, across = _COSTS[what]
    costs = {
        number: cost for number, one in enumerate(standings, 1) if (cost := getattr(one, what)) is not None
    }
    if not costs:
        return None
    points: dict[str, list[Point]] = {_FRONTIER: [], _OTHERS: []}
    for number, cost in sorted(costs.items(), key=lambda pair: pair[1]):
        one = standings[number - 1]
        series = _FRONTIER if what in one.frontier else _OTHERS
        points[series].append(Point(cost, one.score, f"{one.name}, {written(cost)}", str(number)))
    about = "Each dot is a system, numbered as in the ranking. Higher ones solve more, and those to the left "
    about += "need less. The line joins those that no other system matches for less."
    return _chart(about, across, *_axis_for(list(costs.values()), what), points, apart=_OTHERS)


def earnings_against_cost(standings: Sequence[SystemStanding]) -> Chart | None:
    points = [
        Point(one.earnings.cost, one.earnings.rate, f"{one.name}, {money(one.earnings.earned)}", str(number))
        for number, one in enumerate(standings, 1)
        if one.earnings and one.earnings.rate and one.earnings.cost is not None
    ]
    if not points:
        return None
    axis = _axis_for([point.at for point in points], "dollars")
    about = "Each dot is a system. Its height is the share of the tasks' prices that it earned."
    return _chart(
        about, "earn rate, by the cost of one attempt at each task", *axis, {_OTHERS: points}, apart=_OTHERS
    )


def within_cost(scores: Floats, costs: Floats, what: str) -> Chart | None:
    """Chart one system's score against a cost limit.

    A task fails if its cost is over the limit or unknown.
    """
    scores, costs = scores[~np.isnan(scores)], costs[~np.isnan(scores)]
    known, (written, across) = np.unique(costs[~np.isnan(costs)]), _COSTS[what]
    if len(known) < 2:
        return None
    limits = np.unique(np.quantile(known, np.linspace(0, 1, _STEPS_OF_SPENDING), method="nearest")).tolist()
    points = [
        Point(one, mean_score((scores * (costs <= one)).tolist()), f"within {written(one)}") for one in limits
    ]
    about = "The score if every task that needed more than the limit had failed."
    return _chart(
        about, f"a limit on a task's mean {across.split()[1]}", *_axis_for(limits, what), {"score": points}
    )


_COSTS = {
    "dollars": (figures.price, "mean cost of a task"),
    "seconds": (figures.duration, "median time for a task"),
}


def _chart(
    about: str,
    across: str,
    ticks: Mapping[float, str] | Mapping[int, str],
    x: Scale,
    points: Mapping[str, Sequence[Point]],
    apart: str = "",
) -> Chart:
    highest = max(point.score.high for some in points.values() for point in some)
    step = next(step for step in (0.02, 0.05, 0.1, 0.2) if highest <= 5 * step)
    steps = max(1, math.ceil(highest / step - 1e-9))

    def y(share: float) -> float:
        return round(BOTTOM - share / (steps * step) * (BOTTOM - TOP), 1)

    def marks(name: str) -> Iterator[Mark]:
        for at, score, title, label in points[name]:
            said = f"{title if label else f'{name}, {title}'}: {figures.with_span(score)}"
            yield Mark(x(at), y(score.value), y(score.low), y(score.high), said, label)

    places = list(ticks)
    is_logarithmic = len(places) > 2 and not math.isclose(
        (x(places[-1]) - x(places[0])) / (places[-1] - places[0]),
        (x(places[1]) - x(places[0])) / (places[1] - places[0]),
        rel_tol=0.05,
    )
    return Chart(
        about,
        f"{across}, on a log scale" if is_logarithmic else across,
        [(x(at), label) for at, label in ticks.items()],
        [(y(number * step), f"{number * step:.0%}") for number in range(steps + 1)],
        [Series(name, list(marks(name)), name != apart) for name in points if points[name]],
    )


def _axis_for(values: Sequence[float], what: str) -> tuple[dict[float, str], Scale]:
    """Return the ticks and scale of an axis from zero, or of a log axis if the values lie far apart."""
    least, most = min(values), max(values) or 1
    written = figures.price if what == "dollars" else "{:,g} s".format
    if 0 < 8 * least < most:
        least, most = least / 1.25, most * 1.25
        powers = range(math.floor(math.log10(least)), math.ceil(math.log10(most)) + 1)
        ticks = [
            tick for power in powers for digit in (1, 2, 5) if least <= (tick := digit * 10.0**power) <= most
        ]
        ticks = ticks[:: math.ceil(len(ticks) / _MOST_TICKS)]
        return {tick: written(tick) for tick in ticks}, _scale(least, most, is_logarithmic=True)
    unit = 10.0 ** math.floor(math.log10(most) - 1)
    step = next(digit * unit for digit in (2, 5, 10, 20) if most <= 5 * digit * unit)
    ticks = [number * step for number in range(math.ceil(most / step) + 1)]
    return {tick: written(tick) for tick in ticks}, _scale(0, ticks[-1])


def _scale(least: float, most: float, is_logarithmic: bool = False) -> Scale:
    transform: Scale = math.log if is_logarithmic else float
    start, length = transform(least), transform(most) - transform(least)
    return lambda value: round(LEFT + 10 + (transform(value) - start) / length * (RIGHT - LEFT - 20), 1)
