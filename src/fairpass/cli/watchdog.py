"""Kills a command that a signal has failed to stop.

A thread in an endless loop cannot be ended, and Python waits for it. If the loop is within a regular
expression, no signal handler even runs. So the deadline is kept by another process, which learns of the
signal from the interpreter's own C handler.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

SECONDS_TO_STOP = 15

_WATCH = f"""
import os, select, sys, time
command, seconds, words = int(sys.argv[1]), float(sys.argv[2]), sys.argv[3]
deadline = None
while select.select([0], [], [], deadline and max(deadline - time.monotonic(), 0))[0]:
    if not (number := os.read(0, 1)):
        sys.exit()
    if number[0] in ({signal.SIGINT}, {signal.SIGTERM}):
        deadline = deadline or time.monotonic() + seconds
if os.getppid() == command:
    os.kill(command, {signal.SIGKILL})
    print("\\x1b[?25h\\n" * os.isatty(2) + words, file=sys.stderr)  # A progress bar hides the cursor.
"""


@contextmanager
def watching(last_words: str) -> Iterator[None]:
    """Kill this process if it is still there SECONDS_TO_STOP after a Ctrl-C or SIGTERM within the block."""
    watchdog = subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _WATCH, str(os.getpid()), str(SECONDS_TO_STOP), last_words],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert watchdog.stdin
    os.set_blocking(watchdog.stdin.fileno(), False)
    before, is_stopping = signal.set_wakeup_fd(watchdog.stdin.fileno()), False
    try:
        yield
    except KeyboardInterrupt:
        is_stopping = True
        os.dup(watchdog.stdin.fileno())  # The watch lasts while Python exits, since that waits for threads.
        raise
    finally:
        signal.set_wakeup_fd(before)
        watchdog.stdin.close()
        if not is_stopping:
            watchdog.kill()
            watchdog.wait()
