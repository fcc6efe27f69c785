"""Times what a trial adds to the bare test command, once its environment is built.

The bare command runs in a patched tree with all its bytecode cached, with no sandbox and no network.
The two take turns, since a shared machine's speed drifts by more than the difference.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import harness

from fairpass.core.task import Context
from fairpass.environments import inference
from fairpass.formats.tasks import read_tasks
from fairpass.projects.scorer import runner_for
from fairpass.sandbox import backends
from fairpass.sandbox.client import WarmSandbox

INSTANCES = ("django__django-16046", "sympy__sympy-23950", "pallets__flask-4045")


def seconds_of(command, **options) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, **options)
    return time.perf_counter() - started


def trial_seconds(tasks: Path, task, trials: int, folder: Path) -> float:
    """The whole process with one patch and with many, so that the difference is all that a trial costs."""

    def grade(count: int) -> float:
        rows = [{"instance_id": task.id, "model_patch": task.reference + "\n" * n} for n in range(count)]
        samples = harness.write_rows(folder / "predictions.jsonl", rows)
        options = ["--only", task.id, "--workers", "1", "--out", tempfile.mkdtemp(dir=folder)]
        return seconds_of(harness.fairpass_command(tasks, samples, *options))

    return (grade(trials + 1) - grade(1)) / trials


@contextmanager
def bare_command(task, folder: Path) -> Iterator[Callable[[int], float]]:
    """Gives a function that runs it so many times, and returns the mean seconds."""
    plan = next(inference.plans(task.environment, task.date, "pytest" in task.environment.test_command))
    with (
        WarmSandbox(backends.choose("bubblewrap")) as sandbox,
        runner_for(task.environment, task.scorer, plan, Context(sandbox)) as bench,
    ):
        tools, venv = (mount.outside for mount in bench.built.layout.mounts)
        tree = shutil.copytree(bench.built.layout.tree, folder / "tree", symlinks=True)
        packages = shutil.copytree(next(venv.glob("lib/*/site-packages")), folder / "packages")
        for patch in (task.reference, task.scorer.test_patch):
            subprocess.run(["git", "apply"], cwd=tree, input=patch.encode(), check=True)
        path = f"{tools}/bin:{os.defpath}"
        variables = {"PATH": path, "PYTHONPATH": f"{tree}:{tree}/src:{packages}", "HOME": str(folder)}
        variables["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")  # A write would damage the cached Python.
        define = 'pytest() { python -m pytest "$@"; }'

        def run(times: int) -> float:
            script = f"{define}\nfor _ in $(seq {times}); do {task.environment.test_command} || exit; done"
            return seconds_of(["unshare", "-rn", "bash", "-c", script], cwd=tree, env=variables) / times

        run(1)
        yield run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    tasks = harness.data_file("tasks/swebench-sdist.jsonl")
    for task in read_tasks(tasks):
        if task.id in INSTANCES:
            with tempfile.TemporaryDirectory() as folder, bare_command(task, Path(folder)) as bare_seconds:
                trial_seconds(tasks, task, 1, Path(folder))  # Validates.
                pairs = [
                    (trial_seconds(tasks, task, options.trials, Path(folder)), bare_seconds(options.trials))
                    for _ in range(options.rounds)
                ]
            ours, bare = map(median, zip(*pairs, strict=True))
            added = [trial - alone for trial, alone in pairs]
            print(
                f"{task.id}: bare {bare:.2f} s, a trial {ours:.2f} s, {ours / bare:.2f}x; "
                f"adds {median(added):.2f} s ({min(added):.2f} to {max(added):.2f}; target: under 0.5 s)",
                flush=True,
            )


if __name__ == "__main__":
    main()
