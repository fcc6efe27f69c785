"""The choices that shape a run."""

import dataclasses
import datetime
import json
import platform
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version

from pydantic import ValidationError

from fairpass.core.errors import InputError
from fairpass.core.task import Environment, Task
from fairpass.environments.recipe import Recipe
from fairpass.formats.native import explain
from fairpass.hacks import inspector
from fairpass.kinds.repo.scorer import RepoScorer
from fairpass.sandbox.launch import Backend

_MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Settings:
    only: tuple[str, ...] = ()
    since: datetime.date | None = None
    until: datetime.date | None = None
    field: str | None = None
    timeout: float | None = None
    memory_mb: int | None = None
    base_only: bool = False
    all_tests: bool = False
    skip_missing: bool = False
    repair: bool = True
    seed: int = 0
    images: bool = True
    sandbox: str | None = None
    full_suite: bool = dataclasses.field(default=False, repr=False)

    @property
    def choices(self) -> str:
        """Names a run's folder, so an option that is not given must never change it."""
        return repr(self) + " full suite" * self.full_suite

    def __post_init__(self) -> None:
        if not 0 <= self.seed <= _MAX_SEED:
            raise InputError(f"the seed must be from 0 to {_MAX_SEED}")
        if self.since and self.until and self.since > self.until:
            raise InputError(f"--since {self.since} is after --until {self.until}")
        self._limit(Environment())

    def apply_to(self, task: Task) -> Task:
        """The task as it is graded, and stored."""
        scorer = task.scorer.select_tests(
            base_only=self.base_only, all_tests=self.all_tests, skip_missing=self.skip_missing
        )
        if self.full_suite and isinstance(scorer, RepoScorer):
            scorer = scorer.model_copy(update={"full_suite": True})
        environment = self._limit(task.environment)
        if isinstance(environment, Recipe) and environment.source and not self.images:
            environment = environment.model_copy(update={"image": ""})
        return task.model_copy(update={"environment": environment, "scorer": scorer})

    def conditions(self, task: Task, versions: Mapping[str, str]) -> str:
        """All that a verdict depends on, besides the task and the submission."""
        return json.dumps(
            [self.repair, self.seed, self.sandbox, task.scorer.version, inspector.VERSION, versions]
        )

    def _limit(self, environment: Environment) -> Environment:
        limits = environment.model_dump()
        if self.timeout is not None:
            limits |= {"timeout": self.timeout, "scale_timeout": False}
        if self.memory_mb is not None:
            limits["memory_mb"] = self.memory_mb
        try:
            return environment.model_validate(limits)
        except ValidationError as error:
            raise InputError(explain(error)) from None


def versions_of(backend: Backend) -> dict[str, str]:
    return {"fairpass": version("fairpass"), **backend.runtime(), "machine": platform.machine()}
