"""Hides the copies of a project that are among an agent's own packages, since they may hold the fix.

An agent that is asked to fix `requests` may itself depend on a later `requests`. The copy's source files are
blank in the sandbox. A Python agent gets their text in its memory instead, which its commands cannot read.
"""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fairpass.agents.install import AgentInstall
from fairpass.agents.own_files import blank
from fairpass.agents.packages import PYTHON, Packages
from fairpass.core.errors import BrokenTask
from fairpass.core.solver import AgentEnv
from fairpass.core.verdict import Reason
from fairpass.core.workspace import AGENT_STARTUP, Mount
from fairpass.sandbox.layers import Layers

_LISTING = "/dev/shm/.agent-listing"
_LIST_THE_PROJECT = rf"""{{
find . -xdev -maxdepth 5 \
    \( -name .git -o -name node_modules -o -name '*-packages' -o -path ./usr -o -path ./opt \) \
    -prune -o -name '*.py' -print -o -name package.json -exec grep -Hm1 '^\s\{{0,4\}}"name"\|^{{"name"' {{}} +
}} >{_LISTING} 2>/dev/null"""
_MODULE = re.compile(r"^\./(?:src/|lib/)?(\w+)\.py$", re.MULTILINE)
_PACKAGE = re.compile(r"^(.+)/__init__\.py$", re.MULTILINE)
_NPM_NAME = re.compile(r'(?m)^(.*)package\.json:[\s{]*"name"\s*:\s*"([^"]+)"')
_BUNDLED = re.compile(rb"^// \S*node_modules/((?:@[\w.-]+/)?[\w.-]+)/", re.MULTILINE)
_VENDORED = re.compile(r"_*(?:vendor(?:ed)?|extern(?:al)?s?|third_?party|packages)")
_NOT_A_PROJECT = {
    "setup",
    "conftest",
    "test",
    "tests",
    "docs",
    "examples",
    "fixtures",
    "scripts",
    "benchmarks",
}
_OTHER_SOURCES = ("__pycache__", "*.pyc", "*.pyi", "*.pyx", "*.pxd", "*.pxi", "*.c", "*.cpp", "*.h", "*.rs")
_LOAD_FROM_MEMORY = f"""
import ctypes, os
from importlib.machinery import SourceFileLoader
os.unlink({AGENT_STARTUP!r})
ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)  # PR_SET_DUMPABLE: no other process may read this one's memory.
from_disk = SourceFileLoader.get_data
SourceFileLoader.get_data = lambda self, path: SOURCES.get(path) or from_disk(self, path)
"""


class Hidden(NamedTuple):
    """The mounts that hide some copies, and the program that gives their source to the agent's Python."""

    mounts: tuple[Mount, ...] = ()
    startup: str = ""


def hide_copies(install: AgentInstall, env: AgentEnv, layers: Layers) -> Hidden:
    """Look at the project in a workspace, and return what must be hidden when it is opened for the agent."""
    if not install.packages:
        return Hidden()
    env.workspace.run(f"{env.setup}\n{_LIST_THE_PROJECT}", env.variables, env.command_seconds)
    listing = b"".join(env.workspace.read(_LISTING)).decode(errors="replace")
    mounts, sources = list[Mount](), dict[str, bytes]()
    for found in install.packages:
        names = _python_names(listing) if found.language == PYTHON else _npm_names(listing)
        if not names:
            continue
        if found.language != PYTHON and (bundled := names & _bundled_in(found.files.outside)):
            problem = f"the agent's own program has a copy of {min(bundled)} in it, which may hold the fix"
            raise BrokenTask(problem, Reason.UNSUPPORTED)
        for mount, copy in _copies_in(found, names):
            inside = f"{mount.inside}/{copy.relative_to(mount.outside)}"
            if found.language != PYTHON:
                mounts.append(Mount(blank(copy), inside))
                continue
            mounts += _covers(copy, inside, layers)
            for file in copy.rglob("*.py") if copy.is_dir() else [copy]:
                sources[f"{mount.inside}/{file.relative_to(mount.outside)}"] = file.read_bytes()
        if found.language == PYTHON and names & {one.name for one in _in_pip(found.runtime.outside)}:
            wheels = found.runtime.outside.glob("lib/python3.*/ensurepip/_bundled")
            mounts += (
                Mount(blank(one), f"{found.runtime.inside}/{one.relative_to(found.runtime.outside)}")
                for one in {one.resolve() for one in wheels}
            )
    is_read = sources and _starts_its_python(install)
    return Hidden(tuple(mounts), f"SOURCES = {sources!r}{_LOAD_FROM_MEMORY}" if is_read else "")


