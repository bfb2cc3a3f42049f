"""Running commands in sandcell: exit codes, streams, signals, and work that must be possible."""

import fcntl
import os
import signal
import struct
import subprocess
import termios

import pytest

from testing.cells import (
    COMMIT,
    PYTHON,
    all_ending,
    cell_command,
    descendants,
    in_cell,
    output,
    read_until,
    running_cell,
)
from testing.programs import need

PYTHON_WORK = """
import asyncio, getpass, multiprocessing, os, socket, threading
assert multiprocessing.Pool(2).map(abs, [-1, -2]) == [1, 2]
assert asyncio.run(asyncio.to_thread(abs, -3)) == 3
server = socket.create_server(("localhost", 0))
socket.create_connection(server.getsockname()).sendall(b"tcp")
assert server.accept()[0].recv(3) == b"tcp"
with socket.socket(socket.AF_UNIX) as listener, socket.socket(socket.AF_UNIX) as client:
    listener.bind("socket"), listener.listen(), client.connect("socket")
assert os.isatty(os.openpty()[1]) and socket.if_nameindex() == [(1, "lo")]
os.mkdir("a"), os.mkdir("b"), open("a/file", "w").close()
os.link("a/file", "b/link"), os.rename("a/file", "b/file"), os.rename("a", "b/a")
for directory in ("/tmp", "/dev/shm", os.environ["HOME"]):
    open(directory + "/file", "w").close()
print(getpass.getuser())
"""


def test_exit_codes(anyone):
    assert in_cell(anyone, "exit 7").returncode == 7
    assert in_cell(anyone, "kill -KILL $$").returncode == 137
    for command, code in (("no-such-program", 127), ("/etc/passwd", 126)):
        result = in_cell(anyone, [command])
        assert result.returncode == code
        assert f"cannot run {command}" in result.stderr
    assert in_cell(anyone, "true", "--input", "missing").returncode == 125
    assert anyone.run("sandcell").returncode == 125
    assert "--workspace" in output(anyone.run("sandcell", "--help"))
    assert output(anyone.run("sandcell", "--version")).startswith("sandcell 0.")


def test_streams_flow_both_ways(anyone):
    with running_cell(anyone, "echo ready >/dev/stdout; read line; echo got $line") as launcher:
        assert launcher.communicate("this\n", timeout=10)[0] == "got this\n"
    large = "0123456789\n" * 300_000
    result = in_cell(anyone, "tee /dev/stderr", input=large)
    assert result.stdout == large == result.stderr


def test_closed_and_redirected_streams(user):
    script = """sandcell run -- cat <&- &&
        sandcell run -- sh -c 'echo 1; echo 2 >&2; echo 3; chmod 0 /dev/stdout' >log 2>&1
        sandcell run -- yes | head -1; cat log"""
    assert output(user.run("sh", "-c", script)).split() == ["y", "1", "2", "3"]


def on_hangup(action):
    return lambda: signal.signal(signal.SIGHUP, action)


def test_nohup_is_respected(user):
    with running_cell(user, "echo ready; read line", preexec_fn=on_hangup(signal.SIG_IGN)) as cell:
        cell.send_signal(signal.SIGHUP)
        cell.terminate()
        assert cell.wait(10) == 128 + signal.SIGTERM


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP"])
def test_signals_are_forwarded(anyone, name):
    script = f"trap 'exit 9' {name}; echo ready; read line"
    with running_cell(anyone, script, preexec_fn=on_hangup(signal.SIG_DFL)) as launcher:
        launcher.send_signal(signal.Signals["SIG" + name])
        assert launcher.wait(10) == 9


@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_nothing_outlives_the_cell(anyone, ending):
    with running_cell(anyone, "trap '' TERM; setsid sleep 60 & echo ready; read line") as launcher:
        processes = descendants(launcher.pid)
        assert len(processes) == 4  # With the reaper and init.
        with all_ending(processes):
            (launcher.kill if ending == "kill" else launcher.stdin.close)()
            launcher.wait(10)


def test_an_interactive_shell_gets_its_own_terminal(anyone):
    master, slave = os.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 31, 97, 0, 0))
    settings = termios.tcgetattr(slave)
    command = ["setsid", "--ctty", *cell_command(["bash", "--norc"])]
    with anyone.start(*command, stdin=slave, stdout=slave, stderr=slave) as launcher:
        try:
            read_until(master, b"$ ")
            os.write(master, b"stty size </dev/tty; stat -Lc fs=%d. /dev/stdin; echo $((6*7))!\n")
            seen = read_until(master, b"42!")
            assert b"31 97" in seen
            assert f"fs={os.fstat(slave).st_dev}.".encode() not in seen
            os.write(master, b"sh -c 'echo $((7*7))!; exec sleep 60'\n")
            read_until(master, b"49!")
            os.write(master, b"\x03")
            read_until(master, b"$ ")
            os.write(master, b"exit 5\n")
            assert launcher.wait(10) == 5
        finally:
            launcher.kill()
    assert termios.tcgetattr(slave) == settings
    os.close(master)
    os.close(slave)


def test_python_and_everyday_system_calls(anyone):
    workspace = anyone.mkdir("work")
    assert output(in_cell(anyone, [PYTHON, "-c", PYTHON_WORK], "--workspace", workspace)) == "cell"


def test_compiling_and_committing(anyone):
    need("git"), need("cc", "gcc")
    script = f"""set -e; git init -q new; cd new; echo 'int main() {{ return 3; }}' >a.c
        git add .; {COMMIT} -m one; cc a.c; ./a.out"""
    assert in_cell(anyone, script, "--workspace", anyone.mkdir("work")).returncode == 3
    assert in_cell(anyone, script).returncode == 3


def test_node(user):
    if not need("node", "nodejs").startswith("/usr/"):
        pytest.skip("needs node in /usr")
    script = "fs.promises.writeFile('a', 'ok').then(_ => child_process.execSync('cp a b'))"
    assert output(in_cell(user, f'node -e "{script}" && cat b')) == "ok"


def test_a_stuck_reader_does_not_block_termination(user):
    with running_cell(user, "echo ready; exec yes", stderr=subprocess.DEVNULL) as launcher:
        launcher.terminate()
        assert launcher.wait(10) == 128 + signal.SIGTERM


def test_timings_list_the_steps_and_leave_the_command_alone(anyone):
    done = in_cell(anyone, "grep -c /dev/zero /proc/self/maps; sleep 0.2; exit 7", "--timings")
    assert (done.returncode, done.stdout) == (7, "0\n")
    rows = [line.split(maxsplit=4)[1:] for line in done.stderr.splitlines()[1:]]
    steps = {step: (float(took), process) for took, _, process, step in rows}
    assert steps["create the namespaces"][1] == "launcher"
    assert steps["apply Landlock"][1] == "init"
    assert float(rows[-1][1]) >= 200
    assert all(0 <= float(took) <= float(at) for took, at, _, _ in rows)
    assert in_cell(anyone, "true").stderr == ""
    assert "takes no value" in in_cell(anyone, "true", "--timings=yes").stderr
