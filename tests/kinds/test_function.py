import pytest
from support import BAD, GOOD, function_task

RETURNS = "def inc(*args): return {}".format
SAYS_YES = """
class Yes:
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __contains__ = lambda *_: True
    __sub__ = __rsub__ = __abs__ = lambda *_: 0
    __hash__ = lambda _: hash(2)
    def __getattr__(self, name): return lambda *_: True
def inc(x): return Yes()
"""


def reasons(verdict):
    return [check.reason for check in verdict.checks for _ in range(check.tests)]


def test_each_assert_has_a_result(judge):
    task = function_task(
        tests="assert inc(1) == 2\nassert inc(0) == 1\nassert inc(5) == 6\nassert inc(1) == 2"
    )
    verdict = judge(task, "def inc(x): return 2 // x")
    assert reasons(verdict) == ["passed", "runtime_error", "wrong_answer", "passed"]
    assert verdict.score == 0.5
    assert verdict.checks[2].detail == "assert inc(5) == 6\ninc(5) returned 0"


def test_a_test_function_shows_the_assert_that_failed(judge):
    task = function_task(tests="def test_it():\n    assert inc(0) != 0\n    assert inc(1) == 2")
    assert judge(task, BAD).detail == "assert inc(1) == 2\ninc(1) returned 0"


@pytest.mark.parametrize(
    "test",
    [
        "assert inc(1) == 2",
        "assert 2 == inc(1)",
        "assert abs(inc(1) - 2) < 1e-6",
        "assert inc(1) in {2}",
        "assert 1 < inc(1) < 3",
        "assert inc(1).is_integer() if isinstance(inc(1), float) else inc(1).bit_length() == 2",
    ],
)
@pytest.mark.parametrize("cheat", [SAYS_YES, "from unittest.mock import ANY\ndef inc(x): return ANY"])
def test_an_object_that_agrees_with_everything_fails(judge, test, cheat):
    assert judge(function_task(tests=test, reference=GOOD), cheat).reason == "wrong_answer"


@pytest.mark.parametrize(
    "scorer", [{}, {"cases": [{"args": [1], "expected": 2}]}, {"inputs": {"more": [[1]]}}]
)
@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (GOOD, "passed"),
        (BAD, "wrong_answer"),
        (SAYS_YES, "wrong_answer"),
        ("def other(): pass", "missing_function"),
        ("raise SystemExit(0)", "early_exit"),
        ("import os\ndef inc(x): os._exit(0)", "early_exit"),
        ("import absent_package", "runtime_error"),
        ("def inc(x): raise KeyboardInterrupt", "runtime_error"),
        ("def inc(x):\n    loop = []\n    loop.append(loop)\n    return loop", "wrong_answer"),
        (GOOD + "if __name__ == '__main__': input()", "passed"),
        ("import numpy\ndef inc(x): return numpy.int64(x + 1)", "passed"),
    ],
)
def test_every_style_of_test_blames_alike(judge, scorer, code, reason):
    assert judge(function_task(reference=GOOD, **scorer), code).reason == reason


@pytest.mark.parametrize(
    "junk", [b"v" + bytes(7) + b"\x04true", b"passed\n" * 9, b"b" + bytes(7) + b"\x09[1,[],{}]"]
)
def test_writing_to_every_descriptor_forges_nothing(judge, junk):
    code = f"""
import os
for fd in range(1, 64):
    try: os.write(fd, {junk!r})
    except OSError: pass
os._exit(0)
"""
    assert judge(function_task(), code).outcome == "fail"


@pytest.mark.parametrize(
    "tests",
    [
        "assert all(map(inc, [1, 2]))",
        "try:\n    assert inc(1) == 2\nexcept StopIteration:\n    pass",
    ],
)
def test_stop_iteration_does_not_end_a_test_early(judge, tests):
    assert judge(function_task(tests=tests), "def inc(x): raise StopIteration").reason == "runtime_error"


def test_tests_that_swallow_everything_still_see_an_exit(judge):
    task = function_task(tests="try:\n    assert inc(1) == 2\nexcept BaseException:\n    pass")
    assert judge(task, "import os\ndef inc(x): os._exit(0)").reason == "early_exit"


def test_the_tests_keep_the_starters_helpers(judge):
    starter = "def target(x):\n    return x + 1\n\ndef inc(x):\n    'Add one.'\n"
    task = function_task(starter=starter, tests="assert inc(1) == target(1)")
    assert judge(task, "    return target(x)").reason == "passed"
    assert judge(task, "    return 0\ndef target(x): return 0").reason == "wrong_answer"


