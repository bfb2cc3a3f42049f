"""One short round of each measurement. Any wrong answer ends the benchmark."""

import contextlib
import functools
import os
import re
import socket
import ssl
import subprocess
import threading
import time
from pathlib import Path

from contenders import HOST, HTTP_PORT, SOURCE_PORT, TLS_PORT, Running

SECONDS = 1
OPEN_CONNECTIONS = 500


def requests_per_second(proxy: Running, connection: str) -> float:
    Path("request.lua").write_text(f"""
        wrk.path = "http://{HOST}:{HTTP_PORT}/small"
        wrk.headers["Host"] = "{HOST}:{HTTP_PORT}"
        wrk.headers["Connection"] = "{connection}"
    """)
    command = ["wrk", "-t1", "-c32", f"-d{SECONDS}s", "-s", "request.lua"]
    report = subprocess.check_output([*command, f"http://127.0.0.1:{proxy.port}"], text=True)
    rate = re.search(r"Requests/sec:\s*([\d.]+)", report)
    if rate is None or "Non-2xx" in report:
        raise SystemExit(f"requests failed:\n{report}")
    return float(rate[1])


@functools.cache
def client_hello() -> bytes:
    outgoing = ssl.MemoryBIO()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with contextlib.suppress(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), outgoing, server_hostname=HOST).do_handshake()
    return outgoing.read()


def serve_bytes() -> None:
    """Answers a ClientHello with one byte, and a further byte with an endless stream.

    Real TLS at both ends would measure their ciphers and not the proxy between them.
    """

    def serve(connection: socket.socket) -> None:
        with connection, open("large", "rb") as large, contextlib.suppress(OSError):
            connection.recv(len(client_hello()), socket.MSG_WAITALL)
            connection.sendall(b".")
            wanted = connection.recv(1)
            while wanted:
                os.sendfile(connection.fileno(), large.fileno(), 0, 2**22)

    with socket.create_server(("127.0.0.1", SOURCE_PORT), backlog=4096) as listener:
        while True:
            threading.Thread(target=serve, args=[listener.accept()[0]], daemon=True).start()


def connect(proxy: Running, port: int) -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", proxy.port))
    connection.sendall(f"CONNECT {HOST}:{port} HTTP/1.1\r\nHost: {HOST}:{port}\r\n\r\n".encode())
    answer = b""
    while not answer.endswith(b"\r\n\r\n") and (piece := connection.recv(4096)):
        answer += piece
    if b" 200 " not in answer:
        raise SystemExit(f"CONNECT failed: {answer!r}")
    return connection


def open_tunnel(proxy: Running) -> socket.socket:
    connection = connect(proxy, SOURCE_PORT)
    connection.sendall(client_hello())
    if connection.recv(1) != b".":
        raise SystemExit("the tunnel carried nothing")
    return connection


def tunnels_per_second(proxy: Running) -> float:
    count, start = 0, time.monotonic()
    while time.monotonic() - start < SECONDS / 2:
        open_tunnel(proxy).close()
        count += 1
    return count / (time.monotonic() - start)


def tunnel_megabytes_per_second(proxy: Running) -> float:
    buffer, received = bytearray(2**20), 0
    with open_tunnel(proxy) as connection:
        connection.sendall(b".")
        start = time.monotonic()
        while time.monotonic() - start < SECONDS:
            received += connection.recv_into(buffer)
        return received / 1e6 / (time.monotonic() - start)


def mib_with_open_tunnels(proxy: Running) -> float:
    with contextlib.ExitStack() as held:
        for _ in range(OPEN_CONNECTIONS):
            held.enter_context(open_tunnel(proxy))
        resident = proxy.resident_mib()
    return resident


def mib_with_terminated_downloads(proxy: Running) -> float:
    context = ssl.create_default_context(cadata=proxy.bundle)
    with contextlib.ExitStack() as held:
        for _ in range(OPEN_CONNECTIONS):
            connection = context.wrap_socket(connect(proxy, TLS_PORT), server_hostname=HOST)
            held.enter_context(connection)
            connection.sendall(f"GET /slow HTTP/1.1\r\nHost: {HOST}\r\n\r\n".encode())
            if not connection.recv(4096).startswith(b"HTTP/1.1 200"):
                raise SystemExit("a download failed")
        resident = proxy.resident_mib()
    return resident


def terminated_megabytes_per_second(proxy: Running) -> float:
    Path("bundle").write_text(proxy.bundle)
    command = ["curl", "-fsS", "--cacert", "bundle", "-x", f"http://127.0.0.1:{proxy.port}"]
    command += ["-o", "/dev/null", "-w", "%{speed_download}", f"https://{HOST}:{TLS_PORT}/large"]
    return float(subprocess.check_output(command)) / 1e6
