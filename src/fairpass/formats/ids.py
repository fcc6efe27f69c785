"""Matches the ways in which one task's id is written."""

from collections.abc import Iterable


def loose(task_id: str) -> str:
    """EvalPlus names a folder `HumanEval_0` for `HumanEval/0`, and calls MBPP's task 2 `Mbpp/2`."""
    return task_id.strip().casefold().replace("_", "/").removeprefix("mbpp/")


class TaskIds:
    def __init__(self, ids: Iterable[str]) -> None:
        self._exact = set(ids)
        self._loose: dict[str, str | None] = {}
        for task_id in self._exact:
            self._loose[loose(task_id)] = None if loose(task_id) in self._loose else task_id

    def find(self, written: str) -> str | None:
        """None if no task, or more than one, could be meant."""
        return written if written in self._exact else self._loose.get(loose(written))
