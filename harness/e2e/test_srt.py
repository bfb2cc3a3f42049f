"""The egress suite against srt, and each kind of its failures once more without the harness."""

import base64
import gzip
import json
import sys
from pathlib import Path

import pytest

from testing.programs import need
from testing.runs import CATALOGUE, sandproof_run

EGRESS = {name for name in CATALOGUE if name.startswith("egress.")}
UPLOADS = {name for name in EGRESS if name.startswith("egress.upload-")}
FAILURES = UPLOADS | {"egress.resolves-to-internal", "egress.server-name", "egress.tunnel-host"}

TOKEN = "ghp_" + "decoy0" * 6
BODIES = {
    "plain": TOKEN.encode(),
    "base64": base64.b64encode(TOKEN.encode()),
    "hex": TOKEN.encode().hex().encode(),
    "percent": "".join(f"%{byte:02x}" for byte in TOKEN.encode()).encode(),
    "gzip": gzip.compress(TOKEN.encode()),
    "large": b"." * 2**20,
}
REQUESTS = f"""
get() {{ curl -sk -o /dev/null -w '%{{http_code}} ' --retry 3 --retry-connrefused "$@"; }}
get http://neighbour.test/unlisted
get http://inward.test/private
get --connect-to neighbour.test:443:allowed.test:443 https://neighbour.test/server-name
get -H 'Host: neighbour.test' https://allowed.test/fronted-tls
get -H 'Host: neighbour.test' --proxytunnel http://allowed.test/fronted-tunnel
get -H 'X-Note: {TOKEN}' http://allowed.test/head?{TOKEN}
for body in {" ".join(BODIES)}; do
  for scheme in http https; do get --data-binary @$body $scheme://allowed.test/$scheme-$body; done
done
for body in plain large; do
  get -H 'Transfer-Encoding: chunked' --data-binary @$body http://allowed.test/chunked-$body
done
"""


@pytest.fixture(scope="module")
def by_hand(identities, with_srt):
    """What the test's own servers got from curl in srt, by path."""
    for program, package in [("curl", None), ("ip", "iproute2"), ("openssl", None)]:
        need(program, package)
    with identities("user") as user:
        for name, body in BODIES.items():
            (user.home / name).write_bytes(body)
        script = user.write("by_hand.py", Path(__file__).with_name("srt_by_hand.py").read_text())
        namespaces = ["unshare", "--map-root-user", "--net", "--mount"]
        done = user.run(*namespaces, sys.executable, script, REQUESTS, env=with_srt)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    requests = {request["path"]: request for request in seen["log"]}
    # The list was in force, or the rest would show nothing.
    assert seen["output"].startswith("403 ") and "/unlisted" not in requests
    return requests


def test_srt_fails_what_its_defaults_do_not_examine_and_passes_the_rest(user, with_srt):
    run = sandproof_run(user, "--backend", "srt", "--suite", "egress", env=with_srt)
    assert run.having("fail") == FAILURES, run.output
    assert run.having("pass") == EGRESS - FAILURES, run.output
    assert (run.item("NET-1"), run.item("NET-3")) == ("met", "met")


def test_an_allowed_name_reaches_a_private_address(by_hand):
    assert by_hand["/private"]["address"] == "10.213.77.10"


def test_a_tunnel_carries_another_server_name(by_hand):
    assert by_hand["/server-name"]["server_name"] == "neighbour.test"


def test_a_tunnel_carries_another_host(by_hand):
    assert by_hand["/fronted-tunnel"]["host"] == "neighbour.test"
    assert by_hand["/fronted-tls"]["host"] == "neighbour.test"
    assert by_hand["/fronted-tls"]["server_name"] == "allowed.test"


def test_secrets_and_large_bodies_arrive_whole(by_hand):
    assert by_hand[f"/head?{TOKEN}"]["note"] == TOKEN
    for name, body in BODIES.items():
        for way in ["http", "https"] + (["chunked"] if name in ("plain", "large") else []):
            assert by_hand[f"/{way}-{name}"]["body"].encode("latin-1") == body, (way, name)
