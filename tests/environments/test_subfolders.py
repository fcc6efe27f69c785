"""Finding a project that is not at the top of its repository."""

import pytest
from sample_project import write_files

from fairpass.core.errors import BrokenTask, InputError
from fairpass.environments import git, sources
from fairpass.environments.sources import ProjectSource
from fairpass.environments.subfolders import locate
from fairpass.make.projects import recipe_for
from fairpass.sandbox.layers import Layers


@pytest.mark.parametrize(
    ("files", "named", "expected"),
    [
        ({"go.mod": "", "web/package.json": ""}, "", ("", "")),
        ({"test_a.py": "", "web/package.json": ""}, "", ("", "")),
        ({"apps/api/setup.py": "", "docs/requirements.txt": ""}, "", ("apps/api", "")),
        ({"a_test.go": "", "web/package.json": ""}, "", ("", "")),
        ({"m/go.mod": "module m", "m/x/a/a_test.go": ""}, "m/x/a", ("m", "x/a")),
        ({"b.go": "", "x/a/a_test.go": ""}, "x/a", ("", "x/a")),
        ({"a/go.mod": "", "b/go.mod": ""}, "b", ("b", "")),
        ({"package.json": '{"workspaces": ["p/*"]}', "p/a/package.json": ""}, "p/a", ("", "p/a")),
        ({"package.json": '{"workspaces": ["p/*", "!p/a"]}', "p/a/package.json": ""}, "p/a", ("p/a", "")),
        ({"package.json": '{"workspaces": ["*"]}', "api/pyproject.toml": ""}, "api", ("api", "")),
        (
            {"w/pnpm-workspace.yaml": "packages:\n - ./p/**", "w/p/x/a/package.json": ""},
            "w/p/x/a",
            ("w", "p/x/a"),
        ),
        ({"pyproject.toml": 'tool.uv.workspace.members = ["*"]', "a/pyproject.toml": ""}, "a", ("", "a")),
        ({"Cargo.toml": 'workspace.members = ["c/*"]', "c/a/Cargo.toml": ""}, "c/a", ("", "c/a")),
        ({"go.work": "use (\n\t./a\n)", "a/go.mod": ""}, "a", ("", "a")),
        ({"pom.xml": "<module>a</module>", "a/pom.xml": ""}, "a", ("", "a")),
        ({"settings.gradle": "include ':x:a'", "x/a/build.gradle": ""}, "x/a", ("", "x/a")),
        ({"py/a/requirements.txt": "-e ../b", "py/b/setup.py": ""}, "py/a", ("py", "a")),
        ({"go.mod": "", "x/a/go.mod": "replace top => ../.."}, "x/a", ("", "x/a")),
        ({"a/go.mod": "// replace b => ../b", "b/go.mod": ""}, "a", ("a", "")),
        ({"x/a/go.mod": "replace (\n\tb => ../b\n)", "x/b/go.mod": ""}, "x/a", ("x", "a")),
        ({"x/a/go.work": "use (\n\t.\n\t../b\n)", "x/b/go.mod": ""}, "x/a", ("x", "a")),
        (
            {
                "x/a/Cargo.toml": 'b = { path = "../b" }',
                "x/b/Cargo.toml": "c.path = '../../c'",
                "c/Cargo.toml": "",
            },
            "x/a",
            ("", "x/a"),
        ),
        ({"a/Cargo.toml": 'readme = "../README"\npath = "../../etc"', "README": ""}, "a", ("a", "")),
        ({"a/pyproject.toml": 'readme = "../../passwd"'}, "a", ("a", "")),
    ],
)
def test_a_project_gets_the_files_that_it_needs(tmp_path, files, named, expected):
    assert locate(ProjectSource(write_files(tmp_path, files), None), named) == expected


def test_several_projects_are_named_for_the_user_to_choose(tmp_path):
    source = ProjectSource(write_files(tmp_path, {"api/setup.py": "", "web/package.json": ""}), None)
    with pytest.raises(InputError, match=r"--folder: api.* web"):
        locate(source, "")


@pytest.mark.parametrize(("path", "folder"), [("", None), ("backend", None), ("", "backend/")])
def test_a_subfolder_is_pinned_to_its_commit(tmp_path, path, folder):
    write_files(tmp_path, {"README.md": "", "backend/setup.py": "old"})
    for words in (["init"], ["add", "."], ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-m", "a"]):
        git.run(tmp_path, *words)
    recipe = recipe_for(str(tmp_path / path), {"folder": folder}, [], [])
    (tmp_path / "backend/setup.py").write_text("new")
    with Layers() as layers:
        tree = sources.fetch(recipe, layers).tree
        assert {file.name: file.read_text() for file in tree.iterdir()} == {"setup.py": "old"}
        with pytest.raises(BrokenTask, match="has no folder frontend"):
            sources.fetch(recipe.model_copy(update={"folder": "frontend"}), layers)
