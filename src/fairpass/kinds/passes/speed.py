"""Measures a build's speed against that of -O3, in a workspace."""

from collections.abc import Sequence
from statistics import geometric_mean
from typing import Any, NamedTuple

from fairpass.core.errors import BrokenTask
from fairpass.core.verdict import Reason
from fairpass.core.workspace import Workspace
from fairpass.environments.recipe import Recipe
from fairpass.kinds.passes.failure import Failed, stop_at_a_limit
from fairpass.kinds.passes.program import PassesCase
from fairpass.scoring import figures, inside, timing
from fairpass.stats.intervals import Estimate

OPTIMISED, BASELINE_OBJECT = "/tmp/optimised.o", "/tmp/baseline.o"
SPEEDUP = "o3_speedup"

_UNITS = ((1, "s"), (1e-3, "ms"), (1e-6, "microseconds"))


class Speed(NamedTuple):
    """A build's run time, and its speed as a multiple of that of -O3."""

    seconds: float
    baseline_seconds: float
    speedup: Estimate

    def __str__(self) -> str:
        scale, unit = next((one for one in _UNITS if self.seconds >= one[0]), _UNITS[-1])
        own, usual = (f"{one / scale:,.2f} {unit}" for one in (self.seconds, self.baseline_seconds))
        return f"it runs in {own}, and -O3 in {usual}: {figures.times_with_span(self.speedup, 'its speed')}"

    @property
    def metrics(self) -> dict[str, float]:
        costs = {"cost": self.seconds, "o3_cost": self.baseline_seconds}
        return figures.metrics_of(SPEEDUP, self.speedup) | costs


class Stopwatch(NamedTuple):
    """Times the object file at OPTIMISED against the one at BASELINE_OBJECT."""

    workspace: Workspace
    recipe: Recipe
    link: Sequence[str]
    """The linker's words that follow the object file."""
    cases: Sequence[PassesCase]

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments of the timer that runs in the workspace."""
        cases = [case.model_dump() for case in self.cases]
        return {"link": self.link, "cases": cases, "run_seconds": self.recipe.timeout}

    def measure(self, enough_seconds: float) -> Speed:
        """Take rounds for about this long, within the timer's bounds on their number."""
        is_the_baseline = self.workspace.read(OPTIMISED) == self.workspace.read(BASELINE_OBJECT)
        job = {"own": OPTIMISED, "baseline": BASELINE_OBJECT, "enough_seconds": enough_seconds}
        result = inside.ask(self.workspace, "timing", job | {"timer": self.settings}, self.recipe.variables)
        stop_at_a_limit(result.process, "the timing", self.recipe)
        if result.reply is None:
            raise BrokenTask(f"the timing did not finish: {result.complaint}")
        if "untimed" in result.reply:
            raise Failed(Reason.WRONG_ANSWER, result.reply["untimed"])
        own, usual = zip(*result.reply["rounds"], strict=True)
        if is_the_baseline:  # Any difference would be noise.
            own = usual
        return Speed(geometric_mean(own), geometric_mean(usual), timing.speedup(usual, own))
