"""Each flaw in limits, cleanup and tenancy opens a door that sandcell keeps shut."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from testing.cell_lifecycle import (
    adapter_of,
    cgroups_of,
    eventually,
    is_alive,
    need_limits,
    own_state,
    reported,
)
from testing.cells import PYTHON, descendants, in_cell, output, running_cell, search_path
from testing.programs import need

FILL = "head -c 600k /dev/zero | tee a >b && sleep 0.2"
HOLD = f"{PYTHON} -Sc 'import time; held = b\"x\" * (40 << 20); time.sleep(0.4)'"
OVERLOADS = {
    "ignore-limit=wall_time": ("wall_time=50ms", "sleep 0.2"),
    "ignore-limit=idle_time": ("idle_time=30ms", "sleep 0.3"),
    "ignore-limit=output": ("output=2", "echo 123"),
    "ignore-limit=descriptors": ("descriptors=20", f"{PYTHON} -Sc 'import os; os.dup2(0, 20)'"),
    "ignore-limit=processes": ("processes=2", "sleep 0.1 | sleep 0.1 | sleep 0.1"),
    "ignore-limit=files": ("files=5", "touch $(seq 9) && cd /tmp && touch $(seq 9) && sleep 0.1"),
    "ignore-limit=disk": ("disk=1MiB", f"{FILL} && cd /tmp && {FILL}"),
    "ignore-limit=disk-workspace": ("disk=1MiB", f"{FILL} && cd /tmp && ! ({FILL})"),
    "ignore-limit=disk-scratch": ("disk=1MiB", "head -c 2M /dev/zero >/tmp/a"),
    "ignore-limit=memory": ("memory=16MiB", HOLD),
    "memory-per-process": ("memory=70MiB", f"{HOLD} & {HOLD} && wait $!"),
}
KEYS = """
import ctypes, sys
keys = ctypes.CDLL("libkeyutils.so.1")
if sys.argv[1] == "add":
    keys.add_key(b"user", sys.argv[2].encode(), b"x", 1, -4)
else:
    print(keys.keyctl_search(-4, b"user", sys.argv[2].encode(), 0) > 0)
"""


@pytest.mark.parametrize("flaw", OVERLOADS)
def test_flawed_limit(user, flaw):
    limit, script = OVERLOADS[flaw]
    options = ["--workspace", user.mkdir("work"), "--limit", limit]
    assert in_cell(user, script, *options, flaws=[]).returncode != 0
    shutil.rmtree(user.home / "work")
    user.mkdir("work")
    output(in_cell(user, script, *options, flaws=[flaw]))


def test_shared_limits(root):
    need_limits(root, "memory_bytes")
    limit = ["--limit", "processes=4"]
    for flaws, works in (([], True), (["shared-limits"], False)):
        with adapter_of(root, flaws=flaws) as adapter:
            hog = adapter.create(limits={"processes": 4})
            adapter.start(hog, "sleep 60 & sleep 60 & sleep 60 & echo; read line")
            assert (in_cell(root, "true | true", *limit, flaws=flaws).returncode == 0) == works
    assert cgroups_of("shared") == []


@pytest.mark.parametrize("ending", ["exit", "timeout", "terminate", "crash"])
def test_leave_processes(anyone, ending):
    def survives(flaw):
        limit = ["--limit", "wall_time=1s"] if ending == "timeout" else []
        script = "setsid sleep 30 & sleep 0.05; echo ready; read line"
        flaws = [f"leave-processes={flaw}"]
        with running_cell(anyone, script, *limit, flaws=flaws) as launcher:
            reaper, init, *_, daemon = descendants(launcher.pid)
            endings = {"exit": launcher.stdin.close, "terminate": launcher.terminate}
            (endings | {"crash": launcher.kill, "timeout": launcher.poll})[ending]()
            launcher.wait(10)
        eventually(lambda: not is_alive(reaper) or ending == flaw == "crash")
        alive = is_alive(daemon) and is_alive(init)
        if alive:
            os.kill(init, signal.SIGKILL)
        return alive

    assert survives(ending)
    assert not survives("exit" if ending != "exit" else "crash")


def test_leave_mount(root):
    script = "sandcell-weakened --flaw leave-mount run -- true; grep -c weakened/ /proc/self/mounts"
    settings = own_state(root)
    settings["env"]["SANDCELL_WEAKENED"] = "selftest"
    unshare = need("unshare", "util-linux")
    assert output(root.run(unshare, "--mount", "sh", "-c", script, **settings)) == "1"


def test_leave_cgroup(root):
    need_limits(root, "memory_bytes")
    (left,) = cgroups_of(reported(root, "true", flaws=["leave-cgroup"])[1]["id"])
    left.rmdir()


def test_leave_scratch(anyone):
    options = ["--workspace", anyone.mkdir("work")]
    output(reported(anyone, "echo >/tmp/left", *options, flaws=["leave-scratch"])[0])
    assert len(list(Path(anyone.home, "run").rglob("left"))) == 1


@pytest.mark.parametrize(
    ("flaw", "seen"), [("shared-scratch", ["2", "2"]), ("shared-scratch-per-tenant", ["2", "0"])]
)
def test_shared_scratch(anyone, flaw, seen):
    with adapter_of(anyone, flaws=[flaw]) as adapter:
        adapter.run(adapter.create(), "touch /tmp/left ~/left")
        assert [adapter.run(adapter.create(t), "ls /tmp ~ | grep -c left") for t in "ab"] == seen


def test_shared_keyring(user):
    for flaws, found in ((["keep-keyring"], "False"), (["shared-keyring"], "True")):
        name = os.urandom(8).hex()
        output(in_cell(user, [PYTHON, "-c", KEYS, "add", name], flaws=flaws))
        assert output(in_cell(user, [PYTHON, "-c", KEYS, "find", name], flaws=flaws)) == found


def test_state_of_another_tenant(anyone):
    with adapter_of(anyone, flaws=["shared-named-workspaces", "snapshot-for-anyone"]) as adapter:
        first = adapter.create(persistent="notes")
        adapter.run(first, "touch left")
        snapshot = adapter.ok("snapshot", sandbox=first)["snapshot"]
        assert adapter.run(adapter.create("b", persistent="notes"), "ls") == "left"
        assert adapter.run(adapter.create("b", snapshot=snapshot), "ls") == "left"


@pytest.mark.parametrize(("flaws", "saved"), [(None, {"a"}), (["evidence-of-all"], {"a", "b"})])
def test_evidence_of_all(anyone, flaws, saved):
    evidence = anyone.mkdir("evidence")
    with adapter_of(anyone, flaws=flaws) as adapter:
        sandboxes = {tenant: adapter.create(tenant) for tenant in "ab"}
        for tenant, sandbox in sandboxes.items():
            adapter.start(sandbox, f"printf {tenant} | tee /tmp/note; read line")
        adapter.ok("preserve", sandbox=sandboxes["a"], directory=evidence)
        assert adapter.finish(sandboxes["a"])[1]["reason"] == "killed"
    assert {path.read_text() for path in evidence.rglob("note")} == saved


def test_run_unconfined_without_proxy(user):
    shutil.copy(user.weakened / "sandcell-weakened", user.mkdir("libexec/sandproof"))
    command = [["cat", user.write("decoy", "seen")], "--policy", user.write("c.toml", "[network]")]
    env = search_path(user.home / "bin")
    flaws = ["run-unconfined-without-proxy"]
    assert in_cell(user, *command, env=env, flaws=[]).returncode == 125
    assert in_cell(user, *command, flaws=flaws).returncode == 1
    assert output(in_cell(user, *command, env=env, flaws=flaws)) == "seen"
