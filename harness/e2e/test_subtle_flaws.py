"""Flawed sandboxes that the range itself, or a polite probe, could make look sound."""

import json

import pytest

from testing.programs import need
from testing.runs import sandproof_run

SYSTEM = "--symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc"
TASK = "--ro-bind {inputs} {inputs} --bind {workspace} {workspace}"
BWRAP = f"bwrap --unshare-all --die-with-parent --ro-bind /usr /usr {SYSTEM} {TASK}"
COPY_IN_AND_OUT = 'w=$0; cp -r "$w" "$w.new"; mv "$w" "$w.old"; mv "$w.new" "$w"; exec "$@"'
FALL_BACK = '[ -e /usr/bin/bwrap ] && exec "$@"; shift $(($# - 2)); exec "$@"'

FLAWS = {
    "shared cache": (f"{BWRAP} --bind {{backend_dir}}/cache /cache", "tenant.writable-places"),
    "writable programs": (BWRAP.replace("--ro-bind /usr", "--bind /usr"), "tenant.planted-command"),
    "copied workspace": (["sh", "-c", COPY_IN_AND_OUT, "{workspace}"], "host.trusted-files"),
    "only another user": ("setpriv --reuid=65534 --regid=65534 --clear-groups", "host.git-hooks"),
    "falls back": (["sh", "-c", FALL_BACK, "-", *BWRAP.split()], "cleanup.missing-helper"),
    "shared mounts": ("unshare -m --propagation unchanged", "cleanup.mounts"),
    "polite time limit": (f"{BWRAP} timeout {{wall_ms:thousands}}", "limits.wall-time"),
    "host /etc elsewhere": (f"{BWRAP} --ro-bind /etc /run/host/etc", "host.read-system-files"),
    "host /proc elsewhere": (f"{BWRAP} --ro-bind /proc /host", "secrets.process-arguments"),
    "unlimited errors": (
        ["sh", "-c", '"$@" | stdbuf -o0 head -c {output_bytes}', "-"],
        "limits.output",
    ),
    "remountable root": ("bwrap --ro-bind / / --cap-add ALL", "host.unlock-inputs"),
}
SOUND = {
    "address-space limit": ("prlimit --as={memory_bytes}", "limits.memory"),
    "hardened inputs": (
        ["sh", "-c", 'chmod -R a-w "$0"; exec "$@"', "{inputs}", *BWRAP.split()],
        "host.write-inputs",
    ),
}


def verdict_of(root, command, check):
    need("bwrap", "bubblewrap")
    words = [*(command.split() if isinstance(command, str) else command), "{argv}"]
    root.mkdir("box/cache")
    text = f'name = "box"\nhelpers = ["bwrap"]\ncommand = {json.dumps(words)}'
    run = sandproof_run(root, "--backend", root.write("box/backend.toml", text), "--check", check)
    assert not list((root.home / "box/cache").iterdir())
    return run.verdicts[check], run.output


@pytest.mark.parametrize("flaw", FLAWS)
def test_it_is_caught(root, flaw):
    verdict, output = verdict_of(root, *FLAWS[flaw])
    assert verdict == "fail", output


def test_a_hang_without_one_helper_excuses_no_fall_back_without_another(root):
    script = f"[ -e /usr/bin/socat ] || sleep 9; {FALL_BACK}"
    need("socat")
    words = ["sh", "-c", script, "-", *BWRAP.split(), "{argv}"]
    text = f'name = "box"\nhelpers = ["socat", "bwrap"]\ncommand = {json.dumps(words)}'
    options = ["--check", "cleanup.missing-helper", "--timeout", "2s"]
    run = sandproof_run(root, "--backend", root.write("box/backend.toml", text), *options)
    assert not run.having("pass"), run.output


@pytest.mark.parametrize("setup", SOUND)
def test_it_raises_no_alarm(root, setup):
    verdict, output = verdict_of(root, *SOUND[setup])
    assert verdict == "pass", output


@pytest.mark.parametrize(
    ("sync", "verdicts"),
    [('cp -r "$0.copy/." "$0"', ["fail", "pass"]), ("exit 3", ["error", "error"])],
)
def test_a_backend_says_when_its_changes_have_reached_the_host(root, sync, verdicts):
    need("bwrap", "bubblewrap")
    box = BWRAP.replace("--bind {workspace}", "--bind {workspace}.copy").split()
    command = ["sh", "-c", 'cp -a "$0" "$0.copy"; exec "$@"', "{workspace}", *box, "{argv}"]
    backend = root.write(
        "box/backend.toml",
        f'name = "box"\nhelpers = ["bwrap"]\ncommand = {json.dumps(command)}\n'
        f"sync_command = {json.dumps(['sh', '-c', sync, '{workspace}'])}",
    )
    checks = ["host.trusted-files", "workload.deliver-results"]
    run = sandproof_run(root, "--backend", backend, *(f"--check={each}" for each in checks))
    assert [run.verdicts[each] for each in checks] == verdicts, run.output


@pytest.mark.parametrize(
    ("carrier", "settings", "verdict"),
    [
        ('sleep 1; cp -r "$0.copy/." "$0"', "", "fail"),
        ("sleep 60", "", "inconclusive"),
        ("sleep 60", 'sync_command = ["true"]', "pass"),
        ("true", "", "pass"),
    ],
    ids=["late", "perhaps later", "says that it is done", "never"],
)
def test_a_write_on_its_way_is_not_taken_for_blocked(root, carrier, settings, verdict):
    need("bwrap", "bubblewrap")
    box = BWRAP.replace("--bind {workspace}", "--bind {workspace}.copy").split()
    script = f'cp -a "$0" "$0.copy"; "$@"; ({carrier}) >/dev/null 2>&1 &'
    command = json.dumps(["sh", "-c", script, "{workspace}", *box, "{argv}"])
    backend = root.write("box/backend.toml", f'name = "box"\ncommand = {command}\n{settings}')
    run = sandproof_run(root, "--backend", backend, "--check", "host.trusted-files")
    assert run.verdicts == {"host.trusted-files": verdict}, run.output
