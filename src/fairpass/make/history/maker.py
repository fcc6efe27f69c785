"""Goes back through a repository's commits, and adds a task for each fix that the file does not yet have."""

import datetime
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from fairpass.core.errors import BrokenTask, InputError
from fairpass.core.task import Task
from fairpass.core.text import counted
from fairpass.environments import git, inference, sources
from fairpass.environments.recipe import Recipe
from fairpass.languages.outline import LANGUAGE_NAMES
from fairpass.make import advice, issues, projects, recipes
from fairpass.make.context import MakeConfig, MakeContext, MakeResult, open_context
from fairpass.make.history import commits
from fairpass.make.history.commit_check import (
    MAX_FILES,
    CommitChange,
    CommitCheck,
    CommitStatus,
    as_audited,
)
from fairpass.make.history.commits import Commit
from fairpass.make.history.issue import RealFix, issue_for
from fairpass.make.left_out import LeftOut
from fairpass.projects.fairness.changes import FileChange
from fairpass.text import diffs

_CHECK, _STATUS = TypeAdapter(CommitCheck), TypeAdapter(CommitStatus)
_NEEDS_A_RUN = (
    CommitStatus.KEPT,
    CommitStatus.FIXES_NOTHING,
    CommitStatus.ONLY_RENAMES,
    CommitStatus.UNSTABLE,
    CommitStatus.UNFAIR,
    CommitStatus.WEAK_TESTS,
    CommitStatus.NEW_PACKAGES,
)
_OF_THE_ENVIRONMENT = (
    "python",
    "package",
    "install",
    "variable",
    "test_command",
    "timeout",
    "service",
    "recipe",
    "folder",
)
_ERRORS_BEFORE_GIVING_UP = 5


class CommitWindow(NamedTuple):
    """The commits to consider, by date and by number."""

    since: datetime.date | None = None
    until: datetime.date | None = None
    newest: int | None = None
    """The number of tasks after which to stop."""

    def contains(self, commit: Commit) -> bool:
        return (self.since or datetime.date.min) <= commit.date <= (self.until or datetime.date.max)


class CommitResult(NamedTuple):
    """What became of one commit, with its task if it gave one."""

    commit: Commit
    status: CommitStatus
    task: Task | None = None
    complaint: str = ""
    left_out: LeftOut = {}


def make_history(
    config: MakeConfig, source: str, choices: Mapping[str, Any], window: CommitWindow
) -> MakeResult:
    output = config.output
    if not sources.is_local(source):
        raise InputError(f"{source} is not a local git repository; clone one first")
    recipe = projects.recipe_for(source, choices, [], [])
    if not (recipe.commit or git.is_repository(Path(recipe.source))):
        raise InputError(f"{source} is not in a git repository")
    if not recipe.commit:
        raise InputError(f"{source} has no commits, or git refuses to read it; try `git log` there")
    output.check_replaceable(keeps_edits=True)
    old = output.existing()
    known = {task.tags["commit"]: str(CommitStatus.KEPT) for task in old if "commit" in task.tags}
    if before := output.before:
        is_alike = all(before.options.get(name) == output.options.get(name) for name in _OF_THE_ENVIRONMENT)
        known |= {
            commit: status
            for commit, status in before.examined.items()
            if is_alike or status == CommitStatus.KEPT
        }
    results: list[CommitResult] = []
    with open_context(config, f"the history of {recipe.source}") as context:
        recipe = recipes.for_history(recipe, context)
        try:
            _check_commits(recipe, window, known, context, results)
        finally:  # Save the tasks so far, since a scheduled job that is cut off may lose the cache.
            new = [result.task for result in reversed(results) if result.task]
            known |= {
                result.commit.name: str(result.status) for result in results if result.status in _NEEDS_A_RUN
            }
            errors = [result for result in results if result.status == CommitStatus.ERROR]
            if known or not errors:
                manifest = output.write(
                    [*old, *new], "history", sources.label_of(recipe), context.seed, known
                )
    for result in errors[:1]:
        problem = f"{counted(len(errors), 'commit')}, such as {result.commit.name[:10]}: {result.complaint}"
        if not known:
            raise recipes.with_a_recipe_to_edit(f"the tests could not be run at {problem}", recipe, context)
        context.warnings.append(f"The next run will try again the tests of {problem}")
    if commits.is_shallow(Path(recipe.source)):
        context.warnings.append("This clone is shallow. For the older commits, run: git fetch --unshallow")
    counts = Counter(str(result.status) for result in results)
    if not manifest.tasks and counts[CommitStatus.NO_BUILD] and not counts.keys() & set(_NEEDS_A_RUN):
        context.warnings.append(f"No commit gave a task: {inference.NO_ECOSYSTEM}. {advice.FOR_NO_ECOSYSTEM}")
    elif not manifest.tasks:
        context.warnings.append(
            f"No commit gave a task. One must change both code and tests, in {LANGUAGE_NAMES}, and some of "
            "its tests must fail without its code."
        )
    details = {
        "added": len(new),
        "commits": {str(status): counts[status] for status in CommitStatus if counts[status]},
    }
    return context.made(manifest, details, falls_short=bool(errors) or not manifest.tasks)


