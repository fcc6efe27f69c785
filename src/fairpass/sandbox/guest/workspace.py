"""A workspace's first process. It lays out the project's files, then runs the host's commands."""

import glob
import os
import signal
import stat
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Dict, Iterator, List

from . import linux, mounts, patching, privileges
from .command import Command
from .fairpass_reporters import CHANNEL
from .history import History
from .host import Host
from .monitor import Capture, Monitor
from .protocol import END_WORKSPACE

_ANY_AMOUNT = 1 << 62
_KEPT_OUTPUT_BYTES = 20_000
_MAX_RESULT_BYTES = 256 << 20
_ANOTHER_MAY_FOLLOW = 3

Json = Dict[str, Any]


class Workspace:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._limits: Json = {}
        self._variables: Dict[str, str] = {}
        self._keeps_processes = False

    def lay_out(self, job: Json) -> None:
        self._limits, self._keeps_processes = job["limits"], job["keeps_processes"]
        self._variables = dict(os.environ) if job["keep_variables"] else {}
        self._variables["FAIRPASS_PYTHON"] = sys.executable
        with suppress(OSError):  # The worker keeps to one core, but some tests skip unless they see more.
            os.sched_setaffinity(0, job["cores"] or os.sched_getaffinity(0))
        if not privileges.is_in_container():
            linux.unshare(linux.NEW_IPC)
            if not job["network"]:
                linux.enter_new_network()
        mounts.lay_out(job["folder"], self._limits["disk"], privileges.user())
        privileges.drop_all()
        linux.set_inspectable(False)
        mounts.enter(job["folder"])
        privileges.limit(
            _ANY_AMOUNT if job["reserves_memory"] else self._limits["memory"], self._limits["disk"], 0
        )

    def run(self, job: Json) -> Json:
        output = Capture(_KEPT_OUTPUT_BYTES, tail=True)
        results = _results_channel() if job["reporting"] else _no_channel()
        deadline, relay = time.monotonic() + job["seconds"], None
        variables = dict(self._variables, **job["variables"])
        if job["port"]:
            from .relay import Relay  # Slow to import, and grading has no use for it.
            from .snapshots import Snapshots

            relay = Relay(job["port"], self._host, deadline, Snapshots(job["snapshot"], variables))
        is_overdue = relay.is_overdue if relay else lambda: time.monotonic() >= deadline
        command = Command(
            job["script"], variables, job["stdin"], output, self._limits, {}, self._keeps_processes
        )
        monitor = Monitor(self._host.fd, command, self._limits, [output])
        monitor.add_capture(results, lambda: None)
        if relay:
            monitor.allow_host_messages()
            relay.start()
        monitor.until(lambda: command.status is not None or is_overdue())
        if command.status is None:
            monitor.exceeded.setdefault(command, "wall_timeout")
        with _discarding_later_output(output) if self._keeps_processes else ExitStack():
            result = monitor.finish()
        if relay:
            relay.close()
        while results.read():
            pass
        os.close(results.fd)
        result["stdout"] = output.text()
        gave_up = relay and relay.gave_up_on_the_last and (result["status"] or relay.needed_the_last)
        missed = bool(relay and (relay.missed_an_answer or (gave_up and not result["limit"])))
        return {"result": result, "reported": results.text(), "missed_an_answer": missed}

    def time(self, job: Json) -> Json:
        from .stopwatch import Stopwatch  # Most workspaces have no use for it.

        output, variables = Capture(_KEPT_OUTPUT_BYTES, tail=True), dict(self._variables, **job["variables"])
        stopwatch = Stopwatch(job["given"])
        command = Command(job["script"], variables, "", output, self._limits, stopwatch.descriptors)
        stopwatch.start()
        monitor = Monitor(self._host.fd, command, self._limits, [output])
        monitor.until(lambda: command.status is not None)
        result = monitor.finish()
        return dict(stopwatch.reading(), result=dict(result, stdout=output.text()))

    def read(self, pattern: str) -> List[str]:
        contents, room = [], _MAX_RESULT_BYTES
        for path in sorted(glob.glob(pattern, recursive=True)):
            with suppress(OSError):
                if stat.S_ISREG(os.stat(path).st_mode):
                    with open(path, "rb") as file:
                        contents.append(file.read(room).decode("latin-1"))
                    room -= len(contents[-1])
        return contents


@contextmanager
def _discarding_later_output(output: Capture) -> Iterator[None]:
    """Go on reading a pipe that the block closes, or else a server would die when it next prints."""

    def discard() -> None:
        os.set_blocking(fd, True)
        while os.read(fd, 1 << 16):
            pass
        os.close(fd)

    fd = os.dup(output.fd)
    yield
    threading.Thread(target=discard, daemon=True).start()


def _results_channel() -> Capture:
    """Open a pipe for test results. Unlike a file, a pipe does not let a reported failure be erased."""
    os.makedirs(os.path.dirname(CHANNEL), exist_ok=True)
    with suppress(FileNotFoundError):
        os.unlink(CHANNEL)
    os.mkfifo(CHANNEL)
    return Capture(_MAX_RESULT_BYTES, fd=os.open(CHANNEL, os.O_RDWR))


def _no_channel() -> Capture:
    unused = Capture(0)
    os.close(unused.write_fd)
    return unused


def _fork_for_each_workspace(host: Host) -> None:
    """Return only in a child that is PID 1 of a new namespace, and start another when the host has ended it.

    This saves starting Python again. The parent reads no job, and no process of a workspace can see it.
    """
    own_pids = os.open("/proc/self/ns/pid", os.O_RDONLY)
    while True:
        linux.unshare(linux.NEW_PIDS)
        child = os.fork()
        if not child:
            os.close(own_pids)
            return
        ending = os.waitpid(child, 0)[1]
        if not os.WIFEXITED(ending) or os.WEXITSTATUS(ending) != _ANOTHER_MAY_FOLLOW:
            os._exit(bool(ending))
        linux.return_to_pid_namespace(own_pids)
        host.acknowledge()


def main() -> None:
    # PID 1 receives only the signals that it handles, so with no handler nothing inside can end it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    host = Host()
    if not privileges.is_in_container():
        _fork_for_each_workspace(host)
    workspace, history = Workspace(host), History()
    host.serve(
        {
            b"l": workspace.lay_out,
            b"c": workspace.run,
            b"t": workspace.time,
            b"r": workspace.read,
            b"p": patching.try_patch,
            b"w": patching.write,
            b"k": history.keep,
            b"h": history.restore,
            END_WORKSPACE: lambda _: os._exit(_ANOTHER_MAY_FOLLOW),
        }
    )
