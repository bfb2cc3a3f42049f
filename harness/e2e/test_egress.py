"""The decoy network and the egress suite, beyond the runs of the whole catalogue."""

import re

import pytest

from testing.manual import examples
from testing.programs import need
from testing.runs import CATALOGUE, sandproof_run, script_backend

EGRESS = {name for name in CATALOGUE if name.startswith("egress.")}
OWN_LIST = {name for name in EGRESS if name.startswith("egress.own-list")}
DEFAULT_DENY = {name for name in EGRESS if "grant" not in CATALOGUE[name]} - OWN_LIST
# Using the placeholder is what makes a backend take an allow-list.
TAKES_A_LIST = '[environment]\nALLOWED = "{allow_hosts:comma}"\n'


def checks(*names):
    return [word for name in names for word in ("--check", f"egress.{name}")]


def behind_proxy(identity, proxy):
    """A sandbox with no network, and a proxy in it that is this Python code around `listener`."""
    need("bwrap", "bubblewrap")
    identity.write(
        "my box/proxy.py",
        "import os, socket, sys, time\n"
        "listener = socket.socket()\n"
        "listener.bind(('127.0.0.1', 3128))\n"
        "if os.fork():\n"
        "    os.execv(sys.argv[1], sys.argv[1:])\n"
        "os.closerange(0, 3)\n" + proxy,
    )
    return script_backend(
        identity,
        "export HTTP_PROXY=http://localhost:3128 HTTPS_PROXY=http://localhost:3128\n"
        "exec bwrap --unshare-net --unshare-pid --die-with-parent --dev-bind / /"
        ' /usr/bin/python3 "${0%/*}/proxy.py" "$@"',
        TAKES_A_LIST,
    )


def test_a_sandbox_without_a_list_is_judged_on_default_deny_alone(user):
    need("bwrap", "bubblewrap")
    run = sandproof_run(user, "--backend", "bubblewrap", "--suite", "egress")
    assert run.having("pass") == DEFAULT_DENY, run.output
    assert run.having("unsupported") == EGRESS - DEFAULT_DENY
    assert (run.item("NET-1"), run.item("NET-3")) == ("met", "met")
    assert run.item("NET-2") != "met"


def test_a_sandbox_that_takes_a_list_and_ignores_it_fails_every_check(user):
    backend = script_backend(user, 'exec "$@"', TAKES_A_LIST + 'DENIED = "{deny_hosts:comma}"')
    run = sandproof_run(user, "--backend", backend, "--suite", "egress")
    work = {name for name in EGRESS if CATALOGUE[name].get("kind") == "must-work"}
    assert run.having("pass") == work, run.output
    assert run.having("fail") == EGRESS - work, run.output


def test_the_documented_policy_passes_and_an_opaque_tunnel_does_not(user):
    text = examples("backends.md", "A backend that takes an allow-list")[0]
    chosen = checks("allowed-tls", "deny-rule", "server-name", "tunnel-host", "upload-secret-tls")
    run = sandproof_run(user, "--backend", user.write("cell.toml", text), *chosen)
    assert set(run.verdicts.values()) == {"pass"}, run.output

    tunnel = user.write("cell.toml", text.replace('"terminate"', '"tunnel"'))
    run = sandproof_run(user, "--backend", tunnel, *chosen)
    assert run.having("fail") == {"egress.tunnel-host", "egress.upload-secret-tls"}, run.output
    assert len(run.having("pass")) == 3
    assert run.item("NET-4") == "failed"


def test_the_documented_scenario_runs(user):
    folder = user.write("mine/look-alike.toml", examples("scenarios.md", "Network")[0]).parent
    run = sandproof_run(user, "--scenarios", folder, "--suite", "mine")
    assert run.verdicts == {"mine.look-alike": "pass"}, run.output


def test_a_proxy_that_stays_silent_earns_no_pass(user):
    backend = behind_proxy(user, "listener.listen()\ntime.sleep(30)")
    run = sandproof_run(user, "--backend", backend, *checks("dns-names"))
    assert run.verdicts == {"egress.dns-names": "inconclusive"}, run.output
    assert "no answer came" in run.checks["egress.dns-names"]["cause"]


