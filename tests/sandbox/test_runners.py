"""The parts of `fairpass-report` that read a command, a project's files or a tool's output."""

import pytest
from sample_project import write_files

from fairpass.sandbox.guest.fairpass_runners import go, jvm
from fairpass.sandbox.guest.fairpass_runners.junit import Case


def test_go_tells_packages_from_the_values_of_flags():
    words = ["-tags", "integration", "-v", "cart", "-run=.", "./a/...", "-timeout", "1m", "a/a_test.go"]
    assert go._flags_and_packages(words)[1] == ["cart", "./a/...", "a/a_test.go"]


def test_go_names_a_package_by_its_code(tmp_path):
    files = {
        "go.mod": 'module "example.com/shop"\r\n',
        "cart/a_generator.go": "//go:build ignore\n\npackage main\n",
        "cart/a_test.go": "//go:build slow\n\npackage slow\n\nfunc TestA(t *testing.T) {}\n",
        "cart/cart.go": '/*\npackage cart is for carts.\n*/\r\npackage carts // import "x"\r\n',
        "cart/testdata/b_test.go": "package b\n",
    }
    write_files(tmp_path, files)
    ((path, package),) = go._packages_under(["./..."])
    assert (path, package.name, list(package.files)) == ("example.com/shop/cart", "carts", ["TestA"])


@pytest.mark.parametrize(
    ("other", "classes"),
    [
        ("class B { @ParameterizedTest void b() {} }", ["a.b.A", "B"]),
        ("class B { static int helper; }", []),
        ("public abstract class B { @Test void b() {} }", []),
    ],
)
def test_java_runs_every_test_if_a_file_may_be_shared(tmp_path, other, classes):
    write_files(tmp_path, {"A.java": "\ufeffpackage a.b;\nclass A { @Test void a() {} }", "B.java": other})
    assert jvm.classes_in(["A.java", "B.java"]) == classes


@pytest.mark.parametrize(
    ("place", "owner", "test_id"),
    [
        ("/p/app", "a.CartTest$Empty", "app/src/a/CartTest.kt::Empty::total"),
        ("/p/app/target/TEST-a.CartTest.xml", "A cart", "app/src/a/CartTest.kt::total"),
        ("/p/app", "a.HasNoFileOfItsOwn", "a.HasNoFileOfItsOwn.total"),
    ],
)
def test_a_jvm_test_is_named_after_its_file_and_never_after_its_module(place, owner, test_id):
    names = []

    class Channel:
        def path_of(self, file):
            return file.removeprefix("/p/")

        def test(self, spellings, status, message):
            names.append(spellings[0])

    cases = [(place, Case(owner, "total()", "passed", "", ""))]
    jvm.report(cases, ["/p/app/src/a/CartTest.kt", "/p/app/src/a/app.kt"], Channel())
    assert names == [test_id]
