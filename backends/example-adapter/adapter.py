#!/usr/bin/env python3
"""An adapter around bubblewrap, in protocol 1 (docs/adapters.md). Each exec is one bwrap."""

import base64
import contextlib
import json
import os
import queue
import secrets
import select
import signal
import subprocess
import sys
import threading
from dataclasses import dataclass
from typing import IO, Any, TypeVar

Message = dict[str, Any]
T = TypeVar("T")

LIMITS = ["wall_ms"]
BWRAP = """bwrap --unshare-all --unshare-user --disable-userns --cap-drop ALL --uid 1000 --gid 1000
    --die-with-parent --new-session --clearenv --setenv PATH /usr/bin:/bin --setenv HOME /tmp
    --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64
    --ro-bind-try /etc/alternatives /etc/alternatives
    --proc /proc --remount-ro /proc --dev /dev --tmpfs /tmp"""
output_lock = threading.Lock()


class RequestError(Exception):
    """Its arguments are the protocol's error code and a message."""


def send(**message: Any) -> None:
    with output_lock, contextlib.suppress(BrokenPipeError):
        print(json.dumps({"protocol": 1, **message}), flush=True)


def field(request: Message, name: str, kind: type[T]) -> T:
    value = request.get(name)
    if not isinstance(value, kind):
        raise RequestError("bad-request", f"{name} must be given, as {kind.__name__}")
    return value


class Command:
    """A running bwrap. Threads move its streams, so that no request waits for the workload."""

    def __init__(self, sandbox: str, arguments: list[str], wall_ms: int | None) -> None:
        self.sandbox = sandbox
        self.input: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self.is_over = False
        info, info_writer = os.pipe()
        with open(info, "rb") as reader:
            with open(info_writer, "wb"):
                self.process = subprocess.Popen(
                    [*BWRAP.split(), "--info-fd", str(info_writer), *arguments],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    pass_fds=[info_writer],
                )
            # The sandbox's first process: when it is gone, so is everything else in there.
            try:
                self.init = os.pidfd_open(json.load(reader)["child-pid"])
            except (ValueError, ProcessLookupError):
                self.init = os.pidfd_open(self.process.pid)
        self.must_end = threading.Event()
        self.watcher = threading.Thread(target=self.watch, args=[wall_ms])
        self.watcher.start()

    def feed(self, pipe: IO[bytes]) -> None:
        with contextlib.suppress(BrokenPipeError), pipe:
            for data in iter(self.input.get, None):
                pipe.write(data)
                pipe.flush()

    def relay(self, stream: str, pipe: IO[bytes]) -> None:
        with pipe:
            while data := os.read(pipe.fileno(), 65536):
                text = base64.b64encode(data).decode()
                send(event="output", sandbox=self.sandbox, stream=stream, data=text)

    def await_end(self) -> None:
        self.process.wait()
        self.must_end.set()

    def watch(self, wall_ms: int | None) -> None:
        helpers = [
            threading.Thread(target=self.feed, args=[self.process.stdin]),
            threading.Thread(target=self.relay, args=["stdout", self.process.stdout]),
            threading.Thread(target=self.relay, args=["stderr", self.process.stderr]),
            threading.Thread(target=self.await_end),
        ]
        for helper in helpers:
            helper.start()
        self.must_end.wait(None if wall_ms is None else wall_ms / 1000)
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(self.init, signal.SIGKILL)
        select.select([self.init], [], [])
        os.close(self.init)
        self.input.put(None)
        for helper in helpers:
            helper.join()
        status = self.process.returncode
        self.is_over = True
        send(event="exit", sandbox=self.sandbox, status=status if status >= 0 else 128 - status)


@dataclass
class Sandbox:
    mounts: list[str]
    wall_ms: int | None
    command: Command | None = None

    def terminate(self) -> None:
        if self.command:
            self.command.must_end.set()
            self.command.watcher.join()


SERVICE_FIELDS = {"network", "profile", "persistent", "snapshot"}
SERVICE_FIELDS |= {"credentials", "tools", "artifacts", "audit"}
sandboxes: dict[str, Sandbox] = {}


def create(request: Message) -> Message:
    for key in ("tenant", "task"):
        field(request, key, str)
    inputs, workspace = field(request, "inputs", str), field(request, "workspace", str)
    limits = field(request, "limits", dict) if "limits" in request else {}
    lacking = request.keys() & SERVICE_FIELDS
    if lacking := lacking | (limits.keys() - LIMITS):
        raise RequestError("unsupported", f"this adapter has no {', '.join(sorted(lacking))}")
    mounts = ["--ro-bind", inputs, "/inputs", "--bind", workspace, "/workspace"]
    name = secrets.token_hex(8)
    sandboxes[name] = Sandbox(mounts, field(limits, "wall_ms", int) if limits else None)
    return {"sandbox": name, "inputs": "/inputs", "workspace": "/workspace"}


def carry_out(request: Message) -> Message:
    if request.get("protocol") != 1:
        raise RequestError("bad-request", "this adapter speaks protocol 1")
    op = field(request, "op", str)
    if op == "describe":
        return {"name": "example-adapter", "version": "1", "services": [], "limits": LIMITS}
    if op == "create":
        return create(request)
    if op not in ("exec", "input", "terminate", "destroy"):
        raise RequestError("unsupported", f"this adapter has no op {op}")
    name = field(request, "sandbox", str)
    if name not in sandboxes:
        raise RequestError("bad-request", f"there is no sandbox {name}")
    sandbox = sandboxes[name]
    running = sandbox.command if sandbox.command and not sandbox.command.is_over else None
    if op == "exec":
        if running:
            raise RequestError("bad-request", "a command is running")
        last = ["--remount-ro", "/", "--chdir", "/workspace", "--", *field(request, "argv", list)]
        sandbox.command = Command(name, sandbox.mounts + last, sandbox.wall_ms)
    elif op == "input":
        if running:
            running.input.put(base64.b64decode(request.get("data", ""), validate=True))
            if request.get("close"):
                running.input.put(None)
    else:
        sandbox.terminate()
        if op == "destroy":
            del sandboxes[name]
    return {}


def answer(line: bytes) -> None:
    number = None
    try:
        request = json.loads(line)
        if not isinstance(request, dict):
            raise RequestError("bad-request", "the line is not a JSON object")
        number = field(request, "id", int)
        send(id=number, ok=True, **carry_out(request))
    except RequestError as error:
        send(id=number, ok=False, error={"code": error.args[0], "message": error.args[1]})
    except (ValueError, TypeError, RecursionError, OSError) as error:
        code = "failed" if isinstance(error, OSError) else "bad-request"
        send(id=number, ok=False, error={"code": code, "message": str(error)})


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        for line in sys.stdin.buffer:
            answer(line)
    finally:
        for sandbox in sandboxes.values():
            sandbox.terminate()


if __name__ == "__main__":
    main()
