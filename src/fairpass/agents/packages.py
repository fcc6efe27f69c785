"""Installs an agent's packages from PyPI or npm, on a Python or a Node that is not the project's."""

import json
import re
import shlex
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from fairpass.core.errors import BrokenTask, SetupError
from fairpass.core.sandbox import Sandbox
from fairpass.core.urls import redact
from fairpass.core.workspace import AGENT_STARTUP, Mount
from fairpass.environments import logins, steps
from fairpass.environments.ecosystems.javascript import registry as npm_registry
from fairpass.sandbox.cache import cache_folder
from fairpass.sandbox.layers import Layers

ROOT = "/opt/agent"
NPM = "npm:"
PYTHON, NODE = "python", "node"
DEFAULT_RUNTIMES = {PYTHON: "3.12", NODE: "22"}

_VERSION = 2
"""Part of each layer's key. Raise it when a change here would alter what is installed."""
_CONDA_NAMES = {PYTHON: "python", NODE: "nodejs"}
_RUN_STARTUP_FILE = (
    f"import os; os.path.exists('{AGENT_STARTUP}') and exec(open('{AGENT_STARTUP}').read(), {{}})"
)
_NPM_NOISE = re.compile(r"^(?:npm notice|.*npm error A complete log).*\n?", re.MULTILINE)
_FOUND = "/tmp/found"
_ONE_SHORT_TRY = {
    "npm_config_fetch_retries": "0",
    "npm_config_fetch_timeout": "10000",
    "UV_HTTP_RETRIES": "0",
    "UV_HTTP_TIMEOUT": "10",
}


class Packages(NamedTuple):
    """The packages that are installed for one runtime."""

    language: str
    files: Mount
    runtime: Mount


def language_of(package: str) -> str:
    return NODE if package.startswith(NPM) else PYTHON


def pinned(package: str, version: str) -> str:
    """Return the requirement for one version of a package."""
    return f"{package}{'@' if language_of(package) == NODE else '=='}{version}"


class Installer:
    """Installs packages for one runtime, such as Python 3.12, and keeps them in the cache."""

    def __init__(self, language: str, runtime_version: str, sandbox: Sandbox, layers: Layers) -> None:
        self._language, self._sandbox, self._layers = language, sandbox, layers
        self._spec = f"{_CONDA_NAMES[language]}={runtime_version or DEFAULT_RUNTIMES[language]}"
        self._runtime, self._prefix = f"{ROOT}/{language}", f"{ROOT}/{language}-packages"
        self._registry = npm_registry.user_settings() if language == NODE else steps.RegistrySettings()

    def release_of(self, package: str, wanted: str, retries: bool) -> str:
        """Ask the registry for the newest version that `wanted`, such as `latest` or `2.1`, stands for."""
        name = package.removeprefix(NPM)
        if self._language == NODE:
            # With no network, npm's usual pauses between tries come to over a minute.
            view = "npm view --json --fetch-retry-mintimeout=1000 --fetch-retry-maxtimeout=3000"
            script = f"PATH={self._runtime}/bin:$PATH {view} -- {shlex.quote(f'{name}@{wanted}')} version"
        else:
            requirement = name if wanted == "latest" else f"{name}=={wanted}" + ".*" * wanted[-1].isdigit()
            script = f"""echo {shlex.quote(requirement)} |
                uv pip compile --quiet --no-deps --no-header --no-annotate \
                --python {self._runtime}/bin/python -"""
        with _explaining(f"find {name}@{wanted}"):
            tools, variables = self._tools(), {} if retries else _ONE_SHORT_TRY
            with (
                tempfile.TemporaryDirectory(dir=cache_folder()) as scratch,
                steps.step(self._sandbox, Path(scratch), tools, variables, registry=self._registry) as step,
            ):
                step.run("the registry", f"{script} >{_FOUND}")
                versions = re.findall(r'(?:==|")(\d[\w.+!-]*)', "\n".join(step.lines_of(_FOUND)))
        if not versions:
            raise SetupError(f"{name} has no version {wanted}")
        return str(max(versions, key=lambda version: list(map(int, re.findall(r"\d+", version)))))

    def install(self, packages: Sequence[str], is_offline_after_download: bool = False) -> Packages:
        """Install packages. The scripts that npm packages run as they install can be denied the network."""
        names = [logins.take_out(package.removeprefix(NPM)) for package in packages]
        runtime, prefix, listed = self._runtime, self._prefix, shlex.join(names)
        npm = f"PATH={runtime}/bin:$PATH npm --global --prefix {prefix}"
        if self._language == PYTHON:
            online = f"""uv venv --quiet --allow-existing --python {runtime}/bin/python {prefix}
                uv pip install --quiet --compile-bytecode --python {prefix} -- {listed}
                cd {prefix}/lib/python*/site-packages
                echo {shlex.quote(_RUN_STARTUP_FILE)} >_0_fairpass.pth"""
            scripts = [(online, True)]
        elif is_offline_after_download:
            # Unlike `install`, `rebuild` fails if an optional dependency cannot be built.
            # Some agents make the programs that they carry executable on first use, when they are read-only.
            offline = f"""{npm} rebuild || {npm} rebuild -- {listed}
                find {prefix} -type f -path '*/vendor/*' ! -name '*.*' -exec chmod a+x {{}} +"""
            scripts = [(f"{npm} install --ignore-scripts -- {listed}", True), (offline, False)]
        else:
            scripts = [(f"{npm} install -- {listed}", True)]

        def fill(layer: Path) -> None:
            mounts = [*tools, Mount(layer / "files", prefix, writable=True)]
            for script, has_network in scripts:
                registry = self._registry if has_network else steps.RegistrySettings()
                with steps.step(
                    self._sandbox, layer, mounts, {}, has_network=has_network, registry=registry
                ) as step:
                    step.run("the installer", script)

        with _explaining(f"install {', '.join(packages)}", *packages):
            tools, key = self._tools(), [_VERSION, self._spec, names, len(scripts), self._sandbox.system]
            layer = self._layers.get("agent", ", ".join(names), key, fill)
        return Packages(self._language, Mount(layer / "files", prefix), tools[0])

    def _tools(self) -> list[Mount]:
        runtime = steps.from_conda([self._spec], self._runtime, self._layers)
        return [runtime, steps.uv(self._layers)] if self._language == PYTHON else [runtime]


