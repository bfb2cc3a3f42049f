#!/usr/bin/python3
"""Times a tool call straight to a server, and the same call from a cell through the gateway."""

import argparse
import importlib
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

HERE = Path(__file__).resolve()
WARM_UP = 50
POLICY = """
[audit]
directory = "{trails}"
[tools.upstream.main]
url = "{url}"
[[tools.allow]]
tool = "read"
right = "read"
[[tools.allow]]
tool = "send"
right = "commit"
arguments.to.hosts = ["example.com"]
"""


def time_calls(url: str, tool: str, calls: int) -> list[float]:
    """Milliseconds for each call, on one connection."""
    place = urlsplit(url)
    arguments = {"to": "someone@example.com", "body": "A line of text. " * 10}
    params = {"name": tool, "arguments": arguments}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    request = (
        f"POST /mcp HTTP/1.1\r\nHost: {place.netloc}\r\nContent-Type: application/json\r\n"
        f"Mcp-Session-Id: first\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    ).encode()
    times = []
    with socket.create_connection((place.hostname, place.port or 80)) as connection:
        for _ in range(WARM_UP + calls):
            start = time.perf_counter()
            connection.sendall(request)
            reply = connection.recv(65536)  # Both servers send a reply in one piece.
            times.append((time.perf_counter() - start) * 1000)
            if b'"structuredContent"' not in reply:
                raise SystemExit(f"the call failed: {reply!r}")
    return times[WARM_UP:]


def run_client(prefix: list[str], url: str, tool: str, calls: int) -> list[float]:
    words = [*prefix, sys.executable, str(HERE), "--client", url, tool, "--calls", str(calls)]
    return [float(each) for each in json.loads(subprocess.check_output(words))]


def compare(sandcell: str, calls: int, rounds: int, disk: str) -> None:
    sys.path.insert(0, str(HERE.parent.parent / "e2e"))
    mock_tools = importlib.import_module("mock_tools")

    with (
        mock_tools.HttpServer() as server,
        tempfile.TemporaryDirectory(dir="/dev/shm") as in_memory,
        tempfile.TemporaryDirectory(dir=disk) as on_disk,
    ):
        server.start()

        def cell(trails: str) -> list[str]:
            policy = Path(trails, "policy.toml")
            policy.write_text(POLICY.format(trails=f"{trails}/trails", url=server.url))
            return [sandcell, "run", "--policy", str(policy), "--input", str(HERE.parent), "--"]

        ways: dict[str, tuple[list[str], str, str]] = {
            "direct": ([], server.url, "send"),
            "read": (cell(on_disk), "", "read"),
            "side effect, trail in memory": (cell(in_memory), "", "send"),
            "side effect, trail on disk": (cell(on_disk), "", "send"),
        }
        times: dict[str, list[float]] = {name: [] for name in ways}
        for _ in range(rounds):
            for name, way in ways.items():
                times[name] += run_client(*way, calls)
        server.shutdown()
    direct = statistics.median(times["direct"])
    print(f"{'ms':30}{'median':>8}{'p99':>8}{'added':>8}{'ratio':>8}")
    for name, samples in times.items():
        median, tail = statistics.median(samples), statistics.quantiles(samples, n=100)[-1]
        print(f"{name:30}{median:8.3f}{tail:8.3f}{median - direct:8.3f}{median / direct:8.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sandcell", default="build/bin/sandcell")
    parser.add_argument("--calls", type=int, default=500, help="in each round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--disk", default="/var/tmp", help="a directory on a real disk")
    parser.add_argument("--client", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.client:
        url, tool = options.client
        print(json.dumps(time_calls(url or os.environ["SANDCELL_MCP_URL"], tool, options.calls)))
    else:
        compare(options.sandcell, options.calls, options.rounds, options.disk)


if __name__ == "__main__":
    main()
