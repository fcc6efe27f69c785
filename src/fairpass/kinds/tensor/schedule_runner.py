"""Compiles, checks and times one operation's schedules in a workspace."""

import json
import math
import secrets
import shlex
import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from fairpass.core.errors import BrokenTask
from fairpass.core.sandbox import Sandbox
from fairpass.core.task import Environment
from fairpass.core.verdict import Reason
from fairpass.core.workspace import Timed, Workspace, new_file
from fairpass.kinds.tensor import machine
from fairpass.kinds.tensor.codegen import c_source
from fairpass.kinds.tensor.operations import Operation
from fairpass.kinds.tensor.schedule import BadSchedule, Nest
from fairpass.scoring import inside, timing

BLAS = None
"""This stands for NumPy's BLAS where a kernel's library is expected."""

# The compiler is to follow the schedule, and so must not reorder or vectorize loops by itself.
AS_SCHEDULED = "-O2 -fno-tree-vectorize"

# Use -mtune=generic. When tuned for AMD, gcc reloads a vector for each use, which slows a tile by a third.
_COMPILE = (
    "printf '%s\\n' {names} | xargs -P {cores} -I NAME "
    "cc {flags} -march=native -mtune=generic -pipe -shared -fPIC NAME.c -o NAME.so\n"
    "status=$?; rm *.c; exit $status"
)
_NOT_FOUND, _BY_A_SIGNAL = 127, 128
_MOST_COMPILERS = 4
_FEWEST_ROUNDS, _ENOUGH_SECONDS = 3, 1


class ScheduleTrial(NamedTuple):
    """A rough timing of one kernel."""

    seconds: float | None
    complaint: str
    """What went wrong, if `seconds` is None."""


class ScheduleRunner:
    """A workspace for the kernels of one operation."""

    def __init__(
        self, sandbox: Sandbox, workspace: Workspace, operation: Operation, threads: int, timeout: float
    ) -> None:
        self._sandbox, self._workspace = sandbox, workspace
        self._operation, self._threads, self._timeout = operation, threads, timeout
        self._names = (f"kernel-{number}" for number in count())

    def build(self, *nests: Nest, flags: str = AS_SCHEDULED) -> list[str]:
        """Compile the nests, and return their libraries' paths. Raise BadSchedule if a limit is met."""
        sources = {next(self._names): c_source(nest, self._operation) for nest in nests}
        self._workspace.write({f"{name}.c": new_file(text) for name, text in sources.items()})
        flags += " -fopenmp" if self._threads > 1 else " -nostdlib"
        script = _COMPILE.format(
            names=" ".join(sources), cores=min(machine.cores(), _MOST_COMPILERS), flags=flags
        )
        process = self._workspace.run(script, inside.VARIABLES).process
        if process.limit:
            raise BadSchedule(f"the compiler was stopped: {process.limit}")
        if process.status == _NOT_FOUND:
            raise inside.missing("a C compiler, `cc`", "install gcc")
        if process.status:  # fairpass generated the code, so the schedule is not at fault.
            raise BrokenTask(f"the C compiler failed: {process.stdout[-1000:]}", Reason.BROKEN_ENVIRONMENT)
        return [f"{machine.FOLDER}/{name}.so" for name in sources]

    def try_out(self, libraries: Sequence[str], fastest: float = math.inf) -> list[ScheduleTrial]:
        """Time kernels roughly.

        A kernel is cut short if it is far slower than `fastest` or than an earlier kernel.
        """
        return self._trials(libraries, fastest, self._variables(blas_threads=1))

    def try_blas(self) -> float:
        ((seconds, complaint),) = self._trials([BLAS], math.inf, self._variables(self._threads))
        if seconds is None:
            raise BrokenTask(f"NumPy failed: {complaint}", Reason.BROKEN_ENVIRONMENT)
        return seconds

    def time_in_turn(self, libraries: Mapping[str, str | None], rounds: int) -> dict[str, list[float]]:
        """Return the seconds of one run in each round. Raise BadSchedule at the first wrong output."""
        problems = [self._new_problem() for _ in range(rounds)]
        contenders = {name: partial(self._lap, library, problems) for name, library in libraries.items()}
        laps = timing.in_turn(self._sandbox, contenders, rounds, _is_too_slow_to_go_on)
        return {name: [lap.seconds / int(lap.answer) for lap in own] for name, own in laps.items()}

    def _trials(
        self, libraries: Sequence[str | None], fastest: float, variables: Mapping[str, str]
    ) -> list[ScheduleTrial]:
        job = {"problem": self._new_problem(), "libraries": libraries, "threads": self._threads}
        job |= {"timeout": self._timeout, "fastest": fastest}
        with self._sandbox.alone():
            result = inside.ask(self._workspace, "trials", job, variables)
        if result.reply is None:
            raise BrokenTask(f"cannot time the kernels: {result.complaint}", Reason.BROKEN_ENVIRONMENT)
        return [ScheduleTrial(*one) for one in result.reply]

    def _lap(self, library: str | None, problems: Sequence[Mapping[str, Any]], number: int) -> Timed:
        job = {"problem": problems[number], "library": library, "cpu_seconds": self._threads * self._timeout}
        script = f"echo {shlex.quote(json.dumps(job))} | {inside.command_for('lap')}"
        # BLAS's idle threads spin, so BLAS gets only one thread while a kernel is timed.
        lap = self._workspace.time(script, self._variables(1 if library else self._threads), b".")
        process, said = lap.process, lap.process.stdout.strip()
        if lap.answer.isdigit() and not (process.status or process.limit):
            return lap
        if said.startswith("mistake: "):
            raise BadSchedule(said.removeprefix("mistake: "), Reason.WRONG_ANSWER)
        if process.status == _BY_A_SIGNAL + signal.SIGPROF:
            raise BadSchedule(f"one run takes more than {job['cpu_seconds']:.3g} CPU seconds", Reason.TIMEOUT)
        problem = process.limit or said[-1000:] or f"status {process.status}"
        raise BrokenTask(
            f"cannot time {'the kernel' if library else 'NumPy'}: {problem}", Reason.BROKEN_ENVIRONMENT
        )

    def _new_problem(self) -> dict[str, Any]:
        return self._operation.problem | {"seed": secrets.randbits(64)}

    def _variables(self, blas_threads: int) -> dict[str, str]:
        return machine.variables(self._threads, blas_threads)


@contextmanager
def open_runner(
    sandbox: Sandbox, environment: Environment, operation: Operation, threads: int
) -> Iterator[ScheduleRunner]:
    with sandbox.open(machine.layout_for(environment, threads)) as workspace:
        yield ScheduleRunner(sandbox, workspace, operation, threads, environment.timeout)


def _is_too_slow_to_go_on(laps: Mapping[str, Sequence[Timed]]) -> bool:
    return any(
        len(own) >= _FEWEST_ROUNDS and sum(lap.seconds for lap in own) > _ENOUGH_SECONDS
        for own in laps.values()
    )
