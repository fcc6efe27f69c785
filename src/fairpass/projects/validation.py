"""Validates a task on this machine: its reference must pass repeatedly, and an empty patch must fail."""

import re
from collections.abc import Collection, Sequence

from fairpass.core.errors import BrokenTask
from fairpass.core.mixins import gives_partial_credit
from fairpass.core.task import Context, Task
from fairpass.core.text import counted, some_of
from fairpass.core.verdict import Reason
from fairpass.environments.plan import BuildPlan
from fairpass.environments.recipe import recipe_of
from fairpass.projects import commands, diagnosis, releases, repeats, stand_ins, verdicts
from fairpass.projects.calibration import RepoCalibration, StandIn
from fairpass.projects.copies import find_copies, without_copies
from fairpass.projects.protection import is_test_file
from fairpass.projects.results import EVERY_TEST, FAILED, PASSED, SKIPPED, XFAILED
from fairpass.projects.runner import DoesNotApply, ProjectRunner, ReferenceChanges, TestRun
from fairpass.projects.scorer import calibrate_on_first_working_plan
from fairpass.projects.start import without_the_original
from fairpass.projects.suite import Suite
from fairpass.sandbox.layers import Layers
from fairpass.scoring.limits import seconds_for_reference, seconds_for_sample

_FEWEST_RUNS, _MOST_RUNS = 2, 5
_SECONDS_FOR_FURTHER_RUNS = 2
_MOST_SET_ASIDE = 0.2
_IN_PYTHONS_LIBRARY = re.compile(r"/(?!.*-packages/).*\.pyc?$")


def validate(task: Task, suite: Suite, reference: str | None, context: Context) -> RepoCalibration:
    if not suite.fail_to_pass:
        raise BrokenTask("the task has no test in `fail_to_pass`", Reason.BAD_LABEL)
    recipe = recipe_of(task)
    needs_pytest = commands.may_run_pytest(recipe, suite.ids)

    def validate_on_plan(runner: ProjectRunner, plan: BuildPlan) -> RepoCalibration:
        calibration = _validate_on(runner, plan, reference)
        takes_much_out = gives_partial_credit(task.scorer) and suite.setup_patch and runner.built.layout.tree
        if takes_much_out and reference:
            calibration = _with_copies_hidden(calibration, runner, reference)
        return _with_a_stand_in(calibration, without_copies(runner, calibration.copies), reference or "")

    return calibrate_on_first_working_plan(task, suite, context, needs_pytest, validate_on_plan)


def calibrate_passing_tests(runner: ProjectRunner, plan: BuildPlan, reference: str) -> RepoCalibration:
    """Calibrate a task whose tests, if it has any, need only go on passing."""
    calibration = RepoCalibration(
        plan=plan, environment=dict(runner.built.facts), trust=runner.reference_changes(reference)
    )
    if not runner.suite.ids:
        return calibration
    runs = _reference_runs(runner, reference, calibration.trust, seconds_for_reference(runner.recipe))
    return _calibrated_from(runs, runner.suite, calibration, runner.suite.ids, "with the reference")


def calibrate_on_what_passes(
    runner: ProjectRunner, plan: BuildPlan, reference: str, trusted: ReferenceChanges
) -> RepoCalibration:
    """Calibrate a whole library, setting aside the few tests that its reference does not always pass.

    If the suite lists no tests, they are all those that the command runs.
    """
    who, blank = "with the reference", RepoCalibration(plan=plan, environment=dict(runner.built.facts))
    runs = _reference_runs(runner, reference, trusted, seconds_for_reference(runner.recipe))
    reported = runs[0].results.tests
    ran = [name for name, test in reported.items() if test.status in (PASSED, FAILED)]
    listed = list(dict.fromkeys(runner.suite.ids or ran or reported))
    shortfalls = ((one, blank.shortfall(one, run.results)) for one in listed for run in runs)
    failing = {one: shortfall for one, shortfall in shortfalls if shortfall}
    if runs[0].process.limit or not listed or len(failing) > _MOST_SET_ASIDE * len(listed):
        raise diagnosis.explain(runs[0], runner.suite, failing, who)
    passing = tuple(one for one in listed if one not in failing)
    suite = runner.suite.model_copy(update={"fail_to_pass": passing, "pass_to_pass": ()})
    found = {"trust": trusted, "passing": passing, "set_aside": frozenset(failing)}
    calibration = _calibrated_from(runs, suite, blank, passing, who).model_copy(update=found)
    if failing:
        first = next(iter(failing.values()))
        cause = diagnosis.gist(first.message) or first.status
        note = f"the reference does not always pass {counted(len(failing), 'test')} here ({cause})"
        calibration = _with_note(calibration, f"{note}, now set aside: {some_of(list(failing))}")
    return _with_copies_hidden(calibration, runner._replace(suite=suite), reference)


