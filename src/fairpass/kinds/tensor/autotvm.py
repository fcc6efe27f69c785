"""A search after AutoTVM (Chen et al., 2018), in which a learned cost model guides simulated annealing."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from heapq import nlargest
from random import Random

import numpy as np

from fairpass.kinds.tensor.cost_model import Array, CostModel
from fairpass.kinds.tensor.events import events_of
from fairpass.kinds.tensor.schedule import Nest, tile_of
from fairpass.kinds.tensor.space import Point, Space
from fairpass.kinds.tensor.tuning import GUIDED_BATCH, Tried

_CHAINS, _FROM_THE_FASTEST, _STEPS = 16, 4, 60
_HOTTEST = 0.1
"""At first, a chain often accepts a move that is predicted to be slower by this share."""
_RETILED_SHARE = 0.25
_MOST_WITH_ONE_TILE = 2
_REMEMBERED = 1 << 14


class AutoTvm:
    """Proposes schedules to measure, from the measurements so far."""

    def __init__(self, space: Space, rng: Random) -> None:
        self._space, self._rng = space, rng
        self._nest = lru_cache(_REMEMBERED)(space.nest)
        self._events = lru_cache(_REMEMBERED)(lambda nest: events_of(nest, space.operation, space.threads))
        any_nest = Nest((), frozenset())
        # The seed is not drawn from `rng`, so that the first batch is the one that random search draws.
        self._model = CostModel([event.cycles for event in self._events(any_nest)], seed=0)

    def propose(self, history: Sequence[Tried]) -> list[Point]:
        if len({one.speed for one in history}) < 2:  # There is nothing to learn from yet.
            return []
        points, speeds = zip(*history, strict=True)
        self._model.fit(self._counts(points), np.array(speeds))
        fastest = nlargest(_FROM_THE_FASTEST, history, key=lambda one: one.speed)
        visited = {self._nest(point): point for point in self._anneal([one.point for one in fastest])}
        for point in points:
            visited.pop(self._nest(point), None)
        return self._picks(list(visited.values()))

    def _anneal(self, starts: list[Point]) -> list[Point]:
        """Return every point that is tried. A chain with no given start begins at random."""
        space, rng = self._space, self._rng
        chains = starts + [space.draw(rng) for _ in range(_CHAINS - len(starts))]
        visited, costs = list(chains), self._model.predict(self._counts(chains))
        for step in range(_STEPS):
            temperature = _HOTTEST * (1 - step / _STEPS) ** 2
            moves = [
                (space.retiled if rng.random() < _RETILED_SHARE else space.neighbour)(point, rng)
                for point in chains
            ]
            for at, cost in enumerate(self._model.predict(self._counts(moves))):
                if cost - costs[at] <= temperature * rng.expovariate(1):
                    chains[at], costs[at] = moves[at], cost
            visited += moves
        return visited

    def _picks(self, points: Sequence[Point]) -> list[Point]:
        """Pick the best point for each of several draws of the model.

        Few picks may share a tile, since only a timing shows how well the compiler treats one.
        """
        counts, picks, tiles = self._counts(points), list[Point](), Counter[object]()
        for _ in range(GUIDED_BATCH if points else 0):
            for point in map(points.__getitem__, self._model.sample(counts).argsort()):
                tile = tile_of(self._nest(point), self._space.operation)
                if point not in picks and tiles[tile] < _MOST_WITH_ONE_TILE:
                    tiles[tile] += 1
                    picks.append(point)
                    break
        return picks

    def _counts(self, points: Sequence[Point]) -> Array:
        return np.array([[event.times for event in self._events(self._nest(point))] for point in points])
