"""ps, kill, gc, the reaper, evidence, named workspaces and pinned roots."""

import hashlib
import json
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from testing.cell_lifecycle import (
    cells_of,
    cgroups_of,
    eventually,
    is_alive,
    own_state,
    sandcell,
)
from testing.cells import PYTHON, descendants, in_cell, output, running_cell
from testing.programs import SOURCE

DAEMON = "trap '' TERM; setsid sleep 60 & echo ready; read line"
# Undoes a SIGSTOP at once, and keeps two files one step apart.
RESTLESS = """
import ctypes, os, signal, struct
libc, timer = ctypes.CDLL(None), ctypes.c_void_p()
libc.timer_create(1, struct.pack("Qii48x", 0, signal.SIGCONT, 0), ctypes.byref(timer))
libc.timer_settime(timer, 0, struct.pack("4q", 0, 10**6, 0, 10**6), None)
files = [os.open(name, os.O_CREAT | os.O_WRONLY) for name in ("/tmp/count", "count")]
for count in range(10**7):
    for file in files:
        os.pwrite(file, b"%9d" % count, 0)
    if count == 0:
        print("ready", flush=True)
"""


def running(who, script, *options):
    return running_cell(who, script, *options, **own_state(who))


def test_ps_and_kill(anyone):
    with (
        running(anyone, DAEMON + " # \x1b[2J", "--tenant", "acme", "--task", "one") as first,
        running(anyone, DAEMON, "--tenant", "other", "--report", "report.json") as second,
    ):
        cells = {cell["tenant"]: cell for cell in cells_of(anyone)}
        assert (cells["acme"]["task"], cells["acme"]["launcher"]) == ("one", first.pid)
        assert cells["acme"]["usage"]["processes"] == 2
        table = output(sandcell(anyone, "ps"))
        assert cells["other"]["id"] in table
        assert "\x1b" not in table
        assert output(sandcell(anyone, "gc")) == ""

        processes = descendants(first.pid)[1:]
        assert output(sandcell(anyone, "kill", "--tenant", "acme")) == cells["acme"]["id"]
        assert not any(map(is_alive, processes))
        assert (first.wait(10), second.poll()) == (137, None)
        second.send_signal(signal.SIGSTOP)
        output(sandcell(anyone, "kill", cells["other"]["id"]))
        assert second.wait(10) == 137
    assert json.loads((anyone.home / "report.json").read_text())["reason"] == "killed"
    assert cells_of(anyone) == []


@pytest.mark.parametrize("words", [[], ["0123456789ab"], ["--task", "a"], ["--all", "x"], ["-9"]])
def test_kill_wants_a_clear_target(user, words):
    assert sandcell(user, "kill", *words).returncode == 125


@pytest.mark.parametrize("reaper", ["lives", "dies"])
def test_a_killed_launcher_leaves_nothing(anyone, reaper):
    work = anyone.mkdir("work")
    options = ["--workspace", work, "--limit", "processes=50", "--limit", "disk=1MiB"]
    with running(anyone, DAEMON, *options) as launcher:
        (cell,) = cells_of(anyone)
        processes = descendants(launcher.pid)
        if reaper == "dies":
            os.kill(processes[0], signal.SIGKILL)
    eventually(lambda: not any(map(is_alive, processes)))
    if reaper == "dies":
        assert [each["state"] for each in cells_of(anyone)] == ["abandoned"]
        assert output(sandcell(anyone, "gc")) == cell["id"]
    assert (os.listdir(work), cgroups_of(cell["id"]), cells_of(anyone)) == ([], [], [])


def test_launches_killed_at_random_leave_nothing(anyone):
    script = shutil.copy(SOURCE / "reference-sandbox/bench/churn.py", anyone.home)
    options = ["--launches", 40, "--at-once", 8, "--killed", 0.5, "--seed", 1]
    assert "nothing is left" in output(anyone.run(PYTHON, script, *options))


def test_no_mount_shows_on_a_host_that_shares_its_mounts_even_for_a_moment(root):
    root.mkdir("work")
    watch = """import select, subprocess
table = open("/proc/self/mountinfo")
subprocess.run(["sandcell", "run", "--workspace", "work", "--", "true"], check=True)
print(select.select([], [], [table], 0)[2])"""
    shared = ["unshare", "--mount", "sh", "-c", 'mount --make-rshared / && exec "$@"', "-"]
    assert output(root.run(*shared, PYTHON, "-c", watch)) == "[]"


def test_roots_cells_have_different_ids_on_the_host(root):
    with running(root, DAEMON) as first, running(root, DAEMON) as second:
        ids = {os.stat(f"/proc/{descendants(each.pid)[-1]}").st_uid for each in (first, second)}
    assert len(ids - {0}) == 2


def test_a_cell_cannot_see_the_records_or_other_tenants_workspaces(anyone):
    output(in_cell(anyone, "echo secret >file", "--tenant", "a", "--persistent", "w"))
    script = "find run/sandcell .local/state/sandcell/workspaces -mindepth 1 2>&-; true"
    assert output(in_cell(anyone, script, "--workspace", ".", **own_state(anyone))) == ""


