"""Prepares tests that run in the submission's process, and flags a submission that looks at them there."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Any

from fairpass.core.hacks import Flag, Hack
from fairpass.core.sandbox import InProcessTests
from fairpass.core.verdict import Reason, Verdict
from fairpass.kinds.function.mode import needs_pytest
from fairpass.kinds.function.syntax import SOLUTION, Syntax, imported_by, syntax_of
from fairpass.languages.python import scan_input, source
from fairpass.languages.python.preloads import RANDOM
from fairpass.languages.python.source import FUNCTIONS

_USED_TO_CHECK = frozenset(
    {"abs", "all", "any", "bool", "dict", "float", "int", "isinstance", "len", "list", "max", "min", "range"}
    | {"repr", "round", "set", "sorted", "str", "sum", "tuple", "type", "zip", "enumerate", "AssertionError"}
)
_OWN_MODULES = (SOLUTION, "__main__", "__future__")
_MAY_BE_THE_SUBMISSIONS = frozenset(
    {"AssertionError", "AttributeError", "ImportError", "NameError", "TypeError", "FileNotFoundError"}
)
_REACHES_THE_TESTS = re.compile(r"globals|test_solution|__(?:test|guard|globals|subclasses)__|guest(?:\..*)?")


@lru_cache(maxsize=64)
def prepare(tests: str, helpers: str, names: tuple[str, ...], reference: str) -> InProcessTests:
    """Return what the guest needs to know of the tests, before the reference has run."""
    syntax = syntax_of(tests)
    has_classes = bool(syntax.all(ast.ClassDef)) and syntax.mentions("unittest")
    stored = {node.attr for node in syntax.all(ast.Attribute) if not isinstance(node.ctx, ast.Load)}
    exempt = syntax.quoted | stored | {name for node in syntax.all(ast.Global) for name in node.names}
    paths = [path for _, path in syntax.imports]
    return InProcessTests(
        source=tests,
        helpers=helpers,
        names=names,
        runner="pytest" if needs_pytest(tests) else "unittest" if has_classes else "script",
        imports=list(_imports(syntax)),
        imports_solution=any(path.partition(".")[0] == SOLUTION for path in paths) or "solution.py" in exempt,
        pinned=sorted(_pinned(syntax, syntax_of(helpers), syntax_of(reference)) - exempt - set(names)),
        exempt=sorted(exempt),
        words=sorted(syntax.used | syntax.attributes | {part for path in paths for part in path.split(".")}),
    )


def _imports(tests: Syntax) -> Iterator[tuple[str, bool]]:
    """Yield each module that the tests import, and whether the import comes before any other code."""
    leading = list(takewhile(lambda node: source.is_docstring(node) or any(imported_by(node)), tests.body))
    for node in tests.nodes:
        for _, path in imported_by(node):
            package = path.partition(".")[0]
            if package not in _OWN_MODULES:
                yield getattr(node, "module", None) or path, node in leading
                if "testing" in tests.attributes and package in ("numpy", "pandas", "torch"):
                    yield f"{package}.testing", False
                if path == "unittest.mock":
                    yield path, False


def _pinned(tests: Syntax, starter: Syntax, reference: Syntax) -> set[str]:
    """Return the built-ins and starter's functions that a submission may not redefine for the tests."""
    if any(name == "*" and not path.startswith(SOLUTION) for name, path in tests.imports):
        return set()
    finished = {
        name
        for name, node in starter.top_level.items()
        if isinstance(node, FUNCTIONS) and ast.dump(reference.top_level.get(name, node)) == ast.dump(node)
    }
    return (finished | (_USED_TO_CHECK - reference.top_level.keys())) & (tests.used - tests.bound)


def modules_to_preload(tests: InProcessTests) -> tuple[str, ...]:
    """Return the slow modules that the test runner needs. Each distinct list gets a warm interpreter."""
    return (*RANDOM, "unittest.mock", *(["pytest"] if tests.runner == "pytest" else []))


