import pytest
from projects import FILES, write_files


@pytest.fixture(autouse=True)
def _quick_validation(request):
    if "counting_runs" not in request.fixturenames:  # Those tests are about instability.
        request.getfixturevalue("two_reference_runs")


@pytest.fixture
def project(tmp_path):
    return write_files(tmp_path / "calc", FILES)
