"""Reads Harbor's task folders. As in Harbor, unknown keys in a `task.toml` are ignored."""

import codecs
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ValidationError, model_validator

from fairpass.core.errors import InputError
from fairpass.core.limits import MAX_TIMEOUT_SECONDS
from fairpass.formats.io.record import Record
from fairpass.formats.io.records import outermost_folders
from fairpass.formats.io.text_files import parse_toml, read_whole
from fairpass.formats.native import explain
from fairpass.kinds.harbor.inside.files import holding
from fairpass.kinds.harbor.settings import Network, Resources

CONFIG = "task.toml"
MAX_FOLDER_BYTES = 100 << 20

_MAX_CHARACTERS = 4 << 20
_CANARY = re.compile(r"\A(?:[ \t]*(?:<!--.*canary.*-->|#.*canary.*)[ \t]*(?:\n|\Z))*\s*\n?", re.IGNORECASE)
_SCRIPTS = {"tests": "test.sh", "solution": "solve.sh"}
_MEGABYTES = {"K": 1 / 1024, "M": 1, "G": 1024}
_MAIN = "main"

Json = dict[str, Any]
# A huge number is how a task says "no limit".
Seconds = Annotated[float, AfterValidator(lambda seconds: min(seconds, MAX_TIMEOUT_SECONDS))]


class EnvironmentConfig(BaseModel):
    """An `[environment]` table: the image and resources of a container."""

    docker_image: str = ""
    build_timeout_sec: Seconds = 600
    os: str = "linux"
    memory_mb: int | None = None
    storage_mb: int | None = None
    workdir: str = ""
    env: dict[str, str] = {}
    network_mode: Network | None = None
    allow_internet: bool | None = None
    gpus: int = 0
    tpu: Any = None
    mcp_servers: list[Any] = []
    healthcheck: Any = None

    @model_validator(mode="before")
    @classmethod
    def _with_older_sizes(cls, table: Any) -> Any:
        for name in ("memory", "storage") if isinstance(table, dict) else ():
            if isinstance(table.get(name), str):
                if not (size := re.fullmatch(r"(\d{1,9}(?:\.\d*)?) *([KMG])", table[name].strip().upper())):
                    raise ValueError(f"write `{name}` as 512M or 2G")
                table = {f"{name}_mb": int(float(size[1]) * _MEGABYTES[size[2]])} | table
        return table


class PhaseConfig(BaseModel):
    """The settings that the `[agent]`, `[verifier]` and `[solution]` tables share."""

    timeout_sec: Seconds | None = None
    user: str | int = ""
    network_mode: Network | None = None
    env: dict[str, str] = {}


class CollectConfig(BaseModel):
    """A command that gathers files from the agent's container before the tests run."""

    command: str
    service: str = _MAIN
    timeout_sec: Seconds = 60
    user: str | int = ""


class VerifierConfig(PhaseConfig):
    """The `[verifier]` table, which says where and how the tests run."""

    environment_mode: Literal["shared", "separate"] | None = None
    environment: EnvironmentConfig | None = None
    collect: list[CollectConfig] = []

    @property
    def is_separate(self) -> bool:
        return self.environment_mode == "separate" or self.environment is not None


class ArtifactConfig(BaseModel):
    """A path that is copied from the agent's container to the verifier's."""

    source: str
    exclude: list[str] = []
    service: str = _MAIN


class PackageConfig(BaseModel):
    """The `[task]` table, which names the task."""

    name: str = ""


def _as_table(artifact: Any) -> Any:
    return {"source": artifact} if isinstance(artifact, str) else artifact


class HarborConfig(BaseModel):
    """A whole `task.toml`."""

    task: PackageConfig = PackageConfig()
    metadata: dict[str, Any] = {}
    environment: EnvironmentConfig = EnvironmentConfig()
    agent: PhaseConfig = PhaseConfig()
    verifier: VerifierConfig = VerifierConfig()
    solution: PhaseConfig = PhaseConfig()
    artifacts: list[Annotated[ArtifactConfig, BeforeValidator(_as_table)]] = []
    steps: list[Any] = []

    @property
    def environments(self) -> tuple[EnvironmentConfig, EnvironmentConfig]:
        """The environments of the agent and of the verifier."""
        return self.environment, self.verifier.environment or self.environment


