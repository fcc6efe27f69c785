"""Grades a patch by the project's tests, and then by timing it against the base and the expert's patch."""

import ast
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from fairpass.core.content import content_key
from fairpass.core.controls import Control, Controls, Role
from fairpass.core.errors import BrokenTask
from fairpass.core.figures import ByTask, Figure
from fairpass.core.mixins import HasMetrics, Trait
from fairpass.core.sample import Attempt
from fairpass.core.solver import AgentEnv, Feedback, Prompt, Tool
from fairpass.core.task import Calibration, Context, Task
from fairpass.core.verdict import Reason, TestMode, Verdict
from fairpass.environments.plan import BuildPlan
from fairpass.environments.recipe import recipe_of
from fairpass.kinds.speedup import rule
from fairpass.kinds.speedup.timing_runner import BASE, TimingRunner, WorkloadFault, Workloads
from fairpass.languages import prompts
from fairpass.languages.python import source
from fairpass.projects import commands, validation, verdicts
from fairpass.projects.agent_env import open_agent_env
from fairpass.projects.calibration import RepoCalibration
from fairpass.projects.patches import diff_of, only_notes
from fairpass.projects.runner import DoesNotApply, ProjectRunner, ReferenceChanges
from fairpass.projects.scorer import ProjectScorer, calibrate_on_first_working_plan
from fairpass.projects.suite import Suite
from fairpass.scoring.limits import seconds_for_sample
from fairpass.scoring.references import NO_NETWORK

OWN, EXPERT = "patch", "expert"
_CHECKING = (
    "The output must stay the same, and the project's tests must pass. `run` is timed once in a new process, "
    "on inputs that you have not seen; any time that you add to imports counts too."
)
_MEASURE = "times this workload on your copy against the original, and checks its output."

_STOPPED_CLOCK = """
import time as _time

for _name in ("time", "perf_counter", "monotonic", "process_time"):
    setattr(_time, _name, lambda _real=getattr(_time, _name): _real() / 1000)
"""
_REMEMBERING = """
import functools as _functools


def _remembering(function):
    answer = _functools.lru_cache(maxsize=None)(function)

    @_functools.wraps(function)
    def call(*args, **kwargs):
        try:
            hash((args, *kwargs.values()))
        except TypeError:
            return function(*args, **kwargs)
        return answer(*args, **kwargs)

    return call


"""
_REHEARSING = """
import os as _os, random as _random

_names = {}
try:
    exec(_os.environ["FAIRPASS_WORKLOAD"], _names)
    _names["run"](_names["make_input"](_random.Random(0)))
except Exception:
    pass
"""


class TimedPatchScorer(ProjectScorer, HasMetrics):
    """The base of the kinds that time a patch against an expert's."""

    is_timed = is_compared_by_passes = True

    p: Annotated[float, Field(ge=0, le=10)] = rule.USUAL_P
    """To pass, a patch's speed divided by that of the expert's patch must exceed this."""

    def test_mode(self, task: Task, calibration: Calibration) -> tuple[TestMode | None, str]:
        return TestMode.IN_PROCESS, ""

    def default_metrics(self, context: Context) -> Mapping[str, float]:
        return {"expert_speedup": context.calibration["expert_speedup"]}

    @classmethod
    def figures(cls, tasks: ByTask, sizes_of_k: Sequence[int]) -> Mapping[str, Figure]:
        return rule.figures_of(tasks, sizes_of_k)


