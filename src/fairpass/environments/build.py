"""Builds a plan in layers. Each layer has as few inputs as possible, so that tasks can share it."""

import json
import os
import platform
import shlex
import shutil
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from fairpass.core.content import content_key
from fairpass.core.errors import BrokenTask
from fairpass.core.limits import Limits
from fairpass.core.sandbox import Sandbox
from fairpass.core.text import counted
from fairpass.core.verdict import Reason
from fairpass.core.workspace import TREE, Layout, Mount
from fairpass.environments import compiling, ecosystems, folders, pins, sources, steps
from fairpass.environments.plan import BuildPlan
from fairpass.environments.recipe import HOST_PYTHON, Recipe
from fairpass.environments.services import servers
from fairpass.environments.sources import ProjectSource
from fairpass.environments.steps import DOWNLOADS, TOOLS, VENV, BuildStep, RegistrySettings
from fairpass.sandbox import conda
from fairpass.sandbox.layers import Layers, remove_tree
from fairpass.sandbox.view import GUEST_PARENT

_VERSION = 1
"""Part of every key. Raise it when a change here would alter what is built."""

_START_REPORTERS = (
    f"import sys; sys.path.insert(0, '{GUEST_PARENT}/guest'); import fairpass_reporters; "
    "del sys.path[0]; fairpass_reporters.start()"
)
# This writes a .pth file, since neither the test command nor a patch can keep an interpreter from reading
# such a file.
_INSTALL_REPORTERS = f"""
packages=$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))' 2>/dev/null ||
    python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))' 2>/dev/null) &&
    mkdir -p "$packages" && echo {shlex.quote(_START_REPORTERS)} >"$packages/fairpass-reporters.pth"
"""
# Try uv first, since it is quicker and can limit the build tools to a date. Then try pip, for what uv cannot
# do, such as `setup.py develop`. Last, have pip build with the locked tools in place of today's.
_QUICK_PIP = 'pip() { uv pip "$@" || python -m pip "$@" || python -m pip "$@" --no-build-isolation; }'
FIND_HOST_LIBRARIES = 'export LD_LIBRARY_PATH="${FAIRPASS_PYTHON%/bin/*}/lib"'
REPORT_COMMAND = f"""FAIRPASS_PROJECT=$PWD
fairpass-report() {{
    FAIRPASS_PROJECT=$FAIRPASS_PROJECT FAIRPASS_LIBRARY_PATH=${{LD_LIBRARY_PATH-}} \\
    LD_LIBRARY_PATH=${{FAIRPASS_PYTHON%/bin/*}}/lib "$FAIRPASS_PYTHON" -I -S -c \\
    'import sys; sys.path.append("{GUEST_PARENT}"); import guest.fairpass_runners as it; it.main()' "$@"
}}"""
"""Defines the shell function that runs a build tool's tests, and reports each of them."""


class BuiltEnvironment(NamedTuple):
    """An environment that is ready to open, with what its commands need."""

    layout: Layout
    variables: Mapping[str, str]
    setup: str
    """Shell lines to run before a command."""
    facts: Mapping[str, Any]
    """The versions and the fingerprint that are stored with each verdict."""
    before_tests: str = ""
    plan: BuildPlan = BuildPlan()
    uncompiled: Path | None = None
    """The tree as it was before the plan's `build`, if it has one."""
    caches: tuple[str, ...] = ()
    """The folders in the tree that hold dependencies."""
    compiled: tuple[str, ...] = ()
    """The other files and folders that the plan's `build` added to the tree."""
    start_services: str = ""

    @property
    def outputs(self) -> tuple[str, ...]:
        return (*self.caches, *self.compiled)

    @property
    def setup_with_services(self) -> str:
        """Shell lines to run before a command that may run the project."""
        return "\n".join(filter(None, [self.setup, self.start_services]))

    @property
    def build_script(self) -> str:
        return f"{self.setup}\n{REPORT_COMMAND}\n{self.plan.build}"


