"""Real cells on the host of the tests' internet."""

import os
import subprocess

from testing.programs import need

from .proxy import policy


def in_cell(who, internet, tls="terminate"):
    """The start of a command line that runs a program in a cell on the internet's host."""
    path = who.write("policy.toml", policy(internet, tls=tls))
    become = []
    if who.uid != os.geteuid():
        become = [need("setpriv"), f"--reuid={who.uid}", f"--regid={who.uid}", "--clear-groups"]
    return [*internet.enter, *become, who.bin / "sandcell", "run", "--policy", path, "--"]


def output_of(command, script):
    result = subprocess.run(
        [*command, "sh", "-ec", script],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout
