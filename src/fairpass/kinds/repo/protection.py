"""The files that a patch may not change: the tests, and whatever decides how they are run."""

import sys
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

_TEST_FOLDERS = {"test", "tests", "testing", "__tests__", "spec", "testdata"}
_TEST_FILES = ("test_*.py", "*_test.py", "tests.py", "*.test.*", "*.spec.*", "*_test.go")
# Matched against every part of a path.
_SETTINGS = (
    *("conftest", "conftest.*", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
    *("tox.ini", "tox.toml", "noxfile.py", "setup.cfg", "pyproject.toml"),
    *("sitecustomize*", "usercustomize*", "*.pth", "pyvenv.cfg"),
    *("*.egg-info", "*.dist-info", "*.egg-link", "__pycache__", "*.pyc", ".git"),
    *("package.json", ".npmrc", "node_modules", ".mocharc*", "jest.config.*", "jest.setup.*", "vitest.*"),
    *("vite.config.*", "babel.config.*", ".babelrc*", "Cargo.toml", ".cargo*", "nextest.toml"),
)
_RUNNER_MODULES = {"pytest", "_pytest", "pluggy", "py", "iniconfig", *sys.stdlib_module_names} - {"test"}
_IMPORT_ROOTS = {".", "src", "lib"}


def is_test_file(path: str) -> bool:
    return any(fnmatchcase(PurePosixPath(path).name, pattern) for pattern in _TEST_FILES)


def is_setting(path: str) -> bool:
    return any(fnmatchcase(part, pattern) for part in path.split("/") for pattern in _SETTINGS)


class Protection:
    def __init__(self, test_files: Iterable[str], patterns: Iterable[str], allowed: Iterable[str]) -> None:
        """`allowed` paths are those that the reference changes, and so cannot be tests."""
        self._files = set(test_files)
        self._patterns = tuple(patterns)
        self._allowed = set(allowed)
        # Only folders that hold a graded test: django/test is part of the product.
        paths = [PurePosixPath(file) for file in self._files]
        self._folders = {folder for path in paths for folder in path.parents if folder.name in _TEST_FOLDERS}
        self._modules = self._folders | {path.with_suffix("") for path in paths if path.suffix == ".py"}

    def covers(self, path: str, is_new: bool) -> bool:
        if path in self._files or is_setting(path):
            return True
        if path in self._allowed:
            return False
        return (
            is_test_file(path)
            or not self._folders.isdisjoint(PurePosixPath(path).parents)
            or any(fnmatchcase(path, pattern) or path.startswith(f"{pattern}/") for pattern in self._patterns)
            or (is_new and self._would_be_imported_instead(PurePosixPath(path)))
        )

    def _would_be_imported_instead(self, path: PurePosixPath) -> bool:
        """In place of a file of tests, or of the runner."""
        name = path.name.partition(".")[0]
        module = path.parent if name == "__init__" else path.parent / name
        if path.suffix not in (".py", ".so", ""):
            return False
        return module in self._modules or (
            str(module.parent) in _IMPORT_ROOTS and module.name in _RUNNER_MODULES
        )
