#!/usr/bin/python3
"""Times how long a workload lives on after it is terminated, in sandcell and in bubblewrap."""

import argparse
import contextlib
import functools
import json
import os
import select
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

# Eight daemons that ignore SIGTERM. Each says that it is up, and then wakes every 10 ms.
DAEMON = "trap '' TERM; echo >$0; while sleep 0.01; do :; done"
DAEMONS = 8
WORKLOAD = ["sh", "-c", f'for i in $(seq {DAEMONS}); do setsid sh -c "$0" $i & done; wait', DAEMON]

Started = tuple[int, Callable[[], object]]
Way = Callable[[Path], contextlib.AbstractContextManager[Started]]


def descendants(pid: int) -> list[int]:
    with contextlib.suppress(OSError):
        children = map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        return [each for child in children for each in (child, *descendants(child))]
    return []


@contextlib.contextmanager
def by_adapter(sandcell: str, work: Path) -> Iterator[Started]:
    pipe = subprocess.PIPE
    with subprocess.Popen([sandcell, "adapter"], stdin=pipe, stdout=pipe, text=True) as adapter:

        def send(op: str, **fields: object) -> None:
            request = {"protocol": 1, "id": 1, "op": op, **fields}
            print(json.dumps(request), file=adapter.stdin, flush=True)

        send("create", tenant="a", task="a", inputs="/usr/share", workspace=str(work))
        assert adapter.stdout is not None
        sandbox = json.loads(adapter.stdout.readline())["sandbox"]
        send("exec", sandbox=sandbox, argv=WORKLOAD)
        yield adapter.pid, lambda: send("terminate", sandbox=sandbox)


@contextlib.contextmanager
def by_sigkill(launcher: list[str], work: Path) -> Iterator[Started]:
    command = [word.replace("WORK", str(work)) for word in launcher] + WORKLOAD
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
        try:
            yield process.pid, process.kill
        finally:
            process.kill()


def open_workload(top: int) -> list[int]:
    """Handles of the processes in another PID namespace, whose first process ends last."""
    handles = []
    for pid in descendants(top):
        with contextlib.suppress(OSError):
            status = Path(f"/proc/{pid}/status").read_text()
            if len(status.partition("NSpid:")[2].partition("\n")[0].split()) > 1:
                handles.append(os.pidfd_open(pid))
    return handles


def measure(way: Way) -> float:
    with tempfile.TemporaryDirectory() as work:
        with way(Path(work)) as (top, terminate):
            deadline = time.monotonic() + 10
            while len(list(Path(work).glob("[0-9]"))) < DAEMONS:
                assert time.monotonic() < deadline, "the workload did not start"
                time.sleep(0.005)
            handles = open_workload(top)
            assert len(handles) > DAEMONS
            start = time.perf_counter()
            terminate()
            for handle in handles:
                assert select.select([handle], [], [], 10)[0], "a process survived"
                os.close(handle)
            elapsed = time.perf_counter() - start
        time.sleep(0.03)  # For the reaper.
    return 1000 * elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sandcell", default="sandcell")
    parser.add_argument("--runs", type=int, default=50)
    arguments = parser.parse_args()
    run = [arguments.sandcell, "run", "--workspace", "WORK", "--"]
    bubblewrap = ["bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/"]
    bubblewrap += ["--dev", "/dev", "--bind", "WORK", "WORK", "--chdir", "WORK"]
    ways: dict[str, Way] = {
        "bubblewrap, SIGKILL": functools.partial(by_sigkill, bubblewrap),
        "sandcell run, SIGKILL": functools.partial(by_sigkill, run),
        "sandcell adapter, terminate": functools.partial(by_adapter, arguments.sandcell),
    }
    rounds = [[measure(way) for way in ways.values()] for _ in range(arguments.runs)]
    peer = statistics.median(each[0] for each in rounds)
    for name, times in zip(ways, zip(*rounds, strict=True), strict=True):
        median = statistics.median(times)
        print(
            f"{name:28} median {median:5.1f} ms  worst {max(times):5.1f} ms  {median / peer:.2f}x"
        )


if __name__ == "__main__":
    main()
