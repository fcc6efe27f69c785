"""Applies a task's setup patch, and removes the builds, bytecode and file times that would reveal it."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from fairpass.core.workspace import Change, Layout, Mount, Workspace
from fairpass.environments import build, compiling, folders, sources
from fairpass.environments.build import BuiltEnvironment
from fairpass.environments.folders import is_plain_file
from fairpass.languages import syntax
from fairpass.projects.runner import ProjectRunner
from fairpass.sandbox.layers import START, Layers, remove_tree
from fairpass.sandbox.users import hand_over
from fairpass.text import diffs

_VERSION = 2
_FIXED_TIMES = (1_000_000_000, 1_000_000_000)
BUILT_COPY = re.compile(r"build/(?:lib|bdist)[^/]*/.*\.py|dist/.*\.(?:whl|egg|zip|tar\.gz)")


def apply_setup(runner: ProjectRunner, workspace: Workspace, withheld: Iterable[str]) -> None:
    runner.set_up(workspace)
    workspace.write({path: Change(None, 0, False) for path in withheld})


def shows_the_original(runner: ProjectRunner) -> bool:
    """Tell whether a patch could load a file as it was before the setup patch."""
    if not (runner.suite.setup_patch and (tree := runner.built.layout.tree)):
        return False
    if runner.context.sandbox.name != "bubblewrap":  # No other can cover the files beneath a workspace.
        return True
    built = (path.relative_to(tree) for top in ("build", "dist") for path in (tree / top).rglob("*"))
    return any(BUILT_COPY.fullmatch(str(path)) for path in built)


def without_the_original(runner: ProjectRunner, layers: Layers) -> ProjectRunner:
    """Return a runner on a tree that is already set up, so that a patch cannot load the removed code."""
    if not (runner.suite.setup_patch and runner.built.layout.tree):
        return runner
    built = as_it_starts(runner, list(runner.withheld), layers)
    return runner._replace(built=built, suite=runner.suite.model_copy(update={"setup_patch": ""}))


def as_it_starts(runner: ProjectRunner, withheld: list[str], layers: Layers) -> BuiltEnvironment:
    """Return the environment on a separate tree, with the setup patch applied.

    An overlay would not do, since its file times and built copies show what was changed. Nor would the
    compiled project, which holds the original code, so the new tree is compiled afresh.
    """
    built, layout = runner.built, runner.built.layout
    assert layout.tree
    changed = (file.path for file in diffs.parse(runner.suite.setup_patch))
    if has_a_foreign_install(runner) and any(map(syntax.language_of, changed)):
        return installed_again(runner, withheld, layers)
    tree = _starting_tree(runner, layout.tree, built.uncompiled, withheld, layers)
    return built._replace(layout=layout._replace(tree=tree))


def installed_again(runner: ProjectRunner, withheld: list[str], layers: Layers) -> BuiltEnvironment:
    """Return the environment as built from a source that is already set up, and lacks the withheld files."""
    built, layout = runner.built, runner.built.layout
    source = sources.fetch(runner.recipe, layers)
    source = source._replace(tree=_starting_tree(runner, source.tree, None, withheld, layers))
    again = layers.enter_context(
        build.built(runner.recipe, built.plan, layout.limits, runner.context.sandbox, source)
    )
    own = {mount.inside: mount for mount in (*layout.mounts, *again.layout.mounts)}
    layout = layout._replace(tree=again.layout.tree, mounts=tuple(own.values()))
    return built._replace(layout=layout, caches=again.caches, compiled=again.compiled)


def has_a_foreign_install(runner: ProjectRunner) -> bool:
    """Tell whether a script that fairpass does not control has run, and may have copied or compiled code."""
    plan = runner.built.plan
    return bool(runner.recipe.install or (plan.ecosystem and plan.install and not plan.build))


def _starting_tree(
    runner: ProjectRunner, original: Path, uncompiled: Path | None, withheld: list[str], layers: Layers
) -> Path:
    built = runner.built
    key = [_VERSION, original.parent.name, runner.suite.setup_patch, withheld]
    original = uncompiled or original

    def fill(layer: Path) -> None:
        draft = layer / "draft"
        # Hard links are safe, since a file is always removed before it is written.
        shutil.copytree(original, draft, symlinks=True, copy_function=os.link)
        hand_over(draft)
        layout = Layout(
            runner.built.layout.limits, (Mount(draft, runner.built.layout.folder, writable=True),)
        )
        with runner.context.sandbox.open(layout) as workspace:
            apply_setup(runner, workspace, withheld)
        _copy_without_traces(draft, original, layer / "tree")
        remove_tree(draft)
        if uncompiled:
            (layer / "tree").rename(draft)
            script, sandbox = built.build_script, runner.context.sandbox
            compiling.compile_copy(draft, layer / "tree", script, built.layout, built.variables, sandbox)
            remove_tree(draft)
        hand_over(layer / "tree")

    return layers.get(START, f"{runner.built.facts['source']}, as a task starts", key, fill) / "tree"


def _copy_without_traces(draft: Path, original: Path, tree: Path) -> None:
    files = [str(path.relative_to(draft)) for path in draft.rglob("*") if is_plain_file(path)]
    edited = [
        name
        for name in files
        if is_plain_file(original / name) and not (draft / name).samefile(original / name)
    ]
    traces = folders.task_sets_among(files) | (set(filter(BUILT_COPY.fullmatch, files)) - set(edited))
    suffixes = {Path(name).suffix for name in edited}

    def copy(source: str, target: str) -> None:
        if os.path.relpath(source, draft) in traces:
            return
        # Copy these files, or the edited file would stand out as the only one that is not a hard link.
        if Path(source).suffix in suffixes and "/node_modules/" not in source[len(str(draft)) :]:
            shutil.copy(source, target)
            os.utime(target, _FIXED_TIMES)
        else:
            os.link(source, target)

    shutil.copytree(
        draft, tree, symlinks=True, copy_function=copy, ignore=shutil.ignore_patterns("__pycache__")
    )
    for folder, _, _ in os.walk(tree):
        os.utime(folder, _FIXED_TIMES)
