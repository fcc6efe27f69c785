"""What the runs of Maven and of Gradle share: finding test classes, and reporting their results."""

import glob
import os
import re
from typing import Dict, Iterable, Iterator, List, Pattern, Tuple

from .channel import FAILED, Channel, text_of
from .junit import Case

_DETAIL = re.compile(r"(?:\[ERROR\])? +(symbol|required|found): +(.*)")
SUFFIXES = (".java", ".kt", ".groovy", ".scala")

_PACKAGE = re.compile(r"^\s*package\s+([\w.]+)", re.MULTILINE)
_HAS_TESTS = re.compile(r"@(?:[\w.]*Test\w*|Theory|RunWith)\b|\bvoid test\w*\(")
_IS_A_BASE = re.compile(r"^(?:public +)?(?:abstract +class|interface)\b", re.MULTILINE)
# A project's classes come before its libraries on the class path, so it could replace an assertion.
_FRAMEWORKS = ("org/junit", "junit", "org/testng", "org/assertj", "org/hamcrest", "org/opentest4j")


def sources_under(top: str, outputs: str) -> Iterator[str]:
    """Yield each source file, except for those in the `outputs` folder of a module."""
    for folder, subfolders, files in os.walk(top):
        skipped = outputs if "src" not in os.path.relpath(folder, top).split("/") else ""
        subfolders[:] = sorted(name for name in subfolders if name != skipped and not name.startswith("."))
        yield from (os.path.join(folder, name) for name in sorted(files) if name.endswith(SUFFIXES))


def classes_in(files: Iterable[str]) -> List[str]:
    """Return the test classes of these files, or none if a file is a helper, which any test may use."""
    classes = []
    for file in files:
        text = text_of(file)
        if not _HAS_TESTS.search(text) or _IS_A_BASE.search(text):
            return []
        classes.append(".".join([*_PACKAGE.findall(text)[:1], os.path.splitext(os.path.basename(file))[0]]))
    return classes


def report(cases: Iterable[Tuple[str, Case]], sources: Iterable[str], channel: Channel) -> int:
    """Put tests on the channel, and return how many failed. Each comes with its report or its module."""
    by_name: Dict[str, List[str]] = {}
    for source in sources:
        by_name.setdefault(os.path.splitext(os.path.basename(source))[0], []).append(source)
    failures = 0
    for path, case in cases:
        owner, file = case.owner, _file_of(case.owner, path, by_name)
        if not file and path.endswith(".xml"):  # A display name stands in place of the class.
            owner = re.sub(r"^TEST-|\.xml$", "", os.path.basename(path))
            file = _file_of(owner, path, by_name)
        method, title = (
            re.sub(r"\(\)$", "", name) or "(class)" for name in (case.name, case.title or case.name)
        )
        within = "::".join([*owner.split("$")[1:], method])
        whole = f"{channel.path_of(file)}::{within}" if file else f"{case.owner}.{method}"
        starts = [*(case.owner + joiner for joiner in (".", "#", "::", " > ")), ""]
        spellings = [start + name for name in dict.fromkeys([method, title]) for start in starts]
        channel.test([whole, *spellings, case.owner], case.status, case.message)
        failures += case.status == FAILED
    return failures


def replaces_a_framework(class_folders: Iterable[str]) -> bool:
    patterns = (
        f"{glob.escape(folder)}/{name}/**/*.class" for folder in class_folders for name in _FRAMEWORKS
    )
    return any(glob.glob(pattern, recursive=True) for pattern in patterns)


def _file_of(owner: str, report: str, by_name: Dict[str, List[str]]) -> str:
    """Return a class's source file. Of several, take the one in its package, and in the report's module."""
    path = owner.partition("$")[0].replace(".", "/")

    def likeness(file: str) -> List[int]:
        return [os.path.splitext(file)[0].endswith("/" + path), len(os.path.commonpath([file, report]))]

    return max(by_name.get(os.path.basename(path), []), key=likeness, default="")


def compile_errors(log: List[str], pattern: Pattern[str]) -> List[str]:
    """Return the compiler's errors with their details. `pattern` finds an error's file, line and message."""
    errors: List[str] = []
    for line in log:
        error, detail = pattern.match(line), _DETAIL.match(line)
        if error:
            errors.append(f"{error[1]}:{error[2]}: {error[3]}")
        elif detail and errors:
            errors[-1] += f" ({detail[1]}: {detail[2]})"
    return errors
