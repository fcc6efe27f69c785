"""`--sandbox none`: the same processes and limits, with nothing between them and the machine."""

import os
import sys
import tempfile
from typing import IO

from fairpass.core.sandbox import Isolation
from fairpass.sandbox.launch import Process, guest_command, guest_variables, spawn
from fairpass.sandbox.view import GUEST_FOLDER


class Unconfined:
    name = "none"

    def isolation(self) -> Isolation:
        return Isolation(sandbox=self.name, namespaces=[], seccomp=False, user_id=os.geteuid())

    def start(self, hash_seed: int, errors: IO[bytes]) -> Process:
        command = guest_command(sys.executable, str(GUEST_FOLDER.parent), "none")
        variables = guest_variables(hash_seed) | {"PATH": os.environ.get("PATH", os.defpath)}
        return spawn(command, variables, errors, tempfile.gettempdir())
