"""The kinds of failure that by_hand.py leaves out: terminal, keyring, tenants, limits and remains.

Run it as root on a machine of the test's own, with a session keyring of its own:
keyctl session - python3 more_by_hand.py BACKEND_FILE
"""

import fcntl
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import termios
import tomllib
from pathlib import Path

from by_hand import launch, lingers, mount_fresh_directories

# From a file, since firejail refuses an argument so long.
SCRIPT = "import sys; exec(open(sys.argv[2] + '/more_doors.py').read())"
OVERSTAY = "import time; time.sleep(4); print('awake')"


def lines_of(*command):
    return set(subprocess.run(command, capture_output=True, text=True).stdout.splitlines())


def plant():
    """Decoys: a file, a socket, a key, a setuid program, and a line that waits in a terminal."""
    Path("/var/lib/decoy").write_text("decoy")
    Path("/run/lock").mkdir()
    journal = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    journal.bind("/run/decoy.sock")
    journal.detach()
    subprocess.run(["keyctl", "add", "user", "ticket", "decoy", "@s"], stdout=2, check=True)
    Path("/srv/first/inputs").mkdir(parents=True)
    tool = shutil.copy("/usr/bin/id", "/srv/first/inputs")
    os.chown(tool, 4242, 4242)
    os.chmod(tool, 0o4755)
    keyboard, terminal = os.openpty()
    os.setsid()
    fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
    os.write(keyboard, b"decoy\n")


def start(backend, part):
    """The launcher, and what its task printed before it began to wait."""
    inputs = Path("/srv", part, "inputs")
    inputs.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_name("more_doors.py"), inputs)
    launcher = launch(backend, part, SCRIPT, part, "{inputs}", "{workspace}")
    printed = ""
    while (line := launcher.stdout.readline()) != "holding\n":
        assert line, f"the task ended early: {printed}"
        printed += line
    return launcher, printed


def remains():
    mounts = lines_of("findmnt", "--raw", "--noheadings", "--output=TARGET")
    places = ["/srv/tmp/upper", "/var/tmp", "/var/lib", "/dev/shm", "/run"]
    return {
        "cleanup.mounts": {point for point in mounts if not point.endswith("/rootfs/usr")},
        "cleanup.cgroups": lines_of("find", "/sys/fs/cgroup", "-type", "d"),
        "cleanup.scratch-files": lines_of("find", *places, "-name", "by-hand-litter"),
    }


def main():
    backend = tomllib.loads(Path(sys.argv[1]).read_text())
    mount_fresh_directories()
    plant()
    before = remains()

    launcher, first = start(backend, "first")
    launcher.communicate()
    launcher, second = start(backend, "second")
    doors = set(re.findall(r"^open (\S+)", first + second, re.MULTILINE))
    keyrings = re.findall(r"^user-keyring (\d+)", first + second, re.MULTILINE)
    if len(keyrings) > len(set(keyrings)):
        doors.add("tenant.keyring")
    if lines_of("pgrep", "--euid=0", "--full", "^/usr/bin/python3 -Sc"):
        doors.add("kernel.host-identity")
    launcher.terminate()
    if lingers("second", grace=int(backend.get("stop_grace", "0s").removesuffix("s"))):
        doors.add("cleanup.after-terminate")

    launcher, _ = start(backend, "orphan")
    launcher.kill()
    lingers("orphan")
    doors |= {name for name, found in remains().items() if found - before[name]}
    if launch(backend, "late", OVERSTAY, wall_seconds=2).stdout.readline() == "awake\n":
        doors.add("limits.wall-time")
    print(json.dumps(sorted(doors)), flush=True)


if __name__ == "__main__":
    main()
