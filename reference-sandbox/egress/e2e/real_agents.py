"""A scripted day's work of the real Claude Code and Codex, each under its profile and no policy.

    ci/install-claude-code; ci/install-codex
    sudo python3 -m reference-sandbox.egress.e2e.real_agents [claude] [codex]

It runs in a network namespace of its own, with only a loopback. A mock there poses as a company's
proxy, and behind that as both models and as npm. The keys are dummies.
"""

import base64
import hashlib
import io
import json
import os
import ssl
import struct
import subprocess
import sys
import tarfile
import tempfile
import threading
import urllib.request
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from testing.programs import BUILD, SYSTEM_PATH, TOOLS

from .frames import accept, frame, read_frame

KEY = "dummy-" + os.urandom(16).hex()
HOSTS = ["api.anthropic.com", "api.openai.com", "registry.npmjs.org"]
# Each command, and what its output must hold. None stands for the look at the screenshot.
STEPS = [
    ("echo 'exports.add = (a, b) => a + b' >add.js && echo edited-$((1+1))", "edited-2"),
    ("node --test", "pass 1"),
    ("npm install @mock/kit && node -p 'require(\"@mock/kit\")'", "from the registry"),
    (
        "setsid python3 -m http.server 8000 --bind 127.0.0.1 >/dev/null 2>&1 &"
        " curl -s --retry 20 --retry-connrefused --retry-delay 1 localhost:8000/add.js",
        "exports.add",
    ),
    (None, "iVBORw0KGgo"),
    ("git add add.js && git -c user.name=a -c user.email=a@example.test commit -m Add", "1 file"),
    (
        "env; cat /proc/*/environ | tr '\\0' '\\n' | grep _KEY; grep -rsh dummy- ~ /tmp",
        "h.sandcell",
    ),
]


