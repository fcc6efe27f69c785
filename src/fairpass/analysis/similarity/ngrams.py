"""The two n-gram scores, on whitespace-separated tokens."""

import keyword
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

MAX_ORDER = 4
# Stands in for a count of zero, so that one order without a match does not zero the score.
SMOOTHED_ZERO = 0.1
# A keyword weighs 1 to another token's 0.2. Whole numbers keep a full match at exactly 1.
KEYWORD_WEIGHT = 5
# Soft keywords are spelled out because `keyword.softkwlist` varies with the Python version.
KEYWORDS = frozenset([*keyword.kwlist, "case", "match", "type"])

NgramCounts = Counter[tuple[str, ...]]


@dataclass(frozen=True)
class Ngrams:
    token_count: int
    by_order: tuple[NgramCounts, ...]


def count_ngrams(code: str) -> Ngrams:
    tokens = code.split()
    by_order = tuple(
        Counter(zip(*(tokens[shift:] for shift in range(order)), strict=False))
        for order in range(1, MAX_ORDER + 1)
    )
    return Ngrams(len(tokens), by_order)


def ngram_precision(candidate: Ngrams, reference: Ngrams) -> float:
    """BLEU: how much of the candidate is in the reference, with a penalty for being shorter."""
    matches = _matches(candidate, reference)
    if not any(matches):
        return 0.0
    shares = [_smoothed_share(*pair) for pair in zip(matches, candidate.by_order, strict=False)]
    brevity_penalty = math.exp(min(0.0, 1 - reference.token_count / candidate.token_count))
    return brevity_penalty * _geometric_mean(shares)


def keyword_weighted_recall(candidate: Ngrams, reference: Ngrams) -> float:
    """How much of the reference is in the candidate, with keywords counting extra as unigrams."""
    matches = _matches(candidate, reference)
    if not any(matches):
        return 0.0
    shares = [_smoothed_share(*pair) for pair in zip(matches, reference.by_order, strict=False)]
    shares[0] = _weigh(matches[0]) / _weigh(reference.by_order[0])
    return _geometric_mean(shares)


def _matches(candidate: Ngrams, reference: Ngrams) -> list[NgramCounts]:
    # An order too long for both texts says nothing, and would keep identical short code below 1.
    orders = min(MAX_ORDER, max(candidate.token_count, reference.token_count))
    return [candidate.by_order[index] & reference.by_order[index] for index in range(orders)]


def _smoothed_share(matched: NgramCounts, whole: NgramCounts) -> float:
    return (matched.total() or SMOOTHED_ZERO) / max(1, whole.total())


def _weigh(unigrams: NgramCounts) -> int:
    return sum(count * (KEYWORD_WEIGHT if token in KEYWORDS else 1) for (token,), count in unigrams.items())


def _geometric_mean(shares: Sequence[float]) -> float:
    return math.pow(math.prod(shares), 1 / len(shares))
