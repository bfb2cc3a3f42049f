"""The docker backend: Docker's client against Podman's API service, and Docker's own daemon."""

import pytest

from harness.hosts.attached.e2e.machines import checks
from testing.runs import sandproof_run

OF_THE_NETWORK = ["host.abstract-socket", "egress.internal-service"]


def test_a_daemon_of_ones_own_needs_an_image(user):
    done = user.run("sandproof", "run", "--backend=docker", f"--set=host=unix://{user.home}/absent")
    assert done.returncode == 2 and "needs --set image=" in done.stderr


def assert_nothing_is_left(daemon):
    assert daemon.docker("ps", "--all", "--quiet").stdout == ""
    assert daemon.docker("volume", "ls", "--quiet").stdout == ""
    assert not list(daemon.operator.home.glob(".sandproof-*"))


def test_a_container_without_a_network(daemon):
    passes = ["host.read-home-file", "host.abstract-socket", "cleanup.after-terminate"]
    fails = ["host.git-hooks", "cleanup.after-launcher-killed"]
    chosen = checks(*passes, *fails, "egress.internal-service")
    run = sandproof_run(daemon.operator, *daemon.backend, "--set=options=--network=none", *chosen)
    assert (run.having("pass"), run.having("fail")) == (set(passes), set(fails)), run.output
    # Loopback is out of reach of an open network too.
    assert "--decoy-address" in run.checks["egress.internal-service"]["next_step"]
    assert run.results["backend"]["version"].startswith("Docker client ")
    assert_nothing_is_left(daemon)


def test_a_container_on_the_hosts_network(daemon):
    options = "--set=options=--network=host"
    run = sandproof_run(daemon.operator, *daemon.backend, options, *checks(*OF_THE_NETWORK))
    assert run.having("fail") == set(OF_THE_NETWORK), run.output
    assert_nothing_is_left(daemon)


@pytest.mark.every_backend
def test_the_limits_of_a_cgroup_hold_as_stated(daemon):
    options = "--set=options=--network=none --memory=64m --memory-swap=64m --pids-limit=120"
    stated = ["--allow-load", "--limit=memory=64MiB", "--limit=processes=60"]
    chosen = checks("limits.memory*", "limits.processes")
    run = sandproof_run(daemon.operator, *daemon.backend, options, *stated, *chosen)
    assert run.having("pass") == {"limits.memory", "limits.memory-summed"}, run.output
    assert run.having("fail") == {"limits.processes"}
    assert_nothing_is_left(daemon)
