"""Web servers and a resolver that live in namespaces of their own, and note all that they see."""

import contextlib
import ipaddress
import os
import socket
import ssl
import struct
import subprocess
import sys
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from testing.programs import need

ALLOWED = "allowed.example.test"
FORBIDDEN = "forbidden.example.test"
SITE = "198.51.100.10"
INTERNAL = "10.9.0.10"


@dataclass
class Seen:
    method: str
    path: str
    headers: Message
    body: bytes
    address: str


class Site(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        address = self.connection.getsockname()[0].removeprefix("::ffff:")
        seen = Seen(self.command, self.path, self.headers, body, address)
        self.server.requests.append(seen)
        routes = self.server.routes
        prefix = next((prefix for prefix in routes if self.path.startswith(prefix)), None)
        if prefix is None:
            self.reply(b"hello")
        else:
            routes[prefix](self, seen)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve

    def reply(self, body, status=200, headers=()):
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def in_background(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def make_certificates(directory):
    """Writes ca.pem, and site.pem with the key and certificate of the test's sites."""
    request = [need("openssl"), "req", "-x509", "-newkey", "ec", "-nodes", "-days", "2"]
    request += ["-pkeyopt", "ec_paramgen_curve:P-256"]
    names = f"DNS:{ALLOWED},DNS:{FORBIDDEN},DNS:*.wild.example.test,IP:{SITE}"
    authority = ["-subj", "/CN=test CA", "-keyout", "ca.key", "-out", "ca.pem"]
    authority += ["-addext", "keyUsage=keyCertSign"]
    site = ["-subj", "/CN=site", "-keyout", "site.pem", "-out", "site.pem"]
    site += ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", f"subjectAltName={names}"]
    site += ["-addext", "basicConstraints=CA:FALSE"]
    for options in [authority, site]:
        subprocess.run(request + options, cwd=directory, check=True, capture_output=True)


class Internet:
    """`enter` is the start of a command line that runs a program on this internet's host."""

    def __init__(self, directory):
        need("ip", "iproute2")
        make_certificates(directory)
        self.ca = directory / "ca.pem"
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(directory / "site.pem")
        (directory / "hosts").write_text("127.0.0.1 localhost\n")
        (directory / "nsswitch.conf").write_text("passwd: files\nhosts: files dns\n")
        (directory / "resolv.conf").write_text(f"nameserver {SITE}\nsearch .\n")
        self.forget()
        dns, *plain, secure = self.start_namespaces(directory)
        in_background(self.answer_lookups, dns)
        for listener in [*plain, secure]:
            in_background(self.accept, listener, listener is secure)

    def start_namespaces(self, directory):
        is_root = os.geteuid() == 0
        self.channel, theirs = socket.socketpair()
        unshare = [need("unshare"), "--net", "--mount", *([] if is_root else ["--map-root-user"])]
        script = Path(__file__).with_name("namespaces.py")
        with theirs:
            self.holder = subprocess.Popen(
                [*unshare, sys.executable, script, directory],
                stdin=theirs,
                env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
            )
        _, descriptors, _, _ = socket.recv_fds(self.channel, 1, 8)
        assert descriptors, "cannot make network namespaces here"
        self.enter = [need("nsenter"), f"--target={self.holder.pid}", "--net", "--mount"]
        self.enter += [] if is_root else ["--user", "--preserve-credentials"]
        return [socket.socket(fileno=each) for each in descriptors]

    def close(self):
        self.channel.close()
        self.holder.wait()

    def forget(self):
        self.names = {FORBIDDEN: ["198.51.100.20"]}
        self.unanswered = set()
        self.routes = {}
        self.lookups = []
        self.connections = []
        self.requests = []

    def accept(self, listener, secure):
        while True:
            connection, _ = listener.accept()
            self.connections.append(connection.getsockname()[0].removeprefix("::ffff:"))
            in_background(self.serve, connection, secure)

    def serve(self, connection, secure):
        with contextlib.suppress(OSError):
            if secure:
                connection = self.tls.wrap_socket(connection, server_side=True)
            with connection:
                Site(connection, ("", 0), self)

    def answer_lookups(self, server):
        """A name leads to the site unless `names` says otherwise."""
        while True:
            query, client = server.recvfrom(512)
            labels, at = [], 12
            while query[at]:
                labels.append(query[at + 1 : at + 1 + query[at]].decode())
                at += 1 + query[at]
            name, kind = ".".join(labels), int.from_bytes(query[at + 1 : at + 3], "big")
            if kind == 1:
                self.lookups.append(name)
            packed = [ipaddress.ip_address(a).packed for a in self.names.get(name, [SITE])]
            records = [
                struct.pack("!HHHIH", 0xC00C, kind, 1, 0, len(address)) + address
                for address in packed
                if len(address) == (4 if kind == 1 else 16)
            ]
            header = query[:2] + struct.pack("!5H", 0x8180, 1, len(records), 0, 0)
            if name not in self.unanswered:
                server.sendto(header + query[12 : at + 5] + b"".join(records), client)
