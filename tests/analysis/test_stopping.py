from pathlib import Path

from support import BAD, GOOD, function_task

import fairpass
from fairpass.benchmark.folder import BenchmarkFolder
from fairpass.stats import sequential


def test_a_benchmarks_runs_keep_its_own_test_in_a_comparison_and_a_report():
    tasks, runs = [function_task(str(number)) for number in range(7)], ["b/runs/good", "b/runs/bad"]
    for out, code in zip(runs, (GOOD, BAD), strict=True):
        samples = [{"task_id": task["id"], "completion": code} for task in tasks]
        run = fairpass.grade(tasks, samples, out=out, workers=1)
    Path("b/benchmark.json").write_text('{"benchmarks": []}')  # Another tool's.
    assert fairpass.compare(runs).pairs[0].differs

    BenchmarkFolder(Path("b")).save()
    comparison, counts = fairpass.compare(["b"]), sequential.PairedCounts(7, 0, 0)
    (pair,) = comparison.pairs
    assert (pair.differs, pair.p) == (False, sequential.p_value(counts, 2))
    assert pair.difference == sequential.difference(counts, 2)
    assert comparison.systems["bad"] == run.summary().pass_at_k[1] == sequential.rate(0, 7)
    fairpass.report(["b"], out="page.html")
    assert "good and bad are a statistical tie" in Path("page.html").read_text()
