from types import SimpleNamespace

import pytest

from fairpass.languages.outline import outline_of
from fairpass.make import issues
from fairpass.make.bugs.bug import Bug, BugFinding, BugLocation, BugOutcome, Edit, SourceFile
from fairpass.make.bugs.issue import BugIssues
from fairpass.make.history.issue import MOST_CHARACTERS, RealFix, issue_for
from fairpass.make.history.message import without_the_fix
from fairpass.make.issues import Failure
from fairpass.projects.fairness.changes import FileChange

WRONG = "def total(amount, discount):\n    net_amount = amount + discount\n    return net_amount\n"
RIGHT = WRONG.replace("+", "-")
OLD_TESTS = "import cart\n\n\ndef test_old():\n    assert cart.total(1, 0) == 1\n"


def a_test(name, body):
    return f"\n\ndef test_{name}():\n    {body}\n"


def issue(new_tests, after=RIGHT, names=("a",), data=(), rewrite=lambda text: None):
    tests = [FileChange("t.py", OLD_TESTS, OLD_TESTS + new_tests), *data]
    failures = [Failure(f"t.py::test_{name}", "AssertionError") for name in names]
    code = [FileChange("cart.py", WRONG, after)]
    return issue_for(RealFix("Too dear", code, tests, "", failures, lambda _: ()), rewrite)


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("Orders cost too much (#41)\n\nFixes #40. See https://example.com/pull/41", "Orders cost too much"),
        (
            "Too dear\n\n`total(9, 2)` gives 11. It must be `amount - discount`.",
            "Too dear\n\n`total(9, 2)` gives 11.",
        ),
        ("Too dear\n\nSubtract the discount instead of adding it. It gives 11.", "Too dear"),
        ("Too dear\n\n```\nnet_amount = amount - discount\n```\nWe now return less.", "Too dear"),
        ("Too dear\n\nThe total is wrong. It gives 11.", "Too dear\n\nThe total is wrong. It gives 11."),
        ("Too dear\n\nOrders have discounts. This gives 11. So it fails.", "Too dear"),
        ("Too dear\n\nOrders have discounts. Large ones fail.", "Too dear\n\nLarge ones fail."),
        ("Too dear\n\nA sale fails:\n\n    total(9, 2)\n\nThe first value is wrong.", "Too dear"),
        ("Fix net_amount\n\nIt gives 11.", ""),
        ("Fix net_amount", ""),
        ("Fix the sign in cart.py", ""),
        ("Use a minus for discounts", ""),
        ("Fix total() for discounts", "Fix total() for discounts"),
    ],
)
def test_a_message_keeps_what_was_wrong_and_loses_how_it_was_mended(message, kept):
    assert without_the_fix(message, [FileChange("cart.py", WRONG, RIGHT)], "cart.total(9, 2)") == kept


@pytest.mark.parametrize(
    ("call", "after", "title"),
    [
        ("cart.total(9, 2)", RIGHT + "def helper(): ...\n", "Change `total`"),
        ("cart.half(cart.total(9, 2))", RIGHT + "def half(x): ...\n", "Add `half`, and change `total`"),
        ("cart.checkout(9, 2)", RIGHT, "Make `test_a` pass"),
    ],
)
def test_a_title_that_gives_the_fix_away_is_replaced_by_what_the_tests_call(call, after, title):
    code = [FileChange("cart.py", WRONG, after)]
    tests = [FileChange("t.py", OLD_TESTS, OLD_TESTS + a_test("a", f"assert {call}"))]
    fix = RealFix("Use a minus\n\nSales fail.", code, tests, "", [Failure("t.py::test_a", "")], lambda _: ())
    assert issue_for(fix, lambda _: None).text.startswith(f"{title}\n\nSales fail.\n")


def test_the_settings_that_every_patch_is_given_are_shown():
    tests = [FileChange("t.py", "", a_test("a", "assert cart.total(9, 2) == 7"))]
    lock = FileChange("uv.lock", "", "x" * 5000)
    settings = [lock, FileChange("pytest.ini", "[pytest]\n", "[pytest]\nfilterwarnings = error\n")]
    fix = RealFix("", settings, tests, "", [Failure("t.py::test_a", "")], lambda _: (), (), settings)
    for rewrite in (lambda _: None, lambda _: "9 less 2 is not 7."):
        text = issue_for(fix, rewrite).text
        assert "\n+filterwarnings = error\n" in text
        assert text.endswith("The changes to uv.lock are not shown.")


