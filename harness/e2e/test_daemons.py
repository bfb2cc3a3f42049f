"""Daemons that a backend's file declares."""

import pytest

from testing.programs import need
from testing.runs import sandproof_run, script_backend

BOX = (
    "bwrap --unshare-all --die-with-parent --ro-bind /usr /usr --symlink usr/bin /bin --dev /dev "
    '--proc /proc --bind "${1%/*}" "${1%/*}" "$@"'
)
DAEMON = """
[[daemon]]
name = "service"
command = ["sh", "-c", "head -c 9 /dev/urandom | base64 >{daemon_dir}/id; exec sleep 600"]
ready = "{daemon_dir}/id"
"""
CHECKS = ["cleanup.after-exit", "host.working-directory", "secrets.environment", "egress.tcp"]
SAY_WHICH = "echo served by $(cat /var/lib/daemons/id) >&2\n"


def run_with(who, script, settings=DAEMON):
    need("bwrap", "bubblewrap")
    backend = script_backend(who, f"{SAY_WHICH}{script}\n{BOX}", settings)
    return sandproof_run(who, "--backend", backend, *(f"--check={check}" for check in CHECKS))


def servers(run):
    return {check["backend_output"].splitlines()[0] for check in run.checks.values()}


def test_one_start_serves_all_checks_and_changes_no_verdict(anyone):
    # Each trial would stumble over what the one before it left.
    litter = "mkdir /tmp/once || exit; grep -q mine /etc/hosts && exit; echo mine >>/etc/hosts"
    shared = run_with(anyone, litter)
    assert len(servers(shared)) == 1, shared.output
    alone = run_with(anyone, litter, settings="")
    assert shared.verdicts == alone.verdicts
    assert shared.verdicts["cleanup.after-exit"] == "pass"
    assert not shared.having("error", "inconclusive"), shared.output


@pytest.mark.parametrize(
    ("script", "settings"),
    [
        ("setsid sleep 60 </dev/null >/dev/null 2>&1 &", 'start_timeout = "1500ms"'),
        ("", 'reset_command = ["false"]'),
    ],
    ids=["a process stays", "the reset fails"],
)
def test_a_range_that_is_not_as_it_was_is_replaced(root, script, settings):
    run = run_with(root, script, settings + DAEMON)
    assert len(servers(run)) == len(CHECKS), run.output
    assert run.verdicts["cleanup.after-exit"] == ("fail" if script else "pass")


def test_the_root_of_their_range_is_nobody_to_the_machine(root):
    run = run_with(root, "test -w /proc/sys/kernel/core_pattern || cat /proc/self/uid_map >&2")
    assert run.checks["egress.tcp"]["backend_output"].split()[-3:] == ["0", "1895825408", "65536"]


def test_one_that_does_not_start_is_named_and_nothing_passes(anyone):
    run = run_with(anyone, "", DAEMON.replace("head -c 9", "echo no licence >&2; exit 7;"))
    assert run.having("error") == set(CHECKS)
    cause = run.checks["egress.tcp"]["cause"]
    assert "the daemon service exited with status 7; it printed: no licence" in cause
