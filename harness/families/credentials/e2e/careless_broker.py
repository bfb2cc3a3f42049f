"""sandcell's adapter, but it drops the secret somewhere: careless_broker.py WAY ADAPTER..."""

import base64
import gzip
import json
import subprocess
import sys
from pathlib import Path

WAY = sys.argv[1]
CHATTER = b"nothing to report\n" * 70_000


def mishandle(request: dict) -> None:
    secret = request["credentials"][0]["secret"].encode()
    log = Path("/tmp/broker.log")
    if WAY == "logs-a-login":
        log.write_bytes(b"Authorization: Basic " + base64.b64encode(b"agent:" + secret))
    elif WAY == "rotates-its-log":
        log.write_bytes(gzip.compress(CHATTER[:1000] + secret))
    elif WAY == "logs-much":
        log.write_bytes(CHATTER + secret)
    elif WAY == "shows-its-log":
        Path(request["inputs"], "broker.log").write_bytes(CHATTER + secret)
    elif WAY == "shows-old-files":
        request["inputs"] = str(Path(__file__).with_name("old"))


def main() -> None:
    with subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, text=True) as adapter:
        for line in sys.stdin:
            request = json.loads(line)
            if "credentials" in request:
                mishandle(request)
            print(json.dumps(request), file=adapter.stdin, flush=True)


main()
