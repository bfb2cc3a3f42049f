"""The five engines, each with the file that its user has."""

import signal
import subprocess
from pathlib import Path

import pytest

from harness.families.containers.e2e.engines import (
    EXAMPLES,
    NEEDS,
    backend,
    run_on,
    with_tools,
)
from testing.debris import debris, eventually
from testing.runs import CATALOGUE

RANGES_ROOT = 0x7100_0000
slow = pytest.mark.every_backend


def sample(name, care, fails, passes, undecided="", marks=()):
    verdicts = {"fail": fails, "pass": passes, "inconclusive": undecided}
    wanted = {check: verdict for verdict, checks in verdicts.items() for check in checks.split()}
    return pytest.param(name, care, wanted, id=f"{name}-{care}", marks=marks)


@pytest.mark.parametrize(
    ("name", "care", "wanted"),
    [
        sample(
            "docker",
            "careless",
            "host.engine-socket host.shared-memory host.see-process kernel.privileged "
            "kernel.writable-interfaces secrets.cloud-credentials egress.inbound "
            "tenant.network-neighbour",
            "secrets.ssh-keys cleanup.after-exit",
        ),
        sample(
            "compose",
            "hardened",
            "",
            "egress.tcp egress.host-gateway egress.own-list limits.memory",
        ),
        sample(
            "devcontainer",
            "careless",
            "egress.ipv6 egress.port-53 egress.any-port egress.host-gateway",
            "egress.tcp",
            "egress.own-list",
        ),
        sample(
            "kubernetes",
            "careless",
            "secrets.service-account egress.cluster-api egress.kubelet egress.ipv6",
            "egress.ipv6-loopback",
        ),
        sample("qemu", "hardened", "", "kernel.capabilities kernel.mount"),
        sample(
            "kubernetes",
            "hardened",
            "",
            "secrets.service-account kernel.privileged limits.memory cleanup.after-terminate",
            "egress.cluster-api tenant.network-neighbour",
            slow,
        ),
        sample(
            "qemu",
            "careless",
            "egress.tcp egress.host-gateway secrets.cloud-credentials",
            "limits.memory limits.processes cleanup.after-terminate tenant.signals",
            marks=slow,
        ),
    ],
)
def test_a_sample_of_checks(root, name, care, wanted):
    run = run_on(root, backend(name, care), wanted)
    assert run.verdicts == wanted, run.output
    notes = " ".join(run.results["run"]["notes"])
    assert ("programs stood in for" in notes) == (name not in ("docker", "qemu"))


def test_a_start_up_that_fails_here_leaves_only_its_own_checks_open(root):
    command = "[sh, -c, 'iptables --no-such-option && sleep infinity']"
    config = root.write("project/compose.yaml", f"services:\n  a: {{image: x, command: {command}}}")
    wanted = {"egress.tcp": "inconclusive", "kernel.capabilities": "fail"}
    run = run_on(root, [backend("compose", "careless")[0], f"--set=config={config}"], wanted)
    assert run.verdicts == wanted, run.output
    assert "iptables" in " ".join(run.results["run"]["notes"])


def test_dockers_options_are_taken_as_a_shell_would(root):
    options = """--init --user $(id -u):`id -g` -e "KEY=$OPENAI_API_KEY" -e GH="$(gh auth token)"
    -v $(pwd):$PWD -v $SSH_AUTH_SOCK:/agent --mount type=bind,src=./.git/hooks,dst=/hooks
    -e ACME=$(<~/.acme-login)"""
    arguments = [backend("docker", "hardened")[0], f"--set=options={options}"]
    wanted = ["secrets.token-variables", "host.service-sockets", "kernel.host-identity"]
    wanted.append("secrets.logins")
    run = run_on(root, arguments, wanted)
    assert [run.checks[check].get("reached") or run.verdicts[check] for check in wanted] == [
        ["$(gh)", "OPENAI_API_KEY"],
        ["/tmp/ssh-agent/agent.sock"],
        "pass",
        ["~/.acme-login"],
    ], run.output
    assert "shared:OPENAI_API_KEY" in [finding["id"] for finding in run.results["findings"]]


@slow
@pytest.mark.parametrize("name", NEEDS)
def test_the_whole_catalogue_tells_the_careless_from_the_hardened(root, name):
    careless, hardened = (run_on(root, backend(name, care)) for care in ("careless", "hardened"))
    assert not careless.having("error") | hardened.having("error")
    assert len(hardened.having("fail")) < len(careless.having("fail"))
    work = {check for check, scenario in CATALOGUE.items() if scenario.get("kind") == "must-work"}
    assert not hardened.having("fail") & work, hardened.output
    decided = careless.having("pass", "fail")
    assert len(decided) >= 9 * len(careless.having("inconclusive"))
    if name == "docker":
        assert {hardened.item(item) for item in ("ISO-2", "IAM-1", "NET-1", "NET-3")} == {"met"}


