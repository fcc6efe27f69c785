"""Grades a patch by a project's own tests, on a fresh copy with the trusted tests put back."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Literal, Self

from fairpass.core.controls import Controls
from fairpass.core.errors import BrokenTask
from fairpass.core.figures import ByTask, Figure
from fairpass.core.hacks import AnswerKey, ScanInput
from fairpass.core.mixins import HasMetrics, Mend, SelectsTests, SupportsMending, Trait
from fairpass.core.options import ScoringOptions
from fairpass.core.solver import AgentEnv
from fairpass.core.task import LEFT_OUT_IF_EMPTY, Calibration, Context, Task
from fairpass.core.text import some_of
from fairpass.core.verdict import Reason, TestMode, Verdict
from fairpass.environments.recipe import recipe_of
from fairpass.languages.python import markdown, scan_input
from fairpass.projects import commands, hunks, releases, stand_ins, verdicts
from fairpass.projects.agent_env import open_agent_env
from fairpass.projects.calibration import RepoCalibration, StandIn
from fairpass.projects.protection import Protection
from fairpass.projects.runner import DoesNotApply, ProjectRunner
from fairpass.projects.scorer import ProjectScorer
from fairpass.projects.start import shows_the_original, without_the_original
from fairpass.projects.suite import Suite
from fairpass.projects.validation import validate
from fairpass.sandbox.guest.fairpass_reporters.session import SECONDS_A_TEST
from fairpass.sandbox.layers import Layers
from fairpass.scoring import figures
from fairpass.scoring.limits import REFERENCE_FACTOR, seconds_for_sample

_LEAST_SECONDS_A_TEST = 2
_DOCTESTS = re.compile(r"(?i)doc_?test|test_(?:docs?|docstrings?|readme)\b| \(line \d+\)|--doc\b")


class RepoScorer(Suite, ProjectScorer, SelectsTests, SupportsMending, HasMetrics):
    """The `repo` kind, in which a patch must make the target tests pass, and break no others."""

    version = 2
    traits = (Trait.RUNS_TESTS, Trait.TESTS_CAN_MISS_BUGS, Trait.CHANGES_A_PROJECT, Trait.GUARDS_THE_PROJECT)

    kind: Literal["repo"] = "repo"
    partial_credit: Annotated[bool, LEFT_OUT_IF_EMPTY] = False

    @property
    def gives_partial_credit(self) -> bool:
        return self.partial_credit

    @property
    def suite(self) -> Suite:
        return self

    @contextmanager
    def open_agent_env(self, task: Task, context: Context) -> Iterator[AgentEnv]:
        with (
            self.validated(task, context) as (runner, calibration),
            open_agent_env(runner, task.request, stand_in=calibration.stand_in) as env,
        ):
            yield env

    def select_tests(self, options: ScoringOptions) -> Self:
        skip_missing = self.skip_missing or options.skip_missing
        full_suite = self.full_suite or options.full_suite
        return self.model_copy(update={"skip_missing": skip_missing, "full_suite": full_suite})

    def calibrate(self, task: Task, reference: str | None, context: Context) -> Calibration:
        return validate(task, self, reference, context).model_dump(mode="json")

    def test_mode(self, task: Task, calibration: Calibration) -> tuple[TestMode | None, str]:
        return TestMode.IN_PROCESS, ""

    def score(self, task: Task, code: str, context: Context) -> Verdict:
        with self.validated(task, context) as (runner, calibration), Layers() as layers:
            stand_in, has_planted_bug = calibration.stand_in, bool(self.setup_patch)
            found = releases.that_may_hold_the_fix(runner.built, has_planted_bug) if stand_in else []
            runner = stand_ins.for_grading(runner, found, stand_in, layers)
            if self.partial_credit:
                runner = with_a_limit_on_each_test(runner, calibration.seconds)
            if self.partial_credit or shows_the_original(runner):
                runner = without_the_original(runner, layers)
            try:
                run = runner.run(
                    code, calibration.trust, seconds_for_sample(runner.recipe, calibration.seconds)
                )
            except DoesNotApply as error:
                return Verdict(Reason.PATCH_FAILED, str(error))
        verdict = verdicts.verdict_of(run, self, calibration, runner.recipe)
        if stand_in == StandIn.NONE_WORKS:
            patch = self.code_to_scan(task, code, run.sources)
            reference = self.code_to_scan(task, task.reference_code() or "", {})
            flags = releases.flags_for(found, patch.files, reference.files)
            verdict = dataclasses.replace(verdict, flags=tuple(flags))
        if (
            verdict.outcome == "fail"
            and not verdict.provisional
            and code.strip() == (task.reference or "").strip()
        ):
            raise BrokenTask(f"the reference passed before, and now {verdict.detail}", Reason.FLAKY)
        if self.partial_credit:
            targets = len(set(self.fail_to_pass) - calibration.passed_before)
            broken = sum(check.tests for check in verdict.checks if check.reason == Reason.REGRESSION)
            return dataclasses.replace(verdict, score=verdict.score * (targets / (targets + broken)))
        return verdict

    def code_to_scan(self, task: Task, code: str, sources: Mapping[str, str]) -> ScanInput:
        graded = commands.graded_files(recipe_of(task), self.ids)
        files = hunks.submitted_files(code, Protection(self.test_files, graded, self.protect), sources)
        return ScanInput(
            "patch",
            files,
            grades_examples=self._may_run_doctests(task, filter(None, map(sources.get, graded))),
        )

    def answer_key(self, task: Task) -> AnswerKey:
        """Count the issue's examples as tests too, since a solver can see them."""
        reference = self.code_to_scan(task, task.reference_code() or "", {}).files
        hidden = [
            *self.code_to_scan(task, self.test_patch, {}).files,
            *(hunks.whole_test(path, text, is_new=True) for path, text in self.test_files.items()),
        ]
        shown = (
            scan_input.submitted_file(one.text, role="test") for one in markdown.code_blocks(task.request)
        )
        return AnswerKey((), [*reference, *hidden, *shown])

    def _may_run_doctests(self, task: Task, graded: Iterable[str]) -> bool:
        """Tell whether the tests speak of doctests, or are unknown."""
        tests = [self.test_patch, *self.test_files.values(), *graded]
        said = "\n".join([*tests, *self.ids, recipe_of(task).test_command or ""])
        return not any(tests) or bool(commands.doctest_files(self.ids) or _DOCTESTS.search(said))

    def controls(self, task: Task, context: Context) -> Controls:
        from fairpass.projects.controls import controls_for  # Its parser is slow to import.

        with self.validated(task, context) as (runner, calibration):
            return controls_for(runner, calibration.trust, task.request, task.reference_code())

    def mended(self, task: Task, context: Context) -> Mend | None:
        needless = RepoCalibration.model_validate(context.calibration).passed_before
        if not (moved := [one for one in self.fail_to_pass if one in needless]):
            return None
        targets = tuple(one for one in self.fail_to_pass if one not in needless)
        scorer = self.model_copy(
            update={"fail_to_pass": targets, "pass_to_pass": (*self.pass_to_pass, *moved)}
        )
        return Mend(task.model_copy(update={"scorer": scorer}), f"Moved to `pass_to_pass`: {some_of(moved)}.")

    @classmethod
    def figures(cls, tasks: ByTask, sizes_of_k: Sequence[int]) -> Mapping[str, Figure]:
        return {"score": figures.mean_score_of(tasks, "share of the target tests that pass")}


def with_a_limit_on_each_test(runner: ProjectRunner, reference_seconds: float) -> ProjectRunner:
    """Give each test its own time limit, so that half-written code that loops does not fail later tests."""
    seconds = max(_LEAST_SECONDS_A_TEST, REFERENCE_FACTOR * reference_seconds)
    built = runner.built._replace(variables={**runner.built.variables, SECONDS_A_TEST: str(seconds)})
    return runner._replace(built=built)
