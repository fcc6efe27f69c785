"""Puts one reply together, from a whole response or from the chunks of a stream."""

import json
import time
from collections.abc import Mapping
from typing import Any

from fairpass.core.solving import CUT_AT_LENGTH, Message, Reply

MAX_REPLY_CHARACTERS = 10_000_000

_CHARACTERS_IN_A_TOKEN = 4
_REASONING_FIELDS = ("reasoning_content", "reasoning")
_LENGTH_REASONS = ("length", "max_tokens", "model_length")


class Assembly:
    """Raises TypeError, ValueError, LookupError or AttributeError for what is not in OpenAI's format."""

    def __init__(self, request: Mapping[str, Any]) -> None:
        self.finish_reason = ""
        self._request = request
        self._started = time.monotonic()
        self._first_token: float | None = None
        self._content: list[str] = []
        self._reasoning: list[str] = []
        self._tool_calls: dict[int, Message] = {}
        self._usage: Mapping[str, Any] = {}
        self._characters = 0

    @property
    def is_whole(self) -> bool:
        return self.finish_reason not in ("error", "abort") and bool(self.finish_reason or self._usage)

    def add_response(self, response: Mapping[str, Any]) -> None:
        if not response["choices"]:
            raise ValueError("it has no choices")
        self.add_chunk(response)
        self.finish_reason = self.finish_reason or "stop"
        self._first_token = None

    def add_chunk(self, chunk: Mapping[str, Any]) -> None:
        self._usage = dict(chunk.get("usage") or self._usage)
        for choice in (chunk.get("choices") or [])[:1]:
            self._add_part(choice.get("delta") or choice.get("message") or {"content": choice.get("text")})
            said = str(choice.get("finish_reason") or self.finish_reason).lower()
            is_cut = said in _LENGTH_REASONS or self._characters > MAX_REPLY_CHARACTERS
            self.finish_reason = CUT_AT_LENGTH if is_cut else said

    @property
    def is_full(self) -> bool:
        return self._characters > MAX_REPLY_CHARACTERS

    def reply(self) -> Reply:
        message: Message = {"role": "assistant", "content": "".join(self._content)}
        if reasoning := "".join(self._reasoning):
            message["reasoning_content"] = reasoning
        if self._tool_calls:
            message["tool_calls"] = list(self._tool_calls.values())
        seconds = time.monotonic() - self._started
        return Reply(message, self.finish_reason or "stop", seconds, self._first_token, **self._counts())

    def _add_part(self, part: Mapping[str, Any]) -> None:
        content = _text_of(part.get("content") or part.get("refusal"))
        reasoning = _text_of(next(filter(None, map(part.get, _REASONING_FIELDS)), ""))
        self._content.append(content)
        self._reasoning.append(reasoning)
        self._characters += len(content) + len(reasoning)
        for place, call in enumerate(part.get("tool_calls") or []):
            self._add_tool_call(call.get("index", call.get("id") or place), call)
        if self._first_token is None and (self._characters or self._tool_calls):
            self._first_token = time.monotonic() - self._started

    def _add_tool_call(self, index: Any, part: Mapping[str, Any]) -> None:
        call = self._tool_calls.setdefault(
            index, {"id": "", "type": "function", "function": {"name": "", "arguments": ""}}
        )
        call |= {name: value for name, value in part.items() if value and name not in ("index", "function")}
        function = part.get("function") or {}
        call["function"]["name"] = function.get("name") or call["function"]["name"]
        call["function"]["arguments"] += function.get("arguments") or ""
        self._characters += len(function.get("arguments") or "")

    def _counts(self) -> dict[str, Any]:
        usage = self._usage
        if usage.get("completion_tokens") is None or not usage.get("prompt_tokens"):
            asked = json.dumps([self._request.get(name) for name in ("messages", "prompt", "tools")])
            return {
                "input_tokens": -(-len(asked) // _CHARACTERS_IN_A_TOKEN),
                "output_tokens": -(-self._characters // _CHARACTERS_IN_A_TOKEN),
                "estimated": True,
            }
        read = _count(usage, "prompt_tokens")
        cost = usage.get("cost")
        return {
            "input_tokens": read,
            "cached_tokens": min(read, _count(usage.get("prompt_tokens_details"), "cached_tokens")),
            # Some endpoints leave reasoning out of the completion's count, and bill for it all the same.
            "output_tokens": max(_count(usage, "completion_tokens"), _count(usage, "total_tokens") - read),
            "reasoning_tokens": _count(usage.get("completion_tokens_details"), "reasoning_tokens"),
            "dollars": float(cost) if isinstance(cost, int | float) and 0 <= cost < 1e9 else None,
        }


def _count(counts: Mapping[str, Any] | None, name: str) -> int:
    number = int((counts or {}).get(name) or 0)
    if not 0 <= number < 1 << 40:
        raise ValueError(f"`{name}` is {number}")
    return number


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    if not isinstance(content, str | None):
        raise TypeError("its content is not text")
    return content or ""
