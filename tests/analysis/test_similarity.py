import gzip
import json
import math
import os
import subprocess
import sys
import textwrap
from pathlib import Path
from statistics import correlation

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairpass.analysis.similarity import bleu, codebleu, scores
from fairpass.analysis.similarity.dataflow import count_flows
from fairpass.analysis.similarity.parsing import MAX_PIECE_LENGTH, parse
from fairpass.analysis.similarity.scores import codebleu_parts

REFERENCE = """\
def weighted_total(values, weights, start=0):
    total = start
    for value, weight in zip(values, weights):
        if weight > 0:
            total = total + value * weight
    return total
"""
RENAMED = REFERENCE.replace("total", "acc").replace("value", "item").replace("weight", "factor")
REWRITTEN = """\
def dot(xs, ws, base=0):
    out = base
    for x, w in zip(xs, ws):
        out = w * x + out
    return out
"""

each_metric = pytest.mark.parametrize("metric", [bleu, codebleu])
quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)

FRAGMENTS = [
    *"abx1=,:()[]{}.+#\\'\" \n\t\r\0\ud800é",
    *["if ", "else", "for ", " in ", "while ", "def ", "lambda ", "return ", '"""', 'f"', "+=", "\n    "],
]
any_text = st.text() | st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join)


def flows(code):
    return list(count_flows(parse(code)).elements())


def structure_scores(candidate, reference):
    parts = codebleu_parts(candidate, reference)
    return parts.syntax, parts.dataflow


def test_half_of_the_reference_gives_the_known_scores():
    candidate, reference = "a b c d", "a b c d e f g h"
    assert bleu(candidate, reference) == pytest.approx(0.3679, abs=5e-5)
    assert codebleu_parts(candidate, reference).weighted_ngrams == pytest.approx(0.3457, abs=5e-5)


def test_repeats_are_clipped_and_unmatched_orders_are_smoothed():
    assert bleu("a a a a", "a b c d") == pytest.approx((1 / 4 * 0.1 / 3 * 0.1 / 2 * 0.1 / 1) ** 0.25)


def test_no_shared_token_gives_zero_bleu():
    assert bleu("a b c d", "e f g h") == 0


def test_a_keyword_weighs_five_other_tokens():
    assert codebleu_parts("return y", "return x").weighted_ngrams == pytest.approx(math.sqrt(5 / 6 * 0.1))
    assert codebleu_parts("yield x", "return x").weighted_ngrams == pytest.approx(math.sqrt(1 / 6 * 0.1))


@each_metric
@pytest.mark.parametrize("blank", ["", " \n\t"])
def test_blank_code_scores_zero(metric, blank):
    assert metric(blank, REFERENCE) == metric(REFERENCE, blank) == metric(blank, blank) == 0


@each_metric
@pytest.mark.parametrize("code", ["x", "return x", "x = 1", "a b c d", "# note", "def f(:", REFERENCE])
def test_identical_code_scores_one(metric, code):
    assert metric(code, code) == 1


def test_renaming_changes_only_the_ngram_parts():
    assert structure_scores(RENAMED, REFERENCE) == (1, 1)
    assert bleu(RENAMED, REFERENCE) < 0.5


@pytest.mark.parametrize(
    "variant",
    [
        REFERENCE.replace(":\n", ":  # it's a comment\n"),
        REFERENCE.replace("=0):\n", '=0):\n    """Sum.\n\n    # Not a comment.\n    """\n'),
        REFERENCE.replace("total + ", "total + \\\n"),
        REFERENCE.replace("\n", "\r\n"),
        REFERENCE.replace("    ", "\t"),
        textwrap.indent(REFERENCE, "    "),
    ],
    ids=["comments", "docstring", "continuation", "crlf", "tabs", "indented"],
)
def test_layout_and_remarks_leave_structure_alone(variant):
    assert structure_scores(variant, REFERENCE) == structure_scores(REFERENCE, variant) == (1, 1)


def test_a_hash_sign_in_a_string_starts_no_comment():
    assert structure_scores("x = f('#', y)", "x = f('a', y)") == (1, 1)


def test_syntax_counts_are_not_clipped():
    # Only the module, one of seven subtrees, has no match.
    assert codebleu_parts("f(x)", "f(x)\ng(y)").syntax == pytest.approx(6 / 7)


def test_each_flow_matches_once():
    assert codebleu_parts("a = b", "a = b\na = b").dataflow == 2 / 4


def test_parents_are_in_source_order_without_repeats():
    assert flows("c = b + a + b")[0] == (2, "computed from", (0, 1))


def test_tuples_are_assigned_item_by_item():
    assert flows("a, b = c, d")[:2] == [(1, "computed from", (0,)), (3, "computed from", (2,))]


