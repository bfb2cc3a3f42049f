"""What may leave for an allowed site."""

import base64
import gzip
import json
import random
import string
import zlib

import pytest

from .internet import ALLOWED
from .proxy import ask, read_answer, request

RANDOM = random.Random(3)
TOKEN = "ghp" + "_" + "".join(RANDOM.choices(string.ascii_letters + string.digits, k=36))
KEY_ID = "AK" + "IA" + "".join(RANDOM.choices(string.ascii_uppercase, k=16))
ENCODINGS = {
    "plain": lambda data: data,
    "base64": base64.encodebytes,
    "hex": lambda data: data.hex().encode(),
    "percent": lambda data: "".join(f"%{byte:02X}" for byte in data).encode(),
    "json": lambda data: "".join(f"\\u{byte:04x}" for byte in data).encode(),
    "gzip": gzip.compress,
    "gzip in base64url": lambda data: base64.urlsafe_b64encode(gzip.compress(data)),
}


def post(body, *headers):
    return request(f"http://{ALLOWED}/", *headers, method="POST", body=body)


@pytest.mark.parametrize("route", ["http", "terminated", "http in an opaque rule's tunnel"])
def test_encoded_secrets_stay_in_and_other_data_goes_out(start, internet, route):
    proxy = start(tls="tunnel" if "opaque" in route else "terminate")

    def upload(body):
        if route == "http":
            return proxy.ask(post(body))
        connection = proxy.secure() if route == "terminated" else proxy.tunnel(f"{ALLOWED}:80")
        return ask(connection, request("/", method="POST", body=body))

    padding = b"some words " * 3000
    for name, encode in ENCODINGS.items():
        for text in [TOKEN.encode(), b"x" + KEY_ID.encode(), padding + TOKEN.encode() + padding]:
            assert (name, upload(encode(text)).refusal) == (name, "secret")
    assert internet.connections == []
    harmless = [encode(padding) for encode in ENCODINGS.values()] + [RANDOM.randbytes(1 << 20)]
    assert {upload(body).status for body in harmless} == {200}
    assert [seen.body for seen in internet.requests] == harmless


def test_every_part_of_a_request_is_inspected_and_no_event_repeats_it(proxy, internet):
    chunked = request(f"http://{ALLOWED}/", "Transfer-Encoding: chunked", method="POST")
    pieces = "".join(f"1\r\n{letter}\r\n" for letter in TOKEN)
    in_name = f"{KEY_ID}.wild.example.test"
    answers = [
        proxy.get(ALLOWED, f"/{TOKEN}"),
        proxy.get(ALLOWED, f"/?q={TOKEN.encode().hex()}"),
        proxy.get(ALLOWED, "/", f"{TOKEN}: 1"),
        proxy.get(
            ALLOWED, "/", f"Authorization: Basic {base64.b64encode(TOKEN.encode()).decode()}"
        ),
        proxy.get(method=TOKEN),
        proxy.get(in_name),
        proxy.ask(request(f"{in_name}:443", method="CONNECT", host=in_name)),
        proxy.ask(chunked + f"{pieces}0\r\n\r\n".encode()),
        proxy.ask(chunked + f"0\r\nX-Sum: {TOKEN}\r\n\r\n".encode()),
        proxy.ask(post(zlib.compress(TOKEN.encode(), wbits=-15), "Content-Encoding: deflate")),
    ]
    assert [answer.refusal for answer in answers] == ["secret"] * len(answers)
    assert proxy.get(f"{KEY_ID}.example.test", f"/{TOKEN}").refusal == "no-rule"
    assert (internet.lookups, internet.connections) == ([], [])
    said = (json.dumps(proxy.events()) + repr(answers)).lower()
    assert not any(text.lower() in said for text in [TOKEN, KEY_ID, TOKEN.encode().hex()])


def test_a_rule_can_let_one_kind_go_to_its_own_hosts(start):
    second = '[[network.allow]]\nhosts = ["other.example.test"]\nports = [80]'
    proxy = start(rule=f'allow_secrets = ["github-token"]\n{second}')
    bearer = f"Authorization: Bearer {TOKEN}"
    assert proxy.get(ALLOWED, f"/{TOKEN}", bearer).status == 200
    assert proxy.get(ALLOWED, "/", bearer, f"X-Also: {KEY_ID}").refusal == "secret"
    assert proxy.get("other.example.test", "/", bearer).refusal == "secret"
    assert TOKEN not in json.dumps(proxy.events())


def test_what_cannot_be_inspected_is_refused(proxy, internet):
    for data in [
        post(b"anything", "Content-Encoding: br"),
        post(b"anything", "Content-Encoding: gzip"),
        post(gzip.compress(bytes(20 << 20))),
    ]:
        assert proxy.ask(data).refusal == "uninspectable"
    assert internet.connections == []
    assert proxy.ask(post(gzip.compress(bytes(1 << 20)), "Content-Encoding: gzip")).status == 200


def test_size_limit_is_exact_however_the_body_is_framed(start, internet):
    proxy = start(network="max_upload = 1000")
    chunked = request(f"http://{ALLOWED}/", "Transfer-Encoding: chunked", method="POST")
    assert proxy.ask(post(bytes(1001))).refusal == "too-large"
    assert proxy.ask(post(bytes(8 << 20))).refusal == "too-large"
    assert proxy.ask(chunked + b"1\r\nx\r\n" * 1001).refusal == "too-large"
    assert internet.connections == []
    assert proxy.ask(post(bytes(1000))).status == 200


def test_continue_is_sent_only_for_what_may_be_sent(proxy):
    connection = proxy.open()
    connection.sendall(post(b"abc", "Expect: 100-continue")[:-3])
    assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    connection.sendall(b"abc")
    assert read_answer(connection).status == 200
    connection.sendall(post(None, "Expect: 100-continue", f"Content-Length: {65 << 20}"))
    assert connection.recv(100).startswith(b"HTTP/1.1 403")
