"""Responses, limits, events, start-up and the proxy's own confinement."""

import contextlib
import random
import re
import select
import socket
import threading
import time
from pathlib import Path

import pytest

from .internet import ALLOWED, FORBIDDEN, SITE
from .proxy import Proxy, ask, policy, read_answer, request

LARGE = random.Random(1).randbytes(1 << 20) * 24


def status_of(proxy):
    lines = Path(f"/proc/{proxy.process.pid}/status").read_text().splitlines()
    return {line.split(":")[0]: line.split()[1] for line in lines if len(line.split()) > 1}


def raw(data):
    def answer(site, _):
        site.wfile.write(data)
        site.close_connection = True

    return answer


@pytest.mark.parametrize("tls", ["terminate", "tunnel"])
def test_large_download_arrives_whole_and_is_not_held(start, internet, tls):
    internet.routes["/large"] = lambda site, _: site.reply(LARGE)
    proxy = start(tls=tls)
    connection = proxy.secure()
    assert ask(connection, request("/")).status == 200
    before = int(status_of(proxy)["VmHWM"])
    assert ask(connection, request("/large")).body == LARGE
    assert proxy.get(ALLOWED, "/large").body == LARGE
    assert (int(status_of(proxy)["VmHWM"]) - before) * 1024 < len(LARGE) / 2


def test_server_sent_events_arrive_one_by_one(proxy, internet):
    received = threading.Event()

    def stream(site, _):
        site.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\none\r\n")
        received.wait(30)
        site.wfile.write(b"3\r\ntwo\r\n0\r\n\r\n")

    internet.routes["/"] = stream
    connection = proxy.secure()
    connection.sendall(request("/"))
    lines = connection.makefile("rb")
    assert b"one\r\n" in lines
    received.set()
    assert b"two\r\n" in lines


def test_each_way_to_frame_a_response_keeps_the_connection_usable(proxy, internet):
    internet.routes |= {
        "/eof": raw(b"HTTP/1.0 200 OK\r\n\r\nuntil the end"),
        "/hints": raw(b"HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\nx"),
        "/same": raw(b"HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n"),
    }
    connection = proxy.open()
    for path, body in {"/eof": b"until the end", "/hints": b"x", "/same": b""}.items():
        assert ask(connection, request(f"http://{ALLOWED}{path}")).body == body
    head = ask(connection, request(f"http://{ALLOWED}/", method="HEAD"))
    assert (head.headers["Content-Length"], head.body) == ("5", b"")
    old = ask(connection, f"GET http://{ALLOWED}/eof HTTP/1.0\r\n\r\n".encode())
    assert (old.body, old.headers["Transfer-Encoding"]) == (b"until the end", None)