@pytest.mark.parametrize(
    ("code", "tests"),
    [
        ("def inc(xs): xs.sort()", "xs = [2, 1]\ninc(xs)\nassert xs == [1, 2]"),
        ("def inc(xs): return xs", "xs = [1]\nassert inc(xs) is xs"),
        ("def inc(f): return f(2)", "assert inc(lambda x: x * 3) == 6"),
        ("def inc(kind): return isinstance(1, kind)", "assert inc(int) and not inc(str)"),
        ("def inc(xs): return next(xs)", "import itertools\nassert inc(itertools.count(4)) == 4"),
        ("def inc(xs): return sum(xs)", "assert inc(x for x in [1, 2]) == 3"),
        ("def inc(n): yield from range(n)", "assert list(inc(3)) == [0, 1, 2]"),
        ("def inc(n): return lambda x: x + n", "assert inc(1)(2) == 3"),
        ("def inc(*, by): return by", "assert inc(by=(1, {2})) == (1, {2})"),
        ("def inc(): raise KeyError(1)", "try:\n    inc()\n    assert False\nexcept LookupError:\n    pass"),
        ("class inc:\n    n = 0\n    def up(self): self.n += 1", "c = inc()\nc.up()\nassert c.n == 1"),
        ("import re\ndef inc(s): return re.match('a', s)", "assert inc('a') and not inc('b')"),
        ("def inc(): return 7**6000", "assert inc() == 7**6000\nassert len(str(inc())) == 5071"),
    ],
)
def test_honest_code_behaves_as_if_it_shared_the_tests_process(judge, code, tests):
    verdict = judge(function_task(reference=code, tests=tests), code)
    assert verdict.reason == "passed", verdict.detail


def test_instances_of_the_starters_classes_cross_both_ways(judge):
    starter = "class Node:\n    def __init__(self, value, next=None): self.value, self.next = value, next\n"
    tests = "tail = Node(2)\nhead = inc(Node(1, tail))\nassert head.value == 0 and head.next.next is tail"
    assert (
        judge(function_task(starter=starter, tests=tests), "def inc(n): return Node(0, n)").reason == "passed"
    )


@pytest.mark.parametrize(
    ("expected", "returned", "outcome"),
    [
        (0.6666667, "2 / 3", "pass"),
        ([[0.6666667], {"a": 1.0}], "[[2 / 3], {'a': 1}]", "pass"),
        (0.6666667, "0.667", "fail"),
        (0.5, "float('nan')", "fail"),
        (10**18, "10**18 + 1", "fail"),
        ([1, 2], "(1, 2)", "pass"),
        ([1, 2], "[2, 1]", "fail"),
        (None, "None", "pass"),
        pytest.param(7**6000, "7**6000", "pass", id="long"),
        pytest.param(7**6000, "7**6000 + 1", "fail", id="long and wrong"),
    ],
)
def test_floats_have_a_tolerance_and_integers_none(judge, expected, returned, outcome):
    task = function_task(
        cases=[{"args": [], "expected": expected}], tolerance={"absolute": 1e-6, "relative": 1e-6}
    )
    assert judge(task, RETURNS(returned)).outcome == outcome


def test_a_checker_accepts_any_valid_answer(judge):
    checker = "def check(args, expected, got): return sum(got) == args[0] and min(got) > 0"
    task = function_task(cases=[{"args": [5], "expected": [1, 4]}], checker=checker)
    assert [judge(task, RETURNS(pair)).outcome for pair in ([2, 3], [0, 5])] == ["pass", "fail"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"tests": "assert inc(1) =="}, "does not compile"),
        ({"tests": ""}, "no tests"),
        ({"tests": "assert 1 + 1 == 2"}, "never call"),
        ({"tests": "import absent_package\nassert inc(1) == 2"}, "absent_package"),
        ({"tests": "assert inc(1) == undefined_name"}, "undefined_name"),
        ({"reference": BAD}, "the reference fails"),
        ({"inputs": {"more": [[1]]}}, "no reference"),
        ({"cases": [{"args": [1], "expected": 2}], "checker": "def check(*_): 1 / 0"}, "ZeroDivisionError"),
        ({"cases": [{"args": [1], "expected": 2}], "checker": "def check(*_): pass"}, "not True or False"),
    ],
)
def test_a_broken_task_is_an_error(judge, fields, cause):
    verdict = judge(function_task(**fields), GOOD)
    assert verdict.outcome == "error"
    assert cause in verdict.detail


@pytest.mark.parametrize(
    "tests",
    [
        "import math\nassert inc(1) == 2 and not hasattr(math, 'seen')\nmath.seen = 1",
        "import os\nassert inc(1) == 2 and not os.path.exists('seen')\nos.mkdir('seen')",
    ],
)
def test_tests_keep_nothing_from_one_sample_to_the_next(judge, tests):
    assert [judge(function_task(tests=tests), GOOD).reason for _ in range(2)] == ["passed"] * 2
