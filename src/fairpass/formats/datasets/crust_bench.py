"""Reads CRUST-Bench, as its zip archive or its folders `CBench` and `RBench`.

Each project becomes a crate in the cache, with its interface in place and its C beside it, but no tests.
"""

import io
import re
import tomllib
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from fairpass.core.content import content_key
from fairpass.core.errors import InputError
from fairpass.formats.io.files import READ_ERRORS, members_of, open_member
from fairpass.formats.io.record import OnBadRow, Record
from fairpass.sandbox.layers import Layers

_C, _RUST = "CBench", "RBench"
_IN_A_PROJECT = re.compile(rf"(?:^|/)({_C}|{_RUST})/([^/]+)/(.+)")
_NOT_THE_LIBRARY = re.compile(r"test|example|benchmark|unity|CMakeCCompilerId|(?:^|/)bin/")
_NOT_NEEDED = re.compile(r"(?:target|metadata)/|(?:.*/)?\.")
_MOST_BYTES = 512 << 20
_REQUEST = (
    "Translate the C library {name} into Rust, by filling in each `unimplemented!()` of its Rust interface. "
    "Keep the signatures as they are. You may derive traits, and add what you need. Write safe Rust, with no "
    "`unsafe` and no foreign functions, and use only the crates that Cargo.toml lists."
)
# The benchmark's grader gives every project these crates. A project gets those that its own files name.
_SHARED_CRATES = """
atty=0.2 bincode=1.3 bytemuck=1.14 chrono=0.4.38 clap=2.33 cookie=0.17 env_logger=0.11.5 frunk_core=0.4.2
hostname=0.4 lazy_static=1.4 libc=0.2 log=0.4 magic=0.16.2 nix=0.29.0 num-traits=0.2.19 openssl=0.10
openssl-sys=0.9 os_pipe=1.2.1 rand=0.8 regex=1.11.1 semver=1.0 serde=1.0.217 signal-hook=0.3.17 syslog=5.0
term_size=0.3.2 termios=0.3 ulid=1.1.3 users=0.11
"""

Files = dict[str, Callable[[], IO[bytes]]]
"""What opens each file, by its path."""


def holds_projects(path: Path) -> bool:
    if path.is_dir():
        return bool(_top_of(path))
    if path.suffix.lower() != ".zip" or not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return any(f"{_RUST}/" in name and "/src/interfaces/" in name for name in archive.namelist())


def projects_in(path: Path, on_bad_row: OnBadRow) -> Iterator[Record]:
    """Yield each project as a row in fairpass's own format."""
    projects: dict[str, dict[str, Files]] = {_C: {}, _RUST: {}}
    rows, crates = {}, dict[str, bytes]()
    with ExitStack() as stack:
        for name, opener in _files_of(path, stack).items():
            if found := _IN_A_PROJECT.search(name):
                projects[found[1]].setdefault(found[2], {})[found[3]] = opener
        in_c = {_rust_name(name).lower(): (_rust_name(name), files) for name, files in projects[_C].items()}
        for name, rust in sorted(projects[_RUST].items()):
            where, room = f"{path}: {_RUST}/{name}", _MOST_BYTES - sum(map(len, crates.values()))
            try:
                if name.lower() not in in_c:
                    raise ValueError(f"{_C} has no project of this name")
                own_name, c = in_c[name.lower()]
                rows[where], files = _task(own_name, _read(_wanted(c, rust), room))
                crates |= {f"{own_name}/{file}": content for file, content in files.items()}
            except (ValueError, *READ_ERRORS) as error:
                on_bad_row(InputError(f"{where}: {error}"))
    folder = _in_the_cache(crates)
    for where, row in rows.items():
        environment = {"source": str(folder / row["id"]), "ecosystem": "rust"}
        record = Record({**row, "environment": environment}, where)
        record.folder = folder
        yield record


def _top_of(folder: Path) -> Path | None:
    places = [folder, folder / "datasets", *[folder.resolve().parent] * (folder.resolve().name == _RUST)]
    return next((one for one in places if any(one.glob(f"{_RUST}/*/src/interfaces"))), None)


