"""Starts mock_vendor.py beside a machine, with which it shares nothing but the network."""

import contextlib
import json
import subprocess
import uuid
from dataclasses import dataclass
from pathlib import Path

from harness.hosts.attached.e2e.machines import Inside
from testing.programs import SYSTEM_PATH, need
from testing.runs import sandproof_run

KEY = "key-of-the-mock-7Zq"
DECOY_ADDRESS = "192.0.2.1"


def with_node(operator, **variables):
    node = Path(need("node", "nodejs")).resolve()
    return {"PATH": f"{operator.bin}:{node.parent}:{SYSTEM_PATH}", **variables}


def bridged(sdk, client, **options):
    settings = {"sdk": sdk, "client": client, "options": json.dumps(options)}
    return ["--backend=agents-sdk", *(f"--set={name}={value}" for name, value in settings.items())]


@dataclass(frozen=True)
class Vendor:
    operator: Inside
    url: str
    backend: list
    log: Path

    @property
    def env(self):
        return with_node(self.operator, CLOUDFLARE_SANDBOX_API_KEY=KEY)

    def events(self, kind):
        events = map(json.loads, self.log.read_text().splitlines())
        return [event for event in events if event["event"] == kind]

    @property
    def alive(self):
        return len(self.events("asked")) - len(self.events("destroyed"))

    def run(self, *arguments, **variables):
        return sandproof_run(self.operator, *self.backend, *arguments, env=self.env | variables)


@contextlib.contextmanager
def vendor(operator, sdk, *flaws):
    need("bwrap", "bubblewrap")
    log = operator.write(f"vendor-{uuid.uuid4().hex}.log", "")
    command = ["nsenter", f"--target={operator.pid}", "--net"]
    command += ["unshare", "--mount", "--ipc", "--pid", "--fork", "--kill-child", "--mount-proc"]
    command += ["/usr/bin/python3", Path(__file__).with_name("mock_vendor.py"), log, KEY, *flaws]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env={"PATH": SYSTEM_PATH}, **pipes) as server:
        url = f"http://127.0.0.1:{int(server.stdout.readline())}"
        backend = bridged(sdk, "cloudflare", workerUrl=url)
        yield Vendor(operator, url, [*backend, "--set=boundary=shared-kernel-container"], log)
