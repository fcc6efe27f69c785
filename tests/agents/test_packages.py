import io
import json
import tarfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from sample_project import needs_network
from support import in_a_thread, web_server

from fairpass.agents.install import exact_version
from fairpass.agents.packages import NODE, Installer
from fairpass.agents.spec import AgentSpec
from fairpass.sandbox.layers import Layers

pytestmark = [pytest.mark.long, needs_network]


def publish(name, address):
    manifest = {"name": name, "version": "1.2.3", "dist": {"tarball": f"{address}/{name}.tgz"}}
    content = json.dumps(manifest).encode()
    with tarfile.open(f"{name}.tgz", "w:gz") as tar:
        entry = tarfile.TarInfo("package/package.json")
        entry.size = len(content)
        tar.addfile(entry, io.BytesIO(content))
    listed = {"name": name, "dist-tags": {"latest": "1.2.3"}, "versions": {"1.2.3": manifest}}
    Path(name).write_text(json.dumps(listed))


def test_an_agent_comes_from_the_users_own_npm_registry(sandbox, tmp_path, monkeypatch):
    with web_server(tmp_path) as (address, asked), Layers() as layers:
        publish("ours", address)
        monkeypatch.setenv("npm_config_registry", address)
        assert exact_version(AgentSpec(name="ours", package="npm:ours", command="ours"), sandbox) == "1.2.3"
        found = Installer(NODE, "", sandbox, layers).install(["npm:ours@1.2.3"], True)
        assert (found.files.outside / "lib/node_modules/ours/package.json").is_file()
    assert "/ours.tgz" in asked


def test_a_registry_that_is_down_is_asked_once_if_a_release_is_known(sandbox, tmp_path, monkeypatch, caplog):
    spec = AgentSpec(name="known", package="npm:known", command="known")
    with web_server(tmp_path) as (address, _):
        publish("known", address)
        monkeypatch.setenv("npm_config_registry", address)
        exact_version(spec, sandbox)
    asked = []

    class Busy(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(503)

    with in_a_thread(HTTPServer(("127.0.0.1", 0), Busy)) as server:
        monkeypatch.setenv("npm_config_registry", f"http://127.0.0.1:{server.server_port}")
        assert exact_version(spec, sandbox) == "1.2.3"
    assert asked.count("/known") == 1
    assert "using known 1.2.3, as before" in caplog.text
