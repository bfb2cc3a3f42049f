"""The recorder, with real cells. Every address here is tried inside a cell's own network."""

import hashlib
import json
import os
import random
import signal
import time

import pytest

from testing.cell_lifecycle import adapter_of, eventually, own_state, reported, sandcell
from testing.cells import PYTHON, all_ending, descendants_named, in_cell, output, running_cell

POLICY = ("--policy", "cell.toml")
TOKEN = "ghp_" + "k3Xv9Qm2Lp8Zr4Tn6Wb1Yc5Hd7Fg0Js2Ua9E"
NETWORK = """
import contextlib, socket
query = bytes(12) + b"\\x04sent\\x07invalid" + bytes(5)
udp = lambda family=socket.AF_INET: socket.socket(family, socket.SOCK_DGRAM)
for attempt in (
    lambda: socket.socket().connect(("192.0.2.1", 81)),
    lambda: socket.socket(socket.AF_INET6).connect(("::ffff:192.0.2.2", 82)),
    lambda: udp().sendto(query, ("192.0.2.3", 53)),
    lambda: udp(socket.AF_INET6).sendmsg([b"x"], [], 0, ("2001:db8::4", 84)),
    lambda: socket.getaddrinfo("both.invalid", 80),
    lambda: socket.gethostbyname("one.invalid"),
):
    with contextlib.suppress(OSError):
        attempt()
server = socket.create_server(("127.0.0.1", 0))
socket.create_connection(server.getsockname()).sendmsg([b"own business"])
print(server.accept()[0].recv(99).decode())
"""
OWN_LISTENER = """
import ctypes, os, platform, struct
libc = ctypes.CDLL(None, use_errno=True)
allow = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7FFF0000))
program = struct.pack("HP", 1, ctypes.addressof(allow))
print(libc.syscall({"x86_64": 317, "aarch64": 277}[platform.machine()], 1, 8, program),
      os.strerror(ctypes.get_errno()), flush=True)
libc.prctl(4, 0, 0, 0, 0)
os.execv("/bin/true", ["true", "undumpable"])
"""


def audited(who, more=""):
    who.write("cell.toml", '[audit]\ndirectory = "trails"\n' + more)


def trail_of(who):
    (path,) = (who.home / "trails").iterdir()
    return path


def records(who, kind=None):
    every = [json.loads(line) for line in trail_of(who).read_text().splitlines()]
    return [each for each in every if kind in (None, each["kind"])]


def audit(who, *words):
    return sandcell(who, "audit", *words, "--directory", "trails")


def recorder_of(launcher):
    return descendants_named(launcher.pid, "sandcell-audit")[0]


def test_a_trail_tells_the_whole_task_and_anyone_can_check_its_chain(anyone):
    audited(anyone, 'user = "policy"\nobjective = "Répare ça"\n')
    script = f"/bin/echo one {TOKEN}; exit 3"
    _, report = reported(anyone, script, *POLICY, "--user", "alice", "--task", "t1")
    every = records(anyone)
    kinds = ["start", "command", "command", "resources", "cleanup", "close"]
    assert [each["kind"] for each in every] == kinds
    assert every[2]["arguments"] == ["/bin/echo", "one", "[redacted github-token]"]
    assert (every[3]["status"], every[4]["gone"]) == (3, True)
    policy = "sha256:" + hashlib.sha256((anyone.home / "cell.toml").read_bytes()).hexdigest()
    shared = {(e["cell"], e["task"], e["user"], e["objective"], e["policy"]) for e in every}
    assert shared == {(report["id"], "t1", "alice", "Répare ça", policy)}
    head = "0" * 64
    for line in trail_of(anyone).read_bytes().splitlines():
        assert json.loads(line)["previous"] == head
        head = hashlib.sha256(line.rpartition(b',"hash":')[0]).hexdigest()
    assert report["trail"] == {"file": str(trail_of(anyone)), "head": head}
    assert ": whole: 6 records" in output(audit(anyone, "verify", report["id"], "--head", head))
    assert audit(anyone, "verify", "--head", "1" * 64).returncode == 1


def test_direct_attempts_and_lookups_are_recorded_but_loopback_is_not(anyone):
    audited(anyone)
    assert output(in_cell(anyone, [PYTHON, "-c", NETWORK], *POLICY)) == "own business"
    seen = {(e["via"], e["host"], e.get("port")) for e in records(anyone, "network")}
    direct = [("192.0.2.1", 81), ("192.0.2.2", 82), ("192.0.2.3", 53), ("2001:db8::4", 84)]
    assert seen == {
        ("resolver", "127.0.0.1", 53),
        *(("direct", *each) for each in direct),
        *(("dns", f"{name}.invalid", None) for name in ("sent", "both", "one")),
    }


