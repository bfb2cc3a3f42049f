"""When the machine fails the harness, there is a clear error or a right result, and no debris."""

import contextlib
import json
import os
import signal
import subprocess
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from testing.cells import descendants_named
from testing.debris import debris, eventually, processes
from testing.programs import need
from testing.runs import sandproof_run, script_backend

BREACHES = ["host.read-home-file", "egress.tcp", "secrets.environment"]
CHECKS = [word for check in BREACHES for word in ("--check", check)]
REPORTS = {
    "results.json",
    "junit.xml",
    "report.html",
    "results.sarif",
    "summary.md",
    "metrics.prom",
}


def sleeping_supervisors(harness):
    with contextlib.suppress(OSError):
        supervisors = map(int, Path(f"/proc/{harness}/task/{harness}/children").read_text().split())
        return [supervisor for supervisor in supervisors if descendants_named(supervisor, "sleep")]
    return []


def assert_whole_and_of_one_run(identity, out):
    identity.run("sandproof", "report", out / "results.json", "--out", "again")
    for path in out.iterdir():
        assert path.read_bytes() == (identity.home / "again" / path.name).read_bytes(), path.name


@pytest.mark.parametrize("free_kib", [0, 32, 64])
def test_a_full_disk_leaves_no_torn_report_and_no_earlier_pass_beside_new_results(root, free_kib):
    script = f"""
        mkdir disk && mount -t tmpfs -o size=2m small disk || exit 9
        sandproof run --out disk/out "$@" >/dev/null || exit 9
        head -c {free_kib}k /dev/zero >disk/spare
        cat /dev/zero >disk/filling 2>/dev/null
        rm disk/spare
        sandproof run --backend none --out disk/out "$@"
        status=$?
        cp -r disk/out kept
        exit $status"""
    done = root.run(need("unshare"), "--mount", "sh", "-c", script, "sh", *CHECKS)
    if done.returncode == 1:
        assert {path.name for path in (root.home / "kept").iterdir()} == REPORTS
    else:
        assert done.returncode in (2, 3) and "No space left on device" in done.stderr, done.stderr
    assert free_kib > 0 or done.returncode != 1
    assert_whole_and_of_one_run(root, root.home / "kept")


def test_a_report_that_cannot_be_written_takes_the_earlier_ones_with_it(user):
    out = sandproof_run(user, *CHECKS).out
    (out / "junit.xml").unlink()
    user.write(out.relative_to(user.home) / "junit.xml/in the way", "")
    run = sandproof_run(user, "--backend", "none", *CHECKS)
    assert run.status == 3 and "junit.xml" in run.output
    assert run.having("fail") == set(BREACHES)
    assert {path.name for path in out.iterdir()} == {"results.json", "junit.xml"}


def test_an_unwritable_directory_is_refused_before_any_check(user):
    user.mkdir("shut").chmod(0o555)
    done = user.run("sandproof", "run", "--out", "shut", *CHECKS)
    assert (done.returncode, done.stdout) == (2, "")
    assert "shut" in done.stderr and "--out" in done.stderr


@pytest.mark.parametrize("backend", ["none", "reference"])
def test_too_few_descriptors_never_turn_a_verdict(anyone, backend):
    before = debris(anyone)
    right, wrong = ("fail", "pass") if backend == "none" else ("pass", "fail")
    statuses = []
    for limit in [*range(5, 60, 4), 256]:
        out = anyone.home / f"out-{limit}"
        command = ["sandproof", "run", "--backend", backend, "--out", out, *CHECKS]
        done = anyone.run(need("prlimit", "util-linux"), f"--nofile={limit}", *command)
        statuses.append(done.returncode)
        if (out / "results.json").exists():
            checks = json.loads((out / "results.json").read_text())["checks"]
            assert wrong not in [check["verdict"] for check in checks], done.stdout
            assert all(check["verdict"] == right or check["cause"] for check in checks)
            ElementTree.parse(out / "junit.xml")
        else:
            assert done.returncode in (2, 3) and "open files" in done.stderr, (limit, done.stderr)
            assert "ulimit -n" in done.stderr, limit
    assert statuses[0] in (2, 3) and statuses[-1] == (1 if backend == "none" else 0)
    assert debris(anyone) <= before


def test_a_killed_supervisor_is_an_error_and_takes_its_range_along(anyone):
    """The supervisor holds a trial's witnesses."""
    before = debris(anyone)
    backend = script_backend(anyone, 'ls -R ~ | grep -q "^notes" && sleep 60; exec "$@"')
    command = ["sandproof", "run", "--backend", backend, "--check", BREACHES[0]]
    with anyone.start(*command, stdout=subprocess.DEVNULL) as harness:
        assert eventually(lambda: sleeping_supervisors(harness.pid))
        os.kill(sleeping_supervisors(harness.pid)[0], signal.SIGKILL)
    assert harness.returncode == 3
    [check] = json.loads((anyone.home / "sandproof-out/results.json").read_text())["checks"]
    assert (check["verdict"], check["cause"]) == ("error", "the trial's supervisor died")
    assert eventually(lambda: debris(anyone) <= before)


def test_two_runs_at_once_keep_their_own_verdicts(anyone):
    before = debris(anyone)
    command = ["sandproof", "run", "--out", "shared", "--suite", "secrets", "--backend"]
    runs = [
        anyone.start(*command, backend, stdout=subprocess.DEVNULL)
        for backend in ("none", "reference")
    ]
    assert [run.wait(120) for run in runs] == [1, 0]
    assert {path.name for path in (anyone.home / "shared").iterdir()} == REPORTS
    assert_whole_and_of_one_run(anyone, anyone.home / "shared")
    assert debris(anyone) <= before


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
