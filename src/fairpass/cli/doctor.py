import json

import typer

from fairpass.cli import options


def doctor(sandbox: options.Sandbox = None, as_json: options.Json = False) -> None:
    """Try this machine's isolation, and say how to mend what is missing."""
    from fairpass.engine.checkup import check_machine
    from fairpass.report.terminal import columns, console, plain

    findings = list(check_machine(sandbox))
    ready = all(finding.ok for finding in findings)
    if as_json:
        print(json.dumps({"ok": ready, "checks": [finding._asdict() for finding in findings]}, indent=2))
    else:
        table = columns("left", "left", "left")
        for name, ok, detail in findings:
            table.add_row(plain("ok", "green") if ok else plain("NO", "bold red"), name, plain(detail))
        console().print(table, "", "Ready to grade." if ready else "Not ready to grade safely.", sep="\n")
    raise typer.Exit(0 if ready else 1)
