"""Decides which units are verified and which are to blame, and makes the verdict."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping, Sequence

from fairpass.core.figures import ByTask, Figure
from fairpass.core.text import counted, some_of
from fairpass.core.verdict import Check, Reason, Verdict
from fairpass.kinds.translate import declarations
from fairpass.kinds.translate.crate_runner import Crate, CrateRefused, CrateRunner, UnitFault
from fairpass.kinds.translate.inside.library import Library, Unit, lines_run, reached
from fairpass.scoring.figures import metric, share

UNITS, LINES, WRITTEN, COMPILES, UNSAFE = (
    "units_verified",
    "lines_verified",
    "units_written",
    "compiles",
    "unsafe",
)
LINES_RUN = "lines_run"

_MOST_SEARCHES = 5
_SPLIT = UnitFault(Reason.NOT_RUN, "it shares a variable with a unit that is still in C")
_UNTRIED = UnitFault(Reason.NOT_RUN, "too many units before it fail from end to end")
_NOT_NEEDED = UnitFault(Reason.NOT_RUN, "another unit is wrong, so it was not tested from end to end")
_BLAMELESS = (Reason.NOT_RUN, Reason.MISSING_FUNCTION)


def verdict_on(
    runner: CrateRunner, patch: str, counted_units: Sequence[Unit], stop_early: bool = False
) -> Verdict:
    try:
        crate = runner.build(patch)
    except CrateRefused as refusal:
        metrics = {UNITS: 0.0, LINES: 0.0, LINES_RUN: 0.0, WRITTEN: 0.0, COMPILES: 0.0}
        return Verdict(refusal.reason, str(refusal), metrics=metrics, output=refusal.output)
    library = runner.prepared.library
    faults = _with_blame(library, runner.faults_of(crate, crate.units), crate)
    # The end-to-end tests can only find more wrong answers, so they would leave such a reason as it is.
    if stop_early and {fault.reason for fault in faults.values()} - {*_BLAMELESS} == {Reason.WRONG_ANSWER}:
        faults = dict.fromkeys((unit.name for unit in crate.units), _NOT_NEEDED) | faults
    elif any(not unit.unchecked and unit.name not in faults for unit in crate.units):
        with runner.whole(crate) as problem_with:
            faults = _from_end_to_end(library, crate, faults, problem_with)
    return _verdict(library, crate, faults, counted_units)


def _with_blame(library: Library, failed: Mapping[str, UnitFault], crate: Crate) -> dict[str, UnitFault]:
    """Return each unit's fault. A unit that depends on a wrong unit is neither verified nor blamed."""
    reach, faults = library.reach(), {}
    # The calls in the Rust code are only inferred, so they can clear a unit of blame but cannot fail a unit.
    either = {unit.name: {*unit.needs} for unit in library.units}
    either |= {name: calls | either.get(name, set()) for name, calls in crate.calls.items()}
    reach |= {name: reached(either, either[name]) for name in failed}
    for name in (unit.name for unit in crate.units):
        wrong = [one for one in failed if one in reach[name] and not (name in failed and name in reach[one])]
        if wrong:
            faults[name] = UnitFault(Reason.NOT_RUN, f"it rests on {wrong[0]}, which is not verified")
        elif name in failed:
            faults[name] = failed[name]
    return faults


def _from_end_to_end(
    library: Library,
    crate: Crate,
    faults: dict[str, UnitFault],
    problem_with: Callable[[Collection[str]], str],
) -> dict[str, UnitFault]:
    """While the end-to-end tests fail, find the first unit that breaks them, and add a fault for it."""

    def problem_without_splits(some: list[str]) -> str:
        return problem_with(_unsplit(library, some))

    for searches in range(1, _MOST_SEARCHES + 1):
        sound = [unit.name for unit in crate.units if unit.name not in faults]
        if not sound or not (problem := problem_with(sound)):
            break
        if split := set(sound) - set(_unsplit(library, sound)):
            found = dict.fromkeys(split, _SPLIT)
        else:
            starts = [sound[:count] for count in range(1, len(sound))]
            first = bisect_left(starts, True, key=lambda some: bool(problem_without_splits(some)))
            problem = problem_without_splits(sound[: first + 1]) or problem
            found = _with_blame(library, {sound[first]: UnitFault(Reason.WRONG_ANSWER, problem)}, crate)
        if searches == _MOST_SEARCHES:
            found = dict.fromkeys(sound if split else sound[first:], _UNTRIED) | found
        faults = found | faults
    return faults


