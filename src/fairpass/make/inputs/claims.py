"""Reads what a task's tests and examples say that each input gives."""

import ast
import builtins
import json
import re
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from typing import Any, NamedTuple

from fairpass.core.task import Task
from fairpass.kinds.function import calls
from fairpass.kinds.function.scorer import FunctionScorer
from fairpass.kinds.polyglot.scorer import PolyglotScorer
from fairpass.kinds.stdio.scorer import StdioScorer
from fairpass.languages.python import source
from fairpass.make.inputs.plain_asserts import plain_asserts
from fairpass.make.inputs.values import Arguments
from fairpass.text import assertions, examples

_SAYS_IT_IS_WRONG = re.compile(r"\b(?:currently|now|but|wrong\w*|incorrect\w*|bug\w*|instead|not)\b", re.I)
_STRING = re.compile(r"""(["']).*?\1""")
_CHANGES_NOTHING = frozenset(dir(builtins)) - {"open", "setattr", "delattr", "exec", "eval", "next"}
_COMPARES = ("isclose", "approx", "fabs", "raises")
_NONE = ast.Constant(None)


class Relation(StrEnum):
    """How a claim constrains an answer, in words that precede the claim's value, if it has one."""

    EQUALS = "give"
    NEAR = "give about"
    DIFFERS = "not give"
    IS_TRUE = "be true"
    IS_FALSE = "be false"
    RAISES = "raise"


class Claim(NamedTuple):
    """What one test or example says of one input."""

    arguments: Arguments
    relation: Relation
    value: Any = None
    margin: float = 0
    """How far off the answer may be, if the relation is `NEAR`."""
    stage: int = 0
    """How many earlier statements of the tests may have changed what the function sees."""
    keywords: tuple[str, ...] = ()
    """The names by which the last arguments are passed."""


class Claims(NamedTuple):
    """A task's claims, by where they are made."""

    tests: list[Claim]
    examples: list[Claim]


def claims_of(task: Task) -> Claims:
    """Return a task's claims. It has none if it allows several answers, or is of another kind."""
    scorer, said = task.scorer, f"{task.request}\n{task.starter}".replace("\r\n", "\n")
    if isinstance(scorer, PolyglotScorer):
        names = {"candidate", *re.findall(r"(\w+) ?\(", task.starter)[-1:], scorer.entry_point}
        found_in_tests = assertions.equalities_in(scorer.tests, names)
        return Claims([Claim([call], Relation.EQUALS, value) for call, value in found_in_tests], [])
    if not isinstance(scorer, FunctionScorer | StdioScorer) or scorer.checker or scorer.caveat:
        return Claims([], [])
    if isinstance(scorer, StdioScorer):
        if scorer.interactor or any(case.other_outputs for case in scorer.cases):
            return Claims([], [])
        shown = [*((case.input, case.output) for case in scorer.examples), *examples.of_a_program(said)]
        tested = [(case.input, case.output) for case in scorer.cases]
        return Claims(
            *([Claim([given], Relation.EQUALS, printed) for given, printed in one] for one in (tested, shown))
        )
    cases, listed = (
        [calls.from_stored(case.args, case.expected) for case in some]
        for some in (scorer.cases, scorer.examples)
    )
    parameters = _parameters_of(task, scorer.entry_point)
    found = (
        [*map(_claim_of, cases), *_in_tests(scorer.tests, scorer.entry_point)],
        [*map(_claim_of, listed), *_in_prose(said, scorer.entry_point)],
    )
    return Claims(*([_by_position(claim, parameters) for claim in some] for some in found))


def _parameters_of(task: Task, entry_point: str) -> list[str]:
    name = re.escape(entry_point.rpartition(".")[2])
    header = re.search(rf"\bdef {name}\(.*?\)[^:()]*:", f"{task.starter}\n{task.reference}", re.DOTALL)
    match source.statements(f"{header[0]} pass" if header else ""):
        case [ast.FunctionDef(args=parameters)]:
            return [one.arg for one in parameters.args if one.arg != "self"]
    return []


