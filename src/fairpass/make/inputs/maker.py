"""Goes through a file of tasks, and writes each task back with its new tests."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from random import Random
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from fairpass.core.errors import BrokenTask, InputError
from fairpass.core.mixins import SelectsTests
from fairpass.core.options import ReadingOptions, ScoringOptions
from fairpass.core.task import Context, Task
from fairpass.core.text import counted, some_of
from fairpass.engine.workers.local import LocalWorker
from fairpass.formats.native import task_to_json
from fairpass.formats.tasks import TaskReader
from fairpass.make import difficulty
from fairpass.make.context import MakeConfig, MakeContext, MakeResult, open_context
from fairpass.make.inputs import generators
from fairpass.make.inputs.probe import Measured, Probe, guards_of
from fairpass.make.inputs.search import search
from fairpass.make.inputs.subjects import subject_of
from fairpass.make.inputs.values import packed
from fairpass.make.task_sets import chosen_tasks
from fairpass.sandbox.guest import codec


class AddedTests(NamedTuple):
    """The tests that were added to one task, and how many more mutants they catch."""

    cases: tuple[str, ...] = ()
    """Each input with its answer, packed."""
    mutants: int = 0
    caught_before: int = 0
    caught: int = 0
    remarks: tuple[str, ...] = ()
    why_none: str = ""


_GAIN = TypeAdapter(AddedTests)
_MOST_VETTED, _MOST_UNVETTED = 30, 5


def make_tests(
    config: MakeConfig, source: str, reading: ReadingOptions, only: Sequence[str], most: int, base_only: bool
) -> MakeResult:
    output = config.output
    output.check_replaceable(tasks_from=source)
    gains: dict[str, AddedTests] = {}
    unguarded: list[str] = []
    with open_context(
        config, f"tests for {os.path.abspath(source) if os.path.exists(source) else source}"
    ) as context:
        reader = TaskReader(source, reading)
        total = sum(1 for _ in _chosen(reader, only, base_only))
        context.warnings.extend(reader.warnings)

        def strengthened() -> Iterator[Task]:
            for task, gain in context.pool.map(
                partial(_gain_for, most, context), _chosen(reader, only, base_only)
            ):
                gains[task.id] = gain
                context.progress("Adding tests", len(gains), total)
                if gain.cases and not subject_of(task).scorer.precondition.strip():
                    unguarded.append(task.id)
                yield _with_cases(task, gain)
            if all(gain.why_none for gain in gains.values()):
                raise InputError(" ".join(["no task could be worked on.", *_warnings(gains, [], False)]))

        manifest = output.write(strengthened(), "tests", source, context.seed)
    context.warnings.extend(_warnings(gains, unguarded, bool(context.model)))
    return context.made(manifest, _details(gains))


def with_more_inputs(
    task: Task, known: Sequence[str], seed: int, worker: LocalWorker
) -> tuple[Task, int, bool]:
    """Add the `known` packed cases and some new ones, or raise BrokenTask.

    Return the task, the number of cases added, and whether no precondition has vetted them.
    """
    is_guarded = bool(subject_of(task).scorer.precondition.strip())
    reference = _reference_of(task)
    # An input that nothing has vetted may fail a right answer, so add few.
    most = _MOST_VETTED if is_guarded else _MOST_UNVETTED
    found = _find(task, reference, generators.Generators(), most, seed, worker)
    gain = AddedTests(tuple(dict.fromkeys([*known, *found.cases])))
    stronger = _with_cases(task, gain)
    _prove(stronger, reference, Context(worker.sandbox))
    return stronger, len(gain.cases), bool(gain.cases) and not is_guarded


def _reference_of(task: Task) -> str:
    if not (reference := task.python_reference()):
        raise BrokenTask("it has no reference to give the expected values")
    return reference


def _chosen(reader: TaskReader, only: Sequence[str], base_only: bool) -> Iterator[Task]:
    for task in chosen_tasks(reader, only):
        scorer = task.scorer
        if isinstance(scorer, SelectsTests):
            scorer = scorer.select_tests(ScoringOptions(base_only=base_only))
        yield task.model_copy(update={"scorer": scorer})


def _gain_for(most: int, context: MakeContext, task: Task) -> tuple[Task, AddedTests]:
    try:
        subject = subject_of(task)
        reference = _reference_of(task)
        written = (
            generators.written_for(task, subject.written_out, context.model)
            if context.model
            else generators.Generators()
        )
        find = partial(context.pool.run, partial(_find, task, reference, written, most, context.seed))
        return task, context.journal.once(_GAIN, [task_to_json(task), written, most, context.seed], find)
    except BrokenTask as error:
        return task, AddedTests(why_none=str(error).partition("\n")[0])


def _find(
    task: Task, reference: str, written: generators.Generators, most: int, seed: int, worker: LocalWorker
) -> AddedTests:
    subject = subject_of(task)
    probe = Probe(task, subject.scorer, reference, worker.sandbox, guards_of(subject.scorer.precondition))
    found = search(subject, probe, written, most, Random(f"{seed} {task.id!a}"))
    gain = AddedTests(tuple(packed([one.arguments, one.answer]) for one in found.inputs), *found[1:])
    _prove(_with_cases(task, gain), reference, Context(worker.sandbox))
    return gain


def _prove(task: Task, reference: str, context: Context) -> None:
    """Raise BrokenTask unless the reference passes under the task's own scorer, and with another seed."""
    calibration = task.scorer.calibrate(task, reference, context)
    again = task.scorer.score(task, reference, Context(context.sandbox, 1, calibration))
    if again.outcome != "pass":
        raise BrokenTask(f"its reference does not always give the same answers ({again.reason})")


def _with_cases(task: Task, gain: AddedTests) -> Task:
    if not gain.cases:
        return task
    cases = [Measured(*codec.decode(case.encode()), path=[]) for case in gain.cases]  # type: ignore[misc]
    return difficulty.unrated(task).model_copy(update={"scorer": subject_of(task).with_inputs(cases)})


def _details(gains: dict[str, AddedTests]) -> dict[str, Any]:
    return {
        "strengthened": sum(bool(gain.cases) for gain in gains.values()),
        "inputs": sum(len(gain.cases) for gain in gains.values()),
        "mutants": {
            "made": sum(gain.mutants for gain in gains.values()),
            "caught_before": sum(gain.caught_before for gain in gains.values()),
            "caught": sum(gain.caught for gain in gains.values()),
        },
        "unchanged": {task_id: _why_none(gain) for task_id, gain in gains.items() if not gain.cases},
    }


def _why_none(gain: AddedTests) -> str:
    return gain.why_none or "no new input was both allowed and of use"


def _warnings(gains: dict[str, AddedTests], unguarded: Sequence[str], has_model: bool) -> Iterator[str]:
    unchanged: dict[str, list[str]] = defaultdict(list)
    for task_id, gain in gains.items():
        if not gain.cases:
            unchanged[_why_none(gain)].append(task_id)
    for why, ids in sorted(unchanged.items(), key=lambda item: -len(item[1]))[:10]:
        yield f"Left {some_of(ids)} unchanged: {why}."
    for remark in sorted({remark for gain in gains.values() for remark in gain.remarks}):
        yield f"{remark}: {some_of([task_id for task_id, gain in gains.items() if remark in gain.remarks])}."
    if unguarded:
        held = "kept like the old, or passed the model's own check" if has_model else "kept like the old"
        yield (
            f"With no `precondition`, new inputs were {held}, but may break a rule that only "
            f"the request states. That goes for {counted(len(unguarded), 'task')}: {some_of(unguarded)}."
        )
