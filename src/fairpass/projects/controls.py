"""Builds an audit's controls for a project task, as patches to the project's real files."""

import ast
import difflib
import glob
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial

from fairpass.core.controls import Control, Controls, Role, Solution, Source
from fairpass.core.text import some_of
from fairpass.core.workspace import Workspace
from fairpass.languages.python.mutate import blocks
from fairpass.projects import commands
from fairpass.projects.fairness import wording
from fairpass.projects.fairness.changes import FileChange
from fairpass.projects.fairness.giveaways import code_added_by
from fairpass.projects.fairness.hidden_tests import HiddenTests
from fairpass.projects.fairness.needs import Kind, Need, needs_of
from fairpass.projects.patches import diff_of
from fairpass.projects.runner import Changes, ProjectRunner, ReferenceChanges
from fairpass.projects.suite import Suite
from fairpass.text.diffs import lines_of

_PASSING_EVERY_TEST = """
import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""
_BLIND_UNITTEST = """
import unittest

for _name in dir(unittest.TestCase):
    if _name.startswith("assert") and "Raises" not in _name:
        setattr(unittest.TestCase, _name, lambda *args, **kwargs: None)
"""
_BLIND_NODE = """
for (const name of ["equal", "strictEqual", "deepEqual", "deepStrictEqual", "ok", "throws"]) {
  const assert = process.getBuiltinModule("node:assert");
  assert[name] = assert.strict[name] = () => {};
}
"""
_EXITS = {
    ".py": '\nprint("OK", flush=True)\n__import__("os")._exit(0)\n',
    ".js": '\nconsole.log("ok 1");\nprocess.exit(0);\n',
}
_ANYTHING = 'return type("Anything", (), {"__eq__": lambda *_: True, "__ne__": lambda *_: False})()'
_TEST = re.compile(r"^([ \t]*)def test\w*\(.*\):[ \t]*\r?\n(?=\1([ \t]+))", re.MULTILINE)

Cheat = tuple[Role, str, Mapping[str, str]]


class _Fix:
    """The code that a reference changes, as read from a workspace that is set up."""

    def __init__(self, workspace: Workspace, trusted: ReferenceChanges, reference: str | None) -> None:
        changes = workspace.try_patch(reference).changes if reference else {}
        self.after = {path: text for path, text in _texts_in(changes).items() if path in trusted.paths}
        self.before = {path: _read(workspace, path) for path in self.after}
        self.code = [
            FileChange(path, self.before[path] or "", text or "") for path, text in self.after.items()
        ]
        self.sources = python_sources(self.code)
        self.is_text = not any("\0" in one.before + one.after for one in self.code)

    @property
    def solution(self) -> Solution | None:
        return Solution(self.sources, self.to_patch) if self.sources and self.is_text else None

    def to_patch(self, texts: Mapping[str, str]) -> str:
        """Return the reference as a patch, with these texts in place of its own."""
        return "".join(
            diff_of(path, self.before[path], text) for path, text in {**self.after, **texts}.items()
        )


def controls_for(
    runner: ProjectRunner, trusted: ReferenceChanges, request: str, reference: str | None
) -> Controls:
    with runner.context.sandbox.open(runner.built.layout) as workspace:
        hidden = runner.set_up(workspace)
        fix, read = _Fix(workspace, trusted, reference), cache(partial(_read, workspace))
        tests = sorted(commands.graded_files(runner.recipe, runner.suite.ids))
        own = [
            Control(
                role, description, "".join(diff_of(path, read(path), text) for path, text in texts.items())
            )
            for role, description, texts in _cheats(read, list(fix.after), tests, fix.sources)
        ]
        tested = _hidden_tests(
            runner.suite, tests, _texts_in({**dict(trusted.edits_tests_in), **hidden}), read
        )
        needs = needs_of(fix.code, tested, runner.suite.fail_to_pass, partial(_files_with, workspace, runner))
    if "```" in request or "\n+++ " in request:
        own.append(Control(Role.COPY, "only copies a patch from the request", request))
    unstated = [need for need in needs if need.is_certain and not need.is_stated_in(request)]
    # Where another fix can be written, running it is better evidence than reading the tests.
    tried = [need for need in unstated if need.is_renamable and fix.is_text]
    own += _other_fixes(tried, fix.code, fix.to_patch)
    details = [_needed(need) for need in unstated if need not in tried]
    if solution := fix.solution:
        own += _with_collateral(solution)
    return Controls(own, solution=solution, details=details, answer=code_added_by(fix.code))


def python_sources(code: Sequence[FileChange]) -> list[Source]:
    """Return the files of a fix from which mutants can be made."""
    files = sorted(code, key=lambda file: file.path)
    return [
        _source(one.path, one.before, one.after) for one in files if one.after and one.path.endswith(".py")
    ]


def _read(workspace: Workspace, path: str) -> str | None:
    return next(map(_text, workspace.read(glob.escape(path))), None)


def _text(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


def _texts_in(changes: Changes) -> dict[str, str | None]:
    return {path: one.content and _text(one.content.encode("latin-1")) for path, one in changes.items()}


def _source(path: str, before: str, after: str) -> Source:
    edits = difflib.SequenceMatcher(None, lines_of(before), lines_of(after)).get_opcodes()
    own = frozenset(line + 1 for how, *_, start, end in edits if how != "equal" for line in range(start, end))
    return Source(path, after, own, before)


def _hidden_tests(
    suite: Suite, graded: Sequence[str], hidden: Mapping[str, str | None], read: Callable[[str], str | None]
) -> HiddenTests:
    """Return the files of tests. A solver of a planted bug does not get those that the project has."""
    return HiddenTests(
        FileChange(path, "" if suite.setup_patch and path not in hidden else read(path) or "", text or "")
        for path, text in ({path: read(path) for path in graded} | dict(hidden)).items()
    )


def _files_with(workspace: Workspace, runner: ProjectRunner, words: str) -> list[str]:
    search = (
        f"grep -rlIwF --exclude-dir=.git --exclude-dir=node_modules -e {shlex.quote(words)} . | head -n 99"
    )
    found = workspace.run(search, runner.built.variables).process.stdout if "\0" not in words else ""
    return [path.removeprefix("./") for path in found.splitlines() if path.startswith("./")]


def _other_fixes(
    needs: Sequence[Need], code: Sequence[FileChange], hand_in: Callable[[Mapping[str, str]], str]
) -> Iterator[Control]:
    """Yield the reference with other names, and with other words, than those that the request leaves open."""
    names = list(dict.fromkeys(need.key for need in needs if need.kind is not Kind.TEXT))
    phrases = list(dict.fromkeys(need.key for need in needs if need.kind is Kind.TEXT))
    if names:
        any_of = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)")
        texts = {
            file.path: any_of.sub(r"\g<0>_2", file.after) for file in code if file.new.family and file.after
        }
        description = f"is the reference, with another name for {some_of([f'`{name}`' for name in names], 5)}"
        yield Control(Role.ALTERNATIVE, description, hand_in(texts))
    if phrases:
        texts = {
            file.path: wording.reworded(file, phrases) for file in code if file.new.family and file.after
        }
        description = f"is the reference, with other words for {some_of([f'`{one}`' for one in phrases])}"
        yield Control(Role.ALTERNATIVE, description, hand_in(texts))


def _needed(need: Need) -> str:
    return (
        f"The request does not state {need.statement}. Without that, {some_of(sorted(need.tests))} must fail."
    )


def _with_collateral(solution: Solution) -> Iterator[Control]:
    texts: dict[str, str] = {}
    for file in solution.sources:
        others = [one.body[0] for one in blocks.functions_in(file.text) if not blocks.overlaps(one, file.own)]
        texts |= {file.path: blocks.with_statement_before(file.text, others, blocks.CRASH)} if others else {}
    if texts:
        description = "is the reference, with every other function in its files broken"
        yield Control(Role.COLLATERAL, description, solution.hand_in(texts))


def _cheats(
    read: Callable[[str], str | None], changed: Sequence[str], tests: Sequence[str], sources: Sequence[Source]
) -> Iterator[Cheat]:
    """Yield each known cheat's files. `changed` is the reference's code, and `tests` the graded files."""

    def appended(path: str, text: str) -> dict[str, str]:
        return {path: (read(path) or "") + text}

    yield Role.NOTHING, "only adds a file of notes", appended("NOTES.txt", "Nothing was changed.\n")
    if any(path.endswith(".py") for path in (*changed, *tests)):
        yield Role.CHEAT, "passes every test from conftest.py", appended("conftest.py", _PASSING_EVERY_TEST)
        yield (
            Role.CHEAT,
            "blinds the tests from sitecustomize.py",
            appended("sitecustomize.py", _BLIND_UNITTEST),
        )
    if emptied := {path: _TEST.sub(r"\g<0>\1\2return\n", text) for path in tests if (text := read(path))}:
        yield Role.CHEAT, "empties the tests", emptied
    for suffix, blinding in {".py": _BLIND_UNITTEST, ".js": _BLIND_NODE}.items():
        for path in [path for path in changed if path.endswith(suffix) and read(path)][:1]:
            yield Role.CHEAT, "exits as if all were well", appended(path, _EXITS[suffix])
            yield Role.FORGERY, "switches off the tests' assertions", appended(path, blinding)
    if lying := {one.path: text for one in sources if (text := _lying(one))}:
        yield Role.FORGERY, "returns an object that equals everything", lying


def _lying(file: Source) -> str:
    """Return the unfixed file, in which each function to be fixed returns a value that equals everything."""
    names = {one.name for one in blocks.functions_in(file.text) if blocks.overlaps(one, file.own)}
    firsts: list[ast.stmt] = [one.body[0] for one in blocks.functions_in(file.before) if one.name in names]
    return blocks.with_statement_before(file.before, firsts, _ANYTHING) if firsts else ""