def _by_position(claim: Claim, parameters: list[str]) -> Claim:
    """Put named arguments in their places, if they are the signature's next ones."""
    first = len(claim.arguments) - len(claim.keywords)
    named, wanted = dict(zip(claim.keywords, claim.arguments[first:], strict=True)), parameters[first:]
    if not named or named.keys() != set(wanted := wanted[: len(named)]):
        return claim
    return claim._replace(arguments=[*claim.arguments[:first], *map(named.get, wanted)], keywords=())


def _claim_of(call: calls.LiteralCall) -> Claim:
    return Claim(call.args, Relation.EQUALS, *call.value)


def _in_prose(text: str, entry_point: str) -> Iterator[Claim]:
    """Yield a request's examples, but none that shows a fault or is part of a larger expression."""
    # Beside `f(n) = ...`, a line such as `f(1) = 3` is a part of a definition.
    has_a_formula = re.search(rf"\b{re.escape(entry_point)}\([a-z]\) = ", text)
    for call in calls.in_prose(text, entry_point):
        before, written = text[text.rfind("\n", 0, call.start) + 1 : call.start], text[call.start : call.end]
        is_an_operand = re.search(r"[\w)\]] *[-+*/%] *$", before)
        is_a_fault = _SAYS_IT_IS_WRONG.search(_STRING.sub("", before + written))
        match source.statements(f"assert {written}") if before.rstrip().endswith("assert") else ():
            case [ast.Assert(ast.Compare(comparators=[stated]), ast.expr())]:
                call = call._replace(value=source.literal(stated))  # The rest is the assertion's message.
        if call.value and not (is_an_operand or is_a_fault or (has_a_formula and ") = " in written)):
            yield _claim_of(call)
    for given, answer in examples.of_a_function(text):
        match source.statements(f"f({given})"):
            case [ast.Expr(ast.Call(args=[], keywords=[_, *_] as named))]:
                values = [_value_in(ast.unparse(one.value)) for one in named]
                if all(values) and (value := _value_in(answer)):
                    keywords = tuple(str(one.arg) for one in named)
                    yield Claim([one[0] for one in values], Relation.EQUALS, value[0], keywords=keywords)


def _value_in(text: str) -> tuple[Any, ...]:
    try:
        return source.literal(text) or (json.loads(text),)
    except (ValueError, RecursionError):
        return ()


def _in_tests(tests: str, entry_point: str) -> Iterator[Claim]:
    names = {entry_point.rpartition(".")[2], "candidate"}
    statements = source.statements(tests)
    try:
        certain = ast.unparse(_Unconditional(names).visit(ast.Module(statements, [])))
    except RecursionError:
        return
    stage = 0
    for statement in source.statements(plain_asserts(certain)):
        stage += _may_change_things(statement, names)
        match statement:
            case ast.Assert(test):
                for call, relation, *rest in _conditions(test):
                    for arguments in _arguments_of(call, names):
                        keywords = tuple(one.arg for one in call.keywords)
                        yield Claim(arguments, relation, *rest)._replace(stage=stage, keywords=keywords)


