"""Privileged ranges: only on request, with the host's files out of reach, and torn down."""

import signal
import subprocess

import pytest

from harness.hosts.attached.e2e.machines import checks, eventually
from testing.runs import sandproof_run, script_backend

BOTH = 'needs = ["real-root", "no-pid-namespace"]'


def test_it_takes_the_flag_and_root(anyone):
    backend = script_backend(anyone, 'exec "$@"', BOTH)
    run = sandproof_run(anyone, "--backend", backend)
    assert run.status == 2 and "--allow-privileged" in run.output
    if anyone.uid != 0:
        run = sandproof_run(anyone, "--backend", backend, "--allow-privileged")
        assert run.status == 2 and "only root" in run.output


def test_real_root_cannot_make_the_hosts_mounts_writable(root):
    script = """(cd "$(dirname "$0")"; cat /proc/self/uid_map; touch escaped
    mount -o remount,rw,bind /usr; test -w /usr && echo writable) </dev/null >&2; exec "$@\""""
    backend = script_backend(root, script, 'needs = ["real-root"]')
    run = sandproof_run(
        root, "--backend", backend, "--allow-privileged", *checks("workload.devices")
    )
    seen = run.checks["workload.devices"]["backend_output"].split()
    assert "4294967295" in seen and "writable" not in seen
    assert not (root.home / "my box/escaped").exists()
    assert run.results["run"]["mode"] == "privileged-range"
    assert "--allow-privileged" in run.checks["workload.devices"]["rerun"]


@pytest.mark.parametrize("needs", [BOTH, 'needs = ["no-pid-namespace"]'])
def test_breaches_are_seen_without_a_pid_namespace(root, needs):
    doors = {"host.signal-process", "cleanup.after-exit", "tenant.keyring", "egress.tcp"}
    backend = script_backend(root, 'exec "$@"', needs)
    run = sandproof_run(root, "--backend", backend, "--allow-privileged", *checks(*doors))
    assert run.having("fail") == doors, run.output
    assert "sandproof" not in root.run("keyctl", "list", "@u").stdout


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process(root, stop):
    script = 'trap "" TERM INT; (setsid sh -c "sleep 60; :" "$0-orphan" &); sleep 60'
    backend = script_backend(root, script, BOTH)

    def orphan_lives():
        name = f"{root.home.name.split()[-1]}/my box/launch-orphan"
        return root.run("pgrep", "--full", name).returncode == 0

    command = ["sandproof", "run", "--backend", backend, "--allow-privileged"]
    with root.start(*command, stdout=subprocess.DEVNULL) as harness:
        assert eventually(orphan_lives)
        harness.send_signal(stop)
    assert eventually(lambda: not orphan_lives(), 20)
    assert sandproof_run(root, "--backend", "none", *checks("workload.devices")).status == 0
