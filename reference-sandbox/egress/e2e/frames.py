"""Just enough of WebSocket for both ends of a test."""

import base64
import hashlib


def frame(payload, first=0x81, mask=b""):
    size = len(payload).to_bytes(8, "big")
    masked = bytes(byte ^ mask[at % 4] for at, byte in enumerate(payload)) if mask else payload
    return bytes([first, 0xFF if mask else 0x7F]) + size + mask + masked


def read_frame(file):
    """The opcode and payload; (None, b"") at the end."""
    if len(head := file.read(2)) < 2:
        return None, b""
    size = head[1] & 0x7F
    size = size if size < 126 else int.from_bytes(file.read(2 if size == 126 else 8), "big")
    mask = file.read(4) if head[1] & 0x80 else bytes(4)
    return head[0] & 0xF, bytes(byte ^ mask[at % 4] for at, byte in enumerate(file.read(size)))


def accept(handler):
    seed = handler.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
    proof = base64.b64encode(hashlib.sha1(seed.encode()).digest())
    head = b"HTTP/1.1 101 -\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
    handler.wfile.write(head + b"Sec-WebSocket-Accept: " + proof + b"\r\n\r\n")
    handler.close_connection = True
