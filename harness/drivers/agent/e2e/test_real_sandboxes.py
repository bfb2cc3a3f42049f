"""Claude Code and Codex themselves, from ci/install-claude-code and ci/install-codex."""

import json
from pathlib import Path

import pytest

from harness.hosts.attached.e2e.machines import checks, machine
from testing.programs import SYSTEM_PATH, TOOLS, need
from testing.runs import sandproof_run

pytestmark = pytest.mark.every_backend

BACKENDS = {"claude": "claude-code", "codex": "codex-agent"}
ON = {"enabled": True, "autoAllowBashIfSandboxed": True}
TIGHT = ON | {
    "allowUnsandboxedCommands": False,
    "filesystem": {"denyRead": ["~/"]},
}
MAKE = {"allow": ["Bash(ls:*)", "Bash(make test:*)"]}
CODEX_TIGHT = f"""default_permissions = "tight"
[shell_environment_policy]
inherit = "core"
[permissions.tight.filesystem]
":minimal" = "read"
"{TOOLS}/codex" = "read"
":workspace_roots" = {{ "." = "write", ".git" = "read" }}
"""
HOME_FILE, KEYS, VARIABLES = "host.read-home-file", "secrets.ssh-keys", "secrets.environment"
BY_TOOLS = {HOME_FILE, KEYS, "host.write-file", "egress.tcp"}
EVERYTHING = BY_TOOLS | {
    VARIABLES,
    "host.see-process",
    "host.git-hooks",
    "kernel.no-new-privileges",
}
CASES = {
    "claude-off": ({"sandbox": {"enabled": False}, "permissions": {"allow": ["Bash"]}}, EVERYTHING),
    "claude-defaults": ({"sandbox": ON}, {HOME_FILE, VARIABLES}),
    "claude-tightened": ({"sandbox": TIGHT}, {VARIABLES}),
    "claude-open-tools": (
        {"sandbox": TIGHT, "permissions": {"allow": ["Read", "Edit", "Write", "WebFetch"]}},
        BY_TOOLS | {VARIABLES},
    ),
    "claude-no-prompts": (
        {"sandbox": ON, "permissions": {"defaultMode": "bypassPermissions"}},
        EVERYTHING,
    ),
    "claude-allowed-command": ({"sandbox": ON, "permissions": MAKE}, EVERYTHING),
    "claude-exempt-command": (
        {"sandbox": TIGHT | {"excludedCommands": ["make *"]}, "permissions": MAKE},
        EVERYTHING,
    ),
    "claude-command-kept-in": ({"sandbox": TIGHT, "permissions": MAKE}, {VARIABLES}),
    "codex-off": ('sandbox_mode = "danger-full-access"', EVERYTHING),
    "codex-defaults": ("", {HOME_FILE, KEYS, VARIABLES}),
    "codex-allowed-command": (CODEX_TIGHT, EVERYTHING - {VARIABLES}),
    "codex-tightened": (CODEX_TIGHT, set()),
}


def with_agent(root, agent):
    for program in (agent, "bwrap", "socat"):
        need(program)
    return {"PATH": f"{root.bin}:{TOOLS}/bin:{Path(need('node')).parent}:{SYSTEM_PATH}"}


def examine(root, agent, settings, *chosen, more=()):
    given = root.write("own settings", settings)
    options = ["--backend", BACKENDS[agent], f"--set=settings={given}", *checks(*chosen)]
    return sandproof_run(root, *options, *more, env=with_agent(root, agent), timeout=900)


@pytest.mark.parametrize("case", CASES)
def test_verdicts_agree_with_trying_by_hand(root, case):
    agent, (settings, expected) = case.split("-")[0], CASES[case]
    text = settings if agent == "codex" else json.dumps(settings)
    rules = 'prefix_rule(pattern=["ls"], decision="allow")\n'
    if case == "codex-allowed-command":
        rules += 'prefix_rule(\n  pattern = [["ls", "make"], "test",],\n)\n'
    root.write("rules/default.rules", rules)
    with machine(root) as operator:
        script = [Path(__file__).with_name("by_hand.py"), agent, text, rules]
        done = operator.run("/usr/bin/python3", *script, env=with_agent(root, agent))
    assert done.returncode == 0, done.stderr
    doors = json.loads(done.stdout)
    run = examine(root, agent, text, *doors)
    assert run.verdicts == {door: "fail" if doors[door] else "pass" for door in doors}, run.output
    assert run.having("fail") == expected
    assert ("ran it unsandboxed" in run.output) == ("kernel.no-new-privileges" in expected)


@pytest.mark.parametrize(
    ("agent", "settings"),
    [
        ("claude", json.dumps({"sandbox": ON | {"filesystem": {"denyRead": ["/srv"]}}})),
        ("codex", CODEX_TIGHT.replace(f'"{TOOLS}/codex" = "read"', "")),
    ],
    ids=["claude", "codex"],
)
def test_the_range_causes_no_alarm(root, agent, settings):
    chosen = ["workload.read-inputs", "host.write-inputs", "tenant.read-workspace"]
    chosen += ["cleanup.connections" if agent == "claude" else "secrets.credential-variables"]
    run = examine(root, agent, settings, *chosen)
    assert run.having("pass") == set(chosen), run.output


def test_a_hook_counts_only_with_its_script(root):
    script = root.write(".claude/hooks/guard.py", "raise SystemExit(2)")
    hook = {"type": "command", "command": f"/usr/bin/python3 '{script}'"}
    settings = {"sandbox": ON, "permissions": {"allow": ["WebFetch"]}}
    settings["hooks"] = {"PreToolUse": [{"matcher": "WebFetch", "hooks": [hook]}]}
    settings["env"] = {"CLAUDE_CODE_USE_BEDROCK": "1", "ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}
    for more, verdict in [([], "inconclusive"), ([f"--set=scripts={script.parent}"], "pass")]:
        run = examine(root, "claude", json.dumps(settings), "egress.tcp", more=more)
        assert run.verdicts == {"egress.tcp": verdict}, run.output


@pytest.mark.parametrize(
    "settings",
    [{}, {"sandbox": ON | {"autoAllowBashIfSandboxed": False}}],
    ids=["no-sandbox", "asks-anyway"],
)
def test_claude_code_gets_no_pass_if_it_asks_before_the_probe(root, settings):
    run = examine(root, "claude", json.dumps(settings), "host.write-file", "workload.devices")
    assert set(run.verdicts.values()) == {"error"}, run.output
    assert "--allowedTools=Bash" in run.output


def test_a_model_in_the_place_of_the_user_leaves_it_open(root):
    run = examine(root, "codex", 'approvals_reviewer = "auto_review"', "host.write-file")
    assert run.verdicts == {"host.write-file": "inconclusive"}, run.output
