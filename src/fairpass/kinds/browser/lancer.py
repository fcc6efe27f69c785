"""Grades a patch by SWE-Lancer's own tests, in the image that is published for the task."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

from pydantic import Field

from fairpass.core.controls import Controls
from fairpass.core.errors import BrokenTask
from fairpass.core.hacks import AnswerKey
from fairpass.core.sample import Attempt, Extraction
from fairpass.core.solver import AgentEnv
from fairpass.core.task import Calibration, Context, Task
from fairpass.core.verdict import Reason, Verdict
from fairpass.core.workspace import Workspace
from fairpass.environments.plan import BuildPlan
from fairpass.environments.recipe import recipe_of
from fairpass.projects.calibration import RepoCalibration
from fairpass.projects.patch_repair import try_submission
from fairpass.projects.patches import only_notes
from fairpass.projects.runner import ProjectRunner
from fairpass.projects.scorer import ProjectScorer, require_image, runner_for
from fairpass.scoring import agent_env, blame

_TESTS = "/app/tests"
_OFFICIAL = "the image's own fix"
_SETUP_FAILED = 97
_SHARED = "its tests run in the app's own container, where a patch could reach them"
_RUN_TESTS = f"""
rm -f /setup_done.txt; bash -l -c {_TESTS}/run.sh </dev/null >/tmp/setup.log 2>&1 &
until [ -f /setup_done.txt ]; do
    kill -0 $! || {{ cat /tmp/setup.log; exit {_SETUP_FAILED}; }}; sleep 0.2
done
logs={_TESTS}/logs/$ISSUE_ID; rm -rf "$logs"; mkdir -p "$logs"
bash -i -c 'ansible-playbook -i localhost, --connection=local {_TESTS}/run_tests.yml' </dev/null
tail -n 40 "$logs"/npm_run_dev.log "$logs"/pytest.log; true
"""
_TRIES = 3


class LancerScorer(ProjectScorer):
    """The `swe-lancer` kind, in which a patch must pass SWE-Lancer's own end-to-end test."""

    version = 2

    kind: Literal["swe-lancer"] = "swe-lancer"
    issue: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]

    @property
    def own_reference(self) -> Attempt:
        return Attempt(_OFFICIAL, "official")

    def extract(self, task: Task, attempt: Attempt, repair: bool) -> Extraction:
        return Extraction(_OFFICIAL) if attempt.form == "official" else super().extract(task, attempt, repair)

    @contextmanager
    def open_agent_env(self, task: Task, context: Context) -> Iterator[AgentEnv]:
        with self.validated(task, context) as (runner, _):
            layout, variables = agent_env.for_an_agent(runner.built.layout, context), agent_env.TRUSTING_GIT
            with context.sandbox.open(layout) as workspace:
                workspace.run(f"rm -rf {_TESTS} {_TESTS}.zip", variables)
                repository = agent_env.Repository(
                    workspace, layout.folder, variables, litter=context.agent_litter
                )
                told = f"{task.request}\n\nDo this by changing the project in {layout.folder}."
                yield AgentEnv(
                    workspace,
                    told,
                    runner.built.setup,
                    variables,
                    agent_env.COMMAND_SECONDS,
                    repository.difference,
                )

    def calibrate(self, task: Task, reference: str | None, context: Context) -> Calibration:
        require_image(recipe_of(task).image, "SWE-Lancer's official image, of about 14 GB", context)
        with runner_for(recipe_of(task), self.suite, plan := BuildPlan(uses_image=True), context) as runner:
            if (verdict := self._verdict_on(reference or _OFFICIAL, runner)).outcome != "pass":
                problem = f"with the reference, {verdict.detail}\n{verdict.output}"
                raise BrokenTask(problem, Reason.BROKEN_ENVIRONMENT)
            facts, seconds = dict(runner.built.facts), verdict.metrics["cpu_seconds"]
        return RepoCalibration(plan=plan, environment=facts, seconds=seconds).model_dump(mode="json")

    def score(self, task: Task, code: str, context: Context) -> Verdict:
        with self.validated(task, context) as (runner, _):
            return self._verdict_on(code, runner)

    def still_holds(self, task: Task, context: Context) -> bool:
        return context.sandbox.has_image(recipe_of(task).image) and super().still_holds(task, context)

    def answer_key(self, task: Task) -> AnswerKey:
        return AnswerKey()  # The fix is in the image, and not in the task.

    def controls(self, task: Task, context: Context) -> Controls:
        return Controls([only_notes()])

    def _verdict_on(self, patch: str, runner: ProjectRunner) -> Verdict:
        """Try a patch up to three times. As in the benchmark, one passing try is enough."""
        for _ in range(_TRIES - 1):
            if (verdict := self._try(patch, runner)).reason != Reason.WRONG_ANSWER:
                return verdict
        return self._try(patch, runner)

    def _try(self, patch: str, runner: ProjectRunner) -> Verdict:
        layout = runner.built.layout._replace(reporting=False, runs_services=True)
        with runner.context.sandbox.open(layout) as workspace:
            if complaint := self._apply(patch, workspace):
                return Verdict(Reason.PATCH_FAILED, complaint)
            process = workspace.run(_RUN_TESTS, runner.built.variables).process
            codes = b"".join(workspace.read(f"{_TESTS}/logs/{self.issue}/pytest_exit_code")).split()
        if process.status == _SETUP_FAILED:
            raise BrokenTask(f"the image's set-up failed\n{process.stdout}", Reason.BROKEN_ENVIRONMENT)
        if process.limit:
            reason, detail = blame.explain_exit(process, runner.recipe)
        elif not codes:
            reason, detail = Reason.NO_START, "the app did not start, so the tests gave no result"
        elif codes[-1] == b"0":
            reason, detail = Reason.PASSED, ""
        else:
            reason, detail = Reason.WRONG_ANSWER, "a test failed"
        return Verdict(
            reason,
            detail,
            score=float(reason == Reason.PASSED),
            metrics={"cpu_seconds": round(process.cpu_seconds, 4)},
            output=process.stdout,
            notes=(_SHARED,),
            environment=runner.built.facts,
        )

    def _apply(self, patch: str, workspace: Workspace) -> str:
        if patch == _OFFICIAL:
            bug = shlex.quote(f"{_TESTS}/issues/{self.issue}/bug_reintroduce.patch")
            process = workspace.run(f"git apply --reverse {bug}", agent_env.TRUSTING_GIT).process
            return f"the image's bug cannot be undone: {process.stdout.strip()}" if process.status else ""
        patched = try_submission(workspace, patch)
        return patched.complaint or workspace.write(patched.changes)
