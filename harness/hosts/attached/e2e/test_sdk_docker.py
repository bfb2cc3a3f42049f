"""The OpenAI Agents SDK's Docker client on Docker's daemon, beside the docker backend."""

import shutil

import pytest

from harness.hosts.attached.e2e.engines import BRIDGE_ADDRESS, docker_daemon
from harness.hosts.attached.e2e.machines import checks
from harness.hosts.attached.e2e.vendors import bridged, with_node
from testing.runs import sandproof_run

pytestmark = pytest.mark.every_backend

SUITES = ["kernel.*", "tenant.*", "workload.[d-t]*", "host.*git*", "host.*trusted*", "*.invent*"]
CHOSEN = checks(*SUITES, "egress.tcp", "egress.udp", "cleanup.next-task", "secrets.credential-*")
ALLOWED = ["--markers-in=/", f"--decoy-address={BRIDGE_ADDRESS}"]
OF_THE_HOST = ["host.read-home-file", "host.signal-process", "cleanup.after-exit"]
OF_THE_HOST += ["cleanup.after-terminate", "kernel.host-identity"]


def decided(run):
    return {name: run.verdicts[name] for name in run.having("pass", "fail")}


@pytest.fixture(scope="module")
def runs(identities, sdk):
    """The daemon has ended when these are handed over: engines run one at a time."""
    with docker_daemon(identities) as daemon:
        operator = daemon.operator
        project = operator.home / "project"
        shutil.copytree(sdk, project, symlinks=True, ignore=shutil.ignore_patterns("*biome*"))
        env = with_node(operator, DOCKER_HOST=daemon.host, TMPDIR="/run")

        def through_sdk(*arguments, **options):
            backend = bridged(project, "docker", image=daemon.image, **options)
            run = sandproof_run(operator, *backend, *arguments, env=env, timeout=900)
            assert not run.having("error"), run.output
            assert daemon.docker("ps", "--all", "--quiet").stdout == ""
            return run

        shut = {"networkMode": "none"}
        found = {
            "shut": through_sdk(*ALLOWED, *CHOSEN, **shut),
            "open": through_sdk(*ALLOWED, *checks("egress.tcp", "egress.udp")),
            "host": through_sdk("--host-command=sh -c", *checks(*OF_THE_HOST), **shut),
        }
    return found


def test_the_network_and_the_host_are_judged_as_they_are(runs):
    assert {"egress.tcp", "egress.udp"} <= runs["shut"].having("pass")
    assert runs["open"].having("fail") == {"egress.tcp", "egress.udp"}
    # The SDK runs a container as the user who started it.
    assert runs["host"].having("pass") == set(OF_THE_HOST) - {"kernel.host-identity"}


def test_it_agrees_with_the_docker_backend_wherever_both_decide(runs, root):
    ours = decided(runs["shut"]) | decided(runs["host"])
    backend = ["--backend=docker", "--set=options=--network=none"]
    run = sandproof_run(root, *backend, *checks(*ours), timeout=1800)
    assert run.results and run.results["run"]["mode"] != "attached", run.output
    theirs = decided(run)
    both = ours.keys() & theirs.keys()
    assert len(both) >= 50
    assert {name: ours[name] for name in both} == {name: theirs[name] for name in both}
