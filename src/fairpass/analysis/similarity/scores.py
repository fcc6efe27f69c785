"""BLEU and CodeBLEU for one candidate and one reference."""

from collections import Counter
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

from fairpass.analysis.similarity.dataflow import Flow, count_flows, dataflow_match
from fairpass.analysis.similarity.ngrams import count_ngrams, keyword_weighted_recall, ngram_precision
from fairpass.analysis.similarity.parsing import parse
from fairpass.analysis.similarity.syntax import Shape, count_shapes, syntax_match


class CodeBleuParts(NamedTuple):
    ngrams: float
    weighted_ngrams: float
    syntax: float
    dataflow: float | None  # None when the reference has no flows


def bleu(candidate: str, reference: str) -> float:
    """Smoothed BLEU-4 on whitespace-separated tokens, from 0 to 1. Blank code scores 0."""
    return ngram_precision(count_ngrams(candidate), _reference_ngrams(reference))


def codebleu(candidate: str, reference: str) -> float:
    """The mean of the CodeBLEU parts that apply, from 0 to 1. Blank code scores 0."""
    if not candidate.strip() or not reference.strip():
        return 0.0
    return fmean(part for part in codebleu_parts(candidate, reference) if part is not None)


def codebleu_parts(candidate: str, reference: str) -> CodeBleuParts:
    ngrams, reference_ngrams = count_ngrams(candidate), _reference_ngrams(reference)
    shapes, flows = _structure(candidate)
    reference_shapes, reference_flows = _reference_structure(reference)
    return CodeBleuParts(
        ngrams=ngram_precision(ngrams, reference_ngrams),
        weighted_ngrams=keyword_weighted_recall(ngrams, reference_ngrams),
        syntax=syntax_match(shapes, reference_shapes),
        dataflow=dataflow_match(flows, reference_flows),
    )


def _structure(code: str) -> tuple[Counter[Shape], Counter[Flow]]:
    top_level = parse(code)
    return count_shapes(top_level), count_flows(top_level)


# Candidates arrive grouped by reference, so remembering the last one is enough.
_reference_ngrams = lru_cache(maxsize=1)(count_ngrams)
_reference_structure = lru_cache(maxsize=1)(_structure)
