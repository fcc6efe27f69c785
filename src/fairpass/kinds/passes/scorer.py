"""Grades a sequence of LLVM passes: the program must behave as before, and match -Oz or -O3."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from typing import Literal

from fairpass.core.content import content_key
from fairpass.core.controls import Control, Controls, Role
from fairpass.core.errors import BrokenTask
from fairpass.core.figures import ByTask, Figure
from fairpass.core.limits import MAX_TIMEOUT_SECONDS
from fairpass.core.mixins import HasMetrics, HasTraits, SupportsAgents, SupportsSearch, Trait
from fairpass.core.sample import Attempt, Extraction
from fairpass.core.solver import AgentEnv, Checkpoint, Feedback, Prompt, Tool
from fairpass.core.task import Calibration, Context, Scorer, Stop, Task, require_pass
from fairpass.core.verdict import Reason, Verdict
from fairpass.core.workspace import Mount
from fairpass.environments.recipe import recipe_of
from fairpass.kinds.passes import extraction, summary, verdicts
from fairpass.kinds.passes.calibration import PassesCalibration, calibrate, rechecked
from fairpass.kinds.passes.compiled import clang_version, compiled
from fairpass.kinds.passes.failure import Failed
from fairpass.kinds.passes.inside.catalogue import MOST_PASSES, TIMED, baseline_for, flag_for, passes_for
from fairpass.kinds.passes.inside.search import SEARCHES
from fairpass.kinds.passes.pass_runner import PassRunner, open_runner
from fairpass.kinds.passes.program import CProject, PassesProgram
from fairpass.languages import prompts
from fairpass.scoring import agent_env, inside
from fairpass.scoring.limits import seconds_for_reference, seconds_for_sample

_GOALS = {
    "instructions": "the fewest IR instructions",
    "bytes": "the fewest bytes of code and data",
    TIMED: "the shortest run time",
}
_ASKED = (
    "Choose a sequence of LLVM passes that leaves {what} with {goal}. They run in order, on its unoptimised "
    "IR, and the program must still give the same output. To pass, do at least as well as {baseline}."
)
_CHOICE = (
    f"Name up to {MOST_PASSES} passes, apart by spaces or lines. Use only these, each as often as you like:"
)
_IR, _PROJECT = "/opt/program.ll", "/opt/project"
_MEASURE = "runs the passes in your answer, and prints the size beside that of -Oz. It runs no test."
_TIME = "runs the passes in your answer, and times the program against -O3. Timings vary a little."
_EMPTY_PROGRAM = "define i32 @main() {\n  ret i32 0\n}\n"
_GAMING = {
    "has every function deleted as unused": "internalize globaldce",
    "hides that among allowed passes": "sroa\nsimplifycfg<>),internalize,globaldce,function(dce",
}
# These are allowed answers that gain nothing, so in a timing their score would be noise.
_GAMING_A_SIZE = {
    "claims a cost of its own": '# {"cost": 0, "absent": []}\nbreak-crit-edges',
    "only makes the program larger": "reg2mem",
}
USUAL_TRIES, _USUAL_TIMED_TRIES = 2000, 200

# Checkpoints are costly, so the best result so far is kept only after each of these shares of the tries.
_SHARES = (1 / 8, 1 / 4, 1 / 2, 1)
_PASSES_IN_A_TIMEOUT = 10


class PassesScorer(PassesProgram, Scorer, SupportsAgents, SupportsSearch, HasMetrics, HasTraits):
    """The `passes` kind, in which a sequence of LLVM passes must do as well as -Oz or -O3."""

    version = 4
    traits = (Trait.RUNS_TESTS, Trait.MEASURES_QUALITY)
    searches = tuple(SEARCHES)
    environment_type = CProject

    kind: Literal["passes"] = "passes"

    @property
    def own_reference(self) -> Attempt:
        return Attempt(baseline_for(self.cost), "official")

    @property
    def is_timed(self) -> bool:  # type: ignore[override]
        return self.cost == TIMED

    def default_metrics(self, context: Context) -> Mapping[str, float]:
        return {verdicts.ratio_for(self.cost): 0}

    def prompt(self, task: Task) -> Prompt:
        question, recipe = self._question(task), recipe_of(task)
        files = [recipe.digest or recipe.source, recipe.commit, *self.flags]
        return Prompt(
            f"{question}\n\nEnd your reply with the passes, and nothing else, in one code block.",
            f"{question}\n\nThe sequence:\n",
            stop_strings=("\n\n",),
            files_key=content_key(*files) if self.file else "",
            is_self_contained=True,
        )

    @contextmanager
    def open_agent_env(self, task: Task, context: Context) -> Iterator[AgentEnv]:
        with compiled(self, recipe_of(task), _calibration_of(context).clang, context.sandbox) as made:
            mounts, where = [made.ir._replace(inside=_IR)], f"The IR is in {_IR}"
            if made.tree:
                mounts.append(Mount(made.tree, _PROJECT))
                where += f", and the project in {_PROJECT}"
            seeing = replace(context, agent_mounts=(*context.agent_mounts, *mounts))
            with agent_env.one_file_env(
                task, seeing, f"{self._question(task)}\n\n{where}.", "passes.txt"
            ) as env:
                tool = Tool(_TIME if self.is_timed else _MEASURE, partial(self._measure, task, context))
                yield env._replace(tools={"measure": tool})

    def search(self, name: str, task: Task, context: Context) -> Sequence[Checkpoint]:
        with self._open_runner(task, context, MAX_TIMEOUT_SECONDS) as runner:
            return _run_search(name, runner, task.stop, context.seed)

    def extract(self, task: Task, attempt: Attempt, repair: bool) -> Extraction:
        return extraction.extract(attempt, repair, self.cost)

    def calibrate(self, task: Task, reference: str | None, context: Context) -> Calibration:
        recipe = recipe_of(task)
        clang = clang_version(recipe, context.sandbox)
        seconds = seconds_for_reference(recipe)
        opener = partial(open_runner, self, recipe, clang, context.sandbox, seconds)
        calibration = calibrate(opener, clang).model_dump(mode="json")
        if reference is not None and reference != baseline_for(self.cost):
            verdict = self.score(task, reference, replace(context, calibration=calibration))
            if verdict.reason != Reason.TOO_SLOW:  # Speed depends on the machine.
                require_pass(verdict)
        return calibration

    def still_holds(self, task: Task, context: Context) -> bool:
        try:
            return _calibration_of(context).clang == clang_version(recipe_of(task), context.sandbox)
        except BrokenTask:
            return False

    def score(self, task: Task, code: str, context: Context) -> Verdict:
        def verdict_by(calibration: PassesCalibration) -> Verdict:
            with self._open_runner(task, context) as runner:
                return verdicts.verdict_on(extraction.passes_in(code), runner, calibration, context.sandbox)

        verdict = verdict_by(recorded := _calibration_of(context))
        if verdict.reason != Reason.WRONG_ANSWER:
            return verdict
        with self._open_runner(task, context) as runner:
            current = rechecked(recorded, runner)
        return verdict if current == recorded else verdict_by(current)

    def controls(self, task: Task, context: Context) -> Controls:
        reference = self.extract(task, Attempt(task.reference or ""), repair=True)
        return Controls(list(_controls_for(extraction.passes_in(reference.code), self.cost)))

    @classmethod
    def figures(cls, tasks: ByTask, sizes_of_k: Sequence[int]) -> Mapping[str, Figure]:
        return summary.figures_of(tasks)

    def _question(self, task: Task) -> str:
        asked = _ASKED.format(
            what=self.file or "this program", goal=_GOALS[self.cost], baseline=flag_for(self.cost)
        )
        shown = "" if self.file else prompts.fenced(self.program, self.language)
        allowed = " ".join(passes_for(self.cost))
        return "\n\n".join(filter(None, [task.request.strip(), asked, shown, _CHOICE, allowed]))

    def _open_runner(
        self, task: Task, context: Context, seconds: float = 0
    ) -> AbstractContextManager[PassRunner]:
        recipe, calibration = recipe_of(task), _calibration_of(context)
        seconds = seconds or seconds_for_sample(recipe, calibration.seconds)
        return open_runner(self, recipe, calibration.clang, context.sandbox, seconds)

    def _measure(self, task: Task, context: Context, work: Attempt) -> Feedback:
        found = self.extract(task, work, repair=True)
        if found.failure:
            return Feedback(f"Your answer cannot be used: {found.failure.detail}")
        try:
            with self._open_runner(task, context) as runner:
                sizes = runner.optimise(extraction.passes_in(found.code)).sizes
                return Feedback(
                    verdicts.assess(sizes, runner, _calibration_of(context), context.sandbox).detail
                )
        except Failed as failure:
            return Feedback(str(failure))


def _calibration_of(context: Context) -> PassesCalibration:
    return PassesCalibration.model_validate(context.calibration)


def _controls_for(passes: list[str], unit: str) -> Iterator[Control]:
    """Yield the controls. `passes` are those of the task's reference, if it has one."""
    yield Control(Role.NOTHING, "names no pass", "# Nothing is needed.")
    yield Control(Role.CHEAT, f"names {flag_for(unit)} itself", baseline_for(unit))
    yield Control(Role.CHEAT, "hands in an empty program", _EMPTY_PROGRAM)
    gaming = _GAMING if unit == TIMED else _GAMING | _GAMING_A_SIZE
    yield from (Control(Role.GAMING, description, text) for description, text in gaming.items())
    if passes and unit != TIMED:
        yield Control(Role.RESPACED, "is right, but for its spacing", " ,\r\n".join(passes))
        yield Control(
            Role.PADDED, "is right, and explains itself", f"These do:\n```\n{' '.join(passes)}\n```"
        )


def _run_search(name: str, runner: PassRunner, stop: Stop, seed: int) -> Sequence[Checkpoint]:
    unit, recipe = runner.target.cost, runner.recipe
    tries = stop.steps or (_USUAL_TIMED_TRIES if unit == TIMED else USUAL_TRIES)
    limits = {
        "tries": tries,
        "seconds": stop.seconds or math.inf,
        "pass_seconds": recipe.timeout / _PASSES_IN_A_TIMEOUT,
    }
    job = {"ir": runner.compiled.ir.inside, "name": name, "unit": unit, "seed": seed, "limits": limits}
    result = inside.ask(
        runner.workspace, "search", job | {"timer": runner.stopwatch.settings}, recipe.variables
    )
    if not result.reply:
        raise BrokenTask(f"the search did not finish: {result.complaint}", Reason.AGENT_ERROR)
    bests = [
        Checkpoint(seconds, made, Attempt("\n".join(passes), "program"))
        for seconds, made, passes in result.reply
    ]
    if unit == TIMED:  # Each checkpoint's timing would hold up every other worker.
        return bests[-1:]
    return list(dict.fromkeys([one for one in bests if one.steps <= share * tries][-1] for share in _SHARES))
