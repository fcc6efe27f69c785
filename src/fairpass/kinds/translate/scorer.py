"""Grades a Rust crate by the share of a C library's functions that it is shown to replace."""

import dataclasses
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Literal

from fairpass.core.content import content_key
from fairpass.core.controls import Controls
from fairpass.core.errors import BrokenTask
from fairpass.core.figures import ByTask, Figure
from fairpass.core.mixins import HasMetrics, HasTraits, SupportsAgents, SupportsSteps, Trait
from fairpass.core.sample import Attempt, Extraction
from fairpass.core.solver import AgentEnv, Feedback, Prompt, Steps, Tool
from fairpass.core.task import Calibration, Context, Scorer, Task, require_pass
from fairpass.core.text import counted, some_of
from fairpass.core.verdict import Reason, Verdict
from fairpass.core.workspace import Layout, new_file
from fairpass.environments.recipe import OneLine, Recipe, recipe_of
from fairpass.kinds.translate import crates, declarations, prompts, toolchain, verdicts
from fairpass.kinds.translate.controls import controls_for
from fairpass.kinds.translate.crate_runner import ALL_CASES, PUBLIC, CrateRefused, CrateRunner
from fairpass.kinds.translate.inside.library import Library, Unit
from fairpass.kinds.translate.prepared_library import LibrarySettings, PreparedLibrary, open_prepared
from fairpass.kinds.translate.steps import UnitByUnit
from fairpass.sandbox.users import hand_over
from fairpass.scoring import agent_env
from fairpass.scoring.figures import mean_score_of, metric, share
from fairpass.scoring.limits import limits_of

_UNITS = "UNITS.txt"
_MOST_NOTES = 10
_CHECK = "builds the crate, compares each unit with the C on some inputs, and runs the end-to-end tests."


