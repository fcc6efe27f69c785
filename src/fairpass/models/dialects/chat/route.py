"""Serves Chat Completions, and the older Completions, to an outside agent."""

import json
from collections.abc import Iterable, Iterator

from fairpass.core.solver import CUT_AT_LENGTH, Message, Reply
from fairpass.models.dialects import CHAT_COMPLETIONS, HttpResponse
from fairpass.models.dialects.content import (
    NO_LINKS,
    Json,
    cache_options,
    media_in,
    objects,
    only,
    reasoning_options,
    refuse_links,
)
from fairpass.models.dialects.route import Route, json_response
from fairpass.models.model import ModelRequest

# Stored calls are named by these fields, so the list must not change.
_PORTABLE = (
    *("messages", "prompt", "suffix", "tools", "tool_choice", "parallel_tool_calls", "response_format"),
    *("temperature", "top_p", "max_tokens", "stop", "seed", "frequency_penalty", "presence_penalty"),
    "reasoning_effort",
)
_CHAT_ONLY = (
    "prompt_cache_key",
    "prompt_cache_retention",
    "cache_control",
    "verbosity",
    "reasoning",
    "thinking",
)


class ChatRoute(Route):
    """Serves /chat/completions, /completions and /models."""

    dialect = CHAT_COMPLETIONS

    def answer(self) -> HttpResponse | None:
        if self._path.endswith("/models"):
            model = {"id": self._model.name, "object": "model", "created": 0, "owned_by": "fairpass"}
            return json_response(200, {"object": "list", "data": [model]})
        return self._generate() if self._path.endswith("/completions") else None

    @property
    def _is_chat(self) -> bool:
        return self._path.endswith("/chat/completions")

    def _passed_on(self) -> Json:
        needed, unwanted = ("messages", "prompt") if self._is_chat else ("prompt", "messages")
        if not isinstance(self._asked.get(needed), list if self._is_chat else str):
            raise ValueError(f"it has no `{needed}`")
        asked = {"max_tokens": self._asked.get("max_completion_tokens")} | self._asked
        body = only(asked, {*_PORTABLE, *_CHAT_ONLY} - {unwanted})
        for holder in (body, *objects(body.get("messages"))):  # Some servers take tools in a message too.
            if holder.get("tools"):
                holder["tools"] = list(map(_function, objects(holder["tools"])))
        for message in objects(body.get("messages")):
            _check(message)
        return body | cache_options(self._asked) | reasoning_options(self._asked)

    def _translated(self, body: Json) -> ModelRequest:
        return ModelRequest().updated(only(body, _PORTABLE))

    def _response(self, reply: Reply) -> Json:
        said = {"message": as_sent(reply)} if self._is_chat else {"text": reply.text}
        finish_reason = CUT_AT_LENGTH if reply.cut_off else reply.finish_reason
        written = {"cache_write_tokens": reply.cache_write_tokens} if reply.cache_write_tokens else {}
        return {
            "id": f"reply-{self._model.calls}",
            "object": "chat.completion" if self._is_chat else "text_completion",
            "created": 0,
            "model": self._model.name,
            "choices": [{"index": 0, **said, "finish_reason": finish_reason}],
            "usage": {
                "prompt_tokens": reply.input_tokens,
                "completion_tokens": reply.output_tokens,
                "total_tokens": reply.input_tokens + reply.output_tokens,
                "prompt_tokens_details": {"cached_tokens": reply.cached_tokens, **written},
                "completion_tokens_details": {"reasoning_tokens": reply.reasoning_tokens},
            },
        }

    def _events(self, response: Json) -> Iterator[Json | str]:
        (choice,) = response["choices"]
        if "message" in choice:
            delta = dict(choice["message"])
            if "tool_calls" in delta:
                delta["tool_calls"] = [call | {"index": at} for at, call in enumerate(delta["tool_calls"])]
            chunk = response | {"object": "chat.completion.chunk"}
            yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}], "usage": None}
            yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
        else:
            yield response
        yield "[DONE]"

    def _error(self, status: int, message: str, is_too_long: bool) -> Json:
        return openai_error(status, message, is_too_long)

    def _stream(self, events: Iterable[Json | str]) -> HttpResponse:
        """Leave out the chunk that has no choices, unless the agent asked for the usage that it carries."""
        options = self._asked.get("stream_options")
        if not (isinstance(options, dict) and options.get("include_usage")):
            events = [one for one in events if not (isinstance(one, str) and _has_no_choices(one))]
        return super()._stream(events)


def openai_error(status: int, message: str, is_too_long: bool = False) -> Json:
    # Agents look for this code before they shorten a conversation.
    code = "context_length_exceeded" if is_too_long else None
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "code": code}}


def as_sent(reply: Reply) -> Message:
    """Return the message with its reasoning moved to the field that its endpoint uses."""
    return {
        reply.reasoning_field if name == "reasoning_content" else name: value
        for name, value in reply.message.items()
    }


def _function(tool: Json) -> Json:
    """Return a tool without its other fields, which a gateway may take for tools of the provider's."""
    if tool.get("type") != "function":
        raise ValueError("only tools of the type `function` are passed on")
    return only(tool, ("type", "function", "cache_control"))


def _check(message: Message) -> None:
    """Raise ValueError unless a message is free of URLs, which the endpoint would fetch for the agent."""
    refuse_links(only(message, message.keys() - {"tools", "tool_calls"}))
    for part in [] if isinstance(message.get("content"), str) else objects(message.get("content")):
        if part.get("type") not in ("text", "image_url", "file"):
            raise ValueError(NO_LINKS)
        if part["type"] != "text":
            media_in(part)


def _has_no_choices(event: str) -> bool:
    return event.startswith("{") and not json.loads(event).get("choices")
