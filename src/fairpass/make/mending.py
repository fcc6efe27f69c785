"""Has a model mend a recipe on which no test passes, and checks that the project's own tests then run."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path

from fairpass.core.errors import BrokenTask, InputError
from fairpass.core.task import Context
from fairpass.core.text import some_of
from fairpass.environments.recipe import Recipe
from fairpass.environments.sources import ProjectSource
from fairpass.languages import syntax
from fairpass.make import recipe_files
from fairpass.make.context import MakeContext
from fairpass.make.health import NO_TESTS, NoTestPasses, ProjectHealth
from fairpass.projects.protection import is_setting, is_test_file
from fairpass.projects.runner import ReferenceChanges
from fairpass.projects.scorer import runner_for
from fairpass.scoring.limits import seconds_for_sample
from fairpass.text import fences

_TRIES = 3
_MOST_PATHS, _LONGEST_FILE, _ALL_FILES = 300, 6000, 40_000
_TELLING_FILES = (
    *("pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt", "tox.ini", "package.json", "go.mod"),
    *("cargo.toml", "pom.xml", "build.gradle*", "cmakelists.txt", ".github/workflows/*test*"),
    *(".github/workflows/ci*", ".gitlab-ci.yml", "makefile", "*compose*.y*ml", "dockerfile", "contributing*"),
    "readme*",
)
_PROMPT = """\
A project must be built and tested in a Linux sandbox with no root, and so with no apt or Docker. With this \
recipe, none of its tests passes:

```toml
{recipe}```

What went wrong:

{failure}
{earlier}
The project's files:

{paths}

{files}

Reply with a whole new recipe in one ```toml block, with only those fields. It must run the project's own \
tests on the project's own code, and must not change either."""


def mend(
    failure: NoTestPasses,
    source: ProjectSource,
    context: MakeContext,
    health_of: Callable[[Recipe], ProjectHealth],
) -> tuple[Recipe, ProjectHealth] | None:
    """Return the first of the model's recipes on which the tests run, with their results."""
    assert context.model
    recipe, earlier = failure.recipe, ""
    paths = source.paths()
    prompt = {
        "recipe": recipe_files.text_of(recipe),
        "failure": _steady(str(failure)),
        "paths": "\n".join(sorted(paths, key=lambda path: (path.count("/"), path))[:_MOST_PATHS]),
        "files": _telling_files(source, paths),
    }
    for done in range(_TRIES):
        context.progress("Mending the recipe", done, _TRIES)
        reply = context.model.text(_PROMPT.format(**prompt, earlier=earlier))
        written = next((block.text for block in reversed(fences.blocks_in(reply))), reply)
        try:
            mended = Recipe.model_validate(
                recipe.model_dump() | recipe_files.parse(written, Path("the recipe"))
            )
            found = health_of(mended)
            _require_real_tests(mended, found, source, context)
        except (BrokenTask, InputError, ValueError) as error:
            earlier += f"\nThis failed too:\n\n```toml\n{written.strip()}\n```\n\n{_steady(str(error))}\n"
        else:
            return mended, found
    return None


def _steady(log: str) -> str:
    """Remove what differs from run to run, so that a repeated command finds the reply that it paid for."""
    return re.sub(
        r"\d+(?:\.\d+)? ?m?s\b|0x[0-9a-f]+|\.?tmp\w{6,}|[\d-]*T?\d\d[:_]\d\d[:_]\d\d[\d._Z]*", "...", log
    )


def _telling_files(source: ProjectSource, every: list[str]) -> str:
    paths = [path for pattern in _TELLING_FILES for path in every if fnmatchcase(path.lower(), pattern)]
    shown = (f"--- {path}\n{source.text_of(path)[:_LONGEST_FILE]}" for path in dict.fromkeys(paths))
    return "\n\n".join(shown)[:_ALL_FILES]


def _require_real_tests(
    recipe: Recipe, found: ProjectHealth, source: ProjectSource, context: MakeContext
) -> None:
    """Refuse a recipe that edits the project, or whose tests pass as well when its code is gone."""
    written = [path for path in source.paths() if path.endswith(".py") or syntax.language_of(path)]
    code = [path for path in written if not (is_test_file(path) or is_setting(path))]
    suite = NO_TESTS.model_copy(update={"test_files": dict.fromkeys(code, "not code (\n")})
    with runner_for(recipe, suite, found.plan, Context(context.sandbox)) as runner:
        built = ProjectSource(runner.built.layout.tree or source.tree, None)
        if edited := [path for path in written if built.text_of(path) != source.text_of(path)]:
            raise InputError(f"its install script changes {some_of(edited)}")
        runner = runner._replace(targets=found.targets)
        run = runner.run("", ReferenceChanges(), seconds_for_sample(recipe, found.seconds))
    if set(found.passing) <= set(run.results.passing):
        raise InputError("the same tests pass when the project's code is removed, so they do not test it")
