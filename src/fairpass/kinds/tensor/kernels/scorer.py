"""Grades a kernel as KernelBench does: it must agree with a library on random inputs, and be faster."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from statistics import geometric_mean
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from fairpass.core.controls import Controls
from fairpass.core.errors import BrokenTask
from fairpass.core.figures import ByTask, Figure, Scored
from fairpass.core.mixins import HasMetrics, HasTraits, SupportsAgents, Trait
from fairpass.core.sample import Attempt, Extraction
from fairpass.core.solver import AgentEnv, Prompt
from fairpass.core.task import Calibration, Context, Scorer, Task
from fairpass.core.text import without_exponents
from fairpass.core.verdict import Reason, Verdict
from fairpass.kinds.tensor import machine, verdicts
from fairpass.kinds.tensor.kernels.controls import EMPTY, controls_for
from fairpass.kinds.tensor.kernels.interface import HEADER, SIGNATURE, Survey, header_of
from fairpass.kinds.tensor.kernels.runner import FLAGS, BadKernel, KernelRunner, open_runner
from fairpass.kinds.tensor.measuring import measuring_env
from fairpass.kinds.tensor.operations import OUTPUT, AnyOperation
from fairpass.languages.language import extract_block
from fairpass.languages.prompts import fenced
from fairpass.scoring import figures, inside, timing

_FILE = "kernel.cpp"
_TAGS = ("c", "cpp", "c++", "cc", "cxx")
_ENTRY_POINT = r"\bkernel\s*\([^;(){}]*\)\s*\{"
_FAST = {0: "right", 1: "right, and faster than the library", 2: "right, and over twice as fast"}
_FEWEST_ROUNDS = 5

_BRIEF = f"""\
Write a kernel in C or C++ for this processor, which computes the following as fast as it can.

{{baseline}}

Define `{SIGNATURE}`. The struct is already declared, so do not declare it.
{{members}}
Each tensor is contiguous, in row-major order, and aligned to 64 bytes. Write every number of the output.

Each call has new random inputs. The result must agree with {{library}}'s to a relative {{tolerance:g}},
and come at {{ratio:g}} times its speed or more. Each gets {{threads}}.
The code is built by gcc with `{FLAGS}`. It may use the standard library,
intrinsics and OpenMP, but no other library, no file and no other process."""

_OPERATION_MEMBERS = "It has the members {inputs}, each a `const float *`, and `float *out`."
_MODULE = """\
{module}

