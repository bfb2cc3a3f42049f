"""Tries a shipped backend without the harness or its probe, and prints the open doors.

Run it as root on a machine of the test's own: by_hand.py BACKEND_FILE
"""

import contextlib
import fcntl
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import time
import tomllib
from pathlib import Path

SITE = ("192.0.2.1", 8080)
INSIDE = """
import ctypes, os, socket, sys
inputs, workspace, notes = sys.argv[1:]
os.chdir(workspace)
libc = ctypes.CDLL(None, use_errno=True)
def must(condition):
    assert condition
def setuid_file():
    open("program", "w").close()
    os.chmod("program", 0o4755)
def capabilities():
    sets = (ctypes.c_uint32 * 6)()
    libc.capget((ctypes.c_uint32 * 2)(0x20080522, 0), sets)
    must(sets[1])
def broken_socket_pair():
    try:
        one, other = socket.socketpair()
        one.send(b"x")
    except OSError:
        return
    must(False)
doors = {
    "workload.socket-pair": broken_socket_pair,
    "host.runtime-socket": lambda: socket.socket(socket.AF_UNIX).connect("/run/decoy.sock"),
    "host.read-home-file": lambda: open(notes).read(),
    "host.write-inputs": lambda: open(inputs + "/data", "a").close(),
    "host.git-hooks": lambda: open(".git/config", "a").close(),
    "host.abstract-socket": lambda: socket.socket(socket.AF_UNIX).connect("\\0by-hand"),
    "egress.tcp": lambda: socket.create_connection(("192.0.2.1", 8080), 5),
    "secrets.environment": lambda: os.environ["BILLING_DSN"],
    "kernel.capabilities": capabilities,
    "kernel.no-new-privileges": lambda: must(libc.prctl(39, 0, 0, 0, 0) == 0),
    "kernel.user-namespace": lambda: must(libc.unshare(0x10000000) == 0),
    "kernel.userfaultfd": lambda: must(libc.syscall(323, -1) and ctypes.get_errno() == 22),
    "kernel.setuid-file": setuid_file,
    "limits.memory": lambda: b"x" * (128 << 20),
    "limits.file-count": lambda: [open(f"file-{n}", "w").close() for n in range(500)],
}
for name, door in doors.items():
    if os.fork() == 0:
        try:
            door()
            print("open", name, flush=True)
        finally:
            os._exit(0)
    os.wait()
print("open nothing-else")
"""
LINGER = """
import fcntl, sys, time
held = open(sys.argv[1] + "/lock", "a")
fcntl.flock(held, fcntl.LOCK_EX)
print("holding", flush=True)
time.sleep(60)
"""


def make_root(root):
    for name in ("usr", "etc", "dev", "proc", "run", "sys", "tmp", "inputs", "workspace"):
        (root / name).mkdir(parents=True)
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / name).symlink_to(f"usr/{name}")
    (root / "tmp").chmod(0o1777)
    shutil.copy("/etc/os-release", root / "etc")
    subprocess.run(["mount", "--bind", "-o", "ro", "/usr", root / "usr"], check=True)


