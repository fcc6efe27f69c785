"""Optimises, links and tests one task's program in a workspace."""

import base64
import math
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from fairpass.core.errors import BrokenTask
from fairpass.core.sandbox import Sandbox
from fairpass.core.verdict import Check, Reason
from fairpass.core.workspace import Layout, Workspace
from fairpass.environments.recipe import Recipe
from fairpass.kinds.passes.compiled import Compiled, compiled
from fairpass.kinds.passes.failure import Failed, stop_at_a_limit
from fairpass.kinds.passes.inside.llvm import CLANG, HOW_TO_INSTALL, OPTNONE
from fairpass.kinds.passes.inside.optimise import AT
from fairpass.kinds.passes.program import PassesProgram, ProgramTest
from fairpass.kinds.passes.speed import OPTIMISED, Stopwatch
from fairpass.scoring import inside
from fairpass.scoring.limits import limits_of

_SUITE = "tests"
_SHOWN = 200
_SIGNALLED = range(129, 160)  # A higher status means that `main` returned a negative number.
# Output may be long or binary, so only its digest and its start leave the sandbox.
_TRYING = f"""bash -eo pipefail -c {{}} >/tmp/.printed 2>/tmp/.complaints; status=$?
sha256sum </tmp/.printed; head -c {_SHOWN} /tmp/.printed; printf '\\0'; tail -c {_SHOWN} /tmp/.complaints
exit $status"""


class Optimised(NamedTuple):
    """The sizes of a program after some passes."""

    sizes: dict[str, int]
    absent: list[str]
    """Passes that this LLVM lacks, and that were skipped."""


class Behaviour(NamedTuple):
    """What a program did in one test."""

    status: int
    digest: str
    start: str
    complaint: str

    @property
    def has_crashed(self) -> bool:
        return self.status in _SIGNALLED


class PassRunner(NamedTuple):
    """A workspace that holds one compiled program."""

    target: PassesProgram
    recipe: Recipe
    compiled: Compiled
    workspace: Workspace

    @property
    def stopwatch(self) -> Stopwatch:
        return Stopwatch(self.workspace, self.recipe, self._linked_with, self.target.cases)

    @property
    def _linked_with(self) -> list[str]:
        # IR does not say what it was compiled from, so it may need C++'s library too.
        is_all_c = self.target.language == "c" and all(file.endswith(".c") for file in self.compiled.files)
        libraries = ["-lm"] if is_all_c else ["-lstdc++", "-lm"]
        return [*self.compiled.others, *self.target.flags, *libraries]

    def optimise(self, passes: Sequence[str], object_file: str = OPTIMISED) -> Optimised:
        job = {"ir": self.compiled.ir.inside, "passes": passes, "unit": self.target.cost}
        reply, process = inside.ask(self.workspace, "optimise", job | {"object_file": object_file})
        if reply is None:
            lines = process.stdout.splitlines()
            places = [line for line in lines if line.startswith(AT)]
            stop_at_a_limit(process, f"LLVM, {places[-1]}," if places else "LLVM", self.recipe)
            if not places:
                raise BrokenTask(f"LLVM cannot load the program: {process.stdout.strip()[-1000:]}")
            last_words = "" if lines[-1] == places[-1] else f": {lines[-1][:_SHOWN]}"
            raise Failed(Reason.CRASH, f"LLVM crashed {places[-1]}{last_words}")
        if "missing" in reply:
            raise inside.missing(reply["missing"], HOW_TO_INSTALL)
        if "refused" in reply:
            raise Failed(Reason.BUILD_FAILED, f"the IR is not valid: {reply['refused'].strip()[:1000]}")
        return Optimised(**reply)

    def saved(self, object_file: str) -> str:
        """Return an object file in base64, which `restore` can put into another workspace."""
        return base64.b64encode(b"".join(self.workspace.read(object_file))).decode()

    def restore(self, object_file: str, saved: str) -> None:
        self.workspace.run(f"base64 -d >{object_file}", inside.VARIABLES, stdin=saved)

    def forbids_passes(self) -> bool:
        return OPTNONE.encode() in b"".join(self.workspace.read(self.compiled.ir.inside))

    def link(self, own: str) -> None:
        words = [*CLANG, own, *self._linked_with]
        process = self.workspace.run(shlex.join([*words, "-o", "program"]), inside.VARIABLES).process
        stop_at_a_limit(process, "the linker", self.recipe)
        if process.status:
            raise Failed(Reason.BUILD_FAILED, f"it does not link: {process.stdout.strip()[:1000]}")

    def behaviour_in(self, test: ProgramTest, number: int) -> Behaviour:
        script = _TRYING.format(shlex.quote(test.command))
        variables = inside.VARIABLES | self.recipe.variables
        # A program that was given no case of its own may wait for input for ever.
        seconds = self.recipe.timeout if self.target.may_be_unchecked else math.inf
        process = self.workspace.run(script, variables, seconds, test.stdin).process
        stop_at_a_limit(process, f"test {number}", self.recipe)
        digest, _, rest = process.stdout.partition("\n")
        start, _, complaint = rest.rpartition("\0")
        return Behaviour(process.status, digest, start, complaint.strip())

    def run_tests(self, own: str, expected: Sequence[Behaviour], checks: list[Check]) -> None:
        """Link and test an object file. Add the results to `checks`, and raise Failed at a failure."""
        if not expected:
            return
        self.link(own)
        for number, (test, wanted) in enumerate(zip(self.target.all_tests, expected, strict=True), 1):
            try:
                _compare(self.behaviour_in(test, number), wanted, number)
            except Failed as failure:
                checks.append(Check(_SUITE, number, 1, failure.reason, str(failure)))
                if rest := len(expected) - number:
                    checks.append(Check(_SUITE, number + 1, rest, Reason.NOT_RUN))
                raise
            checks.append(Check(_SUITE, number, 1, Reason.PASSED))


def _compare(seen: Behaviour, wanted: Behaviour, number: int) -> None:
    if seen.status != wanted.status:
        reason = Reason.CRASH if seen.has_crashed else Reason.WRONG_ANSWER
        raise Failed(
            reason, f"test {number} ends with status {seen.status}, and unoptimised with {wanted.status}"
        )
    if seen.digest != wanted.digest:
        printed = f"{seen.start!r}, and unoptimised {wanted.start!r}"
        how = printed if seen.start != wanted.start else "the same start as when unoptimised, and another end"
        raise Failed(Reason.WRONG_ANSWER, f"test {number} prints {how}")


@contextmanager
def open_runner(
    target: PassesProgram, recipe: Recipe, clang: str, sandbox: Sandbox, seconds: float
) -> Iterator[PassRunner]:
    """Open a workspace in which each command gets `seconds` of CPU time."""
    with compiled(target, recipe, clang, sandbox) as made:
        mounts = (made.mount, inside.mount_beside(__file__))
        layout = Layout(limits_of(recipe, seconds), mounts, made.tree, reporting=False)
        with sandbox.open(layout if made.tree else layout._replace(folder="/tmp")) as workspace:
            yield PassRunner(target, recipe, made, workspace)
