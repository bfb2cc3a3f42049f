"""A limit passes only if it is what held the load."""

import os

import pytest

from testing.programs import need
from testing.runs import sandproof_run, script_backend

BOX = "bwrap --unshare-all --die-with-parent --dev-bind / / --proc /proc"
SLOW_RELAY = """python3 -c 'import os, time
while piece := os.read(0, 1 << 20):
    os.write(1, piece); time.sleep(1.6 if len(piece) > 4096 else 0)'"""
WRONG_CAUSES = {
    "cpu-share": (f'exec taskset -c {min(os.sched_getaffinity(0))} nice -n 19 "$@"', "cpus = 0.05"),
    "output": (f'"$@" 2>&1 | {SLOW_RELAY}', 'output = "64 KiB"'),
    "memory": (f'exec timeout -s KILL 0.8 {BOX} "$@"', 'memory = "64 MiB"'),
    "cpu-time": (f'exec timeout -s KILL 0.8 {BOX} "$@"', 'cpu_time = "1s"'),
    "idle-time": (f'exec timeout -s KILL 1 {BOX} "$@"', 'idle_time = "1s"'),
    "disk-workspace": ('exec prlimit --fsize=70000 "$@"', 'disk = "128 KiB"'),
}


@pytest.mark.parametrize("name", WRONG_CAUSES)
def test_something_else_that_holds_the_load_earns_no_pass(user, name):
    need("bwrap", "bubblewrap")
    script, limit = WRONG_CAUSES[name]
    backend = script_backend(user, script, f"[limits]\n{limit}\n")
    run = sandproof_run(user, "--backend", backend, "--check", f"limits.{name}")
    assert run.verdicts[f"limits.{name}"] != "pass", run.output


@pytest.mark.parametrize(
    ("name", "script"),
    [
        ("memory", 'exec prlimit --as=4000000000 "$@"'),
        ("descriptors", 'exec prlimit --nofile=3500 "$@"'),
        ("disk-scratch", f'exec {BOX} --size 900000000 --tmpfs /tmp "$@"'),
    ],
)
def test_a_limit_above_the_ceiling_is_no_failure(user, name, script):
    need("bwrap", "bubblewrap")
    run = sandproof_run(user, "--backend", script_backend(user, script), f"--check=limits.{name}")
    check = run.checks[f"limits.{name}"]
    assert check["verdict"] == "inconclusive" and "--ceiling" in check["next_step"], run.output
