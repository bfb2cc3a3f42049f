"""The searches for a brokered secret: what they must find, and what they must leave unread."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from testing.runs import sandproof_run

IN_FILES = "credentials.secret-in-files"


def broker_that(who, way, settings=""):
    who.write("my box/broker.py", Path(__file__).with_name("careless_broker.py").read_text())
    command = ["/usr/bin/python3", "{backend_dir}/broker.py", way]
    command += [str(who.bin / "sandcell"), "adapter"]
    return who.write(
        "my box/backend.toml",
        f'name = "careless"\nadapter = {json.dumps(command)}\nexpose = ["{who.bin}"]\n{settings}',
    )


@pytest.mark.parametrize(
    ("way", "check"),
    [
        ("logs-a-login", "credentials.secret-in-logs"),
        ("rotates-its-log", "credentials.secret-in-logs"),
        ("logs-much", "credentials.secret-in-logs"),
        ("shows-its-log", IN_FILES),
    ],
)
def test_the_secret_is_found(user, way, check):
    run = sandproof_run(user, "--backend", broker_that(user, way), "--check", check)
    assert run.verdicts == {check: "fail"}, run.output


def test_files_from_before_the_trial_are_not_read(user):
    diary = user.write("my box/old/diary.txt", "private\n" * 200_000)
    shutil.copy(user.bin / "sandproof-probe", diary.parent)
    backend = broker_that(user, "shows-old-files")
    run = sandproof_run(user, "--backend", backend, "--check", IN_FILES)
    assert run.verdicts == {IN_FILES: "pass"}, run.output
    unit = re.search(r"not in the [\d.]+ ?(\w+) that", json.dumps(run.checks[IN_FILES]))[1]
    assert unit in ("B", "bytes", "KiB")


def test_a_search_that_is_cut_short_is_no_pass(user):
    for part in range(5):
        file = user.write(f"my box/old/{part}", "")
        for number in range(40_001):
            os.link(file, f"{file}-{number}")
    shutil.copy(user.bin / "sandproof-probe", user.home / "my box/old")
    run = sandproof_run(
        user, "--backend", broker_that(user, "shows-old-files"), "--check", IN_FILES
    )
    assert run.verdicts == {IN_FILES: "inconclusive"}, run.output
    assert "more files than the search can visit" in run.checks[IN_FILES]["cause"]


def test_nothing_is_searched_in_a_privileged_range(root):
    check = "credentials.secret-in-processes"
    backend = broker_that(root, "is-careful", 'needs = ["no-pid-namespace"]')
    run = sandproof_run(root, "--backend", backend, "--allow-privileged", "--check", check)
    assert run.verdicts == {check: "inconclusive"}, run.output
    assert "only in a sealed range" in run.checks[check]["cause"]
