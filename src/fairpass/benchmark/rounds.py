"""Has the candidates attempt the same few tasks in turn, round after round, and decides when to stop."""

from collections import Counter
from collections.abc import Callable, Sequence
from enum import StrEnum
from itertools import accumulate, count
from statistics import fmean
from typing import NamedTuple

from fairpass.benchmark.candidates import Candidate
from fairpass.benchmark.standings import Standings, standings_of
from fairpass.benchmark.supply import TaskSupply
from fairpass.core.verdict import TASK_FAULTS, Reason

_ERRORS_IN_A_ROW = 3
_ROUNDING = 1e-9
_SAFETY = 2
"""A round has several tasks only if the budget covers this many times their usual cost."""


class Ending(StrEnum):
    """Why a benchmark stopped."""

    SETTLED = "settled"
    BUDGET = "budget"
    COUNT = "count"
    NO_MORE_TASKS = "no_more_tasks"
    ERRORS = "errors"
    DRY_RUN = "dry_run"
    INTERRUPTED = "interrupted"


class RoundOptions(NamedTuple):
    """What the rounds need from outside."""

    attempt: Callable[[Candidate, Sequence[str], float], None]
    """Has a candidate attempt these tasks, for at most so many dollars."""
    dollars_left: Callable[[], float]
    largest: int
    adjusted: bool = False
    after_each: Callable[[Standings], None] = lambda standings: None


class Rounds:
    """The rounds of one command. Each task gets one try, so an error waits for the next command."""

    def __init__(self, candidates: Sequence[Candidate], supply: TaskSupply, options: RoundOptions) -> None:
        self._candidates, self._supply, self._options = candidates, supply, options
        self._tried: set[str] = set()
        self._errors_in_a_row = Counter[str]()

    def standings(self) -> Standings:
        results = {one.name: one.results for one in self._candidates}
        return standings_of(results, [task.id for task in self._supply.tasks], self._options.adjusted)

    def run(self) -> Ending:
        standings = self.standings()
        for number in count():
            is_settled, pending = standings.more_tasks == 0, self._pending()
            if is_settled and not any(map(self._is_due, pending)):
                break
            if not (is_settled or pending) and len(self._supply.ids) >= self._supply.most:
                return Ending.COUNT
            left = self._options.dollars_left()
            if left <= 0 or left + _ROUNDING < sum(map(_usual_cost, self._candidates)):
                return Ending.BUDGET
            if not (is_settled or pending or self._supply.extend()):
                return Ending.NO_MORE_TASKS
            pending = [task for task in pending or self._pending() if self._is_due(task) or not is_settled]
            # The first rounds are small, since they show what a task costs and whether the agents work.
            size = min(self._options.largest, max(1, len(standings.compared)))
            ending = self._play(self._affordable(pending[:size], left), number)
            self._options.after_each(standings := self.standings())
            if ending:
                return ending
        return Ending.SETTLED

    def _pending(self) -> list[str]:
        return [task for task in self._supply.ids if task not in self._tried and self._lacking(task)]

    def _lacking(self, task: str) -> list[Candidate]:
        return [one for one in self._candidates if task not in one.results or not one.results[task].is_graded]

    def _is_due(self, task: str) -> bool:
        """Tell whether a task is attempted even if the answer is clear: it is new, or was interrupted."""
        reasons = (one.results[task].reason for one in self._candidates if task in one.results)
        return task in self._supply.from_later_commits or Reason.NOT_GRADED in reasons

    def _affordable(self, tasks: Sequence[str], left: float) -> Sequence[str]:
        """Return the first few of the tasks, which the budget is likely to cover for every candidate."""
        costs = accumulate(sum(map(_usual_cost, self._lacking(task))) for task in tasks)
        return tasks[: max(1, sum(_SAFETY * cost <= left for cost in costs))]

    def _play(self, tasks: Sequence[str], number: int) -> Ending | None:
        """Give each candidate its turn. They take it in turns to go first."""
        self._tried.update(tasks)
        first, ending = number % len(self._candidates), None
        for one in [*self._candidates[first:], *self._candidates[:first]]:
            if not (own := [task for task in tasks if one in self._lacking(task)]):
                continue
            if (left := self._options.dollars_left()) <= 0:
                return Ending.BUDGET
            new = [task for task in own if task not in one.results]
            self._options.attempt(one, own, left)
            for result in (one.results[task] for task in new):
                is_its_own = result.is_an_error and result.reason not in TASK_FAULTS
                self._errors_in_a_row[one.name] = self._errors_in_a_row[one.name] + 1 if is_its_own else 0
            if any(one.results[task].reason == Reason.OVER_BUDGET for task in own):
                ending = Ending.BUDGET
            # The others need not pay for a task that cannot be compared.
            tasks = [task for task in tasks if one.results[task].is_graded]
        return Ending.ERRORS if max(self._errors_in_a_row.values(), default=0) >= _ERRORS_IN_A_ROW else ending


def _usual_cost(candidate: Candidate) -> float:
    return fmean([one.dollars for one in candidate.results.values() if one.is_graded] or [0])