def _python_names(listing: str) -> set[str]:
    """Return the names under which a project's code is imported."""
    folders = set(_PACKAGE.findall(listing))
    outermost = {os.path.basename(one) for one in folders if os.path.dirname(one) not in folders - {"."}}
    return (outermost | set(_MODULE.findall(listing))) - _NOT_A_PROJECT


def _npm_names(listing: str) -> set[str]:
    return {
        name for folder, name in _NPM_NAME.findall(listing) if _NOT_A_PROJECT.isdisjoint(folder.split("/"))
    }


def _copies_in(found: Packages, names: Collection[str]) -> Iterator[tuple[Mount, Path]]:
    for mount in (found.files, found.runtime):
        index = python_packages if found.language == PYTHON else _npm_packages
        copies = {path for name, path in index(mount.outside) if name in names}
        yield from ((mount, copy) for copy in sorted(copies) if copies.isdisjoint(copy.parents))


@cache
def python_packages(prefix: Path) -> list[tuple[str, Path]]:
    """Return the outermost packages and modules, and the vendored copies within them."""
    found: list[tuple[str, Path]] = []
    for root in {one.resolve() for one in prefix.glob("lib/python*/site-packages")}:
        for parent, folders, files in os.walk(root):
            folders[:] = [name for name in folders if name != "__pycache__"]
            place = Path(parent)
            holds_copies = place == root or _VENDORED.fullmatch(place.name)
            modules = [name for name in files if name.endswith(".py")] if holds_copies else []
            found += ((name.removesuffix(".py"), place / name) for name in modules)
            if holds_copies or (place.parent == root and "__init__.py" not in files):
                found += ((name, place / name) for name in folders)
    return found


def _in_pip(runtime: Path) -> Iterator[Path]:
    """Yield pip and its copies of other packages. Python's `ensurepip` has them all again, in a wheel."""
    return (path for _, path in python_packages(runtime) if "/site-packages/pip/" in f"{path}/")


@cache
def _npm_packages(prefix: Path) -> list[tuple[str, Path]]:
    found = []
    for file in prefix.glob("lib/node_modules/**/package.json"):
        with suppress(ValueError, AttributeError, OSError):
            found.append((str(json.loads(file.read_bytes()).get("name")), file.parent))
    return found


@cache
def _bundled_in(prefix: Path) -> set[str]:
    """Return the packages that a bundler has copied into the agent's scripts, by its comments."""
    scripts = (file for file in prefix.glob("lib/node_modules/**/*js") if file.is_file())
    return {name.decode() for file in scripts for name in _BUNDLED.findall(file.read_bytes())}


def _covers(copy: Path, inside: str, layers: Layers) -> list[Mount]:
    """Return the mounts that blank a Python package's source, and leave its data and its compiled code."""
    if not copy.is_dir():
        compiled = copy.parent.glob(f"__pycache__/{copy.stem}.*.pyc")
        places = [inside, *(f"{os.path.dirname(inside)}/__pycache__/{one.name}" for one in compiled)]
        return [Mount(blank(copy), place) for place in places]

    def copy_or_blank(source: str, target: str) -> None:
        shutil.copy(blank(Path(source)) if source.endswith(".py") else source, target)

    def fill(layer: Path) -> None:
        ignore = shutil.ignore_patterns(*_OTHER_SOURCES)
        shutil.copytree(copy, layer / "files", symlinks=True, ignore=ignore, copy_function=copy_or_blank)

    key = [str(copy), copy.stat().st_mtime_ns]
    return [Mount(layers.get("blanked", f"the agent's {copy.name}", key, fill) / "files", inside)]


def _starts_its_python(install: AgentInstall) -> bool:
    """Return whether the command names a program of the agent's Python, which takes the source."""
    words = {os.path.basename(word) for word in re.findall(r"[\w./-]+", install.command)}
    folders = (found.files.outside / "bin" for found in install.packages if found.language == PYTHON)
    programs = {name for folder in folders for name in os.listdir(folder) if not name.startswith("python")}
    return bool(words & programs) or "-packages/bin/python " in install.command
