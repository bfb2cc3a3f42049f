#!/usr/bin/env python3
"""What an audit trail costs: to a launch, to each exec, and to compiling C."""

import argparse
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

EXECS = 300
SOURCE = "#include <stdio.h>\n#include <stdlib.h>\n" + "".join(
    f'int f{n}(int x) {{ for (int i = 0; i < x; i++) printf("%d", abs(i * {n})); return x; }}\n'
    for n in range(60)
)
LOADS = {
    "launch": "true",
    f"{EXECS} execs": f"i=0; while [ $i -lt {EXECS} ]; do i=$((i+1)); /bin/true $i; done",
    "compile C": "for i in 1 2 3 4 5; do cc -O2 -c unit.c -o /dev/null; done",
}


def cpu_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def seconds(command: list[str], directory: Path, clock: Callable[[], float]) -> float:
    start = clock()
    subprocess.run(command, check=True, cwd=directory, stdin=subprocess.DEVNULL)
    return clock() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sandcell", default=shutil.which("sandcell") or "build/bin/sandcell")
    parser.add_argument("--runs", type=int, default=21)
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    parser.add_argument("--load", action="append", choices=list(LOADS))
    options = parser.parse_args()
    clock = cpu_of_children if options.cpu else time.perf_counter
    with tempfile.TemporaryDirectory() as name:
        work = Path(name, "work")
        work.mkdir()
        (work / "unit.c").write_text(SOURCE)
        policy = Path(name, "audit.toml")
        policy.write_text('[audit]\ndirectory = "trails"\n')
        cell = [str(Path(options.sandcell).resolve()), "run", "--workspace", str(work)]
        ways: dict[str, list[str]] = {
            "bare": [],
            "cell": [*cell, "--"],
            "audited": [*cell, f"--policy={policy}", "--"],
        }
        print("| Load | Bare | In a cell | With a trail | Trail / cell | Trail / bare |")
        for load in options.load or LOADS:
            times: dict[str, list[float]] = {way: [] for way in ways}
            for _ in range(options.runs):
                for way, words in ways.items():
                    times[way].append(seconds([*words, "sh", "-c", LOADS[load]], work, clock))
            bare, plain, audited = (1000 * statistics.median(each) for each in times.values())
            print(
                f"| {load} | {bare:.1f} ms | {plain:.1f} ms | {audited:.1f} ms "
                f"| {audited / plain:.2f} | {audited / bare:.2f} |"
            )


if __name__ == "__main__":
    main()
