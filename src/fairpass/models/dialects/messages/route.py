"""Serves Anthropic's Messages protocol to an outside agent."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from fairpass.core.solver import Message, Reply
from fairpass.models.dialects import MESSAGES, HttpResponse
from fairpass.models.dialects.content import (
    NO_LINKS,
    Json,
    arguments_of,
    forced_tool,
    function_tool,
    given,
    media_part,
    message_of,
    objects,
    only,
    schema_format,
    text_part,
    user_turn,
)
from fairpass.models.dialects.messages.reader import message_from
from fairpass.models.dialects.route import Route
from fairpass.models.model import ModelRequest

TOOL_CHOICES = {"auto": "auto", "any": "required", "none": "none"}

_FIELDS = (
    *("messages", "system", "max_tokens", "temperature", "top_p", "top_k", "stop_sequences", "tool_choice"),
    *("thinking", "output_config", "cache_control", "context_management", "compaction"),
)
_AGENTS_OWN_TOOL = re.compile(r"custom|(bash|text_editor|memory|computer)_\d+")
_BLOCKS = (
    *("text", "image", "document", "search_result", "thinking", "redacted_thinking", "compaction"),
    *("tool_use", "tool_result", "tool_reference", "tool_addition", "tool_removal"),
)
_HEADERS = ("anthropic-beta", "anthropic-version")
_BILLING_NOTE = "x-anthropic-billing-header:"
"""Claude Code starts its system prompt with this line, which changes with every request."""
_ERROR_TYPES = {400: "invalid_request_error", 403: "permission_error", 503: "api_error"}


class MessagesRoute(Route):
    """Serves /messages and /messages/count_tokens."""

    dialect, names_events = MESSAGES, True

    def answer(self) -> HttpResponse | None:
        if self._path.endswith("/messages/count_tokens"):
            return self._count_tokens("input_tokens")
        return self._generate() if self._path.endswith("/messages") else None

    def _headers(self) -> Mapping[str, str]:
        headers = only(self._request.headers, _HEADERS)
        return {name: value for name, value in headers.items() if value.isascii() and value.isprintable()}

    def _passed_on(self) -> Json:
        body = only(self._asked, _FIELDS)
        for content in [body.get("system"), *(one.get("content") for one in objects(body["messages"]))]:
            _check(content)
        tools = list(filter(_is_the_agents_own, objects(self._asked.get("tools"))))
        chosen = body.get("tool_choice", {}).get("name")
        if not tools or (chosen and all(tool.get("name") != chosen for tool in tools)):
            body.pop("tool_choice", None)
        return body | given(tools=tools)

    def _translated(self, body: Json) -> ModelRequest:
        system = [one for one in _parts(body.get("system")) if not one["text"].startswith(_BILLING_NOTE)]
        messages = [message_of("system", system)] if system else []
        tools = list(body.get("tools", ()))
        for message in body["messages"]:
            messages += _messages(message["role"], blocks := _blocks(message.get("content")))
            tools += filter(None, (one["tool"].get("definition") for one in blocks if "tool" in one))
        choice, output = body.get("tool_choice", {}), body.get("output_config", {})
        return ModelRequest(messages).updated(
            only(body, ("max_tokens", "temperature", "top_p"))
            | given(
                tools=list(map(_tool, tools)),
                stop=body.get("stop_sequences"),
                tool_choice=forced_tool(choice["name"]) if "name" in choice else _choice(choice),
                parallel_tool_calls=False if choice.get("disable_parallel_tool_use") else None,
                reasoning_effort=output.get("effort"),
                response_format=schema_format((output.get("format") or {}).get("schema")),
            )
        )

    def _response(self, reply: Reply) -> Json:
        reasoning, calls = reply.message.get("reasoning_content"), reply.message.get("tool_calls", ())
        thinking = [{"type": "thinking", "thinking": reasoning, "signature": "unsigned"}] if reasoning else []
        text = [text_part(reply.text)] if reply.text else []
        hourly = reply.cache_write_1h_tokens
        return {
            "id": f"msg_{self._model.calls}",
            "type": "message",
            "role": "assistant",
            "model": self._model.name,
            "content": [*reply.message.get("thinking_blocks", thinking), *text, *map(tool_use, calls)],
            "stop_reason": "max_tokens" if reply.cut_off else "tool_use" if calls else "end_turn",
            "stop_sequence": None,
            "usage": {
                "input_tokens": reply.input_tokens - reply.cached_tokens - reply.cache_write_tokens,
                "cache_read_input_tokens": reply.cached_tokens,
                "cache_creation_input_tokens": reply.cache_write_tokens,
                "cache_creation": {
                    "ephemeral_5m_input_tokens": reply.cache_write_tokens - hourly,
                    "ephemeral_1h_input_tokens": hourly,
                },
                "output_tokens": reply.output_tokens,
                "output_tokens_details": {"thinking_tokens": reply.reasoning_tokens},
            },
        }

    def _events(self, response: Json) -> Iterator[Json]:
        usage = response.get("usage") or {}
        opening: Json = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 0}}
        yield {"type": "message_start", "message": response | opening}
        for index, block in enumerate(response["content"]):
            emptied, deltas = _in_pieces(block)
            yield {"type": "content_block_start", "index": index, "content_block": block | emptied}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        ending = {name: response.get(name) for name in ("stop_reason", "stop_sequence")}
        yield {"type": "message_delta", "delta": ending, "usage": usage}
        yield {"type": "message_stop"}

    def _error(self, status: int, message: str, is_too_long: bool) -> Json:
        # Agents look for these words before they shorten a conversation.
        said = f"prompt is too long: {message}" if is_too_long else message
        return {"type": "error", "error": {"type": _ERROR_TYPES[status], "message": said}}


def tool_use(call: Json) -> Json:
    name = call["function"]["name"]
    return {"type": "tool_use", "id": call["id"], "name": name, "input": arguments_of(call)}


def _is_the_agents_own(tool: Json) -> bool:
    return bool(_AGENTS_OWN_TOOL.fullmatch(tool.get("type") or "custom"))


def _blocks(content: Any) -> list[Json]:
    return [text_part(content)] if isinstance(content, str) else objects(content)


def _check(content: Any) -> None:
    """Raise ValueError if the content, at any depth, could make the provider fetch or run something."""
    for block in _blocks(content):
        if block["type"] not in _BLOCKS:
            raise ValueError(f"blocks of the type `{block['type']}` are not passed on")
        if block["type"] in ("image", "document"):
            if block["source"]["type"] not in ("base64", "text", "content"):
                raise ValueError(NO_LINKS)
            _check(block["source"].get("content"))
        tool = block.get("tool") or {"type": "tool_reference"}
        if tool["type"] != "tool_reference" and not _is_the_agents_own(tool.get("definition") or tool):
            raise ValueError("only tools that the agent itself runs are passed on")
        _check(block.get("content"))
        _check(block.get("tool_changes"))


def _messages(role: str, blocks: list[Json]) -> list[Message]:
    if role == "assistant":
        message = message_from(blocks)
        message.pop("thinking_blocks", None)
        return [message]
    if role == "system":  # It may only change the tools or the effort.
        return [message_of("system", parts)] if (parts := _parts(blocks)) else []
    results = [(one["tool_use_id"], _parts(one.get("content"))) for one in blocks if "tool_use_id" in one]
    return user_turn(results, _parts([one for one in blocks if "tool_use_id" not in one]))


def _parts(content: Any) -> list[Json]:
    parts = []
    for block in _blocks(content):
        source = block["source"] if block["type"] in ("image", "document") else {}
        if source.get("type") == "base64":
            parts.append(media_part(source["media_type"], source["data"]))
        elif block["type"] == "tool_reference":
            parts.append(text_part(f"The tool {block['tool_name']} is available."))
        elif text := block.get("text") or source.get("data"):
            parts.append(text_part(text))
        else:
            parts += _parts(source.get("content") or block.get("content"))
    return parts


def _tool(tool: Json) -> Json:
    if (tool.get("type") or "custom") != "custom":
        return {"type": tool["type"]}
    return function_tool(tool["name"], tool.get("description"), tool.get("input_schema"))


def _choice(choice: Json) -> str | None:
    return TOOL_CHOICES[choice["type"]] if choice else None


def _in_pieces(block: Json) -> tuple[Json, list[Json]]:
    """Return the fields that are empty when a block's stream starts, and the deltas that fill them."""
    if block["type"] == "tool_use":
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block.get("input"))}]
    streamed = only(block, ("text", "thinking", "signature"))
    deltas = [{"type": f"{name}_delta", name: text} for name, text in streamed.items()]
    return dict.fromkeys(streamed, ""), deltas
