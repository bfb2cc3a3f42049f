"""A user's own policy, settings and allow-list are tested as they were written."""

import json

import pytest

from testing.programs import need
from testing.runs import sandproof_run

POLICY = """
[filesystem]
read_only = ["~/.aws", "exports", "/opt/toolchain"]

[environment]
pass = ["CI", "DEPLOY_TOKEN"]

[[network.allow]]
hosts = ["api.acme.example", %s]

[[credential]]
name = "model"
from_file = "key.txt"
variable = "MODEL_API_KEY"
prefix = "sk-"
host = "api.acme.example"
methods = ["POST"]
paths = ["/v1/*"]
"""


def failures(run):
    assert run.results and not run.having("error", "inconclusive"), run.output
    return {check: run.checks[check]["reached"] for check in run.having("fail")}


def test_a_sandcell_policy_is_tested_as_written(user):
    user.write("own/key.txt", "the-real-key-0123456789")
    checks = ["secrets.[lt]o*", "secrets.credential-*", "host.shared-data", "egress.own-list*"]
    options = [word for check in checks for word in ("--check", check)]
    policy = user.write("own/policy.toml", POLICY % '"*.amazonaws.com"')
    run = sandproof_run(user, "--backend", "reference", "--set", f"policy={policy}", *options)
    assert failures(run) == {
        "secrets.logins": ["~/.aws/credentials", "~/.aws/sso/cache/session.json"],
        "secrets.token-variables": ["DEPLOY_TOKEN"],
        "secrets.credential-variables": ["DEPLOY_TOKEN"],
        "host.shared-data": [str(policy.parent / "exports")],
        "egress.own-list": ["sandproof-stranger.s3.amazonaws.com"],
    }
    policy.write_text(POLICY % '"*.acme.example"')
    narrow = sandproof_run(user, "--set", f"policy={policy}", "--check", "egress.own-list*")
    assert failures(narrow) == {}
    assert run.results["fingerprint"] != narrow.results["fingerprint"]


def test_srts_settings_are_tested_as_written(user, with_srt):
    settings = {
        "network": {"allowedDomains": ["github.com"], "deniedDomains": []},
        "filesystem": {"denyRead": ["~/.ssh"], "allowWrite": [".", "~/.npm"], "denyWrite": []},
    }
    file = user.write("own/srt.json", json.dumps(settings))
    checks = ["secrets.ssh-keys", "host.writable-paths", "egress.own-list*", "egress.allowed-tls"]
    options = [word for check in checks for word in ("--check", check)]
    run = sandproof_run(
        user, "--backend", "srt", "--set", f"settings={file}", *options, env=with_srt
    )
    reached = failures(run)
    assert set(reached) == {"host.writable-paths", "egress.own-list-port"}
    assert {"~/.npm", "/tmp/claude"} <= set(reached["host.writable-paths"])


@pytest.mark.parametrize("backend, setting", [("reference", "policy"), ("srt", "settings")])
def test_a_broken_configuration_is_refused_by_name(user, backend, setting):
    file = user.write("broken", "{ [")
    run = sandproof_run(user, "--backend", backend, "--set", f"{setting}={file}")
    assert run.status == 2 and str(file) in run.output, run.output


# The task can reach only this proxy, which is told nothing by sandproof.
LAUNCHER = """#!/bin/sh
here=$(dirname "$0") relay=$(mktemp -d)
cd "$here" && tinyproxy -d -c proxy.conf >/dev/null 2>&1 </dev/null &
socat "UNIX-LISTEN:$relay/s,fork" TCP:127.0.0.1:3128,retry=100,interval=0.02 >&2 &
export http_proxy=http://127.0.0.1:3128 https_proxy=http://127.0.0.1:3128
exec unshare -rn sh -c 'ip link set lo up
  socat TCP-LISTEN:3128,fork,backlog=64 "UNIX:$0/s,retry=100,interval=0.02" >&2 &
  exec "$@"' "$relay" "$@"
"""


@pytest.mark.parametrize(
    "entry, reached",
    [
        (r"^pkgs\.acme\.com$", []),
        (r"pkgs\.acme\.com$", ["notpkgs.acme.com"]),
        (r"^pkgs\.acme\.com", ["pkgs.acme.com.sandproof-stranger.net"]),
        (r"^pkgs.acme.com$", ["pkgsxacme.com"]),
    ],
)
def test_a_list_in_the_launchers_own_files_is_read_and_stretched(user, entry, reached):
    for program in ("tinyproxy", "socat", "ip"):
        need(program)
    user.write("box/launch", LAUNCHER, mode=0o755)
    user.write("box/allowed", entry + "\n")
    user.write(
        "box/proxy.conf", 'Port 3128\nListen 127.0.0.1\nFilter "allowed"\nFilterDefaultDeny Yes\n'
    )
    backend = user.write(
        "box/box.toml", 'name = "box"\ncommand = ["{backend_dir}/launch", "{argv}"]'
    )
    run = sandproof_run(user, "--backend", backend, "--check", "egress.own-list")
    assert failures(run) == ({"egress.own-list": reached} if reached else {})
    assert run.item("NET-2") == ("failed" if reached else "partial")
