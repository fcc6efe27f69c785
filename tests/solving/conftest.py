from contextlib import ExitStack
from itertools import count

import pytest
from scripted import serving

import fairpass


@pytest.fixture(autouse=True)
def _no_real_endpoint(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda script: stack.enter_context(serving(script))


@pytest.fixture
def run(tmp_path):
    """`fairpass.run` on a scripted server, into a new folder unless `out` is given."""
    folders = (tmp_path / f"solved-{number}" for number in count())
    return lambda tasks, server, **options: fairpass.run(
        tasks, **{"model": "scripted", "base_url": server.url, "out": next(folders), **options}
    )
