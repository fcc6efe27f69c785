from typing import Annotated

import typer
from typer import Option

from fairpass.cli import options, results
from fairpass.core.errors import InputError


def compare(
    context: typer.Context,
    sources: results.Sources,
    top: Annotated[int, Option(metavar="N", min=2, help="How many systems to show.")] = 10,
    detect: Annotated[str, Option(metavar="POINTS", help="Say how many tasks this difference needs.")] = "3%",
    cluster: results.Cluster = None,
    gate: Annotated[
        bool, Option("--gate", help="Exit with 1 if a system is clearly worse than the baseline.")
    ] = False,
    baseline: Annotated[
        str | None, Option(metavar="NAME", help="For the gate. By default, the first system.")
    ] = None,
    margin: Annotated[
        str | None, Option(metavar="POINTS", help="The gate fails unless a larger fall is ruled out.")
    ] = None,
    systems: results.Systems = None,
    only: results.Only = None,
    since: options.Since = None,
    until: options.Until = None,
    adjusted: results.Adjusted = False,
    columns: results.Columns = None,
    as_json: options.Json = False,
) -> None:
    """Say which systems really differ: paired tests, ranks with ties, and a gate for CI."""
    from fairpass.analysis.results import comparison
    from fairpass.analysis.results import gate as gating

    to_detect = results.parse_points(detect, "--detect")
    allowed = None if margin is None else results.parse_points(margin, "--margin")
    loaded = results.load_all(context, sources)
    found, gated = comparison.compare(loaded.scored(), cluster, to_detect, top), None
    if not (gate or baseline or margin) and len(found.systems) > 1 and not found.pairs:
        raise InputError("no task has a result from two of the systems, so nothing can be paired")
    if gate or baseline or margin:
        if len(loaded.systems) < 2:
            raise InputError("the gate needs the results of a baseline and of another system")
        gated = gating.gate(loaded, loaded.find(baseline) if baseline else 0, allowed, cluster)
    if as_json:
        results.print_json(found, gate=gated)
    else:
        from fairpass.report.comparison import print_comparison, print_gate
        from fairpass.report.terminal import console

        print_comparison(terminal := console(), found, top)
        if gated:
            print_gate(terminal, gated)
    raise typer.Exit(int(bool(gated and not gated.passed)))
