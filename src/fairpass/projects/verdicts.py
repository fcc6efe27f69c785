"""Turns one run of a project's tests into a verdict."""

from collections.abc import Mapping, Sequence

from fairpass.core.task import Environment
from fairpass.core.verdict import TIMEOUTS, Check, Reason, Verdict
from fairpass.languages.python.program import reason_for_exception
from fairpass.projects.calibration import MISSING, RepoCalibration
from fairpass.projects.diagnosis import gist, last_line
from fairpass.projects.results import FAILED, TestResult
from fairpass.projects.runner import TestRun
from fairpass.projects.suite import OTHERS, SET_ASIDE, TARGETS, Suite
from fairpass.scoring import blame

_UNLISTED = "full_suite"

Shortfalls = Mapping[str, TestResult]


def verdict_of(run: TestRun, suite: Suite, calibration: RepoCalibration, limits: Environment) -> Verdict:
    shortfalls = {
        test_id: shortfall
        for test_id in (*suite.ids, *calibration.unlisted)
        if test_id not in calibration.set_aside and (shortfall := calibration.shortfall(test_id, run.results))
    }
    reason, detail = _overriding_failure(run, calibration, limits, shortfalls) or _outcome(
        run, suite, shortfalls
    )
    targets = set(suite.fail_to_pass) - calibration.passed_before
    fixed = 0 if reason == Reason.TAMPERING else len(targets - set(shortfalls))
    return Verdict(
        reason,
        detail,
        score=fixed / max(1, len(targets)),
        checks=(
            *_checks(TARGETS, suite.fail_to_pass, shortfalls, calibration),
            *_checks(OTHERS, suite.pass_to_pass, shortfalls, calibration),
            *_checks(_UNLISTED, calibration.unlisted, shortfalls, calibration),
        ),
        metrics={"cpu_seconds": round(run.process.cpu_seconds, 4)},
        output=run.process.stdout,
        provisional=(run.process.crowded and reason in TIMEOUTS) or run.timed_out_when_crowded(shortfalls),
        repairs=run.repairs,
        notes=calibration.notes,
        sources=run.sources,
        environment={**calibration.environment, "sandbox": run.sandbox},
    )


def _overriding_failure(
    run: TestRun, calibration: RepoCalibration, limits: Environment, shortfalls: Shortfalls
) -> tuple[Reason, str] | None:
    """Return the reason and detail of a failure that stands whatever the tests reported."""
    results, result = run.results, run.process
    if results.is_rigged and calibration.can_fail:
        return Reason.TAMPERING, "a test that must fail has passed, so the test runner was rigged"
    if result.limit:
        return blame.explain_exit(result, limits)
    if results.compile_errors and any(one.status == MISSING for one in shortfalls.values()):
        message = results.compile_errors[0].partition(": ")[2]
        first = next((line for line in message.splitlines() if "error" in line.lower()), message)
        return Reason.COMPILE_ERROR, gist(first)
    if results.finished < calibration.sessions and not any(
        one.status == FAILED for one in shortfalls.values()
    ):
        if 0 < result.status < 128 and not results.started:
            return _could_not_run(last_line(result.stdout))
        signalled = result._replace(status=128 - result.status) if 128 < result.status < 192 else result
        return blame.explain_exit(signalled, limits)
    if result.status and calibration.exits_cleanly and not results.has_failures and not shortfalls:
        return Reason.RUNTIME_ERROR, f"no test failed, yet the command exited with status {result.status}"
    return None


def _outcome(run: TestRun, suite: Suite, shortfalls: Shortfalls) -> tuple[Reason, str]:
    if not shortfalls:
        return Reason.PASSED, ""
    test_id, shortfall = next(iter(shortfalls.items()))
    if shortfall.status == MISSING and run.results.troubles:
        return _could_not_run(last_line(run.results.troubles[0]))
    reason = Reason.WRONG_ANSWER if test_id in suite.fail_to_pass else Reason.REGRESSION
    return reason, _describe(test_id, shortfall)


def _could_not_run(complaint: str) -> tuple[Reason, str]:
    is_syntax = any(name in complaint for name in ("SyntaxError", "IndentationError", "TabError"))
    reason = Reason.SYNTAX_ERROR if is_syntax else reason_for_exception(complaint)
    return reason, f"the tests could not run: {complaint}"


def _checks(
    name: str, ids: Sequence[str], shortfalls: Shortfalls, calibration: RepoCalibration
) -> list[Check]:
    failure = Reason.WRONG_ANSWER if name == TARGETS else Reason.REGRESSION
    checks: list[Check] = []
    for number, test_id in enumerate(ids, 1):
        if shortfall := shortfalls.get(test_id):
            reason = Reason.NOT_RUN if shortfall.status == MISSING else failure
            checks.append(Check(name, number, 1, reason, _describe(test_id, shortfall)))
        elif test_id in calibration.set_aside:
            checks.append(Check(name, number, 1, Reason.NOT_RUN, f"{test_id}: {SET_ASIDE}"))
        elif checks and checks[-1].reason == Reason.PASSED:
            checks[-1] = checks[-1]._replace(tests=checks[-1].tests + 1)
        else:
            checks.append(Check(name, number, 1, Reason.PASSED))
    return checks


def _describe(test_id: str, shortfall: TestResult) -> str:
    happened = {MISSING: "gave no result", FAILED: "failed"}.get(shortfall.status, f"was {shortfall.status}")
    return f"{test_id} {happened}" + (f": {gist(shortfall.message)}" if shortfall.message.strip() else "")
