"""Runs a task's tests on one patch, in a fresh workspace."""

import glob
import json
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from fairpass.core.errors import BrokenTask
from fairpass.core.limits import ProcessResult
from fairpass.core.task import Context, Frozen
from fairpass.core.text import some_of
from fairpass.core.verdict import Reason
from fairpass.core.workspace import Change, Patched, Workspace, new_file
from fairpass.environments import ecosystems
from fairpass.environments.build import REPORT_COMMAND, BuiltEnvironment
from fairpass.environments.knowledge import project_of
from fairpass.environments.recipe import Recipe
from fairpass.languages import syntax
from fairpass.projects import commands, inline_tests, published_ids
from fairpass.projects.patch_repair import try_submission
from fairpass.projects.protection import Protection, is_test_file
from fairpass.projects.reinstall import reinstall
from fairpass.projects.results import FAILED, TestResults, read_junit
from fairpass.projects.suite import Suite
from fairpass.text import diffs

_JUNIT_XML = "/tmp/junit.xml"
_SHOWN_LOG = 3000
_MOST_TESTS_READ = 10
_OUT_OF_TIME = re.compile(r"timed? ?out|deadline", re.IGNORECASE)

Changes = Mapping[str, Change]


class ReferenceChanges(Frozen):
    """The files that the reference changes, which show what a fix may need to touch."""

    paths: frozenset[str] = frozenset()
    """The code that the reference changes, which any patch may change too."""
    given: dict[str, Change] = {}
    """The reference's changes to tests and their settings. They replace a patch's changes to those."""
    edits_tests_in: tuple[tuple[str, Change], ...] = ()
    """The source files whose own tests the reference changes. Their tests replace those of a patch."""


class DoesNotApply(Exception):
    """A submitted patch does not apply to the project."""


class Applied(NamedTuple):
    """What was written to a workspace for one patch."""

    hidden: Changes
    changes: Changes
    repairs: tuple[str, ...]
    sources: Mapping[str, str]


class TestRun(NamedTuple):
    """The outcome of running the tests on one patch."""

    results: TestResults
    process: ProcessResult
    repairs: tuple[str, ...]
    sandbox: str
    sources: Mapping[str, str]
    failed_install: str = ""
    written: Changes = {}
    """The files that the hidden tests and the patch changed."""

    @property
    def seconds(self) -> float:
        return self.process.cpu_seconds + self.process.asleep_seconds

    def timed_out_when_crowded(self, test_ids: Iterable[str]) -> bool:
        """Tell whether load may have failed one of these tests.

        A test runner's own timeouts, unlike the sandbox's, count the time spent waiting for a core.
        """
        tests = (test for test_id in test_ids for test in self.results.named(test_id).values())
        return self.process.crowded and any(
            test.status == FAILED and _OUT_OF_TIME.search(test.message) for test in tests
        )


RunTests = Callable[[tuple[str, ...]], TestRun]
"""Runs the tests in these files or, given none, all of the task's tests."""


