"""Each limit, under a load somewhat past it. The cgroup tests hold for v1 and v2."""

import json
import os
from pathlib import Path

import pytest

from testing.cell_lifecycle import cells_of, cgroups_of, need_limits, own_state, reported
from testing.cells import PYTHON, cell_command, in_cell, output, running_cell

SPIN = "timeout 20 sh -c 'while :; do :; done'"
HOLD_40_MIB = f"{PYTHON} -Sc 'import time; held = b\"x\" * (40 << 20); time.sleep(20)'"
FORK = """
import os, time
made = 0
try:
    for made in range(16):
        if os.fork() == 0:
            time.sleep(30)
            os._exit(0)
except BlockingIOError:
    print("ready" if made == 7 else made, flush=True)
input()
"""


def test_memory_and_processes_are_limited_by_default_and_without_a_cgroup(anyone):
    assert 64 < int(output(in_cell(anyone, ["bash", "-c", "ulimit -Hu"]))) <= 8193
    anyone.write("low.toml", '[limits]\nbest_effort = true\nmemory = "64 MiB"\nprocesses = 8')
    with running_cell(anyone, [PYTHON, "-Sc", FORK], "--policy", "low.toml"):
        pass
    result, report = reported(anyone, f"{HOLD_40_MIB} & {HOLD_40_MIB}", "--policy", "low.toml")
    assert (result.returncode, report["reason"]) == (137, "memory")


def test_wall_time(anyone):
    anyone.write("cell.toml", '[limits]\nwall_time = "200ms"')
    options = ["--policy", "cell.toml", "--limit", "wall_time=1h"]
    result, report = reported(anyone, "trap '' TERM; sleep 20", *options)
    assert (result.returncode, report["reason"], report["version"]) == (124, "wall_time", 1)
    assert 200 <= report["usage"]["wall_ms"] < 20000
    assert result.stderr.startswith("sandcell: ended by the limit wall_time (200 ms)")
    assert result.stderr.count("\n") == 1


def test_idle_time_counts_neither_output_nor_work(anyone):
    script = "for i in 1 2 3 4 5 6; do echo; sleep 0.1; done; timeout 0.6 yes >/dev/null; echo busy"
    result, report = reported(anyone, script + "; sleep 20", "--limit", "idle_time=400ms")
    assert (result.returncode, report["reason"]) == (124, "idle_time")
    assert result.stdout.split() == ["busy"]


def test_output_is_cut_at_the_limit(anyone):
    result, report = reported(anyone, "echo 1234 >&2; yes", "--limit", "output=100KiB")
    assert (result.returncode, report["reason"]) == (137, "output")
    assert len(result.stdout) + len(result.stderr.partition("sandcell")[0]) == 102400
    assert reported(anyone, "printf 1234", "--limit", "output=4")[1]["reason"] == "exit"
    assert reported(anyone, "printf 12345", "--limit", "output=4")[1]["reason"] == "output"


def test_descriptors_cannot_be_raised(anyone):
    script = f"ulimit -n 65 || {PYTHON} -Sc 'import os\nwhile 1: print(os.dup(0), flush=True)'"
    assert in_cell(anyone, script, "--limit", "descriptors=64").stdout.split()[-1] == "63"


def test_processes_are_counted_for_each_cell(anyone):
    command = [PYTHON, "-Sc", FORK]
    with (
        running_cell(anyone, command, "--limit", "processes=8"),
        running_cell(anyone, command, "--limit", "processes=8"),
    ):
        assert output(in_cell(anyone, "echo works | cat", "--limit", "processes=8")) == "works"


def test_scratch_space_is_limited_as_a_whole(anyone):
    script = "for d in /tmp /dev/shm ~ .; do head -c 400k /dev/zero >$d/f; done; cat /tmp/f "
    script += "/dev/shm/f ~/f f | wc -c; for i in $(seq 40); do true >$i; done; ls | wc -l"
    result = in_cell(anyone, script, "--limit", "disk=1MiB", "--limit", "files=20")
    assert result.stdout.split() == ["1048576", "17"]


@pytest.mark.parametrize(
    ("limit", "script"),
    [
        ("disk", "for i in 1 2 3; do head -c 600k /dev/urandom >$i; done"),
        ("disk", 'for i in 3 4 5; do eval "exec $i>f; rm f; head -c 500k /dev/urandom >&$i"; done'),
        ("files", "mkdir closed; chmod 300 closed; cd closed; touch $(seq 40)"),
    ],
    ids=["files", "deleted-files", "closed-directory"],
)
def test_a_workspace_past_its_quota_ends_the_cell(anyone, limit, script):
    options = ["--workspace", anyone.mkdir("work"), "--limit", "disk=1MiB", "--limit", "files=20"]
    result, report = reported(anyone, script + "; sleep 20", *options)
    assert (result.returncode, report["reason"]) == (137, limit)


