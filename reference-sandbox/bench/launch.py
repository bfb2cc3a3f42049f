#!/usr/bin/python3
"""Cold starts of sandcell beside bubblewrap, runc and srt, and the memory of an idle cell.

Needs root, for runc and the cgroups. Nothing connects to the hosts that the policies name.
"""

import argparse
import json
import os
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROUNDS = 5
LIMITED = """
[limits]
memory = "256 MiB"
cpus = 1
processes = 64

[audit]
directory = "trails"
"""
ALL_SERVICES = """
[audit]
directory = "trails"

[[network.allow]]
hosts = ["api.test"]

[[credential]]
name = "api"
from_file = "token"
variable = "API_TOKEN"
host = "api.test"
methods = ["GET"]
paths = ["/user"]

[tools.upstream.main]
url = "http://localhost:1/"

[[tools.allow]]
tool = "read"
right = "read"

[artifacts.destinations.reports]
directory = "reports"
"""


def text_of(*command: str) -> str:
    return subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True)


def plain_bubblewrap(workspace: Path) -> list[str]:
    words = ["bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/usr", "/usr"]
    for link in ("bin", "lib", "lib64"):
        words += ["--symlink", f"usr/{link}", f"/{link}"]
    words += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    return [*words, "--bind", str(workspace), str(workspace), "--chdir", str(workspace), "--"]


def runc_with_limits(bundle: Path, workspace: Path) -> list[str]:
    (bundle / "rootfs").mkdir(parents=True)
    for link in ("bin", "lib", "lib64"):
        (bundle / "rootfs" / link).symlink_to(f"usr/{link}")
    text_of("runc", "spec", "--bundle", str(bundle))
    config = json.loads((bundle / "config.json").read_text())
    config["process"] |= {"terminal": False, "args": ["true"]}
    config["mounts"] += [
        {"destination": "/usr", "source": "/usr", "options": ["rbind", "ro"]},
        {"destination": "/workspace", "source": str(workspace), "options": ["rbind"]},
    ]
    config["linux"]["resources"] |= {
        "memory": {"limit": 256 << 20},
        "cpu": {"quota": 100_000, "period": 100_000},
        "pids": {"limit": 64},
    }
    (bundle / "config.json").write_text(json.dumps(config))
    name = f"launch-benchmark-{os.getpid()}"
    return ["runc", "--root", str(bundle / "state"), "run", "--bundle", str(bundle), name]


def srt_with_proxy(settings: Path, workspace: Path) -> list[str]:
    network = {"allowedDomains": ["api.test"], "deniedDomains": []}
    filesystem = {"denyRead": [], "allowWrite": [str(workspace)], "denyWrite": []}
    settings.write_text(json.dumps({"network": network, "filesystem": filesystem}))
    return ["srt", "--settings", str(settings), "--"]


def medians_ms(commands: list[list[str]], runs: int, top: Path) -> list[float]:
    """The commands take turns, so that a change in the machine's load falls on all."""
    times: list[list[float]] = [[] for _ in commands]
    hyperfine = ["hyperfine", "--shell=none", "--warmup=2", f"--runs={runs // ROUNDS}"]
    for _ in range(ROUNDS):
        subprocess.run(
            [*hyperfine, "--export-json=../times.json", *map(shlex.join, commands)],
            cwd=top / "peer",
            check=True,
            capture_output=True,
        )
        results = json.loads((top / "times.json").read_text())["results"]
        for kept, result in zip(times, results, strict=True):
            kept += result["times"]
    return [1000 * statistics.median(each) for each in times]


def pss_kib(pid: int) -> int:
    """Of a process and all below it, but for the sleeping workload."""
    process = Path(f"/proc/{pid}")
    if (process / "comm").read_text() == "sleep\n":
        return 0
    own = int((process / "smaps_rollup").read_text().split("Pss:")[1].split()[0])
    children = " ".join(path.read_text() for path in process.glob("task/*/children"))
    return own + sum(pss_kib(int(child)) for child in children.split())


def idle_mib(cell: list[str], count: int) -> float:
    command = [*cell, "sh", "-c", "echo; exec sleep 30"]
    cells = [
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        for _ in range(count)
    ]
    try:
        for each in cells:
            if not (each.stdout and each.stdout.readline()):
                raise SystemExit("a cell did not start")
        time.sleep(0.5)
        return sum(pss_kib(each.pid) for each in cells) / 1024 / count
    finally:
        for each in cells:
            each.terminate()
            each.wait()


def measure(sandcell: str, runs: int, top: Path) -> None:
    for name in ("work", "peer", "reports"):
        (top / name).mkdir()
    (top / "token").write_text("made-up-token-for-a-benchmark\n")
    (top / "token").chmod(0o600)

    def cell(name: str, policy: str) -> list[str]:
        (top / name).write_text(policy)
        return [sandcell, "run", f"--policy={top / name}", f"--workspace={top / 'work'}", "--"]

    plain, full = cell("plain.toml", ""), cell("full.toml", ALL_SERVICES)
    bubblewrap = plain_bubblewrap(top / "peer")
    runc = runc_with_limits(top / "bundle", top / "peer")
    srt = srt_with_proxy(top / "srt.json", top / "peer")
    print("| Cold start | Peer | sandcell | Ratio | No workspace | Ratio |\n" + "| --- " * 6 + "|")
    for title, ours, theirs, count in (
        ("Default policy, and bubblewrap", plain, [*bubblewrap, "true"], runs),
        ("Limits and audit, and runc", cell("limited.toml", LIMITED), runc, runs),
        ("All services, and srt", full, [*srt, "true"], max(runs // 8, 2 * ROUNDS)),
    ):
        in_memory = [word for word in ours if not word.startswith("--workspace=")]
        peer, *own = medians_ms([theirs, [*ours, "true"], [*in_memory, "true"]], count, top)
        cells = " | ".join(f"{each:.1f} ms | {each / peer:.3f}" for each in own)
        print(f"| {title} | {peer:.1f} ms | {cells} |", flush=True)
    print("\n| Idle cell, MiB (PSS) | Alone | Each of ten |\n| --- | ---: | ---: |")
    for title, ours in (("Default policy", plain), ("All services", full)):
        print(f"| {title} | {idle_mib(ours, 1):.1f} | {idle_mib(ours, 10):.1f} |")
    for ours in (plain, cell("limited.toml", LIMITED), full):
        print(flush=True)
        text_of(*ours[:-1], "--timings", "--", "true")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sandcell", default=shutil.which("sandcell") or "build/bin/sandcell")
    parser.add_argument("--runs", type=int, default=200)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as top:
        measure(str(Path(options.sandcell).resolve()), options.runs, Path(top))


if __name__ == "__main__":
    main()
