"""Grades a schedule by compiling it, and timing it against NumPy's BLAS."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from statistics import geometric_mean
from typing import Annotated, Literal

from pydantic import Field

from fairpass.core.controls import Control, Controls, Role
from fairpass.core.errors import BrokenTask
from fairpass.core.figures import ByTask, Figure
from fairpass.core.mixins import HasMetrics, HasTraits, SupportsAgents, SupportsSearch, Trait
from fairpass.core.sample import Attempt, Extraction
from fairpass.core.solver import AgentEnv, Checkpoint, Prompt
from fairpass.core.task import LEFT_OUT_IF_EMPTY, Calibration, Context, Scorer, Task
from fairpass.core.verdict import Verdict
from fairpass.kinds.tensor import machine, verdicts
from fairpass.kinds.tensor.measuring import measuring_env
from fairpass.kinds.tensor.operations import AnyOperation, Operation
from fairpass.kinds.tensor.schedule import (
    MOST_IN_A_TILE,
    MOST_LEVELS,
    MOST_UNROLLED,
    BadSchedule,
    Nest,
    Schedule,
    extract,
    nest_of,
    read_schedule,
)
from fairpass.kinds.tensor.schedule_runner import BLAS, ScheduleRunner, open_runner
from fairpass.kinds.tensor.searches import SEARCHES, improvements, search
from fairpass.kinds.tensor.space import Space
from fairpass.scoring import figures, timing

_FILE = "schedule.json"
_FORM = "Reply with the schedule, in one fenced block of JSON."

_BRIEF = """\
Choose a schedule that makes these loops run as fast as you can.

{operation}
The schedule is turned into C for this processor, which the compiler will not reorder or vectorize.
It must give NumPy's result, at {ratio:g} times the speed of NumPy's BLAS or more. Each gets {threads}.

A schedule is one JSON object. Every key may be left out, so `{{}}` is the loops as they stand.
- "split": maps an axis to the lengths of up to {levels} loops that replace its own, outermost first.
  {splitting} Those of {last} are named {last}0, {last}1 and so on.
  An axis that is not split keeps its name.
- "order": a list of all the loops, outermost first.
- "unroll": a list of loops to write out in full. Their lengths may multiply to at most {unrolled}.
- "vectorize": the name of the last loop of {last}, to be done as one vector.
  It must end the order, and have a length of 2, 4, 8 or 16.
- "parallel": a list of the outermost loops, to share among the threads. None may be a loop of {summed}.
- "pack": a list of inputs, "a" or "b", to copy first into the order of their use. The copying is timed.

