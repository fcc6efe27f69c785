import gzip
import json
import shutil

import pytest
from support import GOOD, function_task, web_server, write_lines

from fairpass import InputError
from fairpass.formats.tasks import read_tasks


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    folder = tmp_path / "mirror"
    folder.mkdir()
    with web_server(folder) as (address, asked):
        monkeypatch.setenv("FAIRPASS_MIRROR", address)
        monkeypatch.setenv("FAIRPASS_CACHE", str(tmp_path / "cache"))
        yield folder, asked


def ids(name):
    return [task.id for task in read_tasks(name)]


def test_a_name_is_downloaded_once(mirror, grade):
    folder, asked = mirror
    write_lines(folder / "mbpp.jsonl", [function_task(reference=GOOD)])
    assert [grade(name, "reference").summary().passed for name in ("mbpp", "MBPP")] == [1, 1]
    assert asked == ["/mbpp.jsonl"]


def test_a_damaged_copy_is_fetched_again_and_must_match_the_first(mirror, tmp_path):
    folder, _ = mirror
    write_lines(folder / "mbpp.jsonl", [function_task("first")])
    cached = tmp_path / "cache/benchmarks/mbpp.jsonl"
    assert ids("mbpp") == ["first"]
    cached.write_text("")
    assert ids("mbpp") == ["first"]
    cached.unlink()
    write_lines(folder / "mbpp.jsonl", [function_task("changed")])
    with pytest.raises(InputError, match="If its publisher has changed it"):
        ids("mbpp")


def test_a_pinned_file_must_match(mirror, tmp_path):
    (mirror[0] / "HumanEval.jsonl.gz").write_bytes(gzip.compress(json.dumps(function_task()).encode()))
    with pytest.raises(InputError, match="SHA-256"):
        ids("humaneval")
    assert list((tmp_path / "cache/benchmarks").iterdir()) == []


def test_a_failed_download_records_nothing(mirror):
    with pytest.raises(InputError, match="cannot download"):
        ids("mbpp")
    (mirror[0] / "mbpp.jsonl").write_text("<html>Please log in</html>")
    with pytest.raises(InputError, match="not a file of tasks"):
        ids("mbpp")
    write_lines(mirror[0] / "mbpp.jsonl", [function_task()])
    assert ids("mbpp") == ["inc"]


def test_a_livecodebench_release_holds_the_earlier_ones(mirror):
    for part in "123":
        write_lines(mirror[0] / f"livecodebench-{part}.jsonl", [function_task(part)])
    assert ids("livecodebench-v2") == ["1", "2"]


@pytest.mark.parametrize(
    ("name", "file", "tasks"),
    [("humaneval", "HumanEval", 164), ("humaneval+", "HumanEvalPlus", 164), ("mbpp+", "MbppPlus", 378)],
)
def test_the_pins_are_those_of_the_publishers_files(mirror, data, name, file, tasks):
    shutil.copy(data / f"tasks/{file}.jsonl.gz", mirror[0])
    assert len(ids(name)) == tasks