def _unsplit(library: Library, names: Sequence[str]) -> list[str]:
    """Return the units that can run in Rust without sharing a variable with a unit that stays in C."""
    kept, reach = set(names), library.reach()
    while True:
        in_c = {variable for unit in library.units if unit.name not in kept for variable in unit.variables}
        split = {unit.name for unit in library.units if not in_c.isdisjoint(unit.variables)}
        if not (gone := {name for name in kept if name in split or reach[name] & split}):
            return [name for name in names if name in kept]
        kept -= gone


def figures_of_crates(tasks: ByTask) -> dict[str, Figure]:
    figures = {COMPILES: share(tasks, metric(COMPILES), "crates that compile")}
    built = [[one for one in samples if UNSAFE in one.metrics] for samples in tasks]
    if built := list(filter(None, built)):
        figures[UNSAFE] = share(built, metric(UNSAFE), "unsafe Rust", "of the lines of functions and macros")
    return figures


def coverage_of(unit: Unit) -> str:
    """Say how much of a unit's C its cases run."""
    (lines, missed), verb = unit.coverage, "covers" if unit.cases == 1 else "cover"
    said = f"{counted(unit.cases, 'case')} {verb} {unit.coverage.run} of {counted(lines, 'line')} of its C"
    return f"{said}; none reaches {unit.file}:{some_of(list(map(str, missed)), 6)}" if missed else said


def _fault_of(unit: Unit, faults: Mapping[str, UnitFault], written: Collection[str]) -> UnitFault | None:
    if unit.name not in written:
        signature = " ".join(declarations.signature_of(unit).split())
        return UnitFault(Reason.MISSING_FUNCTION, f"it is not in the crate, which must export `{signature}`")
    if unit.unchecked and unit.name not in faults:
        return UnitFault(Reason.NOT_RUN, f"{unit.unchecked}: {coverage_of(unit)}")
    return faults.get(unit.name)


def _verdict(
    library: Library, crate: Crate, faults: Mapping[str, UnitFault], counted_units: Sequence[Unit]
) -> Verdict:
    written, wanted = {unit.name for unit in crate.units}, {unit.name for unit in counted_units}
    blamed = {name: fault for name, fault in faults.items() if fault.reason not in _BLAMELESS}
    # Any other unit counts only if it is shown to be wrong.
    units = [unit for unit in library.in_order() if unit.name in wanted or unit.name in blamed]
    unit_faults = {unit.name: _fault_of(unit, faults, written) for unit in units}
    verified = [unit for unit in units if not unit_faults[unit.name]]
    checks = tuple(
        Check(unit.name, 0, 1, *(unit_faults[unit.name] or (Reason.PASSED, coverage_of(unit))))
        for unit in units
    )
    metrics = {
        UNITS: len(verified) / len(units),
        LINES: sum(unit.lines for unit in verified) / max(1, sum(unit.lines for unit in units)),
        LINES_RUN: lines_run(verified, library.units),
        WRITTEN: len(written & wanted) / len(wanted),
        COMPILES: 1.0,
        UNSAFE: crate.unsafe_share,
    }
    progress = f"{len(verified)} of {counted(len(units), 'unit')} verified"
    if culprit := next((unit for unit in units if unit.name in blamed), None):
        reason, problem = blamed[culprit.name]
        detail = f"{progress}; {culprit.name} ({culprit.file}:{culprit.line}) is wrong: {problem}"
    elif len(verified) < len(units):
        rest = [name for name, fault in unit_faults.items() if fault]
        reason, detail = Reason.INCOMPLETE, f"{progress}; the rest are {some_of(rest)}"
    else:
        reason, detail = Reason.PASSED, progress
    return Verdict(reason, detail, metrics[UNITS], checks, metrics)
