"""SWE-smith's rows. A row's `patch` puts the bug in, so the reference is that patch in reverse."""

import re
from typing import Any

from fairpass.formats import swebench
from fairpass.formats.record import Record
from fairpass.kinds.repo import patches

_MIRROR = re.compile(r"swesmith/([\w.-]+?)__([\w.-]+)\.([0-9a-f]{7,40})")


def recognises(record: Record) -> bool:
    made_by_it = "image_name" in record or _MIRROR.fullmatch(str(record.get("repo")))
    return swebench.recognises(record) and bool(made_by_it) and not record.get("test_patch")


def read_task(record: Record) -> dict[str, Any]:
    # `base_commit`, where there is one, is of the mirror. The name gives the project's own.
    mirror = _MIRROR.fullmatch(record.text("repo", ""))
    repo = f"{mirror[1]}/{mirror[2]}" if mirror else record.text("repo", "")
    commit = mirror[3] if mirror else record.text("base_commit", "")
    image = record.text("image_name", "")
    image = f"swebench/{image}" if image.startswith("swesmith.") else image
    environment = {"project": repo, "image": image, "image_setup": swebench.USUAL_SETUP}
    bug = record.text("patch")
    return swebench.read_row(record, environment, repo, commit) | {
        "reference": patches.reverse(bug),
        "scorer": swebench.read_tests(record) | {"setup_patch": bug},
    }
