"""Chooses the few tasks that tell most about the mean of all."""

import numpy as np

from fairpass.stats.arrays import Floats, Integers
from fairpass.stats.irt import Items

_AHEAD = (0, 1.5, 3)
"""In logits. The systems that a subset will be used on are most often better than those it is fitted to."""
_TRUST_IN_RESIDUALS = 0.65
_MOST_ABILITIES = 100


def choose(items: Items, abilities: Floats, scores: Floats, size: int) -> Integers:
    """Each next task is the one that leaves the least variance in the total, given those before it.

    So two tasks that the same systems solve are not both chosen, however well each tells systems apart.
    """
    factors, own = _covariance(items, abilities, scores)
    with_total, variance = factors.T @ factors.sum(1) + own, (factors**2).sum(0) + own
    chosen, explained = list[int](), np.zeros((size, len(own)))
    for count in range(size):
        gain = with_total**2 / np.maximum(variance, 1e-12)
        gain[chosen] = -1
        chosen.append(best := int(gain.argmax()))
        column = factors[:, best] @ factors - explained[:count, best] @ explained[:count]
        column[best] += own[best]
        explained[count] = part = column / np.sqrt(column[best])
        with_total, variance = with_total - part * part.sum(), variance - part**2
    return np.sort(chosen)


def _covariance(items: Items, abilities: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """Of the tasks' scores, as F'F + diag(own): from ability, from what that leaves over, and noise."""
    typical = np.quantile(abilities, np.linspace(0, 1, min(len(abilities), _MOST_ABILITIES)))
    curves, fitted = items.chances(np.add.outer(_AHEAD, typical).ravel()), items.chances(abilities)
    residuals = np.nan_to_num(scores - fitted)
    dispersion = (residuals**2).sum() / (~np.isnan(scores) * fitted * (1 - fitted)).sum()
    noise = dispersion * (curves * (1 - curves)).mean(0)
    residuals *= np.sqrt(_TRUST_IN_RESIDUALS * (noise + 0.02) / ((residuals**2).mean(0) + 0.02) / len(scores))
    factors = np.vstack([(curves - curves.mean(0)) / np.sqrt(len(curves)), residuals])
    return factors, (1 - _TRUST_IN_RESIDUALS) * noise + 0.005
