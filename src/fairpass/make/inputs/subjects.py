"""What differs between a function task and a stdio task: where its inputs are, and how more are added."""

import json
from collections.abc import Sequence
from contextlib import suppress

from fairpass.core.errors import BrokenTask
from fairpass.core.task import Task
from fairpass.core.verdict import PLUS_SUITE
from fairpass.kinds.common.running import Tolerance
from fairpass.kinds.function.scorer import FunctionScorer
from fairpass.kinds.stdio.scorer import Case, StdioScorer
from fairpass.make.inputs.layout import layout_of
from fairpass.make.inputs.probe import Measured
from fairpass.make.inputs.values import Arguments, tagged
from fairpass.sandbox.guest import codec
from fairpass.scenarios import calls

_FOR_FLOATS = Tolerance(absolute=1e-6, relative=1e-7)


class Function:
    def __init__(self, scorer: FunctionScorer) -> None:
        asserted = list(calls.in_tests(scorer.tests, scorer.entry_point))
        stored = [
            *(case.args for case in scorer.cases),
            *(one for suite in scorer.inputs.values() for one in suite),
        ]
        self.own: list[Arguments] = codec.decode(json.dumps(stored).encode()) + [
            call.args for call in asserted
        ]
        self.seeds = self.own + [calls.from_stored(case.args).args for case in scorer.examples]
        self._is_exact = bool(stored or scorer.checker or any(call.value for call in asserted))
        # A script compares floats in its own way, and the new inputs need some way too.
        needs_tolerance = not stored and scorer.tolerance == Tolerance()
        self.scorer = scorer.model_copy(update={"tolerance": _FOR_FLOATS}) if needs_tolerance else scorer

    def runnable(self, fields: Arguments) -> Arguments | None:
        return fields

    def fields_of(self, arguments: Arguments) -> Arguments:
        return arguments

    def check_answers(self, own: Sequence[Measured]) -> None:
        if not self._is_exact and not all(isinstance(one.answer, bool | float) for one in own):
            raise BrokenTask("its tests never ask for one exact answer, so it needs a `checker`")

    def with_inputs(self, new: Sequence[Measured]) -> FunctionScorer:
        added = [*self.scorer.inputs.get(PLUS_SUITE, []), *(tagged(one.arguments) for one in new)]
        return self.scorer.model_copy(update={"inputs": self.scorer.inputs | {PLUS_SUITE: added}})


class Program:
    def __init__(self, scorer: StdioScorer) -> None:
        self.scorer = scorer
        self.own: list[Arguments] = [[case.input] for case in scorer.cases]
        texts = [case.input for case in (*scorer.cases, *scorer.examples)]
        self._layout = layout_of(texts) if texts else None
        found = [self._layout.cases_in(text) or [] for text in texts] if self._layout else []
        self.seeds = [case for cases in found for case in cases] or [[text] for text in texts]
        self._other_cases = min(found, key=len, default=[])[1:]

    def runnable(self, fields: Arguments) -> Arguments | None:
        """None if its counts no longer agree with what they count."""
        if self._layout is None:
            return fields
        cases = [fields, *self._other_cases]
        with suppress(TypeError):
            text = self._layout.text_of(cases)
            return [text] if self._layout.cases_in(text) == cases else None
        return None

    def fields_of(self, arguments: Arguments) -> Arguments:
        cases = self._layout and self._layout.cases_in(arguments[0])
        return cases[0] if cases else arguments

    def check_answers(self, own: Sequence[Measured]) -> None:
        pass

    def with_inputs(self, new: Sequence[Measured]) -> StdioScorer:
        cases = (Case(input=one.arguments[0], output=one.answer) for one in new)
        return self.scorer.model_copy(update={"cases": (*self.scorer.cases, *cases)})


def subject_of(task: Task) -> Function | Program:
    if isinstance(task.scorer, FunctionScorer):
        return Function(task.scorer)
    if isinstance(task.scorer, StdioScorer):
        return Program(task.scorer)
    raise BrokenTask("it is not a function or stdio task")
