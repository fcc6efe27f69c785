"""Grades every reference of five benchmarks, and lists each verdict that differs from another grader's.

The other graders' verdicts are stored with the samples. The test suite checks a part of the same.
"""

import tempfile

from harness import data_file

import fairpass

BENCHMARKS = ("HumanEval.jsonl", "HumanEvalPlus.jsonl", "mbpp.jsonl", "sanitized-mbpp.json", "MbppPlus.jsonl")
MODELS = ("gpt4", "gpt35", "claude", "wizardlm30b", "starcoder_gpteacher", "codegen16b-n20")


def compare(benchmark: str, model: str | None = None, label: str | None = None) -> None:
    """With no model the references are graded, and all should pass."""
    samples = data_file(f"samples/humaneval-{model}.jsonl.gz") if model else "reference"
    with tempfile.TemporaryDirectory() as folder:
        run = fairpass.grade(data_file(f"tasks/{benchmark}.gz"), samples, out=folder)
        results, summary = list(run.results()), run.summary()
    differing = [one for one in results if (one.outcome == "pass") != (one.extra[label] if label else True)]
    scores = ", ".join(f"pass@{k} {score.value:.5f}" for k, score in summary.pass_at_k.items())
    print(
        f"{benchmark}, {model or 'references'}: {summary.passed:,} of {len(results):,} pass, {scores}; "
        f"{len(differing)} differ",
        flush=True,
    )
    for one in differing:
        print(f"  {one.task_id}  {one.reason} {one.detail[-100:]!r} {one.metrics}", flush=True)


def main() -> None:
    for benchmark in BENCHMARKS:
        compare(benchmark)
    for model in MODELS:
        compare("HumanEval.jsonl", model, "human_eval")
    for model in MODELS[:2]:
        compare("HumanEvalPlus.jsonl", model, "evalplus_plus")


if __name__ == "__main__":
    main()
