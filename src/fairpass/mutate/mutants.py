"""The mutants of a short program: every small edit of it, in random order."""

from collections.abc import Iterator
from random import Random

from fairpass.mutate.operators import ON_FUNCTIONS
from fairpass.mutate.snippet import Snippet
from fairpass.mutate.turns import in_turn


def mutants_of(program: str, chance: Random) -> Iterator[str]:
    """The operators take turns, so that the first few are already of every kind."""
    snippet, seen = Snippet.parse(program), {program}
    edits = (
        snippet.variants(operator, chance, each_site=None) for operator in ON_FUNCTIONS.values() if snippet
    )
    for mutant in in_turn(edits):
        if mutant not in seen:
            seen.add(mutant)
            yield mutant
