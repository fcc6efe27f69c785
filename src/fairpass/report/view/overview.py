"""Works out the table of runs, and how two of them differ."""

from collections.abc import Mapping
from pathlib import PurePath
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from fairpass.analysis.results.comparison import compare, is_on_the_frontier
from fairpass.analysis.results.table import Cells, ResultsTable, System, TaskInfo
from fairpass.analysis.run_index import Filters, RunIndex
from fairpass.analysis.stopping import candidates_beside, score_of
from fairpass.report import conclusions
from fairpass.stats.intervals import Estimate

_MOST_DIFFERENCES = 2000


class ScoredRun(NamedTuple):
    """A run that has a pass or a fail, with its pass@1 and the mean cost of a task."""

    name: str
    score: Estimate
    dollars: float | None
    frontier: list[str]


def scored_runs(runs: Mapping[str, RunIndex]) -> list[ScoredRun]:
    """Return the runs that have a score, best first."""
    scored = [
        ScoredRun(
            name, score_of([*run.pass_rates.values()], candidates_beside(run.folder)), _cost_of(run), []
        )
        for name, run in runs.items()
        if run.pass_rates
    ]
    means, costs = (
        np.array(column, float)
        for column in ([one.score.value for one in scored], [one.dollars for one in scored])
    )
    marked = (
        one._replace(frontier=["dollars"] * is_on_the_frontier(row, means, costs))
        for row, one in enumerate(scored)
    )
    return sorted(marked, key=lambda one: (-one.score.value, one.name))


def _cost_of(run: RunIndex) -> float | None:
    costs = run.mean_costs.values()
    return fmean(costs) if costs and 2 * len(costs) >= len(run.pass_rates) else None


def differences(two: Mapping[str, RunIndex]) -> dict[str, Any]:
    """Return what can be concluded about two runs, and the tasks on which they differ most."""
    first, second = (
        {run.tasks[place].id: rate for place, rate in run.pass_rates.items()} for run in two.values()
    )
    tasks = [
        task for task in next(iter(two.values())).tasks.values() if task.id in first and task.id in second
    ]
    if not tasks:
        return {"headline": "These runs have graded no task in common.", "evidence": "", "tasks": []}
    rates = np.array([[own[task.id] for task in tasks] for own in (first, second)])
    gaps, unknown = abs(rates[0] - rates[1]), np.full_like(rates, np.nan)
    places = np.argsort(-gaps, kind="stable")[: min(_MOST_DIFFERENCES, np.count_nonzero(gaps))].tolist()
    infos = [TaskInfo(task.id, {"group": task.group, "repo": task.repo}, "") for task in tasks]
    ends = {name: PurePath(name).name for name in two}
    names = ends if len(set(ends.values())) > 1 else {name: name for name in two}
    systems = [System(names[name], candidates=candidates_beside(run.folder)) for name, run in two.items()]
    cells = Cells(rates, rates, unknown, unknown, rates, np.ones_like(rates))
    comparison = compare(ResultsTable(systems, infos, cells))
    (pair,) = comparison.pairs
    return {
        "headline": conclusions.headline_of(pair),
        "evidence": " ".join([conclusions.evidence_of(pair), *comparison.warnings]),
        "tasks": [[tasks[place].id, *rates[:, place].tolist()] for place in places],
    }


def typical_sample(run: RunIndex, task: str, outcome: str) -> int | None:
    """Return the number of a task's first sample with this outcome."""
    return next(iter(run.rows["number"][run.matching(Filters(task, outcome))].tolist()), None)
