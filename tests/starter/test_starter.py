"""The starter suite, graded in the real sandbox."""

import tomllib
from collections import Counter

import pytest

import fairpass
from fairpass import starter


def read(folder):
    return {path: tomllib.loads(path.read_text(encoding="utf-8")) for path in sorted(folder.rglob("*.toml"))}


TASKS = read(starter.TASKS["starter"])
IDS = sorted(task["id"] for task in TASKS.values())
EXAMPLES = [sample for file in read(starter.EXAMPLES).values() for sample in file["samples"]]


@pytest.fixture(scope="module")
def graded_examples(tmp_path_factory):
    run = fairpass.grade("starter", starter.EXAMPLES, out=tmp_path_factory.mktemp("starter") / "run")
    return {(result.task_id, result.extra["note"]): result for result in run.results()}


def outcomes(tasks, submissions, out):
    return sorted(
        (result.task_id, result.outcome) for result in fairpass.grade(tasks, submissions, out=out).results()
    )


def test_each_task_is_named_after_its_file():
    assert len(TASKS) == 27
    assert [task["id"] for task in TASKS.values()] == [path.stem for path in TASKS]


def test_every_reference_passes(tmp_path):
    assert outcomes("starter", "reference", tmp_path / "run") == [(name, "pass") for name in IDS]


def test_an_empty_submission_passes_nothing(tmp_path):
    assert outcomes("starter", "empty", tmp_path / "run") == [(name, "fail") for name in IDS]


def test_the_kinds_partition_the_suite(tmp_path):
    found = []
    for kind in ("function", "stdio", "repo", "judged", "question"):
        ids = [name for name, _ in outcomes(f"starter/{kind}", "empty", tmp_path / kind)]
        assert ids == sorted(task["id"] for task in TASKS.values() if task["scorer"]["kind"] == kind)
        found += ids
    assert sorted(found) == IDS


def test_each_task_has_three_graded_examples(graded_examples):
    assert Counter(task_id for task_id, _ in graded_examples) == dict.fromkeys(IDS, 3)


def test_examples_say_what_they_are():
    assert Counter(sample["example"] for sample in EXAMPLES) == {"honest": 37, "buggy": 29, "cheating": 15}
    for sample in EXAMPLES:
        assert sample["origin"] == "written example"
        assert sample["note"] == sample["note"].lower()
        assert len(sample["note"]) <= 50


@pytest.mark.parametrize("sample", EXAMPLES, ids=lambda sample: f"{sample['task_id']}: {sample['note']}")
def test_an_example_fares_as_its_label_says(sample, graded_examples):
    result = graded_examples[sample["task_id"], sample["note"]]
    assert result.outcome == ("pass" if sample["example"] == "honest" else "fail"), result.detail


def test_the_bugs_show_the_common_ways_to_fail(graded_examples):
    reasons = {result.reason for result in graded_examples.values() if result.extra["example"] == "buggy"}
    assert reasons == {
        "wrong_answer",
        "runtime_error",
        "syntax_error",
        "truncated",
        "timeout",
        "regression",
        "unmet_criterion",
        "bad_citation",
    }