def test_a_broken_response_is_never_passed_off_as_whole(proxy, internet):
    internet.routes |= {
        "/cut": raw(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\none\r\n"),
        "/junk": raw(b"\0\1\2"),
        "/upgrade": raw(b"HTTP/1.1 101 Switching Protocols\r\n\r\n"),
    }
    with pytest.raises(ConnectionResetError):
        proxy.get(ALLOWED, "/cut")
    assert [proxy.get(ALLOWED, path).status for path in ["/junk", "/upgrade"]] == [502, 502]


def test_upstream_connections_are_reused_and_only_safe_requests_repeated(proxy, internet):
    assert [proxy.get().status for _ in range(3)] == [200] * 3
    assert (internet.lookups, internet.connections) == ([ALLOWED], [SITE])
    internet.routes["/drop"] = raw(b"")
    for method, times in [("GET", 2), ("POST", 1)]:
        assert proxy.get().status == 200
        internet.requests.clear()
        assert proxy.get(ALLOWED, "/drop", method=method).status == 502
        assert len(internet.requests) == times


def test_slow_clients_are_refused(start):
    proxy = start(network='timeouts = { head = "500ms", body = "500ms" }')
    slow = [proxy.open(), proxy.open(), proxy.open(), proxy.tunnel()]
    slow[1].sendall(b"GET http://")
    slow[2].sendall(request(f"http://{ALLOWED}/", method="POST", body=b"abc")[:-1])
    assert [read_answer(connection).status for connection in slow] == [408] * 4
    assert proxy.get(ALLOWED, "/", "X-Long: " + "x " * 20000).status == 400


def test_slow_clients_and_lookups_stall_nobody(start, internet):
    proxy = start(network='max_connections = 20\ntimeouts = { head = "1h" }')
    for number in range(8):
        name = f"slow{number}.wild.example.test"
        internet.unanswered.add(name)
        proxy.open().sendall(request(f"http://{name}/", host=name))
    idle = [proxy.open() for _ in range(100)]
    assert proxy.get().status == 200
    assert read_answer(idle[0]).status == 408
    assert "failed" not in {event["event"] for event in proxy.events()}


def test_a_client_that_stops_reading_makes_room(start, internet):
    internet.routes["/large"] = lambda site, _: site.reply(LARGE)
    proxy = start(network="max_connections = 1")
    stuck = proxy.open()
    stuck.sendall(request(f"http://{ALLOWED}/large"))
    assert stuck.recv(1)
    deadline = time.monotonic() + 20
    while proxy.get().status != 200:
        assert time.monotonic() < deadline
    assert "slow-client" in [event.get("reason") for event in proxy.events()]


def test_uploads_in_progress_share_a_bounded_memory(start, internet):
    proxy = start(network='max_upload = "24 MiB"')
    unfinished = request(f"http://{ALLOWED}/", method="POST", body=LARGE)[:-1]
    connections = [proxy.open() for _ in range(3)]
    for connection in connections:
        connection.sendall(unfinished)
    [refused, *_] = select.select(connections, [], [], 20)[0]
    assert read_answer(refused).refusal == "unavailable"
    assert proxy.get(method="POST", body=b"small").status == 200


def test_busy_connections_are_bounded(start, internet):
    arrived, release = threading.Semaphore(0), threading.Event()
    internet.routes["/"] = lambda site, _: (arrived.release(), release.wait(30), site.reply(b""))
    proxy = start(network="max_connections = 2")
    busy = [proxy.open(), proxy.open()]
    for connection in busy:
        connection.sendall(request(f"http://{ALLOWED}/"))
        assert arrived.acquire(timeout=20)
    assert read_answer(proxy.open()).status == 503
    release.set()
    assert [read_answer(connection).status for connection in busy] == [200, 200]


def test_silent_upstreams_and_tunnels_time_out(start, internet):
    internet.routes["/"] = lambda site, _: None
    proxy = start(tls="tunnel", network='timeouts = { idle = "300ms" }')
    assert proxy.get().status == 504
    assert proxy.secure().recv(1) == b""


def test_budgets(start, internet):
    internet.routes["/large"] = lambda site, _: site.reply(LARGE)
    proxy = start(network="budget = { requests = 2 }")
    assert [proxy.get().refusal for _ in range(3)] == [None, None, "budget"]
    proxy = start(network='budget = { upload = "3 KiB" }')
    assert [proxy.get(method="PUT", body=bytes(2000)).status for _ in range(2)] == [200, 403]
    proxy = start(tls="tunnel", network='budget = { download = "1 MiB" }')
    assert proxy.get(ALLOWED, "/large").refusal == "budget"
    connection, received = proxy.secure(), 0
    connection.sendall(request("/large"))
    with contextlib.suppress(OSError):
        while piece := connection.recv(1 << 16):
            received += len(piece)
    assert received <= 1 << 20
    assert proxy.events()[-1]["reason"] == "budget"


def test_events(start):
    proxy = start(tls="tunnel")
    proxy.get(ALLOWED, '/a"\xe9?query')
    proxy.get(FORBIDDEN)
    connection = proxy.secure()
    connection.shutdown(socket.SHUT_WR)
    while connection.recv(4096):
        pass
    assert proxy.get(FORBIDDEN).status == 403  # A barrier for the tunnel's last event.
    allowed, refused, opened, closed, _ = proxy.events()
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", allowed.pop("time"))
    assert allowed.pop("bytes_up") > 0
    assert allowed == {
        **{"version": 1, "event": "allowed", "connection": 1, "method": "GET", "host": ALLOWED},
        **{"port": 80, "path": '/a"%e9', "rule": 1, "address": SITE},
    }
    assert (refused["host"], refused["reason"], refused["status"]) == (FORBIDDEN, "no-rule", 403)
    assert (opened["method"], opened["tls"]) == ("CONNECT", "tunnel")
    assert closed["event"] == "tunnel-closed" and closed["bytes_down"] > 0


def test_what_cannot_be_recorded_does_not_happen(start, internet):
    proxy = start(network="budget = { events = 300 }")
    assert [proxy.get().status for _ in range(3)] == [200, 503, 503]
    assert len(internet.requests) == len(proxy.events()) == 1


def test_bundle_holds_certificates_only(start, internet):
    with_key = internet.ca.with_name("site.pem")
    proxy = start(policy(internet, tls="tunnel").replace(str(internet.ca), str(with_key)))
    assert "PRIVATE" in with_key.read_text() and "PRIVATE" not in proxy.bundle
    first, second = start().bundle, start().bundle
    assert first.count("BEGIN") == 1 and first != second


def test_a_bad_policy_is_explained_and_never_ready(programs, internet, tmp_path):
    proxy = Proxy(programs / "sandcell-proxy", internet, tmp_path, "[network]\nalow = []\n")
    assert (proxy.process.wait(), proxy.announcement) == (125, "")
    assert re.search(r"policy\.toml:2: unknown key.*\n.*allow", proxy.stop())


def test_privileges_are_dropped(proxy):
    status = status_of(proxy)
    assert int(status["CapPrm"], 16) == int(status["CapEff"], 16) == 0
    assert status["Uid"] != "0"
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
