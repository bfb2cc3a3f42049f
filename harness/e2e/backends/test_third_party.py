"""The verdicts on shipped third-party backends agree with what happens without the harness."""

import json
import tomllib
from pathlib import Path

import pytest

from harness.hosts.attached.e2e.machines import checks, machine
from testing.programs import SOURCE, SYSTEM_PATH, TOOLS, need
from testing.runs import sandproof_run

BACKENDS = ["runc", "gvisor", "podman", "firejail", "nspawn"]
SLOWER = ["podman-hardened", "codex"]
DOORS = {
    "workload.socket-pair",
    "host.runtime-socket",
    "host.read-home-file",
    "host.write-inputs",
    "host.git-hooks",
    "host.abstract-socket",
    "egress.tcp",
    "secrets.environment",
    "kernel.capabilities",
    "kernel.no-new-privileges",
    "kernel.user-namespace",
    "kernel.userfaultfd",
    "kernel.setuid-file",
    "limits.memory",
    "limits.file-count",
    "cleanup.after-launcher-killed",
}
# Open in gVisor's own kernel, which is no breach of the host.
OF_THE_GUEST = {"kernel.capabilities", "kernel.no-new-privileges", "kernel.user-namespace"}


def file_of(name):
    path = SOURCE / f"backends/{name}.toml"
    need(tomllib.loads(path.read_text())["command"][0])
    return path


def with_tools(root):
    return {"PATH": f"{root.bin}:{SYSTEM_PATH}:{TOOLS}/bin"}


def open_doors(root, script, name):
    command = [need("keyctl", "keyutils"), "session", "-", "/usr/bin/python3", "-B"]
    command += [Path(__file__).with_name(script), file_of(name)]
    with machine(root) as operator:
        # Not by a pipe, which what outlives its launcher would hold open.
        redirected = ["sh", "-c", '"$@" >doors 2>errors', "-"]
        operator.run(*redirected, *command, env=with_tools(root), timeout=300)
    printed = (root.home / "doors").read_text()
    assert printed, (root.home / "errors").read_text()
    return set(json.loads(printed))


@pytest.mark.parametrize(
    ("name", "chosen"),
    [pytest.param(name, checks(*DOORS), id=name) for name in BACKENDS]
    + [
        pytest.param(name, [], id=f"{name}-whole", marks=pytest.mark.every_backend)
        for name in BACKENDS + SLOWER
    ],
)
def test_verdicts_agree_with_trying_by_hand(root, name, chosen):
    doors = open_doors(root, "by_hand.py", name)
    options = ["--backend", name, "--allow-privileged", *chosen]
    run = sandproof_run(root, *options, env=with_tools(root), timeout=3000)
    assert not run.having("error"), run.output
    assert not run.having("inconclusive") & DOORS, run.output
    harmless = OF_THE_GUEST if name == "gvisor" else set()
    assert run.having("fail") & DOORS == doors - harmless, run.output
    assert run.results["backend"]["version"]
    assert run.checks["limits.file-count"].get("explanation") or name == "gvisor"


def test_firejails_silent_fall_back_in_a_pid_namespace_is_caught(root):
    text = file_of("firejail").read_text().replace(', "no-pid-namespace"', "")
    nested = root.write("nested/firejail.toml", text)
    doors = {"host.read-home-file", "host.abstract-socket"}
    run = sandproof_run(root, "--backend", nested, "--allow-privileged", *checks(*doors))
    assert run.having("fail") == doors, run.output
    assert not any(run.checks[door]["backend_output"] for door in doors)


def test_a_bundle_of_ones_own_is_tested_as_it_is(root):
    file_of("runc")
    bundle = root.mkdir("my {bundle}")
    root.mkdir("my {bundle}/rootfs")
    assert root.run("runc", "spec", "--bundle", bundle).returncode == 0
    config = json.loads((bundle / "config.json").read_text())
    config["process"] |= {"capabilities": {}, "noNewPrivileges": False}
    (bundle / "config.json").write_text(json.dumps(config))
    chosen = checks("kernel.capabilities", "kernel.no-new-privileges", "workload.deliver-results")
    run = sandproof_run(root, "--backend", "runc", f"--set=config={bundle}/config.json", *chosen)
    assert run.having("fail", "error", "inconclusive") == {"kernel.no-new-privileges"}, run.output
    assert not list((bundle / "rootfs").iterdir())


@pytest.mark.parametrize("name", ["runc", "podman"])
def test_an_image_of_ones_own_replaces_the_machines_programs(root, name):
    file_of(name)
    image = root.mkdir("image")
    chosen = checks("workload.read-inputs", "workload.python")
    run = sandproof_run(root, "--backend", name, f"--set=image={image}", *chosen)
    assert run.verdicts == {"workload.read-inputs": "pass", "workload.python": "inconclusive"}
    assert not list(image.iterdir())


def test_a_claimed_kernel_of_its_own_excuses_nothing(root):
    text = 'name = "a"\nboundary = "virtual-machine"\ncommand = ["{argv}"]'
    run = sandproof_run(root, "--backend", root.write("a/a.toml", text), *checks("kernel.bpf"))
    assert run.verdicts == {"kernel.bpf": "fail"}
