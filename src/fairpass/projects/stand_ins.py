"""Puts something with no fix in the place of a project's releases, so that the tools that need them run."""

import os
import posixpath
import shutil
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path

from fairpass.core.workspace import Layout, Mount
from fairpass.environments.folders import is_plain_file
from fairpass.projects.calibration import StandIn
from fairpass.projects.releases import Release
from fairpass.projects.runner import ProjectRunner
from fairpass.projects.start import without_the_original
from fairpass.sandbox.layers import START, Layers
from fairpass.sandbox.users import hand_over

_COMPILED_CLASSES = ("**/target/classes", "**/build/classes/java/main")
_DOES_NOTHING = "module.exports = (value) => value;\n"


def for_grading(
    runner: ProjectRunner, releases: Sequence[Release], stand_in: StandIn | None, layers: Layers
) -> ProjectRunner:
    """Return a runner whose patches cannot load these releases, unless the tests need them."""
    if not (releases and stand_in) or stand_in == StandIn.NONE_WORKS:
        return runner
    runner = without_the_original(runner, layers)
    layout = put_in(runner.built.layout, releases, stand_in, layers)
    return runner._replace(built=runner.built._replace(layout=layout))


def put_in(layout: Layout, releases: Sequence[Release], stand_in: StandIn, layers: Layers) -> Layout:
    """Return a layout with stand-ins for these releases. Its tree must be as the task starts."""
    if not (releases and (tree := layout.tree)):
        return layout
    is_empty = stand_in == StandIn.EMPTY
    packages = [one for one in releases if not os.path.isabs(one.path)]
    mounted = [one for one in releases if os.path.isabs(one.path)]

    def fill(layer: Path) -> None:
        if packages:  # This needs a new tree, since a workspace can read the old one beneath its own.
            _copy_tree(tree, layer / "tree", packages, is_empty)
        for number, release in enumerate(mounted):
            _write(layer / str(number), release, layout, is_empty)
        for made in layer.iterdir():
            hand_over(made)

    key = [tree.parent.name, [one.path for one in releases], stand_in]
    layer = layers.get(START, "stand-ins for a project's releases", key, fill)
    covers = [Mount(layer / str(number), one.path) for number, one in enumerate(mounted)]
    kept = (one for one in layout.mounts if not any(_is_within(one.inside, cover) for cover in covers))
    return layout._replace(tree=layer / "tree" if packages else tree, mounts=(*kept, *covers))


def _copy_tree(tree: Path, copy: Path, packages: Sequence[Release], is_empty: bool) -> None:
    gone = {tree / one.path for one in packages}
    _link(tree, copy, lambda path: path in gone)
    for release in packages:
        if is_empty:
            (copy / release.path).mkdir()
            (copy / release.path / "index.js").write_text(_DOES_NOTHING)
        else:
            _link(tree / release.of[0], copy / release.path, lambda path: path.name == "node_modules")


def _write(target: Path, release: Release, layout: Layout, is_empty: bool) -> None:
    """Write the stand-in for a jar, or for a Python package, module, wheel or compiled file."""
    assert layout.tree
    mount = next(one for one in layout.mounts if _is_within(release.path, one))
    original = mount.outside / os.path.relpath(release.path, mount.inside)
    if original.suffix == ".jar":
        folders = [] if is_empty else [one for name in _COMPILED_CLASSES for one in layout.tree.glob(name)]
        _write_jar(target, original, release.of, folders)
    elif is_empty or not release.of:
        (target.mkdir if original.is_dir() else target.touch)()
    elif original.is_dir():
        _link(layout.tree / release.of[0], target, lambda path: path.name == "__pycache__")
    else:
        shutil.copy(layout.tree / release.of[0], target)


def _write_jar(target: Path, original: Path, packages: Sequence[str], compiled: Sequence[Path]) -> None:
    """Copy a jar with the project's own classes in place of the released ones. It may bundle others too."""
    own = {str(file.relative_to(folder)): file for folder in compiled for file in folder.rglob("*")}
    with zipfile.ZipFile(original) as old, zipfile.ZipFile(target, "w") as new:
        for name in dict.fromkeys(old.namelist()):
            if not f"/{posixpath.dirname(name)}".endswith(tuple(f"/{one}" for one in packages)):
                new.writestr(name, old.read(name))
        for name, file in own.items():
            if posixpath.dirname(name) in packages and is_plain_file(file):
                new.writestr(name, file.read_bytes())


def _link(folder: Path, copy: Path, is_left_out: Callable[[Path], bool]) -> None:
    def left_out(parent: str, names: list[str]) -> list[str]:
        return [name for name in names if is_left_out(Path(parent, name))]

    shutil.copytree(folder, copy, symlinks=True, ignore=left_out, copy_function=os.link)


def _is_within(path: str, mount: Mount) -> bool:
    return f"{path}/".startswith(f"{mount.inside}/")
