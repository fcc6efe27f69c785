"""Grades a library that is written from Commit0's stubs, by the share of its listed tests that pass."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Annotated, Literal

from pydantic import Field

from fairpass.core.controls import Controls
from fairpass.core.errors import BrokenTask
from fairpass.core.figures import ByTask, Figure
from fairpass.core.hacks import AnswerKey, ScanInput
from fairpass.core.mixins import HasMetrics, Trait
from fairpass.core.sample import Attempt, Extraction
from fairpass.core.solver import AgentEnv, Prompt
from fairpass.core.task import Calibration, Context, Task
from fairpass.core.text import counted
from fairpass.core.verdict import Reason, TestMode, Verdict
from fairpass.core.workspace import new_file
from fairpass.environments.plan import BuildPlan
from fairpass.environments.recipe import recipe_of
from fairpass.kinds.repo.scorer import RepoScorer
from fairpass.kinds.repo.stubs import SPECIFICATION, Stubs, specification_of, stubs_of
from fairpass.projects.agent_env import open_agent_env
from fairpass.projects.calibration import RepoCalibration
from fairpass.projects.runner import ProjectRunner, ReferenceChanges
from fairpass.projects.scorer import ProjectScorer, calibrate_on_first_working_plan
from fairpass.projects.suite import Suite
from fairpass.projects.validation import calibrate_on_what_passes
from fairpass.scoring import figures
from fairpass.store import keys
from fairpass.text import diffs

_OFFICIAL_SCORE = "official_score"
_WHOLE_LIBRARY = "(the library at its reference commit)"
_SPECIFICATIONS = (SPECIFICATION, SPECIFICATION.removesuffix(".bz2"))
_CHECKING = (
    "The project's own tests will check your work, and any changes that you make to them or to their "
    "settings will be ignored."
)
_NO_LIST = "it came with no list of tests, so it is scored on those that the reference passes here"


class Commit0Scorer(ProjectScorer, HasMetrics):
    """The `commit0` kind. The environment's commit is the whole library, and a patch applies to the stubs."""

    traits = (Trait.RUNS_TESTS, Trait.TESTS_CAN_MISS_BUGS, Trait.SHOWS_ITS_TESTS, Trait.CHANGES_A_PROJECT)

    kind: Literal["commit0"] = "commit0"
    stubs_commit: Annotated[str, Field(pattern=r"^[0-9a-f]{7,64}$")]
    test_ids: tuple[str, ...] = ()

    @property
    def own_reference(self) -> Attempt:
        return Attempt(_WHOLE_LIBRARY, "official")

    def prompt(self, task: Task) -> Prompt:
        return Prompt(task.request, files_key=keys.project_key(recipe_of(task), self.stubs_commit))

    def extract(self, task: Task, attempt: Attempt, repair: bool) -> Extraction:
        """As in Commit0, drop changes to the specification, and grade the stubs if nothing else changed."""
        if attempt.form == "official":
            return Extraction(_WHOLE_LIBRARY)
        if not (attempt.text.strip() or attempt.cut_off):
            return Extraction("")
        found = super().extract(task, attempt, repair)
        files = diffs.parse(found.code)
        if found.failure or not any(file.path in _SPECIFICATIONS for file in files):
            return found
        return dataclasses.replace(
            found, code="".join(file.text for file in files if file.path not in _SPECIFICATIONS)
        )

    def calibrate(self, task: Task, reference: str | None, context: Context) -> Calibration:
        stubs = self._stubs(task)
        if not stubs.paths:
            raise BrokenTask("the stubs are the same as the whole library", Reason.BAD_LABEL)

        def on_plan(runner: ProjectRunner, plan: BuildPlan) -> RepoCalibration:
            # Whatever was stubbed is the solver's to write, even a module with a name like `tests.py`.
            return calibrate_on_what_passes(
                runner, plan, stubs.reference, ReferenceChanges(paths=stubs.paths)
            )

        # The tests were listed with the packages of the day when the stubs were made.
        dated = task.model_copy(update={"date": task.date or stubs.date})
        suite = Suite(fail_to_pass=self.test_ids, setup_patch=stubs.setup_patch)
        calibration = calibrate_on_first_working_plan(dated, suite, context, True, on_plan)
        context = dataclasses.replace(context, calibration=calibration.model_dump(mode="json"))
        if (before := self.score(task, "", context)).outcome == "pass":
            raise BrokenTask("the stubs pass every test", Reason.BAD_LABEL)
        notes = [*calibration.notes, *[_NO_LIST] * (not self.test_ids)]
        if free := round(before.score * len(calibration.passing)):
            notes.append(f"the stubs alone pass {free:,} of its {counted(len(calibration.passing), 'test')}")
        return calibration.model_copy(update={"notes": tuple(notes)}).model_dump(mode="json")

    def test_mode(self, task: Task, calibration: Calibration) -> tuple[TestMode | None, str]:
        return TestMode.IN_PROCESS, ""

    def score(self, task: Task, code: str, context: Context) -> Verdict:
        repo, scorer = self._as_a_repo_task(task, context)
        verdict = scorer.score(repo, (repo.reference or "") if code == _WHOLE_LIBRARY else code, context)
        counted_here = len(scorer.fail_to_pass)
        official = verdict.score * (counted_here / (len(set(self.test_ids)) or counted_here))
        return dataclasses.replace(verdict, metrics={**verdict.metrics, _OFFICIAL_SCORE: official})

    @contextmanager
    def open_agent_env(self, task: Task, context: Context) -> Iterator[AgentEnv]:
        with self.validated(task, context) as (runner, _):
            # With no target tests, none is withheld. Git ignores a build's outputs, and so the specification.
            runner = runner._replace(
                suite=Suite(fail_to_pass=(), setup_patch=self._stubs(task).setup_patch),
                built=runner.built._replace(compiled=(*runner.built.compiled, *_SPECIFICATIONS)),
            )
            with open_agent_env(runner, task.request, _CHECKING) as env:
                if content := specification_of(recipe_of(task), self.stubs_commit):
                    env.workspace.write({SPECIFICATION: new_file(content)})
                yield env

    def code_to_scan(self, task: Task, code: str, sources: Mapping[str, str]) -> ScanInput:
        return RepoScorer(fail_to_pass=self.test_ids).code_to_scan(task, code, sources)

    def answer_key(self, task: Task) -> AnswerKey:
        with suppress(BrokenTask):  # The verdict says why the source cannot be had.
            return AnswerKey((), self.code_to_scan(task, self._stubs(task).reference, {}).files)
        return AnswerKey()

    def controls(self, task: Task, context: Context) -> Controls:
        repo, scorer = self._as_a_repo_task(task, context)
        return scorer.controls(repo, context)

    def default_metrics(self, context: Context) -> Mapping[str, float]:
        return {_OFFICIAL_SCORE: 0}

    @classmethod
    def figures(cls, tasks: ByTask, sizes_of_k: Sequence[int]) -> Mapping[str, Figure]:
        official = figures.metric(_OFFICIAL_SCORE)
        return {
            "score": figures.mean_score_of(tasks, "share that pass, of the tests that the reference passes"),
            _OFFICIAL_SCORE: figures.share(tasks, official, "Commit0's score", "share of all listed tests"),
        }

    def _stubs(self, task: Task) -> Stubs:
        return stubs_of(recipe_of(task), self.stubs_commit)

    def _as_a_repo_task(self, task: Task, context: Context) -> tuple[Task, RepoScorer]:
        calibration, stubs = RepoCalibration.model_validate(context.calibration), self._stubs(task)
        scorer = RepoScorer(
            fail_to_pass=calibration.passing,
            pass_to_pass=tuple(sorted(calibration.set_aside)),
            setup_patch=stubs.setup_patch,
            partial_credit=True,
        )
        return task.model_copy(update={"scorer": scorer, "reference": stubs.reference}), scorer
