"""A URL with a login works, and its password is neither stored nor shown."""

import base64
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from sample_project import FILES, commit, git, only_result, publish, repo_task
from support import in_a_thread

from fairpass.environments import logins, sources
from fairpass.environments.recipe import Recipe
from fairpass.formats.native import build_task, task_to_json
from fairpass.sandbox.layers import Layers

LOGIN = "ci:pine%2Fapple%40tart"


@contextmanager
def private_server(folder):
    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] == "Basic " + base64.b64encode(b"ci:pine/apple@tart").decode():
                super().do_GET()
                return
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="test"')
            self.end_headers()

        def log_message(self, *_):
            pass

    with in_a_thread(ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))) as server:
        yield f"127.0.0.1:{server.server_port}"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRPASS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "*")
    return tmp_path / "cache"


def with_the_password(folder):
    return [file for file in folder.rglob("*") if file.is_file() and b"apple" in file.read_bytes()]


def fetched(**fields):
    with Layers() as layers:
        return sources.fetch(sources.SourcePinner([]).pin(Recipe(**fields)), layers).text_of("calc.py")


def test_a_git_source_is_fetched_with_its_token(project, cache):
    commit(project, FILES)
    git(project, "tag", "v1")
    git(project, "update-server-info")
    with private_server(project) as address:
        assert fetched(source=f"http://{LOGIN}@{address}/.git", commit="v1") == FILES["calc.py"]
    assert with_the_password(cache) == []


@pytest.mark.parametrize("variable", ["UV_DEFAULT_INDEX", "UV_INDEX", "PIP_EXTRA_INDEX_URL"])
def test_a_release_is_fetched_from_any_index(variable, tmp_path, cache, monkeypatch):
    publish(tmp_path / "index", FILES)
    with private_server(tmp_path / "index") as address:
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://{address}/unused")
        monkeypatch.setenv(variable, f"firm=http://{LOGIN}@{address}")
        assert fetched(source="pypi:my-calc==1.0") == FILES["calc.py"]
    assert with_the_password(cache) == []


def test_a_stored_task_has_no_login():
    url = f"https://{LOGIN}@firm.invalid"
    written = {
        "source": f"{url}/calc.git",
        "python": "3.11",
        "packages": (f"a @ git+{url}/a.git@v1#egg=a",),
        "install": f"pip install -i '{url}/simple' b; curl https://ci:$TOKEN@firm.invalid/c",
        "variables": {"NPM_CONFIG_REGISTRY": url, "TEST_SITE": "http://made:up@localhost"},
    }
    task = build_task(repo_task("", environment=written))
    assert "apple" not in task_to_json(task)
    assert "made:up" in task_to_json(task)
    assert task.environment.with_logins().model_dump(include=set(written)) == written


def test_a_build_gets_its_logins_and_leaves_none_behind(grade, project, cache, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"{LOGIN}@proxy.invalid:3128")
    script = (
        f"echo $ALL_PROXY | tee notes $VIRTUAL_ENV/pip.conf; echo 'https://{LOGIN}@firm.invalid' | grep %2F"
    )
    tasks = [
        repo_task(project, environment={"install": script, "test_command": "cat notes; python -m unittest"})
    ]
    result = only_result(grade(tasks, "reference"))
    assert (result.reason, "*@proxy.invalid" in result.output) == ("passed", True)
    tasks = [repo_task(project, environment={"install": f"{script}; echo $ALL_PROXY | tr @ ' '; false"})]
    detail = only_result(grade(tasks, "reference")).detail
    assert ("proxy.invalid" in detail, "apple" in detail) == (True, False)
    assert with_the_password(cache) == []


@pytest.mark.parametrize(
    ("path", "token"),
    [
        ("/Xk3f9QpLm2Zr8TbA/firm/wheels/python/simple/", "Xk3f9QpLm2Zr8TbA"),
        ("/F/firm/auth/7c9e6679-7425-40de-944b-e07fc1f90ae7/npm", "7c9e6679-7425-40de-944b-e07fc1f90ae7"),
        ("/simple?format=json&access_token=opensesame", "opensesame"),
        ("/repository/maven-releases-2024/FirmInternalWheels/simple", "no token"),
    ],
)
def test_a_token_in_a_registrys_path_is_masked(monkeypatch, path, token):
    monkeypatch.setenv("PIP_INDEX_URL", url := f"https://firm.invalid{path}")
    assert logins.redacted(f"403 for {url}.") == f"403 for {url}.".replace(token, "****")


def test_a_build_leaves_no_token_from_a_registrys_path(grade, project, cache, monkeypatch):
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "https://firm.invalid/Xk3f9Qapple2Zr8T/simple")
    spellings = (
        "https://files.invalid/dl/$token/a.tgz __archiveUrl=https%3A%2F%2Ffirm.invalid%2F$token%2Fa.tgz"
        r" https\://firm.invalid\:443/$token/.lastUpdated"
    )
    script = (
        "token=$(echo $PIP_EXTRA_INDEX_URL | cut -d/ -f4)\n"
        f'echo "$PIP_EXTRA_INDEX_URL {spellings}" | tee $VIRTUAL_ENV/pip.conf'
    )
    good = {"install": script, "test_command": "cat $VIRTUAL_ENV/pip.conf; python -m unittest"}
    tasks = [
        repo_task(project, environment=good),
        repo_task(project, "bad", environment={"install": f"{script}; false"}),
    ]
    for result in grade(tasks, "reference").results():
        said = result.detail + result.output
        assert ("firm.invalid/****" in said, "apple" in said) == (True, False)
    assert with_the_password(cache) == []
