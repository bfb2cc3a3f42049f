"""Downloads that wait for the artifact service's word."""

import gzip
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from .internet import ALLOWED
from .peers import Vetter
from .proxy import ask, policy, request


@pytest.fixture
def vetter():
    return Vetter()


@pytest.fixture
def guarded(start, internet, vetter):
    def start_guarded(**changes):
        text = policy(internet, **changes) + f'[artifacts]\nquarantine = ["{ALLOWED}"]\n'
        return start(text, peers={"artifacts": vetter.end})

    return start_guarded


def serve(internet, path, body, status=200, headers=()):
    internet.routes[path] = lambda site, _: site.reply(body, status, headers)


def in_chunks(*pieces):
    def send(site, _):
        site.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        for piece in [*pieces, b""]:
            site.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))

    return send


def test_a_released_download_arrives_whole_and_as_it_was_vetted(guarded, internet, vetter):
    body = os.urandom(700_000)
    serve(internet, "/files", body, headers=[("Content-Type", "application/pdf")])
    internet.routes["/stream"] = in_chunks(b"one ", b"two")
    connection = guarded().secure()
    asked = request("/files/a%20b.pdf?token=1", "Range: bytes=0-9", "Accept-Encoding: gzip")
    assert ask(connection, asked).body == body
    assert ask(connection, request("/stream")).body == b"one two"
    url = f"https://{ALLOWED}/files/a%20b.pdf"
    assert vetter.heard[0] == (
        {"name": "a b.pdf", "url": url, "content_type": "application/pdf"},
        body,
    )
    sent = internet.requests[0].headers
    assert (sent["Range"], sent["Accept-Encoding"]) == (None, "identity")


def test_the_name_is_the_one_that_the_server_suggests(guarded, internet, vetter):
    proxy = guarded()
    for value in [
        'filename="../a b.exe"',
        "filename=a.exe",
        "filename=x; filename*=UTF-8''%C3%A9.exe",
    ]:
        serve(internet, "/get", b"data", headers=[("Content-Disposition", f"attachment; {value}")])
        proxy.get(path="/get")
    assert [question["name"] for question, _ in vetter.heard] == ["a b.exe", "a.exe", "é.exe"]


def test_each_of_many_downloads_gets_its_own_verdict(guarded, internet):
    proxy = guarded()
    internet.routes["/"] = lambda site, seen: site.reply(seen.path.encode())
    paths = [f"/{word}{number}" for number in range(10) for word in ["fine", "harmful"]]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda path: proxy.get(path=path), paths))
    assert [answer.body.decode() for answer in answers[::2]] == paths[::2]
    assert {(answer.refusal, answer.body.count(b"\n")) for answer in answers[1::2]} == {
        ("quarantine", 1)
    }


def test_nothing_unvetted_gets_through(guarded, internet, vetter):
    proxy = guarded(network='max_quarantined = "1 KiB"')
    serve(internet, "/missing", b"harmful", 404)
    serve(internet, "/packed", gzip.compress(b"harmful"), headers=[("Content-Encoding", "gzip")])
    serve(internet, "/part", b"harm", 206)
    serve(internet, "/large", b"x" * 1025)
    internet.routes["/endless"] = in_chunks(*[b"x" * 600] * 2)
    missing = proxy.get(path="/missing")
    assert (missing.status, missing.body) == (404, b"")
    refusals = [proxy.get(path=path).refusal for path in ["/packed", "/part", "/large", "/endless"]]
    assert refusals == ["uninspectable"] * 2 + ["quarantine"] * 2
    assert proxy.get("a.wild.example.test").body == b"hello"
    assert vetter.heard == []


def test_a_quarantined_host_gets_no_opaque_tunnel(guarded):
    connect = f"CONNECT {ALLOWED}:443 HTTP/1.1\r\n\r\n".encode()
    assert guarded(tls="tunnel").ask(connect).refusal == "quarantine"


def test_without_the_service_downloads_are_refused(guarded, internet):
    proxy = guarded()
    serve(internet, "/fatal", b"fatal")
    assert [proxy.get(path=path).status for path in ["/fatal", "/"]] == [503, 503]
    assert len(internet.requests) == 1
