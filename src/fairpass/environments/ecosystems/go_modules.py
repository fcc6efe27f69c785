"""Works out a module for a Go project that has no go.mod, as none had before 2018.

Go sees the module's files through an overlay. So the project stays as it came, and a patch that adds a go.mod
still applies.
"""

import json
import posixpath
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from fairpass.core.workspace import TREE
from fairpass.environments.ecosystems.versions import parts_of
from fairpass.environments.sources import ProjectSource
from fairpass.environments.steps import DOWNLOADS

_FOLDER = f"{DOWNLOADS}/module"
VARIABLES = {"GOENV": f"{_FOLDER}/env", "FAIRPASS_GO_MOD": f"{_FOLDER}/go.mod"}
"""Go ignores its file of settings until the fetch has written it."""

_LANGUAGE = (1, 21)
"""The last version in which a loop shares its variable, and in which `vendor` needs no list of modules."""
_NO_NAME = "project"
_HEAD_CHARACTERS = 1 << 14
_UNSEEN = re.compile(r"(?:^|/)(?:vendor|testdata|node_modules)/|(?:^|/)[._]")
_NEVER_BUILT = re.compile(r"(?m)^//(?:go:build| ?\+build) (?:ignore|tools)\b")
_COMMENT = re.compile(r"(?s)//[^\n]*|/\*.*?\*/")
_PACKAGE = re.compile(r"(?m)^package\s+(\w+)")
_DECLARATION = re.compile(r"(?m)^(?:func|type|var|const)\b")
_PATH = r"\w[\w.~+/-]*"
_IMPORT = re.compile(rf'["`]({_PATH})["`]')
_IMPORT_COMMENT = re.compile(rf'(?m)^package\s+\w+\s*/[/*]\s*import\s+"({_PATH})"')
_STATED_IN = {
    ".travis.yml": rf"""(?m)^go_import_path:\s*["']?({_PATH})""",
    "glide.yaml": rf"""(?m)^package:\s*["']?({_PATH})""",
    "Godeps/Godeps.json": rf'"ImportPath":\s*"({_PATH})"',
}
_IN_A_README = re.compile(r"(?:go get(?: -\w+)* |godoc\.org/|pkg\.go\.dev/)([\w-]+\.[\w.~/-]*\w)")
_LOCKS = ("Gopkg.lock", "glide.lock", "Godeps/Godeps.json")
_ENTRY = r'\b(?:name|ImportPath)"?\s*[:=]\s*"?'
_PIN = re.compile(rf"(?s){_ENTRY}({_PATH})(?:(?!{_ENTRY}).)*?\b([0-9a-f]{{40}})\b")
_NO_PROJECT = re.compile(
    r"(?:github\.com|gitlab\.com|bitbucket\.org|golang\.org)(?:/[^/]+)?|[\w-]+(?:\.[\w-]+)+"
    r"|(?:archive|compress|container|crypto|database|debug|encoding|go|hash|html|image|index|io|log|math|mime"
    r"|net|os|path|regexp|runtime|sync|syscall|testing|text|time|unicode)(?:/.*)?"
)
"""Matches a host, an owner on one, or a folder of the standard library."""


class GoFile(NamedTuple):
    """What the head of a source file says."""

    folder: str
    package: str
    imports: list[str]
    own_path: str
    """The path that an import comment gives its package."""


def own_files(source: ProjectSource) -> list[str]:
    """Return the Go files that `./...` would match if the project's top were a module."""
    paths = source.paths()
    modules = tuple(path.removesuffix("go.mod") for path in paths if path.endswith("/go.mod"))
    return [
        path
        for path in paths
        if path.endswith(".go") and not (_UNSEEN.search(path) or path.startswith(modules))
    ]


