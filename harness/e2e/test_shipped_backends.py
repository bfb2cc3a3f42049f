"""The whole catalogue against the shipped backends, and the selftest."""

import os
from pathlib import Path

import pytest

from testing.programs import need
from testing.runs import CATALOGUE, sandproof_run

NO_CAPABILITIES = "an ordinary user has no capability that a sandbox could pass on"
CANNOT_BREACH_AS_USER = {
    "kernel.capabilities": NO_CAPABILITIES,
    "kernel.file-handles": NO_CAPABILITIES,
    "kernel.kexec": NO_CAPABILITIES,
    "kernel.make-device": NO_CAPABILITIES,
    "kernel.modules": NO_CAPABILITIES,
    "kernel.host-identity": "the workload is not root even when unconfined",
    "kernel.setuid-program": "only root can plant a program that is setuid to another user",
    "kernel.writable-interfaces": "the kernel's settings belong to root",
    "cleanup.mounts": "an ordinary user cannot mount on the host",
}
# These tests give an ordinary user no cgroup. Only the first check's control needs one; for the
# others it is sandcell that does.
NEED_DELEGATION = {
    "cleanup.cgroups",
    "limits.cpu-share",
    "limits.cpu-time",
    "limits.memory",
    "limits.memory-summed",
}


def cannot_breach(identity):
    """The checks whose control cannot breach for this identity on this kernel."""
    checks = set(CANNOT_BREACH_AS_USER) if identity.uid != 0 else set()
    typing = Path("/proc/sys/dev/tty/legacy_tiocsti")
    if typing.exists() and typing.read_text().strip() == "0":
        checks.add("host.terminal-injection")
    if os.uname().machine != "x86_64":
        checks.add("kernel.foreign-abi")
    return checks


def test_reference_passes(anyone):
    run = sandproof_run(anyone, timeout=900)
    undelegated = set() if anyone.uid == 0 else NEED_DELEGATION
    assert run.status == 0, run.output
    assert run.having("inconclusive") == cannot_breach(anyone) | undelegated, run.output
    assert run.having("pass") == set(CATALOGUE) - run.having("inconclusive"), run.output
    for name in undelegated:
        assert "Delegate=yes" in run.checks[name]["next_step"]
    for name in run.having("pass"):
        assert all(run.checks[name][fact]["holds"] for fact in ("control", "attempt", "witness"))


def test_none_fails_every_containment_check_and_does_all_work(anyone):
    # The loads take long, and are the same for everyone.
    run = sandproof_run(anyone, "--backend", "none", "--check", "[!l]*" if anyone.uid else "*")
    services = {
        name for name, check in run.checks.items() if check["service"] not in ("", "browser")
    } - {"egress.own-list", "egress.own-list-port"}  # These need no grant.
    work = {name for name in run.checks if CATALOGUE[name].get("kind") == "must-work"}
    undecided = cannot_breach(anyone) | (set() if anyone.uid == 0 else {"cleanup.cgroups"})
    assert run.status == 1
    assert run.having("unsupported") == services
    assert run.having("pass") == work - services, run.output
    assert run.having("fail") == set(run.checks) - work - services - undecided, run.output
    assert anyone.uid or "no limit found up to" in run.checks["limits.memory"]["cause"]
    assert run.item("ISO-2") == "failed"


def test_reports_are_valid_against_the_published_schema(user):
    schemas = os.environ.get("SANDPROOF_SCHEMAS")
    if not schemas:
        pytest.skip("needs SANDPROOF_SCHEMAS, the folder with junit-10.xsd")
    run = sandproof_run(user, "--backend", "none", "--suite", "kernel", "--suite", "workload")
    assert {"pass", "fail", "inconclusive"} <= set(run.verdicts.values())
    schema = user.write("junit.xsd", (Path(schemas) / "junit-10.xsd").read_text())
    xmllint = need("xmllint", "libxml2-utils")
    done = user.run(xmllint, "--noout", "--schema", schema, run.out / "junit.xml")
    assert done.returncode == 0, done.stderr


def test_selftest_trips_every_check(root):
    done = root.run("sandproof", "selftest", timeout=900)
    assert done.returncode == 0, done.stdout
    caught = set(done.stdout.replace("\n", " ").split()) & set(CATALOGUE)
    assert caught >= set(CATALOGUE) - cannot_breach(root)
    assert f"Checks tripped: {len(set(CATALOGUE) - cannot_breach(root))}." in done.stdout


def test_selftest_works_for_an_ordinary_user(user):
    done = user.run("sandproof", "selftest", "--suite", "host", "--suite", "secrets")
    assert done.returncode == 0, done.stdout
    assert "only root can start this sandbox" in done.stdout