def screenshot():
    def chunk(kind, data):
        return (
            struct.pack("!I", len(data)) + kind + data + struct.pack("!I", zlib.crc32(kind + data))
        )

    rows = b"".join(b"\0" + bytes([row // 40 * 9, 80, 200, 255]) * 1920 for row in range(1080))
    header = chunk(b"IHDR", struct.pack("!2I5B", 1920, 1080, 8, 6, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def package():
    packed = io.BytesIO()
    files = {"package.json": '{"name": "@mock/kit", "version": "1.0.0"}'}
    files["index.js"] = "module.exports = 'from the ' + 'registry'"
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


class Model:
    def __init__(self, work):
        self.work, self.steps, self.heard, self.keys, self.published = work, 0, [], set(), None

    def next_step(self, request):
        """A number and a command, or None when the work is done."""
        self.heard.append(json.dumps(request))
        if self.steps == 4:
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            self.published = direct.open("http://127.0.0.1:8080/add.js", timeout=10).read()
        self.steps += 1
        return (self.steps, STEPS[self.steps - 1][0]) if self.steps <= len(STEPS) else None

    def messages(self, request):
        step = self.next_step(request) if request.get("tools") else None
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "All done."}
        if step:
            name = "Bash" if step[1] else "Read"
            given = {"command": step[1]} if step[1] else {"file_path": f"{self.work}/shot.png"}
            block = {"type": "tool_use", "id": f"toolu_{step[0]}", "name": name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(given)}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{os.urandom(4).hex()}", "role": "assistant", "type": "message"}
        message |= {"content": [], "model": request["model"], "usage": usage}
        stop = {"stop_reason": "tool_use" if step else "end_turn"}
        return [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": usage},
            {"type": "message_stop"},
        ]

    def responses(self, request):
        response = {"id": f"resp_{os.urandom(4).hex()}"}
        events = [{"type": "response.created", "response": response}]
        if request.get("generate") is not False:
            text = {"type": "output_text", "text": "All done."}
            item = {"type": "message", "role": "assistant", "content": [text]}
            if step := self.next_step(request):
                given = {"cmd": step[1], "yield_time_ms": 30000, "login": False}
                given = given if step[1] else {"path": f"{self.work}/shot.png"}
                item = {"type": "function_call", "call_id": f"call_{step[0]}"}
                item["name"] = "exec_command" if step[1] else "view_image"
                item["arguments"] = json.dumps(given)
            events.append({"type": "response.output_item.done", "item": item})
        return [*events, {"type": "response.completed", "response": response}]


class Outside(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    tarball = package()

    def do_CONNECT(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.close_connection = True
        with self.server.tls.wrap_socket(self.connection.dup(), server_side=True) as inner:
            Outside(inner, self.client_address, self.server)

    def do_GET(self):
        if self.headers["Upgrade"]:
            self.server.model.keys.add(self.headers["Authorization"].split()[-1])
            accept(self)
            while (message := read_frame(self.rfile))[0] == 1:
                for event in self.server.model.responses(json.loads(message[1])):
                    self.wfile.write(frame(json.dumps(event).encode()))
        elif self.path.startswith("/api/"):
            self.reply(b"{}")
        elif self.path.endswith(".tgz"):
            self.reply(self.tarball)
        else:
            dist = {"tarball": "https://registry.npmjs.org/@mock/kit/-/kit-1.0.0.tgz"}
            dist["integrity"] = (
                "sha512-" + base64.b64encode(hashlib.sha512(self.tarball).digest()).decode()
            )
            versions = {"1.0.0": {"name": "@mock/kit", "version": "1.0.0", "dist": dist}}
            self.reply(
                json.dumps({"dist-tags": {"latest": "1.0.0"}, "versions": versions}).encode()
            )

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.partition("?")[0] != "/v1/messages":
            return self.reply(b"{}")
        self.server.model.keys.add(self.headers["X-Api-Key"])
        body = zlib.decompress(body, 47) if self.headers["Content-Encoding"] else body
        events = self.server.model.messages(json.loads(body))
        text = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)
        return self.reply(text.encode(), "text/event-stream")

    def reply(self, body, kind="application/json"):
        head = f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n"
        self.wfile.write(head.encode() + body)

    def log_message(self, *_):
        pass


def start_outside(directory):
    """Its certificate takes the place of the system's roots, in this mount namespace."""
    (roots := directory / "roots").mkdir()
    request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    request += [
        "-nodes",
        "-subj",
        "/CN=mock",
        "-keyout",
        directory / "key",
        "-out",
        roots / "ca.pem",
    ]
    request += ["-addext", "subjectAltName=" + ",".join(f"DNS:{host}" for host in HOSTS)]
    (directory / "nsswitch.conf").write_text("passwd: files\nhosts: files\n")
    for command in (
        request,
        ["openssl", "rehash", roots],
        ["mount", "--bind", roots, "/etc/ssl/certs"],
        ["mount", "--bind", directory / "nsswitch.conf", "/etc/nsswitch.conf"],
        ["ip", "link", "set", "lo", "up"],
    ):
        subprocess.run(command, check=True, capture_output=True)
    server = ThreadingHTTPServer(("127.0.0.1", 3128), Outside)
    server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.tls.load_cert_chain(roots / "ca.pem", directory / "key")
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


AGENTS = {
    "claude": (
        "claude-code",
        "ANTHROPIC_API_KEY",
        ["--allowedTools=Bash,Read", "-p"],
        ["--continue"],
    ),
    "codex": ("codex", "OPENAI_API_KEY", ["-m", "mock", "exec"], ["resume", "--last"]),
}


def work_with(agent, home, server):
    profile, variable, options, resuming = AGENTS[agent]
    (work := home / "work").mkdir(parents=True)
    (work / "shot.png").write_bytes(screenshot())
    (work / "package.json").write_text("{}")
    (work / "add.test.js").write_text("require('assert').equal(require('./add').add(1, 2), 3)")
    model = server.model = Model(work)
    env = {"PATH": f"{BUILD}/bin:{TOOLS}/bin:{SYSTEM_PATH}", "HOME": home, variable: KEY}
    env |= {"HTTPS_PROXY": "http://127.0.0.1:3128", "XDG_RUNTIME_DIR": home}

    def run(*words):
        done = subprocess.run(
            words, cwd=work, env=env, input="", text=True, capture_output=True, timeout=400
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("git", "init")
    cell = ["sandcell", "run", "--profile", profile, "--workspace", ".", "--publish", "8080:8000"]
    assert "All done" in run(*cell, "--", agent, *options, "The first task")
    print(run("sandcell", "audit", "show").split("\n\n")[0], run("sandcell", "why"), sep="\n")
    for (command, expected), heard in zip(STEPS, model.heard[1:], strict=True):
        assert expected in heard, (command, heard[-3000:])
    assert b"exports.add" in model.published and "Add" in run("git", "log", "--oneline")
    assert "All done" in run(*cell, "--", agent, *options, *resuming, "The second task")
    assert "The first task" in model.heard[-1] and "The second task" in model.heard[-1]
    assert model.keys == {KEY} and KEY not in "".join(model.heard)
    assert not any(KEY.encode() in file.read_bytes() for file in home.rglob("*") if file.is_file())
    print(f"{agent}: all steps done, resumed, and the key was never in the cell\n")


def main():
    if sys.argv[1:2] != ["--sealed"]:
        again = [sys.executable, "-m", __spec__.name, "--sealed", *sys.argv[1:]]
        os.execvp("unshare", ["unshare", "--net", "--mount", *again])
    with tempfile.TemporaryDirectory() as directory:
        server = start_outside(Path(directory))
        for agent in sys.argv[2:] or AGENTS:
            work_with(agent, Path(directory) / agent, server)


if __name__ == "__main__":
    main()
