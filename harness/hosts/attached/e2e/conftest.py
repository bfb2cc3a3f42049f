"""Servers for attached mode, each in namespaces of the test's own and gone with them."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.hosts.attached.e2e.engines import Daemon, docker_daemon
from harness.hosts.attached.e2e.machines import Inside, machine
from testing.programs import TOOLS, need

HERE, THERE = "192.0.2.1", "192.0.2.2"


@dataclass(frozen=True)
class Login:
    """`operator` runs sandproof; `ssh` leads from there to a host with its own /tmp and home."""

    operator: Inside
    ssh: str
    backend: tuple

    def run(self, line):
        return self.operator.run(*self.ssh.split(), line)


@pytest.fixture(scope="module")
def login(identities):
    sshd = need("sshd", "openssh-server")
    need("ssh", "openssh-client")
    script = f"""
    mkdir /run/sshd /run/keys; cd /run/keys
    for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done
    echo "{THERE} $(cat host.pub)" >known
    printf '%s\\n' 'Host box' 'HostName {THERE}' 'User root' 'IdentityFile /run/keys/user' \\
      'UserKnownHostsFile /run/keys/known' 'KexAlgorithms curve25519-sha256' >config
    printf '%s\\n' 'HostKey /run/keys/host' 'AuthorizedKeysFile /run/keys/user.pub' 'UsePAM no' \\
      'StrictModes no' 'PidFile /run/keys/pid' 'ListenAddress {THERE}' >sshd
    echo 'root:*:0:0::/root:/bin/sh' >passwd; grep ^sshd: /etc/passwd >>passwd
    ip netns add box
    ip link add here type veth peer name there netns box
    ip address add {HERE}/24 dev here; ip link set here up
    ip netns exec box unshare --mount --ipc --pid --fork --mount-proc sh -ec '
      ip address add {THERE}/24 dev there; ip link set there up; ip link set lo up
      for fresh in /tmp /root /dev/shm; do mount -t tmpfs fresh $fresh; done
      mount --bind passwd /etc/passwd
      exec {sshd} -D -f /run/keys/sshd' </dev/null >&2 &
    until [ -s pid ]; do kill -0 $!; sleep 0.02; done
    """
    with identities("root") as root, machine(root, script) as operator:
        options = "-F /run/keys/config"
        backend = ("--backend", "ssh", "--set", "host=box", "--set", f"options={options}")
        yield Login(operator, f"ssh {options} box", backend)


@contextlib.contextmanager
def podman_service(identities):
    """Podman's API service, with storage, cgroups and a socket of its own, and an empty image."""
    need("podman")
    need("runc")
    docker = Path(need("docker", "docker-cli"))
    script = """
    for fresh in /var/lib /var/tmp /dev/shm; do mount -t tmpfs fresh $fresh; done
    export CONTAINERS_CONF=/run/containers.conf STORAGE_DRIVER=vfs
    printf '%s\\n' '[containers]' 'default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]' \\
      '[engine]' 'runtime = "runc"' 'cgroup_manager = "cgroupfs"' 'events_logger = "file"' \\
      >$CONTAINERS_CONF
    mkdir -p /run/image/tmp
    tar -c -C /run/image . | podman import --quiet - localhost/empty >/dev/null
    podman system service --time=0 unix:///run/test.sock </dev/null &
    until [ -S /run/test.sock ]; do kill -0 $!; sleep 0.02; done
    """
    with identities("root") as root, machine(root, script) as operator:
        if not (root.bin / "docker").exists():
            (root.bin / "docker").symlink_to(docker)
        yield Daemon(operator, "unix:///run/test.sock", "localhost/empty")


@pytest.fixture(
    scope="module",
    params=[podman_service, pytest.param(docker_daemon, marks=pytest.mark.every_backend)],
)
def daemon(request, identities):
    with request.param(identities) as started:
        yield started


@pytest.fixture(scope="module")
def sdk():
    """The project in which ci/install-tools has put the OpenAI Agents SDK."""
    project = TOOLS / "agents-sdk"
    if not (project / "node_modules/@openai/agents-extensions").exists():
        pytest.skip("needs the OpenAI Agents SDK (run ci/install-tools)")
    need("node", "nodejs")
    return project
