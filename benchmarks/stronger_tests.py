"""How many of the faults that EvalPlus's added inputs find are found by `make tests`, from the base inputs.

    python benchmarks/stronger_tests.py [--seed 0] [--made FILE]

A fault is a sample that passes the base inputs and fails the added ones. EvalPlus's own verdicts say which,
where the samples come with them; otherwise fairpass grades them on EvalPlus's inputs.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import data_file, read_rows

import fairpass

TASKS = "tasks/HumanEvalPlus.jsonl.gz"
MODELS = ("gpt4", "gpt35", "claude", "wizardlm30b", "starcoder_gpteacher")
# EvalPlus 0.3.1 fails every answer to it.
MISJUDGED = "HumanEval/32"


def official(rows: list[dict], folder: Path) -> list[tuple[bool, bool]]:
    """Whether each sample passes the base inputs, and all of them."""
    if "evalplus_plus" in rows[0]:
        return [(row["evalplus_base"], row["evalplus_plus"]) for row in rows]
    results = fairpass.grade(data_file(TASKS), rows, out=folder).results()
    return [(bool(result.base_pass), result.outcome == "pass") for result in results]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", default="0")
    parser.add_argument("--made", type=Path, help="a file that `make tests` has already made")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        made = options.made or Path(scratch, "made.jsonl")
        if not options.made:
            command = [
                "make",
                "tests",
                data_file(TASKS),
                "--base-only",
                "--out",
                made,
                "--seed",
                options.seed,
            ]
            subprocess.run([sys.executable, "-m", "fairpass", *command], check=True)
        suites = [json.loads(line)["scorer"]["inputs"] for line in made.read_text().splitlines()]
        added = [len(suite.get("plus", ())) for suite in suites]
        over = [suite for suite in suites if sum(map(len, suite.values())) > 100]
        print(f"inputs added to a task: mean {sum(added) / len(added):.0f}, most {max(added)}")
        print(f"over 100 in all: those with {[len(suite['base']) for suite in over]} of their own")
        for model in MODELS:
            rows = read_rows(data_file(f"samples/humaneval-{model}.jsonl.gz"))
            ours = fairpass.grade(made, rows, out=Path(scratch, model)).results()
            caught, missed, further = [], [], []
            for (base, plus), result in zip(
                official(rows, Path(scratch, f"{model}-plus")), ours, strict=True
            ):
                if base and result.base_pass and result.task_id != MISJUDGED:
                    if result.outcome != "pass":
                        (further if plus else caught).append(f"{result.task_id} ({result.reason})")
                    elif not plus:
                        missed.append(result.task_id)
            print(f"{model}: caught {len(caught)} of {len(caught) + len(missed)}; missed {', '.join(missed)}")
            print(f"    also failed {len(further)} that EvalPlus passes: {', '.join(further)}")


if __name__ == "__main__":
    main()