@contextmanager
def built(
    recipe: Recipe, plan: BuildPlan, limits: Limits, sandbox: Sandbox, source: ProjectSource | None = None
) -> Iterator[BuiltEnvironment]:
    """Build a plan, or find it in the cache, and keep it from being removed within the block.

    A `source` takes the place of the recipe's own files.
    """
    with Layers() as layers:
        if plan.uses_image:
            environment = _from_image(recipe, limits, sandbox)._replace(plan=plan)
        else:
            source = source or sources.fetch(recipe, layers)
            environment = _Builder(recipe, source, plan, sandbox, layers).build(limits)
        if services := recipe.services or plan.services:
            environment = _with_servers(environment, servers.install(services, sandbox, layers), recipe)
        yield environment


def _with_servers(
    environment: BuiltEnvironment, installed: servers.Servers, recipe: Recipe
) -> BuiltEnvironment:
    fingerprint = content_key(environment.facts["fingerprint"], json.dumps(installed.versions))
    return environment._replace(
        layout=installed.added_to(environment.layout),
        variables={**environment.variables, **installed.variables, **recipe.variables},
        facts={**environment.facts, "services": installed.versions, "fingerprint": fingerprint},
        start_services=installed.setup,
    )


def _from_image(recipe: Recipe, limits: Limits, sandbox: Sandbox) -> BuiltEnvironment:
    made_for = next((name for name in ("x86_64", "arm64") if f".{name}." in recipe.image), None)
    if conda.architecture(made_for) != conda.architecture():
        problem = f"its image is for {made_for} processors, and this is {conda.architecture()}"
        raise BrokenTask(problem, Reason.UNSUPPORTED)
    facts = {
        "image": recipe.image,
        "fingerprint": sandbox.image_id(recipe.image).removeprefix("sha256:")[:32],
    }
    masks = tuple(Mount(Path(os.devnull), path) for path in recipe.image_withheld)
    layout = Layout(limits, masks, image=recipe.image, folder=recipe.image_folder)
    setup = f"{recipe.image_setup}\ncd {shlex.quote(recipe.image_folder)}"
    # Remove .git, since the image's history may hold the fix.
    return BuiltEnvironment(layout, recipe.variables, setup, facts, f"rm -rf .git\n{_INSTALL_REPORTERS}")


