"""Grows one unit's inputs: an input is kept, and changed further, if it makes the C do something new."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from random import Random
from typing import NamedTuple

from . import recording
from .coverage import CodeMap
from .handles import Handles
from .inventing import Draft, Inventor
from .library import Library
from .memory import Memory, decode
from .mutating import Mutator
from .parents import Parent
from .searcher import NEW, Report, Request, Searcher

NEW_BLOCK = NEW + 1

_LARGEST, _BYTES_IN_A_BATCH, _MOST_KEPT_BYTES = 4 << 20, 8 << 20, 64 << 20
_BATCH, _BYTES_IN_A_STEP, _STEPS_FOR_A_BLOCK = 128, 6, 800
_STEPS_FOR_A_CALL, _LEAST_LIMIT = 20_000_000, 300_000


class Effort(NamedTuple):
    """How long a search goes on."""

    steps: int
    batches: int
    patience: int
    """How many batches in a row may find nothing new. It is less once all the code has run."""
    may_forge: bool


@dataclass
class Found:
    """A valid input, and what the sanitized C did on it."""

    given: bytes
    report: Report
    novelty: int
    parent: Parent
    uses: int = 0

    @property
    def cost(self) -> int:
        return self.report.steps + _cost_of(self.given, self.parent.memory)


class Search:
    """One search for the inputs of a unit."""

    def __init__(
        self,
        library: Library,
        number: int,
        code: CodeMap,
        searcher: Searcher,
        handles: Handles,
        random: Random,
    ) -> None:
        self._number, self._unit = number, library.units[number]
        self._code, self._searcher, self._handles, self._random = code, searcher, handles, random
        self._inventor = Inventor(library, self._unit, handles, random)
        self._mutator = Mutator(self._unit, self._inventor, random)
        self._has_variables = any(one.variables for one in library.with_needs(self._unit.name))
        self._found: list[Found] = []
        self._tried: set[int] = set()
        self._addresses: set[int] = set()
        self._spent = self._kept_bytes = 0

    def run(self, effort: Effort) -> list[Found]:
        self._try(self._recorded(), effort.steps * 2 // 5, reports_all=True)
        idle = 0
        for batch in range(effort.batches):
            is_all_run = self._code.is_all_run(self._unit, self._addresses)
            if self._spent >= effort.steps or idle > (
                effort.patience // 3 if is_all_run else effort.patience
            ):
                break
            # What any caller could make is tried first, so that a forged input is kept only if it is needed.
            drafts = self._drafts(
                effort.may_forge and batch > 2, 0.1 if batch else 1 if not self._found else 0.5
            )
            budget = min(effort.steps - self._spent, effort.steps // 8)
            idle = 0 if self._try(islice(drafts, self._size_of_a_batch(budget)), budget) else idle + 1
            if not self._inventor.arguments:
                break
        if effort.may_forge:
            self._sweep(effort.steps // 8)
        return self._found

    def _sweep(self, budget: int) -> None:
        """Keep every small value that is valid, since coverage cannot tell a table's entries apart."""
        drafts = list(self._inventor.every_small_number())
        inputs = {draft.encoded() for draft in drafts}
        self._tried -= set(map(hash, inputs - {one.given for one in self._found}))
        self._try(drafts, budget, reports_all=True)
        for one in self._found:
            one.novelty = max(one.novelty, NEW) if one.given in inputs else one.novelty

    def _recorded(self) -> Iterator[Draft]:
        for given, is_forged in recording.calls_of(self._number):
            if memory := decode(given):
                yield self._inventor.recorded(memory, is_forged)

    def _drafts(self, may_forge: bool, share_invented: float) -> Iterator[Draft]:
        random = self._random
        parents = [one for one in self._found if may_forge or not one.parent.is_forged] or self._found
        weights = [(1 + one.novelty**2) / ((one.cost + 20_000) * (20 + one.uses)) ** 0.7 for one in parents]
        for one in random.choices(parents, weights, k=_BATCH) if parents and self._inventor.arguments else ():
            one.uses += 1
            if random.random() < share_invented:
                yield self._inventor.invented()
            else:
                yield self._mutator.changed(one.parent, may_forge and random.random() < 0.6)
        while True:
            yield self._inventor.invented()

    def _size_of_a_batch(self, budget: int) -> int:
        usual = self._spent // max(1, len(self._tried))
        return max(4, min(_BATCH, budget // max(1, usual))) if self._inventor.arguments else 1

    def _try(self, drafts: Iterable[Draft], budget: int, reports_all: bool = False) -> bool:
        """Try some inputs, and tell whether any did something new in the unit's own code."""
        batch, size, is_first = list[tuple[bytes, Draft]](), 0, not self._tried
        for draft in drafts:
            if len(given := draft.encoded()) <= _LARGEST and (key := hash(given)) not in self._tried:
                self._tried.add(key)
                batch.append((given, draft))
                if (size := size + len(given)) > _BYTES_IN_A_BATCH * (1 + 3 * reports_all):
                    break
        if not batch:
            return False
        most = max((one.report.steps for one in self._found), default=_STEPS_FOR_A_CALL)
        limit = min(_STEPS_FOR_A_CALL, _LEAST_LIMIT + 3 * most)
        request = Request(self._number, limit, budget, is_first, reports_all, self._has_variables)
        reports, steps = self._searcher.ask(request, [(given, draft.is_forged) for given, draft in batch])
        self._spent += steps + sum(_cost_of(given, draft.memory) for given, draft in batch)
        for report in reports:
            self._keep(*batch[report.number], report)
        return any(report.novelty == NEW for report in reports)

    def _keep(self, given: bytes, draft: Draft, report: Report) -> None:
        novelty = report.novelty if report.addresses <= self._addresses else NEW_BLOCK
        if not 0 < len(report.memory) <= _LARGEST or (novelty < NEW and self._kept_bytes > _MOST_KEPT_BYTES):
            return
        self._addresses |= report.addresses
        self._kept_bytes += len(given) + len(report.memory)
        self._found.append(
            Found(given, report, novelty, Parent(draft, report.hints, report.texts, self._inventor))
        )
        if not draft.is_forged and (left := decode(report.memory)):
            self._handles.take_from(left, self._inventor.frame)


def _cost_of(given: bytes, memory: Memory) -> int:
    """Return the work of making and loading an input, in steps."""
    return len(given) // _BYTES_IN_A_STEP + _STEPS_FOR_A_BLOCK * len(memory)
