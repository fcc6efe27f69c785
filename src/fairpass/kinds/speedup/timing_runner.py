"""Times versions of a project against each other. Each run has a new sandbox, so it cannot reuse results."""

import json
import math
import secrets
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from fairpass.core.errors import BrokenTask
from fairpass.core.task import Frozen
from fairpass.core.verdict import Reason, Verdict
from fairpass.core.workspace import Layout, Timed, new_file
from fairpass.environments.recipe import Script
from fairpass.kinds.speedup import rule
from fairpass.kinds.speedup.inside.workload import INPUTS
from fairpass.languages.python.program import reason_for_exception
from fairpass.projects.diagnosis import last_line
from fairpass.projects.runner import Changes, ProjectRunner, ReferenceChanges
from fairpass.scoring import blame, inside, timing
from fairpass.scoring.tolerance import Tolerance

BASE = "base"

_PROGRAMS = inside.mount_beside(__file__)
_WORKLOAD = f"python {_PROGRAMS.inside}/workload.py"
_BUILT = ".fairpass-built.tar"
# Compile beforehand, or a patch would be charged for compiling the files that it changed.
_BUILD = f"""
mapfile -d '' code; set -- "${{code[@]/#/./}}"
touch /tmp/before; sleep 0.01
{{rebuild}}
[ $# = 0 ] || {{ touch "$@"; python -m compileall -qq "$@"; }} || true
find . ! -type d -newer /tmp/before -print0 | tar --create --null --files-from=- --file=/tmp/{_BUILT}"""
_FEWEST_ROUNDS = 4


class Workloads(Frozen):
    """The programs that are timed, and how their outputs are compared."""

    workload: Annotated[Script, Field(min_length=1)]
    hidden_workloads: Annotated[tuple[Script, ...], Field(max_length=50)] = ()
    rebuild: Script = ""
    rounds: Annotated[int, Field(ge=_FEWEST_ROUNDS, le=100)] = 8
    tolerance: Tolerance = Tolerance(absolute=1e-12, relative=1e-9)

    @property
    def workloads(self) -> tuple[str, ...]:
        return (self.workload, *self.hidden_workloads)


class WorkloadFault(Exception):
    """The named version of the project failed to build, or gave the wrong output."""

    def __init__(self, name: str, verdict: Verdict) -> None:
        super().__init__(verdict.detail)
        self.name, self.verdict = name, verdict


