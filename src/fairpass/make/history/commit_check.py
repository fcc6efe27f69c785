"""Checks one commit by SWE-bench's method: run its tests with and without its change to the code."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fairpass.core.controls import Role
from fairpass.core.errors import BrokenTask
from fairpass.core.sandbox import Sandbox
from fairpass.core.task import Context, Task
from fairpass.core.verdict import Reason
from fairpass.engine.workers.local import LocalWorker, Worker
from fairpass.engine.workers.pool import WorkerPool
from fairpass.environments.plan import BuildPlan
from fairpass.environments.recipe import Recipe, recipe_of
from fairpass.kinds.repo.scorer import RepoScorer
from fairpass.languages import inline_tests
from fairpass.languages.outline import family_of
from fairpass.make import advice, left_out, mutants, projects
from fairpass.make.health import NO_TESTS
from fairpass.make.history import commits, plans, renames
from fairpass.make.history.commits import Commit, CommitFiles
from fairpass.make.issues import Failure
from fairpass.projects.controls import controls_for
from fairpass.projects.diagnosis import last_line
from fairpass.projects.fairness.giveaways import lines_shown
from fairpass.projects.patches import diff_of
from fairpass.projects.results import FAILED, PASSED, TestResult
from fairpass.projects.runner import DoesNotApply, TestRun
from fairpass.projects.scorer import runner_for
from fairpass.projects.validation import validate
from fairpass.scoring.limits import REFERENCE_FACTOR, seconds_for_reference, seconds_for_sample

MAX_FILES, MAX_PATCH_CHARACTERS = 500, 2_000_000
_SPARE_SECONDS = 2
_LACKS_A_MODULE = "import lookup disabled by -mod=readonly"
"""With no go.mod, only this message of Go's shows that a commit adds a dependency."""

Texts = Mapping[str, tuple[str, str]]
"""Maps each file of code to its text before and after the commit."""


class CommitStatus(StrEnum):
    """Whether a commit became a task, or why it did not."""

    KEPT = "kept"
    NO_TESTS = "no_tests"
    NO_CODE = "no_code"
    TOO_LARGE = "too_large"
    FIXES_NOTHING = "fixes_nothing"
    ONLY_RENAMES = "only_renames"
    UNSTABLE = "unstable"
    UNFAIR = "unfair"
    WEAK_TESTS = "weak_tests"
    NO_BUILD = "no_build"
    NEW_PACKAGES = "new_packages"
    ERROR = "error"


class CommitCheck(NamedTuple):
    """The outcome of checking a commit, with the tests that it fixes and those that stay passing."""

    status: CommitStatus
    plan: BuildPlan = BuildPlan()
    failures: tuple[Failure, ...] = ()
    passing: tuple[str, ...] = ()
    seconds: float = 0
    """How long the tests take with the fix."""
    left_out: dict[str, TestResult] = {}
    given: tuple[str, ...] = ()
    """The protected files that the fix changes, such as Cargo.toml. Every patch is given those changes."""


