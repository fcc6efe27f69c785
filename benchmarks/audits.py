"""Audits well-known benchmarks, and puts the same mutants to HumanEval's tests and to HumanEval+'s.

    python benchmarks/audits.py [--out DIR] [humaneval mbpp swebench]

Each audit is timed as a whole process.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from harness import WORKERS, data_file, write_rows

import fairpass

TASKS = {"humaneval": "HumanEval.jsonl.gz", "mbpp": "mbpp.jsonl.gz", "swebench": "swebench-sdist.jsonl"}


def audit(name: str, folder: Path) -> None:
    command = [sys.executable, "-m", "fairpass", "audit", data_file(f"tasks/{TASKS[name]}"), "--json"]
    started = time.perf_counter()
    printed = subprocess.check_output(
        [*command, "--out", folder, "--workers", str(WORKERS), "--fail-on", "never"]
    )
    report, flawed = json.loads(printed), defaultdict(list)
    seconds = time.perf_counter() - started
    print(f"{name}: {len(report['faulty'])} of {report['tasks']} faulty, in {seconds:.0f} s")
    for finding in report["findings"]:
        flawed[finding["flaw"]].append(finding["task_id"])
    for flaw, ids in flawed.items():
        print(f"    {flaw}: {len(ids)}, {' '.join(ids[:20])}")
    print(f"    fails {[check['id'] for check in report['checks'] if check['status'] == 'fail']}")
    print(f"    {report['mutants']}\n    {report['impact']}\n    {report['warnings']}", flush=True)


def compare_on_the_same_mutants(folder: Path) -> None:
    mutants = [one for one in fairpass.Run(folder / "mutants").results() if one.extra["role"] == "mutant"]
    references = {one.task_id: one.code for one in fairpass.Run(folder).results()}
    plus = data_file("tasks/HumanEvalPlus.jsonl.gz")

    def passing_plus(name: str, programs: list[tuple[str, str]]) -> list[bool]:
        file = write_rows(
            folder / f"{name}.jsonl", [{"task_id": id, "solution": code} for id, code in programs]
        )
        return [one.outcome == "pass" for one in fairpass.grade(plus, file, out=folder / name).results()]

    # HumanEval+ fails some of HumanEval's own references, and so would fail their harmless mutants too.
    agreed = {
        id
        for id, passes in zip(references, passing_plus("agreed", list(references.items())), strict=True)
        if passes
    }
    mutants = [one for one in mutants if one.task_id in agreed]
    ours = [one.outcome == "pass" for one in mutants]
    theirs = passing_plus("plus", [(one.task_id, one.code) for one in mutants])
    print(f"{len(mutants):,} mutants of the {len(agreed)} references that pass both")
    for name, passed, other in (("HumanEval", ours, theirs), ("HumanEval+", theirs, ours)):
        alone = [one for one, a, b in zip(mutants, passed, other, strict=True) if b and not a]
        tasks = len({one.task_id for one in alone})
        print(f"    {name} catches {passed.count(False):,}; {len(alone)} of them alone, in {tasks} tasks")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=list(TASKS))
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.out or Path(scratch)
        for name in options.names:
            audit(name, folder / name)
        if "humaneval" in options.names:
            compare_on_the_same_mutants(folder / "humaneval")


if __name__ == "__main__":
    main()
