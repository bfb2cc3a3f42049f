"""Starts sandcell-proxy as the launcher does, and talks to it byte by byte."""

import http.client
import json
import os
import re
import socket
import ssl
import subprocess
from dataclasses import dataclass

from .internet import ALLOWED


def policy(internet, *, network="", rule="", tls="terminate", hosts=None):
    hosts = [ALLOWED, "*.wild.example.test"] if hosts is None else hosts
    return f"""
[network]
deny = ["secret.wild.example.test"]
upstream_ca = "{internet.ca}"
events = "events.jsonl"
{network}
[[network.allow]]
hosts = {json.dumps(hosts)}
ports = [80, 443]
tls = "{tls}"
{rule}
"""


def request(url, *headers, method="GET", host=ALLOWED, body=None):
    lines = [f"{method} {url} HTTP/1.1", f"Host: {host}", *headers]
    lines += [] if body is None else [f"Content-Length: {len(body)}"]
    return "\r\n".join([*lines, "", ""]).encode("latin-1") + (body or b"")


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def refusal(self):
        return self.headers["X-Sandcell-Refusal"]


def read_answer(connection, method="GET"):
    response = http.client.HTTPResponse(connection, method=method)
    response.begin()
    return Answer(response.status, response.headers, response.read())


def ask(connection, data):
    connection.sendall(data)
    return read_answer(connection, data.split(b" ")[0].decode("latin-1"))


class Proxy:
    def __init__(self, program, internet, directory, text, peers=None):
        """`peers` are the proxy's ends of its lines to other services, by their names."""
        peers = peers or {}
        self.directory = directory
        self.opened = []
        text_fd = os.memfd_create("policy")
        os.write(text_fd, text.encode())
        reader, writer = os.pipe()
        with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
            self.address = listener.getsockname()
            fds = {"--policy-fd": text_fd, "--listen-fd": listener.fileno(), "--ready-fd": writer}
            fds |= {f"--{name}-fd": end.fileno() for name, end in peers.items()}
            options = [str(word) for pair in fds.items() for word in pair]
            self.process = subprocess.Popen(
                [*internet.enter, program, "--policy-name", directory / "policy.toml", *options],
                pass_fds=list(fds.values()),
                env={},
                stderr=subprocess.PIPE,
                text=True,
            )
        os.close(text_fd)
        os.close(writer)
        for end in peers.values():
            end.close()
        with open(reader) as ready:
            self.announcement = ready.read()
        self.variables = dict(re.findall(r"^set (\w+)=(.*)$", self.announcement, re.MULTILINE))
        self.bundle = re.sub(r"(?m)^(set .*|ready)\n", "", self.announcement)

    def stop(self):
        for connection in self.opened:
            connection.close()
        self.process.terminate()
        return self.process.communicate()[1]

    def open(self):
        self.opened.append(socket.create_connection(self.address, timeout=20))
        return self.opened[-1]

    def ask(self, data):
        return ask(self.open(), data)

    def get(self, host=ALLOWED, path="/", *headers, **more):
        return self.ask(request(f"http://{host}{path}", *headers, host=host, **more))

    def tunnel(self, target=f"{ALLOWED}:443"):
        connection = self.open()
        connection.sendall(request(target, method="CONNECT", host=target))
        assert connection.recv(1024) == b"HTTP/1.1 200 OK\r\n\r\n"
        return connection

    def secure(self, host=ALLOWED, *, server_name=""):
        """TLS through a tunnel. Only the proxy's bundle is trusted."""
        context = ssl.create_default_context(cadata=self.bundle)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        context.check_hostname = server_name == ""
        name = host if server_name == "" else server_name
        self.opened.append(context.wrap_socket(self.tunnel(f"{host}:443"), server_hostname=name))
        return self.opened[-1]

    def events(self):
        lines = (self.directory / "events.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]
