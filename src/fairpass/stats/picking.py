"""Which outputs to grade, and which checks then match the grades (after EvalGen, Shankar et al., 2024).

`fails` has a row for each output and a column for each candidate. A set fails an output if any member does.
"""

import numpy as np

from fairpass.stats.arrays import Floats, Integers, Mask

MOST_FALSE_FAILURES = 0.2
_MOST_FOLDS = 20


def most_telling(fails: Mask, chance: np.random.Generator) -> list[int]:
    """In turn the most suspect, the least, and any. A check that seldom objects raises most suspicion."""
    suspicion = (fails @ (1 - fails.mean(0))).round(9)
    shuffled = chance.permutation(len(fails))
    rising = shuffled[np.argsort(suspicion[shuffled], kind="stable")]
    queues, taken = [iter(one.tolist()) for one in (rising[::-1], rising, shuffled)], dict[int, None]()
    while len(taken) < len(fails):
        taken[next(one for one in queues[len(taken) % 3] if one not in taken)] = None
    return list(taken)


def pick(fails: Mask, good: Mask, criteria: Integers | None) -> list[int]:
    """Each next candidate is the one that most raises the alignment. `criteria` numbers each one's criterion.

    A criterion has one at most. It keeps one that adds nothing, if that fails no good output that passed.
    """
    chosen, failed = list[int](), np.zeros(len(good), bool)
    is_free = fails[good].sum(0) <= MOST_FALSE_FAILURES * good.sum()
    while is_free.any():
        joined = fails | failed[:, None]
        gain = (_alignments(joined, good) - _alignments(failed[:, None], good)).round(9)
        # Of equals, that which catches most by itself, and then that which objects least.
        order = np.lexsort((fails[good].sum(0), -fails[~good].sum(0), -gain))
        best = int(order[is_free[order]][0])
        is_free[best] = False
        if gain[best] > 0 or (criteria is not None and (joined[good, best] == failed[good]).all()):
            chosen.append(best)
            failed = joined[:, best]
            is_free &= True if criteria is None else criteria != criteria[best]
    return sorted(chosen)


def cross_validated(fails: Mask, good: Mask, criteria: Integers | None) -> Mask:
    """Whether each output fails, by a set that was picked without its grade."""
    folds, failed = np.arange(len(good)) % _MOST_FOLDS, np.zeros(len(good), bool)
    for left_out in (folds == fold for fold in np.unique(folds)):
        failed[left_out] = fails[left_out][:, pick(fails[~left_out], good[~left_out], criteria)].any(1)
    return failed


def _alignments(fails: Mask, good: Mask) -> Floats:
    caught = fails[~good].sum(0) / max(1, (~good).sum())
    spared = 1 - fails[good].sum(0) / max(1, good.sum())
    return np.asarray(2 * caught * spared / np.maximum(caught + spared, 1e-12))
