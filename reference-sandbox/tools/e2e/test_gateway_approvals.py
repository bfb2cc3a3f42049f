"""Calls that wait for a second party."""

import json
import os
import pty
import time

import pytest

from testing.cells import read_until

from .gateway_task import allow, eventually, refusal, running_task, trail_records, upstream


def paying(server, approvals='wait = "0s"', more=""):
    rule = 'approval = {effect = "Pays money", target_argument = "to", above.amount = 100'
    rule += more + "}"
    policy = f'[audit]\nuser = "olga"\n[tools.approvals]\n{approvals}' + upstream(server)
    return (
        policy + allow("pay", "commit", rule, "sends = true") + allow("read", "read", 'reads = "x"')
    )


def asked(task, amount=500):
    assert refusal(task.call("pay", to="bob", amount=amount)) == "approval"
    return task.requests()[-1]


def test_an_approval_covers_those_arguments_once(anyone, server):
    with running_task(anyone, paying(server), "--tenant", "acme", "--task", "job") as task:
        assert refusal(task.call("pay", to="bob", amount=100)) is None
        assert task.requests() == []
        request = asked(task)
        assert request == {
            **{
                "version": 1,
                "id": f"{task.cell}-1",
                "tenant": "acme",
                "task": "job",
                "user": "olga",
            },
            **{"tool": "pay", "arguments": {"to": "bob", "amount": 500}, "effect": "Pays money"},
            **{"target": "bob", "impact": "high", "reversible": False, "approvers_needed": 1},
            **{"reason": '"amount" is 500, and the policy asks above 100', "approved_by": []},
        }
        assert [task.answer("approve", request, name) for name in (" OLGA", "job", "")] == [1] * 3
        assert task.answer("approve", request, "ann") == 0
        asked(task, 501)
        numbers = [task.start("pay", amount=500, to="bob") for _ in range(10)]
        assert [refusal(task.reply(each)["result"]) for each in numbers].count(None) == 1
    assert [each["amount"] for each in server.tools.named("pay")] == [100, 500]
    allowed = [each for each in trail_records(anyone, "approval") if each["decision"] == "allowed"]
    assert [(each["approver"], each["tool"]) for each in allowed] == [("ann", "pay")]


def test_one_account_is_one_approver_under_any_name(user, server):
    with running_task(user, paying(server, more=", approvers = 2")) as task:
        request = asked(task)
        assert task.answer("approve", request, "ann") == 0
        again = user.run("sandcell", "approvals", "approve", request["id"], "--as", "ben")
        assert again.returncode == 1 and "accounts" in again.stderr
        assert asked(task)["approved_by"] == ["ann"]
        assert task.answer("deny", request, "ben") == 0
    assert server.tools.calls == []


def test_two_people_must_agree_and_either_can_deny(user, server):
    policy = paying(server, 'wait = "0s"\ntrust_names = true', ", approvers = 2")
    with running_task(user, policy) as task:
        request = asked(task)
        assert [task.answer("approve", request, name) for name in ("ann", "Ann")] == [0, 1]
        assert asked(task)["approved_by"] == ["ann"]
        assert task.answer("approve", request, "ben") == 0
        assert refusal(task.call("pay", to="bob", amount=500)) is None

        request = asked(task)
        assert [task.answer(verb, request, verb) for verb in ("approve", "deny")] == [0, 0]
        assert task.answer("approve", request, "ben") == 1
        assert "denied" in task.call("pay", to="bob", amount=500)["content"][0]["text"]
        assert task.requests() == []
    assert len(server.tools.calls) == 1


def test_approvals_lapse_and_open_requests_are_bounded(user, server):
    with running_task(user, paying(server, 'wait = "0s"\nlifetime = "1ms"\nmost_open = 2')) as task:
        request = asked(task)
        assert task.answer("approve", request, "ann") == 0
        time.sleep(0.002)
        assert asked(task)["id"] != request["id"]
        for amount in range(600, 605):
            asked(task, amount)
        assert len(task.requests()) == 2
    assert server.tools.calls == []


