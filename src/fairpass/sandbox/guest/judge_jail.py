"""The supervisor's end of a judge."""

import json
import os
from contextlib import suppress
from typing import Any, Dict, Optional

from .channel import nameless_file, open_null, packet_pair, send_packet
from .jail import Jails
from .watch import Capture

ROLE = "judge.main"
_MAX_REPORT_BYTES = 256 << 20

Json = Dict[str, Any]


class JudgeJail:
    def __init__(self, jails: Jails, limits: Json) -> None:
        self.messages = Capture(_MAX_REPORT_BYTES)
        self.used = False
        self._limits = limits
        self._exam = b""
        self._socket, theirs = packet_pair()
        null = open_null()
        self.jail = jails.start(ROLE, (), [null, null, null, theirs.detach(), self.messages.write_fd], limits)

    def was_given(self, limits: Json) -> bool:
        """CPU time aside, limits are fixed when a jail starts."""
        return all(self._limits[name] == limits[name] for name in limits if name != "cpu")

    def grade(self, exam: bytes, job: Json, to_submission: int, from_submission: int) -> None:
        fds = [to_submission, from_submission] + ([] if exam is self._exam else [nameless_file(exam)])
        self._exam = exam
        with suppress(OSError):  # If the judge has died, the watch will say so.
            send_packet(self._socket, json.dumps(job).encode(), fds)
        for fd in fds:
            os.close(fd)

    def next_message(self) -> Optional[Json]:
        end = self.messages.data.find(b"\n")
        if end < 0:
            return None
        line = self.messages.data[:end]
        del self.messages.data[: end + 1]
        try:
            return dict(json.loads(line.decode()))
        except (ValueError, TypeError, RecursionError):  # The task's code wrote to our pipe.
            self.jail.kill()
            return None

    def dismiss(self) -> None:
        self.jail.stop()
        self._socket.close()
        os.close(self.messages.fd)
