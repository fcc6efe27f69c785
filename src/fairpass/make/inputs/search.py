"""Finds the new inputs for one task: grow many, see which mutants each catches, and keep a few."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from random import Random
from typing import Any, NamedTuple

from fairpass.core.errors import BrokenTask
from fairpass.kinds.common import source
from fairpass.make.inputs import choosing, traits
from fairpass.make.inputs.generators import Generators
from fairpass.make.inputs.habits import Habits
from fairpass.make.inputs.mutation import Mutator
from fairpass.make.inputs.probe import MOST_STEPS, Measured, Probe
from fairpass.make.inputs.subjects import Function, Program
from fairpass.make.inputs.values import Arguments, packed
from fairpass.mutate.mutants import mutants_of

_ROUNDS, _EACH_ROUND, _TRIES_FOR_EACH = 4, 300, 10
_GENERATED, _MOST_MUTANTS, _MOST_SEEDS = 120, 100, 200
_LONGEST_SEED, _LONGEST_INPUT = 2000, 20_000
_STEPS_FOR_A_GENERATOR = 10 * MOST_STEPS

REFUSES_ITS_OWN = "The precondition refuses some of the task's own inputs"
GENERATORS_UNUSED = "The model's generators gave no input, or its check refused one of the task's own"

Described = tuple[Measured, set[traits.Trait]]


class Found(NamedTuple):
    inputs: list[Measured]
    mutants: int
    caught_before: int
    caught: int
    remarks: tuple[str, ...]


def search(
    subject: Function | Program, probe: Probe, generators: Generators, most: int, chance: Random
) -> Found:
    own = probe._replace(preconditions=()).measure(subject.own, _STEPS_FOR_A_GENERATOR)
    seeds, is_guarded = _smallest(subject.seeds), bool(probe.preconditions)
    if not seeds and not generators.code:
        raise BrokenTask("its tests have no plain input to start from")
    remarks = _objections(probe, own)
    probe = _with_the_models_check(probe, generators, own)
    subject.check_fit(bool(probe.preconditions))
    grown = _grown(subject, probe, seeds, is_guarded, chance) if seeds else []
    if generators.was_asked:
        generated = _generated(probe, generators, chance)
        grown += [(one, _traits_of(one, subject)) for one in generated]
        remarks += () if generated else (GENERATORS_UNUSED,)
    known = set(map(packed, subject.own))
    by_text = {text: pair for pair in grown if (text := packed(pair[0].arguments)) not in known}
    grown = [by_text[text] for text in sorted(by_text, key=len)]
    new = [one for one, _ in grown]

    caught_by = probe.catch(list(islice(mutants_of(probe.reference, chance), _MOST_MUTANTS)), own, new)
    survivors = [inputs for inputs in caught_by if not inputs or inputs[0] >= len(own)]
    chosen = choosing.catching(survivors, most)
    described = [_traits_of(one, subject) for one in own] + [its_traits for _, its_traits in grown]
    for mutant, inputs in enumerate(survivors):
        for place in inputs:
            described[place].add(("catches", mutant))
    chosen += choosing.varied(described, [*range(len(own)), *chosen], most - len(chosen))
    caught_before = len(caught_by) - len(survivors)
    caught = caught_before + sum(not set(chosen).isdisjoint(inputs) for inputs in survivors)
    kept = [new[place - len(own)] for place in sorted(chosen)]
    return Found(kept, len(caught_by), caught_before, caught, remarks)


def _objections(probe: Probe, own: Sequence[Measured]) -> tuple[str, ...]:
    """Raises BrokenTask if the precondition refuses all of the task's own inputs."""
    objections = list(filter(None, probe.objections([one.arguments for one in own])))
    if own and len(objections) == len(own):
        raise BrokenTask(f"its precondition refuses all of its own inputs, with {objections[0]}")
    return (REFUSES_ITS_OWN,) if objections else ()


def _generated(probe: Probe, generators: Generators, chance: Random) -> list[Measured]:
    if not (generators.code and probe.preconditions):
        return []
    made = probe.generate(generators.code, [chance.randrange(1 << 30) for _ in range(_GENERATED)])
    short = [arguments for arguments in made if len(packed(arguments)) <= _LONGEST_INPUT]
    return probe.measure(short, _STEPS_FOR_A_GENERATOR)


def _smallest(seeds: Iterable[Arguments]) -> list[Arguments]:
    by_text = {packed(seed): seed for seed in seeds}
    texts = sorted(by_text, key=len)
    short = [text for text in texts if len(text) <= _LONGEST_SEED]
    return [by_text[text] for text in short[:_MOST_SEEDS]]


def _with_the_models_check(probe: Probe, generators: Generators, own: Sequence[Measured]) -> Probe:
    """Only if it lets the task's own inputs through."""
    if probe.preconditions or not generators.precondition:
        return probe
    checked = probe._replace(preconditions=(generators.precondition,))
    return probe if any(checked.objections([one.arguments for one in own])) else checked


def _grown(
    subject: Function | Program, probe: Probe, seeds: Sequence[Arguments], is_guarded: bool, chance: Random
) -> list[Described]:
    """Each round mutates the seeds, and those of the earlier inputs that had something new."""
    habits = Habits(seeds)
    mutator = Mutator(habits.seen, _constants_in(probe.reference), chance)
    parents, tried, met, grown = list(seeds), set(map(packed, seeds)), set[traits.Trait](), list[Described]()

    def children() -> Iterator[Arguments]:
        for _ in range(_TRIES_FOR_EACH * _EACH_ROUND):
            with suppress(
                TypeError, OverflowError
            ):  # Such as a list in a set, or an integer too large for a float.
                fields = habits.recounted(mutator.mutated(chance.choice(parents)))
                if (text := packed(fields)) not in tried and len(text) <= _LONGEST_SEED:
                    tried.add(text)
                    if (is_guarded or habits.allow(fields)) and (arguments := subject.runnable(fields)):
                        yield arguments

    for _ in range(_ROUNDS):
        for one in probe.measure(list(islice(children(), _EACH_ROUND))):
            grown.append((one, own := _traits_of(one, subject)))
            if not met.issuperset(own):
                met |= own
                parents.append(subject.fields_of(one.arguments))
    return grown


def _traits_of(one: Measured, subject: Function | Program) -> set[traits.Trait]:
    fields = subject.fields_of(one.arguments)
    return {
        *(("step", *step) for step in one.path),
        *traits.peculiarities(fields),
        *(("answer", trait) for trait in set(traits.peculiarities([one.answer]))),
        *(("unchanged", place) for place, field in enumerate(fields) if repr(field) == repr(one.answer)),
    }


def _constants_in(code: str) -> list[Any]:
    nodes = (node for statement in source.statements(code) for node in ast.walk(statement))
    return [node.value for node in nodes if isinstance(node, ast.Constant)]
