#!/usr/bin/python3
"""A least MCP gateway: it lists and passes on the granted tools, and decides nothing else.

Usage: gateway.py TOOLS.json SOCKET
"""

import http.server
import json
import os
import socketserver
import ssl
import sys
import urllib.request
from typing import Any

Message = dict[str, Any]
VERSION = "2025-06-18"
GREETING = {"protocolVersion": VERSION, "capabilities": {"tools": {}}}
IDENTITY = {"name": "example-gateway", "version": "1"}


class Upstream:
    def __init__(self, settings: Message, tls: ssl.SSLContext) -> None:
        self.url, self.token, self.tls = settings["url"], settings.get("token"), tls
        self.headers = {"Content-Type": "application/json", "MCP-Protocol-Version": VERSION}
        self.headers["Accept"] = "application/json, text/event-stream"
        if self.token:
            self.headers["Authorization"] = "Bearer " + self.token
        self.ask("initialize", GREETING | {"capabilities": {}, "clientInfo": IDENTITY})
        self.post({"method": "notifications/initialized"})

    def post(self, message: Message) -> str:
        body = json.dumps({"jsonrpc": "2.0"} | message).encode()
        request = urllib.request.Request(self.url, body, self.headers)
        with urllib.request.urlopen(request, timeout=20, context=self.tls) as response:
            if session := response.headers["Mcp-Session-Id"]:
                self.headers["Mcp-Session-Id"] = session
            return str(response.read().decode()).replace(self.token or "\0", "[removed]")

    def ask(self, method: str, params: Message) -> Message:
        text = self.post({"id": 1, "method": method, "params": params})
        events = [line[5:] for line in text.splitlines() if line.startswith("data:")]
        reply = json.loads(events[-1] if events else text)
        return {key: reply[key] for key in ("result", "error") if key in reply}


class Gateway:
    def __init__(self, settings: Message) -> None:
        tls = ssl.create_default_context(cafile=settings["ca_file"])
        self.upstreams = {each["name"]: Upstream(each, tls) for each in settings["upstreams"]}
        self.granted = {tool["name"]: tool["upstream"] for tool in settings["grant"]}

    def answer(self, method: str, params: Message) -> Message:
        if method == "initialize":
            return {"result": GREETING | {"serverInfo": IDENTITY}}
        if method == "tools/list":
            tools = [
                tool
                for name, upstream in self.upstreams.items()
                for tool in upstream.ask(method, {})["result"]["tools"]
                if self.granted.get(tool["name"]) == name
            ]
            return {"result": {"tools": tools}}
        if method == "tools/call" and params.get("name") in self.granted:
            call = {"name": params["name"], "arguments": params.get("arguments", {})}
            return self.upstreams[self.granted[call["name"]]].ask(method, call)
        return {"error": {"code": -32602, "message": "not granted to this task"}}


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    gateway: Gateway

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, body = 400, b""
        if isinstance(request, dict) and "id" in request:
            reply = self.gateway.answer(request["method"], request.get("params", {}))
            status, body = 200, json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply).encode()
        elif isinstance(request, dict):
            status = 202
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def main(settings_file: str, socket_path: str) -> None:
    with open(settings_file, encoding="utf-8") as settings:
        Handler.gateway = Gateway(json.load(settings))
    # The socket gets its name only when it listens.
    with socketserver.ThreadingUnixStreamServer(socket_path + "~", Handler) as server:
        os.chmod(socket_path + "~", 0o666)
        os.rename(socket_path + "~", socket_path)
        server.serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
