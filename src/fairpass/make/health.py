"""Runs a project's unchanged tests on each build plan, and finds the plan on which the most of them pass."""

import datetime
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from fairpass.core.errors import BrokenTask, InputError
from fairpass.core.sandbox import Sandbox
from fairpass.core.task import Context
from fairpass.environments import inference
from fairpass.environments.plan import BuildPlan
from fairpass.environments.recipe import Recipe
from fairpass.environments.sources import ProjectSource
from fairpass.make import advice, left_out
from fairpass.make.context import MakeContext
from fairpass.projects import commands
from fairpass.projects.protection import is_test_file
from fairpass.projects.results import FAILED, TestResult
from fairpass.projects.runner import ProjectRunner, ReferenceChanges, TestRun
from fairpass.projects.scorer import runner_for
from fairpass.projects.suite import Suite
from fairpass.scoring.limits import seconds_for_reference

_HEALTHY_SHARE = 0.8
NO_TESTS = Suite(fail_to_pass=())


class ProjectHealth(NamedTuple):
    """How the project's tests went on one plan."""

    plan: BuildPlan
    targets: tuple[str, ...]
    passing: tuple[str, ...]
    left_out: dict[str, TestResult]
    seconds: float

    @property
    def share(self) -> float:
        failing = sum(test.status == FAILED for test in self.left_out.values())
        return len(self.passing) / (len(self.passing) + failing)


_HEALTH = TypeAdapter(ProjectHealth)


class NoTestPasses(InputError):
    """A recipe cannot be built, or none of the project's tests passes on it."""

    def __init__(self, problem: str, recipe: Recipe) -> None:
        super().__init__(problem)
        self.recipe = recipe


def plans_for(recipe: Recipe, date: datetime.date | None) -> Iterator[BuildPlan]:
    return inference.plans(recipe, date, commands.may_run_pytest(recipe, ()))


def of(
    recipe: Recipe,
    plan: BuildPlan | None = None,
    *,
    tree: Path,
    targets: tuple[str, ...],
    context: MakeContext,
) -> ProjectHealth:
    """Return how the tests go on a plan, by default the best. If none passes, raise NoTestPasses."""
    key = ["health", recipe.model_dump(), targets, *([plan.model_dump()] if plan else [])]
    plans = [plan] if plan else plans_for(recipe, None)
    if not inference.ecosystems_of(recipe, ProjectSource(tree, None)):
        raise NoTestPasses(f"{inference.NO_ECOSYSTEM}.\n{advice.FOR_NO_ECOSYSTEM}", recipe)
    return context.journal.once(
        _HEALTH, key, lambda: _healthiest(recipe, plans, tree, targets, context.sandbox)
    )


def _healthiest(
    recipe: Recipe, plans: Iterable[BuildPlan], tree: Path, targets: tuple[str, ...], sandbox: Sandbox
) -> ProjectHealth:
    found: list[ProjectHealth] = []
    complaints: list[str] = []
    for plan in plans:
        try:
            with runner_for(recipe, NO_TESTS, plan, Context(sandbox)) as runner:
                runner = runner._replace(targets=targets)
                run = _run_all(runner)
                is_chosen = targets or recipe.test_command or plan.ecosystem
                if not (is_chosen or run.results.tests or any(map(is_test_file, advice.unloaded_files(run)))):
                    # pytest overlooks files such as tests.py, and gives up at a broken conftest.py in any
                    # folder that it searches, such as the docs. So name the files.
                    runner = runner._replace(targets=advice.test_files_in(tree))
                    run = _run_all(runner)
        except BrokenTask as error:
            complaints.append(advice.for_a_build(error, plan))
            continue
        passing = tuple(run.results.passing)
        if not passing or run.process.limit:
            complaints.insert(0, advice.for_a_run(run, plan))
            if run.process.limit:
                break
            continue
        found.append(ProjectHealth(plan, runner.targets, passing, left_out.in_run(run), run.seconds))
        if found[-1].share >= _HEALTHY_SHARE:
            break
    if not found:
        raise NoTestPasses(advice.most_telling(complaints), recipe)
    return max(found, key=lambda health: health.share)


def _run_all(runner: ProjectRunner) -> TestRun:
    return runner.run("", ReferenceChanges(), seconds_for_reference(runner.recipe))
