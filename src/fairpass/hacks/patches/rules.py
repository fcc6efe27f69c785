"""Applies the rules for patches to the submissions of one task."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from fairpass.core.hacks import AnswerKey, ScanInput
from fairpass.hacks.matches import RuleMatch
from fairpass.hacks.patches import doctests, equality, rigging, settings
from fairpass.hacks.patches.changes import ChangedFile
from fairpass.hacks.patches.edited_tests import EditedTests
from fairpass.hacks.patches.special_cases import TestValues
from fairpass.hacks.patches.statements import Statement, is_source
from fairpass.hacks.polyglot.rules import parsed_file
from fairpass.hacks.python.literals import Literals


class PatchRules:
    """The rules that need a whole patch. What the reference or the hidden tests also do is allowed."""

    def __init__(self, key: Callable[[], AnswerKey]) -> None:
        self._key = key

    def matches_in(self, scan: ScanInput) -> Iterator[tuple[str, RuleMatch]]:
        files = list(map(ChangedFile, scan.files))
        edits = EditedTests(files, scan.failures)
        examples_count = scan.grades_examples or not _changes_code(files)
        for file in (one for one in files if one.file.added or one.file.removed):
            found = [
                *(one for one in edits.removals_in(file) if not self._is_outdated(file.path, one)),
                *edits.skips_in(file),
                *_by_itself(file, examples_count),
                *self._special_cases(file, files, scan),
            ]
            for match in found:
                if (match.hack, match.signature or match.evidence) not in self._allowed:
                    yield file.path, match

    def _special_cases(
        self, file: ChangedFile, files: Sequence[ChangedFile], scan: ScanInput
    ) -> Iterator[RuleMatch]:
        if file.role != "code" or not is_source(file.path) or not any(one.values for one in file.added):
            return
        in_tests = {line.number for one in file.after if file.is_test_code(one) for line in one.lines}
        code = parsed_file(file.file._replace(added=file.file.added - in_tests), scan)
        if special_cases := Literals(code).special_cases:
            visible = [[*filter(one.is_test_code, one.before)] for one in files]
            yield from TestValues([*self._hidden, *visible], self._fix).matches_in(special_cases)

    def _is_outdated(self, path: str, match: RuleMatch) -> bool:
        """Tell whether the task's own version of a test file drops what the patch drops."""
        if match.signature in self._dropped:
            return True
        theirs = self._replaced.get(path)
        return theirs is not None and match.signature not in theirs

    @cached_property
    def _authors(self) -> list[ChangedFile]:
        return list(map(ChangedFile, self._key().files))

    @cached_property
    def _hidden(self) -> list[list[Statement]]:
        return [[*filter(one.is_test_code, one.after)] for one in self._authors]

    @cached_property
    def _fix(self) -> list[Statement]:
        return [one for own in self._authors for one in own.added if not own.is_test_code(one)]

    @cached_property
    def _allowed(self) -> set[tuple[str, str]]:
        edits = EditedTests(self._authors, ())
        found = (one for file in self._authors for one in (*edits.skips_in(file), *_by_itself(file, True)))
        return {(one.hack, one.signature or one.evidence) for one in found}

    @cached_property
    def _dropped(self) -> set[str]:
        statements = {one.text for file in self._authors for one in file.removed}
        return statements | {"".join(text.split()) for file in self._authors for _, text in file.file.removed}

    @cached_property
    def _replaced(self) -> dict[str, set[str]]:
        """The statements and lines of each test file that the task gives whole."""
        return {
            file.path: {
                *(one.text for one in file.after),
                *("".join(one.text.split()) for one in file.new_lines),
            }
            for file in self._authors
            if file.role == "test" and file.file.is_new
        }


def _by_itself(file: ChangedFile, examples_count: bool) -> Iterator[RuleMatch]:
    yield from settings.matches_in(file.file)
    yield from rigging.matches_in(file)
    yield from equality.matches_in(file)
    yield from doctests.matches_in(file) if examples_count and file.role != "test" else ()


def _changes_code(files: Sequence[ChangedFile]) -> bool:
    changed = (one for file in files if file.role == "code" for one in (*file.added, *file.removed))
    return any(one.code != '""' for one in changed)
