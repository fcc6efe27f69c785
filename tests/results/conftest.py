import csv
import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from fairpass.cli.app import app


@pytest.fixture
def printed():
    """A command's text and exit status, from this process. Bad input raises."""

    def command(*words):
        done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        return done.stdout, done.exit_code

    return command


@pytest.fixture
def answer(printed):
    """Its JSON, which may hold no NaN, with its exit status as `exit`."""

    def command(*words):
        text, status = printed(*words, "--json")
        return json.loads(text, parse_constant=pytest.fail) | {"exit": status}

    return command


@pytest.fixture
def table():
    """Writes each system's scores, and any columns about the tasks. A score of None has no row."""

    def write(scores, name="results.csv", **columns):
        with open(name, "w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["system", "task_id", "score", *columns])
            for system, row in scores.items():
                for number, score in enumerate(row):
                    if score is not None:
                        writer.writerow(
                            [system, f"t{number}", float(score), *(one[number] for one in columns.values())]
                        )
        return Path(name)

    return write