def test_a_comprehension_binds_before_its_element_is_read():
    assert flows("[x for x in xs]")[0] == (0, "comes from", (0,))


def test_a_loop_with_an_else_keeps_the_flows_of_its_body():
    loop = "for x in xs:\n    y = x\n"
    assert flows(loop + "else:\n    pass\n") == flows(loop)


def test_matching_no_flow_earns_nothing():
    parts = codebleu_parts("pass", "x = y")
    assert parts.dataflow == 0
    assert codebleu("pass", "x = y") == 0


def test_dataflow_is_dropped_when_the_reference_has_no_flows():
    parts = codebleu_parts("return 2", "return 1")
    assert parts.dataflow is None
    assert codebleu("return 2", "return 1") == pytest.approx(sum(parts[:3]) / 3)


def test_code_with_a_syntax_error_keeps_partial_credit():
    syntax, dataflow = structure_scores(REFERENCE.replace("return total", "return total)"), REFERENCE)
    assert 0.5 < syntax < 1
    assert dataflow > 0.5


def test_long_code_is_cut_between_statements():
    statement = 'if a:\n    b = """\ntext\n"""\nelse:\n    b = a\n'
    copies = 3 * MAX_PIECE_LENGTH // len(statement)
    nodes = parse(statement * copies)
    assert [str(node) for node in nodes] == [str(parse(statement)[0])] * copies


AWKWARD_TEXTS = {
    "nested brackets": "(" * 7_000 + "x" + ")" * 7_000,
    "nested blocks": "".join("\t" * (n // 8) + " " * (n % 8) + "if x:\n" for n in range(600))
    + "\t" * 80
    + "''",
    "nested f-strings": 'f"{' * 6_000,
    "chained assignment": "a=" * 10_000 + "1",
    "unclosed brackets": "[" * 40_000,
    "unclosed string": '"""' + "#\n" * 500_000,
    "comments": "if x:\n    y\n" + "#\n" * 500_000,
    "nul bytes": "x = 1\0\ny = '\0'",
    "lone surrogates": "x\ud800 = '\udfff'",
}


@pytest.mark.parametrize("name", AWKWARD_TEXTS)
def test_awkward_text_gets_a_score(name):
    assert 0 <= codebleu(AWKWARD_TEXTS[name], REFERENCE) < 1
    assert 0 <= codebleu(REFERENCE, AWKWARD_TEXTS[name]) < 1


def test_a_run_of_candidates_parses_its_reference_once(monkeypatch):
    parsed = []
    monkeypatch.setattr(scores, "parse", lambda code: parsed.append(code) or parse(code))
    reference = "only_here = 1"
    first, _, again = (codebleu(candidate, reference) for candidate in ["x = 1", "y", "x = 1"])
    assert parsed.count(reference) == 1
    assert first == again


def test_the_hash_seed_does_not_change_a_score():
    program = "import sys, fairpass.analysis.similarity as s; print(s.codebleu(*sys.argv[1:]))"
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", program, REWRITTEN, REFERENCE],
            env={**os.environ, "PYTHONHASHSEED": str(seed)},
            text=True,
        )
        for seed in range(6)
    }
    assert outputs == {f"{codebleu(REWRITTEN, REFERENCE)}\n"}


@each_metric
@quick
@given(candidate=any_text, reference=any_text)
def test_any_pair_scores_between_zero_and_one(metric, candidate, reference):
    assert 0 <= metric(candidate, reference) <= 1


@each_metric
@quick
@given(code=any_text.filter(str.strip))
def test_any_text_matches_itself(metric, code):
    assert metric(code, code) == 1


@quick
@given(names=st.lists(st.from_regex(r"v[a-z]{1,5}", fullmatch=True), min_size=3, max_size=3, unique=True))
def test_any_renaming_keeps_structure(names):
    template = "for {0} in {1}:\n    {2} = {2} + {0} * len({1})\n"
    assert structure_scores(template.format(*names), template.format("a", "b", "c")) == (1, 1)


@each_metric
def test_scores_follow_the_published_ones_on_humaneval(metric):
    folder = os.environ.get("FAIRPASS_TEST_DATA")
    if not folder:
        pytest.skip("FAIRPASS_TEST_DATA is not set, so the published scores are not available")
    tasks = json.loads(gzip.decompress(Path(folder, "judges", "humaneval.json.gz").read_bytes()))
    samples = [(task, key) for task in tasks for key in task if key.isdigit()]
    ours = [metric(task[key], task["snippet"][0]) for task, key in samples]
    published = [task[f"{metric.__name__}-{key}"] for task, key in samples]
    assert len(samples) == 3220
    # They come from another implementation, so only the trend can be compared.
    assert correlation(ours, published) > 0.7
