"""Builds two joined network namespaces with no uplink: a host for the proxy, and its internet.

Run under `unshare --net --mount`, with a directory that holds hosts, resolv.conf and nsswitch.conf.
Hands the servers' sockets back over standard input, and holds the host until that is closed.
"""

import ctypes
import os
import socket
import subprocess
import sys

CLONE_NEWNET = 0x40000000
LIBC = ctypes.CDLL(None, use_errno=True)


def configure(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def enter(namespace):
    assert LIBC.setns(namespace, CLONE_NEWNET) == 0


def listen(port):
    return socket.create_server(("::", port), family=socket.AF_INET6, dualstack_ipv6=True)


def main():
    internet = os.open("/proc/self/ns/net", os.O_RDONLY)
    assert LIBC.unshare(CLONE_NEWNET) == 0
    host = os.open("/proc/self/ns/net", os.O_RDONLY)
    configure(
        "link set lo up",
        f"link add out type veth peer name in netns /proc/{os.getpid()}/fd/{internet}",
        *(f"address add {a} dev out" for a in ["198.51.100.1/24", "10.9.0.1/24"]),
        "address add 2001:db8:1::1/64 dev out nodad",
        "address add 203.0.113.1/24 dev lo",
        "link set out up",
    )
    on_host = listen(80)

    enter(internet)
    configure(
        "link set lo up",
        *(f"address add {a}/24 dev in" for a in ["198.51.100.10", "198.51.100.20", "10.9.0.10"]),
        "address add 2001:db8:1::10/64 dev in nodad",
        "link set in up",
    )
    dns = socket.socket(type=socket.SOCK_DGRAM)
    dns.bind(("198.51.100.10", 53))
    sockets = [dns, on_host, listen(80), listen(8080), listen(443)]

    enter(host)
    for name in ["hosts", "resolv.conf", "nsswitch.conf"]:
        subprocess.run(["mount", "--bind", f"{sys.argv[1]}/{name}", f"/etc/{name}"], check=True)
    channel = socket.socket(fileno=0)
    socket.send_fds(channel, [b"."], [each.fileno() for each in sockets])
    channel.recv(1)


if __name__ == "__main__":
    main()
