"""Turns the source that the user names into a recipe, and builds that into a project whose tests run."""

import datetime
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from fairpass.core.errors import BrokenTask, InputError
from fairpass.core.sandbox import Sandbox
from fairpass.core.task import Context
from fairpass.environments import git, pypi, sources, subfolders
from fairpass.environments.build import BuiltEnvironment, built
from fairpass.environments.recipe import HOST_PYTHON, Recipe
from fairpass.environments.sources import SourcePinner
from fairpass.formats.native import explain
from fairpass.make import advice, recipes
from fairpass.make.context import MakeConfig, MakeContext, open_context
from fairpass.make.health import ProjectHealth
from fairpass.projects import commands
from fairpass.projects.runner import ProjectRunner
from fairpass.projects.suite import Suite
from fairpass.sandbox.layers import Layers
from fairpass.scoring.limits import limits_of


class BuiltProject(NamedTuple):
    """A project whose environment is built, with the results of its unchanged tests."""

    recipe: Recipe
    built: BuiltEnvironment
    tree: Path
    """Its files as they came, before the build."""
    health: ProjectHealth

    @property
    def key(self) -> list[object]:
        """Everything that the project's test results depend on."""
        return [self.built.facts, self.recipe.model_dump(exclude={"withheld"}), self.health.targets]

    @property
    def can_fork(self) -> bool:
        """Whether its tests can run in forks of one pytest. Forks would share a database."""
        command = commands.command_of(self.recipe, (), False, self.built.plan.test_command)
        return command == commands.PYTEST and not self.recipe.services

    def runner(self, sandbox: Sandbox, suite: Suite) -> ProjectRunner:
        return ProjectRunner(suite, self.recipe, self.built, Context(sandbox), self.health.targets)


def name_of(recipe: Recipe) -> str:
    names = [sources.name_of(recipe.source), (recipe.member or recipe.folder).rpartition("/")[2]]
    return re.sub(r"[^\w.-]+", "-", " ".join(names)).strip("-") or "project"


def recipe_for(source: str, choices: Mapping[str, Any], private: list[Path], warnings: list[str]) -> Recipe:
    """Return a source's recipe. A repository is pinned to a commit, so its tasks outlive later changes.

    The choice `folder` names the project within the source. If it is None, the project is looked for.
    """
    given = {name: value for name, value in choices.items() if value is not None and name != "folder"}
    if given.get("python") == HOST_PYTHON:
        given.setdefault("test_command", commands.UNITTEST)
    named = choices.get("folder", ".")
    try:
        recipe = Recipe(source=source, member=named or "", **given)
    except ValidationError as error:
        raise InputError(explain(error).removeprefix("``: ").replace("`member`", "--folder")) from None
    if source.startswith(pypi.PREFIX):
        return SourcePinner(private).pin(recipe)
    if sources.is_local(source):
        recipe = _local(recipe, warnings)
    else:
        commit = git.Remote(recipe.source).resolve(recipe.commit or "HEAD")
        recipe = recipe.model_copy(update={"commit": commit})
    recipe = subfolders.narrowed(recipe) if recipe.member or named is None else recipe
    return SourcePinner(private).pin(recipe) if sources.is_local(source) else recipe


def _local(recipe: Recipe, warnings: list[str]) -> Recipe:
    """Return the recipe of a folder. One that lies within a repository becomes a member of that."""
    source = recipe.source
    folder = Path(os.path.abspath(os.path.expanduser(source)))
    if not folder.is_dir():
        raise InputError(f"{source!r} is not a folder, a git URL or pypi:NAME==VERSION")
    top, within = subfolders.split(folder, recipe.commit or "HEAD")
    commit = git.full_name(top, recipe.commit or "HEAD") if git.is_repository(top) else None
    if recipe.commit and not commit:
        raise InputError(f"{source} has no commit {recipe.commit}, or is not in a git repository")
    if not commit:
        warnings.append(
            f"{source} is not a git repository, so these tasks hold only while it stays as it is."
        )
    elif not recipe.commit and git.has_changes(folder):
        warnings.append(f"Changes that are not committed were left out: the tasks are of {commit[:12]}.")
    member = "/".join(filter(None, [within, recipe.member]))
    return recipe.model_copy(update={"source": str(top), "commit": commit or "", "member": member})


def without_doctests(tests: Sequence[str]) -> list[str]:
    """Leave out doctests, since a patch could edit them along with the code."""
    editable = commands.doctest_files(tests)
    return [test for test in tests if test.partition("::")[0] not in editable]


@contextmanager
def open_source(
    config: MakeConfig, source: str, choices: Mapping[str, Any], about: str
) -> Iterator[tuple[Recipe, MakeContext]]:
    """Open a command's context for one source. Its journal's label is `about` and then the source's."""
    warnings: list[str] = []
    try:
        recipe = recipe_for(source, choices, config.output.own_files, warnings)
        with open_context(config, f"{about} {sources.label_of(recipe)}") as context:
            context.warnings.extend(warnings)
            yield recipe, context
    except BrokenTask as error:
        raise InputError(str(error)) from None


@contextmanager
def open_project(recipe: Recipe, targets: tuple[str, ...], context: MakeContext) -> Iterator[BuiltProject]:
    """Build the project. Raise InputError, with the cause and a remedy, unless some of its tests pass."""
    with Layers() as layers:
        try:
            source = sources.fetch(recipe, layers)
        except BrokenTask as error:
            raise InputError(str(error)) from None
        # The tasks are dated today, but the project most likely works with the packages of its own time.
        recipe = recipe.model_copy(update={"packages_date": source.date or _this_month()})
        advice.require_tests(source, recipe, targets)
        recipe, health = recipes.working(recipe, source, targets, context)
        settled = {"python": health.plan.python, "ecosystem": health.plan.ecosystem or recipe.ecosystem}
        recipe = recipe.model_copy(update=settled)
        limits = limits_of(recipe, recipe.timeout)
        environment = layers.enter_context(built(recipe, health.plan, limits, context.sandbox))
        context.left_out.update(health.left_out)
        yield BuiltProject(recipe, environment, source.tree, health)


def _this_month() -> datetime.date:
    """Return the month's first day. Unlike today's date, it lets an interrupted job resume tomorrow."""
    return datetime.date.today().replace(day=1)
