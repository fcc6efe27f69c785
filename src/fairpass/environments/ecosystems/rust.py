"""Rust crates and workspaces, which Cargo builds."""

import datetime
import posixpath
import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from fairpass.core.workspace import TREE
from fairpass.environments import manifests
from fairpass.environments.ecosystems import cargo_registry
from fairpass.environments.ecosystems.base import GCC, Ecosystem, anywhere
from fairpass.environments.ecosystems.versions import named_version, parts_of, same_series
from fairpass.environments.plan import BuildPlan
from fairpass.environments.recipe import Recipe
from fairpass.environments.sources import ProjectSource
from fairpass.environments.steps import DOWNLOADS, RegistrySettings

_USUAL = "1.96"
_LOCKS = re.compile(r"(?:^|/)(?:Cargo\.(?:toml|lock)|\.cargo/config(?:\.toml)?)$")
_PACKAGE_NAME = re.compile(r"""^\[package\].*\n(?:[^\[\n].*\n|\n)*?name\s*=\s*["']([\w-]+)""", re.MULTILINE)
_LIBRARIES = {"openssl-sys": "openssl", "libz-sys": "zlib", "pkg-config": "pkg-config", "cmake": "cmake"}
_LIBRARIES |= {"prost-build": "libprotobuf", "pq-sys": "libpq", "libsqlite3-sys": "sqlite"}
"""The conda-forge package that each of these crates needs to build."""
_VARIABLES = {
    "CARGO_HOME": cargo_registry.HOME,
    "CARGO_PROFILE_DEV_DEBUG": "false",
    # A newer compiler has new warnings, which many crates deny.
    "CARGO_BUILD_RUSTFLAGS": "--cap-lints=allow",
    "CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS": "fallback",
}

_FETCH = f"""{cargo_registry.BEFORE_FETCHING}
cargo fetch MANIFEST
cp LOCK {DOWNLOADS}
{cargo_registry.AFTER_FETCHING}"""
# Cargo picks versions that suit the crate's `rust-version`, and the compiler's only if it names none.
_FOR_THE_COMPILER = """find . -name Cargo.toml -type f -exec sed -i 's/^rust-version/#fairpass &/' {{}} +
{fetch}
find . -name Cargo.toml -type f -exec sed -i 's/^#fairpass //' {{}} +"""
_OWN_FILES = "find . -name '*.rs' -type f -not -path './target/*' -not -path './vendor/*'"
# The project's own files are emptied, so that the cache holds its dependencies and none of its code.
_PRECOMPILE = f"""{_OWN_FILES} -exec sh -c 'for file; do echo "fn main() {{ }}" >"$file"; done' sh {{}} + &&
cargo test --no-run --tests SELECTION"""
# A dependency may bring a released copy of the project, whose source would give a fix away. Once it is
# compiled, Cargo needs only to see that its files are there.
_HIDE_COPIES = """ && for name in NAMES; do
    find "$CARGO_HOME"/registry/{src,cache}/*/"$name"-[0-9]* '(' -name '*.rs' -o -name '*.crate' ')' \\
        -exec sh -c 'echo >"$1"; touch -d 2006-01-01 "$1"' sh {} ';'
done"""
# Cargo tells a change by a file's time, so the real files must be newer than the empty ones were.
_BUILD = f"""cmp -s {DOWNLOADS}/Cargo.lock LOCK || cp {DOWNLOADS}/Cargo.lock FOLDER
{_OWN_FILES} -exec touch -r /tmp {{}} +
${{FAIRPASS_CANARY_IS_CACHED:+fairpass-report}} cargo test --no-run --tests SELECTION"""