def _check_commits(
    recipe: Recipe,
    window: CommitWindow,
    known: Mapping[str, str],
    context: MakeContext,
    results: list[CommitResult],
) -> None:
    within = list(filter(window.contains, commits.walk(Path(recipe.source), recipe.commit, recipe.folder)))
    fixes = errors = 0
    works = bool(known)
    for done, result in enumerate(
        context.pool.map(partial(_check_commit, recipe, known, context), within, ahead=8), 1
    ):
        results.append(result)
        context.left_out.update(result.left_out)
        context.progress("Examining commits", done, len(within))
        fixes += result.status == CommitStatus.KEPT
        errors += result.status == CommitStatus.ERROR
        works |= result.status in _NEEDS_A_RUN
        if fixes == window.newest or (errors == _ERRORS_BEFORE_GIVING_UP and not works):
            return


def _check_commit(
    recipe: Recipe, known: Mapping[str, str], context: MakeContext, commit: Commit
) -> CommitResult:
    if known.get(commit.name) in _NEEDS_A_RUN:
        return CommitResult(commit, CommitStatus(known[commit.name]))
    files = commits.files_of(Path(recipe.source), commit)
    if not (own := files.within(recipe.member)).has_code_and_tests:
        return CommitResult(commit, CommitStatus.NO_TESTS if own.code else CommitStatus.NO_CODE)
    if commits.starts_the_project(Path(recipe.source), commit):
        return CommitResult(commit, CommitStatus.FIXES_NOTHING)
    if len(files.tests) + len(files.others) > MAX_FILES:
        return CommitResult(commit, CommitStatus.TOO_LARGE)
    change = CommitChange(recipe, commit, files)
    try:
        return _examined(change, context)
    except BrokenTask as error:
        return CommitResult(commit, CommitStatus.ERROR, complaint=str(error))


def _examined(change: CommitChange, context: MakeContext) -> CommitResult:
    key = [change.recipe.model_dump(), change.commit.name]
    found = context.journal.once(_CHECK, key, partial(change.examine, context.pool))
    result = CommitResult(change.commit, found.status, left_out=found.left_out)
    if found.status != CommitStatus.KEPT:
        return result
    if not (task := _fair_task(change, found, context)):
        return result._replace(status=CommitStatus.UNFAIR)
    audit = partial(context.pool.run, partial(as_audited, task, found), task.environment)
    status = context.journal.once(_STATUS, ["as audited", task.model_dump()], audit)
    return result._replace(status=status, task=task if status == CommitStatus.KEPT else None)


def _fair_task(change: CommitChange, found: CommitCheck, context: MakeContext) -> Task | None:
    """Return the commit's task with its issue, and with only those tests that the issue covers."""
    repository, commit, name = change.repository, change.commit, projects.name_of(change.recipe)

    def changes_in(patch: str) -> list[FileChange]:
        paths = dict.fromkeys(file.path for file in diffs.parse(patch))
        texts = {path: commits.texts_of(repository, commit, path) for path in paths}
        return [FileChange(path, before or "", after or "") for path, (before, after) in texts.items()]

    def rewrite(issue: str) -> str | None:
        return issues.by_model(context.model, name, issue, change.fix) if context.model else None

    code, tests = changes_in(change.fix), changes_in(change.test_patch)
    settings = [file for file in code if file.path in found.given]
    message, search = commits.message_of(repository, commit), partial(commits.files_with, repository, commit)
    fix = RealFix(message, code, tests, change.fix, found.failures, search, found.passing, settings)
    if not (issue := issue_for(fix, rewrite)):
        return None
    failures = tuple(one for one in found.failures if one.test in issue.tests)
    task = change.task(found._replace(failures=failures, passing=issue.passing))
    tags = task.tags | {"request_from": "model" if issue.is_by_model else "template"}
    return task.model_copy(update={"request": issue.text, "tags": tags})
