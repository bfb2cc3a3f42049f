"""Helpers for tests that run things in sandcell."""

import contextlib
import os
import select
import subprocess
import time
from pathlib import Path

from testing.programs import SYSTEM_PATH

PYTHON = "/usr/bin/python3"
COMMIT = "git -c user.name=test -c user.email=test@example.invalid commit -q"


def cell_command(script, *options, flaws=None):
    """Runs a shell script, or a list of words, in sandcell; with `flaws`, in sandcell-weakened."""
    program = ["sandcell"]
    if flaws is not None:
        program = ["env", "SANDCELL_WEAKENED=selftest", "sandcell-weakened"]
        program += [word for flaw in flaws for word in ("--flaw", flaw)]
    command = ["sh", "-c", script] if isinstance(script, str) else script
    return [str(word) for word in (*program, "run", *options, "--", *command)]


def in_cell(who, script, *options, flaws=None, **more):
    return who.run(*cell_command(script, *options, flaws=flaws), timeout=30, **more)


def output(result):
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


def succeeding(who, attempts, *options, flaws=None):
    """Those of the shell commands that succeed, tried in order in one cell."""
    script = "\n".join(f"({each}) >&2 && echo {index}" for index, each in enumerate(attempts))
    lines = output(in_cell(who, script + "\necho end", *options, flaws=flaws)).split()
    assert lines.pop() == "end"
    return [attempts[int(line)] for line in lines]


@contextlib.contextmanager
def running_cell(who, script, *options, flaws=None, **more):
    """A cell whose script has printed a first line, `ready`."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with who.start(*cell_command(script, *options, flaws=flaws), **(pipes | more)) as launcher:
        try:
            assert launcher.stdout.readline() == "ready\n"
            yield launcher
        finally:
            launcher.kill()


def descendants(pid):
    try:
        children = list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))
    except (FileNotFoundError, ProcessLookupError):
        return []  # It ended meanwhile.
    return children + [each for child in children for each in descendants(child)]


def descendants_named(pid, name):
    def has_name(each):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return Path(f"/proc/{each}/comm").read_text() == f"{name[:15]}\n"  # The kernel's cut.

    return list(filter(has_name, descendants(pid)))


@contextlib.contextmanager
def all_ending(pids):
    """Asserts that the processes have ended soon after the block."""
    handles = [os.pidfd_open(pid) for pid in pids]
    try:
        yield
        assert all(select.select([handle], [], [], 10)[0] for handle in handles)
    finally:
        for handle in handles:
            os.close(handle)


def read_until(fd, marker):
    seen = b""
    deadline = time.monotonic() + 10
    while marker not in seen:
        assert select.select([fd], [], [], max(0, deadline - time.monotonic()))[0], seen
        seen += os.read(fd, 4096)
    return seen


def snapshot(directory):
    """Every path below the directory, with its mode, owner and contents."""
    found = {}
    for path in directory.rglob("*"):
        status = path.lstat()
        contents = path.read_bytes() if path.is_file() and not path.is_symlink() else None
        found[str(path.relative_to(directory))] = (status.st_mode, status.st_uid, contents)
    return found


def search_path(directory):
    return {"PATH": f"{directory}:{directory.parent}/libexec/sandproof:{SYSTEM_PATH}"}
