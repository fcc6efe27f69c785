"""`fairpass.judge`: measure a judge against a person's labels, and align it with them."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console

from fairpass.api.config import column_roles, no_progress, run_config
from fairpass.api.printable import Printable
from fairpass.api.served_page import ServedPage
from fairpass.core.errors import InputError
from fairpass.core.judge_arguments import (
    JudgeAlignArgs,
    JudgeCheckArgs,
    JudgeLabelArgs,
    LabelledArgs,
    OutputArgs,
)
from fairpass.core.option_types import paths_in
from fairpass.core.signatures import takes
from fairpass.core.tabular import flat_row
from fairpass.engine.run import default_folder
from fairpass.formats.rubrics import check_beside
from fairpass.judges import alignment
from fairpass.judges.check import JudgeReport, LabelledOutputs, check_live, check_stored
from fairpass.judges.judge_runner import JudgeRunner
from fairpass.judges.label_store import VOTES, LabelStore
from fairpass.judges.labelling import LabellingSession
from fairpass.judges.labels import as_verdicts, is_a_file, labels_of
from fairpass.judges.outputs import JudgedOutput, OutputSource, read_outputs
from fairpass.report.judges import about_drift, print_alignment, print_check
from fairpass.report.labelling.server import LabelServer
from fairpass.report.terminal import print_lines
from fairpass.stats.intervals import Estimate

__all__ = ["AlignResult", "CheckResult", "LabelSession", "align", "check", "label"]


@dataclass(frozen=True)
class CheckResult(JudgeReport, Printable):
    """A judge's agreement with the labels, and its consistency and biases. It has a row for each measure."""

    _called_a_judge: bool

    @property
    def ok(self) -> bool:
        return not (self._called_a_judge and (self.agreement.errors or self.probes.probe_errors))

    def rows(self) -> list[dict[str, Any]]:
        fooled = {f"fooled_by_{name}": rate for name, rate in self.probes.fooled.items()}
        measures = vars(self.agreement) | vars(self.probes) | fooled
        return [{"measure": name, **vars(one)} for name, one in measures.items() if isinstance(one, Estimate)]

    def to_json(self) -> dict[str, Any]:
        fields = super().to_json()
        return {**fields.pop("agreement"), **fields.pop("probes"), **fields}

    def print(self, terminal: Console) -> None:
        print_check(terminal, self)


@takes(JudgeCheckArgs)
def check(args: JudgeCheckArgs) -> CheckResult:
    """Measure a judge's agreement with labels, its consistency and biases, and what fools it."""
    if sum(map(bool, (args.scores, args.rubric, args.hacks))) > 1:
        raise InputError("check one judge at a time: --scores, --rubric or --hacks")
    if not (args.labels or _folder(args).is_dir()):
        raise InputError("give --labels: a column, a CSV file, or the folder of `judge label`")
    labelled = _labelled(_outputs(args), os.fspath(args.labels or _folder(args)), args.good)
    if args.scores:
        found = check_stored(labelled, list(args.scores), args.pass_from)
    else:
        runner = _runner(args, _folder(args) / "check")
        file = check_beside(Path(args.rubric)) if args.rubric else runner.folder / "check.json"
        found = check_live(labelled, runner, args.hacks, args.size, args.probes, file)
    return CheckResult(**vars(found), _called_a_judge=not args.scores)


@dataclass(frozen=True, kw_only=True)
class AlignResult(alignment.AlignmentReport, Printable):
    """The progress of an alignment. It has a row for each picked check, or else for each criterion."""

    _outputs: str

    def rows(self) -> list[dict[str, Any]]:
        return list(map(flat_row, self.picked or self.criteria))

    def print(self, terminal: Console) -> None:
        print_alignment(terminal, self, self._outputs)


@takes(JudgeAlignArgs)
def align(args: JudgeAlignArgs) -> AlignResult:
    """Draft criteria and checks, and pick those that match your grades.

    Each call goes as far as it can. The result's `next` says what to do before the next call.
    """
    outputs = _outputs(args)
    given = (str(args.labels), _labelled(outputs, str(args.labels), args.good)) if args.labels else None
    if not args.scores:
        found = alignment.align(outputs, given, _runner(args, _folder(args)), args.candidates, args.grades)
    elif given:
        found = alignment.align_stored(given[1], list(args.scores), args.grades, args.seed)
    else:
        raise InputError("--scores needs --labels")
    return AlignResult(**vars(found), _outputs=_as_command_line(args))


class LabelSession(ServedPage):
    """A labelling page, served at `url` until `close()`. Each choice is saved in `folder` at once."""

    def __init__(self, args: JudgeLabelArgs) -> None:
        self._args, self.folder = args, _folder(args)
        outputs = _outputs(args)
        self._labelling = LabellingSession(outputs, LabelStore(self.folder, outputs), args.vote, args.seed)
        self._server = LabelServer(self._labelling, args.port)
        super().__init__(self._server, args.browser)

    def print(self, terminal: Console) -> None:
        """Print how much has been saved, and the command to run next."""
        with self._server.lock:
            state, drift = self._labelling.state(), about_drift(self._labelling.store.drift().summary)
        align = (
            f"judge align {_as_command_line(self._args)} --out {shlex.quote(str(self.folder))} --judge MODEL"
        )
        command = f"arena {shlex.quote(str(self.folder / VOTES))}" if self._args.vote else align
        print_lines(
            terminal,
            "",
            f"{state['done']:,} of {state['total']:,} saved.",
            *drift,
            f"Next: fairpass {command}",
        )


@takes(JudgeLabelArgs)
def label(args: JudgeLabelArgs) -> LabelSession:
    """Serve a local page on which you grade outputs, or vote between two. This returns at once."""
    return LabelSession(args)


def _outputs(args: OutputArgs) -> list[JudgedOutput]:
    columns, needs_text = column_roles(args), True
    if isinstance(args, LabelledArgs):
        needs_text = not args.scores
        if args.labels and not (is_a_file(str(args.labels)) or Path(args.labels).is_dir()):
            columns["labels"] = str(args.labels)  # The column's name helps to find the header.
    tasks = None if args.tasks is None else os.fspath(args.tasks)
    return read_outputs(OutputSource(paths_in(args.sources), columns, tasks, needs_text))


def _labelled(outputs: list[JudgedOutput], source: str, good: str | None) -> LabelledOutputs:
    warnings: list[str] = []
    labels = labels_of(outputs, source, good, warnings)
    verdicts = as_verdicts(labels, good)
    if good is not None and verdicts is not None and not (verdicts == 1).any():
        raise InputError(f"by --good {good}, none of the labels is good")
    return LabelledOutputs(outputs, labels, verdicts, warnings)


def _folder(args: OutputArgs) -> Path:
    first, *others = paths_in(args.sources)
    return Path(args.out or default_folder(first, "judge", *(str(one.resolve()) for one in others)))


def _runner(args: LabelledArgs, folder: Path) -> JudgeRunner:
    config = run_config(args)._replace(out=None, checks=())
    return JudgeRunner(config, folder, paths_in(args.sources)[0], args.progress or no_progress)


def _as_command_line(args: OutputArgs) -> str:
    """Return the words with which another `judge` command reads the same outputs."""
    columns = ",".join(f"{role}={name}" for role, name in (args.columns or {}).items())
    options = ["--columns", columns] * bool(columns) + ["--tasks", str(args.tasks)] * bool(args.tasks)
    return shlex.join([*map(str, paths_in(args.sources)), *options])