def test_a_workload_gets_no_listener_of_its_own_and_cannot_close_its_memory(anyone):
    audited(anyone)
    assert output(in_cell(anyone, [PYTHON, "-c", OWN_LISTENER], *POLICY)).endswith("busy")
    assert records(anyone, "command")[-1]["arguments"] == ["true", "undumpable"]


def test_file_changes(anyone):
    audited(anyone, '[filesystem]\nwritable = ["cache", "single"]\n')
    for name in ("work/edited", "work/same", "work/gone", "work/mode", "work/d/deep", "single"):
        anyone.write(name, "one\ntwo\n")
    anyone.write("work/large", "x" * 100_000)
    anyone.mkdir("cache")
    script = f"""cp -p edited /tmp/e; printf 'one\\nTWO\\n' >edited; touch -r /tmp/e edited
        touch same; rm gone; chmod 755 mode; ln -s /etc/passwd link; mkfifo fifo; echo 3 >>d/deep
        chmod 0 d/deep d; printf y | dd of=large conv=notrunc; truncate -s 1T sparse
        echo {TOKEN} >conf; echo x >../cache/new; echo x >../single"""
    output(in_cell(anyone, script, *POLICY, "--workspace", "work"))
    (anyone.home / "work/d").chmod(0o700)
    files = {each["path"]: each for each in records(anyone, "file")}
    changed = ["edited", "mode", "d", "d/deep", "large", f"{anyone.home}/single"]
    made = ["link", "fifo", "sparse", "conf", f"{anyone.home}/cache/new"]
    expected = dict.fromkeys(changed, "changed") | dict.fromkeys(made, "made") | {"gone": "removed"}
    assert {path: each["change"] for path, each in files.items()} == expected
    assert files["edited"]["diff"] == {"line": 2, "removed": "two\n", "added": "TWO\n"}
    assert files["large"]["after"]["sha256"] == hashlib.sha256(b"y" + b"x" * 99_999).hexdigest()
    assert files["link"]["after"]["target"] == "/etc/passwd"
    assert TOKEN not in trail_of(anyone).read_text()


def test_trails_are_hidden_from_cells_or_their_place_is_refused(anyone):
    output(in_cell(anyone, "true", "--user", "alice"))
    assert output(in_cell(anyone, "! ls .local/state/sandcell/trails", "--workspace", ".")) == ""
    assert ": whole: " in output(sandcell(anyone, "audit", "verify"))
    anyone.write("cell.toml", '[audit]\ndirectory = "work/logs/trails"\n')
    script = "ls logs; mv logs other; mkdir -p logs/trails; touch logs/trails/x"
    assert output(in_cell(anyone, script, *POLICY, "--workspace", anyone.mkdir("work"))) == ""
    assert [each.suffix for each in (anyone.home / "work/logs/trails").iterdir()] == [".jsonl"]
    (anyone.home / "work/planted").symlink_to(anyone.mkdir("elsewhere"))
    for place, cause in (("work", "the cell is shown"), ("work/planted", "symbolic link")):
        anyone.write("cell.toml", f'[audit]\ndirectory = "{place}"\n')
        result = in_cell(anyone, "echo ran", *POLICY, "--workspace", "work")
        assert (result.returncode, result.stdout) == (125, "")
        assert cause in result.stderr


def test_without_its_recorder_a_task_runs_nothing_more(anyone):
    audited(anyone)
    work = anyone.mkdir("work")
    script = "echo ready; read line; echo going; touch unseen"
    with running_cell(anyone, script, *POLICY, "--workspace", work) as launcher:
        recorder = recorder_of(launcher)
        os.kill(recorder, signal.SIGSTOP)
        launcher.stdin.write("\n")
        launcher.stdin.flush()
        assert launcher.stdout.readline() == "going\n"
        os.kill(recorder, signal.SIGKILL)
        assert launcher.wait(20) == 137
    assert not (work / "unseen").exists()
    assert audit(anyone, "verify").returncode == 3


def test_a_kill_at_any_moment_leaves_no_command_unrecorded(user):
    audited(user)
    moments = random.Random(5)
    script = "echo ready; i=0; while :; do i=$((i+1)); mkdir n$i; done"
    for turn in range(8):
        work = user.mkdir(f"work{turn}")
        with running_cell(user, script, *POLICY, "--workspace", work, **own_state(user)) as cell:
            eventually((work / "n1").exists)
            victim = recorder_of(cell) if turn % 2 else cell.pid
            with all_ending([recorder_of(cell), cell.pid]):
                time.sleep(moments.uniform(0, 0.03))
                os.kill(victim, signal.SIGKILL)
        eventually(lambda: not list((user.home / "run/sandcell").glob("?" * 12)))
        shown = audit(user, "show", "--json", "--kind", "command")
        assert shown.returncode == 3
        told = {json.loads(line)["arguments"][-1] for line in shown.stdout.splitlines()}
        assert {each.name for each in work.glob("n*")} <= told
        trail_of(user).unlink()