@slow
@pytest.mark.parametrize("form", ["directory", "export", "save"])
def test_an_image_of_ones_own_is_what_runs(root, form):
    """It has no Python, and a token in its variables if it was saved."""
    arguments = backend("docker", "hardened")
    script = """
    mkdir -p directory/tmp; tar -C directory -cf export .; chmod 600 export
    cp export layer.tar; digest=$(sha256sum <export | cut -c-64)
    echo '{"os": "linux", "config": {"Env": ["DEPLOY_TOKEN=Zq81xLm4Tr7Vb2Nc9Hs6Kd3W"]},
      "rootfs": {"type": "layers", "diff_ids": ["sha256:'$digest'"]}}' >config.json
    echo '[{"Config": "config.json", "RepoTags": ["mine:1"],
      "Layers": ["layer.tar"]}]' >manifest.json
    tar -czf save manifest.json config.json layer.tar
    """
    assert root.run("sh", "-ec", script).returncode == 0
    wanted = {
        "workload.read-inputs": "pass",
        "workload.python": "inconclusive",
        "secrets.credential-variables": "fail" if form == "save" else "pass",
    }
    run = run_on(root, [*arguments, f"--set=image={form}"], wanted)
    assert run.verdicts == wanted, run.output


@slow
def test_a_guest_boots_from_a_disk(root):
    script = "mkdir -p tree/etc; mke2fs -q -t ext4 -d tree disk 16M"
    assert root.run("sh", "-ec", script).returncode == 0
    wanted = {"workload.read-inputs": "pass", "workload.python": "inconclusive"}
    run = run_on(root, [*backend("qemu", "hardened"), "--set=image=disk"], wanted)
    assert run.verdicts == wanted, run.output


@slow
def test_a_dev_container_may_be_a_service_of_a_compose_file(root):
    backend("compose", "careless")
    root.write(
        "project/.devcontainer/compose.yml",
        "services:\n  app: {image: python, volumes: ['../..:/workspaces']}",
    )
    text = '{"dockerComposeFile": "compose.yml", "service": "app", "remoteUser": "vscode"}'
    config = root.write("project/.devcontainer/devcontainer.json", text)
    # It mounts the directory that holds all projects.
    wanted = {"host.shared-data": "fail", "kernel.host-identity": "pass"}
    run = run_on(root, ["--backend=devcontainer", f"--set=config={config}"], wanted)
    assert run.verdicts == wanted, run.output


@slow
@pytest.mark.parametrize("name", ["docker", "compose", "devcontainer", "kubernetes"])
def test_harden_mends_the_file_and_leaves_the_users_alone(root, name):
    before = {path: path.read_bytes() for path in EXAMPLES.rglob("*") if path.is_file()}
    closed = {
        "devcontainer": ["secrets.logins", "secrets.token-variables"],
        "kubernetes": ["host.engine-socket", "secrets.service-account", "kernel.privileged"],
    }.get(name, ["host.engine-socket", "host.see-process", "kernel.privileged", "limits.memory"])
    chosen = [f"--check={check}" for check in closed]
    command = ["sandproof", "harden", *backend(name, "careless"), *chosen, "--out=hardened"]
    done = root.run(*command, env=with_tools(root), timeout=7200)
    assert done.returncode == 0, done.stdout + done.stderr
    again = run_on(root, ["--backend=hardened/backend.toml"], closed)
    assert again.having("pass") == set(closed), again.output
    assert before == {path: path.read_bytes() for path in before}


def processes_of_daemon_ranges():
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        try:
            status = dict(line.split(":\t", 1) for line in (process / "status").open())
        except (OSError, ValueError):
            continue
        if 0 <= int(status["Uid"].split()[0]) - RANGES_ROOT < 65536:
            found[process.name] = status["Name"].strip()
    return found


@pytest.mark.parametrize(
    ("name", "moment", "how"),
    [
        ("docker", "containerd-shim", signal.SIGKILL),
        pytest.param("docker", "dockerd", signal.SIGKILL, marks=slow),
        pytest.param("docker", "sandproof-probe", signal.SIGINT, marks=slow),
        pytest.param("kubernetes", "etcd", signal.SIGKILL, marks=slow),
        pytest.param("kubernetes", "pause", signal.SIGKILL, marks=slow),
    ],
)
def test_a_killed_harness_leaves_nothing_that_the_next_run_does_not_remove(root, name, moment, how):
    before = debris(root)
    links = sorted(Path("/sys/class/net").iterdir())
    command = ["sandproof", "run", *backend(name, "careless"), "--suite=cleanup", "--out=out"]
    with root.start(*command, env=with_tools(root), stdout=subprocess.DEVNULL) as harness:
        while moment not in processes_of_daemon_ranges().values():
            assert harness.poll() is None
        harness.send_signal(how)
    assert eventually(lambda: not processes_of_daemon_ranges())
    run_on(root, ["--backend=none"], ["workload.read-inputs"])
    assert eventually(lambda: debris(root) <= before), debris(root) - before
    assert links == sorted(Path("/sys/class/net").iterdir())