def _validate_on(runner: ProjectRunner, plan: BuildPlan, reference: str | None) -> RepoCalibration:
    suite, seconds = runner.suite, seconds_for_reference(runner.recipe)
    trusted = runner.reference_changes(reference) if reference else ReferenceChanges()
    calibration = RepoCalibration(plan=plan, environment=dict(runner.built.facts), trust=trusted)
    runs = _reference_runs(runner, reference, trusted, seconds) if reference else []
    if reference:
        calibration = _calibrated_from(runs, suite, calibration, suite.ids, "with the reference")
        if cause := runs[0].failed_install:
            calibration = _with_note(
                calibration, f"the project cannot be installed again after a patch: {cause}"
            )
        before = runner.run("", trusted, seconds_for_sample(runner.recipe, calibration.seconds))
    else:
        before = runner.run("", trusted, seconds)
        if not before.results.started:
            raise diagnosis.explain(before, suite, dict.fromkeys(suite.ids), "with no patch")
        calibration = _calibrated_from([before], suite, calibration, suite.pass_to_pass, "with no patch")
        calibration = _with_note(calibration, "it has no reference, so nothing shows that it can be solved")
    if given_settings := [path for path in trusted.given if not is_test_file(path)]:
        note = f"every patch is given the reference's changes to {some_of(given_settings)}"
        calibration = _with_note(calibration, note)
    if editable := sorted(commands.doctest_files(suite.ids)):
        calibration = _with_note(calibration, f"a patch can edit the doctests in {some_of(editable)}")
    passing = [one for one in suite.fail_to_pass if not calibration.shortfall(one, before.results)]
    if len(passing) == len(suite.fail_to_pass):
        when = "with no patch"
        if trusted.given:
            when += f" but the reference's to {some_of(list(trusted.given))}, which is protected"
        raise BrokenTask(f"{when}, every target test passes: {some_of(passing)}", Reason.BAD_LABEL)
    if passing:
        calibration = _with_note(calibration, f"these target tests pass with no patch: {some_of(passing)}")
    unlisted = _unlisted([*runs, before], suite) if suite.full_suite else ()
    if suite.full_suite and runner.recipe.test_command and commands.TARGETS not in runner.recipe.test_command:
        calibration = _with_note(calibration, "the full suite is only what its `test_command` runs")
    return calibration.model_copy(update={"passed_before": frozenset(passing), "unlisted": unlisted})


def _with_copies_hidden(
    calibration: RepoCalibration, runner: ProjectRunner, reference: str
) -> RepoCalibration:
    """Hide other copies of the missing code, except for any copy that the tests need."""
    found = find_copies(runner)
    # A copy in Python's own library is the likeliest to be needed. For example, tomllib is a copy of tomli.
    optional = {path: of for path, of in found.items() if not _IN_PYTHONS_LIBRARY.match(path)}
    for copies in [found] if optional == found else [found, optional]:
        if not copies or _passes_without(copies, calibration, runner, reference):
            calibration = calibration.model_copy(update={"copies": copies})
            break
    if readable := sorted(found.keys() - calibration.copies):
        return _with_note(calibration, f"the tests need copies of the missing code: {some_of(readable)}")
    return calibration


def _passes_without(
    copies: Collection[str], calibration: RepoCalibration, runner: ProjectRunner, reference: str
) -> bool:
    with Layers() as layers:
        hiding = without_the_original(without_copies(runner, copies), layers)
        return _still_passes(calibration, hiding, reference)


def _with_a_stand_in(calibration: RepoCalibration, runner: ProjectRunner, reference: str) -> RepoCalibration:
    """Choose what takes the place of the project's own releases, if its tools have any."""
    if not (found := releases.that_may_hold_the_fix(runner.built, bool(runner.suite.setup_patch))):
        return calibration
    for stand_in in (StandIn.OWN_CODE, StandIn.EMPTY):
        with Layers() as layers:
            if _still_passes(calibration, stand_ins.for_grading(runner, found, stand_in, layers), reference):
                return calibration.model_copy(update={"stand_in": stand_in})
    note = f"the tests need a release that may hold the fix: {some_of([one.path for one in found])}"
    return _with_note(calibration, note).model_copy(update={"stand_in": StandIn.NONE_WORKS})


def _still_passes(calibration: RepoCalibration, runner: ProjectRunner, reference: str) -> bool:
    """Tell whether the reference passes on a changed runner. With none, the tests must go as they did."""
    run = _reference_run(runner, reference, calibration.trust, seconds_for_reference(runner.recipe))
    if reference:
        return verdicts.verdict_of(run, runner.suite, calibration, runner.recipe).outcome == "pass"
    expected = set(runner.suite.pass_to_pass) - calibration.set_aside
    has_ended = run.results.finished >= calibration.sessions
    return has_ended and not any(calibration.shortfall(one, run.results) for one in expected)


