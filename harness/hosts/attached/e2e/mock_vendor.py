"""A vendor of sandboxes, with the HTTP interface that the SDK's Cloudflare client speaks.

As with real ones, a command gets no input, its length is limited, and its output comes at the end.
An upload belongs to another user, and keeps neither mode nor time. Run as root, in mount and PID
namespaces of its own: mock_vendor.py LOG KEY [FLAW]...
"""

import base64
import itertools
import json
import os
import signal
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

LOG, KEY, *FLAWS = sys.argv[1:]
DISKS = Path("/run/disks")
USER = 61234
LONGEST_COMMAND = 16384
LIMITS = ["--nofile=256", f"--data={128 << 20}", "--nproc=100"]
KEPT = {"shared-pids": "pid", "shared-ipc": "ipc", "host-network": "net"}

sandboxes = {}
used_disks = []
numbers = itertools.count()


def log(event, **fields):
    with open(LOG, "a") as file:
        print(json.dumps({"event": event, **fields}), file=file)


def new_disk():
    disk = DISKS / str(next(numbers))
    size = "size=1g" if {"no-limits", "reused-disks"} & {*FLAWS} else "size=64m,nr_inodes=4000"
    for part in ("workspace", "tmp", "bin"):
        (disk / part).mkdir(parents=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"{size},mode=777", "disk", disk / part])
    (disk / "boot_id").write_text(str(uuid.uuid4()))
    return disk


class Sandbox:
    def __init__(self):
        self.disk = used_disks.pop() if used_disks and "reused-disks" in FLAWS else new_disk()
        # The kernel counts processes by user.
        self.user = USER if FLAWS else USER + int(self.disk.name)
        self.kinds = {"pid", "ipc", "net"} - {KEPT.get(flaw) for flaw in FLAWS}
        tmp = (DISKS / "0" if "shared-tmp" in FLAWS else self.disk) / "tmp"
        words = f"""bwrap {" ".join(f"--unshare-{kind}" for kind in self.kinds)}
            --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib
            --symlink usr/lib64 /lib64 --ro-bind /etc/alternatives /etc/alternatives
            --ro-bind /run/hosts /etc/hosts --proc /proc --dev /dev --perms 1777 --tmpfs /dev/shm
            --bind {self.disk}/workspace /workspace --bind {tmp} /tmp
            --bind {self.disk}/bin /tools""".split()
        if "shared-parent" in FLAWS:
            words += ["--bind", DISKS, "/mnt"]
        if "many-machines" in FLAWS:
            words += ["--ro-bind", self.disk / "boot_id", "/proc/sys/kernel/random/boot_id"]
        if "hidden-proc" in FLAWS:
            words += ["--tmpfs", "/proc"]
        words += ["--chmod", "755", "/etc", "sh", "-c", "echo; exec sleep infinity"]
        self.launcher = subprocess.Popen(words, stdout=subprocess.PIPE)
        assert self.launcher.stdout.readline()
        own = self.launcher.pid
        self.pid = int(Path(f"/proc/{own}/task/{own}/children").read_text())
        if "firewall" in FLAWS:
            wire = (
                "ip link add eth0 type veth; ip addr add 10.9.0.2/24 dev eth0; ip link set eth0 up"
            )
            subprocess.run(["nsenter", f"-t{self.pid}", "--net", "sh", "-ec", wire], check=True)

    def enter(self, argv):
        words = ["nsenter", f"-t{self.pid}", "--mount", *(f"--{kind}" for kind in self.kinds)]
        words += [] if "no-limits" in FLAWS else ["prlimit", *LIMITS]
        words += ["setpriv", f"--reuid={self.user}", f"--regid={USER}", "--clear-groups", "--nnp"]
        variables = {"PATH": "/tools:/usr/bin", "HOME": "/tmp"}
        if "proxy" in FLAWS:
            variables["HTTPS_PROXY"] = "http://127.0.0.1:1"
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "env": variables}
        return subprocess.run([*words, *argv], stdin=subprocess.DEVNULL, check=False, **options)

    def run(self, argv):
        done = self.enter(argv)
        if "no-background" in FLAWS:
            # Only this user's, and only in the sandbox's PID namespace.
            assert "pid" in self.kinds
            self.enter(["sh", "-c", "kill -KILL -1"])
        return done.returncode, done.stdout[: 600 if "short-output" in FLAWS else None]

    def destroy(self):
        os.kill(self.pid, signal.SIGKILL)
        self.launcher.wait()
        used_disks.append(self.disk)


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Authorization") != f"Bearer {KEY}":
            return 401, f"no such key: {self.headers.get('Authorization')}".encode()
        name, what, path = [*unquote(self.path).split("/", 5)[3:], "", "", ""][:3]
        if not name:
            log("asked", options=json.loads(body))
            time.sleep(1.5 if "slow-start" in FLAWS else 0)
            name = uuid.uuid4().hex
            sandboxes[name] = Sandbox()
            log("made", name=name)
            return 200, json.dumps({"id": name}).encode()
        if name not in sandboxes:
            return 404, b"no such sandbox"
        if self.command == "DELETE":
            if "no-destroy" in FLAWS:
                return 500, b"try again later"
            sandboxes.pop(name).destroy()
            log("destroyed", name=name)
            return 200, b""
        if what == "exec":
            if len(body) > LONGEST_COMMAND:
                return 413, b"the command is too long"
            log("ran")
            status, output = sandboxes[name].run(json.loads(body)["argv"])
            events = "event: stdout\ndata: {}\n\nevent: exit\ndata: {}\n\n"
            ending = json.dumps({"exit_code": status})
            return 200, events.format(base64.b64encode(output).decode(), ending).encode()
        file = sandboxes[name].disk / "workspace" / path.lstrip("/").removeprefix("workspace/")
        if self.command == "GET":
            return (200, file.read_bytes()) if file.exists() else (404, b"")
        file.write_bytes(body)
        return 200, b""

    def serve(self):
        status, body = self.answer()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_PUT = do_POST = do_DELETE = serve

    def log_message(self, *_):
        pass


def main():
    subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "vendor", "/run"], check=True)
    Path("/run/hosts").write_text("127.0.0.1 localhost\n")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    with ThreadPoolExecutor() as pool:
        pool.submit(server.serve_forever)
        print(server.server_address[1], flush=True)
        sys.stdin.read()
        # As process 1, it takes every sandbox with it.
        os._exit(0)


main()