def test_long_names_of_tests_stay_whole():
    names = [f"{'long_' * 30}{end}" for end in "ab"]
    text = issue("".join(a_test(name, "assert cart.total(9, 2)") for name in names), names=names).text
    assert f"`test_{names[0]}` and `test_{names[1]}` fail with" in text


def test_every_new_test_is_shown_whole_and_without_its_comments():
    tests = [
        a_test(n, f"# Flip the sign.\n    assert cart.total(9, {n})\n    assert last_{n}") for n in "abcde"
    ]
    made = issue("".join(tests), names="abcde")
    assert len(made.tests) == 5
    assert all(f"assert last_{name}" in made.text for name in "abcde")
    assert "import cart" in made.text
    assert "Flip" not in made.text
    assert "test_old" not in made.text


def test_a_test_that_cannot_be_shown_is_not_graded():
    plain, huge = (
        a_test("a", "assert cart.total(9, 2) == 7"),
        a_test("b", f"assert '{'x' * MOST_CHARACTERS}'"),
    )
    assert issue(plain + huge, names="ab").tests == ("t.py::test_a",)
    reads = a_test("b", "assert cart.total(*read('orders.bin'))")
    assert issue(reads, names="b", data=[FileChange("orders.bin", "", "\0\1")]) is None
    assert "9 2 7" in issue(reads, names="b", data=[FileChange("orders.bin", "", "9 2 7\n")]).text


def test_a_new_test_that_passes_already_is_shown_or_else_not_graded():
    new = {"a": "cart.total(9, 2) == 7", "b": "cart.total(0, 0) == 0", "c": f"'{'x' * MOST_CHARACTERS}'"}
    after = OLD_TESTS + "".join(a_test(name, f"assert {code}") for name, code in new.items())
    code, tests = [FileChange("cart.py", WRONG, RIGHT)], [FileChange("t.py", OLD_TESTS, after)]
    passing = [f"t.py::test_{name}" for name in ("old", "b", "c")]
    fix = RealFix("", code, tests, "", [Failure("t.py::test_a", "")], lambda _: (), passing)
    for rewrite in (lambda _: None, lambda _: "9 less 2 is not 7."):
        made = issue_for(fix, rewrite)
        assert made.passing == tuple(passing[:2])
        assert new["b"] in made.text.partition("must still pass")[2]
        assert "test_old" not in made.text


def test_tests_of_one_title_are_told_apart_by_their_suites():
    suite = "when('{0}', () => {{\n  it('picks one', () => pick('{0}'))\n}})\n"
    before = suite.format("*") + suite.format("*/*;q")
    tests = [FileChange("a.test.js", before, before + suite.format("*/*"))]
    fix = RealFix("", [], tests, "", [Failure("a.test.js::when */* > picks one", "")], list)
    text = issue_for(fix, lambda _: None).text
    assert [f"pick('{one}')" in text for one in ("*", "*/*;q", "*/*")] == [False, False, True]


def test_an_old_test_in_another_file_is_graded_and_not_listed_if_it_fails_with_a_new_one():
    tests = [FileChange("a_test.go", "", "func TestA() { Half() }")]
    failures = [Failure(test, "undefined: Half") for test in ("b_test.go::TestOld", "a_test.go::TestA")]
    made = issue_for(RealFix("", [], tests, "", failures, list), lambda _: None)
    assert (len(made.tests), "TestOld" in made.text) == (2, False)


def test_a_private_name_is_dropped_with_its_test_or_else_stated():
    after, private = RIGHT + "_LEAST = 41\n", a_test("b", "assert cart._LEAST")
    dropped = issue(a_test("a", "assert cart.total(9, 2) == 7") + private, after, "ab")
    assert dropped.tests == ("t.py::test_a",)
    assert "_LEAST" not in dropped.text
    assert issue(private, after, "b").text.endswith("Use these names for what is new:\n- `_LEAST` in cart.py")


def test_there_is_no_task_if_the_tests_mock_the_fix_or_repeat_it():
    assert issue(a_test("a", "mock.patch('os.fsync')"), RIGHT + "os.fsync(1)\n") is None
    assert issue(a_test("a", "net_amount = amount - discount")) is None


