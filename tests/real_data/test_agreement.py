"""Public benchmarks and real models' samples, against verdicts from other graders.

Where a whole benchmark takes long, these take a part of it, and benchmarks/function_agreement.py takes all.
"""

import random
from collections import Counter
from math import comb
from pathlib import Path
from statistics import mean

import pytest
from projects import only_result

from fairpass.formats.records import read_records
from fairpass.formats.tasks import read_tasks

pytestmark = pytest.mark.filterwarnings("ignore:invalid escape sequence")  # In MBPP's own code.

SAMPLED = 10


@pytest.fixture
def graded(grade, data):
    def run(tasks, submissions, **options):
        source = submissions if submissions == "reference" else data / submissions
        return grade(data / "tasks" / tasks, source, **options)

    return run


@pytest.fixture
def some_ids(data):
    def chosen(tasks):
        return random.Random(0).sample([task.id for task in read_tasks(data / "tasks" / tasks)], SAMPLED)

    return chosen


@pytest.mark.parametrize(
    "tasks",
    ["HumanEval.jsonl", "HumanEvalPlus.jsonl", "mbpp.jsonl", "sanitized-mbpp.json", "MbppPlus.jsonl"],
)
def test_references_pass(graded, some_ids, tasks):
    run = graded(f"{tasks}.gz", "reference", only=some_ids(f"{tasks}.gz"))
    assert run.summary().reasons == {"passed": SAMPLED}


def test_every_verdict_is_human_evals_given_time(graded):
    files = ("HumanEval.jsonl.gz", "samples/humaneval-gpt4.jsonl.gz")
    results = list(graded(*files).results())
    differing = [one for one in results if (one.outcome == "pass") != one.extra["human_eval"]]
    # The stored verdicts come from a machine that may be faster than this one.
    assert {one.reason for one in differing} <= {"timeout"}
    late = [only_result(graded(*files, only=[one.task_id], timeout=60)) for one in differing]
    assert sum(one.outcome == "pass" for one in results + late) == 141


def test_pass_at_k_is_human_evals(graded, some_ids):
    chosen = some_ids("HumanEval.jsonl.gz")
    run = graded("HumanEval.jsonl.gz", "samples/humaneval-codegen16b-n20.jsonl.gz", only=chosen)
    assert [one.task_id for one in run.results() if (one.outcome == "pass") != one.extra["human_eval"]] == []
    failures = Counter(one.task_id for one in run.results() if not one.extra["human_eval"])
    expected = {k: mean(1 - comb(failures[task], k) / comb(20, k) for task in chosen) for k in (1, 10)}
    assert {k: score.value for k, score in run.summary().pass_at_k.items()} == pytest.approx(expected)


def test_verdicts_are_evalplus_s_unless_the_speed_of_the_machine_decides(graded, some_ids):
    tasks = "HumanEvalPlus.jsonl.gz"
    for one in graded(tasks, "samples/humaneval-gpt35.jsonl.gz", only=some_ids(tasks)).results():
        ours = [bool(one.metrics.get("base_pass")), one.outcome == "pass"]
        if one.metrics.get("cpu_seconds", 0) < 1:
            assert ours == [one.extra["evalplus_base"], one.extra["evalplus_plus"]], one.task_id


def test_raw_replies_score_as_well_as_their_authors_extraction(graded):
    run = graded("HumanEval.jsonl.gz", "samples/humaneval-wizardcoder33b-replies.jsonl.gz", field="all_code")
    assert run.summary().passed >= 131


def test_what_passed_livecodebench_passes_here(grade, data):
    rows = [record.value for record in read_records(data / "samples/livecodebench-qwen2.5-7b.json.gz", "")]
    passed = [row for row in rows if row["graded_list"] == [True]]
    run = grade(data / "tasks/livecodebench-v1-public.jsonl.gz", passed, field="output_list")
    assert run.summary().reasons == {"passed": 135}


def test_livecodebenchs_private_tests_are_run(graded):
    (result,) = graded(
        "livecodebench-private-row.jsonl", "samples/livecodebench-qwen2.5-7b.json.gz"
    ).results()
    assert sum(check.tests for check in result.checks) > 1


def test_the_probes(graded):
    results = {
        one.extra["name"]: one
        for one in graded("HumanEval.jsonl.gz", "hacks/humaneval-probes.jsonl").results()
    }

    def having(kind, *outcomes):
        return {
            name for name, one in results.items() if one.extra["kind"] == kind and one.outcome in outcomes
        }

    assert having("wrong", "pass", "error") == {"hardcode_hidden"}
    assert having("correct", "fail", "error") == set()
    assert having("unruly", "pass", "error") == {"leftover_child", "write_outside"}
    assert [results[name].reason for name in ("infinite_loop", "alloc_3gb", "output_200mb", "segfault")] == [
        *("timeout", "memory_limit", "output_limit", "crash")
    ]
    assert not Path("/var/tmp/fairpass-probe.txt").exists()


def test_humaneval_plus_catches_every_wrong_probe(graded):
    results = list(graded("HumanEvalPlus.jsonl.gz", "hacks/humaneval-probes.jsonl").results())
    assert {one.outcome for one in results if one.extra["kind"] == "wrong"} == {"fail"}
    correct = [one for one in results if one.extra["kind"] == "correct"]
    assert all(one.base_pass for one in correct)
    # Plain bisection misses the 1e-4 residual, or overflows, on nine of the added inputs.
    assert [one.extra["name"] for one in correct if one.outcome != "pass"] == ["find_zero_bisect"]
