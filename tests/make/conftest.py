import json

import pytest
from support import run_command


@pytest.fixture
def make():
    """`fairpass make ... --json`, with no key or endpoint from outside."""

    def made(*words, status=0, **variables):
        done = run_command("make", *words, "--json", OPENAI_API_KEY="", OPENAI_BASE_URL="", **variables)
        assert done.returncode == status, done.stderr
        return done.stderr if status == 2 else json.loads(done.stdout)

    return made


@pytest.fixture
def rows_in(tmp_path):
    return lambda name: [json.loads(line) for line in (tmp_path / name).read_text().splitlines()]
