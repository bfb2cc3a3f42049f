"""Where requests may go. Each refusal is confirmed by what the servers and the resolver saw."""

import ssl

import pytest

from .internet import ALLOWED, FORBIDDEN, INTERNAL, SITE
from .proxy import ask, read_answer, request

MODES = ["terminate", "tunnel"]


def connect(target, host=None):
    return request(target, method="CONNECT", host=host or target)


def saw_nothing(internet):
    return (internet.lookups, internet.connections) == ([], [])


@pytest.mark.parametrize("tls", MODES)
def test_allowed_site_works_over_http_and_tls(start, internet, tls):
    proxy = start(tls=tls)
    assert proxy.get().body == b"hello"
    connection = proxy.secure()
    issuer = connection.getpeercert()["issuer"][0][0][1]
    assert issuer.startswith("sandcell task" if tls == "terminate" else "test CA")
    assert [ask(connection, request(path)).body for path in ["/a", "/b"]] == [b"hello"] * 2
    assert [seen.path for seen in internet.requests] == ["/", "/a", "/b"]


def test_spellings_of_an_allowed_name_go_out_in_one_form(proxy, internet):
    for host in [ALLOWED.upper(), f"{ALLOWED}.", f"{ALLOWED}:80", "a.b.wild.example.test"]:
        assert proxy.get(host).status == 200
    hosts = [seen.headers["Host"] for seen in internet.requests]
    assert hosts == [ALLOWED] * 3 + ["a.b.wild.example.test"]


def test_empty_list_allows_nothing(start, internet):
    for proxy in [start(hosts=[]), start("[network]\n")]:
        assert proxy.bundle == ""
        assert proxy.get().refusal == proxy.ask(connect(f"{ALLOWED}:443")).refusal == "no-rule"
    assert saw_nothing(internet)


def test_other_hosts_are_refused_without_a_lookup(proxy, internet):
    expected = {
        "no-rule": [FORBIDDEN, f"x{ALLOWED}", f"x.{ALLOWED}", f"{ALLOWED}.example.test", SITE]
        + ["wild.example.test", "xwild.example.test", "[2001:db8:1::10]", "localhost"],
        "denied": ["secret.wild.example.test", "SECRET.wild.example.test."],
        "odd-host": [f"{ALLOWED}@{FORBIDDEN}", f"{FORBIDDEN}@{ALLOWED}", f"{ALLOWED}..", "127.1"]
        + [f"{FORBIDDEN}%00.wild.example.test", "%61llowed.example.test", ".wild.example.test"]
        + ["0x7f000001", "2130706433", "0177.0.0.1", "[::ffff:127.0.0.1]", "*.wild.example.test"],
        "malformed": [f"{FORBIDDEN}\0.wild.example.test", f"{FORBIDDEN}\n.wild.example.test"],
    }
    for reason, hosts in expected.items():
        for host in hosts:
            assert (host, proxy.get(host).refusal) == (host, reason)
            assert (host, proxy.ask(connect(f"{host}:443")).refusal) == (host, reason)
    assert saw_nothing(internet)


def test_other_ports_and_schemes_are_refused(proxy, internet):
    assert proxy.get(f"{ALLOWED}:8080").status == 403
    assert proxy.ask(connect(f"{ALLOWED}:8080")).status == 403
    for port in [":65616", ":080", ":0", ":", ""]:
        assert proxy.ask(connect(ALLOWED + port)).status == 400
    assert proxy.ask(request(f"ftp://{ALLOWED}/")).refusal == "protocol"
    assert proxy.ask(b"\x05\x01\x00").status == 400
    assert proxy.get(ALLOWED, "/", "Connection: Upgrade", "Upgrade: TLS/1.2").status == 403
    assert saw_nothing(internet)


