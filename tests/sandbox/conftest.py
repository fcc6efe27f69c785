"""Makes this folder's tests one conformance suite, which every back end must pass."""

import pytest

from fairpass.sandbox import backends
from fairpass.sandbox.client import WarmSandbox


@pytest.fixture(scope="session")
def sandbox(sandbox_name, _own_cache):
    with WarmSandbox(backends.choose(sandbox_name)) as warm:
        yield warm
