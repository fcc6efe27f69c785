"""Grades a patch by a project's own tests, on a fresh copy with the trusted tests put back."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Literal, Self

from fairpass.core.content import content_key
from fairpass.core.controls import Controls
from fairpass.core.errors import BrokenTask
from fairpass.core.hacks import AnswerKey, Exhibit
from fairpass.core.sample import Attempt, Extraction
from fairpass.core.solving import Desk, Prompt
from fairpass.core.task import Calibration, Context, Environment, Scorer, Task
from fairpass.core.verdict import Reason, Verdict
from fairpass.environments.recipe import Recipe
from fairpass.kinds.common import exhibits, markdown, running
from fairpass.kinds.repo import commands, hunks, judging, patches
from fairpass.kinds.repo.bench import DoesNotApply
from fairpass.kinds.repo.desk import open_desk
from fairpass.kinds.repo.protection import Protection
from fairpass.kinds.repo.standard import Standard
from fairpass.kinds.repo.suite import Suite
from fairpass.kinds.repo.validation import bench_for, recipe_of, validate


class RepoScorer(Suite, Scorer):
    version = 1
    environment_type = Recipe

    kind: Literal["repo"] = "repo"

    def prompt(self, task: Task) -> Prompt:
        # The key names stored attempts, so a field that is not set must not change it.
        unset = () if recipe_of(task).packages_date else ("packages_date",)
        recipe = task.environment.model_dump_json(exclude={*Environment.model_fields, "withheld", *unset})
        return Prompt(task.request, files_key=content_key(recipe, self.setup_patch))

    @contextmanager
    def desk(self, task: Task, context: Context) -> Iterator[Desk]:
        plan = Standard.model_validate(context.calibration).plan
        with bench_for(task, self, plan, context) as bench, open_desk(bench, task.request) as desk:
            yield desk

    def extract(self, task: Task, attempt: Attempt, repair: bool) -> Extraction:
        return patches.extract(attempt, repair)

    def select_tests(self, *, base_only: bool, all_tests: bool, skip_missing: bool) -> Self:
        return self.model_copy(update={"skip_missing": self.skip_missing or skip_missing})

    def calibrate(self, task: Task, reference: str, context: Context) -> Calibration:
        return validate(task, self, reference, context).model_dump(mode="json")

    def calibrate_without_reference(self, task: Task, context: Context) -> Calibration:
        return validate(task, self, None, context).model_dump(mode="json")

    def still_holds(self, task: Task, context: Context) -> bool:
        standard = Standard.model_validate(context.calibration)
        try:
            with bench_for(task, self, standard.plan, context) as bench:
                return bench.built.facts == standard.environment
        except BrokenTask:
            return False

    def score(self, task: Task, code: str, context: Context) -> Verdict:
        standard = Standard.model_validate(context.calibration)
        with bench_for(task, self, standard.plan, context) as bench:
            if bench.built.facts != standard.environment:
                problem = "the environment has changed since the task was validated; repeat the command"
                raise BrokenTask(problem, Reason.BROKEN_ENVIRONMENT)
            try:
                run = bench.run(
                    code, standard.trust, running.seconds_for_sample(bench.recipe, standard.seconds)
                )
            except DoesNotApply as error:
                return Verdict(Reason.PATCH_FAILED, str(error))
        verdict = judging.judge(run, self, standard, bench.recipe)
        if (
            verdict.outcome == "fail"
            and not verdict.provisional
            and code.strip() == (task.reference or "").strip()
        ):
            raise BrokenTask(f"the reference passed before, and now {verdict.detail}", Reason.FLAKY)
        return verdict

    def exhibit(self, task: Task, code: str, sources: Mapping[str, str]) -> Exhibit:
        graded = commands.graded_files(recipe_of(task), self.ids)
        return Exhibit(
            "patch", hunks.written_by(code, Protection(self.test_files, graded, self.protect), sources)
        )

    def answer_key(self, task: Task) -> AnswerKey:
        """An issue's examples count as tests, since they are the ones that a solver sees."""
        tests = [*self.test_files.values(), *(block.text for block in markdown.code_blocks(task.request))]
        reference = self.exhibit(task, exhibits.reference_of(task) or "", {}).files
        hidden = self.exhibit(task, self.test_patch, {}).files
        return AnswerKey((), [*reference, *hidden, *(exhibits.written(text, role="test") for text in tests)])

    def controls(self, task: Task, context: Context) -> Controls:
        from fairpass.kinds.repo.controls import controls_for  # Its parser is slow to import.

        standard = Standard.model_validate(context.calibration)
        with bench_for(task, self, standard.plan, context) as bench:
            return controls_for(bench, standard.trust, task.request, exhibits.reference_of(task))
