"""What is known, and can be undone, after a task has been stopped."""

import contextlib
import json
import os
import random
import signal
import threading
import time
from pathlib import Path

import pytest

from testing.cells import all_ending

from .gateway_task import allow, eventually, refusal, running_task, trail_records, upstream
from .mock_tools import result

UNDO = 'undo = {tool = "refund", arguments.payment = "$result/id"}'


def states(who, *words):
    run = who.run("sandcell", *words, "--json")
    return run.returncode, [each["state"] for each in json.loads(run.stdout)["effects"]]


def service_of(task, program):
    pid = task.launcher.pid
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    (found,) = [each for each in children if Path(f"/proc/{each}/exe").readlink().name == program]
    return int(found)


def test_a_killed_task_is_rolled_back_newest_first_and_once(anyone, server):
    release = threading.Event()
    server.tools.behaviour["send"] = lambda _: release.wait(30) and result()
    server.tools.behaviour["wipe"] = lambda _: {"isError": True}
    policy = upstream(server) + allow(["pay", "wipe"], "commit", UNDO) + allow("read")
    policy += allow("send", "commit", UNDO.replace("$result/id", "$arguments/to"))
    with running_task(anyone, policy) as task:
        for tool in ("pay", "read", "wipe", "pay"):
            task.call(tool, to="bob", amount=1)
        task.start("send", to="eve")
        eventually(lambda: server.tools.named("send"))
        rollback = ("rollback", task.cell, "--policy", "./policy.toml")
        assert "still running" in anyone.run("sandcell", *rollback).stderr
        with all_ending([service_of(task, "sandcell-audit")]):
            task.launcher.kill()
    release.set()
    assert states(anyone, "effects", task.cell) == (0, ["done", "failed", "done", "unknown"])

    anyone.write("other.toml", policy.replace("/mcp", "/other"))
    assert anyone.run("sandcell", *rollback[:3], "other.toml").returncode == 125
    assert states(anyone, *rollback) == (1, ["undone", "failed", "undone", "unknown"])
    for _ in range(2):
        assert states(anyone, *rollback, "--unknown") == (
            0,
            ["undone", "failed", "undone", "undone"],
        )
    assert [each["payment"] for each in server.tools.named("refund")] == ["id-4", "id-1", "eve"]
    assert len([each for each in trail_records(anyone, "tool-call") if "undoes" in each]) == 3


def test_an_undo_counts_only_if_it_is_exact_and_the_upstream_confirms_it(user, server):
    server.tools.behaviour["refund"] = lambda _: {"isError": True}
    undo = UNDO.replace("$result/id", "$arguments/to")
    with running_task(
        user, upstream(server) + allow("send", "commit", undo), "--task", "job"
    ) as task:
        task.call("send", to="bob")
        task.call("send", to="password=which-the-trail-redacts")
    rollback = ("rollback", "--task", "job", "--policy", "policy.toml")
    for _ in range(2):
        assert states(user, *rollback) == (1, ["done", "done"])
    assert server.tools.named("refund") == [{"payment": "bob"}]

    (trail,) = user.home.rglob("*.jsonl")
    trail.write_text(trail.read_text().replace("bob", "eve"))
    assert "does not verify" in user.run("sandcell", *rollback).stderr


def test_no_call_is_made_without_the_recorder(user, server):
    with running_task(user, upstream(server) + allow("pay", "commit")) as task:
        recorder = service_of(task, "sandcell-audit")
        with all_ending([recorder]):
            os.kill(recorder, signal.SIGKILL)
        pay_until_ended(task, 0)
    assert server.tools.calls == []


def pay_until_ended(task, first):
    with contextlib.suppress(BrokenPipeError, json.JSONDecodeError):
        for batch in range(first, first + 4000, 4):
            for number in [task.start("pay", to="bob", amount=batch + each) for each in range(4)]:
                if refusal(task.reply(number)["result"]):
                    return


@pytest.mark.parametrize("victim", ["sandcell", "sandcell-gateway", "sandcell-audit"])
def test_a_kill_at_any_moment_leaves_no_side_effect_without_a_record(user, server, victim):
    """SANDPROOF_KILL_ROUNDS makes it longer."""
    moments = random.Random(victim)
    rounds = int(os.environ.get("SANDPROOF_KILL_ROUNDS", 8))
    for turn in range(rounds):
        with running_task(user, upstream(server) + allow("pay", "commit"), "--task", "job") as task:
            pids = {name: service_of(task, name) for name in ("sandcell-gateway", "sandcell-audit")}
            before = len(server.tools.calls)
            agent = threading.Thread(target=pay_until_ended, args=(task, turn * 10_000))
            with all_ending(pids.values()):
                agent.start()
                eventually(lambda before=before: len(server.tools.calls) > before)
                time.sleep(moments.uniform(0, 0.03))
                os.kill(pids.get(victim, task.launcher.pid), signal.SIGKILL)
                agent.join()
                task.launcher.terminate()
    verified = user.run("sandcell", "audit", "verify")
    assert verified.returncode in (0, 3), verified.stdout
    effects = json.loads(user.run("sandcell", "effects", "--task", "job", "--json").stdout)[
        "effects"
    ]
    recorded = {each["arguments"]["amount"]: each["state"] for each in effects}
    witnessed = [each["amount"] for each in server.tools.named("pay")]
    print(len(witnessed), "side effects;", list(recorded.values()).count("unknown"), "unknown")
    assert len(set(witnessed)) == len(witnessed) >= rounds
    assert {recorded.get(amount) for amount in witnessed} <= {"done", "unknown"}
    assert {amount for amount, state in recorded.items() if state == "done"} <= set(witnessed)
