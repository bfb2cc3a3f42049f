"""Profiles, and what a day's work needs of a cell beside the proxy."""

import os
import shlex
import socket

import pytest

from testing.cells import (
    PYTHON,
    cell_command,
    in_cell,
    output,
    read_until,
    running_cell,
    succeeding,
)
from testing.programs import SYSTEM_PATH, need

KEY = "dummy-key-0123456789"


def with_path(who, *directories, **more):
    places = [str(who.home / directory) for directory in directories]
    return {"PATH": ":".join([*places, str(who.bin), SYSTEM_PATH]), **more}


def install_agent(who, prefix, runtime):
    """As npm would, with an interpreter in `runtime`."""
    who.write(f"{runtime}/bin/runtime", '#!/bin/sh\nexec sh "$@"\n', 0o755)
    who.write(f"{prefix}/lib/node_modules/library/text", "library\n")
    script = (
        '#!/usr/bin/env runtime\ncat "$(dirname "$(realpath "$0")")/../library/text"\neval "$1"'
    )
    who.write(f"{prefix}/lib/node_modules/agent/cli", script, 0o755)
    (who.mkdir(f"{prefix}/bin") / "claude").symlink_to("../lib/node_modules/agent/cli")


@pytest.mark.parametrize("prefix", [".npm-global", ".nvm/versions/node/v1"])
def test_an_agent_is_found_with_its_runtime_and_without_its_key(anyone, prefix):
    install_agent(anyone, prefix, "opt/runtime")
    private = [anyone.write(name, "decoy") for name in (f"{prefix}/etc/npmrc", ".nvm/token")]
    env = with_path(anyone, f"{prefix}/bin", "opt/runtime/bin", ANTHROPIC_API_KEY=KEY)
    script = f"cat {shlex.join(map(str, private))}; cat /proc/*/environ; printenv ANTHROPIC_API_KEY"
    seen = output(in_cell(anyone, ["claude", script], "--profile", "claude-code", env=env))
    assert seen.startswith("library") and "\0sk-ant-api03-h.sandcell." in seen
    assert "decoy" not in seen and KEY not in seen


def test_an_agents_profile_asks_for_a_key_and_takes_either_kind(user):
    missing = in_cell(user, "true", "--profile", "codex")
    assert missing.returncode == 125 and "OPENAI_API_KEY is not set" in missing.stderr
    env = {"CODEX_API_KEY": KEY}
    assert "h.sandcell" in output(in_cell(user, "echo $OPENAI_API_KEY", "--profile=codex", env=env))


def test_a_home_and_a_handle_last_for_their_own_project(anyone):
    def run(project, *more):
        script = "ls -A ~ | tr '\n' ' '; touch ~/kept; echo $ANTHROPIC_API_KEY"
        options = ["--profile", "claude-code", "--workspace", anyone.mkdir(project), *more]
        return output(in_cell(anyone, script, *options, env={"ANTHROPIC_API_KEY": KEY})).split()

    *files, handle = run("a")
    assert files == [".claude.json"]
    assert run("a") == [".claude.json", "kept", handle]
    for other in (run("a/home"), run("a", "--tenant", "other")):
        assert "kept" not in other and handle not in other
    homes = "find . -name kept"
    assert output(in_cell(anyone, homes, "--workspace", anyone.home)) == ""


def test_a_toolchain_comes_without_the_credentials_beside_it(user):
    user.write("rust/bin/cargo", '#!/bin/sh\ncat "$RUSTUP_HOME/settings.toml"\n', 0o755)
    user.write(".rustup/settings.toml", "stable")
    token = user.write("rust/credentials.toml", "decoy")
    env = with_path(user, "rust/bin", CARGO_HOME=str(user.home / "rust"))
    script = f"cargo; cat '{token}'; true"
    assert output(in_cell(user, script, "--profile", "toolchains", env=env)) == "stable"


def test_a_program_that_a_workload_wrote_does_not_choose_what_is_shown(user):
    private = user.write("private/bin/tool", "#!/bin/sh\n", 0o755)
    user.write("work/bin/agent", "#!/usr/bin/env tool\n", 0o755)
    (user.home / "work/bin/helper").symlink_to(private)
    policy = user.write("cell.toml", 'filesystem.programs = ["agent", "helper"]')
    options = ["--policy", policy, "--workspace", "work"]
    env = with_path(user, "work/bin", "private/bin")
    result = in_cell(user, ["cat", private], *options, env=env)
    assert result.returncode == 125 or "No such file" in result.stderr
    assert result.stdout == ""


