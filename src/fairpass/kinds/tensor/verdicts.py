"""Turns the ratio of an answer's speed to a library's into a verdict, and such verdicts into a figure."""

from collections.abc import Mapping

from fairpass.core.figures import ByTask, Figure
from fairpass.core.text import counted
from fairpass.core.verdict import Reason, Verdict
from fairpass.scoring import figures
from fairpass.stats.intervals import Estimate


def on_speed(speed: str, ratio: Estimate, needed: float, metrics: Mapping[str, float]) -> Verdict:
    """Grade a right answer, whose `speed` is given in words."""
    detail = f"{speed}, and {needed:g}x is needed"
    detail += "; another timing could fall on the other side" * (ratio.low < needed < ratio.high)
    reason = Reason.PASSED if ratio.value >= needed else Reason.TOO_SLOW
    return Verdict(reason, detail, min(1, ratio.value), metrics=metrics)


def mean_ratio(tasks: ByTask, name: str, title: str, answers: str) -> dict[str, Figure]:
    """Return the figure for the metric `name`, unless no answer was right."""
    ratios = ([one.metrics[name] for one in samples if one.metrics.get(name)] for samples in tasks)
    if not (timed := list(filter(None, ratios))):
        return {}
    meaning = f"geometric mean of the right {answers}, on {counted(len(timed), 'task')}"
    return {name: figures.ratio(timed, title, meaning)}
