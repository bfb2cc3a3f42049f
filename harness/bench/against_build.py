#!/usr/bin/python3
"""against_build.py OTHER_BIN BACKEND...: this build's time and verdicts beside another's.

The two take turns, without the browser checks. Each runs once the checks that both have, and this
build also runs its whole catalogue.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

OWN = Path(__file__).resolve().parents[2] / "build/bin"


def checks_of(programs: Path) -> set[str]:
    listing = subprocess.check_output([programs / "sandproof", "list"], text=True)
    names = {line.split()[0] for line in listing.splitlines() if line.strip()}
    return {name for name in names if "." in name[1:-1] and "browser" not in name}


def processor_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(programs: Path, backend: str, checks: set[str]) -> tuple[float, float, dict[str, str]]:
    with tempfile.TemporaryDirectory() as out:
        command = [str(programs / "sandproof"), "run", "--backend", backend, "--out", out]
        start, used = time.monotonic(), processor_time()
        subprocess.run(command + [f"--check={name}" for name in checks], capture_output=True)
        took, used = time.monotonic() - start, processor_time() - used
        results = json.loads(Path(out, "results.json").read_text())
    return took, used, {check["id"]: check["verdict"] for check in results["checks"]}


def main(other: Path, backends: list[str]) -> None:
    shared = checks_of(other) & checks_of(OWN)
    for backend in backends:
        before, used_before, old = run(other, backend, shared)
        print(
            f"{backend}: the other build, {len(old)} checks: {before:.1f} s, {used_before:.1f} CPU"
        )
        for checks in (shared, checks_of(OWN)):
            took, used, new = run(OWN, backend, checks)
            print(f"  {len(new)} checks: {took:.1f} s, {used:.1f} CPU, ratio {took / before:.2f}")
        for name in sorted(old):
            if old[name] != new[name]:
                print(f"  {name}: {old[name]} -> {new[name]}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
