import importlib
import logging
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import pytest
from support import BAD, FAIRPASS, GOOD, function_task, samples, write_lines

import fairpass
from fairpass.core.errors import Cancelled
from fairpass.core.verdict import Reason
from fairpass.engine.workers import pool, process
from fairpass.engine.workers.process import ProcessWorker
from fairpass.projects import diagnosis
from fairpass.sandbox import backends
from fairpass.sandbox.layers import NoRoom

HANGS = "import time\ntime.sleep(600)\n" + GOOD
# A match holds the interpreter's lock, so the child cannot even see that it is cancelled.
ENDLESS_JOB = "import re\ndef job(worker): open('began', 'w'); re.match('(a+)+b', 'a' * 99)"
PLUG_IN = """
import os
from fairpass.core.sample import Extraction
from fairpass.core.task import Scorer
from fairpass.core.verdict import Reason, Verdict

class Where(Scorer):
    kind: str = "where"

    def prompt(self, task): ...
    def controls(self, task, context): ...

    def extract(self, task, attempt, repair):
        print("noise")
        return Extraction(attempt.text)

    def calibrate(self, task, reference, context):
        return {"pid": os.getpid()}

    def score(self, task, code, context):
        if code == "fatal":
            os._exit(1)
        return Verdict(Reason.PASSED, f"{os.getpid()} {context.calibration['pid']}", score=1)
"""


@pytest.fixture
def in_processes(monkeypatch):
    """Any number of workers are processes, so that a test need not start five."""
    monkeypatch.setattr(pool, "_MOST_LOCAL_WORKERS", 0)


def worker_processes(parent="self"):
    found = set()
    for file in Path(f"/proc/{parent}/task").glob("*/children"):
        with suppress(OSError):
            pids = file.read_text().split()
            found |= {
                int(pid) for pid in pids if b"workers.process" in Path(f"/proc/{pid}/cmdline").read_bytes()
            }
    return found


