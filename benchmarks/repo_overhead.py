"""Times what a trial adds to the bare test command, once its environment is built.

The bare command runs in a patched tree with all its bytecode cached, with no sandbox and no network.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import harness

from fairpass.core.task import Context
from fairpass.environments import inference
from fairpass.formats.tasks import read_tasks
from fairpass.kinds.repo.validation import bench_for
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

    grade(1)  # Builds and validates.
    return (grade(trials + 1) - grade(1)) / trials


def bare_seconds(task, trials: int, folder: Path) -> float:
    plan = next(inference.plans(task.environment, task.date, "pytest" in task.environment.test_command))
    with (
        WarmSandbox(backends.choose("bubblewrap")) as sandbox,
        bench_for(task, task.scorer, plan, Context(sandbox)) as bench,
    ):
        tools, venv = (mount.outside for mount in bench.built.layout.mounts)
        tree = shutil.copytree(bench.built.layout.tree, folder / "tree", symlinks=True)
        packages = shutil.copytree(next(venv.glob("lib/*/site-packages")), folder / "packages")
        for patch in (task.reference, task.scorer.test_patch):
            subprocess.run(["git", "apply"], cwd=tree, input=patch.encode(), check=True)
        path = f"{tools}/bin:{os.defpath}"
        variables = {"PATH": path, "PYTHONPATH": f"{tree}:{tree}/src:{packages}", "HOME": str(folder)}
        define = 'pytest() { python -m pytest "$@"; }'

        def run(times: int) -> float:
            script = f"{define}\nfor _ in $(seq {times}); do {task.environment.test_command} || exit; done"
            return seconds_of(["unshare", "-rn", "bash", "-c", script], cwd=tree, env=variables)

        run(1)
        return run(trials) / trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=15)
    trials = parser.parse_args().trials
    tasks = harness.data_file("tasks/swebench-sdist.jsonl")
    for task in read_tasks(tasks):
        if task.id in INSTANCES:
            with tempfile.TemporaryDirectory() as folder:
                ours = trial_seconds(tasks, task, trials, Path(folder))
                bare = bare_seconds(task, trials, Path(folder))
            print(
                f"{task.id}: bare {bare:.2f} s, a trial {ours:.2f} s, {ours / bare:.2f}x; "
                f"adds {ours - bare:.2f} s (target: under 0.5 s)",
                flush=True,
            )


if __name__ == "__main__":
    main()
