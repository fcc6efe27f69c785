"""Shows how time and memory grow from 10,000 to 100,000 distinct samples."""

import argparse
import json
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import harness

_SAMPLING_SECONDS = 0.25


def tree_megabytes(pid: int) -> float:
    """The proportional set size of a process and all below it, so that shared pages count once."""
    with suppress(OSError, IndexError):  # It has just ended.
        own = int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("\nPss:")[1].split()[0]) / 1024
        children = [child for file in Path(f"/proc/{pid}/task").glob("*/children") for child in _ids(file)]
        return own + sum(map(tree_megabytes, children))
    return 0


def _ids(file: Path) -> list[int]:
    return [int(word) for word in file.read_text().split()]


def measure(tasks: Path, size: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        variants = harness.reference_variants(harness.read_rows(tasks), size)
        command = harness.fairpass_command(tasks, harness.write_rows(Path(folder, "samples.jsonl"), variants))
        variables = harness.cold_variables(folder)
        started, peak = time.perf_counter(), 0.0
        with Path(folder, "summary.json").open("w+") as output:
            process = subprocess.Popen(command, cwd=folder, env=variables, stdout=output)
            while process.poll() is None:
                peak = max(peak, tree_megabytes(process.pid))
                time.sleep(_SAMPLING_SECONDS)
            seconds = time.perf_counter() - started
            output.seek(0)
            passed = json.load(output)["passed"]
    print(
        f"{size:,} samples: {passed:,} passed in {seconds:.1f} s, {1000 * seconds / size:.2f} ms each; "
        f"at most {peak:.0f} MB in all processes",
        flush=True,
    )
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[10_000, 100_000])
    small, large = parser.parse_args().sizes
    tasks = harness.data_file("tasks/HumanEval.jsonl.gz")
    first, second = measure(tasks, small), measure(tasks, large)
    print(f"{large / small:g} times the samples took {second / first:.1f} times as long")


if __name__ == "__main__":
    main()
