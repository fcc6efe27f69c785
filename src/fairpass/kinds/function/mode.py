"""Decides whether a task's tests behave the same out of process. It never looks at a sample.

Tests run out of process only if everything that they use is on the lists below.
"""

import ast
import builtins
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from fairpass.kinds.function.aliasing import kept_variable
from fairpass.kinds.function.syntax import DEFINITIONS, SOLUTION, Syntax, syntax_of
from fairpass.languages.python import source
from fairpass.languages.python.source import FUNCTIONS, last_name, root_of

_PURE_MODULES = frozenset(
    {"__future__", "base64", "bisect", "calendar", "cmath", "collections", "copy", "dataclasses", "datetime"}
    | {"decimal", "fractions", "functools", "hashlib", "heapq", "itertools", "json", "math", "numpy"}
    | {"operator", "random", "re", "statistics", "string", "textwrap", "typing", "unicodedata", "unittest"}
)
_PURE_NAMES = ("sys.maxsize", "sys.float_info", "sys.getsizeof", "sys.exit")
_PURE_BUILTINS = frozenset(
    {"abs", "all", "any", "ascii", "bin", "bool", "bytearray", "bytes", "chr", "classmethod", "complex"}
    | {"dict", "divmod", "enumerate", "exit", "filter", "float", "format", "frozenset", "hex", "int"}
    | {
        "isinstance",
        "iter",
        "len",
        "list",
        "map",
        "max",
        "min",
        "next",
        "object",
        "oct",
        "ord",
        "pow",
    }
    | {"range", "repr", "reversed", "round", "set", "sorted", "staticmethod", "str", "sum", "super", "tuple"}
    | {"print", "zip", "__name__", "NotImplemented", "Ellipsis"}
    | {name for name, kind in vars(builtins).items() if Exception in getattr(kind, "__mro__", ())}
)
# Names that read or set a process's global state, or that depend on an object's identity or type and not only
# on its value.
_EFFECTS = re.compile(
    r"mock|seed|[gs]et_?state|(?:[gs]et|local)context|seterr\w*|errstate|\w*printoptions|\w*share\w*_memory"
    r"|base|flags|(?:save|load)(?:txt|z)?|genfromtxt|(?:to|from)file|assert_?(?:no_?)?(?:warn|logs)\w*"
    r"|IsolatedAsyncioTestCase|assertIs(?:Not)?|is_dataclass|asdict|astuple|fields|get_type_hints|__\w+__",
    re.IGNORECASE,
)
_PLAIN_TYPES = (bool, int, float, complex, str, bytes, list, tuple, set, frozenset, dict)
_PLAIN_NAMES = {kind.__name__ for kind in _PLAIN_TYPES} | {"ndarray"}
_PLAIN_ATTRIBUTES = {name for kind in _PLAIN_TYPES for name in dir(kind)}
_RUN_BY_THE_TESTS = re.compile(r"test|check$|set_?up|tear_?down", re.IGNORECASE)
_MAKE_OBJECTS = ("datetime", "dataclasses", "functools", "operator", "re")
_CONTEXTS = re.compile(r"assertRaises\w*|subTest")

_WORD = re.compile(r"""'[^'\\\n]*'|"[^"\\\n]*"|#.*|\d[\w.]*|([^\W\d]\w*|[.'"])""")
_WORDS_OF_PLAIN_ASSERTS = {
    *(_PURE_BUILTINS - {"isinstance"}),
    *("", "assert", "def", "check", "candidate", "METADATA", "True", "False", "None", "not", "and", "or"),
    "pass",
}


class Doubts(NamedTuple):
    """What the syntax of the tests shows. Each field is a reason to run them in process, or is empty."""

    effect: str = ""
    """A reason that applies whatever the reference does."""
    kept_value: str = ""
    """A reason that applies unless the reference takes and returns only immutable values."""
    unproven: str = ""
    """A reason that applies unless the reference passes out of process."""

    @property
    def unsettled(self) -> str:
        """The reason that holds if there is no reference."""
        return self.effect or self.kept_value or self.unproven

    def after(self, report: Mapping[str, Any]) -> str:
        """Return any reason that still applies, given the report of the reference's out-of-process pass."""
        if report["lent"]:
            return f"they pass a {report['lent']} object to the code"
        if report["compared_objects"]:
            return "they compare the code's own objects"
        return self.kept_value if report["shared_containers"] else ""


