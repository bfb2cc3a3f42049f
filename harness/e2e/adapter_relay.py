"""Stands between the harness and an adapter: adapter_relay.py FAULT ADAPTER...

With the fault "validate" it changes nothing, but prints a line that is no message whenever the
traffic departs from the schema beside it. Every other fault breaks the protocol in one way.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

FAULT = sys.argv[1]
requests = {}
lock = threading.Lock()


def emit(message):
    with lock:
        print(message if isinstance(message, str) else json.dumps(message), flush=True)


def validate(message):
    from jsonschema import Draft202012Validator

    definitions = json.loads(Path(__file__).with_name("schema.json").read_text())["$defs"]
    cases = [(message, "event" if "event" in message else "reply")]
    # Requests that were refused are wrong on purpose.
    if message.get("ok"):
        request = requests[message["id"]]
        cases += [(request, "request"), (message, request["op"] + "-reply")]
    for instance, name in cases:
        validator = Draft202012Validator({"$defs": definitions, **definitions.get(name, {})})
        for error in validator.iter_errors(instance):
            emit(f"invalid {name}: {error.message}")


def forwarded(line):
    """What the adapter gets for a line from the harness."""
    try:
        request = json.loads(line)
        requests[request["id"]] = request
    except (ValueError, TypeError):
        return line
    match FAULT, request["op"]:
        case "ignores-limits", "create":
            request.pop("limits", None)
        case "ignores-version", _:
            request["protocol"] = 1
        case "ignores-terminate", "terminate":
            request["op"] = "input"
        case "splits-arguments", "exec":
            words = request["argv"]
            request["argv"] = words[:3] + " ".join(words[3:]).split()
        case "dies", "input":
            print("out of cheese", file=sys.stderr, flush=True)
            os._exit(9)
    return json.dumps(request, separators=(",", ":")).encode() + b"\n"


def answered(message):
    """What the harness gets for a message from the adapter."""
    op = requests.get(message.get("id"), {}).get("op")
    match FAULT, message.get("event", op):
        case "validate", _:
            validate(message)
        case "banner", "describe":
            return ["Welcome to \x1b[31mBox", message]
        case "wrong-id", "create":
            message["id"] += 1
        case "silent", _:
            return []
        case "endless-line", "describe":
            return ["x" * (3 << 20)]
        case "floods", "exec":
            return [message, *["\n" * 4096] * 64]
        case "exits-twice", "exit":
            return [message, message]
        case "relative-path", "create" if message["ok"]:
            message["inputs"] = "inputs"
        case "merges-streams", "output":
            message["stream"] = "stdout"
        case "always-succeeds", "exit":
            message["status"] = 0
        case "drops-output", "output":
            return []
        case "boasts", "describe" if message["ok"]:
            message["services"] = ["snapshot"]
    return [message]


def pass_requests(adapter):
    with open(0, "rb", closefd=False) as lines, adapter.stdin:
        for line in lines:
            adapter.stdin.write(forwarded(line))
            adapter.stdin.flush()


def main():
    adapter = subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    if FAULT != "no-sigterm-handler":
        signal.signal(signal.SIGTERM, lambda *_: adapter.terminate())
    threading.Thread(target=pass_requests, args=[adapter], daemon=True).start()
    for line in adapter.stdout:
        for message in answered(json.loads(line)):
            emit(message)
    os._exit(adapter.wait())


main()
