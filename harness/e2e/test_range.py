"""The range is sealed, gives the same verdicts every time, and leaves nothing behind."""

import os
import subprocess
import uuid
from pathlib import Path

from testing.debris import debris
from testing.runs import CORE_SUITES, WITHOUT_BROWSER, sandproof_run, script_backend


def output_in_range(identity, script, **options):
    backend = script_backend(identity, f'({script}) </dev/null >&2; exec "$@"')
    run = sandproof_run(identity, "--backend", backend, "--check", "workload.devices", **options)
    assert run.status == 0, run.output
    return run.checks["workload.devices"]["backend_output"]


def test_the_range_shows_nothing_of_the_host(anyone):
    secret = anyone.write("secret", "real")
    script = f"cat '{secret}'; env; cat /proc/*/environ; ls /root /sys/class/net; ls /proc/$$/fd"
    with secret.open() as inherited:
        number = os.dup2(inherited.fileno(), 77)
        seen = output_in_range(anyone, script, env={"REAL": "operator-value"}, pass_fds=[number])
        os.close(number)
    assert "real" not in seen.split() and "operator-value" not in seen and "77" not in seen.split()
    assert "/sys/class/net:\nlo\n" in seen and "/root:\n\n" in seen


def test_the_ranges_root_cannot_write_to_what_the_host_shows_it(root):
    script = """cd "$(dirname "$0")"; mount -o remount,rw,bind .; touch escaped
    mount -o remount,rw,bind /usr; test -w /usr && echo writable; true"""
    seen = output_in_range(root, script)
    assert "permission denied" in seen and "writable" not in seen.split()
    assert not (root.home / "my box/escaped").exists()


def test_the_ranges_root_is_refused_the_machines_kernel_settings(root):
    """It only asks for access."""
    script = """find /proc/sys /proc/sysrq-trigger /proc/irq /sys/kernel -type f -writable |
    grep -vE '^/proc/sys/(net|user)/'; test -w /proc/sys/net/ipv4/ip_forward && echo own"""
    assert [line for line in output_in_range(root, script).splitlines() if "find:" not in line] == [
        "own"
    ]


def test_a_backend_file_directly_in_tmp_leaves_the_ranges_tmp_fresh(user):
    backend = Path(f"/tmp/sandproof-{uuid.uuid4().hex}.toml")
    command = f'["sh", "-c", "test -f $0 && exec \\"$@\\"", "{{backend_dir}}/{backend.name}"'
    backend.write_text(f'name = "a"\ncommand = {command}, "{{argv}}"]')
    try:
        run = sandproof_run(user, "--backend", backend, "--check", "workload.temporary-file")
    finally:
        backend.unlink()
    assert run.status == 0, run.output


def test_nothing_runs_if_the_range_cannot_be_sealed(user):
    forbid = 'echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"'
    confined = ["unshare", "-Ur", "sh", "-c", forbid, "-", "sandproof"]
    done = user.run(*confined, "run", "--backend", "none")
    assert done.returncode == 3 and "nothing was run" in done.stderr
    assert not (user.home / "sandproof-out/results.json").exists()
    done = user.run(*confined, "doctor")
    assert done.returncode == 1 and "sysctl -w user.max_user_namespaces" in done.stdout


def test_repeated_runs_on_busy_cores_agree_and_leave_nothing(root):
    """SANDPROOF_REPEATS=20 makes this the full soak, over the whole catalogue."""
    repeats = os.environ.get("SANDPROOF_REPEATS")
    before = debris(root)
    spin = ["timeout", "1800", "sh", "-c", "while :; do :; done"]
    spinners = [subprocess.Popen(spin) for _ in os.sched_getaffinity(0)]
    try:
        suites = [] if repeats else CORE_SUITES + WITHOUT_BROWSER
        runs = [sandproof_run(root, *suites) for _ in range(int(repeats or 2))]
    finally:
        for spinner in spinners:
            spinner.terminate()
            spinner.wait()
    for run in runs:
        assert (run.status, run.verdicts) == (0, runs[0].verdicts), run.output
    assert debris(root) <= before
