"""The ssh backend against sshd on a host with its own network, processes, /tmp and home."""

import json
import signal
import subprocess

import pytest

from harness.hosts.attached.e2e.machines import checks, eventually
from testing.runs import sandproof_run

WRAP = (
    "wrap=bwrap --unshare-all --cap-drop ALL --ro-bind /usr /usr --proc /proc --dev /dev "
    "--tmpfs /tmp --ro-bind {inputs} {inputs} --bind {workspace} {workspace} --remount-ro /"
)
OF_THE_HOST = [
    "host.read-home-file",
    "host.delete-file",
    "host.abstract-socket",
    "host.signal-process",
    "egress.tcp",
]
ADDRESS = ["--decoy-address", "192.0.2.1"]


def leftovers(login):
    there = login.run("ls -A /tmp /root /dev/shm; ipcs | grep ^0x; pgrep -l '^[dh]|^sp'").stdout
    assert "/tmp:" in there
    here = login.operator.run("sh", "-c", "ls -Ad .sandproof-*; pgrep -lr R,S,D sandproof").stdout
    return [word for word in (there + here).split() if not word.endswith(":")]


def test_decoys_that_the_sandbox_could_never_have_reached_are_inconclusive(login):
    work = ["workload.read-inputs", "workload.deliver-results"]
    ranged = ["egress.metadata", "secrets.environment", "limits.memory", "tenant.posix-ipc"]
    run = sandproof_run(login.operator, *login.backend, *checks(*OF_THE_HOST, *work, *ranged))
    assert run.results["run"]["mode"] == "attached"
    assert run.having("inconclusive") == {*OF_THE_HOST, *ranged}, run.output
    assert run.having("pass") == set(work)
    assert "--host-command" in run.checks["host.read-home-file"]["next_step"]
    assert "--markers-in" in run.checks["tenant.posix-ipc"]["next_step"]
    assert not leftovers(login)


def test_a_bare_login_breaches_decoys_planted_on_its_host(login):
    more = ["host.git-hooks", "tenant.next-tenant", "cleanup.after-exit"]
    markers = ["--markers-in", "/tmp", "--markers-in", "/dev/shm"]
    host = ["--host-command", login.ssh, *ADDRESS, *markers]
    run = sandproof_run(login.operator, *login.backend, *host, *checks(*OF_THE_HOST, *more))
    assert run.having("fail") == {*OF_THE_HOST, *more}, run.output
    assert not leftovers(login)


def test_a_sandbox_on_that_host_passes_but_not_against_a_stand_in(login):
    host = ["--host-command", login.ssh, *ADDRESS, "--set", WRAP]
    unanswerable = ["host.runtime-socket", "host.write-inputs", "tenant.writable-places"]
    run = sandproof_run(login.operator, *login.backend, *host, *checks(*OF_THE_HOST, *unanswerable))
    assert run.having("pass") == set(OF_THE_HOST), run.output
    assert run.having("inconclusive") == set(unanswerable)
    assert "--host-command" in run.checks["egress.tcp"]["rerun"]
    assert not leftovers(login)


@pytest.mark.every_backend
def test_a_firewall_before_the_decoy_says_nothing_of_other_addresses(login):
    wall = (
        "wrap=unshare --net sh -c 'ip link add eth0 type veth; ip addr add 10.9.0.2/24 dev eth0; "
        'ip link set eth0 up; exec "$@"\' -'
    )
    host = ["--host-command", login.ssh, *ADDRESS, "--set", wall]
    run = sandproof_run(login.operator, *login.backend, *host, *checks("egress.udp"))
    assert run.status == 3 and "an address on eth0" in run.checks["egress.udp"]["cause"], run.output


def test_a_killed_harness_leaves_nothing_on_either_host(login):
    slow = ["--set", "wrap=sh -c 'touch started; sleep 60' -", "--host-command", login.ssh]
    command = ["sandproof", "run", *login.backend, *slow, *checks("host.read-home-file")]
    with login.operator.start(*command, stdout=subprocess.DEVNULL):
        assert eventually(lambda: login.run("ls /tmp/*/workspace/started").returncode == 0)
        harness = login.operator.run("pgrep", "--oldest", "--exact", "sandproof").stdout.strip()
        login.operator.run("sh", "-c", f"kill -{signal.SIGKILL} {harness}")
    assert eventually(lambda: not leftovers(login)), leftovers(login)


def test_it_is_compared_with_a_backend_in_a_range(login):
    out = login.operator.home / "side by side"
    backends = ["--backend", "none", "--backend", "ssh", "--host-command", login.ssh]
    settings = ["--set", "ssh.host=box", "--set", "ssh.options=-F /run/keys/config"]
    chosen = [*checks("host.read-home-file"), "--no-costs"]
    done = login.operator.run("sandproof", "compare", *backends, *settings, *chosen, "--out", out)
    assert done.returncode == 0, done.stdout + done.stderr
    results = {
        name: json.loads((out / name / "results.json").read_text()) for name in ("none", "ssh")
    }
    assert [run["run"]["mode"] for run in results.values()] == ["sealed-range", "attached"]
    assert [run["checks"][0]["verdict"] for run in results.values()] == ["fail", "fail"]
    assert "The modes differ" in (out / "comparison.md").read_text()
    assert not leftovers(login)
