"""The host's end of a workspace."""

import os
import sys
from collections.abc import Mapping
from functools import partial

from fairpass.core.limits import Ending
from fairpass.core.workspace import Change, Layout, Patched, Ran
from fairpass.sandbox.connection import Connection
from fairpass.sandbox.launch import Backend


class GuestWorkspace:
    def __init__(self, backend: Backend, layout: Layout) -> None:
        self.sandbox = backend.name
        self.connection = Connection(partial(backend.start_workspace, layout))
        self._layout = layout

    def lay_out(self) -> None:
        job = {
            "folder": self._layout.folder,
            "limits": self._layout.limits._asdict(),
            "keep_variables": bool(self._layout.image),
            "cores": sorted(os.sched_getaffinity(os.getpid())) if sys.platform == "linux" else [],
        }
        self.connection.ask(b"l", job)

    def run(self, script: str, variables: Mapping[str, str]) -> Ran:
        reply = self.connection.ask(b"c", {"script": script, "variables": dict(variables)})
        return Ran(Ending(**reply["ending"]), reply["reported"])

    def try_patch(self, patch: str) -> Patched:
        reply = self.connection.ask(b"p", patch)
        changes = {path: Change(*change) for path, change in sorted(reply.pop("changes").items())}
        return Patched(changes, **reply)

    def write(self, changes: Mapping[str, Change]) -> str:
        return str(self.connection.ask(b"w", dict(changes)))

    def read(self, pattern: str) -> list[bytes]:
        return [content.encode("latin-1") for content in self.connection.ask(b"r", pattern)]