@lru_cache(maxsize=256)
def doubts_about(tests: str, helpers: str, names: tuple[str, ...], reference: str, said: str) -> Doubts:
    """Read the tests and the starter's `helpers`. `said` is all that the model is shown."""
    if reference and set(_WORD.findall(tests)) - set(names[:1]) <= _WORDS_OF_PLAIN_ASSERTS:
        return Doubts()  # Most benchmarks' tests are plain asserts, and parsing them would slow a run.
    reader = _Reader(syntax_of(tests), syntax_of(helpers), names, syntax_of(reference))
    return Doubts(next(reader.effects(), ""), reader.kept_value(), next(reader.unproven(said), ""))


@lru_cache(maxsize=256)
def needs_pytest(tests: str) -> bool:
    """Tell whether the tests use pytest's own features, or its conventions beyond plain functions."""
    if not re.search(r"pytest|def test|class Test", tests):
        return False
    syntax = syntax_of(tests)
    for node in syntax.body:
        if (
            isinstance(node, ast.ClassDef)
            and node.name.startswith("Test")
            and not syntax.mentions("unittest")
        ):
            return True
        if isinstance(node, FUNCTIONS) and node.name not in syntax.used:
            takes_fixtures = node.name.startswith("test") and len(node.args.args) > len(node.args.defaults)
            if takes_fixtures or re.fullmatch(r"(?:setup|teardown)_(?:function|module)", node.name):
                return True
    return syntax.mentions("pytest")


