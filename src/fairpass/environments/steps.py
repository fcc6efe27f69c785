"""Runs one step of a build in a sandbox. This is the only time that foreign code has the network."""

import os
import re
import ssl
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from fairpass.core.errors import BrokenTask
from fairpass.core.limits import Limits
from fairpass.core.sandbox import Sandbox
from fairpass.core.verdict import Reason
from fairpass.core.workspace import TREE, Layout, Mount, Workspace
from fairpass.environments import pypi
from fairpass.sandbox import conda
from fairpass.sandbox.layers import GIGABYTE, Layers
from fairpass.sandbox.users import hand_over

TOOLS, VENV, UV = "/opt/tools", "/opt/venv", "/opt/uv"

VARIABLES = {
    "PATH": f"{VENV}/bin:{TOOLS}/bin:/usr/local/bin:/usr/bin:/bin",
    "VIRTUAL_ENV": VENV,
    "HOME": "/tmp",
    "USER": "sandbox",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "CARGO_HOME": f"{TREE}/.cargo-home",
}

_LIMITS = Limits(cpu=7200, memory=16 * GIGABYTE, processes=2048, output=GIGABYTE, disk=8 * GIGABYTE)
_SCRATCH, _CERTIFICATES = "/opt/scratch", "/opt/certificates.pem"
_WHILE_BUILDING = {
    "PATH": f"{VARIABLES['PATH']}:{UV}/bin",
    "HOME": _SCRATCH,
    "TMPDIR": _SCRATCH,
    "UV_NO_CONFIG": "1",
    "UV_PYTHON_DOWNLOADS": "never",
    "UV_LINK_MODE": "copy",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}
_PROXIES = [case(f"{name}_proxy") for name in ("http", "https", "no") for case in (str.lower, str.upper)]
_NAME_CERTIFICATES = (
    "SSL_CERT_FILE",
    "PIP_CERT",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "CARGO_HTTP_CAINFO",
)
_ERROR_LINE = re.compile(r"^.*(?:\w(?:Error|Exception)\b|\berror\b|not found|cause: |╰─▶).*$", re.MULTILINE)
_SHOWN_LOG = 3000


def from_conda(specs: list[str], seen_at: str, layers: Layers) -> Mount:
    def fill(layer: Path) -> None:
        try:
            conda.install(specs, layer / "files", seen_at)
        except conda.CondaError as error:
            problem = f"cannot get {', '.join(specs)} from conda-forge: {error}"
            raise BrokenTask(problem, Reason.BROKEN_ENVIRONMENT) from None

    key = [specs, seen_at, conda.architecture()]
    return Mount(layers.get("tools", ", ".join(specs), key, fill) / "files", seen_at)


def uv(layers: Layers) -> Mount:
    return from_conda(["uv>=0.9"], UV, layers)


class Step:
    def __init__(self, workspace: Workspace, variables: Mapping[str, str]) -> None:
        self._workspace = workspace
        self._variables = variables

    def run(self, doing: str, script: str) -> None:
        ending = self._workspace.run(f"set -e\n{script}", self._variables).ending
        if ending.limit or ending.status:
            log = ending.stdout.strip()[-_SHOWN_LOG:]
            said = [*log.splitlines()[-1:], *_ERROR_LINE.findall(log)] or [f"status {ending.status}"]
            cause = ending.limit or said[-1].strip()[:300]
            raise BrokenTask(f"{doing} failed: {cause}\n{log}", Reason.BROKEN_ENVIRONMENT)

    def lines_of(self, path: str) -> list[str]:
        return b"".join(self._workspace.read(path)).decode(errors="replace").splitlines()


@contextmanager
def step(
    sandbox: Sandbox,
    layer: Path,
    mounts: Sequence[Mount],
    variables: Mapping[str, str],
    tree: Path | None = None,
) -> Iterator[Step]:
    """Its downloads go with it, so that no build can leave a poisoned package for another."""
    with tempfile.TemporaryDirectory(dir=layer, ignore_cleanup_errors=True) as scratch:
        mounts = [*mounts, Mount(Path(scratch), _SCRATCH, writable=True)]
        for mount in mounts:
            if mount.writable:
                mount.outside.mkdir(exist_ok=True)
                hand_over(mount.outside)
        network = {name: os.environ[name] for name in _PROXIES if name in os.environ}
        network |= dict.fromkeys(["UV_DEFAULT_INDEX", "PIP_INDEX_URL"], pypi.index_url())
        if certificates := ssl.get_default_verify_paths().cafile:
            mounts.append(Mount(Path(certificates), _CERTIFICATES))
            network |= dict.fromkeys(_NAME_CERTIFICATES, _CERTIFICATES)
        folder = TREE if tree or any(mount.inside == TREE for mount in mounts) else "/tmp"
        with sandbox.open(Layout(_LIMITS, tuple(mounts), tree, folder=folder, network=True)) as workspace:
            yield Step(workspace, {**VARIABLES, **_WHILE_BUILDING, **network, **variables})
