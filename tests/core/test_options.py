import dataclasses
import inspect
import pickle
import pydoc
from pathlib import Path

import numpy as np
import pytest
from typer import Context
from typer.main import get_command

import fairpass
from fairpass.cli.app import app
from fairpass.core import (
    arguments,
    benchmark_arguments,
    judge_arguments,
    make_arguments,
    options,
    results_arguments,
)
from fairpass.core.option_types import fields_of


def commands(group=None, api=fairpass):
    for name, command in (group or get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, getattr(api, name))
        else:
            yield pytest.param(command, getattr(api, name), id=f"{api.__name__}.{name}")


@pytest.mark.parametrize(("command", "function"), list(commands()))
def test_each_command_has_a_function_with_the_same_options(command, function):
    on_the_command_line = {one.name for one in command.get_params(Context(command))} - {"as_json", "help"}
    assert on_the_command_line == set(inspect.signature(function).parameters) - {"progress"}
    assert all(f"\n    {name}: " in function.__doc__ for name in on_the_command_line)


def test_help_shows_each_option_with_its_default_and_meaning():
    shown = pydoc.render_doc(fairpass.grade, renderer=pydoc.plaintext)
    assert "repair: bool = True" in shown
    assert "base_only: Skip the inputs that EvalPlus added." in shown
    assert "flag_penalty: How much to take" in pydoc.render_doc(fairpass.Grader, renderer=pydoc.plaintext)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fairpass.grade("t", "s", memory=5), "no option called 'memory'; did you mean 'memory_mb'?"),
        (lambda: fairpass.doctor(colour=True), "its options are agent, sandbox"),
        (lambda: fairpass.Grader("t", out="x"), "Grader() has no option called 'out'"),
        (lambda: fairpass.grade("t"), "grade() needs submissions"),
        (lambda: fairpass.grade("t", "s", tasks="t"), "tasks twice"),
        (lambda: fairpass.compare("a", "b"), "put several files in a list"),
        (lambda: fairpass.compare([]), "sources is empty"),
        (lambda: fairpass.compare([1]), "sources must be a path, a data frame or a list of rows"),
        (lambda: fairpass.compare({"a": "b"}), "sources must be a path, a data frame or a list of rows"),
        (lambda: fairpass.grade("t", "s", memory_mb=1), "memory_mb must be a whole number from 64"),
        (lambda: fairpass.make.bugs("p", out="o.jsonl", timeout=1e9), "timeout must be a number above 0 and"),
        (lambda: fairpass.compare("a", detect=3), "detect must be a number above 0 and at most 1, not 3"),
        (lambda: fairpass.grade("t", "s", repair="no"), "repair must be True or False, not 'no'"),
        (lambda: fairpass.grade("t", "s", workers=True), "workers must be a whole number"),
        (lambda: fairpass.grade("t", "s", k=[1, 2.5]), "k must be whole numbers, 1 or more"),
        (lambda: fairpass.grade("t", "s", out=""), "out must be a path"),
        (lambda: fairpass.grade("t", "s", progress=True), "progress must be a function"),
        (lambda: fairpass.grade("t", "s", votes=3), "need the name of a model"),
        (lambda: fairpass.run("t", "m", time_limit="10m"), "time_limit must be a number above 0"),
        (lambda: fairpass.run("t", "m", price="1,2"), "price must be the dollars"),
        (lambda: fairpass.make.bugs("p"), "bugs() needs out"),
        (lambda: fairpass.make.bugs("p", out="o.jsonl", variable=["A=1"]), "variable must be a dict"),
    ],
)
def test_a_wrong_keyword_or_value_is_named(call, message):
    with pytest.raises(fairpass.InputError) as refusal:
        call()
    assert message in str(refusal.value)
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)


def test_values_take_their_usual_form():
    given = options.RunOptions(
        k=np.int64(5), only=(one for one in [7, Path("a")]), seed=None, judge_check="c"
    )
    assert (given.k, given.only, given.seed, given.judge_check) == ((5,), ("7", "a"), 0, ("c",))
    assert type(given.k[0]) is int


@pytest.mark.parametrize(("timeout", "written"), [(5, "5"), (5.0, "5.0"), (np.float32(0.5), "0.5")])
def test_a_number_is_written_as_given_since_it_names_the_default_folder(timeout, written):
    assert repr(options.RunOptions(timeout=timeout).timeout) == written


def test_no_command_has_a_flag_twice():
    modules = (options, arguments, benchmark_arguments, judge_arguments, make_arguments, results_arguments)
    for group in {one for module in modules for one in vars(module).values() if inspect.isclass(one)}:
        if dataclasses.is_dataclass(group):
            flags = [field.flags[0] for field in fields_of(group)]
            assert len(flags) == len(set(flags))
