"""The module that is worked out for a Go project with no go.mod."""

import json
import re

import pytest
from sample_project import write_files

from fairpass.environments.ecosystems import go_modules
from fairpass.environments.sources import ProjectSource

NAME, COMMIT = "github.com/me/go-calc", "0123456789" * 4


def go(package, *imports):
    lines = "".join(f'\t"{path}" // "not.this/one"\n' for path in imports)
    return f'/* package other */\npackage {package}\n\nimport (\n{lines})\n\nvar a = "nor.this/one"\n'


@pytest.fixture
def scripts(tmp_path):
    def of(files, toolchain="1.26"):
        return list(go_modules.fetch_scripts(ProjectSource(write_files(tmp_path, files), None), toolchain))

    return of


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({}, "project"),
        ({"a.go": go("calc", f"{NAME}/x/sum"), "x/sum/a.go": go("sum")}, NAME),
        ({"a.go": "\ufeff" + go("calc", f"{NAME}/sum").replace("\n", "\r\n"), "sum/a.go": go("sum")}, NAME),
        ({"a.go": go("calc", "shop/sum"), "sum/a.go": go("sum")}, "shop"),
        ({"a_test.go": go("calc_test", "github.com/x/assert", "gopkg.in/calc.v2")}, "gopkg.in/calc.v2"),
        ({"cmd/main.go": go("main", NAME)}, NAME),
        ({"a.go": go("calc", "github.com/wrapped/calc")}, "project"),
        (
            {
                "a.go": go("calc", "net/http", "github.com/pkg/errors"),
                "http/a.go": go("http"),
                "errors/a.go": go("errors"),
            },
            "project",
        ),
        (
            {
                "a.go": go("calc", "golang.org/x/net/context", f"{NAME}/context"),
                "context/a.go": go("context"),
            },
            NAME,
        ),
        ({"sum/a.go": 'package sum // import "me.dev/c/sum"\n', "cmd/main.go": go("main", NAME)}, "me.dev/c"),
        ({".travis.yml": "language: go\ngo_import_path: me.dev/c\n"}, "me.dev/c"),
        ({"README.md": f"go get github.com/x/lint\n\n    go get -u {NAME}\n"}, NAME),
    ],
)
def test_the_module_has_the_path_by_which_the_project_is_imported(scripts, files, name):
    assert f"'module {name}\\n" in scripts({"calc.go": go("calc")} | files)[0]


def test_only_the_imports_of_others_are_fetched(scripts):
    files = {
        "a.go": go("calc", "fmt", f"{NAME}/sum", f"{NAME}-extras"),
        "sum/a_test.go": go("sum", "github.com/x/assert"),
        "gen.go": "// +build ignore\n\n" + go("main", "github.com/x/generator"),
        "_examples/a.go": go("main", "github.com/x/window"),
    }
    strict, lenient = scripts(files)
    assert re.findall(r"' (\S.*)\) >needs.go", strict) == [f"{NAME}-extras github.com/x/assert"]
    assert lenient == strict.replace("tidy", "tidy -e")


@pytest.mark.parametrize(
    "lock",
    [
        {"Gopkg.lock": f'[[projects]]\n  name = "a.dev/b"\n  packages = ["."]\n  revision = "{COMMIT}"\n'},
        {"glide.lock": f"hash: {COMMIT}00\r\nimports:\r\n- name: a.dev/b\r\n  version: {COMMIT}\r\n"},
        {
            "Godeps/Godeps.json": json.dumps(
                {"ImportPath": "me.dev/c", "Deps": [{"ImportPath": "a.dev/b", "Rev": COMMIT}]}
            )
        },
    ],
)
def test_an_old_lock_file_is_honoured(scripts, lock):
    assert re.findall(r"go get (\S+)", scripts({"a.go": go("calc", "a.dev/b")} | lock)[0]) == [
        f"a.dev/b@{COMMIT}"
    ]


def test_vendored_packages_come_first(scripts):
    first, second, _ = scripts(
        {"a.go": go("calc", "a.dev/b"), "vendor/a.dev/b/b.go": go("b", "a.dev/c")}, "1.17"
    )
    assert ("-mod=vendor" in first, "tidy" in first, "go 1.17" in first) == (True, False, True)
    assert "a.dev/c" not in second
