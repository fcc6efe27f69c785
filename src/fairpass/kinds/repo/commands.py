"""The command that runs a task's tests, where the task does not give one."""

import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from fairpass.core.errors import BrokenTask
from fairpass.core.verdict import Reason
from fairpass.environments.knowledge import project_of
from fairpass.environments.recipe import Recipe
from fairpass.kinds.repo.protection import is_test_file

_PYTEST = 'python -m pytest --continue-on-collection-errors --maxfail=0 "$@"'
_UNITTEST = 'python -m unittest --verbose "$@"'
_PYTEST_ID = re.compile(r"([^:]+\.\w+)::")
_UNITTEST_ID = re.compile(r"(\w+) \(([\w.]+?)\.\w+(?:\.\1)?\)|(\w[\w.]*)\.\w+\.test\w*$")


def command_of(recipe: Recipe, ids: Sequence[str], in_image: bool) -> str:
    given = (in_image and recipe.image_test_command) or recipe.test_command or project_of(recipe).test_command
    if given:
        return given
    if any(_UNITTEST_ID.match(test_id) for test_id in ids) and not files_in(ids):
        return _UNITTEST
    if any(file.endswith(".py") for file in files_in(ids)) or all(map(str.isidentifier, ids)):
        return _PYTEST
    problem = "the ids are not pytest's or unittest's, so the task needs a `test_command`"
    raise BrokenTask(problem, Reason.BROKEN_ENVIRONMENT)


def with_targets(command: str, recipe: Recipe, ids: Sequence[str], hidden_files: Iterable[str]) -> str:
    """Sets "$@" to the files or modules that hold the tests."""
    root = "" if command == _UNITTEST else project_of(recipe).modules_in
    files = [file for file in hidden_files if file.endswith(".py") and is_test_file(file)]
    if root is None:
        targets = files_in(ids) or files
    else:
        paths = [PurePosixPath(file).with_suffix("") for file in files]
        modules = [".".join(path.relative_to(root).parts) for path in paths if path.is_relative_to(root)]
        targets = list(dict.fromkeys([*modules, *modules_in(ids)]))
    return f"set -- {shlex.join(targets)}\n{command}"


def files_in(ids: Iterable[str]) -> list[str]:
    return sorted({found[1] for found in map(_PYTEST_ID.match, ids) if found})


def modules_in(ids: Iterable[str]) -> list[str]:
    return sorted({found[2] or found[3] for found in map(_UNITTEST_ID.match, ids) if found})