class _Reader:
    def __init__(self, tests: Syntax, starter: Syntax, names: Sequence[str], reference: Syntax) -> None:
        self._tests, self._starter, self._reference = tests, starter, reference
        self._names = {part for name in names for part in name.split(".")}
        self._exports = names[1:]
        self._helpers = _helpers_used(tests, starter)
        self._nodes = [*tests.nodes, *(node for helper in self._helpers for node in ast.walk(helper))]
        self._imports = dict([*starter.imports, *tests.imports])
        self._imports = {name: path for name, path in self._imports.items() if name not in self._names}

    def effects(self) -> Iterator[str]:
        """Yield what the tests do that could depend on sharing a process."""
        if needs_pytest(self._tests.text):
            yield "they need pytest"
        for name, path in self._tests.imports:
            if path == SOLUTION or (name == "*" and not self._is_pure(path)):
                yield f"they use `{path.removesuffix('.*')}`"
        pure = {node.value for node in self._nodes if self._is_a_pure_name(node)}  # type: ignore[attr-defined]
        for node in self._nodes:
            if node not in pure and (effect := self._effect_of(node)):
                yield f"they use {effect}"
        state = [node for node in self._helpers if _holds_state(node)]
        if state or (self._helpers and self._starter.all(ast.Global)):
            yield "they share the starter's variables with the code"
        for name in self._exports:
            is_data = isinstance(self._reference.top_level.get(name), ast.Assign | ast.AnnAssign)
            if is_data and name not in {root_of(call) for call in self._tests.all(ast.Call)} | {name.upper()}:
                yield f"they read the code's variable `{name}`"

    def kept_value(self) -> str:
        defined = self._reference.top_level
        classes = {
            name for name in self._names if isinstance(defined.get(name), ast.ClassDef) or name[0].isupper()
        }
        name = kept_variable(self._tests, self._names, classes)
        return name and f"they keep `{name}` from one call to the next"

    def unproven(self, said: str) -> Iterator[str]:
        """Yield each thing that the tests do which works out of process for some tasks, but not for all."""
        tests = self._tests
        imported = {name for name, path in tests.imports if path.startswith(f"{SOLUTION}.")} - {"*"}
        for name in sorted((tests.free | imported) - self._names - self._starter.top_level.keys()):
            # Any other name is a mistake in the tests, which the test process reports as such.
            if name in imported or name in sys.stdlib_module_names or re.search(rf"\b{name}\b", said):
                yield f"they take `{name}` from the code"
        classes = {name for name in self._names if name[0].isupper()} - {"Solution"}
        for node in self._nodes:
            if isinstance(node, ast.Attribute) and not self._is_the_tests_own(node):
                yield f"they use the attribute `{node.attr}`"
            elif isinstance(node, ast.Call) and getattr(node.func, "id", "") in classes:
                yield f"they make a `{root_of(node)}`"
        for node in tests.nodes:
            if isinstance(node, DEFINITIONS) and not _RUN_BY_THE_TESTS.match(node.name):
                is_called = any(root_of(call) == node.name for call in tests.all(ast.Call))
                if not (is_called and isinstance(node, FUNCTIONS)) and not getattr(node, "bases", ()):
                    yield f"they may give `{node.name}` to the code"
        if self._compares_two_results():
            yield "they compare one result of the code with another"
        for name in sorted(self._imports.keys() & tests.used):
            if self._imports[name].partition(".")[0] in _MAKE_OBJECTS:
                yield f"they may give the code an object from `{self._imports[name]}`"

    def _compares_two_results(self) -> bool:
        results = {*self._names, "candidate"}

        def is_a_result(node: ast.expr) -> bool:
            return not results.isdisjoint(map(last_name, ast.walk(node)))

        for assignment in sorted(self._tests.all(ast.Assign), key=lambda node: node.lineno):
            results.update(map(last_name, assignment.targets) if is_a_result(assignment.value) else ())
        sides = [[node.left, *node.comparators] for node in self._tests.all(ast.Compare)]
        sides += [node.args for node in self._tests.all(ast.Call) if "Equal" in last_name(node.func)]
        return any(sum(map(is_a_result, operands)) > 1 for operands in sides)

    def _is_the_tests_own(self, node: ast.Attribute) -> bool:
        is_plain = node.attr in _PLAIN_ATTRIBUTES or node.attr in self._names
        return is_plain or getattr(node.value, "id", "") == "self" or root_of(node) in self._imports

    def _is_pure(self, path: str) -> bool:
        package, *parts = path.split(".")
        is_listed = package in _PURE_MODULES and not any(map(_EFFECTS.fullmatch, parts))
        return is_listed or package == SOLUTION or path in _PURE_NAMES

    def _is_a_pure_name(self, node: ast.AST) -> bool:
        if not (isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)):
            return False
        return f"{self._imports.get(node.value.id)}.{node.attr}" in _PURE_NAMES

    def _effect_of(self, node: ast.AST) -> str:
        match node:
            case ast.Name(name, ast.Load()) if name in self._imports:
                return "" if self._is_pure(self._imports[name]) else f"`{self._imports[name]}`"
            case ast.Name(name, ast.Load()) if hasattr(builtins, name) or name.startswith("__"):
                is_own = name in self._tests.bound | self._starter.bound | self._names
                return "" if is_own or name in _PURE_BUILTINS else f"`{name}`"
            case ast.Attribute(_, name, ast.Store() | ast.Del()) if root_of(node) in self._imports:
                return f"a patch of `{name}`"
            case ast.Attribute(_, name) if _EFFECTS.fullmatch(name) and name != "__init__":
                return f"`{name}`"
            case ast.Compare(left, operators, others):
                for operator, one, other in zip(operators, [left, *others], others, strict=False):
                    is_constant = isinstance(one, ast.Constant) or isinstance(other, ast.Constant)
                    if isinstance(operator, ast.Is | ast.IsNot) and not is_constant:
                        return "`is`"
            case ast.Call(function, [_, kinds, *_]) if "isinstance" in last_name(function).lower():
                named = kinds.elts if isinstance(kinds, ast.Tuple) else [kinds]
                return "" if set(map(last_name, named)) <= _PLAIN_NAMES else "`isinstance` with a class"
            case ast.withitem(context):
                return "" if _CONTEXTS.fullmatch(last_name(getattr(context, "func", context))) else "`with`"
            case ast.AsyncFunctionDef() | ast.Match():
                return "`match`" if isinstance(node, ast.Match) else "`async`"
            case ast.ClassDef(_, bases) if self._names & set(map(root_of, bases)):
                return "a subclass of the code's class"
        return ""


def _helpers_used(tests: Syntax, starter: Syntax) -> list[ast.stmt]:
    """Return the starter's definitions that the tests use, directly or through one another."""
    wanted, found = sorted(tests.used - tests.top_level.keys()), dict[str, ast.stmt]()
    for name in wanted:
        statement = starter.top_level.get(name)
        if statement and name not in found and not isinstance(statement, ast.Import | ast.ImportFrom):
            found[name] = statement
            wanted += sorted(source.names_used([statement]))
    return list(found.values())


def _holds_state(statement: ast.stmt) -> bool:
    """Tell whether a definition of the starter makes a mutable variable, in the module or in a class."""
    if isinstance(statement, ast.ClassDef):
        return any(map(_holds_state, statement.body))
    value = getattr(statement, "value", None)
    if isinstance(value, ast.Call):
        return last_name(value.func) not in ("float", "int", "namedtuple", "TypeVar", "field", "auto")
    return isinstance(value, ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.SetComp)
