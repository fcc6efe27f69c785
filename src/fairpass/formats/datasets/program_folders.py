"""Reads a folder of C, C++, LLVM IR or bitcode as passes tasks, with one task for each translation unit."""

import glob
import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from fairpass.core.errors import InputError
from fairpass.formats.datasets import poj104
from fairpass.formats.io.record import OnBadRow, Record

VARIANTS = ("instructions", "bytes", "seconds")

_SOURCES, _IR = (".c", ".cc", ".cpp", ".cxx"), (".ll", ".bc")
_MOST_BYTES, _MOST_LINKED = 1 << 24, 200
_COMMENTS = re.compile(r'("(?>\\.|[^"\\\n])*+")|/\*(?s:.*?)(?:\*/|\Z)|//.*')
_INCLUDE = re.compile(r'^[ \t]*+#[ \t]*+include[ \t]*+["<]([^">\n]++)[">]', re.MULTILINE)
_MAIN = re.compile(r"\bmain\s*+\([^()]*+\)\s*+[{\w]")


class _ProgramRecord(Record):
    """A task that was found in a folder. No row of a file can pass for one."""


def recognises(record: Record) -> bool:
    return isinstance(record, _ProgramRecord)


def read_task(record: Record) -> dict[str, Any]:
    return {**record.value, "scorer": record.value["scorer"] | {"cost": record.variant}}


def holds_programs(path: Path) -> bool:
    return path.is_dir() and _Folder(path.resolve()).has_programs


def programs_in(path: Path, on_bad_row: OnBadRow) -> Iterator[Record]:
    """Yield a task for each file that no other file includes."""
    folder = _Folder(path.resolve())
    for unit in folder.units:
        if folder.scan(unit).problem:
            on_bad_row(InputError(f"{path / unit}: {folder.scan(unit).problem}"))
        else:
            yield _ProgramRecord(folder.task_for(unit), str(path / unit))


def _files_in(top: Path) -> Iterator[str]:
    """Yield each visible file's path from the top. No link to a folder is followed."""
    for parent, folders, names in os.walk(top):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__MACOSX"]
        prefix = os.path.relpath(parent, top)
        yield from (posixpath.normpath(f"{prefix}/{name}") for name in names if not name.startswith("."))


