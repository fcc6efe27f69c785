"""Represents a bug as edits to a project's files, and the outcome of testing it."""

import difflib
from enum import StrEnum
from typing import NamedTuple

from fairpass.languages.python.mutate.outline import Definition, Outline
from fairpass.make.issues import Failure
from fairpass.projects.fairness.changes import FileChange
from fairpass.projects.patches import diff_of
from fairpass.text.diffs import lines_of


class SourceFile(NamedTuple):
    """A file of the project's own code."""

    path: str
    outline: Outline


class BugLocation(NamedTuple):
    """A function or class in which a bug may go."""

    file: SourceFile
    definition: Definition
    seems_tested: bool = True


class Edit(NamedTuple):
    """The new text of one function or class."""

    place: BugLocation
    text: str

    @property
    def lines(self) -> range:
        """The file's lines that the edit changes, from the start of their statement."""
        definition = self.place.definition
        old, new = lines_of(definition.text), lines_of(self.text)
        changes = [
            one for one in difflib.SequenceMatcher(None, old, new, False).get_opcodes() if one[0] != "equal"
        ]
        first = min(definition.first + changes[0][1], definition.last)
        last = max(first, definition.first + changes[-1][2] - 1)
        return range(self.place.file.outline.statement_at(first)[0], last + 1)


class BugOutcome(StrEnum):
    """Whether a candidate bug was kept, or why it was dropped."""

    KEPT = "kept"
    NO_CODE = "no_code"
    HAS_A_COPY = "has_a_copy"
    UNREACHED = "unreached"
    NOT_BUILT = "not_built"
    SURVIVED = "survived"
    BREAKS_ALL = "breaks_all"
    STOPPED = "stopped"
    UNSTABLE = "unstable"
    UNFAIR = "unfair"
    WEAK_TESTS = "weak_tests"


class BugFinding(NamedTuple):
    """The outcome of testing a bug, with the tests that fail and those that still pass."""

    outcome: BugOutcome
    failures: tuple[Failure, ...] = ()
    passing: tuple[str, ...] = ()
    cut_short: tuple[str, ...] = ()
    """The tests that gave no result, since a failing test ended their process."""


class Bug(NamedTuple):
    """A candidate bug, made by one strategy."""

    strategy: str
    edits: tuple[Edit, ...]
    """Edits of definitions that do not overlap. There are none if a model gave no usable code."""
    parts: tuple[BugFinding, ...] = ()
    """For a combined bug, what each part does alone."""

    @property
    def files(self) -> list[SourceFile]:
        return sorted({edit.place.file.path: edit.place.file for edit in self.edits}.values())

    @property
    def is_in_python(self) -> bool:
        return all(file.path.endswith(".py") for file in self.files)

    @property
    def fix(self) -> list[FileChange]:
        return [
            FileChange(one.path, "".join(self.lines_in(one)), "".join(one.outline.lines))
            for one in self.files
        ]

    def lines_in(self, file: SourceFile) -> list[str]:
        lines = list(file.outline.lines)
        own = [edit for edit in self.edits if edit.place.file.path == file.path]
        for edit in sorted(own, key=lambda edit: -edit.place.definition.first):
            lines[edit.place.definition.first - 1 : edit.place.definition.last] = lines_of(edit.text)
        return lines

    def patch(self, fix: bool = False) -> str:
        """Return the patch that puts the bug in or, with `fix`, the one that takes it out."""
        sides = ((one.path, one.before, one.after) for one in self.fix)
        return "".join(diff_of(path, *(texts if fix else texts[::-1])) for path, *texts in sides)