def what_is_unsupported(config: HarborConfig, folder: Path) -> str:
    """Describe what fairpass cannot run in a task, if anything.

    The words are to follow "a Harbor task" in a message.
    """
    environments = config.environments
    parts = ["environment", *["tests"] * config.verifier.is_separate]
    services = {one.service for one in config.artifacts} | {one.service for one in config.verifier.collect}
    found = {
        "of several steps": config.steps,
        "that uses Docker Compose": services - {_MAIN}
        or any((folder / part / "docker-compose.yaml").exists() for part in parts),
        "for Windows": any(environment.os.lower() != "linux" for environment in environments),
        "that needs a GPU or a TPU": any(environment.gpus or environment.tpu for environment in environments),
        "with MCP servers": any(environment.mcp_servers for environment in environments),
        "that waits for a service (`healthcheck`)": any(
            environment.healthcheck for environment in environments
        ),
    }
    return next((what for what, is_so in found.items() if is_so), "")


def folders_in(path: Path) -> list[Path]:
    """Return the folders of Harbor's tasks under a path, at any depth."""
    if path.name == CONFIG and _is_a_task(path.parent):
        return [path.parent]
    return outermost_folders(path, _is_a_task, lambda name: not name.startswith((".", "__")))


def _is_a_task(folder: Path) -> bool:
    """Return whether a folder is a Harbor task. A fairpass task file may be called task.toml too."""
    beside = ("instruction.md", "steps", "environment/Dockerfile", "tests/test.sh")
    return os.path.isfile(folder / CONFIG) and any(os.path.exists(folder / name) for name in beside)


def record_of(folder: Path) -> Record:
    """Convert a task's folder to a record in fairpass's own format, with every file that the task needs."""
    file = folder / CONFIG
    for own in (file, folder / "instruction.md"):
        if not Path(os.path.realpath(own)).is_relative_to(os.path.realpath(folder)):
            raise InputError(f"{own} is a link that leads out of the task's folder")
    try:
        config = HarborConfig.model_validate(parse_toml(read_whole(file, _MAX_CHARACTERS), file))
        return Record(_task(folder, config), str(file))
    except ValidationError as error:
        raise InputError(f"{file}: {explain(error)}") from None
    except OSError as error:
        raise InputError(f"cannot read {error.filename or file}: {error.strerror}") from None


def _task(folder: Path, config: HarborConfig) -> Json:
    tags = {name: str(one) for name, one in config.metadata.items() if isinstance(one, str | int | float)}
    task = {"id": config.task.name or folder.resolve().name, "tags": tags, "group": tags.get("category")}
    try:
        if unsupported := what_is_unsupported(config, folder):
            raise NotImplementedError(unsupported)
        scorer = _scorer(folder, config)
    except NotImplementedError as error:  # The other tasks of a set can still be run.
        return task | {"request": "", "scorer": {"kind": "harbor", "unsupported": str(error)}}
    default = Resources()
    limits = {
        "timeout": config.verifier.timeout_sec,
        "memory_mb": max(environment.memory_mb or default.memory_mb for environment in config.environments),
        "disk_mb": max(environment.storage_mb or default.disk_mb for environment in config.environments),
    }
    request = _CANARY.sub("", read_whole(folder / "instruction.md", _MAX_CHARACTERS), count=1)
    stop = {"seconds": config.agent.timeout_sec}
    return task | {"request": request, "environment": limits, "stop": stop, "scorer": scorer}


