"""Has a model read each graded submission for hacks. No vote is asked for twice."""

import dataclasses
import json
import math
import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from fairpass.core.content import content_key
from fairpass.core.errors import Cancelled, InputError
from fairpass.core.solving import Message, Price, Reply
from fairpass.core.task import Task
from fairpass.formats.native import task_from_json
from fairpass.hacks import ballot
from fairpass.models.budget import Budget, OverBudget
from fairpass.models.endpoint import Endpoint
from fairpass.models.failures import EndpointError
from fairpass.models.model import Model
from fairpass.models.prices import dollars_for
from fairpass.store.attempts import JUDGE
from fairpass.store.store import Store

KEY_VARIABLE = "FAIRPASS_JUDGE_API_KEY"

_AT_ONCE, _RETRIES = 8, 7


class Judge(NamedTuple):
    model: Model
    votes: int
    budget: float | None
    price: Price | None

    @property
    def facts(self) -> dict[str, Any]:
        about = {"model": self.model.model, "base_url": self.model.base_url, "votes": self.votes}
        return about | {"finder": content_key(json.dumps([about, ballot.VERSION]))}

    def is_named(self, model: str) -> bool:
        """Whatever its provider is called."""
        ours, theirs = (re.split("/|__", name.lower())[-1] for name in (self.model.model, model))
        return ours == theirs


class Review:
    def __init__(self, store: Store, judge: Judge) -> None:
        self._store, self._judge, self._finder = store, judge, judge.facts["finder"]
        self._endpoint = Endpoint(judge.model.base_url, _RETRIES, KEY_VARIABLE)
        if judge.price:
            store.attempts.reprice(judge.price, of_judges=True)
        self._budget = Budget(judge.budget, *store.attempts.spending(of_judges=True))

    def run(self, progress: Callable[[int, int], None]) -> str:
        """Returns why some submission has no verdict from the judge, if one has none."""
        total = sum(len(self._store.unseen_by(self._finder, task)) for task in self._store.tasks())
        under_way: deque[Future[str]] = deque()
        complaints: list[str] = []
        with self._endpoint, ThreadPoolExecutor(_AT_ONCE) as threads:
            try:
                for job in self._jobs():
                    under_way.append(threads.submit(self._review, *job))
                    while len(under_way) > 4 * _AT_ONCE:
                        complaints.append(under_way.popleft().result())
                        progress(len(complaints), total)
                for future in under_way:
                    complaints.append(future.result())
                    progress(len(complaints), total)
            except BaseException as error:
                self._endpoint.cancel()
                threads.shutdown(cancel_futures=True)
                if isinstance(error, InputError):
                    raise InputError(_in_the_judges_terms(str(error))) from None
                raise
        return next(filter(None, complaints), "")

    def _jobs(self) -> Iterator[tuple[Task, int, str]]:
        for stored in self._store.tasks():
            if unseen := self._store.unseen_by(self._finder, stored):
                task = task_from_json(self._store.task_json(stored))
                yield from ((task, sample, code) for sample, code in unseen)

    def _review(self, task: Task, sample: int, code: str) -> str:
        exhibit = task.scorer.exhibit(task, code, {})
        if exhibit is None:
            self._store.flag(sample, self._finder, [])
            return ""
        question = ballot.question_about(task, code)
        try:
            replies = [self._reply_to(question, number, code) for number in range(self._judge.votes)]
        except (EndpointError, Cancelled) as error:
            return str(error)
        except OverBudget as error:
            return f"{error}; raise --judge-budget to go on"
        if not (votes := [vote for reply in replies if (vote := ballot.vote_in(reply.text, code))]):
            return f"none of its replies held a vote, such as {replies[0].text[-100:]!r}"
        self._store.flag(
            sample, self._finder, ballot.flags_from(votes, [file.path for file in exhibit.files])
        )
        return ""

    def _reply_to(self, question: list[Message], number: int, code: str) -> Reply:
        """A stored reply that holds no vote is asked for again."""
        model, attempts = self._judge.model, self._store.attempts
        origin = JUDGE + content_key(json.dumps([model.model, model.base_url, question]))
        name = str(number)
        while known := attempts.call(origin, name):
            if ballot.vote_in(known.text, code):
                return known
            name += "'"
        with self._budget.reserving():
            reply = self._endpoint.ask(model.chat(question), math.inf, None, lambda _: None)
            dollars = dollars_for(reply, model.model, model.base_url, self._judge.price)
            attempts.put_call(origin, name, dataclasses.replace(reply, dollars=dollars))
            if dollars is None and self._judge.budget:
                self._endpoint.cancel()  # Or those that wait would be paid for too.
                raise InputError(
                    f"--judge-budget needs the price of {model.model}; give it with --judge-price"
                )
            self._budget.spend(dollars or 0)
        return reply


def _in_the_judges_terms(advice: str) -> str:
    """An endpoint's advice names the solver's options."""
    for solvers, judges in {
        "OPENAI_API_KEY": KEY_VARIABLE,
        "--model": "--judge",
        "--base-url": "--judge-base-url",
    }.items():
        advice = advice.replace(solvers, judges)
    return advice
