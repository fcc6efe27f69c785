"""Installs a task's services, and has each command of a built environment start them first.

A server's empty data is made once, and is mounted read-only. Each sandbox works on a copy of its own.
"""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from fairpass.core.errors import BrokenTask
from fairpass.core.sandbox import Sandbox
from fairpass.core.workspace import Layout, Mount
from fairpass.environments import steps
from fairpass.environments.services.service import LOOPBACK, Service
from fairpass.sandbox import conda
from fairpass.sandbox.layers import Layers

_FOLDER = "/opt/services"


class Servers(NamedTuple):
    """What an environment gains from its services."""

    services: Sequence[Service]
    mounts: tuple[Mount, ...]
    setup: str
    """Shell lines that start the servers, and wait until they take connections."""
    versions: Mapping[str, str]

    def added_to(self, layout: Layout) -> Layout:
        return layout.with_mounts(*self.mounts)._replace(
            hosts=tuple(dict.fromkeys(host for service in self.services for host in service.hosts)),
            shares_memory=any(service.kind == "postgresql" for service in self.services),
        )

    @property
    def variables(self) -> dict[str, str]:
        """The variables that tell the tests where the servers are. The first server of a kind wins."""
        found: dict[str, str] = {}
        for service in reversed(self.services):
            found |= _client_variables(service)
        for service in reversed(self.services):
            found |= service.variables
        return found


def install(services: Sequence[Service], sandbox: Sandbox, layers: Layers) -> Servers:
    """Fetch and initialise the servers, or find them in the cache. Raise BrokenTask if one does not start."""
    mounts, lines, versions = list[Mount](), list[str](), dict[str, str]()
    for service in services:
        specs = [f"{name}={service.version}".rstrip("=") for name in service.server.packages]
        seen_at = "-".join(filter(None, [f"{_FOLDER}/{service.kind}", service.version, *service.extensions]))
        programs = steps.from_conda([*specs, *service.extensions], seen_at, layers)
        files = _initialised(service, programs, sandbox, layers)
        mounts += [programs, files]
        lines.append(f"bash {files.inside}/server.sh start {shlex.join(service.init)} || exit")
        lines.append(f'PATH="$PATH:{programs.inside}/bin"')
        versions[str(service)] = conda.installed(programs.outside)[service.server.packages[0]]
    return Servers(services, tuple(dict.fromkeys(mounts)), "\n".join(lines), versions)


def nearest_to(service: Service, sandbox: Sandbox, layers: Layers) -> Service:
    """Return the service if it starts, or else its newest version. Raise BrokenTask if neither does."""
    try:
        install([service], sandbox, layers)
    except BrokenTask:
        if not service.version:
            raise
        return nearest_to(service.model_copy(update={"version": ""}), sandbox, layers)
    return service


def _initialised(service: Service, programs: Mount, sandbox: Sandbox, layers: Layers) -> Mount:
    """Return a folder with the server's script and its empty data."""
    seen_at = f"{_FOLDER}/{service.listens_on}"
    script = _script(service, programs.inside, seen_at)

    def fill(layer: Path) -> None:
        (layer / "files").mkdir()
        (layer / "files/server.sh").write_text(script)
        mounts = [programs, Mount(layer / "files", seen_at, writable=True)]
        with steps.step(sandbox, layer, mounts, {}, has_network=False, shares_memory=True) as step:
            step.run(f"starting {service}", f"bash {seen_at}/server.sh create")

    key = [script, programs.outside.parent.name, conda.installed(programs.outside), sandbox.system]
    return Mount(layers.get("service", f"an empty {service}", key, fill) / "files", seen_at)


def _script(service: Service, programs: str, files: str) -> str:
    settings = {
        "title": str(service),
        "programs": programs,
        "empty": f"{files}/data",
        "port": str(service.listens_on),
        "user": service.user or "",
        "password": service.password,
        "root_password": service.root_password,
    }
    lines = [f"{name}={shlex.quote(value)}" for name, value in settings.items()]
    lines.append(f"databases=({shlex.join(service.databases)})")
    parts = (Path(__file__).with_name(f"{name}.sh").read_text() for name in (service.kind, "server"))
    return "\n".join([*lines, *parts])


def _client_variables(service: Service) -> dict[str, str]:
    """Return the variables that the server's own clients read."""
    port = str(service.listens_on)
    if service.kind == "postgresql":
        user = service.user or "postgres"
        found = {"PGHOST": LOOPBACK, "PGPORT": port, "PGUSER": user, "PGPASSWORD": service.password}
        found["PGDATABASE"] = next(iter(service.databases), user)
    elif service.kind == "mysql":
        found = {"MYSQL_HOST": LOOPBACK, "MYSQL_TCP_PORT": port, "MYSQL_UNIX_PORT": f"/tmp/mysql-{port}.sock"}
    else:
        login = f":{quote(service.password, safe='')}@" if service.password else ""
        found = {"REDIS_HOST": LOOPBACK, "REDIS_PORT": port, "REDIS_URL": f"redis://{login}{LOOPBACK}:{port}"}
    return {name: value for name, value in found.items() if value}
