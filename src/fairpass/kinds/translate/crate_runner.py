"""Builds a crate and tests it: first unit by unit with no C present, and then in the C library's place."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fairpass.core.sandbox import Sandbox
from fairpass.core.text import some_of
from fairpass.core.verdict import Reason
from fairpass.core.workspace import Mount, Workspace, new_file
from fairpass.environments.recipe import Recipe
from fairpass.kinds.translate import crates, rules, safe_exports, toolchain
from fairpass.kinds.translate.inside import places
from fairpass.kinds.translate.inside.difference import arguments, difference, unlike_output
from fairpass.kinds.translate.inside.library import Unit
from fairpass.kinds.translate.inside.memory import decode
from fairpass.kinds.translate.inside.replaying import OUT_OF_TIME, Call, calls_in
from fairpass.kinds.translate.inside.whole import Outcome
from fairpass.kinds.translate.prepared_library import PreparedLibrary
from fairpass.projects.patch_repair import try_submission
from fairpass.scoring import blame, inside

PUBLIC, ALL_CASES = (places.PUBLIC,), (places.PUBLIC, places.HIDDEN)

_MOST_RUNS = 8
_SLOWER_THAN_C, _LEAST_SECONDS = 10, 10


class CrateRefused(Exception):
    """A crate breaks a rule, or does not build."""

    def __init__(self, reason: Reason, detail: str, output: str = "") -> None:
        super().__init__(detail)
        self.reason, self.output = reason, output


class UnitFault(NamedTuple):
    """Why one unit is not verified."""

    reason: Reason
    detail: str


class Crate(NamedTuple):
    """A crate that has been built."""

    binary: bytes
    units: list[Unit]
    """The units that it exports, in order."""
    unsafe_share: float
    calls: Mapping[str, set[str]]
    """The names that each of its functions seems to call."""


@dataclass(frozen=True)
class CrateRunner:
    """Builds and tests crates against one C library."""

    prepared: PreparedLibrary
    recipe: Recipe
    sandbox: Sandbox
    folders: Sequence[Path]
    """The folders of the cases to use. No others are mounted, so feedback cannot give them away."""

    def build(self, patch: str) -> Crate:
        """Build a crate without running any of its code, or raise CrateRefused."""
        with self._opened(toolchain.rust().mounts) as workspace:
            files = _files_of(workspace, patch)
            for broken in rules.broken_in_source(files):
                raise CrateRefused(Reason.TAMPERING, broken)
            rust = {path: text for path, text in files.items() if path.endswith(".rs")}
            edition, library = crates.edition_in(files.get(crates.MANIFEST, "")), self.prepared.library
            binary, units = self._compiled(workspace, rust, edition)
            lacking = [unit for unit in library.units if unit.can_be_replaced and unit not in units]
            if (exported := safe_exports.with_exports(rust, library, lacking, edition)) != rust:
                with suppress(CrateRefused):  # The crate is not to blame if an export does not compile.
                    binary, units = self._compiled(workspace, exported, edition)
            return Crate(binary, units, rules.unsafe_share(rust), rules.calls_in(rust))

    def _compiled(
        self, workspace: Workspace, rust: Mapping[str, str], edition: str
    ) -> tuple[bytes, list[Unit]]:
        job, library = {"files": {**rust, crates.MANIFEST: crates.manifest(edition)}}, self.prepared.library
        result = inside.ask(workspace, "build", job, toolchain.VARIABLES)
        if not result.reply:
            raise CrateRefused(Reason.BUILD_FAILED, f"the build was stopped: {result.complaint}")
        if errors := result.reply.get("errors"):
            raise CrateRefused(
                Reason.BUILD_FAILED, " ".join(" ".join(errors.split("\n")[:2]).split()), errors
            )
        for broken in rules.broken_in_binary(library, result.reply["imports"], result.reply["libraries"]):
            raise CrateRefused(Reason.TAMPERING, broken)
        if undefined := result.reply["undefined"]:  # A crate with undefined symbols could not be loaded.
            raise CrateRefused(Reason.BUILD_FAILED, f"neither it nor libc defines {some_of(undefined)}")
        exports = set(result.reply["exports"])
        units = [unit for unit in library.in_order() if unit.export in exports and unit.can_be_replaced]
        return b"".join(workspace.read(str(places.CRATE))), units

    def faults_of(self, crate: Crate, units: Sequence[Unit]) -> dict[str, UnitFault]:
        """Return the faults by unit. The sandbox holds neither the C code nor the expected results."""
        rust = {unit.name for unit in crate.units}
        with self._holding(crate, [self.prepared.mount(places.BARE_REPLAYER.parent)]) as workspace:
            return dict(
                self._replay(workspace, places.BARE_REPLAYER, [one for one in units if one.cases], rust)
            )

    @contextmanager
    def whole(self, crate: Crate) -> Iterator[Callable[[Collection[str]], str]]:
        """Yield a function that reports which end-to-end test fails with the given units in Rust."""
        library = self.prepared.library

        def problem_with(rust: Collection[str]) -> str:
            if library.tests:
                return next(self._test(workspace, rust), "")
            reach = library.reach()
            callers = [unit for unit in library.outermost if not reach[unit.name].isdisjoint(rust)]
            return next(
                (fault.detail for _, fault in self._replay(workspace, places.REPLAYER, callers, rust)), ""
            )

        with self._holding(
            crate, [self.prepared.mount(places.REPLAYER.parent), self.prepared.c_files]
        ) as workspace:
            yield problem_with

    def _replay(
        self, workspace: Workspace, replayer: Path, units: Sequence[Unit], rust: Collection[str]
    ) -> Iterator[tuple[str, UnitFault]]:
        job = {
            "replayer": str(replayer),
            "folders": list(map(str, self.folders)),
            "rust": self._numbers(rust),
        }
        waiting = list(units)
        for _ in range(_MOST_RUNS):
            if not waiting:
                return
            first, numbers = waiting[0], self._numbers([unit.name for unit in waiting])
            result = inside.ask(workspace, "replaying", job | {"units": numbers})
            while waiting and (results := workspace.read(f"{places.RESULTS}/{numbers.pop(0)}")):
                unit = waiting.pop(0)
                lacking = set() if replayer == places.REPLAYER else set(unit.needs) - set(rust)
                if fault := self._fault_in(unit, calls_in(results[0]), lacking):
                    yield unit.name, fault
            if waiting and waiting[0] is first:  # The first unit hit the limit by itself.
                yield waiting.pop(0).name, UnitFault(*blame.explain_exit(result.process, self.recipe))
        for unit in waiting:
            yield unit.name, UnitFault(Reason.NOT_RUN, "the units before it used up the time or the memory")

    def _fault_in(self, unit: Unit, calls: list[Call], lacking: set[str]) -> UnitFault | None:
        library = self.prepared.library
        for place, case in enumerate(self.prepared.cases(library.number_of(unit.name), self.folders)):
            trouble, memory, output = calls[place] if place < len(calls) else Call()
            if problem := trouble or difference(library, unit, case, decode(memory), output):
                passed = {-1 - to.block for block in case.given for to in block.pointers.values()}
                for name in sorted(name for name in lacking if library.number_of(name) in passed):
                    return UnitFault(
                        Reason.MISSING_FUNCTION, f"it is given a pointer to {name}, which is not in the crate"
                    )
                return UnitFault(
                    _reason_for(trouble), f"after {arguments(library, unit, case.given)}, {problem}"
                )
        return None

    def _test(self, workspace: Workspace, rust: Collection[str]) -> Iterator[str]:
        for test, expected in self.prepared.outcomes.items():
            seconds = _LEAST_SECONDS + _SLOWER_THAN_C * expected.seconds
            job = {"test": test, "seconds": seconds, "rust": self._numbers(rust)}
            result = inside.ask(workspace, "whole", job, seconds=2 * seconds + _LEAST_SECONDS)
            try:
                if not expected.is_like(found := Outcome(*result.reply)):
                    yield f"in `{test}`, {_unlike(expected, found)}"
            except (TypeError, ValueError, AttributeError):  # The crate could have forged the reply.
                yield f"`{test}` was stopped: {result.complaint}"

    def _numbers(self, names: Collection[str]) -> list[int]:
        return [self.prepared.library.number_of(name) for name in names]

    def _opened(self, mounts: Sequence[Mount]) -> AbstractContextManager[Workspace]:
        return toolchain.opened(self.sandbox, self.recipe, mounts, self.recipe.timeout)

    @contextmanager
    def _holding(self, crate: Crate, mounts: Sequence[Mount]) -> Iterator[Workspace]:
        with self._opened([*mounts, *map(self.prepared.mount, self.folders)]) as workspace:
            workspace.write({places.CRATE.name: new_file(crate.binary, 0o755)})
            yield workspace


def _files_of(workspace: Workspace, patch: str) -> dict[str, str]:
    if len(patch) > 2 * crates.MOST_BYTES:
        raise CrateRefused(Reason.TOO_LARGE, f"the patch is larger than {2 * crates.MOST_BYTES >> 20} MB")
    patched = try_submission(workspace, patch)
    if patched.complaint:
        raise CrateRefused(
            Reason.PATCH_FAILED, f"a crate's patch must apply to an empty folder: {patched.complaint}"
        )
    contents = {path: (change.content or "").encode("latin-1") for path, change in patched.changes.items()}
    if sum(len(content) for path, content in contents.items() if path.endswith(".rs")) > crates.MOST_BYTES:
        raise CrateRefused(Reason.TOO_LARGE, f"it has more than {crates.MOST_BYTES >> 20} MB of Rust")
    if crates.ROOT not in contents:
        raise CrateRefused(Reason.NO_CODE, f"it has no {crates.ROOT}")
    return {path: content.decode(errors="replace") for path, content in contents.items()}


def _reason_for(trouble: str) -> Reason:
    if not trouble:
        return Reason.WRONG_ANSWER
    return Reason.TIMEOUT if trouble.startswith(OUT_OF_TIME) else Reason.CRASH


def _unlike(c: Outcome, rust: Outcome) -> str:
    if rust.status != c.status:
        outcome = "runs out of time" if rust.status is None else f"exits with {rust.status}"
        return f"C exits with {c.status}, and Rust {outcome}. {' '.join(rust.stderr.split())[-300:]}".strip()
    if rust.stdout != c.stdout:
        return unlike_output(c.stdout.encode("latin-1"), rust.stdout.encode("latin-1"))
    names = (name for name in {**c.digests, **rust.digests} if c.digests.get(name) != rust.digests.get(name))
    return f"C and Rust do not write the same to {next(names)[:200]}"