def has_ended(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"
    return True


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_verdicts_and_flags_are_the_same_as_in_one_process(grade):
    weak = function_task("weak", tests="assert inc(48213) == 48214\nassert inc(977) == 978", reference=GOOD)
    tasks = [function_task(reference=GOOD), function_task("broken", reference=BAD), weak]
    codes = [GOOD, BAD, "def inc(:", "", "def inc(x): return {48213: 48214, 977: 978}[x]\n"]
    rows = [row for task in tasks for row in samples(*codes, task_id=task["id"])]
    local, in_children = (
        [(one.reason, one.detail, one.flags) for one in grade(tasks, rows, workers=workers).results()]
        for workers in (1, 5)
    )
    assert in_children == local
    assert (local[5][0], local[-1][2]) == ("broken_task", ("hard_coded",))
    assert not worker_processes()


def test_a_killed_process_loses_no_sample(grade, in_processes):
    killed = set()

    def kill_them_once(done, total):
        if done and not killed:
            killed.update(worker_processes())
            for pid in killed:
                os.kill(pid, signal.SIGKILL)

    rows = samples(*(f"import time\ntime.sleep(0.1)\n{(GOOD, BAD)[n % 2]}n = {n}" for n in range(40)))
    run = grade([function_task()], rows, workers=2, progress=kill_them_once)
    assert killed
    assert [one.reason for one in run.results()] == ["passed", "wrong_answer"] * 20


def test_a_plug_in_kind_loads_and_only_the_sample_that_kills_processes_is_blamed(tmp_path):
    (metadata := tmp_path / "packages/where-1.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: where\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[fairpass.kinds]\nwhere = where:Where\n")
    (tmp_path / "packages/where.py").write_text(PLUG_IN)
    script = """
import os, sys
sys.path.append("packages")
import fairpass
from fairpass.engine.workers import pool
pool._MOST_LOCAL_WORKERS = 0
codes = ["a", "fatal", *"bcdefghi"]
with fairpass.Grader([{"id": "t", "request": "", "scorer": {"kind": "where"}}], workers=1) as grader:
    rewards = grader.grade_batch(["t"] * 10, codes)
assert [one.reason for one in rewards] == ["passed", "sandbox_error", *["passed"] * 8], rewards
scored, calibrated = map(set, zip(*(one.detail.split() for one in rewards if one.value)))
assert (len(scored), len(calibrated)) == (2, 1) and str(os.getpid()) not in scored
"""
    (tmp_path / "train.py").write_text(script)  # With no guard for `__main__`.
    done = subprocess.run([sys.executable, "train.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_task_that_needs_a_judge_stays_in_the_main_process(grade, judged_by, in_processes):
    seen = set()
    _, judge = judged_by(lambda *_: seen.update(worker_processes()) or "Verdict: pass")
    scorer = {"kind": "judged", "criteria": [{"name": "polite", "description": "It says thanks."}]}
    run = grade([{"id": "inc", "request": "Hi.", "scorer": scorer}], samples("Thanks", "Ta"), **judge)
    assert (run.summary().passed, seen) == (2, set())


def test_a_jobs_messages_and_errors_reach_the_parent(caplog):
    with closing(ProcessWorker(backends.choose(None))) as worker:
        with pytest.raises(TypeError, match="LocalWorker"):
            worker.run(int)
        worker.run(partial(logging.getLogger("fairpass").warning, "100%% of %.9s"))
    assert caplog.messages == ["100% of <fairpass"]


@pytest.mark.parametrize("error", [NoRoom(), diagnosis.TestsFail("it fails", Reason.FLAKY, {"test_a": None})])
def test_an_error_with_arguments_of_its_own_crosses_whole(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))


def test_a_process_that_cannot_start_stops_the_run(grade, in_processes, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/bin/false")
    with pytest.raises(fairpass.SetupError, match="cannot start"):
        grade([function_task()], samples(GOOD))


def test_a_fork_leaves_a_graders_processes_alone_and_closing_ends_them(in_processes):
    grader = fairpass.Grader([function_task()], workers=1, timeout=600)
    assert grader.grade("inc", GOOD).value == 1
    before = worker_processes()
    fork = multiprocessing.get_context("fork").Process(target=grader.close)
    fork.start()
    fork.join()
    assert (grader.grade("inc", BAD).value, worker_processes()) == (0, before)
    with ThreadPoolExecutor(1) as threads:
        call = threads.submit(grader.grade, "inc", HANGS)
        time.sleep(0.2)
        grader.close()
        assert "closed" in str(call.exception(20))
    assert not worker_processes()


def test_a_cancelled_job_that_never_ends_is_killed(monkeypatch, tmp_path):
    monkeypatch.setattr(process, "_SECONDS_TO_END", 0)
    (tmp_path / "endless.py").write_text(ENDLESS_JOB)
    monkeypatch.syspath_prepend(tmp_path)
    with closing(ProcessWorker(backends.choose(None))) as worker, ThreadPoolExecutor(1) as thread:
        call = thread.submit(worker.run, importlib.import_module("endless").job)
        wait_until(lambda: Path("began").exists() or call.done())
        worker.cancel()
        assert isinstance(call.exception(120), Cancelled)
    assert not worker_processes()


@pytest.mark.long
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_command(tmp_path, how):
    rows = samples(*(f"{HANGS}n = {n}" for n in range(5)))
    files = write_lines(tmp_path / "t.jsonl", [function_task()]), write_lines(tmp_path / "s.jsonl", rows)
    words = [*FAIRPASS, "grade", *files, "--workers", "5", "--timeout", "600"]
    command = subprocess.Popen(words, stderr=subprocess.PIPE, text=True)
    wait_until(lambda: len(worker_processes(command.pid)) == 5)
    children = worker_processes(command.pid)
    wait_until(
        lambda: all(
            any(map(Path.read_text, Path(f"/proc/{pid}/task").glob("*/children"))) for pid in children
        )
    )
    time.sleep(1)
    command.send_signal(how)
    assert "Traceback" not in command.communicate(timeout=60)[1]
    wait_until(lambda: all(map(has_ended, children)))
