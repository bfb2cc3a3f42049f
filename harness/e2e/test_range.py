"""The range is sealed, gives the same verdicts every time, and leaves nothing behind."""

import contextlib
import fcntl
import os
import signal
import subprocess
import time
import uuid
from pathlib import Path

import pytest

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


def is_abandoned(cgroup):
    """A live run, perhaps somebody else's, keeps its cgroups locked."""
    with contextlib.suppress(OSError), contextlib.ExitStack() as cleanup:
        directory = os.open(cgroup, os.O_RDONLY)
        cleanup.callback(os.close, directory)
        fcntl.flock(directory, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def processes(identity):
    return [each for each in debris(identity) if each.startswith("process ")]


def debris(identity):
    """What a run of these programs may have left: processes, cgroups, mounts and files."""
    found = set(Path("/proc/self/mountinfo").read_text().splitlines())
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            text = (process / "cmdline").read_bytes() + os.fsencode(os.readlink(process / "exe"))
            if os.fsencode(identity.bin) in text or os.fsencode(identity.home) in text:
                found.add(f"process {process.name}")
    for directory, names, _ in os.walk("/sys/fs/cgroup"):
        runs = [Path(directory, name) for name in names if name.startswith("sandproof-run-")]
        found |= {str(run) for run in runs if is_abandoned(run)}
    for directory in ("/tmp", "/var/tmp", "/dev/shm", "/srv", "/home", "/run", "/etc"):
        for pattern in ("operator-*", "task-*", "left-*", "export-*", "billing", "sandcell*"):
            found |= {str(path) for path in Path(directory).glob(pattern)}
    return found


def eventually(condition):
    deadline = time.monotonic() + 10
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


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


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_nothing(anyone, stop):
    before = debris(anyone)
    script = 'trap "" TERM INT; setsid sh -c "sleep 60; :" "$0" & sleep 60'
    command = ["sandproof", "run", "--backend", script_backend(anyone, script)]
    with anyone.start(*command, stdout=subprocess.DEVNULL, start_new_session=True) as harness:
        assert eventually(lambda: len(processes(anyone)) >= 5)
        os.killpg(harness.pid, stop)
    assert harness.returncode == -stop
    if stop == signal.SIGKILL:
        assert eventually(lambda: not processes(anyone))
        sandproof_run(anyone, "--check", "workload.devices")
    assert debris(anyone) <= before
    assert not (anyone.home / "sandproof-out/results.json").exists()
