import fairpass
from fairpass import starter
from fairpass.cli import shared


def demo(
    out: shared.Out = None,
    workers: shared.Workers = None,
    sandbox: shared.Sandbox = "bubblewrap",
    as_json: shared.Json = False,
) -> None:
    """Grade the built-in examples. Needs no data, key or model."""
    with shared.grading() as progress:
        run = fairpass.grade(
            "starter",
            starter.EXAMPLES,
            out=out or "fairpass-runs/demo",
            workers=workers,
            k=[1, 3],
            sandbox=sandbox,
            progress=progress,
        )
    if not as_json:
        from fairpass.report.demo import print_examples
        from fairpass.report.terminal import console

        print_examples(console(), list(run.results()))
    shared.print_run(run.summary(), as_json)
