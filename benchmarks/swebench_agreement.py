"""Builds SWE-bench Lite's instances from a source release alone, and grades two agents' published patches.

A release is near an instance's base commit, not at it, so these are not official scores.
"""

import argparse
import csv
import json
import logging
from collections import Counter
from pathlib import Path

import harness
from harness import data_file

import fairpass

AGENTS = ("sweagent", "aider")


def tasks_with_sources() -> list[dict]:
    with data_file("tasks/swebench-sdist-releases.csv").open() as file:
        sources = {row["instance_id"]: row["source"] for row in csv.DictReader(file)}
    rows = harness.read_rows(data_file("tasks/swebench-lite.jsonl.gz"))
    chosen = [row for row in rows if row["instance_id"] in sources]
    return [row | {"environment": {"source": sources[row["instance_id"]]}} for row in chosen]


def validate(tasks: Path, out: Path, skip_missing: bool) -> list[str]:
    """A task is validated before any sample of it gets a verdict, even an empty one."""
    results = list(fairpass.grade(tasks, "empty", out=out, skip_missing=skip_missing).results())
    errors = [result for result in results if result.outcome == "error"]
    causes = dict(Counter(result.reason.value for result in errors))
    print(f"{skip_missing=}: {len(results) - len(errors)} of {len(results)} validate; {causes}")
    for result in errors:
        print(f"  {result.task_id}  {result.reason}: {result.detail.splitlines()[0][:200]}")
    return [result.task_id for result in results if result.outcome != "error"]


def compare(agent: str, tasks: Path, valid: list[str], out: Path) -> None:
    resolved = json.loads(data_file(f"samples/swebench-lite-{agent}.report.json").read_text())["resolved"]
    patches = data_file(f"samples/swebench-lite-{agent}.jsonl.gz")
    run = fairpass.grade(tasks, patches, only=valid, out=out, skip_missing=True)
    last = {result.task_id: result for result in run.results()}
    applied = [result for result in last.values() if result.reason not in ("no_code", "patch_failed")]
    print(f"{agent}: {len(applied)} of {len(last)} patches are there and apply")
    for name, published in {"resolved": True, "unresolved": False}.items():
        group = [result for result in applied if (result.task_id in resolved) == published]
        differing = [result for result in group if result.outcome != ("pass" if published else "fail")]
        print(f"  published as {name}: {len(group) - len(differing)} of {len(group)} agree")
        for result in differing:
            print(f"    {result.task_id}  {result.reason} {result.detail[:200]!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("fairpass-runs/agreement"), help="it resumes")
    out = parser.parse_args().out
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    out.mkdir(parents=True, exist_ok=True)
    tasks = harness.write_rows(out / "tasks.jsonl", tasks_with_sources())
    valid = validate(tasks, out / "lenient", skip_missing=True)
    for agent in AGENTS:
        compare(agent, tasks, valid, out / agent)
    validate(tasks, out / "strict", skip_missing=False)


if __name__ == "__main__":
    main()
