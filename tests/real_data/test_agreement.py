"""Public benchmarks and real models' samples, against verdicts from other graders."""

from pathlib import Path

import pytest

from fairpass.formats.records import read_records


@pytest.fixture
def graded(grade, data):
    def run(tasks, submissions, **options):
        source = submissions if submissions == "reference" else data / submissions
        return grade(data / "tasks" / tasks, source, **options)

    return run


@pytest.mark.parametrize(
    ("tasks", "count"),
    [
        ("HumanEval.jsonl.gz", 164),
        ("HumanEvalPlus.jsonl.gz", 164),
        ("mbpp.jsonl.gz", 974),
        ("sanitized-mbpp.json.gz", 427),
        ("MbppPlus.jsonl.gz", 378),
    ],
)
def test_every_reference_passes(graded, tasks, count):
    assert graded(tasks, "reference").summary().reasons == {"passed": count}


@pytest.mark.parametrize(
    ("model", "passes"),
    [("gpt4", 141), ("gpt35", 112), ("claude", 77), ("wizardlm30b", 48), ("starcoder_gpteacher", 56)],
)
def test_every_verdict_is_human_evals(graded, model, passes):
    results = list(graded("HumanEval.jsonl.gz", f"samples/humaneval-{model}.jsonl.gz").results())
    assert [one.task_id for one in results if (one.outcome == "pass") != one.extra["human_eval"]] == []
    assert sum(one.outcome == "pass" for one in results) == passes


def test_pass_at_k_is_human_evals(graded):
    run = graded("HumanEval.jsonl.gz", "samples/humaneval-codegen16b-n20.jsonl.gz")
    assert [one.task_id for one in run.results() if (one.outcome == "pass") != one.extra["human_eval"]] == []
    scores = {k: score.value for k, score in run.summary().pass_at_k.items()}
    assert scores == pytest.approx({1: 0.22043, 10: 0.49989}, abs=1e-5)


@pytest.mark.parametrize("model", ["gpt4", "gpt35"])
def test_every_verdict_is_evalplus_s_unless_the_speed_of_the_machine_decides(graded, model):
    for one in graded("HumanEvalPlus.jsonl.gz", f"samples/humaneval-{model}.jsonl.gz").results():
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
