"""Grades a patch by GSO's own scripts, in the image that is published for the task."""

import dataclasses
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from fairpass.core.controls import Controls
from fairpass.core.limits import ProcessResult
from fairpass.core.solver import AgentEnv
from fairpass.core.task import Calibration, Context, Task
from fairpass.core.verdict import Reason, Verdict
from fairpass.core.workspace import Timed, Workspace
from fairpass.environments.plan import BuildPlan
from fairpass.environments.recipe import recipe_of
from fairpass.kinds.speedup import rule
from fairpass.kinds.speedup.scorer import EXPERT, OWN, TimedPatchScorer, blamed_on_the_task, require_expert
from fairpass.kinds.speedup.timing_runner import BASE, WorkloadFault, rounds_of
from fairpass.projects.agent_env import open_agent_env
from fairpass.projects.calibration import RepoCalibration
from fairpass.projects.diagnosis import last_line
from fairpass.projects.patches import only_notes
from fairpass.projects.runner import DoesNotApply, ProjectRunner, ReferenceChanges
from fairpass.projects.scorer import require_image, runner_for
from fairpass.scoring import blame, inside, timing

_WEAKER = "GSO's scripts keep their own time and have fixed inputs, so a patch could fool them"
_PROGRAMS = inside.mount_beside(__file__)
# GSO's build runs each script from the root folder, which is therefore where its downloads are saved.
_USE_THE_URL_CACHE = f"""export FAIRPASS_URL_CACHE=/.url_cache
export PYTHONPATH={_PROGRAMS.inside}/url_cache${{PYTHONPATH:+:$PYTHONPATH}}"""
_RUN = """{{ echo 'from sitecustomize import *'; cat; }} >/tmp/gso_test.py; rm -f /tmp/time.txt
python /tmp/gso_test.py /tmp/time.txt --{mode} --file_prefix gso_{number}"""
_TIME = re.compile(rb"Execution time: (\d+\.\d+)s")
_CHECKING = "The results must stay the same, and the project will be installed again before it is timed."


class GsoScorer(TimedPatchScorer):
    """The `gso` kind, in which a patch must be about as fast as the expert's on GSO's own scripts."""

    version = 2

    kind: Literal["gso"] = "gso"
    tests: Annotated[tuple[str, ...], Field(min_length=1, max_length=100)]
    rebuild: str = ""
    rounds: Annotated[int, Field(ge=2, le=100)] = 5

    @contextmanager
    def open_agent_env(self, task: Task, context: Context) -> Iterator[AgentEnv]:
        with (
            self.validated(task, context) as (runner, _),
            open_agent_env(_with_url_cache(runner), task.request, _CHECKING) as env,
        ):
            yield env

    def calibrate(self, task: Task, reference: str | None, context: Context) -> Calibration:
        reference = require_expert(reference)
        require_image(recipe_of(task).image, "GSO's image of the project", context)
        with runner_for(recipe_of(task), self.suite, plan := BuildPlan(uses_image=True), context) as runner:
            with context.sandbox.open(runner.built.layout) as workspace:
                trust = ReferenceChanges(paths=frozenset(workspace.try_patch(reference).changes))
            try:
                seconds = self._time_patches({BASE: "", EXPERT: reference}, runner, trust)
            except WorkloadFault as fault:
                raise blamed_on_the_task(fault) from None
        return RepoCalibration(
            plan=plan,
            environment=dict(runner.built.facts),
            trust=trust,
            seconds=sum(sum(one.likely) for one in seconds[BASE]),
            expert_speedup=rule.speedup_over(seconds[BASE], seconds[EXPERT]).value,
        ).model_dump(mode="json")

    def still_holds(self, task: Task, context: Context) -> bool:
        return context.sandbox.has_image(recipe_of(task).image) and super().still_holds(task, context)

    def score(self, task: Task, code: str, context: Context) -> Verdict:
        expert = task.reference_code() or ""
        patches = {BASE: "", EXPERT: expert} | ({} if code == expert else {OWN: code})
        with self.validated(task, context) as (runner, calibration):
            try:
                seconds = self._time_patches(patches, runner, calibration.trust)
                verdict = rule.verdict_on(
                    seconds[BASE], seconds.get(OWN, seconds[EXPERT]), seconds[EXPERT], self.p
                )
            except WorkloadFault as fault:
                if fault.name != OWN:
                    raise blamed_on_the_task(fault) from None
                verdict = fault.verdict
        metrics = {**self.default_metrics(context), **verdict.metrics}
        return dataclasses.replace(
            verdict, metrics=metrics, notes=(_WEAKER,), environment=calibration.environment
        )

    def controls(self, task: Task, context: Context) -> Controls:
        return Controls([only_notes()])

    def _time_patches(
        self, patches: Mapping[str, str], runner: ProjectRunner, trust: ReferenceChanges
    ) -> dict[str, rule.Rounds]:
        numbers, sandbox, runner = range(len(self.tests)), runner.context.sandbox, _with_url_cache(runner)
        with ExitStack() as stack:
            contenders: dict[str, timing.Contender] = {}
            for name, patch in patches.items():
                workspace = stack.enter_context(sandbox.open(runner.built.layout._replace(reporting=False)))
                # Record the base's results, so that the patch's results can be checked against them.
                for number in numbers:
                    self._time(BASE, runner, workspace, number, "reference", 0)
                self._install(name, patch, runner, workspace, trust)
                contenders |= {
                    f"{name} {n}": partial(self._time, name, runner, workspace, n, "eqcheck") for n in numbers
                }
            times = timing.in_turn(sandbox, contenders, self.rounds)
        return rounds_of(times, patches, len(self.tests))

    def _install(
        self, name: str, patch: str, runner: ProjectRunner, workspace: Workspace, trust: ReferenceChanges
    ) -> None:
        if not patch:
            return
        try:
            runner.apply(workspace, patch, trust)
        except DoesNotApply as error:
            raise WorkloadFault(name, Verdict(Reason.PATCH_FAILED, str(error))) from None
        process = workspace.run(
            f"set -e; {runner.built.setup}\n{self.rebuild}", runner.built.variables
        ).process
        if process.limit or process.status:
            raise WorkloadFault(
                name, _failure(Reason.BUILD_FAILED, "it cannot be installed", process, runner)
            )

    def _time(
        self, name: str, runner: ProjectRunner, workspace: Workspace, number: int, mode: str, _: int
    ) -> Timed:
        script = f"{runner.built.setup}\n{_RUN.format(mode=mode, number=number)}"
        process = workspace.run(script, runner.built.variables, stdin=self.tests[number]).process
        said = _TIME.search(b"".join(workspace.read("/tmp/time.txt")))
        if process.limit or process.status or not said:
            raise WorkloadFault(
                name, _failure(Reason.WRONG_ANSWER, f"test {number + 1} failed", process, runner)
            )
        return Timed(process, 0, float(said[1]), b"")


def _with_url_cache(runner: ProjectRunner) -> ProjectRunner:
    built = runner.built
    layout = built.layout.with_mounts(_PROGRAMS)
    return runner._replace(built=built._replace(layout=layout, setup=f"{built.setup}\n{_USE_THE_URL_CACHE}"))


def _failure(reason: Reason, what: str, process: ProcessResult, runner: ProjectRunner) -> Verdict:
    cause = last_line(process.stdout)
    if process.limit:
        reason, cause = blame.explain_exit(process, runner.recipe)
    return Verdict(reason, f"{what}: {cause}", output=process.stdout)