def _files_of(path: Path, stack: ExitStack) -> Files:
    if not (top := path.is_dir() and _top_of(path)):
        archive = stack.enter_context(zipfile.ZipFile(path))
        return {name: partial(open_member, archive, name) for name in members_of(archive)}
    files = (file for part in (_C, _RUST) for file in sorted((top / part).rglob("*")) if file.is_file())
    inside = (file for file in files if file.resolve().is_relative_to(top.resolve()))
    return {file.relative_to(top).as_posix(): partial(io.FileIO, file) for file in inside}


def _rust_name(name: str) -> str:
    """Return the name that the benchmark derives from that of a C project."""
    name = name.replace("-", "_").partition(".")[0]
    return f"proj_{name}" if name[:1].isdigit() else name


def _wanted(c: Files, rust: Files) -> Files:
    from fairpass.kinds.crust.steps import C_FOLDER

    library = (path for path in c if path.endswith((".c", ".h")) and not _NOT_THE_LIBRARY.search(path))
    own = {path: opener for path, opener in rust.items() if not _NOT_NEEDED.match(path)}
    return own | {f"{C_FOLDER}/{path}": c[path] for path in library}


def _task(name: str, files: dict[str, bytes]) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Return a project's row, with no environment, and the files of its crate."""
    from fairpass.kinds.crust.answers import root_for  # These import a parser, which is slow.
    from fairpass.kinds.translate.rules import tests_in

    code = {path: _text(files.pop(path)) for path in sorted(files) if re.fullmatch(r"src/.*\.rs", path)}
    tests = {path: text for path, text in code.items() if path.startswith("src/bin/")}
    stubs = {
        path: text for path, text in code.items() if not path.startswith(("src/bin/", "src/interfaces/"))
    }
    stubs |= {
        path.replace("interfaces/", "", 1): code[path] for path in code if path.startswith("src/interfaces/")
    }
    stubs["src/lib.rs"] = root_for(stubs)
    if not (ids := [f"{path}::{test}" for path, text in tests.items() for test in tests_in(text)]):
        raise ValueError("it has no tests, so any answer would pass")
    manifest = _manifest(_text(files.get("Cargo.toml", b"")), "\n".join(code.values()))
    files |= {path: text.encode() for path, text in {**stubs, "Cargo.toml": manifest}.items()}
    return {
        "id": name,
        "request": _REQUEST.format(name=name),
        "scorer": {"kind": "crust", "fail_to_pass": ids, "test_files": tests, "stubs": stubs},
        "tags": {"language": "rust"},
    }, files


def _read(files: Files, room: int) -> dict[str, bytes]:
    contents = {}
    for path, opener in files.items():
        if ".." in PurePosixPath(path).parts or path.startswith("/"):
            raise ValueError(f"{path!r} leads out of its folder")
        with opener() as file:
            contents[path] = file.read(room + 1)
        if (room := room - len(contents[path])) < 0:
            raise ValueError(f"the set has more than {_MOST_BYTES >> 20} MB of files")
    return contents


def _text(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def _manifest(written: str, code: str) -> str:
    """Return a manifest that stands alone, and that names no test file."""
    import tomlkit  # It is slow to import, and this module is loaded for every folder of tasks.

    try:
        manifest = tomllib.loads(written)
        package = {"name": manifest["package"]["name"], "edition": manifest["package"].get("edition", "2015")}
        listed = {**manifest.get("dependencies", {}), **manifest.get("dev-dependencies", {})}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"its Cargo.toml cannot be read ({error})") from None
    named = set(re.findall(r"(?<![\w:])(\w+)::", code)) | set(re.findall(r"extern crate (\w+)", code))
    shared = (pair.split("=") for pair in _SHARED_CRATES.split())
    crates: dict[str, Any] = {name: version for name, version in shared if name.replace("-", "_") in named}
    crates |= {
        name: one for name, one in listed.items() if not (isinstance(one, dict) and "workspace" in one)
    }
    crates.pop(package["name"], None)
    tables = {"package": {**package, "version": "0.1.0"}, "dependencies": crates, "workspace": {}}
    return tomlkit.dumps(tables)


def _in_the_cache(files: Mapping[str, bytes]) -> Path:
    def fill(layer: Path) -> None:
        for path, content in files.items():
            (file := layer / "crates" / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)

    key = content_key(*(part for path in sorted(files) for part in (path, files[path].decode("latin-1"))))
    with Layers() as layers:
        return layers.get("stubs", "CRUST-Bench", key, fill) / "crates"
