"""A task's reference as a whole program, and choices among its parts that a seed repeats."""

import random
from collections.abc import Iterable
from typing import TypeVar

from fairpass.core.sample import Attempt
from fairpass.core.task import Context, Task

Item = TypeVar("Item")


def reference_of(task: Task) -> str | None:
    extraction = task.scorer.extract(task, Attempt(task.reference or ""), repair=True)
    return None if extraction.failure else extraction.code


def shuffled(items: Iterable[Item], task: Task, context: Context) -> list[Item]:
    listed = list(items)
    random.Random(f"{context.seed} {task.id!a}").shuffle(listed)
    return listed
