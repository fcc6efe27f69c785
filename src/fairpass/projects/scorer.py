"""The base of the kinds whose submission is a patch to a built project."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import ClassVar

from fairpass.core.errors import BrokenTask
from fairpass.core.hacks import AnswerKey, ScanInput
from fairpass.core.mixins import HasTraits, SupportsAgents, SupportsHackScan, Trait
from fairpass.core.sample import Attempt, Extraction
from fairpass.core.solver import Prompt
from fairpass.core.task import Context, Scorer, Task
from fairpass.core.verdict import Reason
from fairpass.core.workspace import WHY_NO_IMAGE
from fairpass.environments import inference
from fairpass.environments.build import built
from fairpass.environments.plan import BuildPlan
from fairpass.environments.recipe import Recipe, recipe_of
from fairpass.environments.services.inference import declared_for
from fairpass.environments.services.service import Service
from fairpass.projects import commands, diagnosis, hunks, patches
from fairpass.projects.calibration import RepoCalibration
from fairpass.projects.copies import without_copies
from fairpass.projects.protection import Protection
from fairpass.projects.runner import ProjectRunner
from fairpass.projects.suite import Suite
from fairpass.scoring import inside
from fairpass.scoring.limits import limits_of
from fairpass.store import keys


class ProjectScorer(Scorer, SupportsAgents, SupportsHackScan, HasTraits):
    """A scorer of patches. Its calibration is a `RepoCalibration`."""

    environment_type = Recipe
    traits: ClassVar[Collection[Trait]] = (Trait.CHANGES_A_PROJECT,)
    calibration_type: ClassVar[type[RepoCalibration]] = RepoCalibration

    @property
    def suite(self) -> Suite:
        return Suite(fail_to_pass=())

    def prompt(self, task: Task) -> Prompt:
        return Prompt(task.request, files_key=keys.project_key(recipe_of(task), self.suite.setup_patch))

    def extract(self, task: Task, attempt: Attempt, repair: bool) -> Extraction:
        return patches.extract(attempt, repair)

    def code_to_scan(self, task: Task, code: str, sources: Mapping[str, str]) -> ScanInput:
        return ScanInput("patch", hunks.submitted_files(code, Protection((), (), ()), sources))

    def answer_key(self, task: Task) -> AnswerKey:
        return AnswerKey((), self.code_to_scan(task, task.reference_code() or "", {}).files)

    def still_holds(self, task: Task, context: Context) -> bool:
        image, sandbox = recipe_of(task).image, context.sandbox
        uses_image = self.calibration_type.model_validate(context.calibration).plan.uses_image
        if image and not uses_image and (sandbox.may_pull or sandbox.has_image(image)):
            return False  # The image may be available now, so calibrate again.
        try:
            with self.validated(task, context):
                return True
        except BrokenTask:
            return False

    @contextmanager
    def validated(self, task: Task, context: Context) -> Iterator[tuple[ProjectRunner, RepoCalibration]]:
        calibration = self.calibration_type.model_validate(context.calibration)
        with runner_for(recipe_of(task), self.suite, calibration.plan, context) as runner:
            if runner.built.facts != calibration.environment:
                problem = "the environment has changed since the task was validated; repeat the command"
                raise BrokenTask(problem, Reason.BROKEN_ENVIRONMENT)
            yield without_copies(runner, calibration.copies), calibration


@contextmanager
def runner_for(recipe: Recipe, suite: Suite, plan: BuildPlan, context: Context) -> Iterator[ProjectRunner]:
    with built(recipe, plan, limits_of(recipe, recipe.timeout), context.sandbox) as environment:
        if plan.why_no_image:
            environment = environment._replace(facts={**environment.facts, WHY_NO_IMAGE: plan.why_no_image})
        yield ProjectRunner(suite, recipe, environment, context)


def calibrate_on_first_working_plan(
    task: Task,
    suite: Suite,
    context: Context,
    needs_pytest: bool,
    validate: Callable[[ProjectRunner, BuildPlan], RepoCalibration],
) -> RepoCalibration:
    """Validate the task on each build plan in turn.

    If no plan works, raise the failure of the plan that came nearest.
    """
    failures: dict[str, BrokenTask] = {}
    why_no_image, ruled_out = "", set[str]()
    recipe = recipe_of(task)
    if not (recipe.ecosystem or recipe.test_command) and commands.name_python_files(suite.ids):
        recipe = recipe.model_copy(update={"ecosystem": inference.PYTHON})
    try:
        inferred = inference.plans(recipe, task.date, needs_pytest, tests_are_given=True)
        plans = (plan for plan in inferred if plan.ecosystem not in ruled_out)
        for plan in _then_with_services(plans, recipe, failures):
            try:
                # A plan with no command for these tests is refused before its build, and not after.
                commands.command_of(recipe, suite.ids, plan.uses_image, plan.test_command)
                chosen = plan.model_copy(update={"why_no_image": why_no_image})
                with runner_for(recipe_of(task), suite, chosen, context) as runner:
                    return validate(runner, chosen)
            except BrokenTask as failure:
                if plan.uses_image:
                    why_no_image = str(failure).partition("\n")[0]
                failures[str(plan)] = failure
                if diagnosis.another_plan_may_fix(failure) or _services_that_may_fix(plan, recipe, failure):
                    continue
                if plan.uses_image or not diagnosis.may_be_in_another_language(failure, suite):
                    break
                ruled_out.add(plan.ecosystem)
    except BrokenTask as failure:
        failures["the source"] = failure
    raise diagnosis.nearest_miss(failures)


def _then_with_services(
    plans: Iterator[BuildPlan], recipe: Recipe, failures: Mapping[str, BrokenTask]
) -> Iterator[BuildPlan]:
    """Yield each plan and, once its tests have failed, the same plan with the project's own services."""
    for plan in plans:
        yield plan
        if services := _services_that_may_fix(plan, recipe, failures[str(plan)]):
            yield plan.model_copy(update={"services": services})


def _services_that_may_fix(plan: BuildPlan, recipe: Recipe, failure: BrokenTask) -> tuple[Service, ...]:
    is_settled = plan.uses_image or plan.services or recipe.services is not None
    return () if is_settled or not isinstance(failure, diagnosis.TestsFail) else declared_for(recipe).services


def require_image(image: str, what: str, context: Context) -> None:
    """Refuse a task whose image is not on this machine and may not be pulled."""
    if not (context.sandbox.may_pull or context.sandbox.has_image(image)):
        raise inside.missing(what, f"with Podman or Docker, add --pull, or run: podman pull {image}")
