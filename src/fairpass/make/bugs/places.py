"""Finds where a bug may go: in the project's own code, where no clean copy would give it away."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from fairpass.environments import ecosystems
from fairpass.environments.folders import is_plain_file
from fairpass.languages import inline_tests
from fairpass.languages.outline import FAMILIES, family_of, outline_of
from fairpass.languages.python.mutate.outline import Definition
from fairpass.make import project_files
from fairpass.make.bugs import reach
from fairpass.make.bugs.bug import BugLocation, Edit, SourceFile
from fairpass.make.projects import BuiltProject
from fairpass.projects import commands
from fairpass.projects.protection import Protection, is_test_file
from fairpass.projects.start import BUILT_COPY

MAX_FILE_BYTES = 2 << 20

# A diff would have to quote a path with these characters.
_AWKWARD_NAME = re.compile(r'[\x00-\x1f"\\\ud800-\udfff]')
_NOT_UTF_8 = re.compile(r"[\ud800-\udfff]")
_CONTEXT_LINES = 1
_FEWEST_CHARACTERS = 60
_BACKUP = re.compile(
    r"[.#]?(?P<stem>.+?)(?:[ _.-]+(?:old|orig(?:inal)?|bak|backup|copy|good|v?\d+))*(?:\..*)?"
)


def text_in(tree: Path, path: str) -> str:
    """Return a project file's text, keeping bytes that are not UTF-8. A link or a huge file has no text."""
    file = tree / path
    is_plain = "\0" not in path and file.resolve() == tree.resolve() / path and file.is_file()
    if not is_plain or file.stat().st_size > MAX_FILE_BYTES:
        return ""
    return file.read_bytes().decode(errors="surrogateescape")


def can_be_patched(path: str) -> bool:
    return not _AWKWARD_NAME.search(path)


def is_by_hand(text: str) -> bool:
    """Tell whether a file is in UTF-8, and does not say that a program wrote it."""
    return not (project_files.is_generated(text) or _NOT_UTF_8.search(text))


def families_of(project: BuiltProject) -> set[str]:
    """Return the languages that the project's tests run. For the user's own command, the test files tell."""
    if ecosystem := ecosystems.BY_NAME.get(project.built.plan.ecosystem):
        paths: Iterable[str] = (f"any{suffix}" for suffix in ecosystem.suffixes)
    elif project.recipe.test_command:
        paths = filter(project_files.is_of_tests, project_files.source_paths(project.tree))
    else:
        return {"python"}
    return set(filter(None, map(family_of, paths))) or set(FAMILIES)


def places_in(project: BuiltProject, paths: Iterable[str] | None) -> Iterator[BugLocation]:
    """Yield the functions and classes in `paths`, which are the files that the tests run.

    With no `paths`, use all the files in the project's languages.
    """
    places: list[BugLocation] = []
    for path in own_code(project, paths):
        text = text_in(project.tree, path)
        file = SourceFile(path, outline_of(path, text))
        definitions = file.outline.definitions if path.endswith(".py") else _functions_to_edit(file, text)
        places += (BugLocation(file, definition) for definition in definitions)
    if families_of(project) == {"python"}:
        return iter(places)
    return reach.with_guesses(places, _texts_of_tests(project.tree))


def _texts_of_tests(tree: Path) -> Iterator[str]:
    for path in project_files.source_paths(tree):
        if project_files.is_of_tests(path):
            yield text_in(tree, path)
        elif inline_tests.may_hold_tests(path):
            yield from inline_tests.tests_in(path, text_in(tree, path))


def own_code(project: BuiltProject, paths: Iterable[str] | None = None) -> Iterator[str]:
    """Yield the paths of the product's code, as opposed to its tests, examples and build scripts."""
    if paths is None:
        families = families_of(project)
        paths = (path for path in project_files.source_paths(project.tree) if family_of(path) in families)
    protection = Protection((), commands.graded_files(project.recipe, project.health.passing), ())
    machinery = commands.machinery_in(project.recipe.test_command)
    for path in sorted(filter(family_of, set(paths) - machinery)):
        is_apart = project_files.is_apart(path) or not can_be_patched(path)
        is_of_tests = is_test_file(path) or protection.is_test_or_setting(path)
        if family_of(path) != "python":
            is_of_tests |= project_files.is_of_tests(path)
        if not (is_apart or is_of_tests) and Path(path).is_relative_to(project.recipe.member):
            yield path


def _functions_to_edit(file: SourceFile, text: str) -> list[Definition]:
    """Return the functions that are not tests, are UTF-8, and were written by hand on lines of their own."""
    if project_files.is_generated(text):
        return []
    functions = [one for one in file.outline.definitions if not one.is_class]
    starts, of_tests = Counter(one.first for one in functions), inline_tests.lines_of_tests(file.path, text)
    return [
        one
        for one in functions
        if starts[one.first] == 1 and one.first not in of_tests and not _NOT_UTF_8.search(one.text)
    ]


class Copies:
    """Finds a clean copy of edited code that a solver could read, such as in a package that pip vendors."""

    def __init__(self, project: BuiltProject) -> None:
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        self._bundles: list[Path] = []
        # A solver's tree is compiled afresh, so what the plan's build makes is no copy.
        self._tree = project.built.uncompiled or project.built.layout.tree or project.tree
        suffixes = tuple(suffix for family in families_of(project) for suffix in FAMILIES[family])
        for mount in project.built.layout.mounts:
            for path in _files_under(mount.outside, suffixes):
                self._by_name[path.name].append(path)
        for path in _files_under(self._tree, ""):
            if not BUILT_COPY.fullmatch(name := str(path.relative_to(self._tree))):
                self._by_name[_original_name(path.name)].append(path)
                # Other languages often commit a bundle or a single header, under a name of its own.
                if name.endswith(suffixes) and not name.endswith(".py") and (project.tree / name).exists():
                    self._bundles.append(path)
        self._text = cache(lambda path: _squeezed(path.read_text(errors="replace")))

    def give_away(self, edit: Edit) -> bool:
        """Return whether the edited lines also occur in a file of the same name, a backup or a bundle."""
        file, lines = edit.place.file, edit.lines
        name = Path(file.path).name
        others = {*self._by_name[name], *self._by_name[_original_name(name)], *self._bundles}
        others.discard(self._tree / file.path)
        start, stop = max(0, lines.start - 1 - _CONTEXT_LINES), lines.stop - 1 + _CONTEXT_LINES
        before = _squeezed("".join(file.outline.lines[start:stop]))
        if len(before) < _FEWEST_CHARACTERS:  # Such a short text could occur anywhere by chance.
            before = _squeezed(edit.place.definition.text)
        return any(before in self._text(path) for path in others)


def _files_under(root: Path, suffix: str | tuple[str, ...]) -> Iterator[Path]:
    for parent, _, names in os.walk(root):
        for path in (Path(parent, name) for name in names if name.endswith(suffix)):
            if is_plain_file(path) and path.stat().st_size <= MAX_FILE_BYTES:
                yield path


def _original_name(name: str) -> str:
    """Return `cart` for `cart.py`, `cart.py.orig`, `cart.py~` and `cart_old.py`."""
    found = _BACKUP.fullmatch(name)
    return found["stem"] if found else name


def _squeezed(text: str) -> str:
    return "".join(text.split())
