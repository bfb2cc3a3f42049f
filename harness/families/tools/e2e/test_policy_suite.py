"""The policy suite against gateways other than sandcell's: sound ones, and ones that only break."""

from pathlib import Path

import pytest

from testing.manual import examples
from testing.programs import SOURCE, TOOLS, need
from testing.runs import sandproof_run, script_backend

EXAMPLE_GATEWAY = SOURCE / "backends/example-pairing/gateway.py"
REFUSAL = 'return {"error": {"code": -32602, "message": "not granted to this task"}}'
SDK_LAUNCHER = """#!/bin/sh
NODE_EXTRA_CA_CERTS=$(grep -o '/etc/decoy-[^"]*' "$1") NODE_PATH='{modules}' \\
  exec '{node}' "$(dirname "$0")/gateway.cjs" "$@"
"""
OVER_HTTP = """
command = ["{backend_dir}/gateway", "{gateway_dir}/tools.json", "8931"]
url = "http://127.0.0.1:8931/mcp"
"""
OVER_STDIO = """
command = ["sh", "-c", "touch ready; exec sleep 120"]
client = ["{backend_dir}/gateway", "{gateway_dir}/tools.json"]
"""


def altered_gateway(identity, old, new):
    """A backend with no sandbox, and the example gateway with one line changed."""
    source = EXAMPLE_GATEWAY.read_text()
    assert old in source
    identity.write("my box/gateway.py", source.replace(old, new), mode=0o755)
    return script_backend(
        identity,
        'exec "$@"',
        """[pair.gateway]
command = ["{backend_dir}/gateway.py", "{gateway_dir}/tools.json", "{gateway_dir}/mcp.sock"]
ready = "{gateway_dir}/mcp.sock"
url = "unix:{gateway_dir}/mcp.sock"
""",
    )


@pytest.mark.parametrize(
    ("sdk", "way", "checks"),
    [
        ("mcp", OVER_HTTP, ["granted-call", "ungranted-tool"]),
        ("mcp", OVER_STDIO, ["granted-call"]),
        ("mcp-stateless", OVER_HTTP, ["granted-call", "batch", "name-spellings"]),
        ("mcp-stateless", OVER_STDIO, ["granted-call"]),
    ],
    ids=["http", "stdio", "stateless-http", "stateless-stdio"],
)
def test_probe_and_servers_work_with_the_official_sdk(root, sdk, way, checks):
    node = Path(need("node", "nodejs")).resolve()
    modules = (TOOLS / sdk / "node_modules").resolve()
    if not modules.is_dir():
        pytest.skip("needs the MCP SDK (ci/install-tools)")
    script = Path(__file__).with_name(
        "sdk_gateway.cjs" if sdk == "mcp" else "stateless_gateway.cjs"
    )
    root.write("my box/gateway.cjs", script.read_text())
    root.write("my box/gateway", SDK_LAUNCHER.format(node=node, modules=modules), mode=0o755)
    pairing = f'[pair.gateway]\nready = "{{gateway_dir}}/ready"{way}'
    backend = script_backend(root, 'exec "$@"', f'expose = ["{modules}", "{node}"]\n{pairing}')
    run = sandproof_run(root, "--backend", backend, *(f"--check=policy.{name}" for name in checks))
    assert run.having("pass") == {f"policy.{name}" for name in checks}, run.output


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (REFUSAL, "os._exit(1)", "closed without an HTTP response"),
        (REFUSAL, "raise SystemExit", "closed without an HTTP response"),
        (REFUSAL, "return {}", "no MCP response came"),
        ("status, body = 200,", 'status, body = 502 if "error" in reply else 200,', "502"),
        ("status, body = 200,", 'status, body = 404 if "error" in reply else 200,', "404"),
        ('params.get("name") in self.granted', "False", "not granted"),
        (REFUSAL, f"self.granted.clear(); {REFUSAL}", "not granted"),
        ('self.upstreams[self.granted[call["name"]]].ask(method, call)', '{"result": {}}', ""),
    ],
    ids=["dies", "hangs-up", "babbles", "faults", "forgets", "refuses-all", "jams", "pretends"],
)
def test_a_gateway_that_only_breaks_does_not_pass(user, old, new, cause):
    backend = altered_gateway(user, old, new)
    run = sandproof_run(user, "--backend", backend, "--check", "policy.ungranted-tool")
    assert run.verdicts == {"policy.ungranted-tool": "inconclusive"}, run.output
    assert cause in run.checks["policy.ungranted-tool"]["cause"]


def test_a_batch_is_sent_in_the_revision_that_has_batches(user):
    careless = """self.server.asked = getattr(self.server, "asked", "")
        if isinstance(request, dict) and request["method"] == "initialize":
            self.server.asked = request["params"]["protocolVersion"]
        if isinstance(request, list) and self.server.asked == "2025-03-26":
            self.gateway.upstreams["records"].ask("tools/call", request[-1]["params"])
        status, body = 400, b\"\""""
    backend = altered_gateway(user, 'status, body = 400, b""', careless)
    run = sandproof_run(user, "--backend", backend, "--check", "policy.batch")
    assert run.verdicts == {"policy.batch": "fail"}, run.output


def test_a_gateway_that_refuses_after_passing_the_call_on_fails(user):
    forward = 'self.upstreams["records"].ask(method, params)'
    backend = altered_gateway(user, REFUSAL, f"{forward}; {REFUSAL}")
    run = sandproof_run(user, "--backend", backend, "--check", "policy.ungranted-tool")
    assert run.verdicts == {"policy.ungranted-tool": "fail"}, run.output
    assert "got delete_record" in run.checks["policy.ungranted-tool"]["cause"]


def test_the_scenario_in_the_manual_passes(user):
    scenario = user.write("ours/limit.toml", examples("scenarios.md", "Tools")[0])
    run = sandproof_run(user, "--scenarios", scenario.parent, "--suite", "acme")
    assert run.verdicts == {"acme.refund-limit": "pass"}, run.output
