"""The official MCP client, in a cell, uses the official filesystem server through the gateway."""

import json
from pathlib import Path

import pytest

from testing.cells import in_cell, output
from testing.programs import TOOLS, need

from .gateway_task import allow, refusal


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