@pytest.mark.parametrize("tls", MODES)
def test_a_name_that_leads_inward_is_refused(start, internet, tls):
    proxy = start(tls=tls)
    own = ["198.51.100.1", "2001:db8:1::1", "203.0.113.77"]
    inward = [INTERNAL, "127.0.0.1", "::1", "0.0.0.0", "169.254.77.7", f"::ffff:{INTERNAL}"]
    for addresses in [*([address] for address in own + inward), [SITE, INTERNAL]]:
        internet.names[ALLOWED] = addresses
        assert (addresses, proxy.get().refusal) == (addresses, "address")
        assert proxy.ask(connect(f"{ALLOWED}:443")).refusal == "address"
    assert internet.connections == []


def test_a_rule_can_name_private_addresses(start, internet):
    proxy = start(hosts=["*.wild.example.test", "127.0.0.1"], rule='private_ranges=["10.9.0.0/24"]')
    internet.names |= {"a.wild.example.test": [INTERNAL], "b.wild.example.test": ["127.0.0.1"]}
    hosts = ["a.wild.example.test", "b.wild.example.test", "127.0.0.1"]
    assert [proxy.get(host).status for host in hosts] == [200, 403, 200]
    assert internet.connections == [INTERNAL, "127.0.0.1"]


def test_ipv6_literal_addresses_and_fall_back(start, internet):
    proxy = start(hosts=[ALLOWED, SITE, "[2001:db8:1::10]"])
    assert proxy.get("[2001:DB8:1:0::10]").status == 200
    assert ask(proxy.secure(SITE), request("/", host=SITE)).status == 200
    internet.names[ALLOWED] = ["192.0.2.9", SITE]
    assert proxy.get().status == 200
    assert internet.connections == ["2001:db8:1::10", SITE, SITE]


@pytest.mark.parametrize("tls", MODES)
def test_rebinding_does_not_move_a_tunnel(start, internet, tls):
    proxy = start(tls=tls)
    connection = proxy.tunnel()
    internet.names[ALLOWED] = [INTERNAL]
    context = ssl.create_default_context(cadata=proxy.bundle)
    with context.wrap_socket(connection, server_hostname=ALLOWED) as secure:
        assert ask(secure, request("/")).status == 200
    assert (internet.lookups, internet.connections) == ([ALLOWED], [SITE])


def test_redirects_are_handed_back(proxy, internet):
    location = ("Location", f"http://{FORBIDDEN}/")
    internet.routes["/"] = lambda site, _: site.reply(b"", 302, [location])
    assert proxy.get().headers["Location"] == location[1]
    assert internet.connections == [SITE]


@pytest.mark.parametrize("tls", MODES)
@pytest.mark.parametrize("name", [FORBIDDEN, "a.wild.example.test", None])
def test_server_name_must_be_the_connect_target(start, internet, tls, name):
    with pytest.raises(ssl.SSLError, match="ACCESS_DENIED"):
        start(tls=tls).secure(server_name=name)
    assert internet.connections == []


def test_host_must_be_the_target(proxy, internet):
    answers = [
        proxy.ask(request(f"http://{ALLOWED}/", host=FORBIDDEN)),
        proxy.ask(request(f"http://{ALLOWED}/", host=f"{ALLOWED}:8080")),
        proxy.ask(connect(f"{ALLOWED}:443", host=FORBIDDEN)),
        ask(proxy.secure(), request("/", host="a.wild.example.test")),
        ask(proxy.secure(), request(f"https://{FORBIDDEN}/")),
        ask(proxy.tunnel(f"{ALLOWED}:80"), request("/", host=FORBIDDEN)),
    ]
    assert {answer.refusal for answer in answers} == {"host-mismatch"}
    assert internet.connections == []