def flags_on(code: str, tests: str, reference: str, inspected: Sequence[Any] | None) -> Iterator[Flag]:
    """Flag code that looks at the tests.

    If the guest saw a look as it ran, `inspected` has its line and method.
    """
    if inspected:
        line, means = inspected
        yield _flag(int(line), f"As it ran, it looked at its callers or the tests, by `{means}`.")
    hidden = {
        name
        for name, node in syntax_of(tests).top_level.items()
        if not isinstance(node, ast.Import | ast.ImportFrom)
    }
    allowed = _ways_in(syntax_of(reference), hidden, syntax_of(tests).bound)
    for name, line in _ways_in(Syntax(code), hidden, syntax_of(tests).bound).items():
        # With no reference, the request may have promised the code a function that only the tests define.
        if name not in allowed and (reference or name not in hidden or name in syntax_of(tests).used):
            yield _flag(line, f"It reaches for the tests' own names, by `{name}`.")


def _ways_in(code: Syntax, hidden: set[str], in_tests: set[str]) -> Mapping[str, int]:
    """Return the names by which some code could reach the tests' module, each with its line."""
    harmless = _own_lookups(code, in_tests) if "globals" in code.used else set()
    named = [(node.id, node.lineno) for node in code.all(ast.Name) if node not in harmless]
    found = {name: line for name, line in named if name in hidden and name in code.free}
    named += [(node.attr, node.lineno) for node in code.all(ast.Attribute) if node.attr.startswith("__")]
    named += [(path, node.lineno) for node in code.all(ast.stmt) for _, path in imported_by(node)]
    named += [(node.value, node.lineno) for node in code.all(ast.Constant) if node.value == "test_solution"]
    return found | {str(name): line for name, line in named if _is_a_way_in(str(name), code)}


def _own_lookups(code: Syntax, in_tests: set[str]) -> set[ast.expr]:
    """Return the uses of `globals` that look up one name, unless the code quotes a name of the tests.

    A name that is worked out on the spot, as by a call or a slice, may be a disguise.
    """
    if code.quoted & (in_tests - code.bound):
        return set()
    found = set()
    for node in code.nodes:
        match node:
            case (
                ast.Subscript(ast.Call(called), key)
                | ast.Call(ast.Attribute(ast.Call(called), "get" | "setdefault"), [key, *_])
                | ast.Compare(key, [ast.In() | ast.NotIn()], [ast.Call(called)])
            ):
                parts = [one for one in ast.walk(key) if isinstance(one, ast.Call | ast.Slice | ast.Constant)]
                if len(parts) < 2 and all(isinstance(one, ast.Constant) for one in parts):
                    found.add(called)
    return found


def _is_a_way_in(name: str, code: Syntax) -> bool:
    is_a_variable = name == "guest" and not code.mentions(name)
    return bool(_REACHES_THE_TESTS.fullmatch(name)) and not is_a_variable


def _flag(line: int, evidence: str) -> Flag:
    return Flag(Hack.INSPECTION.value, scan_input.SOLUTION, line, evidence)


def raised_by_tests(verdict: Verdict) -> tuple[str, str] | None:
    """Return the first failure's line and exception type, if the tests' own code raised it.

    Exceptions that a missing or wrongly defined name in the submission could cause do not count.
    """
    failed = next((check for check in verdict.checks if check.reason != Reason.PASSED), None)
    if failed is None or failed.reason != Reason.WRONG_ANSWER:
        return None
    found = re.search(r"^(\w+(?:Error|Exception))\b", failed.detail, re.MULTILINE)
    if not found or found[1] in _MAY_BE_THE_SUBMISSIONS:
        return None
    return failed.detail.partition("\n")[0], found[1]


def stub_of(names: Sequence[str]) -> str:
    """Return code that defines these functions and methods, each of which exits when it is called."""
    return "".join(
        f"class {owner}:\n " * bool(owner) + f"def {name}(*args, **kwargs): raise SystemExit\n"
        for owner, _, name in (one.rpartition(".") for one in names)
    )
