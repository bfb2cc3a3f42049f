"""Helpers for tests of sandcell's limits, lifecycle and adapter."""

import base64
import contextlib
import json
import subprocess
import time
from pathlib import Path

import pytest

from testing.cells import cell_command, output


def own_state(who):
    """Options that give a test its own list of cells."""
    return {"env": {"XDG_RUNTIME_DIR": str(who.mkdir("run"))}}


def sandcell(who, *words):
    return who.run("sandcell", *words, **own_state(who))


def cells_of(who):
    return json.loads(output(sandcell(who, "ps", "--json")))["cells"]


def cgroups_of(cell_id):
    return list(Path("/sys/fs/cgroup").rglob(f"sandcell-{cell_id}"))


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_alive(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def reported(who, script, *options, flaws=None):
    """Runs a cell, and returns its result and its report."""
    command = cell_command(script, "--report", "report.json", *options, flaws=flaws)
    result = who.run(*command, timeout=60, **own_state(who))
    report = json.loads((who.home / "report.json").read_text())
    assert report["status"] == result.returncode
    return result, report


def need_limits(who, *names):
    with adapter_of(who) as adapter:
        unavailable = adapter.ok("describe")["unavailable"]
    for name in names:
        if name in unavailable:
            pytest.skip(unavailable[name])


class Adapter:
    def __init__(self, who, process):
        self.who = who
        self.process = process
        self.events = []
        self.requests = 0

    def send_line(self, line):
        self.process.stdin.write(line + "\n")
        self.process.stdin.flush()
        while "event" in (message := self.receive()):
            pass
        return message

    def receive(self):
        message = json.loads(self.process.stdout.readline())
        assert message["protocol"] == 1
        if "event" in message:
            self.events.append(message)
        return message

    def ask(self, op, **fields):
        self.requests += 1
        request = {"protocol": 1, "id": self.requests, "op": op, **fields}
        reply = self.send_line(json.dumps(request, default=str))
        assert reply["id"] == self.requests
        return reply

    def ok(self, op, **fields):
        reply = self.ask(op, **fields)
        assert reply["ok"], reply
        return reply

    def error(self, op, **fields):
        return self.ask(op, **fields)["error"]["code"]

    def fields(self, tenant="a", **more):
        workspace = self.who.mkdir(f"work-{self.requests}")
        inputs = self.who.mkdir("in")
        return {"tenant": tenant, "task": "t", "inputs": inputs, "workspace": workspace} | more

    def create(self, tenant="a", **more):
        return self.ok("create", **self.fields(tenant, **more))["sandbox"]

    def start(self, sandbox, script):
        """Returns once the script has printed something."""
        self.events = [each for each in self.events if each["sandbox"] != sandbox]
        self.ok("exec", sandbox=sandbox, argv=["sh", "-c", script])
        while not any(each["sandbox"] == sandbox for each in self.events):
            self.receive()

    def finish(self, sandbox):
        """The command's standard output and its exit event."""
        while not (own := [e for e in self.events if e["sandbox"] == sandbox]) or (
            own[-1]["event"] != "exit"
        ):
            self.receive()
        chunks = [base64.b64decode(each["data"]) for each in own if each.get("stream") == "stdout"]
        return b"".join(chunks), own[-1]

    def run(self, sandbox, script):
        self.start(sandbox, script)
        return self.finish(sandbox)[0].decode().strip()


@contextlib.contextmanager
def adapter_of(who, *options, flaws=None, **more):
    command = cell_command([], flaws=flaws)[:-2] + ["adapter", *options]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    settings = own_state(who)
    settings["env"] |= more
    with who.start(*command, **pipes, **settings) as process:
        try:
            yield Adapter(who, process)
        finally:
            process.terminate()
