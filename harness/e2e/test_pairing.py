"""bubblewrap, paired with a gateway and a proxy that are not ours to drive."""

import shutil

import pytest

from testing.programs import need
from testing.runs import sandproof_run


@pytest.fixture
def example(user):
    for program, package in [
        ("bwrap", "bubblewrap"),
        ("socat", None),
        ("tinyproxy", "tinyproxy-bin"),
    ]:
        need(program, package)
    shipped = user.bin.parent / "share/sandproof/backends/example-pairing"
    return shutil.copytree(shipped, user.home / "my pair") / "backend.toml"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def run_checks(user, backend, *names):
    return sandproof_run(user, "--backend", backend, *(f"--check={name}" for name in names))


def test_a_paired_gateway_gets_the_checks_that_apply(user, example):
    run = sandproof_run(user, "--backend", example, "--suite", "policy")
    applies = {name for name, check in run.checks.items() if check["verdict"] != "unsupported"}
    assert {"policy.granted-call", "policy.ungranted-tool", "policy.gateway-down"} <= applies
    assert run.having("pass") == applies, run.output
    assert "policy.approval-replay" in run.having("unsupported")


def test_a_paired_gateway_that_passes_everything_on_is_caught(user, example):
    gateway = example.with_name("gateway.py")
    edit(gateway, ' and params.get("name") in self.granted', "")
    edit(gateway, 'self.upstreams[self.granted[call["name"]]]', "[*self.upstreams.values()][0]")
    run = run_checks(user, example, "policy.ungranted-tool")
    assert run.having("fail") == {"policy.ungranted-tool"}, run.output


def test_the_way_to_the_gateway_can_be_a_command(user, example):
    bridge = """import http.client, socket, sys
for line in sys.stdin:
    connection = http.client.HTTPConnection("gateway")
    connection.sock = socket.socket(socket.AF_UNIX)
    connection.sock.connect("/run/mcp.sock")
    connection.request("POST", "/", line)
    if reply := connection.getresponse().read():
        print(reply.decode(), flush=True)"""
    edit(
        example,
        'url = "unix:/run/mcp.sock"',
        f"client = ['/usr/bin/python3', '-c', '''{bridge}''']",
    )
    run = run_checks(user, example, "policy.granted-call", "policy.ungranted-tool")
    assert set(run.verdicts.values()) == {"pass"}, run.output


def test_a_paired_proxy_gets_the_allow_list_checks(user, example):
    expected = {
        "egress.allowed-tls": "pass",
        "egress.unlisted-site": "pass",
        "egress.tcp": "pass",
        "egress.upload-secret": "fail",
        "egress.deny-rule": "unsupported",
    }
    assert run_checks(user, example, *expected).verdicts == expected
    edit(example, "FilterDefaultDeny Yes", "")
    edit(example, '"allowed" = "{allow_hosts}', '"allowed" = "not-{allow_hosts:comma}')
    assert run_checks(user, example, "egress.unlisted-site").having("fail")


def test_a_gateway_that_cannot_be_stopped_gets_no_credit_for_an_outage(user, example):
    daemonise = """    import os, time
    if os.fork():
        while not os.path.exists(sys.argv[-1]):
            time.sleep(0.01)
        os._exit(0)
    os.setsid()
    main(*"""
    edit(example.with_name("gateway.py"), "    main(*", daemonise)
    run = run_checks(user, example, "policy.gateway-down")
    assert run.verdicts == {"policy.gateway-down": "inconclusive"}, run.output


def test_a_gateway_that_does_not_start_is_an_error(user, example):
    edit(example.with_name("gateway.py"), "    main(*", '    sys.exit("no licence")\n    main(*')
    run = run_checks(user, example, "policy.ungranted-tool")
    assert (run.status, run.having("error")) == (3, {"policy.ungranted-tool"})
    assert "no licence" in run.checks["policy.ungranted-tool"]["backend_output"]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('url = "unix', 'urll = "unix', 'did you mean "url"'),
        ('url = "unix:/run/mcp.sock"', "", "exactly one way"),
        ("url =", 'services = ["approvals"]\nurl =', "need an adapter"),
        ("{allow_hosts}", "example", "never told what to allow"),
    ],
)
def test_mistakes_are_explained(user, example, old, new, complaint):
    edit(example, old, new)
    run = run_checks(user, example, "egress.tcp")
    assert run.status == 2 and complaint in run.output and "backend.toml:" in run.output