class TranslateScorer(LibrarySettings, Scorer, SupportsAgents, SupportsSteps, HasMetrics, HasTraits):
    """The `translate` kind, in which a Rust crate must behave as each function of a C library does."""

    version = 4
    traits = (Trait.RUNS_TESTS, Trait.TESTS_CAN_MISS_BUGS, Trait.MEASURES_QUALITY)
    environment_type = Recipe

    kind: Literal["translate"] = "translate"
    units: tuple[OneLine, ...] = ()
    """The units that count towards the score. By default they are all that can be checked."""

    def prompt(self, task: Task) -> Prompt:
        source = task.environment.model_dump_json(include={"source", "commit", "digest"})
        files_key = content_key(source, self.model_dump_json(exclude={"units"}))
        return Prompt(task.request, files_key=files_key, is_self_contained=True)

    @contextmanager
    def open_agent_env(self, task: Task, context: Context) -> Iterator[AgentEnv]:
        with (
            self._open_runner(task, context, PUBLIC) as runner,
            _open_env(task, context, runner.prepared, partial(self._check, runner)) as env,
        ):
            yield env

    @contextmanager
    def open_steps(self, task: Task, context: Context) -> Iterator[Steps]:
        with self._open_runner(task, context, PUBLIC) as runner:
            yield UnitByUnit(runner, task.request)

    def extract(self, task: Task, attempt: Attempt, repair: bool) -> Extraction:
        return crates.extract(attempt, repair)

    def calibrate(self, task: Task, reference: str | None, context: Context) -> Calibration:
        started, rust = time.monotonic(), toolchain.rust()  # Report a missing Rust before the slow part.
        with self._open_runner(task, context, ()) as runner:
            self._counted(runner.prepared.library)
            try:
                runner.build(crates.patch_of({crates.ROOT: "\n"}))
            except CrateRefused as refusal:
                problem = f"{rust.version} cannot build even an empty crate in the sandbox: {refusal}"
                raise BrokenTask(problem, Reason.BROKEN_ENVIRONMENT) from None
        if reference is None:
            return {"rust": rust.version}
        require_pass(self.score(task, reference, context))
        return {"rust": rust.version, "seconds": time.monotonic() - started}

    def still_holds(self, task: Task, context: Context) -> bool:
        try:
            with self._open_runner(task, context, ()):
                return toolchain.rust().version == context.calibration.get("rust")
        except BrokenTask:
            return False

    def score(self, task: Task, code: str, context: Context) -> Verdict:
        with self._open_runner(task, context, ALL_CASES) as runner:
            library = runner.prepared.library
            verdict = verdicts.verdict_on(runner, code, self._counted(library), context.stop_early)
        notes = []
        if unchecked := [unit.name for unit in library.units if unit.unchecked]:
            notes.append(
                f"{counted(len(unchecked), 'function')} cannot be checked alone: {some_of(unchecked)}"
            )
        notes += (
            f"{unit.name} is not verified, as {unit.unchecked}: {verdicts.coverage_of(unit)}"
            for unit in [unit for unit in library.units if unit.unchecked and unit.cases][:_MOST_NOTES]
        )
        if library.lines_run < 1:
            notes.append(f"its cases cover {library.lines_run:.1%} of the lines of the C")
        if not library.tests:
            notes.append("it has no end-to-end tests, so the cases of its outermost units stand in for them")
        return dataclasses.replace(
            verdict, notes=tuple(notes), environment={"rust": toolchain.rust().version}
        )

    def controls(self, task: Task, context: Context) -> Controls:
        with self._open_runner(task, context, ()) as runner:
            return Controls(list(controls_for(runner.prepared.library, task.reference)))

    @classmethod
    def figures(cls, tasks: ByTask, sizes_of_k: Sequence[int]) -> Mapping[str, Figure]:
        return {
            "mean_score": mean_score_of(tasks, "the share of units that are verified"),
            verdicts.LINES: share(tasks, metric(verdicts.LINES), "lines verified", "of the C's functions"),
            verdicts.LINES_RUN: share(
                tasks, metric(verdicts.LINES_RUN), "lines run", "of the C, by the cases of verified units"
            ),
            **verdicts.figures_of_crates(tasks),
        }

    @contextmanager
    def _open_runner(self, task: Task, context: Context, folders: Sequence[Path]) -> Iterator[CrateRunner]:
        with open_prepared(recipe := recipe_of(task), self, context.sandbox) as prepared:
            yield CrateRunner(prepared, recipe, context.sandbox, folders)

    def _counted(self, library: Library) -> list[Unit]:
        """Return the units that count. If none can be verified, they all count, so that no crate passes."""
        if lost := sorted(set(self.units) - {unit.name for unit in library.units}):
            problem = f"`units` names {some_of(lost)}, which the library lacks; make the task again"
            raise BrokenTask(problem, Reason.BROKEN_ENVIRONMENT)
        named = [unit for unit in library.units if unit.name in self.units or not self.units]
        if not any(unit.cases for unit in named):
            problem = f"none of its `units` can be checked here. Of {named[0].name}: {named[0].unchecked}"
            raise BrokenTask(problem, Reason.BROKEN_ENVIRONMENT)
        return [unit for unit in named if not unit.unchecked] or [unit for unit in named if unit.cases]

    def _check(self, runner: CrateRunner, work: Attempt) -> Feedback:
        verdict = verdicts.verdict_on(runner, work.text, self._counted(runner.prepared.library))
        return Feedback(prompts.feedback_on(verdict))


@contextmanager
def _open_env(
    task: Task, context: Context, prepared: PreparedLibrary, check: Callable[[Attempt], Feedback]
) -> Iterator[AgentEnv]:
    """Give an agent a crate with the types in it, the C beside it, cargo, and a tool to check its work."""
    files = {
        crates.MANIFEST: crates.manifest(),
        crates.ROOT: declarations.types_of(prepared.library),
        _UNITS: prompts.list_of_units(prepared.library),
    }
    variables = {**agent_env.VARIABLES, **toolchain.VARIABLES}
    with tempfile.TemporaryDirectory(prefix="fairpass-") as scratch:
        (tree := Path(scratch, "tree")).mkdir()
        hand_over(tree)
        mounts = (prepared.c_files, *toolchain.rust().mounts)
        layout = Layout(limits_of(task.environment, 0), mounts, tree, reserves_memory=True)
        with context.sandbox.open(agent_env.for_an_agent(layout, context)) as workspace:
            # The first commit is empty, so that the difference from it is the whole crate.
            repository = agent_env.Repository(
                workspace, layout.folder, variables, ("/target", "Cargo.lock", _UNITS), context.agent_litter
            )
            workspace.write({path: new_file(text) for path, text in files.items()})
            yield AgentEnv(
                workspace,
                prompts.for_an_agent(task.request, prepared.c_files.inside, layout.folder, _UNITS),
                f"{agent_env.PYTHON_ON_THE_PATH}\nPATH=/tmp/.bin:$PATH",
                variables,
                agent_env.COMMAND_SECONDS,
                repository.difference,
                snapshot=repository.snapshot,
                tools={"check": Tool(_CHECK, check)},
            )
