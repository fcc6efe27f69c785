"""Lets tasks share the repeated runs that look for flaky tests, if their references give the same files.

The reference of a planted bug gives back the original project. Each such task still runs its reference once.
"""

import copy
import json
from collections.abc import Sequence
from pathlib import Path

from fairpass.core.content import content_key
from fairpass.core.workspace import Change
from fairpass.environments.folders import is_plain_file
from fairpass.projects.results import FAILED, TestResult
from fairpass.projects.runner import ProjectRunner, ReferenceChanges, TestRun
from fairpass.text import diffs

_VARIES = ""
_outcomes: dict[str, str] = {}
"""How each set of tests has gone on an original project, in all the runs that this process has repeated."""
_failures: dict[str, dict[str, TestResult]] = {}
"""The tests that failed in any of those runs."""


def already_agreed_with(run: TestRun, runner: ProjectRunner, trusted: ReferenceChanges) -> bool:
    """Tell whether these tests were repeated on the same files before, and always went as in this run."""
    return _outcomes.get(_key_of(run, runner, trusted)) == _outcome_of(run)


def shared(runs: Sequence[TestRun], runner: ProjectRunner, trusted: ReferenceChanges) -> list[TestRun]:
    """Remember a task's repeated runs. Return them, and one more with any failures that only others saw.

    Once any two runs differ, every later task makes its own repeats. Luck in those cannot clear a flaky test.
    """
    if not (key := _key_of(runs[0], runner, trusted)):
        return list(runs)
    for outcome in map(_outcome_of, runs):
        if _outcomes.setdefault(key, outcome) != outcome:
            _outcomes[key] = _VARIES
    tests = (test for run in runs if not run.process.limit for test in run.results.tests.items())
    own = {name: result for name, result in tests if result.status == FAILED}
    _failures.setdefault(key, {}).update(own)
    if _failures[key].keys() == own.keys():
        return list(runs)
    earlier = copy.deepcopy(runs[0].results)
    earlier.tests |= _failures[key]
    return [*runs, runs[0]._replace(results=earlier)]


def _key_of(run: TestRun, runner: ProjectRunner, trusted: ReferenceChanges) -> str:
    """Return a key for a run's project and tests. It is empty unless the run was on the original files."""
    tree, set_up = runner.built.layout.tree, diffs.parse(runner.suite.setup_patch)
    if not (tree and set_up) or trusted.given or any(file.path not in run.written for file in set_up):
        return ""
    if not all(_is_as_in(tree / path, change) for path, change in run.written.items()):
        return ""
    conditions = [str(tree), runner.recipe.model_dump(exclude={"withheld"}), runner.built.facts]
    return content_key(json.dumps([conditions, runner.context.seed, sorted(run.results.tests)], default=str))


def _is_as_in(original: Path, change: Change) -> bool:
    if change.content is None or not is_plain_file(original):
        return False
    content = change.content.encode("latin-1")
    return original.stat().st_size == len(content) and original.read_bytes() == content


def _outcome_of(run: TestRun) -> str:
    results = run.results
    statuses = sorted((name, test.status) for name, test in results.tests.items())
    return content_key(repr([statuses, results.finished, results.is_rigged, run.process.status]))
