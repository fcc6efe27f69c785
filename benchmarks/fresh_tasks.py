"""`make bugs` on real releases with no configuration, and then the tasks graded afresh.

    python benchmarks/fresh_tasks.py [--count 100] [NAME==VERSION ...]

It fails unless every reference passes and every empty patch fails. Grading runs each task's tests with
the bug in place as well, and a task whose target tests pass there is an error or gets a note.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import fairpass

RELEASES = ("boltons==25.0.0", "toolz==1.0.0", "sqlparse==0.5.3", "cachetools==5.5.0", "humanize==4.11.0")


def is_sound(release: str, count: int, folder: Path) -> bool:
    tasks = folder / "tasks.jsonl"
    command = [sys.executable, "-m", "fairpass", "make", "bugs", f"pypi:{release}", "--count", str(count)]
    started = time.perf_counter()
    made = json.loads(subprocess.check_output([*command, "--out", tasks, "--json"]))
    seconds = time.perf_counter() - started
    tried = sum(strategy["tried"] for strategy in made["strategies"].values())
    references = list(fairpass.grade(tasks, "reference", out=folder / "reference").results())
    passed = sum(result.outcome == "pass" for result in references)
    failed = fairpass.grade(tasks, "empty", out=folder / "empty").summary().failed
    print(
        f"{release}: {made['tasks']} of {tried} candidates in {seconds:.0f} s, sha256 {made['sha256'][:12]}"
    )
    print(f"    {passed} references pass, {failed} empty patches fail", flush=True)
    for result in references:
        if result.notes or result.outcome != "pass":
            print(f"    {result.task_id}: {result.detail[:300]} {result.notes}")
    return passed == failed == made["tasks"]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("releases", nargs="*", default=RELEASES)
    parser.add_argument("--count", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sound = [is_sound(release, options.count, Path(folder, release)) for release in options.releases]
    sys.exit(not all(sound))


if __name__ == "__main__":
    main()
