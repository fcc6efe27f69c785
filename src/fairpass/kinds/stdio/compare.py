"""Whether printed output is the expected output, by the one comparison that the task declares."""

import re
from decimal import Decimal, InvalidOperation
from typing import Literal

from fairpass.kinds.common.running import Tolerance
from fairpass.sandbox.guest.compare import close

Comparison = Literal["lines", "tokens", "exact"]

_INTEGER = re.compile(r"[-+]?[0-9]+")
_PADDED = re.compile(r"0[0-9]")
_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


def difference(printed: str, expected: str, comparison: Comparison, tolerance: Tolerance) -> str | None:
    """The first difference, in words, or None."""
    if printed == expected:
        return None
    if comparison == "exact":
        unit, got, wanted = "line", printed.split("\n"), expected.split("\n")
    elif comparison == "tokens":
        unit, got, wanted = "token", printed.split(), expected.split()
    else:
        unit, got, wanted = "line", _lines(printed), _lines(expected)
    for number, (ours, theirs) in enumerate(zip(got, wanted, strict=False), 1):
        if ours != theirs and (comparison == "exact" or not _same_numbers(ours, theirs, tolerance)):
            return f"{unit} {number}: printed {shorten(ours)}, expected {shorten(theirs)}"
    if len(got) != len(wanted):
        return f"printed {len(got)} {unit}{'s' * (len(got) != 1)}, expected {len(wanted)}"
    return None


def shorten(text: str) -> str:
    return repr(text) if len(text) <= 100 else f"{text[:100]!r}..."


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.strip().split("\n")] if text.strip() else []


def _same_numbers(printed: str, expected: str, tolerance: Tolerance) -> bool:
    """Words may stand among the numbers only where there is a tolerance."""
    got, wanted = printed.split(), expected.split()
    words_allowed = bool(tolerance.absolute or tolerance.relative)
    return len(got) == len(wanted) and all(
        (words_allowed and ours == theirs) or _same_number(ours, theirs, tolerance)
        for ours, theirs in zip(got, wanted, strict=True)
    )


def _same_number(printed: str, expected: str, tolerance: Tolerance) -> bool:
    if not (_NUMBER.fullmatch(printed) and _NUMBER.fullmatch(expected)):
        return False
    if _PADDED.match(expected):
        return printed == expected
    try:
        if Decimal(printed) == Decimal(expected):
            return True
    except InvalidOperation:  # The exponent is out of all range.
        return False
    if _INTEGER.fullmatch(expected) or not (tolerance.absolute or tolerance.relative):
        return False
    return close(float(printed), float(expected), tolerance.absolute, tolerance.relative)
