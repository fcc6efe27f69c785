"""The default back end: one long-lived bubblewrap sandbox for each worker."""

import json
import os
import platform
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from fairpass.core.sandbox import Isolation
from fairpass.sandbox.launch import Process, guest_command, guest_variables, spawn
from fairpass.sandbox.seccomp import build_filter
from fairpass.sandbox.view import GUEST_PARENT, View

_NOBODY = 65534
_NAMESPACES = ("user", "pid", "net", "ipc", "uts", "cgroup-try")


def _own_ids(kind: str) -> list[range]:
    rows = (line.split() for line in Path(f"/proc/self/{kind}_map").read_text().splitlines())
    return [range(int(first), int(first) + int(count)) for first, _, count in rows]


def _can_become_nobody() -> bool:
    # A "root" with no other ids to use is an ordinary user inside someone's user namespace.
    return os.geteuid() == 0 and all(any(_NOBODY in ids for ids in _own_ids(kind)) for kind in ("uid", "gid"))


class Bubblewrap:
    name = "bubblewrap"

    def __init__(self, program: Path, hidden: Iterable[Path] = ()) -> None:
        self.program = program
        self._view = View(hidden)
        self._filter = build_filter(platform.machine())
        self._drops_root = _can_become_nobody()
        self._user = _NOBODY if self._drops_root else os.geteuid()

    def isolation(self) -> Isolation:
        namespaces = ["user", "pid", "mount", "ipc", "network", "uts"]
        return Isolation(
            sandbox=self.name, namespaces=namespaces, seccomp=bool(self._filter), user_id=self._user
        )

    def start(self, hash_seed: int, errors: IO[bytes]) -> Process:
        with ExitStack() as ours, ExitStack() as theirs:
            passed: list[int] = []

            def hand_over(fd: int) -> str:
                theirs.callback(os.close, fd)
                passed.append(fd)
                return str(fd)

            words = [str(self.program), *(f"--unshare-{name}" for name in _NAMESPACES)]
            # The guest keeps only the two capabilities that make namespaces, and a sample gets none.
            words += ["--cap-add", "ALL", "--as-pid-1", "--hostname", "sandbox", *self._view.arguments()]
            words += ["--dir", "/etc", "--perms", "0444"]
            words += ["--file", hand_over(_pipe_of(b"127.0.0.1 localhost sandbox\n")), "/etc/hosts"]
            words += ["--remount-ro", "/", "--chdir", "/tmp"]
            if self._filter:
                words += ["--seccomp", hand_over(_pipe_of(self._filter))]
            if self._drops_root:
                (info, info_end), (gate_end, gate) = os.pipe(), os.pipe()
                ours.callback(os.close, info)
                ours.callback(os.close, gate)
                words += ["--info-fd", hand_over(info_end), "--userns-block-fd", hand_over(gate_end)]
            words += guest_command(str(self._view.python), GUEST_PARENT, str(self._user))
            process = spawn(words, guest_variables(hash_seed) | self._view.variables, errors, "/", passed)
            theirs.close()
            if self._drops_root:
                _map_all_ids(info)
            return process


def _pipe_of(content: bytes) -> int:
    reader, writer = os.pipe()
    os.write(writer, content)
    os.close(writer)
    return reader


def _map_all_ids(info_fd: int) -> None:
    """Let bubblewrap mount as root, who may own Python's folder, and the guest then become nobody."""
    info = b""
    while not info.rstrip().endswith(b"}"):
        chunk = os.read(info_fd, 4096)
        if not chunk:
            return  # It has failed, and said why on its standard error.
        info += chunk
    for kind in ("uid", "gid"):
        lines = "".join(f"{ids.start} {ids.start} {len(ids)}\n" for ids in _own_ids(kind))
        Path(f"/proc/{json.loads(info)['child-pid']}/{kind}_map").write_text(lines)
