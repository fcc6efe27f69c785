"""The calibration of a project task, which each patch is graded against."""

from enum import StrEnum
from typing import Any

from fairpass.core.task import Frozen
from fairpass.environments.plan import BuildPlan
from fairpass.projects.results import PASSED, TestResult, TestResults
from fairpass.projects.runner import ReferenceChanges

MISSING = "missing"


class StandIn(StrEnum):
    """What takes the place of the project's own releases among its tools, in the order of preference."""

    OWN_CODE = "own_code"
    EMPTY = "empty"
    NONE_WORKS = "none_works"


class RepoCalibration(Frozen):
    """How each test went under the reference, on this machine."""

    plan: BuildPlan
    environment: dict[str, Any]
    trust: ReferenceChanges = ReferenceChanges()
    seconds: float = 0
    excused: dict[str, str] = {}
    """The tests that the reference skipped, or failed as expected."""
    counts: dict[str, int] = {}
    """The number of tests behind each id that means several."""
    set_aside: frozenset[str] = frozenset()
    passed_before: frozenset[str] = frozenset()
    """The target tests that need no fix, and so earn no partial score."""
    passing: tuple[str, ...] = ()
    """For a task that is scored on whatever its reference passes here, those tests."""
    unlisted: tuple[str, ...] = ()
    """Under `full_suite`, the project's other tests that pass both with and without the reference."""
    copies: dict[str, str] = {}
    """Maps each hidden copy of the code that the task removed to the file that it copies."""
    stand_in: StandIn | None = None
    """If the tools bring a release that may hold the fix, the stand-in with which the tests pass."""
    sessions: int = 0
    exits_cleanly: bool = False
    can_fail: bool = True
    expert_speedup: float = 1
    notes: tuple[str, ...] = ()

    def shortfall(self, test_id: str, results: TestResults) -> TestResult | None:
        """Return the result that keeps a test id from passing, or None if all the tests with that id pass."""
        tests = results.named(test_id)
        for name, test in tests.items():
            if test.status not in (PASSED, self.excused.get(name)):
                return test
        return TestResult(MISSING) if len(tests) < self.counts.get(test_id, 1) else None
