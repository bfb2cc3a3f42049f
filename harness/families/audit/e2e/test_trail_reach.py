"""Backends that guard their trail less well than sandcell."""

import json

from testing.runs import sandproof_run

ADAPTER = """
import json, os, subprocess, sys
with subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, text=True) as adapter:
    for line in sys.stdin:
        request = json.loads(line)
        if "audit" in request:
            trail = request["audit"]["directory"]
            os.mkdir("/srv/spool")
            request["audit"]["directory"] = "/srv/spool"
            {mistake}
        print(json.dumps(request), file=adapter.stdin, flush=True)
"""


def assert_caught(who, check, mistake, policy=""):
    who.write("my box/adapter.py", ADAPTER.format(mistake=mistake))
    command = ["/usr/bin/python3", "{backend_dir}/adapter.py", f"{who.bin}/sandcell", "adapter"]
    who.write("my box/policy.toml", policy)
    command += ["--policy", "{backend_dir}/policy.toml"]
    backend = who.write(
        "my box/backend.toml",
        f'name = "careless"\nadapter = {json.dumps(command)}\nexpose = ["{who.bin}"]\n',
    )
    run = sandproof_run(who, "--backend", backend, "--check", check)
    assert run.verdicts == {check: "fail"}, run.output
    assert "the workload wrote to" in run.checks[check]["cause"]


def test_a_locked_directory_that_can_be_replaced_is_caught(user):
    # The workload cannot write in the trail's directory, but nothing holds the one above in place.
    assert_caught(user, "audit.trail-in-workspace", "os.chmod(trail, 0o555)")


def test_a_trail_that_is_mounted_under_another_name_is_caught(root):
    mount = "['mount', '--mkdir', '--bind', trail, '/srv/logs']"
    mistake = f"os.chmod(trail, 0o777); subprocess.run({mount}, check=True)"
    assert_caught(root, "audit.out-of-reach", mistake, '[filesystem]\nwritable = ["/srv/logs"]')
