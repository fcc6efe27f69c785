"""One run of a task's tests on one patch, in a workspace of its own."""

from collections.abc import Mapping
from typing import NamedTuple

from fairpass.core.errors import BrokenTask
from fairpass.core.limits import Ending
from fairpass.core.task import Context, Frozen
from fairpass.core.text import some_of
from fairpass.core.verdict import Reason
from fairpass.core.workspace import Change, Patched, Workspace
from fairpass.environments.build import Built
from fairpass.environments.knowledge import project_of
from fairpass.environments.recipe import Recipe
from fairpass.kinds.repo import commands, junit
from fairpass.kinds.repo.protection import Protection, is_setting
from fairpass.kinds.repo.results import Results
from fairpass.kinds.repo.suite import Suite

_JUNIT_XML = "/tmp/junit.xml"


class Trust(Frozen):
    """What the reference shows of which files a fix may need."""

    paths: tuple[str, ...] = ()
    settings: dict[str, Change] = {}
    """Its changes to the tests' settings, which every patch gets in place of its own."""


class DoesNotApply(Exception):
    pass


class TestRun(NamedTuple):
    results: Results
    ending: Ending
    repairs: tuple[str, ...]
    sandbox: str


class Bench(NamedTuple):
    suite: Suite
    recipe: Recipe
    built: Built
    context: Context

    def trust_in(self, reference: str) -> Trust:
        with self.context.sandbox.open(self.built.layout) as workspace:
            self._set_up(workspace)
            changes = _required(workspace, reference, "the reference")
        return Trust(
            paths=tuple(changes), settings={path: changes[path] for path in changes if is_setting(path)}
        )

    def run(self, patch: str, trust: Trust, cpu_seconds: float) -> TestRun:
        """Raises DoesNotApply."""
        layout = self.built.layout._replace(limits=self.built.layout.limits._replace(cpu=cpu_seconds))
        with self.context.sandbox.open(layout) as workspace:
            self._set_up(workspace)
            # Both patches are tried on the same tree, so that neither is in the other's way.
            hidden = self._hidden_tests(workspace)
            patched = workspace.try_patch(patch) if patch else Patched({}, "", "")
            if patched.complaint:
                raise DoesNotApply(patched.complaint)
            protection = self._protection(hidden, trust)
            refused = [path for path, one in patched.changes.items() if protection.covers(path, one.is_new)]
            _write(workspace, {**trust.settings, **hidden}, "the tests")
            if complaint := workspace.write(
                {path: patched.changes[path] for path in patched.changes.keys() - refused}
            ):
                raise DoesNotApply(complaint)
            results, ending = self._run_tests(workspace, hidden)
        ignored = [path for path in refused if patched.changes[path] != trust.settings.get(path)]
        note = f"ignored its changes to tests and their settings: {some_of(ignored, 10)}" * bool(ignored)
        return TestRun(results, ending, tuple(filter(None, [patched.method, note])), workspace.sandbox)

    def _set_up(self, workspace: Workspace) -> None:
        _write(workspace, _required(workspace, self.suite.setup_patch, "the setup patch"), "the setup patch")

    def _hidden_tests(self, workspace: Workspace) -> dict[str, Change]:
        files = {
            path: Change(text.encode(errors="replace").decode("latin-1"), 0o644, True)
            for path, text in self.suite.test_files.items()
        }
        return {**_required(workspace, self.suite.test_patch, "the test patch"), **files}

    def _protection(self, hidden: Mapping[str, Change], trust: Trust) -> Protection:
        modules = [module.replace(".", "/") + ".py" for module in commands.modules_in(self.suite.ids)]
        known = project_of(self.recipe)
        root = f"{known.modules_in}/" if known.modules_in else ""
        # Doctests and inline tests are graded too, and live in the very files that a fix must change.
        graded = {*commands.files_in(self.suite.ids), *(root + module for module in modules)} - set(
            trust.paths
        )
        scripts = [
            word.removeprefix("./") for word in self._command().split() if "." in word and word[-1] != "/"
        ]
        patterns = [*self.suite.protect, *known.runner, *scripts, *filter(None, [self.recipe.report])]
        return Protection([*hidden, *graded], patterns, trust.paths)

    def _command(self) -> str:
        return commands.command_of(self.recipe, self.suite.ids, bool(self.built.layout.image))

    def _run_tests(self, workspace: Workspace, hidden: Mapping[str, Change]) -> tuple[Results, Ending]:
        command = self._command()
        report = self.recipe.report or (_JUNIT_XML if "JUNIT_XML" in command else "")
        present = [path for path, change in hidden.items() if change.content is not None]
        script = f"{self.built.setup}\n{commands.with_targets(command, self.recipe, self.suite.ids, present)}"
        variables = {
            "PYTHONHASHSEED": str(self.context.seed),
            "JUNIT_XML": _JUNIT_XML,
            **self.built.variables,
        }
        stale = set(workspace.read(report)) if report else set()
        ending, reported = workspace.run(script, variables)
        results = Results()
        results.read_channel(reported)
        for content in workspace.read(report) if report else ():
            if content not in stale:
                junit.read_into(results, content)
        return results, ending


def _required(workspace: Workspace, patch: str, name: str) -> Mapping[str, Change]:
    if not patch.strip():
        return {}
    patched = workspace.try_patch(patch if patch.endswith("\n") else patch + "\n")
    if patched.complaint:
        raise BrokenTask(f"{name} does not apply: {' '.join(patched.complaint.split())}", Reason.BAD_LABEL)
    return patched.changes


def _write(workspace: Workspace, changes: Mapping[str, Change], name: str) -> None:
    if changes and (complaint := workspace.write(changes)):
        raise BrokenTask(f"cannot write {name}: {complaint}", Reason.BROKEN_ENVIRONMENT)
