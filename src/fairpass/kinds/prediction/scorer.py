"""Grades a prediction by its value. Nothing that a model wrote is run: it must be a literal."""

import re
from typing import Literal, Self

from pydantic import model_validator

from fairpass.core.content import content_key
from fairpass.core.errors import BrokenTask
from fairpass.core.sample import Attempt, Extraction
from fairpass.core.solving import Prompt
from fairpass.core.task import Calibration, Context, Scorer, Task
from fairpass.core.verdict import Reason, Verdict
from fairpass.kinds.common import blame, markdown, source
from fairpass.kinds.common.running import Tolerance
from fairpass.kinds.stdio.compare import Comparison, difference, shorten
from fairpass.sandbox.guest.compare import matches

_FENCED = re.compile(r"^[ \t]*```[\w+-]*[ \t]*\r?\n(.*?)(?:^[ \t]*```|\Z)", re.MULTILINE | re.DOTALL)
_BEFORE_A_VALUE = re.compile(r"\) *==|\[ANSWER\]")
_LAST_CHARACTERS, _MOST_TRIES = 20_000, 20


class PredictionScorer(Scorer):
    version = 1

    kind: Literal["prediction"] = "prediction"
    call: str = ""
    """With none, `expected` is what a program prints."""
    expected: str
    compare: Comparison = "lines"
    tolerance: Tolerance = Tolerance(absolute=1e-6)

    @model_validator(mode="after")
    def _expects_a_literal(self) -> Self:
        if self.call and not source.literal(self.expected):
            raise ValueError("with a `call`, `expected` must be a Python literal")
        return self

    def prompt(self, task: Task) -> Prompt:
        request = task.request.strip()
        if not self.call:
            chat = f"{request}\n\nEnd your reply with exactly what is printed, in a code block."
            return Prompt(chat, f"{request}\n\nIt prints:\n\n```\n", stop_strings=("```",))
        chat = (
            f"{request}\n\nEnd your reply with this assertion in a code block, with a literal value in place "
            f"of the question marks.\n\n```python\nassert {self.call} == ??\n```"
        )
        return Prompt(chat, f"{request}\n\n```python\nassert {self.call} ==", stop_strings=("\n",))

    def extract(self, task: Task, attempt: Attempt, repair: bool) -> Extraction:
        """The last answer counts, so that naming several gains nothing."""
        reply = markdown.without_end_token(markdown.without_reasoning(attempt.text) or "")
        blocks = _FENCED.findall(reply)
        answer = (blocks[-1] if blocks else reply)[-_LAST_CHARACTERS:]
        found = _value_in(answer) if self.call else answer
        if attempt.cut_off:  # Half of a number, or of a list of lines, looks whole.
            return Extraction("", failure=Verdict(Reason.TRUNCATED, "the reply was cut off"), cut_off=True)
        if not found.strip():
            wanted = "literal value" if self.call else "output"
            return Extraction("", failure=Verdict(Reason.NO_CODE, f"the reply ends with no {wanted}"))
        return Extraction(found, fingerprint=content_key(found.strip()))

    def calibrate(self, task: Task, reference: str, context: Context) -> Calibration:
        blame.require_pass(self.score(task, reference, context))
        return {}

    def score(self, task: Task, code: str, context: Context) -> Verdict:
        if not self.expected.strip():
            raise BrokenTask("the task expects nothing")
        if not self.call:
            wrong = difference(code, self.expected, self.compare, self.tolerance)
        else:
            (got,), (expected,) = source.literal(code), source.literal(self.expected)
            is_right = matches(got, expected, self.tolerance.absolute, self.tolerance.relative)
            wrong = None if is_right else f"predicted {shorten(code)}, expected {shorten(self.expected)}"
        return Verdict(Reason.WRONG_ANSWER, wrong) if wrong else Verdict(Reason.PASSED, score=1)


def _value_in(answer: str) -> str:
    """The right side of the last assertion; with none, the whole answer or its last line."""
    starts = [found.end() for found in _BEFORE_A_VALUE.finditer(answer)]
    if not starts:
        tries = [answer, answer.strip().rpartition("\n")[2]]
    else:
        lines = answer[starts[-1] :].partition("[/ANSWER]")[0].strip().split("\n")
        tries = ["\n".join(lines[:count]) for count in [*range(1, _MOST_TRIES), len(lines)]]
    trimmed = (cut for text in tries for cut in (text.strip(), text.strip().rstrip(".").strip("`*")))
    return next(filter(source.literal, trimmed), "")
