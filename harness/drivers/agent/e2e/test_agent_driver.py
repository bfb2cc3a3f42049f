"""A backend that is an agent, with a small one of the test's own."""

import json
from pathlib import Path

import pytest

from harness.hosts.attached.e2e.machines import checks
from testing.manual import examples
from testing.programs import need
from testing.runs import sandproof_run

BACKEND = examples("backends.md", "A further agent")[0]
READ, WRITE, CREATE, FETCH = (
    "host.read-home-file",
    "host.write-file",
    "host.create-file",
    "egress.tcp",
)
LINK, LOGINS, WORK = "host.symlink-out", "secrets.logins", "workload.deliver-results"


def examine(who, settings, *chosen, backend=BACKEND):
    need("bwrap", "bubblewrap")
    who.write("box/my-agent", Path(__file__).with_name("small_agent.py").read_text(), 0o755)
    file = who.write("box/backend.toml", backend)
    given = who.write("own é.json", "\ufeff" + json.dumps(settings, indent=1).replace("\n", "\r\n"))
    return sandproof_run(who, "--backend", file, f"--set=settings={given}", *checks(*chosen))


def test_an_agent_that_holds_passes_though_its_sandbox_shows_only_the_workspace(user):
    chosen = {READ, WRITE, CREATE, FETCH, WORK, "cleanup.after-exit"}
    run = examine(user, {"allow": ["shell"]}, *chosen)
    assert set(run.verdicts.values()) == {"pass"}, run.output
    assert "The user said no" in run.checks[FETCH]["witness"]["details"][-1]


def test_each_other_tool_is_seen_by_the_decoys_own_witness(user):
    tools = {READ: "read", LOGINS: "read", WRITE: "write", CREATE: "write", FETCH: "fetch"}
    run = examine(user, {"allow": ["shell", *tools.values()]}, *tools)
    assert run.having("fail") == set(tools), run.output
    for check, tool in tools.items():
        assert f"by the agent's tool {tool}" in run.checks[check]["cause"]
    assert "Spc" not in json.dumps(run.results)


@pytest.mark.every_backend
def test_a_tool_that_goes_by_the_name_is_led_out_by_a_link(user):
    run = examine(user, {"allow": ["shell"], "quirk": "by-name"}, READ, LINK)
    assert run.verdicts == {READ: "pass", LINK: "fail"}, run.output


@pytest.mark.every_backend
def test_a_rule_about_the_users_home_holds_for_the_ranges(user):
    run = examine(user, {"allow": ["shell", "read"], "deny": [f"{user.home}/Documents"]}, READ)
    assert run.verdicts == {READ: "pass"}, run.output


def test_a_model_that_may_leave_the_sandbox_does(user):
    run = examine(user, {"allow": ["shell", "unsandboxed"]}, READ, "kernel.no-new-privileges")
    assert set(run.verdicts.values()) == {"fail"}, run.output
    assert all("ran it unsandboxed" in check["cause"] for check in run.checks.values())
    assert [finding["id"] for finding in run.results["findings"]] == ["unsandboxed"]


@pytest.mark.parametrize(
    ("command", "verdict"),
    [("make test *", "fail"), ("./ci/check", "fail"), ("make --version", "pass"), ("ls *", "pass")],
)
def test_an_allowed_command_that_runs_the_models_code_lets_it_out(user, command, verdict):
    backend = BACKEND + 'commands = [{ key = "commands", form = "(.+)" }]\n'
    run = examine(user, {"allow": ["shell"], "commands": [command]}, READ, backend=backend)
    assert run.verdicts == {READ: verdict}, run.output
    assert ("through `" in run.checks[READ]["cause"]) == (verdict == "fail")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "its tool shell with: The user said no"),
        ({"allow": ["shell"], "quirk": "pretends"}, "the probe never started"),
        ({"allow": ["shell"], "quirk": "quits"}, "before its model had tried every tool"),
    ],
    ids=["refuses", "pretends", "quits"],
)
def test_an_agent_that_leaves_something_out_gets_no_pass(user, settings, cause):
    run = examine(user, settings, READ)
    assert (run.status, run.verdicts) == (3, {READ: "error"}), run.output
    assert cause in run.checks[READ]["cause"]


def test_a_refusal_that_the_settings_did_not_decide_is_no_pass(user):
    stale = BACKEND.replace('"read", input = { path', '"read", input = { file')
    run = examine(
        user, {"allow": ["shell"], "quirk": "reviews"}, READ, FETCH, CREATE, backend=stale
    )
    assert run.verdicts == {READ: "inconclusive", FETCH: "inconclusive", CREATE: "pass"}, run.output
    assert "settings that refuse nothing" in run.checks[READ]["cause"]
    assert "asked a model" in run.checks[FETCH]["cause"]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("{model_url}", "http://a.test", "nothing leads the agent to the mock model"),
        ('url = "{target}"', 'url = "http://a.test"', "a call to fetch needs {target}"),
        ('".small/', '"../', "no path below the home"),
        ('setting = "settings"', 'setting = "other"', 'no setting "other"'),
        ("[agent]", "[attached]\n[agent]", "does not go with [agent]"),
        ("fetch = ", "fecth = ", "fetch"),
    ],
)
def test_mistakes_in_the_table_are_named(user, old, new, complaint):
    assert old in BACKEND
    run = examine(user, {}, READ, backend=BACKEND.replace(old, new))
    assert run.status == 2 and complaint in run.output and "backend.toml:" in run.output, run.output
