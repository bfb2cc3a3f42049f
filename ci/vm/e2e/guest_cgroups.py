"""What only a machine with cgroup v2, whose cgroups we may rearrange, can show.

The name keeps pytest from collecting it on the host: `ci/test-cgroup-v2 checks delegation` runs it.
"""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from testing.cell_lifecycle import eventually

ROOT = Path("/sys/fs/cgroup")
FILL_MEMORY = "head -c 100M /dev/zero >/tmp/full"
RUN = ["sandproof", "run", "--timeout", "5m", "--out", "/tmp/out"]
ONE_CHECK = ["--check", "host.read-home-file"]

either_layout = pytest.mark.parametrize("layout", [[], ["--service"]], ids=["scope", "service"])


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def cgroups():
    return sorted(path.parent for path in ROOT.glob("*/**/cgroup.procs"))


@pytest.fixture(autouse=True)
def no_cgroup_is_left():
    before = cgroups()
    yield
    assert cgroups() == before


@either_layout
def test_sandcell_enforces_limits_in_a_delegated_cgroup(layout):
    limits = ["--limit", "memory=32MiB", "--limit", "cpus=0.9", "--limit", "processes=9"]
    result = run("in-scope", *layout, "sandcell", "run", *limits, "--", "sh", "-c", FILL_MEMORY)
    assert result.returncode == 137, result.stderr
    assert "ended by the limit memory" in result.stderr


@either_layout
def test_the_limits_of_a_delegated_cgroup_still_bind_the_cell(layout):
    cell = ["sandcell", "run", "--limit", "processes=100", "--", "sh", "-c"]
    script = "for i in $(seq 30); do sleep 60 & done; echo escaped"
    result = run("in-scope", *layout, "--pids", "20", *cell, script)
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    assert "Cannot fork" in result.stderr


@pytest.mark.parametrize("delegated", [True, False])
def test_root_rearranges_only_a_service_that_is_marked_as_delegated(delegated):
    (service := ROOT / "agent.service").mkdir()
    try:
        if delegated:
            os.setxattr(service, "trusted.delegate", b"1")
        join = ["sh", "-c", 'echo 0 >"$0"; exec "$@"', service / "cgroup.procs"]
        cell = ["sandcell", "run", "--limit", "memory=64MiB", "--", "sh", "-c", "echo; read line"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(join + cell, **pipes) as launcher:
            assert launcher.stdout.readline() == b"\n"
            parents = {path.parent for path in cgroups() if path != service}
            assert parents == {service if delegated else ROOT}
    finally:
        service.rmdir()


@either_layout
def test_the_adapter_offers_every_limit_in_a_delegated_cgroup(layout):
    request = '{"protocol": 1, "id": 1, "op": "describe"}\n'
    result = run("in-scope", *layout, "sandcell", "adapter", input=request)
    assert result.returncode == 0, result.stderr
    assert {"memory_bytes", "cpu_millicores", "cpu_ms"} <= set(json.loads(result.stdout)["limits"])


def test_the_harness_needs_only_its_own_cgroup_delegated():
    result = run("in-scope", "--service", "sandproof", "doctor")
    assert result.returncode == 0, result.stderr
    assert "each range gets cpu, memory, pids" in result.stdout


def test_the_harness_names_the_remedy_in_a_shared_cgroup():
    result = run("in-scope", "sh", "-c", "sandproof doctor; exit $?")
    assert result.returncode == 0, result.stderr
    assert "Delegate=yes" in result.stdout


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["interrupted", "killed"])
def test_a_stopped_run_is_cleared_up(stop):
    with subprocess.Popen(RUN) as harness:
        eventually(lambda: list(ROOT.glob("sandproof-run-*/range-*/launcher")))
        harness.send_signal(stop)
    if stop == signal.SIGKILL:
        assert cgroups()
        assert run(*RUN, *ONE_CHECK).returncode == 0


def test_an_interrupted_run_restores_its_delegated_cgroup():
    command = ["in-scope", *RUN[:-2]]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as scope:
        eventually(lambda: list(ROOT.glob("**/range-*/launcher")))
        (leaf,) = ROOT.glob("**/harness/cgroup.procs")
        os.kill(min(map(int, leaf.read_text().split())), signal.SIGINT)
        assert "in-scope:" not in scope.stderr.read()