class _Builder:
    def __init__(
        self, recipe: Recipe, source: ProjectSource, plan: BuildPlan, sandbox: Sandbox, layers: Layers
    ) -> None:
        self._recipe, self._plan, self._sandbox, self._layers = recipe, plan, sandbox, layers
        self._source = source
        specs = [f"python={plan.python}", *plan.tools] if plan.has_packages else list(plan.tools)
        self._tools = [steps.from_conda(specs, TOOLS, layers)] if specs else []
        self._host_python = {"python": platform.python_version()} if plan.python == HOST_PYTHON else {}
        self._setup = FIND_HOST_LIBRARIES if self._host_python else ""
        self._common_key = [
            _VERSION,
            specs,
            sandbox.system,
            *self._host_python.values(),
            *recipe.variables.items(),
            *plan.variables,
        ]
        self._variables = dict(plan.variables) | recipe.variables
        self._tools_date = pins.build_tools_date(plan)
        # Without PKG-INFO or a git history, setuptools-scm cannot work out a version, so it is given one.
        is_release = self._source.text_of("PKG-INFO")
        self._version = {} if is_release else {"SETUPTOOLS_SCM_PRETEND_VERSION": recipe.version or "99.0"}

    def build(self, limits: Limits) -> BuiltEnvironment:
        packages = self._packages(self._lock()) if self._plan.has_packages else None
        fetched = self._fetched() if self._plan.fetch else None
        project = self._project(packages, fetched)
        facts = json.loads((project / "facts.json").read_bytes())
        mounts = [*self._tools, Mount(project / "venv", VENV)]
        if self._plan.ecosystem:
            mounts.append(Mount((fetched or project) / "downloads", DOWNLOADS))
        # Go, Java and Node reserve far more memory than they use.
        layout = Layout(limits, tuple(mounts), project / "tree", reserves_memory=bool(self._plan.ecosystem))
        variables = steps.VARIABLES | {"CARGO_NET_OFFLINE": "true"} | self._variables
        caches = tuple(_caches_in(project / "tree", self._plan))
        environment = BuiltEnvironment(layout, variables, self._setup, facts, plan=self._plan, caches=caches)
        return self._compiled(environment, project) if self._plan.build else environment

    def _fetched(self) -> Path:
        plan = self._plan

        def fill(layer: Path) -> None:
            draft = layer / "draft"
            shutil.copytree(self._source.tree, draft, symlinks=True)
            if plan.prime:
                _copy_into(draft, self._primed(), as_links=False)
            mounts = Mount(draft, TREE, writable=True), Mount(layer / "downloads", DOWNLOADS, writable=True)
            with self._step(layer, {}, *mounts) as step:
                step.run("fetching the dependencies", plan.fetch)
            # A step ends by masking addresses, and Cargo would compile again what came from a changed one.
            if plan.precompile:
                with self._step(layer, {}, *mounts) as step:
                    step.run("compiling the dependencies", f"(\n{plan.precompile}\n) || true")
            (layer / "tree").mkdir()
            for name in _caches_in(draft, plan):
                (layer / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).rename(layer / "tree" / name)
            remove_tree(draft)

        # The scripts run the project's code, so no other project may share what they leave.
        locks = [(name, self._source.digest_of(name)) for name in plan.lock_files]
        key = [
            *self._common_key,
            self._recipe.source,
            self._recipe.folder,
            plan.fetch,
            plan.precompile,
            plan.caches,
            locks,
        ]
        label = f"the dependencies of {sources.label_of(self._recipe)} on {plan}"
        return self._layers.get("packages", label, key, fill)

    def _primed(self) -> Path:
        def fill(layer: Path) -> None:
            mounts = [*self._tools, Mount(layer / "tree", TREE, writable=True)]
            with steps.step(self._sandbox, layer, mounts, self._variables, has_network=False) as step:
                step.run("compiling the standard library", self._plan.prime)

        label = f"the standard library of {self._plan}"
        return self._layers.get("packages", label, [*self._common_key, self._plan.prime], fill) / "tree"

    def _compiled(self, environment: BuiltEnvironment, project: Path) -> BuiltEnvironment:
        layout, variables, script = environment.layout, environment.variables, environment.build_script

        def fill(layer: Path) -> None:
            added = compiling.compile_copy(
                project / "tree", layer / "tree", script, layout, variables, self._sandbox
            )
            caches = tuple(f"{name}/" for name in environment.caches)
            (layer / "outputs.json").write_text(
                json.dumps([one for one in added if not one.startswith(caches)])
            )

        label = f"{sources.label_of(self._recipe)} on {self._plan}"
        layer = self._layers.get("build", label, [project.name, script], fill)
        compiled = tuple(json.loads((layer / "outputs.json").read_bytes()))
        return environment._replace(
            layout=layout._replace(tree=layer / "tree"), uncompiled=project / "tree", compiled=compiled
        )

    def _lock(self) -> list[str]:
        plan = self._plan
        reads_source = any(TREE in requirement for wanted in plan.wishes for requirement in wanted)

        def fill(layer: Path) -> None:
            with self._step(layer, self._version, tree=self._source.tree if reads_source else None) as step:
                (layer / "pins.json").write_text(json.dumps(pins.lock(plan, step)))

        key = [
            *self._common_key,
            plan.wishes,
            str(plan.as_of),
            reads_source and self._source.key,
            *plan.locked,
        ]
        label = f"{sources.label_of(self._recipe)} on {plan}, as of {plan.as_of or 'today'}"
        return list(json.loads((self._layers.get("lock", label, key, fill) / "pins.json").read_bytes()))

    def _packages(self, locked: list[str]) -> Path:
        def fill(layer: Path) -> None:
            with self._step(layer, {}, Mount(layer / "venv", VENV, writable=True)) as step:
                pins.install(locked, self._plan, step)
                pins.compile_installed(step)

        key = [*self._common_key, locked, str(self._tools_date)]
        return self._layers.get("packages", f"{counted(len(locked), 'package')} on {self._plan}", key, fill)

    def _project(self, packages: Path | None, fetched: Path | None) -> Path:
        copies = [("tree", self._source.tree)]
        copies += [("venv", packages / "venv")] if packages else []
        copies += [("tree", fetched / "tree")] if fetched else []
        is_left_alone = not (self._plan.install or self._plan.python)

        def fill(layer: Path) -> None:
            for name, original in copies:
                _copy_into(layer / name, original, as_links=is_left_alone)
            mounts = [Mount(layer / "tree", TREE, writable=True), Mount(layer / "venv", VENV, writable=True)]
            if self._plan.ecosystem:
                mounts.append(Mount((fetched or layer) / "downloads", DOWNLOADS, writable=not fetched))
            with self._step(layer, self._version, *mounts) as step:
                facts = self._install(step)
            (layer / "facts.json").write_text(json.dumps(facts))
            for name, original in () if is_left_alone else copies:
                folders.share_unchanged(layer / name, original)

        key = [*self._common_key, self._source.key, packages and packages.name, self._plan.install]
        key += [
            self._version,
            *([self._plan.ecosystem, fetched and fetched.name] if self._plan.ecosystem else []),
        ]
        return self._layers.get("project", f"{sources.label_of(self._recipe)} on {self._plan}", key, fill)

    def _install(self, step: BuildStep) -> dict[str, Any]:
        lines = [self._setup, _QUICK_PIP]
        if self._tools_date:
            lines.append(f"export {pins.date_variable(self._plan)}")
        if self._host_python:
            lines.append(f'"$FAIRPASS_PYTHON" -m venv --without-pip {VENV}')
        step.run("installing the project", "\n".join([*lines, self._plan.install]))
        facts: dict[str, Any] = {"source": sources.label_of(self._recipe), "tools": self._versions()}
        if self._plan.python:
            step.run("preparing Python", f"{self._setup}\n{pins.COMPILE.format(TREE)}{_INSTALL_REPORTERS}")
        if self._plan.has_packages:
            step.run("listing the packages", "uv pip freeze --quiet --exclude-editable >/tmp/frozen.txt")
            facts["packages"] = step.lines_of("/tmp/frozen.txt")
        locks = step.lines_of("package-lock.json") + step.lines_of("Cargo.lock")
        locks += step.lines_of(f"{DOWNLOADS}/*.lock")
        return facts | {"fingerprint": content_key(json.dumps(facts), self._source.key, *locks)}

    def _versions(self) -> dict[str, str]:
        installed = {
            name: version for mount in self._tools for name, version in conda.installed(mount.outside).items()
        }
        wanted = ["python", *map(conda.name_in, self._plan.tools)]
        return {name: installed[name] for name in wanted if name in installed} | self._host_python

    def _step(
        self, layer: Path, variables: Mapping[str, str], *mounts: Mount, tree: Path | None = None
    ) -> AbstractContextManager[BuildStep]:
        uv = [steps.uv(self._layers)] if self._plan.has_packages else []
        ecosystem = ecosystems.BY_NAME.get(self._plan.ecosystem)
        return steps.step(
            self._sandbox,
            layer,
            [*self._tools, *uv, *mounts],
            {**variables, **self._variables},
            tree,
            registry=ecosystem.registry() if ecosystem else RegistrySettings(),
        )


def _caches_in(tree: Path, plan: BuildPlan) -> list[str]:
    """Return the outermost folders that match the plan's `caches`. A link does not count."""
    real = tree.resolve()
    found = {path for pattern in plan.caches for path in real.glob(pattern) if path.is_dir()}
    plain = (path for path in found if path.resolve() == path and found.isdisjoint(path.parents))
    return sorted(str(path.relative_to(real)) for path in plain)


def _copy_into(folder: Path, original: Path, as_links: bool) -> None:
    """Copy a folder's content into another, but never over a file that is there, nor through a link."""
    if not folder.exists():
        shutil.copytree(original, folder, symlinks=True, copy_function=os.link if as_links else shutil.copy2)
        return
    for path in original.iterdir():
        target = folder / path.name
        if path.is_dir() and not path.is_symlink() and not target.is_symlink() and not target.is_file():
            _copy_into(target, path, as_links)
        elif not os.path.lexists(target):
            shutil.copy2(path, target, follow_symlinks=False)