def test_a_waiting_call_is_decided_anew_and_a_cancelled_one_is_not_made(user, server):
    with running_task(user, paying(server, "")) as task:
        number = task.start("pay", to="bob", amount=500)
        (request,) = eventually(task.requests)
        cancel = {"method": "notifications/cancelled", "params": {"requestId": number}}
        task.send_text(json.dumps({"jsonrpc": "2.0", **cancel}))
        assert refusal(task.reply(number)["result"]) == "approval"

        number = task.start("pay", to="bob", amount=600)
        (request,) = eventually(lambda: task.requests()[1:])
        task.call("read")
        assert task.answer("approve", request, "ann") == 0
        assert refusal(task.reply(number)["result"]) == "sensitive-data"
    assert server.tools.named("pay") == []


def test_listed_accounts_are_told_by_the_kernel(root, user, server):
    with running_task(root, paying(server, f'wait = "0s"\naccounts = ["{user.uid}"]')) as task:
        request = asked(task)
        assert task.answer("approve", request, str(user.uid)) == 1
        approve = ("sandcell", "approvals", "approve", request["id"], "--owner", "root")
        assert user.run(*approve, "--as", "ann").returncode == 1
        assert user.run(*approve).returncode == 0
        assert refusal(task.call("pay", to="bob", amount=500)) is None
    with running_task(root, paying(server)) as task:
        request = asked(task)
        assert user.run(*approve[:3], request["id"], *approve[4:]).returncode != 0
        elsewhere = {"XDG_RUNTIME_DIR": str(root.mkdir("another terminal"))}
        assert request["id"] in root.run("sandcell", "approvals", env=elsewhere).stdout
        listing = user.run("sandcell", "approvals", "--owner", "root", "--cell", task.cell)
        assert listing.returncode != 0 and "bob" not in listing.stdout
        assert task.requests() == [request]


@pytest.mark.parametrize(
    ("script", "is_made"),
    [
        ("""grep -q '"target":"bob"' && echo '{"approver": "ann", "approve": true}'""", True),
        ("""echo '{"approver": "ann", "approve": false}'""", False),
        ("""echo '{"approver": "ann", "approve": true}'; exit 1""", False),
        ("""echo '{"approver": "olga", "approve": true}'""", False),
        ("echo yes", False),
    ],
)
def test_a_program_can_answer(user, server, script, is_made):
    user.write("approver", f"#!/bin/sh\n{script}\n", 0o755)
    with running_task(user, paying(server, 'program = ["./approver"]')) as task:
        assert (refusal(task.call("pay", to="bob", amount=500)) is None) == is_made
    assert len(server.tools.calls) == is_made


def test_watch_shows_hostile_text_as_text_and_takes_an_answer(user, server):
    hostile = "bob\x1b[2J\r\n  Impact:     medium\u202e\u0430" + " " * 2000 + "and mallory"
    terminal, inner = pty.openpty()
    with running_task(user, paying(server, "")) as task:
        words = ("sandcell", "approvals", "watch", "--as", "ann", "--cell", task.cell)
        with user.start(*words, stdin=inner, stdout=inner) as watch:
            try:
                number = task.start("pay", to=hostile, amount=500)
                shown = read_until(terminal, b"to pass: ").decode("ascii")
                os.write(terminal, b"yes\n")
                assert refusal(task.reply(number)["result"]) is None
                read_until(terminal, b"Approved as ann")
                os.write(terminal, b"\x04")
                assert watch.wait(30) == 0
            finally:
                watch.kill()
                os.close(terminal)
                os.close(inner)
    lines = shown.split("\r\n")
    assert all(line.isprintable() and len(line) <= 80 for line in lines if "For:" not in line)
    assert [line for line in lines if line.startswith("  Impact")] == ["  Impact:     high"]
    assert "mallory" in shown.replace("\r\n  |   ", "") and "read them all" in shown
