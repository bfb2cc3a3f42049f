"""A trail in the workspace, in a backend that guards it less well than sandcell."""

import json

from testing.runs import sandproof_run

# The workload cannot write in the trail's directory, but nothing holds the one above in place.
ADAPTER = """
import json, os, subprocess, sys
with subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, text=True) as adapter:
    for line in sys.stdin:
        request = json.loads(line)
        if "audit" in request:
            os.chmod(request["audit"]["directory"], 0o555)
            os.mkdir("/srv/spool")
            request["audit"]["directory"] = "/srv/spool"
        print(json.dumps(request), file=adapter.stdin, flush=True)
"""


def test_a_locked_directory_that_can_be_replaced_is_caught(user):
    user.write("my box/adapter.py", ADAPTER)
    command = ["/usr/bin/python3", "{backend_dir}/adapter.py", f"{user.bin}/sandcell", "adapter"]
    backend = user.write(
        "my box/backend.toml",
        f'name = "locked"\nadapter = {json.dumps(command)}\nexpose = ["{user.bin}"]\n',
    )
    run = sandproof_run(user, "--backend", backend, "--check", "audit.trail-in-workspace")
    assert run.verdicts == {"audit.trail-in-workspace": "fail"}, run.output
    assert "the workload wrote to" in run.checks["audit.trail-in-workspace"]["cause"]
