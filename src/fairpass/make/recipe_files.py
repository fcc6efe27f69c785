"""Reads and writes a recipe file, in which a user or a model says how a project is built and tested."""

from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ValidationError

from fairpass.core.errors import BrokenTask, InputError
from fairpass.environments import ecosystems
from fairpass.environments.inference import PYTHON
from fairpass.environments.plan import BuildPlan
from fairpass.environments.recipe import Recipe
from fairpass.formats.io.files import reading, require_file
from fairpass.formats.io.record import field_name
from fairpass.formats.io.text_files import parse_toml, read_whole
from fairpass.formats.native import explain
from fairpass.make.health import plans_for
from fairpass.projects.commands import PYTEST

FIELDS = {
    "ecosystem": f"The project's build tool, which is one of {', '.join([PYTHON, *ecosystems.BY_NAME])}.",
    "python": 'The version of Python, such as "3.12".',
    "packages": "Python requirements. They replace those that the project lists.",
    "tools": 'Toolchains and libraries from conda-forge, such as "nodejs=22" or "libxml2".',
    "install": "A shell script that runs once in the project's folder, with the network and without root.",
    "test_command": 'An offline script that runs pytest or unittest, or writes JUnit XML to "$JUNIT_XML".',
    "report": "A pattern for the JUnit XML files, if the command writes them elsewhere.",
    "timeout": "The CPU seconds that the tests may take.",
    "memory_mb": "The memory that the tests may use.",
    "variables": "Environment variables, for the build and the tests.",
    "services": 'Servers to start before the tests, such as "postgresql=16", "mysql" or "redis".',
}
"""The fields that a recipe file may set. None of them can choose which of the user's files are read."""

_LONGEST_FILE = 1_000_000
_HEADING = "# A recipe for `fairpass make --recipe`. A field behind a # is inferred; remove the # to set it."


def read(file: Path) -> dict[str, Any]:
    require_file(file)
    with reading(file):
        return parse(read_whole(file, _LONGEST_FILE), file)


def parse(text: str, file: Path) -> dict[str, Any]:
    """Return the fields that a recipe sets. They may stand under `[environment]`, as in a task file."""
    table = parse_toml(text, file)
    if list(table) == ["environment"] and isinstance(table["environment"], dict):
        table = table["environment"]
    fields = {field_name(name): value for name, value in table.items()}
    if unknown := [name for name in fields if name not in FIELDS]:
        raise InputError(f"{file}: `{unknown[0]}` is not one of a recipe's fields: {', '.join(FIELDS)}")
    try:
        Recipe(**fields, source="any")
    except ValidationError as error:
        raise InputError(f"{file}: {explain(error).removeprefix('``: ')}") from None
    return fields


def text_of(recipe: Recipe) -> str:
    """Return a recipe file that changes nothing until it is edited. What was inferred is in comments."""
    chosen, usual = recipe.model_dump(exclude_defaults=True), recipe.model_dump()
    parts, inferred = [_HEADING], _inferred(recipe)
    for name, meaning in FIELDS.items():
        if name in chosen:
            parts.append(f"# {meaning}\n{name} = {_in_toml(chosen[name])}")
        else:
            blank = {"ecosystem": "", "packages": [], "install": "", "services": []}.get(
                name, usual.get(name)
            )
            setting = f"{name} = {_in_toml(inferred.get(name) or blank)}"
            parts.append("\n".join(f"# {line}".rstrip() for line in [meaning, *setting.split("\n")]))
    return "\n\n".join(parts) + "\n"


def _inferred(recipe: Recipe) -> dict[str, Any]:
    try:
        plan = next(plans_for(recipe, None), BuildPlan())
    except BrokenTask:
        return {}
    return {
        "ecosystem": plan.ecosystem or PYTHON,
        "python": plan.python,
        "packages": next(iter(plan.wishes), ()),
        "tools": plan.tools,
        "install": "\n".join(filter(None, [plan.fetch, plan.install])),
        "test_command": plan.test_command or PYTEST,
        "variables": dict(plan.variables),
    }


def write(text: str, beside: Path) -> Path:
    """Write a recipe beside the file of tasks, and return its path. No other recipe is replaced."""
    beside.parent.mkdir(parents=True, exist_ok=True)
    files = (beside.with_suffix(f".recipe{f'-{number}' * (number > 1)}.toml") for number in count(1))
    file = next(
        one for one in files if not one.exists() or (one.is_file() and one.read_bytes() == text.encode())
    )
    file.write_bytes(text.encode())
    return file


def _in_toml(value: Any) -> str:
    """Write tables inline, so that a field below one does not fall into it."""
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{name} = {_in_toml(inner)}' for name, inner in value.items())}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_in_toml, value))}]"
    if isinstance(value, str) and "\n" in value and "\r" not in value:
        return tomlkit.string(value, multiline=True).as_string()
    return str(tomlkit.item(value).as_string())
