"""A machine of a test's own, for running third-party programs as root without the harness."""

import contextlib
import os
import subprocess
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

from testing.programs import Identity


@dataclass(frozen=True)
class Inside(Identity):
    """Root on a machine()."""

    enter: tuple = ()

    def run(self, *argv, **more):
        return super().run(*self.enter, *argv, **more)

    def start(self, *argv, **more):
        return super().start(*self.enter, *argv, **more)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def remove_cgroup(top):
    for directory, _, _ in os.walk(top, topdown=False):
        with contextlib.suppress(OSError):
            os.rmdir(directory)
    return not top.exists()


@contextlib.contextmanager
def private_cgroups():
    """Shell code that joins new cgroups, and code that mounts them as if they were all there is."""
    join, mount = [], ["mount -t tmpfs cgroups /sys/fs/cgroup"]
    lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    with contextlib.ExitStack() as cleanup:
        for _, controllers, own in lines:
            name = controllers.removeprefix("name=") or ("unified" if len(lines) > 1 else "")
            point = Path("/sys/fs/cgroup", name)
            cgroup = point / own.lstrip("/") / f"sandproof-test-{uuid.uuid4().hex}"
            cgroup.mkdir()
            cleanup.callback(eventually, lambda cgroup=cgroup: remove_cgroup(cgroup))
            for file in ("cpuset.cpus", "cpuset.mems") if controllers == "cpuset" else ():
                (cgroup / file).write_text((cgroup.parent / file).read_text())
            join.append(f"echo 0 >{cgroup}/cgroup.procs")
            kind = f"cgroup -o {controllers}" if controllers else "cgroup2"
            mount.append(f"mkdir -p {point}; mount -t {kind} cgroup {point}")
        yield "; ".join(join), "; ".join(mount)


@contextlib.contextmanager
def machine(root, script=""):
    """Runs the script in new namespaces with no uplink and a fresh /run. All in them ends after."""
    kinds = ["--mount", "--net", "--ipc", "--cgroup", "--pid", "--fork", "--mount-proc"]
    with private_cgroups() as (join, mount):
        # The inner shell is process 1, and ends when its input does.
        inner = f"{mount}; mount -t tmpfs run /run; ip link set lo up\n{script}\necho $?; read -r _"
        command = ["sh", "-ec", f'{join}; exec "$@"', "-", "unshare", *kinds, "sh", "-ec", inner]
        with root.start(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as outer:
            assert outer.stdout.readline() == b"0\n", "the machine did not come up"
            first = Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text().split()[0]
            enter = ["nsenter", f"--target={first}", *kinds[:5], "env", f"--chdir={root.home}"]
            confined = ("sh", "-ec", f'{join}; exec "$@"', "-", *enter)
            yield Inside(root.name, root.uid, root.home, root.bin, confined)


def checks(*names):
    return [f"--check={name}" for name in names]
