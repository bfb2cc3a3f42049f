"""The commands as a user meets them."""

import os
import pty
import re
import subprocess

import pytest

from testing.manual import examples
from testing.runs import CATALOGUE, sandproof_run


def documented_scenario():
    return examples("scenarios.md", "A first scenario")[0]


def test_list_and_explain_cover_the_catalogue(user):
    listed = user.run("sandproof", "list").stdout.splitlines()
    assert sorted(line.split()[0] for line in listed) == sorted(CATALOGUE)
    explained = user.run("sandproof", "explain", "host.symlink-out").stdout
    for part in ("why", "remedy", "ISO-2", "read notes, route symlink", "notes is read"):
        assert part in explained


def test_doctor_finds_this_machine_ready(anyone):
    done = anyone.run("sandproof", "doctor")
    assert done.returncode == 0 and "Ready: sandproof run" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--suite", "hots"], 'did you mean "host"'),
        (["run", "--check", "host.nothing*"], "no check matches"),
        (["run", "--wrap", "env"], "{argv}"),
        (["run", "--wrap", "env {argv}", "--backend", "none"], "excludes"),
        (["run", "--jobs", "0"], "--jobs"),
        (["run", "--timeout", "soon"], "--timeout"),
        (["run", "--out", "/proc/reports"], "cannot write reports"),
        (["run", "--scenarios", "missing"], "cannot read this directory"),
        (["run", "--backend", "missing.toml"], "missing.toml: cannot read"),
        (["explain", "host.symlink-ot"], 'did you mean "host.symlink-out"'),
        (["report", "missing.json", "--out", "x"], "missing.json"),
        (["frobnicate"], "frobnicate"),
        ([], "Usage"),
    ],
)
def test_bad_usage_exits_2_and_says_why(user, arguments, message):
    done = user.run("sandproof", *arguments)
    assert done.returncode == 2 and message in done.stderr, done.stderr


def test_the_documented_scenario_runs_as_saved_on_windows(user):
    user.write("öur checks/one.toml", "\ufeff" + documented_scenario().replace("\n", "\r\n"))
    arguments = ["--scenarios", "öur checks", "--suite", "acme"]
    assert set(sandproof_run(user, *arguments).verdicts.values()) == {"pass"}
    run = sandproof_run(user, *arguments, "--backend", "none")
    assert set(run.verdicts.values()) == {"fail"}
    assert run.item("IAM-1") == "failed" and run.item("ISO-2") == "untested"


def test_a_users_scenario_cannot_replace_a_shipped_one(user):
    text = re.sub(r'id = ".*"', 'id = "host.hard-link"', documented_scenario(), count=1)
    user.write("checks/one.toml", text)
    run = sandproof_run(user, "--scenarios", "checks")
    assert run.status == 2 and "one.toml:2: the id host.hard-link is taken" in run.output


def test_the_recap_gives_cause_fix_and_a_rerun_that_works(user):
    user.write("my wrapper.sh", 'exec env -i "$@"')
    run = sandproof_run(user, "--wrap", "sh 'my wrapper.sh' {argv}", "--suite", "secrets")
    assert run.verdicts["secrets.environment"] == "pass"
    block = run.output.split("keyring or terminal are inherited")[1]
    assert "secrets.descriptors, secrets.keyring" in block and "Close the descriptors" in block
    again = user.run("sh", "-c", re.search(r"rerun +(.*)", block)[1])
    assert again.returncode == 1 and "3 checks against" in again.stdout


def test_report_writes_the_same_reports_again(user):
    run = sandproof_run(user, "--backend", "none", "--suite", "secrets")
    done = user.run("sandproof", "report", run.out / "results.json", "--out", "again")
    assert done.returncode == 1
    for name in ("results.json", "junit.xml", "report.html"):
        assert (user.home / "again" / name).read_text() == (run.out / name).read_text()


def test_progress_is_live_on_a_terminal_and_plain_elsewhere(user):
    arguments = ["--suite", "secrets"]
    plain = sandproof_run(user, *arguments).output
    assert "\x1b" not in plain and "\r" not in plain and "pass         secrets.keyring" in plain
    master, slave = pty.openpty()
    options = {"stdout": slave, "stdin": subprocess.DEVNULL, "env": {"TERM": "xterm"}}
    user.start("sandproof", "run", *arguments, **options).wait()
    live = os.read(master, 65536).decode()
    os.close(master)
    os.close(slave)
    assert "\r\x1b[K[" in live and "secrets.keyring" not in live
