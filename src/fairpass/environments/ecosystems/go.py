"""Go modules and workspaces."""

import datetime
import os
import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from platformdirs import user_config_path

from fairpass.core.workspace import TREE
from fairpass.environments.ecosystems import go_modules
from fairpass.environments.ecosystems.base import GCC, Ecosystem, anywhere
from fairpass.environments.ecosystems.versions import named_version, parts_of, same_series
from fairpass.environments.plan import BuildPlan
from fairpass.environments.recipe import Recipe
from fairpass.environments.sources import ProjectSource
from fairpass.environments.steps import DOWNLOADS, RegistrySettings

_USUAL = "1.26"
_FIRST_WITH_TOOLCHAINS = (1, 21)
"""From this version on, the `go` line of go.mod names a toolchain, and not only a version of the language."""
_OLDEST = (1, 15)
_CACHE = ".go-cache"
_LOCKS = ("go.mod", "go.sum", "go.work", "go.work.sum", "modules.txt")
_SETTINGS = ("GOPROXY", "GONOPROXY", "GOPRIVATE", "GOSUMDB", "GONOSUMDB", "GOINSECURE")
_NEEDS_CGO = re.compile(r'^import "C"|mattn/go-sqlite3|confluent-kafka-go|DataDog/zstd', re.MULTILINE)
_SETS_UP_GO = re.compile(r"go mod init|GO111MODULE|GOPATH")

_PRIME = "go build testing testing/internal/testdeps"
_FETCH = "GOCACHE=/tmp/listing; [ -f vendor/modules.txt ] || go mod download"
# Go removes entries that seem unused, and touches those that it uses, which would copy them in each trial.
_KEEP_CACHE = 'find "$GOCACHE" -type f -exec touch -d 2037-01-01 {} +'
_FOREIGN = (
    "{{if or .Standard (and .Module (not .Module.Main) (or (not .Module.Replace) .Module.Replace.Version))}}"
    "{{.ImportPath}} {{.Deps}}{{end}}"
)
# The listing has a cache of its own, since it indexes the project's files. A dependency that imports the
# project is left out too.
_PRECOMPILE = f"""
foreign=$(GOCACHE=/tmp/listing go list -e -deps -test -f '{_FOREIGN}' PACKAGES)
own=$(go list -m | sed 's/^/ /; p; s/^ /[/')
go build $(echo "$foreign" | grep -vF "$own" | cut -d' ' -f1) || true
{_KEEP_CACHE}
"""


