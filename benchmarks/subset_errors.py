"""Fits a subset to some systems, and estimates the others from its tasks alone, by the commands themselves.

python benchmarks/subset_errors.py
"""

import csv
import gzip
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from random import Random
from statistics import fmean

from harness import data_file

Scores = dict[str, dict[str, float]]


def scores_in(name: str, system: str, task: str, score: str, whole: int = 1) -> Scores:
    scores: Scores = defaultdict(dict)
    with gzip.open(data_file(f"results/{name}.csv.gz"), "rt") as file:
        for row in csv.DictReader(file):
            scores[row[system]][row[task]] = float(row[score]) / whole
    return scores


def written(file: Path, scores: Scores, systems: list[str]) -> Path:
    rows = [(system, task, score) for system in systems for task, score in scores[system].items()]
    with file.open("w") as opened:
        csv.writer(opened).writerows([("system", "task", "score"), *rows])
    return file


def answer(*words: object) -> dict:
    return json.loads(subprocess.check_output([sys.executable, "-m", "fairpass", *map(str, words), "--json"]))


def measure(title: str, scores: Scores, order: list[str], past: int, folder: Path) -> None:
    truths = {system: fmean(scores[system].values()) for system in order[past:]}
    old, new = (
        written(folder / "old.csv", scores, order[:past]),
        written(folder / "new.csv", scores, order[past:]),
    )
    for size in (100, 50):
        started, chance = time.perf_counter(), Random(0)
        answer("subset", old, "--size", size, "--out", folder / "subset.json")
        found = answer("estimate", folder / "subset.json", new)["systems"]
        seconds = time.perf_counter() - started
        error = fmean(abs(found[system]["value"] - truth) for system, truth in truths.items())
        covered = sum(
            found[system]["low"] <= truth <= found[system]["high"] for system, truth in truths.items()
        )
        at_random = fmean(
            abs(fmean(chance.sample(list(scores[system].values()), size)) - truth)
            for system, truth in truths.items()
            for _ in range(500)
        )
        print(
            f"{title}, {size} tasks: {100 * error:.2f} points, at random {100 * at_random:.2f}; "
            f"{covered} of {len(truths)} intervals cover; {seconds:.1f} s"
        )


def main() -> None:
    verified = scores_in("swebench-verified", "system", "instance_id", "resolved")
    contests = scores_in("livecodebench-2024-04", "model", "question_id", "pass1_pct", 100)
    costs = scores_in("swebench-costs", "system", "instance_id", "resolved")
    by_age = sorted(verified)  # Each name starts with its date.

    def shuffled(scores: Scores) -> list[str]:
        return Random(0).sample(list(scores), len(scores))

    with tempfile.TemporaryDirectory() as folder:
        for title, (scores, order, past) in {
            "Verified, the 34 newest from the 100 oldest": (verified, by_age, 100),
            "Verified, the next 34 from the 60 oldest": (verified, by_age[:94], 60),
            "Verified, a random 34 from the rest": (verified, shuffled(verified), 100),
            "Verified with one agent, a random 8 from 17": (costs, shuffled(costs), 17),
            "LiveCodeBench, a random 15 from 30": (contests, shuffled(contests), 30),
            "LiveCodeBench, the best 15 from the rest": (
                contests,
                sorted(contests, key=lambda system: sum(contests[system].values())),
                30,
            ),
        }.items():
            measure(title, scores, order, past, Path(folder))


if __name__ == "__main__":
    main()
