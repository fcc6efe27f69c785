"""Compares a submission with the baseline in the task's cost, and in both measures of size."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fairpass.core.sandbox import Sandbox
from fairpass.core.text import some_of
from fairpass.core.verdict import Check, Reason, Verdict
from fairpass.kinds.passes.calibration import PassesCalibration
from fairpass.kinds.passes.failure import Failed
from fairpass.kinds.passes.inside.catalogue import SIZES, TIMED, flag_for, key_for
from fairpass.kinds.passes.pass_runner import PassRunner
from fairpass.kinds.passes.speed import BASELINE_OBJECT, OPTIMISED, SPEEDUP

RATIO, CHECKED = "oz_ratio", "output_checked"
LEAST_SPEEDUP = 0.98
"""Equal code in two builds seldom times alike, so a pass allows for a little noise."""

_TIMING_SECONDS = 2
_LEAST_CLEAR_GAIN = 1.1


def ratio_for(unit: str) -> str:
    """Return the metric that compares a sample with the baseline. It is 0 for a wrong sample."""
    return SPEEDUP if unit == TIMED else RATIO


def verdict_on(
    passes: Sequence[str], runner: PassRunner, calibration: PassesCalibration, sandbox: Sandbox
) -> Verdict:
    checks: list[Check] = []
    unit, environment = runner.target.cost, {"clang": calibration.clang}
    notes = [f"the output is not checked: {why}"] if (why := calibration.why_unchecked) else []
    try:
        sizes, absent = runner.optimise(passes, OPTIMISED)
        runner.run_tests(OPTIMISED, calibration.expected, checks)
        verdict = assess(sizes, runner, calibration, sandbox)
    except Failed as failure:
        return Verdict(
            failure.reason,
            str(failure),
            checks=tuple(checks),
            metrics={ratio_for(unit): 0},
            environment=environment,
            provisional=failure.is_provisional,
        )
    if absent:
        notes.append(f"this LLVM lacks {some_of(sorted(set(absent)))}, so it skipped them")
    metrics = {**verdict.metrics, CHECKED: int(not why)}
    for name in SIZES:
        metrics[name], metrics[f"start_{name}"] = sizes[name], calibration.start[name]
        metrics[f"{key_for(unit)}_{name}"] = calibration.baseline[name]
    return replace(
        verdict,
        checks=(checks[0]._replace(tests=len(checks)),) if checks else (),
        metrics=metrics,
        notes=(*notes, *verdict.notes),
        environment=environment,
    )


def assess(
    sizes: Mapping[str, int], runner: PassRunner, calibration: PassesCalibration, sandbox: Sandbox
) -> Verdict:
    """Compare the build at OPTIMISED with the baseline's, and take it to be right."""
    unit = runner.target.cost
    verdict = (
        _by_speed(runner, calibration, sandbox) if unit == TIMED else _by_size(sizes[unit], unit, calibration)
    )
    others = (_in_words(name, sizes[name], flag_for(unit), calibration) for name in SIZES if name != unit)
    return replace(verdict, detail=". ".join([verdict.detail, *others]))


def _by_size(cost: int, unit: str, calibration: PassesCalibration) -> Verdict:
    start, baseline = calibration.start[unit], calibration.baseline[unit]
    ratio = (start - cost) / (start - baseline)
    return Verdict(
        Reason.PASSED if cost <= baseline else Reason.TOO_LARGE,
        f"{start:,} {unit} became {cost:,}, and -Oz leaves {baseline:,}: {ratio:.4f} of its reduction",
        score=min(max(ratio, 0), 1),
        metrics={RATIO: ratio, "cost": cost, "start_cost": start, "oz_cost": baseline},
    )


def _by_speed(runner: PassRunner, calibration: PassesCalibration, sandbox: Sandbox) -> Verdict:
    runner.restore(BASELINE_OBJECT, calibration.baseline_object)
    with sandbox.alone():
        speed = runner.stopwatch.measure(_TIMING_SECONDS)
    speedup, start = speed.speedup, calibration.start_time
    detail = str(speed) + ", so another timing could fall on the other side" * (
        speedup.low < LEAST_SPEEDUP < speedup.high
    )
    is_clear = start >= _LEAST_CLEAR_GAIN
    notes = () if is_clear else (f"passes matter little: -O3 has only {start:.2f}x the speed of none",)
    if speedup.value >= LEAST_SPEEDUP:
        return Verdict(Reason.PASSED, detail, metrics=speed.metrics, notes=notes)
    saved = max((start - 1 / speedup.value) / (start - 1), 0) if is_clear else 0
    return Verdict(Reason.TOO_SLOW, detail, saved, metrics=speed.metrics, notes=notes)


def _in_words(unit: str, size: int, flag: str, calibration: PassesCalibration) -> str:
    baseline = calibration.baseline[unit]
    if size == baseline:
        return f"It has {size:,} {unit}, as with {flag}"
    gap = f"{abs(size - baseline):,} {'more' if size > baseline else 'fewer'}"
    return f"It has {size:,} {unit}, which is {gap} than with {flag}"