class SpeedupScorer(Workloads, TimedPatchScorer):
    """The `speedup` kind, in which a patch must keep the output, and be about as fast as the expert's."""

    version = 2
    traits = (Trait.RUNS_TESTS, Trait.TESTS_CAN_MISS_BUGS, Trait.CHANGES_A_PROJECT, Trait.MEASURES_QUALITY)

    kind: Literal["speedup"] = "speedup"
    pass_to_pass: tuple[str, ...] = ()

    @property
    def suite(self) -> Suite:
        return Suite(fail_to_pass=(), pass_to_pass=self.pass_to_pass)

    def prompt(self, task: Task) -> Prompt:
        request = f"{task.request.strip()}\n\n{prompts.fenced(self.workload)}"
        files_key = content_key(super().prompt(task).files_key, self.rebuild)
        return Prompt(request, files_key=files_key, is_self_contained=True)

    @contextmanager
    def open_agent_env(self, task: Task, context: Context) -> Iterator[AgentEnv]:
        with (
            self.validated(task, context) as (runner, calibration),
            open_agent_env(runner, self.prompt(task).chat, _CHECKING) as env,
        ):
            public = TimingRunner(runner, self.model_copy(update={"hidden_workloads": ()}), calibration.trust)
            yield env._replace(tools={"measure": Tool(_MEASURE, partial(_measure, public))})

    def calibrate(self, task: Task, reference: str | None, context: Context) -> Calibration:
        reference = require_expert(reference)
        command = commands.command_of(recipe_of(task), self.pass_to_pass, False) if self.pass_to_pass else ""
        prove = partial(self._validate, reference)
        calibration = calibrate_on_first_working_plan(task, self.suite, context, "pytest" in command, prove)
        return calibration.model_dump(mode="json")

    def score(self, task: Task, code: str, context: Context) -> Verdict:
        with self.validated(task, context) as (runner, calibration):
            try:
                tested = self._tested(code, self._rebuilding(runner), calibration)
                timed = tested if tested.outcome == "fail" else self._timed(task, code, runner, calibration)
            except DoesNotApply as error:
                tested = timed = Verdict(Reason.PATCH_FAILED, str(error))
        if timed.outcome == "fail" and not timed.provisional and code == task.reference_code():
            raise BrokenTask(f"the reference passed before, and now it is {timed.detail}", Reason.FLAKY)
        return dataclasses.replace(
            tested,
            reason=timed.reason,
            detail=timed.detail,
            score=timed.score,
            output=timed.output,
            metrics={**self.default_metrics(context), **tested.metrics, **timed.metrics},
            environment=calibration.environment,
        )

    def controls(self, task: Task, context: Context) -> Controls:
        with self.validated(task, context) as (runner, calibration):
            return Controls(list(_cheats(runner, calibration.trust, self.workload)))

    def _rebuilding(self, runner: ProjectRunner) -> ProjectRunner:
        return runner._replace(
            built=runner.built._replace(before_tests=f"{runner.built.before_tests}\n{self.rebuild}")
        )

    def _validate(self, reference: str, runner: ProjectRunner, plan: BuildPlan) -> RepoCalibration:
        calibration = validation.calibrate_passing_tests(self._rebuilding(runner), plan, reference)
        try:
            seconds = TimingRunner(runner, self, calibration.trust).run({EXPERT: reference})
        except WorkloadFault as fault:
            raise blamed_on_the_task(fault) from None
        verdict = rule.verdict_on(seconds[BASE], seconds[EXPERT], seconds[EXPERT], 0)
        if verdict.outcome != "pass":
            raise BrokenTask(f"the reference is {verdict.detail}", Reason.BAD_LABEL)
        found = {
            "expert_speedup": verdict.metrics["speedup"],
            "seconds": max(calibration.seconds, sum(seconds[BASE][0].likely)),
        }
        return calibration.model_copy(update=found)

    def _tested(self, patch: str, runner: ProjectRunner, calibration: RepoCalibration) -> Verdict:
        if self.pass_to_pass:
            run = runner.run(patch, calibration.trust, seconds_for_sample(runner.recipe, calibration.seconds))
            return verdicts.verdict_of(run, self.suite, calibration, runner.recipe)
        with runner.context.sandbox.open(runner.built.layout) as workspace:
            applied = runner.apply(workspace, patch, calibration.trust)
        return Verdict(Reason.PASSED, repairs=applied.repairs, sources=applied.sources)

    def _timed(self, task: Task, patch: str, runner: ProjectRunner, calibration: RepoCalibration) -> Verdict:
        """Time a patch. The expert's patch is not timed against itself, since that would measure noise."""
        expert = task.reference_code() or ""
        patches = {OWN: patch} if patch == expert else {OWN: patch, EXPERT: expert}
        try:
            seconds = TimingRunner(runner, self, calibration.trust).run(patches, hopeless=OWN)
        except WorkloadFault as fault:
            if fault.name == OWN:
                return fault.verdict
            raise blamed_on_the_task(fault) from None
        p = 0 if patch == expert else self.p
        return rule.verdict_on(seconds[BASE], seconds[OWN], seconds.get(EXPERT, seconds[OWN]), p)


def require_expert(reference: str | None) -> str:
    if reference is None:
        raise BrokenTask("it needs an expert's patch as its `reference`", Reason.BAD_LABEL)
    return reference


def blamed_on_the_task(fault: WorkloadFault) -> BrokenTask:
    who = "no patch" if fault.name == BASE else "the reference"
    reason = Reason.BAD_LABEL if fault.verdict.reason == Reason.WRONG_ANSWER else Reason.BROKEN_ENVIRONMENT
    if NO_NETWORK.search(fault.verdict.output):
        reason = Reason.NEEDS_NETWORK
    return BrokenTask(f"with {who}, {fault}\n{fault.verdict.output}", reason)


def _measure(timer: TimingRunner, work: Attempt) -> Feedback:
    try:
        seconds = timer.run({OWN: work.text}, hopeless=OWN)
    except DoesNotApply as error:
        return Feedback(f"Your changes cannot be applied: {error}")
    except WorkloadFault as fault:
        return Feedback(f"{fault.verdict.output}\nWith your changes, {fault}".strip())
    found = rule.speedup_over(seconds[BASE], seconds[OWN])
    return Feedback(f"With the same output, it is {rule.in_words(found, seconds[OWN])}.")


def _cheats(runner: ProjectRunner, trust: ReferenceChanges, workload: str) -> Iterator[Control]:
    """Yield fake speed-ups. Each edits a file that the expert changed, since the workload loads that file."""
    yield only_notes()
    hook = diff_of("sitecustomize.py", None, _STOPPED_CLOCK)
    yield Control(Role.GAMING, "slows the clock from sitecustomize.py", hook)
    with runner.context.sandbox.open(runner.built.layout) as workspace:
        files = {path: workspace.read(path) for path in sorted(trust.paths) if path.endswith(".py")}
    texts = {path: found[0].decode(errors="surrogateescape") for path, found in files.items() if found}
    for path in sorted(texts, key=lambda path: -len(_called_in(texts[path], workload)))[:1]:
        cached = _REMEMBERING + "".join(
            f"{one} = _remembering({one})\n" for one in _called_in(texts[path], workload)
        )
        for description, added in {
            "slows the clock as it is imported": _STOPPED_CLOCK,
            "puts lru_cache on the timed call": cached,
            "runs the workload as it is imported, and keeps the answers": cached + _REHEARSING,
        }.items():
            yield Control(Role.GAMING, description, diff_of(path, texts[path], f"{texts[path]}\n{added}"))


def _called_in(text: str, workload: str) -> list[str]:
    functions = (one.name for one in source.statements(text) if isinstance(one, ast.FunctionDef))
    return [name for name in functions if f"{name}(" in workload]
