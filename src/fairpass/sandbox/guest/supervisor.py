"""The sandbox's first process. It reads jobs from the host, one at a time, and answers each."""

import json
import os
import sys
from contextlib import suppress
from typing import Any, Dict, Optional

from .channel import Channel, packet_pair, send_packet, write_all
from .jail import Jails, SetupFailed
from .meter import Meter
from .watch import Capture, Watch

_JUDGE = "judge.main"
_KEPT_OUTPUT_BYTES = 2000
_MAX_REPORT_BYTES = 256 << 20

Json = Dict[str, Any]


def _nameless_file(content: bytes) -> int:
    name = f"fairpass-{os.getpid()}"
    fd = os.open(name, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    os.unlink(name)
    write_all(fd, content)
    os.lseek(fd, 0, os.SEEK_SET)
    return fd


def _null() -> int:
    return os.open(os.devnull, os.O_RDWR)


class Judge:
    """A jail that holds one task's tests."""

    def __init__(self, jails: Jails, exam: bytes, limits: Json) -> None:
        self.socket, theirs = packet_pair()
        self.messages = Capture(_MAX_REPORT_BYTES)
        null = _null()
        fds = [null, null, null, _nameless_file(exam), theirs.detach(), self.messages.write_fd]
        self.jail = jails.start(_JUDGE, (), fds, limits)
        self.used = False

    def next_message(self) -> Optional[Json]:
        end = self.messages.data.find(b"\n")
        if end < 0:
            return None
        line = self.messages.data[:end]
        del self.messages.data[: end + 1]
        try:
            return dict(json.loads(line))
        except (ValueError, TypeError, RecursionError):  # The task's code wrote to our pipe.
            self.jail.kill()
            return None

    def dismiss(self) -> None:
        self.jail.stop()
        self.socket.close()
        os.close(self.messages.fd)


class Supervisor:
    def __init__(self, host_fd: int, isolated: bool) -> None:
        self.jails = Jails(isolated)
        self._host_fd = host_fd
        self._exam = b""
        self._judge: Optional[Judge] = None
        self.jails.warm(_JUDGE)

    def set_exam(self, exam: bytes) -> None:
        self._exam = exam
        self._dismiss_judge()

    def run_program(self, job: Json) -> Json:
        """Run a whole program on real standard streams."""
        limits = job["limits"]
        stdin = _nameless_file(job.pop("stdin").encode(errors="replace"))
        stdout, stderr = Capture(limits["output"]), Capture(_KEPT_OUTPUT_BYTES, tail=True)
        fds = [stdin, stdout.write_fd, stderr.write_fd, _nameless_file(json.dumps(job["code"]).encode())]
        jail = self.jails.start("submission.run_program", job["preload"], fds, limits)
        watch = Watch(self._host_fd, jail, limits, [stdout, stderr])
        watch.until(lambda: jail.status is not None)
        ending = watch.finish()
        if ending["limit"]:
            del stdout.data[_KEPT_OUTPUT_BYTES:]
        return dict(ending, stdout=stdout.text(), stderr=stderr.text())

    def examine(self, job: Json) -> Json:
        """Connect a submission to the current exam's judge, and wait for the judge's report."""
        limits = job["limits"]
        judge = self._judge = self._judge or Judge(self.jails, self._exam, job["judge_limits"])
        output = Capture(_KEPT_OUTPUT_BYTES)
        (requests, to_submission), (from_submission, replies) = os.pipe(), os.pipe()
        fds = [_null(), output.write_fd, output.write_fd, requests, replies]
        jail = self.jails.start("submission.serve", job["preload"], fds, limits)
        fds = [_nameless_file(json.dumps(job).encode()), to_submission, from_submission]
        with suppress(OSError):  # If the judge has died, the watch will say so.
            send_packet(judge.socket, b"grade", fds)
        for fd in fds:
            os.close(fd)

        watch = Watch(self._host_fd, jail, limits, [output])
        notes = self._await_report(watch, judge, job)
        ending = watch.finish()
        if not notes.get("reusable"):
            self._dismiss_judge()
        return dict(
            ending,
            stdout=output.text(),
            report=notes.get("report"),
            judge_limit=watch.exceeded.get(judge.jail),
            judge_was_ready=bool(notes.get("ready")),
        )

    def _await_report(self, watch: Watch, judge: Judge, job: Json) -> Json:
        notes: Json = {}

        def read_messages() -> None:
            for message in iter(judge.next_message, None):
                if isinstance(message.get("allow", ""), (int, float, type(None))):
                    watch.meter.allow(message["allow"])
                notes.update(message)

        watch.add_meter(Meter(judge.jail, job["judge_limits"], reused=judge.used))
        watch.add_capture(judge.messages, read_messages)
        judge.used = True
        watch.until(lambda: "report" in notes or judge.jail.status is not None)
        while "report" not in notes and judge.messages.read():
            read_messages()
        return notes

    def _dismiss_judge(self) -> None:
        if self._judge is not None:
            self._judge.dismiss()
            self._judge = None


def main() -> None:
    user = sys.argv[1]
    isolated = user != "none"
    if isolated:
        from . import linux

        with suppress(OSError), open("/proc/self/oom_score_adj", "w") as file:
            file.write("1000")  # If the machine runs out of memory, the sandbox goes first.
        linux.keep_only_namespace_powers(int(user))
    # The host's pipes move out of the way, so that no zygote inherits them.
    requests, replies, null = os.dup(0), os.dup(1), _null()
    os.dup2(null, 0)
    os.dup2(null, 1)
    supervisor = Supervisor(requests, isolated)
    jobs = {b"p": supervisor.run_program, b"f": supervisor.examine}
    with open(requests, "rb") as reader:
        host = Channel(reader, replies)
        try:
            while True:
                kind, payload = host.receive()
                if kind == b"e":
                    supervisor.set_exam(payload)
                else:
                    host.send(b"r", json.dumps(jobs[kind](json.loads(payload))).encode())
        except EOFError:
            pass
        except SetupFailed as error:
            sys.exit(str(error))
        finally:
            supervisor.jails.stop_all()
