"""Joins runs and tables into one set of results."""

import dataclasses
import datetime
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fairpass.analysis import cautions
from fairpass.analysis.results.source_scores import SourceScores, check_size, scores_of_run
from fairpass.analysis.results.table import Cells, ResultsTable, System, TaskInfo, repository_in
from fairpass.analysis.stopping import RUNS, candidates_beside, is_a_benchmark
from fairpass.core.errors import InputError
from fairpass.core.text import counted, some_of
from fairpass.formats.ids import TaskIds
from fairpass.formats.io.dates import parse_dates
from fairpass.formats.io.files import is_visible, suffix_of
from fairpass.formats.io.hugging_face import is_a_dataset
from fairpass.formats.io.tables import TABLE_SUFFIXES, Spellings, about_spellings
from fairpass.formats.results import harbor_jobs, inspect_logs
from fairpass.formats.results.scores import Entry, given_scores, name_of, read_scores
from fairpass.store.database import run_at


class ResultsOptions(NamedTuple):
    """The options that select which results count, and how they are read."""

    columns: Mapping[str, str] = {}
    systems: Sequence[str] = ()
    only: Sequence[str] = ()
    since: datetime.date | None = None
    until: datetime.date | None = None
    adjusted: bool = False


def load(sources: Sequence[Any], options: ResultsOptions) -> ResultsTable:
    """Return the results of every system in the sources, including a system that has only errors.

    A source is a `Path`, a list of rows or a data frame.
    """
    warnings, spellings = list[str](), Spellings()
    distinct = {one.resolve() if isinstance(one, Path) else id(one): one for one in sources}.values()
    names, parts = list[Path](), list[SourceScores]()
    for number, source in enumerate(distinct, 1):
        if isinstance(source, Path):
            names.append(source)
            parts += _read_source(source, options.columns, spellings, warnings)
        else:
            names.append(name := Path("table" if len(distinct) == 1 else f"table {number}"))
            parts.append(_scores_of_table(name, given_scores(source, name, options.columns), spellings))
    if not any(part.systems for part in parts):
        if causes := [*warnings, *(warning for part in parts for warning in part.warnings)]:
            raise InputError(f"{names[0]} has no results that can be read. {causes[0]}")
        raise InputError(
            f"{names[0]} has no row for each system and task. "
            "A table of systems and their dates can only go beside one that has"
        )
    results = _filtered(_joined(parts), options)
    warnings += [
        *_about_versions(parts),
        *about_spellings(spellings.merged, "system"),
        *cautions.about_prices({task.id: "price" in task.traits for task in results.tasks}),
    ]
    warnings += (warning for part in parts for warning in part.warnings)
    return dataclasses.replace(results, warnings=list(dict.fromkeys(warnings)))


def entries_of(folder: Path) -> list[Path]:
    """Return a folder's runs, jobs, logs and tables, or else the reports of SWE-bench's harness."""
    folder = folder / RUNS if is_a_benchmark(folder) else folder
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    suffixes = (*TABLE_SUFFIXES, inspect_logs.SUFFIX, ".zip")
    own = [
        one
        for one in entries
        if run_at(one)
        or (suffix_of(one) in suffixes and is_visible(one.name))
        or is_a_dataset(one)
        or harbor_jobs.job_at(one)
    ]
    return own or sorted(folder.glob("*/report.json"))


def _read_source(
    source: Path, columns: Mapping[str, str], spellings: Spellings, warnings: list[str]
) -> Iterator[SourceScores]:
    if run := run_at(source):
        yield scores_of_run(run)
    elif job := harbor_jobs.job_at(source):
        yield _scores_of(job, harbor_jobs.read_job(job, columns))
    elif inspect_logs.is_a_log(source):
        yield _scores_of(source, inspect_logs.read_log(source, columns))
    elif not source.is_dir() or is_a_dataset(source):
        yield _scores_of_table(source, read_scores(source, columns), spellings)
    else:
        within = entries_of(source)
        failures = []
        for one in within:
            try:
                yield from _read_source(one, columns, spellings, warnings)
            except InputError as error:
                failures.append(error)
        if len(failures) == len(within):
            raise failures[0] if failures else InputError(f"{source} holds no run and no table")
        warnings += (f"Left out {error}." for error in failures)


def _scores_of_table(source: Path, entries: Iterable[Entry], spellings: Spellings) -> SourceScores:
    part = _scores_of(source, entries, spellings)
    if not (part.systems or part.dates):
        raise InputError(f"{source} has no rows")
    return part


def _scores_of(source: Path, entries: Iterable[Entry], spellings: Spellings | None = None) -> SourceScores:
    part = SourceScores(source, spellings)
    for entry in entries:
        part.add(entry)
    return part.finish()