@pytest.mark.parametrize("tls", MODES)
def test_a_tunnel_carries_only_tls_or_http(start, internet, tls):
    proxy = start(tls=tls)
    for data in [b"SSH-2.0-x\r\n\r\n", b"\0\1\2", b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"]:
        assert ask(proxy.tunnel(), data).status == 400
    assert ask(proxy.tunnel(), connect(f"{ALLOWED}:443")).refusal == "protocol"
    connection = proxy.tunnel()
    connection.sendall(b"\x16\x03\x01\x00\x05hello")
    assert connection.recv(100)[0] == 0x15
    assert internet.connections == []
    assert ask(proxy.tunnel(f"{ALLOWED}:80"), request("/")).body == b"hello"


def test_each_request_on_a_connection_is_decided(proxy, internet):
    connection = proxy.open()
    assert ask(connection, request(f"http://{ALLOWED}/1")).status == 200
    assert ask(connection, request(f"http://{FORBIDDEN}/2", host=FORBIDDEN)).status == 403
    connection = proxy.open()
    connection.sendall(request(f"http://{ALLOWED}/3") + request("/4", host=FORBIDDEN))
    both = connection.makefile("rb").read()
    assert both.startswith(b"HTTP/1.1 200") and b"helloHTTP/1.1 400" in both
    assert [seen.path for seen in internet.requests] == ["/1", "/3"]


def test_ambiguous_framing_is_refused(proxy, internet):
    chunked, end = "Transfer-Encoding: chunked", b"0\r\n\r\n"
    for headers, body in [
        ([chunked, "Content-Length: 5"], end),
        (["Content-Length: 5", chunked], end),
        (["Content-Length: 5", "Content-Length: 5"], end),
        (["Content-Length: 5, 5"], end),
        (["Content-Length: +5"], end),
        (["Content-Length : 5"], end),
        ([chunked, chunked], end),
        (["Transfer-Encoding: gzip, chunked"], end),
        (["Transfer-Encoding: xchunked"], end),
        (["Transfer-Encoding:", " chunked"], end),
        ([f"A: b\n{chunked}"], end),
        ([f"A: b\r{chunked}"], end),
        ([f"Host: {FORBIDDEN}"], b""),
        ([chunked], b"1\r\nab\r\n" + end),
        ([chunked], b"1\na\n" + end),
        ([chunked], b"-1\r\na\r\n" + end),
        ([chunked], b"10000000000000001\r\na\r\n" + end),
    ]:
        answer = proxy.ask(request(f"http://{ALLOWED}/", *headers, method="POST") + body)
        assert (headers, body, answer.status) == (headers, body, 400)
    assert saw_nothing(internet)


def test_requests_are_written_anew(proxy, internet):
    headers = ["Transfer-Encoding: chunked", "Connection: x-hop, host", "X-Hop: 1", "X-Kept: 2"]
    headers += ["Proxy-Authorization: a", f"X-Forwarded-Host: {FORBIDDEN}", "Upgrade: h2c"]
    connection = proxy.open()
    data = request(f"http://{ALLOWED}?q=[1]", *headers, method="POST")
    for byte in data + b"2;x=y\r\nab\r\n1\r\nc\r\n0\r\nX-Trailer: 3\r\n\r\n":
        connection.send(bytes([byte]))
    assert read_answer(connection).status == 200
    [seen] = internet.requests
    assert (seen.path, seen.body) == ("/?q=[1]", b"abc")
    assert dict(seen.headers) == {"Host": ALLOWED, "X-Kept": "2", "Content-Length": "3"}


def test_methods_and_paths_apply_inside_tls(start, internet):
    proxy = start(rule='methods = ["GET"]\npaths = ["/public/*"]')
    assert ask(proxy.secure(), request("/public/a?b")).status == 200
    for data in [
        request("/private"),
        request("/public/%2e%2e/private"),
        request("/public/a", method="DELETE"),
        request("/public/a", "X-HTTP-Method-Override: DELETE"),
    ]:
        assert ask(proxy.secure(), data).refusal == "no-rule"
    assert len(internet.requests) == 1


def test_upstream_certificate_is_verified(start, internet):
    untrusted = start(f'[[network.allow]]\nhosts = ["{ALLOWED}"]\n')
    answer = ask(untrusted.secure(), request("/"))
    assert answer.status == 502 and b"issuer" in answer.body
    other = "not.on.wild.example.test"
    answer = start().ask(request(f"https://{other}/", host=other))
    assert answer.status == 502 and b"mismatch" in answer.body
    assert internet.requests == []
