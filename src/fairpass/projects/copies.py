"""Hides other copies of the code that a task has taken out, such as those that pip carries."""

import os
from collections.abc import Collection
from pathlib import Path

from fairpass.core.workspace import Mount
from fairpass.environments.steps import DOWNLOADS
from fairpass.projects.runner import ProjectRunner
from fairpass.scoring.agent_env import PYTHON_ON_THE_PATH
from fairpass.text import diffs

_LONGEST_COMMON_LINE = len("return None")
# This runs on the project's own Python, which may be as old as 3.6. A copy may be of another version, so a
# quarter of the lines is enough for a match. If only a few lines match, the folder's name must match too.
# A project's own scripts are compared whatever their names, since one may be a bundle of the others.
_SEARCH = """\
import glob, json, os, sys, zipfile
from os.path import basename, dirname, realpath
(removed, downloads), copies, project = json.load(sys.stdin), {}, os.getcwd()
names = {basename(path) for path in removed}

def may_be_a_bundle(name):
    is_own = name.startswith(project) and "/node_modules/" not in name
    return is_own and name.endswith((".js", ".mjs", ".cjs"))

def compare(name, content, place):
    lines = {line.strip() for line in content.decode(errors="replace").splitlines()}
    for path, gone in removed.items():
        is_namesake = basename(path) == basename(name)
        shared = len(lines.intersection(gone)) if is_namesake or may_be_a_bundle(name) else 0
        is_sure = shared >= 5 or (is_namesake and basename(dirname(path)) == basename(dirname(name)))
        if 4 * shared > len(gone) and is_sure:
            copies[os.path.relpath(place) if place.startswith(project + "/") else place] = path

def examine(file):
    if file.endswith(".whl"):
        with zipfile.ZipFile(file) as wheel:
            for name in wheel.namelist():
                if basename(name) in names:
                    compare(name, wheel.read(name), file)
    elif os.path.relpath(file) not in removed:
        with open(file, "rb") as opened:
            compare(file, opened.read(), file)

for top in {project, downloads, *sys.path[1:], "/usr/share/python-wheels", *glob.glob("/usr/lib/python3*")}:
    for folder, _, files in os.walk(top):
        for name in files:
            if name in names or name.endswith(".whl") or may_be_a_bundle(os.path.join(folder, name)):
                try:
                    examine(realpath(os.path.join(folder, name)))
                except (OSError, zipfile.BadZipFile):
                    pass
for file, path in list(copies.items()):
    if os.path.isabs(file):
        bytecode = os.path.join(dirname(file), "__pycache__", basename(file)[:-len("py")])
        copies.update(dict.fromkeys(glob.glob(glob.escape(bytecode) + "*.pyc"), path))
with open("/tmp/reply.json", "w") as file:
    json.dump(copies, file, sort_keys=True)
"""


def find_copies(runner: ProjectRunner) -> dict[str, str]:
    """Find copies of the code that the setup patch removes, and map each copy to its original file.

    A path within the project is relative, and any other is absolute.
    """
    removed = {file.path: _lines_removed_from(file) for file in diffs.parse(runner.suite.setup_patch)}
    built = runner.built
    if not built.plan.python:
        setup = f"{built.setup}\n{PYTHON_ON_THE_PATH}\nPATH=/tmp/.bin:$PATH"
        runner = runner._replace(built=built._replace(setup=setup))
    # A solver's tree is compiled afresh, so what the plan's build makes is no copy.
    compiled = tuple(f"{name}/" for name in built.compiled)
    copies = runner.ask_python(_SEARCH, [removed, DOWNLOADS])
    return {copy: of for copy, of in copies.items() if not f"{copy}/".startswith(compiled)}


def without_copies(runner: ProjectRunner, copies: Collection[str]) -> ProjectRunner:
    """Return a runner that withholds the copies within the project, and masks the others."""
    masks = [Mount(Path(os.devnull), path) for path in copies if os.path.isabs(path)]
    layout = runner.built.layout.with_mounts(*masks)
    withheld = tuple(path for path in copies if not os.path.isabs(path))
    return runner._replace(built=runner.built._replace(layout=layout), withheld=withheld)


def _lines_removed_from(file: diffs.FileDiff) -> list[str]:
    before = {line.strip() for hunk in file.hunks for line in hunk.before}
    after = {line.strip() for hunk in file.hunks for line in hunk.after}
    return [line for line in before - after if len(line) > _LONGEST_COMMON_LINE]
