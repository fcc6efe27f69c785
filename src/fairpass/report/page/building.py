"""Gathers what the page shows, and writes it."""

import base64
import datetime
import hashlib
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from fairpass.analysis import cautions
from fairpass.analysis.results import slices
from fairpass.analysis.results.comparison import TOP, compare, ranked
from fairpass.analysis.results.loading import Choice, NothingGraded, load, runs_in
from fairpass.analysis.results.table import Results
from fairpass.analysis.summary import Summary
from fairpass.api.runs import Run
from fairpass.audit.checklist import PARTS
from fairpass.core.errors import InputError
from fairpass.core.text import counted, printable, some_of
from fairpass.core.verdict import Reason
from fairpass.formats.scores import name_of
from fairpass.report import figures, readings
from fairpass.report.page import charts
from fairpass.report.page.audits import audit_in
from fairpass.report.page.samples import PACK, Samples, packed

MOST_SAMPLES = 200_000
_MOST_IN_A_CHART = 4
_SIZES_OF_K = (*range(1, 11), 15, 20, 30, 50, 75, 100, 150, 200)
_FILES = Path(__file__).parent / "files"


class RunView(NamedTuple):
    name: str
    summary: Summary
    curve: charts.Chart | None


def write_page(sources: Sequence[Path], out: Path, choice: Choice, title: str | None = None) -> None:
    audits = {source: audit for source in sources if (audit := audit_in(source))}
    others = [source for source in sources if source not in audits]
    try:
        results = ranked(load(others, choice)) if others else None
    except NothingGraded:  # A run of errors alone has no score, and all the more need of a page.
        if not runs_in(others):
            raise
        results = None
    runs = _named(runs_in(others), results, is_narrowed=bool(choice.systems))
    views = [_view_of(name, folder) for name, folder in runs.items()]
    if (samples := sum(view.summary.samples for view in views)) > MOST_SAMPLES:
        raise InputError(f"a report holds at most {MOST_SAMPLES:,} samples, and these runs have {samples:,}")
    names = [*runs, *(f"Audit of {audit.name}" for audit in audits.values())]
    script = (_FILES / "page.js").read_text()
    parts = _template().generate(
        title=title
        or (names[0] if len(names) == len(sources) == 1 else some_of(list(map(name_of, sources)))),
        runs=views,
        audits=list(audits.values()),
        samples=Samples(runs),
        style=Markup((_FILES / "page.css").read_text()),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **(_across_systems(results) if results else {}),
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("w", encoding="utf-8") as file:
        file.writelines(parts)


def _named(folders: Sequence[Path], results: Results | None, is_narrowed: bool) -> dict[str, Path]:
    scored = {system.name: system.run for system in (results.systems if results else ()) if system.run}
    return scored | {str(one): one for one in folders if not (is_narrowed or one in scored.values())}


def _view_of(name: str, folder: Path) -> RunView:
    summary = (run := Run(folder)).summary(similarity=False)
    has_repeats = summary.samples > summary.tasks - summary.missing
    return RunView(
        name, summary, charts.pass_at_k(run.summary(k=_SIZES_OF_K, similarity=False)) if has_repeats else None
    )


def _across_systems(results: Results) -> Mapping[str, Any]:
    best = results.of_systems(range(min(_MOST_IN_A_CHART, len(results.systems))))
    warnings, comparison, over_time = list(results.warnings), None, None
    try:
        over_time = charts.over_time(slices.by_date(best), best.names)
    except InputError as error:
        warnings.append(f"Scores by date are left out. {error}.")
    try:
        if len(results.systems) > 1 or not results.systems[0].run:
            comparison = compare(results)
    except InputError as error:
        warnings.append(f"The systems are not compared: {error}.")
    costs = {
        title: charts.against_cost(comparison.standings, what)
        if comparison and comparison.pairs
        else charts.within_cost(best.scores[0], getattr(best.cells, what)[0], what)
        for title, what in (("Cost against score", "dollars"), ("Time against score", "seconds"))
    }
    return {
        "comparison": comparison,
        "warnings": dict.fromkeys([*warnings, *(comparison.warnings if comparison else ())]),
        "sliced": best.names,
        "slices": list(slices.by_columns(best)),
        "plots": {title: chart for title, chart in {**costs, "Score by date": over_time}.items() if chart},
    }


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FILES),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {name: value for name, value in vars(figures).items() if callable(value)}
    environment.filters |= {"counted": counted, "packed": packed, "number": "{:,}".format}
    environment.globals |= {
        "cautions": cautions,
        "charts": charts,
        "readings": readings,
        "Reason": Reason,
        "PACK": PACK,
        "PARTS": PARTS,
        "TOP": TOP,
        "today": datetime.date.today(),
        "version": version("fairpass"),
    }
    return environment.get_template("page.html")