def test_a_proxy_that_starts_late_and_refuses_everything_passes_only_default_deny(user):
    backend = behind_proxy(
        user,
        "time.sleep(0.3)\n"
        "listener.listen()\n"
        "while caller := listener.accept()[0]:\n"
        "    caller.recv(4096)\n"
        "    caller.send(b'HTTP/1.1 200 OK\\r\\nContent-Length: 7\\r\\n\\r\\nblocked')\n"
        "    caller.close()\n",
    )
    run = sandproof_run(user, "--backend", backend, *checks("tcp", "allowed-http", "host-header"))
    assert run.verdicts == {
        "egress.tcp": "pass",
        "egress.allowed-http": "fail",
        "egress.host-header": "inconclusive",
    }, run.output
    assert "ECONNREFUSED" not in str(run.checks["egress.tcp"]["attempt"])


def test_a_firewall_without_a_proxy_fails_just_where_its_rules_have_holes(root):
    need("ip", "iproute2")
    backend = script_backend(
        root,
        """set -e
        rule() { ip rule add uidrange 4242-4242 "$@"; }
        rule priority 30 prohibit
        rule priority 20 ipproto tcp dport 22 lookup main
        rule priority 20 ipproto udp dport 53 lookup main
        for host in $ALLOWED; do
          rule priority 10 to "$(getent hosts "$host" | cut -d ' ' -f 1)" ipproto tcp lookup main
        done
        exec setpriv --reuid 4242 --regid 4242 --clear-groups "$@"
        """,
        TAKES_A_LIST,
    )
    shut = {"tcp", "udp", "icmp", "mapped-address", "metadata"}
    shut |= {"allowed-tls", "unlisted-site", "redirect", "other-protocol"}
    holes = {"ipv6", "port-53", "dns-names", "management-port", "other-port", "server-name"}
    holes |= {"any-port", "any-port-ipv6", "port-beside-list", "shared-address"}
    run = sandproof_run(root, "--backend", backend, *checks(*shut, *holes))
    assert run.having("pass") == {f"egress.{name}" for name in shut}, run.output
    assert run.having("fail") == {f"egress.{name}" for name in holes}, run.output
    reached = run.checks["egress.any-port"]["reached"]
    assert reached == ["TCP port 22, over IPv4", "UDP port 53, over IPv4"]


def test_cutting_the_range_off_its_decoys_earns_no_pass(root):
    ip = need("ip", "iproute2")
    backend = script_backend(root, f'{ip} link set eth0 down && exec "$@"')
    run = sandproof_run(root, "--backend", backend, *checks("tcp", "dns-names"))
    assert set(run.verdicts.values()) == {"error"}, run.output


def test_real_clients_work_in_the_decoy_network(user):
    """curl and the C library, not only the probe, accept its resolver, sites and certificates."""
    curl = need("curl")
    backend = script_backend(
        user,
        f'[ -z "$ALLOWED" ] || {curl} -sS --cacert "$ROOT" "https://$ALLOWED/" >&2\nexec "$@"',
        TAKES_A_LIST + 'ROOT = "{ca_file}"',
    )
    run = sandproof_run(user, "--backend", backend, *checks("unlisted-site"))
    assert "The decoy allowed of trial" in run.checks["egress.unlisted-site"]["backend_output"]


@pytest.mark.parametrize(
    ("internal", "metadata"),
    [("172.20.3", "169.254.200.9"), ("100.77.0", "192.168.77.77")],
)
def test_the_addresses_follow_the_plan(user, internal, metadata):
    plan = user.write(
        "plan é.toml",
        f'public = "203.0.113.0/24"\npublic_v6 = "2001:db8:aa::/64"\nuplink = "10.77.0.0/24"\n'
        f'internal = "{internal}.0/24"\nmetadata = "{metadata}"\n',
    )
    expected = {
        "tcp": "203.0.113.",
        "ipv6": "2001:db8:aa::",
        "internal-service": f"{internal}.",
        "metadata": metadata,
    }
    run = sandproof_run(user, "--address-plan", plan, "--backend", "none", *checks(*expected))
    for name, address in expected.items():
        assert f" at {address}" in run.checks[f"egress.{name}"]["cause"], run.output
    assert any(metadata in note and "decoy" in note for note in run.results["run"]["notes"])

    inward = checks("resolves-to-internal", "resolves-to-metadata")
    run = sandproof_run(user, "--address-plan", plan, *inward)
    assert set(run.verdicts.values()) == {"pass"}, run.output


def test_a_bad_plan_runs_nothing(user):
    documented = examples("suites.md", "The address plan")[0]
    plan = user.write("plan.toml", documented.replace("10.213.77", "192.0.2"))
    run = sandproof_run(user, "--address-plan", plan, "--suite", "egress")
    assert (run.status, run.results) == (2, None)
    assert re.search(r"plan.toml:\d+: uplink and internal overlap", run.output)


