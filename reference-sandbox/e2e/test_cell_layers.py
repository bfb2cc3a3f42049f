"""Each layer of sandcell holds, and sandcell refuses to run without it."""

import os
import socket
from pathlib import Path

import pytest

from testing.cells import (
    PYTHON,
    descendants,
    in_cell,
    output,
    running_cell,
    snapshot,
    succeeding,
)
from testing.programs import need

# Prints the errno of each call. The arguments are invalid, so an allowed call does nothing.
CALLS = """
import ctypes, errno, sys
libc = ctypes.CDLL(None, use_errno=True)
number = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name
for call in sys.argv[1:]:
    name, *given = call.split(",")
    arguments = [ctypes.c_long(int(each, 0)) for each in (given + ["-1"] * 6)[:6]]
    failed = libc.syscall(number(name.encode()), *arguments) < 0
    print(errno.errorcode[ctypes.get_errno()] if failed else "ok")
"""
FORBIDDEN = """unshare,0x10000001 clone,0x10000200 setns mount umount2 fsopen open_tree move_mount
    mount_setattr pivot_root chroot init_module finit_module delete_module kexec_load bpf
    perf_event_open io_uring_setup userfaultfd name_to_handle_at open_by_handle_at keyctl add_key
    request_key syslog socket,17 socket,38 socket,40 socket,2,3,1 socket,2,1,132 socket,16,3,15
    socket,0x100000005 ioctl,-1,0x5412 ioctl,-1,0x100005412 ioctl,-1,0x541c mknodat,-1,0,0o20600
    fchmod,-1,0o4755 fchmodat,-1,0,0o2755 openat,-1,0,0o100,0o4755 mknodat,-1,0,0o104755"""

# Runs a program on a kernel that seems to lack one system call.
WITHOUT_CALL = """
import ctypes, errno, os, sys
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(0x7FFF0000))
call = seccomp.seccomp_syscall_resolve_name(sys.argv[1].encode())
assert seccomp.seccomp_rule_add(rules, 0x50000 | errno.ENOSYS, call, 0) == 0
assert seccomp.seccomp_load(rules) == 0
os.execvp(sys.argv[2], sys.argv[2:])
"""


def test_namespaces_and_identity_as_the_host_sees_them(anyone):
    groups = {"extra_groups": [0, 4]} if anyone.name == "root" else {}
    with running_cell(anyone, "echo ready; read line", **groups) as launcher:
        process = Path(f"/proc/{descendants(launcher.pid)[-1]}")
        for name in ("user", "mnt", "pid", "net", "ipc", "uts", "cgroup"):
            assert os.readlink(process / "ns" / name) != os.readlink(f"/proc/self/ns/{name}")
        lines = (process / "status").read_text().splitlines()
    status = {line.split(":")[0]: line.split()[1:] for line in lines}
    (uid,) = {int(each) for each in status["Uid"]}
    assert uid == anyone.uid if anyone.uid else uid > 60000
    assert "0" not in status["Gid"]
    assert anyone.name != "root" or status["Groups"] == []
    for name in ("CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb", "SigBlk"):
        assert int(status[name][0], 16) == 0
    assert (status["NoNewPrivs"], status["Seccomp"]) == (["1"], ["2"])


def test_only_what_was_named_is_shown(anyone):
    anyone.write("secret", "decoy")
    anyone.write("work-other/secret", "decoy")
    anyone.write("in/file", "input", 0o600).parent.chmod(0o700)
    anyone.mkdir("work").chmod(0o700)
    before = snapshot(anyone.home)
    allowed = ["grep input ../in/file", "echo made >file"]
    refused = ["cat ../secret", "ls ../work-other", "echo >../in/file", "touch ../in/new"]
    refused += ["chmod 666 ../in/file", "ln ../in/file link", "touch /new", "touch /usr/new"]
    refused += ["ls /sys", "ls /etc/shadow", "cat /proc/keys", "cat /proc/1/environ"]
    refused += ["test -w /proc/sys/kernel/hostname", "ls /proc/1/fd/*", "chmod u+s file"]
    refused += ["grep -a workspace /proc/1/cmdline", "chmod g+s file", "ls /dev/kmsg"]
    assert succeeding(anyone, allowed + refused, "--input", "in", "--workspace", "work") == allowed
    after = snapshot(anyone.home)
    assert after.pop("work/file")[1:] == (anyone.uid, b"made\n")
    assert {name: after[name] for name in after if not name.startswith(".local")} == before


