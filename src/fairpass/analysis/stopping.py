"""Allows for the runs of `fairpass benchmark`, which stop at a clear lead and would fool the usual tests."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from fairpass.environments.folders import is_run
from fairpass.stats.intervals import Estimate, mean_score

RECORD, RUNS = "benchmark.json", "runs"
_FIRST_FIELD, _LONGEST_START = b'"first_commit"', 200


def is_a_benchmark(folder: Path) -> bool:
    """Tell whether a folder has a benchmark's record. Other tools also write files of that name."""
    if not os.path.isfile(folder / RECORD):
        return False
    with suppress(OSError), (folder / RECORD).open("rb") as record:
        return _FIRST_FIELD in record.read(_LONGEST_START)
    return False


def candidates_beside(run: Path) -> int:
    """Return how many runs a run's benchmark has, or 0 if it is not one of a benchmark's."""
    runs = run.resolve().parent
    is_one = runs.name == RUNS and is_a_benchmark(runs.parent)
    return sum(map(is_run, runs.iterdir())) if is_one else 0


def score_of(scores: Sequence[float], candidates: int) -> Estimate:
    """Return the mean score. For a benchmark's run, its interval holds whenever the run stopped."""
    if not candidates:
        return mean_score(scores)
    from fairpass.stats import sequential  # It needs numpy, which is slow to import.

    return sequential.rate(sum(scores), len(scores))
