"""Makes and audits a benchmark's tasks a few at a time, as they are needed. Real commits come first."""

import logging
from collections import Counter
from collections.abc import Callable, Container, Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple, Protocol

from fairpass.benchmark.folder import BenchmarkFolder
from fairpass.core.content import content_key
from fairpass.core.errors import InputError
from fairpass.core.task import Task
from fairpass.core.text import counted
from fairpass.make.history import commits
from fairpass.make.task_sets import TaskSetFile

_BATCH = 10
_MOST_MADE_FOR_ONE_KEPT = 4
_REPEATED = "repeated"
"""The flaw of a task whose fix another task has, as happens after a rebase."""

log = logging.getLogger("fairpass")


class Makers(Protocol):
    """The commands that the tasks come from. A maker fills `out` with `count` tasks, and returns warnings."""

    def history(self, out: Path, count: int) -> Sequence[str]: ...

    def bugs(self, out: Path, count: int, commit: str) -> Sequence[str]: ...

    def flaws(self, tasks: Path, ids: Sequence[str], out: Path) -> Mapping[str, str]:
        """Audit the tasks, and return the flaw or an empty string for each one whose audit was finished."""


class _Source(NamedTuple):
    name: str
    file: Path
    make: Callable[[int], Sequence[str]]


class TaskSupply:
    """The benchmark's sound tasks, in the order in which they are attempted."""

    def __init__(
        self, folder: BenchmarkFolder, makers: Makers, repository: Path, tip: str, count: int
    ) -> None:
        self._folder, self._record, self._makers = folder, folder.record, makers
        self._repository, self._tip, self._count = repository, tip, count
        self._record.first_commit = self._record.first_commit or tip
        self._record.last_commit = self._record.last_commit or tip
        self._history = _Source("the history", folder.history, lambda n: makers.history(folder.history, n))
        bugs = _Source(
            "planted bugs", folder.bugs, lambda n: makers.bugs(folder.bugs, n, self._record.first_commit)
        )
        self._sources = [self._history, bugs]
        self._offered: set[str] = set()
        self.tasks = TaskSetFile(folder.tasks).existing()
        self.warnings: dict[str, Sequence[str]] = {}
        """What each source said when it was last used."""

    @cached_property
    def _ages(self) -> dict[str, int]:
        return {commit.name: age for age, commit in enumerate(commits.walk(self._repository, self._tip))}

    @property
    def ids(self) -> list[str]:
        """The ids of the tasks that may be attempted."""
        return [task.id for task in self.tasks[: self.most]]

    @property
    def most(self) -> int:
        return self._count + len(self._record.later)

    @property
    def from_later_commits(self) -> Container[str]:
        return self._record.later

    @property
    def flaws(self) -> dict[str, int]:
        """How many tasks the audit left out for each flaw."""
        return dict(Counter(filter(None, self._record.audited.values())).most_common())

    def extend(self) -> bool:
        """Add a few tasks, and tell whether there were any to add."""
        before = len(self.tasks)
        while self._sources and len(self.tasks) == before and before < self.most:
            source, wanted = self._sources[0], min(_BATCH, self.most - before)
            made = TaskSetFile(source.file).existing()
            count = len(made) - len(self._unseen(made)) + wanted
            if len(made) < count:
                made = self._make(source, count)
            unseen = self._unseen(made)
            self._add(source, unseen[:wanted], at=before)
            if len(unseen) < wanted or count > _MOST_MADE_FOR_ONE_KEPT * self.most + _BATCH:
                del self._sources[0]
        return len(self.tasks) > before

    def add_new_commits(self, started: Container[str]) -> None:
        """Add the tasks of the commits since the last command, before any task that has not been started."""
        known = {self._record.last_commit, *(task.tags.get("commit") for task in self.tasks)}
        if self._tip in known or not (new := set(takewhile(lambda name: name not in known, self._ages))):
            return
        # Asking for one more fix than the new commits have given shows whether they have any more.
        found, count = list[Task](), 0
        while len(found) >= count and count < min(len(new), self._count):
            count = min(len(new), self._count, 2 * count + 1)
            found = [task for task in self._make(self._history, count) if task.tags.get("commit") in new]
        at = max((place for place, task in enumerate(self.tasks, 1) if task.id in started), default=0)
        self._record.last_commit = self._tip
        before = len(self.tasks)
        self._add(self._history, self._unseen(found), at, is_later=True)
        log.info("%s gave %s", counted(len(new), "new commit"), counted(len(self.tasks) - before, "task"))

    def _make(self, source: _Source, count: int) -> list[Task]:
        log.info("making tasks from %s", source.name)
        try:
            self.warnings[source.name] = source.make(count)
        except InputError as error:  # The other source may still give tasks.
            self.warnings[source.name] = [f"No further task came from {source.name}: {error}"]
        return TaskSetFile(source.file).existing()

    def _unseen(self, made: Sequence[Task]) -> list[Task]:
        """Return the tasks that have yet to be audited, with the newest first."""
        seen = {*self._record.audited, *self._offered, *(task.id for task in self.tasks)}
        unseen = [task for task in made if task.id not in seen]
        return sorted(unseen, key=lambda task: self._ages.get(task.tags.get("commit", ""), 0))

    def _add(self, source: _Source, tasks: Sequence[Task], at: int, is_later: bool = False) -> None:
        self._offered.update(task.id for task in tasks)
        fixes = {task.reference for task in self.tasks}
        flaws = {task.id: _REPEATED for task in tasks if task.reference in fixes}
        if ids := [task.id for task in tasks if task.id not in flaws]:
            log.info("auditing %s from %s", counted(len(ids), "task"), source.name)
            flaws |= self._makers.flaws(source.file, ids, self._folder.audits / content_key(*ids)[:8])
        if sound := [task for task in tasks if flaws.get(task.id) == ""]:
            self.tasks[at:at] = sound
            TaskSetFile(self._folder.tasks).write(self.tasks, "benchmark", str(self._repository), 0)
        self._record.audited |= flaws
        self._record.later += [task.id for task in sound if is_later]
        self._folder.save()
