"""Making tasks from compiled projects that have no recipe, with their real toolchains."""

import pytest
from compiled_projects import MAKE, PROJECTS
from sample_project import commit, needs_network, predictions

pytestmark = [needs_network, pytest.mark.long]

CODE = "pub fn inc(x: i32) -> i32 {\n    x + 1\n}\n\npub fn id(x: i32) -> i32 {\n    x\n}\n"
TEST_INC = "\n    #[test]\n    fn adds() {\n        assert_eq!(super::inc(5), 6);\n    }\n"
TESTS = "\n#[cfg(test)]\nmod tests {" + TEST_INC.replace("adds", "keeps").replace("inc(5)", "id(6)")
WHOLE = CODE + TESTS + TEST_INC + "}\n"
CARGO = {"Cargo.toml": '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2021"\n'}


@pytest.mark.parametrize("command", [("bugs", "--count", "1"), ("history",)], ids=["bugs", "history"])
def test_a_rust_test_within_the_source_is_hidden_and_restored(make, rows_in, grade, tmp_path, command):
    commit(tmp_path / "calc", CARGO | {"src/lib.rs": CODE.replace("+", "-") + TESTS + "}\n"})
    commit(tmp_path / "calc", {"src/lib.rs": WHOLE}, "inc counts down")
    make(*command, "calc", "--out", "t.jsonl", "--workers", "1")
    (row,) = rows_in("t.jsonl")
    assert row["scorer"]["fail_to_pass"] == ["src/lib.rs::tests::adds"]
    assert row["scorer"]["pass_to_pass"] == ["src/lib.rs::tests::keeps"]
    assert "+    fn adds" in row["scorer"]["test_patch"]
    assert "adds" not in row["reference"]
    assert "assert_eq!(super::inc(5), 6)" in row["request"]
    samples = predictions(row["reference"], "", task_id=row["id"])
    assert [result.outcome for result in grade("t.jsonl", samples).results()] == ["pass", "fail"]


@pytest.mark.parametrize("name", ["maven", "cmake"])
def test_a_fix_to_a_compiled_project_becomes_a_task(make, rows_in, grade, tmp_path, name):
    project = PROJECTS[name]
    (tests,) = (path for path in project.files if path.endswith(("Test.java", ".c")) and path != project.code)
    commit(tmp_path / "calc", project.broken)
    commit(
        tmp_path / "calc", project.files | {tests: project.files[tests] + "// Checked.\n"}, "inc skips one"
    )
    make("history", "calc", "--out", "t.jsonl", "--workers", "1")
    (row,) = rows_in("t.jsonl")
    assert row["scorer"]["fail_to_pass"] == [project.inc]
    assert [result.outcome for result in grade("t.jsonl", predictions("", task_id=row["id"])).results()] == [
        "fail"
    ]


def test_a_makefile_of_strict_c89_gives_a_bug_that_validates(make, grade, tmp_path):
    strict = MAKE.files["Makefile"].replace("CC = gcc", "CC = gcc -std=c89 -pedantic-errors")
    commit(tmp_path / "calc", MAKE.files | {"Makefile": strict})
    assert make("bugs", "calc", "--count", "1", "--out", "t.jsonl", "--workers", "1")["tasks"] == 1
    assert grade("t.jsonl", "reference").summary().passed == 1


def go_file(package, code, *imports):
    return f"package {package}\n\n" + "".join(f'import "{name}"\n' for name in imports) + f"\n{code}\n"


def go_test(name, condition, *imports):
    code = f"func Test{name}(t *testing.T) {{\n\tif {condition} {{\n\t\tt.Fail()\n\t}}\n}}"
    return go_file("calc", code, "testing", *imports)


def test_commits_from_before_go_mod_give_tasks(make, rows_in, tmp_path):
    def code(sign):
        body = f"func Inc(x int) int {{ return x {sign} unit.One }}\n\nvar ErrLow = errors.New(`low`)"
        return {"calc.go": go_file("calc", body, "example.com/me/calc/unit", "github.com/pkg/errors")}

    def test(name, condition, *imports):
        return {f"{name.lower()}_test.go": go_test(name, condition, *imports)}

    repo, lock = tmp_path / "calc", '[[projects]]\nname = "github.com/pkg/errors"\nrevision = "{}"\n'
    pinned = {"Gopkg.lock": lock.format("645ef00459ed84a119197bfb8d8205042c6df63d")}
    commit(repo, code("*") | pinned | {"unit/unit.go": go_file("unit", "const One = 1")})
    commit(
        repo,
        code("-")
        | test(
            "Moves",
            "Inc(1) == 1",
        ),
        "Inc does nothing",
    )
    commit(repo, code("/") | test("Parse", "uuid.Nil[0] != 0", "github.com/google/uuid"), "Add a dependency")
    commit(repo, {"parse_test.go": None, "moves_test.go": None})
    module = {"go.mod": "module example.com/me/calc\n"}
    commit(repo, code("+") | test("Adds", "Inc(1) != 2") | module, "Inc is too low")
    made = make("history", "calc", "--out", "t.jsonl", "--workers", "1")
    assert made["commits"] == {"kept": 2, "no_code": 1, "new_packages": 1}
    assert [row["scorer"]["fail_to_pass"] for row in rows_in("t.jsonl")] == [
        ["moves_test.go::TestMoves"],
        ["adds_test.go::TestAdds"],
    ]


def test_a_commit_whose_task_the_audit_would_fault_gives_none(make, tmp_path):
    """The message moves to a new file, and only a test that the commit does not touch expects its words."""
    check = 'func Check() error { return errors.New("too heavy") }'
    old = {"go.mod": "module calc\n", "old_test.go": go_test("Old", 'Check().Error() != "too heavy"')}
    commit(tmp_path / "calc", old | {"calc.go": go_file("calc", check, "errors")})
    new = {
        "calc.go": go_file("calc", "func Double(x int) int { return x * 2 }"),
        "check.go": go_file("calc", check, "errors"),
        "new_test.go": go_test("New", "Double(2) != 4"),
    }
    commit(tmp_path / "calc", new, "Add Double")
    assert make("history", "calc", "--out", "t.jsonl", "--workers", "1", status=1)["commits"] == {"unfair": 1}