def fetch_scripts(source: ProjectSource, toolchain: str) -> Iterator[str]:
    """Yield the scripts that write the module and download what it needs, the likeliest to work first."""
    files = list(_heads_in(source))
    name = _name_of(source, files)
    language = ".".join(map(str, min(_LANGUAGE, parts_of(toolchain)[:2])))
    imports = {path for file in files for path in file.imports if _has_a_host(path)}
    foreign = sorted(path for path in imports if not PurePosixPath(path).is_relative_to(name))
    overlay = {"Replace": {f"{TREE}/{file}": f"{_FOLDER}/{file}" for file in ("go.mod", "go.sum")}}

    def script(mode: str, *lines: str) -> str:
        start = (f"mkdir -p {_FOLDER}; cd {_FOLDER}", f"printf 'module {name}\\n\\ngo {language}\\n' >go.mod")
        end = (
            f"touch go.sum; cp go.mod {DOWNLOADS}/go.lock",
            f"echo {shlex.quote(json.dumps(overlay))} >overlay.json",
            f"echo 'GOFLAGS=-overlay={_FOLDER}/overlay.json -mod={mode}' >env",
        )
        return "\n".join(["(export GOENV=off GOCACHE=/tmp/listing", *start, *lines, *end, ")"])

    if (source.tree / "vendor").is_dir():
        yield script("vendor")
    if not foreign:
        yield script("readonly")
        return
    pins = (pin for lock in _LOCKS for pin in _PIN.findall(source.text_of(lock)))
    lines = [
        *(f"go get {path}@{commit} || true" for path, commit in pins if path != name),
        f"(echo package needs; printf 'import _ \"%s\"\\n' {' '.join(foreign)}) >needs.go",
    ]
    # If an import is gone from the web, the packages that do without it can still be tested.
    yield from (script("readonly", *lines, tidy, "rm needs.go") for tidy in ("go mod tidy", "go mod tidy -e"))


def _name_of(source: ProjectSource, files: list[GoFile]) -> str:
    """Return the path by which the project is imported: as it states, or as it imports its own packages."""
    stated = [
        *(_top_of(file.own_path, file.folder) for file in files),
        *(
            name
            for file, pattern in _STATED_IN.items()
            for name in re.findall(pattern, source.text_of(file))[:1]
        ),
    ]
    folders = {file.folder for file in files} - {""}
    at_the_top = {file.package.removesuffix("_test").lower() for file in files if not file.folder} - {"main"}

    def may_be_the_top(path: str) -> bool:
        """Tell whether a path is named after the top package, as in go-version or yaml.v2."""
        last = re.sub(r"[.-]", "", posixpath.basename(path).lower())
        return _has_a_host(path) and any(package in last for package in at_the_top)

    reached: dict[str, Counter[str]] = defaultdict(Counter)
    for file, path in ((one, path) for one in files for path in one.imports):
        splits = [(path[: slash.start()], path[slash.end() :]) for slash in re.finditer("/", path)]
        splits = [(top, rest) for top, rest in splits if rest in folders and not _NO_PROJECT.fullmatch(top)]
        for top, folder in [*splits, (path, "")] if may_be_the_top(path) else splits:
            if folder != file.folder or file.package.endswith("_test"):  # No package imports itself.
                reached[top][folder] += 1
    imported = sorted(
        reached, key=lambda top: (-len(reached[top]), not may_be_the_top(top), -reached[top].total())
    )
    readmes = (source.text_of(path) for path in source.paths() if re.fullmatch(r"(?i)readme(?:\.\w+)?", path))
    offered = filter(may_be_the_top, _IN_A_README.findall("\n".join(readmes)))
    return next(filter(None, [*stated, *imported, *offered]), _NO_NAME)


def _has_a_host(path: str) -> bool:
    return "." in path.partition("/")[0]


def _top_of(path: str, folder: str) -> str:
    """Return the project's path if `path` is that of this folder, or else an empty string."""
    if not folder:
        return path
    return path.removesuffix(f"/{folder}") if path.endswith(f"/{folder}") else ""


def _heads_in(source: ProjectSource) -> Iterator[GoFile]:
    for path in own_files(source):
        text = source.text_of(path, _HEAD_CHARACTERS)
        head = _DECLARATION.split(_COMMENT.sub("", text), maxsplit=1)[0]
        if (package := _PACKAGE.search(head)) and not _NEVER_BUILT.search(text):
            own_path = "".join(_IMPORT_COMMENT.findall(text)[:1])
            yield GoFile(posixpath.dirname(path), package[1], _IMPORT.findall(head), own_path)