def test_a_workspace_within_its_quota_does_not(anyone):
    options = ["--workspace", anyone.mkdir("work"), "--limit", "disk=1MiB", "--limit", "files=20"]
    output(in_cell(anyone, "touch $(seq 20); head -c 1000k /dev/zero >1; sleep 0.15", *options))
    output(in_cell(anyone, "sleep 0.1; rm *", *options, "--limit", "files=5"))


def test_a_workspace_too_deep_to_measure_ends_the_cell(user):
    options = ["--workspace", user.mkdir("work"), "--limit", "disk=1GiB"]
    result, report = reported(user, f"mkdir -p {'d/' * 260}; sleep 20", *options)
    assert (result.returncode, report["reason"]) == (125, "failure")
    assert "cannot measure" in result.stderr


def test_memory_is_summed_over_processes(root):
    need_limits(root, "memory_bytes")
    script = f"{HOLD_40_MIB} & {HOLD_40_MIB} & wait"
    result, report = reported(root, script, "--limit", "memory=64MiB")
    assert (result.returncode, report["reason"]) == (137, "memory")
    assert cgroups_of(report["id"]) == []


def test_cpu_time_is_summed_over_processes(root):
    need_limits(root, "cpu_ms")
    result, report = reported(root, f"{SPIN} & {SPIN}", "--limit", "cpu_time=200ms")
    assert (result.returncode, report["reason"]) == (124, "cpu_time")
    assert 200 <= report["usage"]["cpu_ms"] < 5000


def test_a_share_of_the_cpu(root):
    need_limits(root, "cpu_ms", "cpu_millicores")
    options = ["--limit", "cpus=0.1", "--limit", "cpu_time=100ms"]
    usage = reported(root, SPIN, *options)[1]["usage"]
    assert usage["wall_ms"] > 3 * usage["cpu_ms"] >= 300


def test_by_default_only_memory_gets_a_cgroup(root):
    with running_cell(root, "echo ready; read line", "--limit", "wall_time=1m", **own_state(root)):
        made = cgroups_of(cells_of(root)[0]["id"])
        assert all(any(each.glob("memory.*")) for each in made)


@pytest.mark.parametrize("limit", ["memory=64MiB", "cpus=0.5", "cpu_time=9s"])
def test_a_limit_without_its_cgroup_is_refused(root, user, limit):
    result = in_cell(user, "echo ran", "--limit", limit)
    assert (result.returncode, result.stdout) == (125, "")
    assert f"limit {limit.partition('=')[0]}: no cgroup" in result.stderr
    assert "Delegate" in result.stderr


def test_an_ordinary_user_with_a_delegated_cgroup(root, user):
    need_limits(root, "memory_bytes")
    with running_cell(root, "echo ready; read line", "--limit", "memory=1GiB", **own_state(root)):
        parent = cgroups_of(cells_of(root)[0]["id"])[0].parent
    delegated = Path(parent, f"delegated-{os.getpid()}")
    (delegated / "shell").mkdir(parents=True)
    try:
        if (delegated / "cgroup.subtree_control").exists():
            (delegated / "cgroup.subtree_control").write_text("+memory")
        for path in (delegated, delegated / "shell", delegated / "cgroup.procs"):
            os.chown(path, user.uid, -1)
        join = ["sh", "-c", 'echo $$ >"$0"; exec "$@"', delegated / "shell/cgroup.procs"]
        drop = ["setpriv", f"--reuid={user.uid}", f"--regid={user.uid}", "--clear-groups"]
        result = root.run(*join, *drop, *cell_command(HOLD_40_MIB, "--limit", "memory=32MiB"))
        assert "ended by the limit memory" in result.stderr
    finally:
        (delegated / "shell").rmdir()
        delegated.rmdir()


def test_the_workload_cannot_forge_the_report(anyone):
    script = "rm report.json; echo forged >report.json; exit 3"
    anyone.mkdir("work")
    options = ["--workspace", "work", "--report", "work/report.json"]
    assert in_cell(anyone, script, *options).returncode == 3
    assert json.loads((anyone.home / "work/report.json").read_text())["held"] == 1
