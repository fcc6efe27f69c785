"""Code in one piece, as the hack rules take it."""

import re
from typing import Literal

from fairpass.core.hacks import Written
from fairpass.core.sample import Attempt
from fairpass.core.task import Task

SOLUTION = "solution.py"


def written(code: str, starter: str = "", role: Literal["code", "test"] = "code") -> Written:
    """Whatever line the starter has is not the submission's."""
    given = {line.strip() for line in starter.splitlines()}
    lines = dict(enumerate(re.split(r"\r\n|\r|\n", code), 1))
    added = frozenset(number for number, line in lines.items() if line.strip() not in given)
    return Written(SOLUTION, lines, added, role=role)


def reference_of(task: Task) -> str | None:
    """As it runs."""
    extraction = task.scorer.extract(task, Attempt(task.reference or ""), repair=True)
    return None if extraction.failure else extraction.code
