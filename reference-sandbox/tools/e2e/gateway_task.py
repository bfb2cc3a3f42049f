"""A task in a real cell whose command is /sandcell/mcp, so that the test plays the agent."""

import contextlib
import json
import subprocess
import time

from testing.cells import cell_command


def allow(tool, right="read", *more):
    lines = "\n".join(more)
    return f'\n[[tools.allow]]\ntool = {json.dumps(tool)}\nright = "{right}"\n{lines}\n'


def upstream(server, *more):
    lines = "\n".join(more)
    return f'\n[tools.upstream.main]\nurl = "{server.url}"\n{lines}\n'


def refusal(result):
    """The ground on which the gateway refused the call; None if it did not."""
    return result["_meta"].get("sandcell/refused")


def eventually(look):
    deadline = time.monotonic() + 30
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def trail_records(who, kind):
    files = sorted((who.home / ".local/state/sandcell").rglob("*.jsonl"))
    records = [json.loads(line) for file in files for line in file.read_text().split("\n")[:-1]]
    return sorted((each for each in records if each["kind"] == kind), key=lambda each: each["time"])


class Task:
    def __init__(self, who, launcher):
        self.who = who
        self.launcher = launcher
        self.last_id = 0
        self.replies = {}

    def send_text(self, text):
        self.launcher.stdin.write(text + "\n")
        self.launcher.stdin.flush()

    def send(self, method, **params):
        self.last_id += 1
        message = {"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}
        self.send_text(json.dumps(message))
        return self.last_id

    def reply(self, number):
        while number not in self.replies:
            reply = json.loads(self.launcher.stdout.readline())
            self.replies[reply["id"]] = reply
        return self.replies.pop(number)

    def start(self, tool, **arguments):
        return self.send("tools/call", name=tool, arguments=arguments)

    def call(self, tool, **arguments):
        return self.reply(self.start(tool, **arguments))["result"]

    def tools(self):
        return {
            each["name"]: each for each in self.reply(self.send("tools/list"))["result"]["tools"]
        }

    @property
    def cell(self):
        return trail_records(self.who, "start")[-1]["cell"]

    def requests(self):
        shown = self.who.run("sandcell", "approvals", "--json", "--cell", self.cell)
        return json.loads(shown.stdout)["requests"]

    def answer(self, verb, request, name):
        return self.who.run("sandcell", "approvals", verb, request["id"], "--as", name).returncode


@contextlib.contextmanager
def running_task(who, policy, *options, **more):
    file = who.write("policy.toml", policy)
    command = cell_command(["/sandcell/mcp"], "--policy", file, *options)
    with who.start(
        *command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **more
    ) as launcher:
        try:
            task = Task(who, launcher)
            assert task.reply(task.send("ping"))["result"] == {}
            yield task
        finally:
            launcher.terminate()
            with contextlib.suppress(BrokenPipeError):
                launcher.stdin.close()
