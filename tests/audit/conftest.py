import json
from itertools import count

import pytest
from support import run_command, write_lines


class Audit(dict):
    def status(self, item):
        return next(check["status"] for check in self["checks"] if check["id"] == item)

    def named(self, item):
        return next(check["tasks"] for check in self["checks"] if check["id"] == item)

    @property
    def flaws(self):
        found = {}
        for finding in self["findings"]:
            found.setdefault(finding["task_id"], {})[finding["flaw"]] = finding["evidence"]
        return found


@pytest.fixture
def audit(tmp_path):
    """`fairpass audit --json` on these rows, with its exit status as `exit`."""
    numbers = count()

    def audited(tasks, *options):
        number = next(numbers)
        file = write_lines(tmp_path / f"tasks-{number}.jsonl", tasks)
        done = run_command("audit", file, "--json", "--out", f"audit-{number}", *options)
        assert done.returncode < 2, done.stderr
        return Audit(json.loads(done.stdout), exit=done.returncode)

    return audited
