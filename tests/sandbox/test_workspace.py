import os
import shutil
import socket

import pytest
from sample_project import BUGGY, FILES, FIX, FIXED, write_files
from support import podman_is_long, processes_named

from fairpass.core.limits import Limits
from fairpass.core.workspace import Change, Layout, Mount
from fairpass.environments.steps import VARIABLES
from fairpass.sandbox import backends, view
from fairpass.sandbox.client import WarmSandbox
from fairpass.sandbox.users import hand_over

LIMITS = Limits(cpu=1, memory=300 << 20, processes=16, output=1 << 20, disk=8 << 20)
PYTHON = 'LD_LIBRARY_PATH="${FAIRPASS_PYTHON%/bin/*}/lib" "$FAIRPASS_PYTHON" -c'


@pytest.fixture
def layout(tmp_path):
    tree = write_files(tmp_path / "tree", FILES)
    hand_over(tree)
    return Layout(LIMITS, tree=tree)


def run(sandbox, layout, script):
    with sandbox.open(layout) as workspace:
        return workspace.run(script, VARIABLES).process


def test_each_workspace_has_its_own_copy(sandbox, layout):
    script = "cat calc.py; ls /tmp; echo >calc.py; rm -r tests; mkdir tests; ls tests; echo >/tmp/left"
    assert [run(sandbox, layout, script).stdout for _ in range(2)] == [BUGGY] * 2
    assert (layout.tree / "calc.py").read_text() == BUGGY


def test_files_last_from_one_command_to_the_next_and_processes_do_not(sandbox, layout):
    marker = f"31.{os.getpid()}"
    with sandbox.open(layout) as workspace:
        assert workspace.write(workspace.try_patch(FIX).changes) == ""
        assert workspace.run(f"sleep {marker} & echo hello >note; exit 3", VARIABLES).process.status == 3
        assert processes_named(marker) == []
        assert (workspace.read("*.py"), workspace.read("note")) == ([FIXED.encode()], [b"hello\n"])


def test_only_a_writable_mount_can_be_written(sandbox, layout, tmp_path):
    folders = [write_files(tmp_path / name, {"old": ""}) for name in ("closed", "open")]
    for folder in folders:
        hand_over(folder)
    mounts = (Mount(folders[0], "/opt/closed"), Mount(folders[1], "/opt/open", writable=True))
    places = "/opt/closed /opt/open /usr/bin /opt/fairpass/guest /opt/fairpass/tree"
    script = f"for place in {places}; do (echo >$place/new) 2>/dev/null && echo $place; done"
    assert run(sandbox, layout._replace(mounts=mounts), script).stdout == "/opt/open\n"
    assert (folders[1] / "new").exists()


@pytest.mark.parametrize("has_overlay", [True, False])
def test_the_files_beneath_a_workspace_cannot_be_reached(layout, tmp_path, monkeypatch, has_overlay):
    guest = shutil.copytree(view.GUEST_FOLDER, tmp_path / "guest")
    if not has_overlay:  # This is how it fails before Linux 6.6.
        (guest / "mounts.py").write_text((guest / "mounts.py").read_text().replace("user.fairpass", "bad"))
    monkeypatch.setattr(view, "GUEST_FOLDER", guest)
    tree = write_files(tmp_path / "beneath", {"-a": "the original"})
    hand_over(tree)
    script = "cat ./-a; echo >./-a; grep -c overlay.*/testbed /proc/mounts; "
    script += "grep -rs 'the original' /opt/fairpass/tree /tmp /proc/*/cwd/ /proc/*/root/opt/fairpass/tree"
    with WarmSandbox(backends.choose("bubblewrap")) as sandbox:
        said = run(sandbox, layout._replace(tree=tree), script).stdout
    assert said == "the original0\n" or (has_overlay and said == "the original1\n")


def test_the_network_is_there_only_when_asked_for(sandbox, layout):
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = f'{PYTHON} "import socket; socket.create_connection({server.getsockname()!r})"'
        assert "ConnectionRefusedError" in run(sandbox, layout, script).stdout
        assert run(sandbox, layout._replace(network=True), script).status == 0


