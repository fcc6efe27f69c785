"""What every back end needs in order to start the guest."""

import subprocess
from collections.abc import Mapping, Sequence
from typing import IO, Protocol

from fairpass.core.sandbox import Isolation

Process = subprocess.Popen[bytes]


class Backend(Protocol):
    name: str

    def isolation(self) -> Isolation: ...

    def start(self, hash_seed: int, errors: IO[bytes]) -> Process: ...


def guest_command(python: str, guest_parent: str, user: str) -> list[str]:
    start = f"import sys; sys.path.insert(0, {guest_parent!r}); from guest.supervisor import main; main()"
    return [python, "-Wignore", "-sSBc", start, user]


def guest_variables(hash_seed: int) -> dict[str, str]:
    """With the back end's own few, the whole environment: none of the user's variables goes in."""
    return {
        "PYTHONHASHSEED": str(hash_seed),
        "PYTHONUTF8": "1",
        "PYTHONIOENCODING": "utf-8:surrogateescape",
        "LD_BIND_NOW": "1",  # Or each fork would look up the same symbols again.
        "USER": "sandbox",
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "1",
        "MKL_NUM_THREADS": "1",
    }


def spawn(
    command: Sequence[str], variables: Mapping[str, str], errors: IO[bytes], cwd: str, fds: Sequence[int] = ()
) -> Process:
    # In a session of its own it has no terminal to type into, and Ctrl-C reaches only the host.
    return subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=errors,
        env=variables,
        cwd=cwd,
        pass_fds=fds,
        start_new_session=True,
    )