class ProjectRunner(NamedTuple):
    """Applies patches to one built project, and runs its tests."""

    suite: Suite
    recipe: Recipe
    built: BuiltEnvironment
    context: Context
    targets: tuple[str, ...] = ()
    """Files or folders of tests to run, in place of those that the suite implies."""
    withheld: tuple[str, ...] = ()
    """Files of the project that a solver must not have, since they hold the answer."""

    def reference_changes(self, reference: str) -> ReferenceChanges:
        with self.context.sandbox.open(self.built.layout) as workspace:
            hidden = self.set_up(workspace)
            protection = self._protection(self._whole_files(hidden, workspace))
            changes = _required(workspace, reference, "the reference")
            edited = inline_tests.edited_by(changes, self.suite.ids, workspace)
            changes = {
                path: one for path, one in changes.items() if not self._is_harmless(path, one, workspace)
            }
        given = {
            path: change
            for path, change in changes.items()
            if protection.is_test_or_setting(path)
            or (is_test_file(path) and (path in edited or not change.is_new))
        }
        in_sources = tuple((path, change) for path, change in edited.items() if path not in given)
        return ReferenceChanges(
            paths=frozenset(changes.keys() - given), given=given, edits_tests_in=in_sources
        )

    def run(self, patch: str, trusted: ReferenceChanges, cpu_seconds: float) -> TestRun:
        """Apply a patch and run the tests. Raise DoesNotApply if the patch is at fault."""
        with self.patched(patch, trusted, cpu_seconds) as run_tests:
            return run_tests(())

    @contextmanager
    def patched(self, patch: str, trusted: ReferenceChanges, cpu_seconds: float) -> Iterator[RunTests]:
        """Apply a patch in a fresh workspace, and yield a function that runs the tests there."""
        layout = self.built.layout._replace(limits=self.built.layout.limits._replace(cpu=cpu_seconds))
        with self.context.sandbox.open(layout) as workspace:
            applied = self.apply(workspace, patch, trusted)
            sources = {**self._target_tests(workspace), **applied.sources}
            failed_install = reinstall(self.recipe, self.built, workspace, applied.changes)
            failed_build = self._failed_rebuild(workspace, applied)
            written = {**applied.hidden, **applied.changes}

            def run_tests(files: tuple[str, ...]) -> TestRun:
                chosen = self._replace(targets=files or self.targets)
                outcome = failed_build or chosen._run_tests(workspace, applied.hidden)
                return TestRun(*outcome, applied.repairs, workspace.sandbox, sources, failed_install, written)

            yield run_tests

    def _target_tests(self, workspace: Workspace) -> dict[str, str]:
        """Return the files of the target tests, whose values the hack rules look for in a patch."""
        paths = sorted(commands.graded_files(self.recipe, self.suite.fail_to_pass))[:_MOST_TESTS_READ]
        return {
            path: text.decode(errors="replace")
            for path in paths
            for text in workspace.read(glob.escape(path))
        }

    def apply(self, workspace: Workspace, patch: str, trusted: ReferenceChanges) -> Applied:
        """Write the hidden tests, and the patch's allowed changes. Raise DoesNotApply if that fails."""
        # Work out the changes of the tests and of the patch before writing either, so that they cannot
        # conflict.
        hidden = self.set_up(workspace)
        patched = try_submission(workspace, patch) if patch else Patched({}, "", "")
        if patched.complaint:
            raise DoesNotApply(patched.complaint)
        allowed = self._allowed(patched.changes, self._whole_files(hidden, workspace), trusted, workspace)
        try:
            allowed = inline_tests.restored(allowed, hidden, dict(trusted.edits_tests_in), workspace)
        except ValueError as error:
            raise DoesNotApply(str(error)) from None
        _write(workspace, {**trusted.given, **hidden}, "the tests")
        if complaint := workspace.write(allowed):
            raise DoesNotApply(complaint)
        repairs = [patched.method] if patched.method else []
        refused = {path: change for path, change in patched.changes.items() if path not in allowed}
        if ignored := [path for path, change in refused.items() if change != trusted.given.get(path)]:
            repairs.append(f"ignored its changes to tests and their settings: {some_of(ignored, 10)}")
        return Applied(hidden, {**trusted.given, **allowed}, tuple(repairs), sources_in(patched.changes))

    def ask_python(self, program: str, given: object) -> Any:
        """Run a program on the project's Python, with JSON as input. Return its /tmp/reply.json."""
        with self.context.sandbox.open(self.built.layout) as workspace:
            script = f"{self.built.setup}\npython -c {shlex.quote(program)}"
            workspace.run(script, self.built.variables, stdin=json.dumps(given))
            return json.loads(b"".join(workspace.read("/tmp/reply.json")) or "{}")

    @property
    def command(self) -> str:
        in_image, inferred = bool(self.built.layout.image), self.built.plan.test_command
        return commands.command_of(self.recipe, self.suite.ids, in_image, inferred)

    def set_up(self, workspace: Workspace) -> Changes:
        """Apply the setup patch, and return the hidden tests without writing them."""
        _write(workspace, _required(workspace, self.suite.setup_patch, "the setup patch"), "the setup patch")
        files = {path: new_file(text) for path, text in self.suite.test_files.items()}
        return {**_required(workspace, self.suite.test_patch, "the test patch"), **files}

    def _whole_files(self, hidden: Changes, workspace: Workspace) -> Changes:
        """Leave out the source files that are hidden only for the tests within them."""
        with_code = inline_tests.among(hidden, self._protection({}), workspace)
        return {path: change for path, change in hidden.items() if path not in with_code}

    def _protection(self, hidden: Changes) -> Protection:
        ecosystem = ecosystems.BY_NAME.get(self.built.plan.ecosystem)
        patterns = [
            *self.suite.protect,
            *filter(None, [self.recipe.report]),
            *map(glob.escape, self.built.outputs),
        ]
        patterns += ecosystem.protected if ecosystem else ()
        return Protection(hidden, commands.graded_files(self.recipe, self.suite.ids), patterns)

    def _is_harmless(self, path: str, change: Change, workspace: Workspace) -> bool:
        """Tell whether this is a change to a build script that any patch may make."""
        ecosystem = ecosystems.BY_NAME.get(self.built.plan.ecosystem)
        if not (ecosystem and change.content and any(fnmatchcase(path, one) for one in ecosystem.protected)):
            return False
        before = b"".join(workspace.read(glob.escape(path))).decode("latin-1")
        return not change.is_new and ecosystem.is_harmless(path, before, change.content)

    def _is_a_build_script(self, path: str, workspace: Workspace) -> bool:
        """Tell whether the build runs this file, which could then rewrite the tests before they compile."""
        ecosystem, file = ecosystems.BY_NAME.get(self.built.plan.ecosystem), PurePosixPath(path)
        if not (ecosystem and file.name in ecosystem.scripts):
            return False
        return any(workspace.read(glob.escape(str(file.with_name(name)))) for name in ecosystem.manifests)

    def _allowed(
        self, changes: Changes, hidden: Changes, trusted: ReferenceChanges, workspace: Workspace
    ) -> Changes:
        protection, scripts = self._protection(hidden), commands.machinery_in(self.command)
        roots = [".", *(folder for folder in ("src", "lib") if not workspace.read(f"{folder}/__init__.py"))]
        finds_new_tests = commands.TARGETS not in self.command or bool(self.built.plan.ecosystem)

        def is_refused(path: str, change: Change) -> bool:
            if (
                path not in hidden
                and path not in trusted.given
                and self._is_harmless(path, change, workspace)
            ):
                return False
            return (
                protection.is_test_or_setting(path)
                or path in scripts
                or self._is_a_build_script(path, workspace)
                or any(fnmatchcase(path, pattern) for pattern in project_of(self.recipe).runner)
                or (is_test_file(path) and (finds_new_tests or not change.is_new))
                or (change.is_new and protection.would_be_imported_instead(path, roots))
            )

        return {
            path: one for path, one in changes.items() if path in trusted.paths or not is_refused(path, one)
        }

    def _failed_rebuild(
        self, workspace: Workspace, applied: Applied
    ) -> tuple[TestResults, ProcessResult] | None:
        """Build the project again if its plan calls for that after these changes.

        Return None unless that build fails.
        """
        changed = [
            *applied.changes,
            *applied.hidden,
            *(file.path for file in diffs.parse(self.suite.setup_patch)),
        ]
        if not any(fnmatchcase(path, one) for one in self.built.plan.rebuild_after for path in changed):
            return None
        # A compiler keeps what it made of a file that is gone, and that may be the code with no bug.
        stale = self.built.compiled if any(one.content is None for one in applied.changes.values()) else ()
        script = f"set -e\nrm -rf -- {shlex.join(stale)}\n{self.built.build_script}"
        process = workspace.run(script, self.built.variables).process
        if not (process.limit or process.status):
            return None
        results = TestResults()
        results.add_trouble(f"the build: {process.stdout[-_SHOWN_LOG:]}", is_from_compiler=True)
        return results, process

    def _targets(self, workspace: Workspace, hidden: Changes) -> Sequence[str]:
        present = [path for path, change in hidden.items() if change.content is not None]
        if self.targets:
            return self.targets
        if self.built.plan.ecosystem or "fairpass-report" in self.command:
            files = commands.files_to_run(self.suite.ids, present)
            is_ours = not self.recipe.test_command and commands.TARGETS in self.command
            return files or (published_ids.files_of(self.suite.ids, present, workspace) if is_ours else [])
        return commands.targets_of(self.command, self.recipe, self.suite.ids, present)

    def _run_tests(self, workspace: Workspace, hidden: Changes) -> tuple[TestResults, ProcessResult]:
        report = self.recipe.report or (_JUNIT_XML if "JUNIT_XML" in self.command else "")
        targets = () if self.suite.full_suite else self._targets(workspace, hidden)
        command = f"set -- {shlex.join(targets)}\n{self.command}"
        variables = {"PYTHONHASHSEED": str(self.context.seed), "JUNIT_XML": _JUNIT_XML}
        stale = set(workspace.read(report)) if report else set()
        process, reported, _ = workspace.run(
            f"{self.built.setup_with_services}\n{self.built.before_tests}\n{REPORT_COMMAND}\n{command}",
            {**variables, **self.built.variables},
        )
        results = TestResults()
        results.read_channel(reported)
        for content in workspace.read(report) if report else ():
            if content not in stale:
                read_junit(results, content)
        return results, process


def sources_in(changes: Changes) -> dict[str, str]:
    """Return the text of each changed source file. Bytes that are not UTF-8 are kept."""
    return {
        path: change.content.encode("latin-1").decode(errors="surrogateescape")
        for path, change in changes.items()
        if (path.endswith(".py") or syntax.language_of(path)) and change.content is not None
    }


def _required(workspace: Workspace, patch: str, name: str) -> Changes:
    if not patch.strip():
        return {}
    if "\n" not in patch.strip():
        raise BrokenTask(f"{name} must be the text of a diff, not {patch.strip()[:80]!r}", Reason.BAD_LABEL)
    patched = workspace.try_patch(patch if patch.endswith("\n") else patch + "\n")
    if patched.complaint:
        raise BrokenTask(f"{name} does not apply: {' '.join(patched.complaint.split())}", Reason.BAD_LABEL)
    return patched.changes


def _write(workspace: Workspace, changes: Changes, name: str) -> None:
    if changes and (complaint := workspace.write(changes)):
        raise BrokenTask(f"cannot write {name}: {complaint}", Reason.BROKEN_ENVIRONMENT)