class CommitChange:
    """One commit, split into the hidden tests and the fix."""

    def __init__(self, recipe: Recipe, commit: Commit, files: CommitFiles) -> None:
        self.commit, self.files, self.repository = commit, files, Path(recipe.source)
        self.recipe = recipe.model_copy(update={"commit": commit.parent})
        self.test_patch = self.fix = ""
        tests, others, mixed = (commits.without_private(self.repository, commit, paths) for paths in files)
        new = [
            path
            for path in others
            if inline_tests.may_hold_tests(path) and not self._read(commit.parent, path)
        ]
        for path in [*mixed, *new]:
            self._split(path)
        if tests:
            self.test_patch += commits.patch_of(self.repository, commit, tests)
        if whole := [path for path in others if path not in (*mixed, *new)]:
            self.fix += commits.patch_of(self.repository, commit, whole)

    def read(self, path: str) -> str:
        """Return a file's text after the commit."""
        return self._read(self.commit.name, path)

    def texts(self, paths: Sequence[str]) -> Texts:
        return {
            path: (self._read(self.commit.parent, path), self.read(path)) for path in filter(family_of, paths)
        }

    def _read(self, version: str, path: str) -> str:
        return commits.text_at(self.repository, version, path, self.commit.folder)

    def _split(self, path: str) -> None:
        """Share one source file's change between the fix and the tests.

        A new file's tests are dropped, since a solver could put that code in any file.
        """
        before, after = commits.texts_of(self.repository, self.commit, path)
        if before and after:
            self.test_patch += diff_of(path, before, inline_tests.with_tests_of(path, before, after))
        self.fix += diff_of(path, before, after and inline_tests.with_tests_of(path, after, before or ""))

    def task(self, found: CommitCheck) -> Task:
        """Return the commit's task, with an empty request."""
        name, failing = projects.name_of(self.recipe), tuple(failure.test for failure in found.failures)
        return Task(
            id=f"{name}-{self.commit.name[:10]}",
            request="",
            environment=self.recipe.model_copy(
                update={
                    "python": found.plan.python,
                    "ecosystem": found.plan.ecosystem or self.recipe.ecosystem,
                }
            ),
            scorer=RepoScorer(fail_to_pass=failing, pass_to_pass=found.passing, test_patch=self.test_patch),
            reference=self.fix,
            date=self.commit.date,
            group=name,
            tags={"commit": self.commit.name},
        )

    def examine(self, pool: WorkerPool[Worker]) -> CommitCheck:
        """Check the commit on a worker. Raise BrokenTask if its tests cannot be run."""
        if len(self.fix) + len(self.test_patch) > MAX_PATCH_CHARACTERS:
            return CommitCheck(CommitStatus.TOO_LARGE)
        return pool.run(
            partial(self._examine, self.texts([*self.files.tests, *self.files.with_tests])), self.recipe
        )

    def _examine(self, tests: Texts, worker: LocalWorker) -> CommitCheck:
        """Run the check. This may be on a node that has no copy of the repository."""
        if isinstance(runs := self._runs(worker.sandbox), CommitStatus):
            return CommitCheck(runs)
        plan, before, after = runs
        passing = projects.without_doctests(after.results.passing)
        failures = [failure for test in passing if (failure := _failure_in(before, test))]
        if not failures:
            return CommitCheck(CommitStatus.FIXES_NOTHING)
        if renames.only_renames(tests, failures):
            return CommitCheck(CommitStatus.ONLY_RENAMES)
        kept = [test for test in passing if before.results.tests.get(test, ("",))[0] == PASSED]
        return self._validated(
            CommitCheck(
                CommitStatus.KEPT,
                plan,
                tuple(failures),
                tuple(kept),
                after.seconds,
                left_out.in_run(after),
            ),
            worker.sandbox,
        )

    def _runs(self, sandbox: Sandbox) -> tuple[BuildPlan, TestRun, TestRun] | CommitStatus:
        """Run the tests before and after the fix. Use the first plan on which some tests pass."""
        recipe, complaints = self.recipe, list[str]()
        suite = NO_TESTS.model_copy(update={"test_patch": self.test_patch})
        for plan in plans.plans_for(recipe, self.commit.date, self.files):
            try:
                with runner_for(recipe, suite, plan, Context(sandbox)) as runner:
                    trusted = runner.reference_changes(self.fix)
                    after = runner.run(self.fix, trusted, seconds_for_reference(recipe))
                    if not after.process.limit and after.results.passing:
                        seconds = seconds_for_sample(recipe, after.process.cpu_seconds)
                        return plan, runner.run("", trusted, seconds), after
                    changes_a_lock = set(plan.lock_files) & set(self.files.others)
                    if changes_a_lock or _LACKS_A_MODULE in after.process.stdout:  # Tests have no network.
                        return CommitStatus.NEW_PACKAGES
                    complaints.insert(0, advice.for_a_run(after, plan))
            except BrokenTask as error:
                complaints.append(advice.for_a_build(error, plan))
            except DoesNotApply as error:
                raise BrokenTask(f"its code does not apply beside its tests: {error}") from None
        if not complaints:
            return CommitStatus.NO_BUILD
        raise BrokenTask(advice.most_telling(complaints))

    def _validated(self, found: CommitCheck, sandbox: Sandbox) -> CommitCheck:
        """Validate the task as `grade` will, with repeated runs, and drop the tests that are set aside."""
        task = self.task(found)
        assert isinstance(task.scorer, RepoScorer)
        try:
            calibration = validate(task, task.scorer, self.fix, Context(sandbox))
        except BrokenTask as error:
            if error.reason in (Reason.FLAKY, Reason.BAD_LABEL):
                return CommitCheck(CommitStatus.UNSTABLE)
            raise
        return found._replace(
            failures=tuple(one for one in found.failures if one.test not in calibration.passed_before),
            passing=tuple(test for test in found.passing if test not in calibration.set_aside),
            given=tuple(calibration.trust.given),
        )


def as_audited(task: Task, found: CommitCheck, worker: LocalWorker) -> CommitStatus:
    """Return KEPT unless an audit would find a commit's task unfair, or its tests too weak.

    The issue was written from the tests that the commit changes, while an audit reads all that are graded.
    """
    assert isinstance(task.scorer, RepoScorer)
    suite, fix = task.scorer, task.reference_code()
    seconds = _SPARE_SECONDS + REFERENCE_FACTOR * found.seconds
    with runner_for(recipe_of(task), suite, found.plan, Context(worker.sandbox)) as runner:
        trusted = runner.reference_changes(fix or "")

        def passes(patch: str) -> bool:
            run = runner.run(patch, trusted, seconds)
            return not run.process.limit and set(suite.ids) <= set(run.results.passing)

        controls = controls_for(runner, trusted, task.request, fix)
        other_fixes = (one.text for one in controls.own if one.role == Role.ALTERNATIVE)
        is_unfair = controls.details or lines_shown(task.request, controls.answer or ())
        if is_unfair or not all(map(passes, other_fixes)):
            return CommitStatus.UNFAIR
        is_weak = controls.solution and mutants.show_weak_tests(controls.solution, task.id, passes)
        return CommitStatus.WEAK_TESTS if is_weak else CommitStatus.KEPT


def _failure_in(run: TestRun, test: str) -> Failure | None:
    if result := run.results.tests.get(test):
        return Failure(test, result.message) if result.status == FAILED else None
    if run.results.named(test):  # The test's whole file was skipped.
        return None
    causes = advice.unloaded_files(run)
    cause = causes.get(test.partition("::")[0]) or next(iter(causes.values()), None)
    limit = run.process.limit
    return Failure(
        test, cause or (f"it does not finish ({limit})" if limit else last_line(run.process.stdout))
    )
