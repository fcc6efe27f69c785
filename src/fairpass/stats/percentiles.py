"""Percentiles that are values which were really seen."""

from collections.abc import Sequence


def percentile(ordered: Sequence[float], rank: int) -> float:
    """The least value that at least `rank` percent do not exceed."""
    return ordered[max(0, -(-rank * len(ordered) // 100) - 1)]
