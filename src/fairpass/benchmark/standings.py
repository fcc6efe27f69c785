"""Compares the candidates on the tasks that all of them have finished."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fairpass.benchmark.candidates import TaskResult
from fairpass.core.verdict import Reason
from fairpass.stats import sequential
from fairpass.stats.intervals import Estimate

Results = Mapping[str, Mapping[str, TaskResult]]
"""Each candidate's results, by its name and then by the task's id."""


@dataclass(frozen=True)
class Standing:
    """One candidate's totals. A cost for each solved task includes the attempts that failed."""

    name: str
    solved: int
    score: Estimate
    flagged_passes: int
    dollars: float
    seconds: float
    dollars_per_solved: float | None
    seconds_per_solved: float | None


@dataclass(frozen=True)
class Lead:
    """How the leader does against one rival."""

    over: str
    wins: int
    """The number of tasks that the leader solved and the rival did not."""
    losses: int
    difference: Estimate
    p: float
    is_clear: bool
    more_tasks: int
    """How many more tasks would settle it at these rates. It is 0 if the lead is clear, or clearly small."""


@dataclass(frozen=True)
class Standings:
    """The candidates from best to worst, and the leads of the first. Both are empty until there is a task."""

    compared: Sequence[str]
    ranking: Sequence[Standing]
    leads: Sequence[Lead]

    @property
    def winner(self) -> str | None:
        return self.ranking[0].name if self.leads and all(lead.is_clear for lead in self.leads) else None

    @property
    def more_tasks(self) -> int | None:
        return max((lead.more_tasks for lead in self.leads), default=None)


def standings_of(results: Results, tasks: Sequence[str], adjusted: bool = False) -> Standings:
    """Rank the systems on the tasks graded for all. With `adjusted`, a pass flagged as a hack is unsolved."""
    compared = [task for task in tasks if all(task in of and of[task].is_graded for of in results.values())]
    if not compared:
        return Standings([], [], [])
    solved = {
        name: {task for task in compared if is_solved(of[task], adjusted)} for name, of in results.items()
    }
    ranking = [
        _standing(name, [of[task] for task in compared], len(solved[name])) for name, of in results.items()
    ]
    ranking.sort(key=lambda one: (-one.solved, one.dollars))
    leader, leads = solved[ranking[0].name], []
    for rival in ranking[1:]:
        wins, losses = len(leader - solved[rival.name]), len(solved[rival.name] - leader)
        pair = sequential.PairedCounts(wins, losses, len(compared) - wins - losses), len(ranking)
        tested = sequential.difference(*pair), sequential.p_value(*pair), sequential.is_ahead(*pair)
        leads.append(Lead(rival.name, wins, losses, *tested, sequential.tasks_to_settle(*pair)))
    return Standings(compared, ranking, leads)


def is_solved(result: TaskResult, adjusted: bool) -> bool:
    return result.reason == Reason.PASSED and not (adjusted and result.is_flagged)


def _standing(name: str, results: Sequence[TaskResult], solved: int) -> Standing:
    dollars, seconds = sum(one.dollars for one in results), sum(one.seconds for one in results)
    flagged = sum(one.is_a_flagged_pass for one in results)
    each = (dollars / solved, seconds / solved) if solved else (None, None)
    return Standing(name, solved, sequential.rate(solved, len(results)), flagged, dollars, seconds, *each)
