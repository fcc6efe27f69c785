import pytest
from projects import FILES, write_files


@pytest.fixture
def project(tmp_path):
    return write_files(tmp_path / "calc", FILES)
