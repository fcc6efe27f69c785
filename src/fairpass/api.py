"""The Python API. The command line is built on it."""

import datetime
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, SupportsIndex

from fairpass.analysis.summary import Summary, summarise
from fairpass.core.content import long_integers
from fairpass.core.errors import InputError
from fairpass.core.sample import Result
from fairpass.core.text import some_of
from fairpass.engine.pool import Progress
from fairpass.engine.run import default_folder, grade_into
from fairpass.engine.settings import Settings
from fairpass.formats import swebench_reports
from fairpass.formats.dates import parse_date
from fairpass.formats.exports import WRITERS, open_export
from fairpass.formats.ids import TaskIds
from fairpass.formats.tasks import Source
from fairpass.store import database
from fairpass.store.store import Store

MAX_WORKERS = 1024


class Run:
    """A run's folder, opened for reading. It holds nothing open between calls."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).parent if Path(path).name == database.FILE_NAME else Path(path)
        with self._open():
            pass

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def summary(self, *, k: Iterable[int] | None = None, similarity: bool | None = None) -> Summary:
        """Both options default to what `grade` was given."""
        with long_integers(), self._open() as store:
            given = store.facts()["summary"]
            similarity = given["similarity"] if similarity is None else similarity
            return summarise(store, str(self.path), _sizes(k) or given["k"], similarity)

    def results(self, task_id: str | None = None) -> Iterator[Result]:
        """One for each sample, or each sample of one task, in the order of the input."""
        with self._open() as store:
            if task_id is None:
                yield from store.results()
                return
            tasks = {task.id: task for task in store.tasks()}
            found = TaskIds(tasks).find(str(task_id))
            if found is None:
                raise InputError(f"this run has no task {task_id!r}; its ids are {some_of(list(tasks))}")
            yield from store.results(tasks[found])

    def export(self, file: str | os.PathLike[str] | IO[str], format: str = "jsonl") -> None:
        """Write the results as `jsonl`, `csv`, `human-eval`, `evalplus`, `livecodebench` or `swebench`.

        For `swebench`, a path with no suffix is a folder, which gets each instance's report too.
        """
        write = WRITERS.get(format.lower().replace("_", "-"))
        if write is None:
            raise InputError(f"there is no format called {format!r}; choose from {', '.join(WRITERS)}")
        with long_integers(), self._open() as store:
            if not isinstance(file, str | os.PathLike):
                return write(store, file)
            if write is swebench_reports.write_summary and (os.path.isdir(file) or not Path(file).suffix):
                return swebench_reports.write_folder(store, Path(file), self.path.resolve().name)
            precious = [self.path / database.FILE_NAME, *store.facts()["sources"].values()]
            with open_export(Path(file), precious) as opened:
                return write(store, opened)

    @contextmanager
    def _open(self) -> Iterator[Store]:
        with database.for_reading(self.path) as connection:
            yield Store(connection)


def grade(
    tasks: Source,
    submissions: Source,
    *,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    k: Iterable[int] | None = None,
    similarity: bool = False,
    only: Iterable[str] | None = None,
    since: datetime.date | str | None = None,
    until: datetime.date | str | None = None,
    field: str | None = None,
    timeout: float | None = None,
    memory_mb: int | None = None,
    base_only: bool = False,
    all_tests: bool = False,
    skip_missing: bool = False,
    repair: bool = True,
    seed: int = 0,
    images: bool = True,
    sandbox: str | None = None,
    progress: Progress | None = None,
) -> Run:
    """Grade submissions, and store the run in the folder `out`. The same call again resumes it.

    `tasks` is a path, a well-known name or a list of rows. `submissions` is a path, a list of rows,
    "reference" or "empty". The options are those of `fairpass grade`.
    """
    settings = Settings(
        only=_ids(only),
        since=_day(since),
        until=_day(until),
        field=field,
        timeout=timeout,
        memory_mb=memory_mb,
        base_only=base_only,
        all_tests=all_tests,
        skip_missing=skip_missing,
        repair=repair,
        seed=seed,
        images=images,
        sandbox=sandbox,
    )
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"the number of workers must be from 1 to {MAX_WORKERS}")
    if out == "":
        raise InputError("--out is empty")
    folder = default_folder(tasks, submissions, settings) if out is None else Path(out)
    summary_defaults = {"k": _sizes(k), "similarity": similarity}
    grade_into(folder, tasks, submissions, settings, workers, summary_defaults, progress)
    return Run(folder)


def _ids(only: Iterable[str] | None) -> tuple[str, ...]:
    ids = (only,) if isinstance(only, str) else tuple(map(str, () if only is None else only))
    if only is not None and not ids:
        raise InputError("--only names no task")
    return ids


def _sizes(k: Iterable[int] | None) -> list[int]:
    sizes = list(k) if isinstance(k, Iterable) else [] if k is None else [k]
    if not all(isinstance(size, SupportsIndex) and size >= 1 for size in sizes):
        raise InputError("each k must be a whole number, 1 or more")
    return sorted(set(map(int, sizes)))


def _day(written: datetime.date | str | None) -> datetime.date | None:
    try:
        return None if written is None else parse_date(written)
    except ValueError as error:
        raise InputError(str(error)) from None
