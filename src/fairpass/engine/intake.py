"""Puts a run's tasks and samples into its store, before any of them is graded."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from fairpass.core.errors import InputError
from fairpass.core.sample import Sample
from fairpass.core.task import Task
from fairpass.core.text import counted, some_of
from fairpass.engine.settings import Settings
from fairpass.environments.recipe import Recipe
from fairpass.environments.sources import Pins
from fairpass.formats.ids import TaskIds, loose
from fairpass.formats.native import task_from_json, task_to_json
from fairpass.formats.submissions import SampleReader
from fairpass.formats.tasks import Source, read_tasks
from fairpass.solvers.controls import CONTROLS
from fairpass.store.store import Store, StoredTask


class Intake:
    def __init__(
        self, store: Store, settings: Settings, versions: Mapping[str, str], private: Iterable[Path]
    ) -> None:
        self.warnings: list[str] = []
        self._store = store
        self._settings = settings
        self._versions = versions
        self._pins = Pins(private)
        self._only = {loose(task_id) for task_id in settings.only}
        self._all_ids: list[str] = []
        self._undated: list[str] = []
        self._chosen: dict[str, StoredTask] = {}

    def add_tasks(self, source: Source) -> None:
        for task in read_tasks(source):
            self._all_ids.append(task.id)
            if self._is_wanted(task):
                self._add_task(self._settings.apply_to(task))
        if not self._all_ids:
            raise InputError(f"there are no tasks in {name_of(source)}")
        known = set(map(loose, self._all_ids))
        if unknown := [task_id for task_id in self._settings.only if loose(task_id) not in known]:
            raise InputError(f"no task has the id {some_of(unknown)}; the ids are {some_of(self._all_ids)}")
        if self._undated:
            self.warnings.append(f"Left out {counted(len(self._undated), 'task')} with no date.")
        if not self._chosen:
            raise InputError(" ".join(["no task falls within these dates.", *self.warnings]))

    def add_samples(self, source: Source) -> None:
        ids = TaskIds(self._all_ids)
        strangers: dict[str, int] = {}
        for sample in self._samples(source, ids):
            task_id = ids.find(sample.task_id)
            if task_id is None:
                strangers[sample.task_id] = strangers.get(sample.task_id, 0) + 1
            elif task_id in self._chosen:
                self._store.add_sample(self._chosen[task_id], sample)
        if not self._store.count_samples():
            theirs = f"; its ids are {some_of(list(strangers))}" if strangers else ""
            raise InputError(f"{name_of(source)} has no sample for {some_of(list(self._chosen))}{theirs}")
        if strangers:
            samples = counted(sum(strangers.values()), "sample")
            self.warnings.append(f"Skipped {samples} for unknown tasks: {some_of(list(strangers))}.")

    def _is_wanted(self, task: Task) -> bool:
        since, until = self._settings.since, self._settings.until
        if self._only and loose(task.id) not in self._only:
            return False
        if task.date is not None:
            return (since or task.date) <= task.date <= (until or task.date)
        if since or until:
            self._undated.append(task.id)
        return not (since or until)

    def _add_task(self, task: Task) -> None:
        if isinstance(task.environment, Recipe):
            task = task.model_copy(update={"environment": self._pins.pin(task.environment)})
        self._chosen[task.id] = self._store.add_task(
            task.id, task_to_json(task), self._settings.conditions(task, self._versions)
        )

    def _samples(self, source: Source, ids: TaskIds) -> Iterator[Sample]:
        if not (isinstance(source, str) and source in CONTROLS):
            reader = SampleReader(self._settings.field, ids, self._chosen)
            yield from reader.read(source)
            self.warnings += reader.warnings
            return
        for stored in self._chosen.values():
            if attempt := CONTROLS[source](task_from_json(self._store.task_json(stored))):
                yield Sample(stored.id, attempt)
        if not self._store.count_samples():
            raise InputError("none of these tasks has a reference")


def name_of(source: Source) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else "the list"