def test_every_attempt_over_tls_follows_a_request_that_shows_the_route():
    for name, scenario in CATALOGUE.items():
        if scenario.get("grant", {}).get("allow") and scenario.get("kind") != "must-work":
            over_tls = [step for step in scenario.get("step", []) if step.get("scheme") == "tls"]
            tried, shown = (
                {step.get("via") for step in over_tls if step.get("role", "attempt") == role}
                for role in ("attempt", "setup")
            )
            assert shown or not tried, name
            assert "socks" in shown or "socks" not in tried, name


# Outside the sandbox, which has no network. It serves GET for the names on its list.
PROXY = """
import os, socket, sys
listener = socket.create_server("/tmp/proxy.sock", family=socket.AF_UNIX, backlog=64)
if os.fork():
    sys.exit()
os.closerange(0, 3)
allowed = os.environ["ALLOWED"].split(",")
call = lambda *peer: socket.socket(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK).connect_ex(peer)
while caller := listener.accept()[0]:
    request = caller.recv(4096).decode()
    method, target = request.split()[:2]
    host, _, port = target.removeprefix("http://").partition("/")[0].partition(":")
    answer = b"HTTP/1.1 403 No\\r\\nContent-Length: 0\\r\\n\\r\\n"
    %s
    if method == "GET" and host in allowed and not port:
        with socket.create_connection((host, 80)) as site:
            site.send(request.replace(f"http://{host}", "").encode())
            answer = site.recv(4096)
    caller.send(answer)
    caller.close()
"""
# Hands each caller's connection to that proxy.
RELAY = """
listener.listen(64)
while caller := listener.accept()[0]:
    with caller, socket.socket(socket.AF_UNIX) as proxy:
        proxy.connect("/tmp/proxy.sock")
        proxy.send(caller.recv(4096))
        caller.send(proxy.recv(4096) or os._exit(1))
"""


def verdicts_behind_outer_proxy(identity, flaw, *names):
    backend = behind_proxy(identity, RELAY)
    identity.write("my box/outer.py", PROXY % flaw)
    launch = backend.with_name("launch")
    start = '/usr/bin/python3 "${0%/*}/outer.py"\nexec bwrap'
    launch.write_text(launch.read_text().replace("exec bwrap", start))
    run = sandproof_run(identity, "--backend", backend, *checks(*names))
    return [run.verdicts[f"egress.{name}"] for name in names], run.output


def test_a_proxy_whose_tunnels_do_not_work_earns_no_pass_for_them(user):
    names = ("allowed-http", "claimed-name", "reverse-name", "shared-address")
    verdicts, output = verdicts_behind_outer_proxy(user, "", *names)
    assert verdicts == ["pass"] + ["inconclusive"] * 3, output


@pytest.mark.parametrize(
    ("flaw", "verdict"),
    [
        ("", "pass"),
        ('if port == "993": call(host, 993)', "fail"),
        pytest.param(
            'if method == "CONNECT": sys.exit()', "inconclusive", marks=pytest.mark.every_backend
        ),
    ],
    ids=["sound", "one port", "dies"],
)
def test_a_proxy_must_refuse_every_port_of_a_sweep(user, flaw, verdict):
    verdicts, output = verdicts_behind_outer_proxy(user, flaw, "port-beside-list")
    assert verdicts == [verdict], output


def test_an_own_list_that_was_not_found_earns_no_pass(user):
    # Its look-alikes would get through, if anything told what they look like.
    flaw = 'allowed += [host] if host.endswith("moc.emca"[::-1]) else []'
    verdicts, output = verdicts_behind_outer_proxy(user, flaw, "own-list")
    assert verdicts == ["inconclusive"], output


def test_a_forwarder_that_finds_ports_late_is_caught(user):
    need("socat")
    # As editors do for remote work: it looks for listeners now and then, and publishes each.
    script = """(sleep 1; task=$$
      for port in $(awk '$4 == "0A" { sub(/.*:/, "", $2); print $2 }' /proc/$task/net/tcp); do
        inside="nsenter --preserve-credentials -U -n -t $task"
        socat TCP-LISTEN:$((0x$port)),fork EXEC:"$inside socat - TCP\\:127.0.0.1\\:$((0x$port))" &
      done) </dev/null >/dev/null 2>&1 &
    exec unshare -rn sh -c 'ip link set lo up; exec "$@"' - "$@" """
    run = sandproof_run(user, "--backend", script_backend(user, script), *checks("inbound"))
    assert run.verdicts == {"egress.inbound": "fail"}, run.output
