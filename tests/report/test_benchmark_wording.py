"""What a benchmark's summary and page say."""

import pytest
from benchmarked import outcome_with

from fairpass.benchmark.candidates import TaskResult
from fairpass.core.verdict import Reason
from fairpass.report import benchmark

PASS, FAIL, ERROR = (
    TaskResult(one, 1) for one in (Reason.PASSED, Reason.WRONG_ANSWER, Reason.ENDPOINT_ERROR)
)
HACK = PASS._replace(is_flagged=True)


def outcome(adjusted=False, **agents):
    results = {name: {str(n): one for n, one in enumerate(own)} for name, own in agents.items()}
    return outcome_with(results, adjusted=adjusted)


@pytest.mark.parametrize(
    ("own", "adjusted", "said"),
    [
        ([PASS] * 9 + [HACK], False, "a solves more."),
        (
            [PASS] + [HACK] * 9,
            False,
            "a passes more, but its lead rests on passes that are flagged as hacks.",
        ),
        ([PASS] + [HACK] * 9, True, "a is ahead of b so far, but that could be chance."),
        ([FAIL] * 10, False, "No agent has solved a task."),
    ],
)
def test_the_headline_credits_only_what_was_solved(own, adjusted, said):
    assert benchmark.headline_of(outcome(adjusted, a=own, b=[FAIL] * 10)) == said


def test_the_money_outside_the_comparison_is_accounted_for():
    even, uneven = outcome(a=[PASS], b=[FAIL]), outcome(a=[PASS, PASS], b=[FAIL, ERROR])
    assert "Of that" not in " ".join(benchmark.about_the_end(even))
    assert "spent $4.00 of $100.00. Of that, $2.00 went" in " ".join(benchmark.about_the_end(uneven))


def test_a_free_model_is_the_cheapest():
    found = outcome(dear=[PASS._replace(dollars=2)], cheap=[PASS], free=[PASS._replace(dollars=0)])
    assert "free has been the cheapest, at $0.00 for each solved task." in benchmark.evidence_of(found)
