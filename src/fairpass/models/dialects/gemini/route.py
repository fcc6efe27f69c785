"""Serves the generateContent protocol to an outside agent."""

import json
import re
from collections.abc import Iterator
from typing import Any

from fairpass.core.solver import Message, Reply
from fairpass.models.dialects import GENERATE_CONTENT, HttpResponse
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
    text_of,
    text_part,
    user_turn,
)
from fairpass.models.dialects.gemini.reader import message_from
from fairpass.models.dialects.route import Route
from fairpass.models.model import ModelRequest

MODES = {"AUTO": "auto", "VALIDATED": "auto", "ANY": "required", "NONE": "none"}
SAMPLING = {
    "temperature": "temperature",
    "topP": "top_p",
    "maxOutputTokens": "max_tokens",
    "stopSequences": "stop",
    "seed": "seed",
    "frequencyPenalty": "frequency_penalty",
    "presencePenalty": "presence_penalty",
}

_CONFIG = (
    *SAMPLING,
    *("topK", "thinkingConfig", "mediaResolution"),
    *("responseMimeType", "responseSchema", "responseJsonSchema"),
)
_PART = ("text", "thought", "thoughtSignature", "inlineData", "functionCall", "functionResponse")
_STATUSES = {400: "INVALID_ARGUMENT", 403: "PERMISSION_DENIED", 503: "UNAVAILABLE"}
_COUNTS_IN_A_SCHEMA = re.compile("(min|max)(Items|Length|Properties)")


class GeminiRoute(Route):
    """Serves :generateContent, :streamGenerateContent and :countTokens, whichever model the path names."""

    dialect = GENERATE_CONTENT

    def answer(self) -> HttpResponse | None:
        if self._path.endswith(":countTokens"):
            return self._count_tokens("totalTokens")
        if not self._path.endswith((":generateContent", ":streamGenerateContent")):
            return None
        response = self._generate()
        is_a_list = self._path.endswith(":streamGenerateContent") and not self._streams()
        return response._replace(body=f"[{response.body}]") if is_a_list else response

    def _streams(self) -> bool:
        return self._path.endswith(":streamGenerateContent") and "alt=sse" in self._request.path

    def _passed_on(self) -> Json:
        asked = _camel(self._asked)
        asked = _camel(asked.get("generateContentRequest", asked))
        if "cachedContent" in asked:
            raise ValueError("`cachedContent` is not passed on; send the whole conversation as `contents`")
        declared = (_camel(tool).get("functionDeclarations") for tool in _listed(asked.get("tools")))
        tools = [{"functionDeclarations": objects(functions)} for functions in declared if functions]
        calling = only(_camel(asked.get("toolConfig", {})), ["functionCallingConfig"])
        return {"contents": list(map(_checked, _listed(asked["contents"])))} | given(
            systemInstruction=_checked(asked["systemInstruction"]) if "systemInstruction" in asked else None,
            tools=tools,
            toolConfig=calling if tools else None,
            generationConfig=only(_camel(asked.get("generationConfig", {})), _CONFIG),
            safetySettings=asked.get("safetySettings"),
        )

    def _translated(self, body: Json) -> ModelRequest:
        system = _parts(body.get("systemInstruction", {}).get("parts", []))
        messages = [*([message_of("system", system)] if system else []), *_messages(body["contents"])]
        config = body.get("generationConfig", {})
        functions = [_camel(one) for tool in body.get("tools", ()) for one in tool["functionDeclarations"]]
        calling = _camel(body.get("toolConfig", {}).get("functionCallingConfig", {}))
        choice, allowed = MODES.get(calling.get("mode", "").upper()), calling.get("allowedFunctionNames", ())
        schema = config.get("responseJsonSchema") or _json_schema(config.get("responseSchema"))
        any_json = {"type": "json_object"} if config.get("responseMimeType") == "application/json" else None
        level = _camel(config.get("thinkingConfig", {})).get("thinkingLevel", "").lower()
        return ModelRequest(messages).updated(
            given(
                **{ours: config.get(theirs) for theirs, ours in SAMPLING.items()},
                tools=list(map(_tool, functions)),
                tool_choice=forced_tool(allowed[0]) if choice == "required" and len(allowed) == 1 else choice,
                response_format=schema_format(schema) or any_json,
                reasoning_effort=level if level in ("minimal", "low", "medium", "high") else None,
            )
        )

    def _response(self, reply: Reply) -> Json:
        reasoning = reply.message.get("reasoning_content")
        parts = ([{"text": reasoning, "thought": True}] if reasoning else []) + model_parts(reply.message)
        content = {"role": "model", "parts": parts or [{"text": ""}]}
        reason = "MAX_TOKENS" if reply.cut_off else "STOP"
        return {
            "candidates": [{"index": 0, "content": content, "finishReason": reason}],
            "usageMetadata": {
                "promptTokenCount": reply.input_tokens,
                "cachedContentTokenCount": reply.cached_tokens,
                "candidatesTokenCount": reply.output_tokens - reply.reasoning_tokens,
                "thoughtsTokenCount": reply.reasoning_tokens,
                "totalTokenCount": reply.input_tokens + reply.output_tokens,
            },
            "modelVersion": self._model.name,
            "responseId": f"reply-{self._model.calls}",
        }

    def _events(self, response: Json) -> list[Json]:
        return [response]

    def _error(self, status: int, message: str, is_too_long: bool) -> Json:
        overflow = (
            "The input token count exceeds the maximum number of tokens allowed: " if is_too_long else ""
        )
        return {"error": {"code": status, "message": overflow + message, "status": _STATUSES[status]}}


