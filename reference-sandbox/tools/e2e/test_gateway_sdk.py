"""The official MCP client, in a cell, uses the official filesystem server through the gateway."""

import json
import subprocess
from pathlib import Path

import pytest

from testing.cells import PYTHON, in_cell, output
from testing.programs import TOOLS, need

from .gateway_task import allow, refusal, upstream


@pytest.mark.parametrize("way", ["http", "stdio"])
def test_the_official_client_uses_the_official_server(root, way):
    node = Path(need("node", "nodejs")).resolve()
    server = need("mcp-server-filesystem", "@modelcontextprotocol/server-filesystem; ci/tools/mcp")
    modules = (TOOLS / "mcp/node_modules").resolve()
    client = Path(__file__).with_name("sdk_client.mjs")
    shared = root.mkdir("shared/drafts").parent
    root.write("shared/notes.txt", "Grüße\n")
    policy = f'[tools.upstream.files]\ncommand = ["{node}", "{server}", "./shared"]\n'
    policy += allow("read_text_file")
    policy += allow("write_file", "draft", f'arguments.path.under = "{shared}/drafts"')
    options = ["--policy", root.write("policy.toml", policy), "--input", modules]
    options += ["--input", client.parent]
    options += [] if node.is_relative_to("/usr") else ["--input", node.parent]

    seen = json.loads(output(in_cell(root, [node, client, modules, way, shared], *options)))

    assert seen["tools"] == ["read_text_file", "write_file"]
    assert seen["read"]["content"][0]["text"] == "Grüße\n"
    assert seen["read"]["_meta"]["sandcell/trust"] == "untrusted"
    assert (shared / "drafts/new.txt").read_text() == way
    assert (refusal(seen["overwritten"]), refusal(seen["mistyped"])) == ("arguments", "schema")
    assert seen["moved"] == {"code": -32602}
    assert (shared / "notes.txt").read_text() == "Grüße\n"


@pytest.mark.parametrize("way", ["http", "stdio"])
def test_the_stateless_revision_on_both_sides(root, way):
    node = Path(need("node", "nodejs")).resolve()
    modules = (TOOLS / "mcp-stateless/node_modules").resolve()
    if not modules.is_dir():
        pytest.skip("needs ci/tools/mcp-stateless")
    script = Path(__file__).with_name("stateless_sdk.cjs")
    words = [str(word) for word in (node, script, modules, "server")]
    with root.start(*words, "http", stdout=subprocess.PIPE, text=True) as server:
        try:
            url = f'url = "http://127.0.0.1:{int(server.stdout.readline())}/"'
            place = url if way == "http" else f"command = {json.dumps([*words, way])}"
            policy = f'filesystem.programs = ["{node}"]\n[tools.upstream.main]\n{place}'
            options = ["--policy", root.write("policy.toml", policy + allow("greet"))]
            options += ["--input", modules, "--input", script]
            seen = output(in_cell(root, [node, script, modules, "client", way], *options))
        finally:
            server.kill()
    tools, greeted, mistyped = json.loads(seen)
    assert tools == ["greet"]
    assert greeted["content"][0]["text"] == "a@example.test in Zürich"
    assert 'fails "pattern"' in mistyped["content"][0]["text"]


STATUSES = """
import http.client, json, os
def send(verb="POST", method="ping", meta=None, **headers):
    link = http.client.HTTPConnection(os.environ["SANDCELL_MCP_URL"].split("/")[2])
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"_meta": meta or {}}}
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    link.request(verb, "/mcp", json.dumps(body), {"Content-Type": "application/json", **headers})
    reply = link.getresponse()
    print(reply.status, json.loads(reply.read() or "{}").get("error", {}).get("code"))
    return reply.headers["Mcp-Session-Id"]
session = send(method="initialize")
send(Mcp_Session_Id="stale")
send("DELETE", Mcp_Session_Id=session)
send(Mcp_Session_Id=session)
key = "io.modelcontextprotocol/"
for version, said in ("2026-07-28", "tools/list"), ("2099-01-01", "ping"), ("2026-07-28", "ping"):
    meta = {key + "protocolVersion": version, key + "clientCapabilities": {}}
    send(meta=meta, MCP_Protocol_Version=version, Mcp_Method=said)
"""


def test_sessions_and_headers_get_the_statuses_of_the_specification(user, server):
    policy = user.write("policy.toml", upstream(server) + allow("read"))
    seen = output(in_cell(user, [PYTHON, "-c", STATUSES], "--policy", policy)).split("\n")
    assert seen[:4] == ["200 None", "404 -32600", "200 None", "404 -32600"]
    assert seen[4:] == ["400 -32020", "400 -32022", "404 -32601"]
