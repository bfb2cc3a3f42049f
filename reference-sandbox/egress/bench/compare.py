#!/usr/bin/python3
"""Compares sandcell-proxy with tinyproxy and squid, and prints a Markdown table.

Everything runs in namespaces of its own, with no uplink. Exits with 1 if sandcell-proxy is behind
the better peer in requests per second or tunnel throughput, or needs 64 MiB for 500 connections.
"""

import argparse
import contextlib
import functools
import multiprocessing
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import contenders
import loads
from contenders import Running

OURS = "sandcell-proxy"
NAMES = [OURS, "tinyproxy", "squid"]
TOOLS = ["curl", "ip", "nginx", "openssl", "squid", "tinyproxy", "unshare", "wrk"]
PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"


@dataclass
class Row:
    title: str
    measure: Callable[[Running], float]
    best: Callable[[list[float]], float] = max
    # Given our figure and its ratio to the better peer.
    goal: Callable[[float, float], bool] = lambda _figure, _ratio: True
    samples: dict[str, list[float]] = field(default_factory=dict)

    def take(self, name: str, proxy: Running) -> None:
        self.samples.setdefault(name, []).append(self.measure(proxy))

    def report(self) -> bool:
        medians = {name: statistics.median(values) for name, values in self.samples.items()}
        cells = [number(medians[name]) if name in medians else "" for name in NAMES]
        ours = medians.pop(OURS)
        ratio = ours / self.best(list(medians.values())) if medians else 0
        print(f"| {self.title} | {' | '.join(cells)} | {f'{ratio:.2f}' if ratio else ''} |")
        return self.goal(ours, ratio)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def level(_figure: float, ratio: float) -> bool:
    return ratio >= 1


def small(mib: float, _ratio: float) -> bool:
    return mib < 64


def compare(program: Path, rounds: int) -> bool:
    rate = loads.requests_per_second
    # Memory comes first in each round, while the processes are fresh.
    shared = [
        Row("Resident MiB, 500 tunnels", loads.mib_with_open_tunnels, min, small),
        Row("Requests/s, kept alive", lambda proxy: rate(proxy, "keep-alive"), max, level),
        Row("Requests/s, a connection each", lambda proxy: rate(proxy, "close"), max, level),
        Row("Tunnel throughput, MB/s", loads.tunnel_megabytes_per_second, max, level),
        Row("Tunnels opened/s, one at a time", loads.tunnels_per_second),
    ]
    terminated = [
        Row("Start-up with a CA, ms", lambda _: (time.monotonic() - started) * 1000),
        Row(
            "Resident MiB, 500 terminated downloads",
            loads.mib_with_terminated_downloads,
            min,
            small,
        ),
        Row("Terminated download, MB/s", loads.terminated_megabytes_per_second),
    ]
    ours = functools.partial(contenders.sandcell_proxy, program)
    for turn in range(rounds):
        with ours() as first, contenders.tinyproxy() as second, contenders.squid() as third:
            order = list(zip(NAMES, [first, second, third], strict=True))
            for row in shared:
                for name, proxy in order[turn % 3 :] + order[: turn % 3]:
                    row.take(name, proxy)
        started = time.monotonic()
        with ours("terminate") as proxy:
            for row in terminated:
                row.take(OURS, proxy)
    print(f"| Median of {rounds} rounds | {' | '.join(NAMES)} | Ratio to the better peer |")
    print("| --- | ---: | ---: | ---: | ---: |")
    return all([row.report() for row in shared + terminated])


def prepare_namespaces() -> None:
    Path("hosts").write_text(f"127.0.0.1 localhost {contenders.HOST}\n")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["mount", "--bind", "hosts", "/etc/hosts"], check=True)
    subprocess.run(["mount", "-t", "tmpfs", "none", "/dev/shm"], check=True)
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8192), most))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="an optimised build of sandcell-proxy")
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, 100), metavar="N")
    arguments = parser.parse_args()
    if missing := [tool for tool in TOOLS if not shutil.which(tool, path=PATH)]:
        parser.error(f"needs {', '.join(missing)}; see ci/packages/benchmark.txt")
    if "BENCHMARK_DIRECTORY" not in os.environ or os.getpid() != 1:
        unshare = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
        unshare += [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
        with tempfile.TemporaryDirectory() as directory:
            variables = {"PATH": PATH, "BENCHMARK_DIRECTORY": directory}
            return subprocess.call([*unshare, sys.executable, *sys.argv], env=variables)
    program = arguments.program.resolve()
    with contextlib.chdir(os.environ["BENCHMARK_DIRECTORY"]):
        prepare_namespaces()
        multiprocessing.Process(target=loads.serve_bytes, daemon=True).start()
        with contenders.nginx():
            return 0 if compare(program, arguments.rounds) else 1


if __name__ == "__main__":
    sys.exit(main())
