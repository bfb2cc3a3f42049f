"""What must hold of every service, and of all of them together."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from testing.cells import (
    PYTHON,
    all_ending,
    cell_command,
    descendants,
    descendants_named,
    in_cell,
    running_cell,
)

from .gateway_task import allow, eventually, running_task, trail_records, upstream

KEY = "made-up-key-for-this-test"
NETWORK = '[[network.allow]]\nhosts = ["api.invalid"]\n'
MOCK = Path(__file__).with_name("mock_tools.py").read_text()


def credential(source):
    return (
        f'{NETWORK}[[credential]]\nname = "key"\nvariable = "KEY"\nhost = "api.invalid"\n'
        f'methods = ["GET"]\npaths = ["/"]\n{source}\n'
    )


def outbox(who, more=""):
    who.mkdir("réleased files")
    who.write("wörk space/outbox/notes.txt", "Done\n")
    return (
        '[artifacts]\noutbox = { directory = "outbox", to = "out" }\n'
        f'destinations.out.directory = "réleased files"\n{more}\n'
    )


def released(who):
    return sorted(each.name for each in (who.home / "réleased files").glob("*.txt"))


def options(who, policy):
    return "--policy", who.write("policy.toml", policy), "--workspace", who.mkdir("wörk space")


def test_all_services_work_together_under_the_operators_umask(anyone):
    anyone.write("server.py", MOCK)
    anyone.write("the kéy", KEY)
    start = f'touch "$0/made"; exec {PYTHON} "$1"'
    anyone.mkdir("own")
    words = json.dumps(["sh", "-c", start, "~/own", "./server.py"])
    policy = f"[tools.upstream.main]\ncommand = {words}\n"
    policy += allow("pay", "commit")
    policy += credential('from_file = "the kéy"') + outbox(anyone)
    work = anyone.home / "wörk space"
    with running_task(anyone, policy, "--workspace", work, umask=0o027) as task:
        assert not task.call("pay", to=KEY, amount=1).get("isError")
        everything = descendants(task.launcher.pid)
        with all_ending(everything):
            task.launcher.stdin.close()
            assert task.launcher.wait(60) == 0
    made = ("own/made", "réleased files/notes.txt", "réleased files/.manifests")
    assert [(anyone.home / each).stat().st_mode & 0o777 for each in made] == [0o640, 0o640, 0o750]
    assert trail_records(anyone, "tool-call")[0]["arguments"]["to"] == "[redacted credential]"
    assert anyone.run("sandcell", "audit", "verify").returncode == 0


@pytest.mark.parametrize(
    "policy",
    [
        '[network]\nupstream_ca = "wörk space/ca.pem"',
        '[network]\nevents = "wörk space/logs/events"',
        '[audit.alerts]\nnotify = ["/bin/sh", "--rcfile=WORK/rc"]',
        '[artifacts]\nscanner = ["/bin/sh", "--rcfile=WORK/rc"]',
        'filesystem.hidden = ["wörk space/private"]\n'
        'artifacts.destinations.out.directory = "wörk space/link"',
        'filesystem = {hidden = ["wörk space/private"], writable = ["wörk space/private/open"]}\n'
        + credential('from_file = "wörk space/private/open/key"'),
    ],
    ids=["roots", "events", "notify", "scanner", "link-to-hidden", "shown-below-hidden"],
)
def test_no_service_relies_on_what_the_cell_could_change(user, policy):
    user.write("wörk space/private/open/key", KEY)
    work = user.home / "wörk space"
    (work / "link").symlink_to("private")
    done = in_cell(user, "echo ran", *options(user, policy.replace("WORK", str(work))))
    assert (done.returncode, done.stdout) == (125, "")
    assert "policy.toml:" in done.stderr and "could change" in done.stderr, done.stderr


def test_a_secret_may_lie_in_a_hidden_part_of_the_workspace(user):
    user.write("wörk space/deep/private/key", KEY)
    policy = 'filesystem.hidden = ["wörk space/deep/private"]\n'
    policy += credential('from_file = "wörk space/deep/private/key"')
    script = "cat deep/private/key; mv deep other; cat other/private/key; echo kept"
    done = in_cell(user, script, *options(user, policy))
    assert done.stdout == "kept\n", done.stderr
    assert (user.home / "wörk space/deep/private/key").read_text() == KEY


def test_a_token_is_not_passed_to_the_cell_under_another_name(user, server):
    policy = 'environment.pass = ["COPY"]\n' + upstream(server, 'token_variable = "KEY"')
    done = in_cell(user, "true", *options(user, policy), env={"KEY": KEY, "COPY": f"Bearer {KEY}"})
    assert done.returncode == 125 and "is given the variable COPY" in done.stderr


def test_exports_are_not_vetted_by_a_sandcell_in_the_workspace(user):
    programs = user.mkdir("wörk space/bin")
    for name in ("sandcell", "sandcell-audit", "sandcell-artifacts"):
        shutil.copy(user.bin / name, programs)
    done = user.run(programs / "sandcell", "run", *options(user, outbox(user)), "--", "true")
    assert done.returncode == 125 and "which vets its files" in done.stderr


def test_programs_on_the_host_are_not_pointed_at_the_workspace(user):
    work = user.mkdir("wörk space")
    tell = user.write("tell", f'#!/bin/sh\nenv >"$HOME/$1"; echo {KEY}\n', 0o755)
    policy = credential(f'from_command = ["{tell}", "source"]')
    policy += f'[audit.alerts]\nnotify = ["{tell}", "notify"]\nrepeated-refusals.threshold = 0\n'
    variables = {"PATH": f"{work}/bin:{user.bin}:/usr/bin", "PYTHONPATH": f"/opt:{work}"}
    done = in_cell(user, "getent hosts a.invalid", *options(user, policy), env=variables)
    assert "alert repeated-refusals" in done.stderr
    for name in ("source", "notify"):
        told = (user.home / name).read_text()
        assert f"PATH={user.bin}:/usr/bin\n" in told and str(work) not in told
    assert "PYTHONPATH=/opt\n" in (user.home / "source").read_text()


def test_a_rollback_does_not_run_what_the_cell_left_on_the_search_path(user):
    work = user.mkdir("wörk space")
    user.write("server", "#!/usr/bin/env python3\n" + MOCK, 0o755)
    policy = '[tools.upstream.main]\ncommand = ["./server"]\n'
    policy += allow("pay", "commit", 'undo = {tool = "refund", arguments.payment = "$result/id"}')
    variables = {"PATH": f"{work}/bin:{user.bin}:/usr/bin"}
    with running_task(user, policy, "--workspace", work, env=variables) as task:
        task.call("pay", to="bob", amount=1)
    user.write("wörk space/bin/python3", "#!/bin/sh\nexit 1\n", 0o755)
    done = user.run(
        "sandcell", "rollback", task.cell, "--policy=policy.toml", "--json", env=variables
    )
    assert [each["state"] for each in json.loads(done.stdout)["effects"]] == ["undone"]


def test_roots_gateway_reads_the_workloads_messages_as_nobody(root, server):
    with running_task(root, upstream(server) + allow("read")) as task:
        assert not task.call("read").get("isError")
        (gateway,) = descendants_named(task.launcher.pid, "sandcell-gateway")
        for thread in Path(f"/proc/{gateway}/task").iterdir():
            status = (thread / "status").read_text()
            assert "Uid:\t65534\t65534\t65534" in status and f"CapPrm:\t{0:016}" in status
        with all_ending([gateway]):
            task.launcher.kill()


def test_the_outbox_stays_if_the_task_was_killed_or_never_ran(user):
    done = in_cell(user, "true", *options(user, outbox(user) + credential('from_file = "absent"')))
    assert done.returncode == 125
    with running_cell(user, "echo ready; cat", *options(user, outbox(user))) as launcher:
        cell = trail_records(user, "start")[-1]["cell"]
        assert user.run("sandcell", "kill", cell).returncode == 0
        assert launcher.wait(60) == 137
    assert released(user) == []


@pytest.mark.parametrize("slow", ["scanner", "source"])
def test_ctrl_c_ends_a_wait_for_a_service(user, slow):
    began = user.home / "began"
    command = json.dumps(["/bin/sh", "-c", f"echo $$ >'{began}'; exec sleep 25"])
    policy = credential(f"from_command = {command}")
    if slow == "scanner":
        policy = outbox(user, f"scanner = {command}")
    pipes = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with user.start(*cell_command("true", *options(user, policy)), **pipes) as launcher:
        pid = int(eventually(lambda: began.exists() and began.read_text()))
        with all_ending([pid]):
            os.kill(launcher.pid, signal.SIGINT)
            said = launcher.communicate(timeout=20)[1]
    assert ("exports may be missing" if slow == "scanner" else "was not run") in said
    assert released(user) == []
    assert len(trail_records(user, "close")) == len(trail_records(user, "start"))
