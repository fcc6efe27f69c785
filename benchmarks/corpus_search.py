"""Plants reformatted tasks in a corpus of real Python, and searches it at two sizes, beside `grep`.

python benchmarks/corpus_search.py
"""

import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
import time
from itertools import cycle
from pathlib import Path

from harness import data_file, read_rows

REFORMATTED = (
    lambda text: text.replace("    ", "\t").replace("\n", "\r\n").replace('"', "'"),
    lambda text: textwrap.indent(textwrap.fill(" ".join(text.split()), 60), "# "),
    lambda text: " ".join(text.upper().split()),
    lambda text: textwrap.indent(text, "> "),
)


def write_corpus(file: Path, size: int, planted: list[str]) -> None:
    """A JSON Lines file of the standard library, over and over, with the planted texts evenly among it."""
    library = (
        one for one in Path(sysconfig.get_path("stdlib")).rglob("*.py") if "site-packages" not in one.parts
    )
    filler = cycle([json.dumps({"text": one.read_text(errors="replace")}) + "\n" for one in library])
    with file.open("w") as opened:
        for number, (text, reformat) in enumerate(zip(planted, cycle(REFORMATTED)), 1):
            while opened.tell() < size * number / len(planted):
                opened.write(next(filler))
            opened.write(json.dumps({"text": reformat(text)}) + "\n")


def timed(*command: object) -> tuple[bytes, float, float]:
    """What it printed, its seconds, and its peak of memory in MB."""
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE)
    printed, (_, _, usage) = process.stdout.read(), os.wait4(process.pid, 0)
    return printed, time.perf_counter() - started, usage.ru_maxrss / 1024


def main() -> None:
    tasks_file = data_file("tasks/HumanEval.jsonl.gz")
    tasks = read_rows(tasks_file)
    planted = {task["task_id"]: task["prompt"] for task in tasks[::2]}
    with tempfile.TemporaryDirectory() as folder:
        corpus, names = Path(folder, "corpus.jsonl"), Path(folder, "names")
        names.write_text("".join(f"def {task['entry_point']}(\n" for task in tasks))
        for size in (10**8, 10**9):
            write_corpus(corpus, size, list(planted.values()))
            command = ("contamination", "--tasks", tasks_file, "--corpus", corpus, "--json")
            printed, seconds, memory = timed(sys.executable, "-m", "fairpass", *command)
            _, theirs, _ = timed("grep", "-cFf", names, corpus)
            found = set(json.loads(printed)["corpus"]["tasks"])
            print(
                f"{size / 1e6:,.0f} MB: {len(found & planted.keys())} of {len(planted)} found, and "
                f"{sorted(found - planted.keys())} besides; {memory:.0f} MB; {seconds:.1f} s, "
                f"{seconds / theirs:.1f} times grep's for the functions' names"
            )


if __name__ == "__main__":
    main()
