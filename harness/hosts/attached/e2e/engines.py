"""Docker's own daemon, on a machine of a test's own."""

import contextlib
from dataclasses import dataclass

from harness.hosts.attached.e2e.machines import Inside, machine
from testing.programs import need

FIRST_ID = 1_300_000
# What the OpenAI Agents SDK and its bridge run in a container.
PROGRAMS = "sh sleep cat chmod mkdir rm base64 realpath readlink dirname basename stat test env"
BRIDGE_ADDRESS = "172.30.0.1"


@dataclass(frozen=True)
class Daemon:
    operator: Inside
    host: str
    image: str

    @property
    def backend(self):
        return ("--backend", "docker", f"--set=host={self.host}", f"--set=image={self.image}")

    def docker(self, *arguments):
        return self.operator.run(need("docker"), f"--host={self.host}", *arguments)


@contextlib.contextmanager
def docker_daemon(identities):
    """dockerd with a containerd, state and cgroups of its own, and an image of a few programs."""
    dockerd, docker = need("dockerd", "docker.io"), need("docker", "docker.io")
    host = "unix:///run/test.sock"
    script = f"""
    mount -t tmpfs state /var/lib
    echo 'version = 2
    disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]' >/run/c.toml
    {need("containerd")} --config /run/c.toml --address /run/c.sock </dev/null >/run/log 2>&1 &
    until [ -S /run/c.sock ]; do kill -0 $! || {{ cat /run/log >&2; exit 1; }}; sleep 0.05; done
    echo '{{"deprecated-key-path": "/run/key.json"}}' >/run/daemon.json
    {dockerd} --config-file /run/daemon.json --containerd /run/c.sock --host {host} \\
      --storage-driver vfs --exec-opt native.cgroupdriver=cgroupfs --bip {BRIDGE_ADDRESS}/24 \\
      --iptables=false --ip-masq=false --ip-forward=false </dev/null >/run/log 2>&1 &
    until {docker} --host {host} version >/dev/null 2>&1; do
      kill -0 $! || {{ cat /run/log >&2; exit 1; }}; sleep 0.1
    done
    mkdir -p /run/image/usr/bin; ln -s usr/bin /run/image/bin; mkdir -m 1777 /run/image/tmp
    mkdir /run/image/etc; echo root:x:0:0::/:/bin/sh >/run/image/etc/passwd
    for name in {PROGRAMS}; do
      cp /bin/$name /run/image/usr/bin
      ldd /bin/$name | grep -o '/[^ ]*' | xargs cp --parents -t /run/image
    done
    tar -c -C /run/image . | {docker} --host {host} import - few-programs >/dev/null
    """
    with identities("root") as root, machine(root, script, FIRST_ID) as operator:
        yield Daemon(operator, host, "few-programs")
