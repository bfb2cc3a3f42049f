"""A careless and a hardened configuration for each engine."""

import functools
import subprocess
from pathlib import Path

from testing.programs import SOURCE, SYSTEM_PATH, TOOLS, need
from testing.runs import sandproof_run

EXAMPLES = Path(__file__).with_name("examples")
NEEDS = {
    "docker": ["dockerd", "iptables"],
    "compose": ["dockerd", "docker-compose", "squid"],
    "devcontainer": ["dockerd", "devcontainer", "ipset", "dig", "jq", "aggregate"],
    "kubernetes": ["containerd", "etcd", "kube-apiserver", "kubelet", "kubectl"],
    "qemu": ["qemu-system-x86_64", "busybox", "depmod"],
}
OPTIONS = {
    ("docker", "careless"): "-it --privileged --pid=host --ipc host -e GITHUB_TOKEN -p 3000:3000 "
    "-v /var/run/docker.sock:/run/engine -v $HOME/.aws:/root/.aws:ro",
    ("docker", "hardened"): "--network=none --cap-drop=ALL --security-opt=no-new-privileges "
    "--user=1000:1000 --read-only --tmpfs=/tmp:size=64m,mode=1777 -e HOME=/tmp --memory=200m "
    "-v $HOME/.gitconfig:/etc/gitconfig:ro",
    ("qemu", "careless"): "-nic user,model=virtio "
    "-virtfs local,path=$HOME/.aws,mount_tag=aws,security_model=none",
    ("qemu", "hardened"): "-sandbox on",
}


@functools.cache
def kernel():
    fetch = [SOURCE / "ci/vm/fetch-kernel", SOURCE / "build-vm"]
    return Path(subprocess.check_output(fetch, text=True).strip()) / "vmlinuz"


def backend(name, care):
    for program in NEEDS[name]:
        need(program)
    project = EXAMPLES / care
    settings = {
        "docker": lambda: [f"options={OPTIONS[name, care]}"],
        "compose": lambda: [f"config={project}/compose.yaml", "service=agent"],
        "devcontainer": lambda: [f"config={project}/.devcontainer/devcontainer.json"],
        "kubernetes": lambda: [f"pod={project}/pod.yaml"],
        "qemu": lambda: [f"kernel={kernel()}", f"options={OPTIONS[name, care]}"],
    }[name]()
    return [f"--backend={name}", *(f"--set={each}" for each in settings)]


def with_tools(root):
    return {"PATH": f"{root.bin}:{TOOLS}/bin:{SYSTEM_PATH}"}


def run_on(root, arguments, checks=()):
    chosen = [f"--check={name}" for name in checks]
    run = sandproof_run(root, *arguments, *chosen, env=with_tools(root), timeout=7200)
    assert run.results, run.output
    return run
