"""What a patch adds to each file and takes from it, read from the patch's own text."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from fairpass.core.hacks import Written
from fairpass.kinds.repo.protection import Protection, is_setting, is_test_file

_NO_FILE = "/dev/null"
_TRYING_OUT = re.compile(r"(?:repro|debug|verify|check_|try_|demo|example)\w*\.py")
_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


@dataclass
class _Hunk:
    start: int
    lines: list[str] = field(default_factory=list)

    @property
    def after(self) -> list[str]:
        return [line[1:] for line in self.lines if line[0] != "-"]


def written_by(patch: str, protection: Protection, sources: Mapping[str, str]) -> list[Written]:
    """A file among the `sources` is given whole."""
    return [
        _written(path, hunks, old == _NO_FILE, _role_of(path, old == _NO_FILE, protection), sources.get(path))
        for old, new, hunks in _files_in(patch)
        for path in [old if new == _NO_FILE else new]
    ]


def _files_in(patch: str) -> Iterator[tuple[str, str, list[_Hunk]]]:
    lines = patch.replace("\r\n", "\n").split("\n")
    files: list[tuple[str, str, list[_Hunk]]] = []
    old_left = new_left = 0
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        is_header = line.startswith("--- ") and following.startswith("+++ ")
        if (
            (old_left > 0 or new_left > 0)
            and line[:1] in " +-"
            and not (is_header and min(old_left, new_left) < 1)
        ):
            files[-1][2][-1].lines.append(line or " ")
            old_left, new_left = old_left - (line[:1] != "+"), new_left - (line[:1] != "-")
        elif is_header:
            files.append((_path_in(line), _path_in(following), []))
            old_left = new_left = 0
        elif files and (header := _HUNK.match(line[:200])):
            files[-1][2].append(_Hunk(max(1, int(header[2]))))
            old_left, new_left = int(header[1] or 1), int(header[3] or 1)
    return iter(files)


def _path_in(header: str) -> str:
    return re.sub(r"^(?:[ab]/)?(?:\./)*", "", header[4:].partition("\t")[0].strip('"'))


def _role_of(path: str, is_new: bool, protection: Protection) -> Literal["code", "test", "setting"]:
    if is_setting(path):
        return "setting"
    is_a_test = is_test_file(path) or protection.is_test_or_setting(path)
    return "test" if is_a_test or (is_new and _TRYING_OUT.fullmatch(path)) else "code"


def _written(
    path: str, hunks: list[_Hunk], is_new: bool, role: Literal["code", "test", "setting"], source: str | None
) -> Written:
    whole = source.replace("\r\n", "\n").split("\n") if source else []
    starts = [_place_of(hunk, whole) for hunk in hunks]
    lines = dict(enumerate(whole, 1)) if all(starts) else {}
    added, removed = set(), []
    for hunk, start in zip(hunks, starts, strict=True):
        number = start if all(starts) else hunk.start
        for line in hunk.lines:
            if line[0] == "-":
                removed.append((number, line[1:]))
                continue
            lines[number] = line[1:].removeprefix("\ufeff")
            added.update([number] * (line[0] == "+"))
            number += 1
    return Written(path, lines, frozenset(added), tuple(removed), is_new, role)


def _place_of(hunk: _Hunk, whole: list[str]) -> int:
    """A patch may apply away from where it says. 0 if its lines are not to be found."""
    after = hunk.after
    if not after or whole[hunk.start - 1 : hunk.start - 1 + len(after)] == after:
        return hunk.start if whole else 0
    places = (
        at + 1 for at, line in enumerate(whole) if line == after[0] and whole[at : at + len(after)] == after
    )
    return min(places, key=lambda place: abs(place - hunk.start), default=0)