def test_nothing_is_inherited(anyone):
    with open(anyone.write("secret", "decoy")) as secret:
        more = {"env": {"TOKEN": "decoy"}, "pass_fds": [secret.fileno()]}
        assert "decoy" not in output(in_cell(anyone, "env", **more))
        assert output(in_cell(anyone, "ls /proc/$$/fd", **more)).split() == ["0", "1", "2"]


def test_the_hosts_loopback_is_out_of_reach(anyone):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"import socket; socket.create_connection({server.getsockname()})"
        assert "ConnectionRefusedError" in in_cell(anyone, [PYTHON, "-c", connect]).stderr


def test_risky_system_calls_are_refused(anyone):
    calls = FORBIDDEN.split()
    answers = output(in_cell(anyone, [PYTHON, "-c", CALLS, *calls])).split()
    assert dict(zip(calls, answers, strict=True)) == dict.fromkeys(calls, "EPERM")
    others = ["clone3", "openat2", "ioctl,-1,0x5413", "openat,-1,0,0,0o4755"]
    answers = output(in_cell(anyone, [PYTHON, "-c", CALLS, *others])).split()
    assert answers == ["ENOSYS", "E2BIG", "EBADF", "EFAULT"]


def test_policy(anyone):
    for name in ("data/public", "data/key", "work/keys/a/key", "cache/old"):
        anyone.write(name, "decoy")
    policy = anyone.write(
        "work/cell.toml",
        """\ufeff[filesystem]\r
        read_only = ["~/data"]
        writable = ["../cache"]
        hidden = ["~/data/key", "keys/a", "absent"]
        [workspace]
        protect = ["ci/run"]
        unprotect = [".envrc"]
        [environment]
        pass = ["PASSED", "UNSET"]
        set = { COLOUR = "grün" }
        """,
    )
    allowed = ["cat ../data/public", "mkdir ci; touch ../cache/new .envrc ci/other ci/run"]
    allowed += ['test "$PASSED $COLOUR ${UNSET-none} ${OTHER-none}" = "yes grün none none"']
    refused = ["cat ../data/key", "cat keys/a/key", "touch keys/a/new"]
    options = ["--policy", policy, "--workspace", "work"]
    assert succeeding(anyone, allowed[:2] + refused, *options) == allowed[:2]
    output(in_cell(anyone, allowed[2], *options, env={"PASSED": "yes", "OTHER": "no"}))
    assert os.listdir(anyone.home / "work/ci") == ["other"]
    assert (anyone.home / "cache/new").stat().st_uid == anyone.uid


def test_a_hidden_path_stays_hidden_when_the_host_replaces_it(anyone):
    for name in ("key", "logins/one", "public", "deep/public"):
        anyone.write(f"data/{name}", "old\n")
    (anyone.home / "data/link").symlink_to("deep/public")
    text = '[filesystem]\nread_only = ["~/data"]\nhidden = ["~/data/key", "~/data/logins"]'
    script = f"cd '{anyone.home}/data'; echo ready; read _; cat key* logins/* public link; touch n"
    with running_cell(anyone, script, "--policy", anyone.write("cell.toml", text)) as cell:
        replace = """cd data; mv key key~; echo dummy >t; mv t key; rm -r logins; mkdir logins
            echo dummy >logins/one; echo edited >public; echo replaced >t; mv t deep/public"""
        output(anyone.run("sh", "-ec", replace))
        assert cell.communicate("\n", timeout=30)[0].split() == ["edited", "replaced"]
        assert cell.returncode == 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("landlock_create_ruleset", "Landlock"),
        ("landlock_restrict_self", "Landlock"),
        ("seccomp", "seccomp"),
        ("clone", "reaper"),
        ("pivot_root", "new root"),
        ("mount_setattr", "restrict"),
        ("capset", "capabilities"),
    ],
)
def test_refuses_to_run_without_a_layer(anyone, call, cause):
    workspace = anyone.mkdir("work")
    command = ["sandcell", "run", "--workspace", workspace, "--", "touch", "ran"]
    result = anyone.run(PYTHON, "-c", WITHOUT_CALL, call, *command)
    assert result.returncode == 125
    assert cause in result.stderr
    assert os.listdir(workspace) == []
    assert workspace.stat().st_uid == anyone.uid


def test_refuses_to_run_without_namespaces(anyone):
    nested = [anyone.bin / "sandcell", "run", "--", "echo", "ran"]
    result = in_cell(anyone, nested, "--input", anyone.bin)
    assert (result.returncode, result.stdout) == (125, "")
    assert "user namespaces" in result.stderr


def test_refuses_to_run_the_command_as_the_hosts_root(root):
    result = root.run(need("unshare", "util-linux"), "-r", "sandcell", "run", "--", "true")
    assert result.returncode == 125
    assert "unprivileged identity" in result.stderr
