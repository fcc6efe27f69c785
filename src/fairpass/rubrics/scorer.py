"""The base of the kinds that grade a text by criteria."""

from collections.abc import Collection, Sequence
from typing import ClassVar

from fairpass.core.mixins import HasTraits, Trait
from fairpass.core.sample import Attempt, Extraction
from fairpass.core.task import Calibration, Context, Scorer, Task
from fairpass.languages.python import source
from fairpass.rubrics.criteria import VERSION, Criteria, Criterion
from fairpass.scoring.answers import prose_in

CITATIONS = "citations"
"""The name of the check on an answer's citations, which is not a criterion."""


class RubricScorer(Scorer, HasTraits):
    """A scorer whose submission is a text that must meet its criteria."""

    version = VERSION
    traits: ClassVar[Collection[Trait]] = (Trait.USES_A_JUDGE,)

    criteria: Criteria = ()

    @property
    def all_criteria(self) -> Sequence[Criterion]:
        return self.criteria

    @property
    def follow_up_requests(self) -> Sequence[str]:
        """The questions that are asked after the task's own request."""
        return ()

    def extract(self, task: Task, attempt: Attempt, repair: bool) -> Extraction:
        return prose_in(attempt, repair, source.MAX_CODE_CHARACTERS)

    def calibrate(self, task: Task, reference: str | None, context: Context) -> Calibration:
        """Check nothing, since a judge can be wrong about a reference.

        An audit reports a failed reference.
        """
        return {}
