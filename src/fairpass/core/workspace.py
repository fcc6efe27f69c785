"""A workspace is a sandbox that lasts for several commands, around one project's files."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

from fairpass.core.limits import Limits, ProcessResult

WHY_NO_IMAGE = "why_no_image"
"""The fact, in a verdict's environment, that says why the source was built though the task names an image."""

TREE = "/testbed"
RELAY_PORT = 47100
RELAY_URL = f"http://127.0.0.1:{RELAY_PORT}"
TASK_FILE, AGENT_HOME, AGENT_STARTUP = AGENT_FILES = "/tmp/task.md", "/tmp/.agent", "/tmp/.agent-startup.py"
"""An outside agent's task, the folder for its settings and logs, and its Python's startup file."""


class Mount(NamedTuple):
    """A path of the host, and where it appears in the sandbox."""

    outside: Path
    inside: str
    writable: bool = False


class Layout(NamedTuple):
    """The files and mounts of a workspace. Only a writable mount outlasts the workspace."""

    limits: Limits
    mounts: tuple[Mount, ...] = ()
    tree: Path | None = None
    """A host folder, of which the workspace gets its own copy at `folder`."""
    image: str = ""
    folder: str = TREE
    network: bool = False
    reporting: bool = True
    """Whether test runners report on the results channel."""
    runs_services: bool = False
    """In an image, root may also change to other users, and listen on any port."""
    reserves_memory: bool = False
    """A process may reserve any amount, as a sanitizer does. What it uses is limited all the same."""
    keeps_processes: bool = False
    """Whether the processes that a script leaves behind, such as servers, run until the workspace closes."""
    hosts: tuple[str, ...] = ()
    """More names for the workspace's own loopback address."""
    shares_memory: bool = False
    """A process may make tiny System V segments, as PostgreSQL must."""

    def with_mounts(self, *mounts: Mount) -> "Layout":
        return self._replace(mounts=(*self.mounts, *mounts))


class Change(NamedTuple):
    """The new state of one file. `content` holds bytes as Latin-1, and is None if the file is deleted."""

    content: str | None
    mode: int
    is_new: bool


def new_file(content: str | bytes, mode: int = 0o644) -> Change:
    """Return the change that writes a file. Text is written as UTF-8."""
    encoded = content.encode(errors="replace") if isinstance(content, str) else content
    return Change(encoded.decode("latin-1"), mode, True)


class Patched(NamedTuple):
    """The changes that a patch would make, or why it does not apply."""

    changes: Mapping[str, Change]
    method: str
    """The repair that made the patch apply. It is empty if none was needed."""
    complaint: str
    """Why the patch does not apply. It is empty if it does."""


class CommandResult(NamedTuple):
    """The result of one script in a workspace."""

    process: ProcessResult
    reported: str
    """What the test runners wrote on the results channel."""
    missed_an_answer: bool = False


class Timed(NamedTuple):
    """The result of one timed script."""

    process: ProcessResult
    ready_seconds: float
    seconds: float
    """The time from being ready to the last byte of the answer."""
    answer: bytes


class Request(NamedTuple):
    """An HTTP request that a script sent to the workspace's own loopback."""

    path: str
    body: str
    work: str | None = None
    """What the snapshot printed: always for a tool, and now and then with any other request."""
    headers: Mapping[str, str] = {}
    """The headers, with their names in lower case."""


class Answer(NamedTuple):
    """The host's answer to a `Request`."""

    status: int
    content_type: str
    body: str
    seconds_left: float
    """How much longer the script may run."""
    is_late: bool = False
    """Whether the answer was delayed. If so, and the script has stopped waiting, the script is ended."""
    is_needed: bool = False
    """Whether an agent that ends without this answer has left its work unfinished."""


class Deferred(NamedTuple):
    """An answer that is worked out on a thread of its own, while other requests are taken."""

    finish: Callable[[Callable[[Answer], None]], Answer]
    """Is given a function that streams the start of the body, in any number of pieces. Returns the rest."""


class Workspace(Protocol):
    """A sandbox that keeps its files between commands. A method raises SandboxError if the sandbox fails."""

    sandbox: str

    def run(
        self,
        script: str,
        variables: Mapping[str, str],
        seconds: float = math.inf,
        stdin: str = "",
        relay: Callable[[Request], Answer | Deferred] | None = None,
        snapshot: str = "",
    ) -> CommandResult:
        """Run a bash script in the project's folder, and by default end its child processes when it ends.

        `seconds` is wall-clock time. `relay` answers the requests that the script sends to RELAY_PORT, one at
        a time unless it defers. The output of the script `snapshot` becomes a request's `work`.
        """

    def time(self, script: str, variables: Mapping[str, str], given: bytes) -> Timed:
        """Time a script by a clock outside it. `sandbox/guest/stopwatch.py` says what the script must do."""

    def keep_history(self) -> None:
        """Put a copy of `.git` where no script can change it."""

    def restore_history(self) -> str:
        """Restore the copy of `.git` and return its path, or an empty string if there is no room for it."""

    def try_patch(self, patch: str) -> Patched:
        """Return what a patch would change, without changing anything."""

    def write(self, changes: Mapping[str, Change]) -> str:
        """Write the changes. Return an error message if a path is in the way, or else an empty string."""

    def read(self, pattern: str) -> list[bytes]:
        """Return the contents of the files that match a glob pattern."""