def model_parts(message: Message) -> list[Json]:
    """Return the parts of an assistant's message, each with the signature that Gemini gave it."""
    parts = [{"text": text} | _signature(message)] if (text := text_of(message)) else []
    for call in message.get("tool_calls") or ():
        called = given(id=call["id"] or None, name=call["function"]["name"]) | {"args": arguments_of(call)}
        parts.append({"functionCall": called} | _signature(call))
    return parts


def _signature(holder: Json) -> Json:
    return given(
        thoughtSignature=(holder.get("extra_content") or {}).get("google", {}).get("thought_signature")
    )


def _camel(fields: Json) -> Json:
    """Return an object's fields that are not null, in camel case. The API takes snake case too."""
    return {
        re.sub("_(.)", lambda found: found[1].upper(), name): value
        for name, value in fields.items()
        if value is not None
    }


def _listed(value: Any) -> list[Json]:
    """Return a list of objects, for which the API also takes a single object."""
    return [value] if isinstance(value, dict) else objects(value)


def _checked(content: Json) -> Json:
    """Return content with only its known fields. Raise ValueError if it links to a file."""
    parts = []
    for part in map(_camel, _listed(content.get("parts"))):
        if "fileData" in part:
            raise ValueError(NO_LINKS)
        if "parts" in (result := part.get("functionResponse", {})):
            part["functionResponse"] = result | _checked({"parts": result["parts"]})
        parts.append(only(part, _PART))
    return only(content, ["role"]) | {"parts": list(filter(None, parts))}


def _parts(parts: list[Json]) -> list[Json]:
    found = []
    for part in parts:
        if media := _camel(part.get("inlineData", {})):
            # Google's SDK writes base64 in the alphabet for URLs, which other vendors refuse.
            found.append(media_part(media["mimeType"], media["data"].replace("-", "+").replace("_", "/")))
        elif "text" in part:
            found.append(text_part(part["text"]))
    return found


def _messages(contents: list[Json]) -> Iterator[Message]:
    """Yield the messages, in which every call has an id. A result without one goes by its call's name."""
    unanswered: list[Json] = []
    for turn, (role, parts) in enumerate(_turns(contents)):
        if role == "model":
            message = only(message_from(parts), ("role", "content", "reasoning_content", "tool_calls"))
            for place, call in enumerate(message.get("tool_calls", ())):
                call["id"] = call["id"] or f"call_{turn}_{place}"
                call.pop("extra_content", None)
            unanswered = list(message.get("tool_calls", ()))
            yield message
        else:
            results = [
                _result(one["functionResponse"], unanswered) for one in parts if "functionResponse" in one
            ]
            yield from user_turn(results, _parts(parts))


def _turns(contents: list[Json]) -> list[tuple[str, list[Json]]]:
    """Return each turn's role and parts. An SDK's history keeps each chunk of a stream as a turn."""
    turns: list[tuple[str, list[Json]]] = []
    for content in contents:
        if turns and turns[-1][0] == content.get("role") == "model":
            turns[-1][1].extend(content["parts"])
        else:
            turns.append((content.get("role", "user"), list(content["parts"])))
    return turns


def _result(result: Json, unanswered: list[Json]) -> tuple[str, list[Json]]:
    by_id = [call for call in unanswered if call["id"] == result.get("id")]
    matches = by_id or [call for call in unanswered if call["function"]["name"] == result["name"]]
    if matches:
        unanswered.remove(matches[0])
    response = result.get("response") or {}
    is_plain = list(response) == ["output"] and isinstance(response["output"], str)
    text = response["output"] if is_plain else json.dumps(response, ensure_ascii=False)
    call_id = matches[0]["id"] if matches else result.get("id") or result["name"]
    return call_id, [text_part(text), *_parts(result.get("parts", []))]


def _tool(function: Json) -> Json:
    schema = function.get("parametersJsonSchema") or _json_schema(function.get("parameters"))
    return function_tool(function["name"], function.get("description"), schema)


def _json_schema(schema: Json | None) -> Json | None:
    """Return JSON Schema for Google's own kind of schema, whose types are in capitals."""
    if schema is None:
        return None
    converted = _camel(schema)
    converted.pop("propertyOrdering", None)
    is_nullable = converted.pop("nullable", False)
    for name, value in converted.items():
        if name == "type" and isinstance(value, str):
            converted[name] = [value.lower(), "null"] if is_nullable else value.lower()
        elif name == "properties":
            converted[name] = {field: _json_schema(inner) for field, inner in value.items()}
        elif name == "items":
            converted[name] = _json_schema(value)
        elif name == "anyOf":
            converted[name] = list(map(_json_schema, value))
        elif _COUNTS_IN_A_SCHEMA.fullmatch(name):
            converted[name] = int(value)
    return converted
