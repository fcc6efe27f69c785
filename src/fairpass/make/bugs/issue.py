"""Writes the issue for a planted bug, which shows its failing tests and nothing of where it lies."""

import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from fairpass.core.text import counted
from fairpass.languages import inline_tests
from fairpass.languages.prompts import fenced
from fairpass.languages.syntax import has_words
from fairpass.make import excerpts, issues, project_files, projects
from fairpass.make.bugs.bug import Bug, BugFinding
from fairpass.make.bugs.places import text_in
from fairpass.make.issues import Failure
from fairpass.make.maker_model import MakerModel
from fairpass.make.projects import BuiltProject
from fairpass.projects import commands
from fairpass.projects.fairness.blocks import Block
from fairpass.projects.fairness.changes import FileChange
from fairpass.projects.fairness.giveaways import code_added_by, lines_shown
from fairpass.projects.fairness.hidden_tests import HiddenTests
from fairpass.projects.fairness.needs import needs_of

_TESTS_TO_WEIGH, _EXAMPLES, _MOST_LISTED, _MOST_HELPERS = 40, 3, 25, 12
_RAISED = re.compile(
    r"(?!(?:[\w.]*\.)?(?:Assertion|Comparison|Failed\b))([\w.]*\.)?([A-Z]\w+(?:Error|Exception))(?::|$)"
)


class Symptom(NamedTuple):
    """A failure as an issue shows it: the test's code and the error."""

    test: str
    code: str
    message: str

    def __str__(self) -> str:
        said = f"`{issues.name_of(self.test)}` fails with:\n\n{fenced(self.message, 'text')}"
        return f"{self.code}\n\n{said}".lstrip()


class BugIssues:
    """Writes the issues of one project's bugs."""

    def __init__(self, project: str, tests: Mapping[str, str], code: Mapping[str, str]) -> None:
        """Take the texts of the files that hold tests, which a solver may not get, and of the code."""
        self._project, self._code = project, code
        self._hidden = HiddenTests(FileChange(path, "", text) for path, text in tests.items())
        self._lock = threading.Lock()  # The threads share the files' trees.

    def gives_away(self, bug: Bug, finding: BugFinding) -> bool:
        """Tell whether the failing tests would show a solver the code that the bug replaced."""
        return bool(lines_shown(self.write(bug, finding, None)[0], code_added_by(bug.fix)))

    def write(self, bug: Bug, finding: BugFinding, model: MakerModel | None) -> tuple[str, bool]:
        """Return the issue, and whether the model wrote it."""
        fix, name, failures = bug.patch(fix=True), self._project, issues.innermost(finding.failures)
        tests = [*(one.test for one in finding.failures), *finding.cut_short]
        with self._lock:
            needs = needs_of(bug.fix, self._hidden, tests, self._search)
            symptoms = self._examples(bug, failures, fix)
        examples = "\n\nAnother example:\n\n".join(map(str, symptoms))
        shown = "\n\n".join([examples, *_others(failures, symptoms, fix)])
        ask = f"Please find the cause in {name}'s own code, and mend it. Other uses may be affected too."
        written = model and issues.by_model(model, name, shown, fix)
        written = None if lines_shown(written or "", code_added_by(bug.fix)) else written
        issue = written or f"Bug: {name} {_what_is_wrong(symptoms[0].message)}\n\n{shown}\n\n{ask}"
        unstated = [need for need in needs if need.is_certain and not need.is_stated_in(issue)]
        return issues.with_needs(issue, unstated), bool(written)

    def _search(self, text: str) -> Iterator[str]:
        return (path for path, code in self._code.items() if has_words(code, text))

    def _examples(self, bug: Bug, failures: Sequence[Failure], fix: str) -> list[Symptom]:
        """Choose a few tests. Each part of a combined bug gets one, or a solver could not know of it."""
        groups = [{one.test for one in part.failures} for part in bug.parts]
        found = [self._symptoms([one for one in failures if one.test in group], fix) for group in groups]
        firsts = list(dict.fromkeys(one for symptoms in found for one in symptoms[:1]))
        return firsts or self._symptoms(failures, fix)[:_EXAMPLES]

    def _symptoms(self, failures: Sequence[Failure], fix: str) -> list[Symptom]:
        """Return one symptom for each test's code, the shortest first."""
        weighed = (self._symptom(one, fix) for one in failures[:: max(1, len(failures) // _TESTS_TO_WEIGH)])
        found = sorted(weighed, key=lambda one: len(one.code) or 10**6)
        return list({one.code or one.message: one for one in reversed(found)}.values())[::-1]

    def _symptom(self, failure: Failure, fix: str) -> Symptom:
        code = self._hidden.code_of(failure.test)
        places = self._places_in(failure)
        own = list(code.own) if code.is_found else self._blocks_at(places)[:1]
        used = code.used if code.is_found else self._hidden.used_by(own, failure.test) if own else []
        helpers = (
            sorted(used, key=lambda block: len(block.lines))[:_MOST_HELPERS]
            if len(used) > _MOST_HELPERS
            else used
        )
        focus = {*places, *((block.path, failure.line) for block in own)}
        focus |= {(one.path, line) for one in own for line in self._hidden.subtest_in(one, failure.test)}
        text = "\n\n".join(excerpts.excerpt_of(self._hidden, [*own, *helpers], focus).values())
        return Symptom(failure.test, text, issues.message_of(failure, fix, text))

    def _places_in(self, failure: Failure) -> list[tuple[str, int]]:
        """Return the lines of the tests that a message names."""
        named = re.findall(r"([\w.-]+\.\w+)[:(](\d{1,9})", failure.message)
        files = self._hidden.files
        return [
            (path, int(line)) for name, line in named for path in files if PurePosixPath(path).name == name
        ]

    def _blocks_at(self, places: Sequence[tuple[str, int]]) -> list[Block]:
        return [block for path, line in places if (block := self._hidden.block_at(path, line))]


def issues_of(project: BuiltProject) -> BugIssues:
    texts = {path: text_in(project.tree, path) for path in project_files.source_paths(project.tree)}
    graded = commands.graded_files(project.recipe, project.health.passing)
    apart = {path for path in texts if project_files.is_of_tests(path) or path in graded}
    tests = {path: text for path, text in texts.items() if path in apart or inline_tests.may_hold_tests(path)}
    code = {path: text for path, text in texts.items() if path not in apart}
    return BugIssues(projects.name_of(project.recipe), tests, code)


def _others(failures: Sequence[Failure], symptoms: Sequence[Symptom], fix: str) -> Iterator[str]:
    """Yield a list of the failures that have no example, if there are any."""
    rest = [one for one in failures if all(one.test != symptom.test for symptom in symptoms)]
    lines = [
        f"- `{issues.name_of(one.test)}`: {' '.join(issues.message_of(one, fix, '').split())[:160]}"
        for one in rest[:_MOST_LISTED]
    ]
    if more := len(rest) - len(lines):
        lines.append(f"- {counted(more, 'more test')}")
    if lines:
        yield "\n".join(["The same fault also breaks:", *lines])


def _what_is_wrong(message: str) -> str:
    if raised := _RAISED.match(message):
        return f"raises {raised[2]}"
    return "misses an error" if re.search(r"DID NOT RAISE|not raised", message) else "gives a wrong result"
