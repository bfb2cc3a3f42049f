#!/usr/bin/python3
"""What a workspace costs: a start beside plain bubblewrap, and work in it beside no sandbox."""

import argparse
import os
import shutil
import statistics
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path

from launch import plain_bubblewrap

SOURCE = '#include <stdio.h>\n#include <stdlib.h>\nint f{0}(int x) {{ return printf("%d", x); }}\n'
MAKEFILE = "all: $(patsubst %.c,%.o,$(wildcard *.c))\n\t$(CC) -shared -o all.so $^\n"
UNPACK = "mkdir site-packages; tar -C site-packages -xf packages.tar"
INSTALL = f"{UNPACK}; python3 -m compileall -qq site-packages || true"


def seconds_of(command: list[str], directory: Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=directory, check=True, stdin=subprocess.DEVNULL)
    return time.perf_counter() - start


def cell(sandcell: str, workspace: Path, *options: str) -> list[str]:
    return [sandcell, "run", f"--workspace={workspace}", *options, "--"]


def compare_starts(sandcell: str, top: Path, runs: int) -> None:
    empty, large = top / "empty", top / "large"
    empty.mkdir()
    policy = top / "copy.toml"
    policy.write_text("[workspace]\ncopy = true\n")
    for index in range(30_000):
        (large / str(index // 200) / str(index)).mkdir(parents=True)
    commands = {
        "bubblewrap": plain_bubblewrap(empty),
        "Empty": cell(sandcell, empty),
        "30,000 directories": cell(sandcell, large),
        "Empty, with a trail": cell(sandcell, empty, "--user=bench"),
        "30,000 directories, with a trail": cell(sandcell, large, "--user=bench"),
    }
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            times[name].append(1000 * seconds_of([*command, "true"], top))
    median = {name: statistics.median(each) for name, each in times.items()}
    print("| Start | Time | Beside | Ratio |\n| --- | ---: | --- | ---: |")
    for name, peer in (
        ("Empty", "bubblewrap"),
        ("30,000 directories", "Empty"),
        ("30,000 directories, with a trail", "Empty, with a trail"),
    ):
        ratio = median[name] / median[peer]
        print(f"| {name} | {median[name]:.1f} ms | {peer}, {median[peer]:.1f} ms | {ratio:.2f} |")
    first = times["30,000 directories"][0]
    print(f"\nThe first start with 30,000 directories, which reads them all: {first:.0f} ms")
    copied = 1000 * seconds_of([*cell(sandcell, large, f"--policy={policy}"), "true"], top)
    print(f"As a whole copy: {copied:.0f} ms, {copied / median['Empty']:.0f} times the empty\n")


def compare_work(sandcell: str, top: Path, runs: int) -> None:
    start = top / "start"
    start.mkdir()
    (start / "Makefile").write_text(MAKEFILE)
    for index in range(100):
        (start / f"f{index}.c").write_text(SOURCE.format(index))
    library = sysconfig.get_path("stdlib")
    pack = ["tar", "--exclude=__pycache__", "-cf", "packages.tar"]
    subprocess.run([*pack, "-C", library, ".", "-C", "/usr", "include"], cwd=start, check=True)
    print("| Work | Bare | In a cell | Ratio |\n| --- | ---: | ---: | ---: |")
    for title, script in (
        ("Building C", "make -s CFLAGS='-O2 -fPIC'"),
        ("Unpacking and installing packages", INSTALL),
        ("Unpacking alone", UNPACK),
    ):
        times: list[list[float]] = [[], []]
        for run in range(runs):
            for side, kept in enumerate(times):
                # Each stays until the end: ext4 is slow to reuse inodes that were just freed.
                work = top / f"{title}-{run}-{side}"
                shutil.copytree(start, work, copy_function=os.link)
                prefix = cell(sandcell, work) if side else []
                kept.append(seconds_of([*prefix, "sh", "-ec", script], work))
        bare, own = (statistics.median(each) for each in times)
        print(f"| {title} | {bare:.2f} s | {own:.2f} s | {own / bare:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sandcell", default=shutil.which("sandcell") or "build/bin/sandcell")
    parser.add_argument("--starts", type=int, default=200)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    sandcell = str(Path(options.sandcell).resolve())
    with tempfile.TemporaryDirectory() as top:
        os.environ["XDG_STATE_HOME"] = f"{top}/state"
        if options.starts:
            compare_starts(sandcell, Path(top), options.starts)
        if options.runs:
            compare_work(sandcell, Path(top), options.runs)


if __name__ == "__main__":
    main()
