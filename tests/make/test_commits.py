import pytest
from sample_project import commit, git

from fairpass.environments.recipe import Recipe
from fairpass.make import project_files
from fairpass.make.history import commits, renames
from fairpass.make.history.commit_check import CommitChange
from fairpass.make.issues import Failure

RUST = "fn fee() -> u8 {{\n    {}\n}}\n\n#[cfg(test)]\nmod tests {{\n    #[test]\n    fn {}() {{}}\n}}"


def changed_lines(patch):
    return [line for line in patch.splitlines() if line[:1] in "+-" and line[1:3] not in ("++", "--")]


@pytest.mark.parametrize(
    "path",
    [
        "a/b_test.go",
        "m/src/test/java/Helper.java",
        "lib/__tests__/a.js",
        "test.js",
        "src/a/tests.rs",
        "xmltest.cpp",
        "api_test/main.c",
    ],
)
def test_the_tests_of_each_language_are_known(path):
    assert project_files.is_of_tests(path)


@pytest.mark.parametrize(
    "path", ["src/latest.ts", "src/contest.c", "src/main/java/test/Runner.java", "pkg/test/a.go"]
)
def test_code_with_a_name_like_a_tests_is_code(path):
    assert not project_files.is_of_tests(path)


def test_one_source_file_is_split_into_its_fix_and_its_tests(tmp_path):
    start = commit(tmp_path, {"README": ""})
    commit(tmp_path, {"app/src/a.rs": RUST.format(1, "old"), "app/src/b.rs": RUST.format(1, "old")})
    changes = {"a": RUST.format(2, "new"), "b": RUST.format(1, "newer"), "c": RUST.format(3, "own")}
    tip = commit(tmp_path, {f"app/src/{name}.rs": text for name, text in changes.items()} | {"x.go": ""})
    last, first = commits.walk(tmp_path, tip, "app")
    assert first.parent == start
    assert [commits.starts_the_project(tmp_path, one) for one in (first, last)] == [True, False]
    files = commits.files_of(tmp_path, last)
    assert files == ([], ["src/a.rs", "src/c.rs"], ("src/a.rs", "src/b.rs"))
    change = CommitChange(Recipe(source=str(tmp_path)), last, files)
    assert changed_lines(change.fix) == ["-    1", "+    2", "+fn fee() -> u8 {", "+    3", "+}"]
    assert [line.split()[2] for line in changed_lines(change.test_patch)] == [
        "old()",
        "new()",
        "old()",
        "newer()",
    ]


@pytest.mark.parametrize(
    ("new", "message", "only_renames"),
    [
        ("Less(2)", "undefined: Less", True),
        ("Less(3)", "undefined: Less", False),
        ("Less(2)", "got 3", False),
    ],
)
def test_a_renaming_is_told_from_a_new_check_in_other_languages(new, message, only_renames):
    before = "package a\n\nfunc TestDec(t *testing.T) { same(t, Dec(2), 1) }\n"
    tests = {"a_test.go": (before, before.replace("Dec(2)", new))}
    assert renames.only_renames(tests, [Failure("TestDec", message)]) == only_renames


def test_a_title_that_github_cut_short_is_made_whole(tmp_path):
    start = commit(tmp_path, {"README": ""})
    tip = commit(tmp_path, {}, "accept any number of digits")
    merge = "Merge pull request #1 from a/b\n\nAccept any number of di…"
    merged = git(tmp_path, "commit-tree", "-p", start, "-p", tip, "-m", merge, "HEAD^{tree}").strip()
    squashed = commit(tmp_path, {}, "Accept any number of di… (#1)\n\n…gits\n\nIt failed.")
    assert [
        commits.message_of(tmp_path, next(iter(commits.walk(tmp_path, one)))) for one in (merged, squashed)
    ] == [
        "accept any number of digits",
        "Accept any number of digits\n\nIt failed.",
    ]
