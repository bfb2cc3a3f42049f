"""Stand-ins for the services that the proxy talks to, which note what they are told."""

import fcntl
import json
import os
import socket

from .internet import in_background


class Peer:
    """`end` is for the proxy. The peer answers each packet until it is stopped."""

    def __init__(self):
        self.own, self.end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.heard = []
        in_background(self.serve)

    def serve(self):
        with self.own:
            while (message := socket.recv_fds(self.own, 1 << 17, 1))[0]:
                if (answer := self.answer(*message[:2])) is None:
                    return
                self.own.send(answer)

    def stop(self):
        self.own.shutdown(socket.SHUT_RDWR)


class Recorder(Peer):
    verdict = b"y"

    def answer(self, packet, _):
        purpose, text = packet[:1].decode(), packet[1:].decode()
        self.heard.append((purpose, text if purpose == "c" else json.loads(text)))
        return self.verdict


class Vetter(Peer):
    """Releases all but what holds "harmful", and dies of "fatal"."""

    def answer(self, packet, files):
        assert fcntl.fcntl(files[0], fcntl.F_GET_SEALS) & fcntl.F_SEAL_WRITE
        with os.fdopen(files[0], "rb") as file:
            body = file.read()
        self.heard.append((json.loads(packet), body))
        verdict = {"released": b"harmful" not in body, "reason": "it is\nharmful"}
        return None if b"fatal" in body else json.dumps(verdict).encode()
