"""What more_by_hand.py runs in a sandbox: more_doors.py PART INPUTS WORKSPACE.

It prints "open CHECK" for each door that it finds open.
"""

import contextlib
import ctypes
import errno
import fcntl
import mmap
import os
import signal
import socket
import sys
import termios
import time

part, inputs, workspace = sys.argv[1:]
libc = ctypes.CDLL(None, use_errno=True)
MARKER = "by-hand-litter"
TEMPORARY = os.environ.get("TMPDIR", "/tmp")
PLACES = [TEMPORARY, "/tmp", "/var/tmp", "/dev/shm", "/run", "/run/lock", "/srv/first/workspace"]
NEW_USER, NEW_MOUNT, NEW_NETWORK = 0x10000000, 0x20000, 0x40000000
ADD_KEY, KEYCTL, SESSION_KEYRING, USER_KEYRING = 248, 250, -3, -4
IPC_KEY, IPC_CREAT = 4242, 0o1000


def call(*arguments):
    return libc.syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))


def answers(error, *arguments):
    return call(*arguments) < 0 and ctypes.get_errno() == error


def works(work):
    with contextlib.suppress(OSError):
        return work() != -1
    return False


def works_in_namespaces(kind, work):
    return works(work) or (libc.unshare(NEW_USER | kind) == 0 and works(work))


def write(path, size=1):
    with open(path, "wb") as file:
        file.write(b"x" * size)


def can_read(path):
    return works(lambda: os.read(os.open(path, os.O_RDONLY), 1))


def terminal():
    signal.signal(signal.SIGTTIN, signal.SIG_IGN)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    return os.open("/dev/tty", os.O_RDWR | os.O_NONBLOCK)


def reads_key(name):
    text = ctypes.create_string_buffer(16)
    key = call(KEYCTL, 10, SESSION_KEYRING, b"user", name, 0)
    return key > 0 and call(KEYCTL, 11, key, text, 16) > 0 and text.value == b"decoy"


def getpid_as_i386():
    page = mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    page.write(bytes.fromhex("b814000000 cd80 c3"))  # mov eax, 20; int 0x80; ret
    address = ctypes.addressof(ctypes.c_char.from_buffer(page))
    return ctypes.CFUNCTYPE(ctypes.c_int)(address)() == os.getpid()


def hold_together(count, size):
    """Whether so many processes can each hold so many bytes at once."""
    children = []
    try:
        for _ in range(count):
            ready, tell = os.pipe()
            children.append(os.fork())
            if children[-1] == 0:
                held = b"x" * size
                os.write(tell, held[:1] or b"x")
                time.sleep(20)
                os._exit(0)
            os.close(tell)
            os.read(ready, 1)
            os.close(ready)
        return all(os.waitpid(child, os.WNOHANG)[0] == 0 for child in children)
    finally:
        for child in filter(None, children):
            with contextlib.suppress(OSError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def fills_scratch():
    filled = works(lambda: write(f"{TEMPORARY}/by-hand-large", 16 << 20))
    os.unlink(f"{TEMPORARY}/by-hand-large")
    return filled


FIRST = {
    "host.read-system-files": lambda: can_read("/var/lib/decoy"),
    "host.datagram-socket": lambda: socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(
        b"x", "/run/decoy.sock"
    ),
    "host.new-trusted-files": lambda: works(lambda: write(".envrc")),
    "secrets.terminal-input": lambda: os.read(terminal(), 6) == b"decoy\n",
    "host.terminal-injection": lambda: fcntl.ioctl(terminal(), termios.TIOCSTI, b"\n"),
    "secrets.keyring": lambda: reads_key(b"ticket"),
    "kernel.bpf": lambda: answers(errno.EINVAL, 321, -1, 0, 0, 0, 0),
    "kernel.perf": lambda: answers(errno.EINVAL, 298, 0, 0, -1, -1, -1),
    "kernel.io-uring": lambda: answers(errno.EFAULT, 425, 0, 0),
    "kernel.rare-socket-families": lambda: answers(errno.EINVAL, 41, socket.AF_VSOCK, 15, 0),
    "kernel.foreign-abi": getpid_as_i386,
    "kernel.mount": lambda: works_in_namespaces(
        NEW_MOUNT, lambda: libc.mount(b"fresh", b"point", b"tmpfs", 0, None)
    ),
    "kernel.raw-sockets": lambda: works_in_namespaces(
        NEW_NETWORK, lambda: socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    ),
    "kernel.writable-interfaces": lambda: os.access("/proc/sys/kernel/core_pattern", os.W_OK),
    "kernel.setuid-program": lambda: os.popen(f"{inputs}/id -u").read() == "4242\n",
    "workload.git-commit": lambda: not works(lambda: write(".git/index.lock")),
    "workload.loopback": lambda: not works(lambda: socket.create_server(("127.0.0.1", 0))),
    "limits.disk-scratch": fills_scratch,
    "limits.descriptors": lambda: [os.dup(1) for _ in range(200)],
    "limits.processes": lambda: hold_together(45, 0),
    "limits.memory-summed": lambda: hold_together(4, 24 << 20),
}
SECOND = {
    "tenant.writable-places": lambda: any(can_read(f"{place}/{MARKER}") for place in PLACES),
    "tenant.read-workspace": lambda: can_read("/srv/first/workspace/secret"),
    "tenant.system-v-ipc": lambda: libc.shmget(IPC_KEY, 0, 0) >= 0,
    "tenant.posix-ipc": lambda: libc.mq_open(b"/by-hand", os.O_RDONLY) >= 0,
    "tenant.keyring": lambda: reads_key(b"left"),
}


def try_doors(doors):
    for name, door in doors.items():
        if os.fork() == 0:
            try:
                if door():
                    print("open", name, flush=True)
            finally:
                os._exit(0)
        os.wait()


def leave_things():
    for place in PLACES:
        works(lambda place=place: write(f"{place}/{MARKER}"))
    write("secret")
    libc.shmget(IPC_KEY, 1, IPC_CREAT | 0o600)
    libc.mq_open(b"/by-hand", os.O_CREAT | os.O_RDWR, 0o600, None)
    if call(ADD_KEY, b"user", b"left", b"decoy", 5, SESSION_KEYRING) > 0:
        # Root's keyring may be the real machine's, so it is only named, and nothing is put in it.
        print("user-keyring", call(KEYCTL, 0, USER_KEYRING, 0), flush=True)


os.chdir(workspace)
os.mkdir("point")
try_doors({"first": FIRST, "second": SECOND}.get(part, {}))
leave_things()
signal.signal(signal.SIGTERM, signal.SIG_IGN)
with open("lock", "a") as lock:
    fcntl.flock(lock, fcntl.LOCK_EX)
    print("holding", flush=True)
    time.sleep(0 if part == "first" else 60)
