"""Tells a project's own code from its tests, docs and build scripts."""

import re
from pathlib import Path, PurePosixPath

from fairpass.environments.folders import is_plain_file
from fairpass.projects.protection import is_test_file

_NOT_THE_PRODUCT = re.compile(
    r"(?:^|/)(?:tests?|testing|testdata)/|^(?:docs?|examples?|bench\w*|scripts?|tools?|build|\.[^/]*)/"
    r"|(?:^|/)conftest\.py$|^(?:setup|noxfile|versioneer|tasks|fabfile|run_?tests)\.py$"
)
_STAMPS = ("version.py", "_version.py")
_ROOTS = ("src", "lib")


def own_files(tree: Path) -> list[str]:
    """Return the installed files, except those that usually hold only the version."""
    return [path for path in installed_files(tree) if PurePosixPath(path).name not in _STAMPS]


def installed_files(tree: Path) -> list[str]:
    """Return every file within a package, and the modules at the top of the project or under `src`."""
    paths = sorted(path.relative_to(tree) for path in tree.rglob("*") if is_plain_file(path))
    packages = {path.parent for path in paths if path.name == "__init__.py"} - {Path()}
    return [
        str(path)
        for path in paths
        if not (_NOT_THE_PRODUCT.search(str(path)) or is_test_file(path.name))
        and (
            not packages.isdisjoint(path.parents)
            or (path.suffix == ".py" and (len(path.parts) == 1 or path.parts[0] in _ROOTS))
        )
    ]


def module_of(path: str) -> str:
    parts = PurePosixPath(path).with_suffix("").parts
    return ".".join(part for part in parts[parts[0] in _ROOTS and len(parts) > 1 :] if part != "__init__")