def _suffix_of(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


class _Scan(NamedTuple):
    """What one file says about its place in a program."""

    includes: tuple[str, ...] = ()
    """The files of the folder that it includes."""
    searched: tuple[str, ...] = ()
    """The other folders in which the compiler must look for those."""
    has_main: bool = False
    problem: str = ""


class _Folder:
    """The files of a folder, and the programs that they form."""

    def __init__(self, top: Path) -> None:
        self._top, self._files = top, set(_files_in(top))
        self._scans: dict[str, _Scan] = {}
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for file in self._files:
            self._by_name[posixpath.basename(file)].append(file)

    @property
    def has_programs(self) -> bool:
        return any(_suffix_of(file) in _SOURCES + _IR or self._is_of_poj(file) for file in self._files)

    @cached_property
    def units(self) -> list[str]:
        """The translation units. IR that lies beside a source of its name is left out, as a build's."""
        sources = [file for file in self._files if _suffix_of(file) in _SOURCES or self._is_of_poj(file)]
        included = {one for file in sources for one in self._with_includes([file]) - {file}}
        stems = {posixpath.splitext(file)[0] for file in sources}
        ir = {
            posixpath.splitext(file)[0]: file
            for file in sorted(self._files)
            if _suffix_of(file) in _IR and posixpath.splitext(file)[0] not in stems
        }
        return sorted([*set(sources) - included, *ir.values()])

    def task_for(self, unit: str) -> dict[str, Any]:
        scorer, environment = (
            (poj104.scorer_for(self._top / unit), {}) if self._is_of_poj(unit) else self._build_of(unit)
        )
        name = unit if self._stems[stem := posixpath.splitext(unit)[0]] > 1 else stem
        scorer = {"kind": "passes", **scorer, "may_be_unchecked": True}
        return {"id": name, "request": "", "environment": environment, "scorer": scorer}

    def scan(self, file: str) -> _Scan:
        if file not in self._scans:
            self._scans[file] = self._read(file)
        return self._scans[file]

    def _is_of_poj(self, file: str) -> bool:
        return poj104.may_be_a_solution(f"{self._top}/{file}") and self.scan(file).has_main

    def _build_of(self, unit: str) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the settings of the scorer and of the environment that build a unit's program."""
        program = self._programs.get(unit, [unit])
        files = self._with_includes(program)
        searched = sorted({folder for file in files for folder in self.scan(file).searched})
        # The source is the smallest folder that will do, since it is hashed, copied and shown to an agent.
        home = posixpath.commonpath([*searched, *map(posixpath.dirname, files)])

        def from_home(path: str) -> str:
            return posixpath.relpath(f"/{path}", f"/{home}")

        # With -idirafter, a system header wins over a file of the folder that has its name.
        flags = [f"-idirafter{from_home(folder)}" for folder in searched]
        environment: dict[str, Any] = {"source": str(self._top / home)}
        if _suffix_of(unit) in _IR:  # Git often ignores such files.
            environment["keep"] = [f"*{posixpath.splitext(unit)[1]}"]
        scorer = {
            "file": from_home(unit),
            "link": [glob.escape(from_home(file)) for file in program if file != unit],
            "flags": flags,
            "cases": [{}],
        }
        return scorer, environment

    @cached_property
    def _stems(self) -> Counter[str]:
        return Counter(posixpath.splitext(unit)[0] for unit in self.units)

    @cached_property
    def _programs(self) -> dict[str, list[str]]:
        """The units that each unit is linked with: one `main`, and those that share headers with it."""
        reach = {unit: self._with_includes([unit]) for unit in self.units}
        mains = [unit for unit in self.units if any(self.scan(file).has_main for file in reach[unit])]
        users: defaultdict[str, list[str]] = defaultdict(list)
        for unit in reach.keys() - mains:
            for file in reach[unit]:
                users[file].append(unit)
        programs: dict[str, list[str]] = {}
        for main in mains:
            parts, waiting = {main}, [main]
            while waiting and len(parts) <= _MOST_LINKED:
                found = {user for file in reach[waiting.pop()] for user in users[file]} - parts
                parts |= found
                waiting += found
            if len(parts) <= _MOST_LINKED:
                for part in parts:
                    programs.setdefault(part, sorted(parts))
        return programs

    def _with_includes(self, files: Collection[str]) -> set[str]:
        found, waiting = set(files), list(files)
        while waiting:
            new = set(self.scan(waiting.pop()).includes) - found
            found |= new
            waiting += new
        return found

    def _read(self, file: str) -> _Scan:
        path = self._top / file
        if not path.is_file():
            return _Scan(problem="it is not a plain file")
        if _suffix_of(file) in _IR:
            return _Scan()
        try:
            with path.open(encoding="utf-8-sig", errors="replace") as opened:
                text = _COMMENTS.sub(lambda found: found[1] or " ", opened.read(_MOST_BYTES))
        except OSError as error:
            return _Scan(problem=f"it cannot be read ({error.strerror})")
        includes, searched = [], []
        for name in _INCLUDE.findall(text):
            if (beside := posixpath.normpath(posixpath.join(posixpath.dirname(file), name))) in self._files:
                includes.append(beside)
                searched += [posixpath.dirname(file)] * (f"<{name}>" in text)
                continue
            named = self._by_name.get(posixpath.basename(name), [])
            if len(found := [one for one in named if f"/{one}".endswith(f"/{name}")]) == 1:
                includes += found
                searched.append(found[0].removesuffix(name).rstrip("/"))
        return _Scan(tuple(includes), tuple(searched), bool(_MAIN.search(text)))
