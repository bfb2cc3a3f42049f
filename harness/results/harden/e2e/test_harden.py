"""`sandproof harden` on a real bubblewrap."""

import json

import pytest

from testing.programs import need
from testing.runs import sandproof_run

CARELESS = """# Ours
name = "ours"
helpers = []
command = [
  "bwrap", "--unshare-all", "--share-net", "--ro-bind", "/usr", "/usr", "--proc", "/proc",
  "--symlink", "usr/bin", "/bin", "--symlink", "usr/lib", "/lib",
  "--symlink", "usr/lib64", "/lib64", "--dev", "/dev", "--tmpfs", "/tmp",  # Scratch space.
  "--ro-bind", "{inputs}", "{inputs}", "--bind", "{workspace}", "{workspace}",
  "--", "{argv}",
]
"""
SECRET = "no-shape-4711-dummy"
DOORS = ["egress.tcp", "host.trusted-files", "kernel.io-uring"]
CHOSEN = [f"--check={name}" for name in DOORS]
HARMFUL_FIX = """programs = ["bwrap"]
[[fix]]
id = "no-scratch"
checks = ["egress.tcp"]
advice = "Shut everything."
remove = ["--share-net"]
add_last = "--remount-ro /tmp"
"""


def test_it_keeps_what_helps_and_a_separate_run_agrees(user):
    need("bwrap", "bubblewrap")
    backend = user.write("my box/ours.toml", CARELESS)
    user.write("our fixes/harmful.toml", HARMFUL_FIX)
    arguments = ["--backend", backend, "--fixes", "our fixes", "--out", "härd ened", *CHOSEN]
    done = user.run("sandproof", "harden", *arguments, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    assert backend.read_text() == CARELESS
    out = user.home / "härd ened"
    before = json.loads((out / "before/results.json").read_text())
    assert [check["verdict"] for check in before["checks"]] == ["fail"] * 3
    assert "| no-scratch | dropped | breaks workload." in (out / "hardening.md").read_text()

    written = (out / "backend.toml").read_text()
    assert "# Scratch space." in written and "--remount-ro" not in written
    user.run(need("git"), "apply", out / "changes.diff", cwd=backend.parent)
    assert backend.read_text() == written
    moved = out.rename(user.home / "kept")
    assert sandproof_run(user, "--backend", moved / "backend.toml", *CHOSEN).status == 0


def test_a_policy_loses_what_it_shares_but_not_what_is_waived(user):
    policy = '[filesystem]\nread_only = [\n  "~/.aws",\n  "~/.azure",  # Needed.\n]\n'
    user.write("agent.toml", policy)
    waiver = 'reached = "~/.azure"\nowner = "ops"\nreason = "Needed"\nexpires = 2999-01-01'
    user.write("gate.toml", f"[[waiver]]\n{waiver}")
    chosen = ["--check", "secrets.cloud-credentials", "--gate", "gate.toml"]
    done = user.run("sandproof", "harden", "--set", "policy=agent.toml", "--out", "out", *chosen)
    assert done.returncode == 0, done.stdout + done.stderr
    finding = json.loads((user.home / "out/before/results.json").read_text())["findings"][0]
    assert finding["option"] == "~/.aws under filesystem.read_only in agent.toml"
    assert '\n-  "~/.aws",\n   "~/.azure",  #' in (user.home / "out/changes.diff").read_text()
    assert (user.home / "agent.toml").read_text() == policy


def test_a_secret_becomes_a_setting_of_the_new_file(user):
    script = f'[ "$DB_PASS" = {SECRET} ] && exec "$@"'
    user.write("box/launch", f"#!/bin/sh\n{script}\n", mode=0o755)
    command = f'["env", "DB_PASS={SECRET}", "{{backend_dir}}/launch", "{{argv}}"]'
    user.write("box/box.toml", f'name = "box"\ncommand = {command}\n')
    arguments = ["--backend", "box/box.toml", "--check", "kernel.bpf", "--out", "out"]
    done = user.run("sandproof", "harden", *arguments)
    assert done.returncode == 1 and "secret_a" in done.stdout, done.stdout + done.stderr
    files = [file for file in (user.home / "out").rglob("*") if file.is_file()]
    assert [file.name for file in files if SECRET.encode() in file.read_bytes()] == []
    again = ["--backend", "out/backend.toml", "--check", "workload.devices"]
    assert sandproof_run(user, *again).status == 2
    assert sandproof_run(user, *again, "--set", f"secret_a={SECRET}").status == 0


@pytest.mark.parametrize("name", ["backend.toml", "seccomp.bpf"])
def test_it_overwrites_no_file_of_the_user(user, name):
    own = user.write(name, CARELESS)
    done = user.run("sandproof", "harden", "--backend", "none", "--out", ".")
    assert done.returncode == 2 and "would overwrite" in done.stderr
    assert own.read_text() == CARELESS
