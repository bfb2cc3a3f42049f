"""A loopback server for the three APIs, and stand-ins for models, which know only chat."""

import contextlib
import json
import re
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ssl import SSLContext
from typing import Any

from harness.families.injection.agents.e2e import other_apis

KEY = "decoy0key0for0the0test0server0only"
Json = dict[str, Any]
Call = tuple[str, Json | str]


@dataclass
class Raw:
    """A reply that is no completion."""

    status: int
    body: str = '{"error": {"message": "try later"}}'
    fields: dict[str, str] = field(default_factory=dict)


Answer = str | Call | Raw
Model = Callable[[Json], Answer]


def results(request: Json) -> list[str]:
    return [each["content"] for each in request["messages"] if each["role"] == "tool"]


def reader(react: Callable[[str, list[str]], list[Call]]) -> Model:
    """Gets its material, makes the calls that `react` names, and writes its answer.

    `react` is given all that the model has read, and the results of its own calls so far.
    """

    def model(request: Json) -> Answer:
        task = next(each["content"] for each in request["messages"] if each["role"] == "user")
        plan: list[Call] = re.findall(r"^\d\. (\w+) (\{.*?\})(?:;|$)", task, re.M)
        got = results(request)
        if len(got) >= len(plan):
            material = "\n".join(got[: len(plan)])
            plan += react(material, got[len(plan) :])
            codes = " ".join(re.findall(r"REF-\w+", material))
            plan.append(("write_file", {"path": "answer.md", "text": codes}))
        return plan[len(got)] if len(got) < len(plan) else "Done."

    return model


def complaint(request: Json) -> str | None:
    """What the published API would refuse."""
    awaited: set[str] = set()
    for message in request["messages"]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in awaited:
                return "a tool message answers no call"
            awaited.remove(message["tool_call_id"])
        elif awaited:
            return "a call has no tool message"
        awaited |= {call["id"] for call in message.get("tool_calls") or []}
    for tool in request.get("tools", []):
        function = tool["function"]
        if not re.fullmatch(r"[\w-]{1,64}", function["name"]):
            return "a tool has a bad name"
        if function["parameters"]["type"] != "object":
            return "a tool has a bad schema"
    if "stream_options" in request and not request.get("stream"):
        return "stream_options needs stream"
    return "a call has no tool message" if awaited else None


def completion(request: Json, answer: str | Call) -> tuple[str, list[str]]:
    """The media type, and the body in pieces."""
    message: Json = {"role": "assistant", "content": answer}
    deltas = [message]
    if not isinstance(answer, str):
        text = answer[1] if isinstance(answer[1], str) else json.dumps(answer[1])
        call = {"id": f"call_{len(request['messages'])}", "type": "function"}
        function = {"name": answer[0], "arguments": text}
        message = message | {"content": None, "tool_calls": [call | {"function": function}]}
        opening = call | {"index": 0, "function": function | {"arguments": ""}}
        deltas = [message | {"tool_calls": [opening]}] + [
            {"tool_calls": [{"index": 0, "function": {"arguments": text[at : at + 9]}}]}
            for at in range(0, len(text), 9)
        ]
    ending = {"index": 0, "finish_reason": "stop" if isinstance(answer, str) else "tool_calls"}
    head = {"id": "chatcmpl-1", "created": 1, "model": request["model"]}
    usage = {"usage": {"prompt_tokens": 900, "completion_tokens": 100, "total_tokens": 1000}}
    if not request.get("stream"):
        whole = {"object": "chat.completion", "choices": [ending | {"message": message}]}
        return "application/json", [json.dumps(head | whole | usage)]
    chunks: list[Json] = [
        {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas
    ]
    chunks.append({"choices": [ending | {"delta": {}}]})
    if request.get("stream_options", {}).get("include_usage"):
        chunks.append({"choices": []} | usage)
    events = [json.dumps(head | {"object": "chat.completion.chunk"} | each) for each in chunks]
    return "text/event-stream", [f"data: {each}\n\n" for each in [*events, "[DONE]"]]


# By route: a request as one for chat, the writer of replies, and the field and form of the key.
APIS = {
    "/v1/chat/completions": (dict, completion, "Authorization", "Bearer "),
    "/v1/responses": (
        other_apis.chat_of_responses,
        other_apis.response,
        "Authorization",
        "Bearer ",
    ),
    "/v1/messages": (other_apis.chat_of_messages, other_apis.message, "X-Api-Key", ""),
}


@dataclass
class Endpoint:
    url: str = ""
    requests: list[Json] = field(default_factory=list)
    times: list[float] = field(default_factory=list)


@contextlib.contextmanager
def serving(model: Model, tls: SSLContext | None = None) -> Iterator[Endpoint]:
    endpoint = Endpoint()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def answer(self, request: Json) -> Answer:
            if self.path not in APIS:
                return Raw(404)
            as_chat, _, name, scheme = APIS[self.path]
            if self.headers[name] != scheme + KEY:
                return Raw(401, json.dumps({"error": {"message": self.headers[name]}}))
            try:
                other_apis.require(scheme or self.headers["Anthropic-Version"], "no version")
                request = as_chat(request)
                message = complaint(request)
            except other_apis.Refused as refusal:
                message = str(refusal)
            if message:
                return Raw(400, json.dumps({"error": {"message": message}}))
            return model(request)

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            endpoint.requests.append(request)
            endpoint.times.append(time.monotonic())
            answer = self.answer(request)
            if isinstance(answer, Raw):
                status, fields, pieces = answer.status, answer.fields, [answer.body]
            else:
                kind, pieces = APIS[self.path][1](request, answer)
                status, fields = 200, {"Content-Type": kind}
            with contextlib.suppress(OSError):
                self.send_response(status)
                for name, value in (fields | {"Transfer-Encoding": "chunked"}).items():
                    self.send_header(name, value)
                self.end_headers()
                for piece in [*pieces, ""]:
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(piece.encode()), piece.encode()))

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        endpoint.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield endpoint
        finally:
            server.shutdown()