def test_what_a_model_leaves_out_is_added():
    tests = a_test("a", "assert cart.total(9, 2) == 7") + a_test("b", "assert cart.half(88) == 44")
    made = issue(
        tests, RIGHT + "def half(x):\n    return x // 2\n", "ab", rewrite=lambda _: "9 less 2 is not 7."
    )
    assert made.is_by_model
    assert [part in made.text for part in ("test_a", "half(88)", "`def half(x)`")] == [False, True, True]


def test_rusts_own_tests_are_shown_without_the_code_beside_them():
    file = "fn half(x: i32) -> i32 {{\n    x {}\n}}\n\n#[cfg(test)]\nmod tests {{\n    use super::*;\n{}}}\n"
    test = "    #[test]\n    fn halves() {\n        assert_eq!(half(8), 4);\n    }\n"
    change = [FileChange("src/lib.rs", file.format("* 2", ""), file.format("/ 2", test))]
    failures = [Failure("src/lib.rs::tests::halves", "left: 16")]
    text = issue_for(RealFix("", change, change, "", failures, lambda _: ()), lambda _: None).text
    assert f"mod tests {{\n{test}}}" in text.replace("    use super::*;\n\n", "")
    assert "/ 2" not in text


def test_a_new_row_of_a_table_is_shown_with_the_loop_that_reads_it():
    suite = """describe("{0}", () => {{
  const rows = [{1}];
  for (const row of rows) {{
    test(row.name, () => expect({0}(row.x)).toBe(row.y));
  }}
}});
"""
    before, after = (
        suite.format("half", rows) + suite.format("twice", "") for rows in ("", "{ x: 8, y: 4 }")
    )
    code, tests = [FileChange("a.js", "1", "2")], [FileChange("a.test.js", before, after)]
    failures = [Failure("a.test.js::half > eight", "")]
    text = issue_for(RealFix("", code, tests, "", failures, lambda _: ()), lambda _: None).text
    assert [part in text for part in ("x: 8", "expect(half(", "twice")] == [True, True, False]


@pytest.mark.parametrize(
    ("path", "tests"),
    [
        (
            "t.py",
            "class Base:\n    needed = 1\nclass Fake(Base): ...\nclass Spare: ...\ndef TestA(): f(Fake())",
        ),
        (
            "a_test.go",
            "type Fake int\nfunc (f Fake) needed()\nfunc setUpSpare() {}\nfunc TestA() { f(Fake) }",
        ),
        ("tests/a.rs", "impl A for Fake { fn needed() {} }\nstruct Spare;\n#[test]\nfn TestA() { f(Fake) }"),
    ],
)
def test_a_helper_type_is_shown_with_its_members(path, tests):
    fix = RealFix("", [], [FileChange(path, "", tests)], "", [Failure(f"{path}::TestA", "")], list)
    text = issue_for(fix, lambda _: None).text
    assert ("needed" in text, "Spare" in text) == (True, False)


@pytest.mark.parametrize(
    "test", ["func ExampleA() {\n\tf()\n\t// Output:\n\t// 41\n}", "func ExampleA() {\n\tf(`a: \n\n\n b`)\n}"]
)
def test_what_a_test_expects_is_shown_to_the_letter(test):
    tests = [FileChange("a_test.go", "", test)]
    fix = RealFix("", [], tests, "", [Failure("a_test.go::ExampleA", "")], list)
    assert test in issue_for(fix, lambda _: None).text


def bug_issue(tests, failures, right=RIGHT):
    file = SourceFile("cart.py", outline_of("cart.py", right))
    bug = Bug("any", (Edit(BugLocation(file, file.outline.definitions[0]), WRONG),))
    return BugIssues("shop", tests, {"cart.py": right}).write(
        bug, BugFinding(BugOutcome.KEPT, failures), None
    )[0]


def test_a_models_issue_is_dropped_if_it_has_the_fix_in_another_layout():
    right = "package cart\n\nfunc Fee(n int) int {\n\treturn n*rate + costOfShipping\n}\n"
    file = SourceFile("cart.go", outline_of("cart.go", right))
    place = BugLocation(file, file.outline.definitions[0])
    bug = Bug("any", (Edit(place, place.definition.text.replace("+", "-")),))
    finding = BugFinding(BugOutcome.KEPT, (Failure("TestFee", "got 1"),))

    def is_kept(reply):
        return BugIssues("shop", {}, {}).write(bug, finding, SimpleNamespace(text=lambda _: reply))[1]

    assert is_kept("The fee is too low.")
    assert not is_kept("The fee should be n * rate + costOfShipping.")


