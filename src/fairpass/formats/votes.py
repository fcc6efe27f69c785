"""Votes between two systems' answers, as Copilot Arena and Chatbot Arena keep them."""

import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from fairpass.formats.tables import Layout, Row, bare, read_table

_SIDES = {"a": ("a", "left", "first"), "b": ("b", "right", "second")}


def _spellings(side: str, *nouns: str) -> str:
    return " ".join(
        f"{noun}{word} {word}{noun}" for noun in nouns for word in (*_SIDES[side], str("ab".index(side) + 1))
    )


_ROLES = {
    **{side: _spellings(side, "model", "system", "") for side in _SIDES},
    "winner": "winner vote choice preferred preference outcome result",
    "index": "acceptedindex winnerindex",
    **{f"length_{side}": _spellings(side, "length", "len", "tokens") for side in _SIDES},
    **{f"latency_{side}": _spellings(side, "latency", "seconds") for side in _SIDES},
    **{f"latency_ms_{side}": f"latency{side}ms latencyms{side}" for side in _SIDES},
    "latency": "latency seconds wait",
}
_NEITHER = (0.0, 0.0)
_WORDS = {
    **{f"{noun}{word}": (1.0, 0.0) for noun in ("", "model", "system") for word in _SIDES["a"]},
    **{f"{noun}{word}": (0.0, 1.0) for noun in ("", "model", "system") for word in _SIDES["b"]},
    **dict.fromkeys(("tie", "draw", "both", "equal", "bothgood", "tiebothbad", "bothbad"), (0.5, 0.5)),
    **dict.fromkeys(("", "none", "neither", "rejected"), _NEITHER),
}
_INDICES = {"0": (1.0, 0.0), "1": (0.0, 1.0), "-1": _NEITHER, "": _NEITHER, "none": _NEITHER}


class Vote(NamedTuple):
    """Each has the first side, and then the second. NaN is unknown."""

    systems: tuple[str, str]
    wins: tuple[float, float]
    lengths: tuple[float, ...]
    latencies: tuple[float, ...]
    wait: float
    """Until both were shown, if only that is known."""


def read_votes(file: Path, columns: Mapping[str, str]) -> Iterator[Vote]:
    for row in read_table(file, Layout(_ROLES, _lacking, columns)):
        systems = (row.name("a"), row.name("b"))
        lengths = tuple(row.amount(f"length_{side}") for side in _SIDES)
        yield Vote(
            systems,
            _wins_in(row, systems),
            lengths,
            tuple(_latency(row, side) for side in _SIDES),
            row.amount("latency"),
        )


def _lacking(roles: Mapping[str, str]) -> str:
    needed = ("a", "b") if "index" in roles else ("a", "b", "winner")
    return next((role for role in needed if role not in roles), "")


def _wins_in(row: Row, systems: tuple[str, str]) -> tuple[float, float]:
    role = "index" if "index" in row.names else "winner"
    said = "" if row.get(role) is None else row.name(role)
    if role == "index":
        wins, advice = _INDICES.get(re.sub(r"[.,]0+$", "", said.lower())), "0 or 1, or nothing for neither"
    elif said in systems:
        return float(said == systems[0]), float(said != systems[0])
    else:
        wins, advice = _WORDS.get(bare(said)), "a, b, tie, neither, or the winner's name"
        advice += (
            f". If 0 is the first and 1 the second, give --columns index={row.names[role]}"
            * said[:1].isdigit()
        )
    if wins is None:
        raise row.error(f"`{row.names[role]}` is {said[:40]!r}; write {advice}")
    return wins


def _latency(row: Row, side: str) -> float:
    seconds = row.amount(f"latency_{side}")
    return row.amount(f"latency_ms_{side}") / 1000 if math.isnan(seconds) else seconds
