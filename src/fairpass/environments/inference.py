"""Turns a recipe, which may give only a source, into fully specified build plans."""

import datetime
import re
from collections.abc import Iterator
from functools import cache

from fairpass.core.errors import BrokenTask
from fairpass.core.verdict import Reason
from fairpass.core.workspace import TREE
from fairpass.environments import ecosystems, sources
from fairpass.environments.ecosystems.base import Ecosystem
from fairpass.environments.knowledge import project_of
from fairpass.environments.plan import BuildPlan
from fairpass.environments.python_projects import requirements
from fairpass.environments.python_projects.plans import python_plans
from fairpass.environments.recipe import Recipe
from fairpass.environments.sources import ProjectSource
from fairpass.sandbox.conda import architecture, name_in
from fairpass.sandbox.layers import Layers

PYTHON = "python"
NO_ECOSYSTEM = (
    "the project has no build file that fairpass knows, such as package.json, Cargo.toml, pom.xml, "
    "build.gradle, CMakeLists.txt or a Makefile with a `test` target"
)

_PYTHON_TESTS = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|tests)\.py$")


def plans(
    recipe: Recipe, date: datetime.date | None, needs_pytest: bool, tests_are_given: bool = False
) -> Iterator[BuildPlan]:
    """Yield the plans to try, the likeliest first. The source is fetched only if the image will not do."""
    if recipe.architecture and architecture(recipe.architecture) != architecture():
        problem = f"it needs an {recipe.architecture} processor, and this is {architecture()}"
        raise BrokenTask(problem, Reason.UNSUPPORTED)
    if recipe.image:
        yield BuildPlan(uses_image=True)
    if recipe.source:
        with Layers() as layers:
            source = sources.fetch(recipe, layers)
            # A release can be newer than its task, and need newer packages too.
            as_of = recipe.packages_date or max(filter(None, [date, source.date]), default=None)
            if not (fitting := ecosystems_of(recipe, source, tests_are_given)):
                raise BrokenTask(NO_ECOSYSTEM, Reason.UNSUPPORTED)
            for ecosystem in fitting:
                if ecosystem:
                    yield from _plans_in(ecosystem, recipe, source, as_of)
                else:
                    yield from python_plans(recipe, source, as_of, needs_pytest)


def ecosystems_of(
    recipe: Recipe, source: ProjectSource, tests_are_given: bool = False
) -> list[Ecosystem | None]:
    """Return the ecosystems in which to try a project, the likeliest first. None stands for Python.

    Tests that a task or a command gives may be in any of the project's languages. Otherwise one is chosen,
    if any fits.
    """
    if recipe.ecosystem not in ("", PYTHON, *ecosystems.BY_NAME):
        problem = f"`ecosystem` must be one of {', '.join([PYTHON, *ecosystems.BY_NAME])}"
        raise BrokenTask(f"{problem}, and not {recipe.ecosystem!r}", Reason.BAD_LABEL)
    if recipe.ecosystem:
        return [ecosystems.BY_NAME.get(recipe.ecosystem)]
    if recipe.python or recipe.packages or "pytest" in recipe.test_command or project_of(recipe).test_command:
        return [None]
    project = source.within(recipe.member)
    others = [one for one in ecosystems.ALL if one.claims(project)]
    tests_in = cache(lambda one: one.count_tests(project))  # Counting may read every file.
    if len(others) > 1:  # In a tie, a build file says more than a few loose source files.
        others.sort(key=lambda one: (tests_in(one), any(map(project.text_of, one.manifests))), reverse=True)
    is_installable = requirements.is_installable(project)
    in_python = sum(bool(_PYTHON_TESTS.search(path)) for path in project.paths()) if others else 0
    if not (tests_are_given or recipe.test_command):
        if not (others or is_installable) and _is_in_another_language(project):
            return []
        return [others[0]] if others and tests_in(others[0]) >= in_python + is_installable else [None]
    if is_installable or not others:
        return [None, *others]
    return [*others, None] if in_python or recipe.test_command else [*others]


def _is_in_another_language(project: ProjectSource) -> bool:
    paths, suffixes = project.paths(), tuple(suffix for one in ecosystems.ALL for suffix in one.suffixes)
    in_python = [path for path in paths if path.endswith(".py")]
    has_tests = any("test" in path.lower() for path in in_python)
    return not has_tests and sum(path.endswith(suffixes) for path in paths) > len(in_python)


def _plans_in(
    ecosystem: Ecosystem, recipe: Recipe, source: ProjectSource, as_of: datetime.date | None
) -> Iterator[BuildPlan]:
    inferred = (_as_asked(plan, ecosystem, recipe) for plan in ecosystem.plans(recipe, source, as_of))
    found = list(dict.fromkeys(inferred))
    yield from found
    if recipe.test_command and not recipe.tools:  # It may have been written for the system's own tools.
        yield from (plan.model_copy(update={"tools": ()}) for plan in found[:1])


def _as_asked(plan: BuildPlan, ecosystem: Ecosystem, recipe: Recipe) -> BuildPlan:
    """Return an ecosystem's plan with the recipe's own choices in it."""
    asked = {_family_of(tool) for tool in recipe.tools}
    tools = (*(tool for tool in plan.tools if _family_of(tool) not in asked), *recipe.tools)
    changes: dict[str, object] = {"ecosystem": ecosystem.name, "tools": tools}
    if recipe.install is not None:
        # The script may download too, so no fetch can be shared with other commits.
        then_fetch = f"\n(cd {TREE}\n{plan.fetch}\n) || true" if recipe.install and plan.fetch else ""
        changes |= {"install": recipe.install + then_fetch, "fetch": "", "precompile": ""}
    return plan.model_copy(update=changes)


def _family_of(tool: str) -> str:
    """Return a package's name without its variant, so that `go-nocgo=1.22` takes the place of `go`."""
    return re.sub(r"-(?:no)?cgo$", "", name_in(tool))
