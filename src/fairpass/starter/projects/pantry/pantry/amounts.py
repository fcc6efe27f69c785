"""Amounts, as a recipe writes them."""

from fractions import Fraction
from typing import NamedTuple

UNITS = {"g": ("g", 1), "kg": ("g", 1000), "ml": ("ml", 1), "l": ("ml", 1000), "tbsp": ("ml", 15)}


class Amount(NamedTuple):
    size: Fraction
    unit: str


def parse_amount(text):
    """Read "2 kg" as 2000 g, and a bare "3" as three pieces."""
    words = text.split()
    unit, factor = UNITS[words.pop()] if words[-1] in UNITS else ("", 1)
    return Amount(Fraction(words[0]) * factor, unit)