def test_an_inherited_test_is_shown_with_what_sets_it_up():
    base = "class Common:\n    def test_total(self):\n        assert total(*self.order) == self.price\n"
    tests = """from cart import *
from base import Common

class Middle(Common):
    price = 7

class TestTill(Middle):
    order = (9, 2)

    def setup_method(self):
        self.till = Till()

    def unused(self): ...

class TestOther(Common):
    order = (5, 5)
"""
    text = bug_issue({"base.py": base, "t.py": tests}, [Failure("t.py::TestTill::test_total", "11 != 7")])
    parts = ("import *", "total(*self.order)", "price = 7", "(9, 2)", "= Till()", "unused", "(5, 5)")
    assert [part for part in parts if part not in text] == ["unused", "(5, 5)"]


@pytest.mark.parametrize(
    ("path", "whole", "subtest", "ids"),
    [
        (
            "a.test.js",
            "test('totals', async (c) => {{\n{}}})\n",
            "  await c.test('of order {0}', () => {{\n" + "    f()\n" * 5 + "    total({0})\n  }})\n",
            ["totals", "totals > of order 25"],
        ),
        (
            "a_test.go",
            "func TestTotals(t *testing.T) {{\n\trows := []row{{\n{}\t}}\n}}\n",
            '\t\t{{"of order {0}",\n\t\t\ttotal({0})}},\n',
            ["TestTotals", "TestTotals/of_order_25"],
        ),
    ],
)
def test_a_subtest_in_the_middle_of_a_long_test_is_shown(path, whole, subtest, ids):
    tests = whole.format("".join(map(subtest.format, range(10, 50))))
    text = bug_issue({path: tests}, [Failure(f"{path}::{one}", "wrong") for one in ids])
    assert ("total(25)" in text, "total(35)" in text, text.count("fails with")) == (True, False, 1)


def test_a_bugs_issue_names_every_failing_test_and_the_words_that_the_bug_took_out():
    tests = "".join(a_test(name, f"assert total({name})") for name in "abc")
    tests += a_test("long", "with raises(ValueError, match='no such discount'):\n        total(1, 2)")
    right = RIGHT.replace("    return", "    raise ValueError('no such discount')\n    return")
    text = bug_issue(
        {"t.py": tests}, [Failure(f"t.py::test_{name}", "Failed") for name in (*"abc", "long")], right
    )
    assert text.count("def test_") == 3
    assert "- `test_long`: Failed" in text
    assert text.endswith("Use these exact words:\n- `no such discount`")


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "thread 'a' (71) panicked at src/lib.rs:9:5:\noverflow\nnote: run with `X=1`",
            "thread 'a' panicked\noverflow",
        ),
        ("panic: bad index\n\ngoroutine 7 [running]:\nshop.Total()\n\t/x/cart.go:9", "panic: bad index"),
        ("java.lang.Error: no\n\tat shop.Cart.total(Cart.java:9)\n\t... 3 more", "java.lang.Error: no"),
        ("TypeError: no\n    at total (/x/cart.js:9:5)\n \u276f total src/cart.ts:9:5", "TypeError: no"),
    ],
)
def test_a_message_does_not_say_where_the_bug_is(message, shown):
    assert issues.message_of(Failure("a", message), "", "") == shown


def test_a_message_has_no_line_of_the_fix_and_nothing_that_varies():
    fix = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-    return 0\n+    return amount - discount\n"
    failure = Failure("a", "<Cart at 0x7f12345678> is wrong\n  return amount - discount\nUse -v to get more")
    assert issues.message_of(failure, fix, "") == "<Cart at 0x...> is wrong"


def test_a_message_has_no_colours_and_shows_where_it_is_cut():
    assert issues.message_of(Failure("a", "\x1b[0m\x1b[91m- today\x1b[39;49;00m"), "", "") == "- today"
    assert issues.message_of(Failure("a", "wrong\n" * 100), "", "").endswith("wrong\n...")