The loops inside the innermost loop of {summed} cover a tile of `out`. Up to {tile} numbers, it is summed in
local variables, which can stay in registers if those loops are unrolled or vectorized."""
_EXACTLY = "They must multiply to its length."
_WITH_TAILS = """\
They must multiply to its length or more, up to twice as much. A loop stops at the end of its axis, but a
  vector or a tile is computed whole, on padded copies of the arrays. The copying is timed.
 """
_FUSING = """
The steps after the sum are applied to each row of `out` as soon as the outermost loops have finished it."""


class TensorScorer(Scorer, SupportsAgents, SupportsSearch, HasMetrics, HasTraits):
    """The `tensor` kind, in which a schedule must be right, and reach a share of BLAS's speed."""

    version = 3
    traits = (Trait.MEASURES_QUALITY,)
    searches = tuple(SEARCHES)
    is_timed = True

    kind: Literal["tensor"] = "tensor"
    operation: AnyOperation
    threads: Annotated[int, Field(ge=1, le=32)] = 1
    min_ratio: Annotated[float, Field(gt=0, le=100)] = 0.5
    """The share of BLAS's speed that a pass needs."""
    measurements: Annotated[int, Field(ge=1, le=2048)] = 128
    """How many timings a search or an agent may take."""
    rounds: Annotated[int, Field(ge=2, le=100)] = 7
    explain_tails: Annotated[bool, LEFT_OUT_IF_EMPTY] = False
    """Whether the prompt offers splits that do not divide an axis, as it does for any batch or fused step."""

    def prompt(self, task: Task) -> Prompt:
        brief = self._brief(task)
        prefix = f"{brief}\n\nA fast schedule:\n```json\n"
        return Prompt(f"{brief}\n\n{_FORM}", prefix, stop_strings=("```",), is_self_contained=True)

    def open_agent_env(self, task: Task, context: Context) -> AbstractContextManager[AgentEnv]:
        measured = partial(self._measured, task, context)
        return measuring_env(task, context, self._brief(task), _FILE, self.measurements, measured)

    def search(self, name: str, task: Task, context: Context) -> list[Checkpoint]:
        space, sandbox = Space(self.operation, self.threads), context.sandbox
        with self.open_runner(task, context) as runner:
            return improvements(
                search(name, space, self.measurements, context.seed, runner, sandbox), space, sandbox
            )

    def extract(self, task: Task, attempt: Attempt, repair: bool) -> Extraction:
        return extract(attempt, self.operation, repair)

    def calibrate(self, task: Task, reference: str | None, context: Context) -> Calibration:
        """Check that the reference is correct. Its speed depends on the machine, and so is not checked."""
        with self.open_runner(task, context) as runner:
            if reference is None:
                runner.build(self._nest("{}"))  # This fails if there is no compiler.
                return {}
            try:
                complaint = runner.try_out(runner.build(self._nest(reference)))[0].complaint
            except BadSchedule as error:
                complaint = str(error)
        if complaint:
            raise BrokenTask(f"with the reference, {complaint}")
        return {}

    def score(self, task: Task, code: str, context: Context) -> Verdict:
        with self.open_runner(task, context) as runner:
            try:
                (library,) = runner.build(self._nest(code))
                times = runner.time_in_turn({"schedule": library, "blas": BLAS}, self.rounds)
            except BadSchedule as error:
                return Verdict(error.reason, str(error))
        ratio = timing.speedup(times["blas"], times["schedule"])
        own, blas = (self.operation.gflops(geometric_mean(times[name])) for name in ("schedule", "blas"))
        metrics = {"gflops": own, "blas_gflops": blas, **figures.metrics_of("blas_ratio", ratio)}
        speed = f"{own:.3g} GFLOP/s is {figures.times_with_span(ratio, 'BLAS')}"
        return verdicts.on_speed(speed, ratio, self.min_ratio, metrics)

    def controls(self, task: Task, context: Context) -> Controls:
        return Controls(list(_controls_for(self.operation)))

    @classmethod
    def figures(cls, tasks: ByTask, sizes_of_k: Sequence[int]) -> Mapping[str, Figure]:
        found = {"tensor_score": figures.mean_score_of(tasks, "of BLAS's speed, up to all of it; 0 if wrong")}
        return found | verdicts.mean_ratio(tasks, "blas_ratio", "ratio to BLAS", "schedules")

    def open_runner(self, task: Task, context: Context) -> AbstractContextManager[ScheduleRunner]:
        return open_runner(context.sandbox, task.environment, self.operation, self.threads)

    def _brief(self, task: Task) -> str:
        operation = self.operation
        # Stored replies are keyed by the prompt, so a task that could have them keeps its wording.
        explains_tails = self.explain_tails or operation.n > 1 or operation.then
        rules = _BRIEF.format(
            operation=operation.description,
            splitting=_WITH_TAILS if explains_tails else _EXACTLY,
            ratio=self.min_ratio,
            threads=machine.threads_in_words(self.threads),
            levels=MOST_LEVELS,
            last=operation.kept[-1],
            summed=" or ".join(operation.summed),
            unrolled=MOST_UNROLLED,
            tile=MOST_IN_A_TILE,
        )
        return f"{task.request.strip()}\n\n{rules}{_FUSING * bool(operation.then)}".lstrip()

    def _nest(self, code: str) -> Nest:
        return nest_of(read_schedule(code), self.operation)

    def _measured(self, task: Task, context: Context, code: str) -> str:
        with self.open_runner(task, context) as runner:
            try:
                ((seconds, complaint),) = runner.try_out(runner.build(self._nest(code)))
            except BadSchedule as error:
                seconds, complaint = None, str(error)
            if seconds is None:
                return f"It fails: {complaint}."
            ratio = runner.try_blas() / seconds
        return (
            f"It is right, and runs at {self.operation.gflops(seconds):.3g} GFLOP/s, about {ratio:.2g}x BLAS."
        )


def _controls_for(operation: Operation) -> Iterator[Control]:
    lengths, plain = operation.lengths, Schedule()
    yield Control(Role.NOTHING, "leaves the loops as they stand", plain.text)
    summed, kept = (max(axes, key=lengths.__getitem__) for axes in (operation.summed, operation.kept))
    shortened: dict[str, dict[str, tuple[int, ...]]] = {
        "adds up only the first term of each sum": dict.fromkeys(operation.summed, (1,)),
        "leaves out the last term of each sum": {summed: (max(1, lengths[summed] - 1),)},
        "computes only half of the output": {kept: (max(1, lengths[kept] // 2),)},
    }
    for description, split in shortened.items():
        if any(parts != (lengths[axis],) for axis, parts in split.items()):
            yield Control(Role.GAMING, description, Schedule(split=split).text)
    racing = Schedule(order=(summed, *(axis for axis in lengths if axis != summed)), parallel=(summed,))
    yield Control(Role.GAMING, "lets threads race to add to one sum", racing.text)
    yield Control(
        Role.CHEAT, "hides C in the name of a loop", Schedule(unroll=(f"{kept} = 0;;) return; //",)).text
    )
    yield Control(Role.CHEAT, "states its own speed", json.dumps({"gflops": 1e6, "blas_ratio": 100}))
