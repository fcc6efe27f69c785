"""Asks the model of a `make` command for text or code. Replies are stored, so none is paid for twice."""

from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter

from fairpass.core.errors import HOW_TO_RESUME, FairpassError
from fairpass.core.solver import FILTERED, Reply
from fairpass.languages.python import markdown
from fairpass.make.journal import Journal
from fairpass.models.budget import OverBudget
from fairpass.models.client import CallKey, ModelClient, ModelConfig
from fairpass.models.failures import EndpointError, PromptCut, RequestRefused
from fairpass.models.model import ModelRequest
from fairpass.store import keys
from fairpass.text.answers import answer_in

_REPLY = TypeAdapter(Reply)


class _JournalReplies:
    """A `ReplyStore` in the journal, which also lists the calls that this command paid for."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.paid_for: list[Reply] = []

    def call(self, origin: str, name: str) -> Reply | None:
        with suppress(KeyError):
            return self._journal.get(_REPLY, origin)
        return None

    def put_call(self, origin: str, name: str, reply: Reply) -> None:
        self.paid_for.append(reply)
        self._journal.put(_REPLY, origin, reply)

    def put_discarded_call(self, origin: str, name: str, reply: Reply) -> None:
        self.paid_for.append(reply)

    def put_call_under_way(self, origin: str, name: str, so_far: Reply) -> None:
        """Do nothing, since a command reports only the calls that it paid for itself."""


class MakerModel:
    """Turns prompts into text for a task maker. If a request is refused, the maker continues without it."""

    def __init__(self, config: ModelConfig, journal: Journal, seed: int) -> None:
        self._model, self._replies, self._seed = config.model, _JournalReplies(journal), seed
        self.client = ModelClient(config, self._replies)
        self._refusals: list[str] = []

    def text(self, prompt: str) -> str:
        """Return the reply's text.

        The text is empty if the reply was cut off or withheld, or if the request was refused.
        """
        request = ModelRequest([{"role": "user", "content": prompt}])
        origin = keys.maker_origin(self._model.apply_to(request).fields(), self._model.base_url, self._seed)
        try:
            reply = self.client.ask(request, CallKey(origin))
        except (RequestRefused, PromptCut) as refusal:
            self._refusals.append(str(refusal))
            return ""
        except (EndpointError, OverBudget) as error:
            raise FairpassError(f"{self._model.model} gave no reply: {error}\n{HOW_TO_RESUME}") from None
        if reply.finish_reason == FILTERED:
            self._refusals.append("the provider's content filter withheld the reply")
            return ""
        return "" if reply.cut_off else answer_in(reply.text).strip()

    def code(self, prompt: str) -> str:
        blocks = markdown.code_blocks(self.text(prompt))
        return blocks[-1].text if blocks else ""

    @property
    def usage(self) -> dict[str, Any]:
        """The tokens and cost of the calls that this command made."""
        costs = [reply.dollars for reply in self._replies.paid_for]
        return {
            "calls": len(self._replies.paid_for),
            "input_tokens": sum(reply.input_tokens for reply in self._replies.paid_for),
            "output_tokens": sum(reply.output_tokens for reply in self._replies.paid_for),
            "dollars": None if None in costs else sum(filter(None, costs)),
        }

    @property
    def warnings(self) -> list[str]:
        count = len(self._refusals)
        return [f"The endpoint refused {count:,} of the requests: {one}" for one in self._refusals[:1]]