def _unlisted(runs: Sequence[TestRun], suite: Suite) -> tuple[str, ...]:
    """Return the unlisted tests that pass in every run, with the reference and without it."""
    listed = {name for test_id in suite.ids for name in runs[0].results.named(test_id)}
    return tuple(sorted(set.intersection(*(set(run.results.passing) for run in runs)) - listed))


def _reference_runs(
    runner: ProjectRunner, reference: str, trusted: ReferenceChanges, seconds: float
) -> list[TestRun]:
    runs: list[TestRun] = []
    while len(runs) < _FEWEST_RUNS or (
        len(runs) < _MOST_RUNS and sum(run.seconds for run in runs) < _SECONDS_FOR_FURTHER_RUNS
    ):
        try:
            runs.append(_reference_run(runner, reference, trusted, seconds))
        except DoesNotApply as error:
            raise BrokenTask(f"the reference does not apply: {error}", Reason.BAD_LABEL) from None
        if runs[0].process.limit or not runs[0].results.tests:
            return runs
        if len(runs) == 1 and repeats.already_agreed_with(runs[0], runner, trusted):
            return runs
    return repeats.shared(runs, runner, trusted)


def _reference_run(
    runner: ProjectRunner, reference: str, trusted: ReferenceChanges, seconds: float
) -> TestRun:
    run = runner.run(reference, trusted, seconds)
    if not run.timed_out_when_crowded(runner.suite.ids or [EVERY_TEST]):
        return run
    with runner.context.sandbox.alone():
        return runner.run(reference, trusted, seconds)


def _calibrated_from(
    runs: Sequence[TestRun], suite: Suite, blank: RepoCalibration, expected: Sequence[str], who: str
) -> RepoCalibration:
    """Record the tests' results in these runs. Raise BrokenTask if the `expected` tests fail."""
    absent = diagnosis.absent_from(runs[0], suite) if suite.skip_missing else []
    if absent:
        note = f"the source lacks {counted(len(absent), 'listed test')}, now set aside: {some_of(absent)}"
        blank, expected = _with_note(blank, note), [one for one in expected if one not in absent]
    calibration = _with_excuses(blank, runs[0], suite, expected)
    seen = {test_id: [calibration.shortfall(test_id, run.results) for run in runs] for test_id in expected}
    failing = {test_id: shortfalls[0] for test_id, shortfalls in seen.items() if all(shortfalls)}
    if failing or runs[0].process.limit:
        raise diagnosis.explain(runs[0], suite, failing, who)
    unstable = [test_id for test_id, shortfalls in seen.items() if any(shortfalls)]
    if flaky := [test_id for test_id in unstable if test_id in suite.fail_to_pass]:
        raise BrokenTask(f"{who}, {some_of(flaky)} passed in only some of {len(runs)} runs", Reason.FLAKY)
    if unstable:
        calibration = _with_note(
            calibration, f"these tests are unstable, and were set aside: {some_of(unstable)}"
        )
    observed = {
        "set_aside": frozenset([*unstable, *absent]),
        "seconds": max(run.seconds for run in runs),
        "sessions": min(run.results.finished for run in runs),
        "exits_cleanly": all(run.process.status == 0 for run in runs),
        "can_fail": not any(run.results.is_rigged for run in runs),
    }
    return calibration.model_copy(update=observed)


def _with_excuses(
    calibration: RepoCalibration, run: TestRun, suite: Suite, expected: Sequence[str]
) -> RepoCalibration:
    """Record the tests that may be skipped or xfail.

    A fail-to-pass id may never be skipped, though one that means a whole file or class may be in part.
    """
    named = {test_id: run.results.named(test_id) for test_id in expected}
    passing = set(run.results.passing)
    targets = {test_id for test_id in suite.fail_to_pass if passing.isdisjoint(named.get(test_id, ()))}
    excused = {
        name: test
        for test_id, tests in named.items()
        for name, test in tests.items()
        if test.status == XFAILED or (test.status == SKIPPED and test_id not in targets)
    }
    if skipped := [name for name, test in excused.items() if test.status == SKIPPED]:
        why = diagnosis.gist(excused[skipped[0]].message)
        note = f"this machine skips {counted(len(skipped), 'test')} ({why}): {some_of(skipped)}"
        calibration = _with_note(calibration, note)
    statuses = {name: test.status for name, test in excused.items()}
    counts = {test_id: len(tests) for test_id, tests in named.items() if len(tests) > 1}
    return calibration.model_copy(update={"excused": statuses, "counts": counts})


def _with_note(calibration: RepoCalibration, note: str) -> RepoCalibration:
    return calibration.model_copy(update={"notes": (*calibration.notes, note)})