class TimingRunner(NamedTuple):
    """Builds and times the versions of one project."""

    runner: ProjectRunner
    settings: Workloads
    trust: ReferenceChanges

    def run(self, patches: Mapping[str, str], hopeless: str = "") -> dict[str, rule.Rounds]:
        """Return the times of the base and of each patch, or raise WorkloadFault or DoesNotApply.

        Timing stops early if the patch that `hopeless` names is clearly no faster than the base.
        """
        versions = {name: self._built(name, patch) for name, patch in {BASE: "", **patches}.items()}
        workloads = self.settings.workloads
        inputs = list(map(self._inputs_for, workloads))
        contenders = {
            f"{name} {number}": partial(self._time, changes, workloads[number], inputs[number])
            for number in range(len(workloads))
            for name, changes in versions.items()
        }

        def is_settled(times: Mapping[str, Sequence[Timed]]) -> bool:
            for contender, its_own in times.items():
                name, _, number = contender.rpartition(" ")
                self._check(name, its_own[-1], times[f"{BASE} {number}"][-1])
            if not hopeless or len(times[f"{BASE} 0"]) < _FEWEST_ROUNDS:
                return False
            seconds = rounds_of(times, versions, len(workloads))
            return rule.speedup_over(seconds[BASE], seconds[hopeless]).high < rule.LEAST_SPEEDUP - 0.05

        times = timing.in_turn(self.runner.context.sandbox, contenders, self.settings.rounds, is_settled)
        for number in range(len(workloads)):
            if len({one.answer for one in times[f"{BASE} {number}"]}) == 1:
                raise BrokenTask(
                    "the workload has the same output for every input, so it could be hard-coded"
                )
        return rounds_of(times, versions, len(workloads))

    @property
    def _layout(self) -> Layout:
        return self.runner.built.layout.with_mounts(_PROGRAMS)._replace(reporting=False)

    def _variables(self, workload: str = "") -> dict[str, str]:
        seed = str(self.runner.context.seed)
        return {"PYTHONHASHSEED": seed, **self.runner.built.variables, "FAIRPASS_WORKLOAD": workload}

    def _built(self, name: str, patch: str) -> Changes:
        """Return the files for a new sandbox: the patched files, and an archive of their build products."""
        with self.runner.context.sandbox.open(self._layout) as workspace:
            changes = self.runner.apply(workspace, patch, self.trust).changes
            code = "\0".join(path for path, one in changes.items() if path.endswith(".py") and one.content)
            script = f"set -e; {self.runner.built.setup}{_BUILD}"
            script = script.replace("{rebuild}", self.settings.rebuild if patch else "")
            process = workspace.run(script, self._variables(), stdin=code).process
            if process.limit or process.status:
                detail = f"it cannot be built: {process.limit or last_line(process.stdout)}"
                raise WorkloadFault(name, Verdict(Reason.BUILD_FAILED, detail, output=process.stdout))
            archive = b"".join(workspace.read(f"/tmp/{_BUILT}"))
        return {**changes, _BUILT: new_file(archive)}

    def _inputs_for(self, workload: str) -> list[bytes]:
        """Make each round's input with the base's code, from seeds that nobody has seen."""
        seeds = " ".join(str(secrets.randbits(63)) for _ in range(self.settings.rounds))
        with self.runner.context.sandbox.open(self._layout) as workspace:
            script = f"{self.runner.built.setup}\n{_WORKLOAD} {seeds}"
            process = workspace.run(script, self._variables(workload)).process
            if process.limit or process.status:
                cause = process.limit or last_line(process.stdout)
                raise BrokenTask(f"the workload cannot make its inputs: {cause}\n{process.stdout}")
            return [b"".join(workspace.read(f"{INPUTS}/{number}")) for number in range(self.settings.rounds)]

    def _time(self, changes: Changes, workload: str, inputs: Sequence[bytes], number: int) -> Timed:
        with self.runner.context.sandbox.open(self._layout) as workspace:
            workspace.write(changes)
            workspace.run(f"tar --extract --file={_BUILT}; rm {_BUILT}", self._variables())
            script = f"{self.runner.built.setup}\nexec {_WORKLOAD}"
            return workspace.time(script, self._variables(workload), inputs[number])

    def _check(self, name: str, own: Timed, base: Timed) -> None:
        process = own.process
        if process.limit or process.status or not own.answer:
            reason, detail = blame.explain_exit(process, self.runner.recipe)
            if not process.limit and process.status > 0 and process.stdout.strip():
                detail = last_line(process.stdout)
                reason = reason_for_exception(detail)
            raise WorkloadFault(
                name, Verdict(reason, f"the workload failed: {detail}", output=process.stdout)
            )
        if base.answer and (found := output_difference(base.answer, own.answer, self.settings.tolerance)):
            raise WorkloadFault(
                name, Verdict(Reason.WRONG_ANSWER, f"the workload's {found}", output=process.stdout)
            )


def rounds_of(
    times: Mapping[str, Sequence[Timed]], names: Iterable[str], count: int
) -> dict[str, rule.Rounds]:
    """Group the times of `count` workloads by version, adjusting each for start-up time beyond the base's."""
    return {
        name: [timing.adjusted_times(times[f"{name} {n}"], times[f"{BASE} {n}"]) for n in range(count)]
        for name in names
    }


def output_difference(expected: bytes, got: bytes, tolerance: Tolerance) -> str:
    """Describe where two JSON outputs first differ, or return an empty string if they agree."""
    if expected == got:
        return ""
    try:
        pending: list[tuple[str, Any, Any]] = [("output", json.loads(expected), json.loads(got))]
    except (ValueError, RecursionError):
        return "its output is not whole"
    while pending:
        place, one, other = pending.pop()
        if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
            pending += ((f"{place}[{at}]", one[at], other[at]) for at in reversed(range(len(one))))
        elif isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
            pending += ((f"{place}[{key!r:.40}]", one[key], other[key]) for key in reversed(one))
        elif not _is_same(one, other, tolerance):
            return f"{place} is {json.dumps(other)[:120]}, and was {json.dumps(one)[:120]}"
    return ""


def _is_same(one: Any, other: Any, tolerance: Tolerance) -> bool:
    if not (isinstance(one, float) and isinstance(other, float)):
        return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)
    is_close = math.isclose(one, other, rel_tol=tolerance.relative, abs_tol=tolerance.absolute)
    return is_close or (math.isnan(one) and math.isnan(other))