def launchers(packages: Packages, package: str, layers: Layers) -> Mount:
    """Return a folder with a script that starts each program of one package, on the agent's own runtime.

    So neither that runtime nor the programs of its other packages come before the project's on the PATH, and
    the project's PYTHONPATH does not reach the agent.
    """
    commands = dict(_programs_of(packages, package.removeprefix(NPM)))

    def fill(layer: Path) -> None:
        (layer / "bin").mkdir()
        (layer / "bin").chmod(0o755)
        for name, command in commands.items():
            (layer / "bin" / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
            (layer / "bin" / name).chmod(0o755)

    return Mount(layers.get("launchers", package, commands, fill) / "bin", f"{ROOT}/bin")


def _programs_of(packages: Packages, package: str) -> Iterator[tuple[str, list[str]]]:
    """Yield the name of each program that a package declares, with the words that start it."""
    folder, prefix = packages.files.outside, packages.files.inside
    if packages.language == NODE:
        declared = json.loads((folder / "lib/node_modules" / package / "package.json").read_bytes()).get(
            "bin"
        )
        for name in declared if isinstance(declared, dict) else [package] * bool(declared):
            with (program := folder / "bin" / Path(name).name).open("rb") as file:
                is_a_script = re.match(rb"#!.*\bnode\b", file.readline(200))
            node = [f"{packages.runtime.inside}/bin/node"] if is_a_script else []
            yield program.name, [*node, f"{prefix}/bin/{program.name}"]
        return
    for record in folder.glob("lib/python*/site-packages/*.dist-info/RECORD"):
        if canonicalize_name(record.parent.name.partition("-")[0]) == canonicalize_name(package):
            for name in re.findall(r"^\.\./\.\./\.\./bin/([^/,]+),", record.read_text(), re.MULTILINE):
                yield name, [f"{prefix}/bin/python", "-I", f"{prefix}/bin/{name}"]


@contextmanager
def _explaining(doing: str, *packages: str) -> Iterator[None]:
    try:
        yield
    except BrokenTask as error:
        said = _NPM_NOISE.sub("", str(error)).strip() or error
        raise SetupError(redact(f"cannot {doing}: {said}", *packages)) from None
