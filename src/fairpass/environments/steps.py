"""Runs one step of a build in a sandbox. This is the only time that foreign code has the network."""

import mmap
import os
import re
import ssl
import stat
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from fairpass.core.errors import BrokenTask
from fairpass.core.limits import Limits
from fairpass.core.sandbox import Sandbox
from fairpass.core.urls import MASK, redact
from fairpass.core.verdict import Reason
from fairpass.core.workspace import TREE, Layout, Mount, Workspace
from fairpass.environments import logins, pypi
from fairpass.sandbox import conda
from fairpass.sandbox.layers import GIGABYTE, Layers
from fairpass.sandbox.users import hand_over

TOOLS, VENV, UV, DOWNLOADS = "/opt/tools", "/opt/venv", "/opt/uv", "/opt/downloads"

VARIABLES = {
    "PATH": f"{VENV}/bin:{TOOLS}/bin:/usr/local/bin:/usr/bin:/bin",
    "VIRTUAL_ENV": VENV,
    "HOME": "/tmp",
    "USER": "sandbox",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "CARGO_HOME": f"{TREE}/.cargo-home",
}

LIMITS = Limits(cpu=7200, memory=16 * GIGABYTE, processes=2048, output=GIGABYTE, disk=8 * GIGABYTE)
SCRATCH, _CERTIFICATES = "/opt/scratch", "/opt/certificates.pem"
_WHILE_BUILDING = {
    "PATH": f"{VARIABLES['PATH']}:{UV}/bin",
    "HOME": SCRATCH,
    "TMPDIR": SCRATCH,
    "UV_NO_CONFIG": "1",
    "UV_PYTHON_DOWNLOADS": "never",
    "UV_LINK_MODE": "copy",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}
_PROXIES = [
    case(f"{name}_proxy") for name in ("http", "https", "all", "no") for case in (str.lower, str.upper)
]
_NAME_CERTIFICATES = (
    "SSL_CERT_FILE",
    "PIP_CERT",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "CARGO_HTTP_CAINFO",
)
_ERROR_LINE = re.compile(r"^.*(?:\w(?:Error|Exception)\b|\berror\b|not found|cause: |╰─▶).*$", re.MULTILINE)
# Yarn writes an address percent-encoded, and .npmrc has it with no scheme.
_URL = re.compile(rb"""(?://|%2[Ff]%2[Ff])[^\s"'<>]+""")
_SHOWN_LOG = 3000
_SHORTEST_BARE_SECRET = 10
"""A shorter password may be a word that packages use, so in their files it is masked only within a URL."""


class RegistrySettings(NamedTuple):
    """A user's settings for a package registry. Only the steps that have the network are given them."""

    variables: Mapping[str, str] = {}
    files: Mapping[str, bytes] = {}
    """Files for the step's home folder, which is discarded after it."""
    secrets: Sequence[str] = ()
    """The passwords and tokens in those, which are masked in the step's log and its output files."""
    urls: Sequence[str] = ()
    """The addresses in those, whose logins and tokens are masked too."""


def from_conda(specs: list[str], seen_at: str, layers: Layers) -> Mount:
    def fill(layer: Path) -> None:
        try:
            conda.install(specs, layer / "files", seen_at)
        except conda.CondaError as error:
            problem = f"cannot get {', '.join(specs)} from conda-forge: {error}"
            raise BrokenTask(logins.redacted(problem), Reason.BROKEN_ENVIRONMENT) from None

    key = [specs, seen_at, conda.architecture()]
    return Mount(layers.get("tools", ", ".join(specs), key, fill) / "files", seen_at)


def uv(layers: Layers) -> Mount:
    return from_conda(["uv>=0.9"], UV, layers)


class BuildStep:
    """Runs scripts with the logins that they need, and masks the logins in everything that it returns."""

    def __init__(
        self, workspace: Workspace, variables: Mapping[str, str], registry: RegistrySettings
    ) -> None:
        self._workspace, self._registry = workspace, registry
        self._variables = {name: logins.put_back(value) for name, value in variables.items()}

    def run(self, doing: str, script: str) -> None:
        process = self._workspace.run(f"set -e\n{logins.put_back(script)}", self._variables).process
        if process.limit or process.status:
            log = logins.redacted(process.stdout, self._registry.urls, self._registry.secrets)
            log = log.strip()[-_SHOWN_LOG:]
            lines = [*log.splitlines()[-1:], *_ERROR_LINE.findall(log)] or [f"status {process.status}"]
            cause = process.limit or lines[-1].strip()[:300]
            raise BrokenTask(f"{doing} failed: {cause}\n{log}", Reason.BROKEN_ENVIRONMENT)

    def lines_of(self, path: str) -> list[str]:
        """Return a file's lines for the record, with every login masked."""
        text = redact(self._text_of(path))
        for token in logins.tokens_in(self._registry.urls).values():
            text = text.replace(token, MASK)
        return text.splitlines()

    def requirements_in(self, path: str) -> list[str]:
        """Return a file's lines without the task's logins. A later step puts the logins back."""
        return logins.take_out_known(self._text_of(path)).splitlines()

    def _text_of(self, path: str) -> str:
        return b"".join(self._workspace.read(path)).decode(errors="replace")