def test_evidence(anyone):
    anyone.write("outside", "host secret")
    anyone.write("cell.toml", "# the policy")
    script = (
        "echo kept >file; ln -s ../outside link; mkfifo fifo; mkdir /tmp/d; echo note >/tmp/d/n"
    )
    script += "; chmod 0 /tmp/d/n /tmp/d; truncate -s 1T ~/sparse; " + DAEMON
    work = anyone.mkdir("work")
    with (
        running(anyone, script, "--tenant", "a", "--workspace", work, "--policy", "cell.toml") as a,
        running(anyone, "echo secret >/tmp/other; " + DAEMON, "--tenant", "b") as b,
    ):
        assert sandcell(anyone, "kill", "--preserve", "both", "--all").returncode == 125
        assert sandcell(anyone, "kill", "--preserve", ".", "--tenant", "a").returncode == 125
        output(sandcell(anyone, "kill", "--preserve", "evidence", "--tenant", "a"))
        assert (a.wait(10), b.poll()) == (137, None)
    evidence = anyone.home / "evidence"
    manifest = json.loads((evidence / "manifest.json").read_text())
    saved = {each["path"]: (evidence / each["path"]).read_bytes() for each in manifest["files"]}
    for each in manifest["files"]:
        assert hashlib.sha256(saved[each["path"]]).hexdigest() == each["sha256"]
    assert manifest["frozen"]
    assert (saved[f"files{work}/file"], saved["files/tmp/d/n"]) == (b"kept\n", b"note\n")
    assert saved["policy.toml"] == b"# the policy"
    assert len(saved["files/home/cell/sparse"]) == 64 << 20
    assert ["sleep", "60"] in [p["argv"] for p in json.loads(saved["processes.json"])["processes"]]
    assert manifest["links"] == [{"path": f"files{work}/link", "target": "../outside"}]
    assert [each["path"] for each in manifest["omitted"]] == [f"files{work}/fifo"]
    assert not any(b"secret" in contents for contents in saved.values())


def test_a_workload_cannot_thaw_itself(anyone):
    work = anyone.mkdir("work")
    with running(anyone, [PYTHON, "-c", RESTLESS], "--workspace", work):
        output(sandcell(anyone, "kill", "--preserve", "evidence", "--all"))
    copies = [int(path.read_text()) for path in (anyone.home / "evidence").rglob("count")]
    last = int((work / "count").read_text())
    assert sorted(copies) in ([last, last], [last, last + 1])


def test_named_workspaces(anyone):
    def use(tenant, script):
        return output(in_cell(anyone, script, "--tenant", tenant, "--persistent", "notes"))

    path = use("a", "mkdir closed; echo mine | tee file >closed/file; chmod 0 closed; pwd")
    assert (use("a", "cat file"), use("b", "ls; ls ../..")) == ("mine", "b")
    assert "tenant b" in in_cell(anyone, "true", "--tenant", "b", "--workspace", path).stderr
    assert in_cell(anyone, "true", "--persistent", "../a/notes").returncode == 125
    assert output(sandcell(anyone, "workspaces")).split() == ["a/notes", "b/notes"]
    with running(anyone, DAEMON, "--tenant", "b", "--persistent", "notes"):
        assert "is using" in sandcell(anyone, "workspaces", "--remove", "b/notes").stderr
    output(sandcell(anyone, "workspaces", "--remove", "a/notes"))
    assert use("a", "ls") == ""


@pytest.mark.parametrize("change", ["contents", "mode", "link", "addition"])
def test_a_pinned_root(anyone, change):
    program = Path(shutil.copy(anyone.bin / "sandcell", anyone.mkdir("root/usr/bin")))
    marker = anyone.write("root/etc/marker", "one")
    (link := anyone.home / "root/bin").symlink_to("usr/bin")
    digest = output(sandcell(anyone, "digest", "root"))
    anyone.write("cell.toml", f'[root]\ndirectory = "root"\ndigest = "{digest}"')
    command, policy = ["/bin/sandcell", "--version"], ["--policy", "cell.toml"]
    assert output(in_cell(anyone, command, *policy)).startswith("sandcell ")
    if change == "contents":
        assert in_cell(anyone, [sys.executable], *policy).returncode == 127
        assert "overlaps" in in_cell(anyone, command, *policy, "--workspace", ".").stderr
        hiding = (anyone.home / "cell.toml").read_text() + '\n[filesystem]\nhidden = ["/usr/bin"]'
        assert (
            in_cell(anyone, command, "--policy", anyone.write("h.toml", hiding)).returncode == 127
        )
        marker.write_text("two")
    elif change == "mode":
        program.chmod(0o775)
    elif change == "link":
        link.unlink()
        link.symlink_to("./usr/bin")
    else:
        anyone.mkdir("root/usr/lib")
    result = in_cell(anyone, command, *policy)
    assert (result.returncode, result.stdout) == (125, "")
    assert f"the policy pins {digest}" in result.stderr
