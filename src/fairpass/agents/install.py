"""Makes an outside agent ready to start in any workspace: its packages, its settings and its command."""

import json
import logging
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from fairpass.agents import packages
from fairpass.agents.packages import NODE, PYTHON, Installer, Packages, language_of
from fairpass.agents.spec import LATEST, AgentSpec
from fairpass.core.errors import SetupError
from fairpass.core.sandbox import Sandbox
from fairpass.core.workspace import AGENT_HOME, RELAY_URL, Mount
from fairpass.sandbox.cache import recall, remember
from fairpass.sandbox.layers import Layers

_SETTINGS = f"{packages.ROOT}/settings"
_PYTHON_FIRST = re.compile(r"\A(\s*(?:\w+=\S*\s+)*)python[\d.]*\s")
_EXACT = re.compile(r"\d+\.\d+\.\d+\S*")
_RELEASES = "agent-releases"

log = logging.getLogger("fairpass")


class AgentInstall(NamedTuple):
    """An outside agent's command, with the mounts and the shell lines that make it available."""

    command: str
    mounts: tuple[Mount, ...] = ()
    setup: str = ""
    packages: tuple[Packages, ...] = ()
    spec: AgentSpec | None = None
    """It is None for a plain shell command."""

    @property
    def litter(self) -> tuple[str, ...]:
        return self.spec.litter if self.spec else ()

    @property
    def preface(self) -> str:
        """The user's instructions, which go before the task if the agent reads no file of instructions."""
        spec = self.spec
        return (
            f"{spec.instructions.strip()}\n\n"
            if spec and spec.instructions and not spec.instructions_file
            else ""
        )


def exact_version(spec: AgentSpec, sandbox: Sandbox) -> str:
    """Return the release that a spec stands for. If the registry is down, its last answer is used."""
    if not spec.package or _EXACT.fullmatch(spec.version):
        return spec.version if spec.package else ""
    key = packages.pinned(spec.package, spec.version)
    last: str = recall(_RELEASES, key) or ""
    try:
        with Layers() as layers:
            installer = _installer(language_of(spec.package), spec, sandbox, layers)
            version = installer.release_of(spec.package, spec.version, retries=not last)
    except SetupError as error:
        if not last:
            raise
        log.warning("using %s %s, as before: %s", spec.name, last, str(error).partition("\n")[0])
        return last
    remember(_RELEASES, key, version)
    return version


def completed(
    install: AgentInstall, wanted: Sequence[str], model: str, sandbox: Sandbox, layers: Layers
) -> AgentInstall:
    """Install an agent's packages and the `wanted` ones, and write its settings for this model."""
    spec = install.spec
    own = [packages.pinned(spec.package, spec.version)] if spec and spec.package else []
    assert not (own and spec and spec.version == LATEST), "the version must be settled first"
    others = [*(spec.install if spec else ()), *wanted]
    for language in (PYTHON, NODE):
        if names := [name for name in (*own, *others) if language_of(name) == language]:
            is_only_the_agent = names == own
            found = _installer(language, spec, sandbox, layers).install(names, is_only_the_agent)
            install = _with_packages(install, found, not is_only_the_agent)
            if spec and names[0] in own:
                launchers = packages.launchers(found, spec.package, layers)
                install = _with(install, [launchers], f'export PATH="{launchers.inside}:$PATH"')
    return _configured(install, spec, model, layers) if spec else install


def _installer(language: str, spec: AgentSpec | None, sandbox: Sandbox, layers: Layers) -> Installer:
    return Installer(language, getattr(spec, language, ""), sandbox, layers)


def _with(install: AgentInstall, mounts: Sequence[Mount], *lines: str) -> AgentInstall:
    return install._replace(mounts=(*install.mounts, *mounts), setup="\n".join([install.setup, *lines]))


def _with_packages(install: AgentInstall, found: Packages, is_on_the_path: bool) -> AgentInstall:
    """Mount packages. They go last on the PATH, so that the project's own programs come first."""
    mounts, command = [found.files, found.runtime], install.command
    if found.language == PYTHON:
        command = _PYTHON_FIRST.sub(rf"\1{found.files.inside}/bin/python ", command, count=1)
    path = ":".join(f"{mount.inside}/bin" for mount in mounts)
    install = install._replace(command=command, packages=(*install.packages, found))
    return _with(install, mounts, *[f'export PATH="$PATH:{path}"'] * is_on_the_path)


def _configured(install: AgentInstall, spec: AgentSpec, model: str, layers: Layers) -> AgentInstall:
    names = {"FAIRPASS_URL": RELAY_URL, "FAIRPASS_HOME": AGENT_HOME, "FAIRPASS_MODEL": model}
    import tomlkit  # It is slow to import, and grading has no use for it.

    dumps = tomlkit.dumps if spec.settings_file.endswith(".toml") else json.dumps
    files = {
        spec.settings_file: dumps(_filled(spec.settings, names)),
        spec.instructions_file: spec.instructions,
    }
    files.pop("", None)

    def fill(layer: Path) -> None:
        (layer / "files").mkdir()
        for name, text in files.items():
            (layer / "files" / name).parent.mkdir(parents=True, exist_ok=True)
            (layer / "files" / name).write_text(text, "utf-8")
        for path in layer.rglob("*"):  # The sandbox may run as another user.
            path.chmod(0o755 if path.is_dir() else 0o644)

    mount = Mount(layers.get("settings", f"{spec.name} on {model}", files, fill) / "files", _SETTINGS)
    variables = names | _filled(spec.variables, names)
    exports = shlex.join(f"{name}={value}" for name, value in variables.items())
    install = install._replace(
        command=f"exec </dev/null\n{install.command.strip()} {spec.arguments}".rstrip()
    )
    return _with(
        install, [mount], f"[ -d {AGENT_HOME} ] || cp -R {_SETTINGS} {AGENT_HOME}", f"export {exports}"
    )


def _filled(value: Any, names: Mapping[str, str]) -> Any:
    """Replace each `$NAME` in the texts within a value, and in its tables' keys."""
    if isinstance(value, dict):
        return {_filled(key, names): _filled(one, names) for key, one in value.items()}
    if isinstance(value, list):
        return [_filled(one, names) for one in value]
    return Template(value).safe_substitute(names) if isinstance(value, str) else value
