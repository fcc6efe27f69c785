"""Opens text, and finds the line where it is not UTF-8."""

import gzip
import re
from pathlib import Path
from typing import IO

from fairpass.core.errors import InputError

NOT_UTF8 = "this is not UTF-8 text; save the file as UTF-8"
_UNDECODED = re.compile(r"[\udc80-\udcff\0]")


def open_text(file: Path) -> IO[str]:
    """A bad byte does not raise. `find_undecoded` finds it, and so its line."""
    opener = gzip.open if file.suffix.lower() == ".gz" else open
    return opener(file, "rt", encoding="utf-8-sig", errors="surrogateescape")


def find_undecoded(text: str) -> int | None:
    found = ("\0" in text or not text.isascii()) and _UNDECODED.search(text)
    return found.start() if found else None


def read_text(file: Path, most: int) -> str:
    with open_text(file) as opened:
        text = opened.read(most)
    if (bad := find_undecoded(text)) is not None:
        line = text.count("\n", 0, bad) + 1
        raise InputError(f"{file}, line {line}: {NOT_UTF8}")
    return text
