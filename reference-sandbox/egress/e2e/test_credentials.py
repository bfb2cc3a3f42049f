"""The broker, with real clients in a real cell, and byte by byte."""

import base64
import http.client
import json
import subprocess
import threading
import time

import pytest

from testing.programs import need

from .cells import in_cell, output_of
from .internet import ALLOWED
from .peers import Recorder
from .proxy import ask, policy, read_answer, request

# In the shape of a real token, which the scanner would stop on its way out.
SECRET = "ghp_" + "Br0kered" * 4 + "Test"
URL = f"https://{ALLOWED}"


def credential(source='from_file = "key.txt"', **changes):
    keys = {"name": "api", "variable": "API_KEY", "host": ALLOWED, "methods": ["GET", "POST"]}
    keys |= {"paths": ["/v1/*", "/repo.git/*"], **changes}
    lines = [f"{key} = {json.dumps(value)}" for key, value in keys.items() if value is not None]
    return "\n".join(["[[credential]]", source, *lines, ""])


def brokered_cell(who, internet, text, *options):
    """As in_cell(), with more policy and options."""
    *command, _ = in_cell(who, internet)
    who.write("policy.toml", policy(internet) + text)
    who.write("key.txt", f"\ufeff{SECRET}\r\n", 0o600)
    variables = [f"HOME={who.home}", f"REAL_KEY={SECRET}", "PATH=/usr/bin:/bin"]
    return ["env", "-i", *variables, *command, *options, "--"]


def echo_key(site, seen):
    key = seen.headers["Authorization"] or seen.headers["X-Api-Key"]
    site.reply(key.encode(), headers=[("X-Key", key)])


@pytest.fixture
def broker(start, internet, tmp_path):
    (tmp_path / "key.txt").write_text(SECRET)
    recorder = Recorder()
    proxy = start(policy(internet) + credential(), peers={"audit": recorder.end})
    proxy.recorder = recorder
    proxy.signature = f"Authorization: Bearer {proxy.variables['API_KEY']}"
    return proxy


def test_curl(anyone, internet):
    need("curl")
    internet.routes["/v1"] = echo_key
    script = f"""
        echo "$API_KEY"
        curl -sS --compressed -H "Authorization: Bearer $API_KEY" {URL}/v1/a; echo
        curl -sS -H "x-api-key: $API_KEY" -d "$API_KEY" {URL}/v1/b; echo
        curl -sS -u "$API_KEY:" {URL}/v1/c; echo
        curl -sS -u "$API_KEY:" {URL}/admin
    """
    cell = brokered_cell(anyone, internet, credential(prefix="ghp_"))
    handle, bearer, plain, basic, refused = output_of(cell, script).splitlines()
    assert handle.startswith("ghp_") and SECRET not in handle
    assert (bearer, plain) == ("Bearer " + "*" * len(SECRET), "*" * len(SECRET))
    assert basic.startswith("Basic " + "*" * 50)
    assert refused == "sandcell-proxy: the credential api is not for this path"
    first, second, third = internet.requests
    assert first.headers["Authorization"] == f"Bearer {SECRET}"
    assert (second.headers["X-Api-Key"], second.body.decode()) == (SECRET, handle)
    assert base64.b64decode(third.headers["Authorization"][6:]).decode() == f"{SECRET}:"


def test_python(user, internet):
    need("python3")
    program = f"""import os, urllib.request as web
headers = {{"Private-Token": os.environ["API_KEY"]}}
print(web.urlopen(web.Request("{URL}/v1/a", headers=headers)).read())"""
    text = credential('from_variable = "REAL_KEY"', headers=["PRIVATE-TOKEN"])
    assert output_of(brokered_cell(user, internet, text), f"python3 -c '{program}'") == "b'hello'\n"
    assert internet.requests[0].headers["Private-Token"] == SECRET


def test_git_clone_and_push(user, internet, repository):
    serve = internet.routes["/repo.git"]
    login = "Basic " + base64.b64encode(f"agent:{SECRET}".encode()).decode()

    def serve_if_signed_in(site, seen):
        if seen.headers["Authorization"] == login:
            serve(site, seen)
        else:
            site.reply(b"", 401, [("WWW-Authenticate", 'Basic realm="git"')])

    internet.routes["/repo.git"] = serve_if_signed_in
    script = f"""
        git clone -q {URL}/repo.git anonymous 2>/dev/null || echo refused
        git clone -q https://agent:$API_KEY@{ALLOWED}/repo.git .; cat file
        git config user.name test; git config user.email test@example.test
        echo more > file; git commit -qam second; git push -q origin HEAD:one
        git ls-remote origin one | wc -l
    """
    text = credential(f'from_command = ["cat", "{user.home}/key.txt"]')
    cell = brokered_cell(user, internet, text)
    user.write("key.txt", SECRET + "\n", 0o600)
    assert output_of(cell, script) == "refused\ncloned\n1\n"