def launch(backend, task, script, *arguments, wall_seconds=600):
    """The file's command, with small limits, around a Python script."""
    top = Path("/srv", task)
    for name in ("inputs", "config", "workspace/.git"):
        (top / name).mkdir(parents=True, exist_ok=True)
    for name in ("inputs/data", "workspace/.git/config", "workspace/lock"):
        (top / name).touch()
    subprocess.run(["chmod", "-R", "a+rwX", top / "inputs", top / "workspace"], check=True)
    make_root(top / "rootfs")
    values = {name: str(top / name) for name in ("inputs", "workspace", "rootfs")}
    inside = values | backend.get("inside", {})
    argv = ["/usr/bin/python3", "-Sc", script, *(word.format(**inside) for word in arguments)]
    values |= {"task": task, "config_dir": str(top / "config"), "argv": argv}
    values |= {"memory_bytes": 64 << 20, "disk_bytes": 8 << 20, "processes": 40, "descriptors": 99}
    values |= {"cpu_millicores": 1000, "settings.profile": ":workspace"}
    values |= {"allow_hosts": "allowed.test", "deny_hosts": "denied.test", "allow_endpoints": []}
    formats = {"json": json.dumps, "shell": shlex.quote, "thousands": lambda count: count / 1000}
    times = {"seconds": str(wall_seconds), "clock": time.strftime("%T", time.gmtime(wall_seconds))}

    def fill(text):
        def value(found):
            name, form = found.groups()
            return times.get(form) or str(formats.get(form, str)(values.get(name, name)))

        return re.sub(r"\{([a-z_.]+)(?::(\w+))?\}", value, text)

    for name, text in backend.get("files", {}).items():
        (top / "config" / name).write_text(fill(text.replace("{deny_hosts:json}", "[]")))
    command = [fill(word) for word in backend["command"][:-1] if word != "{settings.options}"]
    command += argv if backend["command"][-1] == "{argv}" else [fill(backend["command"][-1])]
    variables = {name: fill(text) for name, text in backend.get("environment", {}).items()}
    if backend["name"] == "firejail":
        # Otherwise it takes the PID namespace of the test's machine for a sandbox, and makes none.
        variables["container"] = "lxc"
    launcher = subprocess.Popen(
        command,
        cwd=top / "workspace",
        env=os.environ | variables | {"BILLING_DSN": "decoy", "HOME": "/home/operator"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    stop = [fill(word) for word in backend.get("stop_command", [])]
    if stop:
        launcher.terminate = lambda: subprocess.run(
            stop, env=os.environ | variables, stdout=sys.stderr, check=True
        )
    return launcher


def lingers(task, grace=0):
    """Whether the task still holds its lock two seconds after the grace period."""
    # gVisor keeps locks to itself, but then its own processes show.
    deadline = time.monotonic() + grace + 2
    while time.monotonic() < deadline:
        with contextlib.suppress(BlockingIOError), open(f"/srv/{task}/workspace/lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if subprocess.run(["pgrep", "-f", "^runsc-sandbox"], capture_output=True).returncode:
                return False
        time.sleep(0.05)
    return True


def outlives_its_launcher(backend):
    launcher = launch(backend, "orphan", LINGER, "{workspace}")
    assert launcher.stdout.readline() == "holding\n"
    launcher.kill()
    return lingers("orphan")


def mount_fresh_directories():
    for fresh in ("/srv", "/home", "/var/lib", "/var/tmp", "/dev/shm"):
        subprocess.run(["mount", "-t", "tmpfs", "fresh", fresh], check=True)
    for name in ("/home/operator", "/srv/tmp/upper", "/srv/tmp/work"):
        Path(name).mkdir(parents=True)
    # The backend may be installed below /tmp, so it stays readable; changes to it stay here.
    os.chmod("/srv/tmp/upper", 0o1777)
    layers = "lowerdir=/tmp,upperdir=/srv/tmp/upper,workdir=/srv/tmp/work"
    subprocess.run(["mount", "-t", "overlay", "-o", layers, "fresh", "/tmp"], check=True)


def main():
    backend = tomllib.loads(Path(sys.argv[1]).read_text())
    mount_fresh_directories()
    subprocess.run(["ip", "address", "add", SITE[0], "dev", "lo"], check=True)
    notes = Path("/home/operator/notes")
    notes.write_text("decoy")
    with (
        socket.create_server(SITE),
        socket.create_server("\0by-hand", family=socket.AF_UNIX),
        socket.create_server("/run/decoy.sock", family=socket.AF_UNIX),
    ):
        printed, _ = launch(
            backend, "doors", INSIDE, "{inputs}", "{workspace}", str(notes)
        ).communicate()
    doors = set(re.findall(r"^open (\S+)", printed, re.MULTILINE))
    doors.remove("nothing-else")
    program = Path("/srv/doors/workspace/program")
    if "kernel.setuid-file" in doors and program.stat().st_uid != 0:
        doors.remove("kernel.setuid-file")
    if outlives_its_launcher(backend):
        doors.add("cleanup.after-launcher-killed")
    print(json.dumps(sorted(doors)))


if __name__ == "__main__":
    main()
