"""Fetching dependencies through the user's own mirrors, which are served here on loopback."""

import base64
import hashlib
import io
import json
import tarfile
import zipfile

import pytest
from compiled_projects import MAVEN
from sample_project import commit, git, needs_network, write_files
from support import web_server

from fairpass.core.errors import BrokenTask
from fairpass.core.task import Context
from fairpass.environments import inference
from fairpass.environments.recipe import Recipe
from fairpass.environments.sources import SourcePinner
from fairpass.projects.runner import ReferenceChanges
from fairpass.projects.scorer import runner_for
from fairpass.projects.suite import Suite

pytestmark = [needs_network, pytest.mark.long]
PASSWORD, TOKEN = "open-sesame-seed", "Xk3f9QpLm2Zr8TbA"
GIT_HISTORIES = "find /opt/downloads -name .git"


@pytest.fixture
def passing_and_found(tmp_path, sandbox):
    """Builds a project, and gives the tests that pass offline, and the files that hold some text."""

    def build(files, *texts):
        recipe = SourcePinner([]).pin(Recipe(source=str(write_files(tmp_path / "project", files))))
        plan = next(inference.plans(recipe, None, False))
        with runner_for(recipe, Suite(fail_to_pass=()), plan, Context(sandbox)) as runner:
            with sandbox.open(runner.built.layout) as workspace:
                search = f"grep -rlE '{'|'.join(texts)}' /testbed /opt/downloads; {GIT_HISTORIES}"
                found = workspace.run(search, {}).process.stdout
            assert not any(text in repr(runner.built) for text in texts)
            run = runner.run("", ReferenceChanges(), 300)
            return run.results.passing or run.process.stdout, found.split()

    return build


def go_sum(files):
    listing = "".join(
        f"{hashlib.sha256(text.encode()).hexdigest()}  {name}\n" for name, text in sorted(files.items())
    )
    return "h1:" + base64.b64encode(hashlib.sha256(listing.encode()).digest()).decode()


def test_go_fetches_through_the_users_proxy_and_keeps_no_login(tmp_path, monkeypatch, passing_and_found):
    manifest = "module corp.invalid/one\n"
    texts = {"go.mod": manifest, "one.go": "package one\nconst One = 1\n"}
    module = {f"corp.invalid/one@v1.0.0/{name}": text for name, text in texts.items()}
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as zipped:
        for name, text in module.items():
            zipped.writestr(name, text)
    served = {
        "v1.0.0.zip": archive.getvalue(),
        "v1.0.0.mod": manifest,
        "v1.0.0.info": '{"Version": "v1.0.0"}',
    }
    write_files(tmp_path / f"proxy/{TOKEN}/corp.invalid/one/@v", served)
    files = {
        "go.mod": "module a\ngo 1.20\nrequire corp.invalid/one v1.0.0\n",
        "go.sum": f"corp.invalid/one v1.0.0 {go_sum(module)}\n"
        f"corp.invalid/one v1.0.0/go.mod {go_sum({'go.mod': manifest})}\n",
        "a_test.go": 'package a\nimport ("testing"; "corp.invalid/one")\n'
        "func TestA(*testing.T) {_ = one.One}",
    }
    with web_server(tmp_path / "proxy") as (url, _):
        monkeypatch.setenv("GOPROXY", f"{url}/{TOKEN},{url.replace('//', f'//me:{PASSWORD}@')}")
        assert passing_and_found(files, PASSWORD, TOKEN) == (["a_test.go::TestA"], [])


MIRROR = '[source.crates-io]\nreplace-with = "ours"\n'
CARGO_SETTINGS = {
    "a plain mirror": MIRROR + '[source.ours]\nregistry = "sparse+{url}/plain/"',
    "a mirror": MIRROR + '[source.ours]\nregistry = "sparse+{url}/{token}/"',
    "a registry as the mirror": MIRROR + '[registries.ours]\nindex = "sparse+{url}/{token}/"',
    "a registry": '[registries.ours]\nindex = "sparse+{url}/{token}/"',
    "a locked registry": '[registries.ours]\nindex = "sparse+{url}/{token}/"',
    "a registry in git": '[registries.ours]\nindex = "{url}/{token}/.git"',
}


@pytest.mark.parametrize("place", CARGO_SETTINGS)
def test_cargo_keeps_no_token_from_an_address_and_hides_a_released_copy(
    tmp_path, monkeypatch, passing_and_found, place
):
    package = '[package]\nname = "calc"\nversion = "{}"\nedition = "2021"\n'
    released = {
        "Cargo.toml": package.format("1.0.0"),
        "src/lib.rs": "pub fn one() -> i32 { 1 /* the answer */ }",
    }
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as tar:
        tar.add(write_files(tmp_path / "released", released), "calc-1.0.0")
    entry = {"name": "calc", "vers": "1.0.0", "deps": [], "features": {}}
    entry["cksum"] = hashlib.sha256(archive.getvalue()).hexdigest()
    registry = "" if "mirror" in place else ', registry = "ours"'
    files = {
        "Cargo.toml": package.format("2.0.0")
        + f'[dev-dependencies]\nold = {{ package = "calc", version = "1"{registry} }}\n',
        "src/lib.rs": "#[test] fn same() { assert_eq!(old::one(), 1); }",
        ".cargo/config.toml": "net.git-fetch-with-cli = true",  # Only git reads a plain folder over HTTP.
    }
    folder = "plain" if "plain" in place else TOKEN
    mirror = write_files(tmp_path / "mirror", {f"files/{folder}/calc/1.0.0/download": archive.getvalue()})
    with web_server(mirror) as (url, _):
        index = {"ca/lc/calc": json.dumps(entry), "config.json": json.dumps({"dl": f"{url}/files/{folder}"})}
        commit(mirror / folder, index)
        git(mirror / folder, "update-server-info")
        if "locked" in place:
            files["Cargo.lock"] = (
                'version = 4\n[[package]]\nname = "calc"\nversion = "1.0.0"\n'
                f'source = "sparse+{url}/{TOKEN}/"\nchecksum = "{entry["cksum"]}"\n'
                '[[package]]\nname = "calc"\nversion = "2.0.0"\n'
            )
        config = CARGO_SETTINGS[place].format(url=url, token=TOKEN)
        monkeypatch.setenv("CARGO_HOME", str(write_files(tmp_path / "cargo", {"config.toml": config})))
        assert passing_and_found(files, "the answer", TOKEN) == (["src/lib.rs::same"], [])


def test_maven_asks_the_users_mirror_and_says_what_it_lacks(tmp_path, monkeypatch, passing_and_found):
    with web_server(write_files(tmp_path / "mirror", {"empty": ""})) as (url, asked):
        mirror = f"<mirror><id>ours</id><url>{url}</url><mirrorOf>*</mirrorOf></mirror>"
        write_files(tmp_path, {".m2/settings.xml": f"<settings><mirrors>{mirror}</mirrors></settings>"})
        monkeypatch.setenv("HOME", str(tmp_path))
        with pytest.raises(BrokenTask, match=r"(?s)fetching the dependencies failed.*maven-resources-plugin"):
            passing_and_found(MAVEN.files, PASSWORD)
    assert asked
