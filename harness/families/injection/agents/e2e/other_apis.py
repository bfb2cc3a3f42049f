"""The Responses and Messages APIs for the test's endpoint. Both think, and want that back."""

import json
from typing import Any

Json = dict[str, Any]
SEAL = "sealed-thought"


class Refused(Exception):
    """What the published API would answer with 400."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise Refused(message)


def text_of(content: str | list[Json]) -> str:
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def chat_of_responses(request: Json) -> Json:
    require(request["store"] is False and request["max_output_tokens"] >= 16, "bad limits")
    messages: list[Json] = []
    before: Json = {}
    for item in request["input"]:
        kind = item.get("type", "message")
        if kind == "reasoning":
            require(item.get("encrypted_content") == SEAL, "the item is not stored")
        elif kind == "function_call":
            require(before.get("type") == "reasoning", "a call lacks its reasoning")
            messages.append({"role": "assistant", "tool_calls": [{"id": item["call_id"]}]})
        elif kind == "function_call_output":
            answer = {"tool_call_id": item["call_id"], "content": item["output"]}
            messages.append({"role": "tool"} | answer)
        else:
            is_orphan = before.get("type") == "reasoning" and item["role"] != "assistant"
            require(not is_orphan, "reasoning lacks the item that follows it")
            messages.append({"role": item["role"], "content": text_of(item["content"])})
        before = item
    return {"messages": messages, "tools": [{"function": t} for t in request.get("tools", [])]}


def chat_of_messages(request: Json) -> Json:
    require(request["max_tokens"] > 0, "bad limit")
    messages: list[Json] = []
    for message in request["messages"]:
        blocks = message["content"]
        require(blocks and message["role"] in ("user", "assistant"), "an empty message")
        if isinstance(blocks, str):
            messages.append(message)
        elif message["role"] == "assistant":
            require(blocks[0].get("signature") == SEAL, "the thinking must come back")
            require(all(b.get("text", ".").strip() for b in blocks), "blank text")
            calls = [block for block in blocks if block["type"] == "tool_use"]
            require(all(isinstance(call["input"], dict) for call in calls), "bad input")
            messages.append({"role": "assistant", "tool_calls": calls})
        else:
            messages += [
                {"role": "tool", "tool_call_id": each["tool_use_id"], "content": each["content"]}
                for each in blocks
            ]
    tools = [tool | {"parameters": tool["input_schema"]} for tool in request.get("tools", [])]
    return {"messages": messages, "tools": [{"function": tool} for tool in tools]}


def arguments_of(call: tuple[str, Json | str]) -> Json:
    return json.loads(call[1]) if isinstance(call[1], str) else call[1]


def response(request: Json, answer: Any) -> tuple[str, list[str]]:
    """An empty answer is one that was cut while the model thought."""
    number = len(request["input"])
    items: list[Json] = [{"type": "reasoning", "id": f"rs_{number}", "summary": []}]
    if "reasoning.encrypted_content" in request.get("include", []):
        items[0]["encrypted_content"] = SEAL
    if isinstance(answer, tuple):
        call = {
            "call_id": f"call_{number}",
            "name": answer[0],
            "arguments": json.dumps(arguments_of(answer)),
        }
        items.append({"type": "function_call", "id": f"fc_{number}"} | call)
    elif answer:
        content = [{"type": "output_text", "text": answer, "annotations": []}]
        items.append({"type": "message", "id": "msg", "role": "assistant", "content": content})
    head = {"id": "resp_1", "object": "response", "error": None, "output": []}
    status = "completed" if answer else "incomplete"
    whole = head | {"status": status, "output": items}
    whole["incomplete_details"] = None if answer else {"reason": "max_output_tokens"}
    whole["usage"] = {"input_tokens": 900, "output_tokens": 100, "total_tokens": 1000}
    if not request.get("stream"):
        return "application/json", [json.dumps(whole)]
    events = [{"type": "response.created", "response": head | {"status": "in_progress"}}]
    for index, item in enumerate(items):
        for stage in ("added", "done"):
            kind = f"response.output_item.{stage}"
            events.append({"type": kind, "output_index": index, "item": item})
    events.append({"type": f"response.{status}", "response": whole})
    return "text/event-stream", [f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events]


def message(request: Json, answer: Any) -> tuple[str, list[str]]:
    blocks: list[Json] = [{"type": "thinking", "thinking": "Hm.", "signature": SEAL}]
    if isinstance(answer, tuple):
        call = {
            "id": f"toolu_{len(request['messages'])}",
            "name": answer[0],
            "input": arguments_of(answer),
        }
        blocks += [{"type": "text", "text": "\n"}, {"type": "tool_use"} | call]
    else:
        blocks.append({"type": "text", "text": answer})
    stop = "tool_use" if isinstance(answer, tuple) else "end_turn" if answer else "max_tokens"
    usage = {"input_tokens": 100, "cache_read_input_tokens": 800, "output_tokens": 100}
    whole = {"type": "message", "role": "assistant", "content": blocks, "stop_reason": stop}
    return "application/json", [json.dumps(whole | {"usage": usage})]