def _scorer(folder: Path, config: HarborConfig) -> Json:
    (environment, for_tests), verifier = config.environments, config.verifier
    tests, own_image = _files(folder, "tests"), None
    if verifier.environment and verifier.environment.docker_image:
        own_image, tests = _image(for_tests, []), []
    elif verifier.is_separate and _has(tests, "Dockerfile"):
        own_image, tests = {"files": tests, "build_seconds": for_tests.build_timeout_sec}, []
    elif not _has(tests, "test.sh"):
        raise InputError(f"{folder} has no tests/test.sh")
    files, solution = _files(folder, "environment"), _files(folder, "solution")
    if not (environment.docker_image or _has(files, "Dockerfile")):
        raise InputError(f"{folder} has no environment/Dockerfile, and its {CONFIG} names no `docker_image`")
    return {
        "kind": "harbor",
        "agent": _phase(config.agent, environment) | {"image": _image(environment, files)},
        "verifier": _phase(verifier, for_tests) | {"image": own_image},
        "separate": verifier.is_separate,
        "artifacts": [{"path": one.source, "exclude": one.exclude} for one in config.artifacts],
        "collect": [
            {"command": one.command, "seconds": one.timeout_sec, "user": str(one.user)}
            for one in verifier.collect
        ],
        "tests": tests,
        "solution": solution if _has(solution, "solve.sh") else [],
        "solution_variables": _resolved(config.solution.env),
    }


def _image(environment: EnvironmentConfig, files: list[Json]) -> Json:
    is_built_already = environment.docker_image and _has(files, "Dockerfile")
    files = [] if is_built_already else files
    return {"name": environment.docker_image, "files": files, "build_seconds": environment.build_timeout_sec}


def _phase(role: PhaseConfig, environment: EnvironmentConfig) -> Json:
    default = "no-network" if environment.allow_internet is False else "public"
    return {
        "folder": environment.workdir,
        "user": str(role.user),
        "network": role.network_mode or environment.network_mode or default,
        "variables": _resolved(environment.env | role.env),
    }


def _resolved(variables: Mapping[str, str]) -> dict[str, str]:
    """Replace `${NAME:-default}` with its default, since the host's variables never enter a sandbox."""
    resolved = dict(variables)
    for name, value in variables.items():
        if template := re.fullmatch(r"\$\{([^}:]+)(?::-(.*))?\}", value):
            if template[2] is None:
                raise NotImplementedError(f"that needs this machine's variable {template[1]}")
            resolved[name] = template[2]
    return resolved


def _has(files: list[Json], name: str) -> bool:
    return any(file["path"] == name and "folder" not in file for file in files)


def _files(task: Path, part: str) -> list[Json]:
    files, size = [], 0
    for path in _paths(task / part, task.resolve(), ()):
        name = path.relative_to(task / part).as_posix()
        if path.is_dir():
            files.append({"path": name, "mode": 0o755, "folder": True})
            continue
        if (size := size + path.stat().st_size) > MAX_FOLDER_BYTES:
            raise NotImplementedError(f"with more than {MAX_FOLDER_BYTES >> 20} MB in {part}/")
        content, is_a_script = path.read_bytes(), _SCRIPTS.get(part) == name
        if is_a_script:
            content = _runnable(content)
        can_run = is_a_script or path.stat().st_mode & 0o100
        files.append({"path": name, "mode": 0o755 if can_run else 0o644, **holding(content)})
    return files


def _runnable(script: bytes) -> bytes:
    """Return a script without a byte order mark or foreign line ends, which would stop it from running."""
    script = script.removeprefix(codecs.BOM_UTF8)
    first_end = re.search(rb"\r\n|\n|\r", script)
    return script.replace(first_end[0], b"\n") if first_end else script


def _paths(folder: Path, task: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Yield the files and folders within a folder. Links are followed, but must stay inside the task."""
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(task) or real in above:
            raise NotImplementedError(f"with a link that leads out of it, or in a circle: {path.name}")
        if path.is_dir() or path.is_file():
            yield path
            yield from _paths(path, task, (*above, real))
