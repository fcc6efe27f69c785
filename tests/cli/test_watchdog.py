import signal
import subprocess
import sys

import pytest
from support import GOOD, function_task, samples, write_lines

import fairpass

# The worker's thread gets stuck on the last sample, once the first one's verdict is stored.
COMMAND = """
import re, time
import fairpass
from fairpass.cli import app, watchdog
from fairpass.kinds.function.scorer import FunctionScorer

def score(self, task, code, context, usual=FunctionScorer.score):
    if "stuck" not in code:
        return usual(self, task, code, context)
    while not fairpass.Run("out").summary().passed:
        time.sleep(0.02)
    print("stuck", flush=True)
    {loop}

FunctionScorer.score, watchdog.SECONDS_TO_STOP = score, 0.3
app.main()
"""


@pytest.mark.parametrize(
    ("loop", "how"),
    [("while True: pass", signal.SIGINT), ("re.match('(a+)+b', 'a' * 99)", signal.SIGTERM)],
)
def test_a_signal_ends_a_command_whose_worker_is_in_an_endless_loop(tmp_path, loop, how):
    tasks = write_lines(tmp_path / "t.jsonl", [function_task()])
    rows = write_lines(tmp_path / "s.jsonl", samples(GOOD, f"{GOOD}stuck = 1"))
    words = [
        sys.executable,
        "-c",
        COMMAND.format(loop=loop),
        "grade",
        tasks,
        rows,
        "--out=out",
        "--workers=1",
    ]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as command:
        try:
            assert command.stdout.readline() == "stuck\n"
            command.send_signal(how)
            said = command.communicate(timeout=120)[1]
        finally:
            command.kill()
    assert command.returncode == -signal.SIGKILL
    assert "did not stop in time. The work so far is saved" in said
    assert fairpass.Run("out").summary().passed == 1
