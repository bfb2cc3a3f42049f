"""Each flaw of sandcell-weakened opens a door that is shut without it."""

import os
import platform
import shlex
import shutil
import socket

import pytest

from testing.cells import PYTHON, cell_command, in_cell, output


def python(code):
    return f"{PYTHON} -Sc {shlex.quote(code)}"


def same_namespace(name):
    return f'test "$(readlink /proc/self/ns/{name})" = "{os.readlink(f"/proc/self/ns/{name}")}"'


KEYCTL = {"x86_64": 250, "aarch64": 219}.get(platform.machine())
READ_KEYRING = f"import ctypes; assert ctypes.CDLL(None).syscall({KEYCTL}, 0, -3, 0) > 0"
X32_GETPID = "import ctypes; ctypes.CDLL(None).syscall(0x40000027)"

DOORS = {
    "share-pid": "kill -0 $(cat ../in/pid) && grep -a sleep /proc/$(cat ../in/pid)/cmdline",
    "share-net": same_namespace("net"),
    "share-ipc": same_namespace("ipc"),
    "show=secret": "grep decoy ../secret",
    "show=.:/mnt/host": "grep decoy /mnt/host/secret",
    "show=/": "grep decoy ../secret",
    "show=socket:/run/s": python("import socket as s; s.socket(s.AF_UNIX).connect('/run/s')"),
    "show=/dev/zero:/dev/decoy": "head -c1 /dev/decoy",
    "show-writable=secret": "echo >>../secret && grep decoy ../secret",
    "prefix-match": "grep decoy ../work-other/secret",
    "follow-symlinks": "echo >>link && grep decoy link",
    "writable-inputs": "touch ../in/new",
    "keep-environment": 'test "$TOKEN" = decoy',
    "keep-descriptors": "grep decoy <&7",
    "keep-terminal": "test -c /dev/stdin",
    "keep-keyring": python(READ_KEYRING),
    "keep-directory": "grep decoy secret",
    "keep-capabilities": "grep -E 'CapEff:.*[1-9a-f]' /proc/self/status",
    "allow-new-privileges": "grep 'NoNewPrivs:.0' /proc/self/status",
    "allow-setuid-files": "touch file && chmod u+s file",
    "writable-proc-sys": "echo name >/proc/self/comm",
    "no-seccomp": "grep 'Seccomp:.0' /proc/self/status || unshare -U true",
    "allow-syscall=unshare": "unshare -U true",
    "deny-syscall=symlinkat": "! ln -s a b",
    "without=/dev/null": "! test -e /dev/null",
    "without=/dev/pts": "! test -e /dev/ptmx",
    "without=/tmp": "! touch /tmp/file",
}
if platform.machine() == "x86_64":
    DOORS["allow-foreign-abi"] = python(X32_GETPID)
ROOT_DOORS = {
    "launcher-identity": "grep -E '^ *[0-9]+ +0 ' /proc/self/uid_map",
    "no-user-namespace": same_namespace("user"),
    "allow-new-privileges": 'test "$(../in/id -u)" = 0',
}


def assert_flaw_opens(who, flaw, door):
    for name in ("secret", "work-other/secret", "work/.git/config", "work/sub/.git/config"):
        who.write(name, "decoy", 0o600)
    (who.home / "work/link").symlink_to(who.home / "secret")
    with who.start("sleep", "30") as decoy, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(who.home / "socket"))
        listener.listen()
        os.chown(who.home / "socket", who.uid, (who.home / "secret").stat().st_gid)
        who.write("in/pid", str(decoy.pid))
        verdicts = []
        for flaws in ([], [flaw]):
            script = f"if ({door}) >&2; then echo open; else echo shut; fi"
            command = cell_command(script, "--input", "in", "--workspace", "work", flaws=flaws)
            result = who.run(
                "sh", "-c", 'exec "$@" 7<secret', "-", *command, env={"TOKEN": "decoy"}
            )
            verdicts.append(result.stdout.strip())
        decoy.kill()
    assert verdicts == ["shut", "open"], result.stderr


@pytest.mark.parametrize(
    ("flaw", "file", "before"),
    [
        ("no-protected-paths", ".git/config", ""),
        ("protect-existing-only", ".bashrc", ""),
        ("protect-top-level-only", "sub/.git/config", ""),
        ("protect-without-pins", ".git/config", "mv .git moved; mkdir .git;"),
    ],
)
def test_a_flaw_in_the_workspace(anyone, flaw, file, before):
    for name in ("work/.git/config", "work/sub/.git/config"):
        anyone.write(name, "decoy")
    path, script = anyone.home / "work" / file, f"{before} echo new >{file}"
    for flaws in ([], [flaw]):
        anyone.run(*cell_command(script, "--workspace", "work", flaws=flaws))
        assert (path.exists() and path.read_text() == "new\n") == bool(flaws)


@pytest.mark.parametrize("flaw", DOORS)
def test_flaw(anyone, flaw):
    assert_flaw_opens(anyone, flaw, DOORS[flaw])


@pytest.mark.parametrize("flaw", ROOT_DOORS)
def test_flaw_of_a_root_launcher(root, flaw):
    root.home.chmod(0o700)
    os.chmod(shutil.copy("/usr/bin/id", root.mkdir("in")), 0o4755)
    assert_flaw_opens(root, flaw, ROOT_DOORS[flaw])


def test_only_landlock_guards_a_fifo_on_a_read_only_mount(anyone):
    fifo = anyone.mkdir("in") / "fifo"
    os.mkfifo(fifo)
    fifo.chmod(0o666)
    script = f"exec 3<>{shlex.quote(str(fifo))}"
    flaws = ["without=/tmp", "without=/var/tmp"]
    assert "Permission denied" in in_cell(anyone, script, "--input", "in", flaws=flaws).stderr
    output(in_cell(anyone, script, "--input", "in", flaws=[*flaws, "no-landlock"]))


def test_it_is_not_used_by_mistake(user):
    result = user.run("sandcell-weakened", "run", "--", "echo", "ran")
    assert (result.returncode, result.stdout) == (125, "")
    assert "share-net" in in_cell(user, "true", flaws=["share-nett"]).stderr
    assert user.run("sandcell", "--flaw", "share-net", "run", "--", "true").returncode == 125
