"""Item response theory: P(a system solves a task) = sigmoid(discrimination * ability - difficulty)."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from fairpass.stats.arrays import Floats

# The priors' standard deviations. Discriminations lie around 1, so the rest are in logits.
_OF_DISCRIMINATION, _OF_DIFFICULTY, _OF_ABILITY = 0.35, 3.0, 4.0
_ROUNDS = 40
_ABILITIES = np.linspace(-15, 15, 601)


class Items(NamedTuple):
    discrimination: Floats
    difficulty: Floats

    def logits(self, abilities: Floats) -> Floats:
        """A row for each ability."""
        return np.outer(abilities, self.discrimination) - self.difficulty

    def chances(self, abilities: Floats) -> Floats:
        return np.asarray(expit(self.logits(abilities)))


def fit(scores: Floats) -> tuple[Items, Floats]:
    """The likeliest items and abilities, from a row for each system. A score may be a fraction, or NaN."""
    known = ~np.isnan(scores)
    ability = logit((np.nansum(scores, 1) + 0.5) / (known.sum(1) + 1))
    a, b = np.ones(scores.shape[1]), np.zeros(scores.shape[1])

    def misfit() -> tuple[Floats, Floats]:
        chance = Items(a, b).chances(ability)
        return np.where(known, scores - chance, 0), known * chance * (1 - chance)

    for _ in range(_ROUNDS):  # One step of Newton's for every item, and then for every system.
        error, weight = misfit()
        slope_a = ability @ error - (a - 1) / _OF_DISCRIMINATION**2
        slope_b = -error.sum(0) - (b - b.mean()) / _OF_DIFFICULTY**2
        aa = ability**2 @ weight + _OF_DISCRIMINATION**-2
        bb, ab = weight.sum(0) + _OF_DIFFICULTY**-2, -ability @ weight
        a = a + np.clip((bb * slope_a - ab * slope_b) / (aa * bb - ab**2), -0.5, 0.5)
        b = b + np.clip((aa * slope_b - ab * slope_a) / (aa * bb - ab**2), -1, 1)
        error, weight = misfit()
        step = (error @ a - ability / _OF_ABILITY**2) / (weight @ a**2 + _OF_ABILITY**-2)
        ability = ability + np.clip(step, -1, 1)
        ability, b = ability - ability.mean(), b - a * ability.mean()
    return Items(a, b), ability


def full_score(items: Items, scores: Floats) -> tuple[Floats, Floats]:
    """Each row's mean over all tasks, and its standard error: the seen scores, and the others as expected.

    This is p-IRT (Maia Polo et al., 2024), averaged over the abilities that the seen scores allow.
    """
    seen, logits = ~np.isnan(scores), items.logits(_ABILITIES)
    fit = (
        np.nan_to_num(scores) @ logits.T
        - seen @ np.logaddexp(0, logits).T
        - (_ABILITIES / _OF_ABILITY) ** 2 / 2
    )
    belief = np.exp(fit - fit.max(1, keepdims=True))
    belief /= belief.sum(1, keepdims=True)
    chance = expit(logits)
    rest, noise = ~seen @ chance.T, ~seen @ (chance * (1 - chance)).T
    expected = (belief * rest).sum(1)
    variance = (belief * ((rest - expected[:, None]) ** 2 + noise)).sum(1)
    return (np.nansum(scores, 1) + expected) / scores.shape[1], np.sqrt(variance) / scores.shape[1]
