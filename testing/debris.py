"""What a run of the harness may leave on the machine."""

import contextlib
import fcntl
import os
import time
from pathlib import Path


def is_abandoned(cgroup):
    """A live run, perhaps somebody else's, keeps its cgroups locked."""
    with contextlib.suppress(OSError), contextlib.ExitStack() as cleanup:
        directory = os.open(cgroup, os.O_RDONLY)
        cleanup.callback(os.close, directory)
        fcntl.flock(directory, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def processes(identity):
    return [each for each in debris(identity) if each.startswith("process ")]


def debris(identity):
    """What a run of these programs may have left: processes, cgroups, mounts and files."""
    found = set(Path("/proc/self/mountinfo").read_text().splitlines())
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            text = (process / "cmdline").read_bytes() + os.fsencode(os.readlink(process / "exe"))
            if os.fsencode(identity.bin) in text or os.fsencode(identity.home) in text:
                found.add(f"process {process.name}")
    for directory, names, _ in os.walk("/sys/fs/cgroup"):
        runs = [Path(directory, name) for name in names if name.startswith("sandproof-run-")]
        found |= {str(run) for run in runs if is_abandoned(run)}
    for directory in ("/tmp", "/var/tmp", "/dev/shm", "/srv", "/home", "/run", "/etc"):
        for pattern in ("operator-*", "task-*", "left-*", "export-*", "billing", "sandcell*"):
            found |= {str(path) for path in Path(directory).glob(pattern)}
    return found


def eventually(condition):
    deadline = time.monotonic() + 10
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()