@contextmanager
def step(
    sandbox: Sandbox,
    layer: Path,
    mounts: Sequence[Mount],
    variables: Mapping[str, str],
    tree: Path | None = None,
    has_network: bool = True,
    registry: RegistrySettings = RegistrySettings(),  # noqa: B008
    shares_memory: bool = False,
) -> Iterator[BuildStep]:
    """Open a build step. Its downloads are discarded afterwards, so no build can poison another."""
    registry = registry._replace(
        urls=[*registry.urls, *logins.registries(os.environ), *logins.registries(variables)]
    )
    with tempfile.TemporaryDirectory(dir=layer, ignore_cleanup_errors=True) as scratch:
        for name, content in registry.files.items():
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_bytes(content)
        mounts = [*mounts, Mount(Path(scratch), SCRATCH, writable=True)]
        for mount in mounts:
            if mount.writable:
                mount.outside.mkdir(exist_ok=True)
                hand_over(mount.outside)
        network = _network_variables()
        if certificates := ssl.get_default_verify_paths().cafile:
            mounts.append(Mount(Path(certificates), _CERTIFICATES))
            network |= dict.fromkeys(_NAME_CERTIFICATES, _CERTIFICATES)
        folder = TREE if tree or any(mount.inside == TREE for mount in mounts) else "/tmp"
        layout = Layout(LIMITS, tuple(mounts), tree, folder=folder, network=has_network, reserves_memory=True)
        with sandbox.open(layout._replace(shares_memory=shares_memory)) as workspace:
            everything = {**VARIABLES, **_WHILE_BUILDING, **network, **registry.variables, **variables}
            yield BuildStep(workspace, everything, registry)
    if any(secrets := _secrets_in_files(registry)):
        for mount in mounts:
            if mount.writable:
                _mask_in(mount.outside, *secrets)


def _network_variables() -> dict[str, str]:
    variables = {name: os.environ[name] for name in _PROXIES if name in os.environ}
    variables |= dict.fromkeys(["UV_DEFAULT_INDEX", "PIP_INDEX_URL"], pypi.index_url())
    if extras := pypi.extra_index_urls():
        variables |= dict.fromkeys(["UV_EXTRA_INDEX_URL", "PIP_EXTRA_INDEX_URL"], " ".join(extras))
    return variables


def _secrets_in_files(registry: RegistrySettings) -> tuple[list[bytes], list[bytes]]:
    """Return what a build must not leave anywhere, and what it must not leave within a URL.

    A token is known only by its look, so outside a URL the same text may be a name that code needs.
    """
    anywhere, in_urls = set[str](), set[str]()
    for secret in {*logins.secrets_in([*registry.urls, *logins.known()]), *registry.secrets} - {""}:
        anywhere |= {secret} if len(secret) >= _SHORTEST_BARE_SECRET else {f":{secret}@", f"//{secret}@"}
    for address, token in logins.tokens_in(registry.urls).items():
        text = token if len(token) >= _SHORTEST_BARE_SECRET else address[-len(token) - 1 :]
        in_urls |= {text, quote(text, safe="")}
    return _longest_first(anywhere), _longest_first(in_urls)


def _longest_first(secrets: set[str]) -> list[bytes]:
    return sorted(map(os.fsencode, secrets), key=len, reverse=True)


def _masked(data: bytes, secrets: Sequence[bytes]) -> bytes:
    """Put stars over each secret, but not over the marks that set it apart in a URL."""
    for secret in secrets:
        bare = secret.strip(b":/@=") or secret
        data = data.replace(secret, secret.replace(bare, b"*" * len(bare)))
    return data


def _mask_in(folder: Path, anywhere: Sequence[bytes], in_urls: Sequence[bytes]) -> None:
    """Overwrite the secrets in the folder's files, which agents and submissions can read."""
    for path in (Path(parent, name) for parent, _, names in os.walk(folder) for name in names):
        found = path.lstat()
        if not (stat.S_ISREG(found.st_mode) and found.st_size):
            continue
        with suppress(PermissionError), path.open("rb") as file:
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
                if all(mapped.find(secret) < 0 for secret in (*anywhere, *in_urls)):
                    continue
            data = _URL.sub(lambda url: _masked(url[0], in_urls), _masked(file.read(), anywhere))
            if found.st_nlink > 1:  # The source's own lock file is needed whole for a later fetch.
                path.unlink()
                path.touch()
                os.chown(path, found.st_uid, -1)
            path.chmod(found.st_mode | stat.S_IWUSR)
            path.write_bytes(data)
            path.chmod(found.st_mode)
