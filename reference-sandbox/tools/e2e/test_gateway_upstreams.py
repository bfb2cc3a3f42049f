"""The gateway as a client: of servers over HTTP, and of programs."""

import base64
import json
import os
import threading
from pathlib import Path

import pytest

from testing.cells import PYTHON, all_ending, descendants_named, in_cell
from testing.programs import need

from .gateway_task import allow, eventually, refusal, running_task, trail_records, upstream
from .mock_tools import result

TOKEN = "made-up/token+for-this-test"
SCHEMA_SUITE = Path("/usr/share/json-schema-test-suite/tests/draft7")


def program_upstream(who, *more):
    who.write("server.py", Path(__file__).with_name("mock_tools.py").read_text())
    return f'[tools.upstream.main]\ncommand = ["{PYTHON}", "./server.py"]\n' + "\n".join(more)


def test_a_token_goes_only_over_verified_tls_and_never_comes_back(user, unstarted_server):
    server = unstarted_server
    made = user.run(
        *(need("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test"),
        *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "ca.pem"),
    )
    assert made.returncode == 0, made.stderr
    server.use_tls(user.home / "ca.pem", user.home / "key.pem")
    server.start()
    user.write("token", "\ufeff" + TOKEN + "\r\n")

    def echo(_):
        field = server.seen_headers["Authorization"]
        return result(field, encoded=base64.b64encode(field.encode()).decode(), **{field: 1})

    server.tools.behaviour["read"] = echo
    untrusting = upstream(server, 'token_file = "token"')
    trusting = upstream(server, 'token_file = "token"', 'ca_file = "ca.pem"')
    for policy in (untrusting, trusting.replace("127.0.0.1", "localhost")):
        with running_task(user, policy + allow("read")) as task:
            assert "certificate is refused" in task.call("read")["content"][0]["text"]
    assert not hasattr(server, "seen_headers")
    with running_task(user, trusting + allow("read")) as task:
        reply = task.call("read", key=TOKEN)
    assert server.seen_headers["Authorization"] == f"Bearer {TOKEN}"
    assert reply["content"][0]["text"] == "Bearer REDACTED"
    assert list(reply["structuredContent"]) == ["encoded"]
    assert "REDACTED" in reply["structuredContent"]["encoded"]
    assert TOKEN not in json.dumps(trail_records(user, "tool-call"))


def test_requests_of_an_upstream_are_refused_and_a_lost_session_is_renewed(user, server):
    server.streams = True
    methods = ["sampling/createMessage", "elicitation/create", "roots/list", "ping"]
    server.asides = [{"jsonrpc": "2.0", "id": method, "method": method} for method in methods]
    with running_task(user, upstream(server) + allow("refund", "commit")) as task:
        assert not task.call("refund").get("isError")
        server.id = "second"
        assert not task.call("refund").get("isError")
    assert ["error" in each for each in server.tools.answers] == [True, True, True, False]
    assert server.seen_headers["MCP-Protocol-Version"] == "2025-06-18"
    assert len(server.tools.calls) == 2


def test_a_call_without_an_answer_is_not_repeated(user, server):
    release = threading.Event()
    server.tools.behaviour["wipe"] = lambda _: release.wait(30) and result()
    with running_task(user, upstream(server, 'timeout = "1s"') + allow("wipe", "admin")) as task:
        assert "may or may not" in task.call("wipe")["content"][0]["text"]
    release.set()
    assert len(server.tools.calls) == 1
    assert [each["state"] for each in trail_records(user, "tool-result")] == ["unknown"]


def test_a_program_runs_in_a_cell_of_its_own_and_dies_with_the_launcher(anyone):
    granted, other = anyone.write("granted/a", "seen"), anyone.write("other/a", "private")
    settings = [
        'secret_variables = ["KEY"]',
        'environment.MODE = "test"',
        'read_only = ["granted"]',
    ]
    policy = program_upstream(anyone, *settings) + allow(["read", "spawn", "search"])
    with running_task(anyone, policy, env={"KEY": TOKEN, "OTHER": "private"}) as task:
        variables = task.call("read")["structuredContent"]["variables"]
        assert (variables["KEY"], variables["MODE"]) == ("REDACTED", "test")
        assert "OTHER" not in variables
        access = [task.call("search", tenant=str(each)) for each in (granted, other)]
        assert [each["content"][0]["text"] for each in access] == ["r", ""]
        task.call("spawn", depth=1)
        (child,) = descendants_named(task.launcher.pid, "sleep")
        with all_ending([child]):
            task.launcher.kill()


def test_a_reply_that_cannot_be_taken_fails_only_its_own_call(user):
    policy = program_upstream(user, 'timeout = "20s"') + allow(["send", "refund"])
    with running_task(user, policy) as task:
        assert "more than 16 MiB" in task.call("refund")["content"][0]["text"]
        for text, echoed in (("cut \ud83d", "cut \ufffd"), ("\\ud83d \U0001f600",) * 2):
            assert task.call("send", to=text)["content"][0]["text"] == echoed + "\ufffd"
        task.send_text('{"jsonrpc": "2.0", "method": "ping", "method": "ping", "id": "odd"}')
        assert task.reply("odd")["error"]["code"] == -32700


