"""What a coding agent and its tools send, under the proxy's defaults."""

import base64
import json
import subprocess
import tomllib
import zlib
from pathlib import Path

from testing.cells import in_cell as in_plain_cell
from testing.cells import output
from testing.programs import need

from .cells import output_of
from .frames import accept, frame, read_frame
from .internet import ALLOWED, FORBIDDEN, SITE, Site
from .peers import Recorder
from .proxy import ask, policy, request
from .test_credentials import SECRET, URL, brokered_cell, credential, echo_key

TOKEN = "ghp_" + "k3Xv9Qm2Lp8Zr4Tn6Wb1Yc5Hd7Fg0Js2Ua9E"
UPGRADE = ["Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Key: a2V5"]


def post(proxy, body, *headers):
    return proxy.ask(request(f"http://{ALLOWED}/", *headers, method="POST", body=body))


def test_screenshots_and_long_conversations_pass_and_their_secrets_do_not(proxy):
    def conversation(comment):
        chunks = b"zTXtComment\0\0" + zlib.compress(comment * 2) + b"\0\0\0\0IDAT" + pixels
        picture = base64.b64encode(b"\x89PNG\r\n\x1a\n" + chunks).decode()
        return json.dumps([picture] * 20).encode()

    def zstd(body):
        return subprocess.check_output([need("zstd"), "-c"], input=body)

    pixels = zlib.compress(bytes(8 << 20))
    assert post(proxy, conversation(b"harmless")).status == 200
    assert post(proxy, conversation(TOKEN.encode())).refusal == "secret"
    long, coding = b"= AKIAIOSFODNN7EXAMPLE, as documented\n" + b"a, " * 3_000_000, "zstd"
    header = f"Content-Encoding: {coding}"
    assert [post(proxy, long).status, post(proxy, zstd(long), header).status] == [200, 200]
    assert post(proxy, zstd(b"first") + zstd(TOKEN.encode() * 2), header).refusal == "secret"
    assert post(proxy, zstd(long)[:-5], header).refusal == "uninspectable"


def test_a_websocket_is_brokered_inspected_and_masked(start, internet, tmp_path):
    heard = []

    def echo(site, seen):
        accept(site)
        while (message := read_frame(site.rfile))[0]:
            heard.append(message[1])
            site.wfile.write(frame(message[1] + seen.headers["X-Api-Key"].encode()))

    internet.routes["/v1/socket"] = echo
    (tmp_path / "key.txt").write_text(SECRET)
    recorder = Recorder()
    proxy = start(policy(internet) + credential(), peers={"audit": recorder.end})
    headers = [*UPGRADE, "Sec-WebSocket-Extensions: permessage-deflate"]
    link = proxy.secure()
    link.sendall(request("/v1/socket", *headers, f"X-Api-Key: {proxy.variables['API_KEY']}"))
    assert link.recv(4096).startswith(b"HTTP/1.1 101")
    replies = link.makefile("rb")
    link.sendall(frame(b"hel", 0x01, b"mask") + frame(b"lo", 0x80, b"mask"))
    assert read_frame(replies) == (1, b"hello" + b"*" * len(SECRET))
    link.sendall(
        frame(TOKEN[:9].encode(), 0x01, b"mask") + frame(TOKEN[9:].encode(), 0x80, b"mask")
    )
    opcode, reason = read_frame(replies)
    assert opcode == 8 and b"github-token" in reason
    assert heard == [b"hello"] and "Sec-WebSocket-Extensions" not in internet.requests[0].headers
    assert [each["bytes"] for purpose, each in recorder.heard if purpose == "s"][1:] == [5]


def test_a_websocket_counts_as_an_upload(start, internet):
    assert start(rule='methods = ["GET"]').get(ALLOWED, "/", *UPGRADE).refusal == "no-rule"
    assert start(rule='methods = ["POST"]').get(ALLOWED, "/", *UPGRADE).refusal == "upstream"


def test_a_secret_is_renewed_from_its_source(start, internet, tmp_path):
    (tmp_path / "key.txt").write_text(SECRET)
    internet.routes["/v1"] = echo_key
    proxy = start(policy(internet) + credential(refresh="1ms"))
    call = request("/v1/a", f"X-Api-Key: {proxy.variables['API_KEY']}")
    assert ask(proxy.secure(), call).status == 200
    (tmp_path / "key.txt").write_text("the-next-secret")
    assert ask(proxy.secure(), call).body == b"*" * 15
    assert [each.headers["X-Api-Key"] for each in internet.requests] == [SECRET, "the-next-secret"]


def test_requests_go_through_a_companys_proxy(start, internet, monkeypatch):
    def tunnel(site):
        asked.append(site.path)
        site.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        site.close_connection = True
        internet.serve(site.connection.dup(), secure=True)

    asked = []
    monkeypatch.setattr(Site, "do_CONNECT", tunnel, raising=False)
    internet.names |= {ALLOWED: [], "inward.wild.example.test": ["10.9.0.10"]}
    for tls in ("terminate", "tunnel"):
        proxy = start(tls=tls, network=f'upstream_proxy = "http://{SITE}:8080"')
        assert ask(proxy.secure(), request("/secure")).body == b"hello"
    assert proxy.get(ALLOWED, "/plain").body == b"hello"
    assert proxy.get("inward.wild.example.test").refusal == "address"
    assert proxy.get(FORBIDDEN).refusal == "no-rule"
    assert asked == [f"{ALLOWED}:443"] * 2
    assert internet.requests[-1].path == f"http://{ALLOWED}/plain"


def test_node_and_java_find_the_proxy_and_trust_it(user, internet):
    node = Path(need("node", "nodejs")).resolve()
    need("java", "default-jdk-headless")
    fetch = f"fetch('{URL}/node').then(reply => reply.text()).then(console.log)"
    source = f"""class A {{ public static void main(String[] words) throws Exception {{
        new java.net.URI("{URL}/java").toURL().openStream().transferTo(System.out); }} }}"""
    script = f"""{node} -e "{fetch}"; echo '{source}' >A.java
        java -XX:TieredStopAtLevel=1 A.java"""
    cell = brokered_cell(user, internet, f'[filesystem]\nprograms = ["{node}"]')
    assert output_of(cell, script) == "hello\nhello"


def test_what_why_prints_is_the_policy_that_allows_it(user, internet):
    script = f"""set +e; curl -s {URL}:8080/a; curl -s -d x 'http://{FORBIDDEN}/up"load'
        curl -s -d {TOKEN} {URL}/notes; curl -s https://{TOKEN}.test; true"""
    own = ["env", f"XDG_RUNTIME_DIR={user.mkdir('run')}"]
    cell = brokered_cell(user, internet, "")
    cell.insert(2, own[1])
    output_of(cell, script)
    advice = output(user.run(*own, "sandcell", "why"))
    assert TOKEN.lower() not in advice.lower() and internet.requests == []
    port, upload, secret = tomllib.loads(advice)["network"]["allow"]
    assert port == {"hosts": [ALLOWED], "ports": [8080]}
    assert (upload["paths"], secret["allow_secrets"]) == (['/up"load'], ["github-token"])
    user.write("policy.toml", f'[network]\nupstream_ca = "{internet.ca}"\n{advice}')
    output_of(cell, script)
    assert [each.path for each in internet.requests] == ['/up"load', "/notes"]
    output(in_plain_cell(user, "true", "--user", "a", env=dict([own[1].split("=")])))
    assert "has refused the cell anything" in output(user.run(*own, "sandcell", "why"))