class _Unconditional(ast.NodeTransformer):
    """Keeps the checks that always run on fresh arguments, and spells those that `plain_asserts` leaves."""

    def __init__(self, names: set[str]) -> None:
        self._names = names

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.If() | ast.While() | ast.Try() if "__name__" not in ast.unparse(node).split("\n")[0]:
                return _statement("unknown()")
            case ast.With([ast.withitem(ast.Call(ast.Attribute(attr="raises" | "assertRaises")))], [only]):
                return _statement(f"assert raises({ast.unparse(getattr(only, 'value', None) or _NONE)})")
            case ast.Expr(ast.Call(ast.Attribute(attr="assertRaises"), [_, function, *arguments])):
                return _statement(f"assert raises({ast.unparse(ast.Call(function, arguments, []))})")
            case ast.Expr(ast.Call(ast.Attribute(attr="assertNotEqual"), [one, other, *_])):
                return ast.Assert(ast.Compare(one, [ast.NotEq()], [other]))
            case ast.Expr(ast.Call(ast.Attribute(attr="assertIsNone"), [one, *_])):
                return ast.Assert(ast.Compare(one, [ast.Is()], [_NONE]))
            case ast.Module(body) | ast.FunctionDef(body=body):
                body[:] = self._without_shared_arguments(body)
        return self.generic_visit(node)

    def _without_shared_arguments(self, body: list[ast.stmt]) -> list[ast.stmt]:
        """Drop a list or the like that goes to several calls, since the first may change it."""
        nodes = [node for statement in body for node in ast.walk(statement)]
        found = (
            one for one in nodes if isinstance(one, ast.Call) and source.last_name(one.func) in self._names
        )
        uses = Counter(one.id for call in found for one in call.args if isinstance(one, ast.Name))
        uses.subtract(one.id for one in nodes if isinstance(one, ast.Name) and isinstance(one.ctx, ast.Store))

        def is_shared(statement: ast.stmt) -> bool:
            match statement:
                case ast.Assign([ast.Name(name)], ast.List() | ast.Dict() | ast.Set()):
                    return uses[name] > 0
            return False

        return [statement for statement in body if not is_shared(statement)] or [ast.Pass()]


def _statement(code: str) -> ast.stmt:
    return ast.parse(code).body[0]


def _may_change_things(statement: ast.stmt, names: set[str]) -> bool:
    if not isinstance(statement, ast.Assert | ast.Expr):
        return not isinstance(statement, ast.Import | ast.ImportFrom | ast.Pass)
    called = {source.last_name(node.func) for node in ast.walk(statement) if isinstance(node, ast.Call)}
    return bool(called.difference(names, _CHANGES_NOTHING, _COMPARES, ["Solution"]))


def _conditions(test: ast.expr) -> Iterator[tuple[Any, ...]]:
    """Yield each expression that an assertion constrains, with the relation and its value and margin."""
    match test:
        case ast.BoolOp(ast.And(), parts):
            yield from (condition for part in parts for condition in _conditions(part))
        case ast.UnaryOp(ast.Not(), ast.Compare(left, [ast.Eq()], rights)):
            yield from _conditions(ast.Compare(left, [ast.NotEq()], rights))
        case ast.UnaryOp(ast.Not(), call):
            yield call, Relation.IS_FALSE
        case ast.Call(ast.Name("raises"), [call]):
            yield call, Relation.RAISES
        case ast.Compare(
            ast.Call(ast.Name("abs") | ast.Attribute(attr="fabs"), [ast.BinOp(one, ast.Sub(), other)]),
            [ast.Lt() | ast.LtE()],
            [ast.Constant(float(margin) | int(margin))],
        ):
            yield from ((call, Relation.NEAR, value, margin) for call, value in _either_way(one, other))
        case ast.Compare(call, [ast.Eq()], [ast.Call(function, [other], [])]) if (
            source.last_name(function) == "approx"
        ):
            for _, value in _either_way(call, other):
                if isinstance(value, int | float):
                    yield call, Relation.NEAR, value, max(1e-12, 1e-6 * abs(value))
        case ast.Compare(one, [ast.Eq() | ast.Is() | ast.NotEq() as operator], [other]):
            relation = Relation.DIFFERS if isinstance(operator, ast.NotEq) else Relation.EQUALS
            yield from ((call, relation, value) for call, value in _either_way(one, other))
        case _:
            yield test, Relation.IS_TRUE


def _either_way(one: ast.expr, other: ast.expr) -> list[tuple[ast.expr, Any]]:
    return [(call, value) for call, rest in ((one, other), (other, one)) for value in source.literal(rest)]


def _arguments_of(call: ast.expr, names: set[str]) -> tuple[Arguments, ...]:
    """Return a call's literal arguments in a tuple of one item, or an empty tuple."""
    if not isinstance(call, ast.Call) or source.last_name(call.func) not in names:
        return ()
    return source.literal(ast.List([*call.args, *(one.value for one in call.keywords)]))
