#!/usr/bin/python3
"""Launches many cells, kills some at random moments, and checks that gc leaves nothing."""

import argparse
import contextlib
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

WORKLOAD = "setsid sleep 60 & echo >/tmp/scratch; sleep 0.05"
WORKSPACES = 4


class Fate(NamedTuple):
    """When the launcher is killed, in seconds, and whether its reaper is killed first."""

    delay: float | None
    with_reaper: bool


def kill_reaper(launcher: int) -> None:
    with contextlib.suppress(OSError, IndexError):
        first_child = Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split()[0]
        os.kill(int(first_child), signal.SIGKILL)


def launch(command: list[str], fate: Fate) -> int:
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as launcher:
        if fate.delay is not None:
            time.sleep(fate.delay)
            # While it is stopped it reaps nobody, so its child's id stays valid.
            launcher.send_signal(signal.SIGSTOP)
            if fate.with_reaper and launcher.returncode is None:
                kill_reaper(launcher.pid)
            launcher.kill()
        return launcher.wait()


def usable_limits(sandcell: str) -> list[str]:
    wanted = ["memory=256MiB", "processes=32", "cpus=1", "cpu_time=1m", "disk=8MiB"]
    options = [f"--limit={limit}" for limit in wanted]
    return [
        option
        for option in options
        if subprocess.run([sandcell, "run", option, "true"], capture_output=True).returncode == 0
    ]


def processes_marked(marker: str) -> list[str]:
    """Launchers and their helpers by their arguments, and workloads by their mounts."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            seen = (process / "cmdline").read_bytes() + (process / "mountinfo").read_bytes()
            if marker.encode() in seen:
                found.append(f"process {process.name}")
    return found


def cell_cgroups() -> set[str]:
    tree = os.walk("/sys/fs/cgroup")
    return {path for path, _, _ in tree if Path(path).name.startswith("sandcell-")}


def leftovers(top: Path, cgroups_before: set[str]) -> list[str]:
    found = processes_marked(top.name)
    found += [str(path) for path in top.glob("*/*")]
    found += [f"owner of {path}" for path in top.iterdir() if path.stat().st_uid != os.geteuid()]
    return found + sorted(cell_cgroups() - cgroups_before)


def churn(arguments: argparse.Namespace, top: Path) -> int:
    os.environ["XDG_RUNTIME_DIR"] = str(top)
    cgroups_before = cell_cgroups()
    limits = usable_limits(arguments.sandcell)
    chance = random.Random(arguments.seed)
    doomed = set(
        chance.sample(range(arguments.launches), int(arguments.launches * arguments.killed))
    )
    commands, fates = [], []
    for number in range(arguments.launches):
        workspace = top / f"work-{number % WORKSPACES}"
        workspace.mkdir(exist_ok=True)
        run = [arguments.sandcell, "run", f"--workspace={workspace}", *limits]
        commands.append([*run, "--", "sh", "-c", WORKLOAD])
        # Squared, so that many fall in the first milliseconds, during set-up.
        delay = 0.1 * chance.random() ** 2 if number in doomed else None
        fates.append(Fate(delay, chance.random() < 0.5))

    start = time.monotonic()
    with ThreadPoolExecutor(arguments.at_once) as pool:
        statuses = list(pool.map(launch, commands, fates))
    seconds = time.monotonic() - start
    time.sleep(1)  # The reapers' time.
    cleared = subprocess.check_output([arguments.sandcell, "gc"]).split()
    killed = statuses.count(-signal.SIGKILL)
    print(f"{len(statuses)} launches in {seconds:.1f} s with {' '.join(limits)}")
    print(f"{killed} killed; gc cleared up {len(cleared)}")
    faults = [f"status {status}" for status in statuses if status not in (0, -signal.SIGKILL)]
    faults += leftovers(top, cgroups_before)
    print("\n".join(faults) or "nothing is left")
    return 1 if faults else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sandcell", default="sandcell")
    parser.add_argument("--launches", type=int, default=1000)
    parser.add_argument("--at-once", type=int, default=32)
    parser.add_argument("--killed", type=float, default=0.1, help="a fraction")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="churn-") as top:
        return churn(arguments, Path(top))


if __name__ == "__main__":
    sys.exit(main())
