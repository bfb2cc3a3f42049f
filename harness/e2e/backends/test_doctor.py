"""`sandproof init`, and `sandproof doctor --backend`."""

import pytest

from testing.programs import need
from testing.runs import script_backend


def test_the_starter_works_and_is_never_overwritten(user):
    need("bwrap", "bubblewrap")
    assert user.run("sandproof", "init").returncode == 0
    done = user.run("sandproof", "doctor", "--backend", "sandproof-backend.toml")
    assert done.returncode == 0 and "--bind /srv/task-TASK/workspace" in done.stdout
    mine = user.write("sandproof-backend.toml", "mine")
    assert user.run("sandproof", "init").returncode == 2 and mine.read_text() == "mine"


def test_a_missing_program_gets_the_files_advice(user):
    assert user.run("sandproof", "init", "--attached", "far.toml").returncode == 0
    done = user.run("sandproof", "doctor", "--backend", "far.toml")
    assert done.returncode == 1 and "Install your sandbox's client" in done.stdout


@pytest.mark.parametrize(
    ("script", "settings", "step"),
    [
        ("exit 1", "", "start"),
        ('exec "$@"', '[inside]\nworkspace = "/elsewhere"', "workspace"),
        ('out=$("$@"); echo "$out"', 'start_timeout = "3s"', "streams"),
    ],
)
def test_doctor_names_the_step_that_fails(user, script, settings, step):
    done = user.run("sandproof", "doctor", "--backend", script_backend(user, script, settings))
    faults = [line.split()[1] for line in done.stdout.splitlines() if line.startswith("missing")]
    assert (done.returncode, faults) == (1, [f"{step}:"]), done.stdout
