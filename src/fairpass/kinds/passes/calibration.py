"""Records what the unoptimised program does, and what the baseline makes of it."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from fairpass.core.errors import BrokenTask
from fairpass.core.task import Frozen
from fairpass.core.text import shortened
from fairpass.core.verdict import Reason
from fairpass.kinds.passes.failure import Failed
from fairpass.kinds.passes.inside.catalogue import TIMED, baseline_for, flag_for
from fairpass.kinds.passes.inside.llvm import why_not_optnone
from fairpass.kinds.passes.pass_runner import Behaviour, PassRunner
from fairpass.kinds.passes.program import PassesProgram
from fairpass.kinds.passes.speed import BASELINE_OBJECT, OPTIMISED

_CANNOT_START = (126, 127)
_UNDEFINED = re.compile(r"undefined (?:reference to [`']|symbol: )([^'\n]+)")
_TIMING_SECONDS = 0.1
_VARIES = "its output varies from run to run"


class PassesCalibration(Frozen):
    """A program's unoptimised sizes and behaviour, and its sizes after the baseline."""

    clang: str
    start: dict[str, int]
    baseline: dict[str, int]
    expected: tuple[Behaviour, ...]
    """It is empty if the program is not to be run."""
    why_unchecked: str
    """Why a run of the program cannot show that it still works, or an empty string if it can."""
    start_time: float
    """For a timed task, the run time with no passes, as a multiple of the baseline's."""
    baseline_object: str
    """For a timed task, the baseline's object file in base64, so that no sample has to build it again."""
    seconds: float


def calibrate(open_runner: Callable[[], AbstractContextManager[PassRunner]], clang: str) -> PassesCalibration:
    """Calibrate a task. Each build has its own workspace, since tests may leave files behind."""
    started, start_time, baseline_object = time.monotonic(), 1.0, ""
    with _blaming("with no passes"), open_runner() as runner:
        target, start = runner.target, runner.optimise([]).sizes
        try:
            expected = _unoptimised_behaviour(runner)
            why_unchecked = _doubt_about(expected) if target.may_be_unchecked else ""
        except Failed as failure:
            expected, why_unchecked = (), _excuse(failure, target, "with no passes")
    unit, flag = target.cost, flag_for(target.cost)
    with _blaming(f"with {flag}"), open_runner() as runner:
        baseline = runner.optimise([baseline_for(unit)], BASELINE_OBJECT).sizes
        _require_a_gain(runner, start, baseline)
        try:
            runner.run_tests(BASELINE_OBJECT, expected, [])
        except Failed as failure:
            expected, why_unchecked = (), _excuse(failure, target, f"with {flag}")
        if unit == TIMED:
            baseline_object = runner.saved(BASELINE_OBJECT)
            runner.optimise([], OPTIMISED)
            start_time = 1 / runner.stopwatch.measure(_TIMING_SECONDS).speedup.value
    return PassesCalibration(
        clang=clang,
        start=start,
        baseline=baseline,
        expected=expected,
        why_unchecked=why_unchecked,
        start_time=start_time,
        baseline_object=baseline_object,
        seconds=time.monotonic() - started,
    )


def rechecked(calibration: PassesCalibration, runner: PassRunner) -> PassesCalibration:
    """Run the unoptimised build again, and drop its recorded behaviour if that has changed.

    A program that seeds its random numbers with the time can repeat itself throughout its calibration.
    """
    with _blaming("with no passes"):
        try:
            runner.run_tests(runner.compiled.unoptimised, calibration.expected, [])
        except Failed as failure:
            if failure.reason == Reason.WRONG_ANSWER:
                why = _excuse(Failed(failure.reason, _VARIES), runner.target, "with no passes")
                return calibration.model_copy(update={"expected": (), "why_unchecked": why})
    return calibration


@contextmanager
def _blaming(build: str) -> Iterator[None]:
    try:
        yield
    except Failed as failure:
        raise BrokenTask(f"{build}, {failure}") from None


def _unoptimised_behaviour(runner: PassRunner) -> tuple[Behaviour, ...]:
    target, found = runner.target, []
    if target.all_tests:
        runner.link(runner.compiled.unoptimised)
    # A program that nobody wrote a case for may only print its usage, which is not worth timing.
    must_succeed = target.may_be_unchecked and target.cost == TIMED
    for number, test in enumerate(target.all_tests, 1):
        found.append(seen := runner.behaviour_in(test, number))
        if (
            seen.has_crashed
            or seen.status in _CANNOT_START
            or (seen.status and (test.must_succeed or must_succeed))
        ):
            said = f": {said}" if (said := seen.complaint or seen.start.strip()) else ""
            raise Failed(Reason.BROKEN_TASK, f"test {number} ends with status {seen.status}{said}")
    return tuple(found)


def _doubt_about(expected: tuple[Behaviour, ...]) -> str:
    """Return why these runs show little. They are still compared, since a difference would be a fault."""
    if any(seen.start.strip() and not seen.status for seen in expected):
        return ""
    if not expected:
        return "it has no tests"
    status = expected[0].status
    return f"it ends with status {status}, as if it needed some input" if status else "it prints nothing"


def _excuse(failure: Failed, target: PassesProgram, build: str) -> str:
    """Return why the program is graded without being run, or raise the failure if it has to run."""
    if not target.may_be_unchecked or target.cost == TIMED:
        raise failure
    if absent := _UNDEFINED.search(str(failure)):
        return f"it does not link without `{shortened(absent[1])}`"
    return f"{build}, {shortened(' '.join(str(failure).split()), 200)}"


def _require_a_gain(runner: PassRunner, start: dict[str, int], baseline: dict[str, int]) -> None:
    unit = runner.target.cost
    if unit == TIMED:
        if baseline["instructions"] == start["instructions"] and runner.forbids_passes():
            raise BrokenTask(why_not_optnone(unit))
    elif baseline[unit] >= start[unit]:
        problem = f"-Oz does not shrink the program, which has {start[unit]:,} {unit}"
        raise BrokenTask(f"{problem}; {why_not_optnone(unit)}" if runner.forbids_passes() else problem)
