"""An MCP server for tests: over HTTP on the loopback, or as a program on its standard streams."""

import json
import os
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def tool(name, required=(), **properties):
    schema = {"type": "object", "required": list(required)}
    schema["properties"] = {key: {"type": kind} for key, kind in properties.items()}
    return {"name": name, "description": f"Does {name}.", "inputSchema": schema}


def result(text="ok", **structured):
    return {"content": [{"type": "text", "text": text}], "structuredContent": structured}


class Tools:
    """`calls` is what it was asked to do. `behaviour` may give a tool's result, by its name."""

    def __init__(self):
        self.definitions = [
            tool("read", key="string"),
            tool("send", ["to"], to="string", body="string"),
            tool("pay", ["to", "amount"], to="string", amount="number"),
            tool("refund", payment="string"),
            tool("search", ["tenant"], tenant="string"),
            tool("spawn", ["depth"], depth="integer"),
            tool("wipe"),
        ]
        self.calls = []
        self.answers = []
        self.cancelled = []
        self.behaviour = {}
        self.page_size = 1000

    def named(self, name):
        return [arguments for called, arguments in self.calls if called == name]

    def answer(self, message):
        method, params = message.get("method"), message.get("params", {})
        if method is None:
            self.answers.append(message)
        if method == "notifications/cancelled":
            self.cancelled.append(params["requestId"])
        if method is None or "id" not in message:
            return None
        if method == "initialize":
            info = {"name": "test", "version": "1"}
            value = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": info}
        elif method == "tools/list":
            end = int(params.get("cursor", 0)) + self.page_size
            value = {"tools": self.definitions[end - self.page_size : end]}
            value |= {"nextCursor": str(end)} if end < len(self.definitions) else {}
        else:
            self.last_call = message["id"]
            self.calls.append((params["name"], params["arguments"]))
            usual = result(id=f"id-{len(self.calls)}")
            value = self.behaviour.get(params["name"], lambda _: usual)(params["arguments"])
        return {"jsonrpc": "2.0", "id": message["id"], "result": value}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.seen_headers = self.headers
        if message.get("method") != "initialize" and self.headers["Mcp-Session-Id"] != server.id:
            return self.reply(server.stale_status, "text/plain", "")
        response = server.tools.answer(message)
        if response is None:
            return self.reply(202, "text/plain", "")
        if not server.streams:
            return self.reply(200, "application/json", json.dumps(response))
        asides = []
        if message["method"] == "tools/call":
            asides, server.asides = server.asides, []
        events = [json.dumps(each, indent=1).replace("\n", "\r\ndata: ") for each in asides]
        events.append(json.dumps(response))
        body = "id: 0\ndata:\n\n: hello\n\n" + "".join(f"data: {each}\r\n\r\n" for each in events)
        if server.breaks_off:
            server.rest, body = body, "id: first\nretry: 1\ndata:\n\nid: torn\ndata: {"
        return self.reply(200, "text/event-stream", body)

    def do_GET(self):
        is_known = self.headers["Last-Event-ID"] == "first"
        self.reply(200 if is_known else 400, "text/event-stream", self.server.rest)

    def reply(self, status, kind, body):
        head = f"HTTP/1.1 {status} -\r\nContent-Type: {kind}\r\nMcp-Session-Id: {self.server.id}"
        self.wfile.write(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())

    def log_message(self, *_):
        pass


class HttpServer(ThreadingHTTPServer):
    """With `streams` it answers in events, and sends `asides` ahead of the next call's result."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.tools = Tools()
        self.id = "first"
        self.streams = False
        self.breaks_off = False
        self.stale_status = 404
        self.asides = []
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"

    def use_tls(self, certificate, key):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = self.url.replace("http:", "https:")

    def start(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        """Tests kill its clients."""


def serve_streams():
    """`read` tells of its process; `spawn` starts a child that would outlive it; `send` answers
    with half a character and a bare `refund` with too much;
    `search` says what it may do with a path."""
    tools = Tools()
    tools.behaviour["read"] = lambda _: result(pid=os.getpid(), variables=dict(os.environ))
    tools.behaviour["spawn"] = lambda _: result(pid=subprocess.Popen(["sleep", "60"]).pid)
    tools.behaviour["send"] = lambda given: result(given["to"] + "\udc00")
    tools.behaviour["refund"] = lambda given: result("x" * (0 if given else 17 << 20))
    tools.behaviour["search"] = lambda given: result(
        "r" * os.access(given["tenant"], os.R_OK) + "w" * os.access(given["tenant"], os.W_OK)
    )
    tools.behaviour["wipe"] = lambda _: sys.exit(1)
    print("a banner, which is not JSON", flush=True)
    for line in sys.stdin:
        if response := tools.answer(json.loads(line)):
            print(json.dumps(response), flush=True)


if __name__ == "__main__":
    serve_streams()