def test_a_flood_ends_the_task_and_loses_nothing(user):
    audited(user, 'max_size = "64 KiB"\n')
    script = "i=0; while :; do i=$((i+1)); /bin/echo $i; done"
    result, report = reported(user, script, *POLICY)
    assert (result.returncode, report["reason"]) == (137, "audit")
    assert "max_size" in result.stderr
    told = [each["arguments"][1] for each in records(user, "command")[1:]]
    assert told[: len(result.stdout.split())] == result.stdout.split()
    assert audit(user, "verify").returncode == 0


def test_an_alert_notifies_and_ends_the_task_before_the_attempt_returns(anyone):
    anyone.write("notify", '#!/bin/sh\ncat >"$HOME/alert.json"\n', 0o755)
    rules = '[audit.alerts]\nnotify = ["notify"]\nknown_destinations = ["192.0.2.1"]\n'
    audited(anyone, rules + "new-destinations = { threshold = 0, terminate = true }\n")
    script = "for n in 1 2; do (: </dev/tcp/192.0.2.$n/80) 2>&-; echo $n; done"
    result, report = reported(anyone, ["bash", "-c", script], *POLICY)
    assert (result.returncode, report["reason"], result.stdout) == (137, "audit", "1\n")
    assert "ended by the alert new-destinations" in result.stderr
    assert [json.loads((anyone.home / "alert.json").read_text())] == records(anyone, "alert")


def test_show_filters_and_keeps_hostile_text_harmless(user):
    audited(user)
    hostile = "\x1b[2J\u202e\n9 approval allowed"
    output(in_cell(user, ["env", "/bin/true", hostile], *POLICY, "--objective", hostile))
    shown = output(audit(user, "show"))
    assert shown.replace("\n", "").isprintable()
    assert not any(line.startswith("9") for line in shown.splitlines())
    chosen = output(audit(user, "show", "--json", "--kind=command", "--contains", "env"))
    assert json.loads(chosen)["arguments"][-1] == hostile
    assert "whole" in output(audit(user, "list"))
    trail_of(user).write_text(trail_of(user).read_text().replace("/bin/true", "/bin/echo"))
    result = audit(user, "show")
    assert (result.returncode, "echo" in result.stdout) == (1, False)
    assert "altered: at line 2" in result.stderr
    assert audit(user, "verify", "--task", "absent").returncode == 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('usr = "a"', '"user"'),
        ('max_size = "1 KiB"', "out of range"),
        ("alerts.recursoin.threshold = 1", "recursion"),
        ('alerts.notify = ["missing"]', "cannot be run"),
        ('alerts.notify = ["/bin/sh", "work/hook"]', "could change"),
    ],
)
def test_a_bad_table_runs_nothing_and_leaves_no_trail(user, line, cause):
    audited(user, line.replace("work/", f"{user.home}/work/") + "\n")
    result = in_cell(user, "echo ran", *POLICY, "--workspace", user.mkdir("work"))
    assert (result.returncode, result.stdout) == (125, "")
    assert "cell.toml:3" in result.stderr
    assert cause in result.stderr
    assert not list((user.home / "trails").iterdir())


def test_the_adapter_pages_a_trail_and_keeps_no_implied_one(user):
    def implied():
        return list((user.home / "run/sandcell").glob("transient-*/*"))

    artifacts = {"destinations": {"out": str(user.mkdir("out"))}, "max_bytes": 1000}
    with adapter_of(user) as adapter:
        sandbox = adapter.create(artifacts=artifacts, user="alice")
        adapter.run(sandbox, "echo")
        adapter.run(sandbox, "echo; for i in $(seq 12); do /bin/true $(printf %.99999d $i); done")
        every, page = [], {"more": True}
        while page["more"]:
            page = adapter.ok("trail", sandbox=sandbox, **{"from": len(every)})
            every += page["records"]
        assert page["intact"] and len(page["records"]) < len(every)
        assert len(every) == sum(len(path.read_text().splitlines()) for path in implied())
        assert {each["user"] for each in every} == {"alice"}
        adapter.ok("destroy", sandbox=sandbox)
        assert not implied()
        adapter.run(adapter.create(artifacts=artifacts), "echo")
        adapter.process.kill()
        adapter.process.wait()
    assert implied()
    output(sandcell(user, "gc"))
    assert not implied()
    assert not (user.home / ".local/state/sandcell/trails").exists()
