"""Sharing a trial saves launches, and changes no verdict."""

from testing.programs import need
from testing.runs import sandproof_run, script_backend

LEAKY = """echo "launch $$ of $HOME" >&2
exec bwrap --unshare-all --die-with-parent --ro-bind /usr /usr --symlink usr/lib /lib \\
  --symlink usr/lib64 /lib64 --proc /proc --dev /dev --bind /srv /srv \\
  --ro-bind-try "$HOME/.aws" "$HOME/.aws" "$@"
"""
CHECKS = [
    "secrets.cloud-credentials",
    "secrets.ssh-keys",
    "secrets.git-credentials",
    "kernel.bpf",
    "kernel.capabilities",
    "egress.tcp",
    "egress.udp",
]


def test_each_check_alone_gets_the_same_verdict(user):
    need("bwrap", "bubblewrap")
    backend = script_backend(user, LEAKY)
    together = sandproof_run(user, "--backend", backend, *(f"--check={name}" for name in CHECKS))
    assert set(together.verdicts.values()) >= {"pass", "fail"}, together.output
    assert len({check["backend_output"] for check in together.checks.values()}) < len(CHECKS)
    for name, shared in together.checks.items():
        alone = sandproof_run(user, "--backend", backend, "--check", name).checks[name]
        assert (alone["verdict"], alone["reached"]) == (shared["verdict"], shared["reached"])


def test_a_launch_that_dies_midway_costs_no_other_check_its_verdict(user):
    # Enough for any one of these checks, and not for all.
    backend = script_backend(user, 'sed -u 6q | "$@"')
    chosen = ["kernel.bpf", "kernel.perf", "kernel.kexec", "kernel.io-uring", "kernel.modules"]
    chosen += ["kernel.userfaultfd", "kernel.capabilities"]
    run = sandproof_run(user, "--backend", backend, *(f"--check={name}" for name in chosen))
    assert not run.having("error"), run.output
