import csv
from pathlib import Path

import pytest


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
