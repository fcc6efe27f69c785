"""The model that `--model` names. No reply is asked for twice."""

import dataclasses
import math
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from fairpass.core.errors import FairpassError, InputError
from fairpass.core.solving import Price, Reply
from fairpass.kinds.common import markdown
from fairpass.make.journal import Journal
from fairpass.models.budget import Budget, OverBudget
from fairpass.models.endpoint import Endpoint
from fairpass.models.failures import EndpointError, Refused
from fairpass.models.model import Model
from fairpass.models.prices import dollars_for

_RETRIES = 7
_REPLY = TypeAdapter(Reply)
_TO_RESUME = "The work so far is saved; repeat the command to resume."


class Hire(NamedTuple):
    model: Model
    budget: float | None = None
    price: Price | None = None


class Writer:
    def __init__(self, hire: Hire, journal: Journal, seed: int) -> None:
        self._model, self._price, self._journal, self._seed = hire.model, hire.price, journal, seed
        self.endpoint, self._budget = Endpoint(hire.model.base_url, _RETRIES), Budget(hire.budget)
        self._paid_for: list[Reply] = []
        self._refusals: list[str] = []

    def text(self, prompt: str) -> str:
        """Empty if the reply is cut off, or the endpoint refuses this one request."""
        body = self._model.chat([{"role": "user", "content": prompt}])
        try:
            reply = self._journal.once(
                _REPLY, [body, self._model.base_url, self._seed], lambda: self._ask(body)
            )
        except Refused as refusal:
            self._refusals.append(str(refusal))
            return ""
        except (EndpointError, OverBudget) as error:
            raise FairpassError(f"{self._model.model} gave no reply: {error}\n{_TO_RESUME}") from None
        return "" if reply.cut_off else (markdown.without_reasoning(reply.text) or "").strip()

    def code(self, prompt: str) -> str:
        blocks = markdown.code_blocks(self.text(prompt))
        return blocks[-1].text if blocks else ""

    @property
    def usage(self) -> dict[str, Any]:
        """Of the calls that this command made."""
        costs = [reply.dollars for reply in self._paid_for]
        return {
            "calls": len(self._paid_for),
            "input_tokens": sum(reply.input_tokens for reply in self._paid_for),
            "output_tokens": sum(reply.output_tokens for reply in self._paid_for),
            "dollars": None if None in costs else sum(filter(None, costs)),
        }

    @property
    def warnings(self) -> list[str]:
        count = len(self._refusals)
        return [f"The endpoint refused {count:,} of the requests: {one}" for one in self._refusals[:1]]

    def _ask(self, body: dict[str, Any]) -> Reply:
        with self._budget.reserving():
            reply = self.endpoint.ask(body, math.inf, None, lambda _: None)
            dollars = dollars_for(reply, self._model.model, self._model.base_url, self._price)
            if dollars is None and self._budget.dollars:
                raise InputError(f"--budget needs the price of {self._model.model}; give it with --price")
            self._budget.spend(dollars or 0)
        self._paid_for.append(dataclasses.replace(reply, dollars=dollars))
        return reply
