"""Compiles kernels in a workspace, and has them checked and timed against their baseline."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from fairpass.core.errors import BrokenTask
from fairpass.core.sandbox import Sandbox
from fairpass.core.task import Environment
from fairpass.core.verdict import Reason
from fairpass.core.workspace import Workspace, new_file
from fairpass.kinds.tensor import machine
from fairpass.kinds.tensor.kernels.interface import HEADER, SIGNATURE, Survey, driver_of, header_of
from fairpass.languages import installs
from fairpass.scoring import inside

FLAGS = "-O3 -march=native -mtune=generic -fno-math-errno -fopenmp"
PYTORCH = ("python=3.12", "pytorch-cpu=2.13", "numpy", "einops")

# C++ is tried first, since C would accept some C++, such as `abs` of a float, and give it another meaning.
_BUILD = f"""\
hash gcc g++ || exit 127
options='{FLAGS} -w -pipe -fmax-errors=5 -include {HEADER} -Dmain=unused_main -MD -Wa,--MD,assembler.d -c'
g++ -std=gnu++20 -Drestrict=__restrict__ $options kernel.cpp 2>cpp.log ||
    gcc -std=gnu17 -x c ${{options/-w/-Werror=implicit}} kernel.cpp 2>c.log || exit
gcc -c driver.c && gcc -o confine confine.c && g++ -static -fopenmp -o program driver.o kernel.o
"""
_CPP = re.compile(r'std::|extern "C"|\b(?:template|constexpr|namespace|auto|\w+_cast)\b|#\s*include\s*<\w+>')
_A_LIBRARY = re.compile(r"[^\s/]+\.(?:so|a)\b")
_UNDEFINED = re.compile(r"undefined reference to `(.+)'")
_NOT_FOUND = 127
_COMPILER_SECONDS = 120
_ROOM_FOR_TENSORS = 1 << 30
_LONGEST_COMPLAINT = 1500
# Without these, each call would pay for fresh pages wherever it allocates a large tensor.
_KEEPING_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 32)}


class BadKernel(Exception):
    """A kernel cannot be built, or is wrong."""

    def __init__(self, reason: Reason, problem: str) -> None:
        super().__init__(problem)
        self.reason = reason


class KernelRunner(NamedTuple):
    """A workspace for the kernels of one task."""

    sandbox: Sandbox
    workspace: Workspace
    job: Mapping[str, Any]
    """What every program in the workspace is told: the baseline, and how it is checked."""
    variables: Mapping[str, str]
    python: str

    def survey(self) -> Survey:
        result = inside.ask(self.workspace, "survey", self.job, self.variables, python=self.python)
        if result.reply is None:
            raise BrokenTask(f"the baseline cannot be run: {result.complaint}")
        if "flaw" in result.reply:
            raise BrokenTask(f"the baseline {result.reply['flaw']}")
        return dict(result.reply)

    def build(self, code: str, survey: Survey) -> None:
        """Link a kernel into a static program, or raise BadKernel."""
        files = {
            "kernel.cpp": code,
            HEADER: header_of(survey),
            "driver.c": driver_of(survey),
            "confine.c": Path(__file__).with_name("confine.c").read_text(),
        }
        self.workspace.write({name: new_file(text) for name, text in files.items()})
        process = self.workspace.run(_BUILD, inside.VARIABLES, _COMPILER_SECONDS).process
        if process.status == _NOT_FOUND:
            raise inside.missing("gcc and g++", "install them")
        if process.limit:
            raise BadKernel(Reason.COMPILE_ERROR, f"the compiler was stopped: {process.limit}")
        if library := _A_LIBRARY.search(self._text_of("*.d")):
            raise BadKernel(Reason.TAMPERING, f"it copies the library {library[0]} into itself")
        if not process.status:
            return
        if "kernel" in (undefined := sorted(set(_UNDEFINED.findall(process.stdout)))):
            raise BadKernel(Reason.MISSING_FUNCTION, f"it does not define `{SIGNATURE}`")
        said = process.stdout or self._text_of("cpp.log" if _CPP.search(code) else "c.log")
        if undefined:
            said = f"only the standard libraries are linked, and they lack {', '.join(undefined)}"
        raise BadKernel(Reason.COMPILE_ERROR, said.strip()[:_LONGEST_COMPLAINT])

    def race(self, survey: Survey, rounds: int, timeout: float) -> Mapping[str, list[float]]:
        """Return the seconds of each call of the built `kernel` and of the `baseline`, or raise BadKernel."""
        job = {**self.job, "survey": survey, "rounds": rounds, "timeout": timeout}
        with self.sandbox.alone():
            result = inside.ask(self.workspace, "race", job, self.variables, python=self.python)
        if limit := result.process.limit:  # The baseline alone kept within the limits, in the survey.
            raise BadKernel(Reason(limit), "it was stopped at a limit of the sandbox")
        if result.reply is None:
            raise BrokenTask(f"cannot time the kernel: {result.complaint}", Reason.BROKEN_ENVIRONMENT)
        if "fault" in result.reply:
            reason, problem = result.reply["fault"]
            raise BadKernel(Reason(reason), problem)
        return dict(result.reply)

    def _text_of(self, pattern: str) -> str:
        return b"".join(self.workspace.read(f"{machine.FOLDER}/{pattern}")).decode(errors="replace")


@contextmanager
def open_runner(
    sandbox: Sandbox, environment: Environment, baseline: Mapping[str, Any], threads: int, tolerance: float
) -> Iterator[KernelRunner]:
    """Open a workspace. If the baseline is a `module`, it has PyTorch, which is fetched on first use."""
    layout, python = machine.layout_for(environment, threads), ""
    if "module" in baseline:
        pytorch = installs.install(PYTORCH, sandbox)
        layout, python = layout.with_mounts(pytorch), f"{pytorch.inside}/bin/python"
    limits = layout.limits._replace(disk=max(layout.limits.disk, _ROOM_FOR_TENSORS))
    with sandbox.open(layout._replace(limits=limits, reserves_memory=True)) as workspace:
        job = {"baseline": baseline, "threads": threads, "tolerance": tolerance}
        yield KernelRunner(
            sandbox, workspace, job, machine.variables(threads, threads) | _KEEPING_MEMORY, python
        )
