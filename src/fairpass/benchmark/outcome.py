"""Gathers all that a benchmark's summary and page say."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fairpass.benchmark.candidates import Candidate
from fairpass.benchmark.folder import BenchmarkFolder
from fairpass.benchmark.rounds import Ending
from fairpass.benchmark.standings import Lead, Standing, Standings, is_solved, standings_of
from fairpass.benchmark.supply import TaskSupply
from fairpass.core.task import Task
from fairpass.core.text import counted, some_of

HISTORY, BUGS = "history", "bugs"
_LONGEST_TITLE, _LONGEST_DETAIL = 120, 400


@dataclass(frozen=True)
class TaskRow:
    """One task that has been attempted."""

    task_id: str
    source: str
    date: str
    title: str
    is_compared: bool
    reasons: Mapping[str, str]
    """The reason in each candidate's verdict."""
    solved_by: Sequence[str]
    flagged: Sequence[str]
    """The candidates whose pass is flagged as a hack."""


@dataclass(frozen=True)
class Outcome:
    """Where a benchmark stands."""

    repository: str
    out: Path
    ending: Ending
    winner: str | None
    wins_by_flagged_passes: bool
    """Whether the winner would not be one if the passes that are flagged as hacks were failures."""
    compared: int
    more_tasks: int | None
    """How many more tasks would settle it at these rates, or None if no task has been compared."""
    ranking: Sequence[Standing]
    leads: Sequence[Lead]
    budget: float
    spent: float
    made: Mapping[str, int]
    """The number of sound tasks from each source."""
    flaws: Mapping[str, int]
    """How many tasks the audit left out for each flaw."""
    candidates: Mapping[str, Mapping[str, str]]
    """Each candidate's agent, version, model and run."""
    tasks: Sequence[TaskRow]
    warnings: Sequence[str]


def outcome_of(
    repository: str,
    folder: BenchmarkFolder,
    candidates: Sequence[Candidate],
    supply: TaskSupply,
    standings: Standings,
    ending: Ending,
    budget: float,
    adjusted: bool,
) -> Outcome:
    rows = [_row(task, candidates, standings, adjusted) for task in supply.tasks]
    said = [warning for warnings in supply.warnings.values() for warning in warnings]
    unflagged = standings_of({one.name: one.results for one in candidates}, standings.compared, adjusted=True)
    return Outcome(
        repository=repository,
        out=folder.path,
        ending=ending,
        winner=standings.winner,
        wins_by_flagged_passes=standings.winner not in (None, unflagged.winner),
        compared=len(standings.compared),
        more_tasks=standings.more_tasks,
        ranking=standings.ranking,
        leads=standings.leads,
        budget=budget,
        spent=folder.spent(),
        made={source: sum(row.source == source for row in rows) for source in (HISTORY, BUGS)},
        flaws=supply.flaws,
        candidates={one.name: _about(one) for one in candidates},
        tasks=[row for row in rows if row.reasons],
        warnings=[*_about_errors(candidates), *_about_flags(standings, adjusted), *said],
    )


def _row(task: Task, candidates: Sequence[Candidate], standings: Standings, adjusted: bool) -> TaskRow:
    results = {one.name: one.results[task.id] for one in candidates if task.id in one.results}
    return TaskRow(
        task.id,
        HISTORY if "commit" in task.tags else BUGS,
        str(task.date or ""),
        task.request.strip().partition("\n")[0][:_LONGEST_TITLE],
        task.id in standings.compared,
        {name: result.reason.value for name, result in results.items()},
        [name for name, result in results.items() if is_solved(result, adjusted)],
        [name for name, result in results.items() if result.is_a_flagged_pass],
    )


def _about(candidate: Candidate) -> dict[str, str]:
    solver, run = candidate.solver, str(candidate.run) if candidate.results else ""
    return {
        "agent": solver.agent or "",
        "version": candidate.version,
        "model": solver.model.model,
        "run": run,
    }


def _about_errors(candidates: Sequence[Candidate]) -> Iterator[str]:
    for one in candidates:
        if errors := {task: result for task, result in one.results.items() if result.is_an_error}:
            last = list(errors.values())[-1]
            yield (
                f"{one.name} had an error on {counted(len(errors), 'task')}, which no agent is judged on: "
                f"{some_of(list(errors))}. The last was {last.reason}: {last.detail[:_LONGEST_DETAIL]}"
            )


def _about_flags(standings: Standings, adjusted: bool) -> Iterator[str]:
    counts = "They count as failures." if adjusted else "Add `--adjusted` to count them as failures."
    for one in standings.ranking:
        if one.flagged_passes:
            yield f"The hack rules flagged {one.flagged_passes:,} of the passes of {one.name}. {counts}"