Compute `Model(*get_init_inputs())(*get_inputs())`.
Dropout does nothing, and other layers are in training mode."""
_MODULE_MEMBERS = """\
It has a pointer to each tensor that `forward` takes, under the argument's name, and to each of the model's
own tensors, named as `t->self_conv_weight` is for `self.conv.weight`, or `t->self_layers_0_bias` for
`self.layers[0].bias`. These weights change with each call too. The result goes to `t->out`, or to `t->out0`,
`t->out1` and so on if there are several. float32 is `float`, int64 is `int64_t`, and bool is `uint8_t`."""


class KernelScorer(Scorer, SupportsAgents, HasMetrics, HasTraits):
    """The `kernel` kind, in which C or C++ must give a library's result, at a multiple of its speed."""

    traits = (Trait.MEASURES_QUALITY,)
    is_timed = True
    is_compared_by_passes = True

    kind: Literal["kernel"] = "kernel"
    operation: AnyOperation | None = None
    """What to compute, if the baseline is NumPy."""
    module: Annotated[str, Field(max_length=200_000)] = ""
    """Python that defines `Model`, `get_inputs` and `get_init_inputs`, if the baseline is PyTorch."""
    threads: Annotated[int, Field(ge=1, le=32)] = 1
    min_ratio: Annotated[float, Field(gt=0, le=100)] = 1
    tolerance: Annotated[float, Field(gt=0, le=0.1)] = 1e-4
    measurements: Annotated[int, Field(ge=1, le=2048)] = 32
    """How many timings an agent may take."""
    rounds: Annotated[int, Field(ge=_FEWEST_ROUNDS, le=100)] = 20

    @model_validator(mode="after")
    def _has_one_baseline(self) -> Self:
        if bool(self.operation) == bool(self.module.strip()):
            raise ValueError("give an `operation` or a `module`, and not both")
        return self

    def prompt(self, task: Task) -> Prompt:
        brief = self._brief(task)
        chat, prefix = f"{brief}\n\nReply with the code, in one fenced block.", f"{brief}\n\n```c\n"
        return Prompt(chat, prefix, stop_strings=("```",), is_self_contained=True)

    @contextmanager
    def open_agent_env(self, task: Task, context: Context) -> Iterator[AgentEnv]:
        survey = self._survey(task, context)

        def measured(code: str) -> str:
            verdict = self._verdict(task, code, context, survey, _FEWEST_ROUNDS)
            return f"It is right: {verdict.detail}." if verdict.metrics else f"It fails: {verdict.detail}."

        brief = f"{self._brief(task)}\n\nThis {HEADER} is included first:\n{fenced(header_of(survey), 'c')}"
        with measuring_env(task, context, brief, _FILE, self.measurements, measured) as env:
            yield env

    def extract(self, task: Task, attempt: Attempt, repair: bool) -> Extraction:
        return extract_block(attempt, repair, "C or C++", _TAGS, entry_point=_ENTRY_POINT)

    def calibrate(self, task: Task, reference: str | None, context: Context) -> Calibration:
        """Check the baseline, the machine and any reference. The reference may be slow, but not wrong."""
        with self._open_runner(task, context) as runner:
            survey = runner.survey()
            try:
                runner.build(EMPTY, survey)
            except BadKernel as error:
                if "cannot find -l" in str(error):
                    raise inside.missing("the static C and C++ libraries", "install them") from None
                raise BrokenTask(f"an empty kernel cannot be built: {error}") from None
        if reference is not None:
            verdict = self._verdict(task, reference, context, survey, _FEWEST_ROUNDS)
            if verdict.reason not in (Reason.PASSED, Reason.TOO_SLOW):
                raise BrokenTask(f"with the reference, {verdict.detail}")
        return survey

    def score(self, task: Task, code: str, context: Context) -> Verdict:
        return self._verdict(task, code, context, self._survey(task, context), self.rounds)

    def controls(self, task: Task, context: Context) -> Controls:
        return Controls(list(controls_for(self._survey(task, context), task.reference_code())))

    @classmethod
    def figures(cls, tasks: ByTask, sizes_of_k: Sequence[int]) -> Mapping[str, Figure]:
        found = {
            f"fast_{p}": figures.share(tasks, partial(_is_faster, p), f"fast_{p}", meaning)
            for p, meaning in _FAST.items()
        }
        return found | verdicts.mean_ratio(tasks, "speedup", "speed-up", "kernels")

    def _verdict(self, task: Task, code: str, context: Context, survey: Survey, rounds: int) -> Verdict:
        with self._open_runner(task, context) as runner:
            try:
                runner.build(code, survey)
                times = runner.race(survey, rounds, task.environment.timeout)
            except BadKernel as error:
                return Verdict(error.reason, str(error))
        ratio = timing.speedup(times["baseline"], times["kernel"])
        metrics = {f"{side}_seconds": geometric_mean(seconds) for side, seconds in times.items()}
        against = figures.times_with_span(ratio, f"as fast as {survey['library']}")
        speed = without_exponents(f"{1000 * metrics['kernel_seconds']:.3g}") + f" ms is {against}"
        return verdicts.on_speed(speed, ratio, self.min_ratio, metrics | figures.metrics_of("speedup", ratio))

    def _survey(self, task: Task, context: Context) -> Survey:
        if context.calibration:
            return context.calibration
        with self._open_runner(task, context) as runner:
            return runner.survey()

    def _open_runner(self, task: Task, context: Context) -> AbstractContextManager[KernelRunner]:
        baseline = self.operation.problem if self.operation else {"module": self.module}
        return open_runner(context.sandbox, task.environment, baseline, self.threads, self.tolerance)

    def _brief(self, task: Task) -> str:
        library, baseline, members = "PyTorch", _MODULE.format(module=fenced(self.module)), _MODULE_MEMBERS
        if operation := self.operation:
            inputs = ", ".join(f"`{array}`" for array in operation.arrays if array != OUTPUT)
            library, members = "NumPy", _OPERATION_MEMBERS.format(inputs=inputs)
            baseline = f"{operation.description}\nThe sums start at 0, but `out` does not."
        rules = _BRIEF.format(
            baseline=baseline,
            members=members,
            library=library,
            tolerance=self.tolerance,
            ratio=self.min_ratio,
            threads=machine.threads_in_words(self.threads),
        )
        return f"{task.request.strip()}\n\n{rules}".lstrip()


def _is_faster(p: float, sample: Scored) -> bool:
    return sample.metrics.get("speedup", 0) > p