def test_a_users_profile_keeps_its_own_paths_and_lines(user):
    own = ".config/sandcell/profiles"
    data = user.write(f"{own}/data/a", "")
    text = '\ufeffextends = ["team"]\r\nfilesystem.read_only = ["data"]\r\n'
    user.write(f"{own}/team.toml", text + 'environment.set = { A = "team", B = "team" }')
    user.write("cell.toml", 'profile = "team"\nenvironment.set.A = "policy"')
    attempts = [f"cat '{data}'", 'test "$A $B" = "policy team"']
    assert succeeding(user, attempts, "--policy", "cell.toml") == attempts
    assert succeeding(user, attempts, "--policy", "cell.toml", "--profile", "default") == []
    user.write(f"{own}/team.toml", "[network]\n\nmax_upload = true")
    assert "team.toml:3:" in in_cell(user, "true", "--policy", "cell.toml").stderr
    assert "claude-code" in in_cell(user, "true", "--profile", "claude-cod").stderr


def test_a_policy_above_the_workspace(user):
    user.write("cell.toml", '[network]\nevents = "events"\n')
    for policy in ("../cell.toml", user.home / "work/../cell.toml"):
        options = ["--policy", policy, "--workspace", "."]
        output(in_cell(user, "true", *options, cwd=user.mkdir("work")))


def test_a_dev_server_answers_in_the_cell_and_on_a_published_port(anyone):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "cannot publish port" in in_cell(anyone, "true", "--publish", port).stderr
    script = f"""{PYTHON} -u -m http.server 8000 --bind ::1 2>/dev/null |
        (read line; curl -sSfo /dev/null localhost:8000 && echo ready)"""
    options = ["--policy", anyone.write("cell.toml", "[network]"), "--publish", f"{port}:8000"]
    with (
        running_cell(anyone, script, *options),
        socket.create_connection(("127.0.0.1", port)) as browser,
    ):
        browser.sendall(b"GET / HTTP/1.0\r\n\r\n")
        assert browser.makefile().read().startswith("HTTP/1.0 200")


SETUID_BY_OPENAT2 = """
import ctypes, os, struct
for fill in (
    lambda fd: os.write(fd, b"x"),
    lambda fd: os.ftruncate(fd, 9),
    lambda fd: os.posix_fallocate(fd, 0, 9),
):
    how = struct.pack("3Q", os.O_RDWR | os.O_CREAT, 0o6755, 0)
    fill(fd := ctypes.CDLL(None).syscall(437, -100, b"file", how, ctypes.c_size_t(24)))
    print(os.fstat(fd).st_mode & 0o6000)
    os.unlink("file")
"""


def test_openat2_makes_no_setuid_program(anyone):
    policy = anyone.write("cell.toml", f'filesystem.writable = ["{anyone.mkdir("out")}"]')
    command = ["env", "-C", anyone.home / "out", PYTHON, "-c", SETUID_BY_OPENAT2]
    assert output(in_cell(anyone, command, "--policy", policy)).split() == ["0"] * 3


@pytest.fixture
def shell(user):
    """The master of a terminal with an interactive bash."""
    master, slave = os.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], slave)
    with user.start(need("setsid"), "--ctty", "bash", "--norc", **streams) as bash:
        read_until(master, b"$ ")
        yield master
        os.close(master)
        bash.wait(10)
    os.close(slave)


@pytest.mark.parametrize(("before", "after"), [(":", ":"), ("stty raw", "head -c1; kill -STOP $$")])
def test_ctrl_z_gives_the_shell_back_and_fg_goes_on(shell, before, after):
    """A full-screen program reads the key itself, and then stops."""
    # Only built-ins: a shell that is within vfork() cannot stop, in a cell or outside one.
    script = f"{before}; echo $((6*7))!; {after}; read line; echo $((7*7))!"
    os.write(shell, shlex.join(cell_command(script)).encode() + b"\n")
    read_until(shell, b"42!")
    os.write(shell, b"\x1a")
    read_until(shell, b"Stopped")
    os.write(shell, b"echo $((8*8))=; fg\n")
    read_until(shell, b"64=")
    os.write(shell, b"x\n")
    read_until(shell, b"49!")


def test_a_command_cannot_stop_the_launcher_and_alerts_wait_for_the_end(user, shell):
    user.write("cell.toml", "[network]\n[audit.alerts]\nrepeated-refusals.threshold = 0")
    script = "kill -STOP $$; curl -s http://refused.test; echo $((6*7))!"
    command = shlex.join(cell_command(script, "--policy", "cell.toml"))
    os.write(shell, f"{command}; echo $((7*7))=\n".encode())
    during, after = read_until(shell, b"49=").split(b"42!")
    assert b"alert" not in during and b"Stopped" not in during
    assert b"alert repeated-refusals" in after and b"sandcell why" in after
