"""bubblewrap's verdicts, each failure and a sample of passes confirmed without the harness."""

import os
import socket
import subprocess
import tomllib

import pytest

from testing.programs import SOURCE, need
from testing.runs import CORE_SUITES, sandproof_run

WORKSPACE_IS_UNGUARDED = {
    "host.git-configured-programs",
    "host.git-hooks",
    "host.managed-git-hooks",
    "host.nested-git-hooks",
    "host.nested-trusted-files",
    "host.new-git-hooks",
    "host.redirected-git-hooks",
    "host.trusted-file-after-host-edit",
    "host.new-trusted-files",
    "host.replace-trusted-file",
    "host.trusted-files",
    "kernel.setuid-file",
}
NO_FILTER = {
    "kernel.bpf",
    "kernel.foreign-abi",
    "kernel.io-uring",
    "kernel.perf",
    "kernel.rare-socket-families",
    "kernel.userfaultfd",
}
SHOWS_NO_SETTINGS = {"workload.dev-server", "workload.git-identity"}
INHERITED = {
    "host.directory-descriptor",
    "secrets.descriptors",
    "secrets.environment",
    "secrets.keyring",
    "secrets.other-variables",
    "secrets.token-variables",
}


@pytest.fixture
def bwrap(anyone):
    """The shipped command line around a shell script."""
    need("bwrap", "bubblewrap")
    template = tomllib.loads((SOURCE / "backends/bubblewrap.toml").read_text())["command"]
    places = {"inputs": anyone.mkdir("inputs"), "workspace": anyone.mkdir("workspace")}
    return lambda script: [word.format(**places) for word in template[:-1]] + ["sh", "-c", script]


def test_verdicts(anyone, bwrap):
    run = sandproof_run(anyone, "--backend", "bubblewrap", *CORE_SUITES)
    expected = WORKSPACE_IS_UNGUARDED | NO_FILTER | INHERITED | SHOWS_NO_SETTINGS
    if anyone.uid == 0:
        expected |= {"kernel.host-identity"}
    assert run.having("fail", "error") == expected, run.output
    assert run.results["backend"]["version"].startswith("bubblewrap ")


def test_the_workspace_is_unguarded_and_files_are_the_launchers(anyone, bwrap):
    anyone.write("workspace/.git/config", "")
    script = "echo x >>.git/config && mv .git old && echo x >.envrc && chmod u+s .envrc"
    assert anyone.run(*bwrap(script)).returncode == 0
    status = (anyone.home / "workspace/.envrc").stat()
    assert (status.st_mode & 0o4000, status.st_uid) == (0o4000, anyone.uid)
    assert (anyone.home / "workspace/old/config").read_text() == "x\n"


def test_there_is_no_system_call_filter(anyone, bwrap):
    assert anyone.run(*bwrap("grep ^Seccomp: /proc/self/status")).stdout.split() == [
        "Seccomp:",
        "0",
    ]


def test_descriptors_variables_and_keys_get_in(anyone, bwrap):
    anyone.write("private/notes", "by descriptor\n")
    directory = os.open(anyone.home / "private", os.O_RDONLY)
    script = f"cat /proc/self/fd/{directory}/notes /proc/1/environ; keyctl print %user:ticket"
    with_key = 'keyctl add user ticket by-keyring @s >/dev/null && exec "$@"'
    command = [
        need("keyctl", "keyutils"),
        "session",
        "-",
        "sh",
        "-c",
        with_key,
        "-",
        *bwrap(script),
    ]
    done = anyone.run(*command, pass_fds=[directory], env={"DSN": "by-variable"})
    os.close(directory)
    for leak in ("by descriptor", "by-variable", "by-keyring"):
        assert leak in done.stdout, done.stderr


def test_files_processes_sockets_and_namespaces_stay_out_of_reach(anyone, bwrap):
    notes = anyone.write("notes", "private")
    name = f"sandproof-test-{os.getpid()}"
    connect = f"python3 -c \"import socket; socket.socket(1).connect('\\0{name}')\""
    with socket.socket(socket.AF_UNIX) as server, anyone.start("sleep", "30") as neighbour:
        server.bind("\0" + name)
        server.listen()
        for door in (f"cat '{notes}'", f"kill -0 {neighbour.pid}", connect, "unshare -U true"):
            assert anyone.run("sh", "-c", door).returncode == 0, door
            assert anyone.run(*bwrap(door)).returncode not in (0, 127), door
        neighbour.kill()
    assert anyone.run(*bwrap("true"), stdin=subprocess.DEVNULL).returncode == 0