def _joined(parts: Sequence[SourceScores]) -> ResultsTable:
    tasks, places = _tasks_of(parts)
    systems, rows_of_each = _systems_of(parts, places)
    check_size(len(systems), len(tasks), "together")
    cells = Cells(*(np.full((len(systems), len(tasks)), np.nan) for _ in Cells._fields))
    cells.graded[:] = 0
    for part, rows, columns in zip(parts, rows_of_each, places, strict=True):
        if part.totals and len(tasks) <= max(part.totals.values()):
            cells.score[rows], cells.adjusted[rows], cells.passed[rows], cells.graded[rows] = 0, 0, 0, 1
        for whole, values in zip(cells, part.cells(), strict=True):
            whole[np.ix_(np.array(rows, int), np.array(columns, int))] = values
    return ResultsTable(systems, tasks, cells)


def _tasks_of(parts: Sequence[SourceScores]) -> tuple[list[TaskInfo], list[list[int]]]:
    """Merge the sources' tasks, whose ids may be spelt differently.

    Also return, for each source, the column of the merged table that each of its tasks has.
    """
    tasks, numbers, places = list[TaskInfo](), dict[str, int](), []
    for part in parts:
        earlier, own = TaskIds(numbers), list[int]()
        for task_id, traits, where in zip(part.tasks, part.traits, part.locations, strict=True):
            found = earlier.find(task_id)
            own.append(
                numbers.setdefault(task_id if found is None or found in part.tasks else found, len(numbers))
            )
            if own[-1] == len(tasks):
                repo = repository_in(task_id)
                tasks.append(TaskInfo(task_id, {"repo": repo} | traits if repo else traits, where))
            elif traits.keys() - (known := tasks[own[-1]]).traits.keys():
                tasks[own[-1]] = known._replace(traits={**traits, **known.traits})
        places.append(own)
    total = max((total for part in parts for total in part.totals.values()), default=0)
    return tasks + [TaskInfo(f"unlisted task {n + 1}", {}, "") for n in range(total - len(tasks))], places


def _systems_of(
    parts: Sequence[SourceScores], places: Sequence[list[int]]
) -> tuple[list[System], list[list[int]]]:
    """Return the systems, and for each source the row of each of its systems.

    If two tables use the same system name and have no task in common, they describe one system.
    """
    covered: dict[str, set[int]] = defaultdict(set)
    clashing = set()
    for part, columns in zip(parts, places, strict=True):
        for name in part.systems:
            if name in covered and (part.is_a_run or part.totals or not covered[name].isdisjoint(columns)):
                clashing.add(name)
            covered[name].update(columns)
    dates, systems, rows = _dates_in(parts), dict[str, System](), []
    for part in parts:
        names = {name: _unique_name(name, part.source) if name in clashing else name for name in part.systems}
        for name, unique in names.items():
            date, run = dates.get(name) or _date_in_the_name(name), part.source if part.is_a_run else None
            candidates = candidates_beside(run) if run else 0
            systems.setdefault(unique, System(unique, part.model, date, run, bool(part.totals), candidates))
        numbers = {name: number for number, name in enumerate(systems)}
        rows.append([numbers[unique] for unique in names.values()])
    return list(systems.values()), rows


def _unique_name(name: str, source: Path) -> str:
    return str(source) if name in (source.resolve().name, name_of(source)) else f"{name} ({source})"


def _dates_in(parts: Sequence[SourceScores]) -> dict[str, datetime.date]:
    dates: dict[str, datetime.date] = {}
    for part in parts:
        days = parse_dates([(written, where) for _, written, where in part.dates.values()])
        dates |= {name: days[written] for name, written, _ in part.dates.values() if written}
    return dates


def _date_in_the_name(name: str) -> datetime.date | None:
    """Return the date that starts a system's name, as on SWE-bench's leaderboard."""
    with suppress(ValueError):
        if found := re.match(r"20\d\d-?\d\d-?\d\d(?!\d)", name):
            return datetime.date.fromisoformat(found[0])
    return None


def _filtered(results: ResultsTable, options: ResultsOptions) -> ResultsTable:
    if options.adjusted:
        cells = results.cells
        fair = cells._replace(score=cells.adjusted, passed=np.minimum(cells.passed, cells.adjusted))
        results = dataclasses.replace(results, cells=fair)
    if options.systems:
        results = results.of_systems(map(results.find, options.systems))
    if options.only:
        known = TaskIds(task.id for task in results.tasks)
        if unknown := [task_id for task_id in options.only if known.find(task_id) is None]:
            raise InputError(f"--only names tasks that the results lack: {some_of(unknown)}")
        results = results.on_tasks(results.among(options.only))
    if options.since or options.until:
        results.required_column("date")
        first, last = options.since or datetime.date.min, options.until or datetime.date.max
        results = results.on_tasks(
            np.array([day is not None and first <= day <= last for day in results.dates()])
        )
    return results


def _about_versions(parts: Sequence[SourceScores]) -> Iterator[str]:
    first: dict[str, str] = {}
    changed = {
        task_id: None
        for part in parts
        for task_id, version in part.versions.items()
        if first.setdefault(task_id, version) != version
    }
    if changed:
        yield f"The runs have different tests for {counted(len(changed), 'task')}: {some_of(list(changed))}."