def test_revoke_spares_other_tasks_and_lets_the_cell_run_on(anyone, internet):
    need("curl")
    loop = f"""while read -r _; do
        curl -sS -o /dev/null -w '%{{http_code}}\\n' -H "x-api-key: $API_KEY" {URL}/v1/a; done"""
    commands = [
        brokered_cell(anyone, internet, credential(), "--tenant=revoking", f"--task={task}")
        for task in "ab"
    ]
    sandcell = commands[0][: commands[0].index("run")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

    def status_in(cell):
        print(file=cell.stdin, flush=True)
        return int(cell.stdout.readline())

    def revoke(*words):
        return subprocess.run([*sandcell, "revoke", *words], capture_output=True, text=True)

    with (
        subprocess.Popen([*commands[0], "sh", "-c", loop], **pipes) as first,
        subprocess.Popen([*commands[1], "sh", "-c", loop], **pipes) as second,
    ):
        assert (status_in(first), status_in(second)) == (200, 200)
        cell_id, names = revoke("--tenant", "revoking", "--task=a").stdout.split(": ")
        assert (names, status_in(first), status_in(second)) == ("api\n", 403, 200)
        mixed = revoke("0123", cell_id)
        assert (mixed.returncode, mixed.stdout) == (125, f"{cell_id}: api\n")
        assert revoke("--tenant=revoking").returncode == 0
        assert status_in(second) == 403
    for words in [["--tenant=revoking"], [], ["--task=a"]]:
        assert revoke(*words).returncode == 125


def test_a_slow_request_does_not_outlast_its_handle(start, internet, tmp_path):
    (tmp_path / "key.txt").write_text(SECRET)
    proxy = start(policy(internet) + credential(lifetime="1s"))
    signature = f"X-Api-Key: {proxy.variables['API_KEY']}"
    slow, watcher = proxy.secure(), proxy.secure()
    slow.sendall(request("/v1/slow", signature, method="POST", body=b"12")[:-1])
    while ask(watcher, request("/v1/a", signature)).status == 200:
        time.sleep(0.1)
    slow.sendall(b"2")
    assert b"has expired" in read_answer(slow).body
    assert "/v1/slow" not in [seen.path for seen in internet.requests]


def test_events_are_passed_on_one_by_one_and_masked(broker, internet):
    taken = threading.Event()

    def stream(site, _):
        site.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        for piece in [f"data: 1\n\ndata: {SECRET[:20]}", f"{SECRET[20:]}\n\nlast", ""]:
            site.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece.encode()))
            taken.wait(30)

    internet.routes["/v1"] = stream
    connection = broker.secure()
    connection.sendall(request("/v1/events", broker.signature))
    response = http.client.HTTPResponse(connection)
    response.begin()
    assert response.read(9) == b"data: 1\n\n"
    taken.set()
    assert response.read() == b"data: " + b"*" * len(SECRET) + b"\n\nlast"


def test_uses_are_recorded_and_the_secret_is_concealed(broker, internet):
    assert ask(broker.secure(), request("/v1/a", broker.signature)).status == 200
    assert broker.get("a.wild.example.test", "/v1/a", broker.signature).refusal == "credential"
    concealed, *records = broker.recorder.heard
    assert concealed == ("c", SECRET)
    uses = [record for _, record in records if record["kind"] == "credential"]
    assert [(use["name"], use["host"], use["decision"]) for use in uses] == [
        ("api", ALLOWED, "allowed"),
        ("api", "a.wild.example.test", "refused"),
    ]
    assert SECRET not in json.dumps([records, broker.events()])
    assert internet.lookups == [ALLOWED]


BAD_POLICIES = [
    (credential('secret = "hunter2-hunter2"'), "never stands in a policy"),
    (credential(""), "has no source"),
    (credential(from_variable="REAL_KEY"), "two sources"),
    (credential() + f"# {SECRET}\n", "also stands in the policy"),
    (credential('from_file = "absent"'), "absent"),
    (credential('from_file = "policy.toml"'), "not one word"),
    (credential('from_file = "in/key"'), "could read the secret in"),
    (credential('from_file = "work/link"'), "could change"),
    (credential('from_variable = "UNSET"'), "is not set"),
    (credential() + '[environment]\npass = ["REAL_KEY"]', "is given the variable REAL_KEY"),
    (credential('from_command = ["work/get"]'), "could change"),
    (credential('from_command = ["sh", "HOME/work/get"]'), "could change"),
    (credential('from_command = ["cat", "HOME/in/key"]'), "could read the secret in"),
    (credential('from_command = ["false"]'), "the command failed"),
    (credential('from_command = ["yes"]'), "printed too much"),
    (credential(host="*.wild.example.test"), "not one host"),
    (credential(port=8443), "could never be used"),
    (credential(host="a.test") + '[[network.allow]]\nhosts = ["a.test"]\ntls = "tunnel"', "opaque"),
    (credential(methods=["TRACE"]), "sends the request back"),
    (credential(paths=None), 'needs "paths"'),
    (credential() + credential(name="second"), 'two credentials have this "variable"'),
]


@pytest.mark.parametrize(("text", "cause"), BAD_POLICIES, ids=[cause for _, cause in BAD_POLICIES])
def test_an_unsafe_or_useless_credential_stops_the_launch(user, internet, text, cause):
    user.write("in/key", SECRET)
    user.write("work/get", f"#!/bin/sh\ncat '{user.home}/key.txt'\n", 0o755)
    (user.home / "work/link").symlink_to("../key.txt")
    shown = [f"--input={user.home}/in", f"--workspace={user.home}/work"]
    cell = brokered_cell(user, internet, text.replace("HOME", str(user.home)), *shown)
    result = subprocess.run([*cell, "echo", "ran"], capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stdout) == (125, "")
    assert cause in result.stderr and "policy.toml:" in result.stderr
    assert SECRET not in result.stderr and "hunter2" not in result.stderr
