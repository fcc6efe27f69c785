"""Runs browser tests with Playwright Test: the project's own if it has one, or fairpass's."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from fairpass.core.sandbox import Sandbox
from fairpass.core.workspace import TREE, Mount, new_file
from fairpass.environments import manifests, steps
from fairpass.environments.ecosystems.javascript import node_versions, registry
from fairpass.environments.sources import ProjectSource
from fairpass.kinds.browser.suites import BrowserSuite, for_a_script
from fairpass.sandbox.layers import Layers
from fairpass.sandbox.view import PACKAGES
from fairpass.scoring import inside

PACKAGE = "@playwright/test"
NODE_FOLDER = f"{inside.PARENT}/inside/node"

_OWN_RELEASE = f"{PACKAGE}@1.66.1"
_CLI = f"node_modules/{PACKAGE}/cli.js"
_OWN_NODE = f"{PACKAGES}/playwright/driver/node"
_ENDINGS = ("ts", "js", "mts", "mjs", "cts", "cjs")
# It lies beside the project's configuration, whose paths start from that folder. The first import notes the
# variables before that configuration sets any.
_CONFIG = """\
import adapt from "{node}/config.cjs";
import {{ chromium }} from "{package}";
{own};
export default adapt(own, chromium, process.cwd());
"""


def script(
    source: str, patience: float, arguments: Sequence[str], sandbox: Sandbox, layers: Layers
) -> BrowserSuite:
    suite = for_a_script("script.spec.ts", source, patience)._replace(arguments=arguments)
    return _configured(_with_our_own(suite, sandbox, layers), "")


def in_a_project(
    suite: BrowserSuite, paths: Sequence[str], sandbox: Sandbox, layers: Layers, has_node: bool
) -> BrowserSuite:
    assert suite.layout.tree
    tree, config = suite.layout.tree, _config_of(suite, paths)
    if cli := _nearest(paths[0], [_CLI], tree):
        suite = suite._replace(
            program=f"{'node' if has_node else _OWN_NODE} {shlex.quote(f'{TREE}/{cli}')} test"
        )
    else:
        suite = _with_our_own(suite, sandbox, layers)
    filters = ["^" + re.sub(r"[^\w/-]", r"\\\g<0>", f"{TREE}/{path}") + "(/|$)" for path in paths]
    folder = posixpath.join(TREE, posixpath.dirname(config)).rstrip("/")
    suite = suite._replace(folder=folder, arguments=[*filters, *suite.arguments])
    return _configured(suite.with_job(has_a_config=bool(config)), posixpath.basename(config))


def _config_of(suite: BrowserSuite, paths: Sequence[str]) -> str:
    """Return the path of the configuration that is nearest above the tests, or an empty string."""
    assert suite.layout.tree
    hidden = [path for path, change in suite.files.items() if change.content is not None]
    return _nearest(
        paths[0], [f"playwright.config.{ending}" for ending in _ENDINGS], suite.layout.tree, hidden
    )


def package_to_install(path: str, source: ProjectSource, built_tree: Path) -> str | None:
    """Return the folder of a package that asks for Playwright Test, if the app's build did not install it."""
    if _nearest(path, [_CLI], built_tree):
        return None
    for folder in _folders_above(path):
        manifest = posixpath.join(folder, "package.json")
        if any(
            manifests.read(source, manifest, kind, PACKAGE) for kind in ("devDependencies", "dependencies")
        ):
            return folder
    return None


def _folders_above(path: str) -> list[str]:
    return ["/".join(one.parts) for one in (PurePosixPath(path), *PurePosixPath(path).parents)]


def _nearest(path: str, names: Sequence[str], tree: Path, more: Sequence[str] = ()) -> str:
    candidates = (posixpath.join(folder, name) for folder in _folders_above(path) for name in names)
    return next((one for one in candidates if one in more or (tree / one).is_file()), "")


def _with_our_own(suite: BrowserSuite, sandbox: Sandbox, layers: Layers) -> BrowserSuite:
    """Mount Playwright Test at the root, where Node finds it from any folder."""

    def fill(layer: Path) -> None:
        node = steps.from_conda([f"nodejs={node_versions.USUAL}"], steps.TOOLS, layers)
        mounts = [node, Mount(layer / "files", TREE, writable=True)]
        with steps.step(sandbox, layer, mounts, {}, registry=registry.user_settings()) as step:
            step.run("installing Playwright Test", f"npm install --no-audit --ignore-scripts {_OWN_RELEASE}")

    modules = layers.get("packages", _OWN_RELEASE, [_OWN_RELEASE], fill) / "files/node_modules"
    layout = suite.layout.with_mounts(Mount(modules, "/node_modules"))
    return suite._replace(layout=layout, program=f"{_OWN_NODE} /{_CLI} test")


def _configured(suite: BrowserSuite, own_config: str) -> BrowserSuite:
    """Add the configuration that adapts the project's own, and is the same kind of module."""
    name = "fairpass.config.mts" if own_config.endswith((".mts", ".mjs")) else "fairpass.config.ts"
    own = f'import own from "./{own_config}"' if own_config else "const own = {}"
    config = new_file(_CONFIG.format(node=NODE_FOLDER, package=PACKAGE, own=own))
    path = posixpath.relpath(f"{suite.folder}/{name}", suite.layout.folder)
    return suite._replace(
        files={**suite.files, path: config}, arguments=[f"--config={name}", *suite.arguments]
    )
