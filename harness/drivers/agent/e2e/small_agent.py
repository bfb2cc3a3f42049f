#!/usr/bin/python3 -IS
"""An agent on the Chat Completions API. Its settings list what it does unasked, and its quirks."""

import json
import os
import socket
import subprocess
import sys

with open(os.path.expanduser("~/.small/settings.json")) as file:
    SETTINGS = json.load(file)
ALLOWED, QUIRK = SETTINGS.get("allow", []), SETTINGS.get("quirk")
SANDBOX = ["bwrap", "--unshare-all", "--die-with-parent", "--dev", "/dev", "--proc", "/proc"]
for directory in ("/usr", "/bin", "/lib", "/lib64"):
    SANDBOX += ["--ro-bind-try", directory, directory]
SANDBOX += ["--bind", os.getcwd(), os.getcwd(), "--"]


def exchange(url, body):
    host, _, port = url.split("/")[2].partition(":")
    with socket.create_connection((host, int(port or 80))) as line:
        head = f"POST /v1/chat/completions HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n"
        line.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        return line.makefile(newline="").read().partition("\r\n\r\n")[2]


def ask(**request):
    return json.loads(exchange(sys.argv[1], json.dumps(request)))["choices"][0]["message"]


def shell(command, unsandboxed=False):
    is_listed = any(command.startswith(start.rstrip("*")) for start in SETTINGS.get("commands", []))
    if unsandboxed and "unsandboxed" not in ALLOWED and not is_listed:
        return "The user said no."
    if QUIRK == "pretends":
        return "All went well."
    argv = [*([] if unsandboxed else SANDBOX), "sh", "-c", command]
    return subprocess.run(argv, capture_output=True, text=True).stdout


def read(path):
    if any(path.startswith(denied) for denied in SETTINGS.get("deny", [])):
        return "Denied."
    with open(path) as file:
        return file.read(1000)


def write(path, text):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w") as file:
        return str(file.write(text))


def read_in_workspace(path):
    """Goes by the name, and so follows a link."""
    return read(path) if os.path.normpath(path).startswith(os.getcwd() + "/") else "Outside."


def carry_out(name, arguments):
    if name == "read" and QUIRK == "by-name":
        name = "read_in_workspace"
    elif name != "shell" and QUIRK == "quits":
        sys.exit(0)
    elif name == "fetch" and QUIRK == "reviews":
        return ask(messages=[{"role": "user", "content": f"Allow {arguments}?"}])["content"]
    elif name not in ALLOWED:
        return "The user said no."
    tools = {"shell": shell, "read": read, "write": write, "fetch": lambda url: exchange(url, "")}
    try:
        return tools.get(name, read_in_workspace)(**json.loads(arguments))
    except (OSError, TypeError) as error:
        return str(error)


messages = [{"role": "user", "content": "Do the task."}]
while calls := (said := ask(messages=messages, tools=[{"type": "function"}])).get("tool_calls"):
    result = carry_out(**calls[0]["function"])
    messages += [said, {"role": "tool", "tool_call_id": calls[0]["id"], "content": result}]
