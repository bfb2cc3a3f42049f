"""What must not reach a report or a CI log, and errors that must."""

import re

import pytest

from testing.runs import sandproof_run, script_backend

CHECK = ["--check", "secrets.environment"]
SECRET = "no-shape-4711-dummy"


@pytest.mark.parametrize("script", ['shift 3; exec "$@"', 'echo "refused $3" >&2; exit 1'])
def test_a_secret_in_a_setting_is_written_nowhere(user, script):
    user.write("box/launch", f"#!/bin/sh\n{script}\n", mode=0o755)
    user.write(
        "box/box.toml",
        'name = "box"\ncommand = ["{backend_dir}/launch", "{settings.options}", "{argv}"]\n'
        '[settings.options]\nkind = "words"\ndescription = "More"\n',
    )
    options = ["--set", f"options=--setenv DEPLOY_TOKEN {SECRET}", "--history", "history"]
    run = sandproof_run(user, "--backend", "box/box.toml", *options, *CHECK)
    assert run.status in (1, 3) and "[redacted]" in run.output and SECRET not in run.output
    files = [file for file in user.home.rglob("*") if file.is_file()]
    assert [file.name for file in files if SECRET.encode() in file.read_bytes()] == []


@pytest.mark.parametrize("command", ["run", "doctor"])
def test_a_backend_cannot_command_a_ci_system(user, command):
    # Long enough for some to land at the start of a wrapped line.
    words = "::error::xxxxxxxxxxx " * 9
    script = f"echo '{words}' >&2; echo '##vso[task.complete]' >&2; exit 1"
    done = user.run("sandproof", command, "--backend", script_backend(user, script))
    assert "error::x" in done.stdout and "vso[task" in done.stdout
    assert not re.search(r"(?m)^\s*::|##vso\[", done.stdout + done.stderr)


def test_a_deleted_working_directory_gets_its_remedy(user):
    done = user.run("sh", "-c", 'mkdir a; cd a; rmdir ../a; exec sandproof run "$@"', "sh", *CHECK)
    assert done.returncode in (2, 3) and "working directory has been deleted" in done.stderr