class Rust(Ecosystem):
    """A project with a Cargo.toml."""

    name = "rust"
    manifests = ("Cargo.toml",)
    suffixes = (".rs",)
    test_files = re.compile(r"(?:^|/)tests(?:/.*)?\.rs$")
    protected = anywhere("Cargo.toml", "Cargo.lock", "rust-toolchain", "rust-toolchain.toml")
    scripts = ("build.rs",)

    def count_tests(self, source: ProjectSource) -> int:
        return sum("#[test]" in source.text_of(path) for path in source.paths() if path.endswith(".rs"))

    def plans(
        self, recipe: Recipe, source: ProjectSource, as_of: datetime.date | None
    ) -> Iterator[BuildPlan]:
        home, paths = _workspace_of(source, recipe.member), source.paths()
        locked = re.findall(r'(?m)^name = "(.*)"', source.within(home).text_of("Cargo.lock", 1 << 24))
        libraries = sorted({_LIBRARIES[crate] for crate in locked if crate in _LIBRARIES})
        manifest = shlex.quote(f"--manifest-path={PurePosixPath(recipe.member, 'Cargo.toml')}")
        has_default_members = "default-members" in source.text_of("Cargo.toml")
        selection = manifest if recipe.member or has_default_members else "--workspace"
        crates = shlex.join(_crates_in(source, paths))
        # A recipe's own command may ask for other features, for which the copy would be compiled again.
        hiding = "" if recipe.test_command else _HIDE_COPIES.replace("NAMES", crates)
        parts = {
            " MANIFEST": f" {manifest}" if home else "",
            "LOCK": shlex.quote(posixpath.join(home, "Cargo.lock")),
            "FOLDER": shlex.quote(home or "."),
            "SELECTION": selection,
        }
        fetch, precompile, build = (
            re.sub("|".join(parts), lambda found: parts[found[0]], one)
            for one in (_FETCH, _PRECOMPILE, _BUILD)
        )
        choices = [(*toolchain, fetch) for toolchain in _toolchains(source.within(home))]
        # A crate's tests often need newer dependencies than its oldest compiler could build.
        if not locked and re.search(r"(?m)^rust-version", source.within(home).text_of("Cargo.toml")):
            choices.append((*choices[-1][:2], _FOR_THE_COMPILER.format(fetch=fetch)))
        for version, is_nightly, script in choices:
            variables = _VARIABLES | ({"RUSTC_BOOTSTRAP": "1"} if is_nightly else {})
            variables |= {"CARGO_TARGET_DIR": f"{TREE}/target"} if home else {}
            # A command that is not known to use fairpass-report must not find its tests in the cache.
            if not recipe.test_command or "fairpass-report" in recipe.test_command:
                variables["FAIRPASS_CANARY_IS_CACHED"] = "1"
            yield BuildPlan(
                tools=(same_series("rust", version), *GCC, *libraries),
                variables=tuple(variables.items()),
                lock_files=tuple(filter(_LOCKS.search, paths)),
                fetch=script,
                precompile=precompile + hiding,
                caches=("target",),
                build=build,
                test_command=f'fairpass-report cargo test {selection} "$@"',
            )

    def registry(self) -> RegistrySettings:
        return cargo_registry.user_settings()


def _workspace_of(source: ProjectSource, member: str) -> str:
    """Return the folder in which Cargo keeps a member's lock file: its workspace's, or else its own."""
    for folder in (PurePosixPath(member), *PurePosixPath(member).parents):
        workspace = manifests.read(source, str(folder / "Cargo.toml"), "workspace")
        excluded = (folder / str(one) for one in manifests.items(manifests.within(workspace, "exclude")))
        if workspace is not None and not any(map(PurePosixPath(member).is_relative_to, excluded)):
            return "/".join(folder.parts)
    return member


def _crates_in(source: ProjectSource, paths: list[str]) -> list[str]:
    texts = (source.text_of(path) for path in paths if path.endswith("Cargo.toml"))
    return [name for text in texts for name in _PACKAGE_NAME.findall(text)]


def _toolchains(source: ProjectSource) -> list[tuple[str, bool]]:
    """Return the versions to try, each with whether the project needs the features of a nightly compiler."""
    written = re.sub("#.*", "", source.text_of("rust-toolchain.toml") or source.text_of("rust-toolchain"))
    channel = "".join(re.findall(r"""(?:\A\s*|channel\s*=\s*["'])([\w.-]+)""", written)[-1:])
    named = channel if re.fullmatch(r"1\.\d+(\.\d+)?", channel) else named_version(source, "rust")
    least = re.findall(r"""(?m)^rust-version\s*=\s*["'](1\.\d+)""", source.text_of("Cargo.toml"))
    usual = max([_USUAL, *least], key=parts_of)
    return [(version, channel.startswith("nightly")) for version in dict.fromkeys([named, usual]) if version]