class Go(Ecosystem):
    """A project with a go.mod or a go.work, or one from before those."""

    name = "go"
    manifests = ("go.mod", "go.work")
    suffixes = (".go",)
    test_files = re.compile(r"_test\.go$")
    protected = (
        *anywhere("go.mod", "go.sum", "go.work", "go.work.sum", "testutil/*", "testutils/*"),
        "vendor/*",
    )

    def claims(self, source: ProjectSource) -> bool:
        if super().claims(source):
            return True
        own = go_modules.own_files(source)
        in_python = sum(path.endswith(".py") for path in source.paths()) if own else 0
        return any(map(self.test_files.search, own)) or len(own) > in_python

    def plans(
        self, recipe: Recipe, source: ProjectSource, as_of: datetime.date | None
    ) -> Iterator[BuildPlan]:
        paths = source.paths()
        needs_cgo = any(
            _NEEDS_CGO.search(source.text_of(path, 1 << 14))
            for path in paths
            if path.endswith((".go", "go.mod"))
        )
        modules = [recipe.member] if recipe.member else _members(source) or ["."]
        packages = shlex.join(f"./{PurePosixPath(module, '...')}" for module in modules)
        variables = {
            "GOMODCACHE": f"{DOWNLOADS}/go",
            "GOCACHE": f"{TREE}/{_CACHE}",
            "GOTOOLCHAIN": "local",
            "CGO_ENABLED": str(int(needs_cgo)),
            **({"CC": "gcc", "CXX": "g++"} if needs_cgo else {}),
        }
        home, prime, fetch = _home_of(source, recipe.member), _PRIME, _FETCH
        # The commands run at the top, from where only a workspace lets Go find a module in a folder.
        if home:
            has_its_own = bool(source.text_of(f"{home}/go.work"))
            variables["GOWORK"] = f"{TREE}/{home}/go.work" if has_its_own else f"{DOWNLOADS}/go.work"
            start = "" if has_its_own else f"go work init {shlex.quote(f'{TREE}/{home}')}; "
            prime, fetch = f"GOWORK=off {_PRIME}", f"GOCACHE=/tmp/listing; {start}go mod download"
        own_steps = "\n".join([recipe.install or "", recipe.test_command, *recipe.variables])
        needs_a_module = not (home or super().claims(source) or _SETS_UP_GO.search(own_steps))
        variables |= go_modules.VARIABLES if needs_a_module else {}
        choices = (
            (version, script)
            for version in _versions(source.within(home))
            for script in (go_modules.fetch_scripts(source, version) if needs_a_module else [fetch])
        )
        for version, script in choices:
            yield BuildPlan(
                tools=(same_series("go-nocgo", version), *(GCC if needs_cgo else ())),
                variables=tuple(variables.items()),
                prime=prime,
                lock_files=tuple(path for path in paths if PurePosixPath(path).name in _LOCKS),
                fetch=script,
                precompile=_PRECOMPILE.replace("PACKAGES", packages),
                caches=(_CACHE,),
                build=f"fairpass-report go test -vet=off -exec=true {packages}\n{_KEEP_CACHE}",
                test_command=f'[ $# -gt 0 ] || set -- {packages}\nfairpass-report go test -vet=off "$@"',
            )

    def registry(self) -> RegistrySettings:
        written: dict[str, str] = {}
        with suppress(OSError):  # `go env -w` writes this file.
            file = Path(os.environ.get("GOENV") or user_config_path("go") / "env")
            written = dict(re.findall(r"(?m)^(\w+)=(.*?)\s*$", file.read_text("utf-8-sig", "replace")))
        chosen = {name: value for name in _SETTINGS if (value := os.environ.get(name) or written.get(name))}
        return RegistrySettings(chosen, urls=re.split("[,|]", chosen.get("GOPROXY", "")))


def _members(source: ProjectSource) -> list[str]:
    uses = re.findall(r"(?m)^use\s*(\([^)]*\)|\S+)", re.sub("//.*", "", source.text_of("go.work")))
    return [folder for use in uses for folder in re.findall(r'[^\s()"]+', use)]


def _home_of(source: ProjectSource, member: str) -> str:
    """Return the folder of the go.work that lists a member or else, if it has one, of its own go.mod."""
    for above in PurePosixPath(member).parents:
        listed = (posixpath.normpath(above / one) for one in _members(source.within(str(above))))
        if any(map(PurePosixPath(member).is_relative_to, set(listed) - {str(above)})):
            return "/".join(above.parts)
    return member if member and source.text_of(f"{member}/go.mod") else ""


def _versions(source: ProjectSource) -> list[str]:
    """Return the toolchains to try: the one that the project names, and then a recent one."""
    manifest = source.text_of("go.work") or source.text_of("go.mod")
    toolchain, language = (
        "".join(re.findall(rf"(?m)^{start}(\d+\.\d+(?:\.\d+)?)", manifest)[:1])
        for start in (r"toolchain\s+go", r"go\s+")
    )
    named = [toolchain, named_version(source, "go", "golang")]
    order = [language, _USUAL] if parts_of(language) >= _FIRST_WITH_TOOLCHAINS else [_USUAL, language]
    lowest = max(_OLDEST, parts_of(language)[:2])
    return list(dict.fromkeys(version for version in [*named, *order] if parts_of(version) >= lowest))
