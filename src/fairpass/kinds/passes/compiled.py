"""Turns each of a task's files into IR and an unoptimised object, once for all tasks that share them."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from fairpass.core.errors import BrokenTask
from fairpass.core.sandbox import Sandbox
from fairpass.core.verdict import Reason
from fairpass.core.workspace import Layout, Mount, Workspace
from fairpass.environments import sources
from fairpass.environments.recipe import Recipe
from fairpass.kinds.passes.inside.llvm import CLANG, HOW_TO_INSTALL, to_ir
from fairpass.kinds.passes.program import PassesProgram
from fairpass.sandbox.layers import Layers
from fairpass.sandbox.users import hand_over
from fairpass.scoring import inside
from fairpass.scoring.limits import limits_of

_FOLDER = "/opt/compiled"
_PROGRAMS = {"c": "/tmp/program.c", "c++": "/tmp/program.cpp", "llvm": "/tmp/program.ll"}
_DRIVER = "/tmp/driver.c"
_WITHOUT_A_MARK = ("sed", "1s/^\ufeff//")
_SECONDS = 600
_SHOWN_COMPLAINT = 2000


class Compiled(NamedTuple):
    """The IR and the object files of one program."""

    tree: Path | None
    mount: Mount
    own: int
    """The number of the file that is to be optimised."""
    files: Sequence[str]

    def complaint_about(self, number: int) -> str:
        """Return why a file did not compile, or an empty string if it did."""
        file = self.mount.outside / f"{number}.txt"
        return file.read_text(errors="replace") if file.exists() else ""

    @property
    def ir(self) -> Mount:
        return Mount(self.mount.outside / f"{self.own}.ll", f"{_FOLDER}/{self.own}.ll")

    @property
    def unoptimised(self) -> str:
        return f"{_FOLDER}/{self.own}.o"

    @property
    def others(self) -> list[str]:
        built = (number for number in range(len(self.files)) if not self.complaint_about(number))
        return [f"{_FOLDER}/{number}.o" for number in built if number != self.own]


def clang_version(recipe: Recipe, sandbox: Sandbox) -> str:
    with sandbox.open(Layout(limits_of(recipe, _SECONDS), folder="/tmp")) as workspace:
        process = workspace.run(shlex.join([*CLANG, "--version"]), inside.VARIABLES).process
    if process.status or process.limit:
        raise inside.missing("clang", HOW_TO_INSTALL)
    return process.stdout.partition("\n")[0]


@contextmanager
def compiled(target: PassesProgram, recipe: Recipe, version: str, sandbox: Sandbox) -> Iterator[Compiled]:
    with Layers() as layers:
        source = sources.fetch(recipe, layers) if recipe.source else None
        tree = source.tree if source else None
        own = str(PurePosixPath(target.file or _PROGRAMS[target.language]))
        if target.file and _matching(own, tree) != [own]:
            raise BrokenTask(f"`file` must name one file, and not {own}")
        texts = {
            file: text for file, text in ((own, target.program), (_DRIVER, target.driver)) if text.strip()
        }
        files = sorted({own, *texts, *(file for pattern in target.link for file in _matching(pattern, tree))})

        def fill(layer: Path) -> None:
            (made := layer / "compiled").mkdir()
            hand_over(made)
            layout = Layout(limits_of(recipe, _SECONDS), (Mount(made, _FOLDER, writable=True),), tree)
            with sandbox.open(layout if tree else layout._replace(folder="/tmp")) as workspace:
                _compile(files, texts, target, workspace)

        how = [target.flags, to_ir(target.cost), target.may_be_unchecked]
        key = [version, sandbox.system, source and source.key, files, texts, *how]
        layer = layers.get("compiled", sources.label_of(recipe) or "a task's own program", key, fill)
        made = Compiled(tree, Mount(layer / "compiled", _FOLDER), files.index(own), files)
        if complaint := made.complaint_about(made.own):
            raise BrokenTask(complaint)
        yield made


def _matching(pattern: str, tree: Path | None) -> list[str]:
    if tree is None:
        raise BrokenTask("`file` and `link` need a `source`, under `environment`")
    path = PurePosixPath(pattern)
    is_within = path.parts and not path.is_absolute() and ".." not in path.parts
    found = []
    with suppress(ValueError):  # A misplaced `**` raises ValueError.
        if is_within:
            found = [str(file.relative_to(tree)) for file in tree.glob(pattern) if file.is_file()]
    if not found:
        raise BrokenTask(f"the source has no file {pattern}", Reason.BROKEN_ENVIRONMENT)
    return found


def _compile(files: list[str], texts: Mapping[str, str], target: PassesProgram, workspace: Workspace) -> None:
    """Compile the files. If the program need not link, one that fails leaves a complaint, and no more."""
    for file, text in texts.items():
        workspace.run(f"cat >{file}", inside.VARIABLES, stdin=text)
    for number, file in enumerate(files):
        path, ir = os.path.join(".", file), f"{_FOLDER}/{number}.ll"
        suffix = PurePosixPath(file).suffix.lower()
        by_clang = (*CLANG, *target.flags, *to_ir(target.cost), "-o", "-", *["-xir"] * (suffix == ".bc"))
        to_text = _WITHOUT_A_MARK if suffix == ".ll" else by_clang
        to_object = [*CLANG, "-O0", "-c", ir, "-o", f"{_FOLDER}/{number}.o"]
        script = f"{shlex.join([*to_text, path])} >{ir} && {shlex.join(to_object)}"
        process = workspace.run(script, inside.VARIABLES).process
        if process.status or process.limit:
            why = process.limit or process.stdout.strip()[:_SHOWN_COMPLAINT]
            complaint = f"{file.removeprefix('/tmp/')} does not compile: {why}"
            if process.limit or not target.may_be_unchecked:
                raise BrokenTask(complaint)
            workspace.run(f"cat >{_FOLDER}/{number}.txt", inside.VARIABLES, stdin=complaint)
