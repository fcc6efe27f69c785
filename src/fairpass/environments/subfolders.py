"""Finds the files of a project that is not at the top of its repository, or is a member of a workspace."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from fairpass.core.errors import BrokenTask, InputError
from fairpass.core.text import printable, some_of
from fairpass.environments import git, manifests, sources
from fairpass.environments.ecosystems.go import Go
from fairpass.environments.recipe import Recipe
from fairpass.environments.sources import ProjectSource
from fairpass.sandbox.layers import Layers

_GRADLE = ("build.gradle", "build.gradle.kts")
_MANIFESTS = {
    *("pyproject.toml", "setup.py", "requirements.txt", "Pipfile", "package.json", "pnpm-workspace.yaml"),
    *("go.mod", "go.work", "Cargo.toml", "pom.xml", "CMakeLists.txt"),
    *(*_GRADLE, "settings.gradle", "settings.gradle.kts"),
}
_TESTS = re.compile(r"(?:test_\w+|\w+_test|tests)\.py|\w+_test\.go|tests?|testing", re.IGNORECASE)
_NOT_A_PROJECT = re.compile(
    r"\..*|docs?|examples?|samples?|demos?|bench\w*|scripts|tools|vendor|third_?party|node_modules"
    rf"|{_TESTS.pattern}",
    re.IGNORECASE,
)
_DEEPEST = 3
_NAMES_NEIGHBOURS = ("pyproject.toml", "requirements.txt", "package.json")
_NEIGHBOUR = re.compile(r"(?<![\w./])(?:\.\./)+[\w.@/-]+")
_BY_PATH = {
    "go.mod": re.compile(r'(?m)^(?:(?!//).)*=>\s*"?(\.\.[^\s"]*)'),
    "go.work": re.compile(r'(?m)^(?:(?!//).)*?(?<![^\s"(])(\.\.[^\s")]*)'),
    "Cargo.toml": re.compile(r"""(?m)^[^#\n]*?\bpath\s*=\s*["'](\.\.[^"']*)"""),
}
"""How each of these manifests names a dependency that lies in a folder above its own."""


class Location(NamedTuple):
    """Where a project lies, as the fields of a recipe give it."""

    folder: str = ""
    member: str = ""


def split(folder: Path, commit: str) -> tuple[Path, str]:
    """Return the repository whose commit holds this folder, and the folder's path within it.

    A folder that no commit holds, such as an ignored one, is returned as it is, with an empty path.
    """
    with suppress(BrokenTask):
        within = git.run(folder, "rev-parse", "--show-prefix").rstrip("/")
        if within and git.run(folder, "cat-file", "-t", f"{commit}:{within}") == "tree":
            return Path(git.run(folder, "rev-parse", "--show-toplevel")), within
    return folder, ""


def narrowed(recipe: Recipe) -> Recipe:
    """Return the recipe with only the files that its member, or else its only project, needs."""
    if not recipe.commit:
        folder, member = locate(ProjectSource(Path(recipe.source), None), recipe.member)
        return recipe.model_copy(update={"source": str(Path(recipe.source, folder)), "member": member})
    with Layers() as layers:
        try:
            return recipe.model_copy(update=locate(sources.fetch(recipe, layers), recipe.member)._asdict())
        except BrokenTask as error:
            raise InputError(str(error)) from None


def locate(source: ProjectSource, named: str) -> Location:
    """Return where the named project lies or, with no name, the source's only project.

    A project that needs files above its own folder is a member of the folder that holds them all.
    """
    project = PurePosixPath(named or _only_project_in(source.tree))
    if not (source.tree / project).is_dir():
        raise InputError(f"the project has no folder {printable(named)}")
    top = posixpath.commonpath([*_folders_needed_by(source, project), *_neighbours_of(source, project)])
    member = project.relative_to(top)
    return Location(top, str(member) if member.parts else "")


def _folders_needed_by(source: ProjectSource, project: PurePosixPath) -> list[PurePosixPath]:
    """Return the folders of a project, of its workspaces, and of the modules and crates it takes by path."""
    needed = [project]
    for folder in needed:
        found = [above for above in folder.parents if _is_a_member(source, above, folder)]
        found += _go_module_around(source, folder)
        for file in (folder / path for path in source.within(str(folder)).paths()) if folder.parts else ():
            named = _BY_PATH[file.name].findall(source.text_of(str(file))) if file.name in _BY_PATH else ()
            found += (PurePosixPath(posixpath.normpath(file.parent / one)) for one in named)
        inside = (one for one in found if ".." not in one.parts and os.path.exists(source.tree / one))
        needed += [one for one in dict.fromkeys(inside) if one not in needed]
    return needed


def _go_module_around(source: ProjectSource, folder: PurePosixPath) -> list[PurePosixPath]:
    """Return the module that a folder of Go packages is part of. Before go.mod, that was the whole source."""
    inside = source.within(str(folder))
    if not folder.parts or not _MANIFESTS.isdisjoint(inside.paths()) or not Go().claims(inside):
        return []
    return [next((above for above in folder.parents if source.text_of(f"{above}/go.mod")), PurePosixPath())]


def _only_project_in(tree: Path) -> str:
    found = []
    for parent, folders, files in os.walk(tree):
        path = Path(parent).relative_to(tree)
        has_own_tests = not path.parts and any(map(_TESTS.fullmatch, [*folders, *files]))
        if is_a_project := has_own_tests or not _MANIFESTS.isdisjoint(files):
            found.append("/".join(path.parts))
        goes_on = not is_a_project and len(path.parts) < _DEEPEST
        folders[:] = sorted(name for name in folders if goes_on and not _NOT_A_PROJECT.fullmatch(name))
    if len(found) > 1:
        raise InputError(
            f"it holds several projects. Choose one with --folder: {printable(some_of(found, 10))}"
        )
    return found[0] if found else ""


def _is_a_member(source: ProjectSource, above: PurePosixPath, project: PurePosixPath) -> bool:
    def listed_in(file: str, entry: str) -> Callable[[ProjectSource], list[str]]:
        return lambda top: [
            posixpath.normpath(path.replace(":", "/").lstrip("/"))
            for path in re.findall(entry, top.text_of(file))
        ]

    gradle = [listed_in(f"settings.gradle{end}", r"""["']([\w:./-]+)["']""") for end in ("", ".kts")]
    readers: dict[str, list[Callable[[ProjectSource], list[str]]]] = {
        "pyproject.toml": [manifests.uv_members],
        "package.json": [manifests.npm_members],
        "Cargo.toml": [manifests.cargo_members],
        "go.mod": [listed_in("go.work", r"(?<!\S)\./\S+")],
        "pom.xml": [listed_in("pom.xml", r"<module>\s*([^<\s]+)")],
        "CMakeLists.txt": [listed_in("CMakeLists.txt", r'(?i)add_subdirectory\s*\(\s*"?([\w./-]+)')],
        **dict.fromkeys(_GRADLE, gradle),
    }
    path = project.relative_to(above)
    return any(
        path.is_relative_to(member)
        for manifest, own in readers.items()
        if (source.tree / project / manifest).is_file()
        for members_of in own
        for member in members_of(source.within(str(above)))
        if member != "."
    )


def _neighbours_of(source: ProjectSource, project: PurePosixPath) -> Iterator[str]:
    """Yield the paths outside a project that its manifests name, as in `path = "../common"`."""
    for name in _NAMES_NEIGHBOURS:
        for relative in _NEIGHBOUR.findall(source.text_of(str(project / name))):
            path = posixpath.normpath(project / relative)
            if not path.startswith("..") and (source.tree / path).exists():
                yield path
