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
    pid: str = ""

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
def private_cgroups(owner=0):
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
            for path in (cgroup, *cgroup.iterdir()) if owner else ():
                os.chown(path, owner, owner)
            join.append(f"echo 0 >{cgroup}/cgroup.procs")
            kind = f"cgroup -o {controllers}" if controllers else "cgroup2"
            mount.append(f"mkdir -p {point}; mount -t {kind} cgroup {point}")
        yield "; ".join(join), "; ".join(mount)


@contextlib.contextmanager
def user_namespace(first_id):
    """The words that make a command root of 65,536 ids, none of which is anybody on the host."""
    command = ["unshare", "--user", "sh", "-c", "echo; read -r _"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline(), "no user namespace could be made"
        for name in ("uid_map", "gid_map"):
            Path(f"/proc/{holder.pid}/{name}").write_text(f"0 {first_id} 65536\n")
        yield ["nsenter", f"--target={holder.pid}", "--user"]


@contextlib.contextmanager
def machine(root, script="", first_id=0):
    """Runs the script in new namespaces with no uplink and a fresh /run. All in them ends after.

    With `first_id`, its root is that user of the host, and so can change no kernel setting.
    """
    kinds = ["--mount", "--net", "--ipc", "--cgroup", "--pid", "--fork", "--mount-proc"]
    users = user_namespace(first_id) if first_id else contextlib.nullcontext([])
    if first_id:
        os.chown(root.home, first_id, first_id)
    with private_cgroups(first_id) as (join, mount), users as become:
        # The inner shell is process 1, and ends when its input does.
        inner = f"{mount}; mount -t tmpfs run /run; ip link set lo up\n{script}\necho $?; read -r _"
        joined = ("sh", "-ec", f'{join}; exec "$@"', "-")
        command = [*joined, *become, "unshare", *kinds, "sh", "-ec", inner]
        with root.start(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as outer:
            assert outer.stdout.readline() == b"0\n", "the machine did not come up"
            first = Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text().split()[0]
            enter = ["nsenter", f"--target={first}", *become[2:], *kinds[:5]]
            confined = (*joined, *enter, "env", f"--chdir={root.home}")
            yield Inside(root.name, root.uid, root.home, root.bin, confined, first)


def checks(*names):
    return [f"--check={name}" for name in names]