def test_a_command_has_no_privilege_and_sees_nothing_of_the_users(sandbox, layout, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "okapi")
    script = f"cat /proc/self/status; env; ls {layout.tree} {__file__} /proc/1/fd/; kill -9 1; echo alive"
    printed = run(sandbox, layout, script).stdout
    assert "CapEff:\t0000000000000000" in printed
    assert "NoNewPrivs:\t1" in printed
    assert "okapi" not in printed
    assert (printed.count("No such file"), printed.count("Permission denied")) == (2, 1)
    assert printed.endswith("alive\n")


@podman_is_long
@pytest.mark.parametrize(
    ("limit", "script"),
    [
        ("timeout", "while :; do :; done"),
        ("wall_timeout", "sleep 60"),
        ("output_limit", "cat /dev/zero"),
        ("process_limit", "for i in {1..40}; do sleep 9 & done; wait"),
        (
            "memory_limit",
            f"for i in 1 2 3; do {PYTHON} 'x = b\"x\" * 150_000_000; input()' < <(sleep 9) & done; wait",
        ),
    ],
)
def test_each_limit_has_its_own_reason(sandbox, layout, limit, script):
    if limit == "memory_limit":  # Touching that much memory can itself take a second.
        layout = layout._replace(limits=LIMITS._replace(cpu=10))
    assert run(sandbox, layout, script).limit == limit


def test_the_disk_is_limited(sandbox, layout):
    assert (
        "No space left" in run(sandbox, layout, "for i in {1..9}; do head -c 1M /dev/zero >$i; done").stdout
    )


def test_nothing_is_written_through_a_link(sandbox, layout):
    with sandbox.open(layout) as workspace:
        workspace.write({"link": Change("tests", 0o120000, True)})
        assert "symbolic link" in workspace.write({"link/test_calc.py": Change("", 0o644, True)})
        assert workspace.read("tests/test_calc.py") != [b""]


def test_a_workspace_on_the_same_mounts_inherits_no_process_port_or_segment(sandbox, layout):
    marker = f"32.{os.getpid()}"
    layout = layout._replace(keeps_processes=True, shares_memory=True)
    serve = "s = socket.create_server(('127.0.0.1', 8000)); socket.create_connection(('127.0.0.1', 8000))"
    leave = f"import ctypes, socket; ctypes.CDLL(None).shmget(7, 64, 0o1600); {serve}; s.accept()"
    look = "wc -l </proc/net/tcp; wc -l </proc/sysvipc/shm; echo $$"
    used = run(sandbox, layout, f'sleep {marker} & {PYTHON} "{leave}"; {look}').stdout.split()
    assert processes_named(marker) == []
    assert [int(count) > 1 for count in used[:2]] == [True, True]
    assert run(sandbox, layout, look).stdout.split() == ["1", "1", used[2]]


def test_a_tree_that_was_made_again_is_seen_as_it_is_now(sandbox, layout):
    assert run(sandbox, layout, "cat calc.py").stdout == BUGGY
    shutil.rmtree(layout.tree)
    hand_over(write_files(layout.tree, {"calc.py": FIXED}))
    assert run(sandbox, layout, "cat calc.py").stdout == FIXED


@pytest.mark.parametrize("sandbox_name", ["bubblewrap"], indirect=True)  # A container is never used twice.
def test_a_workspace_on_the_same_mounts_finds_no_file_that_the_last_one_left(sandbox, layout):
    folders = "find / -path /proc -prune -o -path /usr -prune -o -path /opt -prune -o -type d -writable"
    leave = f"{folders} -exec touch {{}}/left ';' ; {folders} -exec test -e {{}}/left ';' -print"
    layout = layout._replace(limits=LIMITS._replace(cpu=30))
    assert {"/tmp", layout.folder} <= set(run(sandbox, layout, leave).stdout.split())
    assert run(sandbox, layout, f"{folders} -exec test -e {{}}/left ';' -print").stdout == ""
