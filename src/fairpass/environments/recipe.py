"""The environment of a repo task: where its code comes from, and how to build and test it."""

import datetime
import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, field_validator, model_validator

from fairpass.core.task import (
    LEFT_OUT_IF_EMPTY,
    LEFT_OUT_IF_NONE,
    Disk,
    Environment,
    Memory,
    Output,
    Processes,
    Seconds,
    Task,
)
from fairpass.core.workspace import TREE
from fairpass.environments import logins
from fairpass.environments.services.service import Service

HOST_PYTHON = "host"
"""The `python` setting for fairpass's own interpreter, with no packages. It needs no download."""

OneLine = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00-\x1f]*$")]
Script = Annotated[str, Field(max_length=50_000, pattern=r"^[^\x00]*$")]


def _version(written: Any) -> Any:
    if isinstance(written, float):
        raise ValueError('write it as text, such as "3.10", since the number 3.10 is 3.1')
    if written not in ("", HOST_PYTHON) and not re.fullmatch(r"3\.([6-9]|[1-9]\d)(\.\d+)?", str(written)):
        raise ValueError('must be a version from "3.6" on, or "host"')
    return written


def _without_a_channel(tool: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]*[\w.*,=<>!~ ]*", tool):
        raise ValueError(f"{tool!r} is not a conda-forge package, such as nodejs=22")
    return tool


def _within_the_source(folder: str) -> str:
    path = PurePosixPath(folder)
    if path.is_absolute() or ".." in path.parts:
        raise ValueError(f"{folder!r} is not a path within the project, such as backend")
    return "/".join(path.parts)


Subfolder = Annotated[OneLine, AfterValidator(_within_the_source), LEFT_OUT_IF_EMPTY]
PythonVersion = Annotated[OneLine, BeforeValidator(_version)]
CondaPackage = Annotated[OneLine, AfterValidator(_without_a_channel)]
Date = Annotated[datetime.date, PlainSerializer(datetime.date.isoformat, return_type=str)]


class Recipe(Environment):
    """How to get, build and test a project. What is left out is inferred from its files and its date."""

    timeout: Seconds = 120
    memory_mb: Memory = 8192
    processes: Processes = 1024
    output_mb: Output = 256
    disk_mb: Disk = 4096

    source: OneLine = ""
    commit: OneLine = ""
    folder: Subfolder = ""
    """The folder of the commit that holds the project. Patches and test ids give paths from there."""
    member: Subfolder = ""
    """The project to install and test, if the files hold several, as a workspace's do."""
    keep: Annotated[tuple[OneLine, ...], LEFT_OUT_IF_EMPTY] = ()
    """Patterns of the source's files that look like secrets or answers, and are not."""
    project: OneLine = ""
    version: OneLine = ""
    architecture: OneLine = ""

    ecosystem: Annotated[OneLine, LEFT_OUT_IF_EMPTY] = ""
    """Which of a project's languages to build and test, if not the one with the most tests."""
    python: PythonVersion = ""
    tools: tuple[CondaPackage, ...] = ()
    packages: tuple[OneLine, ...] | None = None
    packages_date: Date | None = None
    install: Script | None = None
    variables: dict[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")], Script] = {}
    test_command: Script = ""
    report: OneLine = ""
    services: Annotated[tuple[Service, ...] | None, LEFT_OUT_IF_NONE] = None
    """The servers that the tests need. If this is not given, the project's own files may name some."""

    image: OneLine = ""
    image_folder: OneLine = TREE
    image_setup: Script = ""
    image_test_command: Script = ""
    image_install: Annotated[Script, LEFT_OUT_IF_EMPTY] = ""
    """The script that installs the project again in the image, offline, after a patch that calls for it."""
    image_withheld: Annotated[
        tuple[Annotated[OneLine, Field(pattern=r"^(/[\w.+-]+)+$")], ...], LEFT_OUT_IF_EMPTY
    ] = ()
    """The image's files that hold answers. Solvers and tests find them empty."""
    image_as_listed: Annotated[OneLine, LEFT_OUT_IF_EMPTY] = ""
    """The image's name as the task's row gives it, if the image is published under another name."""

    digest: str = ""
    """The digest of a local folder's files, or of a release's archive, when the run began."""
    withheld: tuple[str, ...] = ()
    """Paths within that folder that hold answers. A run adds its own files to those that the task lists."""

    @field_validator("source", "packages", "install", "variables")
    @classmethod
    def _holds_no_login(cls, written: Any) -> Any:
        return _each_url_field(written, logins.take_out)

    def with_logins(self) -> Self:
        """Return the recipe with its URLs' logins restored. Never store or show the result."""
        names = ("source", "packages", "install", "variables")
        return self.model_copy(
            update={name: _each_url_field(getattr(self, name), logins.put_back) for name in names}
        )

    @property
    def needs_an_origin(self) -> bool:
        return True

    @model_validator(mode="after")
    def _has_an_origin(self) -> Self:
        if self.needs_an_origin and not self.source and not self.image:
            raise ValueError("give a `source` or an `image`")
        if self.python == HOST_PYTHON and self.packages:
            raise ValueError('for `packages`, give a version of `python` and not "host"')
        ports = [service.listens_on for service in self.services or ()]
        if len(set(ports)) < len(ports):
            raise ValueError("two of the `services` have the same port")
        if self.folder and not self.commit:
            raise ValueError("`folder` needs a `commit`. Without one, give the folder itself as the `source`")
        if self.commit.startswith("-") or not self.image_folder.startswith("/"):
            raise ValueError("`commit` cannot start with a dash, and `image_folder` must start with a slash")
        return self


class Checkout(Recipe):
    """A project that is only read. It may have no source, and is never built."""

    @property
    def needs_an_origin(self) -> bool:
        return False


def recipe_of(task: Task) -> Recipe:
    """Return the environment of a task whose kind always has a recipe."""
    assert isinstance(task.environment, Recipe)
    return task.environment


def _each_url_field(field: Any, change: Callable[[str], str]) -> Any:
    """Apply `change` to each text in a field. Skip the variables that do not name a package registry."""
    if isinstance(field, dict):
        return {
            name: change(text) if logins.NAMES_A_REGISTRY.search(name) else text
            for name, text in field.items()
        }
    if isinstance(field, tuple):
        return tuple(map(change, field))
    return field and change(field)