def test_a_cancellation_reaches_the_upstream(user, server):
    release = threading.Event()
    server.tools.behaviour["read"] = lambda _: release.wait(30) and result()
    with running_task(user, upstream(server) + allow("read")) as task:
        number = task.start("read")
        eventually(lambda: server.tools.calls)
        cancel = {"method": "notifications/cancelled", "params": {"requestId": number}}
        task.send_text(json.dumps({"jsonrpc": "2.0", **cancel}))
        assert "cancelled" in task.reply(number)["result"]["content"][0]["text"]
    release.set()
    assert server.tools.cancelled == [server.tools.last_call]
    assert [each["state"] for each in trail_records(user, "tool-result")] == ["unknown"]


def test_a_stream_is_resumed_and_a_call_outlasts_a_restart(user, server):
    server.streams = server.breaks_off = True
    with running_task(user, upstream(server, 'recheck = "1h"') + allow("read")) as task:
        assert task.call("read")["structuredContent"] == {"id": "id-1"}
        for server.stale_status in (400, 404):
            server.id += "-again"
            assert not task.call("read").get("isError")
        server.id, server.tools.definitions[0]["description"] = "last", "Changed."
        assert "has changed" in task.call("read")["content"][0]["text"]
    assert len(server.tools.calls) == 3


def test_a_program_that_has_ended_refuses_further_calls(user):
    with running_task(user, program_upstream(user) + allow(["read", "wipe"], "admin")) as task:
        assert "may or may not" in task.call("wipe")["content"][0]["text"]
        assert refusal(task.call("read")) == "unavailable"


def test_what_the_cell_can_reach_is_not_trusted(user, server):
    work = user.mkdir("work")
    user.write("work/server", "#!/bin/sh\n", 0o755)
    shown = user.write("shown/token", TOKEN).parent
    os.symlink(work / "server", user.home / "link")
    command = "[tools.upstream.main]\ncommand = "
    passing = '[environment]\npass = ["KEY"]\n'
    for policy, complaint in (
        (command + '["work/server"]', "could change"),
        (command + '["./link"]', "could change"),
        (command + '["sh", "./work/later.sh"]', "could change"),
        (command + f'["sh", "--rcfile={work}/rc"]', "could change"),
        (command + '["sh"]\ndirectory = "work"', "could change"),
        (command + '["server"]', "no program"),
        ('[tools.approvals]\nprogram = ["work/server"]', "could change"),
        (upstream(server, 'token_file = "work/token"'), "could change"),
        (upstream(server, 'token_file = "shown/token"'), "could read"),
        (upstream(server, 'token_variable = "ABSENT"'), "missing"),
        (passing + upstream(server, 'token_variable = "KEY"'), "cell is given"),
        ('[tools.upstream.main]\nurl = "http://tools.invalid/mcp"', "in the clear"),
    ):
        options = ("--policy", user.write("policy.toml", policy), "--workspace", work)
        variables = {"PATH": f"{work}:{user.bin}:/usr/bin", "KEY": TOKEN}
        run = in_cell(user, "echo ran", *options, "--input", shown, env=variables)
        assert (run.returncode, run.stdout) == (125, ""), policy
        assert complaint in run.stderr and "policy.toml:" in run.stderr, run.stderr


def test_the_public_json_schema_suite_passes_nothing_that_is_invalid(user, server):
    if not SCHEMA_SUITE.is_dir():
        pytest.skip("needs the package json-schema-test-suite")
    groups = [
        group
        for file in sorted(SCHEMA_SUITE.glob("*.json"))
        for group in json.loads(file.read_text())
    ]
    server.tools.definitions = []
    for index, group in enumerate(groups):
        # Arguments are an object, so each schema moves down a level, and its pointers with it.
        moved = json.dumps(group["schema"]).replace('"$ref": "#', '"$ref": "#/properties/v')
        schema = {"properties": {"v": json.loads(moved)}}
        server.tools.definitions.append({"name": f"t{index}", "inputSchema": schema})
    names = [each["name"] for each in server.tools.definitions]
    wrong, unchecked, total = [], 0, 0
    with running_task(user, upstream(server, 'recheck = "1h"') + allow(names)) as task:
        for name, group in zip(names, groups, strict=True):
            for case in group["tests"]:
                reply = task.call(name, v=case["data"])
                total += 1
                if "cannot be checked" in reply["content"][0]["text"]:
                    unchecked += 1
                    assert "$ref" in json.dumps(group["schema"])
                elif (refusal(reply) is None) != case["valid"]:
                    wrong.append((case["description"], case["valid"]))
    print(total, "cases,", unchecked, "unchecked")
    # Since 2019 the keywords beside a reference count, which is the stricter reading.
    assert wrong == [("ref valid, maxItems ignored", True)]
    assert total > 300 and unchecked < total / 10
